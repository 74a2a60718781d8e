"""A plan graph against belief tracking.

Both see the same histories until they first act differently, so a breadth-first search over pairs
(node, belief) finds a shortest such history. An action that ties for best is no difference.
If the pairs run out, or the graph is worth the optimum, they never differ at any depth.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

from exactpomdp.errors import InputError, LimitError, NotExactError
from exactpomdp.model.belief import Belief
from exactpomdp.model.objective import read_count
from exactpomdp.policy.graph import PlanGraph
from exactpomdp.rational import Bounds, Vector
from exactpomdp.values.lookahead import look_ahead, maximisers
from exactpomdp.values.solutions import InfiniteSolution

History: TypeAlias = tuple[tuple[str, str], ...]  # (action, observation) pairs
MAX_PAIRS = 200_000


@dataclass(frozen=True)
class Difference:
    history: History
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
        if not self.loss.is_exact:
            raise NotExactError("the optimum is only bounded, and so is the value lost: use loss")
        return self.loss.lower


def compare(graph: PlanGraph, solution: InfiniteSolution, *, belief: Any = None, depth: int = 30) -> Comparison:
    """Compare a graph with `solution.policy()`, from a belief (the start belief by default)."""
    model = graph.model
    if not isinstance(solution, InfiniteSolution) or solution.model != model:
        raise InputError("compare needs an infinite-horizon solution of the graph's own model")
    loss = solution.bounds(belief).minus(Bounds.exactly(graph.value(belief))).positive_part()
    if solution.is_exact and loss.upper == 0 and model.discount > 0:
        return Comparison(None, None, loss)

    roots = model.parts(model.sparse_belief(belief))
    frontier: dict[tuple[int, Belief], History] = {}
    for label, first in graph.first_nodes(belief).items():
        frontier[first, roots[label].normalised() if len(roots) > 1 else roots[label]] = ()
    seen = set(frontier)
    for level in range(read_count(depth, "the depth") + 1):
        current, frontier = frontier, {}
        for (n, tracked), history in current.items():
            a, successors = graph.nodes[n]
            best = maximisers(look_ahead(model.dynamics, solution.stage, tracked))
            if a not in best:
                names = tuple(model.actions[k] for k in best)
                difference = Difference(history, tracked.dense(len(model.states)), model.actions[a], names)
                return Comparison(difference, level, loss)
            for o, branch in model.dynamics.branches(tracked, a).items():
                pair = successors[o], branch.normalised()
                if pair not in seen:
                    seen.add(pair)
                    frontier[pair] = (*history, (model.actions[a], model.observations[o]))
            if len(seen) > MAX_PAIRS:
                raise LimitError(f"the search is past the limit of {MAX_PAIRS:,} beliefs: use a depth below {level}")
        if not frontier:
            return Comparison(None, None, loss)
    return Comparison(None, depth, loss)
