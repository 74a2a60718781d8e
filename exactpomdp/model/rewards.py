"""Rewards on (a, s, s', o), kept as rules with wildcards, and their reduction

    r(s, a) = sum over s' and o of T(s' | s, a) O(o | s', a) R(a, s, s', o).

Wildcards are never expanded: only the cells that T and O can reach are visited.
"""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from exactpomdp.clock import checkpoint
from exactpomdp.rational import ZERO, Vector, normal

Row: TypeAlias = tuple[tuple[int, Fraction], ...]  # the nonzero entries, by index
Table: TypeAlias = tuple[tuple[Row, ...], ...]  # by action, then state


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
        self._latest = {rule[:4]: i for i, rule in enumerate(self.rules)}
        self._on_arrival = {rule[:2] for rule in self.rules if rule.arrival is not None}
        self._on_observation = {rule[:2] for rule in self.rules if rule.observation is not None}

    def cells(
        self, a: int, s: int, arrivals: Iterable[int], sensor: Sequence[Row], masses: Vector
    ) -> list[Fraction]:
        """For each s', the sum over o of O(o | s', a) R(a, s, s', o)."""
        starts = [key for key in ((a, s), (a, None), (None, s), (None, None)) if key in self._starts]

        def value(t: int | None, o: int | None) -> Fraction:
            keys = ((*start, u, z) for start in starts for u in {t, None} for z in {o, None})
            latest = max((self._latest.get(key, -1) for key in keys), default=-1)
            return self.rules[latest].value if latest >= 0 else ZERO

        if not self._on_observation.isdisjoint(starts):
            return [sum((p * value(t, o) for o, p in sensor[t]), ZERO) for t in arrivals]
        if not self._on_arrival.isdisjoint(starts):
            return [masses[t] * value(t, None) for t in arrivals]
        constant = value(None, None)
        return [constant if masses[t] == 1 else masses[t] * constant for t in arrivals]

    def expected(self, transition: Table, sensor: Table) -> tuple[Vector, ...]:
        table = []
        for a, rows in enumerate(transition):
            masses = tuple(normal(sum((p for _, p in row), ZERO)) for row in sensor[a])
            rewards = []
            for s, row in enumerate(rows):
                checkpoint()
                cells = self.cells(a, s, (t for t, _ in row), sensor[a], masses)
                rewards.append(normal(sum((p * cell for (_, p), cell in zip(row, cells) if cell != 0), ZERO)))
            table.append(tuple(rewards))
        return tuple(table)
