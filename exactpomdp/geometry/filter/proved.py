"""The filter's proved tests, and the loop that decides a contest only when one of them holds.

A choice WINS if, at one belief, `find_threat` finds no rival in any group.
It LOSES if one of its rows has no positive entry, or if `refutes` accepts a mixture of its rows.
Anything else is UNSURE, and goes to exact arithmetic. docs/floats.md proves the bounds behind these tests.
Beliefs, weights and columns come from `search`, and may be anything at all. It is handed only arrays that no
test relies on, and copies of rows.

Integers arrive as `limbs[vector, state, k]`: 32-bit digits, least first. The last may be signed.
"""

import numpy as np

from exactpomdp.geometry.filter import search
from exactpomdp.geometry.filter.compiling import Floats, Ints, compiled, inlined

LOSES, WINS, UNSURE = 0, 1, 2

# The proved bounds, each multiplied by (number of terms + 8).
RELATIVE_ERROR = 2.0**-52
COARSE_ERROR = 2.0**-49
# Smaller entries of a row are raised to this size, and smaller weights never occur: no underflow.
TINY_ENTRY = 2.0**-200
TINY_WEIGHT = 2.0**-100
_LIMB_SCALE = np.array([2.0 ** (-32 * k) for k in range(12)])
BLOCK = 256  # rivals are scanned so many at a time
_VALUE_BITS, _INDEX_BITS = 0x00FFFFFFFFF00000, 0xFFFFF  # the leading bits of a value, and room for its index
_BELOW_ALL_VALUES = 2.0  # coarse values are at least 4 - 1.6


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
def difference(limbs: Ints, i: int, j: int, row: Floats, places: Ints) -> None:
    """Fill `row` with vector i minus vector j, scaled to size 1 with exact signs."""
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
        return
    scale = 1.0 / size
    for s in range(n):
        x = row[s] * scale
        if x != 0.0 and abs(x) < TINY_ENTRY:
            x = TINY_ENTRY if x > 0.0 else -TINY_ENTRY
        row[s] = x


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
        best = max(best, (bits[j] & _VALUE_BITS) | j)
    return best & _INDEX_BITS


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
    values[i] = _BELOW_ALL_VALUES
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
def _make_admissible(belief: Floats) -> bool:
    """Raise tiny entries, and say whether the belief then meets the conditions of `find_threat`."""
    mass = 0.0
    for s in range(belief.shape[0]):
        belief[s] = max(belief[s], TINY_WEIGHT)
        mass += belief[s]
    return mass <= 1.5  # then the unrounded sum is at most 1.6; false for nan too


@inlined
def _scan(
    limbs: Ints,
    coarse: Floats,
    groups: Ints,
    choice: Ints,
    g: int,
    first: int,
    belief: Floats,
    values: Floats,
    row: Floats,
    places: Ints,
) -> tuple[int, int, int]:
    """One lap of all the rivals, a block at a time, from the block of group g that begins at `first`.

    Returns a threat, or -1 once the lap is complete, and the group and block at which to begin next time.
    """
    lap_group, lap_first = g, first
    while True:
        end = min(first + BLOCK, groups[g, 1])
        threat = find_threat(limbs, coarse, first, end, choice[g], belief, values, row, places)
        # In a large group, the block that held a threat is likely to hold the next one too.
        if threat >= 0 and groups[g, 1] - groups[g, 0] > BLOCK:
            return threat, g, first
        if end < groups[g, 1]:
            first = end
        else:
            g = g - 1 if g > 0 else choice.shape[0] - 1
            first = groups[g, 0]
        if threat >= 0 or (g == lap_group and first == lap_first):
            return threat, g, first


@compiled
def _rises(row: Floats) -> bool:
    """Whether the row has a positive entry. Its signs are exact."""
    found = False
    for s in range(row.shape[0]):
        found |= row[s] > 0.0
    return found


@inlined
def _decide_one(
    limbs: Ints,
    coarse: Floats,
    groups: Ints,
    choice: Ints,
    hint: Floats,
    belief: Floats,
    rivals: Ints,
    rows: Floats,
    values: Floats,
    places: Ints,
    table: Floats,
    tight: Ints,
    proposal: Floats,
) -> int:
    """Decide one choice, leaving the last belief in `belief` and the tight rivals in `rivals`.

    Wherever `rivals[k]` is not -1, `rows[k]` is the choice's row against that rival.
    """
    n = belief.shape[0]
    row = rows[n]
    copy, weights = proposal[0], proposal[1]
    for s in range(n):
        belief[s], rivals[s] = hint[s], -1
    g = choice.shape[0] - 1
    own_block = (min(choice[g], groups[g, 1] - 1) - groups[g, 0]) // BLOCK
    first = groups[g, 0] + own_block * BLOCK

    for step in range(40 * n + 100):
        if step > 0:
            if search.propose_weights(table, weights):
                for k in range(n):
                    if rivals[k] < 0:
                        weights[k] = 0.0
                if refutes(rows[:n], weights):
                    return LOSES
            state = search.most_negative(table, tight)
            if state >= 0:
                k = search.pin_to_zero(table, tight, state)
                if not 0 <= k < n:
                    break
                rivals[k] = -1
                continue
            search.propose_belief(table, tight, hint, belief)

        if not _make_admissible(belief):
            break
        threat, g, first = _scan(limbs, coarse, groups, choice, g, first, belief, values, row, places)
        if threat < 0:
            return WINS
        if not _rises(row):
            for k in range(n):
                rivals[k] = -1
            rivals[0] = threat
            return LOSES

        for s in range(n):
            copy[s] = row[s]
        k = search.take_in(table, tight, copy) if step > 0 else search.start(table, tight, copy)
        if not 0 <= k < n:
            break
        rivals[k] = threat
        for s in range(n):
            rows[k, s] = row[s]

    for k in range(n):
        if not search.carries_weight(table, k):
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
    rows: Floats,
    values: Floats,
    places: Ints,
    table: Floats,
    tight: Ints,
    proposal: Floats,
) -> None:
    """Decide each choice, starting from its hint. The last six arrays are work space: three of them for `search`."""
    for q in range(choices.shape[0]):
        choice, hint = choices[q], hints[q]
        verdicts[q] = _decide_one(
            limbs, coarse, groups, choice, hint, beliefs[q], rivals[q], rows, values, places, table, tight, proposal
        )
