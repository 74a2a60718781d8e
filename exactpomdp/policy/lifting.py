"""The exact solution of a policy's linear system, a few bits at a time (Wan, 2006).

Elimination in fractions is slow where many unknowns depend on each other. Here floats propose the next bits of the
solution, and the residual is kept in whole numbers:

    digits = round(2^k (I - M)^-1 residual),        residual' = 2^k residual - (I - M) digits.

With enough bits, continued fractions give the denominator. The result is returned only if it satisfies the system.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from math import lcm
from operator import mul
from typing import Any, NamedTuple

from exactpomdp.clock import checkpoint, timely
from exactpomdp.memory import has_room_for_numpy
from exactpomdp.policy.linear import System

_FEWEST, _MOST = 300, 3000  # unknowns: fewer are quick to eliminate, and the factors of more could fill the memory
_LEAST_TANGLE = 100  # unknowns that all depend on each other
_BITS = 24  # in one digit
_FIRST_TRY = 8  # digits


class _Row(NamedTuple):
    """One equation in whole numbers: scale x_i - entries . x[columns] = constant."""

    scale: int
    columns: list[int]
    entries: list[int]
    constant: int

    def left_side(self, i: int, x: Sequence[int]) -> int:
        total: int = self.scale * x[i] - sum(map(mul, self.entries, map(x.__getitem__, self.columns)))
        return total


def float_solver(system: System[Fraction]) -> Callable[[Sequence[float]], Any] | None:
    """What solves the system in floats for any constants, if it is one that elimination would be slow on."""
    count = len(system.rows)
    if not (_FEWEST <= count <= _MOST and has_room_for_numpy()):
        return None
    import numpy as np
    from scipy import sparse
    from scipy.sparse import csgraph, linalg

    cells = [(i, j, m) for i, row in enumerate(system.rows) for j, m in row.items()]
    try:
        rows, columns, entries = zip(*cells)
        matrix = sparse.eye_array(count) - sparse.csr_array(
            (list(map(float, entries)), (rows, columns)), (count, count)
        )
        if np.bincount(csgraph.connected_components(matrix, connection="strong")[1]).max() < _LEAST_TANGLE:
            return None
        factors = linalg.splu(matrix.tocsc())
    except (ValueError, OverflowError, RuntimeError):  # no entries, entries beyond floats, or singular in floats
        return None
    return lambda constants: factors.solve(np.array(constants))


def solve(system: System[Fraction]) -> list[Fraction]:
    """By lifting where that pays and works, and otherwise by elimination."""
    solver = float_solver(system)
    return (solver and _lifted(system, solver)) or system.solve()


def _whole_rows(system: System[Fraction], size: Fraction) -> list[_Row]:
    rows = []
    for constant, row in zip(timely(system.constants), system.rows):
        scale = lcm((constant / size).denominator, *[m.denominator for m in row.values()])
        rows.append(_Row(scale, list(row), [int(m * scale) for m in row.values()], int(constant / size * scale)))
    return rows


def _lifted(system: System[Fraction], solver: Callable[[Sequence[float]], Any]) -> list[Fraction] | None:
    size = max(map(abs, system.constants)) or Fraction(1)
    rows = _whole_rows(system, size)
    residuals, x = [row.constant for row in rows], [0] * len(rows)
    # By Hadamard's bound on the determinant, the denominator has fewer bits than half of this.
    most_bits = 2 * sum((row.scale + sum(row.entries)).bit_length() for row in rows) + 200
    steps, next_try = 0, _FIRST_TRY
    while steps * _BITS <= 2 * most_bits:
        checkpoint()
        proposal = solver([residual / row.scale for residual, row in zip(residuals, rows)])
        if not abs(proposal).max() < 2.0**60:  # the floats are too coarse for this system
            return None
        digits = list(map(int, (proposal * 2.0**_BITS).round().tolist()))
        residuals = [(residuals[i] << _BITS) - row.left_side(i, digits) for i, row in enumerate(rows)]
        x = [(known << _BITS) + digit for known, digit in zip(x, digits)]
        steps += 1
        if steps == next_try:
            next_try = next_try * 3 // 2
            numerators, denominator = _reconstructed(x, steps * _BITS)
            if all(row.left_side(i, numerators) == row.constant * denominator for i, row in enumerate(rows)):
                return [Fraction(numerator, denominator) * size for numerator in timely(numerators)]
    return None


def _reconstructed(x: Sequence[int], bits: int) -> tuple[list[int], int]:
    """The fractions with a small common denominator that are nearest to x over 2^bits. It is only a guess."""
    whole, largest, denominator = 1 << bits, 1 << (bits // 2 - 32), 1
    for entry in timely(x):
        error = (entry * denominator + whole // 2) % whole - whole // 2
        if abs(error) > denominator << 62:
            factor = Fraction(error, whole).limit_denominator(largest // denominator).denominator
            denominator *= factor
            if factor == 1:
                break
    return [(entry * denominator + whole // 2) >> bits for entry in x], denominator
