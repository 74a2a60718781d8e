"""Incremental pruning (Cassandra, Littman and Zhang, 1997).

    Q_a = r(., a) + prune(... prune(prune(G[a, 1]) + prune(G[a, 2])) ... + prune(G[a, Z]))
    V   = prune(union of the Q_a)

G[a, o] is the set of projections of the previous stage, and + is the cross-sum. Pruning early loses
nothing, since a sum is strictly best at a belief exactly when each of its terms is. The result is
the unique minimal set.
"""

from exactpomdp.geometry import Geometry
from exactpomdp.model.sparse import IntRow
from exactpomdp.rational import IntVector
from exactpomdp.solvers.backup import ActionSet, Dynamics, pool, sums
from exactpomdp.solvers.stage import Stage


def projected(dynamics: Dynamics, previous: Stage, geometry: Geometry) -> list[list[tuple[list[int], list[IntVector]]]]:
    """For each action and observation, the useful projections of a pruned stage, and their indices in it."""
    columns = list(zip(*previous.numerators))
    pruned: dict[tuple[IntRow, ...], tuple[list[int], list[IntVector]]] = {}
    for projections in dynamics.projections:
        for projection in projections:
            if projection.patterns not in pruned:
                condensed = projection.condensed(columns)
                # Scaling each state by a positive factor moves the regions and empties none.
                kept = list(range(len(condensed))) if projection.is_diagonal else geometry.prune(condensed)
                pruned[projection.patterns] = kept, [condensed[i] for i in kept]
    return [
        [(pruned[p.patterns][0], p.expanded(pruned[p.patterns][1])) for p in projections]
        for projections in dynamics.projections
    ]


def action_sets(dynamics: Dynamics, previous: Stage, geometry: Geometry) -> list[ActionSet]:
    """Each action's Q-function as a minimal set."""
    result = []
    for a, branches in enumerate(projected(dynamics, previous, geometry)):
        sets = [vectors for _, vectors in branches]
        choices, hints = geometry.cross_sum(sets)
        successors = zip(*[map(kept.__getitem__, picks) for (kept, _), picks in zip(branches, zip(*choices))])
        result.append(ActionSet(sums(dynamics.reward(a, previous), sets, choices), list(successors), hints))
    return result


def backup(dynamics: Dynamics, previous: Stage, geometry: Geometry) -> Stage:
    return pool(action_sets(dynamics, previous, geometry), dynamics.scale * previous.denominator, geometry)
