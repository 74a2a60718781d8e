"""What has been proved at the roots, in exact numbers, with the proofs behind it."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Self, TypeAlias

from exactpomdp.rational import ZERO, Bounds
from exactpomdp.solvers.point_based import records
from exactpomdp.solvers.point_based.costs import Costs, estimate_costs
from exactpomdp.solvers.point_based.proved import ProvedPoints, ProvedPolicy
from exactpomdp.values.bounds import Height
from exactpomdp.values.proofs import PointProof, PolicyProof
from exactpomdp.values.proved_bounds import Proofs

Asked: TypeAlias = Sequence[tuple[int, int]]  # pairs of a root's number and an action


@dataclass(frozen=True)
class LowerFinding:
    policy: ProvedPolicy
    first: list[int]  # by root
    heights: list[Height]
    q_heights: dict[tuple[int, int], Height]  # by root and action, at least for what was asked
    asked: Asked

    @classmethod
    def of(cls, policy: ProvedPolicy, first: list[int], asked: Asked) -> Self:
        """`first` has a node for each root, and then one for each pair that was asked."""
        roots = policy.problem.roots
        heights = [policy.height(n, root) for root, n in zip(roots, first[: len(roots)], strict=True)]
        q_heights: dict[tuple[int, int], Height] = {}
        for i, n in [*enumerate(first[: len(roots)]), *zip([i for i, _ in asked], first[len(roots) :])]:
            height, pair = policy.height(n, roots[i]), (i, int(policy.graph.action[n]))
            q_heights[pair] = max(height, q_heights.get(pair, height))
            if height.value > heights[i].value:
                heights[i], first[i] = height, n
        return cls(policy, first[: len(roots)], heights, q_heights, asked)

    @property
    def _merit(self) -> Fraction:
        return sum((height.value for height in [*self.heights, *[self.q_heights[pair] for pair in self.asked]]), ZERO)

    def or_else(self, earlier: Self | None) -> Self:
        return earlier if earlier is not None and earlier._merit > self._merit else self


@dataclass(frozen=True)
class UpperFinding:
    points: ProvedPoints
    first: list[int]  # by root
    q_bounds: list[list[Fraction]]  # by root and action
    asked: Asked

    @classmethod
    def of(cls, points: ProvedPoints, first: list[int], asked: Asked) -> Self:
        q_bounds = [points.q_bounds(j, root) for root, j in zip(points.problem.roots, first, strict=True)]
        return cls(points, first, q_bounds, asked)

    @property
    def _excess(self) -> Fraction:
        return sum([*map(max, self.q_bounds), *[self.q_bounds[i][a] for i, a in self.asked]], ZERO)

    def or_else(self, earlier: Self | None) -> Self:
        return earlier if earlier is not None and earlier._excess < self._excess else self


@dataclass(frozen=True)
class Findings:
    lower: LowerFinding
    upper: UpperFinding

    def at(self, i: int) -> Bounds:
        return Bounds(self.lower.heights[i].value, max(self.upper.q_bounds[i]))

    def q_height(self, i: int, a: int) -> Height:
        """What is earned from root i by a policy that begins with action a: the floor, if no better is known."""
        return self.lower.q_heights.get((i, a)) or self.upper.points.floor_height(self.upper.points.problem.roots[i])

    @cached_property
    def total(self) -> Bounds:
        return Bounds.total([self.at(i) for i in range(len(self.lower.first))])

    @property
    def mean_width(self) -> float:
        """In the search's own unit, as is the next."""
        problem = self.lower.policy.problem
        return float((self.total.upper - self.total.lower) / problem.reward_unit) / float(problem.root_masses.sum())

    @property
    def widest_asked(self) -> float:
        widths = [self.upper.q_bounds[i][a] - self.lower.q_heights[i, a].value for i, a in self.lower.asked]
        return float(max(widths, default=ZERO) / self.lower.policy.problem.reward_unit)

    def proofs(self) -> Proofs:
        """For the sum of the values at all the roots."""
        roots = range(len(self.lower.first))
        return Proofs(self.policy_proof(roots), self.point_proof(roots))

    def policy_proof(self, chosen: Sequence[int]) -> PolicyProof:
        """For the sum of the values at these roots, as is the next."""
        roots, first = [self.lower.policy.problem.roots[i] for i in chosen], [self.lower.first[i] for i in chosen]
        return records.policy_proof(self.lower.policy, self.upper.points.corners, roots, first)

    def point_proof(self, chosen: Sequence[int]) -> PointProof:
        roots, first = [self.upper.points.problem.roots[i] for i in chosen], [self.upper.first[i] for i in chosen]
        return records.point_proof(self.upper.points, roots, first)

    @cached_property
    def costs(self) -> Costs:
        return estimate_costs(self.lower.policy, self.upper.points)
