"""Reads a DRN file into a specification, which has labels and reward models but no objective."""

from collections import Counter
from dataclasses import replace
from fractions import Fraction

from exactpomdp.clock import timely
from exactpomdp.errors import FormatError, InputError
from exactpomdp.formats.drn.header import read_header
from exactpomdp.formats.drn.lines import Lines
from exactpomdp.formats.drn.states import Body, State
from exactpomdp.formats.overlays import nonzero
from exactpomdp.model.names import Names, listing
from exactpomdp.model.rewards import RewardRule, RewardRules
from exactpomdp.model.specification import Specification, WrittenTable, check_rows
from exactpomdp.model.tables import WrittenRow
from exactpomdp.model.validation import checked_row
from exactpomdp.rational import ONE, ZERO

_ONLY_ACTION = "step"  # of a DTMC


def read_specification(text: str, source: str, discount: Fraction | None) -> tuple[Specification, bool]:
    """The model, and whether it is an MDP. The file has no discount, so that is 1 unless one is given."""
    lines = Lines(text)
    try:
        header = read_header(lines)
        body = Body(lines, header)
        given = _specification(body, lines, header.type)
    except InputError as error:
        raise FormatError(str(error), source, lines.number, error.kind) from None
    return given if discount is None else replace(given, discount=discount), header.type != "POMDP"


def _specification(body: Body, lines: Lines, model_type: str) -> Specification:
    lines.number = None
    states = Names(len(body.states), "state")
    if model_type == "DTMC":
        actions, offers = Names([_ONLY_ACTION], "action"), [[0]] * len(states)
    else:
        actions, offers = _match_actions(body.states)
    check_rows(len(states), len(actions))

    numbers = sorted({state.observation or 0 for state in body.states})
    certain = {number: ((o, ONE),) for o, number in enumerate(numbers)}
    sensor = [certain[state.observation or 0] for state in body.states]
    labels = _labels(body.states)
    return Specification(
        states=states,
        actions=actions,
        observations=Names(numbers, "observation"),
        discount=ONE,
        start=((_start(labels, body.states, lines), ONE),),
        transition=_transition(body.states, offers, states, actions, lines),
        sensor=[sensor] * len(actions),
        rewards=RewardRules([]),
        seen=tuple(str(state.observation) for state in body.states) if model_type == "POMDP" else None,
        offered=tuple(map(frozenset, offers)),
        labels=labels,
        reward_models={name: _rewards(body.states, offers, k) for k, name in enumerate(body.reward_names)},
        has_objective=False,
    )


def _match_actions(states: list[State]) -> tuple[Names, list[list[int]]]:
    """The actions, and for each state the action of each choice. A state's second `go` is the action `go_2`."""
    positions: dict[tuple[str, int], int] = {}
    offers = []
    for state in timely(states):
        uses: Counter[str] = Counter()
        offer = []
        for choice in state.choices:
            uses[choice.name] += 1
            offer.append(positions.setdefault((choice.name, uses[choice.name]), len(positions)))
        offers.append(offer)

    taken = {name for name, _ in positions}
    names = []
    for name, use in positions:
        if use > 1:
            name = f"{name}_{use}"
            while name in taken:
                name += "_"
            taken.add(name)
        names.append(name)
    return Names(names, "action"), offers


def _labels(states: list[State]) -> dict[str, frozenset[int]]:
    members: dict[str, set[int]] = {}
    for s, state in enumerate(states):
        for label in state.labels:
            members.setdefault(label, set()).add(s)
    return {label: frozenset(members[label]) for label in sorted(members)}


def _start(labels: dict[str, frozenset[int]], states: list[State], lines: Lines) -> int:
    starts = sorted(labels.get("init", ()))
    if not starts:
        raise InputError("no state has the label init, so there is no start")
    if len(starts) > 1:
        lines.number = states[starts[1]].line
        raise InputError(
            f"the states {listing(list(map(str, starts)))} all have the label init, and nothing says how likely each "
            "is: keep one, or add a first step that draws among them"
        )
    return starts[0]


def _transition(
    states: list[State], offers: list[list[int]], state_names: Names, actions: Names, lines: Lines
) -> WrittenTable:
    """Each row is checked here, where its line is known."""
    table: list[list[WrittenRow]] = [[()] * len(states) for _ in actions]
    for s, state in enumerate(timely(states)):
        if not state.choices:
            lines.number = state.line
            raise InputError(f"state {s} has no action: if a run ends there, give it one that stays")
        for a, choice in zip(offers[s], state.choices):
            lines.number = choice.line
            table[a][s] = nonzero(sorted(choice.successors.items()))
            checked_row(table[a][s], state_names, f"action {actions[a]} of state {s}", is_rounded=False)
    lines.number = None
    return table


def _rewards(states: list[State], offers: list[list[int]], k: int) -> tuple[RewardRule, ...]:
    """Reward model k. A step earns the reward of the state that it leaves, plus that of its action."""
    rules = []
    for s, state in enumerate(timely(states)):
        of_state = state.rewards[k] if state.rewards else ZERO
        for a, choice in zip(offers[s], state.choices):
            reward = of_state + (choice.rewards[k] if choice.rewards else ZERO)
            if reward != 0:
                rules.append(RewardRule(a, s, None, None, reward))
    return tuple(rules)
