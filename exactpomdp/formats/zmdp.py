"""ZMDP's policy files: a Perl-like record of planes. A state that a plane leaves out has no value there, not 0."""

import re
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import TypeAlias

from exactpomdp.clock import checkpoint
from exactpomdp.errors import InputError
from exactpomdp.files import located
from exactpomdp.formats.alpha import Plane, read_index
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import clip, exact

_POLICY_TYPE = "MaxPlanesLowerBound"
_COMMENT = re.compile(r"#[^\r\n]*")
_OPENING = re.compile(r"\s*\{\s*\w+\s*=>")
_TOKEN = re.compile(r"=>|[][{},=]|[^][{},=\s]+")
_MAX_DEPTH = 4

_Item: TypeAlias = "str | list[_Item] | dict[str, _Item]"


def is_policy(text: str) -> bool:
    return _OPENING.match(_COMMENT.sub("", text)) is not None


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens: list[str] = _TOKEN.findall(_COMMENT.sub("", text))[::-1]

    def take(self, wanted: str | None = None) -> str:
        if not self.tokens:
            raise InputError("the file ends too soon")
        token = self.tokens.pop()
        if wanted not in (None, token):
            raise InputError(f"expected {clip(wanted)}, not {clip(token)}")
        return token

    def has_more(self, closing: str, is_first: bool) -> bool:
        """Passes the comma before the next entry, or the closing bracket. A comma may precede that too."""
        if not is_first and self.tokens[-1:] != [closing]:
            self.take(",")
        if self.tokens[-1:] == [closing]:
            self.take()
            return False
        return True

    def item(self, depth: int = 0) -> _Item:
        token = self.take()
        if token not in ("[", "{"):
            return token
        checkpoint()
        if depth == _MAX_DEPTH:
            raise InputError("the brackets are nested too deeply")
        if token == "[":
            entries: list[_Item] = []
            while self.has_more("]", is_first=not entries):
                entries.append(self.item(depth + 1))
            return entries
        fields: dict[str, _Item] = {}
        while self.has_more("}", is_first=not fields):
            name = self.take()
            self.take("=>")
            if name in fields:
                raise InputError(f"{clip(name)} is given twice")
            fields[name] = self.item(depth + 1)
        return fields


def _record(item: _Item, kind: str, count: str, listed: str) -> tuple[str, int, list[_Item]]:
    """Both records of the format have a word, a count and a list."""
    if not isinstance(item, dict) or set(item) != {kind, count, listed}:
        raise InputError(f"expected a record with the fields {kind}, {count} and {listed}")
    word, number, entries = item[kind], item[count], item[listed]
    if not (isinstance(word, str) and isinstance(number, str) and isinstance(entries, list)):
        raise InputError(f"{kind} and {count} must be single words, and {listed} a list")
    return word, read_index(number, count), entries


def _plane(item: _Item, model: POMDP, read: Callable[[str], Fraction]) -> Plane:
    action, count, entries = _record(item, "action", "numEntries", "entries")
    words = [entry for entry in entries if isinstance(entry, str)]
    if count == 0 or not len(entries) == len(words) == 2 * count:
        raise InputError(f"numEntries is {count}, but entries does not hold so many pairs of an index and a value")
    states = [model.states.find(read_index(word, "an entry's index")) for word in words[::2]]
    values = dict(zip(states, map(read, words[1::2])))
    if len(values) < count:
        raise InputError("it lists a state twice")
    states.sort()
    return Plane(read_index(action, "its action"), tuple(states), tuple([values[s] for s in states]))


def parse_policy(text: str, model: POMDP, source: str = "") -> list[Plane]:
    with located(source):
        parser, read = _Parser(text), cache(exact)
        policy_type, count, items = _record(parser.item(), "policyType", "numPlanes", "planes")
        if parser.tokens:
            raise InputError(f"unexpected {clip(parser.take())} after the policy")
        if policy_type.strip("\"'") != _POLICY_TYPE:
            raise InputError(f"only the policyType {_POLICY_TYPE} is read, not {clip(policy_type)}")
        if count != len(items) or count == 0:
            raise InputError(f"numPlanes is {count}, but the file holds {len(items) or 'no'} planes")
        planes = []
        for i, item in enumerate(items):
            checkpoint()
            try:
                planes.append(_plane(item, model, read))
            except InputError as error:
                raise InputError(f"plane {i}: {error}") from None
        return planes
