"""What follows from which states are possible, whatever their probabilities.

The *support* of a belief is its set of states. A policy surely arrives from a support if it can keep to supports from
every state of which some path arrives. So supports with a *stuck* state are removed, layer by layer, with the actions
that lead to them (Chatterjee, Chmelik, Gupta and Kanodia, 2016). What is removed is worth minus infinity. With a reward
in place of arriving, the same steps find where a policy earns for ever.

Supports can be exponentially many. Past a limit, nothing is concluded from those that were not followed.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, TypeAlias

from exactpomdp.clock import checkpoint, timely
from exactpomdp.errors import LimitError
from exactpomdp.model import loops
from exactpomdp.model.live import LiveModel
from exactpomdp.policy.walk import Step
from exactpomdp.values.total_proofs import Lost, LostSet, Move

Support: TypeAlias = tuple[int, ...]
Pair: TypeAlias = tuple[int, int]  # the number of a support, and one of its states
IsWanted: TypeAlias = Callable[[int, int, int], bool]  # of a support's number, a state and an action

_MOST_OUTCOMES = 400_000
_MOST_PAIRS = 200_000  # of a policy's nodes and their states


def arrivals(live: LiveModel, states: Iterable[int], a: int) -> dict[int, Support]:
    """By rising observation: the live states that are then possible."""
    found: dict[int, set[int]] = {}
    for s in states:
        for o, t, _ in live.dynamics.outcomes[a][s]:
            found.setdefault(o, set()).add(t)
    return {o: tuple(sorted(found[o])) for o in sorted(found)}


class Strategy(NamedTuple):
    """A policy, with the node at which it begins from each of some supports."""

    steps: list[Step]
    entries: dict[Support, int]


class _Narrowed(NamedTuple):
    layers: list[dict[int, list[int]]]  # the stuck states of each support that was removed
    picks: dict[Pair, int]  # nearest first: for each pair that is left, an action that can bring it nearer


class Supports:
    """Those that can follow some roots, and then those that can follow each of some single states."""

    def __init__(self, live: LiveModel, roots: Iterable[Support], singles: Iterable[int]) -> None:
        self.live = live
        self.sets: list[Support] = []
        self.moves: list[dict[int, dict[int, int]]] = []  # of those that were followed, by action and observation
        self._numbers: dict[Support, int] = {}
        self._size = 0
        self._follow(roots, _MOST_OUTCOMES * 3 // 4)
        self._follow([(s,) for s in singles], _MOST_OUTCOMES)

    def _number(self, states: Support) -> int:
        if states not in self._numbers:
            self._numbers[states] = len(self.sets)
            self.sets.append(states)
        return self._numbers[states]

    def _follow(self, first: Iterable[Support], limit: int) -> None:
        for states in first:
            self._number(states)
        while len(self.moves) < len(self.sets) and self._size < limit:
            checkpoint()
            states, moves = self.sets[len(self.moves)], {}
            for a in self.live.offered_in(states):
                moves[a] = {o: self._number(after) for o, after in arrivals(self.live, states, a).items()}
                self._size += sum(len(self.live.dynamics.outcomes[a][s]) + 1 for s in states)
            self.moves.append(moves)

    def _after(self, k: int, s: int, a: int) -> list[Pair]:
        return [(self.moves[k][a][o], t) for o, t, _ in self.live.dynamics.outcomes[a][s]]

    def _narrow(self, is_wanted: IsWanted, may_end: bool, is_hopeful: bool) -> _Narrowed:
        """With `is_hopeful`, the supports that were not followed count as won, and otherwise as lost."""
        hopes = range(len(self.moves), len(self.sets) if is_hopeful else 0)
        kept, layers = {*range(len(self.moves)), *hopes}, list[dict[int, list[int]]]()
        while True:
            options: dict[Pair, dict[int, list[Pair]]] = {}
            targets = {(k, s): 0 for k in hopes for s in self.sets[k]}
            for k in timely(sorted(kept.difference(hopes))):
                actions = list(self._safe_actions(k, kept, may_end))
                for s in self.sets[k]:
                    options[k, s] = {a: self._after(k, s, a) for a in actions}
                    targets.update(((k, s), a) for a in reversed(actions) if is_wanted(k, s, a))
            picks = loops.approaching(options, targets)
            stuck: dict[int, list[int]] = {}
            for k, s in options:
                if (k, s) not in picks:
                    stuck.setdefault(k, []).append(s)
            if not stuck:
                return _Narrowed(layers, picks)
            layers.append(stuck)
            kept -= stuck.keys()

    def _safe_actions(self, k: int, kept: Collection[int], may_end: bool) -> Iterator[int]:
        for a, targets in self.moves[k].items():
            can_end = not may_end and any(self.live.can_end(a, s) for s in self.sets[k])
            if not can_end and all(target in kept for target in targets.values()):
                yield a

    def lost(self) -> list[list[LostSet]]:
        """For rewards that are never positive: the supports at which every policy is worth minus infinity."""
        live = self.live
        may_rest = {} if live.must_arrive else live.resting(live.states)
        narrowed = self._narrow(lambda k, s, a: s in may_rest or live.can_end(a, s), may_end=True, is_hopeful=True)
        earlier: dict[int, int] = {}
        layers = []
        for layer in narrowed.layers:
            numbers = {k: len(earlier) + i for i, k in enumerate(layer)}
            layers.append([self._lost_set(k, stuck, earlier, numbers) for k, stuck in timely(layer.items())])
            earlier |= numbers
        return layers

    def _lost_set(self, k: int, stuck: list[int], earlier: dict[int, int], own_layer: dict[int, int]) -> LostSet:
        moves: dict[int, Move] = {}
        for a, targets in self.moves[k].items():
            lost = [Lost(o, earlier[target]) for o, target in targets.items() if target in earlier]
            moves[a] = lost[0] if lost else {o: own_layer[targets[o]] for o in arrivals(self.live, stuck, a)}
        return LostSet(self.sets[k], tuple(stuck), moves)

    @cached_property
    def _rests(self) -> dict[int, int]:
        """The supports at which a policy can go on for ever with no reward, each with its action."""
        options = {}
        for k, moves in enumerate(timely([] if self.live.must_arrive else self.moves)):
            free = [a for a in moves if all(self.live.dynamics.rewards[a][s] == 0 for s in self.sets[k])]
            options[k] = {a: moves[a].values() for a in free}
        return loops.staying(options)

    def arriving(self) -> Strategy:
        """A policy that surely ends or comes to rest. It pays no heed to the cost."""
        rests = self._rests

        def is_wanted(k: int, s: int, a: int) -> bool:
            return k in rests or self.live.can_end(a, s)

        picks = self._narrow(is_wanted, may_end=True, is_hopeful=False).picks
        picks |= {(k, s): a for k, a in rests.items() for s in self.sets[k]}
        return _RoundRobin(self, picks, is_wanted).strategy(sorted({k for k, _ in picks}))

    def earning(self) -> Strategy:
        """For rewards that are never negative: a policy that earns for ever from one support, if there is any."""

        def is_wanted(k: int, s: int, a: int) -> bool:
            return self.live.dynamics.rewards[a][s] > 0

        picks = self._narrow(is_wanted, may_end=False, is_hopeful=False).picks
        return _RoundRobin(self, picks, is_wanted).strategy([k for k, _ in picks][:1])


class _RoundRobin:
    """The agent cannot tell which state is the true one, so it serves each in turn.

    A node is a support and the states that are still *owed* a wanted step. The first of them chooses the action, and
    each follows its shortest way. Once none is left, all are owed again.
    """

    def __init__(self, supports: Supports, picks: dict[Pair, int], is_wanted: IsWanted) -> None:
        self._supports, self._picks, self._is_wanted = supports, picks, is_wanted
        self._ranks = {pair: rank for rank, pair in enumerate(picks)}
        self._nodes: list[tuple[int, Support]] = []
        self._numbers: dict[tuple[int, Support], int] = {}
        self._size = 0

    def _number(self, k: int, owed: Iterable[int]) -> int:
        node = k, tuple(dict.fromkeys(owed)) or self._supports.sets[k]
        if node not in self._numbers:
            self._size += len(self._supports.sets[k])
            if self._size > _MOST_PAIRS:
                raise LimitError("the policy is too large")
            self._numbers[node] = len(self._nodes)
            self._nodes.append(node)
        return self._numbers[node]

    def _step(self, k: int, owed: Support) -> Step:
        a = self._picks[k, owed[0]]
        targets, outcomes = self._supports.moves[k][a], self._supports.live.dynamics.outcomes[a]
        still_owed: dict[int, list[int]] = {o: [] for o in targets}
        for s in owed:
            if not self._is_wanted(k, s, a):
                _, o, t = min((self._ranks[targets[o], t], o, t) for o, t, _ in outcomes[s])
                still_owed[o].append(t)
        return Step(a, {o: self._number(targets[o], states) for o, states in still_owed.items()})

    def strategy(self, first: Iterable[int]) -> Strategy:
        """From as many of these supports as there is room for."""
        steps: list[Step] = []
        entries, finished = {}, 0
        try:
            for k in first:
                entry = self._number(k, ())
                while len(steps) < len(self._nodes):
                    checkpoint()
                    steps.append(self._step(*self._nodes[len(steps)]))
                entries[self._supports.sets[k]], finished = entry, len(steps)
        except LimitError:
            checkpoint()  # running out of time is not a matter of room
        return Strategy(steps[:finished], entries)
