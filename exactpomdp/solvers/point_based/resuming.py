"""Going on from the proofs of an earlier run on the same problem, or on one that differs only slightly in its numbers.

They are not trusted, and are proved again like anything else. This file only sees that they are of the problem's shape.
"""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from exactpomdp.clock import checkpoint, timely
from exactpomdp.errors import InputError, UnprovedError
from exactpomdp.geometry.filter.compiling import Ints
from exactpomdp.solvers.point_based.arrays import NONE, Entries
from exactpomdp.solvers.point_based.layout import FloatProblem
from exactpomdp.solvers.point_based.points import Points
from exactpomdp.solvers.point_based.proved import Graph, numbered_nodes
from exactpomdp.values.proofs import Mixture, Point, PointProof, PolicyProof

_BATCH = 512  # points


def _unfit() -> InputError:
    return InputError("the saved bounds do not fit this problem: they were changed, or not written by this command")


def _ratio(numerator: int, unit: Fraction) -> float:
    """The numerator times the unit, whatever their sizes."""
    return numerator * unit.numerator / unit.denominator


def graph_of_proof(problem: FloatProblem, proof: PolicyProof) -> Graph | None:
    """None if it was not made for these regions, and does not happen to fit them."""
    try:
        return _graph(problem, proof)
    except (IndexError, OverflowError, UnprovedError):
        if list(map(list, proof.supports)) == problem.regions:
            raise _unfit() from None
        return None


def _graph(problem: FloatProblem, proof: PolicyProof) -> Graph:
    numbers = {tuple(states): region for region, states in enumerate(problem.regions)}
    regions = [numbers.get(tuple(support), NONE) for support in proof.supports]
    unit = 1 / (proof.unit * problem.reward_unit)
    groups, links = list[int](), list[int]()
    actions, is_stated, values = [], [], []
    for node in timely(proof.nodes):
        level = 0
        if problem.horizon is not None:
            level = 1 + (groups[node.successors[0]] // len(problem.regions) if node.successors else 0)
        region = regions[node.support]
        groups.append(NONE if region == NONE else level * len(problem.regions) + region)
        actions.append(node.action)
        is_stated.append(node.is_stated)
        links += node.successors
        values += [_ratio(x, unit) for x in node.vector] or [0.0] * len(proof.supports[node.support])
    graph = Graph(np.array(groups), np.array(actions), np.array(is_stated), np.array(links, np.int64), np.array(values))
    numbered_nodes(problem, graph)
    return graph


def restore_points(points: Points, roots: Ints, proof: PointProof) -> None:
    """`points` must hold only its units and roots."""
    saved = list(timely(proof.points))
    try:
        numbers = _add_points(points, roots, saved, proof)
        _add_mixtures(points, numbers, saved, proof)
    except (IndexError, OverflowError, ValueError, ZeroDivisionError):
        raise _unfit() from None


def _add_points(points: Points, roots: Ints, saved: Sequence[Point], proof: PointProof) -> Ints:
    """Returns each saved point's number.

    Roots and units are there already. One stands for a single saved point, and for none that has mixtures of its own,
    since those may name only earlier points.
    """
    problem = points.problem
    homes = {s: region for region in range(problem.partition_size) for s in problem.regions[region]}
    wider = [(region, set(problem.regions[region])) for region in range(problem.partition_size, len(problem.regions))]
    numbers, taken_units = np.full(len(saved), NONE), set[int]()
    for root, mixtures in zip(roots, proof.first):
        if mixtures and not saved[mixtures[0].points[0]].mixtures:
            numbers[mixtures[0].points[0]] = root
    for first in range(0, len(saved), _BATCH):
        checkpoint()
        batch = saved[first : first + _BATCH]
        groups, rows = np.empty(len(batch), np.int64), np.zeros((len(batch), problem.widest))
        for i, point in enumerate(batch):
            holders = {homes[s] for s in point.states}
            region, *_ = holders if len(holders) == 1 else [k for k, states in wider if states >= set(point.states)]
            places = np.searchsorted(problem.regions[region], point.states)
            groups[i] = point.level * len(problem.regions) + region
            rows[i, places] = [weight / proof.first_scale for weight in point.weights]
            is_like_a_unit = len(places) == 1 and not point.mixtures and points.first_unit[groups[i]] != NONE
            if is_like_a_unit and numbers[first + i] == NONE:
                number = int(points.first_unit[groups[i]] + places[0])
                numbers[first + i] = NONE if number in taken_units else number
                taken_units.add(number)
        if not np.all(
            (np.abs(rows.sum(axis=1) - 1) < 1e-6) & (problem.first_group <= groups) & (groups < problem.group_count)
        ):
            raise _unfit()
        new = np.flatnonzero(numbers[first : first + _BATCH] == NONE)
        own = points.bare_edges(groups[new], np.ones(len(new)), rows[new])
        numbers[first + new] = points.add(groups[new], rows[new], own)

    unit = 1 / (proof.unit * proof.first_scale * problem.reward_unit)
    points.q[numbers] = [[_ratio(q, unit) for q in point.q] for point in timely(saved)]
    return numbers


def _add_mixtures(points: Points, numbers: Ints, saved: Sequence[Point], proof: PointProof) -> None:
    listed: dict[int, Sequence[Mixture]] = {}  # by edge
    for first in range(0, len(saved), _BATCH):
        checkpoint()
        batch = range(first, min(first + _BATCH, len(saved)))
        pairs = [(j, a, backup) for j in batch for a, backup in enumerate(saved[j].backups) if backup is not None]
        chosen, actions = numbers[[j for j, _, _ in pairs]], np.array([a for _, a, _ in pairs], np.int64)
        edges = points.expand(chosen, actions)
        observations = points.problem.layout.observation[points.edge_notes.rows.branch[edges]]
        owners = np.repeat(np.arange(len(pairs)), points.rules.rows.edge_count[chosen, actions])
        for e, o, owner in zip(edges.tolist(), observations.tolist(), owners.tolist()):
            listed[e] = pairs[owner][2].get(o, [])
        listed.update((int(points.rules.rows.own_edge[numbers[j]]), saved[j].mixtures) for j in batch)

    # A certificate does not say which mixture serves which action, so each is offered to all.
    for position in range(max(map(len, listed.values()), default=0)):
        checkpoint()
        chosen = np.array([e for e, mixtures in listed.items() if len(mixtures) > position], np.int64)
        mixtures = [listed[e][position] for e in chosen.tolist()]
        lengths = np.array([len(mixture.points) for mixture in mixtures], np.int64)
        named = numbers[np.fromiter((k for mixture in mixtures for k in mixture.points), np.int64)]
        shares = np.fromiter((share for mixture in mixtures for share in mixture.shares), float) / proof.share_unit
        if not points.offer_mixtures(chosen, lengths, Entries(named, shares)):
            raise _unfit()
