"""The one interval type."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from exactpomdp.rational.vectors import INFINITY, ZERO, is_infinite
from exactpomdp.rational.writing import approximate


def _sum(terms: Sequence[Fraction]) -> Fraction:
    """Any infinite terms must have one sign."""
    return next(filter(is_infinite, terms), None) or sum(terms, ZERO)


def _difference(first: Fraction, second: Fraction) -> Fraction:
    """Equal infinities are no distance apart."""
    if is_infinite(first):
        return ZERO if first == second else first
    return -second if is_infinite(second) else first - second


class Bounds(NamedTuple):
    """A number that is known to lie between `lower` and `upper`, both included."""

    lower: Fraction
    upper: Fraction

    @classmethod
    def exactly(cls, value: Fraction) -> "Bounds":
        return cls(value, value)

    @classmethod
    def total(cls, terms: Sequence["Bounds"]) -> "Bounds":
        return cls(_sum([term.lower for term in terms]), _sum([term.upper for term in terms]))

    @property
    def is_exact(self) -> bool:
        return self.lower == self.upper

    @property
    def width(self) -> Fraction:
        if self.is_exact:
            return ZERO
        return INFINITY if is_infinite(self.lower) or is_infinite(self.upper) else self.upper - self.lower

    def minus(self, other: "Bounds") -> "Bounds":
        return Bounds(_difference(self.lower, other.upper), _difference(self.upper, other.lower))

    def negated(self) -> "Bounds":
        return Bounds(-self.upper, -self.lower)

    def positive_part(self) -> "Bounds":
        return Bounds(max(self.lower, ZERO), max(self.upper, ZERO))

    def absolute(self) -> "Bounds":
        return Bounds(max(self.lower, -self.upper, ZERO), max(self.upper, -self.lower))

    def describe(self, digits: int = 7) -> str:
        """A number, or an interval that is rounded outward."""
        if self.is_exact:
            return approximate(self.lower, digits)
        lower = approximate(self.lower, digits, "ROUND_FLOOR")
        upper = approximate(self.upper, digits, "ROUND_CEILING")
        return f"between {lower} and {upper}"
