"""The one question that geometry asks, and its plain exact answer.

Take several groups of vectors and choose one vector for each group. Is there a belief at which every
chosen vector is strictly better than all its rivals in that group? With one group this is pruning.
With several it is the cross-sum: x + y is strictly best exactly where x and y both are.

The rows of the linear program are the differences "chosen minus rival".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from operator import sub
from typing import NamedTuple, TypeAlias

from exactpomdp.clock import checkpoint
from exactpomdp.geometry.lp import maximin
from exactpomdp.rational import IntVector

Choice: TypeAlias = tuple[int, ...]
Rival: TypeAlias = tuple[int, int]  # a group, and a vector's index in the contest


class Ruling(NamedTuple):
    """Either a belief at which the choice wins, or a mixture of rows that is nowhere positive."""

    belief: IntVector | None
    mixture: dict[Rival, int]


@dataclass(frozen=True)
class Contest:
    """`groups[g]` ranges over the rivals of group g. A chosen vector may lie outside its range."""

    vectors: Sequence[IntVector]
    groups: Sequence[range]

    @classmethod
    def among(cls, sets: Sequence[Sequence[IntVector]]) -> "Contest":
        """One group for each set."""
        groups = [range(*ends) for ends in pairwise(accumulate(map(len, sets), initial=0))]
        return cls([vector for vectors in sets for vector in vectors], groups)

    def decide(self, choice: Choice, suspects: Sequence[Rival] = ()) -> Ruling:
        """Decide exactly. `suspects` are rivals that may be enough to defeat the choice."""
        if suspects and (ruling := self.decide_among(choice, suspects)).belief is None:
            return ruling
        rivals = [(g, j) for g, i in enumerate(choice) for j in self.groups[g] if j != i]
        return self.decide_among(choice, [*suspects, *rivals], range(len(suspects)))

    def winners(self, parents: Sequence[Choice], entrants: Sequence[int]) -> list[Choice]:
        """Extend each parent by each entrant, and keep the choices that win somewhere."""
        choices = [(*parent, j) for parent in parents for j in entrants]
        return [choice for choice in choices if self.decide(choice).belief is not None]

    def rulings(self, choices: Sequence[Choice]) -> list[Ruling]:
        return [self.decide(choice) for choice in choices]

    def decide_among(self, choice: Choice, rivals: Sequence[Rival], first: Sequence[int] = ()) -> Ruling:
        checkpoint()
        vectors = self.vectors
        if not rivals:
            return Ruling((1,) * len(vectors[0]), {})
        rows = [tuple(map(sub, vectors[choice[g]], vectors[j])) for g, j in rivals]
        if len(rows) == 2 and (weights := _cancel(*rows)):
            return Ruling(None, dict(zip(rivals, weights)))
        game = maximin(rows, sign_only=True, first=first)
        if game.value > 0:
            return Ruling(game.belief, {})
        return Ruling(None, {rivals[i]: weight for i, weight in game.mixture.items()})


def _cancel(first: IntVector, second: IntVector) -> tuple[int, int] | None:
    """A shortcut for the commonest exact tie: two rows that cancel, where two regions only touch."""
    top = max(first)
    opposite = -second[first.index(top)]
    if top > 0 and opposite > 0 and all(x * opposite + y * top <= 0 for x, y in zip(first, second)):
        return opposite, top
    return None
