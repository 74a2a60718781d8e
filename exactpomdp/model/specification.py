"""A model as it was written, before any row is checked or rescaled."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

from exactpomdp.clock import checkpoint
from exactpomdp.errors import InputError
from exactpomdp.model import tables
from exactpomdp.model.names import Names
from exactpomdp.model.rewards import RewardRules
from exactpomdp.model.sparse import Row, Table
from exactpomdp.model.tables import Adjustment, WrittenRow
from exactpomdp.rational import is_symbolic, pretty

MAX_ROWS = 1_000_000
MAX_ENTRIES = 5_000_000


class Checked(NamedTuple):
    transition: Table
    sensor: Table
    start: Row
    adjustments: tuple[Adjustment, ...]


def check_size(states: int, actions: int) -> None:
    if states * actions > MAX_ROWS:
        raise InputError(f"{states:,} states times {actions:,} actions is past the limit of {MAX_ROWS:,}")


def check_entries(count: int) -> None:
    if count > MAX_ENTRIES:
        raise InputError(f"the model has more than the limit of {MAX_ENTRIES:,} nonzero probabilities")


def read_discount(value: Any) -> Fraction:
    try:
        discount = tables.fraction(tables.number(value))
    except InputError as error:
        raise InputError(f"discount: {error}") from None
    if not is_symbolic(discount) and not 0 <= discount <= 1:
        raise InputError(f"the discount must lie in [0, 1], not {pretty(discount)}")
    return discount


@dataclass(frozen=True)
class Specification:
    """`rewards` are always to be maximised; `values` says whether they were given as costs."""

    states: Names
    actions: Names
    observations: Names
    discount: Fraction
    start: WrittenRow
    transition: Sequence[Sequence[WrittenRow]]
    sensor: Sequence[Sequence[WrittenRow]]
    rewards: RewardRules
    values: str = "reward"

    def check(self, rescale: bool) -> Checked:
        """Validate every row, dividing those that just miss 1 by their sums if `rescale`."""
        check_entries(sum(len(row) for table in (self.transition, self.sensor) for rows in table for row in rows))
        adjustments = []
        # Wildcards and keywords share one row object among many states; it is checked once.
        seen: dict[int, tuple[Row, Fraction]] = {}

        def settle(row: WrittenRow, names: Names, *at: Any) -> Row:
            if id(row) not in seen:
                checkpoint()
                entries, total = tables.check_row(row, partial(self._place, *at), names)
                if rescale and total != 1:
                    entries = tuple((i, p / total) for i, p in entries)
                seen[id(row)] = entries, total
            entries, total = seen[id(row)]
            if rescale and total != 1:
                adjustments.append(Adjustment(self._place(*at), total))
            return entries

        def table(rows: Sequence[Sequence[WrittenRow]], names: Names, letter: str) -> Table:
            return tuple(
                tuple(settle(row, names, letter, a, s) for s, row in enumerate(matrix)) for a, matrix in enumerate(rows)
            )

        transition, sensor = (
            table(self.transition, self.states, "T"),
            table(self.sensor, self.observations, "O"),
        )
        start = settle(self.start, self.states)
        return Checked(transition, sensor, start, tuple(adjustments))

    def _place(self, letter: str = "", a: int = 0, s: int = 0) -> str:
        return f"{letter}, action {self.actions[a]}, state {self.states[s]}" if letter else "the start belief"


def specify(
    states: Any,
    actions: Any,
    observations: Any,
    transition: Any,
    observation: Any,
    reward: Any,
    cost: Any,
    discount: Any,
    start: Any,
) -> Specification:
    """Read the arguments of `POMDP(...)`."""
    states, actions = Names(states, "state"), Names(actions, "action")
    observations = Names(observations, "observation")
    check_size(len(states), len(actions))
    if (reward is None) == (cost is None):
        raise InputError("give exactly one of reward= and cost=")
    values = "reward" if cost is None else "cost"
    axes = actions, states, states, observations
    rules = tables.read_rules(reward if cost is None else cost, axes, values)
    if isinstance(start, str) and start in states:
        start = {start: 1}
    return Specification(
        states,
        actions,
        observations,
        read_discount(discount),
        tables.read_row("uniform" if start is None else start, states, "start"),
        tables.read_table(transition, actions, states, states, "transition"),
        tables.read_table(observation, actions, states, observations, "observation"),
        RewardRules(rules if cost is None else (rule._replace(value=-rule.value) for rule in rules)),
        values,
    )
