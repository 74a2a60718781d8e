"""Tables as people write them (nested dicts, lists or arrays), turned into rows and reward rules."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import product
from typing import Any, TypeAlias

from exactpomdp.errors import InputError, RowSumError
from exactpomdp.model.names import Names
from exactpomdp.model.rewards import Rule
from exactpomdp.model.sparse import Row
from exactpomdp.rational import ONE, Spelled, clip, is_sequence, is_symbolic, mass, normal, pretty, spelled

WrittenRow: TypeAlias = tuple[tuple[int, Spelled], ...]
ROW_TOLERANCE = Fraction(1, 100_000)
_from_decimal = lru_cache(4096)(Fraction)  # a file repeats a few numbers many times


@dataclass(frozen=True)
class Adjustment:
    """A row of decimals that missed 1 by at most 1e-5, and was divided by its sum."""

    row: str
    sum: Fraction


def number(value: Any) -> Any:
    """A model's entry: a number as it was spelled, or an expression in symbolic parameters."""
    if not is_symbolic(value):
        return spelled(value)
    import sympy

    floats = {x: sympy.Rational(*spelled(float(x)).as_integer_ratio()) for x in value.atoms(sympy.Float)}
    value = value.xreplace(floats)
    if not value.is_rational_function() or not all(
        sympy.Poly(part, *value.free_symbols).domain in (sympy.ZZ, sympy.QQ) for part in value.as_numer_denom()
    ):
        raise InputError(f"{value} is not a ratio of polynomials with rational coefficients")
    return normal(value)


def fraction(value: Any) -> Fraction:
    return _from_decimal(value) if isinstance(value, Decimal) else value


def check_row(row: WrittenRow, place: Callable[[], str], names: Names) -> tuple[Row, Fraction]:
    """The row as written, and its sum, which is 1 unless the row holds rounded decimals."""
    entries = tuple((i, fraction(p)) for i, p in row)
    for i, p in entries:
        if not is_symbolic(p) and not 0 <= p.numerator <= p.denominator:
            raise InputError(f"{place()} gives {names.kind} {names[i]} the probability {pretty(p)}, outside [0, 1]")
    total = mass(entries)
    if total != 1:
        rounded = any(isinstance(p, Decimal) and p != 1 for _, p in row)
        if is_symbolic(total) or not rounded or abs(total - 1) > ROW_TOLERANCE:
            hint = "; fractions such as 1/3 may be written exactly" if row else "; no entry was given for it"
            raise RowSumError(f"{place()} sums to {pretty(total)}, not 1{hint}")
    return entries, total


def uniform(indices: Sequence[int]) -> WrittenRow:
    share = Fraction(1, len(indices))
    return tuple((i, share) for i in indices)


def _is_word(value: Any, *words: str) -> bool:
    return isinstance(value, str) and value in words


def _is_table(value: Any) -> bool:
    return isinstance(value, Mapping) or is_sequence(value)


def _entries(table: Any, names: Names, place: str) -> dict[int, Any]:
    """One level of a table. In a dict, the key "*" stands for every name not listed."""
    if isinstance(table, Mapping):
        found = dict.fromkeys(range(len(names)), table["*"]) if "*" in table else {}
        try:
            listed = {names.find(key): value for key, value in table.items() if key != "*"}
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        if len(listed) + ("*" in table) < len(table):
            raise InputError(f"{place} lists one {names.kind} twice, by name and by index")
        return found | listed
    if not is_sequence(table):
        raise InputError(f"{place} must be a list or dict with an entry for each {names.kind}, not {clip(table)}")
    if len(table) != len(names):
        raise InputError(f"{place} has {len(table)} entries, but there are {len(names)} {names.kind}s")
    return dict(enumerate(table))


def _number(value: Any, place: str) -> Any:
    try:
        return number(value)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def read_row(row: Any, names: Names, place: str) -> WrittenRow:
    if _is_word(row, "uniform"):
        return uniform(range(len(names)))
    entries = sorted(_entries(row, names, place).items())
    numbers = ((i, _number(p, f"{place}[{names[i]}]")) for i, p in entries)
    return tuple((i, p) for i, p in numbers if p != 0)


def read_matrix(matrix: Any, states: Names, columns: Names, place: str) -> list[WrittenRow]:
    if _is_word(matrix, "uniform"):
        return [uniform(range(len(columns)))] * len(states)
    if _is_word(matrix, "identity"):
        if len(columns) != len(states):
            raise InputError(f"{place} cannot be the identity: it needs as many {columns.kind}s as states")
        return [((s, ONE),) for s in range(len(states))]
    rows = _entries(matrix, states, place)
    return [read_row(rows.get(s, {}), columns, f"{place}[{name}]") for s, name in enumerate(states)]


def read_table(table: Any, actions: Names, states: Names, columns: Names, place: str) -> list[list[WrittenRow]]:
    """Rows by action and state. A table with no action level serves every action."""
    if not _has_actions(table, actions):
        return [read_matrix(table, states, columns, place)] * len(actions)
    matrices = _entries(table, actions, place)
    return [read_matrix(matrices.get(a, {}), states, columns, f"{place}[{name}]") for a, name in enumerate(actions)]


def _children(table: Any) -> list[Any]:
    return list(table.values() if isinstance(table, Mapping) else table) if _is_table(table) else []


def _has_actions(table: Any, actions: Names) -> bool:
    children = _children(table)
    below = [entry for child in children for entry in _children(child)]
    if any(_is_word(child, "identity") for child in children):
        return True
    if below:
        return any(_is_table(entry) or _is_word(entry, "uniform") for entry in below)
    # Nothing but "uniform" is left, which means the same under either reading.
    if isinstance(table, Mapping):
        return all(key == "*" or key in actions for key in table)
    return len(children) == len(actions)


def read_rules(table: Any, axes: Sequence[Names], place: str, path: tuple[int, ...] = ()) -> Iterator[Rule]:
    """Rewards nested by action, state, state arrived in and observation. A number may stand at any level."""
    if not _is_table(table):
        a, s, t, o = [*path, None, None, None, None][:4]
        yield Rule(a, s, t, o, fraction(_number(table, place)))
    elif len(path) == len(axes):
        raise InputError(f"{place} must be a number, not {clip(table)}")
    else:
        names = axes[len(path)]
        for i, entry in _entries(table, names, place).items():
            yield from read_rules(entry, axes, f"{place}[{names[i]}]", (*path, i))


def convert(table: Any, leaf: Callable[[Any], Any]) -> Any:
    """The same table with `leaf` applied to each innermost entry."""
    if isinstance(table, Mapping):
        return {key: convert(value, leaf) for key, value in table.items()}
    return [convert(value, leaf) for value in table] if is_sequence(table) else leaf(table)


def axis_order(axes: str, allowed: Sequence[str], place: str) -> tuple[list[str], list[str]]:
    """The axes as given, and the one of the `allowed` orders that has the same axes."""
    given = axes.replace(",", " ").split()
    wanted = next((order.split() for order in allowed if sorted(order.split()) == sorted(given)), None)
    if wanted is None:
        choices = " or ".join(f'"{order}"' for order in allowed)
        raise InputError(f"the axes of {place} must be {choices} in some order, not {clip(axes)}")
    return given, wanted


def reorder(array: Any, axes: str, allowed: Sequence[str], place: str) -> tuple[Any, dict[str, int]]:
    """Nested lists in one of the `allowed` axis orders, and each axis's length."""
    given, wanted = axis_order(axes, allowed, place)
    sizes, level = {}, [array]
    for axis in given:
        if not all(is_sequence(part) and len(part) == len(level[0]) > 0 for part in level):
            raise InputError(f'{place} is not a rectangular array with the axes "{axes}"')
        sizes[axis] = len(level[0])
        level = [entry for part in level for entry in part]
    if any(map(is_sequence, level)):
        raise InputError(f'{place} has more axes than "{axes}"')
    cells = dict(zip(product(*(range(sizes[axis]) for axis in given)), level))

    def nest(at: dict[str, int]) -> Any:
        if len(at) == len(wanted):
            return cells[tuple(at[axis] for axis in given)]
        axis = wanted[len(at)]
        return [nest({**at, axis: i}) for i in range(sizes[axis])]

    return nest({}), sizes
