"""One verdict on many cases."""

from typing import Generic, Protocol, TypeVar

from exactpomdp.verification.report import Verdict


class _Judged(Protocol):
    @property
    def verdict(self) -> Verdict: ...


Result = TypeVar("Result", bound=_Judged)


class Summary(Generic[Result]):
    """It is true exactly if every case passed."""

    results: tuple[Result, ...]

    @property
    def verdict(self) -> Verdict:
        verdicts = {result.verdict for result in self.results}
        if "fail" in verdicts:
            return "fail"
        return "undecided" if "undecided" in verdicts else "pass"

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        return self.passed

    @property
    def failures(self) -> tuple[Result, ...]:
        """The cases that did not pass."""
        return tuple(result for result in self.results if result.verdict != "pass")
