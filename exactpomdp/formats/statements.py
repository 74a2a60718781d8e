"""Cassandra's format cut into statements. Line breaks mean nothing, and only locate errors."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from exactpomdp.clock import timely
from exactpomdp.errors import FormatError
from exactpomdp.rational import clip

PREAMBLE = ("discount", "values", "states", "actions", "observations")
TABLES = ("T", "O", "R")
RESERVED = frozenset(
    (*PREAMBLE, *TABLES, "start", "include", "exclude", "uniform", "identity", "reset", "reward", "cost")
)
_SUBSETS = ("include", "exclude")
_HEADS = {head.lower(): head for head in (*PREAMBLE, *TABLES, "start", "start include", "start exclude")}
_COMMENT = re.compile(r"#.*")
# A detached sign joins its number, and the spaces round a slash go.
_DETACHED = re.compile(r"([+-])(?<![^\s:][+-])[ \t]+(?=[\d.])|[ \t]?(/)[ \t]*")


class Statement(NamedTuple):
    """`T: a : s 0.5 0.5` has the head "T", the fields [a, s] and the data [0.5, 0.5]."""

    line: int
    head: str
    fields: list[str]
    data: list[str]


def _tokens(text: str) -> tuple[list[str], list[int]]:
    """The words, and how many of them precede the end of each line."""
    # An accent may be one character with its letter or two, and names must match either way.
    text = unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))
    plain = _DETACHED.sub(r"\1\2", _COMMENT.sub("", text))
    words: list[str] = []
    ends = []
    for line in timely(plain.replace(":", " : ").replace("*", " * ").split("\n")):
        found = line.split()
        if found and words and words[-1] in ("+", "-") and found[0] != ":":
            words[-1] += found.pop(0)
        words += found
        ends.append(len(words))
    return words, ends


def statements(text: str, source: str) -> Iterator[Statement]:
    """Indices come in a run of "word :" pairs, so the first colon after that run heads the next statement."""
    words, ends = _tokens(text)
    count = len(words)
    if not count:
        raise FormatError("the file holds no model", source, kind="empty")
    words += ["", ":"]

    def next_head(i: int) -> tuple[int, int]:
        """Where the next statement begins, and where its colon is."""
        colon = words.index(":", i)
        if colon - 2 >= i and words[colon - 2].lower() == "start" and words[colon - 1].lower() in _SUBSETS:
            return colon - 2, colon
        return max(i, colon - 1), colon

    begin, colon = next_head(0)
    if begin:
        hint = "expected a statement such as 'states:'"
        if words[0].lower() in _HEADS:
            hint = "a colon must follow it"
        raise FormatError(f"unexpected {clip(words[0])}: {hint}", source, bisect_right(ends, 0) + 1)
    previous_colon = 0
    while begin < count:
        line, name = bisect_right(ends, begin) + 1, " ".join(words[begin:colon])
        if (head := _HEADS.get(name.lower())) is None:
            # The word before the colon may be an argument of the unknown statement, which begins its line.
            first = max(ends[line - 2] if line > 1 else 0, previous_colon + 2)
            name = words[first] if first < begin and words[first][0].isalpha() else name + ":"
            raise FormatError(f"{clip(name)} is not a statement of this format", source, line)
        i = colon
        while head in TABLES and words[i] == ":" and i + 1 < count:
            i += 2
        fields = words[colon + 1 : i : 2]
        if not fields:
            i += 1
        previous_colon = colon
        begin, colon = next_head(i)
        yield Statement(line, head, fields, words[i:begin])
