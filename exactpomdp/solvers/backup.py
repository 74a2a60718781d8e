"""What every vector backup shares. With the projections

    g[a, o, i](s) = discount * sum over s' of T(s' | s, a) O(o | s', a) alpha_i(s'),

the plan (a, i_1 .. i_Z) has the vector r(., a) + sum over o of g[a, o, i_o].
All of it is done in integers: one backup multiplies the denominator by `Dynamics.scale`.
"""

from collections.abc import Sequence
from math import gcd, lcm
from operator import add
from typing import NamedTuple, TypeAlias

from exactpomdp.clock import checkpoint
from exactpomdp.geometry import Geometry
from exactpomdp.geometry.engine import Hints, join_hints
from exactpomdp.model.pomdp import POMDP, numeric
from exactpomdp.model.sparse import IntRow
from exactpomdp.rational import IntVector
from exactpomdp.solvers.stage import Plan, Stage

Column: TypeAlias = Sequence[int]


class Projection:
    """One matrix discount * T * O, as its distinct rows up to a positive factor.

    States whose rows are proportional cannot be told apart by any projected vector,
    so pruning can work with one coordinate for each `pattern`.
    """

    def __init__(self, rows: Sequence[IntRow], weight: int) -> None:
        checkpoint()
        rows = rows if weight else [()] * len(rows)
        factors = [gcd(*[m for _, m in row]) for row in rows]
        shapes = [tuple([(t, m // factor) for t, m in row]) for row, factor in zip(rows, factors)]
        self.patterns = tuple(sorted(set(shapes) - {()}))
        place = {pattern: k for k, pattern in enumerate(self.patterns)}
        self._states = [(place.get(shape, 0), factor * weight) for shape, factor in zip(shapes, factors)]
        self.is_diagonal = self.patterns == tuple(((s, 1),) for s in range(len(rows)))

    def condensed(self, columns: Sequence[Column]) -> list[IntVector]:
        """Each vector's coordinates by pattern. `columns[s]` holds entry s of every vector."""
        result = []
        for (t, m), *rest in self.patterns:
            checkpoint()
            total = columns[t] if m == 1 else [m * x for x in columns[t]]
            for t, m in rest:
                total = [y + m * x for y, x in zip(total, columns[t])]
            result.append(total)
        return list(zip(*result)) or [(0,)] * len(columns[0])

    def expanded(self, condensed: Sequence[IntVector]) -> list[IntVector]:
        columns, zeros = list(zip(*condensed)), [0] * len(condensed)
        return list(zip(*[[factor * x for x in columns[k]] if factor else zeros for k, factor in self._states]))

    def __call__(self, vectors: Sequence[IntVector]) -> list[IntVector]:
        return self.expanded(self.condensed(list(zip(*vectors))))


class Dynamics:
    """A model's rewards and projections as integers over `scale`."""

    def __init__(self, model: POMDP) -> None:
        numeric(model, "solving")
        self.model = model
        p, q = model.discount.as_integer_ratio()
        joint, joint_scale = model.integer_joint()
        unit = q * joint_scale
        self.scale = lcm(unit, *{x.denominator for r in model.r for x in r})
        self.rewards = [tuple(x.numerator * (self.scale // x.denominator) for x in r) for r in model.r]
        self.projections = [[Projection(rows, p * self.scale // unit) for rows in table] for table in joint]

    def reward(self, a: int, previous: Stage) -> IntVector:
        """r(., a) over the next stage's denominator."""
        return tuple([x * previous.denominator for x in self.rewards[a]])


class ActionSet(NamedTuple):
    """The vectors of one action's Q-function, and the successors of each."""

    vectors: list[IntVector]
    successors: list[tuple[int, ...]]
    hints: Hints = None


def sums(base: IntVector, sets: Sequence[Sequence[IntVector]], choices: Sequence[Sequence[int]]) -> list[IntVector]:
    """`base` plus one chosen vector from each set, for each choice."""
    for vectors in sets:
        if len(vectors) == 1:
            base = tuple(map(add, base, vectors[0]))
    columns: list[Column] = [[x] * len(choices) for x in base]
    for vectors, picks in zip(sets, zip(*choices)):
        for s, entries in enumerate(zip(*vectors) if len(vectors) > 1 else ()):
            checkpoint()
            if any(entries):
                columns[s] = [total + entries[i] for total, i in zip(columns[s], picks)]
    return list(zip(*columns))


def replay(dynamics: Dynamics, previous: Stage, plans: Sequence[tuple[Plan, ...]]) -> Stage:
    """The stage that has these plans. Of tied plans, the first gives the vector."""
    vectors: dict[int, IntVector] = {}
    for a in {tied[0].action for tied in plans}:
        chosen = {i: tied[0].successors for i, tied in enumerate(plans) if tied[0].action == a}
        shares = [project(previous.numerators) for project in dynamics.projections[a]]
        vectors.update(zip(chosen, sums(dynamics.reward(a, previous), shares, list(chosen.values()))))
    return Stage.reduced([vectors[i] for i in range(len(plans))], dynamics.scale * previous.denominator, plans)


def pool(action_sets: Sequence[ActionSet], scale: int, geometry: Geometry, *, prune: bool = True) -> Stage:
    """The union of the actions' sets as the next stage, with every tied action kept."""
    vectors = [vector for found in action_sets for vector in found.vectors]
    if prune:
        hints = join_hints([(len(found.vectors), found.hints) for found in action_sets])
        kept = [vectors[i] for i in geometry.prune(vectors, hints)]
    else:
        kept = sorted(set(vectors))
    place = {vector: i for i, vector in enumerate(kept)}
    plans: list[tuple[Plan, ...]] = [()] * len(kept)
    for a, found in enumerate(action_sets):
        for i, successors in zip(map(place.get, found.vectors), found.successors):
            if i is not None:
                plans[i] += (Plan(a, successors),)
    return Stage.reduced(kept, scale, plans, *geometry.take_counts())
