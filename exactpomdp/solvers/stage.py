"""A value function: integer vectors over one denominator, with the plan behind each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import chain
from math import gcd
from operator import mul
from typing import Any, NamedTuple, overload

from exactpomdp.errors import InputError
from exactpomdp.geometry import Geometry, line
from exactpomdp.geometry.pruning import read_vectors, thin
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import ZERO, IntVector, Vector, dot, exact, integers, is_sequence, weighted_sum


class Plan(NamedTuple):
    """An action, and for each observation the index of a vector of the previous stage."""

    action: int
    successors: tuple[int, ...]


@dataclass(frozen=True, repr=False)
class Stage(Sequence[Vector]):
    """A sequence of vectors of `Fraction`s, in lexicographic order. Stages are equal if their vectors are.

    `plans[i]` has one plan for each action that achieves vector i. A terminal vector has none.
    """

    numerators: tuple[IntVector, ...]
    denominator: int
    plans: tuple[tuple[Plan, ...], ...] = field(compare=False)
    candidates: int = field(default=0, compare=False)
    lp_calls: int = field(default=0, compare=False)

    @classmethod
    def reduced(
        cls, vectors: Sequence[IntVector], scale: int, plans: Iterable[tuple[Plan, ...]], *counts: int
    ) -> "Stage":
        common = gcd(scale, *chain.from_iterable(vectors))
        if common > 1:
            vectors = [tuple([x // common for x in vector]) for vector in vectors]
        return cls(tuple(vectors), scale // common, tuple(plans), *counts)

    @classmethod
    def of(cls, vectors: Iterable[Sequence[Fraction]], geometry: Geometry | None = None) -> "Stage":
        """Bare vectors: the distinct ones, or the pruned set if a geometry is given."""
        rows, scale = integers(vectors)
        rows = [rows[i] for i in geometry.prune(rows)] if geometry else sorted(set(rows))
        return cls.reduced(rows, scale, [()] * len(rows))

    @cached_property
    def vectors(self) -> tuple[Vector, ...]:
        return tuple(tuple(Fraction(x, self.denominator) for x in row) for row in self.numerators)

    def __len__(self) -> int:
        return len(self.numerators)

    @overload
    def __getitem__(self, index: int) -> Vector: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Vector]: ...
    def __getitem__(self, index: int | slice) -> Vector | Sequence[Vector]:
        return self.vectors[index]

    def __iter__(self) -> Iterator[Vector]:
        return iter(self.vectors)

    def best(self, belief: Sequence[Fraction]) -> tuple[Fraction, list[int]]:
        """The envelope's height, and every vector that reaches it. The belief need not sum to 1."""
        (weights,), scale = integers([belief])
        values = [sum(map(mul, row, weights)) for row in self.numerators]
        top = max(values)
        return Fraction(top, scale * self.denominator), [i for i, value in enumerate(values) if value == top]

    def value(self, belief: Sequence[Fraction]) -> Fraction:
        return self.best(belief)[0]

    def raised(self, amount: Fraction) -> "Stage":
        """The bare vectors, each higher by `amount` in every state."""
        return Stage.of([x + amount for x in vector] for vector in self)

    def thinned(self, slack: Fraction, geometry: Geometry) -> "Stage":
        """Fewer vectors, whose envelope is at most `slack` lower anywhere."""
        kept = thin(self.numerators, int(slack * self.denominator), geometry)
        vectors, plans = [self.numerators[i] for i in kept], [self.plans[i] for i in kept]
        return Stage.reduced(vectors, self.denominator, plans, self.candidates, self.lp_calls)

    def pieces(self) -> list[tuple[Fraction, Fraction, int]]:
        """For two states: each interval of b(first state), with the vector that is best on it."""
        if len(self.numerators[0]) != 2:
            raise InputError(f"breakpoints need a model with two states, not {len(self.numerators[0])}")
        hull = line.prune(self.numerators)
        ends = [Fraction(p, p + q) for p, q in line.interval_ends([self.numerators[i] for i in hull])]
        return list(zip(ends, ends[1:], hull))

    def __repr__(self) -> str:
        return f"<Stage: {len(self)} vectors>"


def gap(upper: Stage, lower: Stage, geometry: Geometry) -> tuple[Fraction, Vector, int]:
    """The largest excess of one envelope over another, its belief, and the upper vector there."""
    top, floor, scale = aligned(upper, lower)
    amount, belief, index = geometry.largest_gap(top, floor)
    return amount / scale, belief, index


def aligned(first: Stage, second: Stage) -> tuple[list[IntVector], list[IntVector], int]:
    """Two stages' vectors over one denominator."""
    common = gcd(first.denominator, second.denominator)
    p, q = second.denominator // common, first.denominator // common
    return (
        [tuple([x * p for x in row]) for row in first.numerators],
        [tuple([x * q for x in row]) for row in second.numerators],
        first.denominator * p,
    )


def read_horizon(horizon: Any) -> int:
    if isinstance(horizon, bool) or not hasattr(horizon, "__index__") or horizon < 0:
        raise InputError(f"the horizon must be a whole number, at least 0, not {horizon!r}")
    return int(horizon)


def read_terminal(model: POMDP, terminal: Any) -> list[Vector]:
    """One vector or several. The default is the zero vector."""
    if terminal is None:
        return [(Fraction(0),) * len(model.states)]
    single = is_sequence(terminal) and len(terminal) > 0 and not is_sequence(terminal[0])
    try:
        return read_vectors([terminal] if single else terminal, len(model.states), exact)
    except InputError as error:
        raise InputError(f"terminal values: {error}") from None


def weights_after(model: POMDP, belief: Vector, a: int) -> Iterator[Vector]:
    """For each observation, the next belief times that observation's probability."""
    for rows in model.joint[a]:
        terms: list[list[tuple[Fraction, Fraction]]] = [[] for _ in belief]
        for weight, row in zip(belief, rows):
            for t, p in row if weight else ():
                terms[t].append((weight, p))
        yield tuple(weighted_sum(found) if found else ZERO for found in terms)


def look_ahead(model: POMDP, following: Stage, belief: Vector) -> dict[str, Fraction]:
    """Q(b, a) = r(b, a) + discount * sum over o of Pr(o | b, a) V(b')."""
    return {
        action: dot(belief, model.r[a]) + model.discount * sum(map(following.value, weights_after(model, belief, a)))
        for a, action in enumerate(model.actions)
    }


def maximisers(q_values: dict[str, Fraction]) -> tuple[str, ...]:
    best = max(q_values.values())
    return tuple(action for action, q in q_values.items() if q == best)
