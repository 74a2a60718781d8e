"""What is known of an optimal total at single beliefs.

Q(b, a) = b . r(., a) + the sum of the values at the beliefs that follow, each times its probability.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from exactpomdp.model.belief import Belief
from exactpomdp.rational import INFINITY, Bounds
from exactpomdp.values.bounds import Bracket, PointBounds
from exactpomdp.values.vectors import VectorSet
from exactpomdp.verification.reference import Problem, Reference, point_bounds, scaled
from exactpomdp.verification.scale import RewardScale


@dataclass(frozen=True)
class TotalReference(Reference):
    """It has no vectors, so only the criteria about single beliefs may be put to it."""

    proved: Mapping[Belief, Bounds] = field(default_factory=dict)  # at normalised beliefs

    @classmethod
    def unknown(cls, problem: Problem) -> Self:
        return cls(problem, Bracket(VectorSet((), 1)))

    def knowing(self, found: Mapping[Belief, Bounds]) -> Self:
        """Bounds that are closer on the whole can be wider at one belief, but what was proved stays proved."""
        proved = dict(self.proved)
        for belief, bounds in found.items():
            key, new = belief.normalised(), scaled(bounds, 1 / belief.mass)
            old = proved.get(key, self._bounds_at(key))
            proved[key] = Bounds(max(old.lower, new.lower), min(old.upper, new.upper))
        return replace(self, proved=proved)

    @property
    def is_exact(self) -> bool:
        return False

    @property
    def is_at_single_beliefs(self) -> bool:
        return True

    @cached_property
    def reward_scale(self) -> RewardScale:
        return RewardScale.of(self.problem.model, self.problem.objective, [])

    def _bounds_at(self, belief: Belief) -> Bounds:
        if belief.normalised() in self.proved:
            return scaled(self.proved[belief.normalised()], belief.mass)
        model = self.problem.model
        won = model.live.won_already(belief)
        if model.live.live_part(belief) is None:
            return Bounds.exactly(won)
        return Bounds(won, belief.mass) if model.has_chance_goal else Bounds(-INFINITY, INFINITY)

    def value_at(self, belief: Belief) -> PointBounds:
        return point_bounds(Bounds.total(list(map(self._bounds_at, self.problem.parts(belief)))))

    def q_values_at(self, belief: Belief) -> dict[int, PointBounds]:
        dynamics, q_values = self.problem.dynamics, {}
        for a in self.problem.model.offered_in(belief.states):
            reward = Bounds.exactly(dynamics.expected_reward(belief, a))
            later = map(self._bounds_at, dynamics.branches(belief, a).values())
            q_values[a] = point_bounds(Bounds.total([reward, *later]))
        return q_values
