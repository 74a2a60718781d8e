"""The point-based backup, and the walks that find beliefs for it. None of this is trusted.

the new node at b:  a = argmax of  b . r(a) + sum over o of max over shelved v of  b M(a, o) v
"""

from typing import NamedTuple

import numpy as np

from exactpomdp.geometry.filter.compiling import Floats, Ints, compiled, internal
from exactpomdp.solvers.point_based.arrays import NONE, Singles
from exactpomdp.solvers.point_based.layout import Layout, branches_of, follow, group_after, states_of
from exactpomdp.solvers.point_based.outward import Nodes, Rounding, plan_vector
from exactpomdp.solvers.point_based.shelves import Shelves, members_of, multiply, shelve

_SINGLE_NOISE = 1e-6  # of a product: members this close to the best are compared again in double precision


class Envelope(NamedTuple):
    """The lower bound: at each belief, the best of the shelved nodes."""

    nodes: Nodes
    values: Floats
    shelves: Shelves


class Scratch(NamedTuple):
    after: Floats
    places: Ints
    products: Singles
    links: Ints


def scratch_for(envelope: Envelope, width: int, most_branches: int, more: int = 0) -> Scratch:
    products = np.empty(envelope.shelves.length.max() + more, np.float32)
    return Scratch(np.empty(width), np.empty(width, np.int64), products, np.empty(most_branches, np.int64))


@internal
def best_node(envelope: Envelope, group: int, belief: Floats, scratch: Scratch) -> tuple[int, float]:
    """The node and its value. The belief has exactly the group's length."""
    members, products = members_of(envelope.shelves, group), scratch.products
    multiply(envelope.shelves, group, belief, scratch.places, products)
    top = products[0]
    for k in range(len(members)):
        if products[k] > top:
            top = products[k]
    cut = top - np.float32(_SINGLE_NOISE) * abs(top)
    best, most = members[0], -np.inf
    for k in range(len(members)):
        if products[k] >= cut:
            vector, value = envelope.values[envelope.nodes.first_value[members[k]] :], 0.0
            for place in range(len(belief)):
                value += belief[place] * vector[place]
            if value > most:
                best, most = members[k], value
    return best, most


@internal
def look_ahead(layout: Layout, envelope: Envelope, group: int, belief: Floats, a: int, scratch: Scratch) -> float:
    """The action's value. Its best links are left in the scratch."""
    states, value = states_of(layout, group), 0.0
    for place in range(len(states)):
        value += belief[place] * layout.rewards[a, states[place]]
    first, end = branches_of(layout, group, a)
    for branch in range(first, end):
        following = group_after(layout, group, branch)
        after = scratch.after[: len(states_of(layout, following))]
        is_possible = follow(layout, branch, belief, after) > 0.0
        if not is_possible:  # from this belief, but the vector should serve others too
            for place in range(len(after)):
                after[place] = 1.0
        scratch.links[branch - first], worth = best_node(envelope, following, after, scratch)
        if is_possible:
            value += worth
    return value


class Batch(NamedTuple):
    """Beliefs, and the node that is proposed for each. Rows are as long as the longest need be."""

    group: Ints
    belief: Floats
    action: Ints  # NONE leaves the choice to the backup
    links: Ints
    vector: Floats


@compiled
def back_up(layout: Layout, envelope: Envelope, batch: Batch, rounding: Rounding, scratch: Scratch) -> None:
    for i in range(len(batch.group)):
        group, given, links, most = batch.group[i], batch.action[i], batch.links[i], -np.inf
        for a in range(len(layout.rewards)):
            if given < 0 or given == a:
                value = look_ahead(layout, envelope, group, batch.belief[i], a, scratch)
                if batch.action[i] == NONE or not value <= most:
                    batch.action[i], most = a, value
                    for k in range(len(links)):
                        links[k] = scratch.links[k]
        plan_vector(layout, group, batch.action[i], links, envelope.nodes, envelope.values, rounding, batch.vector[i])


@compiled
def admit(
    layout: Layout, envelope: Envelope, candidates: Ints, witnesses: Floats, margin: float, scratch: Scratch, best: Ints
) -> None:
    """Shelve each candidate that beats the envelope at its witness. `best` gets the best node there."""
    for i in range(len(candidates)):
        n = candidates[i]
        group = envelope.nodes.group[n]
        belief = witnesses[envelope.nodes.first_value[n] :][: len(states_of(layout, group))]
        vector, value = envelope.values[envelope.nodes.first_value[n] :][: len(belief)], 0.0
        for place in range(len(belief)):
            value += belief[place] * vector[place]
        best[i], most = best_node(envelope, group, belief, scratch)
        if value > most + margin:
            shelve(envelope.shelves, group, n, vector)
            best[i] = n


@compiled
def heights(
    layout: Layout, envelope: Envelope, groups: Ints, beliefs: Floats, scratch: Scratch, best: Ints, values: Floats
) -> None:
    for i in range(len(groups)):
        belief = beliefs[i, : len(states_of(layout, groups[i]))]
        best[i], values[i] = best_node(envelope, groups[i], belief, scratch)


@internal
def _draw(weights: Floats, chance: float) -> int:
    total = 0.0
    for k in range(len(weights)):
        total += weights[k]
    left, drawn = chance * total, 0
    for k in range(len(weights)):
        if weights[k] > 0.0 and left >= 0.0:
            drawn = k
            left -= weights[k]
    return drawn


FOLLOW, KNOWING = -1, -2  # in place of an action: that of the best node, and the best if the true state were known


@compiled
def walk(
    layout: Layout,
    envelope: Envelope,
    ceiling: Floats,
    moves: Ints,
    chances: Floats,
    groups: Ints,
    beliefs: Floats,
    scratch: Scratch,
) -> None:
    """Fill in the beliefs of some runs, by step and then run, from those of the first step. NONE marks an end."""
    for run in range(groups.shape[1]):
        place = _draw(beliefs[0, run, : len(states_of(layout, groups[0, run]))], chances[0, run])
        for step in range(1, len(groups)):
            group, a = groups[step - 1, run], moves[step, run]
            states, level = states_of(layout, group), group // layout.region_count
            belief = beliefs[step - 1, run, : len(states)]
            if a == FOLLOW:
                a = envelope.nodes.action[best_node(envelope, group, belief, scratch)[0]]
            elif a == KNOWING:
                a, values = 0, ceiling[level, states[place]]
                for option in range(len(values)):
                    if values[option] > values[a]:
                        a = option
            branch, place = _move(layout, group, a, place, chances[step, run])
            if branch == NONE:
                break
            following = group_after(layout, group, branch)
            after = beliefs[step, run, : len(states_of(layout, following))]
            mass = follow(layout, branch, belief, after)
            if not mass > 1e-200:
                break
            for k in range(len(after)):
                after[k] = after[k] / mass if after[k] > 1e-30 * mass else 0.0
            groups[step, run] = following


@internal
def _move(layout: Layout, group: int, a: int, place: int, chance: float) -> tuple[int, int]:
    """Draw a branch and the place arrived in."""
    first, end = branches_of(layout, group, a)
    total, drawn, arrival = 0.0, NONE, 0
    for k in range(layout.first_entry[first], layout.first_entry[end]):
        if layout.source[k] == place:
            total += layout.weight[k]
    left = chance * total
    for branch in range(first, end):
        for k in range(layout.first_entry[branch], layout.first_entry[branch + 1]):
            if layout.source[k] == place and left >= 0.0:
                drawn, arrival = branch, np.int64(layout.arrival[k])  # type: ignore[assignment]
                left -= layout.weight[k]
    return drawn, arrival


@compiled
def mark_reachable(nodes: Nodes, link_counts: Ints, links: Ints, found: Ints, count: int, is_found: Ints) -> None:
    """`found` begins with `count` marked nodes, and has room for all."""
    position = 0
    while position < count:
        n = found[position]
        position += 1
        for m in links[nodes.first_link[n] : nodes.first_link[n] + link_counts[n]]:
            if not is_found[m]:
                is_found[m] = 1
                found[count] = m
                count += 1
