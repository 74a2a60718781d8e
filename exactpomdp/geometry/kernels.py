"""Compiled floating point that rules on a contest only when an error bound proves the ruling.

`_search` is a float copy of the exact simplex method and is trusted with nothing. A verdict of WINS
comes only from `find_threat`, and LOSES only from `refutes` or a row with no positive entry. Those
rest on `difference`, `is_positive` and `COARSE_ERROR`, whose bounds docs/floats.md proves.
Anything else is UNSURE and goes to exact arithmetic.

Integers arrive as `limbs[vector, state, k]`: 32-bit digits, least first. The last may be signed.
"""

import contextlib
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Function = TypeVar("Function", bound=Callable[..., Any])

LOSES, WINS, UNSURE = 0, 1, 2

# The proved bounds, each multiplied by (number of terms + 8).
RELATIVE_ERROR = 2.0**-52
COARSE_ERROR = 2.0**-49
# Smaller entries of a row are raised to this size, and smaller weights never occur: no underflow.
TINY_ENTRY = 2.0**-200
TINY_WEIGHT = 2.0**-100
_LIMB_SCALE = np.array([2.0 ** (-32 * k) for k in range(12)])

# These only steer the search. It raises each entry by LIFT times its size, so that a mixture which
# is just zero for the raised rows is provably negative for the true ones, and true zeros stay zero.
LIFT = 2.0**-38
NOISE = 2.0**-46
BLOCK = 256


def compiled(function: Function) -> Function:
    # Without Numba's reference counts, passing an array is free; so nothing here allocates.
    # Fused multiply-add only removes roundings. No other liberty is taken with the arithmetic.
    options: dict[str, Any] = {"_nrt": False, "forceinline": True, "fastmath": {"contract"}, "error_model": "numpy"}
    dispatcher: Any = numba.njit(nogil=True, **options)(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile in each process
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


@compiled
def _subtract(limbs: Ints, i: int, j: int, s: int) -> tuple[float, int]:
    """(x, k) with x * 2^(32 k) within a relative 3 * 2^-53 of entry s of vector i minus vector j."""
    k = limbs.shape[2] - 1
    x = float(limbs[i, s, k] - limbs[j, s, k])
    while k > 0 and abs(x) < 2.0**64:
        k -= 1
        x = x * 2.0**32 + float(limbs[i, s, k] - limbs[j, s, k])
    return x, k


@compiled
def difference(limbs: Ints, i: int, j: int, row: Floats, places: Ints) -> float:
    """Fill `row` with vector i minus vector j, scaled to size 1 with exact signs. Returns its maximum."""
    n = limbs.shape[1]
    top = 0
    for s in range(n):
        row[s], places[s] = _subtract(limbs, i, j, s)
        top = max(top, places[s])
    size = 0.0
    for s in range(n):
        row[s] *= _LIMB_SCALE[min(top - places[s], 11)]
        size = max(size, abs(row[s]))
    if size == 0.0:
        return 0.0
    scale = 1.0 / size
    highest = -2.0
    for s in range(n):
        x = row[s] * scale
        if x != 0.0 and abs(x) < TINY_ENTRY:
            x = TINY_ENTRY if x > 0.0 else -TINY_ENTRY
        row[s] = x
        highest = max(highest, x)
    return highest


@compiled
def fill_coarse(limbs: Ints, groups: Ints, coarse: Floats, places: Ints) -> None:
    """`coarse[s, j]`: vector j minus its group's first vector, scaled per group into [-1, 1].

    Vectors after the last group are challengers of that group and share its scale.
    """
    count, n = limbs.shape[0], limbs.shape[1]
    for g in range(groups.shape[0]):
        first = groups[g, 0]
        end = count if g == groups.shape[0] - 1 else groups[g, 1]
        top = 0
        for j in range(first, end):
            for s in range(n):
                coarse[s, j], places[s, j] = _subtract(limbs, j, first, s)
                top = max(top, places[s, j])
        size = 1.0
        for s in range(n):
            for j in range(first, end):
                coarse[s, j] *= _LIMB_SCALE[min(top - places[s, j], 11)]
                size = max(size, abs(coarse[s, j]))
        for s in range(n):
            for j in range(first, end):
                coarse[s, j] /= size


@compiled
def is_positive(total: float, size: float, terms: int) -> bool:
    """Whether a weighted sum of row entries is surely positive, given the sum of its terms' sizes."""
    return total > (terms + 8) * (RELATIVE_ERROR * size + 4.0 * TINY_ENTRY)


@compiled
def refutes(rows: Floats, weights: Floats) -> bool:
    """Whether this mixture of rows is surely nowhere positive. Weights are 0 or in [TINY_WEIGHT, 2]."""
    terms, used = rows.shape[0], False
    for k in range(terms):
        if weights[k] != 0.0:
            used = True
            if not TINY_WEIGHT <= weights[k] <= 2.0:
                return False
    for s in range(rows.shape[1]):
        total, size, rises = 0.0, 0.0, False
        for k in range(terms):
            if weights[k] != 0.0:
                total += weights[k] * rows[k, s]
                size += weights[k] * abs(rows[k, s])
                rises |= rows[k, s] > 0.0
        if rises and not is_positive(-total, size, terms):
            return False
    return used


@compiled
def _evaluate(coarse: Floats, first: int, end: int, belief: Floats, values: Floats) -> None:
    """Coarse values plus 4, so that they are positive and order as their bit patterns do."""
    out = values[first:end]
    for j in range(end - first):
        out[j] = 4.0
    n = coarse.shape[0]
    for s in range(0, n - 2, 3):
        p, q, r = belief[s], belief[s + 1], belief[s + 2]
        x, y, z = coarse[s, first:end], coarse[s + 1, first:end], coarse[s + 2, first:end]
        for j in range(end - first):
            out[j] += p * x[j] + q * y[j] + r * z[j]
    for s in range(n - n % 3, n):
        weight, column = belief[s], coarse[s, first:end]
        for j in range(end - first):
            out[j] += weight * column[j]


@compiled
def _highest(bits: Ints) -> int:
    """The index of a nearly largest value. An integer maximum vectorises; a float one does not."""
    best = 0
    for j in range(bits.shape[0]):
        best = max(best, (bits[j] & 0x00FFFFFFFFF00000) | j)
    return best & 0xFFFFF


@compiled
def _beats(limbs: Ints, i: int, j: int, belief: Floats, row: Floats, places: Ints) -> bool:
    difference(limbs, i, j, row, places)
    total, size = 0.0, 0.0
    for s in range(row.shape[0]):
        total += belief[s] * row[s]
        size += belief[s] * abs(row[s])
    return is_positive(total, size, row.shape[0])


@compiled
def find_threat(
    limbs: Ints,
    coarse: Floats,
    first: int,
    end: int,
    i: int,
    belief: Floats,
    values: Floats,
    row: Floats,
    places: Ints,
) -> int:
    """A rival in [first, end) that vector i does not surely beat at `belief`, or -1 if there is none.

    The belief has entries of at least TINY_WEIGHT that sum to at most 1.6. `row` receives the difference.
    """
    _evaluate(coarse, first, end, belief, values)
    own = 4.0
    for s in range(belief.shape[0]):
        own += belief[s] * coarse[s, i]
    safe = own - (belief.shape[0] + 8) * COARSE_ERROR
    values[i] = 2.0
    rivals = values[first:end]
    close = 0
    for j in range(end - first):
        close += rivals[j] >= safe
    if close:
        j = first + _highest(rivals.view(np.int64))
        if j != i and j < end and not _beats(limbs, i, j, belief, row, places):
            return j
        for j in range(first, end):
            if j != i and values[j] >= safe and not _beats(limbs, i, j, belief, row, places):
                return j
    return -1


@compiled
def _start(table: Floats, tight: Ints, row: Floats) -> int:
    """The dictionary of one row. Lines 0 .. n-1 are b, line n is v; column n is the constant."""
    n = row.shape[0]
    top = 0
    for s in range(n):
        if row[s] > row[top]:
            top = s
    best = row[top] + LIFT * abs(row[top])
    for s in range(n):
        tight[s] = s
        tight[n + s] = s
        table[top, s] = -1.0
        table[n, s] = row[s] + LIFT * abs(row[s]) - best
    table[top, top], table[top, n] = 0.0, 1.0
    table[n, top], table[n, n] = -1.0, best
    tight[top], tight[n + top] = n, -1
    return top


@compiled
def _slack(table: Floats, tight: Ints, row: Floats) -> None:
    """Write row . b - v into line n + 1. `tight[n + s]` is the column of b(s), or -1 if it is basic."""
    n = row.shape[0]
    for k in range(n + 1):
        table[n + 1, k] = -table[n, k]
    for s in range(n):
        x = row[s] + LIFT * abs(row[s])
        if tight[n + s] >= 0:
            table[n + 1, tight[n + s]] += x
        elif x != 0.0:
            for k in range(n + 1):
                table[n + 1, k] += x * table[s, k]


@compiled
def _pivot(table: Floats, tight: Ints, constraint: int) -> int:
    """Make the constraint in line n + 1 tight (n stands for any row). Returns its column, or -1."""
    n = table.shape[1] - 1
    k, cost, pivot = -1, 1.0, 0.0
    for j in range(n):
        x = table[n + 1, j]
        # The added noise makes the larger pivot win a tie.
        if x > 1e-11 and (max(-table[n, j], 0.0) + 2.0**-53) * pivot < cost * x:
            k, cost, pivot = j, max(-table[n, j], 0.0) + 2.0**-53, x
    if k < 0:
        return k
    inverse = 1.0 / pivot
    for j in range(n + 1):
        table[n + 1, j] *= -inverse
    table[n + 1, k] = inverse
    if constraint < n:
        tight[n + constraint] = k
    for s in range(n + 1):
        if (s == n or tight[n + s] < 0) and table[s, k] != 0.0:
            factor, table[s, k] = table[s, k], 0.0
            for j in range(n + 1):
                table[s, j] += factor * table[n + 1, j]
    if tight[k] < n:
        tight[n + tight[k]] = -1
        for j in range(n + 1):
            table[tight[k], j] = table[n + 1, j]
    tight[k] = constraint
    return k


@compiled
def _search(
    limbs: Ints,
    coarse: Floats,
    groups: Ints,
    choice: Ints,
    hint: Floats,
    belief: Floats,
    rivals: Ints,
    table: Floats,
    rows: Floats,
    values: Floats,
    indices: Ints,
) -> int:
    """Rule on one choice, leaving the last belief in `belief` and the tight rivals in `rivals`."""
    n, levels = belief.shape[0], choice.shape[0]
    row, weights, tight, places = rows[n], rows[n + 1], indices[: 2 * n], indices[2 * n :]
    for s in range(n):
        belief[s], rivals[s] = hint[s], -1
    g = levels - 1
    first = groups[g, 0] + (min(choice[g], groups[g, 1] - 1) - groups[g, 0]) // BLOCK * BLOCK
    for step in range(40 * n + 100):
        negative = -1
        if step:
            if table[n, n] < 8.0 * LIFT:
                for k in range(n):
                    weights[k] = -table[n, k] if rivals[k] >= 0 and -table[n, k] > NOISE else 0.0
                if refutes(rows[:n], weights):
                    return LOSES
            lowest = -NOISE
            for s in range(n):
                if tight[n + s] < 0 and table[s, n] < lowest:
                    negative, lowest = s, table[s, n]
            if negative >= 0:
                for k in range(n + 1):
                    table[n + 1, k] = table[negative, k]
                k = _pivot(table, tight, negative)
                if k < 0:
                    break
                rivals[k] = -1
                continue
            # Stepping off the vertex, by less than the margin, breaks ties and keeps beliefs interior.
            for s in range(n):
                belief[s] = max(table[s, n], 0.0) if tight[n + s] < 0 else 0.0
                belief[s] += max(float(table[n, n]), NOISE) * 0.25 * hint[s]
        mass = 0.0
        for s in range(n):
            belief[s] = max(belief[s], TINY_WEIGHT)
            mass += belief[s]
        if not mass <= 1.5:
            break
        # One lap of all the rivals, a block at a time, from the block that last held a threat.
        j, lap_group, lap_first = -1, g, first
        while j < 0:
            end = min(first + BLOCK, groups[g, 1])
            j = find_threat(limbs, coarse, first, end, choice[g], belief, values, row, places)
            if j < 0 or groups[g, 1] - groups[g, 0] <= BLOCK:
                if end == groups[g, 1]:
                    g = g - 1 if g else levels - 1
                    end = groups[g, 0]
                first = end
            if j < 0 and g == lap_group and first == lap_first:
                return WINS
        rises = False
        for s in range(n):
            rises |= row[s] > 0.0
        if not rises:
            for s in range(n):
                rivals[s] = -1
            rivals[0] = j
            return LOSES
        if step:
            _slack(table, tight, row)
            k = _pivot(table, tight, n) if table[n + 1, n] < -NOISE else -1
            if k < 0:
                break
        else:
            k = _start(table, tight, row)
        rivals[k] = j
        for s in range(n):
            rows[k, s] = row[s]
    for k in range(n):
        if not -table[n, k] > 2.0**10 * LIFT:
            rivals[k] = -1
    return UNSURE


@compiled
def decide(
    limbs: Ints,
    coarse: Floats,
    groups: Ints,
    choices: Ints,
    hints: Floats,
    verdicts: Ints,
    beliefs: Floats,
    rivals: Ints,
    table: Floats,
    rows: Floats,
    values: Floats,
    indices: Ints,
) -> None:
    """Rule on each choice, starting from its hint. The last four arrays are work space."""
    for q in range(choices.shape[0]):
        verdicts[q] = _search(
            limbs, coarse, groups, choices[q], hints[q], beliefs[q], rivals[q], table, rows, values, indices
        )
