"""Loading a model: a format's reader gives its specification, which is then validated."""

from typing import Any

from exactpomdp.errors import FormatError
from exactpomdp.files import FilePath, located, read_text
from exactpomdp.formats.pomdp_reader import read_specification
from exactpomdp.model.mdp import MDP
from exactpomdp.model.pomdp import POMDP
from exactpomdp.model.specification import read_discount


def parse_model(text: str, *, discount: Any = None, as_written: bool = False, source: str = "") -> POMDP | MDP:
    """A POMDP, or an MDP if the text declares no observations. `discount` overrides the text's."""
    override = None if discount is None else read_discount(discount)
    given, is_mdp = read_specification(text.removeprefix("\ufeff"), source, override)
    with located(source):
        if is_mdp:
            return MDP.from_specification(given, as_written=as_written)
        return POMDP.from_specification(given, as_written=as_written)


def loads(text: str, *, discount: Any = None, as_written: bool = False, source: str = "") -> POMDP:
    """Read a POMDP from the text of a `.POMDP` file."""
    model = parse_model(text, discount=discount, as_written=as_written, source=source)
    if isinstance(model, MDP):
        message = "there is no 'observations:' line, so this is an MDP: read it with load_mdp"
        raise FormatError(message, source, kind="not-a-pomdp")
    return model


def load(path: FilePath, *, discount: Any = None, as_written: bool = False) -> POMDP:
    """Read a `.POMDP` file. `as_written` keeps rows that just miss 1, as pomdp-solve does."""
    return loads(read_text(path), discount=discount, as_written=as_written, source=str(path))


def load_mdp(path: FilePath, *, discount: Any = None, as_written: bool = False) -> MDP:
    """Read an MDP file, or a POMDP file with its state revealed."""
    model = parse_model(read_text(path), discount=discount, as_written=as_written, source=str(path))
    return model if isinstance(model, MDP) else MDP.underlying(model)
