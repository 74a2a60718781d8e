"""pomdp-solve's `.alpha` files: for each vector, its action and its values."""

from collections.abc import Iterator, Sequence
from decimal import MAX_EMAX, MIN_EMIN, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from functools import cache
from typing import NamedTuple

from exactpomdp.clock import checkpoint
from exactpomdp.errors import FormatError, InputError, expect
from exactpomdp.files import FilePath, located, read_text, write_atomically
from exactpomdp.model.base import Model
from exactpomdp.model.names import listing
from exactpomdp.rational import Vector, clip, exact
from exactpomdp.values.solutions import FiniteSolution, InfiniteSolution
from exactpomdp.values.vectors import VectorSet

_DIGITS = 25


class LabelledVectors(NamedTuple):
    vectors: list[Vector]
    actions: list[int]


class Plane(NamedTuple):
    """A vector with values for some states only, which are rising. It applies at beliefs on those states."""

    action: int
    states: tuple[int, ...]
    values: Vector


def read_index(word: str | None, what: str) -> int:
    if word is None or not is_index(word.strip()):
        raise InputError(f"{what} must be a whole number, not {clip(word)}")
    return int(word)


def content_lines(text: str) -> Iterator[tuple[int, list[str]]]:
    """The number and words of each line that holds more than space or a comment."""
    for number, line in enumerate(text.splitlines(), 1):
        if words := line.partition("#")[0].split():
            checkpoint()
            yield number, words


def is_index(word: str) -> bool:
    return word.isdecimal() and len(word) <= 9


def _read_action(word: str, model: Model) -> int:
    """Any index, since one that is out of range is for `verify` to explain."""
    if is_index(word):
        return int(word)
    try:
        return model.actions.find(word)
    except InputError:
        raise InputError(f"expected an action's index or name ({listing(model.actions)}), not {clip(word)}") from None


def parse_alpha(text: str, model: Model, source: str = "") -> LabelledVectors:
    """The first line settles the layout: each action stands on a line of its own, or before its vector's values."""
    lines, read = list(content_lines(text)), cache(exact)
    if not lines:
        raise FormatError("the file holds no vectors", source, kind="empty")
    size = len(model.states)
    is_one_line = len(lines[0][1]) > 1
    result = LabelledVectors([], [])
    remaining = iter(lines)
    for number, (label, *values) in remaining:
        checkpoint()
        with located(source, number):
            if is_one_line and len(values) != size:
                raise InputError(f"expected an action and {size} values, but the line has {len(values) + 1} entries")
            if values and not is_one_line:
                raise InputError(f"expected an action alone on this line, not {clip(' '.join([label, *values]))}")
            result.actions.append(_read_action(label, model))
        if not is_one_line:
            number, values = next(remaining, (number, []))
        with located(source, number):
            result.vectors.append(tuple(map(read, values)))
        if len(values) != size:
            message = f"the vector has {len(values)} values, but the model has {size} states"
            raise FormatError(message, source, number, "entry-count")
    return result


def read_alpha(path: FilePath, model: Model) -> LabelledVectors:
    """The file's decimals, taken literally. Fractions p/q are accepted too, and any action index."""
    return parse_alpha(read_text(path), model, str(path))


def alpha_text(solution: FiniteSolution | InfiniteSolution) -> str:
    """One vector for each line of the solution's `.pg` file, under the first of its tied actions."""
    expect(solution, FiniteSolution | InfiniteSolution, "a POMDP's solution")
    vectors: VectorSet
    if isinstance(solution, InfiniteSolution):
        vectors, actions = solution.lower.node_vectors, [plan.action for plan in solution.lower.plans]
    else:
        vectors, actions = solution.stage, [tied[0].action if tied else 0 for tied in solution.stage.plans]
    return vectors_text(vectors, actions, solution.is_exact)


def vectors_text(vectors: VectorSet, actions: Sequence[int], is_exact: bool) -> str:
    """Vectors that are not exact are a lower bound, and are rounded down."""
    rounding = ROUND_HALF_EVEN if is_exact else ROUND_FLOOR
    context = Context(prec=_DIGITS, rounding=rounding, Emax=MAX_EMAX, Emin=MIN_EMIN)
    denominator = Decimal(vectors.denominator)

    @cache
    def shown(numerator: int) -> str:
        digits = format(context.divide(Decimal(numerator), denominator).normalize(context), "f")
        return digits + " " if "." in digits else digits + ".0 "

    return "".join(f"{a}\n{''.join(map(shown, vector))}\n\n" for a, vector in zip(actions, vectors.numerators))


def write_alpha(solution: FiniteSolution | InfiniteSolution, path: FilePath) -> None:
    """Rounded to 25 significant digits; downward, if the vectors are a lower bound."""
    write_atomically(path, alpha_text(solution))
