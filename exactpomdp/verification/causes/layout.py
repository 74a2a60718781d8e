"""Faults in which the numbers are right but are laid out wrongly: their sign, their states or their actions."""

from collections.abc import Iterator
from itertools import islice, permutations

from exactpomdp import clock
from exactpomdp.model.belief import Belief
from exactpomdp.verification.causes.hunt import Hunt
from exactpomdp.verification.outputs.vectors import Vectors

MAX_ORDERS = 720
MAX_PERMUTED_STATES = 200


def flipped_sign(hunt: Hunt) -> str | None:
    negated = hunt.output.negated()
    if negated is not None and hunt.fits(hunt.reference, negated):
        return "the output holds costs: its sign is flipped"
    return None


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


def state_order(hunt: Hunt) -> str | None:
    names = hunt.problem.model.states
    if len(names) > MAX_PERMUTED_STATES or hunt.problem.model.has_faces:
        return None
    for order in islice(_orders(_matching_states(hunt)), MAX_ORDERS):
        rearranged = hunt.output.with_states(order)
        if rearranged is None:
            return None
        if order != tuple(range(len(names))) and hunt.fits(hunt.reference, rearranged):
            return "the output lists the states as " + ", ".join(name for _, name in sorted(zip(order, names)))
    return None


def _wrong_labels(hunt: Hunt, output: Vectors) -> str | None:
    if not output.has_actions or not hunt.fits(hunt.reference, output.without_actions()):
        return None
    count = len(hunt.problem.model.actions)
    lowered = output.with_actions([count, *range(count)])
    if lowered is not None and hunt.fits(hunt.reference, lowered):
        return "the vectors are right, but their actions count from 1"
    return "the vectors are right, but not their actions"


def wrong_action(hunt: Hunt) -> str | None:
    if isinstance(hunt.output, Vectors):
        return _wrong_labels(hunt, hunt.output)
    names = hunt.problem.model.actions
    for order in islice(permutations(range(len(names))), 1, MAX_ORDERS):
        relabelled = hunt.output.with_actions(order)
        if relabelled is None:
            return None
        if hunt.fits(hunt.reference, relabelled):
            return "the output lists the actions as " + ", ".join(names[a] for a in order)
    return None
