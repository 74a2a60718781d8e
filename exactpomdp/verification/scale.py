"""The sizes in a problem from which the default tolerance's floor is made. None depends on an avoided penalty."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from typing import NamedTuple

from exactpomdp.model.objective import Finite, Objective
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import ONE, ZERO
from exactpomdp.values.vectors import VectorSet

RELATIVE_TOLERANCE = Fraction(1, 10**6)
FLOAT_NOISE = Fraction(1, 10**13)  # what sums of doubles lose, relative to their terms


class RewardScale(NamedTuple):
    """Rewards include terminal values, and the 1 that a goal is worth. A size that does not exist is None."""

    noise: Fraction
    smallest_reward: Fraction | None
    smallest_entry: Fraction | None  # of the reference's vectors, among those above the noise

    @classmethod
    def of(cls, model: POMDP, objective: Objective, sets: Iterable[VectorSet | None]) -> "RewardScale":
        rules = model.specification.rewards
        rewards = [rules.largest_gain, -(rules.smallest_size or ZERO)]
        if isinstance(objective, Finite):
            rewards += chain.from_iterable(objective.terminal)
        if model.has_chance_goal:
            rewards.append(ONE)
        smallest_reward = min((abs(x) for x in rewards if x != 0), default=None)
        noise = FLOAT_NOISE * max(*rewards, smallest_reward or ZERO)

        entries = []
        for vectors in filter(None, sets):
            least = int(noise * vectors.denominator)
            sizes = (size for size in map(abs, chain.from_iterable(vectors.numerators)) if size > least)
            if size := min(sizes, default=0):
                entries.append(Fraction(size, vectors.denominator))
        return cls(noise, smallest_reward, min(entries, default=None))

    def floor(self, start_size: Fraction) -> Fraction:
        """As `tolerance.py` defines it, where the value at the start belief has this size."""
        amount = max(RELATIVE_TOLERANCE * min(start_size, self.smallest_entry or start_size), self.noise)
        return min(amount, RELATIVE_TOLERANCE * (self.smallest_reward or ZERO))
