"""When the runs of one case are enough for a verdict.

Each run hits or misses. Whatever came before it, a run of a correct implementation misses with probability at
most p, and one of a clearly faulty implementation with probability at least q > p. After m misses in n runs,

    L = (q / p)^m ((1 - q) / (1 - p))^(n - m).

The case fails once L >= 2 / alpha, and passes once L <= beta / 2. This is Wald's sequential test. If neither has
happened by run N, it fails if m >= k and otherwise passes. N and k are such that

    P(Binomial(N, p) >= k) <= alpha / 2    and    P(Binomial(N, q) < k) <= beta / 2.

Guarantee: a correct implementation fails with probability at most alpha, and a clearly faulty one passes with
probability at most beta.

Proof. A run multiplies L by a factor whose mean grows with the chance of a miss, and is 1 when that chance is p.
So for a correct implementation L is a nonnegative supermartingale that starts at 1, and by Ville's inequality it
ever reaches 2 / alpha with probability at most alpha / 2. Its misses in N runs are stochastically at most
Binomial(N, p), which adds at most alpha / 2. The same holds of 1 / L, q and beta. Every number here is rational.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from exactpomdp.errors import InputError

MOST_RUNS = 4096


@dataclass(frozen=True)
class Rule:
    miss_rate: Fraction  # p
    faulty_miss_rate: Fraction  # q
    false_alarm: Fraction  # alpha
    false_pass: Fraction  # beta
    last_run: int  # N
    failing_misses: int  # k

    def _ratio(self, runs: int, misses: int) -> Fraction:
        p, q = self.miss_rate, self.faulty_miss_rate
        return (q / p) ** misses * ((1 - q) / (1 - p)) ** (runs - misses)

    def fails(self, runs: int, misses: int) -> bool:
        if runs == self.last_run:
            return misses >= self.failing_misses
        return self._ratio(runs, misses) >= 2 / self.false_alarm

    def passes(self, runs: int, misses: int) -> bool:
        if runs == self.last_run:
            return misses < self.failing_misses
        return self._ratio(runs, misses) <= self.false_pass / 2

    def runs_to_pass(self, runs: int, misses: int) -> int | None:
        """The run at which the case passes if it never misses again, if there is one."""
        for total in range(runs, self.last_run + 1):
            if self.passes(total, misses):
                return total
        return None


def _longest_tail(runs: int, chance: Fraction, allowed: Fraction) -> int:
    """The largest j with P(Binomial(runs, chance) < j) <= allowed, which is less than 1."""
    yes, whole = chance.as_integer_ratio()
    no = whole - yes
    # Probabilities are in units of 1 / whole^runs, so that all are integers.
    limit = allowed.numerator * whole**runs // allowed.denominator
    count, term, tail = 0, no**runs, 0
    while tail + term <= limit:
        tail += term
        term = term * (runs - count) * yes // ((count + 1) * no)
        count += 1
    return count


@lru_cache(maxsize=64)
def make_rule(miss_rate: Fraction, faulty_miss_rate: Fraction, false_alarm: Fraction, false_pass: Fraction) -> Rule:
    """Each rate is strictly between 0 and 1, and the first is less than the second."""

    def failing_misses(runs: int) -> int:
        """The least k that keeps the false alarms in bounds. To have k misses is to have fewer than j hits."""
        return runs + 1 - _longest_tail(runs, 1 - miss_rate, false_alarm / 2)

    def is_enough(runs: int) -> bool:
        return failing_misses(runs) <= _longest_tail(runs, faulty_miss_rate, false_pass / 2)

    too_few, enough = 0, 1
    while not is_enough(enough):
        if enough >= MOST_RUNS:
            raise InputError(
                f"these rates need more than {MOST_RUNS:,} runs of each case: "
                "move miss_rate and faulty_miss_rate apart, or raise false_alarm and false_pass"
            )
        too_few, enough = enough, 2 * enough
    # Binomial tails move in steps, so this may not find the very least N. What it finds has been checked.
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        if is_enough(middle):
            enough = middle
        else:
            too_few = middle
    return Rule(miss_rate, faulty_miss_rate, false_alarm, false_pass, enough, failing_misses(enough))
