"""Loading and saving models. A reader is chosen by the file's content, and a writer by its extension."""

import os
import re
from typing import Any

from exactpomdp.errors import FormatError, expect
from exactpomdp.files import FilePath, located, read_text, write_atomically
from exactpomdp.formats.pomdp_reader import read_specification
from exactpomdp.formats.pomdp_writer import Spelling, pomdp_text
from exactpomdp.model.mdp import MDP
from exactpomdp.model.pomdp import POMDP
from exactpomdp.model.specification import read_discount

_XML_START = re.compile(r"\s*<")
_DRN_START = re.compile(r"(?:\s|//[^\r\n]*+)*+@")


def parse_model(text: str, *, discount: Any = None, as_written: bool = False, source: str = "") -> POMDP | MDP:
    """A POMDP, or an MDP if the text declares no observations. `discount` overrides the text's."""
    override = None if discount is None else read_discount(discount)
    text = text.removeprefix("\ufeff")
    if _XML_START.match(text):
        from exactpomdp.formats.pomdpx import reader

        given, is_mdp = reader.read_specification(text, source, override), False
    elif _DRN_START.match(text):
        from exactpomdp.formats.drn import reader as drn_reader

        given, is_mdp = drn_reader.read_specification(text, source, override)
    else:
        given, is_mdp = read_specification(text, source, override)
    with located(source):
        if is_mdp:
            return MDP.from_specification(given, as_written=as_written)
        return POMDP.from_specification(given, as_written=as_written)


def why_an_mdp(model: MDP) -> str:
    is_drn = bool(model.specification.labels)
    return "its @type is not POMDP" if is_drn else "there is no 'observations:' line"


def loads(text: str, *, discount: Any = None, as_written: bool = False, source: str = "") -> POMDP:
    """Read a POMDP from the text of a `.POMDP`, POMDPX or DRN file."""
    model = parse_model(text, discount=discount, as_written=as_written, source=source)
    if isinstance(model, MDP):
        message = f"{why_an_mdp(model)}, so this is an MDP: read it with load_mdp"
        raise FormatError(message, source, kind="not-a-pomdp")
    return model


def load(path: FilePath, *, discount: Any = None, as_written: bool = False) -> POMDP:
    """Read a `.POMDP`, POMDPX or DRN file. `as_written` keeps rows that just miss 1, as pomdp-solve does."""
    return loads(read_text(path), discount=discount, as_written=as_written, source=str(path))


def load_mdp(path: FilePath, *, discount: Any = None, as_written: bool = False) -> MDP:
    """Read an MDP file, or a POMDP file with its state revealed."""
    model = parse_model(read_text(path), discount=discount, as_written=as_written, source=str(path))
    return model if isinstance(model, MDP) else MDP.underlying(model)


def model_text(model: POMDP | MDP, path: FilePath, spelling: Spelling) -> str:
    """The model in the format that the path's extension asks for."""
    if os.fspath(path).lower().endswith(".pomdpx"):
        from exactpomdp.formats.pomdpx.writer import pomdpx_text

        return pomdpx_text(model, spelling)
    return pomdp_text(model, spelling)


def save(model: POMDP | MDP, path: FilePath, *, decimals: bool = False) -> None:
    """Write POMDPX to a `.pomdpx` file, and `.POMDP` to any other. With `decimals`, p/q is rounded to 17 digits."""
    expect(path, str | os.PathLike, "a path")
    write_atomically(path, model_text(model, path, Spelling(decimals)))
