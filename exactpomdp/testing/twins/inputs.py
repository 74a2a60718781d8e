"""What the suite gives a point-based backup: vectors and beliefs for each case.

Every number is a multiple of 1/1024, so its float, its decimal and its fraction are the same number.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from math import floor
from typing import NamedTuple

from exactpomdp.approximations import blind_bound, point_backup
from exactpomdp.model.objective import usual_terminal
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import Vector, normalised

_GRID = 1024
_MOST_OF_A_KIND = 8
_STEPS_FROM_BLIND = 2


class BackupInputs(NamedTuple):
    """`actions` has a label for each vector, since `.alpha` files need one. A backup does not use them."""

    vectors: tuple[Vector, ...]
    actions: tuple[int, ...]
    beliefs: tuple[Vector, ...]

    def negated(self) -> "BackupInputs":
        return self._replace(vectors=tuple(tuple(-x for x in vector) for vector in self.vectors))

    def vectors_text(self) -> str:
        """An `.alpha` file."""
        return "".join(f"{a}\n{_line(vector)}\n" for a, vector in zip(self.actions, self.vectors))

    def beliefs_text(self) -> str:
        return "".join(map(_line, self.beliefs))


def _line(numbers: Sequence[Fraction]) -> str:
    return " ".join(format(float(x), ".10f") for x in numbers) + "\n"


def _on_grid(belief: Vector) -> Vector:
    """Rounded down, and then up in the states that lost most, so that it still sums to 1."""
    weights = [floor(p * _GRID) for p in belief]
    by_loss = sorted(range(len(belief)), key=lambda s: weights[s] - belief[s] * _GRID)
    for s in by_loss[: _GRID - sum(weights)]:
        weights[s] += 1
    return normalised(weights)


def _beliefs(model: POMDP) -> tuple[Vector, ...]:
    """The start and beliefs that follow it; corners, where some observations cannot occur; and scattered ones."""
    size = len(model.states)
    following = [_on_grid(model.start)]
    for belief in following:  # it grows as it is read
        for action in model.actions:
            for successor in model.successors(belief, action):
                if (after := _on_grid(successor.belief)) not in following:
                    following.append(after)
        if len(following) > _MOST_OF_A_KIND:
            break
    corners = [model.belief(model.states[k * size // _MOST_OF_A_KIND]) for k in range(_MOST_OF_A_KIND)]
    scattered = []
    for k in range(_MOST_OF_A_KIND):
        # Powers modulo a prime look random, and are the same in every version of Python.
        scattered.append(_on_grid(normalised([pow(7, k * size + s + 1, 101) for s in range(size)])))
    return tuple(dict.fromkeys([*following[: _MOST_OF_A_KIND + 1], *corners, *scattered]))


@cache
def backup_inputs(model: POMDP, horizon: int | None) -> BackupInputs:
    """The vectors that PBVI has at these beliefs before the last step: from zero, or else from the blind bound."""
    beliefs = _beliefs(model)
    if horizon is None:
        labels, steps = dict(zip(blind_bound(model), range(len(model.actions)))), _STEPS_FROM_BLIND
    else:
        labels, steps = {usual_terminal(model): 0}, horizon - 1
    for _ in range(steps):
        backups = point_backup(model, list(labels), beliefs)
        labels = {}
        for vector, action in backups:
            labels[tuple(Fraction(floor(x * _GRID), _GRID) for x in vector)] = model.actions.find(action)
    return BackupInputs(tuple(labels), tuple(labels.values()), beliefs)
