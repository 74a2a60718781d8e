"""Writes `.POMDP` files: exact ones, or decimal ones that pomdp-solve and SARSOP read correctly."""

import json
import re
from fractions import Fraction

from exactpomdp.errors import expect
from exactpomdp.formats.files import FilePath, write_atomically
from exactpomdp.formats.statements import RESERVED
from exactpomdp.model.mdp import MDP
from exactpomdp.model.names import Names
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import mass, rounded, terminating, text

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


def dumps(model: POMDP | MDP, *, decimals: bool = False) -> str:
    """The model as a file. With `decimals`, p/q is rounded to 17 digits, and costs become rewards."""
    expect(model, POMDP | MDP, "a model (save_solution writes solutions)")
    world = model.hidden if isinstance(model, MDP) else model
    world.require_numbers("writing a file")
    as_costs = world.values == "cost" and not decimals
    lines = [f"discount: {_number(world.discount, decimals)}", f"values: {'cost' if as_costs else 'reward'}"]
    states, actions = _declare(world.states, lines), _declare(world.actions, lines)
    tables = [("T", world.transition_rows, states)]
    if isinstance(model, POMDP):
        tables.append(("O", world.observation_rows, _declare(world.observations, lines)))
    start = " ".join(_number(p, decimals) for p in world.start)
    lines.append(f"start: {'1.0' if start == '1' else start}")
    for letter, table, columns in tables:
        lines.append("")
        for action, rows in zip(actions, table):
            for state, row in zip(states, rows):
                lines += [f"{letter}: {action} : {state} : {columns[i]} {_number(p, decimals)}" for i, p in row]
    lines.append("")
    anywhere = "* : *" if isinstance(model, POMDP) else "*"
    for action, rewards, rows in zip(actions, world.r, world.flow):
        for state, r, row in zip(states, rewards, rows):
            # A reader weighs this by the row's mass, which in a model as written need not be 1.
            value = (-r if as_costs else r) / mass(row)
            lines.append(f"R: {action} : {state} : {anywhere} {_number(value, decimals)}")
    return "\n".join(lines) + "\n"


def save(model: POMDP | MDP, path: FilePath, *, decimals: bool = False) -> None:
    write_atomically(path, dumps(model, decimals=decimals))
