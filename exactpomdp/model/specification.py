"""A model as it was written, before any row is checked or rescaled. Every reader of models makes one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, TypeAlias

from exactpomdp.errors import InputError, TooLargeError
from exactpomdp.model.goal import Goal
from exactpomdp.model.names import Names
from exactpomdp.model.rewards import RewardRule, RewardRules
from exactpomdp.model.tables import TableReader, WrittenRow
from exactpomdp.rational import Spelled, is_symbolic, pretty, spelled
from exactpomdp.rational.symbols import NumberReader, worth

WrittenTable: TypeAlias = Sequence[Sequence[WrittenRow]]
MAX_ROWS = 1_000_000
MAX_ENTRIES = 5_000_000


@dataclass(frozen=True)
class Specification:
    """`rewards` are always to be maximised; `values` says whether they were given as costs.

    An MDP is specified with one observation, which is certain.
    `seen[s]` names what is seen of state s before the first step. The observations must reveal it after each step.
    `offered[s]` holds the actions that can be taken in state s, and `final` the states in which a run ends.
    `is_rounded` says that any row may come from rounded decimals, even if it is spelled in fractions.
    A DRN file has `labels` for sets of states and `reward_models` by name, and no objective until one is chosen.
    """

    states: Names
    actions: Names
    observations: Names
    discount: Fraction
    start: WrittenRow
    transition: WrittenTable
    sensor: WrittenTable
    rewards: RewardRules
    values: str = "reward"
    seen: tuple[str, ...] | None = None
    offered: tuple[frozenset[int], ...] | None = None
    final: frozenset[int] = frozenset()
    is_rounded: bool = False
    goal: Goal | None = None
    labels: Mapping[str, frozenset[int]] = field(default_factory=dict)
    reward_models: Mapping[str, tuple[RewardRule, ...]] = field(default_factory=dict)
    has_objective: bool = True

    def with_entries(self, change: Callable[[Spelled], Spelled]) -> "Specification":
        """The same specification with a function applied to each of its numbers."""

        def changed_row(row: WrittenRow) -> WrittenRow:
            entries = [(i, change(p)) for i, p in row]
            return tuple((i, p) for i, p in entries if p != 0)

        def changed_table(table: WrittenTable) -> WrittenTable:
            return [[changed_row(row) for row in rows] for rows in table]

        return replace(
            self,
            discount=read_discount(change(self.discount)),
            start=changed_row(self.start),
            transition=changed_table(self.transition),
            sensor=changed_table(self.sensor),
            rewards=RewardRules(rule._replace(value=worth(change(rule.value))) for rule in self.rewards.rules),
        )


def check_rows(states: int, actions: int) -> None:
    if states * actions > MAX_ROWS:
        raise TooLargeError(f"{states:,} states times {actions:,} actions is past the limit of {MAX_ROWS:,}")


def check_entries(count: int) -> None:
    if count > MAX_ENTRIES:
        raise TooLargeError(f"the model has more than the limit of {MAX_ENTRIES:,} nonzero probabilities")


def read_discount(value: Any, number: NumberReader = spelled) -> Fraction:
    discount = worth(TableReader(number).entry(value, "discount"))
    if not is_symbolic(discount) and not 0 <= discount <= 1:
        raise InputError(f"the discount must lie in [0, 1], not {pretty(discount)}")
    return discount


def specify(
    number: NumberReader,
    *,
    states: Any,
    actions: Any,
    observations: Any,
    transition: Any,
    observation: Any,
    reward: Any = None,
    cost: Any = None,
    discount: Any,
    start: Any = None,
) -> Specification:
    """Read the arguments of `POMDP(...)`, with `number` as the rule for floats."""
    states = Names(states, "state")
    actions = Names(actions, "action")
    observations = Names(observations, "observation")
    check_rows(len(states), len(actions))
    if (reward is None) == (cost is None):
        raise InputError("give exactly one of reward= and cost=")

    reader = TableReader(number)
    axes = actions, states, states, observations
    if cost is None:
        rules = list(reader.rules(reward, axes, "reward"))
    else:
        rules = [rule._replace(value=-rule.value) for rule in reader.rules(cost, axes, "cost")]

    if start is None:
        start = "uniform"
    elif isinstance(start, str) and start in states:
        start = {start: 1}
    return Specification(
        states=states,
        actions=actions,
        observations=observations,
        discount=read_discount(discount, number),
        start=reader.row(start, states, "start"),
        transition=reader.table(transition, actions, states, states, "transition"),
        sensor=reader.table(observation, actions, states, observations, "observation"),
        rewards=RewardRules(rules),
        values="reward" if cost is None else "cost",
    )
