"""Where to question a solver that answers only one belief at a time."""

import random
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

from exactpomdp.geometry.engine import scramble
from exactpomdp.rational import ONE, ZERO, Vector, dot, normalised
from exactpomdp.solvers.folding import interior_beliefs
from exactpomdp.solvers.stage import Stage
from exactpomdp.verification.reference import Reference, corners

MAX_REGIONS = 200
RANDOM_PROBES = 8
_STEPS = Fraction(1, 50), Fraction(1, 10_000)
_GRID = 2**52


def _as_floats(belief: Sequence[Fraction]) -> Vector:
    """A nearby belief of doubles that sum to exactly 1, so that both sides see the same point."""
    total = sum(belief)
    weights = [round(p / total * _GRID) for p in belief]
    weights[weights.index(max(weights))] += _GRID - sum(weights)
    return normalised(weights)


def _boundary(stage: Stage, inside: Vector, outside: Vector) -> list[Vector]:
    """Where the segment between two beliefs leaves the first one's region.

    Every action that meets there is optimal, so where the action changes, both sides are probed as well.
    """

    def at(share: Fraction) -> Vector:
        return tuple(p + min(max(share, ZERO), ONE) * (q - p) for p, q in zip(inside, outside))

    own = stage[stage.best(inside)[1][0]]
    here, there = dot(inside, own), dot(outside, own)
    leads = ((here - dot(inside, other), there - dot(outside, other)) for other in stage)
    share = min((start / (start - end) for start, end in leads if end < 0), default=ONE)
    sides = [(at(share - step), at(share + step)) for step in _STEPS]
    return [at(share), *(b for pair in sides if _actions(stage, pair[0]) != _actions(stage, pair[1]) for b in pair)]


def _actions(stage: Stage, belief: Vector) -> list[int]:
    return [plan.action for plan in stage.plans[stage.best(belief)[1][0]]]


def probes(reference: Reference) -> list[Vector]:
    """The corners, the start, a belief inside each region, breakpoints, and a few seeded random beliefs."""
    size, stage = len(reference.model.states), reference.band.lower
    beliefs = [*corners(size), reference.model.start, normalised([1] * size)]
    if reference.following is not None or reference.is_exact:
        chosen = sorted(sorted(range(len(stage)), key=scramble)[:MAX_REGIONS])
        witnesses = list(map(normalised, interior_beliefs(stage.numerators, chosen)))
        beliefs += witnesses + [b for pair in pairwise(witnesses) for b in _boundary(stage, *pair)]
    generator = random.Random(0)
    beliefs += [normalised([generator.randint(1, 30) ** 2 for _ in range(size)]) for _ in range(RANDOM_PROBES)]
    return list(dict.fromkeys(map(_as_floats, beliefs)))
