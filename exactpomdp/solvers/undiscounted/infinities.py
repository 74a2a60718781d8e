"""What is known of a total before any probability is looked at: where it is infinite, and how to surely arrive."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from exactpomdp import clock
from exactpomdp.clock import timely
from exactpomdp.errors import TimeLimitError
from exactpomdp.model import loops
from exactpomdp.model.live import LiveModel
from exactpomdp.policy.walk import Step, Walk
from exactpomdp.solvers.undiscounted.evaluation import PairChain, as_nodes
from exactpomdp.solvers.undiscounted.supports import Strategy, Support, Supports
from exactpomdp.values.total_proofs import EndlessPolicy, LostSet


class Qualities:
    """For the states that can follow some supports. What takes over a third of the time is left unknown."""

    def __init__(self, live: LiveModel, roots: Sequence[Support]) -> None:
        self.states = live.reachable(s for states in roots for s in states)
        signs = live.signs(self.states)
        self.only_gains = signs <= {1} and not live.must_arrive
        self.unbounded: Collection[int] = live.unbounded(self.states) if 1 in signs else ()
        self.lost: list[list[LostSet]] = []
        self.arriving = self.earning = Strategy([], {})
        with suppress(TimeLimitError), clock.time_limit(clock.remaining() / 3):
            if self.unbounded:
                self.earning = Supports(live, [], sorted(self.unbounded)).earning()
            elif 1 not in signs and live.loop(self.states):
                supports = Supports(live, roots, self.states)
                self.lost = supports.lost()
                self.arriving = supports.arriving()


def earning_part(walk: Walk[Any], pairs: PairChain) -> Strategy:
    """For rewards that are never negative: the policy, entered at the first of its endless pairs."""
    steps = [Step(a, walk.numbered_links(n)) for n, a in enumerate(timely(walk.actions))]
    k = int(pairs.is_endless.argmax())
    return Strategy(steps, {(walk.states[k],): walk.nodes[k]})


def endless_policy(live: LiveModel, earning: Strategy, root: Support) -> EndlessPolicy | None:
    """One that has a chance of coming from these states to an entry of the strategy, which earns for ever."""
    entries = {s: n for states, n in earning.entries.items() for s in states}
    if not entries:
        return None
    options = {s: {a: live.following(a, s) for a in sorted(live.offers[s])} for s in live.reachable(root)}
    picks = loops.approaching(options, dict.fromkeys(entries, 0))
    ranks = {s: rank for rank, s in enumerate(picks)}

    def nearest(states: Sequence[int]) -> int:
        return min(states, key=lambda s: ranks.get(s, len(ranks)))

    s, path = nearest(root), []
    if s not in picks:
        return None
    while s not in entries:
        path.append(picks[s])
        s = nearest(options[s][picks[s]])
    walk = Walk(live, earning.steps.__getitem__, [(entries[s], [s])])
    return EndlessPolicy(as_nodes(walk, [0] * len(walk), 1).nodes, path)
