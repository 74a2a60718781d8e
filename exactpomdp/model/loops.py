"""Where a run can go, stay or surely arrive. Only which moves are possible matters here, and no probability.

Each *item* has some *options*, and each option lists the items that can follow it.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import TypeAlias, TypeVar

from exactpomdp.clock import timely

Item = TypeVar("Item", bound=Hashable)
Options: TypeAlias = Mapping[Item, Mapping[int, Collection[Item]]]


def reachable(roots: Iterable[Item], following: Callable[[Item], Iterable[Item]]) -> list[Item]:
    """Breadth first, with the roots at the front."""
    found = list(dict.fromkeys(roots))
    seen = set(found)
    for item in timely(found):  # it grows as it is read
        for successor in following(item):
            if successor not in seen:
                seen.add(successor)
                found.append(successor)
    return found


def _users(options: Options[Item]) -> dict[Item, list[tuple[Item, int]]]:
    users = defaultdict(list)
    for item, own in timely(options.items()):
        for key, successors in own.items():
            for successor in successors:
                users[successor].append((item, key))
    return users


def staying(options: Options[Item]) -> dict[Item, int]:
    """The largest set of items that a run can surely stay in for ever, each with an option that does so."""
    users, left = _users(options), {item: dict(own) for item, own in options.items()}
    gone = [item for item in users if item not in left] + [item for item, own in left.items() if not own]
    for item in timely(gone):  # it grows as it is read
        for user, key in users[item]:
            if left[user].pop(key, None) is not None and not left[user]:
                gone.append(user)
    return {item: next(iter(own)) for item, own in left.items() if own}


def approaching(options: Options[Item], targets: Mapping[Item, int]) -> dict[Item, int]:
    """The items from which a run can come to a target, nearest first, each with an option that can bring it nearer.

    The targets keep the options that they are given with.
    """
    users, picks, found = _users(options), dict(targets), list(targets)
    for item in timely(found):  # it grows as it is read
        for user, key in users[item]:
            if user not in picks:
                picks[user] = key
                found.append(user)
    return picks


def surely(options: Options[Item], is_wanted: Callable[[Item, int], bool]) -> dict[Item, int]:
    """The items from which a run can, with probability 1, take wanted options until it ends, each with its option."""
    kept: Collection[Item] = options.keys()
    while True:
        safe, targets = {}, dict[Item, int]()
        for item in timely(kept):
            safe[item] = {key: after for key, after in options[item].items() if all(x in kept for x in after)}
            for key in safe[item]:
                if is_wanted(item, key):
                    targets.setdefault(item, key)
        picks = approaching(safe, targets)
        if len(picks) == len(kept):
            return picks
        kept = picks.keys()
