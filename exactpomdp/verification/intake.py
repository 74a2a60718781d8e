"""Turns whatever `verify` is given into an `Output`."""

import numbers
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from exactpomdp.errors import FormatError, InputError
from exactpomdp.formats import alpha, pg, sarsop, stored
from exactpomdp.formats.files import FilePath, located, parse_json, read_text
from exactpomdp.geometry.pruning import read_vectors
from exactpomdp.model.graph import PlanGraph
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import Vector, clip, is_sequence, literal, terminating
from exactpomdp.solvers.solution import FiniteSolution, InfiniteSolution
from exactpomdp.verification.outputs import Graph, Output, Sample, Samples, Vectors

SARSOP_DIGITS = 6
_UNROUNDED = 100


def _labelled(model: POMDP, vectors: Iterable[Any], actions: Any, digits: int | None = None) -> Vectors:
    """Each vector has an action, or a list of tied ones, every one of which is checked."""
    rows = tuple(read_vectors(vectors, len(model.states)))
    if actions is None:
        return Vectors(rows)
    if not is_sequence(actions) or len(actions) != len(rows):
        raise InputError(f"there must be one action for each of the {len(rows)} vectors")
    tied = [list(entry) if is_sequence(entry) else [entry] for entry in actions]
    if not any(tied):
        return Vectors(rows)
    if not all(tied):
        raise InputError(f"vector {tied.index([])} has no action, though others have")
    rows, labels = tuple(row for row, entry in zip(rows, tied) for _ in entry), [a for entry in tied for a in entry]
    # Labels that count from 1 are a fault to name, not a file to refuse.
    if all(isinstance(a, numbers.Integral) and 1 <= int(a) <= len(model.actions) for a in labels):
        return Vectors(rows, tuple(map(int, labels)), digits)
    return Vectors(rows, tuple(map(model.actions.find, labels)), digits)


def _printed_digits(vectors: Iterable[Vector]) -> int:
    """SARSOP prints six significant digits, and a file that shows more was rounded less."""
    decimals = (terminating(x) for vector in vectors for x in vector)
    return max(SARSOP_DIGITS, *(_UNROUNDED if d is None else len(d.as_tuple().digits) for d in decimals))


def _from_json(model: POMDP, data: Any, source: str) -> Output:
    if isinstance(data, dict) and data.get("format") == stored.FORMAT:
        return take(model, stored.decode_solution(data, source))
    entries = data.get("vectors") if isinstance(data, dict) else data
    if not isinstance(entries, list):
        raise InputError('expected a saved solution, an object with "vectors", or a list of vectors')
    labels = data.get("actions") if isinstance(data, dict) else None
    if entries and all(isinstance(entry, dict) for entry in entries):
        # A misspelt key must not quietly switch off the check of the actions.
        allowed = {"values"}, {"values", "action"}, {"values", "actions"}
        if (odd := next((entry for entry in entries if set(entry) not in allowed), None)) is not None:
            raise InputError(f'a vector must have "values" and "actions" (or "action"), not {clip(", ".join(odd))}')
        own = [entry.get("actions", entry.get("action", [])) for entry in entries]
        entries, labels = [entry["values"] for entry in entries], labels if own == [[]] * len(own) else own
    return _labelled(model, entries, labels)


def from_file(model: POMDP, path: FilePath, horizon: int | None) -> Output:
    text, source = read_text(path), str(path)
    first = text.lstrip()[0]
    with located(source):
        if first == "<":
            vectors, actions = sarsop.parse_policy(text, model, source)
            return _labelled(model, vectors, actions, _printed_digits(vectors))
        if first in "{[":
            return _from_json(model, parse_json(text, source), source)
        if not Path(path).suffix.lower().startswith(".pg"):
            return _labelled(model, *alpha.parse_alpha(text, model, source))
    if horizon is not None:
        message = (
            "a finite-horizon .pg file points into the previous epoch and is no controller: verify the .alpha file"
        )
        raise FormatError(message, source)
    return take(model, pg.parse_pg(text, model, source))


def _kind(answers: Sequence[Any], model: POMDP) -> str:
    if all(isinstance(answer, Mapping) or is_sequence(answer) for answer in answers):
        return "q_values"
    if all(isinstance(x, numbers.Integral) and 0 <= int(x) < len(model.actions) for x in answers):
        raise InputError('whole numbers could be values or actions: pass returns="value" or returns="action"')
    if any(not isinstance(answer, numbers.Number) and str(answer) in model.actions for answer in answers):
        return "action"
    return "value"


def _q_values(model: POMDP, answer: Any) -> Vector:
    names = model.actions
    if not (isinstance(answer, Mapping) or is_sequence(answer)):
        raise InputError(f"expected Q-values as a list or a dict, not {clip(answer)}")
    by_index = {names.find(a): q for a, q in answer.items()} if isinstance(answer, Mapping) else dict(enumerate(answer))
    if len(by_index) != len(names):
        raise InputError(f"there are {len(by_index)} Q-values, but {len(names)} actions")
    return tuple(literal(by_index[a]) for a in range(len(names)))


def samples(model: POMDP, beliefs: Iterable[Any], answers: Iterable[Any], returns: str | None) -> Samples:
    """Values, Q-values or actions, one for each belief."""
    points, given = list(map(model.numeric_belief, beliefs)), list(answers)
    if not given or len(points) != len(given):
        raise InputError(f"there are {len(points)} beliefs and {len(given)} answers")
    kind, result = returns or _kind(given, model), []
    for belief, answer in zip(points, given):
        try:
            if kind == "value":
                result.append(Sample(belief, value=literal(answer)))
            elif kind == "q_values":
                result.append(Sample(belief, q_values=_q_values(model, answer)))
            else:
                result.append(Sample(belief, action=model.actions.find(answer)))
        except InputError as error:
            raise InputError(f"the answer at the belief {model.describe(belief)}: {error}") from None
    return Samples(tuple(result))


def take(model: POMDP, given: Any, actions: Any = None, horizon: int | None = None) -> Output:
    """Anything but a callable, or answers at beliefs."""
    if actions is not None:
        return _labelled(model, given, actions)
    if isinstance(given, str | os.PathLike):
        return from_file(model, given, horizon)
    if isinstance(given, PlanGraph):
        return Graph(given.for_model(model).nodes, given.start)
    if isinstance(given, FiniteSolution | InfiniteSolution):
        return _labelled(model, given.vectors, [[plan.action for plan in plans] for plans in given.stage.plans])
    given = list(given) if isinstance(given, Iterator) else given
    if is_sequence(given) and len(given) and all(map(_is_pair, given)):
        return _labelled(model, [vector for vector, _ in given], [a for _, a in given])
    if isinstance(given, tuple) and len(given) == 2 and _holds_vectors(given[0]) and is_sequence(given[1]):
        return _labelled(model, *given)
    return _labelled(model, given, None)


def _holds_vectors(item: Any) -> bool:
    return is_sequence(item) and len(item) > 0 and is_sequence(item[0])


def _is_pair(item: Any) -> bool:
    return _holds_vectors(item) and len(item) == 2 and not is_sequence(item[1])
