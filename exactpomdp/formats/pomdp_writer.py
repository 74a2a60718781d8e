"""Writes `.POMDP` files: exact ones, or decimal ones that pomdp-solve and SARSOP read correctly."""

import json
import re
from decimal import Decimal
from fractions import Fraction
from functools import cache

from exactpomdp.clock import timely
from exactpomdp.errors import InputError, expect
from exactpomdp.formats.plain import without_goal
from exactpomdp.formats.statements import RESERVED
from exactpomdp.model.mdp import MDP
from exactpomdp.model.names import Names
from exactpomdp.model.pomdp import POMDP
from exactpomdp.model.rewards import Table, flow
from exactpomdp.rational import Vector, rounded, terminating, text
from exactpomdp.rational.symbols import mass

_PORTABLE_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_\-]*")
_DOUBLE_DIGITS = 17


def as_decimal(value: Fraction) -> Decimal:
    """The value itself if its decimals end, and otherwise as many digits as a double can use."""
    decimal = terminating(value)
    return rounded(value, _DOUBLE_DIGITS) if decimal is None else decimal


class Spelling:
    """How one file's numbers are written, and notes on where the file departs from the model."""

    def __init__(self, decimals: bool) -> None:
        self.decimals = decimals
        self.notes: list[str] = []
        self.decimal = cache(self._decimal)

    def note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)

    def number(self, value: Fraction) -> str:
        return text(value) if not self.decimals and terminating(value) is None else self.decimal(value)

    def _decimal(self, value: Fraction) -> str:
        if terminating(value) is None:
            self.note(f"fractions whose decimals do not end are rounded to {_DOUBLE_DIGITS} digits")
        shown = format(as_decimal(value), "f")
        # pomdp-solve wraps integer literals at 32 bits, but not decimals.
        return shown if "." in shown or len(shown) < 10 else shown + ".0"


def expressible(model: POMDP | MDP, format_name: str, spelling: Spelling) -> POMDP | MDP:
    """The model with rewards in place of any goal. It refuses what neither format can say."""
    expect(model, POMDP | MDP, "a model (save_solution writes solutions)")
    model.require_objective()
    model.require_numbers("writing a file")
    model = without_goal(model, spelling.note)
    for state, offered in zip(model.states, model.specification.offered or ()):
        for a, action in enumerate(model.actions):
            if a not in offered:
                raise InputError(
                    f"{format_name} cannot say that action {action} is not offered in state {state}: "
                    "offer every action in every state, with a large penalty where it must not be taken"
                )
    return model


def starts_with_a_sight(model: POMDP) -> bool:
    """Whether what is seen before the first step tells the agent anything."""
    seen = model.specification.seen
    return seen is not None and len({seen[s] for s, _ in model.start_row}) > 1


def _declare(names: Names, lines: list[str], spelling: Spelling) -> Names:
    """Declare the names, or a count if any of them is illegal in the format. Returns those in use."""
    if all(_PORTABLE_NAME.fullmatch(name) and name not in RESERVED for name in names):
        lines.append(f"{names.kind}s: {' '.join(names)}")
        return names
    counted = Names(len(names))
    if names != counted:
        spelling.note(f"the format cannot hold the names of the {names.kind}s, so they are numbered, in the same order")
        lines.append(f"# {names.kind}s, in order: {json.dumps(list(names))}")
    lines.append(f"{names.kind}s: {len(names)}")
    return counted


def plain_rewards(model: POMDP | MDP) -> list[Vector]:
    """The R(s, a) from which a reader gets r(s, a). It weighs R by the row's mass, which as written need not be 1."""
    rows = flow(model.transition_rows, model.observation_rows) if isinstance(model, POMDP) else model.transition_rows
    return [tuple(r and r / mass(row) for r, row in zip(rewards, moves)) for rewards, moves in zip(model.r, rows)]


def _start_lines(model: POMDP | MDP, states: Names, spelling: Spelling) -> list[str]:
    """The format gives an MDP one start state or none. Any other start is our own extension."""
    if isinstance(model, MDP):
        (first, p), *rest = model.start_row
        if p == 1 and not rest:
            return [f"start: {states[first]}"]
        if set(model.start) == {Fraction(1, len(states))}:
            return []
        if spelling.decimals:
            raise InputError(
                "other tools read only one start state for an MDP, and this one starts in several: "
                "give it one start state, write it as .pomdpx, or save it from Python without decimals=True"
            )
    entries = " ".join(spelling.number(p) for p in model.start)
    return [f"start: {'1.0' if entries == '1' else entries}"]  # a bare 1 would be a state's index


def _table_lines(letter: str, table: Table, axes: tuple[Names, Names, Names], spelling: Spelling) -> list[str]:
    actions, states, columns = axes
    lines = [""]
    for action, rows in zip(actions, table):
        for state, row in zip(timely(states), rows):
            lines += [f"{letter}: {action} : {state} : {columns[i]} {spelling.number(p)}" for i, p in row]
    return lines


def dumps(model: POMDP | MDP, *, decimals: bool = False) -> str:
    """The model as a file. With `decimals`, p/q is rounded to 17 digits, and costs become rewards."""
    return pomdp_text(model, Spelling(decimals))


def pomdp_text(model: POMDP | MDP, spelling: Spelling) -> str:
    model = expressible(model, ".POMDP", spelling)
    if isinstance(model, MDP):
        spelling.note("pomdp-solve and SARSOP do not solve MDPs in this format, but SARSOP does in a .pomdpx file")
    elif starts_with_a_sight(model):
        raise InputError(
            ".POMDP cannot say that part of the state is seen before the first step, which can raise this model's "
            "value: write a .pomdpx file, or give a start belief in which the fully observed variables are certain"
        )
    elif len(model.observations) == 1:
        spelling.note("with one observation, pomdp-solve's default method crashes: give it -method witness")
    as_costs = model.has_costs and not spelling.decimals
    lines = [f"discount: {spelling.number(model.discount)}", f"values: {'cost' if as_costs else 'reward'}"]
    states, actions = _declare(model.states, lines, spelling), _declare(model.actions, lines, spelling)
    sensor_lines, anywhere = [], "*"
    if isinstance(model, POMDP):
        observations = _declare(model.observations, lines, spelling)
        sensor_lines = _table_lines("O", model.observation_rows, (actions, states, observations), spelling)
        anywhere = "* : *"
    lines += _start_lines(model, states, spelling)
    lines += _table_lines("T", model.transition_rows, (actions, states, states), spelling)
    lines += [*sensor_lines, ""]
    for action, rewards in zip(actions, plain_rewards(model)):
        for state, reward in zip(states, rewards):
            lines.append(f"R: {action} : {state} : {anywhere} {spelling.number(-reward if as_costs else reward)}")
    return "\n".join(lines) + "\n"
