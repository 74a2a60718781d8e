"""The witness algorithm (Kaelbling, Littman and Cassandra, 1998, section 4.4).

For each action it grows a set U of useful trees. The witness theorem says that U falls short of Q_a
somewhere exactly when some tree of U, with one subtree replaced, beats all of U at some belief.
So each replacement goes on an agenda and is tested by the program

    maximise delta  subject to  (candidate - u) . b >= delta for every u in U,  b in the simplex.

If delta > 0, the best tree at that b joins U. Ties go to the lexicographically largest vector, which
is strictly best near b, so U is minimal even under ties. proofs/witness.md has the proof.
"""

from collections import deque
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from exactpomdp.geometry import Geometry
from exactpomdp.geometry.engine import advantage, best_at
from exactpomdp.rational import IntVector, Vector, normalised
from exactpomdp.solvers.backup import ActionSet, Dynamics, pool
from exactpomdp.solvers.stage import Stage


class Trial(NamedTuple):
    """One turn of the loop, for derivations. The first has no candidate; a fruitless one adds nothing."""

    candidate: tuple[int, ...] | None
    vector: IntVector
    delta: Fraction | None
    belief: Vector
    added: tuple[int, ...] | None
    agenda: int


def action_set(
    dynamics: Dynamics,
    previous: Stage,
    geometry: Geometry,
    a: int,
    watch: Callable[[Trial], None] | None = None,
) -> ActionSet:
    reward = dynamics.reward(a, previous)
    shares = [project(previous.numerators) for project in dynamics.projections[a]]
    scale = dynamics.scale * previous.denominator
    useful = ActionSet([], [])
    agenda: deque[tuple[tuple[int, ...], IntVector]] = deque()
    seen: set[IntVector] = set()

    def add_best_tree(belief: IntVector) -> tuple[int, ...]:
        tree = tuple(best_at(options, belief) for options in shares)
        vector = tuple(map(sum, zip(reward, *(options[i] for options, i in zip(shares, tree)))))
        useful.vectors.append(vector)
        useful.successors.append(tree)
        seen.add(vector)
        for o, options in enumerate(shares):
            for i, share in enumerate(options):
                changed = tuple([x - old + new for x, old, new in zip(vector, options[tree[o]], share)])
                if changed not in seen:
                    seen.add(changed)
                    agenda.append(((*tree[:o], i, *tree[o + 1 :]), changed))
                    geometry.candidates += 1
        return tree

    centre = (1,) * len(reward)
    first = add_best_tree(centre)
    if watch:
        watch(Trial(None, (), None, normalised(centre), first, len(agenda)))
    while agenda:
        candidate, vector = agenda[0]
        # The sign comes from the fast test. The witness itself is exact, so a run never depends on floats.
        found = bool(geometry.exceeding([vector], useful.vectors))
        program = advantage(vector, useful.vectors) if found or watch else None
        if program and found:
            added = add_best_tree(program.belief)  # the candidate stays: it may have another witness
        else:
            added = None
            agenda.popleft()
        if watch and program:
            watch(Trial(candidate, vector, program.value / scale, normalised(program.belief), added, len(agenda)))
    return useful


def backup(dynamics: Dynamics, previous: Stage, geometry: Geometry) -> Stage:
    sets = [action_set(dynamics, previous, geometry, a) for a in range(len(dynamics.rewards))]
    return pool(sets, dynamics.scale * previous.denominator, geometry)
