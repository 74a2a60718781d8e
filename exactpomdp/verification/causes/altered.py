"""The problems that faulty solvers really solve, as `Dynamics`. Their rows need not be probabilities."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from exactpomdp.clock import checkpoint
from exactpomdp.model.dynamics import Dynamics, integer_table
from exactpomdp.model.pomdp import POMDP
from exactpomdp.model.rewards import Table
from exactpomdp.rational import ONE, Row
from exactpomdp.rational.sequences import check_cells


class Alteration(NamedTuple):
    kind: str
    message: str
    dynamics: Dynamics


def alterations(model: POMDP) -> Iterator[Alteration]:
    if model.offered is not None:  # these faults are those of solvers that take whole tables
        return
    moves, sights, rules = model.transition_rows, model.observation_rows, model.specification.rewards

    def with_tables(transition: Table, sensor: Table) -> Dynamics:
        return Dynamics.of(transition, sensor, model.r, model.discount, len(model.observations))

    flipped = tuple(_transposed(rows) for rows in moves)
    dynamics = with_tables(flipped, sights)
    for rewards in dict.fromkeys([model.r, rules.expected(flipped, sights)]):
        yield Alteration("transposed-transition", "T is read as T[s'][s]", dynamics.with_rewards(rewards))

    misread = tuple(_read_across(rows, len(model.observations)) for rows in sights)
    yield Alteration("transposed-observation", "O is read as O[o][s']", with_tables(moves, misread))

    message = "O is conditioned on the state left, s, and not on the state arrived in, s'"
    yield Alteration("observation-state", message, _observing_the_state_left(model))

    message = "the continuation's value is read at s and not at s'"
    yield Alteration("continuation-state", message, _staying_put(model.dynamics))

    message = "the factor O(o | s') is left out of the backup"
    yield Alteration("observation-weights", message, with_tables(moves, _ones(model, len(model.observations))))

    negated = [tuple(-reward for reward in rewards) for rewards in model.r]
    message = "the costs are maximised" if model.has_costs else "the rewards are treated as costs"
    yield Alteration("cost-sign", message, model.dynamics.with_rewards(negated))

    message = "R(s, a, s') is summed without its probabilities"
    reachable = tuple(tuple(tuple((t, ONE) for t, _ in row) for row in rows) for rows in moves)
    for weights in (_ones(model, len(model.states)), reachable):
        yield Alteration("reward-weights", message, model.dynamics.with_rewards(rules.expected(weights, sights)))

    discounted = [tuple(model.discount * reward for reward in rewards) for rewards in model.r]
    yield Alteration("discount", "the first reward is discounted too", model.dynamics.with_rewards(discounted))

    zeros = frozenset(position for position, rule in enumerate(rules.rules) if rule.value == 0)
    for skipped, place in ((rules.matrix_zeros, "an R matrix"), (zeros, "R")):
        if skipped:
            dynamics = model.dynamics.with_rewards(rules.without(skipped).expected(moves, sights))
            yield Alteration("reward-zeros", f"zeros in {place} do not replace earlier values", dynamics)


def _ones(model: POMDP, width: int) -> Table:
    check_cells(len(model.actions) * len(model.states) * width)
    row = tuple((i, ONE) for i in range(width))
    return ((row,) * len(model.states),) * len(model.actions)


def _transposed(rows: Sequence[Row]) -> tuple[Row, ...]:
    checkpoint()
    columns: list[list[tuple[int, Fraction]]] = [[] for _ in rows]
    for s, row in enumerate(rows):
        for t, p in row:
            columns[t].append((s, p))
    return tuple(map(tuple, columns))


def _read_across(rows: Sequence[Row], width: int) -> tuple[Row, ...]:
    """The same memory, laid out by [s'][o], when it is indexed by [o][s']."""
    checkpoint()
    misread: list[list[tuple[int, Fraction]]] = [[] for _ in rows]
    for line, row in enumerate(rows):
        for column, p in row:
            o, t = divmod(line * width + column, len(rows))
            misread[t].append((o, p))
    return tuple(map(tuple, misread))


def _observing_the_state_left(model: POMDP) -> Dynamics:
    moves, move_scale = integer_table(model.transition_rows)
    sights, sight_scale = integer_table(model.observation_rows)
    table = []
    for move_rows, sight_rows in zip(moves, sights):
        outcomes = []
        for move_row, sight_row in zip(move_rows, sight_rows):
            checkpoint()
            outcomes.append(tuple((o, t, p * q) for t, p in move_row for o, q in sight_row))
        table.append(tuple(outcomes))
    return replace(model.dynamics, outcomes=tuple(table), scale=move_scale * sight_scale)


def _staying_put(dynamics: Dynamics) -> Dynamics:
    """Each observation keeps its probability, but the state does not move."""
    table = []
    for rows in dynamics.outcomes:
        outcomes = []
        for s, row in enumerate(rows):
            checkpoint()
            chances: dict[int, int] = {}
            for o, _, weight in row:
                chances[o] = chances.get(o, 0) + weight
            outcomes.append(tuple((o, s, weight) for o, weight in sorted(chances.items())))
        table.append(tuple(outcomes))
    return replace(dynamics, outcomes=tuple(table))
