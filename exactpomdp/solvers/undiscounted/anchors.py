"""Choosing an anchor for a frontier belief, as in the sawtooth bound (Hauskrecht, 2000). None of this is trusted.

the bound at c  =  c . corners - max over points w of (min over s of c(s) / w(s)) (w . corners - x(w))
"""

from collections.abc import Iterator

import numpy as np

from exactpomdp.clock import checkpoint
from exactpomdp.solvers.undiscounted.floats import Floats, Ints, Matrix

_MOST_PRODUCTS = 8000  # for one belief
# A remainder smaller than this could leak round a loop unseen by floats.
_LEAST_REMAINDER = 1e-6


def _by_region(chosen: Ints, regions: Ints) -> dict[int, Ints]:
    order = chosen[np.argsort(regions[chosen], kind="stable")]
    distinct, first = np.unique(regions[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, first[1:])))


def best_anchors(
    beliefs: Matrix, regions: Ints, chosen: Ints, points: Ints, savings: Floats
) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Some of the chosen beliefs, the best of the points for each, and what that saves on the corners' bound.

    `savings` has that amount for every belief itself. Only points of a belief's own region can fit under it.
    """
    candidates = _by_region(points, regions)
    for region, own in _by_region(chosen, regions).items():
        checkpoint()
        if region not in candidates:
            continue
        rows, others = beliefs[own], beliefs[candidates[region]]
        states = np.union1d(rows.indices, others.indices)
        # The points come in order of their use, and few are tried where each has many states.
        count = max(_MOST_PRODUCTS // len(states), 20)
        options, weights = candidates[region][:count], others[:count][:, states].toarray()
        inverses = 1 / np.maximum(rows[:, states].toarray(), 1e-200)
        stretch = np.full((len(own), len(options)), 1e-200)
        for place in range(len(states)):
            np.maximum(stretch, np.outer(inverses[:, place], weights[:, place]), out=stretch)
        saved = np.where(stretch > 1 + _LEAST_REMAINDER, savings[options] / stretch, 0)
        yield own, options[saved.argmax(axis=1)], saved.max(axis=1)
