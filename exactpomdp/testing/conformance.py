"""Running a solver on the conformance suite."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactpomdp.errors import ExactPOMDPError
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import ZERO, Bounds, approximate
from exactpomdp.render.document import text_table
from exactpomdp.testing.at_start import options_at_start
from exactpomdp.testing.suite import MID_SIZED, Case, cases
from exactpomdp.values.gaps import BoundedGap
from exactpomdp.verification.options import START, read_options
from exactpomdp.verification.pipeline import verify
from exactpomdp.verification.report import Report, Verdict


def _errors(*gaps: BoundedGap | None) -> list[Fraction | None]:
    return [None if gap is None else gap.at_most for gap in gaps]


def _errors_at_start(report: Report) -> list[Fraction | None]:
    """The most by which the output can be too low there, and too high."""
    if report.at_start is None:
        return _errors(report.below_at_start, report.above)
    value, optimum = report.at_start.value, report.at_start.optimum
    return [max(optimum.upper - value, ZERO), max(value - optimum.lower, ZERO)]


@dataclass(frozen=True)
class CaseResult:
    """There is a `report` unless the solver crashed, hung or gave something unreadable; then an `error`."""

    case: Case
    report: Report | None = None
    error: str | None = None

    @property
    def verdict(self) -> Verdict:
        return "fail" if self.report is None else self.report.verdict

    def to_json(self) -> dict[str, object]:
        return {
            "name": self.case.name,
            "horizon": self.case.horizon,
            "verdict": self.verdict,
            "error": self.error,
            "report": None if self.report is None else self.report.to_json(),
        }

    def row(self) -> tuple[str, ...]:
        if self.report is None:
            return self.case.name, self.verdict, "", "", self.error or ""
        is_at_start = self.case.is_mid_sized and self.report.scope == START
        errors = _errors_at_start(self.report) if is_at_start else _errors(self.report.below, self.report.above)
        gaps = ["" if error is None else approximate(error, 2) for error in errors]
        return self.case.name, self.verdict, *gaps, ", ".join(cause.kind for cause in self.report.causes)


@dataclass(frozen=True, repr=False)
class SuiteReport:
    """It is true exactly if every case that was run passed."""

    results: tuple[CaseResult, ...]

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
    def failures(self) -> tuple[CaseResult, ...]:
        return tuple(result for result in self.results if result.verdict != "pass")

    @property
    def causes(self) -> tuple[str, ...]:
        """The kinds of fault that were named, the most often named first."""
        counts: Counter[str] = Counter()
        for result in self.results:
            if result.report is not None:
                counts.update(cause.kind for cause in result.report.causes)
        return tuple(kind for kind, _ in counts.most_common())

    def _not_run(self, only: str | None) -> int:
        return len(set(cases(only)) - {result.case for result in self.results})

    def to_json(self) -> dict[str, object]:
        return {
            "verdict": self.verdict,
            "cases": [result.to_json() for result in self.results],
            "not_run": self._not_run(None),
            "mid_sized_not_run": self._not_run(MID_SIZED),
        }

    def __str__(self) -> str:
        header = ("case", "verdict", "too low", "too high", "likely causes")
        lines = text_table([header, *(result.row() for result in self.results)], gap=2)
        count, not_run = len(self.results), self._not_run(None)
        summary = f"{self.verdict.upper()}: {count - len(self.failures)} of {count} cases passed."
        if not_run == len(cases()):
            summary += f" The {not_run} small cases were not run."
        elif not_run:
            summary += f" The {not_run} cases of the other kind of horizon were not run."
        lines += ["", *self._thresholds(), summary]
        crashed = [result.case for result in self.results if result.error]
        if crashed == list(cases("infinite")) and count > len(crashed):
            lines.append('If the solver takes no infinite horizon (horizon=None), pass only="finite" or --only finite.')
        if mid_sized := self._not_run(MID_SIZED):
            how = f'pass only="{MID_SIZED}" or --only {MID_SIZED}'
            lines.append(f"The {mid_sized} mid-sized cases, for point-based solvers, were not run: {how}.")
        judged_failures = [result for result in self.failures if result.report is not None]
        if judged_failures:
            first = judged_failures[0]
            lines += ["", f"{first.case.name}: {first.case.about}", str(first.report)]
        return "\n".join(lines)

    def _thresholds(self) -> list[str]:
        """Each threshold that was applied, with its range over the cases."""
        amounts: dict[str, list[Fraction]] = {}
        for result in self.results:
            if result.report is not None:
                for name, amount, _ in result.report.thresholds:
                    amounts.setdefault(name.replace("_", " "), []).append(amount)
        ranges = [f"{name} {Bounds(min(found), max(found)).describe(3)}" for name, found in amounts.items()]
        return [f"Thresholds: {'; '.join(ranges)}."] if ranges else []

    __repr__ = __str__


def judge_case(case: Case, output: Any, options: dict[str, Any]) -> CaseResult:
    try:
        if case.is_mid_sized:
            options = options_at_start(case.model, output, options)
        return CaseResult(case, verify(case.model, output, case.horizon, **options))
    except ExactPOMDPError as error:
        return CaseResult(case, error=f"unreadable output: {error}")


def run_suite(solver: Callable[[POMDP, int | None], Any], *, only: str | None = None, **options: Any) -> SuiteReport:
    """Call `solver(model, horizon)` on each case, and verify what it returns. An exception fails one case.

    The horizon is None for an infinite one; `only="finite"` leaves those out. Options go to `verify`.
    `only="mid-sized"` runs larger cases instead, which are judged at the start belief.
    """
    read_options(**options)
    results = []
    for case in cases(only):
        try:
            results.append(judge_case(case, solver(case.model, case.horizon), options))
        except Exception as error:  # the user's solver may raise anything
            results.append(CaseResult(case, error=f"raised {type(error).__name__}: {error}"))
    return SuiteReport(tuple(results))
