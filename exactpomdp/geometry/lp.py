"""The exact linear program behind every geometric question.

For integer rows d_1 .. d_m, the minimax theorem gives

    max over beliefs b of min_i d_i . b  =  min over mixtures w of max_s (sum_i w_i d_i)(s).

So either some belief makes every row positive, or some mixture of rows is nowhere positive.

This is the dual simplex method on "maximise v with d_i . b >= v, b >= 0, sum b = 1". Only tight
constraints are stored, so a pivot costs O(n^2) whatever m is. Entries are integers over one
determinant, and every division is exact (Edmonds). Bland's rule takes over on a stall, so it ends.
"""

from collections.abc import Sequence
from fractions import Fraction
from operator import mul
from typing import NamedTuple

from exactpomdp.clock import checkpoint
from exactpomdp.rational import IntVector


class Game(NamedTuple):
    """`belief` and `mixture` (by row) are integer weights; divide each by its sum."""

    value: Fraction
    belief: IntVector
    mixture: dict[int, int]


class _Dictionary:
    """v and the basic b(s), each as [coefficients of the n tight constraints..., constant] / det.

    Constraint s < n is b(s) >= 0, and constraint n + i is row i.
    """

    def __init__(self, index: int, row: Sequence[int]) -> None:
        self.n = n = len(row)
        best = max(row)
        top = row.index(best)
        self.det = 1
        self.tight = [*range(top), n + index, *range(top + 1, n)]
        self.objective = [entry - best for entry in row] + [best]
        self.objective[top] = -1
        self.basic = {top: [-1] * top + [0] + [-1] * (n - top - 1) + [1]}

    def belief(self) -> IntVector:
        return tuple(self.basic[s][-1] if s in self.basic else 0 for s in range(self.n))

    def mixture(self) -> dict[int, int]:
        return {c - self.n: -w for c, w in zip(self.tight, self.objective) if c >= self.n and w}

    def slack(self, row: Sequence[int]) -> list[int]:
        """row . b - v."""
        line = [(row[c] * self.det if c < self.n else 0) - w for c, w in zip(self.tight, self.objective)]
        line.append(-self.objective[-1])
        for s, expression in self.basic.items():
            if factor := row[s]:
                line = [x + factor * y for x, y in zip(line, expression)]
        return line

    def tighten(self, constraint: int, line: list[int]) -> bool:
        """Pivot a violated constraint in. Returns whether v fell."""
        objective, tight, det = self.objective, self.tight, self.det
        k = -1
        for j in range(self.n):
            if line[j] > 0:
                order = 1 if k < 0 else objective[j] * line[k] - objective[k] * line[j]
                if order > 0 or (order == 0 and tight[j] < tight[k]):
                    k = j
        pivot = line[k]

        def eliminate(old: list[int]) -> list[int]:
            factor = old[k]
            new = [(x * pivot - factor * y) // det for x, y in zip(old, line)]
            new[k] = factor
            return new

        self.objective = eliminate(objective)
        self.basic = {s: eliminate(old) for s, old in self.basic.items()}
        if tight[k] < self.n:
            self.basic[tight[k]] = released = [-x for x in line]
            released[k] = det
        tight[k], self.det = constraint, pivot
        return objective[k] != 0


def maximin(rows: Sequence[Sequence[int]], *, sign_only: bool = False, first: Sequence[int] = ()) -> Game:
    """Solve the program, trying the rows numbered in `first` before the others.

    With `sign_only` it stops once the sign is settled. A positive value then comes with a belief
    that proves it, any other with a mixture that proves it, and only the value's sign is meaningful.
    """
    start = first[0] if first else min(range(len(rows)), key=lambda i: max(rows[i]))
    lp = _Dictionary(start, rows[start])
    stalled = 0
    while not (sign_only and lp.objective[-1] <= 0):
        checkpoint()
        bland = stalled > lp.n
        negative = [s for s, line in lp.basic.items() if line[-1] < 0]
        if negative:
            s = min(negative)
            fell = lp.tighten(s, lp.basic.pop(s))
        else:
            belief = lp.belief()
            # A positive row is good enough for the sign, but Bland's rule must see every violation.
            wanted = 1 if sign_only else lp.objective[-1]
            i = next((i for i in first if not bland and sum(map(mul, rows[i], belief)) < wanted), None)
            if i is None:
                values = [sum(map(mul, row, belief)) for row in rows]
                lowest = min(values)
                if lowest >= wanted:
                    break
                violated = (i for i, value in enumerate(values) if value < lp.objective[-1])
                i = next(violated) if bland else values.index(lowest)
            fell = lp.tighten(lp.n + i, lp.slack(rows[i]))
        stalled = 0 if fell else stalled + 1
    return Game(Fraction(lp.objective[-1], lp.det), lp.belief(), lp.mixture())
