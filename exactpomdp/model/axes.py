"""Arrays whose axes come in any order, named by a string such as "s' a s"."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from exactpomdp.errors import InputError
from exactpomdp.rational import as_array, clip, is_sequence

TRANSITION_ORDERS = ("a s s'",)
OBSERVATION_ORDERS = ("a s' o", "s' o")
REWARD_ORDERS = ("a s", "a s s'", "a s s' o")


def axis_order(axes: str, allowed: Sequence[str], place: str) -> tuple[list[str], list[str]]:
    """The axes as given, and the one of the `allowed` orders that has the same axes."""
    given = axes.replace(",", " ").split()
    for order in allowed:
        if sorted(order.split()) == sorted(given):
            return given, order.split()
    choices = " or ".join(f'"{order}"' for order in allowed)
    raise InputError(f"the axes of {place} must be {choices} in some order, not {clip(axes)}")


def reorder(array: Any, axes: str, allowed: Sequence[str], place: str) -> tuple[object, dict[str, int]]:
    """Nested lists in one of the `allowed` axis orders, and each axis's length."""
    given, wanted = axis_order(axes, allowed, place)
    sizes, level = {}, [array]
    for axis in given:
        level = [as_array(part) for part in level]
        if not all(is_sequence(part) and len(part) == len(level[0]) > 0 for part in level):
            raise InputError(f'{place} is not a rectangular array with the axes "{axes}"')
        sizes[axis] = len(level[0])
        level = [entry for part in level for entry in part]
    if any(map(is_sequence, level)):
        raise InputError(f'{place} has more axes than "{axes}"')
    cells = dict(zip(product(*(range(sizes[axis]) for axis in given)), level))

    def nest(fixed: dict[str, int]) -> object:
        if len(fixed) == len(wanted):
            return cells[tuple(fixed[axis] for axis in given)]
        axis = wanted[len(fixed)]
        return [nest({**fixed, axis: i}) for i in range(sizes[axis])]

    return nest({}), sizes


def standard_arguments(
    *,
    transition: Any,
    transition_axes: str,
    observation: Any,
    observation_axes: str,
    reward: Any,
    reward_axes: str,
    **rest: Any,
) -> dict[str, Any]:
    """The arguments of `POMDP.from_arrays` as those of `POMDP(...)`."""
    transition, moves = reorder(transition, transition_axes, TRANSITION_ORDERS, "transition")
    observation, sights = reorder(observation, observation_axes, OBSERVATION_ORDERS, "observation")
    reward, _ = reorder(reward, reward_axes, REWARD_ORDERS, "reward")
    counts = {"states": moves["s"], "actions": moves["a"], "observations": sights["o"]}
    return counts | rest | {"transition": transition, "observation": observation, "reward": reward}
