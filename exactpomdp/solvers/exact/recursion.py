"""The value at one belief, by recursion over the beliefs that can follow it.

    V_0(b) = max over terminal vectors of b . alpha
    V_h(b) = max over a of [ b . r(., a) + discount * sum over o of V_{h-1}(b T_a O_ao) ]

V is positively homogeneous, so a belief is kept as integer weights with no common factor, and equal
beliefs are solved once. The cost is the number of reachable beliefs. No vector is ever backed up, and T and O
are read from the model itself: this shares nothing with the other solvers, which makes it their independent check.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from math import gcd
from typing import Any, TypeAlias

from exactpomdp import clock
from exactpomdp.errors import LimitError
from exactpomdp.model.belief import Belief
from exactpomdp.model.dynamics import integer_table
from exactpomdp.model.objective import Finite, read_finite
from exactpomdp.model.pomdp import POMDP, require_numeric_pomdp
from exactpomdp.rational import ZERO, IntRow, Vector, integers
from exactpomdp.values.lookahead import best_of
from exactpomdp.values.vectors import VectorSet

MAX_STORED_BITS = 16_000_000_000  # about 2 GB of beliefs
_ENTRY_BITS = 800  # what Python spends on an entry besides its digits

# What follows one belief and action: for each possible observation, a factor and a belief of the next layer.
_Edges: TypeAlias = list[tuple[int, int]]


@dataclass(frozen=True)
class BeliefValue:
    """At horizon 0 no action is taken, and there are no Q-values.

    There are none either if something will be seen before the first step. Then see `first_sights`.
    """

    value: Fraction
    q_values: dict[str, Fraction]
    best_actions: tuple[str, ...]
    first_sights: dict[str, "BeliefValue"] = field(default_factory=dict, repr=False)


class _Search:
    """It goes down layer by layer and comes back up, so that no horizon overflows Python's stack."""

    def __init__(self, model: POMDP, leaves: Sequence[Vector]) -> None:
        self.transition, transition_scale = integer_table(model.transition_rows)
        self.sensor, sensor_scale = integer_table(model.observation_rows)
        rows, self.denominator = integers([*model.r, *leaves])
        self.model = model
        self.rewards = rows[: len(model.r)]
        self.leaves = set(rows[len(model.r) :])
        self.paying_states = {s for s, column in enumerate(zip(*self.leaves)) if any(column)}
        self.decay, self.growth = (model.discount / (transition_scale * sensor_scale)).as_integer_ratio()
        self.stored_bits = 0

    def actions(self, belief: IntRow) -> list[int]:
        return self.model.offered_in(s for s, _ in belief)

    def branches(self, belief: IntRow, a: int, only: set[int] | None = None) -> Iterable[list[tuple[int, int]]]:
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
        return after.values()

    def next_layer(self, layer: list[IntRow]) -> tuple[list[IntRow], list[_Edges]]:
        """The beliefs one step on, and the edges of each belief and action in turn."""
        numbers: dict[IntRow, int] = {}
        links = []
        for belief in layer:
            for a in self.actions(belief):
                edges = []
                for weights in self.branches(belief, a):
                    factor = gcd(*[weight for _, weight in weights])
                    child = tuple([(t, weight // factor) for t, weight in weights])
                    if child not in numbers:
                        numbers[child] = len(numbers)
                        self.stored_bits += len(child) * (_ENTRY_BITS + child[0][1].bit_length())
                    self.stored_bits += _ENTRY_BITS
                    edges.append((factor, numbers[child]))
                links.append(edges)
            if self.stored_bits > MAX_STORED_BITS:
                raise LimitError("the reachable beliefs are past the limit of about 2 GB: use a lower horizon")
        return list(numbers), links

    def leaf_total(self, belief: IntRow, a: int) -> int:
        total = 0
        for weights in self.branches(belief, a, self.paying_states):
            total += max(sum([weight * leaf[t] for t, weight in weights]) for leaf in self.leaves)
        return total

    def q_totals(self, layer: list[IntRow], futures: Iterable[int], scale: int) -> list[list[int]]:
        """Each belief's Q-values times `scale`, from the future value of each belief and action in turn."""
        remaining = iter(futures)
        table = []
        for belief in clock.timely(layer):
            rewards = [sum([weight * self.rewards[a][s] for s, weight in belief]) for a in self.actions(belief)]
            table.append([reward * scale + self.decay * next(remaining) for reward in rewards])
        return table

    def q_values(self, root: IntRow, depth: int) -> list[Fraction]:
        layers, links = [[root]], []
        for _ in range(depth - 1):
            layer, edges = self.next_layer(layers[-1])
            layers.append(layer)
            links.append(edges)
        scale = self.growth
        last = layers.pop()
        table = self.q_totals(
            last, (self.leaf_total(belief, a) for belief in last for a in self.actions(belief)), scale
        )
        while layers:
            clock.checkpoint()
            values = list(map(max, table))
            futures = (sum([factor * values[child] for factor, child in edges]) for edges in links.pop())
            scale *= self.growth
            table = self.q_totals(layers.pop(), futures, scale)
        return [Fraction(total, scale * self.denominator) for total in table[0]]


def value_at(model: POMDP, objective: Finite, belief: Belief) -> BeliefValue:
    """The belief is one at which the agent acts: nothing more is seen first."""
    depth, leaves = objective.horizon, objective.terminal
    if depth == 0:
        return BeliefValue(VectorSet.of(leaves).value(belief), {}, ())
    if objective.ends_in_zero and depth > 1 and model.offered is None:
        depth, leaves = depth - 1, model.r  # V_1 is already a maximum of known vectors
    root = tuple(zip(belief.states, belief.weights))
    totals = zip(model.offered_in(belief.states), _Search(model, leaves).q_values(root, depth), strict=True)
    q_values = {model.actions[a]: total / belief.scale for a, total in totals}
    return BeliefValue(max(q_values.values()), q_values, best_of(q_values))


def value_before_sight(model: POMDP, objective: Finite, belief: Belief) -> BeliefValue:
    parts = model.parts(belief)
    if len(parts) == 1:
        return value_at(model, objective, belief)
    after = {label: value_at(model, objective, part.normalised()) for label, part in parts.items()}
    return BeliefValue(sum((parts[label].mass * found.value for label, found in after.items()), ZERO), {}, (), after)


def value(
    model: POMDP, *, horizon: int, belief: Any = None, terminal: Any = None, time_limit: float | None = None
) -> BeliefValue:
    """The optimal value, Q-values and actions at one belief (the start belief by default)."""
    require_numeric_pomdp(model, "the optimal value")
    objective = read_finite(model, horizon, terminal)
    with clock.time_limit(time_limit):
        return value_before_sight(model, objective, model.sparse_belief(belief))
