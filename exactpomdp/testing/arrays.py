"""A model as NumPy arrays of floats, in the axis order that a solver wants."""

from typing import TYPE_CHECKING, NamedTuple

from exactpomdp.errors import InputError
from exactpomdp.model.axes import REWARD_ORDERS, axis_order
from exactpomdp.model.pomdp import POMDP, require_numeric_pomdp
from exactpomdp.rational import ONE
from exactpomdp.rational.sequences import check_cells

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Arrays(NamedTuple):
    T: "NDArray[np.float64]"
    O: "NDArray[np.float64]"  # noqa: E741
    R: "NDArray[np.float64]"
    discount: float
    start: "NDArray[np.float64]"


def to_arrays(
    model: POMDP, *, transition_axes: str = "a s s'", observation_axes: str = "a s' o", reward_axes: str = "a s"
) -> Arrays:
    """Rewards are always to be maximised. With s' (and o) among their axes, they are not yet averaged.

    Julia's `TabularPOMDP` order is `transition_axes="s' a s", observation_axes="o a s'", reward_axes="s a"`.
    """
    import numpy as np

    require_numeric_pomdp(model, "export to floats")
    if model.has_chance_goal:
        raise InputError("arrays cannot say that the chance of a goal is asked for: save the model, and load that file")
    if model.offered is not None:
        raise InputError("arrays cannot say that an action is not offered, and this model has such actions")
    if len(model.first_sights()) > 1:
        raise InputError(
            "arrays cannot say what is seen before the first step: export model.with_start(belief) "
            "for each belief of model.first_sights()"
        )

    def arranged(table: object, axes: str, own: str, place: str) -> "NDArray[np.float64]":
        given, order = axis_order(axes, [own], place)
        try:
            return np.array(table, float).transpose([order.index(axis) for axis in given]).copy()
        except OverflowError:
            raise InputError(f"{place} has a number too large for a float") from None

    _, order = axis_order(reward_axes, REWARD_ORDERS, "reward")
    rewards = _unaveraged_rewards(model, by_observation="o" in order) if "s'" in order else model.r
    return Arrays(
        arranged(model.T, transition_axes, "a s s'", "transition"),
        arranged(model.O, observation_axes, "a s' o", "observation"),
        arranged(rewards, reward_axes, " ".join(order), "reward"),
        float(model.discount),
        np.array(model.start, float),
    )


def _unaveraged_rewards(model: POMDP, by_observation: bool) -> object:
    """R[a][s][s'][o], or R[a][s][s'] averaged over o."""
    rules, states = model.specification.rewards, range(len(model.states))
    observations = range(len(model.observations))
    check_cells(len(model.actions) * len(states) ** 2 * (len(observations) if by_observation else 1))

    def reward(a: int, s: int, t: int) -> object:
        if by_observation:
            return [rules.on_arrival(a, s, t, ((o, ONE),)) for o in observations]
        return rules.on_arrival(a, s, t, model.observation_rows[a][t])

    return [[[reward(a, s, t) for t in states] for s in states] for a in range(len(model.actions))]
