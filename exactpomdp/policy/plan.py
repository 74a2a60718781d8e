"""The one building block of policies."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Plan(NamedTuple):
    """Take an action, and after observation o go on with number `successors[o]`.

    In a plan graph the numbers are nodes of the same graph. In a stage they are vectors of the stage before.
    An observation that cannot occur has a successor too, which makes no difference.
    """

    action: int
    successors: tuple[int, ...]


def repeating(action: int, node: int, observation_count: int) -> Plan:
    """The node that takes one action for ever."""
    return Plan(action, (node,) * observation_count)


def reachable(plans: Sequence[Plan], roots: Iterable[int]) -> list[int]:
    """The roots and all nodes below them, breadth first."""
    found = list(dict.fromkeys(roots))
    seen = set(found)
    for n in found:
        for successor in plans[n].successors:
            if successor not in seen:
                seen.add(successor)
                found.append(successor)
    return found


def renumbered(plans: Sequence[Plan], kept: Sequence[int]) -> list[Plan]:
    """The kept nodes alone. An edge to a node that is gone loops back to its own."""
    place = {n: i for i, n in enumerate(kept)}
    result = []
    for n in kept:
        action, successors = plans[n]
        result.append(Plan(action, tuple(place.get(m, place[n]) for m in successors)))
    return result
