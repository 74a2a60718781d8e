"""The point-based backup (Pineau, Gordon and Thrun, 2003), exactly. At a belief b it is the vector

    r(., a) + sum over o of M(a, o) alpha_o

whose action a and successors alpha_o, among the previous vectors, make it highest at b. There it has the value of
the full backup, and elsewhere it is no higher. Ties go to the first action, and to the first of the previous vectors.
"""

from collections.abc import Iterable

from exactpomdp.model.belief import Belief
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.rational import Vector
from exactpomdp.values.vectors import VectorSet


def backup(dynamics: Dynamics, previous: VectorSet, belief: Belief, actions: Iterable[int]) -> tuple[Vector, int]:
    """The vector, and which of these actions it takes."""
    candidates = list(actions)
    numerators = []
    for a in candidates:
        # Every vector ties after an observation that cannot follow this belief.
        successors = [previous.numerators[0]] * dynamics.observation_count
        for o, branch in dynamics.branches(belief, a).items():
            successors[o] = previous.numerators[previous.best(branch)[0]]
        numerators.append(dynamics.plan_vector(a, successors, previous.denominator))
    vectors = VectorSet(tuple(numerators), dynamics.growth * previous.denominator)
    best = vectors.best(belief)[0]
    return vectors[best], candidates[best]
