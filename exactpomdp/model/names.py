"""The names of a model's states, actions and observations."""

import numbers
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Self, TypeAlias
from unicodedata import normalize

from exactpomdp.errors import InputError, TooLargeError, UnknownNameError
from exactpomdp.rational import clip

Key: TypeAlias = str | int
MAX_NAMES = 100_000


def listing(items: Sequence[str], most: int = 8) -> str:
    rest = f", ... ({len(items):,} in all)" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


class Names(tuple[str, ...]):
    """Distinct names, which can be looked up by name or by index."""

    kind: str

    def __new__(cls, given: Any, kind: str = "name") -> Self:
        if isinstance(given, str | set | frozenset) or not isinstance(given, numbers.Integral | Iterable):
            raise InputError(f"the {kind}s must be a count or a list of names in order, not {clip(given)}")
        items: Sequence[object]
        if isinstance(given, numbers.Integral):
            count = int(given)
            items = range(count)
        else:
            items = list(given)
            count = len(items)
        if count < 1:
            raise InputError(f"a model needs at least one {kind}")
        if count > MAX_NAMES:
            raise TooLargeError(f"{clip(count)} {kind}s are past the limit of {MAX_NAMES:,}")
        self = super().__new__(cls, map(str, items))
        self.kind = kind
        name, uses = Counter(self).most_common(1)[0]
        if uses > 1:
            raise InputError(f"the {kind} name {clip(name)} is used twice")
        if "*" in self or "" in self:
            raise InputError(f"a {kind} cannot be named '*' or ''")
        return self

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self)}

    def find(self, key: object) -> int:
        """The index of a name, or an index itself."""
        if isinstance(key, numbers.Integral):
            if 0 <= int(key) < len(self):
                return int(key)
            raise UnknownNameError(f"there is no {self.kind} {clip(key)}: indices run from 0 to {len(self) - 1}")
        if str(key) in self.positions:
            return self.positions[str(key)]
        composed = normalize("NFC", str(key))
        for i, name in enumerate(self):
            if normalize("NFC", name) == composed:  # an accent may be one character with its letter, or two
                return i
        raise UnknownNameError(f"unknown {self.kind} {clip(key)}: the {self.kind}s are {listing(self)}")
