"""Vectors of fractions, dense and sparse, and the same as integers over one denominator."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from math import inf, lcm
from typing import TypeAlias, cast

from exactpomdp.clock import timely

Vector: TypeAlias = tuple[Fraction, ...]
IntVector: TypeAlias = tuple[int, ...]
# A row holds only its nonzero entries, as (index, entry) by rising index.
Row: TypeAlias = tuple[tuple[int, Fraction], ...]
IntRow: TypeAlias = tuple[tuple[int, int], ...]

ZERO = Fraction(0)
ONE = Fraction(1)
# A total without a discount can be infinite. This compares exactly with fractions, but arithmetic on it does not.
INFINITY = cast(Fraction, inf)


def is_infinite(value: object) -> bool:
    return isinstance(value, float)


def mean(row: Iterable[tuple[int, Fraction]], values: Sequence[Fraction] | Mapping[int, Fraction]) -> Fraction:
    """The values may be infinite, with one sign."""
    terms = [(p, values[i]) for i, p in row]
    return next((value for _, value in terms if is_infinite(value)), None) or weighted_sum(terms)


def dense(row: Iterable[tuple[int, Fraction]], length: int) -> Vector:
    entries = [ZERO] * length
    for i, entry in row:
        entries[i] = entry
    return tuple(entries)


def sparse(vector: Iterable[Fraction]) -> Row:
    return tuple([(i, entry) for i, entry in enumerate(vector) if entry != 0])


def weighted_sum(terms: Sequence[tuple[Fraction, Fraction]]) -> Fraction:
    """A sum of products, reduced once at the end: `Fraction` would take a gcd at every step."""
    denominators = [x.denominator * y.denominator for x, y in terms]
    common = lcm(*denominators)
    total = 0
    for (x, y), denominator in zip(terms, denominators):
        total += x.numerator * y.numerator * (common // denominator)
    return Fraction(total, common)


def dot(left: Iterable[Fraction], right: Iterable[Fraction]) -> Fraction:
    return weighted_sum(list(zip(left, right)))


def integers(vectors: Iterable[Sequence[Fraction]]) -> tuple[list[IntVector], int]:
    """Integer vectors, and their one common denominator."""
    rows = list(vectors)
    denominators: set[int] = set()
    for row in timely(rows):
        denominators.update([x.denominator for x in row])
    common = lcm(*denominators)
    factors = {denominator: common // denominator for denominator in denominators}
    return [tuple([x.numerator * factors[x.denominator] for x in row]) for row in timely(rows)], common


def normalised(weights: Sequence[int]) -> Vector:
    total = sum(weights)
    return tuple(Fraction(weight, total) for weight in weights)
