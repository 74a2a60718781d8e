"""A chain in floats, and many of its steps with outward rounding.

A row of n entries is a sum in which no term meets more than n + 2 roundings. So it errs by less than (n + 4) 2^-52
times the sum of its terms' sizes, and by 1e-290 more for underflow. docs/floats.md has the argument.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import chain as joined
from math import ceil, log1p
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from exactpomdp.clock import checkpoint, timely
from exactpomdp.errors import LimitError
from exactpomdp.rational import ONE, Bounds
from exactpomdp.solvers.undiscounted.floats import Matrix

if TYPE_CHECKING:
    from exactpomdp.solvers.evaluation.chain import Equation

_FORGOTTEN = 45  # after this many multiples of the effective horizon, the rest counts for less than 1e-19
_UNDERFLOW = 1e-290


def largest_reward(chain: Sequence["Equation"]) -> Fraction:
    return max(Fraction(abs(reward), scale) for reward, scale in {(own.reward, own.scale) for own in chain}) or ONE


def matrix_of(chain: Sequence["Equation"]) -> Matrix:
    entries = np.fromiter((weight / own.scale for own in timely(chain) for weight in own.weights), float)
    columns = np.fromiter(joined.from_iterable(own.columns for own in chain), np.int32)
    ends = np.cumsum([0, *[len(own.columns) for own in chain]], dtype=np.int32)
    return sparse.csr_array((entries, columns, ends), (len(chain),) * 2)


def stepped(chain: Sequence["Equation"], horizon: int, anything: Bounds, discount: Fraction) -> list[Bounds]:
    """Steps that the discount makes negligible are left out, and `anything` stands for them."""
    unit, moves = largest_reward(chain), matrix_of(chain)
    top, bottom = unit.as_integer_ratio()
    rewards = np.array([own.reward * bottom / (own.scale * top) for own in chain])[:, np.newaxis]
    shrinking = -log1p(-min(float(1 - discount), 0.5))
    steps = horizon if shrinking * horizon <= _FORGOTTEN else ceil(_FORGOTTEN / shrinking)
    outward, errors = np.array([-1.0, 1.0]), (np.diff(moves.indptr)[:, np.newaxis] + 4) * 2.0**-52
    x = np.zeros((len(chain), 2))
    if steps < horizon:
        x += outward * (float(min(anything.absolute().upper / unit, Fraction(2**400))) * 2 + 1)
    for _ in range(steps):
        checkpoint()
        x = rewards + moves @ x + outward * (errors * (np.abs(rewards) + moves @ np.abs(x)) + _UNDERFLOW)
    if not np.all(np.abs(x) < 1e30) or (steps < horizon and anything.absolute().upper / unit > 2**400):
        raise LimitError("the policy's value is too large to be bounded in floats")
    return [Bounds(Fraction(lower) * unit, Fraction(upper) * unit) for lower, upper in timely(x.tolist())]
