"""The two searches in floats, and whose turn it is. None of this is trusted."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import TYPE_CHECKING

import numpy as np

from exactpomdp.solvers.point_based import loading
from exactpomdp.solvers.undiscounted.guides import Guides
from exactpomdp.solvers.undiscounted.tables import FAR
from exactpomdp.solvers.undiscounted.upper import UpperSearch
from exactpomdp.values.sheets import Sheet

if TYPE_CHECKING:
    from exactpomdp.solvers.undiscounted.sampling import Sampled

_MOST_BYTES = 300_000_000  # in the belief graph
_MOST_ENTRIES = 1_000_000  # in the sampled policy's vectors
_MOST_BELIEFS_ONCE_MET = 50_000  # they may still be finitely many
_GRAPH_ALONE = 3.0  # seconds before sampling, which may need compiling, joins in
_MET = 1e-10  # of the value
_IDLE_SHARE = 0.1


class Growth:
    """The belief graph grows from the first. The sampled policy joins in only if that does not soon close the gap."""

    def __init__(
        self,
        upper: UpperSearch,
        guides: Guides,
        sheets: Sequence[Sheet],
        executor: Executor | None,
        announce: Callable[[str], None] | None,
    ) -> None:
        self.upper, self._guides = upper, guides
        self._sheets, self._executor, self._announce = sheets, executor, announce
        self.graph_seconds = self._sampling_seconds = 0.0
        self.is_graph_finished = False
        self._sampled: Sampled | None = None
        self._has_tried_sampling = False
        self._sampling_share, self._last_weighing = 1.0, (0.0, -np.inf)
        self._lows = upper.lows[upper.roots]
        self._size_at_lows = 0

    @property
    def sampled_entries(self) -> int:
        return 0 if self._sampled is None else self._sampled.entries

    @property
    def width(self) -> float:
        """The widest gap at a root, as the floats have it, in the graph's unit."""
        return float(np.max(self.upper.highs[self.upper.roots] - self._lows))

    @property
    def has_met(self) -> bool:
        highs = self.upper.highs[self.upper.roots]
        return bool(np.all((highs - self._lows <= _MET * np.abs(highs)) | (highs < -FAR / 1e6)))

    @property
    def _may_sample(self) -> bool:
        is_of_use = self._sampling_share > _IDLE_SHARE or not self.is_graph_finished
        can_go_on = self._sampled is not None or not self._has_tried_sampling
        return is_of_use and can_go_on and self.sampled_entries < _MOST_ENTRIES and not self.has_met

    @property
    def is_finished(self) -> bool:
        return self.is_graph_finished and not self._may_sample

    def step(self) -> None:
        is_due = self._sampling_seconds < self._sampling_share * self.graph_seconds
        is_samplers_turn = self.is_graph_finished or (is_due and self.graph_seconds > _GRAPH_ALONE)
        if not (self._may_sample and is_samplers_turn):
            self._grow_graph()
        elif self._sampled is None:
            self._begin_sampling()
        else:
            self._sample(self._sampled)

    def _grow_graph(self) -> None:
        began, upper = time.monotonic(), self.upper
        is_full = upper.graph.size > _MOST_BYTES or (self.has_met and len(upper.lows) > _MOST_BELIEFS_ONCE_MET)
        if is_full:
            self.is_graph_finished = True
        elif self.has_met or not upper.improve():
            self.is_graph_finished = not upper.widen()
        if self.is_graph_finished or len(upper.lows) > 1.3 * self._size_at_lows:
            self._lows, self._size_at_lows = upper.solve_guided().values[upper.roots], len(upper.lows)
        self.graph_seconds += time.monotonic() - began

    def _begin_sampling(self) -> None:
        if self._announce and not loading.LOWER_SIDE.has_been_tried:
            self._announce("loading the search, which is compiled on its first use")
        is_loaded, self._has_tried_sampling = loading.LOWER_SIDE.load(), True
        if is_loaded:
            from exactpomdp.solvers.undiscounted.sampling import Sampled

            upper, graph = self.upper, self.upper.graph
            roots = [graph.beliefs[j] for j in upper.roots.tolist()]
            self._sampled = Sampled(graph.live, roots, upper.corner_q_values(), graph.reward_unit, self._executor)
            self._guides.add(self._sampled)
            self._sampled.follow(self._sheets, self._sampling_width)

    @property
    def _sampling_width(self) -> float:
        """A gap against which to measure gains, even while one side is infinite."""
        sizes = np.minimum(np.abs(self.upper.highs[self.upper.roots]), np.abs(self._lows))
        return max(min(self.width, float(sizes.max()) + 1), 1e-100)

    def _sample(self, sampled: "Sampled") -> None:
        """It keeps half of the time for as long as each doubling of its own gains a hundredth of the width."""
        began, upper = time.monotonic(), self.upper
        sampled.improve(upper.leads(), self._sampling_width)
        self._sampling_seconds += time.monotonic() - began
        earlier, before = self._last_weighing
        if self._sampling_seconds > 2 * earlier + 0.5:
            upper.refresh_lows(upper.roots)
            lows = np.maximum(upper.lows[upper.roots], -FAR)
            self._lows = np.maximum(self._lows, lows)
            self._sampling_share = 1.0 if lows.sum() - before > self._sampling_width / 100 else _IDLE_SHARE
            self._last_weighing = self._sampling_seconds, float(lows.sum())
