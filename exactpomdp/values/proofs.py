"""Proofs of bounds at one belief, in whole numbers. They mirror the certificate's `policy-bound` and `point-bound`.

docs/certificates.md defines each field. A large proof makes its nodes, levels and points afresh whenever they are read.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple


class Node(NamedTuple):
    support: int
    action: int
    successors: Sequence[int]  # one for each observation that can follow, in order
    vector: Sequence[int]  # over the unit, for the states of the support: the node earns at least this
    is_stated: bool  # otherwise the vector follows from those of the successors


@dataclass(frozen=True)
class PolicyProof:
    """The policy that begins at the `first` nodes, one for each part of the belief, earns at least `value`."""

    value: Fraction
    unit: int
    supports: Sequence[Sequence[int]]
    nodes: Iterable[Node]
    first: Sequence[int]
    floor: Sequence[int]  # over the unit: every policy earns this from each state


class Mixture(NamedTuple):
    points: Sequence[int]
    shares: Sequence[int]


class Level(NamedTuple):
    floor: Sequence[int]
    corners: Sequence[Sequence[int]]  # by action


class Point(NamedTuple):
    level: int
    states: Sequence[int]
    weights: Sequence[int]
    q: Sequence[int]
    mixtures: Sequence[Mixture]
    backups: Sequence[dict[int, list[Mixture]] | None]  # by action, then observation


@dataclass(frozen=True)
class PointProof:
    """The optimum is at most `value`. `first` has the mixtures for each part of the belief."""

    value: Fraction
    unit: int
    share_unit: int
    levels: Iterable[Level]
    points: Iterable[Point]
    first: Sequence[Sequence[Mixture]]
    first_scale: int
