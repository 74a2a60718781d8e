"""The points and edges that the search has made. Each edge's mixtures are for its weights divided by their mass."""

from typing import NamedTuple

import numpy as np

from exactpomdp import clock
from exactpomdp.geometry.filter.compiling import Floats, Ints
from exactpomdp.solvers.point_based import flows, outward
from exactpomdp.solvers.point_based.arrays import (
    NONE,
    Entries,
    Flags,
    Table,
    batches,
    gathered,
    joined,
    no_entries,
    renumbering,
    spanned,
    starts,
    take,
)
from exactpomdp.solvers.point_based.interpolation import Cloud
from exactpomdp.solvers.point_based.layout import FloatProblem
from exactpomdp.solvers.point_based.outward import Beliefs, Corners, Edges, Rounding, Rules
from exactpomdp.solvers.point_based.proved import WEIGHT_BITS, PointSet
from exactpomdp.solvers.point_based.shelves import ShelfSpace


class PointNotes(NamedTuple):
    q: Floats
    low: Floats  # the lower bound there
    low_time: Ints  # the pool's clock when that was found
    fingerprint: Ints


class EdgeNotes(NamedTuple):
    source: Ints
    action: Ints  # NONE for a point's own edge, as is the branch
    branch: Ints
    low: Floats
    low_time: Ints
    solve_time: Ints  # how many points had been made when its mixtures were sought
    promotions: Ints  # how often it was offered a point at its own belief


class Points:
    def __init__(self, problem: FloatProblem, corners: Corners) -> None:
        self.problem, self.corners, self.rounding = problem, corners, Rounding.of(problem)
        self.clock = 0  # the number of points that have been made
        whole, real = np.empty(0, np.int64), np.empty(0)
        wholes, reals = np.empty((0, problem.action_count), np.int64), np.empty((0, problem.action_count))
        self.beliefs = Table(Beliefs(whole, whole, whole))
        self.rules = Table(Rules(whole, wholes, wholes, reals, real))
        self.notes = Table(PointNotes(reals, real, whole, whole))
        self.edges = Table(Edges(real, wholes, wholes, reals))
        self.edge_notes = Table(EdgeNotes(whole, whole, whole, real, whole, whole, whole))
        self.weights, self.shares = Table(no_entries()), Table(no_entries())
        self.space = ShelfSpace(problem.sizes(np.arange(problem.group_count)))
        self.first_unit = np.full(problem.group_count, NONE)
        self._by_fingerprint: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self.beliefs)

    @property
    def q(self) -> Floats:
        return self.notes.rows.q

    @property
    def cloud(self) -> Cloud:
        return Cloud(self.corners, self.beliefs.rows, self.weights.rows, self.q, self.space.shelves, self.first_unit)

    @property
    def size_in_bytes(self) -> int:
        tables = self.rules, self.edges, self.edge_notes, self.weights, self.shares
        return sum(table.size_in_bytes for table in tables) + self.space.shelves.cells.nbytes

    def beliefs_at(self, sources: Ints, branches: Ints) -> tuple[Ints, Floats, Floats]:
        """The group, mass and belief after each point and branch."""
        groups, masses = np.empty_like(sources), np.empty(len(sources))
        rows, scratch = np.zeros((len(sources), self.problem.widest)), np.empty(self.problem.widest)
        layout, beliefs, weights = self.problem.layout, self.beliefs.rows, self.weights.rows
        flows.edge_beliefs(layout, beliefs, weights, sources, branches, scratch, groups, masses, rows)
        return groups, masses, rows

    def own_beliefs(self, chosen: Ints) -> tuple[Ints, Floats]:
        """The group and belief of each chosen point."""
        groups, _, rows = self.beliefs_at(chosen, np.full(len(chosen), NONE))
        return groups, rows

    def bounds(self, chosen: Ints) -> Floats:
        """By chosen edge and action."""
        out = np.empty((len(chosen), self.problem.action_count))
        flows.edge_bounds(self.edges.rows, self.shares.rows, self.q, chosen, out)
        return out

    def update(self, chosen: Ints, q: Floats) -> None:
        outward.point_bounds(self.rules.rows, self.edges.rows, self.shares.rows, chosen, q, self.rounding.wide, q)

    def bare_edges(self, groups: Ints, masses: Floats, rows: Floats) -> Edges:
        """Edges with empty mixtures."""
        shape = len(groups), self.problem.action_count
        edges = Edges(masses, np.zeros(shape, np.int64), np.zeros(shape, np.int64), np.empty(shape))
        layout, beliefs, weights = self.problem.layout, self.beliefs.rows, self.weights.rows
        scratch = np.empty(self.problem.widest)
        flows.corner_bounds(layout, self.corners, beliefs, weights, groups, rows, scratch, edges.constant)
        return edges

    def _add_edges(self, edges: Edges, sources: Ints, actions: Ints, branches: Ints) -> Ints:
        never = np.full(len(sources), NONE)
        self.edge_notes.append(EdgeNotes(sources, actions, branches, np.zeros(len(sources)), never, never, 0 * never))
        return self.edges.append(edges)

    def _copied(self, edges: Edges, factors: Floats) -> tuple[Edges, Entries]:
        """The same edges with shares of their own."""
        shares, moved = no_entries(min(edges.length.sum(), len(self.shares))), np.empty_like(edges.first)
        length = flows.copy_mixtures(edges.first, edges.length, factors, self.shares.rows, shares, moved)
        return edges._replace(first=moved), take(shares, slice(length))

    def add(self, groups: Ints, rows: Floats, own: Edges) -> Ints:
        """Points at these beliefs, whose first values come from these edges."""
        weights = np.ldexp(np.floor(np.ldexp(rows, WEIGHT_BITS)), -WEIGHT_BITS)
        owners, places = np.nonzero(weights > 0)
        lengths, entries = np.bincount(owners, minlength=len(groups)), Entries(places, weights[owners, places])
        added = self._add(groups, lengths, entries, own, self.problem.fingerprints(groups, rows))
        self._shelve(added)
        return added

    def find_or_add(self, groups: Ints, rows: Floats, own: Edges) -> Ints:
        """The same, but a belief that has a point already gets no other."""
        fingerprints = self.problem.fingerprints(groups, rows)
        distinct = np.sort(np.unique(fingerprints, return_index=True)[1])
        new = np.array([i for i in distinct if fingerprints[i] not in self._by_fingerprint], np.int64)
        self.add(groups[new], rows[new], take(own, new))
        return np.array([self._by_fingerprint[fingerprint] for fingerprint in fingerprints.tolist()], np.int64)

    def add_units(self, groups: Ints) -> None:
        """A *unit* is a point at a corner. The linear programs take those of a group in place of its ceiling."""
        problem, sizes = self.problem, self.problem.sizes(groups)
        self.first_unit[groups] = len(self) + starts(sizes)
        count, (levels, regions) = sizes.sum(), np.divmod(groups, len(problem.regions))
        states = gathered(problem.layout.states, problem.layout.first_state[regions], sizes)
        ceilings = self.corners.ceiling[np.repeat(levels, sizes), states]
        own = Edges(np.ones(count), np.zeros(ceilings.shape, np.int64), np.zeros(ceilings.shape, np.int64), ceilings)
        places, groups = spanned(0 * sizes, sizes), np.repeat(groups, sizes)
        self._add(groups, np.ones(count, np.int64), Entries(places, np.ones(count)), own, np.zeros(count, np.int64))

    def _add(self, groups: Ints, lengths: Ints, weights: Entries, own: Edges, fingerprints: Ints) -> Ints:
        count, shape = len(groups), own.first.shape
        added = self.beliefs.append(Beliefs(groups, len(self.weights) + starts(lengths), lengths))
        self.weights.append(weights)
        own, shares = self._copied(own, np.ones(count))
        own = own._replace(mass=np.ones(count), first=own.first + len(self.shares))
        self.shares.append(shares)
        own_edges = self._add_edges(own, added, np.full(count, NONE), np.full(count, NONE))

        rules = Rules(own_edges, np.full(shape, NONE), np.zeros(shape, np.int64), np.zeros(shape), np.zeros(count))
        layout, error = self.problem.layout, self.rounding.wide.error
        beliefs = self.beliefs.rows
        outward.weigh_points(layout, self.corners, beliefs, self.weights.rows, added, error, rules.reward, rules.least)
        self.rules.append(rules)
        self.notes.append(PointNotes(np.zeros(shape), np.zeros(count), np.full(count, NONE), fingerprints))
        self._by_fingerprint.update(zip(fingerprints.tolist(), added.tolist()))
        self.update(added, self.q)
        self.clock += count
        return added

    def _shelve(self, chosen: Ints) -> None:
        beliefs = take(self.beliefs.rows, chosen)
        sizes, entries = self.problem.sizes(beliefs.group), self._weights_of(beliefs)
        cells = np.zeros(sizes.sum())
        cells[np.repeat(starts(sizes), beliefs.length) + entries.index] = entries.weight
        self.space.add(beliefs.group, chosen, cells, starts(sizes))

    def expand(self, points: Ints, actions: Ints) -> Ints:
        """Back these actions up. Returns the new edges, whose mixtures are empty."""
        first_branches, counts = self.problem.branch_spans(self.beliefs.rows.group[points], actions)
        sources, branches = np.repeat(points, counts), spanned(first_branches, counts)
        parts = batches(len(sources), self.problem.batch_size)
        edges = joined(self.bare_edges(*self.beliefs_at(sources[part], branches[part])) for part in parts)
        self.rules.rows.first_edge[points, actions] = len(self.edges) + starts(counts)
        self.rules.rows.edge_count[points, actions] = counts
        return self._add_edges(edges, sources, np.repeat(actions, counts), branches)

    def point_at(self, chosen: Ints, points: Ints) -> None:
        """Each chosen edge is at its point's belief. Take that point alone for each action where it does no harm."""
        edges, q = self.edges.rows, self.q[points]
        is_better = q <= self.bounds(chosen) + 16 * self.rounding.error * np.abs(q) + 16 * self.rounding.grid
        spans = self.shares.append(Entries(points, np.ones(len(points))))
        edges.first[chosen] = np.where(is_better, spans[:, np.newaxis], edges.first[chosen])
        edges.length[chosen] = np.where(is_better, 1, edges.length[chosen])
        edges.constant[chosen] = np.where(is_better, 0, edges.constant[chosen])

    def offer_mixtures(self, chosen: Ints, lengths: Ints, shares: Entries) -> bool:
        """A mixture for each chosen edge's weights, not divided by their mass. Each action takes it if it gains.

        Returns False, and changes nothing, if a mixture names a point that it may not name.
        """
        notes, masses = take(self.edge_notes.rows, chosen), np.maximum(self.edges.rows.mass[chosen], 1e-300)
        first, length = (np.repeat(x[:, np.newaxis], self.problem.action_count, 1) for x in (starts(lengths), lengths))
        new = Edges(masses, first, length, np.empty(first.shape))
        scratch, costs = np.empty((2, self.problem.widest)), np.empty(self.problem.action_count)
        layout, beliefs, weights = self.problem.layout, self.beliefs.rows, self.weights.rows
        if not outward.charge_edges(
            layout, self.corners, beliefs, weights, notes.source, notes.branch, new, shares, 0.0, scratch, costs
        ):
            return False
        old, old_bounds = take(self.edges.rows, chosen), self.bounds(chosen)
        edges = self.edges.rows
        edges.first[chosen], edges.length[chosen] = new.first + len(self.shares), new.length
        edges.constant[chosen] = new.constant / masses[:, np.newaxis]
        self.shares.append(Entries(shares.index, shares.weight / np.repeat(masses, lengths)))
        is_better = self.bounds(chosen) < old_bounds
        for column, before in zip(edges[1:], old[1:]):
            column[chosen] = np.where(is_better, column[chosen], before)
        return True

    def needed(self, roots: Ints) -> Flags:
        roots = np.unique(roots)
        found, is_found = np.empty(len(self), np.int64), np.zeros(len(self), np.int64)
        found[: len(roots)], is_found[roots] = roots, 1
        flows.mark_needed(self.rules.rows, self.edges.rows, self.shares.rows, found, len(roots), is_found)
        return is_found.astype(bool)

    def _edges_of(self, kept: Ints) -> Ints:
        """In the order that a `PointSet` has them."""
        rules = self.rules.rows
        backed_up = spanned(rules.first_edge[kept].ravel(), rules.edge_count[kept].ravel())
        return np.concatenate([rules.own_edge[kept], backed_up])

    def _weights_of(self, beliefs: Beliefs) -> Entries:
        (places, weights), (_, first, lengths) = self.weights.rows, beliefs
        return Entries(gathered(places, first, lengths), gathered(weights, first, lengths))

    def point_set(self, first: Ints, share_bits: int) -> tuple[PointSet, Ints]:
        """A copy of all that these points rest on, and the new number of every point."""
        is_kept = self.needed(first)
        kept, numbers = np.flatnonzero(is_kept), renumbering(is_kept)
        beliefs, edges = take(self.beliefs.rows, kept), take(self.edges.rows, self._edges_of(kept))
        # Shares are rounded down, since weight beyond the target's is charged at the floor, which may be far.
        edges, shares = self._copied(edges, edges.mass * (1 - 4 * self.rounding.error) * 2.0**share_bits)
        shares = Entries(numbers[shares.index], np.ldexp(np.floor(shares.weight), -share_bits))
        point_set = PointSet(
            group=beliefs.group,
            length=beliefs.length,
            weights=self._weights_of(beliefs),
            q=self.q[kept],
            is_backed_up=self.rules.rows.first_edge[kept] != NONE,
            first_share=edges.first,
            share_count=edges.length,
            shares=shares,
            share_bits=share_bits,
        )
        return point_set, numbers

    def forget(self, roots: Ints) -> Ints:
        """Drop the points that nothing rests on, and the mixtures that were replaced. Returns the new numbers."""
        is_unit = np.zeros(len(self), bool)
        with_units = np.flatnonzero(self.first_unit != NONE)
        is_unit[spanned(self.first_unit[with_units], self.problem.sizes(with_units))] = True
        is_kept = self.needed(np.concatenate([roots, np.flatnonzero(is_unit)]))
        kept, numbers = np.flatnonzero(is_kept), renumbering(is_kept)
        kept_edges = self._edges_of(kept)

        beliefs, rules = take(self.beliefs.rows, kept), take(self.rules.rows, kept)
        self.weights = Table(self._weights_of(beliefs))
        self.beliefs = Table(beliefs._replace(first=starts(beliefs.length)))
        first_edges = len(kept) + starts(rules.edge_count.ravel()).reshape(rules.edge_count.shape)
        first_edges[rules.first_edge == NONE] = NONE
        self.rules = Table(rules._replace(own_edge=np.arange(len(kept)), first_edge=first_edges))
        self.notes = Table(take(self.notes.rows, kept))
        self._by_fingerprint = dict(zip(self.notes.rows.fingerprint.tolist(), range(len(kept))))
        self.first_unit = numbers[self.first_unit]

        edges, shares = self._copied(take(self.edges.rows, kept_edges), np.ones(len(kept_edges)))
        self.edges, self.shares = Table(edges), Table(Entries(numbers[shares.index], shares.weight))
        notes = take(self.edge_notes.rows, kept_edges)
        self.edge_notes = Table(notes._replace(source=numbers[notes.source]))
        self.space, shelved = self.space.emptied(), np.flatnonzero(~is_unit[kept])
        self.space.make_room(beliefs.group[shelved])
        with clock.unlimited():  # the tables must not be left half made
            for part in batches(len(shelved), self.problem.batch_size):
                self._shelve(shelved[part])
        return numbers
