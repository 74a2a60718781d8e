"""The belief graph as a float MDP, kept up as the graph grows. Values are for each unit of a belief's weight."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain

import numpy as np
from scipy import sparse

from exactpomdp.clock import timely
from exactpomdp.solvers.undiscounted.beliefs import SPLIT, BeliefGraph
from exactpomdp.solvers.undiscounted.floats import STOP, Flags, FloatMDP, Floats, Ints, Matrix
from exactpomdp.solvers.undiscounted.guides import probabilities

FAR = 1e15  # in units of the largest reward: it stands for an infinite value


def _stacked(
    matrix: Matrix, columns: Sequence[Iterable[int]], entries: Sequence[Sequence[float]], width: int
) -> Matrix:
    lengths = np.fromiter(map(len, entries), np.int32, len(entries))
    data = np.concatenate([matrix.data, np.fromiter(chain.from_iterable(entries), float)])
    indices = np.concatenate([matrix.indices, np.fromiter(chain.from_iterable(columns), np.int32)])
    ends = np.concatenate([matrix.indptr, matrix.nnz + np.cumsum(lengths, dtype=np.int32)])
    return sparse.csr_array((data, indices, ends), (len(ends) - 1, width))


class Tables:
    """A choice keeps its number. A split that is out of use gets the reward minus infinity.

    A frontier belief cannot be split if it has a state in `unbounded`, whose corner may be infinite.
    """

    def __init__(self, graph: BeliefGraph, unbounded: Collection[int]) -> None:
        self.graph, self._unbounded = graph, frozenset(unbounded)
        self.beliefs: Matrix = sparse.csr_array((0, graph.live.dynamics.state_count))
        self.is_point: Flags = np.empty(0, bool)  # by belief, as is the next
        self.split: Ints = np.empty(0, np.int64)  # the choice, or STOP
        self.moves: Matrix = sparse.csr_array((0, 0))
        self.owner: Ints = np.empty(0, np.int64)  # by choice, as are the rest
        self.key: Ints = np.empty(0, np.int64)  # the action, or SPLIT
        self.reward: Floats = np.empty(0)
        self.end: Floats = np.empty(0)
        self._is_free: Flags = np.empty(0, bool)
        self._expansion_count = 0

    def __len__(self) -> int:
        return len(self.split)

    def update(self) -> None:
        """Take in what the graph has gained. It must not be cut short, so it does not look at the clock."""
        graph, first = self.graph, len(self)
        beliefs = graph.beliefs[first:]
        rows = list(map(probabilities, beliefs))
        self.beliefs = _stacked(self.beliefs, [belief.states for belief in beliefs], rows, self.beliefs.shape[1])
        self.split = np.append(self.split, np.full(len(beliefs), STOP))
        self.is_point = np.zeros(len(self), bool)
        self.is_point[list(graph.points)] = True

        new, self._expansion_count = graph.expansions[self._expansion_count :], len(graph.expansions)
        owners, actions, rewards, ends, _, targets, chances, is_free = zip(*new) if new else [()] * 8
        self._add(owners, actions, rewards, ends, is_free, targets, chances)
        self._retire(np.flatnonzero(self.is_point))

        chosen = [j for j in range(first, len(self)) if j not in graph.points and self.can_split(j)]
        corners = [map(graph.corners.__getitem__, graph.beliefs[j].states) for j in chosen]
        self._add_splits(chosen, corners, [rows[j - first] for j in chosen])
        inherited = [j for j in chosen if j in graph.anchors]
        if inherited:
            self.anchor(inherited, [graph.anchors[j] for j in inherited])

    def can_split(self, j: int) -> bool:
        return self._unbounded.isdisjoint(self.graph.beliefs[j].states)

    def anchor(self, chosen: Sequence[int], anchors: Sequence[int]) -> None:
        graph, columns, chances = self.graph, [], []
        graph.anchors.update(zip(chosen, anchors))
        for j in chosen:
            shares, denominator = graph.split(j)
            total = denominator * sum(graph.beliefs[j].weights)
            columns.append(shares)
            chances.append([share * sum(graph.beliefs[k].weights) / total for k, share in shares.items()])
        self._retire(np.array(chosen, np.int64))
        self._add_splits(chosen, columns, chances)

    def _retire(self, chosen: Ints) -> None:
        choices = self.split[chosen]
        splits = choices[choices != STOP]
        self.reward[splits], self._is_free[splits] = -np.inf, False
        self.split[chosen] = STOP

    def _add_splits(
        self, chosen: Sequence[int], columns: Sequence[Iterable[int]], chances: Sequence[Sequence[float]]
    ) -> None:
        count = len(chosen)
        self.split[list(chosen)] = len(self.owner) + np.arange(count)
        self._add(chosen, [SPLIT] * count, [0.0] * count, [0.0] * count, [True] * count, columns, chances)

    def _add(
        self,
        owners: Sequence[int],
        keys: Sequence[int],
        rewards: Sequence[float],
        ends: Sequence[float],
        is_free: Sequence[bool],
        columns: Sequence[Iterable[int]],
        chances: Sequence[Sequence[float]],
    ) -> None:
        self.moves = _stacked(self.moves, columns, chances, len(self))
        self.owner = np.append(self.owner, np.array(owners, np.int64))
        self.key = np.append(self.key, np.array(keys, np.int64))
        self.reward, self.end = np.append(self.reward, rewards), np.append(self.end, ends)
        self._is_free = np.append(self._is_free, np.array(is_free, bool))

    def _resting(self) -> Flags:
        """The beliefs from which a run can go on for ever with no reward."""
        choices = np.flatnonzero(self._is_free)
        moves, is_kept = self.moves[choices], np.ones(len(self), bool)
        moves.data[:] = 1
        for _ in timely(range(len(self))):
            can_stay = np.zeros(len(self), bool)
            can_stay[self.owner[choices[moves @ ~is_kept == 0]]] = True
            if np.array_equal(can_stay, is_kept):
                break
            is_kept = can_stay
        return is_kept

    def optimistic(self, only_gains: bool) -> FloatMDP:
        """Its optimum is an upper bound. With `only_gains`, no reward is negative and a run need not arrive."""
        stop = np.full(len(self), 0.0 if only_gains else -FAR)
        if not (only_gains or self.graph.live.must_arrive):
            stop[self._resting()] = 0
        stop[~self.is_point & (self.split == STOP)] = FAR
        return FloatMDP(self.owner, self.reward, self.end, self.moves, stop)

    def guided(self, lows: Floats) -> FloatMDP:
        """Its policies are real ones, which hand over to a guide where they stop."""
        reward = np.where(self.key == SPLIT, -np.inf, self.reward)
        return FloatMDP(self.owner, reward, self.end, self.moves, np.maximum(lows, -FAR))
