"""The lines of a DRN file, without their comments."""

import io
import re
from collections.abc import Iterator

from exactpomdp.clock import timely
from exactpomdp.errors import InputError
from exactpomdp.rational import clip

_QUOTED_OR_COMMENT = re.compile(r'("[^"]*")|(?<!\S)//.*')


class Lines:
    """`number` follows the line that is being read, so that any error can be located. None is the whole file."""

    def __init__(self, text: str) -> None:
        self.number: int | None = None
        self._numbered = timely(enumerate(io.StringIO(text, newline=None), 1))

    def __iter__(self) -> Iterator[str]:
        """Those not yet read, less the blank ones. Their spaces are kept."""
        for number, line in self._numbered:
            self.number = number
            if "//" in line:
                line = _QUOTED_OR_COMMENT.sub(r"\1", line)
            if line.strip():
                yield line.rstrip("\n")


def read_whole(word: str, what: str) -> int:
    if not (word.isascii() and word.isdecimal() and len(word) <= 20):
        raise InputError(f"expected {what}, not {clip(word)}")
    return int(word)
