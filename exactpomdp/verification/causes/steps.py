"""Faults in how steps are counted and weighed: the horizon and the discount."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

from exactpomdp.geometry import Geometry
from exactpomdp.model.belief import Belief
from exactpomdp.model.objective import Discounted
from exactpomdp.rational import brief
from exactpomdp.solvers.exact import finite, incremental
from exactpomdp.verification.causes.hunt import Hunt, Suspect
from exactpomdp.verification.options import EQUAL
from exactpomdp.verification.oracle import exact_reference
from exactpomdp.verification.outputs.graph import Graph
from exactpomdp.verification.reference import Reference
from exactpomdp.verification.report import Cause

MAX_EARLY_STOP = 200
_USUAL_DISCOUNTS = [Fraction(k, 1000) for k in (1000, 999, 990, 950, 900, 800, 750, 500, 250, 0)]


def _stopped_after(hunt: Hunt, reference: Reference) -> Suspect:
    horizon = reference.problem.objective.horizon
    cause = Cause("horizon", f"the output is the answer for horizon {horizon}")
    # A lower bound may stop when it likes, provided that it starts low enough.
    is_bound = hunt.problem.objective.horizon is None and not hunt.claimed_terms.claim.forbids_too_low
    if is_bound and reference.at_start.value.lower > hunt.reference.at_start.value.upper:
        cause = Cause("initial-values", f"it started from zero, which is no lower bound, and {cause.message}")
    return Suspect(cause, reference.problem, hunt.output, reference)


def _longest_horizon(hunt: Hunt) -> int:
    horizon, dynamics = hunt.problem.objective.horizon, hunt.problem.dynamics
    if horizon is not None:
        return horizon + 1
    if hunt.error is None:
        return MAX_EARLY_STOP if hunt.has_wrong_values else 0
    # Once the steps that are left out are worth much less than the error, stopping there cannot explain it.
    left_out = dynamics.largest_reward / (1 - dynamics.contraction)
    for steps in range(MAX_EARLY_STOP):
        if 2 * left_out < hunt.error.lower:
            return steps
        left_out *= dynamics.contraction
    return MAX_EARLY_STOP


def other_horizons(hunt: Hunt) -> Iterator[Suspect]:
    if isinstance(hunt.output, Graph):  # it has no last step
        return
    objective = hunt.problem.objective
    stages = list(hunt.reference.stages) or [hunt.first_stage(objective)]
    for count in reversed(range(1, len(stages))):
        yield _stopped_after(hunt, exact_reference(hunt.problem, stages[:count]))
    if len(stages) == 1 and objective.horizon != 0:
        yield _stopped_after(hunt, exact_reference(hunt.problem, stages))
    longest = _longest_horizon(hunt)
    # Long horizons lie so close together that one of them is within the gap of almost any unfinished bound.
    must_be_equal = hunt.terms.has_gap and objective.horizon is None
    as_equal = replace(hunt.terms, claim=EQUAL, gap=None, has_default_gap=False)
    for stage in finite.later_stages(hunt.problem.dynamics, stages[-1], longest + 1 - len(stages), Geometry()):
        stages.append(stage)
        reference = exact_reference(hunt.problem, stages)
        if must_be_equal and hunt.values.verdict(reference, as_equal) != "pass":
            continue
        if len(stages) - 1 != objective.horizon:
            yield _stopped_after(hunt, reference)


def run_to_convergence(hunt: Hunt) -> Iterator[Suspect]:
    cause = Cause("horizon", "the output is the infinite-horizon answer")
    suspect = hunt.altered(cause, hunt.problem.dynamics, Discounted())
    if hunt.is_altered(suspect.problem):
        yield suspect


def compounded_discount(hunt: Hunt) -> Iterator[Suspect]:
    horizon, dynamics = hunt.problem.objective.horizon, hunt.problem.dynamics
    if horizon is None or horizon < 3 or dynamics.discount in (0, 1) or not hunt.reference.is_exact:
        return
    stages = [hunt.first_stage(hunt.problem.objective)]
    for power in range(horizon, 0, -1):
        stages.append(incremental.backup(dynamics.with_discount(dynamics.discount**power), stages[-1], Geometry()))
    cause = Cause("discount", "the discount is compounded: 1, g, g^3, g^6")
    yield Suspect(cause, hunt.problem, hunt.output, exact_reference(hunt.problem, stages), compounds_discount=True)


def _simple_between(low: Fraction, high: Fraction) -> Fraction | None:
    """Only simple values are tried: a finely fitted discount could mimic an unrelated small error."""
    middle = (low + high) / 2
    for candidate in (middle.limit_denominator(100), Fraction(round(middle * 1000), 1000)):
        if low < candidate < high:
            return candidate
    return None


class _DiscountSearch:
    """`misses[discount]` holds how far that discount's optimum is above the output, at each of a few beliefs."""

    def __init__(self, hunt: Hunt) -> None:
        self.hunt = hunt
        self.misses: dict[Fraction, list[Fraction]] = {}
        self.given: dict[Belief, Fraction] = {}
        for belief in (hunt.problem.start, *map(Belief.corner, range(hunt.problem.dynamics.state_count))):
            value = hunt.output.known_value(belief)
            if value is not None:
                self.given[belief] = value

    def tried(self, discount: Fraction) -> Iterator[Suspect]:
        """Note the misses of this discount, and give it as a suspect unless it is the model's own."""
        hunt = self.hunt
        message = "the discount is left out" if discount == 1 else f"the discount used is {brief(discount)}"
        suspect = hunt.altered(Cause("discount", message), hunt.problem.dynamics.with_discount(discount))
        if not suspect.problem.objective.is_defined_for(suspect.problem.dynamics):
            return
        reference = hunt.solved(suspect.problem, hunt.output)
        self.misses[discount] = [reference.value.lower.value(belief) - value for belief, value in self.given.items()]
        if discount != hunt.problem.dynamics.discount:
            yield replace(suspect, reference=reference)

    def bisect(self, low: Fraction, high: Fraction) -> Iterator[Suspect]:
        """Follow the first belief at which the miss changes its sign between two discounts."""
        crossings = [k for k, ends in enumerate(zip(self.misses[low], self.misses[high])) if ends[0] * ends[1] < 0]
        if not crossings:
            return
        k = crossings[0]
        while (middle := _simple_between(low, high)) is not None:
            yield from self.tried(middle)
            if self.misses[low][k] * self.misses[middle][k] <= 0:
                high = middle
            else:
                low = middle


def other_discounts(hunt: Hunt) -> Iterator[Suspect]:
    search = _DiscountSearch(hunt)
    for discount in _USUAL_DISCOUNTS:
        yield from search.tried(discount)
    for low, high in pairwise(sorted(search.misses)):
        yield from search.bisect(low, high)
