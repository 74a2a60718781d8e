"""Useful vectors that were pruned away. It is named only if every vector that is present is a true backup."""

from collections.abc import Sequence
from math import lcm
from operator import add, le, sub

from exactpomdp import clock
from exactpomdp.geometry import Geometry
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.rational import IntVector
from exactpomdp.solvers.exact.backup import every_branch
from exactpomdp.values.vectors import VectorSet, aligned
from exactpomdp.verification.causes.hunt import Hunt
from exactpomdp.verification.outputs.vectors import Vectors


def missing_vectors(hunt: Hunt) -> str | None:
    output, reference, claimed = hunt.output, hunt.reference, hunt.claimed_terms
    may_fall_short = not claimed.claim.forbids_too_low and not claimed.has_gap
    if may_fall_short or not isinstance(output, Vectors) or not reference.is_exact or reference.following is None:
        return None
    if output.whole is None or hunt.problem.model.has_faces:
        return None
    given = output.whole.vectors
    exact, tolerance = reference.value.lower, hunt.terms.tolerance_for(reference)
    floor = tolerance.floor.upper
    lowered, present, _ = aligned(tolerance.moved(exact, -1, floor), given)
    absent = Geometry().exceeding(lowered, present)
    if not absent:
        return None

    # Each vector that is present stands for a box, within the tolerance of it.
    dynamics = hunt.problem.dynamics
    lows, highs = (tolerance.moved(given, sign, floor) for sign in (-1, +1))
    denominator = lcm(lows.denominator, exact.denominator, dynamics.growth * reference.following.denominator)
    useful = exact.over(denominator)
    backups = [_Sums(_terms(dynamics, reference.following, a, denominator)) for a in dynamics.actions]
    for low, high in zip(lows.over(denominator), highs.over(denominator)):
        clock.checkpoint()
        is_useful = any(_is_between(low, vector, high) for vector in useful)
        if not is_useful and not any(sums.has_one_between(low, high) for sums in backups):
            return None
    hunt.missing_vectors = tuple(exact[i] for i in absent)
    return f"every vector is a true backup, but the output lacks {len(absent)} of the {len(exact)} exact ones"


def _is_between(low: IntVector, vector: IntVector, high: IntVector) -> bool:
    return all(map(le, low, vector)) and all(map(le, vector, high))


def _terms(dynamics: Dynamics, previous: VectorSet, a: int, denominator: int) -> list[Sequence[IntVector]]:
    """The sets from which a backup for action a takes one vector each: the reward, and each observation's."""
    reward = dynamics.reward_vector(a, previous.denominator)
    scale = dynamics.growth * previous.denominator
    terms: list[Sequence[IntVector]] = [VectorSet((reward,), scale).over(denominator)]
    for branch in every_branch(dynamics, previous, a):
        clock.checkpoint()
        terms.append(VectorSet(tuple(set(branch.widened(dynamics.state_count))), scale).over(denominator))
    return terms


class _Sums:
    """The sums of one vector from each set, searched with interval bounds on what the later sets can add."""

    def __init__(self, sets: Sequence[Sequence[IntVector]]) -> None:
        self.sets = sorted(sets, key=len)
        least = most = (0,) * len(sets[0][0])
        self.later: list[tuple[IntVector, IntVector]] = []
        for vectors in reversed(self.sets):
            self.later.append((least, most))
            columns = list(zip(*vectors))
            least = tuple(map(add, least, map(min, columns)))
            most = tuple(map(add, most, map(max, columns)))
        self.later.reverse()

    def has_one_between(self, low: IntVector, high: IntVector) -> bool:
        stack = [(0, low, high)]
        while stack:
            clock.checkpoint()
            k, low, high = stack.pop()
            if k == len(self.sets):
                return True
            least, most = self.later[k]
            for vector in self.sets[k]:
                rest_low, rest_high = tuple(map(sub, low, vector)), tuple(map(sub, high, vector))
                if all(map(le, rest_low, most)) and all(map(le, least, rest_high)):
                    stack.append((k + 1, rest_low, rest_high))
        return False
