"""Exact numbers: the one door in (`reading`), vectors, intervals, and the way out (`writing`)."""

from exactpomdp.rational.bounds import Bounds
from exactpomdp.rational.reading import Spelled, clip, exact, guessed, is_float, literal, parse, spelled, total
from exactpomdp.rational.sequences import as_array, as_row, is_sequence, read_vectors
from exactpomdp.rational.symbols import is_symbolic
from exactpomdp.rational.vectors import (
    INFINITY,
    ONE,
    ZERO,
    IntRow,
    IntVector,
    Row,
    Vector,
    dense,
    dot,
    integers,
    is_infinite,
    mean,
    normalised,
    sparse,
)
from exactpomdp.rational.writing import approximate, brief, brief_vector, pretty, rounded, terminating, text, texts

__all__ = [
    "INFINITY",
    "ONE",
    "ZERO",
    "Bounds",
    "IntRow",
    "IntVector",
    "Row",
    "Spelled",
    "Vector",
    "approximate",
    "as_array",
    "as_row",
    "brief",
    "brief_vector",
    "clip",
    "dense",
    "dot",
    "exact",
    "guessed",
    "integers",
    "is_float",
    "is_infinite",
    "is_sequence",
    "is_symbolic",
    "literal",
    "mean",
    "normalised",
    "parse",
    "pretty",
    "read_vectors",
    "rounded",
    "sparse",
    "spelled",
    "terminating",
    "text",
    "texts",
    "total",
]
