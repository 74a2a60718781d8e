"""A model as NumPy arrays of floats, in the axis order that a solver wants."""

from itertools import product
from typing import Any, NamedTuple

from exactpomdp.errors import InputError
from exactpomdp.model.pomdp import POMDP, numeric
from exactpomdp.model.sparse import check_cells
from exactpomdp.model.tables import axis_order
from exactpomdp.rational import ONE, mass


class Arrays(NamedTuple):
    T: Any
    O: Any  # noqa: E741
    R: Any
    discount: float
    start: Any


def to_arrays(
    model: POMDP, *, transition_axes: str = "a s s'", observation_axes: str = "a s' o", reward_axes: str = "a s"
) -> Arrays:
    """Rewards are always to be maximised. With s' (and o) among their axes, they are not yet averaged.

    Julia's `TabularPOMDP` order is `transition_axes="s' a s", observation_axes="o a s'", reward_axes="s a"`.
    """
    import numpy as np

    numeric(model, "export to floats")

    def arranged(table: Any, axes: str, own: str, place: str) -> Any:
        given, order = axis_order(axes, [own], place)
        try:
            return np.array(table, float).transpose([order.index(axis) for axis in given]).copy()
        except OverflowError:
            raise InputError(f"{place} has a number too large for a float") from None

    _, order = axis_order(reward_axes, ["a s", "a s s'", "a s s' o"], "reward")
    return Arrays(
        arranged(model.T, transition_axes, "a s s'", "transition"),
        arranged(model.O, observation_axes, "a s' o", "observation"),
        arranged(
            model.r if len(order) == 2 else _rewards(model, len(order) == 4), reward_axes, " ".join(order), "reward"
        ),
        float(model.discount),
        np.array(model.start, float),
    )


def _rewards(model: POMDP, by_observation: bool) -> Any:
    """R[a][s][s'], averaged over o, or R[a][s][s'][o]."""
    import numpy as np

    rules, size = model.specification.rewards, len(model.states)
    shape = len(model.actions), size, size, len(model.observations) if by_observation else 1
    check_cells(int(np.prod(shape, dtype=object)))
    table = np.empty(shape, object)
    everywhere = tuple((t, ONE) for t in range(size))
    for a, o in product(range(shape[0]), range(shape[3])):
        sensor = [((o, ONE),)] * size if by_observation else model.observation_rows[a]
        masses = tuple(map(mass, sensor))
        for s in range(size):
            table[a, s, :, o] = rules.cells(a, s, everywhere, sensor, masses)
    return table if by_observation else table[..., 0]
