"""A policy's runs in a live model: the pairs of a node and a state that they meet, and what each is worth.

    v(n, s) = r(s, a_n) + sum over o and t of M(a_n, o)[s, t] v(link(n, o), t)

The pairs are a Markov chain, which `totals.py` solves whatever its loops.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Generic, NamedTuple, TypeVar

from exactpomdp.clock import timely
from exactpomdp.model.live import LiveModel
from exactpomdp.policy import totals
from exactpomdp.policy.evaluation import by_node
from exactpomdp.policy.plan import Plan
from exactpomdp.rational import Vector

Key = TypeVar("Key", bound=Hashable)


class Step(NamedTuple):
    """A node of a policy that need not have a link for every observation."""

    action: int
    links: Mapping[int, int]  # by observation: the next node


class Walk(Generic[Key]):
    """`step_of` gives a node's action, and the keys of the nodes that follow it. Nodes are numbered as they are met."""

    def __init__(
        self,
        live: LiveModel,
        step_of: Callable[[Key], tuple[int, Mapping[int, Key]]],
        first: Iterable[tuple[Key, Sequence[int]]],
    ) -> None:
        self.live, self._step_of = live, step_of
        self.numbers: dict[Key, int] = {}
        self.actions: list[int] = []  # by node, as are the next two
        self.links: list[Mapping[int, Key]] = []
        self.positions: list[dict[int, int]] = []  # for each state, the position of its pair
        self.nodes: list[int] = []  # by pair, as are the next two
        self.states: list[int] = []
        self.successors: list[tuple[int, ...] | None] = []  # one for each outcome; None if the step cannot be taken
        for key, states in first:
            for s in states:
                self._position(key, s)
        for n, s in timely(zip(self.nodes, self.states)):  # they grow as they are read
            a, links = self.actions[n], self.links[n]
            try:
                after = tuple([self._position(links[o], t) for o, t, _ in live.dynamics.outcomes[a][s]])
            except KeyError:
                self.successors.append(None)
            else:
                self.successors.append(after if a in live.offers[s] else None)

    def _position(self, key: Key, s: int) -> int:
        n = self.numbers.get(key)
        if n is None:
            n = self.numbers[key] = len(self.actions)
            action, links = self._step_of(key)
            self.actions.append(action)
            self.links.append(links)
            self.positions.append({})
        position = self.positions[n].setdefault(s, len(self.nodes))
        if position == len(self.nodes):
            self.nodes.append(n)
            self.states.append(s)
        return position

    def numbered_links(self, n: int) -> dict[int, int]:
        """By observation, for the successors that were met."""
        return {o: self.numbers[key] for o, key in self.links[n].items() if key in self.numbers}

    def __len__(self) -> int:
        return len(self.nodes)

    def exact_values(self) -> list[Fraction]:
        """By pair. One that can come to a step which cannot be taken is worth minus infinity."""
        dynamics, choices = self.live.dynamics, list[dict[int, totals.Choice]]()
        for n, s, successors in timely(zip(self.nodes, self.states, self.successors)):
            a, moves = self.actions[n], dict[int, Fraction]()
            for k, (_, _, weight) in zip(successors or (), dynamics.outcomes[a][s]):
                moves[k] = moves.get(k, 0) + Fraction(weight, dynamics.scale)
            reward = Fraction(dynamics.rewards[a][s], dynamics.reward_scale)
            choices.append({} if successors is None else {a: totals.Choice(reward, moves, self.live.can_end(a, s))})
        return totals.optimum(choices, self.live.must_arrive).values


def plan_values(live: LiveModel, plans: Sequence[Plan], pairs: Sequence[tuple[int, int]]) -> list[Fraction]:
    """The exact total of a run from each of these pairs of a node and a state, which may have ended."""

    def step_of(n: int) -> tuple[int, dict[int, int]]:
        return plans[n].action, dict(enumerate(plans[n].successors))

    walk = Walk(live, step_of, [(n, [s]) for n, s in pairs if live.offers[s]])
    values = walk.exact_values()
    return [values[walk.positions[walk.numbers[n]][s]] if live.offers[s] else Fraction(s in live.won) for n, s in pairs]


def plan_vectors(live: LiveModel, plans: Sequence[Plan]) -> tuple[Vector, ...]:
    """The same for every node and state."""
    size = len(live.offers)
    return by_node(plan_values(live, plans, [(n, s) for n in range(len(plans)) for s in range(size)]), size)
