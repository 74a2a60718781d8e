"""The policy behind the lower bound. It follows the belief graph for as long as that does better than any guide.

Nothing here is trusted: the policy's runs are followed and evaluated afresh.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from exactpomdp.model import loops
from exactpomdp.policy.walk import Walk
from exactpomdp.solvers.undiscounted.beliefs import BeliefGraph, Expansion
from exactpomdp.solvers.undiscounted.evaluation import PairChain
from exactpomdp.solvers.undiscounted.guides import Guides, Key, Listed
from exactpomdp.solvers.undiscounted.supports import Support, arrivals

IN_GRAPH = -1  # in place of a guide's position, in the key of a belief's own node
_PATIENCE = 40  # steps


def graph_policy(
    graph: BeliefGraph, guides: Guides, roots: Sequence[int], action_at: Callable[[int], int | None]
) -> tuple[Walk[Key], list[Key]]:
    """Its runs, and its first node at each root. It hands over to the best guide wherever `action_at` gives None."""
    chosen: dict[int, Expansion] = {}

    def following(j: int) -> Sequence[int]:
        chosen.update((j, own) for own in graph.own_expansions(j) if own.action == action_at(j))
        return chosen[j].targets if j in chosen else ()

    stops = [j for j in loops.reachable(roots, following) if j not in chosen]
    keys = {j: (IN_GRAPH, j) for j in chosen} | dict(zip(stops, guides.best([graph.beliefs[j] for j in stops])))

    def step_of(key: Key) -> tuple[int, dict[int, Key]]:
        if key[0] != IN_GRAPH:
            return guides.step(key)
        own = chosen[key[1]]
        return own.action, {o: keys[k] for o, k in zip(own.observations, own.targets)}

    first = [keys[j] for j in roots]
    return Walk(graph.live, step_of, zip(first, [graph.beliefs[j].states for j in roots])), first


class Watched(NamedTuple):
    """A node of a policy that is being mended. `states` is None once it is left to itself."""

    is_fallback: bool
    node: int
    states: Support | None = None
    patience: int = _PATIENCE


def mended(
    walk: Walk[Key], pairs: PairChain, first: Sequence[tuple[Key, Support]], fallback: Listed
) -> tuple[Walk[Watched], list[Watched]]:
    """The same policy, but one that may never arrive hands over to the fallback, which surely does.

    A search in floats overlooks a state of tiny probability, yet one that never arrives makes the cost infinite. So
    the possible states are tracked. The fallback takes over before an action from which it could not recover, and
    after some steps in nodes that can loop.
    """
    live = walk.live
    is_doubtful = np.bincount(walk.nodes, ~pairs.is_finite, len(walk.actions)) > 0
    can_loop = np.bincount(walk.nodes, pairs.is_trapped, len(walk.actions)) > 0
    after = cache(lambda states, a: arrivals(live, states, a))
    entry = cache(fallback.entry)

    def watched(n: int, states: Support, patience: int) -> Watched:
        if not is_doubtful[n] or entry(states) is None:
            return Watched(False, n)
        a = walk.actions[n]
        is_safe = a in live.offered_in(states) and None not in map(entry, after(states, a).values())
        return Watched(False, n, states, patience) if is_safe and patience > 0 else Watched(True, entry(states) or 0)

    def step_of(key: Watched) -> tuple[int, Mapping[int, Watched]]:
        if key.is_fallback:
            step = fallback.step(key.node)
            return step.action, {o: Watched(True, m) for o, m in step.links.items()}
        action, links = walk.actions[key.node], walk.numbered_links(key.node)
        if key.states is None:
            return action, {o: Watched(False, m) for o, m in links.items()}
        patience, possible = key.patience - int(can_loop[key.node]), after(key.states, action)
        return action, {o: watched(m, possible[o], patience) for o, m in links.items() if o in possible}

    keys = [watched(walk.numbers[key], states, _PATIENCE) for key, states in first]
    return Walk(live, step_of, zip(keys, [states for _, states in first])), keys
