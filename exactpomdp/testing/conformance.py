"""Running a solver on the conformance suite."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactpomdp.errors import ExactPOMDPError, InputError
from exactpomdp.rational import ZERO, Bounds, approximate, clip
from exactpomdp.render.document import text_table
from exactpomdp.testing.at_start import options_at_start
from exactpomdp.testing.suite import MID_SIZED, Case, cases
from exactpomdp.testing.summary import Summary
from exactpomdp.testing.twins.backups import compare_backup
from exactpomdp.testing.twins.inputs import BackupInputs, backup_inputs
from exactpomdp.testing.twins.reading import read_twin_options
from exactpomdp.testing.twins.report import PBVI, TITLES, TwinReport
from exactpomdp.testing.twins.tables import compare_table
from exactpomdp.testing.usefulness import judge_usefulness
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
    report: Report | TwinReport | None = None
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
        causes = ", ".join(cause.kind for cause in self.report.causes)
        if isinstance(self.report, TwinReport):
            return self.case.name, self.verdict, "", "", causes
        is_at_start = self.case.is_mid_sized and self.report.scope == START
        errors = _errors_at_start(self.report) if is_at_start else _errors(self.report.below, self.report.above)
        gaps = ["" if error is None else approximate(error, 2) for error in errors]
        return self.case.name, self.verdict, *gaps, causes


@dataclass(frozen=True, repr=False)
class SuiteReport(Summary[CaseResult]):
    """It is true exactly if every case that was run passed. `algorithm` is the one that it was run as, if any."""

    results: tuple[CaseResult, ...]
    algorithm: str | None = None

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
            "algorithm": self.algorithm,
            "cases": [result.to_json() for result in self.results],
            "not_run": self._not_run(None),
            "mid_sized_not_run": self._not_run(MID_SIZED),
        }

    def __str__(self) -> str:
        header = ("case", "verdict", "too low", "too high", "likely causes")
        rows = [header, *(result.row() for result in self.results)]
        if self.algorithm is not None:  # the gaps are to the optimum, which was not asked for
            rows = [(*row[:2], row[-1]) for row in rows]
        lines = text_table(rows, gap=2)
        count, not_run = len(self.results), self._not_run(None)
        manner = "" if self.algorithm is None else f" as {TITLES[self.algorithm]}"
        summary = f"{self.verdict.upper()}: {count - len(self.failures)} of {count} cases passed{manner}."
        if not_run == len(cases()):
            summary += f" The {not_run} small cases were not run."
        elif not_run:
            summary += f" The {not_run} cases of the other kind of horizon were not run."
        lines += ["", *self._thresholds(), summary]
        crashed = [result.case for result in self.results if result.error]
        if crashed == list(cases("infinite")) and count > len(crashed) and self.algorithm != PBVI:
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


def check_options(algorithm: str | None, options: dict[str, Any]) -> None:
    """Before any case is run, so that a wrong option is not reported as a failure of each."""
    if algorithm is None:
        read_options(**options)
    elif isinstance(algorithm, str) and algorithm in TITLES:
        read_twin_options(options, ("tolerance", "values"))
    else:
        raise InputError(f"the algorithm must be one of {', '.join(TITLES)}, not {clip(algorithm)}")


def _against_optimum(case: Case, output: Any, options: dict[str, Any]) -> Report:
    if isinstance(output, Iterator):  # it is read twice
        output = list(output)
    if case.is_mid_sized:
        options = options_at_start(case.model, output, options)
    report = verify(case.model, output, case.horizon, **options)
    return judge_usefulness(case, output, read_options(**options), report)


def inputs_for(case: Case, options: dict[str, Any]) -> BackupInputs:
    """What a point-based backup is given. One that returns costs is given costs."""
    inputs = backup_inputs(case.model, case.horizon)
    return inputs.negated() if options.get("values") == "cost" else inputs


def judge_case(case: Case, output: Any, options: dict[str, Any], algorithm: str | None = None) -> CaseResult:
    try:
        if algorithm is None:
            return CaseResult(case, _against_optimum(case, output, options))
        if algorithm != PBVI:
            return CaseResult(case, compare_table(case.model, algorithm, output, case.horizon, **options))
        vectors, _, beliefs = inputs_for(case, options)
        return CaseResult(case, compare_backup(case.model, vectors, beliefs, output, **options))
    except ExactPOMDPError as error:
        return CaseResult(case, error=f"unreadable output: {error}")


def _solver_arguments(case: Case, algorithm: str | None, options: dict[str, Any]) -> tuple[Any, ...]:
    if algorithm != PBVI:
        return case.model, case.horizon
    import numpy as np

    vectors, _, beliefs = inputs_for(case, options)
    return case.model, np.array(vectors, float), np.array(beliefs, float)


def run_suite(
    solver: Callable[..., Any], *, only: str | None = None, algorithm: str | None = None, **options: Any
) -> SuiteReport:
    """Call `solver(model, horizon)` on each case, and verify what it returns. An exception fails one case.

    The horizon is None for an infinite one; `only="finite"` leaves those out. Options go to `verify`.
    `only="mid-sized"` runs larger cases instead, which are judged at the start belief.
    With the `algorithm` "qmdp", "fib" or "blind", the output must equal that approximation, and not the optimum.
    With "pbvi", the call is `solver(model, vectors, beliefs)`, and must return one point-based backup.
    """
    check_options(algorithm, options)
    results = []
    for case in cases(only):
        arguments = _solver_arguments(case, algorithm, options)
        try:
            results.append(judge_case(case, solver(*arguments), options, algorithm))
        except Exception as error:  # the user's solver may raise anything
            results.append(CaseResult(case, error=f"raised {type(error).__name__}: {error}"))
    return SuiteReport(tuple(results), algorithm)
