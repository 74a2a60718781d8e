"""Rewards on (a, s, s', o), kept as rules with wildcards, and their reduction

    r(s, a) = sum over s' and o of T(s' | s, a) O(o | s', a) R(a, s, s', o).

Wildcards are never expanded: only the cells that T and O can reach are visited.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from exactpomdp.clock import checkpoint
from exactpomdp.model.sparse import Row, Table
from exactpomdp.rational import ZERO, Vector, dot, mass, weighted_sum


class Rule(NamedTuple):
    """None stands for every index. A later rule replaces an earlier one."""

    action: int | None
    state: int | None
    arrival: int | None
    observation: int | None
    value: Fraction


class RewardRules:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = tuple(rules)
        self._starts = {rule[:2] for rule in self.rules}
        self._latest: dict[tuple[int | None, ...], int] = {rule[:4]: i for i, rule in enumerate(self.rules)}
        self._on_arrival = {rule[:2] for rule in self.rules if rule.arrival is not None}
        self._on_observation = {rule[:2] for rule in self.rules if rule.observation is not None}

    def cells(self, a: int, s: int, row: Row, sensor: Sequence[Row], masses: Vector) -> list[Fraction]:
        """For each s' in the row, the sum over o of O(o | s', a) R(a, s, s', o)."""
        starts = [key for key in ((a, s), (a, None), (None, s), (None, None)) if key in self._starts]

        def value(*ends: tuple[int | None, int | None]) -> Fraction:
            latest = max([self._latest.get(start + end, -1) for start in starts for end in ends], default=-1)
            return self.rules[latest].value if latest >= 0 else ZERO

        anywhere = None, None
        if not self._on_observation.isdisjoint(starts):
            return [
                weighted_sum([(p, value((t, o), (t, None), (None, o), anywhere)) for o, p in sensor[t]]) for t, _ in row
            ]
        if self._on_arrival.isdisjoint(starts):
            values = [value(anywhere)] * len(row)
        else:
            values = [value((t, None), anywhere) for t, _ in row]
        return [x if masses[t] == 1 else masses[t] * x for (t, _), x in zip(row, values)]

    def expected(self, transition: Table, sensor: Table) -> tuple[Vector, ...]:
        table = []
        for a, rows in enumerate(transition):
            masses = tuple(map(mass, sensor[a]))
            rewards = []
            for s, row in enumerate(rows):
                checkpoint()
                rewards.append(dot([p for _, p in row], self.cells(a, s, row, sensor[a], masses)))
            table.append(tuple(rewards))
        return tuple(table)
