"""Cassandra's format cut into statements. Line breaks mean nothing, and only locate errors."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from exactpomdp.errors import FormatError
from exactpomdp.rational import clip

PREAMBLE = ("discount", "values", "states", "actions", "observations")
TABLES = ("T", "O", "R")
RESERVED = frozenset(
    (*PREAMBLE, *TABLES, "start", "include", "exclude", "uniform", "identity", "reset", "reward", "cost")
)
_HEADS = {word.lower(): word for word in (*PREAMBLE, *TABLES, "start")}

# A detached sign joins its number, and spaces round a slash go. Anything else is a colon or a word.
_DETACHED = re.compile(r"(?<![^\s:])([+-])[ \t]+(?=[\d.])|(?<=\d)[ \t]*(/)[ \t]*(?=\d)")
_TOKEN = re.compile(r"[:*]|[^\s:*]+")


class Statement(NamedTuple):
    """`T: a : s 0.5 0.5` has the head "T", the fields [a, s] and the data [0.5, 0.5]."""

    line: int
    head: str
    fields: list[str]
    data: list[str]


def statements(text: str, source: str) -> Iterator[Statement]:
    words: list[str] = []
    lines: list[int] = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        found = _TOKEN.findall(_DETACHED.sub(r"\1\2", line.partition("#")[0]))
        if found and words and words[-1] in ("+", "-") and found[0] != ":":
            words[-1] += found.pop(0)
        words += found
        lines += [number] * len(found)
    if not words:
        raise FormatError("the file holds no model", source, kind="empty")

    def head_at(i: int) -> tuple[str, int] | None:
        """A statement begins at a word that is followed by a colon and does not itself follow one."""
        ahead = [word.lower() for word in words[i : i + 3]]
        if ahead in (["start", "include", ":"], ["start", "exclude", ":"]):
            return f"start {ahead[1]}", i + 3
        if ahead[1:2] != [":"] or words[i] == ":":
            return None
        if ahead[0] not in _HEADS:
            raise FormatError(f"{clip(words[i] + ':')} is not a statement of this format", source, lines[i])
        return _HEADS[ahead[0]], i + 2

    i, count = 0, len(words)
    while i < count:
        line_number = lines[i]
        begun = head_at(i)
        if begun is None:
            hint = (
                "a colon must follow it"
                if words[i].lower() in _HEADS
                else "expected a statement such as 'states:'"
            )
            hint = "XML such as POMDPX is not read: convert it to .POMDP" if words[i][0] == "<" else hint
            raise FormatError(f"unexpected {clip(words[i])}: {hint}", source, line_number)
        head, i = begun
        fields = []
        if head in TABLES:
            fields = words[i : i + 1]
            i += 1
            while i + 1 < count and words[i] == ":":
                fields.append(words[i + 1])
                i += 2
        end = i
        while end < count and not (words[end][0].isalpha() and head_at(end)):
            end += 1
        yield Statement(line_number, head, fields, words[i:end])
        i = end
