"""What a policy that tracks the belief or the history is worth, with no sampling.

    v(memory, b) = sum over a of P(a) (b . r(a) + discount * sum over o of Pr(o | b, a) v(memory', b'))

The likeliest beliefs are followed, exactly. Each of the others is worth no less than the worst, and no more than the
best, that an agent could do which saw the state. If none is left over, the value is exact.
"""

import random
from collections import deque
from collections.abc import Hashable
from contextlib import suppress
from fractions import Fraction
from math import inf
from typing import NamedTuple

from exactpomdp import clock
from exactpomdp.errors import LimitError
from exactpomdp.model import loops
from exactpomdp.model.belief import Belief
from exactpomdp.policy.trackers import Tracker, two_answers
from exactpomdp.rational import INFINITY, ZERO, Bounds, Row, integers, is_infinite
from exactpomdp.solvers.evaluation import chain
from exactpomdp.solvers.evaluation.chain import Equation
from exactpomdp.solvers.evaluation.stakes import Stakes

_FEW = 3000  # so many beliefs are followed however unlikely they are
_REPEATS = 60  # questions that are asked again
_MOST_BYTES = 200_000_000
_NEGLIGIBLE = 1e-15  # of the weight
_FADING = 0.999  # without a discount, weight fades by this much a step, only to steer


class Place(NamedTuple):
    memory: Hashable
    belief: Belief
    steps: int | None  # that are left


class Tree:
    def __init__(self, stakes: Stakes, tracker: Tracker) -> None:
        self._stakes, self._tracker = stakes, tracker
        self.places: list[Place] = []
        self.choices: dict[int, Row] = {}
        self.flows: list[float] = []  # by place: about how often it is met, with the discount
        self._equations: dict[int, Equation] = {}
        self._numbers: dict[Place, int] = {}
        self._waiting: list[float] = []
        self._size = 0
        self._first = []
        for label, part in stakes.parts.items():
            if stakes.horizon != 0 and not stakes.live.isdisjoint(part.states):
                memory = tracker.first_memory(label if len(stakes.parts) > 1 else None)
                self._first.append((part.mass, self._find(Place(memory, part.normalised(), stakes.horizon))))
                self._waiting[self._first[-1][1]] += float(part.mass)

    def _find(self, place: Place) -> int:
        i = self._numbers.setdefault(place, len(self.places))
        if i == len(self.places):
            self.places.append(place)
            self.flows.append(0.0)
            self._waiting.append(0.0)
            self._size += 700 + len(place.belief.states) * (50 + place.belief.scale.bit_length() // 7)
            self._size += 8 * len(place.memory) if isinstance(place.memory, tuple) else 0
        return i

    def _expand(self, i: int) -> None:
        clock.checkpoint()
        if self._size > _MOST_BYTES:
            raise LimitError("too many beliefs can be reached")
        stakes, (memory, belief, steps) = self._stakes, self.places[i]
        dynamics, choice = stakes.dynamics, self._tracker.choose(memory, belief)
        reward, moves, can_end = ZERO, dict[int, Fraction](), False
        for a, chance in choice:
            stakes.model.require_offered(a, stakes.live.intersection(belief.states))
            reward += chance * dynamics.expected_reward(belief, a)
            if steps == 1 or dynamics.discount == 0:
                continue
            for o, after in dynamics.branches(belief, a).items():
                if stakes.live.isdisjoint(after.states):
                    can_end = True
                    continue
                later = Place(self._tracker.next_memory(memory, a, o), after.normalised(), steps and steps - 1)
                j = self._find(later)
                moves[j] = moves.get(j, ZERO) + chance * dynamics.discount * after.mass
        self._equations[i], self.choices[i] = Equation.of(reward, moves, can_end or steps == 1), choice

    @property
    def is_closed(self) -> bool:
        return len(self._equations) == len(self.places)

    def grow(self) -> None:
        """Until nothing is left that matters, or until the time limit or a limit on size."""
        with suppress(LimitError):
            self._widen(_FEW // 10)
            least = 1e-2
            while least > _NEGLIGIBLE and not self.is_closed:
                self._push(least)
                least /= 4
            self._widen(_FEW if self._stakes.horizon is None else inf)

    def ask_again(self) -> None:
        """Refuse a policy that is caught drawing at random or keeping state: it has no one answer to a question.

        The first place is asked about again, and then others in a shuffled order for as long as the time limit allows.
        """
        asked = list(self.choices)
        again = asked[:1] + random.Random(0).choices(asked, k=_REPEATS if asked else 0)
        for i in again:
            memory, belief, _ = self.places[i]
            if self._tracker.choose(memory, belief) != self.choices[i]:
                raise two_answers()
            if clock.remaining() == 0:
                return

    def _widen(self, most: float) -> None:
        """Breadth first, since only a tree with nothing left over has an exact value."""
        for i, _ in enumerate(self.places):  # it grows as it is read
            if len(self.places) > most:
                return
            if i not in self._equations:
                self._expand(i)

    def _push(self, least: float) -> None:
        """Pass on every weight above `least`, and expand the places that need it."""
        waiting, fading = self._waiting, _FADING if self._stakes.is_total else 1.0
        queue = deque(i for i, weight in enumerate(waiting) if weight > least)
        while queue and not self.is_closed:
            clock.checkpoint()
            i = queue.popleft()
            if i not in self._equations:
                self._expand(i)
            equation, weight, waiting[i] = self._equations[i], waiting[i], 0.0
            self.flows[i] += weight
            for j, share in zip(equation.columns, equation.weights):
                before = waiting[j]
                waiting[j] += weight * fading * (share / equation.scale)
                if before <= least < waiting[j]:
                    queue.append(j)

    def bounds(self) -> Bounds:
        stakes = self._stakes
        if self.is_closed:
            lower, upper = self._at_start([self._equations[i] for i in range(len(self.places))], {}, wants_exact=True)
        else:
            lower, upper = self._side(-1).lower, self._side(+1).upper
        return Bounds.total([Bounds(lower, upper), Bounds.exactly(stakes.won_already)])

    def _side(self, sign: int) -> Bounds:
        with clock.time_limit(clock.remaining() / 4), clock.grace(0.3):
            extremes = self._stakes.extreme(sign, self._tracker.actions)
        endless = {s: value for s, value in enumerate(extremes) if is_infinite(value)}
        (vector,), unit = integers([[ZERO if s in endless else value for s, value in enumerate(extremes)]])
        equations, infinities = [], dict[int, Fraction]()
        for i, (_, belief, _) in enumerate(clock.timely(self.places)):
            if i in self._equations:
                equations.append(self._equations[i])
                continue
            equations.append(Equation(belief.totals([vector])[0], (), (), belief.scale * unit, True))
            infinities.update((i, endless[s]) for s in endless.keys() & belief.states)
        return self._at_start(equations, infinities, wants_exact=len(equations) < 200)

    def _at_start(self, equations: chain.Chain, infinities: dict[int, Fraction], wants_exact: bool) -> Bounds:
        settled = chain.settled_by_loops(equations, self._stakes.must_arrive) if self._stakes.is_total else {}
        options = {i: {0: equation.columns} for i, equation in enumerate(equations)}
        for infinity in INFINITY, -INFINITY:
            sources = [i for i, value in infinities.items() if value == infinity]
            for i in loops.approaching(options, dict.fromkeys(sources, 0)) if sources else ():
                settled[i] = settled[i] if is_infinite(settled.get(i)) else infinity
        if self._stakes.horizon is not None and wants_exact:
            values = _from_the_last_step(equations, self.places)
        else:
            values = chain.for_ever(equations, settled, wants_exact) if equations else []
        return chain.weighted([(mass, values[i]) for mass, i in self._first])


def _from_the_last_step(equations: chain.Chain, places: list[Place]) -> list[Bounds]:
    """With a horizon there are no loops."""
    values = [ZERO] * len(places)
    for i in clock.timely(sorted(range(len(places)), key=lambda i: places[i].steps or 0)):
        reward, columns, weights, scale, _ = equations[i]
        values[i] = sum((weight * values[j] for j, weight in zip(columns, weights)), Fraction(reward)) / scale
    return list(map(Bounds.exactly, values))
