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
_LARGEST = 1e24  # an entry that underflows, times a value below this, errs by far less than _UNDERFLOW


def largest_reward(chain: Sequence["Equation"]) -> Fraction:
    return max(Fraction(abs(reward), scale) for reward, scale in {(own.reward, own.scale) for own in chain}) or ONE


def matrix_of(chain: Sequence["Equation"]) -> Matrix:
    entries = np.fromiter((weight / own.scale for own in timely(chain) for weight in own.weights), float)
    columns = np.fromiter(joined.from_iterable(own.columns for own in chain), np.int32)
    ends = np.cumsum([0, *[len(own.columns) for own in chain]], dtype=np.int32)
    return sparse.csr_array((entries, columns, ends), (len(chain),) * 2)


def stepped(chain: Sequence["Equation"], horizon: int, contraction: Fraction) -> list[Bounds]:
    """No row's mass is above `contraction`. Steps that it makes negligible are left out."""
    unit, moves = largest_reward(chain), matrix_of(chain)
    top, bottom = unit.as_integer_ratio()
    rewards = np.array([own.reward * bottom / (own.scale * top) for own in chain])[:, np.newaxis]
    errors = (np.diff(moves.indptr)[:, np.newaxis] + 4) * 2.0**-52
    outward = np.array([-1.0, 1.0])

    steps, x = horizon, np.zeros((len(chain), 2))
    leak = min(float(1 - contraction), 0.5)
    if leak > 4 / _LARGEST and horizon > (needed := ceil(_FORGOTTEN / -log1p(-leak))):
        # In these units, no number of steps earns more than 1 / leak. The factor covers its rounding.
        steps, x = needed, x + outward * 2 / leak
    for _ in range(steps):
        checkpoint()
        sizes = np.abs(rewards) + moves @ np.abs(x)
        x = rewards + moves @ x + outward * (errors * sizes + _UNDERFLOW)
        if not np.abs(x).max() < _LARGEST:
            raise LimitError("the policy's value is too large to be bounded in floats")
    return [Bounds(Fraction(lower) * unit, Fraction(upper) * unit) for lower, upper in timely(x.tolist())]
