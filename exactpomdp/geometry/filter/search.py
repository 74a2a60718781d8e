"""The filter's search: a float copy of the simplex method in `geometry/lp.py`. Nothing here is trusted.

It sees only its own work space, and proposes a belief or weights, which `proved` then tests.

`table` is the dictionary. Lines 0 to n - 1 are b(s), line n is the value v, and line n + 1 is scratch.
Column k belongs to the k-th tight constraint, and column n is the constant.
`tight[k]` is that constraint: s for b(s) >= 0, or n for any rival's row.
`tight[n + s]` is the column of b(s), or -1 if b(s) is basic.
"""

from exactpomdp.geometry.filter.compiling import Floats, Ints, compiled

# The search raises each entry by LIFT times its size, so that a mixture which is just zero for the raised
# rows is provably negative for the true ones, and true zeros stay zero.
LIFT = 2.0**-38
NOISE = 2.0**-46


@compiled
def start(table: Floats, tight: Ints, row: Floats) -> int:
    """Set up the dictionary of one row. Returns that row's column."""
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
    """Write row . b - v into line n + 1."""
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
def take_in(table: Floats, tight: Ints, row: Floats) -> int:
    """Make a rival's row tight. Returns its column, or -1 if the search can go no further."""
    n = row.shape[0]
    _slack(table, tight, row)
    if table[n + 1, n] < -NOISE:
        return _pivot(table, tight, n)
    return -1


@compiled
def most_negative(table: Floats, tight: Ints) -> int:
    """The state whose probability is furthest below zero, or -1 if there is none."""
    n = table.shape[1] - 1
    state, lowest = -1, -NOISE
    for s in range(n):
        if tight[n + s] < 0 and table[s, n] < lowest:
            state, lowest = s, table[s, n]
    return state


@compiled
def pin_to_zero(table: Floats, tight: Ints, state: int) -> int:
    """Make b(state) >= 0 tight. Returns its column, or -1 if the search can go no further."""
    n = table.shape[1] - 1
    for k in range(n + 1):
        table[n + 1, k] = table[state, k]
    return _pivot(table, tight, state)


@compiled
def propose_weights(table: Floats, weights: Floats) -> bool:
    """If the value has fallen to about zero, write a weight for each column and return True."""
    n = table.shape[1] - 1
    if not table[n, n] < 8.0 * LIFT:
        return False
    for k in range(n):
        weights[k] = -table[n, k] if -table[n, k] > NOISE else 0.0
    return True


@compiled
def propose_belief(table: Floats, tight: Ints, hint: Floats, belief: Floats) -> None:
    """The vertex, moved toward the hint by less than its margin. That breaks ties and keeps beliefs interior."""
    n = belief.shape[0]
    step = max(float(table[n, n]), NOISE) * 0.25
    for s in range(n):
        belief[s] = max(table[s, n], 0.0) if tight[n + s] < 0 else 0.0
        belief[s] += step * hint[s]


@compiled
def carries_weight(table: Floats, column: int) -> bool:
    """Whether a column's rival is worth trying first in the exact program."""
    return bool(-table[table.shape[1] - 1, column] > 2.0**10 * LIFT)
