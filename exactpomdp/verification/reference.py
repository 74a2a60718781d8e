"""The answer that an output is judged against: exact, or bounds that hold at every belief."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Literal, TypeAlias

from exactpomdp.geometry import Geometry
from exactpomdp.model.belief import Belief
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.model.objective import Objective
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import ZERO, Bounds
from exactpomdp.solvers.exact import incremental
from exactpomdp.solvers.exact.recursion import BeliefValue
from exactpomdp.values.bounds import Bracket, Lowest, PointBounds, RaisedEnvelope, UpperBound
from exactpomdp.values.lookahead import best_plan_vector
from exactpomdp.values.stage import Stage
from exactpomdp.values.vectors import VectorSet

Stop: TypeAlias = Literal["time", "size"]


@dataclass(frozen=True)
class Problem:
    """`model` gives the names and the start. In the search for causes, the dynamics are not the model's own."""

    model: POMDP
    dynamics: Dynamics
    objective: Objective

    @cached_property
    def start(self) -> Belief:
        return self.model.sparse_belief()


@dataclass(frozen=True)
class Reference:
    """The optimal value function, and what is known of each action's Q-function.

    The Q-functions come from `following`, the value function after one step, which is at most `width` too low.
    Without it they lie between `blind` and `qmdp`, which have one vector for each action.
    """

    problem: Problem
    value: Bracket
    following: VectorSet | None = None
    width: Fraction = ZERO
    blind: VectorSet | None = None
    qmdp: VectorSet | None = None
    stages: Sequence[Stage] = ()  # for an exact finite horizon: all of them, from horizon 0
    pinned: Mapping[Belief, BeliefValue] = field(default_factory=dict)  # exact answers at single beliefs
    stopped_by: Stop | None = None  # why the bounds are no closer

    @property
    def is_exact(self) -> bool:
        return self.value.is_exact

    @cached_property
    def at_start(self) -> PointBounds:
        return self.value_at(self.problem.start)

    def value_at(self, belief: Belief) -> PointBounds:
        if belief in self.pinned:
            return _exactly(self.pinned[belief].value)
        return self.value.at(belief)

    def q_values_at(self, belief: Belief) -> list[PointBounds]:
        dynamics = self.problem.dynamics
        if belief in self.pinned:
            return [_exactly(q) for q in self.pinned[belief].q_values.values()]
        if self.following is None:
            return [bracket.at(belief) for bracket in self.q_functions]
        best_plans = [best_plan_vector(dynamics, self.following, belief, a) for a in dynamics.actions]
        return [self._q_bracket(a, vector).at(belief) for a, vector in enumerate(best_plans)]

    @cached_property
    def q_functions(self) -> list[Bracket]:
        """Raises `TimeLimitError` if the backup that this needs does not finish."""
        dynamics = self.problem.dynamics
        if self.following is not None:
            denominator = dynamics.growth * self.following.denominator
            action_sets = incremental.action_sets(dynamics, self.following, Geometry())
            return [
                self._q_bracket(a, VectorSet(tuple(found.vectors), denominator)) for a, found in enumerate(action_sets)
            ]
        if self.blind is None or self.qmdp is None:  # horizon 0
            return []
        return [Bracket(self.blind.subset([a]), RaisedEnvelope(self.qmdp.subset([a]))) for a in dynamics.actions]

    def _q_bracket(self, a: int, backed_up: VectorSet) -> Bracket:
        if self.width == 0:
            return Bracket(backed_up)
        uppers: list[UpperBound] = [RaisedEnvelope(backed_up, self.width * self.problem.dynamics.contraction)]
        if self.qmdp is not None:
            uppers.append(RaisedEnvelope(self.qmdp.subset([a])))
        return Bracket(backed_up, Lowest(tuple(uppers)))

    def best_actions(self, belief: Belief) -> tuple[str, ...] | None:
        """None if the bounds do not settle them."""
        q_values = [q.value for q in self.q_values_at(belief)]
        floor = max((q.lower for q in q_values), default=ZERO)
        possible = tuple(name for name, q in zip(self.problem.model.actions, q_values) if q.upper >= floor)
        return possible if len(possible) == 1 or all(q.is_exact for q in q_values) else None


def _exactly(value: Fraction) -> PointBounds:
    return PointBounds(Bounds.exactly(value), Bounds.exactly(abs(value)))
