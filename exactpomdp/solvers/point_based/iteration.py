"""Fixed points of x = step(x), sped up by Anderson's method, since plain steps crawl at a discount like 0.999.

A *leap* goes to the blend of the latest results whose blended change is least. Nothing is guaranteed: `proved.py`
judges the outcome.
"""

import time
from collections.abc import Callable

import numpy as np

from exactpomdp.clock import checkpoint
from exactpomdp.geometry.filter.compiling import Floats
from exactpomdp.solvers.point_based.outward import Rounding

_MEMORY = 8  # steps


class _History:
    """The differences between successive results, and between their changes. `einsum` stays on one core, unlike `@`."""

    def __init__(self, result: Floats, change: Floats) -> None:
        self.result, self._change, self._count = result, change, 0
        self._results, self._changes = np.empty((_MEMORY, *result.shape)), np.empty((_MEMORY, len(change)))
        self._gram = np.zeros((_MEMORY, _MEMORY))

    def add(self, result: Floats, change: Floats) -> None:
        row, self._count = self._count % _MEMORY, self._count + 1
        np.subtract(result, self.result, out=self._results[row])
        np.subtract(change, self._change, out=self._changes[row])
        self.result, self._change = result, change
        products = np.einsum("ik,k->i", self._changes[: self._count], self._changes[row])
        self._gram[row, : len(products)] = self._gram[: len(products), row] = products

    def leap(self) -> Floats:
        count = min(self._count, _MEMORY)
        gram, products = self._gram[:count, :count], np.einsum("ik,k->i", self._changes[:count], self._change)
        if count == 0 or not (np.isfinite(gram).all() and np.isfinite(products).all()):
            return self.result
        shares = np.linalg.lstsq(gram, products, rcond=1e-13)[0]
        blend: Floats = self.result - np.einsum("i,i...->...", shares, self._results[:count])
        return blend


def fixed_point(
    step: Callable[[Floats], Floats],
    x: Floats,
    tolerance: float,
    rounding: Rounding,
    seconds: float,
    plain_steps: int = 1,
) -> Floats:
    """The first result of a step that moves no entry by more than the tolerance or by rounding, or the last in time."""
    deadline, backoff = time.monotonic() + seconds, 2
    history, size = None, np.inf
    while True:
        checkpoint()
        result = step(x)
        change, magnitudes = (result - x).ravel(), np.abs(result).ravel()
        if np.all(np.abs(change) <= tolerance + rounding.grid + rounding.error / 4 * magnitudes):
            return result
        if plain_steps > 0:
            plain_steps -= 1
        elif history is None:
            # Entries far larger than most, as for a catastrophe, must not drown the rest.
            weights = 1 / (magnitudes + np.median(magnitudes) + 2.0**40 * rounding.grid)
            history, size = _History(result, change * weights), np.inf
        else:
            change *= weights
            previous, size = size, np.einsum("k,k", change, change)
            if size <= 4 * previous:
                history.add(result, change)
            else:  # the leap went wrong, as it can where a maximum switches
                result, history = history.result, None
                plain_steps = backoff = 2 * backoff
        if time.monotonic() >= deadline:
            return result
        x = result if history is None else history.leap()
