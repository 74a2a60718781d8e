"""pomdp-solve's `.alpha` files: for each vector, a line with its action's index and a line of values."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from exactpomdp.errors import FormatError, expect
from exactpomdp.formats.files import FilePath, located, read_text, write_atomically
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import Vector, clip, exact, rounded
from exactpomdp.solvers.solution import FiniteSolution, InfiniteSolution

_DIGITS = 25


class LabelledVectors(NamedTuple):
    vectors: list[Vector]
    actions: list[int]


def content_lines(text: str) -> Iterator[tuple[int, list[str]]]:
    """The number and words of each line that holds more than space or a comment."""
    for number, line in enumerate(text.splitlines(), 1):
        if words := line.partition("#")[0].split():
            yield number, words


def parse_alpha(text: str, model: POMDP, source: str = "") -> LabelledVectors:
    lines = content_lines(text)
    result = LabelledVectors([], [])
    for number, words in lines:
        if len(words) != 1 or not words[0].isdecimal() or len(words[0]) > 9:
            found = clip(" ".join(words))
            raise FormatError(f"expected an action's index alone on this line, not {found}", source, number)
        result.actions.append(int(words[0]))
        number, values = next(lines, (number, []))
        with located(source, number):
            result.vectors.append(tuple(map(exact, values)))
        if len(values) != len(model.states):
            message = f"the vector has {len(values)} values, but the model has {len(model.states)} states"
            raise FormatError(message, source, number, "entry-count")
    if not result.vectors:
        raise FormatError("the file holds no vectors", source, kind="empty")
    return result


def read_alpha(path: FilePath, model: POMDP) -> LabelledVectors:
    """The file's decimals, taken literally. Fractions p/q are accepted too, and any action index."""
    return parse_alpha(read_text(path), model, str(path))


def _decimal(value: Fraction, rounding: str) -> str:
    shown = format(rounded(value, _DIGITS, rounding), "f")
    return shown if "." in shown else shown + ".0"


def labelled(solution: FiniteSolution | InfiniteSolution) -> LabelledVectors:
    """One vector for each line of the solution's `.pg` file, under the first of its tied actions."""
    expect(solution, FiniteSolution | InfiniteSolution, "a POMDP's solution")
    if isinstance(solution, InfiniteSolution):
        return LabelledVectors(list(solution.node_vectors), [node.action for node in solution.graph.nodes])
    return LabelledVectors(list(solution.vectors), [plans[0].action if plans else 0 for plans in solution.stage.plans])


def write_alpha(solution: FiniteSolution | InfiniteSolution, path: FilePath) -> None:
    """Rounded to 25 significant digits; downward, if the vectors are a lower bound."""
    pairs = zip(*labelled(solution))
    rounding = "ROUND_HALF_EVEN" if solution.is_exact else "ROUND_FLOOR"
    lines = ((a, "".join(_decimal(x, rounding) + " " for x in vector)) for vector, a in pairs)
    write_atomically(path, "".join(f"{a}\n{values}\n\n" for a, values in lines))
