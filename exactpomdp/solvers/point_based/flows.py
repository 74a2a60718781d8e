"""Where the upper bound is loose, and what that costs at the start. None of this is trusted.

The *flow* of a point and action is how often, with discounting, a policy that believes the upper bound comes to them.
It passes along an edge into the points of its mixture. The width at the start is about the sum, over edges, of
flow times *loss*: what the mixture would overstate even if every point's value were exact.
"""

import numpy as np

from exactpomdp.geometry.filter.compiling import Floats, Ints, compiled, internal
from exactpomdp.solvers.point_based.arrays import NONE, Entries
from exactpomdp.solvers.point_based.layout import Layout, states_of
from exactpomdp.solvers.point_based.outward import (
    Beliefs,
    Corners,
    Edges,
    Rules,
    edge_target,
    mixture_bound,
    remainder_cost,
)


@compiled
def edge_bounds(edges: Edges, shares: Entries, q: Floats, chosen: Ints, out: Floats) -> None:
    for i in range(len(chosen)):
        for a in range(q.shape[1]):
            out[i, a] = mixture_bound(edges, shares, q, chosen[i], a, 0.0)


@internal
def _pass_on(edges: Edges, shares: Entries, e: int, a: int, amount: float, waiting: Floats) -> None:
    for k in range(edges.first[e, a], edges.first[e, a] + edges.length[e, a]):
        waiting[shares.index[k], a] += amount * shares.weight[k]


@compiled
def push(
    rules: Rules,
    edges: Edges,
    shares: Entries,
    order: Ints,
    choices: Floats,
    least: Floats,
    waiting: Floats,
    flow: Floats,
) -> None:
    """Move on each waiting amount above its point's `least`. An edge splits it among the actions by `choices`."""
    for j in order:
        for a in range(waiting.shape[1]):
            amount = waiting[j, a]
            if not amount > least[j]:
                continue
            waiting[j, a] = 0.0
            flow[j, a] += amount
            if rules.first_edge[j, a] == NONE:
                _pass_on(edges, shares, rules.own_edge[j], a, amount, waiting)
                continue
            for e in range(rules.first_edge[j, a], rules.first_edge[j, a] + rules.edge_count[j, a]):
                for following in range(waiting.shape[1]):
                    if choices[e, following] > 0.0:
                        _pass_on(edges, shares, e, following, amount * edges.mass[e] * choices[e, following], waiting)


@compiled
def choose(bounds: Floats, lows: Floats, softness: float) -> None:
    """Turn each row of bounds into shares for the actions that are highest, or within a part of the gap of it."""
    for e in range(len(bounds)):
        row, top, total = bounds[e], -np.inf, 0.0
        for a in range(len(row)):
            top = max(top, row[a])
        reach = max(softness * (top - lows[e]), 1e-300)
        for a in range(len(row)):
            row[a] = max(reach - (top - row[a]), 0.0)
            total += row[a]
        for a in range(len(row)):
            row[a] /= total


@compiled
def mixed_values(edges: Edges, shares: Entries, values: Floats, chosen: Ints, actions: Ints, out: Floats) -> None:
    """Each chosen edge's bound for one action, if the points had these values."""
    for i in range(len(chosen)):
        e, a = chosen[i], actions[i]
        out[i] = edges.constant[e, a]
        for k in range(edges.first[e, a], edges.first[e, a] + edges.length[e, a]):
            out[i] += shares.weight[k] * values[shares.index[k]]


@compiled
def edge_beliefs(
    layout: Layout,
    beliefs: Beliefs,
    weights: Entries,
    sources: Ints,
    branches: Ints,
    scratch: Floats,
    groups: Ints,
    masses: Floats,
    rows: Floats,
) -> None:
    """The belief at each edge, its group, and its mass before it was divided by that."""
    for e in range(len(sources)):
        row = rows[e]
        groups[e] = edge_target(layout, beliefs, weights, sources[e], branches[e], scratch, row)
        size, mass = len(states_of(layout, groups[e])), 0.0
        for place in range(size):
            mass += row[place]
        masses[e] = mass
        for place in range(size if mass > 0.0 else 0):
            row[place] /= mass


@compiled
def corner_bounds(
    layout: Layout,
    corners: Corners,
    beliefs: Beliefs,
    weights: Entries,
    groups: Ints,
    rows: Floats,
    scratch: Floats,
    out: Floats,
) -> None:
    """The bound of the empty mixture at each row, for each action."""
    for e in range(len(groups)):
        remainder_cost(
            layout, corners, beliefs, weights, groups[e], rows[e], groups[:0], scratch[:0], 0.0, scratch, out[e]
        )


@compiled
def copy_mixtures(first: Ints, length: Ints, factors: Floats, shares: Entries, out: Entries, moved: Ints) -> int:
    """Copy each edge's distinct mixtures, times its factor, and note where they went. Returns the length of `out`."""
    end = 0
    for e in range(len(first)):
        for a in range(first.shape[1]):
            moved[e, a] = NONE
            for earlier in range(a):
                if first[e, earlier] == first[e, a] and length[e, earlier] == length[e, a]:
                    moved[e, a] = moved[e, earlier]
            if moved[e, a] == NONE:
                moved[e, a] = end
                for k in range(first[e, a], first[e, a] + length[e, a]):
                    out.index[end], out.weight[end] = shares.index[k], factors[e] * shares.weight[k]
                    end += 1
    return end


@compiled
def mark_needed(rules: Rules, edges: Edges, shares: Entries, found: Ints, count: int, is_found: Ints) -> None:
    """`found` begins with `count` marked points, and has room for all. Mark those that their rules name."""
    position = 0
    while position < count:
        j = found[position]
        position += 1
        for a in range(-1, rules.first_edge.shape[1]):
            first, length = (rules.own_edge[j], 1) if a < 0 else (rules.first_edge[j, a], rules.edge_count[j, a])
            for e in range(first, first + length):
                for following in range(edges.first.shape[1]):
                    for k in shares.index[edges.first[e, following] :][: edges.length[e, following]]:
                        if not is_found[k]:
                            is_found[k] = 1
                            found[count] = k
                            count += 1
