"""Fold a stage into a plan graph.

Each useful vector becomes a node with its own action. From a belief inside the vector's region,
each observation leads to some next belief, and the edge goes to the vector that is best there.
If the stage is a fixed point of the backup, the graph's value is that stage. Otherwise the graph
is simply some policy, whose worth is found by evaluating it.
"""

from collections.abc import Sequence

from exactpomdp.geometry import Geometry, line
from exactpomdp.geometry.engine import advantage, best_at
from exactpomdp.model.graph import Node
from exactpomdp.rational import IntVector
from exactpomdp.solvers.backup import Dynamics
from exactpomdp.solvers.stage import Stage


def interior_beliefs(vectors: Sequence[IntVector], only: Sequence[int] | None = None) -> list[IntVector]:
    """For each vector of a pruned, sorted set: positive weights at which it is strictly best."""
    wanted = range(len(vectors)) if only is None else only
    if len(vectors) == 1:
        return [(1,) * len(vectors[0])]
    if len(vectors[0]) == 2:
        ends = line.interval_ends(vectors)
        return [
            (p * (r + s) + r * (p + q), q * (r + s) + s * (p + q))
            for (p, q), (r, s) in (ends[i : i + 2] for i in wanted)
        ]
    reach = sum(max(column) - min(column) for column in zip(*vectors))
    beliefs = []
    for i in wanted:
        lead, weights, _ = advantage(vectors[i], [*vectors[:i], *vectors[i + 1 :]])
        # One more unit on each state moves any comparison by at most `reach`, which the lead outweighs.
        factor = reach // (lead * sum(weights)) + 1
        beliefs.append(tuple(factor * w + 1 for w in weights))
    return beliefs


def fold(dynamics: Dynamics, stage: Stage, geometry: Geometry) -> list[Node]:
    useful = geometry.prune(stage.numerators)
    vectors = [stage.numerators[i] for i in useful]
    actions = [stage.plans[i][0].action for i in useful]
    shares = {a: [project(vectors) for project in dynamics.projections[a]] for a in set(actions)}
    return [
        Node(a, tuple(best_at(options, belief) for options in shares[a]))
        for a, belief in zip(actions, interior_beliefs(vectors))
    ]
