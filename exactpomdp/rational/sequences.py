"""The door for lists of numbers, in whatever container a user keeps them. It imports no array library."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from math import prod
from typing import Any

from exactpomdp.clock import checkpoint
from exactpomdp.errors import InputError, LimitError, UndecidableError
from exactpomdp.rational.reading import clip, literal
from exactpomdp.rational.symbols import is_symbolic
from exactpomdp.rational.vectors import Vector

MAX_CELLS = 100_000_000


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise LimitError(f"this needs a table of {count:,} cells, past the limit of {MAX_CELLS:,}")


def is_sequence(value: Any) -> bool:
    """Lists, tuples and arrays, but not text."""
    if hasattr(value, "ndim"):
        return bool(value.ndim)
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def as_array(value: Any) -> Any:
    """A SciPy sparse matrix or a `numpy.matrix` as a plain array, whose rows have one axis."""
    if hasattr(value, "toarray"):
        check_cells(prod(value.shape))
        return value.toarray()
    return value.getA() if hasattr(value, "getA") else value


def as_row(value: Any) -> Any:
    """Where one list of numbers is expected, a matrix of one row or one column is that list."""
    array = as_array(value)
    if getattr(array, "ndim", None) == 2 and 1 in array.shape:
        return array.reshape(-1)
    return array


def read_vectors(vectors: Any, length: int | None = None, number: Callable[[Any], Fraction] = literal) -> list[Vector]:
    """Users' vectors, checked for shape. By default floats are taken exactly as they are."""
    vectors = as_array(vectors)
    if not isinstance(vectors, Iterable) or isinstance(vectors, str | Mapping):
        raise InputError(f"expected a list of vectors, not {clip(vectors)}")
    rows: list[Vector] = []
    for i, vector in enumerate(map(as_row, vectors)):
        if i % 16 == 15:
            checkpoint()
        if not is_sequence(vector):
            raise InputError(f"vector {i} must be a list of numbers, one for each state, not {clip(vector)}")
        if length is None:
            length = max(len(vector), 1)
        if len(vector) != length:
            raise InputError(f"vector {i} has {len(vector)} entries, but there are {length} states")
        try:
            rows.append(tuple(map(number, vector)))
        except InputError as error:
            if any(map(is_symbolic, vector)):
                message = f"vector {i} is symbolic and cannot be compared: substitute numbers first"
                raise UndecidableError(message) from None
            raise InputError(f"vector {i}: {error}") from None
    if not rows:
        raise InputError("there are no vectors")
    return rows
