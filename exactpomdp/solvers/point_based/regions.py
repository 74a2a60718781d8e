"""Splitting the states into regions, so that every belief after a step lies within one of them.

Two states share a region if one action and one observation can lead to both, from one region or from one first belief.
Vectors and beliefs then need entries for a region's states only: in RockSample, 256 of 12,800.
"""

from collections.abc import Iterable, Sequence

from exactpomdp.clock import timely
from exactpomdp.model.dynamics import Dynamics


class _Partition:
    """Union-find. Each class remembers one arrival for each action and observation, and merging merges those too."""

    def __init__(self, size: int) -> None:
        self._parents = list(range(size))
        self._arrivals: list[dict[tuple[int, int], int]] = [{} for _ in range(size)]

    def find(self, s: int) -> int:
        parents = self._parents
        while parents[s] != s:
            parents[s] = parents[parents[s]]
            s = parents[s]
        return s

    def add_arrival(self, s: int, event: tuple[int, int], t: int) -> None:
        self.merge(self._arrivals[self.find(s)].setdefault(event, t), t)

    def merge(self, s: int, t: int) -> None:
        waiting = [(s, t)]
        while waiting:
            large, small = map(self.find, waiting.pop())
            if large == small:
                continue
            if len(self._arrivals[large]) < len(self._arrivals[small]):
                large, small = small, large
            self._parents[small] = large
            for event, arrival in self._arrivals[small].items():
                waiting.append((self._arrivals[large].setdefault(event, arrival), arrival))
            self._arrivals[small] = {}


def partition(dynamics: Dynamics, supports: Iterable[Sequence[int]]) -> list[list[int]]:
    """The regions, each with rising states. `supports` has the states of each first belief."""
    classes = _Partition(dynamics.state_count)
    for a, rows in enumerate(dynamics.outcomes):
        for s, row in enumerate(timely(rows)):
            for o, t, _ in row:
                classes.add_arrival(s, (a, o), t)
    for support in supports:
        for rows in dynamics.outcomes:
            arrivals: dict[int, int] = {}
            for s in timely(support):
                for o, t, _ in rows[s]:
                    classes.merge(arrivals.setdefault(o, t), t)

    regions: dict[int, list[int]] = {}
    for s in range(dynamics.state_count):
        regions.setdefault(classes.find(s), []).append(s)
    return list(regions.values())
