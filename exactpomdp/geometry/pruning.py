"""Pruning for any set of rational vectors, with the reason that each stays or goes.

A vector stays exactly when it is strictly best at some belief. Otherwise a mixture of the vectors
that stay is at least as large in every state.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactpomdp.errors import InputError
from exactpomdp.geometry.engine import Gap, Geometry, advantage, scramble
from exactpomdp.rational import IntVector, Vector, integers, normalised, read_vectors


@dataclass(frozen=True)
class Pruning:
    """The result of `prune`. Indices refer to the vectors as they were given."""

    given: tuple[Vector, ...]
    kept: tuple[int, ...]

    @property
    def vectors(self) -> tuple[Vector, ...]:
        """The minimal set, in lexicographic order."""
        return tuple(self.given[i] for i in self.kept)

    @property
    def dropped(self) -> tuple[int, ...]:
        return tuple(sorted(set(range(len(self.given))) - set(self.kept)))

    def witness(self, index: int) -> Vector:
        """The belief at which a kept vector leads the other kept vectors by most."""
        if index not in self.kept:
            raise InputError(f"vector {index} was not kept, so it has no witness: ask for its mixture")
        (vector, *rivals), _ = integers(self.given[i] for i in [index, *self.kept])
        rivals.remove(vector)
        return normalised(advantage(vector, rivals).belief if rivals else [1] * len(vector))

    def mixture(self, index: int) -> dict[int, Fraction]:
        """Weights on kept vectors whose average is at least a dropped vector in every state."""
        if index not in self.dropped:
            raise InputError(f"vector {index} was not dropped, so it has no mixture: ask for its witness")
        (vector, *rivals), _ = integers(self.given[i] for i in [index, *self.kept])
        for i, rival in zip(self.kept, rivals):
            if all(x <= y for x, y in zip(vector, rival)):
                return {i: Fraction(1)}
        weights = advantage(vector, rivals).mixture
        return dict(sorted(zip((self.kept[k] for k in weights), normalised(list(weights.values())))))


def prune(vectors: Any, *, floats: bool = True) -> Pruning:
    """Keep exactly the vectors that are strictly best at some belief."""
    given = read_vectors(vectors)
    return Pruning(tuple(given), tuple(Geometry(floats).prune(integers(given)[0])))


def largest_gap(upper: Any, lower: Any, *, floats: bool = True) -> Gap:
    """The most by which the envelope of `upper` exceeds that of `lower`, over the whole simplex."""
    top = read_vectors(upper)
    rows, scale = integers([*top, *read_vectors(lower, len(top[0]))])
    gap = Geometry(floats).largest_gap(rows[: len(top)], rows[len(top) :])
    return gap._replace(amount=gap.amount / scale)


def thin(vectors: Sequence[IntVector], loss: int, geometry: Geometry) -> list[int]:
    """Indices of a small subset whose envelope is within `loss` of the whole set's everywhere."""
    pruned = geometry.prune(vectors)
    if loss <= 0:
        return pruned
    lowered = {i: tuple([x - loss for x in vectors[i]]) for i in pruned}

    def needed(i: int) -> bool:
        others = [vectors[j] for j in kept if j != i]
        return not others or bool(geometry.exceeding([lowered[i]], others))

    order = [pruned[k] for k in sorted(range(len(pruned)), key=scramble)]
    kept = dict.fromkeys(order)
    for i in order:
        if not needed(i):
            del kept[i]
    # Dropping a vector can uncover one dropped before it.
    dropped = [i for i in order if i not in kept]
    for k in geometry.exceeding([lowered[i] for i in dropped], [vectors[j] for j in kept]):
        if needed(dropped[k]):
            kept[dropped[k]] = None
    return [i for i in pruned if i in kept]
