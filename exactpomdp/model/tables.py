"""Tables as people write them (nested dicts, lists or arrays), turned into rows and reward rules."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

from exactpomdp.errors import InputError
from exactpomdp.model.names import Names
from exactpomdp.model.rewards import RewardRule
from exactpomdp.rational import ONE, Spelled, as_array, as_row, clip, is_sequence, spelled
from exactpomdp.rational.symbols import NumberReader, read_entry, worth

WrittenRow: TypeAlias = tuple[tuple[int, Spelled], ...]


def uniform(indices: Sequence[int]) -> WrittenRow:
    share = Fraction(1, len(indices))
    return tuple((i, share) for i in indices)


def identity(size: int) -> list[WrittenRow]:
    return [((s, ONE),) for s in range(size)]


def _is_word(value: object, word: str) -> bool:
    return isinstance(value, str) and value == word


def _is_table(value: object) -> bool:
    return isinstance(value, Mapping) or is_sequence(value)


def _children(table: Any) -> list[Any]:
    if isinstance(table, Mapping):
        return list(table.values())
    return list(as_array(table)) if is_sequence(table) else []


def entries(table: Any, names: Names, place: str) -> dict[int, Any]:
    """One level of a table, by index. In a dict, the key "*" stands for every name not listed."""
    if isinstance(table, Mapping):
        defaults = dict.fromkeys(range(len(names)), table["*"]) if "*" in table else {}
        try:
            listed = {names.find(key): value for key, value in table.items() if key != "*"}
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        if len(listed) + ("*" in table) < len(table):
            raise InputError(f"{place} lists one {names.kind} twice, by name and by index")
        return defaults | listed
    if not is_sequence(table):
        raise InputError(f"{place} must be a list or dict with an entry for each {names.kind}, not {clip(table)}")
    table = as_array(table)
    if len(table) != len(names):
        raise InputError(f"{place} has {len(table)} entries, but there are {len(names)} {names.kind}s")
    return dict(enumerate(table))


def _has_action_level(table: Any, actions: Names) -> bool:
    children = _children(table)
    if any(_is_word(child, "identity") for child in children):
        return True
    has_grandchildren = False
    for child in children:
        for entry in _children(child):
            if _is_table(entry) or _is_word(entry, "uniform"):
                return True
            has_grandchildren = True
    if has_grandchildren:
        return False
    # Nothing but "uniform" is left, which means the same under either reading.
    if isinstance(table, Mapping):
        return all(key == "*" or key in actions for key in table)
    return len(children) == len(actions)


@dataclass(frozen=True)
class TableReader:
    """`number` is the rule by which a float is understood. `place` names a table's part in messages."""

    number: NumberReader = spelled

    def entry(self, value: Any, place: str) -> Spelled:
        try:
            return read_entry(value, self.number)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None

    def row(self, row: Any, names: Names, place: str) -> WrittenRow:
        if _is_word(row, "uniform"):
            return uniform(range(len(names)))
        nonzero = []
        for i, value in sorted(entries(as_row(row), names, place).items()):
            p = self.entry(value, f"{place}[{names[i]}]")
            if p != 0:
                nonzero.append((i, p))
        return tuple(nonzero)

    def matrix(self, matrix: Any, states: Names, columns: Names, place: str) -> list[WrittenRow]:
        if _is_word(matrix, "uniform"):
            return [uniform(range(len(columns)))] * len(states)
        if _is_word(matrix, "identity"):
            if len(columns) != len(states):
                raise InputError(f"{place} cannot be the identity: it needs as many {columns.kind}s as states")
            return identity(len(states))
        rows = entries(matrix, states, place)
        return [self.row(rows.get(s, {}), columns, f"{place}[{name}]") for s, name in enumerate(states)]

    def table(self, table: Any, actions: Names, states: Names, columns: Names, place: str) -> list[list[WrittenRow]]:
        """Rows by action and state. A table with no action level serves every action."""
        if not _has_action_level(table, actions):
            return [self.matrix(table, states, columns, place)] * len(actions)
        matrices = entries(table, actions, place)
        return [self.matrix(matrices.get(a, {}), states, columns, f"{place}[{name}]") for a, name in enumerate(actions)]

    def rules(self, table: Any, axes: Sequence[Names], place: str, path: tuple[int, ...] = ()) -> Iterator[RewardRule]:
        """Rewards nested by action, state, state arrived in and observation. A number may stand at any level."""
        if not _is_table(table):
            a, s, t, o = [*path, None, None, None, None][:4]
            yield RewardRule(a, s, t, o, worth(self.entry(table, place)))
            return
        if len(path) == len(axes):
            raise InputError(f"{place} must be a number, not {clip(table)}")
        names = axes[len(path)]
        if getattr(table, "shape", None) in ((len(names), 1), (1, len(names))):
            table = as_row(table)
        for i, entry in entries(table, names, place).items():
            yield from self.rules(entry, axes, f"{place}[{names[i]}]", (*path, i))
