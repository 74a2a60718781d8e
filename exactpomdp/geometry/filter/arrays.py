"""Contests decided by the compiled filter, with exact arithmetic for whatever it cannot prove."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from exactpomdp.geometry.contest import Choice, Contest, Rival, Ruling
from exactpomdp.geometry.filter import proved
from exactpomdp.geometry.filter.compiling import Floats, Ints, clear_cache
from exactpomdp.rational import IntVector


def to_limbs(vectors: Sequence[IntVector]) -> Ints:
    """Each entry as 32-bit digits, least first, of which the last carries the sign."""
    entries = list(chain.from_iterable(vectors))
    # The longest entry of one vector is nearly always about the longest of all, and far quicker to find.
    size = 4 * ((max(map(int.bit_length, vectors[-1])) + 8) // 32 + 1)
    try:
        data = _packed(entries, size)
    except OverflowError:
        data = _packed(entries, 4 * (max(map(int.bit_length, entries)) // 32 + 1))
    shape = len(vectors), len(vectors[0]), -1
    limbs = np.frombuffer(data, "<u4").reshape(shape).astype(np.int64)
    limbs[:, :, -1] = np.frombuffer(data, "<i4").reshape(shape)[:, :, -1]
    return limbs


def _packed(entries: list[int], size: int) -> bytes:
    """Each entry in two's complement, in `size` bytes or in 8."""
    if size <= 8:
        return np.array(entries, "<i8").tobytes()
    return b"".join([entry.to_bytes(size, "little", signed=True) for entry in entries])


class Proposals(NamedTuple):
    verdicts: Ints
    beliefs: Floats
    rivals: Ints


class Filter:
    """A contest as arrays, less the states on which no group varies: they decide nothing."""

    def __init__(self, contest: Contest) -> None:
        self.contest = contest
        self.starts = [group.start for group in contest.groups]
        self.groups = np.array([(group.start, group.stop) for group in contest.groups], np.int64)
        limbs = to_limbs(contest.vectors)
        self.width = limbs.shape[1]
        moves = (limbs[1:] != limbs[:-1]).any(axis=2)
        moves[[start - 1 for start in self.starts[1:]]] = False
        self.states = np.flatnonzero(moves.any(axis=0)) if moves.any() else np.arange(1)
        self.limbs = np.ascontiguousarray(limbs[:, self.states])
        self.coarse = np.empty((len(self.states), len(limbs)))
        proved.fill_coarse(self.limbs, self.groups, self.coarse, np.empty(self.coarse.shape, np.int64))
        # An uneven point avoids the ties of symmetric models.
        self.centre = 1 + np.sqrt(np.arange(2.0, self.width + 2)) % 1 / 8

    def propose(self, choices: Ints, hints: Floats | None = None) -> Proposals:
        count, n = len(choices), len(self.states)
        hints = np.broadcast_to(self.centre, (count, self.width)) if hints is None else hints
        hints = np.ascontiguousarray(hints[:, self.states]) + 2.0**-60
        hints /= hints.sum(axis=1, keepdims=True)
        out = Proposals(np.empty(count, np.int64), np.empty((count, n)), np.empty((count, n), np.int64))
        for_tests = np.zeros((n + 1, n)), np.empty(len(self.limbs)), np.empty(n, np.int64)
        for_search = np.zeros((n + 2, n + 1)), np.empty(2 * n, np.int64), np.zeros((2, n))
        proved.decide(self.limbs, self.coarse, self.groups, choices, hints, *out, *for_tests, *for_search)
        return out

    def suspects(self, rivals: Sequence[int]) -> list[Rival]:
        return [(bisect_right(self.starts, j) - 1, j) for j in sorted(rivals) if j >= 0]

    def winners(
        self, parents: Sequence[Choice], entrants: Sequence[int], hints: Floats | None
    ) -> tuple[list[Choice], Floats]:
        """As `contest.winners`, with a belief near each winner's region to start later searches from.

        There is a hint for each parent, or for each entrant if the one parent is empty.
        """
        depth = len(parents[0])
        choices = np.empty((len(parents), len(entrants), depth + 1), np.int64)
        choices[:, :, :depth] = np.array(parents, np.int64)[:, None, :]
        choices[:, :, depth] = entrants
        flat = choices.reshape(-1, depth + 1)
        if hints is not None and depth:
            hints = np.repeat(hints, len(entrants), axis=0)
        verdicts, beliefs, rivals = self.propose(flat, hints)
        unsure = np.flatnonzero(verdicts == proved.UNSURE)
        wins = verdicts == proved.WINS
        wins[unsure] = self._settle(flat[unsure].tolist(), rivals[unsure].tolist())
        won = np.flatnonzero(wins)
        found = np.tile(self.centre / self.width, (len(won), 1))
        found[:, self.states] = beliefs[won]
        return list(map(tuple, flat[won].tolist())), found

    def _settle(self, choices: list[Choice], rivals: list[list[int]]) -> list[bool]:
        """Decide exactly. One tie between regions often defeats many choices, so defeats are kept."""
        defeats: set[tuple[tuple[int, int], ...]] = set()
        wins = []
        for choice, tight in zip(choices, rivals):
            suspects = self.suspects(tight)
            rows = tuple([(choice[g], j) for g, j in suspects])
            if rows in defeats:
                wins.append(False)
                continue
            belief, mixture = self.contest.decide(choice, suspects)
            if belief is None and mixture.keys() <= set(suspects):
                defeats.add(rows)
            wins.append(belief is not None)
        return wins

    def rulings(self, choices: Sequence[Choice]) -> list[Ruling]:
        """Exact rulings with their evidence, found on the few rows that the search ended with."""
        _, _, rivals = self.propose(np.array(choices, np.int64))
        return list(map(self.contest.decide, choices, map(self.suspects, rivals.tolist())))


def join_hints(parts: Sequence[tuple[int, Floats | None]], width: int) -> Floats:
    """The hints of several sets laid end to end. Each part is a set's size and its hints, if it has any."""
    return np.concatenate([np.ones((size, width)) if hints is None else hints for size, hints in parts])


def _try_out() -> None:
    Filter(Contest([(0, 1), (1, 0)], [range(2)])).winners([()], range(2), None)


def warm_up() -> None:
    """Compile the filter, or load it from Numba's cache."""
    try:
        _try_out()
    except Exception:  # a damaged cache fails in many ways, and would fail in every later run too
        clear_cache()
        _try_out()
