"""The beliefs at which an agent can act, if part of the state is seen or some actions are not offered.

A *face* is a set of states, and stands for all the beliefs on them. Every belief that the agent can hold when it
acts lies within one face, and the states of a face agree in what is seen and in what is offered.

So solvers may give an action that is not offered the outcomes of the state's first offered action, its *stand-in*,
and less reward. Within a face that adds a strictly worse copy of one action, which changes no optimal value.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeAlias

from exactpomdp.clock import checkpoint
from exactpomdp.errors import InputError, TooLargeError

if TYPE_CHECKING:
    from exactpomdp.model.pomdp import POMDP

Face: TypeAlias = tuple[int, ...]  # rising
MAX_STATES_IN_FACES = 1_000_000


class _ConfusedError(InputError):
    """Two states that offer different actions can be possible at once."""


def check_revealed(model: "POMDP", seen: Sequence[str]) -> None:
    """What is seen before the first step must be told by the observation after each."""
    for a, (moves, sights) in enumerate(zip(model.transition_rows, model.observation_rows)):
        checkpoint()
        first_source: dict[int, int] = {}
        for t in sorted({t for row in moves for t, _ in row}):
            for o, _ in sights[t]:
                other = first_source.setdefault(o, t)
                if seen[other] != seen[t]:
                    raise InputError(
                        f"seen tells the states {model.states[other]} and {model.states[t]} apart, but both can give "
                        f"observation {model.observations[o]} after action {model.actions[a]}: the observations must "
                        "include what is seen"
                    )


def arrivals(model: "POMDP", states: Iterable[int], a: int) -> dict[int, frozenset[int]]:
    """For each observation that can follow these states and this action, the states that are then possible."""
    checkpoint()
    possible: dict[int, set[int]] = {}
    for t in {t for s in states for t, _ in model.transition_rows[a][s]}:
        for o, _ in model.observation_rows[a][t]:
            possible.setdefault(o, set()).add(t)
    return {o: frozenset(found) for o, found in possible.items()}


class FaceSet:
    """Sets of states that can say which of them holds a given set."""

    def __init__(self, sets: Iterable[Iterable[int]] = ()) -> None:
        self.sets: list[frozenset[int]] = []
        self._holding: dict[int, list[int]] = {}
        for states in sets:
            self.add(frozenset(states))

    def add(self, states: frozenset[int]) -> None:
        for s in states:
            self._holding.setdefault(s, []).append(len(self.sets))
        self.sets.append(states)

    def holders(self, states: frozenset[int]) -> Iterator[int]:
        """The position of each set that holds all of these states, of which there is at least one."""
        return (k for k in self._holding.get(min(states), []) if states <= self.sets[k])

    def holds(self, states: frozenset[int]) -> bool:
        return next(self.holders(states), None) is not None


def _idle_states(model: "POMDP") -> frozenset[int]:
    """Final states in which all actions give the same observations. They may share a face with any offer."""
    return frozenset(s for s in model.final_indices if len({rows[s] for rows in model.observation_rows}) == 1)


def _require_one_offer(model: "POMDP", states: frozenset[int], when: str) -> None:
    first, *others = sorted(states)
    for other in others:
        if model.offers(other) != model.offers(first):
            a = min(model.offers(first) ^ model.offers(other))
            offering = first if a in model.offers(first) else other
            rule = "it must be able to tell what is offered from what it has seen"
            if offering in model.final_indices:
                rule = "that is allowed in a final state only if its observations are the same for every action"
            raise _ConfusedError(
                f"the agent cannot tell state {model.states[first]} from state {model.states[other]} {when}, yet "
                f"only {model.states[offering]} offers action {model.actions[a]}: {rule}"
            )


def reachable_faces(model: "POMDP", roots: Iterable[Iterable[int]], when: str) -> list[frozenset[int]]:
    """The largest sets of states that can be possible at once, from these first ones on. Idle states are left out."""
    idle = _idle_states(model)
    found, size = FaceSet(), 0

    def visit(states: frozenset[int], when: str) -> None:
        nonlocal size
        if not states or found.holds(states):
            return
        _require_one_offer(model, states, when)
        found.add(states)
        size += len(states)
        if size > MAX_STATES_IN_FACES:
            raise TooLargeError(
                f"following what the agent knows is past the limit of {MAX_STATES_IN_FACES:,} states in all: "
                "let the observations tell which actions are offered"
            )

    for root in roots:
        visit(frozenset(root) - idle, when)
    for states in found.sets:  # it grows as it is read
        for a in sorted(model.offers(min(states))):
            for o, possible in sorted(arrivals(model, states, a).items()):
                visit(possible - idle, f"after action {model.actions[a]} and observation {model.observations[o]}")
    return [states for k, states in enumerate(found.sets) if list(found.holders(states)) == [k]]


def find_faces(model: "POMDP", starts: Sequence[Iterable[int]]) -> tuple[Face, ...]:
    """`starts` has the states that are possible after each first sight."""
    labels = model.seen or ("",) * len(model.states)
    idle = _idle_states(model) if model.offered else frozenset()
    alike: dict[object, list[int]] = {}
    idle_by_label: dict[str, list[int]] = {}
    for s, label in enumerate(labels):
        if s in idle:
            idle_by_label.setdefault(label, []).append(s)
        else:
            alike.setdefault((label, model.offers(s)), []).append(s)
    if model.offered is None:
        return tuple(map(tuple, alike.values()))

    try:
        # If each observation tells what is offered, the faces are as large as they can be.
        found = reachable_faces(model, [*alike.values(), *starts], "at the start")
    except _ConfusedError:
        found = reachable_faces(model, starts, "at the start")
    faces = [tuple(sorted([*states, *idle_by_label.get(labels[min(states)], [])])) for states in found]
    with_a_face = {labels[face[0]] for face in faces}
    faces += [tuple(states) for label, states in idle_by_label.items() if label not in with_a_face]
    return tuple(sorted(faces))
