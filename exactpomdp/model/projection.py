"""One matrix M(a, o), applied to many vectors at once:

    g(s) = sum over s' of M(a, o)[s, s'] alpha(s').

A projected vector g is held only on `states`, those whose row is not zero. States whose rows are proportional
cannot be told apart by any g, so pruning can use fewer coordinates still: one for each `pattern`.
"""

from collections.abc import Mapping, Sequence
from math import gcd
from typing import TypeAlias

from exactpomdp.clock import checkpoint
from exactpomdp.rational import IntRow, IntVector

# Many vectors, held by entry: `columns[s]` has entry s of each.
Columns: TypeAlias = Sequence[Sequence[int]]


class Projection:
    def __init__(self, rows: Mapping[int, Sequence[tuple[int, int]]], gain: int) -> None:
        """Row s of the matrix is `gain` times `rows[s]`."""
        checkpoint()
        self.states = tuple(rows)
        shapes, factors = [], []
        for row in rows.values():
            factor = gcd(*[weight for _, weight in row])
            shapes.append(tuple([(t, weight // factor) for t, weight in row]))
            factors.append(factor * gain)
        self.patterns: tuple[IntRow, ...] = tuple(sorted(set(shapes)))
        place = {pattern: k for k, pattern in enumerate(self.patterns)}
        self._recipes = [(place[shape], factor) for shape, factor in zip(shapes, factors)]

    def only_rescales(self, size: int) -> bool:
        """Whether each of so many entries is just multiplied by something positive, and none is lost."""
        return len(self.patterns) == size and all(len(pattern) == 1 for pattern in self.patterns)

    def condensed(self, columns: Columns) -> list[IntVector]:
        """Each vector's projection, with one coordinate for each pattern."""
        if not self.patterns:
            return [(0,)] * len(columns[0])
        totals = []
        for (t, weight), *rest in self.patterns:
            checkpoint()
            total = columns[t] if weight == 1 else [weight * x for x in columns[t]]
            for t, weight in rest:
                total = [partial + weight * x for partial, x in zip(total, columns[t])]
            totals.append(total)
        return list(zip(*totals))

    def on_states(self, condensed: Sequence[IntVector]) -> list[IntVector]:
        """The same projections, with one entry for each of `states`."""
        if not self.patterns:
            return [()] * len(condensed)
        columns = list(zip(*condensed))
        return list(zip(*[[factor * x for x in columns[k]] for k, factor in self._recipes]))

    def shares(self, columns: Columns) -> list[IntVector]:
        """Each vector's projection, on `states`."""
        return self.on_states(self.condensed(columns))

    def widened(self, shares: Sequence[IntVector], size: int) -> list[IntVector]:
        """The same projections, with an entry for every state."""
        if len(self.states) == size:
            return list(shares)
        columns: list[Sequence[int]] = [[0] * len(shares)] * size
        for s, column in zip(self.states, zip(*shares)):
            columns[s] = column
        return list(zip(*columns))
