"""Rewards on (a, s, s', o), kept as rules with wildcards, and their reduction

    r(s, a) = sum over s' and o of T(s' | s, a) O(o | s', a) R(a, s, s', o).

Wildcards are never expanded: only the cells that T and O can reach are visited.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, TypeAlias

from exactpomdp.clock import checkpoint
from exactpomdp.rational import ZERO, Row, Vector
from exactpomdp.rational.symbols import mass, normal, sum_of_products

Table: TypeAlias = tuple[tuple[Row, ...], ...]  # by action, then state
_Pattern: TypeAlias = tuple[int | None, int | None]


class RewardRule(NamedTuple):
    """None stands for every index. A later rule replaces an earlier one."""

    action: int | None
    state: int | None
    arrival: int | None
    observation: int | None
    value: Fraction


class RewardRules:
    def __init__(self, rules: Iterable[RewardRule], matrix_zeros: Iterable[int] = ()) -> None:
        self.rules = tuple(rules)
        # The positions of the zeros that a file wrote in a matrix. Some solvers skip those, and `verify` can tell.
        self.matrix_zeros = frozenset(matrix_zeros)
        # For each (action, state) pattern: the position of the latest rule for each (arrival, observation) pattern.
        self._latest: dict[_Pattern, dict[_Pattern, int]] = {}
        self._by_arrival: set[_Pattern] = set()
        self._by_observation: set[_Pattern] = set()
        for position, (a, s, t, o, _) in enumerate(self.rules):
            self._latest.setdefault((a, s), {})[t, o] = position
            if t is not None:
                self._by_arrival.add((a, s))
            if o is not None:
                self._by_observation.add((a, s))

    def without(self, positions: frozenset[int]) -> "RewardRules":
        return RewardRules(rule for position, rule in enumerate(self.rules) if position not in positions)

    @cached_property
    def largest_gain(self) -> Fraction:
        """The largest reward as written, or 0 if none is positive."""
        return max([ZERO, *(rule.value for rule in self.rules)])

    @cached_property
    def smallest_size(self) -> Fraction | None:
        """The smallest absolute value of a reward as written, among those that are not 0."""
        return min((abs(rule.value) for rule in self.rules if rule.value != 0), default=None)

    def _starts(self, a: int, s: int) -> list[_Pattern]:
        return [start for start in ((a, s), (a, None), (None, s), (None, None)) if start in self._latest]

    def _value(self, starts: list[_Pattern], ends: Sequence[_Pattern]) -> Fraction:
        latest = -1
        for start in starts:
            positions = self._latest[start]
            for end in ends:
                latest = max(latest, positions.get(end, -1))
        return self.rules[latest].value if latest >= 0 else ZERO

    def on_arrival(self, a: int, s: int, t: int, seen: Row) -> Fraction:
        """The sum over o of seen(o) R(a, s, t, o)."""
        starts = self._starts(a, s)
        terms = [(p, self._value(starts, [(t, o), (t, None), (None, o), (None, None)])) for o, p in seen]
        return sum_of_products(terms)

    def expected(self, transition: Table, sensor: Table) -> tuple[Vector, ...]:
        """r[a][s]."""
        table = []
        for a, flows in enumerate(flow(transition, sensor)):
            rewards = []
            for s, row in enumerate(flows):
                checkpoint()
                starts = self._starts(a, s)
                if not self._by_observation.isdisjoint(starts):
                    terms = [(p, self.on_arrival(a, s, t, sensor[a][t])) for t, p in transition[a][s]]
                    rewards.append(sum_of_products(terms))
                elif not self._by_arrival.isdisjoint(starts):
                    terms = [(p, self._value(starts, [(t, None), (None, None)])) for t, p in row]
                    rewards.append(sum_of_products(terms))
                else:
                    value = self._value(starts, [(None, None)])
                    rewards.append(ZERO if value == 0 else normal(value * mass(row)))
            table.append(tuple(rewards))
        return tuple(table)


def flow(transition: Table, sensor: Table) -> Table:
    """T(s' | s, a) times the mass of O's row at s'. It differs from T only in a model as written."""
    table = []
    for rows, sensed in zip(transition, sensor):
        checkpoint()
        masses = [mass(row) for row in sensed]
        if any(total != 1 for total in masses):
            rows = tuple(tuple((t, p * masses[t]) for t, p in row) for row in rows)
        table.append(rows)
    return tuple(table)
