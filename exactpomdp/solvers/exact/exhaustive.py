"""The exhaustive backup: every policy tree's vector, with no pruning.

    Gamma_0 = {0}
    Gamma_{h+1} = { r(., a) + sum over o of g[a, o, i_o]  :  every action a and every choice of i_o }

Every observation has a branch, even where its probability is zero, and equal vectors are stored
once. Merging equal partial sums early gives the same set as enumerating whole trees.
"""

from math import prod
from operator import add

from exactpomdp.clock import checkpoint
from exactpomdp.errors import LimitError
from exactpomdp.geometry import Geometry
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.rational import IntVector, clip
from exactpomdp.solvers.exact.backup import ActionSet, Branch, add_share, every_branch, pool
from exactpomdp.values.stage import Stage
from exactpomdp.values.vectors import VectorSet

MAX_ENTRIES = 10_000_000


def check_growth(count: int, states: int, limit: int) -> None:
    if count * states > limit:
        raise LimitError(
            f"the next exhaustive backup would form {clip(count)} vectors of {states} entries, past the limit "
            f"of {limit:,} entries: use a lower horizon, or a method that prunes"
        )


def _distinct(branch: Branch) -> Branch:
    successors = dict(zip(branch.shares, branch.successors))
    return Branch(branch.projection, list(successors.values()), list(successors))


def _every_tree(reward: IntVector, branches: list[Branch]) -> ActionSet:
    base = list(reward)
    for branch in branches:
        if len(branch.shares) == 1:
            add_share(base, branch, 0)
    contested = [o for o, branch in enumerate(branches) if len(branch.shares) > 1]
    partial_sums: dict[IntVector, tuple[int, ...]] = {tuple(base): ()}
    for o in contested:
        options = list(zip(branches[o].widened(len(reward)), branches[o].successors))
        earlier, partial_sums = partial_sums, {}
        for total, chosen in earlier.items():
            checkpoint()
            for share, successor in options:
                partial_sums[tuple(map(add, total, share))] = (*chosen, successor)
    every_successors = []
    successors = [branch.successors[0] for branch in branches]
    for chosen in partial_sums.values():
        for o, successor in zip(contested, chosen):
            successors[o] = successor
        every_successors.append(tuple(successors))
    return ActionSet(list(partial_sums), every_successors)


def backup(dynamics: Dynamics, previous: VectorSet, geometry: Geometry) -> Stage:
    table = [list(map(_distinct, every_branch(dynamics, previous, a))) for a in dynamics.actions]
    count = sum(prod(len(branch.shares) for branch in branches) for branches in table)
    check_growth(count, dynamics.state_count, MAX_ENTRIES)
    geometry.candidates += count
    action_sets = [_every_tree(dynamics.reward_vector(a, previous.denominator), table[a]) for a in dynamics.actions]
    return pool(action_sets, dynamics.growth * previous.denominator, geometry, prune=False)
