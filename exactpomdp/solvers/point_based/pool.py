"""The nodes that the search has made. Those still of use are shelved, and others stay as their successors."""

from typing import NamedTuple

import numpy as np

from exactpomdp.geometry.filter.compiling import Floats, Ints
from exactpomdp.solvers.point_based import backups
from exactpomdp.solvers.point_based.arrays import Flags, Table, gathered, renumbering, starts, take
from exactpomdp.solvers.point_based.backups import Envelope, Scratch
from exactpomdp.solvers.point_based.layout import FloatProblem
from exactpomdp.solvers.point_based.outward import Nodes
from exactpomdp.solvers.point_based.proved import Graph
from exactpomdp.solvers.point_based.shelves import ShelfSpace

_LEAST_KEPT = 100  # in each group: a shelf this short costs little


class _Notes(NamedTuple):
    link_count: Ints
    is_stated: Flags
    last_use: Ints


class _Links(NamedTuple):
    node: Ints


class _Cells(NamedTuple):
    value: Floats
    witness: Floats  # the belief for which the node was made


class Pool:
    def __init__(self, problem: FloatProblem) -> None:
        self.problem = problem
        self.clock = 0  # the number of nodes that have been offered
        nothing = np.empty(0, np.int64)
        self.nodes = Table(Nodes(nothing, nothing, nothing, nothing))
        self.notes = Table(_Notes(nothing, np.empty(0, bool), nothing))
        self.links = Table(_Links(nothing))
        self.cells = Table(_Cells(np.empty(0), np.empty(0)))
        self.space = ShelfSpace(problem.sizes(np.arange(problem.group_count)))

    @property
    def envelope(self) -> Envelope:
        return Envelope(self.nodes.rows, self.cells.rows.value, self.space.shelves)

    @property
    def size_in_bytes(self) -> int:
        return self.cells.size_in_bytes + self.links.size_in_bytes + self.space.shelves.cells.nbytes

    def scratch(self, more: int = 0) -> Scratch:
        return backups.scratch_for(self.envelope, self.problem.widest, self.problem.most_branches, more)

    def add(self, graph: Graph, witnesses: Floats) -> Ints:
        """The graph's links are numbers in this pool. Its nodes are not shelved yet."""
        link_counts = self.problem.branch_spans(graph.group, graph.action)[1]
        first_links = len(self.links) + starts(link_counts)
        first_values = len(self.cells) + starts(self.problem.sizes(graph.group))
        self.links.append(_Links(graph.links))
        self.cells.append(_Cells(graph.values, witnesses))
        self.notes.append(_Notes(link_counts, graph.is_stated, np.full(len(graph.group), self.clock)))
        return self.nodes.append(Nodes(graph.group, graph.action, first_links, first_values))

    def add_unlinked(self, groups: Ints, actions: Ints, values: Floats) -> Ints:
        """Vectors that no policy is known to earn. They may guide a search, but must never be linked to."""
        count, first_values = len(groups), len(self.cells) + starts(self.problem.sizes(groups))
        self.cells.append(_Cells(values, self.problem.centres(groups)))
        self.notes.append(_Notes(np.zeros(count, np.int64), np.zeros(count, bool), np.zeros(count, np.int64)))
        return self.nodes.append(Nodes(groups, actions, np.zeros(count, np.int64), first_values))

    def shelve(self, chosen: Ints) -> None:
        nodes = self.nodes.rows
        self.space.add(nodes.group[chosen], chosen, self.cells.rows.value, nodes.first_value[chosen])

    def offer(self, chosen: Ints, margin: float) -> None:
        """Shelve those that beat the envelope at their witnesses by the margin."""
        self.space.make_room(self.nodes.rows.group[chosen])
        best, witnesses = np.empty_like(chosen), self.cells.rows.witness
        backups.admit(self.problem.layout, self.envelope, chosen, witnesses, margin, self.scratch(len(chosen)), best)
        self.clock += len(chosen)
        self.use(best)

    def use(self, chosen: Ints) -> None:
        self.notes.rows.last_use[chosen] = self.clock

    def heights(self, groups: Ints, beliefs: Floats) -> tuple[Ints, Floats]:
        """The best node at each of these rows, and its value."""
        best, values = np.empty_like(groups), np.empty(len(groups))
        backups.heights(self.problem.layout, self.envelope, groups, beliefs, self.scratch(), best, values)
        self.use(best)
        return best, values

    def cells_of(self, column: Floats, chosen: Ints) -> Floats:
        nodes = self.nodes.rows
        return gathered(column, nodes.first_value[chosen], self.problem.sizes(nodes.group[chosen]))

    def _links_of(self, chosen: Ints) -> Ints:
        return gathered(self.links.rows.node, self.nodes.rows.first_link[chosen], self.notes.rows.link_count[chosen])

    def _below(self, roots: Ints) -> Flags:
        roots = np.unique(roots)
        found, is_found = np.empty(len(self.nodes), np.int64), np.zeros(len(self.nodes), np.int64)
        found[: len(roots)], is_found[roots] = roots, 1
        counts = self.notes.rows.link_count
        backups.mark_reachable(self.nodes.rows, counts, self.links.rows.node, found, len(roots), is_found)
        return is_found.astype(bool)

    def graph(self, first: Ints) -> tuple[Graph, Ints]:
        """A copy of all that these nodes lead to, and their numbers in it."""
        is_kept = self._below(first)
        kept, numbers, nodes = np.flatnonzero(is_kept), renumbering(is_kept), self.nodes.rows
        links, values = numbers[self._links_of(kept)], self.cells_of(self.cells.rows.value, kept)
        is_stated = self.notes.rows.is_stated[kept]
        return Graph(nodes.group[kept], nodes.action[kept], is_stated, links, values), numbers[first]

    def forget(self, age: int) -> None:
        """Unshelve what has not been used for so long, and drop what no shelved node leads to."""
        shelved = self.space.members()
        groups, last_use = self.nodes.rows.group[shelved], self.notes.rows.last_use[shelved]
        order = np.lexsort((-last_use, groups))
        ranks = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
        shelved = np.sort(shelved[order[(ranks < _LEAST_KEPT) | (last_use[order] >= self.clock - age)]])

        is_kept = self._below(shelved)
        kept, numbers = np.flatnonzero(is_kept), renumbering(is_kept)
        nodes, notes = take(self.nodes.rows, kept), take(self.notes.rows, kept)
        self.links = Table(_Links(numbers[self._links_of(kept)]))
        self.cells = Table(_Cells(*[self.cells_of(column, kept) for column in self.cells.rows]))
        first_values = starts(self.problem.sizes(nodes.group))
        self.nodes = Table(nodes._replace(first_link=starts(notes.link_count), first_value=first_values))
        self.notes = Table(notes)
        self.space = self.space.emptied()
        self.shelve(numbers[shelved])
