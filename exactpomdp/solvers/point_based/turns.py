"""Which side of the search moves next, and how. Each gets time in proportion to what it has lately gained."""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from exactpomdp import clock
from exactpomdp.solvers.point_based.arrays import batches
from exactpomdp.solvers.point_based.lower import LowerSearch
from exactpomdp.solvers.point_based.upper import UpperSearch

MOST_BYTES = 1 << 29  # in either side's tables, which are copied now and then
_LEAST_SHARE = 0.2  # of the time, for either side
_FOLDING_SHARE, _SWEEPING_SHARE, _CLIMBING_SHARE = 0.15, 0.3, 0.5  # of one side's time
_LONG = 10  # steps


@dataclass
class _Side:
    """What one side has gained, by the seconds that it has had."""

    seconds: float = 0.0
    spent: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))  # by move
    counts: Counter[str] = field(default_factory=Counter)
    history: list[tuple[float, float]] = field(default_factory=lambda: [(0.0, 0.0)])

    def is_due(self, move: str, share: float) -> bool:
        return self.spent[move] < share * self.seconds

    def next_size(self, move: str) -> int:
        """For a move that is half as large again each time."""
        return int(6 * 1.5 ** min(self.counts[move], 20))

    def record(self, move: str, seconds: float, gain: float) -> None:
        self.seconds += seconds
        self.spent[move] += seconds
        self.counts[move] += 1
        self.history.append((self.seconds, self.history[-1][1] + gain))
        while len(self.history) > 2 and self.history[1][0] < 0.6 * self.seconds:
            del self.history[0]

    @property
    def rate(self) -> float:
        (began, before), (ended, after) = self.history[0], self.history[-1]
        return max(after - before, 1e-300) / max(ended - began, 1e-9)


class Turns:
    def __init__(self, lower: LowerSearch, upper: UpperSearch) -> None:
        self.lower, self.upper = lower, upper
        self._lower_side, self._upper_side = _Side(), _Side()
        self._clock_at_folding = 0

    @property
    def seconds(self) -> float:
        return self._lower_side.seconds + self._upper_side.seconds

    def ends(self) -> tuple[float, float]:
        """The two bounds as the search believes them, as means over the roots."""
        masses = self.lower.problem.root_masses / self.lower.problem.root_masses.sum()
        return float(np.sum(masses * self.lower.at_roots()[1])), float(np.sum(masses * self.upper.at_roots()))

    def step(self, width: float) -> None:
        """One move of one side. `width` is that of the bounds so far."""
        began, (low, high) = time.monotonic(), self.ends()
        lower_side, upper_side = self._lower_side, self._upper_side
        share = min(max(lower_side.rate / (lower_side.rate + upper_side.rate), _LEAST_SHARE), 1 - _LEAST_SHARE)
        if lower_side.seconds > share * self.seconds or self.lower.pool.size_in_bytes > MOST_BYTES:
            move = self._upper_move(width)
            upper_side.record(move, time.monotonic() - began, high - self.ends()[1])
        else:
            move = self._lower_move(width)
            lower_side.record(move, time.monotonic() - began, self.ends()[0] - low)

    def _upper_move(self, width: float) -> str:
        upper, side = self.upper, self._upper_side
        if self._is_long and side.is_due("climb", _CLIMBING_SHARE) and len(upper.points.edges) < upper.most_edges:
            upper.climb(side.next_size("climb"), width)
            return "climb"
        upper.improve(width)
        return "round"

    def _lower_move(self, width: float) -> str:
        lower, side = self.lower, self._lower_side
        if self._is_long and side.is_due("climb", _CLIMBING_SHARE):
            lower.climb(side.next_size("climb"), width)
            return "climb"
        has_news = lower.pool.clock > 1.2 * self._clock_at_folding
        if self.lower.problem.horizon is None and has_news and side.is_due("fold", _FOLDING_SHARE):
            self._clock_at_folding = lower.pool.clock
            lower.fold(lower.pool, width, min(0.05 + side.seconds / 10, clock.remaining() / 2))
            return "fold"
        if self.upper.loss < width / 4 and side.is_due("sweep", _SWEEPING_SHARE):
            self._sweep(width)
            return "sweep"
        lower.improve(*self.upper.leads(lower.run_count // 2), width)
        return "round"

    @property
    def _is_long(self) -> bool:
        """Whether this is a finite horizon with more levels that matter than rounds reach quickly."""
        return self.lower.problem.horizon is not None and self.lower.problem.effective_horizon > _LONG

    def _sweep(self, width: float) -> None:
        """Back up the upper bound's own points, which include the rare beliefs that runs miss."""
        chosen = self.upper.loosest(self.lower.run_count * self.lower.depth)
        for part in batches(len(chosen), min(len(chosen) // 30 + 1, self.lower.problem.batch_size)):
            groups, beliefs = self.upper.points.own_beliefs(chosen[part])
            self.lower.back_up(groups, beliefs, width)
