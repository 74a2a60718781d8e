"""Writes `.POMDP` files: exact ones, or decimal ones that pomdp-solve and SARSOP read correctly."""

import json
import re
from fractions import Fraction

from exactpomdp.errors import InputError, expect
from exactpomdp.files import FilePath, write_atomically
from exactpomdp.formats.statements import RESERVED
from exactpomdp.model.mdp import MDP
from exactpomdp.model.names import Names
from exactpomdp.model.pomdp import POMDP
from exactpomdp.model.rewards import Table, flow
from exactpomdp.rational import Vector, rounded, terminating, text
from exactpomdp.rational.symbols import mass

_PORTABLE_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_\-]*")
_DOUBLE_DIGITS = 17


def _number(value: Fraction, decimals: bool) -> str:
    decimal = terminating(value)
    if decimal is None and not decimals:
        return text(value)
    shown = format(rounded(value, _DOUBLE_DIGITS) if decimal is None else decimal, "f")
    # pomdp-solve wraps integer literals at 32 bits, but not decimals.
    return shown if "." in shown or len(shown) < 10 else shown + ".0"


def _declare(names: Names, lines: list[str]) -> Names:
    """Declare the names, or a count if any of them is illegal in the format. Returns those in use."""
    if all(_PORTABLE_NAME.fullmatch(name) and name not in RESERVED for name in names):
        lines.append(f"{names.kind}s: {' '.join(names)}")
        return names
    counted = Names(len(names))
    if names != counted:
        lines.append(f"# {names.kind}s, in order: {json.dumps(list(names))}")
    lines.append(f"{names.kind}s: {len(names)}")
    return counted


def plain_rewards(model: POMDP | MDP) -> list[Vector]:
    """The R(s, a) from which a reader gets r(s, a). It weighs R by the row's mass, which as written need not be 1."""
    rows = flow(model.transition_rows, model.observation_rows) if isinstance(model, POMDP) else model.transition_rows
    return [tuple(r / mass(row) for r, row in zip(rewards, moves)) for rewards, moves in zip(model.r, rows)]


def _start_lines(model: POMDP | MDP, states: Names, decimals: bool) -> list[str]:
    """The format gives an MDP one start state or none. Any other start is our own extension."""
    if isinstance(model, MDP):
        (first, p), *rest = model.start_row
        if p == 1 and not rest:
            return [f"start: {states[first]}"]
        if set(model.start) == {Fraction(1, len(states))}:
            return []
        if decimals:
            raise InputError(
                "other tools read only one start state for an MDP, and this one starts in several: "
                "give it one start state, or write it without decimals=True"
            )
    entries = " ".join(_number(p, decimals) for p in model.start)
    return [f"start: {'1.0' if entries == '1' else entries}"]  # a bare 1 would be a state's index


def _table_lines(letter: str, table: Table, axes: tuple[Names, Names, Names], decimals: bool) -> list[str]:
    actions, states, columns = axes
    lines = [""]
    for action, rows in zip(actions, table):
        for state, row in zip(states, rows):
            lines += [f"{letter}: {action} : {state} : {columns[i]} {_number(p, decimals)}" for i, p in row]
    return lines


def dumps(model: POMDP | MDP, *, decimals: bool = False) -> str:
    """The model as a file. With `decimals`, p/q is rounded to 17 digits, and costs become rewards."""
    expect(model, POMDP | MDP, "a model (save_solution writes solutions)")
    model.require_numbers("writing a file")
    as_costs = model.values == "cost" and not decimals
    lines = [f"discount: {_number(model.discount, decimals)}", f"values: {'cost' if as_costs else 'reward'}"]
    states, actions = _declare(model.states, lines), _declare(model.actions, lines)
    sensor_lines, anywhere = [], "*"
    if isinstance(model, POMDP):
        observations = _declare(model.observations, lines)
        sensor_lines = _table_lines("O", model.observation_rows, (actions, states, observations), decimals)
        anywhere = "* : *"
    lines += _start_lines(model, states, decimals)
    lines += _table_lines("T", model.transition_rows, (actions, states, states), decimals)
    lines += [*sensor_lines, ""]
    for action, rewards in zip(actions, plain_rewards(model)):
        for state, reward in zip(states, rewards):
            lines.append(f"R: {action} : {state} : {anywhere} {_number(-reward if as_costs else reward, decimals)}")
    return "\n".join(lines) + "\n"


def save(model: POMDP | MDP, path: FilePath, *, decimals: bool = False) -> None:
    write_atomically(path, dumps(model, decimals=decimals))
