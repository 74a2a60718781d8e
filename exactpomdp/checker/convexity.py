"""Piecewise-linear convexity, as checks that can fail.

For a function that is given by values or by pieces, a failure is a set of beliefs and weights with

    f(sum of weight * belief) > sum of weight * f(belief).
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from exactpomdp.checker.verdict import CheckResult
from exactpomdp.errors import InputError
from exactpomdp.geometry.lp import maximin
from exactpomdp.model.bayes import BELIEF_TOLERANCE
from exactpomdp.rational import (
    ONE,
    Vector,
    as_array,
    brief,
    brief_vector,
    clip,
    dot,
    exact,
    guessed,
    integers,
    is_sequence,
    read_vectors,
)


class Piece(NamedTuple):
    """The vector is best around `witness`, and for two states on `interval` of b(first state)."""

    vector: Vector
    actions: tuple[str, ...]
    witness: Vector
    interval: tuple[Fraction, Fraction] | None


class Violation(NamedTuple):
    """`belief` is the weighted mean of `beliefs`, yet `value` exceeds the weighted mean of `values`."""

    belief: Vector
    value: Fraction
    beliefs: tuple[Vector, ...]
    values: Vector
    weights: Vector


@dataclass(frozen=True)
class Convexity(CheckResult):
    pieces: tuple[Piece, ...] = ()
    violation: Violation | None = None


def _numbers(rows: Iterable[Any], length: int | None = None) -> list[Vector]:
    # Collinear points typed as 0.1, 0.2, 0.3 must stay collinear, so floats mean their decimals.
    return read_vectors(rows, length, lambda x: Fraction(guessed(x)))


def _beliefs(given: Iterable[Any]) -> list[Vector]:
    """Beliefs as lists, or for two states as probabilities of the first."""
    rows = []
    for belief in as_array(given):
        if not is_sequence(belief):
            (first,) = _numbers([[belief]])[0]
            belief = first, 1 - first
        rows.append(belief)
    beliefs = _numbers(rows)
    for b in beliefs:
        if min(b) < 0 or abs(sum(b, -ONE)) > BELIEF_TOLERANCE:
            raise InputError(f"{brief_vector(b)} is not a belief")
    return [tuple(p / sum(b) for p in b) for b in beliefs]


def _broken(violation: Violation) -> Convexity:
    belief, value, beliefs, values, weights = violation
    mean = " + ".join(f"{brief(w)} * {brief_vector(b)}" for w, b in zip(weights, beliefs))
    failure = (
        f"the function is {brief(value)} at {brief_vector(belief)} = {mean}, "
        f"above the same mean of its values there, {brief(dot(weights, values))}"
    )
    return Convexity(failure=failure, violation=violation)


def _lowest_mean(target: Vector, beliefs: Sequence[Vector], values: Sequence[Fraction]) -> dict[int, Fraction]:
    """Weights that mix `beliefs` into `target` with the least mean value. `target` must be one of them.

    Maximising the sum of weight * (top - value), with the mix at most `target` in each state, is a matrix
    game. Once `top` is large enough, its solution leaves no mass unused.
    """
    states = [s for s, p in enumerate(target) if p]
    usable = [j for j, b in enumerate(beliefs) if sum(b[s] for s in states) == 1]
    margin = max(values) - min(values) or ONE
    while True:
        gains = [max(values) + margin - values[j] for j in usable]
        costs = [[beliefs[j][s] / target[s] / gain for s in states] for j, gain in zip(usable, gains)]
        rows, scale = integers(costs)
        game = maximin(rows)
        unit = game.value * sum(game.mixture.values()) / scale
        weights = {usable[k]: w / gains[k] / unit for k, w in game.mixture.items()}
        if sum(weights.values()) == 1:
            return weights
        margin *= 256


def check_values(beliefs: Iterable[Any], values: Iterable[Any]) -> Convexity:
    """Whether some convex function takes these values at these beliefs.

    For two states a belief may be one number, and this also decides the function that joins the
    points by straight lines: breakpoints with values.
    """
    points, (heights,) = _beliefs(beliefs), _numbers([list(values)])
    if len(points) != len(heights):
        raise InputError(f"there are {len(points)} beliefs and {len(heights)} values")
    # Equal beliefs are judged by their lowest value, or a repeat would hide a neighbour.
    lowest = {points[i]: i for i in sorted(range(len(points)), key=heights.__getitem__, reverse=True)}
    order = [lowest[point] for point in sorted(lowest)]
    place = {points[i]: k for k, i in enumerate(order)}
    for i, point in enumerate(points):
        near = order[max(place[point] - 1, 0) : place[point] + 2] if len(point) == 2 else order
        mix = _lowest_mean(points[i], [points[j] for j in near], [heights[j] for j in near])
        used, weights = [near[j] for j in sorted(mix)], tuple(mix[j] for j in sorted(mix))
        there = tuple(heights[j] for j in used)
        if dot(weights, there) < heights[i]:
            return _broken(Violation(points[i], heights[i], tuple(points[j] for j in used), there, weights))
    return Convexity((f"A piecewise-linear convex function takes all {len(points)} values.",))


def _between(start: Vector, end: Vector, share: Fraction) -> Vector:
    return tuple(x + share * (y - x) for x, y in zip(start, end))


def _centre(corners: Sequence[Vector]) -> Vector:
    return tuple(sum(column, Fraction()) / len(corners) for column in zip(*corners))


def _contains(corners: Sequence[Vector], belief: Vector) -> bool:
    return len(corners) not in _lowest_mean(belief, [*corners, belief], [Fraction(0)] * len(corners) + [ONE])


def check_pieces(pieces: Iterable[Any]) -> Convexity:
    """Whether a function given as (region, vector) pairs is convex, which needs it to be continuous too.

    A region is the list of its corner beliefs; for two states it may be (low, high).
    """
    import sympy

    pairs = list(pieces)
    if not all(is_sequence(pair) and len(pair) == 2 and is_sequence(pair[0]) for pair in pairs):
        raise InputError(f"expected a list of (region, vector) pairs, not {clip(pairs)}")
    vectors, regions = _numbers(vector for _, vector in pairs), [_beliefs(region) for region, _ in pairs]
    for k, corners in enumerate(regions):
        if len(corners[0]) != len(vectors[0]) or sympy.Matrix(corners).rank() < len(vectors[0]):
            raise InputError(f"region {k} has no interior among beliefs over {len(vectors[0])} states")
    for own, corners in zip(vectors, regions):
        for other, region in zip(vectors, regions):
            for corner in corners:
                if dot(corner, other) > dot(corner, own):
                    return _broken(_across(own, corners, corner, other, region))
    return Convexity(
        (f"On the {len(regions)} regions given, the function is the maximum of its pieces: it is convex.",)
    )


def _across(own: Vector, corners: list[Vector], corner: Vector, other: Vector, region: list[Vector]) -> Violation:
    """`other` is above `own` at a corner of own's region. The chord from there to other's region is too low."""
    share = exact("1/2")
    low = _between(corner, _centre(corners), share)
    while dot(low, other) <= dot(low, own):
        share /= 2
        low = _between(corner, _centre(corners), share)
    centre, share = _centre(region), exact("1/2")
    while not _contains(region, _between(centre, low, share)):
        share /= 2
    share /= 2  # strictly inside, where no neighbouring piece also claims the point
    middle = _between(centre, low, share)
    return Violation(middle, dot(middle, other), (centre, low), (dot(centre, other), dot(low, own)), (1 - share, share))
