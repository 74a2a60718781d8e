"""Where to question a solver that answers only one belief at a time."""

import random
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise

from exactpomdp.clock import checkpoint
from exactpomdp.errors import TimeLimitError
from exactpomdp.geometry.engine import scramble
from exactpomdp.model.belief import Belief
from exactpomdp.rational import ONE, ZERO, Vector, normalised
from exactpomdp.values.folding import interior_beliefs
from exactpomdp.values.stage import Stage
from exactpomdp.verification.reference import Reference

MAX_REGIONS = 200
RANDOM_PROBES = 8
_STEPS_ASIDE = Fraction(1, 50), Fraction(1, 10_000)
_GRID = 2**52


def is_close_enough_to_probe(reference: Reference) -> bool:
    """A rough reference would have poor regions."""
    envelope = reference.value.lower
    largest_at_a_corner = Fraction(max(map(abs, envelope.peaks)), envelope.denominator)
    return 1000 * reference.width <= min(largest_at_a_corner, reference.at_start.size.upper or largest_at_a_corner)


def probes(reference: Reference) -> list[Belief]:
    """The start, the corners, a few seeded random beliefs, and the regions and their boundaries if they are known."""
    size, envelope = reference.problem.dynamics.state_count, reference.value.lower
    generator = random.Random(0)
    inner = [normalised([1] * size)]
    if isinstance(envelope, Stage):
        with suppress(TimeLimitError):
            _add_regions(envelope, inner)
    for _ in range(RANDOM_PROBES):
        inner.append(normalised([generator.randint(1, 30) ** 2 for _ in range(size)]))
    start = _as_doubles(reference.problem.model.start)
    return list(dict.fromkeys([start, *map(Belief.corner, range(size)), *map(_as_doubles, inner)]))


def _as_doubles(belief: Sequence[Fraction]) -> Belief:
    """A nearby belief of doubles that sum to exactly 1, so that both sides see the same point."""
    total = sum(belief)
    weights = [round(p / total * _GRID) for p in belief]
    weights[weights.index(max(weights))] += _GRID - sum(weights)
    return Belief.proportional_to(weights)


def _add_regions(stage: Stage, beliefs: list[Vector]) -> None:
    chosen = sorted(sorted(range(len(stage)), key=scramble)[:MAX_REGIONS])
    witnesses = list(map(normalised, interior_beliefs(stage.numerators, chosen)))
    beliefs += witnesses
    for inside, outside in pairwise(witnesses):
        checkpoint()
        beliefs += _boundary(stage, inside, outside)


def _boundary(stage: Stage, inside: Vector, outside: Vector) -> list[Vector]:
    """Where the segment between two beliefs leaves the first one's region.

    Every action that meets there is optimal, so where the action changes, both sides are probed as well.
    """

    def along(share: Fraction) -> Vector:
        share = min(max(share, ZERO), ONE)
        return tuple(p + share * (q - p) for p, q in zip(inside, outside))

    crossing = _first_crossing(stage, Belief.of(inside), Belief.of(outside))
    beliefs = [along(crossing)]
    for step in _STEPS_ASIDE:
        before, after = along(crossing - step), along(crossing + step)
        if _actions(stage, before) != _actions(stage, after):
            beliefs += [before, after]
    return beliefs


def _first_crossing(stage: Stage, inside: Belief, outside: Belief) -> Fraction:
    """How far along the segment another vector first overtakes the one that is best at its start."""
    own = stage.best(inside)[0]
    here, there = inside.totals(stage.numerators), outside.totals(stage.numerators)
    crossing = ONE
    for other_here, other_there in zip(here, there):
        lead = (here[own] - other_here) * outside.scale
        deficit = (other_there - there[own]) * inside.scale
        if deficit > 0:
            crossing = min(crossing, Fraction(lead, lead + deficit))
    return crossing


def _actions(stage: Stage, belief: Vector) -> list[int]:
    return [plan.action for plan in stage.plans[stage.best(Belief.of(belief))[0]]]
