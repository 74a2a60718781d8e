"""Tables that grow, held as NumPy columns so that compiled code can read them."""

from collections.abc import Iterable, Iterator
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from exactpomdp.clock import checkpoint
from exactpomdp.geometry.filter.compiling import Floats, Ints, compiled

Flags: TypeAlias = NDArray[np.bool_]
Singles: TypeAlias = NDArray[np.float32]
Rows = TypeVar("Rows", bound=tuple[NDArray[Any], ...])  # a named tuple of columns that are equally long
Column = TypeVar("Column", Floats, Ints)

NONE = -1  # in place of an index


class Entries(NamedTuple):
    """Sparse vectors, laid end to end. Whoever owns one keeps its *span*: where it begins, and how long it is."""

    index: Ints  # type: ignore[assignment]
    weight: Floats


def no_entries(count: int = 0) -> Entries:
    return Entries(np.empty(count, np.int64), np.empty(count))


def take(rows: Rows, chosen: Ints | Flags | slice) -> Rows:
    return type(rows)(*[column[chosen] for column in rows])


def copied(rows: Rows) -> Rows:
    return type(rows)(*[column.copy() for column in rows])


def joined(parts: Iterable[Rows]) -> Rows:
    first, *others = parts
    return type(first)(*map(np.concatenate, zip(first, *others)))


def batches(count: int, size: int) -> Iterator[slice]:
    """At least one, with a look at the clock before each."""
    for first in range(0, max(count, 1), size):
        checkpoint()
        yield slice(first, first + size)


def starts(lengths: Ints) -> Ints:
    """Where spans of these lengths begin, if they are laid end to end."""
    result: Ints = np.cumsum(lengths) - lengths
    return result


def spanned(first: Ints, lengths: Ints) -> Ints:
    """Every position in these spans, in order."""
    return np.repeat(first - starts(lengths), lengths) + np.arange(lengths.sum())


@compiled
def _copy_spans(source: Ints, first: Ints, lengths: Ints, out: Ints) -> None:
    position = 0
    for i in range(len(first)):
        for k in range(lengths[i]):
            out[position + k] = source[first[i] + k]
        position += lengths[i]


def gathered(column: Column, first: Ints, lengths: Ints) -> Column:
    """`column[spanned(first, lengths)]`, quickly, for entries of eight bytes."""
    out = np.empty(lengths.sum(), column.dtype)
    _copy_spans(column.view(np.int64), first, lengths, out.view(np.int64))
    return out


def is_in_row(lengths: Ints, width: int) -> Flags:
    """Which cells of a matrix belong to rows of these lengths."""
    return np.arange(width) < lengths[:, np.newaxis]


def renumbering(is_kept: Flags) -> Ints:
    """Each row's number once the others are gone. One more entry lets NONE stand for itself."""
    return np.append(np.where(is_kept, np.cumsum(is_kept) - 1, NONE), NONE)


def largest(scores: Floats, count: int) -> Ints:
    """The positions of at most so many of the largest positive scores, largest first."""
    chosen = np.flatnonzero(scores > 0)
    if len(chosen) > count:
        chosen = chosen[np.argpartition(-scores[chosen], count)[:count]]
    return chosen[np.argsort(-scores[chosen], kind="stable")]


class Table(Generic[Rows]):
    """`rows` shows the rows in use. Appending makes new views, and may move the data."""

    def __init__(self, rows: Rows) -> None:
        self.rows = self._room = rows

    def __len__(self) -> int:
        return len(self.rows[0])

    @property
    def size_in_bytes(self) -> int:
        return sum(column.nbytes for column in self.rows)

    def append(self, new: Rows) -> Ints:
        """Returns the numbers of the new rows."""
        first, end = len(self), len(self) + len(new[0])
        if end > len(self._room[0]):
            columns = [np.empty((2 * end, *column.shape[1:]), column.dtype) for column in self.rows]
            for column, old in zip(columns, self.rows):
                column[:first] = old
            self._room = type(new)(*columns)
        for column, added in zip(self._room, new):
            column[first:end] = added
        self.rows = take(self._room, slice(end))
        return np.arange(first, end)
