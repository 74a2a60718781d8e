"""A set of vectors, and its envelope V(b) = max over the vectors of b . alpha.

The vectors are integers over one denominator, because `Fraction` would spend its time on gcds.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import gcd, lcm
from typing import NamedTuple, overload

from exactpomdp.clock import timely
from exactpomdp.geometry import Gap, Geometry, line
from exactpomdp.model.belief import Belief
from exactpomdp.rational import IntVector, Vector, integers


class Piece(NamedTuple):
    """For two states: an interval of b(first state), and the number of the vector that is best on it."""

    low: Fraction
    high: Fraction
    vector: int


@dataclass(frozen=True, eq=False, repr=False)
class VectorSet(Sequence[Vector]):
    """To a user it is a sequence of vectors of `Fraction`s. Two sets are equal if they list the same vectors."""

    numerators: tuple[IntVector, ...]
    denominator: int

    @staticmethod
    def of(vectors: Iterable[Sequence[Fraction]]) -> "VectorSet":
        numerators, denominator = integers(vectors)
        return VectorSet(tuple(numerators), denominator)

    @property
    def state_count(self) -> int:
        return len(self.numerators[0])

    def fractions(self, numerators: IntVector) -> Vector:
        return tuple([Fraction(x, self.denominator) for x in numerators])

    @cached_property
    def vectors(self) -> tuple[Vector, ...]:
        return tuple(map(self.fractions, timely(self.numerators)))

    @cached_property
    def columns(self) -> list[IntVector]:
        """`columns[s]` has entry s of each vector."""
        return list(zip(*self.numerators))

    @cached_property
    def peaks(self) -> IntVector:
        """The envelope at each corner of the simplex, over the denominator."""
        return tuple(map(max, zip(*self.numerators)))

    def __len__(self) -> int:
        return len(self.numerators)

    @overload
    def __getitem__(self, index: int) -> Vector: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Vector]: ...
    def __getitem__(self, index: int | slice) -> Vector | Sequence[Vector]:
        if isinstance(index, slice):
            return tuple(map(self.fractions, self.numerators[index]))
        return self.fractions(self.numerators[index])

    def __iter__(self) -> Iterator[Vector]:
        return iter(self.vectors)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, VectorSet):
            return NotImplemented
        ours, theirs, _ = aligned(self, other)
        return ours == theirs

    def __hash__(self) -> int:
        return hash(self[0])

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self)} vectors>"

    def value(self, belief: Belief) -> Fraction:
        return Fraction(max(belief.totals(self.numerators)), belief.scale * self.denominator)

    def best(self, belief: Belief) -> list[int]:
        """Every vector that reaches the envelope at this belief."""
        totals = belief.totals(self.numerators)
        top = max(totals)
        return [i for i, total in enumerate(totals) if total == top]

    def subset(self, indices: Iterable[int]) -> "VectorSet":
        return VectorSet(tuple([self.numerators[i] for i in indices]), self.denominator)

    def on(self, states: Sequence[int]) -> "VectorSet":
        """Each vector's entries for these states, which must be rising."""
        if len(states) == self.state_count:
            return self
        return VectorSet(tuple(zip(*[self.columns[s] for s in states])), self.denominator)

    def distinct(self) -> "VectorSet":
        """Each vector once, in lexicographic order."""
        return VectorSet(tuple(sorted(set(self.numerators))), self.denominator)

    def pruned(self, geometry: Geometry) -> "VectorSet":
        """The vectors that are strictly best somewhere, in lexicographic order."""
        return self.subset(geometry.prune(self.numerators))

    def over(self, denominator: int) -> tuple[IntVector, ...]:
        """The numerators over a multiple of the set's own denominator."""
        factor = denominator // self.denominator
        if factor == 1:
            return self.numerators
        return tuple([tuple([factor * x for x in vector]) for vector in timely(self.numerators)])

    def raised_on(self, states: Collection[int], amount: int) -> "VectorSet":
        """With this added to the entries of these states."""
        if not states:
            return self
        step = amount * self.denominator
        rows = [tuple([x + step if s in states else x for s, x in enumerate(row)]) for row in timely(self.numerators)]
        return VectorSet(tuple(rows), self.denominator)

    def raised(self, amount: Fraction) -> "VectorSet":
        """Each vector higher by `amount` in every state."""
        denominator = lcm(self.denominator, amount.denominator)
        shift = int(amount * denominator)
        vectors = [tuple([x + shift for x in vector]) for vector in timely(self.over(denominator))]
        return VectorSet(tuple(vectors), denominator)

    def pieces(self, states: tuple[int, int] = (0, 1)) -> list[Piece]:
        """The envelope where only these two states are possible."""
        pairs = self.on(states).numerators
        hull = line.prune(pairs)
        ends = [Fraction(p, p + q) for p, q in line.interval_ends([pairs[i] for i in hull])]
        return list(map(Piece, ends, ends[1:], hull))


def in_lowest_terms(numerators: Sequence[IntVector], denominator: int) -> tuple[tuple[IntVector, ...], int]:
    common = denominator
    for vector in numerators:
        common = gcd(common, *vector)
        if common == 1:
            return tuple(numerators), denominator
    return tuple([tuple([x // common for x in vector]) for vector in numerators]), denominator // common


def aligned(first: VectorSet, second: VectorSet) -> tuple[tuple[IntVector, ...], tuple[IntVector, ...], int]:
    """Two sets' numerators over one denominator, and that denominator."""
    denominator = lcm(first.denominator, second.denominator)
    return first.over(denominator), second.over(denominator), denominator


def largest_gap(upper: VectorSet, lower: VectorSet, geometry: Geometry) -> Gap:
    top, floor, denominator = aligned(upper, lower)
    gap = geometry.largest_gap(top, floor)
    return gap._replace(amount=gap.amount / denominator)
