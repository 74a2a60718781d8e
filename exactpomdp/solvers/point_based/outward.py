"""Bellman's equations in floats, rounded outward: each result is on the safe side of the exact one.

Everything here is a sum of products in which no term meets more than n roundings, the model's own included.
Such a sum errs by less than 2 n 2^-53 times the sum of its terms' sizes. So adding `error` = 8 n 2^-53 times
each term's size gives an upper bound. One more step of the grid covers underflow. docs/floats.md has the argument.

This file and `proved.py` are trusted. The search calls these functions too, but nothing here relies on it.
"""

from typing import NamedTuple

import numpy as np

from exactpomdp.geometry.filter.compiling import Floats, Ints, compiled, internal
from exactpomdp.solvers.point_based.arrays import NONE, Entries
from exactpomdp.solvers.point_based.layout import FloatProblem, Layout, branches_of, follow, group_after, states_of

MAX_MIXTURE = 1024  # points in one mixture, beyond one for each place


class Rounding(NamedTuple):
    error: float
    grid: float

    @classmethod
    def of(cls, problem: FloatProblem) -> "Rounding":
        layout = problem.layout
        most_entries = int(np.diff(layout.first_entry[layout.first_branch]).max())
        roundings = most_entries + 2 * problem.widest + MAX_MIXTURE + 16
        return cls(roundings * 2.0**-50, problem.grid)

    @property
    def wide(self) -> "Rounding":
        """What nearly solves the equations under this rounding passes the check under the usual one."""
        return Rounding(4 * self.error, 4 * self.grid)


@internal
def up(total: float, size: float, rounding: Rounding) -> float:
    """A multiple of the grid that is at least the exact sum. `size` is the sum of its terms' sizes."""
    result: float = (np.ceil((total + rounding.error * size) / rounding.grid) + 1.0) * rounding.grid
    return result


# The policy's side


class Nodes(NamedTuple):
    """A node has a link for each of its branches, and a value for each of its places."""

    group: Ints
    action: Ints
    first_link: Ints
    first_value: Ints


@internal
def plan_vector(
    layout: Layout, group: int, a: int, links: Ints, nodes: Nodes, values: Floats, rounding: Rounding, out: Floats
) -> None:
    """Write at most r(a) + sum over o of M(a, o) v_link(o) into `out`."""
    states = states_of(layout, group)
    for place in range(len(states)):
        reward = layout.rewards[a, states[place]]
        out[place] = reward - rounding.error * abs(reward)
    first, end = branches_of(layout, group, a)
    for branch in range(first, end):
        after = values[nodes.first_value[links[branch - first]] :]
        low, high = layout.first_entry[branch], layout.first_entry[branch + 1]
        source, arrival, weight = layout.source[low:high], layout.arrival[low:high], layout.weight[low:high]
        for k in range(len(weight)):
            value = after[arrival[k]]
            out[source[k]] += weight[k] * (value - rounding.error * abs(value))
    for place in range(len(states)):
        out[place] = -up(-out[place], 0.0, rounding)


@compiled
def plan_vectors(
    layout: Layout,
    nodes: Nodes,
    links: Ints,
    chosen: Ints,
    values: Floats,
    rounding: Rounding,
    out: Floats,
    row: Floats,
) -> None:
    """The same for each chosen node in turn, at its own position in `out`, which may be `values`."""
    for n in chosen:
        group = nodes.group[n]
        plan_vector(layout, group, nodes.action[n], links[nodes.first_link[n] :], nodes, values, rounding, row)
        for place in range(len(states_of(layout, group))):
            out[nodes.first_value[n] + place] = row[place]


# The points' side


class Corners(NamedTuple):
    """By level and state. `ceiling` bounds each action's Q-value from above, and every policy earns `floor`."""

    ceiling: Floats
    floor: Floats


@compiled
def informed_step(
    layout: Layout, partition_size: int, rewards: Floats, after: Floats, rounding: Rounding, out: Floats, sums: Floats
) -> None:
    """Write at least r(s, a) + sum over o of max over k of (M(a, o) after[:, k])[s] into `out[s, a]`."""
    for region in range(partition_size):
        states = states_of(layout, region)
        for a in range(len(rewards)):
            for s in states:
                out[s, a] = rewards[a, s] + rounding.error * abs(rewards[a, s])
            first, end = branches_of(layout, region, a)
            for branch in range(first, end):
                arrivals = states_of(layout, layout.target[branch])
                k, last = layout.first_entry[branch], layout.first_entry[branch + 1]
                while k < last:
                    source = layout.source[k]
                    for column in range(len(sums)):
                        sums[column] = 0.0
                    while k < last and layout.source[k] == source:
                        row = after[arrivals[layout.arrival[k]]]
                        for column in range(len(sums)):
                            sums[column] += layout.weight[k] * (row[column] + rounding.error * abs(row[column]))
                        k += 1
                    best = sums[0]
                    for column in range(len(sums)):
                        best = max(best, sums[column])
                    out[states[source], a] += best
            for s in states:
                out[s, a] = up(out[s, a], 0.0, rounding)


class Beliefs(NamedTuple):
    """The points' weights. An entry's index is a place."""

    group: Ints
    first: Ints
    length: Ints


@internal
def spread_out(beliefs: Beliefs, weights: Entries, j: int, dense: Floats) -> None:
    for place in range(len(dense)):
        dense[place] = 0.0
    for k in range(beliefs.first[j], beliefs.first[j] + beliefs.length[j]):
        dense[weights.index[k]] = weights.weight[k]


@internal
def remainder_cost(
    layout: Layout,
    corners: Corners,
    beliefs: Beliefs,
    weights: Entries,
    group: int,
    target: Floats,
    points: Ints,
    shares: Floats,
    error: float,
    covered: Floats,
    out: Floats,
) -> None:
    """For each action, at least what is charged for `target` minus the mixture. `covered` is scratch.

    A positive remainder is charged at the ceiling and a negative one at the floor: the larger of the two products.
    """
    states, level = states_of(layout, group), group // layout.region_count
    for place in range(len(states)):
        covered[place] = 0.0
    for i in range(len(points)):
        first, end = beliefs.first[points[i]], beliefs.first[points[i]] + beliefs.length[points[i]]
        places, amounts = weights.index[first:end], weights.weight[first:end]
        for k in range(len(places)):
            covered[np.uint64(places[k])] += shares[i] * amounts[k]
    for a in range(len(out)):
        out[a] = 0.0
    for place in range(len(states)):
        remainder, doubt = target[place] - covered[place], error * (target[place] + covered[place])
        if target[place] != 0.0 or covered[place] != 0.0:
            floor, ceiling = corners.floor[level, states[place]], corners.ceiling[level, states[place]]
            at_floor = remainder * floor + doubt * abs(floor)
            for a in range(len(out)):
                out[a] += max(remainder * ceiling[a] + doubt * abs(ceiling[a]), at_floor)


class Rules(NamedTuple):
    """What bounds each point's Q-values. An *edge* stands for some weights, and holds a mixture for each action."""

    own_edge: Ints  # for the point's own weights
    first_edge: Ints  # by action: for the weights after each branch, or NONE if the action is not backed up
    edge_count: Ints
    reward: Floats  # by action
    least: Floats  # the floor at the point


class Edges(NamedTuple):
    """By action, the edge's bound is `mass` times the sum of `constant` and the mixture in this span of the shares."""

    mass: Floats
    first: Ints
    length: Ints
    constant: Floats


@internal
def mixture_bound(edges: Edges, shares: Entries, q: Floats, e: int, a: int, error: float) -> float:
    first, end = edges.first[e, a], edges.first[e, a] + edges.length[e, a]
    points, amounts = shares.index[first:end], shares.weight[first:end]
    total: float = edges.constant[e, a]
    for k in range(len(points)):
        value = q[np.uint64(points[k]), a]
        total += amounts[k] * (value + error * abs(value))
    return total


@internal
def backed_up_bound(rules: Rules, edges: Edges, shares: Entries, q: Floats, j: int, a: int, error: float) -> float:
    if rules.first_edge[j, a] == NONE:
        return np.inf
    total: float = rules.reward[j, a]
    for e in range(rules.first_edge[j, a], rules.first_edge[j, a] + rules.edge_count[j, a]):
        best = -np.inf
        for following in range(q.shape[1]):
            best = max(best, mixture_bound(edges, shares, q, e, following, error))
        total += edges.mass[e] * best
    return total


@compiled
def point_bounds(
    rules: Rules, edges: Edges, shares: Entries, chosen: Ints, q: Floats, rounding: Rounding, out: Floats
) -> None:
    """For each chosen point in turn, write at least the least q that the point rule allows. `out` may be `q`."""
    for j in chosen:
        for a in range(q.shape[1]):
            own = mixture_bound(edges, shares, q, rules.own_edge[j], a, rounding.error)
            backed_up = backed_up_bound(rules, edges, shares, q, j, a, rounding.error)
            out[j, a] = up(max(min(own, backed_up), rules.least[j]), 0.0, rounding)


@compiled
def weigh_points(
    layout: Layout,
    corners: Corners,
    beliefs: Beliefs,
    weights: Entries,
    chosen: Ints,
    error: float,
    reward: Floats,
    least: Floats,
) -> None:
    """Add at least b . r(a) and b . floor to row i of the last two, for chosen point i."""
    for i in range(len(chosen)):
        j = chosen[i]
        states, level = states_of(layout, beliefs.group[j]), beliefs.group[j] // layout.region_count
        for k in range(beliefs.first[j], beliefs.first[j] + beliefs.length[j]):
            s, weight = states[weights.index[k]], weights.weight[k]
            least[i] += weight * (corners.floor[level, s] + error * abs(corners.floor[level, s]))
            for a in range(reward.shape[1]):
                reward[i, a] += weight * (layout.rewards[a, s] + error * abs(layout.rewards[a, s]))


@internal
def edge_target(
    layout: Layout, beliefs: Beliefs, weights: Entries, j: int, branch: int, scratch: Floats, target: Floats
) -> int:
    """Write the weights that follow point j on this branch, or its own for NONE. Returns their group."""
    group: int = beliefs.group[j]
    size = len(states_of(layout, group))
    if branch == NONE:
        spread_out(beliefs, weights, j, target[:size])
        return group
    spread_out(beliefs, weights, j, scratch[:size])
    after = group_after(layout, group, branch)
    follow(layout, branch, scratch, target[: len(states_of(layout, after))])
    return after


@compiled
def charge_edges(
    layout: Layout,
    corners: Corners,
    beliefs: Beliefs,
    weights: Entries,
    sources: Ints,
    branches: Ints,
    edges: Edges,
    shares: Entries,
    error: float,
    scratch: Floats,
    costs: Floats,
) -> bool:
    """Fill in the constants, for masses of 1. Returns whether each mixture names only points that it may name."""
    target, covered = scratch[0], scratch[1]
    for e in range(len(sources)):
        group = edge_target(layout, beliefs, weights, sources[e], branches[e], covered, target)
        first, length = edges.first[e], edges.length[e]
        for a in range(len(costs)):
            is_new = True
            for earlier in range(a):
                is_new &= first[earlier] != first[a] or length[earlier] != length[a]
            if not is_new:
                continue
            points, amounts = shares.index[first[a] :][: length[a]], shares.weight[first[a] :][: length[a]]
            for k in points:
                if beliefs.group[k] != group or (branches[e] == NONE and k >= sources[e]):
                    return False
            remainder_cost(layout, corners, beliefs, weights, group, target, points, amounts, error, covered, costs)
            for later in range(a, len(costs)):
                if first[later] == first[a] and length[later] == length[a]:
                    edges.constant[e, later] = costs[later]
    return True
