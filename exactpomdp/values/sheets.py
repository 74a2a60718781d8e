"""Vectors that cover only some states, as SARSOP and ZMDP write them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import lcm

from exactpomdp.values.vectors import VectorSet


@dataclass(frozen=True)
class Sheet:
    """Vectors with an entry for each of `states`, which are rising. They apply at beliefs on those states alone.

    `actions` has each vector's label. A label may be one past the last action, if they count from 1.
    """

    states: tuple[int, ...]
    vectors: VectorSet
    actions: tuple[int, ...] | None = None

    @cached_property
    def _places(self) -> dict[int, int]:
        return {s: k for k, s in enumerate(self.states)}

    def covers(self, states: Iterable[int]) -> bool:
        return all(s in self._places for s in states)

    def on(self, states: Sequence[int]) -> "Sheet":
        """The same vectors on some of their states."""
        if len(states) == len(self.states):
            return self
        return Sheet(tuple(states), self.vectors.on([self._places[s] for s in states]), self.actions)

    def labelled(self, wanted: Iterable[int]) -> VectorSet | None:
        """The vectors that have one of these labels, if there are any."""
        labels = set(wanted)
        indices = [i for i, label in enumerate(self.actions or ()) if label in labels]
        return self.vectors.subset(indices) if indices else None


def merged(sheets: Sequence[Sheet]) -> Sheet:
    """Sheets on the same states as one."""
    if len(sheets) == 1:
        return sheets[0]
    denominator = lcm(*[sheet.vectors.denominator for sheet in sheets])
    numerators = [vector for sheet in sheets for vector in sheet.vectors.over(denominator)]
    actions = [a for sheet in sheets for a in sheet.actions or ()]
    return Sheet(sheets[0].states, VectorSet(tuple(numerators), denominator), tuple(actions) or None)
