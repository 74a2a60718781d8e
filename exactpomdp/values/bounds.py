"""Lower and upper bounds on a value function. Each is proved by itself, and neither refers to the other.

A lower bound is always a set of vectors that some policies earn. An upper bound can take several forms, so it
is an interface. A `Bracket` pairs any two, and is what other solvers' output is compared with.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, TypeAlias

from exactpomdp.model.belief import Belief
from exactpomdp.policy.plan import Plan
from exactpomdp.rational import Bounds
from exactpomdp.values.gaps import BoundedGap, excess
from exactpomdp.values.stage import Stage
from exactpomdp.values.vectors import VectorSet

Move: TypeAlias = Callable[[VectorSet], VectorSet]


@dataclass(frozen=True)
class LowerBound:
    """Node n of the graph `plans` is worth at least `node_vectors[n]` from every state, for ever.

    `envelope` holds those of the vectors that are best somewhere.
    """

    plans: tuple[Plan, ...] = field(compare=False)
    node_vectors: VectorSet
    envelope: Stage

    @classmethod
    def of(cls, plans: Sequence[Plan], node_vectors: VectorSet, useful: Sequence[int]) -> "LowerBound":
        """`useful` lists the nodes of the envelope, in lexicographic order of their vectors."""
        numerators = [node_vectors.numerators[n] for n in useful]
        envelope = Stage.reduced(numerators, node_vectors.denominator, [(plans[n],) for n in useful])
        return cls(tuple(plans), node_vectors, envelope)


class Height(NamedTuple):
    """An envelope at one belief: b . alpha for its best vector, and b . |alpha|, which rounding errors grow with."""

    value: Fraction
    size: Fraction

    @classmethod
    def of(cls, vectors: VectorSet, belief: Belief) -> "Height":
        best = vectors.best(belief)
        value = belief.mean(vectors.numerators[best[0]], vectors.denominator)
        sizes = []
        for i in best:
            vector = vectors.numerators[i]
            sizes.append(sum(weight * abs(vector[s]) for s, weight in zip(belief.states, belief.weights)))
        return cls(value, Fraction(max(sizes), belief.scale * vectors.denominator))


class UpperBound(ABC):
    """A function U that is nowhere below the value function."""

    @abstractmethod
    def height(self, belief: Belief) -> Height: ...

    @abstractmethod
    def most_above(self, vectors: VectorSet) -> Fraction:
        """Some d >= 0 with U <= this envelope + d at every belief."""

    @abstractmethod
    def exceeded_by(self, vectors: VectorSet) -> BoundedGap:
        """A belief at which this envelope exceeds U. Only the gap's `at_least` has a meaning."""

    @abstractmethod
    def moved(self, move: Move) -> "UpperBound":
        """This bound with `move` applied to the vectors that it is made of: to add a tolerance, or drop states."""


@dataclass(frozen=True)
class RaisedEnvelope(UpperBound):
    """The envelope of some vectors, plus `offset` at every belief."""

    vectors: VectorSet
    offset: Fraction = Fraction(0)

    @cached_property
    def _raised(self) -> VectorSet:
        return self.vectors.raised(self.offset) if self.offset else self.vectors

    def height(self, belief: Belief) -> Height:
        value, size = Height.of(self.vectors, belief)
        return Height(value + self.offset * belief.mass, size)

    def most_above(self, vectors: VectorSet) -> Fraction:
        return excess(self._raised, vectors).at_most

    def exceeded_by(self, vectors: VectorSet) -> BoundedGap:
        return excess(vectors, self._raised)

    def moved(self, move: Move) -> "RaisedEnvelope":
        return RaisedEnvelope(move(self._raised))


@dataclass(frozen=True)
class Lowest(UpperBound):
    """The lowest of several upper bounds at each belief."""

    bounds: tuple[UpperBound, ...]

    def height(self, belief: Belief) -> Height:
        return min(bound.height(belief) for bound in self.bounds)

    def most_above(self, vectors: VectorSet) -> Fraction:
        return min(bound.most_above(vectors) for bound in self.bounds)

    def exceeded_by(self, vectors: VectorSet) -> BoundedGap:
        return max((bound.exceeded_by(vectors) for bound in self.bounds), key=lambda gap: gap.at_least)

    def moved(self, move: Move) -> "Lowest":
        return Lowest(tuple(bound.moved(move) for bound in self.bounds))


class PointBounds(NamedTuple):
    """What is known at one belief: the value, and the size of the terms that make it up."""

    value: Bounds
    size: Bounds

    @classmethod
    def total(cls, parts: Sequence["PointBounds"]) -> "PointBounds":
        return cls(Bounds.total([part.value for part in parts]), Bounds.total([part.size for part in parts]))

    @classmethod
    def between(cls, lower: Height, upper: Height) -> "PointBounds":
        return cls(Bounds(lower.value, upper.value), Bounds(*sorted([lower.size, upper.size])))


@dataclass(frozen=True)
class Bracket:
    """A value function that lies between the envelope of `lower` and `upper`. With no `upper`, it is that envelope."""

    lower: VectorSet
    upper: UpperBound | None = None

    @property
    def is_exact(self) -> bool:
        return self.upper is None

    def on(self, states: Sequence[int]) -> "Bracket":
        """The function where only these states are possible."""
        if len(states) == self.lower.state_count:
            return self
        upper = None if self.upper is None else self.upper.moved(lambda vectors: vectors.on(states))
        return Bracket(self.lower.on(states), upper)

    def at(self, belief: Belief) -> PointBounds:
        lower = Height.of(self.lower, belief)
        return PointBounds.between(lower, lower if self.upper is None else self.upper.height(belief))

    def exceeds(self, vectors: VectorSet) -> BoundedGap:
        """The most by which this function is above an envelope."""
        gap = excess(self.lower, vectors)
        if self.upper is None:
            return gap
        return BoundedGap(Bounds(gap.at_least, self.upper.most_above(vectors)), gap.belief)

    def exceeded_by(self, vectors: VectorSet) -> BoundedGap:
        """The most by which this function is below an envelope."""
        gap = excess(vectors, self.lower)
        if self.upper is None:
            return gap
        proved = self.upper.exceeded_by(vectors)
        return BoundedGap(Bounds(proved.at_least, gap.at_most), proved.belief)
