"""The value at one belief, by recursion over the beliefs that can follow it.

    V_0(b) = max over terminal vectors of b . alpha
    V_h(b) = max over a of [ b . r(., a) + discount * sum over o of V_{h-1}(b T_a O_ao) ]

V is positively homogeneous, so a belief is kept as integer weights with no common factor, and equal
beliefs are solved once. No vector is ever backed up: this shares no algorithm with the other solvers,
which makes it their independent check. Its cost is the number of reachable beliefs.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import gcd
from typing import Any

from exactpomdp import clock
from exactpomdp.errors import LimitError
from exactpomdp.model.pomdp import POMDP, numeric
from exactpomdp.model.sparse import IntRow, integer_table
from exactpomdp.rational import dot, integers
from exactpomdp.solvers.stage import maximisers, read_horizon, read_terminal

MAX_STORED_BITS = 16_000_000_000  # about 2 GB of beliefs
_ENTRY_BITS = 800  # what Python spends on an entry besides its digits


@dataclass(frozen=True)
class BeliefValue:
    """At horizon 0 no action is taken, and there are no Q-values."""

    value: Fraction
    q_values: dict[str, Fraction]
    best_actions: tuple[str, ...]


class _Search:
    def __init__(self, model: POMDP, leaves: Sequence[Sequence[Fraction]]) -> None:
        self.transition, transition_scale = integer_table(model.transition_rows)
        self.sensor, sensor_scale = integer_table(model.observation_rows)
        rows, self.unit = integers([*model.r, *leaves])
        self.rewards = rows[: len(model.r)]
        self.leaves = set(rows[len(model.r) :])
        self.paying = {s for leaf in self.leaves for s, x in enumerate(leaf) if x}
        self.decay, self.growth = (model.discount / (transition_scale * sensor_scale)).as_integer_ratio()

    def branches(self, belief: IntRow, a: int, only: set[int] | None = None) -> Iterator[list[tuple[int, int]]]:
        """The weights after each possible observation, on the states in `only` if it is given."""
        clock.checkpoint()
        arrival: dict[int, int] = {}
        rows = self.transition[a]
        for s, weight in belief:
            for t, p in rows[s]:
                arrival[t] = arrival.get(t, 0) + weight * p
        after: dict[int, list[tuple[int, int]]] = {}
        for t in sorted(arrival if only is None else arrival.keys() & only):
            for o, q in self.sensor[a][t]:
                after.setdefault(o, []).append((t, arrival[t] * q))
        return iter(after.values())

    def leaf_total(self, belief: IntRow, a: int) -> int:
        return sum(
            max(sum([weight * leaf[t] for t, weight in weights]) for leaf in self.leaves)
            for weights in self.branches(belief, a, self.paying)
        )

    def q_values(self, root: IntRow, depth: int) -> list[Fraction]:
        """Go down layer by layer and come back up, so that no horizon overflows Python's stack."""
        actions = range(len(self.rewards))
        layers, links, stored = [[root]], [], 0
        for _ in range(depth - 1):
            known: dict[IntRow, int] = {}
            edges: list[list[tuple[int, int]]] = []
            for belief in layers[-1]:
                for a in actions:
                    edges.append([])
                    for weights in self.branches(belief, a):
                        factor = gcd(*[weight for _, weight in weights])
                        child = tuple([(t, weight // factor) for t, weight in weights])
                        if child not in known:
                            stored += len(child) * (_ENTRY_BITS + child[0][1].bit_length())
                        stored += _ENTRY_BITS
                        edges[-1].append((factor, known.setdefault(child, len(known))))
                if stored > MAX_STORED_BITS:
                    raise LimitError("the reachable beliefs are past the limit of about 2 GB: use a lower horizon")
            layers.append(list(known))
            links.append(edges)
        futures = [self.leaf_total(belief, a) for belief in layers[-1] for a in actions]
        scale = 1
        while True:
            scale *= self.growth
            now = (sum([w * reward[s] for s, w in belief]) for belief in layers.pop() for reward in self.rewards)
            q = [x * scale + self.decay * future for x, future in zip(now, futures)]
            if not links:
                return [Fraction(x, scale * self.unit) for x in q]
            clock.checkpoint()
            values = [max(q[i : i + len(actions)]) for i in range(0, len(q), len(actions))]
            futures = [sum([factor * values[child] for factor, child in edge]) for edge in links.pop()]


def value(
    model: POMDP, *, horizon: int, belief: Any = None, terminal: Any = None, time_limit: float | None = None
) -> BeliefValue:
    """The optimal value, Q-values and actions at one belief (the start belief by default)."""
    numeric(model, "the optimal value")
    horizon, leaves = read_horizon(horizon), read_terminal(model, terminal)
    point = model.numeric_belief(belief)
    if horizon == 0:
        return BeliefValue(max(dot(point, leaf) for leaf in leaves), {}, ())
    if terminal is None and horizon > 1:
        horizon, leaves = horizon - 1, list(model.r)  # V_1 is already a maximum of known vectors
    (weights,), scale = integers([point])
    with clock.time_limit(time_limit):
        found = _Search(model, leaves).q_values(tuple((s, w) for s, w in enumerate(weights) if w), horizon)
    q_values = {action: q / scale for action, q in zip(model.actions, found)}
    return BeliefValue(max(q_values.values()), q_values, maximisers(q_values))
