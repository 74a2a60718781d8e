"""The gate between the search and the results. Whatever arrays come in, the bounds that go out are true.

    a node's vector    v  <=  r(a) + sum over o of M(a, o) v_link(o)
    a point's value    q(a)  >=  b . r(a) + sum over o of max over a' of (a mixture's bound on Q(b M(a, o), a'))

These are the kernel's rules for `policy-bound` and `point-bound`. They are checked with the outward rounding of
`outward.py`, so what passes here passes there. Numbers that just miss are moved to the safe side until they pass.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from operator import mul
from typing import NamedTuple

import numpy as np

from exactpomdp.clock import checkpoint
from exactpomdp.errors import UnprovedError
from exactpomdp.geometry.filter.compiling import Floats, Ints
from exactpomdp.model.belief import Belief
from exactpomdp.solvers.point_based import outward
from exactpomdp.solvers.point_based.arrays import NONE, Entries, Flags, spanned, starts, take
from exactpomdp.solvers.point_based.layout import FloatProblem, Root
from exactpomdp.solvers.point_based.outward import Beliefs, Corners, Edges, Nodes, Rounding, Rules
from exactpomdp.values.bounds import Height

WEIGHT_BITS = 52  # a point's weights are multiples of 2^-52
_LARGEST = 2.0**100  # no float that passes is larger, so nothing overflows, and underflow stays below the grid
_ATTEMPTS = 220
_ATTEMPTS_BEFORE_HARM = 20
_ATTEMPTS_BETWEEN_SHIFTS = 50


def _require(holds: bool | np.bool_, what: str) -> None:
    if not holds:
        raise UnprovedError(f"the bounds could not be proved in floating point: {what}")


def _are_within(numbers: Ints | Floats, least: float, most: float) -> bool:
    """False if any is not a number."""
    return bool(np.all((least <= numbers) & (numbers <= most)))


def _require_types(wholes: Sequence[Ints], reals: Sequence[Floats], flags: Sequence[Flags] = ()) -> None:
    """In any other type the arithmetic would wrap or round in ways that `outward.py` does not allow for."""
    for arrays, expected in (wholes, np.int64), (reals, np.float64), (flags, np.bool_):
        _require(all(array.dtype == expected for array in arrays), "types")


def _are_multiples(numbers: Floats, bits: int) -> bool:
    scaled = np.ldexp(numbers, bits)
    return bool(np.all(scaled == np.floor(scaled)))


def settled(problem: FloatProblem, step: Callable[[Floats], Floats], guess: Floats, harmless: float = 0.0) -> Floats:
    """Multiples of the grid, near the guess, with x >= step(x) in every entry.

    Raising every entry is the quickest way there. If that would take more than `harmless`, only those that miss are
    raised at first: a catastrophe's entry can miss, by rounding alone, by more than the others are worth.
    """
    x, cushion, next_shift, error = guess, 0.0, 0, Rounding.of(problem).error
    for attempt in range(_ATTEMPTS):
        checkpoint()
        _require(_are_within(x, -_LARGEST, _LARGEST), "a value is too large")
        x = np.ceil(x / problem.grid) * problem.grid
        needed = step(x)
        if np.all(needed <= x):
            return x
        # Raising every entry by k raises each right-hand side by about the contraction factor times k.
        wanted = max(2 * float(np.max(needed - x)), 2 * cushion)
        may_shift = wanted * problem.effective_horizon <= harmless or attempt >= _ATTEMPTS_BEFORE_HARM
        if may_shift and attempt >= next_shift:
            cushion, next_shift = wanted, attempt + _ATTEMPTS_BETWEEN_SHIFTS
            x = x + cushion * problem.effective_horizon
        else:
            x = np.where(needed > x, needed + np.maximum(cushion, error * np.abs(needed)), x)
    raise UnprovedError("the bounds could not be proved in floating point: the discount is too close to 1")


def _height(problem: FloatProblem, part: Belief, values: Floats) -> Height:
    """In exact arithmetic. There is a value for each of the part's states."""
    entries = problem.whole(values)
    total, size = sum(map(mul, part.weights, entries)), sum(map(mul, part.weights, map(abs, entries)))
    return Height(total * problem.grid_unit / part.scale, size * problem.grid_unit / part.scale)


# The lower bound


class Graph(NamedTuple):
    """Nodes, with their links and values laid end to end. Only the values of *stated* nodes are looked at."""

    group: Ints
    action: Ints
    is_stated: Flags
    links: Ints
    values: Floats


@dataclass(frozen=True)
class ProvedPolicy:
    """Each node of the graph earns at least its values."""

    problem: FloatProblem
    graph: Graph
    nodes: Nodes

    def height(self, n: int, root: Root) -> Height:
        """What node n is proved to earn from the root."""
        _require(0 <= n < len(self.graph.group) and self.graph.group[n] == root.group, "a first node")
        part = self.problem.by_place(root)
        return _height(self.problem, part, self.graph.values[self.nodes.first_value[n] + np.array(part.states)])


def numbered_nodes(problem: FloatProblem, graph: Graph) -> Nodes:
    """Refuses a graph that is not of the problem's shape."""
    count = len(graph.group)
    _require_types([graph.group, graph.action, graph.links], [graph.values], [graph.is_stated])
    _require(len(graph.action) == len(graph.is_stated) == count, "nodes")
    _require(_are_within(graph.group, problem.first_group, problem.group_count - 1), "groups")
    _require(_are_within(graph.action, 0, problem.action_count - 1), "actions")
    first_branches, link_counts = problem.branch_spans(graph.group, graph.action)
    sizes = problem.sizes(graph.group)
    _require(len(graph.links) == link_counts.sum() and len(graph.values) == sizes.sum(), "lengths")
    _require(_are_within(graph.links, 0, count - 1), "links")

    owners = np.repeat(np.arange(count), link_counts)
    expected = problem.groups_after(graph.group[owners], spanned(first_branches, link_counts))
    _require(np.array_equal(graph.group[graph.links], expected), "a link leads to another group")
    is_grounded = graph.is_stated[graph.links] | (~graph.is_stated[owners] & (graph.links < owners))
    _require(is_grounded.all() and not (problem.horizon and graph.is_stated.any()), "a cycle has no stated values")
    return Nodes(graph.group, graph.action, starts(link_counts), starts(sizes))


def prove_policy(problem: FloatProblem, graph: Graph, harmless: float = 0.0) -> ProvedPolicy:
    nodes, rounding = numbered_nodes(problem, graph), Rounding.of(problem)
    values, row = graph.values.copy(), np.empty(problem.widest)
    stated = np.flatnonzero(graph.is_stated)
    positions = spanned(nodes.first_value[stated], problem.sizes(graph.group[stated]))
    earned = np.empty_like(values)

    def negated_step(losses: Floats) -> Floats:
        values[positions] = -losses
        outward.plan_vectors(problem.layout, nodes, graph.links, stated, values, rounding, earned, row)
        return -earned[positions]

    values[positions] = -settled(problem, negated_step, -values[positions], harmless)
    derived = np.flatnonzero(~graph.is_stated)
    outward.plan_vectors(problem.layout, nodes, graph.links, derived, values, rounding, values, row)
    _require(_are_within(values, -_LARGEST, _LARGEST), "a value is too large")
    return ProvedPolicy(problem, graph._replace(values=values), nodes)


# The upper bound


def informed(problem: FloatProblem, sign: int, after: Floats, rounding: Rounding) -> Floats:
    """One step of the fast informed bound, by state and action. The rewards are multiplied by `sign`."""
    layout, out = problem.layout, np.empty((len(after), problem.action_count))
    rewards, sums = sign * layout.rewards, np.empty(after.shape[1])
    outward.informed_step(layout, problem.partition_size, rewards, after, rounding, out, sums)
    return out


def worst_loss(problem: FloatProblem, after: Floats, rounding: Rounding) -> Floats:
    """One step of the negated floor, as a column."""
    loss: Floats = informed(problem, -1, after, rounding).max(axis=1, keepdims=True)
    return loss


def prove_corners(problem: FloatProblem, ceiling: Floats, floor: Floats) -> Corners:
    """For the infinite horizon, from a guess at each."""
    rounding = Rounding.of(problem)
    _require_types([], [ceiling, floor])
    _require(ceiling.shape == problem.layout.rewards.T.shape and floor.shape == (len(ceiling),), "corners")
    loss = settled(problem, lambda x: worst_loss(problem, x, rounding), -floor.reshape(-1, 1))
    ceiling = settled(problem, lambda x: np.maximum(informed(problem, 1, x, rounding), -loss), ceiling)
    return Corners(ceiling[np.newaxis], -loss.reshape(1, -1))


def finite_corners(problem: FloatProblem) -> Corners:
    rounding = Rounding.of(problem)
    ceiling = np.zeros((problem.level_count, problem.dynamics.state_count, problem.action_count))
    loss = np.zeros((problem.level_count, problem.dynamics.state_count, 1))
    for level in range(1, problem.level_count):
        checkpoint()
        loss[level] = worst_loss(problem, loss[level - 1], rounding)
        ceiling[level] = np.maximum(informed(problem, 1, ceiling[level - 1], rounding), -loss[level])
    _require(_are_within(ceiling, -_LARGEST, _LARGEST) and _are_within(loss, -_LARGEST, _LARGEST), "corners")
    return Corners(ceiling, -loss[:, :, 0])


class PointSet(NamedTuple):
    """Edge j is point j's own. Then come the branches of each action that is backed up, point by point."""

    group: Ints
    length: Ints
    weights: Entries
    q: Floats
    is_backed_up: Flags  # by point and action
    first_share: Ints  # by edge and action
    share_count: Ints
    shares: Entries  # multiples of 2^-share_bits
    share_bits: int


@dataclass(frozen=True)
class ProvedPoints:
    """No Q-value at a point is above its q."""

    problem: FloatProblem
    corners: Corners
    points: PointSet
    beliefs: Beliefs

    def weights(self, j: int) -> dict[int, int]:
        """By place, in units of 2^-WEIGHT_BITS."""
        span = slice(self.beliefs.first[j], self.beliefs.first[j] + self.beliefs.length[j])
        places, weights = take(self.points.weights, span)
        return dict(zip(places.tolist(), np.ldexp(weights, WEIGHT_BITS).astype(np.int64).tolist()))

    def floor_height(self, root: Root) -> Height:
        """What every policy earns from the root."""
        return _height(self.problem, root.part, self.corners.floor[-1, list(root.part.states)])

    def share(self, root: Root) -> int:
        """How much of its point stands for the root, in units of 2^-share_bits."""
        return int(root.part.mass * 2**self.points.share_bits)

    def q_bounds(self, j: int, root: Root) -> list[Fraction]:
        """The bound on each Q-value at the root from the mixture of point j alone, in exact arithmetic."""
        problem, bits, share = self.problem, self.points.share_bits, self.share(root)
        _require(0 <= j < len(self.points.group) and self.points.group[j] == root.group, "a first point")
        level, region = divmod(root.group, len(problem.regions))
        part = problem.by_place(root)
        # The remainders and the totals are over this.
        denominator = part.scale << (bits + WEIGHT_BITS)
        remainders = {place: weight << (bits + WEIGHT_BITS) for place, weight in zip(part.states, part.weights)}
        for place, weight in self.weights(j).items():
            remainders[place] = remainders.get(place, 0) - share * weight * part.scale

        totals = [(share * q * part.scale) << WEIGHT_BITS for q in problem.whole(self.points.q[j])]
        for place, remainder in remainders.items():
            s = problem.regions[region][place]
            charges = problem.whole(self.corners.ceiling[level, s])
            if remainder < 0:
                charges = problem.whole(self.corners.floor[level, s : s + 1]) * len(totals)
            totals = [total + remainder * charge for total, charge in zip(totals, charges)]
        return [total * problem.grid_unit / denominator for total in totals]


def _numbered_beliefs(problem: FloatProblem, points: PointSet) -> Beliefs:
    """Refuses points that are not of the problem's shape."""
    count, (places, weights) = len(points.group), points.weights
    _require_types([points.group, points.length, places], [weights, points.q], [points.is_backed_up])
    _require(points.q.shape == points.is_backed_up.shape == (count, problem.action_count), "points")
    _require(_are_within(points.group, problem.first_group, problem.group_count - 1), "groups")
    _require(len(points.length) == count and _are_within(points.length, 1, problem.widest), "lengths")
    _require(len(places) == len(weights) == points.length.sum(), "lengths")
    first = starts(points.length)
    is_rising = np.diff(places, prepend=NONE) > 0
    is_rising[first] = places[first] >= 0
    _require(is_rising.all() and np.all(places[first + points.length - 1] < problem.sizes(points.group)), "places")
    _require(_are_within(weights, 2.0**-WEIGHT_BITS, 2) and _are_multiples(weights, WEIGHT_BITS), "weights")
    return Beliefs(points.group, first, points.length)


def _require_mixtures(problem: FloatProblem, points: PointSet, edge_count: int) -> None:
    first, lengths, (named, shares) = points.first_share, points.share_count, points.shares
    _require_types([first, lengths, named], [shares])
    _require(first.shape == lengths.shape == (edge_count, problem.action_count), "edges")
    _require(_are_within(lengths, 0, problem.widest + outward.MAX_MIXTURE), "a mixture is too long")
    _require(_are_within(first, 0, len(shares)) and np.all(first + lengths <= len(shares)), "spans")
    _require(len(named) == len(shares) and _are_within(named, 0, len(points.group) - 1), "a mixture's points")
    _require(0 <= points.share_bits <= WEIGHT_BITS, "shares")
    _require(_are_within(shares, 0, 1024) and _are_multiples(shares, points.share_bits), "shares")


def prove_points(problem: FloatProblem, corners: Corners, points: PointSet, harmless: float = 0.0) -> ProvedPoints:
    """`corners` must come from this file."""
    layout, rounding, beliefs = problem.layout, Rounding.of(problem), _numbered_beliefs(problem, points)
    everyone = np.arange(len(points.group))
    owners, actions = np.nonzero(points.is_backed_up)
    first_branches, branch_counts = problem.branch_spans(points.group[owners], actions)
    sources = np.concatenate([everyone, np.repeat(owners, branch_counts)])
    branches = np.concatenate([np.full(len(everyone), NONE), spanned(first_branches, branch_counts)])
    _require_mixtures(problem, points, len(sources))

    shape = points.q.shape
    rules = Rules(everyone, np.full(shape, NONE), np.zeros(shape, np.int64), np.zeros(shape), np.zeros(shape[0]))
    rules.first_edge[owners, actions] = len(everyone) + starts(branch_counts)
    rules.edge_count[owners, actions] = branch_counts
    outward.weigh_points(layout, corners, beliefs, points.weights, everyone, rounding.error, rules.reward, rules.least)
    edges = Edges(np.ones(len(sources)), points.first_share, points.share_count, np.empty(points.first_share.shape))
    scratch, costs = np.empty((2, problem.widest)), np.empty(problem.action_count)
    is_lawful = outward.charge_edges(
        layout,
        corners,
        beliefs,
        points.weights,
        sources,
        branches,
        edges,
        points.shares,
        rounding.error,
        scratch,
        costs,
    )
    _require(is_lawful, "a mixture names a point of another group, or its own point")

    def step(q: Floats) -> Floats:
        needed = np.empty(shape)
        outward.point_bounds(rules, edges, points.shares, everyone, q, rounding, needed)
        return needed

    guess = points.q
    if problem.horizon is not None:  # each q then follows from those of lower levels and earlier points
        guess, in_turn = np.zeros(shape), np.argsort(points.group, kind="stable")
        outward.point_bounds(rules, edges, points.shares, in_turn, guess, rounding, guess)
    return ProvedPoints(problem, corners, points._replace(q=settled(problem, step, guess, harmless)), beliefs)
