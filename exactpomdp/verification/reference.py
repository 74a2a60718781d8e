"""The answer that an output is judged against: exact, or bounds that hold at every belief."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from exactpomdp.geometry import Geometry
from exactpomdp.model.belief import Belief
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.model.objective import Objective, Total
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import ZERO, Bounds, is_infinite
from exactpomdp.solvers.exact import incremental
from exactpomdp.solvers.exact.backup import ActionSet
from exactpomdp.solvers.exact.recursion import BeliefValue
from exactpomdp.values.bounds import Bracket, Height, Lowest, PointBounds, RaisedEnvelope, UpperBound
from exactpomdp.values.lookahead import best_plan_vector
from exactpomdp.values.solutions import FiniteSolution, InfiniteSolution
from exactpomdp.values.stage import Stage
from exactpomdp.values.vectors import VectorSet
from exactpomdp.verification.scale import RewardScale

if TYPE_CHECKING:
    from exactpomdp.solvers.point_based.findings import Findings

Stop: TypeAlias = Literal["time", "size"]

_FEW_STATES = 20


@dataclass(frozen=True)
class Problem:
    """`model` gives the names and the start. In the search for causes, the dynamics are not the model's own."""

    model: POMDP
    dynamics: Dynamics
    objective: Objective

    @cached_property
    def start(self) -> Belief:
        return self.model.sparse_belief()

    @property
    def is_small(self) -> bool:
        """Whether more time might let the exact solver close in at every belief."""
        return self.dynamics.state_count <= _FEW_STATES

    @property
    def is_total(self) -> bool:
        """Whether there is neither a discount nor a horizon, so that a value may be infinite."""
        return isinstance(self.objective, Total)

    def parts(self, belief: Belief) -> list[Belief]:
        return list(self.model.parts(belief).values())


class Enclosure(NamedTuple):
    """What the point-based search has proved at one of its roots.

    It counts arrivals in a goal. `already_reached` is the root's own mass there, which every value has on top.
    """

    findings: "Findings"
    root: int
    already_reached: Fraction = ZERO

    def _up_to(self, lower: Height, upper: Fraction) -> PointBounds:
        lower = Height(lower.value + self.already_reached, lower.size + self.already_reached)
        upper += self.already_reached
        return PointBounds.between(lower, Height(upper, abs(upper)))

    @property
    def value(self) -> PointBounds:
        return self._up_to(self.findings.lower.heights[self.root], max(self.findings.upper.q_bounds[self.root]))

    def q_value(self, a: int) -> PointBounds:
        return self._up_to(self.findings.q_height(self.root, a), self.findings.upper.q_bounds[self.root][a])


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
    action_sets: Sequence[ActionSet] = field(default=(), compare=False)  # the backup of `following`, if it is at hand
    solution: FiniteSolution | InfiniteSolution | None = field(default=None, compare=False)  # what can be certified
    enclosures: Mapping[Belief, Enclosure] = field(default_factory=dict)  # these take the place of `value` there
    suspects: Sequence[Belief] = ()  # enclosed because the output may be false there
    can_enclose_closer: bool = False  # with more time

    @property
    def is_exact(self) -> bool:
        return self.value.is_exact

    @property
    def is_at_single_beliefs(self) -> bool:
        return bool(self.enclosures)

    @cached_property
    def at_start(self) -> PointBounds:
        return self.value_at(self.problem.start)

    def value_at(self, belief: Belief) -> PointBounds:
        if belief in self.pinned:
            return _exactly(self.pinned[belief].value)
        parts = self.problem.parts(belief)
        return PointBounds.total(
            [self.enclosures[p].value if p in self.enclosures else self.value.at(p) for p in parts]
        )

    @property
    def certified(self) -> "Reference | None":
        """The same reference without the bounds that its solution's certificate does not prove."""
        if isinstance(self.solution, InfiniteSolution) and not self.is_exact:
            return replace(self, value=Bracket(self.value.lower, self.solution.upper), qmdp=None)
        return None if self.solution is None else self

    def q_values_at(self, belief: Belief) -> dict[int, PointBounds]:
        """For each action that is offered, at a belief at which nothing more will be seen first."""
        model, dynamics = self.problem.model, self.problem.dynamics
        if belief in self.pinned:
            return {model.actions.find(name): _exactly(q) for name, q in self.pinned[belief].q_values.items()}
        offered = model.offered_in(belief.states)
        if belief in self.enclosures:
            return {a: self.enclosures[belief].q_value(a) for a in offered}
        if self.following is None:
            return {a: self.q_functions[a].at(belief) for a in offered if self.q_functions}
        best_plans = {a: best_plan_vector(dynamics, self.following, belief, a) for a in offered}
        return {a: self._q_bracket(a, vector).at(belief) for a, vector in best_plans.items()}

    @cached_property
    def reward_scale(self) -> RewardScale:
        return RewardScale.of(self.problem.model, self.problem.objective, [self.value.lower, self.qmdp])

    @cached_property
    def q_functions(self) -> list[Bracket]:
        """Raises `TimeLimitError` if the backup that this needs does not finish."""
        dynamics = self.problem.dynamics
        if self.following is not None:
            denominator = dynamics.growth * self.following.denominator
            action_sets = self.action_sets or incremental.action_sets(dynamics, self.following, Geometry())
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
        """None if the bounds do not settle them, or they depend on what is seen first."""
        if len(self.problem.parts(belief)) > 1:
            return None
        q_values = {self.problem.model.actions[a]: q.value for a, q in self.q_values_at(belief).items()}
        floor = max((q.lower for q in q_values.values()), default=ZERO)
        possible = tuple(name for name, q in q_values.items() if q.upper >= floor)
        return possible if len(possible) == 1 or all(q.is_exact for q in q_values.values()) else None


def scaled(value: Bounds, mass: Fraction) -> Bounds:
    """The value at a belief that is multiplied by a positive mass."""
    return Bounds(*[end if is_infinite(end) else end * mass for end in value])


def point_bounds(value: Bounds) -> PointBounds:
    """For a value whose terms are not known. An infinite end has no size, so it excuses no error."""
    sizes = [abs(end) for end in value if not is_infinite(end)]
    if not sizes:
        return PointBounds(value, Bounds.exactly(ZERO))
    return PointBounds(value, Bounds(value.absolute().lower, max(sizes)))


def _exactly(value: Fraction) -> PointBounds:
    return point_bounds(Bounds.exactly(value))
