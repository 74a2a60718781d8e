"""Factors that are written as tables: entries with the wildcards * and -, of which the later ones win.

No wildcard over a parent is expanded. A row is worked out when it is asked for, from the entries that match it,
and rows to which the same entries apply in the same way are one object.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import product

from exactpomdp.clock import timely
from exactpomdp.formats.overlays import nonzero
from exactpomdp.formats.pomdpx.elements import (
    ElementError,
    check_content,
    check_probabilities,
    numbers,
    only_child,
    words,
)
from exactpomdp.formats.pomdpx.variables import Role, Variable, joint_size
from exactpomdp.formats.pomdpx.work import Work
from exactpomdp.formats.xml import Element
from exactpomdp.model.tables import WrittenRow
from exactpomdp.rational import ONE, Spelled


@dataclass(slots=True)
class _Entry:
    """Positions count the parents, and then the variables that the factor is for."""

    time: int
    fixed: dict[int, int]  # the value at each position that names one
    dashes: list[int]
    numbers: list[Spelled]
    equal_pairs: list[tuple[int, int]]  # for `identity`: the positions whose values must agree


@dataclass(eq=False, slots=True)
class _Group:
    """The entries that name the same values of the same parents."""

    entries: list[_Entry] = field(default_factory=list)
    stepped: tuple[int, ...] = ()  # the parents that any of them has a dash for


class Table:
    def __init__(self, parameter: Element, parents: list[Variable], children: list[Variable], work: Work) -> None:
        """A reward function has no `children`."""
        check_content(parameter, ["Entry"], ["type"])
        self._parent_count = len(parents)
        self._children = children
        self._variables = parents + children
        self._own_positions = range(len(parents), len(self._variables))
        self._work = work
        self._rows: dict[tuple[object, ...], WrittenRow] = {}
        # By the positions of the parents that are named, and then by their values.
        self._groups: dict[tuple[int, ...], dict[tuple[int, ...], _Group]] = {}
        # The first parent is usually the action, and knowing it rules out most of those patterns of positions.
        self._patterns: dict[int | None, set[tuple[int, ...]]] = {None: set()}
        for time, element in enumerate(timely(parameter.children)):
            self._add(self._read_entry(element, time))

    # Reading

    def _read_entry(self, element: Element, time: int) -> _Entry:
        # The specification's own example gives rewards in a <ProbTable>.
        table_tags = ["ProbTable"] if self._children else ["ValueTable", "ProbTable"]
        check_content(element, ["Instance", *table_tags])
        instance, table = only_child(element, "Instance"), only_child(element, *table_tags)
        tokens = words(instance)
        if len(tokens) != len(self._variables):
            names = " ".join(variable.name for variable in self._variables)
            raise ElementError(instance, f"<Instance> needs one word for each of ({names}), but has {len(tokens)}")

        entry = _Entry(time, fixed={}, dashes=[], numbers=[], equal_pairs=[])
        for position, token in enumerate(tokens):
            if token == "-":
                entry.dashes.append(position)
            elif token != "*":
                entry.fixed[position] = self._variables[position].index(token, instance)

        keyword = table.text.strip().lower()  # SARSOP takes any letter case
        if keyword in ("identity", "uniform"):
            words(table)
            self._read_keyword(entry, keyword, table)
            return entry
        entry.numbers = numbers(table)
        needed = joint_size([self._variables[position] for position in entry.dashes])
        if len(entry.numbers) != needed:
            plural = "" if needed == 1 else "s"
            message = (
                f"the instance '{' '.join(tokens)}' needs {needed:,} number{plural}, but has {len(entry.numbers):,}"
            )
            raise ElementError(table, message, "entry-count")
        if self._children:
            check_probabilities(table, entry.numbers)
        return entry

    def _read_keyword(self, entry: _Entry, keyword: str, table: Element) -> None:
        """Both keywords become one number, which needs no dashes to step through."""
        if not self._children:
            raise ElementError(table, f"{keyword} is for probabilities, and cannot give rewards")
        if keyword == "identity":
            entry.numbers, entry.equal_pairs = [ONE], self._identity_pairs(entry.dashes, table)
        else:
            free = [self._variables[position] for position in self._own_positions if position not in entry.fixed]
            if not free:
                raise ElementError(table, f"uniform needs - or * for {self._children[-1].name}, not one value")
            entry.numbers = [Fraction(1, joint_size(free))]
        entry.dashes = []

    def _identity_pairs(self, dashes: list[int], table: Element) -> list[tuple[int, int]]:
        """The first half of the dashes are the matrix's rows, and the second half its columns."""
        half = len(dashes) // 2
        rows = [self._variables[position] for position in dashes[:half]]
        columns = [self._variables[position] for position in dashes[half:]]
        if not rows or [len(row.values) for row in rows] != [len(column.values) for column in columns]:
            raise ElementError(table, "identity needs a square table: two dashes, for variables of equal size")
        for row, column in zip(rows, columns):
            is_crossed = column.role is Role.CURRENT and column.previous is not row
            if half > 1 and is_crossed:
                message = f"identity would copy {row.name} to {column.name}: list <Parent> and <Var> in the same order"
                raise ElementError(table, message)
        return list(zip(dashes[:half], dashes[half:]))

    def _add(self, entry: _Entry) -> None:
        pattern = tuple([position for position in entry.fixed if position < self._parent_count])
        values = tuple([entry.fixed[position] for position in pattern])
        group = self._groups.setdefault(pattern, {}).setdefault(values, _Group())
        group.entries.append(entry)
        stepped = entry.dashes + [position for pair in entry.equal_pairs for position in pair]
        if stepped:
            group.stepped = tuple({*group.stepped, *(i for i in stepped if i < self._parent_count)})
        first = entry.fixed[0] if 0 in pattern else None
        self._patterns.setdefault(first, set()).add(pattern)

    # Rows

    def row(self, parents: tuple[int, ...]) -> WrittenRow:
        patterns = [*self._patterns[None]]
        if parents:
            patterns += self._patterns.get(parents[0], ())
        self._work.spend(len(patterns))
        groups = []
        key: list[object] = []
        for pattern in patterns:
            group = self._groups[pattern].get(tuple([parents[i] for i in pattern]))
            if group is not None:
                groups.append(group)
                key.append(group)
                for position in group.stepped:
                    key.append(parents[position])
        row = self._rows.get(tuple(key))
        if row is None:
            row = self._rows[tuple(key)] = self._resolved(groups, parents)
        return row

    def _resolved(self, groups: list[_Group], parents: tuple[int, ...]) -> WrittenRow:
        entries = [entry for group in groups for entry in group.entries]
        self._work.spend(len(entries))
        # What came before the last entry that covers the whole row is of no account.
        standing = []
        for entry in sorted(entries, key=lambda entry: entry.time, reverse=True):
            standing.append(entry)
            if entry.fixed.keys().isdisjoint(self._own_positions):
                break
        cells: dict[int, Spelled] = {}
        for entry in reversed(standing):
            if cells:
                self._erase(cells, entry)
            cells.update(self._cells(entry, parents))
        return nonzero(sorted(cells.items()))

    def _choices(self, entry: _Entry) -> list[Sequence[int]]:
        """The values that the entry covers, for each of the factor's own variables."""
        return [
            [entry.fixed[position]] if position in entry.fixed else range(len(self._variables[position].values))
            for position in self._own_positions
        ]

    def _combinations(self, choices: list[Sequence[int]]) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Each combination of the choices, after its share of the flat index."""
        count = 1
        for choice in choices:
            count *= len(choice)
        self._work.spend(count)
        for values in product(*choices):
            yield sum([value * child.stride for value, child in zip(values, self._children)]), values

    def _erase(self, cells: dict[int, Spelled], entry: _Entry) -> None:
        for column, _ in self._combinations(self._choices(entry)):
            cells.pop(column, None)

    def _cells(self, entry: _Entry, parents: tuple[int, ...]) -> Iterator[tuple[int, Spelled]]:
        """The entry's nonzero cells in this row."""
        if entry.numbers == [0]:
            return
        choices = self._choices(entry)
        for first, second in entry.equal_pairs:
            if first < self._parent_count <= second:
                choices[second - self._parent_count] = [parents[first]]
        for column, own in self._combinations(choices):
            values = parents + own
            place = 0
            for position in entry.dashes:
                place = place * len(self._variables[position].values) + values[position]
            number = entry.numbers[place]
            if number and all(values[first] == values[second] for first, second in entry.equal_pairs):
                yield column, number
