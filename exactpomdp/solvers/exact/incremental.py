"""Incremental pruning (Cassandra, Littman and Zhang, 1997).

    Q_a = r(., a) + prune(... prune(prune(G[a, 1]) + prune(G[a, 2])) ... + prune(G[a, Z]))
    V   = prune(union of the Q_a)

G[a, o] is the set of projections of the previous stage, and + is the cross-sum. Pruning early loses
nothing, since a sum is strictly best at a belief exactly when each of its terms is. The result is
the unique minimal set.
"""

from collections.abc import Sequence

from exactpomdp.geometry import Geometry
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.rational import IntRow, IntVector
from exactpomdp.solvers.exact.backup import ActionSet, Branch, pool, sums
from exactpomdp.values.stage import Stage
from exactpomdp.values.vectors import VectorSet


def useful_branches(dynamics: Dynamics, previous: VectorSet, geometry: Geometry) -> list[list[Branch]]:
    """For each action and observation, the useful projections of a pruned set."""
    # Matrices with the same patterns keep the same vectors, so each is pruned once.
    pruned: dict[tuple[IntRow, ...], tuple[Sequence[int], list[IntVector]]] = {}
    table = []
    for projections in dynamics.projections:
        branches = []
        for projection in projections:
            if projection.patterns not in pruned:
                condensed = projection.condensed(previous.columns)
                if projection.only_rescales(dynamics.state_count):  # that moves the regions, and empties none
                    pruned[projection.patterns] = range(len(condensed)), condensed
                else:
                    useful = geometry.prune(condensed)
                    pruned[projection.patterns] = useful, [condensed[i] for i in useful]
            successors, kept = pruned[projection.patterns]
            branches.append(Branch(projection, successors, projection.on_states(kept)))
        table.append(branches)
    return table


def action_set(reward: IntVector, branches: Sequence[Branch], geometry: Geometry) -> ActionSet:
    """One action's Q-function as a minimal set."""
    contested = [o for o, branch in enumerate(branches) if len(branch.shares) > 1]
    choices, hints = geometry.cross_sum([branches[o].widened(len(reward)) for o in contested])
    picks: list[Sequence[int]] = [[0] * len(choices)] * len(branches)
    for o, options in zip(contested, zip(*choices)):
        picks[o] = options
    successors = [map(branch.successors.__getitem__, options) for branch, options in zip(branches, picks)]
    return ActionSet(sums(reward, branches, picks), list(zip(*successors)), hints)


def action_sets(dynamics: Dynamics, previous: VectorSet, geometry: Geometry) -> list[ActionSet]:
    table = useful_branches(dynamics, previous, geometry)
    return [action_set(dynamics.reward_vector(a, previous.denominator), table[a], geometry) for a in dynamics.actions]


def backup(dynamics: Dynamics, previous: VectorSet, geometry: Geometry) -> Stage:
    return pool(action_sets(dynamics, previous, geometry), dynamics.growth * previous.denominator, geometry)
