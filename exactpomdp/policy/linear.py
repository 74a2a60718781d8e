"""The linear system of a fixed policy,

    x_i = c_i + sum over j of m_ij x_j,

by sparse Gaussian elimination in any field: fractions, decimals or rational functions.
The m_ij are nonnegative and each row sums to less than 1. Elimination keeps that true, so no pivot
is zero, and unknowns can be taken in the order that creates the fewest new entries (Markowitz).
"""

import heapq
from decimal import Decimal
from fractions import Fraction
from typing import Generic, TypeVar

from exactpomdp.clock import checkpoint

Element = TypeVar("Element", Fraction, Decimal)  # rational functions pass as Fraction


class System(Generic[Element]):
    """`constants[i]` is c_i, and `rows[i][j]` is m_ij."""

    def __init__(self, constants: list[Element], rows: list[dict[int, Element]]) -> None:
        self.constants: list[Element] = constants
        self.rows: list[dict[int, Element]] = rows

    def solve(self) -> list[Element]:
        x = list(self.constants)
        rows = [dict(row) for row in self.rows]
        users: list[set[int]] = [set() for _ in rows]  # the rows, not yet eliminated, that mention each unknown
        for i, row in enumerate(rows):
            for j in row:
                users[j].add(i)

        def fill(i: int) -> int:
            return len(rows[i]) * len(users[i])

        queue = sorted((fill(i), i) for i in range(len(rows)))
        order = []
        while queue:
            estimate, i = heapq.heappop(queue)
            if fill(i) > estimate:
                heapq.heappush(queue, (fill(i), i))
            else:
                order.append(i)
                _eliminate(i, x, rows, users)
        for i in reversed(order):
            checkpoint()
            for j, m in rows[i].items():
                x[i] += m * x[j]
        return x


def _eliminate(i: int, x: list[Element], rows: list[dict[int, Element]], users: list[set[int]]) -> None:
    """Solve row i for its own unknown, and put the result into every row that uses it."""
    row = rows[i]
    if i in row:
        gain = 1 / (1 - row.pop(i))
        users[i].discard(i)
        x[i] *= gain
        for j in row:
            row[j] *= gain
    for j in row:
        users[j].discard(i)
    for k in users[i]:
        checkpoint()
        target = rows[k]
        factor = target.pop(i)
        x[k] += factor * x[i]
        for j, m in row.items():
            if j in target:
                target[j] += factor * m
            else:
                target[j] = factor * m
                users[j].add(k)
