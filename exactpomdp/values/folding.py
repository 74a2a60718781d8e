"""Fold a stage into a plan graph.

Each useful vector becomes a node with its own action. From a belief inside the vector's region,
each observation leads to some next belief, and the edge goes to the vector that is best there.
If the stage is a fixed point of the backup, the graph's value is that stage. Otherwise the graph
is simply some policy, whose worth is found by evaluating it.
"""

from collections.abc import Iterable, Sequence

from exactpomdp.clock import checkpoint
from exactpomdp.geometry import Geometry, line
from exactpomdp.geometry.engine import advantage, best_at
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.model.pomdp import POMDP
from exactpomdp.policy.graph import PlanGraph
from exactpomdp.policy.offers import with_stand_ins
from exactpomdp.policy.plan import Plan
from exactpomdp.rational import IntVector
from exactpomdp.values.stage import Stage
from exactpomdp.values.vectors import VectorSet


def interior_beliefs(vectors: Sequence[IntVector], wanted: Iterable[int]) -> list[IntVector]:
    """For some vectors of a pruned, sorted set: positive weights at which each is strictly best."""
    if len(vectors) == 1:
        return [(1,) * len(vectors[0])]
    beliefs: list[IntVector] = []
    if len(vectors[0]) == 2:
        ends = line.interval_ends(vectors)
        for i in wanted:
            (p, q), (r, s) = ends[i], ends[i + 1]
            beliefs.append((p * (r + s) + r * (p + q), q * (r + s) + s * (p + q)))  # the interval's midpoint
        return beliefs
    spread = sum(max(column) - min(column) for column in zip(*vectors))
    for i in wanted:
        lead, weights, _ = advantage(vectors[i], [*vectors[:i], *vectors[i + 1 :]])
        # One more unit on each state moves any comparison by at most `spread`, which the lead outweighs.
        factor = spread // (lead * sum(weights)) + 1
        beliefs.append(tuple(factor * weight + 1 for weight in weights))
    return beliefs


def graph_of(model: POMDP, plans: Sequence[Plan], vectors: VectorSet) -> PlanGraph:
    """The plans as a graph whose best nodes, by these vectors of theirs, take only offered actions.

    A plan that is merely near the optimum can meet an action where it is not offered, and then gets a copy.
    """
    if model.offered is None:
        return PlanGraph(model, plans)
    roots = []
    for k, face in enumerate(model.faces):
        roots += [(n, k) for n in Geometry().prune(vectors.on(face).numerators)]
    return PlanGraph(model, with_stand_ins(model, plans, roots))


def folded_graph(model: POMDP, stage: Stage) -> PlanGraph:
    geometry = Geometry()
    return graph_of(model, fold(model.dynamics, stage, geometry), stage.pruned(geometry))


class Successors:
    """Chooses the best of some vectors to go on with, after each observation."""

    def __init__(self, dynamics: Dynamics, vectors: VectorSet) -> None:
        self._projections = dynamics.projections
        self._columns = vectors.columns
        self._shares: dict[int, list[list[IntVector]]] = {}

    def plan(self, a: int, weights: IntVector) -> Plan:
        """The best plan that begins with action a, at the belief with these weights."""
        checkpoint()
        if a not in self._shares:
            self._shares[a] = [projection.shares(self._columns) for projection in self._projections[a]]
        successors = []
        for projection, options in zip(self._projections[a], self._shares[a]):
            successors.append(best_at(options, [weights[s] for s in projection.states]))
        return Plan(a, tuple(successors))


def fold(dynamics: Dynamics, stage: Stage, geometry: Geometry) -> list[Plan]:
    kept = geometry.prune(stage.numerators)
    useful = stage.subset(kept)
    successors = Successors(dynamics, useful)
    beliefs = interior_beliefs(useful.numerators, range(len(useful)))
    return [successors.plan(stage.plans[i][0].action, weights) for i, weights in zip(kept, beliefs)]
