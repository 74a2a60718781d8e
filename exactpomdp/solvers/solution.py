"""The results of solving. A result says what it is: bounds never pose as an exact value."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

from exactpomdp.errors import InputError, NotExactError
from exactpomdp.geometry import Geometry
from exactpomdp.model.display import Displayable
from exactpomdp.model.graph import PlanGraph
from exactpomdp.model.policy import BeliefPolicy
from exactpomdp.model.pomdp import POMDP
from exactpomdp.model.tree import PolicyTree
from exactpomdp.rational import ZERO, Vector, approximate
from exactpomdp.solvers.backup import Dynamics
from exactpomdp.solvers.folding import fold
from exactpomdp.solvers.residual import Residual, residual
from exactpomdp.solvers.stage import Stage, look_ahead, maximisers, read_horizon


class Bounds(NamedTuple):
    lower: Fraction
    upper: Fraction


class Region(NamedTuple):
    """An interval of b(first state), and the vector that is best on it."""

    low: Fraction
    high: Fraction
    vector: Vector
    actions: tuple[str, ...]


class Solution(Displayable, ABC):
    """What finite and infinite horizons share. A belief left out means the start belief."""

    model: POMDP
    status: str

    @property
    @abstractmethod
    def horizon(self) -> int | None: ...

    @property
    @abstractmethod
    def stage(self) -> Stage:
        """The value function."""

    @abstractmethod
    def _following(self) -> Stage:
        """The value function after one step."""

    @property
    def slack(self) -> Fraction:
        """How far the optimal value can lie above the envelope of `vectors`."""
        return ZERO

    @property
    def is_exact(self) -> bool:
        return True

    @property
    def vectors(self) -> tuple[Vector, ...]:
        return self.stage.vectors

    @property
    def actions(self) -> tuple[tuple[str, ...], ...]:
        """For each vector, every action that achieves it."""
        return tuple(tuple(self.model.actions[plan.action] for plan in plans) for plans in self.stage.plans)

    def _require_exact(self) -> None:
        if not self.is_exact:
            raise NotExactError(f"this solution is {self.status}, not exact: use bounds(belief)")

    def bounds(self, belief: Any = None) -> Bounds:
        b = self.model.numeric_belief(belief)
        lower = self.stage.value(b)
        return Bounds(lower, lower + self.slack * sum(b))

    def value(self, belief: Any = None) -> Fraction:
        self._require_exact()
        return self.bounds(belief).lower

    def q_values(self, belief: Any = None) -> dict[str, Fraction]:
        """The value of each first action, followed by optimal play."""
        self._require_exact()
        return look_ahead(self.model, self._following(), self.model.numeric_belief(belief))

    def best_actions(self, belief: Any = None) -> tuple[str, ...]:
        """Every optimal action. At horizon 0 there is none."""
        return () if self.horizon == 0 else maximisers(self.q_values(belief))

    def regions(self) -> list[Region]:
        """For two states: the pieces of the value function."""
        self._require_exact()
        actions = self.actions
        return [Region(low, high, self.vectors[i], actions[i]) for low, high, i in self.stage.pieces()]

    def breakpoints(self) -> list[Fraction]:
        """For two states: the probabilities of the first state at which the best vector changes."""
        return [region.low for region in self.regions()[1:]]


@dataclass(frozen=True, repr=False)
class FiniteSolution(Solution):
    """`stages[h]` is exact for horizon h. If `status` is "stopped", they end before the horizon asked for."""

    model: POMDP
    stages: tuple[Stage, ...]
    status: str = "optimal"
    method: str = field(default="incremental", compare=False)

    @property
    def horizon(self) -> int:
        return len(self.stages) - 1

    @property
    def stage(self) -> Stage:
        return self.stages[-1]

    @property
    def sizes(self) -> list[int]:
        """The number of vectors at horizons 1 to H."""
        return [len(stage) for stage in self.stages[1:]]

    def _following(self) -> Stage:
        if not self.horizon:
            raise InputError("at horizon 0 no action is taken")
        return self.stages[-2]

    def at(self, horizon: int) -> "FiniteSolution":
        """The solution for a shorter horizon."""
        if read_horizon(horizon) > self.horizon:
            raise InputError(f"the solution ends at horizon {self.horizon}, before {horizon}")
        return FiniteSolution(self.model, self.stages[: horizon + 1], "optimal", self.method)

    def tree(self, index: int | None = None, *, action: str | None = None, belief: Any = None) -> PolicyTree:
        """The tree behind a vector, or behind the best one at a belief. `action` picks among tied roots."""
        model = self.model
        a = None if action is None else model.actions.find(action)
        if index is not None and not 0 <= index < len(self.stage):
            raise InputError(f"there is no vector {index}: indices run from 0 to {len(self.stage) - 1}")
        tied = self.stage.best(model.numeric_belief(belief))[1] if index is None else [index]
        if not self.horizon:
            return PolicyTree(None, terminal=self.stage[tied[0]])
        roots = [(i, plan) for i in tied for plan in self.stage.plans[i] if a in (None, plan.action)]
        if not roots:
            raise InputError(f"no tree behind vector {tied[0]} begins with {action}")
        layers = [dict(roots[:1])]
        for stage in reversed(self.stages[1:-1]):
            layers.append({j: stage.plans[j][0] for plan in layers[-1].values() for j in plan.successors})
        plain = not any(map(any, self.stages[0].numerators))
        trees = {} if plain else {i: PolicyTree(None, terminal=end) for i, end in enumerate(self.stages[0])}
        for layer in reversed(layers):
            trees = {
                i: PolicyTree(model.actions[a], {o: trees[j] for o, j in zip(model.observations, after) if trees})
                for i, (a, after) in layer.items()
            }
        return trees[roots[0][0]]

    def policy(self, belief: Any = None) -> BeliefPolicy:
        """Belief tracking with the optimal action for the steps that remain."""

        def choose(b: Vector, steps: int) -> str:
            if steps >= self.horizon:
                raise InputError(f"the policy has used its {self.horizon} steps")
            return maximisers(look_ahead(self.model, self.stages[self.horizon - steps - 1], b))[0]

        return BeliefPolicy(self.model, choose, self.model.numeric_belief(belief))

    def residual(self) -> Residual:
        """The exact Bellman residual between the last two stages, with the bounds that it gives."""
        return residual(self.model, self.stage, self._following(), Geometry())

    def fold(self) -> PlanGraph:
        """The last stage as a plan graph, with each edge turned back into that stage."""
        self._following()
        return PlanGraph(self.model, fold(Dynamics(self.model), self.stage, Geometry()))

    def __repr__(self) -> str:
        return f"<FiniteSolution: {self.status}, horizon {self.horizon}, {len(self.stage)} vectors>"


@dataclass(frozen=True, repr=False)
class InfiniteSolution(Solution):
    """The discounted optimum if `status` is "optimal"; else ("bounded", "stopped") bounds on it.

    Node n of `graph` is worth at least `node_vectors[n]` from every state, and `vectors` is their pruned
    set. The optimal value lies between that envelope and the envelope plus `slack`, at every belief.
    """

    model: POMDP
    status: str
    graph: PlanGraph
    node_vectors: tuple[Vector, ...]
    envelope: Stage
    width: Fraction

    @property
    def horizon(self) -> None:
        return None

    @property
    def stage(self) -> Stage:
        return self.envelope

    @property
    def slack(self) -> Fraction:
        return self.width

    @property
    def is_exact(self) -> bool:
        return self.status == "optimal" and not self.width

    def _following(self) -> Stage:
        return self.envelope

    def policy(self, belief: Any = None) -> BeliefPolicy:
        """Belief tracking, greedy for the envelope. It is worth at least the lower bound."""

        def choose(b: Vector, steps: int) -> str:
            return maximisers(look_ahead(self.model, self.envelope, b))[0]

        return BeliefPolicy(self.model, choose, self.model.numeric_belief(belief))

    def __repr__(self) -> str:
        within = "" if self.is_exact else f" to within {approximate(self.width, 3, 'ROUND_UP')}"
        return f"<InfiniteSolution: {self.status}{within}, {len(self.envelope)} vectors>"


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during `solve`. `solution` holds what was finished."""

    def __init__(self, solution: Any) -> None:
        super().__init__()
        self.solution = solution
