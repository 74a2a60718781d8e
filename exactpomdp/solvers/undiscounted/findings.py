"""What has been proved at the roots, in exact numbers, with the proofs behind it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple, Self

from exactpomdp.model.belief import Belief
from exactpomdp.model.live import LiveModel
from exactpomdp.rational import INFINITY, ZERO, Bounds, is_infinite
from exactpomdp.values.total_proofs import (
    EndlessPolicy,
    LostBelief,
    LostSet,
    TotalNode,
    TotalPoint,
    TotalPoints,
    TotalPolicy,
    TotalProofs,
)


def _rank(values: Sequence[Fraction]) -> tuple[int, Fraction]:
    """An order on sums in which some terms may be infinite."""
    finite = [value for value in values if not is_infinite(value)]
    return values.count(INFINITY) - values.count(-INFINITY), sum(finite, ZERO)


class LowerFinding(NamedTuple):
    """By root, for its live part: the first node, and what it earns."""

    unit: int
    nodes: Sequence[TotalNode]
    first: Sequence[int | None]
    values: Sequence[Fraction]

    def or_else(self, earlier: Self) -> Self:
        return self if _rank(self.values) > _rank(earlier.values) else earlier


class UpperFinding(NamedTuple):
    """By root, for its live part: its point, and the bound there."""

    points: Sequence[TotalPoint]
    first: Sequence[int | None]
    values: Sequence[Fraction]

    def or_else(self, earlier: Self) -> Self:
        return self if _rank(self.values) < _rank(earlier.values) else earlier


@dataclass(frozen=True)
class Findings:
    """Each root is a belief at which nothing more is seen before acting."""

    won: Sequence[Fraction]  # by root: its mass in a goal whose chance is asked for
    lost: Sequence[Sequence[LostSet]]
    lower: LowerFinding
    upper: UpperFinding
    # By root, for those whose values are infinite. Points here have a `first` for every root.
    infinite: dict[int, EndlessPolicy | LostBelief | TotalPoints]

    @classmethod
    def unknown(cls, live: LiveModel, roots: Sequence[Belief]) -> Self:
        """A side for which nothing is proved is infinite."""
        has_ended = [live.live_part(root) is None for root in roots]
        nothing = [None] * len(roots)
        lower = LowerFinding(1, [], nothing, [ZERO if ended else -INFINITY for ended in has_ended])
        upper = UpperFinding([], nothing, [ZERO if ended else INFINITY for ended in has_ended])
        return cls(list(map(live.won_already, roots)), [], lower, upper, {})

    def at(self, i: int) -> Bounds:
        if i in self.infinite:
            return Bounds.exactly(self.infinite[i].value)
        return Bounds.total([Bounds(self.lower.values[i], self.upper.values[i]), Bounds.exactly(self.won[i])])

    @property
    def are_exact(self) -> bool:
        return all(self.at(i).is_exact for i in range(len(self.won)))

    @property
    def are_close(self) -> bool:
        """So close that rounded proofs can add nothing."""
        open_ends = [ends for ends in map(self.at, range(len(self.won))) if not ends.is_exact]
        return all(not is_infinite(ends.width) and ends.width <= abs(ends.upper) / 10**9 for ends in open_ends)

    def proofs(self, chosen: Sequence[int] | None = None) -> TotalProofs:
        """For the sum of the values at these roots, or at all. Every root's states must be reachable from theirs."""
        chosen = range(len(self.won)) if chosen is None else chosen
        lower, upper = Bounds.total(list(map(self.at, chosen)))
        policy: TotalPolicy | EndlessPolicy | None = None
        points: TotalPoints | LostBelief | None = None
        # One infinite root settles the sum. Points come last, since they cannot bound a root that has a lost set.
        infinite = [self.infinite[i] for i in chosen if i in self.infinite]
        proof = min(infinite, key=lambda proof: isinstance(proof, TotalPoints), default=None)
        if isinstance(proof, EndlessPolicy):
            policy = proof
        elif isinstance(proof, LostBelief):
            points = proof
        elif proof is not None:
            points = replace(proof, first=[proof.first[i] for i in chosen])
        if not is_infinite(lower):
            policy = TotalPolicy(lower, self.lower.unit, self.lower.nodes, [self.lower.first[i] for i in chosen])
        if not is_infinite(upper):
            points = TotalPoints(upper, self.upper.points, [self.upper.first[i] for i in chosen], self.lost)
        return TotalProofs(policy, points)
