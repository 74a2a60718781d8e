"""A model at discount 1, cut down to the states in which something is still at stake.

The others have *ended*: the goal, and, unless the goal must be reached, every state from which nothing more can be
earned. A step into one of them drops out of M(a, o). For a chance goal, the step's reward is its chance of arriving.
So every objective without a discount is a total reward, and beliefs that differ only in ended states are one belief.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import dropwhile
from typing import TYPE_CHECKING

from exactpomdp.clock import checkpoint
from exactpomdp.model import loops
from exactpomdp.model.belief import Belief
from exactpomdp.model.dynamics import Dynamics

if TYPE_CHECKING:
    from exactpomdp.model.base import Model


@dataclass(frozen=True, repr=False)
class LiveModel:
    """An ended state offers nothing. An action that is not offered has no outcomes and no reward."""

    dynamics: Dynamics
    offers: tuple[frozenset[int], ...]
    won: frozenset[int]  # the states that are worth 1
    must_arrive: bool  # a policy that may never end is worth minus infinity

    @classmethod
    def of(cls, model: "Model") -> "LiveModel":
        whole, goal = model.dynamics, model.goal
        states = range(whole.state_count)
        options = {s: {a: [t for t, _ in whole.flow[a][s]] for a in model.offers(s)} for s in states}
        won = goal.reached if goal is not None and not goal.is_cost else frozenset()
        must_arrive = goal is not None and goal.is_cost
        if goal is not None and must_arrive:
            live = set(states) - goal.reached
        else:
            at_stake = won or {s for s in states if any(whole.rewards[a][s] for a in model.offers(s))}
            live = loops.approaching(options, dict.fromkeys(at_stake, 0)).keys() - won

        offers = tuple(model.offers(s) if s in live else frozenset() for s in states)
        outcomes, rewards = [], []
        for a in whole.actions:
            checkpoint()
            rows = [row if a in offer else () for row, offer in zip(whole.outcomes[a], offers)]
            outcomes.append(tuple(tuple([outcome for outcome in row if outcome[1] in live]) for row in rows))
            if won:
                rewards.append([Fraction(sum(w for _, t, w in row if t in won), whole.scale) for row in rows])
            else:
                rewards.append([r if a in offer else Fraction(0) for r, offer in zip(model.r[a], offers)])
        dynamics = replace(whole, outcomes=tuple(outcomes)).with_rewards(map(tuple, rewards))
        return cls(dynamics, offers, won, must_arrive)

    @cached_property
    def states(self) -> list[int]:
        return [s for s, offer in enumerate(self.offers) if offer]

    def offered_in(self, states: Iterable[int]) -> list[int]:
        return sorted(frozenset.intersection(*{self.offers[s] for s in states}))

    def can_end(self, a: int, s: int) -> bool:
        return self.dynamics.masses[a][s] < self.dynamics.scale

    def is_free(self, a: int, s: int) -> bool:
        """Whether the step surely goes on, and neither earns nor costs anything."""
        return self.dynamics.rewards[a][s] == 0 and not self.can_end(a, s)

    def following(self, a: int, s: int) -> list[int]:
        return [t for t, _ in self.dynamics.flow[a][s]]

    def reachable(self, roots: Iterable[int]) -> list[int]:
        def after(s: int) -> list[int]:
            return [t for a in self.offers[s] for t in self.following(a, s)]

        return sorted(loops.reachable((s for s in roots if self.offers[s]), after))

    def signs(self, states: Iterable[int]) -> set[int]:
        """Of the rewards in these states that are not 0."""
        rewards = {self.dynamics.rewards[a][s] for s in states for a in self.offers[s]}
        return {1 if reward > 0 else -1 for reward in rewards if reward != 0}

    def _endless_options(self, states: Sequence[int], for_free: bool) -> dict[int, dict[int, list[int]]]:
        options = {}
        for s in states:
            actions = [a for a in sorted(self.offers[s]) if not self.can_end(a, s)]
            options[s] = {a: self.following(a, s) for a in actions if not for_free or self.is_free(a, s)}
        return options

    # The next three are about an agent that sees the state, and so can do whatever any policy can.

    def resting(self, states: Sequence[int]) -> dict[int, int]:
        """The states among these in which it can go on for ever with no reward, each with its action."""
        return loops.staying(self._endless_options(states, for_free=True))

    def unbounded(self, states: Sequence[int]) -> Collection[int]:
        """The states among these from which it can come to earn for ever."""
        options = self._endless_options(states, for_free=False)
        earning = loops.surely(options, lambda s, a: self.dynamics.rewards[a][s] > 0)
        every_option = {s: {a: self.following(a, s) for a in self.offers[s]} for s in states}
        return loops.approaching(every_option, earning).keys()

    def loop(self, states: Sequence[int]) -> list[tuple[int, int]]:
        """States and actions that it can repeat for ever, if there are any: with a reward among them, if possible."""
        options = self._endless_options(states, for_free=False)
        picks = loops.surely(options, lambda s, a: self.dynamics.rewards[a][s] != 0) or loops.staying(options)
        ranks, path = {s: rank for rank, s in enumerate(picks)}, dict[int, int]()
        s = next(iter(picks), None)
        while s is not None and s not in path:
            path[s] = picks[s]
            s = min(options[s][picks[s]], key=ranks.__getitem__)
        return list(dropwhile(lambda step: step[0] != s, path.items()))

    def live_part(self, belief: Belief) -> Belief | None:
        pairs = [(s, weight) for s, weight in zip(belief.states, belief.weights) if self.offers[s]]
        if not pairs:
            return None
        states, weights = zip(*pairs)
        return Belief(states, weights, belief.scale)

    def won_already(self, belief: Belief) -> Fraction:
        """The belief's value is this plus that of its live part."""
        return Fraction(sum(w for s, w in zip(belief.states, belief.weights) if s in self.won), belief.scale)

    def __repr__(self) -> str:
        return f"<LiveModel: {len(self.states)} live states>"
