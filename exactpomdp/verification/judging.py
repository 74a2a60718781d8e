"""Judging an output against one reference, and writing down what was found and on what terms."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import chain
from typing import NamedTuple

from exactpomdp import clock
from exactpomdp.errors import TimeLimitError
from exactpomdp.rational import ZERO, Bounds, Vector, approximate
from exactpomdp.verification.options import SIMPLEX
from exactpomdp.verification.outputs.base import Criterion, Findings, Measurements, Output
from exactpomdp.verification.outputs.graph import Graph
from exactpomdp.verification.outputs.point_based import USUAL_DIGITS, digits_shown, half_unit
from exactpomdp.verification.reference import Reference
from exactpomdp.verification.report import Failure, PrintedBound, Report, Threshold, Verdict
from exactpomdp.verification.terms import Terms

MAX_FAILURES = 20


class Trial(NamedTuple):
    reading: str
    reference: Reference
    findings: Findings
    report: Report
    is_certified: bool = False  # the verdict is settled, and the certificate of the exact solver proves the reference
    before_points: "Trial | None" = None  # the exact solver's, if this one has enclosures


def _printed_digits(terms: Terms) -> int:
    return max(USUAL_DIGITS, digits_shown(terms.upper_bound or ZERO))


def _printed_criteria(reference: Reference, terms: Terms) -> Iterator[Criterion]:
    """The upper bound that a solver printed, which it may have rounded down."""
    printed = terms.upper_bound
    if printed is None:
        return
    optimum, model = reference.at_start, reference.problem.model
    shortfall = optimum.value.minus(Bounds.exactly(printed))
    allowed = Bounds.total(
        [terms.tolerance_for(reference).at(optimum), Bounds.exactly(half_unit(printed, _printed_digits(terms)))]
    )
    message = f"The printed upper bound is too low by {shortfall.describe()}"
    yield Criterion(shortfall.minus(allowed), lambda: Failure(message, model.start, printed, optimum.value, None, None))


def verdict_of(output: Output, reference: Reference, terms: Terms) -> Verdict:
    criteria = chain(output.criteria(reference, terms), _printed_criteria(reference, terms))
    return Findings.of(criteria, stop_at_failure=True).verdict


def nearby_findings(output: Output, reference: Reference, terms: Terms) -> Findings:
    """All that bounds at single beliefs can settle."""
    return Findings.of(chain(output.nearby_criteria(reference, terms), _printed_criteria(reference, terms)))


def judge(output: Output, reference: Reference, terms: Terms, reading: str, more: Iterable[Criterion] = ()) -> Trial:
    """The verdict comes first. The gaps, which only describe it, get the time that is left."""
    with clock.time_limit(0.75 * clock.remaining()):
        findings = Findings.of(chain(output.criteria(reference, terms), _printed_criteria(reference, terms), more))
    report = report_of(output, reference, terms, reading, findings)
    try:
        below, above, below_at_start, policy = output.measure(reference)
        report = replace(report, below=below, above=above, below_at_start=below_at_start, policy=policy)
    except TimeLimitError:
        report = replace(report, notes=(*report.notes, "There was no time left to measure the gaps."))
    return Trial(reading, reference, findings, report)


def judge_nearby(output: Output, reference: Reference, terms: Terms, earlier: Trial) -> Trial:
    """Judge again with enclosures. What the earlier trial found about all beliefs at once is carried over."""
    findings = nearby_findings(output, reference, terms)
    if not (terms.scope == SIMPLEX or terms.looks_elsewhere):
        carried = []
    else:
        carried = [criterion for criterion in earlier.findings.criteria if criterion.is_everywhere]
        if not earlier.findings.is_complete:
            carried.append(Criterion.unsettled())
        carried = [criterion._replace(is_binding=terms.scope == SIMPLEX) for criterion in carried]
    findings = findings._replace(criteria=[*findings.criteria, *carried])
    report = report_of(output, reference, terms, earlier.reading, findings)
    with suppress(TimeLimitError):
        before = Measurements(earlier.report.below, earlier.report.above)
        below, above, below_at_start, policy = output.measure_nearby(reference, before)
        report = replace(report, below=below, above=above, below_at_start=below_at_start, policy=policy)
    return Trial(earlier.reading, reference, findings, report, before_points=earlier)


def report_of(output: Output, reference: Reference, terms: Terms, reading: str, findings: Findings) -> Report:
    problem = reference.problem
    with clock.grace(clock.GRACE_SECONDS * 10):  # each takes one look-ahead, and a failure must be shown
        broken = [criterion for criterion in findings.criteria if criterion.is_broken]
        failures: dict[tuple[str, Vector], Failure] = {}  # both kinds of bounds may show the same one
        for criterion in broken[:MAX_FAILURES]:
            failure = criterion.explain()
            failures.setdefault((failure.message, failure.belief), failure)
        at_start = output.at_start(reference, terms)
    printed = None
    for criterion in _printed_criteria(reference, terms):
        printed = PrintedBound(terms.upper_bound or ZERO, reference.at_start.value, Findings([criterion], True).verdict)
    # An output that need only be right at the start may have been settled everywhere all the same.
    is_everywhere = terms.looks_elsewhere and all(criterion.is_binding for criterion in findings.criteria)
    return Report(
        model=problem.model,
        horizon=problem.objective.horizon,
        verdict=findings.verdict,
        claim=terms.claim.name,
        tolerance=terms.tolerance_for(reference).at(reference.at_start).lower,
        thresholds=(*_thresholds(reference, terms), *output.own_thresholds),
        reading=reading,
        scope="simplex" if is_everywhere and not reference.is_at_single_beliefs else terms.scope,
        belief_count=len(output.beliefs),
        actions_checked=output.checks_actions(reference, terms),
        exact_reference=reference.is_exact,
        at_start=at_start,
        upper_bound=printed,
        failures=tuple(failures.values()),
        notes=tuple(_notes(reference, terms, findings, isinstance(output, Graph) and output.missing_share > 0)),
    )


def _thresholds(reference: Reference, terms: Terms) -> list[Threshold]:
    tolerance = terms.tolerance_for(reference)
    floor = tolerance.floor.lower
    if terms.tolerance is not None:
        thresholds = [Threshold("tolerance", floor, f"Any value may be off by the tolerance, {approximate(floor)}.")]
    else:
        relative = f"The tolerance is {approximate(tolerance.relative)} of each entry of the optimal vectors."
        thresholds = [
            Threshold("relative_tolerance", tolerance.relative, relative),
            Threshold("tolerance_floor", floor, f"Its floor, for entries near zero, is {approximate(floor, 3)}."),
        ]
    gap = terms.gap_for(reference)
    if gap is not None:
        thresholds.append(Threshold("gap", gap.lower, f"The gap allowed at the start belief is {gap.describe(3)}."))
    if terms.upper_bound is not None:
        digits = _printed_digits(terms)
        meaning = f"The printed upper bound may have been rounded to {digits} significant digits."
        thresholds.append(Threshold("upper_bound_digits", Fraction(digits), meaning))
    return thresholds


def _notes(reference: Reference, terms: Terms, findings: Findings, lacks_links: bool) -> list[str]:
    notes = []
    if reference.problem.model.has_costs:
        notes.append("The model has costs. Values here are rewards (negated costs): too low means too costly.")
    if reference.problem.is_total:
        return notes  # `totals/notes.py` has the rest
    if not reference.is_exact:
        notes.append("The optimum is known only within bounds, so the gaps are intervals.")
    if findings.verdict == "pass" and terms.looks_elsewhere and not all(c.holds for c in findings.criteria):
        notes.append("No false claim was found at other beliefs, but that is not proved. --scope simplex asks for it.")
    fails_only_elsewhere = findings.verdict == "fail" and not any(
        c.is_broken and c.is_binding for c in findings.criteria
    )
    if fails_only_elsewhere and terms.looks_elsewhere:
        notes.append("It was also judged at other beliefs, and fails there. --scope start judges the start alone.")
    if findings.verdict == "undecided":
        problem, is_partly_judged = reference.problem, bool(reference.enclosures) and terms.scope == SIMPLEX
        if is_partly_judged and not problem.is_small and problem.objective.horizon is None:
            notes.append("The bounds do not settle the verdict.")
        elif not findings.is_complete:
            notes.append("The time ran out before the output was wholly judged. Allow more time.")
        elif reference.stopped_by == "size" and not (reference.can_enclose_closer and terms.scope != SIMPLEX):
            notes.append("The bounds do not settle the verdict, and closer ones are past a limit on size or memory.")
        elif reference.stopped_by == "time" or reference.can_enclose_closer:
            notes.append("The bounds found in the time allowed do not settle the verdict. More time may.")
        elif reference.is_exact and not lacks_links:
            notes.append("The time ran out while the output was compared with the optimum. Allow more time.")
        else:
            notes.append("The output is so near the edge of the tolerance that no bounds settle it. Give another.")
        if is_partly_judged:
            notes.append("Bounds at every belief close only on small models. --scope start judges the start alone.")
    return notes
