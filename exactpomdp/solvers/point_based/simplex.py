"""The best mixture of points for some weights c, by the simplex method in floats. None of this is trusted.

    minimise  sum over k of share_k q_k  +  sum over s of max(d_s top_s, d_s floor_s),  d = c - sum of share_k b_k

Each remainder d_s is a variable whose cost bends at zero, so a pivot can step over several of them at once.
The tableau holds only the variables outside the basis, and only a short list of the points, which the caller renews.
A variable is a point's number, or -1 - i for the remainder of row i.
"""

from typing import NamedTuple

import numpy as np

from exactpomdp.geometry.filter.compiling import Floats, Ints, internal, reordered
from exactpomdp.solvers.point_based.arrays import NONE

_SMALLEST_PIVOT = 1e-9


class Tableau(NamedTuple):
    top: Floats  # by row of the problem
    floor: Floats
    basic: Ints  # by row of the tableau
    amount: Floats
    cost: Floats
    sign: Floats  # of a remainder
    variable: Ints  # by column
    columns: Floats
    price: Floats  # a point's cost
    worth: Floats  # the cost of the basic variables that it would replace
    norm: Floats


def empty_tableau(rows: int, columns: int) -> Tableau:
    padded = (rows + 15) // 16 * 16
    top, floor, amount, cost, sign = np.zeros((5, padded))
    price, worth, norm = np.zeros((3, columns))
    basic, variable = np.zeros(padded, np.int64), np.zeros(columns, np.int64)
    return Tableau(top, floor, basic, amount, cost, sign, variable, np.zeros((columns, padded)), price, worth, norm)


@internal
def _padded(rows: int) -> int:
    """Vector instructions take 16 rows at a time, and leave any rest to a slow loop."""
    return rows if rows < 8 else (rows + 15) // 16 * 16


@reordered
def _subtract(column: Floats, factor: float, other: Floats, rows: int) -> float:
    """Returns the square of the new column's length."""
    norm = 0.0
    for i in range(rows):
        entry = column[i] - factor * other[i]
        column[i] = entry
        norm += entry * entry
    return norm


@internal
def appraise(tableau: Tableau, rows: int, j: int) -> None:
    column, worth, norm = tableau.columns[j], 0.0, 0.0
    for i in range(rows):
        worth += tableau.cost[i] * column[i]
        norm += column[i] * column[i]
    tableau.worth[j], tableau.norm[j] = worth, norm


@internal
def add_column(tableau: Tableau, rows: int, count: int, point: int, price: float, weights: Floats) -> None:
    """Make it column number `count`. `weights` is by row of the problem."""
    column = tableau.columns[count]
    for i in range(_padded(rows)):
        column[i] = weights[-1 - tableau.basic[i]] if i < rows and tableau.basic[i] < 0 else 0.0
    for j in range(count):
        if tableau.variable[j] < 0 and weights[-1 - tableau.variable[j]] != 0.0:
            _subtract(column, -weights[-1 - tableau.variable[j]], tableau.columns[j], _padded(rows))
    tableau.variable[count], tableau.price[count] = point, price
    appraise(tableau, rows, count)


@internal
def drop_points(tableau: Tableau, rows: int, count: int) -> int:
    """Drop the columns of points that would not gain. Returns the number of columns left."""
    for j in range(count - 1, -1, -1):
        if tableau.variable[j] >= 0 and tableau.price[j] >= tableau.worth[j]:
            count -= 1
            tableau.variable[j], tableau.price[j] = tableau.variable[count], tableau.price[count]
            tableau.worth[j], tableau.norm[j] = tableau.worth[count], tableau.norm[count]
            column, last = tableau.columns[j], tableau.columns[count]
            for i in range(_padded(rows)):
                column[i] = last[i]
    return count


@internal
def _entering(tableau: Tableau, count: int, tolerance: float) -> tuple[int, float, float]:
    """The steepest column, its direction and its cost in that direction."""
    best, direction, cost, steepest = NONE, 1.0, 0.0, 0.0
    for j in range(count):
        way, price, worth = 1.0, tableau.price[j], tableau.worth[j]
        if tableau.variable[j] < 0:
            price = tableau.top[-1 - tableau.variable[j]]
            if worth < price:
                way, price = -1.0, tableau.floor[-1 - tableau.variable[j]]
        gain = way * (worth - price)
        if gain > tolerance and gain * gain > steepest * (0.01 + tableau.norm[j]):
            best, direction, cost, steepest = j, way, price, gain * gain / (0.01 + tableau.norm[j])
    return best, direction, cost


@internal
def _leaving(tableau: Tableau, rows: int, count: int, e: int, direction: float, gain: float) -> int:
    """The row at which the gain stops. Remainders that reach zero before it change sign."""
    column = tableau.columns[e]
    while True:
        row, amount, rate = NONE, 1.0, 0.0
        for i in range(rows):
            own_rate = direction * tableau.sign[i] * column[i]
            own_amount = max(tableau.sign[i] * tableau.amount[i], 0.0) + 1e-18
            if own_rate > _SMALLEST_PIVOT and own_amount * rate < amount * own_rate:
                row, amount, rate = i, own_amount, own_rate
        if row == NONE or tableau.basic[row] >= 0:
            return row
        top, floor = tableau.top[-1 - tableau.basic[row]], tableau.floor[-1 - tableau.basic[row]]
        gain -= rate * (top - floor)
        if not gain > 0.0:
            return row
        tableau.sign[row] = -tableau.sign[row]
        change = (top if tableau.sign[row] > 0 else floor) - tableau.cost[row]
        tableau.cost[row] += change
        for j in range(count):
            tableau.worth[j] += change * tableau.columns[j, row]


@internal
def descend(tableau: Tableau, rows: int, count: int, tolerance: float) -> None:
    """Pivot until no column gains more than the tolerance for each unit, or for a while."""
    for _ in range(2 * count):
        e, direction, cost = _entering(tableau, count, tolerance)
        if e == NONE:
            return
        row = _leaving(tableau, rows, count, e, direction, direction * (tableau.worth[e] - cost))
        if row == NONE:
            return
        column, pivot = tableau.columns[e], tableau.columns[e, row]
        amount, reduced = tableau.amount[row] / pivot, cost - tableau.worth[e]
        _subtract(tableau.amount, amount, column, rows)
        for j in range(count):
            factor = tableau.columns[j, row] / pivot
            if j != e and factor != 0.0:
                tableau.norm[j] = _subtract(tableau.columns[j], factor, column, _padded(rows)) + factor * factor
                tableau.columns[j, row] = factor
                tableau.worth[j] += factor * reduced
        tableau.norm[e] = (tableau.norm[e] + 1.0) / (pivot * pivot) - 1.0
        for i in range(rows):
            column[i] /= -pivot
        column[row] = 1.0 / pivot
        tableau.worth[e], tableau.price[e] = tableau.cost[row] + reduced / pivot, tableau.cost[row]
        tableau.basic[row], tableau.variable[e] = tableau.variable[e], tableau.basic[row]
        tableau.amount[row], tableau.cost[row], tableau.sign[row] = amount, cost, direction
