"""The beliefs that have been met, as whole weights, and the finite MDP that they make.

A *point* is a belief that has been expanded: each of its actions leads to the exact beliefs that follow. Any other is
on the *frontier*. There the agent is told more than it could know: the belief is split into the largest multiple of
one point that fits under it, its *anchor*, and single states, its *corners*. Knowing more never loses, so the MDP's
optimum is an upper bound. The weights are exact because a loop that leaked even 1e-16 into corners could be taken
until the agent had been told everything.
"""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from math import gcd
from typing import NamedTuple

from exactpomdp.clock import checkpoint, timely
from exactpomdp.model import loops
from exactpomdp.model.belief import Belief
from exactpomdp.model.live import LiveModel
from exactpomdp.policy.totals import Choice
from exactpomdp.values.total_proofs import Lost, LostSet, Move, TotalPoint

SPLIT = -2  # the key of a frontier belief's one choice


class Expansion(NamedTuple):
    """One action at one point. Its numbers are for the floats, and are for each unit of the point's weight."""

    owner: int
    action: int
    reward: float
    end: float  # the chance that the run ends
    observations: tuple[int, ...]
    targets: tuple[int, ...]
    chances: tuple[float, ...]
    is_free: bool


def largest_multiple(belief: Belief, point: Belief | TotalPoint) -> tuple[int, int]:
    """Of the point's weights, that fits under the belief's: a numerator and a denominator."""
    weights = dict(zip(belief.states, belief.weights))
    top, bottom = 1, 0
    for s, weight in zip(point.states, point.weights):
        if weights.get(s, 0) * bottom < top * weight:
            top, bottom = weights.get(s, 0), weight
    return top, bottom


def remainder(belief: Belief, point: Belief | TotalPoint, multiple: tuple[int, int]) -> dict[int, int]:
    """The positive weights that are left, over the multiple's denominator."""
    top, bottom = multiple
    taken = dict(zip(point.states, point.weights))
    left = {s: weight * bottom - top * taken.get(s, 0) for s, weight in zip(belief.states, belief.weights)}
    return {s: weight for s, weight in left.items() if weight}


class BeliefGraph:
    """Beliefs are numbered as they are met, and their weights have no common factor."""

    def __init__(self, live: LiveModel, lost: Sequence[Sequence[LostSet]]) -> None:
        self.live, self.lost = live, lost
        self.reward_unit = live.dynamics.largest_reward or Fraction(1)
        self.beliefs: list[Belief] = []
        self.expansions: list[Expansion] = []
        self.points: dict[int, dict[int, int | Lost]] = {}  # by point and action: the number of its expansion
        self.anchors: dict[int, int] = {}
        self.corners: dict[int, int] = {}  # by state
        self.size = 0  # about the bytes that all this takes
        self._numbers: dict[Belief, int] = {}
        self._lost = {entry.states: k for k, entry in enumerate(entry for layer in lost for entry in layer)}

    def lost_set(self, states: tuple[int, ...]) -> int | None:
        """The number of one that is these states, or one of them alone."""
        if not self._lost:
            return None
        candidates = [states, *[(s,) for s in states]]
        return next((self._lost[key] for key in candidates if key in self._lost), None)

    def find(self, belief: Belief) -> int:
        common = gcd(*belief.weights)
        key = Belief(belief.states, tuple([weight // common for weight in belief.weights]), 1)
        number = self._numbers.setdefault(key, len(self.beliefs))
        if number == len(self.beliefs):
            self.beliefs.append(key)
            self.size += 500 + len(key.weights) * (110 + max(key.weights).bit_length() // 7)
        return number

    def add_corners(self, states: Iterable[int]) -> None:
        for s in states:
            if self.lost_set((s,)) is None:
                self.corners[s] = self.find(Belief.corner(s))
                self.expand(self.corners[s])

    def expand(self, j: int) -> None:
        checkpoint()
        if j in self.points:
            return
        belief, moves = self.beliefs[j], dict[int, int | Lost]()
        for a in self.live.offered_in(belief.states):
            branches = self.live.dynamics.branches(belief, a)
            lost = [Lost(o, k) for o, after in branches.items() if (k := self.lost_set(after.states)) is not None]
            moves[a] = lost[0] if lost else self._add_expansion(j, a, branches)
        self.points[j] = moves
        self.anchors.pop(j, None)

    def _add_expansion(self, j: int, a: int, branches: dict[int, Belief]) -> int:
        dynamics, belief = self.live.dynamics, self.beliefs[j]
        weight, (earned,) = sum(belief.weights), belief.totals([dynamics.rewards[a]])
        top, bottom = (self.reward_unit * dynamics.reward_scale).as_integer_ratio()
        whole, masses = weight * dynamics.scale, [sum(after.weights) for after in branches.values()]
        expansion = Expansion(
            owner=j,
            action=a,
            reward=earned * bottom / (weight * top),
            end=(whole - sum(masses)) / whole,
            observations=tuple(branches),
            targets=tuple(map(self.find, branches.values())),
            chances=tuple([mass / whole for mass in masses]),
            is_free=earned == 0 and whole == sum(masses),
        )
        self.expansions.append(expansion)
        self.size += 600 + 120 * len(masses)
        return len(self.expansions) - 1

    def split(self, j: int) -> tuple[dict[int, int], int]:
        """A frontier belief as multiples of corners and of its anchor, over one denominator."""
        belief = self.beliefs[j]
        if j not in self.anchors:
            return dict(zip(map(self.corners.__getitem__, belief.states), belief.weights)), 1
        anchor = self.beliefs[self.anchors[j]]
        top, bottom = largest_multiple(belief, anchor)
        shares = {self.corners[s]: weight for s, weight in remainder(belief, anchor, (top, bottom)).items()}
        return shares | ({self.anchors[j]: top} if top else {}), bottom

    def own_expansions(self, j: int) -> list[Expansion]:
        return [self.expansions[move] for move in self.points.get(j, {}).values() if not isinstance(move, Lost)]

    def needed(self, roots: Iterable[int], can_split: Callable[[int], bool]) -> list[int]:
        """All that the bounds at these beliefs rest on."""

        def following(j: int) -> Iterable[int]:
            if j in self.points:
                return [k for expansion in self.own_expansions(j) for k in expansion.targets]
            if not can_split(j):
                return ()
            return [self.anchors.get(j, j), *map(self.corners.__getitem__, self.beliefs[j].states)]

        return loops.reachable(roots, following)

    def exact_choices(self, kept: Sequence[int]) -> list[dict[int, Choice]]:
        """The MDP on these beliefs, which are numbered afresh. Its values are those of the whole weights."""
        dynamics, numbers, table = self.live.dynamics, {j: i for i, j in enumerate(kept)}, []
        for j in timely(kept):
            belief, choices = self.beliefs[j], {}
            if j not in self.points:
                shares, denominator = self.split(j)
                split = {numbers[k]: Fraction(share, denominator) for k, share in shares.items()}
                choices[SPLIT] = Choice(Fraction(0), split, can_end=False)
            for expansion in self.own_expansions(j):
                a, moves = expansion.action, dict[int, Fraction]()
                for after, k in zip(dynamics.branches(belief, a).values(), expansion.targets):
                    moves[numbers[k]] = moves.get(numbers[k], 0) + Fraction(gcd(*after.weights), after.scale)
                can_end = any(self.live.can_end(a, s) for s in belief.states)
                choices[a] = Choice(dynamics.expected_reward(belief, a), moves, can_end)
            table.append(choices)
        return table

    def records(self, values: dict[int, Fraction]) -> tuple[list[TotalPoint], dict[int, int]]:
        """The points among these beliefs. Also, for each belief, the position of its own point or of its anchor."""
        positions = {j: i for i, j in enumerate(j for j in values if j in self.points)}
        own = list(positions)
        positions |= {j: positions[self.anchors[j]] for j in values if self.anchors.get(j) in positions}
        points = []
        for j in timely(own):
            moves: dict[int, Move] = {}
            for a, move in self.points[j].items():
                if isinstance(move, Lost):
                    moves[a] = move
                else:
                    links = zip(self.expansions[move].observations, self.expansions[move].targets)
                    moves[a] = {o: positions[k] for o, k in links if k in positions}
            points.append(TotalPoint(self.beliefs[j].states, self.beliefs[j].weights, values[j], moves))
        return points, positions
