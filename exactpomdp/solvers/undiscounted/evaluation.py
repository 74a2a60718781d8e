"""From a policy's runs to vectors that it is proved to earn.

The chain is solved in floats with a small charge on every step. So each entry falls strictly short of its plan's, as
`proved.py` asks, and the values are too low by that charge times the expected number of steps.
"""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache, cached_property
from itertools import chain
from math import lcm
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from exactpomdp.clock import timely
from exactpomdp.errors import UnprovedError
from exactpomdp.model.belief import Belief
from exactpomdp.policy.walk import Step, Walk
from exactpomdp.rational import INFINITY, is_infinite
from exactpomdp.solvers.undiscounted import proved
from exactpomdp.solvers.undiscounted.floats import Chain, Flags, Floats, can_reach
from exactpomdp.solvers.undiscounted.supports import arrivals
from exactpomdp.values.total_proofs import TotalNode

_CHARGES = 1e-13, 1e-10, 1e-7  # of a step's terms
_BITS = 52


class PairChain:
    """The chain of a walk in floats, with rewards in units of the largest.

    A pair is *trapped* if its runs neither end nor come to rest, and *endless* if they can also take all their steps.
    """

    def __init__(self, walk: Walk[Any]) -> None:
        live, dynamics = walk.live, walk.live.dynamics
        self.reward_unit = dynamics.largest_reward or Fraction(1)

        @cache
        def row(a: int, s: int) -> tuple[float, bool, list[float]]:
            reward = Fraction(dynamics.rewards[a][s], dynamics.reward_scale) / self.reward_unit
            chances = [weight / dynamics.scale for _, _, weight in dynamics.outcomes[a][s]]
            size = 0.0 if reward == 0 else max(float(abs(reward)), 1e-300)  # a tiny one must not pass for a free step
            return -size if reward < 0 else size, live.can_end(a, s), chances

        rows = [row(walk.actions[n], s) for n, s in timely(zip(walk.nodes, walk.states))]
        taken = [(own, after) for own, after in zip(rows, walk.successors) if after]
        chances = np.fromiter(chain.from_iterable(own[2] for own, _ in taken), float)
        columns = np.fromiter(chain.from_iterable(after for _, after in taken), np.int32)
        ends = np.cumsum([0, *[len(after or ()) for after in walk.successors]], dtype=np.int32)
        moves = sparse.csr_array((chances, columns, ends), (len(walk),) * 2)
        rewards, can_end = np.array([own[0] for own in rows]), np.array([own[1] for own in rows], bool)

        is_idle = np.zeros(len(walk), bool) if live.must_arrive else ~can_reach(moves, rewards != 0)
        is_broken = np.array([after is None for after in walk.successors], bool)
        self.is_trapped: Flags = ~can_reach(moves, can_end | is_idle)
        self.is_endless: Flags = ~can_reach(moves, can_end | is_idle | is_broken)
        self.can_be_endless: Flags = can_reach(moves, self.is_endless)
        self.is_finite: Flags = ~can_reach(moves, is_broken | self.is_trapped)
        self._solved = np.flatnonzero(self.is_finite & ~is_idle)
        self._moves, self._rewards = moves[self._solved][:, self._solved], rewards[self._solved]
        self._chain = Chain(self._moves) if len(self._solved) else None

    @cached_property
    def _uncharged(self) -> Floats:
        return np.empty(0) if self._chain is None else self._chain.values(self._rewards, precision=1e-12)

    def values(self, charge: float = 0.0, grid: float = 0.0) -> Floats:
        values = np.where(self.is_finite, 0.0, -np.inf)
        if self._chain is not None:
            own = self._uncharged
            if charge:
                charges = charge * (np.abs(self._rewards) + self._moves @ np.abs(own) + 1e-3 * np.abs(own).mean())
                own = self._chain.values(self._rewards - charges - 2 * grid, own, charge / 4)
            values[self._solved] = own
        return values


class Earned(NamedTuple):
    """Proved nodes. `numbers` has the number of each key's node, if any of its pairs has a finite value."""

    unit: int
    nodes: list[TotalNode]
    numbers: dict[Hashable, int]

    def value(self, key: Hashable, belief: Belief) -> Fraction:
        if key not in self.numbers:
            return -INFINITY
        _, support, vector = self.nodes[self.numbers[key]]
        entries = dict(zip(support, vector))
        if not entries.keys() >= set(belief.states):
            return -INFINITY
        return Fraction(sum(w * entries[s] for s, w in zip(belief.states, belief.weights)), belief.scale * self.unit)


def as_nodes(walk: Walk[Any], entries: Sequence[int | None], unit: int) -> Earned:
    """`entries` has a numerator for each pair that is kept. These pairs must lead to no others."""
    observations = cache(lambda support, a: list(arrivals(walk.live, support, a)))
    supports = [tuple(sorted(s for s, k in own.items() if entries[k] is not None)) for own in timely(walk.positions)]
    numbers = {key: i for i, key in enumerate(key for key, n in walk.numbers.items() if supports[n])}
    nodes = []
    for n in timely(map(walk.numbers.__getitem__, numbers)):
        a, support = walk.actions[n], supports[n]
        links = {o: numbers[walk.links[n][o]] for o in observations(support, a)}
        nodes.append(TotalNode(Step(a, links), support, [entries[walk.positions[n][s]] or 0 for s in support]))
    return Earned(unit, nodes, numbers)


def exactly(walk: Walk[Any]) -> Earned:
    values = walk.exact_values()
    unit = lcm(*{value.denominator for value in values if not is_infinite(value)})
    return as_nodes(walk, [None if is_infinite(value) else int(value * unit) for value in timely(values)], unit)


def rounded_down(walk: Walk[Any], pairs: PairChain) -> Earned:
    finite = np.abs(pairs.values()[pairs.is_finite])
    proved.require(bool(np.all(finite < 1e100)), "a value is too large")
    # The first pairs are the roots', whose digits matter most.
    size = max([*finite[finite > 0][:1], 1e-30]) if finite.any() else 1.0
    bits = max(_BITS - int(np.log2(size)), 0)
    top, bottom = pairs.reward_unit.as_integer_ratio()
    only_gains = walk.live.signs(set(walk.states)) <= {1} and not walk.live.must_arrive
    least = 0.0 if only_gains else -np.inf
    for charge in _CHARGES:
        values = np.maximum(pairs.values(charge, 2.0**-bits), least)
        steps = np.floor(np.ldexp(np.nan_to_num(values, neginf=0.0), bits)).tolist()
        entries = [int(x) * top if is_kept else None for x, is_kept in zip(steps, pairs.is_finite.tolist())]
        earned = as_nodes(walk, entries, bottom << bits)
        with suppress(UnprovedError):
            proved.check_nodes(walk.live, earned.nodes, earned.unit)
            return earned
    raise UnprovedError("the bounds could not be proved: a loop is left too seldom for floats")
