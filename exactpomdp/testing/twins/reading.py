"""Turns an implementation's output into vectors with labels. It takes the forms of vectors that `verify` takes."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from math import inf
from typing import Any, NamedTuple

from exactpomdp.errors import InputError
from exactpomdp.model.belief import Belief
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import INFINITY, Vector, as_array, as_row, clip, is_float, is_sequence, literal, read_vectors
from exactpomdp.verification.options import Options, read_options
from exactpomdp.verification.outputs.point_based import PointBasedVectors
from exactpomdp.verification.outputs.vectors import Vectors
from exactpomdp.verification.reading import read_output


class Given(NamedTuple):
    """A label may be one past the last action, if they count from 1. `digits` is for a file of rounded numbers."""

    vectors: list[Vector]
    labels: list[int] | None
    digits: int | None = None


def read_twin_options(options: Mapping[str, Any], allowed: tuple[str, ...]) -> Options:
    """Those of `verify` that have a meaning here. Any other is refused, never ignored."""
    given = {name: value for name, value in options.items() if value is not None}
    checked = read_options(**given)
    if unusable := [name for name in given if name not in allowed]:
        raise InputError(f"{unusable[0]} does not apply to an algorithm: the options are {', '.join(allowed)}")
    return checked


def _entry(number: Any) -> Fraction:
    if is_float(number) and abs(number) == inf:
        return INFINITY if number > 0 else -INFINITY
    return literal(number)


def _is_row(item: Any) -> bool:
    return is_sequence(item) and not any(map(is_sequence, item))


def _has_infinity(rows: Any) -> bool:
    is_table = is_sequence(rows) and all(map(_is_row, rows))
    return is_table and any(is_float(x) and abs(x) == inf for row in rows for x in row)


def _with_infinities(model: POMDP, output: Any) -> Given | None:
    """`verify` takes no infinite entry, so a table or a dict of rows that has one is read here."""
    rows = list(output.values()) if isinstance(output, Mapping) else as_array(output)
    if not _has_infinity(rows):
        return None
    labels = list(map(model.actions.find, output)) if isinstance(output, Mapping) else None
    return Given(read_vectors(rows, len(model.states), _entry), labels)


def _finite(model: POMDP, output: Any, actions: Any) -> Given:
    read = read_output(model, output, None, actions)
    if not isinstance(read, Vectors) or read.whole is None:
        raise InputError("an algorithm is judged by its vectors, each with an entry for every state")
    labels = None if read.whole.actions is None else list(read.whole.actions)
    return Given(list(read.whole.vectors), labels, read.digits if isinstance(read, PointBasedVectors) else None)


def _negated(vector: Vector) -> Vector:
    return tuple(-x for x in vector)


def read_given(model: POMDP, output: Any, options: Options, may_be_infinite: bool = False) -> Given:
    given = _with_infinities(model, output) if may_be_infinite and options.actions is None else None
    given = given or _finite(model, output, options.actions)
    return given._replace(vectors=list(map(_negated, given.vectors))) if options.holds_costs else given


def ask_q_values(model: POMDP, function: Callable[[Any], Any], belief: Belief, options: Options) -> Vector:
    """The function's answer, as rewards. A dict may leave out an action, which is then worth minus infinity."""
    import numpy as np

    answer = function(np.array(belief.dense(len(model.states)), float))
    if isinstance(answer, Mapping):
        by_index = {model.actions.find(action): q for action, q in answer.items()}
        answer = [by_index.get(a, inf if options.holds_costs else -inf) for a in range(len(model.actions))]
    if not _is_row(as_row(answer)) or len(as_row(answer)) != len(model.actions):
        raise InputError(f"the function must return a Q-value for each action, not {clip(answer)}")
    q_values = tuple(map(_entry, as_row(answer)))
    return _negated(q_values) if options.holds_costs else q_values
