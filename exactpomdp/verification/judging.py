"""Judging an output against one reference, and writing down what was found and on what terms."""

from contextlib import suppress
from dataclasses import replace

from exactpomdp import clock
from exactpomdp.errors import TimeLimitError
from exactpomdp.rational import approximate
from exactpomdp.verification.outputs.base import Findings, Output
from exactpomdp.verification.outputs.graph import Graph
from exactpomdp.verification.reference import Reference
from exactpomdp.verification.report import Report, Threshold
from exactpomdp.verification.terms import Terms

MAX_FAILURES = 20


def judge(output: Output, reference: Reference, terms: Terms, reading: str) -> Report:
    """The verdict comes first. The gaps, which only describe it, get the time that is left."""
    problem = reference.problem
    with clock.time_limit(0.75 * clock.remaining()):
        findings = Findings.of(output.criteria(reference, terms))
    with clock.grace(clock.GRACE_SECONDS * 10):  # each takes one look-ahead, and a failure must be shown
        broken = [criterion for criterion in findings.criteria if criterion.is_broken]
        failures = tuple(criterion.explain() for criterion in broken[:MAX_FAILURES])
    report = Report(
        model=problem.model,
        horizon=problem.objective.horizon,
        verdict=findings.verdict,
        claim=terms.claim.name,
        tolerance=terms.tolerance_for(reference).at(reference.at_start).lower,
        thresholds=(*_thresholds(reference, terms), *output.own_thresholds),
        reading=reading,
        scope=output.scope,
        belief_count=len(output.beliefs),
        actions_checked=output.checks_actions(reference, terms),
        exact_reference=reference.is_exact,
        failures=failures,
        notes=tuple(_notes(reference, findings, isinstance(output, Graph) and output.missing_share > 0)),
    )
    with suppress(TimeLimitError):
        below, above, below_at_start, policy = output.measure(reference)
        return replace(report, below=below, above=above, below_at_start=below_at_start, policy=policy)
    return replace(report, notes=(*report.notes, "There was no time left to measure the gaps."))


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
    return thresholds


def _notes(reference: Reference, findings: Findings, lacks_links: bool) -> list[str]:
    notes = []
    if reference.problem.model.has_costs:
        notes.append("The model has costs. Values here are rewards (negated costs): too low means too costly.")
    if not reference.is_exact:
        notes.append("The optimum is known only within bounds, so the gaps are intervals.")
    if findings.verdict == "undecided":
        if not findings.is_complete:
            notes.append("The time ran out before the output was wholly judged. Allow more time.")
        elif reference.stopped_by == "size":
            notes.append("The bounds do not settle the verdict, and closer ones are past a limit on size or memory.")
        elif reference.stopped_by == "time":
            notes.append("The bounds found in the time allowed do not settle the verdict. More time may.")
        elif reference.is_exact and not lacks_links:
            notes.append("The time ran out while the output was compared with the optimum. Allow more time.")
        else:
            notes.append("The output is so near the edge of the tolerance that no bounds settle it. Give another.")
    return notes
