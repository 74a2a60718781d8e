"""Whether a vector is a point-based backup at a belief, under any way of breaking ties.

A backup is r(., a) plus one *share* M(a, o) alpha for each observation. Its *loss* is how far it is below the best
backup at the belief. Floats cannot tell a tie from a near one, so any backup whose loss is within the tolerance counts.
After an observation that cannot follow the belief, all shares tie, though they differ in other states.

Finding shares with a given sum is a subset-sum problem. The search goes through the observations in turn, and
turns back once the shares that are left cannot bring every entry into its range.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import ceil, floor
from operator import add

from exactpomdp.errors import LimitError
from exactpomdp.model.belief import Belief
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import IntVector, Vector
from exactpomdp.testing.twins.allowance import Allowance
from exactpomdp.values.vectors import VectorSet

MOST_STEPS = 200_000


class Backups:
    """All the backups of `previous` by one action, as integers over `denominator`."""

    def __init__(self, model: POMDP, previous: VectorSet, a: int) -> None:
        dynamics = model.dynamics
        self.states = [s for s in range(len(model.states)) if a in model.offers(s)]
        self.denominator = dynamics.growth * previous.denominator
        self.rewards = dynamics.reward_vector(a, previous.denominator)
        by_observation: list[list[IntVector]] = [[] for _ in model.observations]
        for vector in previous.numerators:
            shares = [[0] * len(model.states) for _ in model.observations]
            for s in self.states:
                for o, t, weight in dynamics.outcomes[a][s]:
                    shares[o][s] += dynamics.gain * weight * vector[t]
            for own, share in zip(by_observation, shares):
                own.append(tuple(share))
        self.shares = [list(dict.fromkeys(own)) for own in by_observation]

    def near_best(self, belief: Belief, least_value: Fraction) -> "NearBest | None":
        """Those that are worth at least this much at the belief, if there are any."""
        totals = [belief.totals(own) for own in self.shares]
        highest = belief.totals([self.rewards])[0] + sum(map(max, totals))
        spare = highest - ceil(least_value * self.denominator * belief.scale)
        if spare < 0:
            return None
        choices = []
        for own, own_totals in zip(self.shares, totals):
            best = max(own_totals)
            choices.append([(share, best - total) for share, total in zip(own, own_totals) if best - total <= spare])
        return NearBest(self, choices, spare)


class NearBest:
    """`choices` has each observation's shares with their losses, which may add up to `spare`."""

    def __init__(self, backups: Backups, choices: Sequence[Sequence[tuple[IntVector, int]]], spare: int) -> None:
        self._backups, self._choices, self._spare = backups, choices, spare
        # Entry o is the least, or the most, that the observations from o on can add in each state.
        self._least = [(0,) * len(backups.rewards)]
        self._most = list(self._least)
        for own in reversed(choices):
            columns = list(zip(*[share for share, _ in own]))
            self._least.insert(0, tuple(map(add, self._least[0], map(min, columns))))
            self._most.insert(0, tuple(map(add, self._most[0], map(max, columns))))

    def holds(self, vector: Vector, allowance: Allowance) -> bool:
        """Whether one of them is this vector, wherever the action is offered. A long search raises `LimitError`."""
        denominator, ranges = self._backups.denominator, []
        for s in self._backups.states:
            lowest, highest = allowance.meant_by(vector[s])
            ranges.append((s, ceil(lowest * denominator), floor(highest * denominator)))

        pending = [(0, self._backups.rewards, 0)]  # the next observation, the sum so far, and its loss
        met = set()
        while pending:
            step = o, partial, loss = pending.pop()
            if step in met:
                continue
            met.add(step)
            if len(met) > MOST_STEPS:
                raise LimitError("there are too many ways to break its ties")
            least, most = self._least[o], self._most[o]
            if any(partial[s] + least[s] > high or partial[s] + most[s] < low for s, low, high in ranges):
                continue
            if o == len(self._choices):
                return True
            for share, own_loss in reversed(self._choices[o]):  # so the first vector, the usual choice, is tried first
                if loss + own_loss <= self._spare:
                    pending.append((o + 1, tuple(map(add, partial, share)), loss + own_loss))
        return False
