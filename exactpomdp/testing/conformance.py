"""Running a solver on the conformance suite."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from exactpomdp.errors import ExactPOMDPError
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import approximate
from exactpomdp.testing.suite import Case, cases
from exactpomdp.verification.report import Report
from exactpomdp.verification.verify import check_options, verify


@dataclass(frozen=True)
class CaseResult:
    """There is a `report` unless the solver crashed, hung or gave something unreadable; then an `error`."""

    case: Case
    report: Report | None = None
    error: str | None = None

    @property
    def verdict(self) -> str:
        return "fail" if self.report is None else self.report.verdict

    def _row(self) -> tuple[str, ...]:
        if self.report is None:
            return self.case.name, self.verdict, "", "", self.error or ""
        gaps = (approximate(gap.at_most, 2) for gap in (self.report.below, self.report.above))
        return self.case.name, self.verdict, *gaps, ", ".join(cause.kind for cause in self.report.causes)


@dataclass(frozen=True, repr=False)
class SuiteReport:
    """It is true exactly if every case that was run passed."""

    results: tuple[CaseResult, ...]

    @property
    def verdict(self) -> str:
        verdicts = {result.verdict for result in self.results}
        return next(verdict for verdict in ("fail", "undecided", "pass") if verdict in verdicts)

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        return self.passed

    @property
    def failures(self) -> tuple[CaseResult, ...]:
        return tuple(result for result in self.results if result.verdict != "pass")

    @property
    def causes(self) -> tuple[str, ...]:
        """The kinds of fault that were named, the most often named first."""
        kinds = [cause.kind for r in self.results if r.report is not None for cause in r.report.causes]
        return tuple(sorted(dict.fromkeys(kinds), key=kinds.count, reverse=True))

    def to_json(self) -> dict[str, Any]:
        entries = [
            {"name": r.case.name, "horizon": r.case.horizon, "verdict": r.verdict, "error": r.error}
            | {"report": None if r.report is None else r.report.to_json()}
            for r in self.results
        ]
        return {"verdict": self.verdict, "cases": entries, "not_run": len(cases()) - len(self.results)}

    def __str__(self) -> str:
        rows = [("case", "verdict", "too low", "too high", "likely causes"), *(r._row() for r in self.results)]
        widths = [max(map(len, column)) for column in zip(*rows)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        count, skipped = len(self.results), len(cases()) - len(self.results)
        rest = f" The {skipped} cases of the other kind of horizon were not run." if skipped else ""
        lines += ["", f"{self.verdict.upper()}: {count - len(self.failures)} of {count} cases passed.{rest}"]
        crashed = [r.case.horizon for r in self.results if r.error]
        if crashed == [None] * len(cases("infinite")) and count > len(crashed):
            lines.append('If the solver takes no infinite horizon (horizon=None), pass only="finite" or --only finite.')
        if first := next((r for r in self.failures if r.report is not None), None):
            lines += ["", f"{first.case.name}: {first.case.about}", str(first.report)]
        return "\n".join(lines)

    __repr__ = __str__


def judge_case(case: Case, output: Any, options: dict[str, Any]) -> CaseResult:
    try:
        return CaseResult(case, verify(case.model, output, case.horizon, **options))
    except ExactPOMDPError as error:
        return CaseResult(case, error=f"unreadable output: {error}")


def run_suite(solver: Callable[[POMDP, int | None], Any], *, only: str | None = None, **options: Any) -> SuiteReport:
    """Call `solver(model, horizon)` on each case, and verify what it returns. An exception fails one case.

    The horizon is None for an infinite one; `only="finite"` leaves those out. Options go to `verify`.
    """
    check_options(**options)
    results = []
    for case in cases(only):
        try:
            results.append(judge_case(case, solver(case.model, case.horizon), options))
        except Exception as error:
            results.append(CaseResult(case, error=f"raised {type(error).__name__}: {error}"))
    return SuiteReport(tuple(results))
