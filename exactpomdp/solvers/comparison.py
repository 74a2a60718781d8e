"""A plan graph against belief tracking.

Both see the same histories until they first act differently, so a breadth-first search over pairs
(node, belief) finds a shortest such history. An action that ties for best is no difference.
If the pairs run out, or the graph is worth the optimum, they never differ at any depth.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactpomdp.clock import checkpoint
from exactpomdp.errors import InputError, LimitError, NotExactError
from exactpomdp.model.graph import PlanGraph
from exactpomdp.rational import ZERO, Vector
from exactpomdp.solvers.solution import Bounds, InfiniteSolution
from exactpomdp.solvers.stage import look_ahead, maximisers, read_horizon

MAX_PAIRS = 200_000


@dataclass(frozen=True)
class Difference:
    history: tuple[tuple[str, str], ...]  # (action, observation) pairs
    belief: Vector
    graph_action: str
    best_actions: tuple[str, ...]


@dataclass(frozen=True)
class Comparison:
    """With no `difference`, they agree on every history of up to `depth` steps; on all, if it is None."""

    difference: Difference | None
    depth: int | None
    loss: Bounds

    @property
    def value_lost(self) -> Fraction:
        """The optimal value minus the graph's."""
        if self.loss.lower != self.loss.upper:
            raise NotExactError("the optimum is only bounded, and so is the value lost: use loss")
        return self.loss.lower


def compare(graph: PlanGraph, solution: InfiniteSolution, *, belief: Any = None, depth: int = 30) -> Comparison:
    """Compare a graph with `solution.policy()`, from a belief (the start belief by default)."""
    model = graph.model
    if not isinstance(solution, InfiniteSolution) or solution.model != model:
        raise InputError("compare needs an infinite-horizon solution of the graph's own model")
    root, worth = model.numeric_belief(belief), graph.value(belief)
    lower, upper = solution.bounds(belief)
    loss = Bounds(max(lower - worth, ZERO), upper - worth)
    if solution.is_exact and not loss.upper and model.discount:
        return Comparison(None, None, loss)
    frontier: dict[tuple[int, Vector], tuple[tuple[str, str], ...]] = {(graph.first_node(belief), root): ()}
    seen = set(frontier)
    for level in range(read_horizon(depth) + 1):
        current, frontier = frontier, {}
        for (n, b), history in current.items():
            checkpoint()
            action, best = model.actions[graph.nodes[n].action], maximisers(look_ahead(model, solution.stage, b))
            if action not in best:
                return Comparison(Difference(history, b, action, best), level, loss)
            for observation, _, after in model.successors(b, action):
                pair = graph.nodes[n].successors[model.observations.find(observation)] or 0, after
                if pair not in seen:
                    seen.add(pair)
                    frontier[pair] = (*history, (action, observation))
            if len(seen) > MAX_PAIRS:
                raise LimitError(f"the search is past the limit of {MAX_PAIRS:,} beliefs: use a depth below {level}")
        if not frontier:
            return Comparison(None, None, loss)
    return Comparison(None, depth, loss)
