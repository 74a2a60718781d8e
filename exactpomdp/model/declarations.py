"""What users declare about states: what is seen of them, which actions they offer, and whether a run ends there."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from exactpomdp.errors import InputError
from exactpomdp.model.names import Names
from exactpomdp.model.rewards import RewardRule, RewardRules
from exactpomdp.model.specification import Specification, WrittenTable
from exactpomdp.model.tables import entries, uniform
from exactpomdp.rational import ONE, ZERO


def declare(given: Specification, seen: Any = None, offered: Any = None, final: Any = None) -> Specification:
    """The specification with these arguments of `POMDP(...)`, and without the rows that they make void."""
    if seen is not None:
        given = replace(given, seen=_read_seen(seen, given.states))
    if offered is not None:
        given = _with_offers(given, _read_offers(offered, given))
    if final is not None:
        given = _with_final(given, _find_all(final, given.states, "final"))
    return given


def _find_all(keys: Any, names: Names, place: str) -> frozenset[int]:
    """One name or index, or several."""
    if isinstance(keys, str) or not isinstance(keys, Iterable):
        keys = [keys]
    found = set()
    for key in keys:
        if isinstance(key, bool) or getattr(key, "dtype", None) == "bool":
            raise InputError(f"{place} must list {names.kind}s by name or index, and not hold true or false for each")
        try:
            found.add(names.find(key))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    return frozenset(found)


def _read_seen(seen: Any, states: Names) -> tuple[str, ...]:
    labels = entries(seen, states, "seen")
    for s, name in enumerate(states):
        if s not in labels:
            raise InputError(f'seen says nothing of state {name}: list every state, or give the key "*"')
    return tuple(str(labels[s]) for s in range(len(states)))


def _read_offers(offered: Any, given: Specification) -> tuple[frozenset[int], ...]:
    offers = [frozenset(range(len(given.actions)))] * len(given.states)
    for s, actions in entries(offered, given.states, "offered").items():
        offers[s] = _find_all(actions, given.actions, f"offered[{given.states[s]}]")
    return tuple(offers)


def _with_offers(given: Specification, offers: tuple[frozenset[int], ...]) -> Specification:
    transition = []
    for a, rows in enumerate(given.transition):
        transition.append([row if a in offer else () for row, offer in zip(rows, offers)])
    never_reached = []
    for rows in transition:
        never_reached.append(set(range(len(given.states))) - {t for row in rows for t, _ in row})
    return replace(given, offered=offers, transition=transition, sensor=_filled(given, never_reached))


def _with_final(given: Specification, final: frozenset[int]) -> Specification:
    """A final state keeps itself and pays nothing, whatever the action."""
    transition = []
    for rows in given.transition:
        transition.append([((s, ONE),) if s in final else row for s, row in enumerate(rows)])
    offers = given.offered
    if offers is not None:
        every_action = frozenset(range(len(given.actions)))
        offers = tuple(every_action if s in final else offer for s, offer in enumerate(offers))
    nothing = [RewardRule(None, s, None, None, ZERO) for s in sorted(final)]
    return replace(
        given,
        final=given.final | final,
        offered=offers,
        transition=transition,
        sensor=_filled(given, [set(final)] * len(given.actions)),
        rewards=RewardRules([*given.rewards.rules, *nothing], given.rewards.matrix_zeros),
    )


def _filled(given: Specification, optional: list[set[int]]) -> WrittenTable:
    """O with a row wherever one that makes no difference was left out.

    It is another action's row, or else one that shows the same first sight, or else uniform.
    """
    anything = uniform(range(len(given.observations)))
    by_label = {label: row for rows in given.sensor for label, row in zip(given.seen or (), rows) if row}
    table = [list(rows) for rows in given.sensor]
    for rows, states in zip(table, optional):
        for t in states:
            if not rows[t]:
                alike = by_label.get(given.seen[t], anything) if given.seen else anything
                rows[t] = next((others[t] for others in given.sensor if others[t]), alike)
    return table
