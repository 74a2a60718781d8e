"""Policies to go on with where the belief graph stops. Their values here are estimates, in the graph's unit."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from exactpomdp.clock import timely
from exactpomdp.model.belief import Belief
from exactpomdp.model.faces import FaceSet
from exactpomdp.model.live import LiveModel
from exactpomdp.policy.walk import Step, Walk
from exactpomdp.solvers.undiscounted.evaluation import PairChain
from exactpomdp.solvers.undiscounted.floats import Floats, Ints
from exactpomdp.solvers.undiscounted.supports import Support, arrivals

Key: TypeAlias = tuple[int, int]  # a guide's position, and one of its nodes
_ENDLESS = 1e12  # it stands for the value of a pair that has a chance of earning for ever


class Guide(ABC):
    @abstractmethod
    def best(self, beliefs: Sequence[Belief]) -> tuple[Ints, Floats]:
        """The best node at each belief, and its value, which is minus infinity if there is none."""

    @abstractmethod
    def step(self, n: int) -> Step: ...


class Guides:
    def __init__(self, guides: Sequence[Guide]) -> None:
        self.guides = list(guides)

    def add(self, guide: Guide) -> None:
        self.guides.append(guide)

    def values(self, beliefs: Sequence[Belief]) -> Floats:
        values: Floats = np.max([guide.best(beliefs)[1] for guide in self.guides], axis=0)
        return values

    def best(self, beliefs: Sequence[Belief]) -> list[Key]:
        nodes, values = zip(*[guide.best(beliefs) for guide in self.guides])
        return [(g, int(nodes[g][i])) for i, g in enumerate(np.argmax(values, axis=0).tolist())]

    def step(self, key: Key) -> tuple[int, dict[int, Key]]:
        g, n = key
        action, links = self.guides[g].step(n)
        return action, {o: (g, m) for o, m in links.items()}


class Listed(Guide):
    """A fixed policy. `entries` has the nodes that may be begun with on each of some supports, or within it."""

    def __init__(self, live: LiveModel, steps: Sequence[Step], entries: Mapping[Support, Sequence[int]]) -> None:
        self._steps = steps
        walk = Walk(live, self.step, [(n, states) for states, nodes in entries.items() for n in nodes])
        pairs = PairChain(walk)
        values = pairs.values()
        if 1 in live.signs(set(walk.states)):
            values[pairs.can_be_endless] = _ENDLESS
        self._holders, self._entries = FaceSet(entries), list(entries.values())
        self._own = {states: k for k, states in enumerate(entries)}
        self._columns: list[dict[int, Floats]] = []  # by entry and state: each node's value
        for states, nodes in timely(entries.items()):
            positions = [walk.positions[walk.numbers[n]] for n in nodes]
            self._columns.append({s: values[[own[s] for own in positions]] for s in states})

    def step(self, n: int) -> Step:
        return self._steps[n]

    def _holder(self, states: Support) -> int | None:
        return self._own[states] if states in self._own else next(self._holders.holders(frozenset(states)), None)

    def entry(self, states: Support) -> int | None:
        k = self._holder(states)
        return None if k is None else self._entries[k][0]

    def best(self, beliefs: Sequence[Belief]) -> tuple[Ints, Floats]:
        nodes, values = np.zeros(len(beliefs), np.int64), np.full(len(beliefs), -np.inf)
        by_support: dict[Support, list[int]] = {}
        for i, belief in enumerate(beliefs):
            by_support.setdefault(belief.states, []).append(i)
        for states, chosen in timely(by_support.items()):
            if (k := self._holder(states)) is not None:
                # A weight that underflows must still count against a node that never arrives from its state.
                rows = np.maximum([probabilities(beliefs[i]) for i in chosen], 1e-300)
                products = np.einsum("is,sn->in", rows, [self._columns[k][s] for s in states])
                nodes[chosen] = np.array(self._entries[k])[products.argmax(axis=1)]
                values[chosen] = products.max(axis=1)
        return nodes, values


def probabilities(belief: Belief) -> list[float]:
    total = sum(belief.weights)
    return [weight / total for weight in belief.weights]


def blind(live: LiveModel, faces: Iterable[Support], roots: Iterable[Support]) -> Listed:
    """For each i, the policy that always takes the i-th of the actions that are offered, counting round."""
    holders, count = FaceSet(filter(None, faces)), max(map(len, live.offers))
    homes: dict[Support, int] = {}
    order: list[Support] = []

    def home(states: Support) -> int:
        k = next(holders.holders(frozenset(states)), None)
        states = states if k is None else tuple(sorted(holders.sets[k]))
        if states not in homes:
            homes[states] = len(order)
            order.append(states)
        return homes[states]

    for states in [*map(tuple, holders.sets), *roots]:
        home(states)
    steps = []
    for states in timely(order):  # it grows as it is read
        offered = live.offered_in(states)
        targets = {a: {o: home(after) for o, after in arrivals(live, states, a).items()} for a in offered}
        for i in range(count):
            a = offered[i % len(offered)]
            steps.append(Step(a, {o: k * count + i for o, k in targets[a].items()}))
    return Listed(live, steps, {states: range(k * count, (k + 1) * count) for states, k in homes.items()})
