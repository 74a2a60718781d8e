"""The linear system of a fixed policy,

    x_i = c_i + sum over j of m_ij x_j,

by sparse Gaussian elimination in any field: fractions, decimals or rational functions.
The m_ij are nonnegative and each row sums to less than 1. Elimination keeps that true, so no pivot
is zero, and unknowns can be taken in the order that creates the fewest new entries (Markowitz).
"""

import heapq
from collections.abc import Sequence
from typing import Any

from exactpomdp.clock import checkpoint


def solve(constants: Sequence[Any], coefficients: Sequence[dict[int, Any]]) -> list[Any]:
    x, rows = list(constants), [dict(row) for row in coefficients]
    users: list[set[int]] = [set() for _ in rows]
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
            continue
        order.append(i)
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
    for i in reversed(order):
        checkpoint()
        x[i] += sum(m * x[j] for j, m in rows[i].items())
    return x
