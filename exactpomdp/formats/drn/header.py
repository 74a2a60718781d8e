"""The part of a DRN file before `@model`."""

import re
from dataclasses import dataclass, field
from fractions import Fraction

from exactpomdp.errors import InputError, TooLargeError
from exactpomdp.formats.drn.lines import Lines, read_whole
from exactpomdp.model.names import MAX_NAMES, listing
from exactpomdp.model.specification import MAX_ROWS
from exactpomdp.rational import Spelled, clip, parse

_TYPES = ("POMDP", "MDP", "DTMC")
_SECTIONS = ("type", "value_type", "parameters", "placeholders", "reward_models", "nr_states", "nr_choices", "model")
_HEADING = re.compile(r"\s*@(\w*)\s*:?\s*(.*)")
_PLACEHOLDER = re.compile(r"(\$[^\s:]+)\s*:\s*(.+)")


@dataclass
class Header:
    """Older files have no `@value_type` and no `@nr_choices`. `lines` says where each section began."""

    type: str = ""
    value_type: str = ""
    reward_models: str = ""
    state_count: int = 0
    choice_count: int | None = None
    lines: dict[str, int | None] = field(default_factory=dict)
    _numbers: dict[str, Spelled] = field(default_factory=dict)

    def number(self, word: str) -> Spelled:
        """A number or a placeholder. Unless the file says that it is rational, a decimal may have been rounded."""
        if word not in self._numbers:
            if word.startswith("$"):
                raise InputError(f"the placeholder {clip(word)} was not defined")
            if word.startswith("["):
                raise InputError(f"{clip(word)} is an interval, and interval models are not read")
            self._numbers[word] = Fraction(parse(word)) if self.value_type == "rational" else parse(word)
        return self._numbers[word]

    def define(self, line: str) -> None:
        match = _PLACEHOLDER.fullmatch(line)
        if not match:
            raise InputError(f"expected a placeholder such as '$0 : 1/2', not {clip(line)}")
        if match[1] in self._numbers:
            raise InputError(f"the placeholder {clip(match[1])} is defined twice")
        self._numbers[match[1]] = self.number(match[2])

    def reward_names(self, count: int) -> list[str]:
        """The names of `count` reward models. Storm writes a space after each name, even after an empty one."""
        names = self.reward_models.split()
        if len(names) != count:
            names = self.reward_models.removesuffix(" ").split(" ")
        if len(names) != count:
            named = len(self.reward_models.split())
            raise InputError(f"the brackets hold {count} rewards, but @reward_models names {named}")
        if len(set(names)) < count:
            raise InputError("@reward_models gives two reward models the same name")
        return names


def read_header(lines: Lines) -> Header:
    header = Header()
    section, is_filled = "", False
    for line in lines:
        if heading := _HEADING.fullmatch(line):
            section, is_filled = heading[1], False
            line = heading[2]
            _begin(header, section, lines.number)
        if section == "model":
            if line:
                raise InputError(f"expected nothing after @model on its line, not {clip(line)}")
            _require_complete(header)
            return header
        if not line:
            continue
        if is_filled and section != "placeholders":
            raise InputError(f"expected a line that starts with @, such as @model, not {clip(line.strip())}")
        _fill(header, section, line)
        is_filled = True
    raise InputError("the file ends before @model")


def _begin(header: Header, section: str, line: int | None) -> None:
    if section not in _SECTIONS:
        known = ", ".join(f"@{name}" for name in _SECTIONS)
        raise InputError(f"unknown section {clip('@' + section)}: the sections are {known}")
    if section in header.lines:
        raise InputError(f"@{section} was already given on line {header.lines[section]}")
    header.lines[section] = line


def _fill(header: Header, section: str, line: str) -> None:
    content = line.strip()
    if section == "type":
        if content.upper() not in _TYPES:
            raise InputError(f"a model of type {clip(content)} is not read: the types are {', '.join(_TYPES)}")
        header.type = content.upper()
    elif section == "value_type":
        if content not in ("rational", "double"):
            raise InputError(
                f"a model with values of type {clip(content)} is not read: they must be rational or double"
            )
        header.value_type = content
    elif section == "parameters":
        names = listing([clip(name) for name in content.split()])
        raise InputError(f"a parametric model is not read: export it with a value for each of {names}")
    elif section == "placeholders":
        header.define(content)
    elif section == "reward_models":
        header.reward_models = line
    elif section == "nr_states":
        header.state_count = _read_count(content, "states", MAX_NAMES)
    else:
        header.choice_count = _read_count(content, "choices", MAX_ROWS)


def _read_count(word: str, things: str, limit: int) -> int:
    count = read_whole(word, f"the number of {things}")
    if count == 0:
        raise InputError(f"the number of {things} must be at least 1")
    if count > limit:
        raise TooLargeError(f"{count:,} {things} are past the limit of {limit:,}")
    return count


def _require_complete(header: Header) -> None:
    if not header.type:
        raise InputError("@type must give the model's type before @model")
    if not header.state_count:
        raise InputError("@nr_states must give the number of states before @model")
    if "nr_choices" in header.lines and header.choice_count is None:
        raise InputError("@nr_choices is not followed by a number")
