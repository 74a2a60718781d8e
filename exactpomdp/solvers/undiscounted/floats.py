"""Finite MDPs without a discount, in floats. None of this is trusted.

    x(i) = max(stop(i), max over the choices of i of (reward + sum over j of p_ij x(j)))

Policy iteration solves each policy's linear system, since value iteration would crawl on a loop that is seldom left.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph, linalg

from exactpomdp.clock import checkpoint

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = Any  # a `csr_array`

STOP = -1  # in place of a choice
_NOISE = 1e-13  # of a value
_LEAK = 1e-11  # of the mass, on each step
_MOST_POLICIES = 40
_STEPS_AHEAD = 10
_SMALL = 3000  # items
_MOST_REFINEMENTS, _MOST_STEPS = 5, 200


def can_reach(moves: Matrix, is_target: Flags) -> Flags:
    """Along the entries of a square matrix, even those that have underflowed to 0."""
    count, targets = len(is_target), np.flatnonzero(is_target)
    back = moves.tocsc()
    # One more node leads to all the targets.
    ends, columns = np.append(back.indptr, back.nnz + len(targets)), np.concatenate([back.indices, targets])
    graph = sparse.csr_array((np.ones(len(columns)), columns.astype(np.int32), ends.astype(np.int32)), (count + 1,) * 2)
    is_found = np.zeros(count + 1, bool)
    is_found[csgraph.breadth_first_order(graph, count, return_predecessors=False)] = True
    return is_found[:count]


def rows_of(matrix: Matrix, chosen: Ints) -> Matrix:
    """STOP chooses an empty row."""
    ends = np.append(matrix.indptr, matrix.nnz)
    return sparse.csr_array((matrix.data, matrix.indices, ends), (matrix.shape[0] + 1, matrix.shape[1]))[chosen]


def _factored(system: Matrix) -> Any:
    if system.shape[0] <= _SMALL:
        return linalg.splu(system.tocsc(), diag_pivot_thresh=0)
    return linalg.splu(sparse.tril(system, format="csc"), "NATURAL", diag_pivot_thresh=0, relax=1, panel_size=1)


class Chain:
    """The system x = constants + moves x of a policy that surely ends.

    A small one is factored. The factors of a large one could fill the memory, so it is solved by a Krylov method,
    helped by the triangle that is left once successors are put first. Without loops, that triangle is everything.
    """

    def __init__(self, moves: Matrix) -> None:
        checkpoint()
        count = moves.shape[0]
        system = sparse.eye_array(count, format="csr") - moves
        system.sum_duplicates()  # SciPy's search for components never returns if an entry is repeated
        components = csgraph.connected_components(system, connection="strong")[1]
        self._order = np.lexsort((-np.arange(count), components))
        self._system = system[self._order][:, self._order]
        try:
            self._factors = _factored(self._system)
        except RuntimeError:
            # In floats, some loop is never left. A leak gives it values, so that the search can go on to exact ones.
            self._system = self._system + _LEAK * sparse.eye_array(count, format="csr")
            self._factors = _factored(self._system)

    def _solve(self, constants: Floats, side: str, guess: Floats | None, precision: float) -> Floats:
        system, constants = self._system.T if side == "T" else self._system, constants[self._order]

        def helped(residual: Floats) -> Floats:
            checkpoint()
            step: Floats = self._factors.solve(residual, side)
            return step

        x = np.zeros(len(constants)) if guess is None else guess[self._order]
        for _ in range(_MOST_REFINEMENTS):
            x = x + helped(constants - system @ x)
            residual = constants - system @ x
            if np.all(np.abs(residual) <= precision * (np.abs(x) + 1e-3 * np.abs(x).mean())):
                break
            size = np.abs(residual).max()
            operator = linalg.LinearOperator(system.shape, helped, dtype=float)
            with np.errstate(all="ignore"):
                step, _ = linalg.bicgstab(system, residual / size, rtol=1e-6, maxiter=_MOST_STEPS, M=operator)
            if np.isfinite(step).all():
                x = x + size * step
        result = np.empty(len(x))
        result[self._order] = x
        return result

    def values(self, constants: Floats, guess: Floats | None = None, precision: float = 4e-15) -> Floats:
        return self._solve(constants, "N", guess, precision)

    def visits(self, start: Floats) -> Floats:
        return self._solve(start, "T", None, 1e-3)


@dataclass(frozen=True)
class FloatMDP:
    """By choice: its item, its reward, its chance of ending, and its row of moves. Any item may stop instead."""

    owner: Ints
    reward: Floats
    end: Floats
    moves: Matrix
    stop: Floats

    @cached_property
    def _rows(self) -> Ints:
        return np.repeat(np.arange(len(self.owner)), np.diff(self.moves.indptr))

    def gains(self, x: Floats) -> Floats:
        gains: Floats = self.reward + self.moves @ x - x[self.owner]
        return gains

    def safe_gains(self, x: Floats) -> Floats:
        """No less than the exact gains, as a rule. They are sums of differences, so a level loop gains exactly 0."""
        terms = self.moves.data * (x[self.moves.indices] - x[self.owner][self._rows])
        leaving = self.end * x[self.owner]
        later = np.bincount(self._rows, terms + _NOISE * np.abs(terms), len(self.owner))
        gains: Floats = self.reward - leaving + later + _NOISE * (np.abs(self.reward) + np.abs(leaving))
        return gains

    def largest(self, by_choice: Floats) -> Floats:
        """For each item."""
        top = np.full(len(self.stop), -np.inf)
        np.maximum.at(top, self.owner, by_choice)
        return top

    def restricted(self, kept: Ints) -> "FloatMDP":
        """To some items that lead to no others."""
        numbers = np.full(len(self.stop), -1)
        numbers[kept] = np.arange(len(kept))
        own = np.flatnonzero((numbers[self.owner] >= 0) & np.isfinite(self.reward))
        moves = self.moves[own][:, kept]
        return FloatMDP(numbers[self.owner[own]], self.reward[own], self.end[own], moves, self.stop[kept])

    def _ending(self, picks: Ints, fallback: Ints) -> Ints:
        """The picks, with those of a policy that surely ends wherever they would not."""
        ends = np.append(self.end, 1)[picks] > 0
        return np.where(can_reach(rows_of(self.moves, picks), ends), picks, fallback)

    def _greedier(self, picks: Ints, x: Floats) -> tuple[Ints, Floats]:
        """A step of value iteration, in which a pick changes only for a clear gain."""
        gains = self.gains(x)
        top, noise = self.largest(gains), _NOISE * (np.abs(x) + np.abs(x[0]) * 1e-6)
        current = np.where(picks == STOP, self.stop - x, np.append(gains, 0)[picks])
        better = np.flatnonzero((gains == top[self.owner]) & (top > current + noise)[self.owner])
        picks = picks.copy()
        picks[self.owner[better]] = better
        picks[self.stop - x > np.maximum(top, current) + noise] = STOP
        return picks, np.maximum(x + top, self.stop)

    def _look_ahead(self, picks: Ints, x: Floats) -> tuple[Ints, Floats]:
        """A few steps carry a gain further than one, and cost less than another system."""
        for _ in range(_STEPS_AHEAD):
            checkpoint()
            better, x = self._greedier(picks, x)
            if np.array_equal(better, picks):
                break
            picks = better
        return picks, x

    def solve(self, guess: Ints) -> "Solved":
        picks = self._ending(guess, np.full(len(guess), STOP))
        ahead = None  # the values after the steps that chose the picks
        for _ in range(_MOST_POLICIES):
            chain = Chain(rows_of(self.moves, picks))
            x = chain.values(np.where(picks == STOP, self.stop, np.append(self.reward, 0)[picks]), ahead)
            solved = Solved(x, picks, chain)
            better, ahead = self._look_ahead(picks, x)
            better = self._ending(better, picks)
            if np.array_equal(better, picks):
                break
            picks = better
        return solved


@dataclass(frozen=True)
class Solved:
    values: Floats
    picks: Ints
    chain: Chain


def raised(mdp: FloatMDP, x: Floats, round_up: Callable[[Floats], Floats], most_sweeps: int) -> Floats | None:
    """Rounded values, no less than x, at which no choice gains.

    Rounding up cannot drift on a loop, since no mean is above the largest of its terms.
    """
    x = round_up(np.maximum(x, mdp.stop))
    for _ in range(most_sweeps):
        checkpoint()
        gains = mdp.largest(mdp.safe_gains(x))
        if not np.any(gains > 0):
            return x
        x = np.where(gains > 0, round_up(np.maximum(x + gains, np.nextafter(x, np.inf))), x)
    return None
