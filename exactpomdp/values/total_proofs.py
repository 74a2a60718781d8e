"""Proofs about a total reward without a discount. They mirror the certificate's `total-` claims.

docs/certificates.md defines each field. All of them are about the live model.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from exactpomdp.policy.walk import Step
from exactpomdp.rational import INFINITY, Bounds


class TotalNode(NamedTuple):
    step: Step  # it has a link for exactly the observations that can follow, in order
    support: tuple[int, ...]
    vector: Sequence[int]  # over the unit


@dataclass(frozen=True)
class TotalPolicy:
    """The policy that begins at the `first` nodes, one for each part that has live states, earns at least `value`."""

    value: Fraction
    unit: int
    nodes: Sequence[TotalNode]
    first: Sequence[int | None]


@dataclass(frozen=True)
class EndlessPolicy:
    """From any state of its support, each node earns for ever. The actions of `path` can lead to one of node 0."""

    nodes: Sequence[TotalNode]
    path: Sequence[int]
    value: Fraction = INFINITY


class Lost(NamedTuple):
    """After this observation, the states that are possible include this lost set."""

    observation: int
    number: int


Move: TypeAlias = Lost | Mapping[int, int]  # the second gives a point, or a lost set, for some observations


class LostSet(NamedTuple):
    """If these states are all possible, every policy is worth minus infinity. It is so from the `stuck` ones."""

    states: tuple[int, ...]
    stuck: tuple[int, ...]
    moves: Mapping[int, Move]  # by offered action


class TotalPoint(NamedTuple):
    """The optimum at these weights is at most `value`."""

    states: tuple[int, ...]
    weights: tuple[int, ...]
    value: Fraction
    moves: Mapping[int, Move]  # by offered action


@dataclass(frozen=True)
class TotalPoints:
    """The optimum is at most `value`. If that is minus infinity, the points bound the model with no rewards."""

    value: Fraction
    points: Sequence[TotalPoint]
    first: Sequence[int | None]
    lost: Sequence[Sequence[LostSet]]  # in layers


@dataclass(frozen=True)
class LostBelief:
    """Lost set number `first` lies within the belief."""

    lost: Sequence[Sequence[LostSet]]
    first: int
    value: Fraction = -INFINITY


class TotalProofs(NamedTuple):
    """A side that has no proof has no bound."""

    policy: TotalPolicy | EndlessPolicy | None
    points: TotalPoints | LostBelief | None

    @property
    def are_missing(self) -> bool:
        return self.policy is None and self.points is None

    def bounds(self) -> Bounds:
        lower = -INFINITY if self.policy is None else self.policy.value
        return Bounds(lower, INFINITY if self.points is None else self.points.value)
