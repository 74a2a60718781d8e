"""The results of solving a POMDP. A result says what it is: bounds never pose as an exact value."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

from exactpomdp.errors import InputError, NotExactError
from exactpomdp.geometry import Geometry
from exactpomdp.model.belief import Belief
from exactpomdp.model.objective import is_undiscounted, read_count
from exactpomdp.model.pomdp import POMDP
from exactpomdp.policy.graph import GraphPolicy, PlanGraph
from exactpomdp.policy.plan import Plan
from exactpomdp.policy.running import BeliefPolicy, FirstSight, tracking
from exactpomdp.policy.tree import PolicyTree, trimmed
from exactpomdp.rational import ZERO, Bounds, Vector, approximate
from exactpomdp.values.bounds import LowerBound, RaisedEnvelope
from exactpomdp.values.description import describe_solution
from exactpomdp.values.folding import folded_graph, graph_of
from exactpomdp.values.lookahead import best_of, look_ahead, maximisers
from exactpomdp.values.residual import Residual, residual
from exactpomdp.values.stage import Stage

Status: TypeAlias = Literal["optimal", "bounded", "stopped"]


class Region(NamedTuple):
    """An interval of b(first live state), and the vector that is best on it."""

    low: Fraction
    high: Fraction
    vector: Vector
    actions: tuple[str, ...]


class Solution(ABC):
    """What finite and infinite horizons share. A belief left out means the start belief."""

    model: POMDP
    status: Status

    @property
    @abstractmethod
    def horizon(self) -> int | None: ...

    @property
    @abstractmethod
    def stage(self) -> Stage:
        """The value function, or its lower bound."""

    @property
    @abstractmethod
    def following(self) -> Stage:
        """The value function after one step."""

    @property
    @abstractmethod
    def is_exact(self) -> bool: ...

    def bounds(self, belief: Any = None) -> Bounds:
        point = self.model.sparse_belief(belief)
        lower = sum(map(self.stage.value, self.model.parts(point).values()), ZERO)
        return Bounds(lower, lower + self.width * point.mass)

    @property
    def width(self) -> Fraction:
        """How far the optimal value can lie above the envelope of `vectors`."""
        return ZERO

    @property
    def vectors(self) -> tuple[Vector, ...]:
        return self.stage.vectors

    @property
    def actions(self) -> tuple[tuple[str, ...], ...]:
        """For each vector, every action that achieves it."""
        return tuple(tuple(self.model.actions[plan.action] for plan in tied) for tied in self.stage.plans)

    def _require_exact(self) -> None:
        if not self.is_exact:
            raise NotExactError(f"this solution is {self.status}, not exact: use bounds(belief)")

    def value(self, belief: Any = None) -> Fraction:
        self._require_exact()
        return self.bounds(belief).lower

    def q_values(self, belief: Any = None) -> dict[str, Fraction]:
        """The value of each first action that is offered, followed by optimal play."""
        self._require_exact()
        point = self.model.only_part(self.model.sparse_belief(belief))
        q_values = look_ahead(self.model.dynamics, self.following, point)
        return {self.model.actions[a]: q_values[a] for a in self.model.offered_in(point.states)}

    def best_actions(self, belief: Any = None) -> tuple[str, ...]:
        """Every optimal action. At horizon 0 there is none."""
        if self.horizon == 0:
            return ()
        return best_of(self.q_values(belief))

    def regions(self) -> list[Region]:
        """For two live states: the pieces of the value function."""
        self._require_exact()
        if self.model.line is None:
            live = len(self.model.states) - len(self.model.final_indices)
            fault = "that the agent cannot always tell apart" if live == 2 else f"and this one has {live}"
            raise InputError(f"breakpoints need a model with two states that are not final, {fault}")
        actions = self.actions
        return [Region(low, high, self.stage[i], actions[i]) for low, high, i in self.stage.pieces(self.model.line)]

    def breakpoints(self) -> list[Fraction]:
        """For two live states: the probabilities of the first at which the best vector changes."""
        return [region.low for region in self.regions()[1:]]

    def _greedy_action(self, following: Stage, belief: Belief) -> int:
        return maximisers(look_ahead(self.model.dynamics, following, belief))[0]

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        return {"text/html": describe_solution(self).html()}

    @abstractmethod
    def size_facts(self) -> list[tuple[str, str]]:
        """How large the solution is, for its description."""


@dataclass(frozen=True, repr=False)
class FiniteSolution(Solution):
    """`stages[h]` is exact for horizon h. If `status` is "stopped", they end before the horizon asked for."""

    model: POMDP
    stages: tuple[Stage, ...]
    status: Status = "optimal"
    method: str = field(default="incremental", compare=False)

    @property
    def horizon(self) -> int:
        return len(self.stages) - 1

    @property
    def stage(self) -> Stage:
        return self.stages[-1]

    @property
    def following(self) -> Stage:
        self._require_a_step()
        return self.stages[-2]

    @property
    def is_exact(self) -> bool:
        return True

    @property
    def is_pruned(self) -> bool:
        return self.method != "exhaustive"

    @property
    def sizes(self) -> list[int]:
        """The number of vectors at horizons 1 to H."""
        return [len(stage) for stage in self.stages[1:]]

    def _require_a_step(self) -> None:
        if self.horizon == 0:
            raise InputError("at horizon 0 no action is taken")

    def at(self, horizon: int) -> "FiniteSolution":
        """The solution for a shorter horizon."""
        if read_count(horizon, "the horizon") > self.horizon:
            raise InputError(f"the solution ends at horizon {self.horizon}, before {horizon}")
        return FiniteSolution(self.model, self.stages[: horizon + 1], "optimal", self.method)

    def tree(self, index: int | None = None, *, action: str | None = None, belief: Any = None) -> PolicyTree:
        """The tree behind a vector, or behind the best one at a belief. `action` picks among tied roots.

        It stops where the run has surely ended.
        """
        if index is not None and self.model.offered is not None:
            raise InputError("which actions are offered depends on the belief: ask for tree(belief=...)")
        a = None if action is None else self.model.actions.find(action)
        if index is not None and not 0 <= index < len(self.stage):
            raise InputError(f"there is no vector {index}: indices run from 0 to {len(self.stage) - 1}")
        point = self.model.sparse_belief(belief)
        tied = self.stage.best(self.model.only_part(point)) if index is None else [index]
        if self.horizon == 0:
            return PolicyTree(None, terminal=self.stage[tied[0]])
        for i in tied:
            for plan in self.stage.plans[i]:
                if a is None or plan.action == a:
                    return self._stopped(self._tree_of(plan), point)
        raise InputError(f"no tree behind vector {tied[0]} begins with {action}")

    def _stopped(self, tree: PolicyTree, belief: Belief) -> PolicyTree:
        model = self.model
        if model.offered is not None:
            return trimmed(model, tree, belief.states, use_stand_ins=True)
        # Runs from every state are followed, so that the tree keeps its whole vector.
        return trimmed(model, tree, range(len(model.states))) if model.final_indices else tree

    def _tree_of(self, root: Plan) -> PolicyTree:
        # Go down to find the plans that are used at each depth, and build their trees on the way back up.
        layers = [{0: root}]
        for stage in reversed(self.stages[1:-1]):
            used = {j for plan in layers[-1].values() for j in plan.successors}
            layers.append({j: stage.plans[j][0] for j in used})
        below: dict[int, PolicyTree] = {}
        if self.model.goal is None and any(map(any, self.stages[0].numerators)):
            below = {i: PolicyTree(None, terminal=end) for i, end in enumerate(self.stages[0])}
        for layer in reversed(layers):
            trees = {}
            for i, (a, successors) in layer.items():
                branches = {o: below[j] for o, j in zip(self.model.observations, successors)} if below else {}
                trees[i] = PolicyTree(self.model.actions[a], branches)
            below = trees
        return below[0]

    def policy(self, belief: Any = None) -> BeliefPolicy | FirstSight:
        """Belief tracking with the optimal action for the steps that remain."""

        def choose(tracked: Belief, steps: int) -> int:
            if steps >= self.horizon:
                raise InputError(f"the policy has used its {self.horizon} steps")
            return self._greedy_action(self.stages[self.horizon - steps - 1], tracked)

        return tracking(self.model, choose, belief)

    def residual(self) -> Residual:
        """The exact Bellman residual between the last two stages, with the bounds that it gives."""
        return residual(self.model.dynamics, self.stage, self.following, Geometry())

    def fold(self) -> PlanGraph:
        """The last stage as a plan graph, with each edge turned back into that stage."""
        self._require_a_step()
        return folded_graph(self.model, self.stage)

    def size_facts(self) -> list[tuple[str, str]]:
        sizes = list(map(str, self.sizes))
        if len(sizes) > 14:
            sizes = [*sizes[:7], "...", *sizes[-5:]]
        return [("vectors by horizon", ", ".join(sizes))] if sizes else []

    def __repr__(self) -> str:
        return f"<FiniteSolution: {self.status}, horizon {self.horizon}, {len(self.stage)} vectors>"


@dataclass(frozen=True, repr=False)
class InfiniteSolution(Solution):
    """The infinite-horizon optimum if `status` is "optimal"; else ("bounded", "stopped") bounds on it.

    `graph` earns at least the envelope of `vectors`, and the optimum is at most `width` above it at every belief.
    """

    model: POMDP
    status: Status
    lower: LowerBound
    upper: RaisedEnvelope

    def __post_init__(self) -> None:
        # `width`, saved files and certificates all rest on this. A bound of another form needs its own result.
        if self.upper.vectors != self.lower.envelope:
            raise ValueError("the upper bound must be the lower envelope, raised")

    @property
    def horizon(self) -> None:
        return None

    @property
    def stage(self) -> Stage:
        return self.lower.envelope

    @property
    def following(self) -> Stage:
        return self.stage

    @property
    def width(self) -> Fraction:
        return self.upper.offset

    @property
    def is_exact(self) -> bool:
        return self.status == "optimal" and self.width == 0

    @cached_property
    def graph(self) -> PlanGraph:
        return graph_of(self.model, self.lower.plans, self.lower.node_vectors)

    def policy(self, belief: Any = None) -> BeliefPolicy | GraphPolicy | FirstSight:
        """Belief tracking, greedy for the envelope. It is worth at least the lower bound.

        Without a discount it is the graph, since a greedy action can keep the value for ever and never earn it.
        """
        if is_undiscounted(self.model):
            return self.graph.policy(belief)

        def choose(tracked: Belief, steps: int) -> int:
            return self._greedy_action(self.stage, tracked)

        return tracking(self.model, choose, belief)

    def size_facts(self) -> list[tuple[str, str]]:
        return [("plan graph", f"{len(self.lower.plans)} nodes")]

    def __repr__(self) -> str:
        within = "" if self.is_exact else f" to within {approximate(self.width, 3, 'ROUND_UP')}"
        return f"<InfiniteSolution: {self.status}{within}, {len(self.stage)} vectors>"
