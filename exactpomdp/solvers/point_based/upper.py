"""The search for a low upper bound. It is not trusted: `proved.py` judges the points that it proposes.

Each round solves for q with the mixtures fixed, and finds the flows (`flows.py`). An edge's *score* is its flow times
its loss. The edges with the highest scores get better mixtures and then, if their scores stay high, points of their
own. The edges of those points are treated alike, for a few waves.
"""

import time
from concurrent.futures import Executor
from functools import partial

import numpy as np

from exactpomdp.clock import checkpoint
from exactpomdp.geometry import workers
from exactpomdp.geometry.filter.compiling import Floats, Ints
from exactpomdp.solvers.point_based import flows, interpolation
from exactpomdp.solvers.point_based.arrays import (
    NONE,
    Entries,
    Flags,
    batches,
    copied,
    largest,
    no_entries,
    spanned,
    take,
)
from exactpomdp.solvers.point_based.interpolation import Cloud, Requests
from exactpomdp.solvers.point_based.iteration import fixed_point
from exactpomdp.solvers.point_based.layout import FloatProblem, Layout
from exactpomdp.solvers.point_based.outward import Corners
from exactpomdp.solvers.point_based.points import Points
from exactpomdp.solvers.point_based.pool import Pool
from exactpomdp.solvers.point_based.proved import WEIGHT_BITS, PointSet

_GROWTH = 0.015  # of the points, in one wave. Small steps waste less on points that nearly repeat each other.
_WAVES = 3
_SOFTNESS = 0.06  # of the gap: an action that is this close to the highest shares its flow, since it is next in line
_TOLERANCE = 0.04  # of the width, spread over the effective horizon: how near to its optimum a mixture must come
_TASK = 12_000  # edges times places


def _improve_edges(
    layout: Layout, cloud: Cloud, shares: Entries, asked: Requests, row_length: int
) -> tuple[Requests, Entries]:
    """One task. It may run in another process."""
    asked = copied(asked)
    work = interpolation.workspace(row_length, len(layout.rewards), cloud.shelves.length.max())
    found = no_entries(len(asked.source) * row_length * interpolation.MOST_PROGRAMS)
    length = interpolation.improve_edges(layout, cloud, shares, asked, work, found)
    return asked, copied(take(found, slice(length)))


class UpperSearch:
    """`width` is always that of the bounds so far, against which gains and errors are measured."""

    def __init__(self, problem: FloatProblem, corners: Corners, pool: Pool, executor: Executor | None) -> None:
        self.problem, self.points = problem, Points(problem, corners)
        self._pool, self._executor = pool, executor
        self._random = np.random.default_rng(0)
        self._new_edges = 0
        self._round_seconds = 0.0
        self._shares_kept = 0
        self._stakes = np.ones(0)  # by point: its flow times its gap
        self.loss = np.inf  # how much of the width comes from mixing. The rest is the lower bound's.
        self.most_edges = np.inf  # beyond this, rounds only improve the mixtures
        if problem.can_lose_track:
            self.points.add_units(np.arange(problem.first_group, problem.group_count))
        self._unit_count = len(self.points)
        self.roots = np.empty(0, np.int64)
        self.add_roots(problem)

    def add_roots(self, problem: FloatProblem) -> None:
        """The problem's roots must begin with those that are known."""
        self.problem, points = problem, self.points
        groups, rows = problem.root_groups[len(self.roots) :], problem.root_rows[len(self.roots) :]
        own = points.bare_edges(groups, np.ones(len(groups)), rows)
        self.roots = np.concatenate([self.roots, points.find_or_add(groups, rows, own)])
        self._extra_flow = np.zeros((len(self.roots), problem.action_count))

    def ask(self, roots: Ints, actions: Ints) -> None:
        """These Q-values matter even if they are not the best, so they are backed up and given flow of their own."""
        self._extra_flow[roots, actions] = 1 / 2
        points, actions = np.unique([self.roots[roots], actions], axis=1).reshape(2, -1)
        is_bare = self.points.rules.rows.first_edge[points, actions] == NONE
        self.points.expand(points[is_bare], actions[is_bare])

    def at_roots(self) -> Floats:
        values: Floats = self.points.q[self.roots].max(axis=1)
        return values

    def leads(self, count: int) -> tuple[Ints, Floats]:
        """The groups and beliefs of at most so many points, drawn by their stakes."""
        stakes, chosen = self._stakes, np.empty(0, np.int64)
        if 0 < stakes.sum() < np.inf:
            chosen = self._random.choice(len(stakes), count, p=stakes / stakes.sum())
        return self.points.own_beliefs(chosen)

    def loosest(self, count: int) -> Ints:
        """The points with the largest stakes, latest first, since those lie deepest."""
        return np.sort(largest(self._stakes, count))[::-1].copy()

    def point_set(self, width: float) -> tuple[PointSet, Ints]:
        """All that the roots rest on, and their points in it. Shares get just the digits that this width needs."""
        spread = np.ptp(self.points.corners.ceiling.max(axis=2)) + np.abs(self.at_roots()).max() + width
        bits = 20 + np.log2(self.problem.effective_horizon * spread / width)
        point_set, numbers = self.points.point_set(self.roots, int(np.clip(np.nan_to_num(bits), 30, WEIGHT_BITS)))
        return point_set, numbers[self.roots]

    def _deepest_first(self) -> Ints:
        """An order of the points in which each comes after most of those that it rests on."""
        if self.problem.horizon is None:
            return np.arange(len(self.points))[::-1].copy()
        return np.argsort(self.points.beliefs.rows.group, kind="stable")

    def solve(self, precision: float, seconds: float) -> None:
        points = self.points
        order = self._deepest_first()

        def step(q: Floats) -> Floats:
            q = q.copy()
            points.update(order, q)
            return q

        tolerance = precision / self.problem.effective_horizon
        points.q[:] = fixed_point(step, points.q, tolerance, points.rounding.wide, seconds)

    def improve(self, width: float) -> None:
        """One round."""
        began, points = time.monotonic(), self.points
        if len(points.shares) > 1.5 * self._shares_kept + 1000:
            self.roots = points.forget(self.roots)[self.roots]
            self._shares_kept, self._stakes = len(points.shares), np.ones(0)
        self.solve(1e-3 * width, self._round_seconds / 10)
        bounds = points.bounds(np.arange(len(points.edges)))
        self._point_lows(self.roots)  # brings them up to date
        gaps = np.abs(points.q.max(axis=1) - points.notes.rows.low)
        flow = self._flows(bounds, gaps, width)
        self._stakes = flow.sum(axis=1) * gaps
        notes, masses = points.edge_notes.rows, points.edges.rows.mass
        edge_flow = np.where(notes.action == NONE, 0, flow[notes.source, notes.action] * masses)

        count = min(int(_GROWTH * (len(points) - self._unit_count)) + 2, self.problem.batch_size)
        may_grow = len(points.edges) < self.most_edges
        chosen = self._refresh(edge_flow, bounds, count, may_grow, width)
        if may_grow:
            self._grow(chosen, edge_flow[chosen], flow, count, width)
        self._round_seconds = time.monotonic() - began

    def climb(self, count: int, width: float) -> None:
        """For a finite horizon: the beliefs with the highest stakes get points at every level, from the last step up.

        Rounds alone would not do, since the flow flees to whatever a deeper level has left loose.
        """
        problem, points = self.problem, self.points
        candidates = largest(self._stakes, min(20 * count, problem.batch_size))
        groups, rows = points.own_beliefs(candidates)
        regions = groups % len(problem.regions)
        _, first, positions = np.unique(problem.fingerprints(regions, rows), return_index=True, return_inverse=True)
        stakes = np.bincount(positions, self._stakes[candidates], len(first))
        chosen = first[largest(np.where(regions[first] < problem.partition_size, stakes, 0), count)]
        for level in range(2, problem.level_count):  # the corners are exact for the last step
            groups = level * len(problem.regions) + regions[chosen]
            own = points.bare_edges(groups, np.ones(len(groups)), rows[chosen])
            with_units = np.unique(groups[points.first_unit[groups] != NONE])
            units = spanned(points.first_unit[with_units], problem.sizes(with_units))
            targets = points.find_or_add(groups, rows[chosen], own)
            self._back_up_wholly(np.concatenate([targets, units]) if len(units) <= count else targets, width)

    def _back_up_wholly(self, chosen: Ints, width: float) -> None:
        points = self.points
        owners, actions = np.nonzero(points.rules.rows.first_edge[chosen] == NONE)
        points.expand(chosen[owners], actions)
        rules = take(points.rules.rows, chosen)
        self._seek_mixtures(spanned(rules.first_edge.ravel(), rules.edge_count.ravel()), width)
        points.update(chosen, points.q)

    def _refresh(self, edge_flow: Floats, bounds: Floats, count: int, may_grow: bool, width: float) -> Ints:
        """New mixtures for the edges with the highest scores, and for high ones that have not seen the newer points."""
        points, flowing = self.points, np.flatnonzero(edge_flow > 0)
        # A loss that is unknown or out of date can look like none, so those that could be largest are worked out.
        self._fresh_losses(flowing[points.edge_notes.rows.low_time[flowing] == NONE])
        gaps = bounds[flowing].max(axis=1) - points.edge_notes.rows.low[flowing]
        self._fresh_losses(flowing[largest(edge_flow[flowing] * np.abs(gaps), 16 * count)])
        scores = np.zeros(len(edge_flow))
        scores[flowing] = edge_flow[flowing] * self._losses(flowing, bounds[flowing])
        self.loss = float(scores.sum() / self.problem.root_masses.sum())
        staleness = 1 - points.edge_notes.rows.solve_time / points.clock
        effort = 2 * count + (2 * self._new_edges // 3 if may_grow else len(scores) // 20)
        chosen = np.union1d(largest(scores, 2 * count), largest(scores * staleness, effort))
        self._new_edges = 0
        self._seek_mixtures(chosen, width)
        return chosen

    def _grow(self, candidates: Ints, amounts: Floats, flow: Floats, count: int, width: float) -> None:
        """The first wave sets the score that the later ones must reach. `amounts` has the candidates' flows."""
        scores = amounts * self._fresh_losses(candidates)
        best = largest(scores, count)
        threshold = scores[best[-1]] if len(best) == count else 0.0
        self._expand_where_flowing(flow, threshold / 20, count, width)
        for _ in range(_WAVES):
            if len(best) == 0:
                return
            candidates, amounts = self._promote(candidates[best], amounts[best], width)
            scores = amounts * self._fresh_losses(candidates)
            best = largest(np.where(scores > threshold, scores, 0), count)

    def _flows(self, bounds: Floats, gaps: Floats, width: float) -> Floats:
        """By point and action, from the edges' bounds and the points' gaps."""
        points = self.points
        rules, edges = points.rules.rows, points.edges.rows
        choices = bounds.copy()
        flows.choose(choices, points.edge_notes.rows.low, _SOFTNESS)
        at_roots = points.q[self.roots]
        flows.choose(at_roots, points.notes.rows.low[self.roots], _SOFTNESS)
        waiting, flow = np.zeros(points.q.shape), np.zeros(points.q.shape)
        waiting[self.roots] = self.problem.root_masses[:, np.newaxis] * (at_roots + self._extra_flow)
        # A tiny flow still matters where the gap is large beside the width.
        gaps = gaps + width / 100
        whole = width * self.problem.root_masses.sum()
        order = self._deepest_first()[::-1].copy()
        least = whole / gaps / (100 * waiting.size)
        for _ in range(100):
            checkpoint()
            flows.push(rules, edges, points.shares.rows, order, choices, least, waiting, flow)
            if np.einsum("ja,j->", waiting, gaps) < whole / 10 or not waiting.sum() < 1e6:
                break
        return flow + waiting

    def _is_stale(self, times: Ints) -> Flags:
        """Whether the lower bound has moved on much since then."""
        return times < 0.8 * self._pool.clock

    def _point_lows(self, chosen: Ints) -> Floats:
        notes = self.points.notes.rows
        stale = np.unique(chosen[self._is_stale(notes.low_time[chosen])])
        notes.low[stale], notes.low_time[stale] = self._lows(stale, np.full(len(stale), NONE)), self._pool.clock
        return notes.low[chosen]

    def _lows(self, sources: Ints, branches: Ints) -> Floats:
        lows = np.empty(len(sources))
        for part in batches(len(sources), min(self.problem.batch_size, 1024)):
            groups, _, rows = self.points.beliefs_at(sources[part], branches[part])
            lows[part] = self._pool.heights(groups, rows)[1]
        return lows

    def _losses(self, chosen: Ints, bounds: Floats) -> Floats:
        """The lower bound stands in for the optimum, which is not known."""
        points, mixed, actions = self.points, np.empty(len(chosen)), bounds.argmax(axis=1)
        flows.mixed_values(points.edges.rows, points.shares.rows, points.notes.rows.low, chosen, actions, mixed)
        lows = points.edge_notes.rows.low[chosen]
        gaps = bounds[np.arange(len(chosen)), actions] - lows
        # An edge may keep a mixture that beats its own point. It must not then take every later turn.
        patience = 0.25 ** points.edge_notes.rows.promotions[chosen]
        losses: Floats = np.clip(mixed - lows, 0, np.maximum(gaps, 0)) * patience
        return losses

    def _fresh_losses(self, chosen: Ints) -> Floats:
        """The same, once the lower bounds that they rest on are up to date."""
        points, bounds = self.points, self.points.bounds(chosen)
        notes, edges, actions = points.edge_notes.rows, points.edges.rows, bounds.argmax(axis=1)
        stale = chosen[self._is_stale(notes.low_time[chosen])]
        notes.low[stale], notes.low_time[stale] = self._lows(notes.source[stale], notes.branch[stale]), self._pool.clock
        self._point_lows(points.shares.rows.index[spanned(edges.first[chosen, actions], edges.length[chosen, actions])])
        return self._losses(chosen, bounds)

    def _seek_mixtures(self, chosen: Ints, width: float) -> None:
        points = self.points
        edges, notes, shares = points.edges.rows, points.edge_notes.rows, points.shares.rows
        chosen = chosen[edges.mass[chosen] > 0]
        tolerances = _TOLERANCE * width / self.problem.effective_horizon / np.sqrt(edges.mass[chosen])
        _, first, length, constant = take(edges, chosen)
        asked = Requests(
            notes.source[chosen], notes.branch[chosen], tolerances, points.bounds(chosen), first, length, constant
        )
        problem, cloud, known = self.problem, points.cloud, len(shares.index)
        parts = list(batches(len(chosen), 1 + min(_TASK // problem.widest_after_a_step, 256)))
        tasks = [
            partial(_improve_edges, problem.layout, cloud, shares, take(asked, part), problem.widest) for part in parts
        ]
        for part, (answer, found) in zip(parts, workers.run(self._executor if len(tasks) > 1 else None, tasks)):
            # A task numbers its new shares from the end of those that it was shown.
            first = np.where(answer.first >= known, answer.first + len(points.shares) - known, answer.first)
            e = chosen[part]
            edges.first[e], edges.length[e] = np.where(answer.length > 0, first, 0), answer.length
            edges.constant[e] = answer.constant
            points.shares.append(found)
        notes.solve_time[chosen] = points.clock

    def _expand(self, chosen: Ints, actions: Ints, width: float) -> None:
        points = self.points
        edges = points.expand(chosen, actions)
        self._new_edges += len(edges)
        self._seek_mixtures(edges, width)
        points.update(np.unique(chosen), points.q)

    def _expand_where_flowing(self, flow: Floats, threshold: float, count: int, width: float) -> None:
        """Back up the actions whose flow comes to a bound that was only inherited."""
        points = self.points
        flow = np.where(points.rules.rows.first_edge == NONE, flow, 0)
        candidates = largest(flow.ravel(), 4 * count * self.problem.action_count)
        chosen, actions = np.divmod(candidates, self.problem.action_count)
        scores = flow[chosen, actions] * (points.q[chosen, actions] - self._point_lows(chosen))
        best = largest(np.where(scores > threshold, scores, 0), 2 * count * self.problem.action_count)
        first = len(points.edges)
        self._expand(chosen[best], actions[best], width)
        self._fresh_losses(np.arange(first, len(points.edges)))

    def _promote(self, chosen: Ints, amounts: Floats, width: float) -> tuple[Ints, Floats]:
        """Give these edges points of their own. Returns the edges of those points' best actions, and their flows."""
        points = self.points
        targets, positions = np.unique(self._give_points(chosen), return_inverse=True)
        point_flow = np.bincount(positions, amounts)  # several edges may lead to one belief

        first_new_edge = len(points.edges)
        self._expand_highest(targets, width)

        rules, best_actions = points.rules.rows, points.q[targets].argmax(axis=1)
        counts = rules.edge_count[targets, best_actions]
        edges = spanned(rules.first_edge[targets, best_actions], counts)
        has_missed_points = points.edge_notes.rows.solve_time[edges] < 0.95 * points.clock
        self._seek_mixtures(edges[has_missed_points], width)
        self._fresh_losses(np.arange(first_new_edge, len(points.edges)))
        return edges, np.repeat(point_flow, counts) * points.edges.rows.mass[edges]

    def _give_points(self, chosen: Ints) -> Ints:
        """The point at each chosen edge's belief, which is made if there is none. The edge then rests on it."""
        points, notes = self.points, self.points.edge_notes.rows
        groups, _, rows = points.beliefs_at(notes.source[chosen], notes.branch[chosen])
        notes.promotions[chosen] += 1
        targets = points.find_or_add(groups, rows, take(points.edges.rows, chosen))
        points.point_at(chosen, targets)
        return targets

    def _expand_highest(self, targets: Ints, width: float) -> None:
        """Back up each point's highest action. That lowers it, so then back up those that are left above it."""
        points = self.points
        highest = points.q[targets].argmax(axis=1)
        is_bare = points.rules.rows.first_edge[targets, highest] == NONE
        self._expand(targets[is_bare], highest[is_bare], width)

        is_higher = points.q[targets] > points.q[targets, highest][:, np.newaxis]
        owners, actions = np.nonzero(is_higher & (points.rules.rows.first_edge[targets] == NONE))
        self._expand(targets[owners], actions, width)
