"""Where to question a solver that answers only one belief at a time."""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise

from exactpomdp.clock import checkpoint
from exactpomdp.errors import TimeLimitError
from exactpomdp.geometry import Geometry
from exactpomdp.geometry.engine import scramble
from exactpomdp.model.belief import Belief
from exactpomdp.rational import ONE, ZERO, Vector, normalised
from exactpomdp.values.folding import interior_beliefs
from exactpomdp.values.stage import Stage
from exactpomdp.verification.reference import Problem, Reference

MAX_REGIONS = 200
RANDOM_PROBES = 8
FOLLOWING_PROBES = 16
_FAR_LARGER = 100
_STEPS_ASIDE = Fraction(1, 50), Fraction(1, 10_000)
_GRID = 2**52


def is_close_enough_to_probe(reference: Reference) -> bool:
    """A rough reference would have poor regions."""
    envelope = reference.value.lower
    largest_at_a_corner = Fraction(max(map(abs, envelope.peaks)), envelope.denominator)
    return 1000 * reference.width <= min(largest_at_a_corner, reference.at_start.size.upper or largest_at_a_corner)


def probes(reference: Reference) -> list[Belief]:
    """The start and what soon follows it, the corners, a few seeded random beliefs, and any regions and boundaries."""
    problem = reference.problem
    faces = list(_faces_to_probe(reference))
    beliefs = near_the_start(problem)
    beliefs += map(Belief.corner, sorted({s for face in problem.model.faces for s in face}))
    generator = random.Random(0)
    for face in faces:
        inner = [normalised([1] * len(face))]
        if isinstance(reference.value.lower, Stage):
            with suppress(TimeLimitError):
                _add_regions(_stage_on(reference.value.lower, face), max(1, MAX_REGIONS // len(faces)), inner)
        for _ in range(RANDOM_PROBES):
            inner.append(normalised([generator.randint(1, 30) ** 2 for _ in face]))
        beliefs += [as_doubles(Belief.of(belief)).among(face) for belief in inner]
    return list(dict.fromkeys(beliefs))


def near_the_start(problem: Problem) -> list[Belief]:
    return list(dict.fromkeys(map(as_doubles, _first_beliefs(problem))))


def _first_beliefs(problem: Problem) -> list[Belief]:
    """The start belief after each first sight, and the first few beliefs that can follow."""
    found = [part.normalised() for part in problem.parts(problem.start)]
    wanted = len(found) + FOLLOWING_PROBES
    for belief in found:  # it grows as it is read
        for a in problem.model.offered_in(belief.states):
            for branch in problem.dynamics.branches(belief, a).values():
                if len(found) == wanted:
                    return found
                if branch.normalised() not in found:
                    found.append(branch.normalised())
    return found


def _faces_to_probe(reference: Reference) -> Iterator[Sequence[int]]:
    """The model's faces, and their parts without the states of far larger value, which would hide errors."""
    sizes = list(map(abs, reference.value.lower.peaks))
    for face in reference.problem.model.faces:
        yield face
        most = 0
        for size in sorted({sizes[s] for s in face} - {0}):
            if size > most:
                smaller = [s for s in face if sizes[s] < size]
                if len(smaller) > 1:
                    yield smaller
                most = _FAR_LARGER * size


def _stage_on(stage: Stage, face: Sequence[int]) -> Stage:
    if len(face) == stage.state_count:
        return stage
    numerators = stage.on(face).numerators
    kept = Geometry().prune(numerators)
    return Stage.reduced([numerators[i] for i in kept], stage.denominator, [stage.plans[i] for i in kept])


def as_doubles(belief: Belief) -> Belief:
    """A nearby belief of doubles that sum to exactly 1, so that both sides see the same point."""
    total = sum(belief.weights)
    weights = [round(Fraction(weight * _GRID, total)) for weight in belief.weights]
    weights[weights.index(max(weights))] += _GRID - sum(weights)
    return Belief.proportional_to(weights).among(belief.states)


def _add_regions(stage: Stage, count: int, beliefs: list[Vector]) -> None:
    chosen = sorted(sorted(range(len(stage)), key=scramble)[:count])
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
