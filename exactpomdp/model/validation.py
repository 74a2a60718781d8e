"""Checking that a specification's rows are probabilities, and mending those that only just miss a sum of 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from exactpomdp.clock import checkpoint
from exactpomdp.errors import InputError, RowSumError
from exactpomdp.model.names import Names
from exactpomdp.model.rewards import Table
from exactpomdp.model.specification import Specification, WrittenTable, check_entries
from exactpomdp.model.tables import WrittenRow
from exactpomdp.rational import Row, approximate, is_symbolic, pretty
from exactpomdp.rational.symbols import mass, worth

ROW_TOLERANCE = Fraction(1, 100_000)


@dataclass(frozen=True)
class Adjustment:
    """A row of decimals that missed 1 by at most 1e-5, and was divided by its sum."""

    row: str
    sum: Fraction

    def __str__(self) -> str:
        return f"{self.row} misses 1 by {approximate(abs(self.sum - 1), 3)}"


class Probabilities(NamedTuple):
    transition: Table
    sensor: Table
    start: Row
    adjustments: tuple[Adjustment, ...]


def validate(given: Specification, rescale: bool) -> Probabilities:
    check_entries(sum(sum(map(len, rows)) for rows in (*given.transition, *given.sensor)))
    rows = _Rows(given, rescale)
    for state, offer in zip(given.states, given.offered or ()):
        if not offer:
            raise InputError(f"state {state} offers no action: if a run ends there, list it in final=")
    transition = rows.table(given.transition, given.states, "T", given.offered)
    sensor = rows.table(given.sensor, given.observations, "O")
    start = rows.row(given.start, given.states, "the start belief")
    return Probabilities(transition, sensor, start, tuple(rows.adjustments))


class _Rows:
    def __init__(self, given: Specification, rescale: bool) -> None:
        self.given = given
        self.rescale = rescale
        self.adjustments: list[Adjustment] = []
        # Wildcards and keywords share one row object among many states; it is checked once.
        self._checked: dict[int, tuple[Row, Fraction | None]] = {}

    def table(
        self, table: WrittenTable, columns: Names, letter: str, offered: Sequence[frozenset[int]] | None = None
    ) -> Table:
        """The row of an action that is not offered is empty."""
        result = []
        for a, (action, rows) in enumerate(zip(self.given.actions, table)):
            checkpoint()
            checked = []
            for s, (state, row) in enumerate(zip(self.given.states, rows)):
                is_offered = offered is None or a in offered[s]
                checked.append(
                    self.row(row, columns, f"{letter}, action {action}, state {state}") if is_offered else ()
                )
            result.append(tuple(checked))
        return tuple(result)

    def row(self, written: WrittenRow, columns: Names, place: str) -> Row:
        if id(written) not in self._checked:
            checkpoint()
            row, total = checked_row(written, columns, place, self.given.is_rounded)
            if self.rescale and total != 1:
                self._checked[id(written)] = tuple((i, p / total) for i, p in row), total
            else:
                self._checked[id(written)] = row, None
        row, divisor = self._checked[id(written)]
        if divisor is not None:
            self.adjustments.append(Adjustment(place, divisor))
        return row


def checked_row(written: WrittenRow, columns: Names, place: str, is_rounded: bool) -> tuple[Row, Fraction]:
    """The row as written, and its sum, which is 1 unless the row holds rounded decimals."""
    row = tuple([(i, worth(p)) for i, p in written])
    for i, p in row:
        if not is_symbolic(p) and not 0 <= p.numerator <= p.denominator:
            raise InputError(f"{place} gives {columns.kind} {columns[i]} the probability {pretty(p)}, outside [0, 1]")
    total = mass(row)
    if total == 1:
        return row, total
    may_be_rounded = is_rounded or any(isinstance(p, Decimal) and p != 1 for _, p in written)
    if is_symbolic(total) or not may_be_rounded or abs(total - 1) > ROW_TOLERANCE:
        hint = "fractions such as 1/3 may be written exactly" if row else "no entry was given for it"
        raise RowSumError(f"{place} sums to {pretty(total)}, not 1; {hint}")
    return row, total
