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


def fold(dynamics: Dynamics, stage: Stage, geometry: Geometry) -> list[Plan]:
    kept = geometry.prune(stage.numerators)
    useful = stage.subset(kept)
    actions = [stage.plans[i][0].action for i in kept]
    shares = {a: [projection.shares(useful.columns) for projection in dynamics.projections[a]] for a in set(actions)}
    plans = []
    for n, belief in enumerate(interior_beliefs(useful.numerators, range(len(useful)))):
        checkpoint()
        a, successors = actions[n], []
        for projection, options in zip(dynamics.projections[a], shares[a]):
            successors.append(best_at(options, [belief[s] for s in projection.states]))
        plans.append(Plan(a, tuple(successors)))
    return plans
