"""The actions that an agent offers in each state."""

import inspect
from collections.abc import Iterator
from itertools import product
from typing import Any, TypeAlias

from exactpomdp.clock import checkpoint
from exactpomdp.errors import InputError
from exactpomdp.rational import clip
from exactpomdp.testing.pomdp_py.asking import ask

_History: TypeAlias = tuple[tuple[Any, Any], ...]  # pairs of an action and an observation
_HISTORY_LENGTHS = (1, 2, 3, 10, 100, 1000)


class _WatchedHistory(tuple[Any, ...]):
    """A history that notices when it is read."""

    was_read = False

    def __len__(self) -> int:
        self.was_read = True
        return super().__len__()

    def __iter__(self) -> Iterator[Any]:
        self.was_read = True
        return super().__iter__()

    def __getitem__(self, index: Any) -> Any:
        self.was_read = True
        return super().__getitem__(index)

    def __contains__(self, step: object) -> bool:
        self.was_read = True
        return super().__contains__(step)

    def count(self, step: object) -> int:
        self.was_read = True
        return super().count(step)

    def __str__(self) -> str:
        return "history"


def _offered(agent: Any, state: Any, history: _History) -> list[Any]:
    """The actions that a planner would be given. Users' methods take both arguments, one or none."""
    import pomdp_py

    has_own_method = type(agent).valid_actions is not pomdp_py.Agent.valid_actions
    method = agent.valid_actions if has_own_method else agent.policy_model.get_all_actions
    signature = inspect.signature(method)
    calls: list[tuple[tuple[Any, ...], dict[str, Any]]] = [
        ((), {"state": state, "history": history}),
        ((state, history), {}),
        ((), {"state": state}),
        ((), {"history": history}),
        ((state,), {}),
        ((), {}),
    ]
    for arguments, named in calls:
        try:
            signature.bind(*arguments, **named)
        except TypeError:
            continue
        offered = ask(method, *arguments, **named)
        return [] if offered is None else list(offered)
    raise InputError(f"the agent's actions must be listed from a state and a history, not from {signature}")


def _offer(agent: Any, actions: list[Any], state: Any, history: _History) -> frozenset[int]:
    checkpoint()
    offered = set(_offered(agent, state, history))
    if strangers := offered - set(actions):
        raise InputError(
            f"the action {clip(min(map(str, strangers)))} is offered in the state {clip(str(state))}, "
            "though get_all_actions() leaves it out: without arguments, it must list every action"
        )
    return frozenset(a for a, action in enumerate(actions) if action in offered)


def read_offers(agent: Any, states: list[Any], actions: list[Any], observations: list[Any]) -> list[frozenset[int]]:
    """The actions of each state. They may not depend on the history."""
    offers = {state: _offer(agent, actions, state, ()) for state in states}

    def require_same(state: Any, history: _History, when: str) -> None:
        if differing := _offer(agent, actions, state, history) ^ offers[state]:
            fault = "is not offered" if min(differing) in offers[state] else "is first offered"
            raise InputError(
                f"the action {clip(str(actions[min(differing)]))} {fault} in the state {clip(str(state))} {when}. "
                "What is offered may depend on the state alone: put what matters of the history into the state"
            )

    steps = list(product(actions, observations))
    readers = []
    for state in states:
        watched = _WatchedHistory(steps[:1])
        require_same(state, watched, "after one step")
        if watched.was_read:
            readers.append(state)
    if not readers:
        return list(offers.values())
    # Histories are endless, so this search can only find an example for the message.
    for length, state, step in product(_HISTORY_LENGTHS, readers, steps):
        require_same(state, (step,) * length, f"after a history of length {length}")
    raise InputError(
        f"get_all_actions reads the history in the state {clip(str(readers[0]))}, so an action such as "
        f"{clip(str(actions[0]))} may not always be offered: list the actions without reading it"
    )
