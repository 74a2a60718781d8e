"""Sparse tables of probabilities."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import chain
from math import lcm
from typing import Any, TypeAlias

from exactpomdp.clock import checkpoint
from exactpomdp.errors import LimitError
from exactpomdp.rational import ZERO, Vector

Row: TypeAlias = tuple[tuple[int, Fraction], ...]  # the nonzero entries, by index
IntRow: TypeAlias = tuple[tuple[int, int], ...]
Table: TypeAlias = tuple[tuple[Row, ...], ...]  # by action, then state
MAX_CELLS = 100_000_000


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise LimitError(f"this needs a table of {count:,} cells, past the limit of {MAX_CELLS:,}")


def dense(row: Row, length: int) -> Vector:
    full = [ZERO] * length
    for i, p in row:
        full[i] = p
    return tuple(full)


def integer_table(table: Table) -> tuple[list[list[IntRow]], int]:
    """The table as integers over one denominator."""
    scale = lcm(*{p.denominator for rows in table for row in rows for _, p in row})
    return [
        [tuple([(i, scale // p.denominator * p.numerator) for i, p in row]) for row in rows] for rows in table
    ], scale


def joint_table(transition: Sequence[Any], sensor: Sequence[Any], observations: int) -> tuple[Any, ...]:
    """Entry [a][o][s] lists each s' with its nonzero T(s' | s, a) O(o | s', a), in the tables' own numbers."""
    check_cells(len(transition) * len(transition[0]) * observations)
    check_cells(sum(len(row) for rows in transition for row in rows) * min(map(len, chain(*sensor))))
    return tuple(_split(*tables, observations) for tables in zip(transition, sensor))


def _split(rows: Sequence[Any], sensor: Sequence[Any], observations: int) -> tuple[Any, ...]:
    result: list[list[Any]] = [[()] * len(rows) for _ in range(observations)]
    for s, row in enumerate(rows):
        checkpoint()
        found: dict[int, list[Any]] = {}
        for t, p in row:
            for o, q in sensor[t]:
                found.setdefault(o, []).append((t, p * q))
        for o, entries in found.items():
            result[o][s] = tuple(entries)
    return tuple(map(tuple, result))
