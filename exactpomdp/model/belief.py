"""Beliefs as solvers hold them: sparse, and in integers."""

from bisect import bisect_left
from collections.abc import Callable, Container, Iterable, Sequence
from fractions import Fraction
from math import gcd
from operator import itemgetter, mul
from typing import NamedTuple

from exactpomdp.rational import IntVector, Vector, dense, integers, sparse


class Belief(NamedTuple):
    """State `states[k]` has the probability `weights[k] / scale`, and every other state has none.

    The probabilities need not sum to 1. A value function scales with them, so a belief that is multiplied by
    the chance of reaching it needs no division, and a start belief can be taken as written.
    """

    states: tuple[int, ...]  # rising
    weights: tuple[int, ...]  # positive
    scale: int

    @classmethod
    def from_row(cls, row: Sequence[tuple[int, Fraction]]) -> "Belief":
        (weights,), scale = integers([[p for _, p in row]])
        return cls(tuple([s for s, _ in row]), weights, scale)

    @classmethod
    def of(cls, probabilities: Iterable[Fraction]) -> "Belief":
        return cls.from_row(sparse(probabilities))

    @classmethod
    def proportional_to(cls, weights: Sequence[int]) -> "Belief":
        """The belief with one weight for each state, divided by their sum."""
        states = tuple([s for s, weight in enumerate(weights) if weight])
        return cls(states, tuple([weights[s] for s in states]), 1).normalised()

    @classmethod
    def corner(cls, state: int) -> "Belief":
        return cls((state,), (1,), 1)

    @property
    def mass(self) -> Fraction:
        return Fraction(sum(self.weights), self.scale)

    def mass_on(self, states: Container[int]) -> Fraction:
        return Fraction(sum([weight for s, weight in zip(self.states, self.weights) if s in states]), self.scale)

    def normalised(self) -> "Belief":
        """Divided by its mass, in lowest terms, so that equal beliefs compare equal."""
        common = gcd(*self.weights)
        weights = tuple([weight // common for weight in self.weights])
        return Belief(self.states, weights, sum(weights))

    def within(self, states: Sequence[int]) -> "Belief":
        """The same belief over a list of states that includes its own."""
        return self._replace(states=tuple([bisect_left(states, s) for s in self.states]))

    def among(self, states: Sequence[int]) -> "Belief":
        """The reverse of `within`."""
        return self._replace(states=tuple([states[k] for k in self.states]))

    def items(self) -> list[tuple[int, Fraction]]:
        return [(s, Fraction(weight, self.scale)) for s, weight in zip(self.states, self.weights)]

    def dense(self, size: int) -> Vector:
        return dense(self.items(), size)

    def totals(self, vectors: Iterable[IntVector]) -> list[int]:
        """Each vector's product with the weights."""
        weights = self.weights
        if len(weights) == 1:
            return [weights[0] * vector[self.states[0]] for vector in vectors]
        # After a step the weights often share a long factor, and short numbers multiply faster.
        common = gcd(*weights)
        short = [weight // common for weight in weights]
        on_support: Callable[[IntVector], IntVector] = itemgetter(*self.states)
        return [common * sum(map(mul, short, entries)) for entries in map(on_support, vectors)]

    def mean(self, vector: IntVector, denominator: int) -> Fraction:
        return Fraction(self.totals([vector])[0], self.scale * denominator)
