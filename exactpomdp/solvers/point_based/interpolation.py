"""Better mixtures for edges. None of this is trusted.

An edge's bound is that of its highest action, so only the highest few get a linear program (`simplex.py`) of their own.
Each mixture that is found then serves every action whose bound it lowers.
"""

from typing import NamedTuple

import numpy as np

from exactpomdp.geometry.filter.compiling import Floats, Ints, compiled, internal
from exactpomdp.solvers.point_based import simplex
from exactpomdp.solvers.point_based.arrays import NONE, Entries, Singles
from exactpomdp.solvers.point_based.layout import Layout, states_of
from exactpomdp.solvers.point_based.outward import Beliefs, Corners, edge_target, remainder_cost
from exactpomdp.solvers.point_based.shelves import Shelves, members_of, multiply
from exactpomdp.solvers.point_based.simplex import Tableau

MOST_PROGRAMS = 2  # for one edge
_MOST_COLUMNS = 256
_LISTED = 32  # points in a short list
_RENEWALS = 6
_JUST_SHORT = 1 - 2.0**-44  # a share that rounding made too large is charged at the floor, which may be far
_ZERO: int = np.int64(0)  # type: ignore[assignment]  # Numba would compile each function again for a literal 0


class Cloud(NamedTuple):
    """The upper bound: the points, their values, and the corners."""

    corners: Corners
    beliefs: Beliefs
    weights: Entries
    q: Floats
    shelves: Shelves
    first_unit: Ints  # by group: the point at its first corner, which those at the others follow, or NONE


class Requests(NamedTuple):
    """Edges to be improved. A mixture that is found is written over the old one, as a span of the new shares."""

    source: Ints
    branch: Ints
    tolerance: Floats
    bound: Floats  # by action
    first: Ints
    length: Ints
    constant: Floats


class Workspace(NamedTuple):
    tableau: Tableau
    target: Floats  # by place
    duals: Floats
    dense: Floats
    row_of: Ints
    places: Ints
    products: Singles
    listed: Ints  # the short list
    gains: Floats
    costs: Floats  # by action
    is_solved: Ints


def workspace(width: int, action_count: int, longest_shelf: int) -> Workspace:
    target, duals, dense = np.empty((3, width))
    row_of, places = np.empty((2, width), np.int64)
    products, listed, gains = np.empty(longest_shelf, np.float32), np.empty(_LISTED, np.int64), np.empty(_LISTED)
    costs, is_solved = np.empty(action_count), np.empty(action_count, np.int64)
    tableau = simplex.empty_tableau(width, _MOST_COLUMNS)
    return Workspace(tableau, target, duals, dense, row_of, places, products, listed, gains, costs, is_solved)


@internal
def _price(cloud: Cloud, floor: Floats, states: Ints, k: int, a: int, work: Workspace, rows: int) -> float:
    """Point k's cost, with the charge for weight that it has and the target lacks. The rest is left in `dense`."""
    for i in range(rows):
        work.dense[i] = 0.0
    price: float = cloud.q[k, a]
    first, end = cloud.beliefs.first[k], cloud.beliefs.first[k] + cloud.beliefs.length[k]
    places, weights = cloud.weights.index[first:end], cloud.weights.weight[first:end]
    for i in range(len(places)):
        row = work.row_of[np.uint64(places[i])]
        if row == NONE:
            price -= weights[i] * floor[states[places[i]]]
        else:
            work.dense[np.uint64(row)] = weights[i]
    return price


@internal
def _set_costs(
    cloud: Cloud, group: int, level: int, states: Ints, a: int, work: Workspace, rows: int, count: int
) -> None:
    """Turn the tableau to action a. The basis stays, and is often nearly right."""
    tableau, floor = work.tableau, cloud.corners.floor[level]
    for place in range(len(states)):
        if work.row_of[place] != NONE:
            top = cloud.corners.ceiling[level, states[place], a]
            if cloud.first_unit[group] != NONE:
                top = cloud.q[cloud.first_unit[group] + place, a]
            tableau.top[work.row_of[place]], tableau.floor[work.row_of[place]] = top, floor[states[place]]
    for i in range(rows):
        if tableau.basic[i] >= 0:
            tableau.cost[i] = _price(cloud, floor, states, tableau.basic[i], a, work, rows)
        else:
            tableau.cost[i] = (tableau.top if tableau.sign[i] > 0 else tableau.floor)[-1 - tableau.basic[i]]
    for j in range(count):
        if tableau.variable[j] >= 0:
            tableau.price[j] = _price(cloud, floor, states, tableau.variable[j], a, work, rows)
        simplex.appraise(tableau, rows, j)


@internal
def _shortlist(
    cloud: Cloud,
    group: int,
    floor: Floats,
    states: Ints,
    a: int,
    tolerance: float,
    work: Workspace,
    rows: int,
    count: int,
) -> int:
    """List the points that would gain most at the present duals. Returns their number."""
    tableau, duals = work.tableau, work.duals
    for i in range(rows):
        if tableau.basic[i] < 0:
            work.dense[-1 - tableau.basic[i]] = tableau.cost[i]
    for j in range(count):
        if tableau.variable[j] < 0:
            work.dense[-1 - tableau.variable[j]] = tableau.worth[j]
    for place in range(len(states)):
        duals[place] = floor[states[place]] if work.row_of[place] == NONE else work.dense[work.row_of[place]]
    multiply(cloud.shelves, group, duals[: len(states)], work.places, work.products)

    members, length, least = members_of(cloud.shelves, group), 0, tolerance
    for k in range(len(members)):
        gain = work.products[k] - cloud.q[np.uint64(members[k]), a]
        if gain > least:
            length = min(length + 1, len(work.listed))
            i = length - 1
            while i > 0 and work.gains[i - 1] < gain:
                work.gains[i], work.listed[i] = work.gains[i - 1], work.listed[i - 1]
                i -= 1
            work.gains[i], work.listed[i] = gain, members[k]
            if length == len(work.listed):
                least = work.gains[length - 1]
    return length


@internal
def _minimise(
    cloud: Cloud,
    group: int,
    level: int,
    states: Ints,
    a: int,
    known: Ints,
    tolerance: float,
    work: Workspace,
    rows: int,
    count: int,
) -> int:
    """Generate columns, starting with the known points. Returns the number of columns."""
    tableau, floor, previous = work.tableau, cloud.corners.floor[level], np.inf
    _set_costs(cloud, group, level, states, a, work, rows, count)
    listed = known
    for renewal in range(_RENEWALS + 1):
        for k in listed:
            if count < _MOST_COLUMNS and cloud.beliefs.length[k] > 1:
                price = _price(cloud, floor, states, k, a, work, rows)
                simplex.add_column(tableau, rows, count, k, price, work.dense)
                count += 1
        simplex.descend(tableau, rows, count, tolerance)
        count = simplex.drop_points(tableau, rows, count)
        total = 0.0
        for i in range(rows):
            total += tableau.cost[i] * tableau.amount[i]
        if renewal == _RENEWALS or (renewal > 1 and total > previous - tolerance / 4):
            break
        previous = total
        listed = work.listed[: _shortlist(cloud, group, floor, states, a, tolerance, work, rows, count)]
        if len(listed) == 0:
            break
    return count


@internal
def _write_mixture(cloud: Cloud, group: int, size: int, work: Workspace, rows: int, found: Entries, first: int) -> int:
    """Returns its length."""
    tableau, end = work.tableau, first
    for place in range(size):
        if work.row_of[place] != NONE:
            work.places[work.row_of[place]] = place
    for i in range(rows):
        point = tableau.basic[i]
        if point < 0 and cloud.first_unit[group] != NONE:
            point = cloud.first_unit[group] + work.places[-1 - point]
        if point >= 0 and 1e-15 < tableau.amount[i] < 100.0:
            found.index[end], found.weight[end] = point, tableau.amount[i] * _JUST_SHORT
            end += 1
    return end - first


@compiled
def improve_edges(
    layout: Layout, cloud: Cloud, shares: Entries, asked: Requests, work: Workspace, found: Entries
) -> int:
    """Spans of `found` are told from those of `shares` by starting at `len(shares.index)`. Returns its length."""
    tableau, end, offset = work.tableau, _ZERO, len(shares.index)
    for e in range(len(asked.source)):
        group = edge_target(
            layout, cloud.beliefs, cloud.weights, asked.source[e], asked.branch[e], work.dense, work.target
        )
        states, level = states_of(layout, group), group // layout.region_count
        mass, rows, count = 0.0, _ZERO, _ZERO
        for place in range(len(states)):
            mass += work.target[place]
        for place in range(len(states)):
            work.row_of[place] = NONE
            if work.target[place] > 0.0:
                work.target[place] /= mass
                work.row_of[place] = rows
                tableau.basic[rows], tableau.amount[rows], tableau.sign[rows] = -1 - rows, work.target[place], 1.0
                rows += 1
        bound, first, length = asked.bound[e], asked.first[e], asked.length[e]
        for a in range(len(bound)):
            work.is_solved[a] = 0
        for _ in range(MOST_PROGRAMS if rows > 0 else 0):
            top = 0
            for a in range(len(bound)):
                if bound[a] > bound[top]:
                    top = a
            if work.is_solved[top]:
                break
            work.is_solved[top] = 1
            known = shares.index[first[top] : first[top] + length[top]]  # empty if it is a new one
            count = _minimise(cloud, group, level, states, top, known, asked.tolerance[e], work, rows, count)

            size = _write_mixture(cloud, group, len(states), work, rows, found, end)
            points, amounts = found.index[end : end + size], found.weight[end : end + size]
            remainder_cost(
                layout,
                cloud.corners,
                cloud.beliefs,
                cloud.weights,
                group,
                work.target,
                points,
                amounts,
                0.0,
                work.dense,
                work.costs,
            )
            for a in range(len(bound)):
                value = work.costs[a]
                for k in range(size):
                    value += amounts[k] * cloud.q[points[k], a]
                if value < bound[a]:
                    bound[a], first[a], length[a], asked.constant[e, a] = value, offset + end, size, work.costs[a]
            end += size
    return end
