"""Faults in which the numbers are right but are laid out wrongly: their sign, or the order of their states."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, permutations

from exactpomdp import clock
from exactpomdp.model.belief import Belief
from exactpomdp.verification.causes.hunt import Hunt, Suspect
from exactpomdp.verification.report import Cause

MAX_ORDERS = 720
MAX_PERMUTED_STATES = 200
_FEW_STATES = 4


def flipped_sign(hunt: Hunt) -> Iterator[Suspect]:
    negated = hunt.output.negated()
    if negated is not None:
        cause = Cause("cost-sign", "the output holds costs: its sign is flipped")
        yield replace(hunt.no_mistake, cause=cause, output=negated)


def _matching_states(hunt: Hunt) -> list[list[int]]:
    """For each state, those of the output that have its value at their corner."""
    states = range(hunt.problem.dynamics.state_count)
    given = [hunt.output.known_value(Belief.corner(s)) for s in states]
    tolerance = hunt.terms.tolerance_for(hunt.reference)
    table = []
    for s in states:
        exact = hunt.reference.value_at(Belief.corner(s))
        room = tolerance.at(exact).upper
        matches = []
        for t, value in enumerate(given):
            # A bound that is close only at the start may be anything at a corner.
            if value is None or hunt.terms.has_gap or exact.value.lower - room <= value <= exact.value.upper + room:
                matches.append(t)
        table.append(matches)
    return table


def _orders(matches: list[list[int]], order: tuple[int, ...] = ()) -> Iterator[tuple[int, ...]]:
    clock.checkpoint()
    if len(order) == len(matches):
        yield order
        return
    for t in matches[len(order)]:
        if t not in order:
            yield from _orders(matches, (*order, t))


def state_order(hunt: Hunt) -> Iterator[Suspect]:
    names = hunt.problem.model.states
    if len(names) > MAX_PERMUTED_STATES or hunt.problem.model.has_faces:
        return
    # Lost vectors can lower the corners too, so every order is tried where there are few.
    orders = permutations(range(len(names))) if len(names) <= _FEW_STATES else _orders(_matching_states(hunt))
    for order in islice(orders, MAX_ORDERS):
        rearranged = hunt.output.with_states(order)
        if rearranged is None:
            return
        if order != tuple(range(len(names))):
            message = "the output lists the states as " + ", ".join(name for _, name in sorted(zip(order, names)))
            yield replace(hunt.no_mistake, cause=Cause("state-order", message), output=rearranged)
