"""Faults in how steps are counted and weighed: the horizon and the discount."""

from fractions import Fraction
from itertools import pairwise

from exactpomdp.geometry import Geometry
from exactpomdp.model.belief import Belief
from exactpomdp.model.objective import Discounted
from exactpomdp.rational import brief
from exactpomdp.solvers.exact import finite, incremental
from exactpomdp.verification.causes.hunt import Hunt
from exactpomdp.verification.oracle import exact_reference

MAX_EARLY_STOP = 200
_USUAL_DISCOUNTS = [Fraction(k, 1000) for k in (1000, 999, 990, 950, 900, 800, 750, 500, 250, 0)]


def wrong_horizon(hunt: Hunt) -> str | None:
    stages = list(hunt.reference.stages) or [hunt.first_stage]
    for h in reversed(range(len(stages) - 1)):
        if hunt.fits(exact_reference(hunt.problem, stages[: h + 1])):
            return f"the output is the answer for horizon {h}"
    horizon = hunt.problem.objective.horizon
    longest = MAX_EARLY_STOP if horizon is None else horizon + 1
    for stage in finite.later_stages(hunt.problem.dynamics, stages[-1], longest + 1 - len(stages), Geometry()):
        stages.append(stage)
        if hunt.fits(exact_reference(hunt.problem, stages)):
            return f"the output is the answer for horizon {len(stages) - 1}"
    return None


def run_to_convergence(hunt: Hunt) -> str | None:
    if hunt.problem.objective.horizon is not None and hunt.fits_problem(hunt.problem.dynamics, Discounted()):
        return "the output is the infinite-horizon answer"
    return None


def compounded_discount(hunt: Hunt) -> str | None:
    horizon, dynamics = hunt.problem.objective.horizon, hunt.problem.dynamics
    if horizon is None or horizon < 3 or dynamics.discount in (0, 1) or not hunt.reference.is_exact:
        return None
    stages = [hunt.first_stage]
    for power in range(horizon, 0, -1):
        stages.append(incremental.backup(dynamics.with_discount(dynamics.discount**power), stages[-1], Geometry()))
    if hunt.fits(exact_reference(hunt.problem, stages)):
        return "the discount is compounded: 1, g, g^3, g^6"
    return None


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

    def fits(self, discount: Fraction) -> bool:
        problem = self.hunt.problem
        reference = self.hunt.solved(problem.dynamics.with_discount(discount), problem.objective)
        if reference is None:
            return False
        self.misses[discount] = [reference.value.lower.value(belief) - value for belief, value in self.given.items()]
        return discount != problem.dynamics.discount and self.hunt.fits(reference)

    def bisect(self, low: Fraction, high: Fraction) -> Fraction | None:
        """Follow the first belief at which the miss changes its sign between two discounts."""
        crossings = [k for k, ends in enumerate(zip(self.misses[low], self.misses[high])) if ends[0] * ends[1] < 0]
        if not crossings:
            return None
        k = crossings[0]
        while (middle := _simple_between(low, high)) is not None:
            if self.fits(middle):
                return middle
            if self.misses[low][k] * self.misses[middle][k] < 0:
                high = middle
            else:
                low = middle
        return None

    def find(self) -> Fraction | None:
        for discount in _USUAL_DISCOUNTS:
            if self.fits(discount):
                return discount
        for low, high in pairwise(sorted(self.misses)):
            if (found := self.bisect(low, high)) is not None:
                return found
        return None


def other_discount(hunt: Hunt) -> str | None:
    discount = _DiscountSearch(hunt).find()
    if discount is None:
        return None
    return "the discount is left out" if discount == 1 else f"the discount used is {brief(discount)}"
