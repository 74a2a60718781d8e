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
from exactpomdp.rational import IntVector, clip
from exactpomdp.solvers.backup import ActionSet, Dynamics, pool
from exactpomdp.solvers.stage import Stage

MAX_ENTRIES = 10_000_000


def backup(dynamics: Dynamics, previous: Stage, geometry: Geometry) -> Stage:
    branches = [
        [{vector: i for i, vector in enumerate(project(previous.numerators))} for project in projections]
        for projections in dynamics.projections
    ]
    count = sum(prod(map(len, options)) for options in branches)
    check_growth(count, len(dynamics.model.states))
    geometry.candidates += count
    action_sets = []
    for a, options in enumerate(branches):
        partial: dict[IntVector, tuple[int, ...]] = {dynamics.reward(a, previous): ()}
        for shares in options:
            earlier, partial = partial, {}
            for total, chosen in earlier.items():
                checkpoint()
                partial.update({tuple(map(add, total, share)): (*chosen, i) for share, i in shares.items()})
        action_sets.append(ActionSet(list(partial), list(partial.values())))
    return pool(action_sets, dynamics.scale * previous.denominator, geometry, prune=False)


def check_growth(count: int, states: int, limit: int = MAX_ENTRIES) -> None:
    if count * states > limit:
        raise LimitError(
            f"the next exhaustive backup would form {clip(count)} vectors of {states} entries, past the limit "
            f"of {limit:,} entries: use a lower horizon, or a method that prunes"
        )
