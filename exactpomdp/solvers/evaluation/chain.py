"""Bounds on the values of a Markov chain with rewards, which is what every policy comes down to.

    x_i = (reward_i + sum over j of weight_ij x_j) / scale_i

A small chain is solved exactly. For a large one, floats propose x and the expected number of steps t. If, in whole
numbers, t >= 1/2 + M t and the residual of x is at most e in every row, then x is within 2 e t of the true values.
"""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from math import lcm
from operator import mul
from typing import NamedTuple, TypeAlias

from exactpomdp import clock
from exactpomdp.errors import LimitError, UnprovedError
from exactpomdp.model import loops
from exactpomdp.policy import lifting, totals
from exactpomdp.policy.linear import System
from exactpomdp.rational import INFINITY, ZERO, Bounds, is_infinite

_EXACT_SECONDS = 1.0
_MOST_EXACT_ENTRIES = 40_000
_MOST_EXACT_WORK = 3e9  # entries times steps times bits, for a finite horizon
_BITS = 80


class Equation(NamedTuple):
    reward: int
    columns: Sequence[int]  # distinct
    weights: Sequence[int]  # positive
    scale: int
    can_end: bool

    def later(self, x: Sequence[int]) -> int:
        total: int = sum(map(mul, self.weights, map(x.__getitem__, self.columns)))
        return total

    @classmethod
    def of(cls, reward: Fraction, moves: dict[int, Fraction], can_end: bool) -> "Equation":
        scale = lcm(reward.denominator, *[p.denominator for p in moves.values()])
        weights = [p.numerator * (scale // p.denominator) for p in moves.values()]
        return cls(reward.numerator * (scale // reward.denominator), list(moves), weights, scale, can_end)


Chain: TypeAlias = Sequence[Equation]


def _entry_count(chain: Chain) -> int:
    return sum(len(equation.columns) + 1 for equation in chain)


def _choice(equation: Equation) -> totals.Choice:
    moves = {j: Fraction(weight, equation.scale) for j, weight in zip(equation.columns, equation.weights)}
    return totals.Choice(Fraction(equation.reward, equation.scale), moves, equation.can_end)


def settled_by_loops(chain: Chain, must_arrive: bool) -> dict[int, Fraction]:
    """Without a discount: the values that are 0 or infinite because of where a run can go."""
    options = {i: {0: equation.columns} for i, equation in enumerate(chain)}

    def leading_to(items: Sequence[int]) -> set[int]:
        return set(loops.approaching(options, dict.fromkeys(items, 0)))

    earning = set(options) if must_arrive else leading_to([i for i in options if chain[i].reward != 0])
    idle = options.keys() - earning
    trapped = options.keys() - leading_to([i for i in options if chain[i].can_end or i in idle])
    # The rewards have one sign, or there would be no total.
    infinity = INFINITY if not must_arrive and any(chain[i].reward > 0 for i in trapped) else -INFINITY
    return dict.fromkeys(idle, ZERO) | dict.fromkeys(leading_to(list(trapped)), infinity)


def for_ever(chain: Chain, settled: dict[int, Fraction], wants_exact: bool = True) -> list[Bounds]:
    """From every item that is not settled, the discount or the run's end must make the sum converge."""
    chain = [Equation(0, (), (), 1, True) if i in settled else equation for i, equation in enumerate(chain)]
    bounds = None
    if wants_exact and _entry_count(chain) <= _MOST_EXACT_ENTRIES:
        with suppress(LimitError), clock.time_limit(min(_EXACT_SECONDS, clock.remaining() / 3)), clock.grace(0.2):
            bounds = _exactly(chain)
    if bounds is None:
        try:
            bounds = _rounded(chain)
        except (UnprovedError, OverflowError):
            bounds = _exactly(chain)
    return [Bounds.exactly(settled[i]) if i in settled else own for i, own in enumerate(bounds)]


def _exactly(chain: Chain) -> list[Bounds]:
    choices = list(map(_choice, clock.timely(chain)))
    system = System([choice.reward for choice in choices], [choice.moves for choice in choices])
    return list(map(Bounds.exactly, lifting.solve(system)))


def _rounded(chain: Chain) -> list[Bounds]:
    import numpy as np

    from exactpomdp.solvers.evaluation.matrices import largest_reward, matrix_of
    from exactpomdp.solvers.undiscounted import floats

    def whole(values: floats.Floats) -> list[int]:
        if not np.all(np.abs(values) < 1e100):
            raise UnprovedError("the policy's loops are left too seldom for floats")
        return list(map(int, np.ldexp(values, _BITS).tolist()))

    # Everything is over 2^_BITS, in units of the largest reward.
    top, bottom = largest_reward(chain).as_integer_ratio()
    solver = floats.Chain(matrix_of(chain))
    steps = whole(solver.values(np.ones(len(chain)), precision=1e-9))
    x = [0] * len(chain)
    for attempt in range(3):  # each but the last is a correction
        residuals = []
        for i, equation in enumerate(clock.timely(chain)):
            excess = (equation.reward * bottom << _BITS) + top * (equation.later(x) - x[i] * equation.scale)
            residuals.append(excess // (top * equation.scale))
        if attempt < 2:
            size = max(map(abs, residuals)) or 1
            correction = whole(solver.values(np.array([residual / size for residual in residuals]), precision=1e-12))
            x = [old + (change * size >> _BITS) for old, change in zip(x, correction)]
    for i, equation in enumerate(clock.timely(chain)):
        if steps[i] < 0 or 2 * (steps[i] * equation.scale - equation.later(steps)) < equation.scale << _BITS:
            raise UnprovedError("the policy's loops are left too seldom for floats")
    error, unit = 2 * (max(map(abs, residuals)) + 1), Fraction(top, bottom << _BITS)
    radii = [(error * own >> _BITS) + 1 for own in steps]
    return [
        Bounds((centre - radius) * unit, (centre + radius) * unit) for centre, radius in clock.timely(zip(x, radii))
    ]


def for_steps(chain: Chain, horizon: int, contraction: Fraction) -> list[Bounds]:
    """The same step so many times, from 0. No row's mass is above `contraction`."""
    scale = lcm(*{equation.scale for equation in chain})
    if _entry_count(chain) * horizon * (200 + horizon * scale.bit_length() // 8) <= _MOST_EXACT_WORK:
        with suppress(LimitError), clock.time_limit(clock.remaining() / 2), clock.grace(0.2):
            x, unit = [0] * len(chain), 1
            for _ in range(horizon):
                clock.checkpoint()
                x = [(own.reward * unit + own.later(x)) * (scale // own.scale) for own in clock.timely(chain)]
                unit *= scale
            return [Bounds.exactly(Fraction(value, unit)) for value in clock.timely(x)]
    from exactpomdp.solvers.evaluation.matrices import stepped

    return stepped(chain, horizon, contraction)


def weighted(terms: Sequence[tuple[Fraction, Bounds]]) -> Bounds:
    """The weights are positive."""
    scaled = [Bounds(*[end if is_infinite(end) else weight * end for end in bounds]) for weight, bounds in terms]
    return Bounds.total(scaled)
