"""The segment from one belief to another, on which a vector is a line."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations
from typing import Any, NamedTuple, Self

from exactpomdp.clock import checkpoint
from exactpomdp.errors import InputError
from exactpomdp.geometry import line as hull
from exactpomdp.model.names import listing
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import ONE, Vector, clip, dense, dot, is_sequence
from exactpomdp.teach.pictures.canvas import Solved, short
from exactpomdp.values.vectors import VectorSet

_STATES_SEARCHED = 40  # for the busiest edge, since the edges grow with the square


class Line(NamedTuple):
    """A vector's heights at the two ends. As a vector over two states, the first has the probability x."""

    end: Fraction
    start: Fraction

    def at(self, x: Fraction) -> Fraction:
        return x * self.end + (1 - x) * self.start


class Piece(NamedTuple):
    """A line, and the interval on which it is highest."""

    low: Fraction
    high: Fraction
    line: Line


def _described(model: POMDP, belief: Vector) -> str:
    support = [(name, p) for name, p in zip(model.states, belief) if p]
    if len(support) == 1:
        name, _ = support[0]
        return f"state {name}"
    entries = [f"{name}: {short(p)}" for name, p in support]
    return f"({listing(entries, 5)})"


@dataclass(frozen=True)
class Slice:
    start: Vector
    end: Vector
    label: str

    @classmethod
    def whole(cls, model: POMDP, line: tuple[int, int]) -> Self:
        """All the beliefs on two states."""
        first, second = (dense([(s, ONE)], len(model.states)) for s in line)
        return cls(second, first, f"Pr({model.states[line[0]]})")

    @classmethod
    def between(cls, model: POMDP, beliefs: Any) -> Self:
        if not is_sequence(beliefs) or len(beliefs) != 2:
            raise InputError(f"a slice needs two beliefs, not {clip(beliefs)}")
        start, end = (model.sparse_belief(belief).dense(len(model.states)) for belief in beliefs)
        if not model.is_in_one_face(s for s, ends in enumerate(zip(start, end)) if any(ends)):
            raise InputError("the agent is never in doubt between these two beliefs: it sees which of them holds")
        return cls(start, end, f"from {_described(model, start)} to {_described(model, end)}")

    def lines(self, vectors: Iterable[Vector]) -> list[Line]:
        found = []
        for vector in vectors:
            checkpoint()
            found.append(Line(dot(self.end, vector), dot(self.start, vector)))
        return found


def upper_envelope(lines: Iterable[Line]) -> list[Piece]:
    """From left to right."""
    highest = VectorSet.of(lines)
    pieces = []
    for low, high, i in highest.pieces():
        checkpoint()
        pieces.append(Piece(low, high, Line(*highest[i])))
    return pieces


def busiest_edge(solution: Solved) -> Slice:
    """The edge of the simplex that has the most pieces."""
    model, rows = solution.model, solution.stage.numerators

    def piece_count(edge: tuple[int, int]) -> int:
        checkpoint()
        s, t = edge
        return len(hull.prune([(row[s], row[t]) for row in rows]))

    edges: list[tuple[int, int]] = []
    for face in model.faces[:_STATES_SEARCHED]:
        edges += combinations(face[:_STATES_SEARCHED], 2)
    only_state = model.faces[0][0]
    busiest = max(edges, key=piece_count, default=(only_state, only_state))
    return Slice.between(model, [{s: 1} for s in busiest])
