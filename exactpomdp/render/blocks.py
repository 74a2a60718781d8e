"""What a document is made of, in any format."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from exactpomdp.render.markup import Math

Inline: TypeAlias = Sequence[str | Math]


class Heading(NamedTuple):
    level: int
    words: str


class Paragraph(NamedTuple):
    parts: Inline


class Table(NamedTuple):
    rows: list[list[Inline]]  # the first is the header, and all are of one length


Block: TypeAlias = Heading | Paragraph | Table
