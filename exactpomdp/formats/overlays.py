"""A table of probabilities that is written in statements with wildcards, of which the later ones win.

No wildcard is expanded. Rows to which the same statements apply are worked out once, and shared.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count

from exactpomdp.clock import checkpoint, timely
from exactpomdp.errors import TooLargeError
from exactpomdp.model.specification import check_entries
from exactpomdp.model.tables import WrittenRow
from exactpomdp.rational import Spelled

MAX_CELLS_WRITTEN = 20_000_000


def nonzero(entries: Iterable[tuple[int, Spelled]]) -> WrittenRow:
    return tuple([(i, p) for i, p in entries if p])


@dataclass(eq=False)
class _Overlay:
    """All that was said under one pattern of action and state, with the time at which each part was said."""

    rows: Sequence[WrittenRow] = ((),)  # one row for all states, or one for each
    rows_time: int = -1
    cells: dict[int, tuple[int, Spelled]] = field(default_factory=dict)


class OverlaidTable:
    """None in place of an action or a state stands for every one."""

    def __init__(self, action_count: int, state_count: int) -> None:
        self._actions, self._states = range(action_count), range(state_count)
        self._overlays: dict[tuple[int | None, int | None], _Overlay] = {}
        self._times = count()
        self._cells_written = 0

    def count_cells(self, cells: int) -> None:
        self._cells_written += cells
        if self._cells_written > MAX_CELLS_WRITTEN:
            raise TooLargeError(f"wildcards write more than the limit of {MAX_CELLS_WRITTEN:,} cells")

    def set_rows(self, a: int | None, s: int | None, rows: Sequence[WrittenRow]) -> None:
        self._overlays[a, s] = _Overlay(rows, next(self._times))

    def set_cell(self, a: int | None, s: int | None, column: int, p: Spelled) -> None:
        if (a, s) not in self._overlays:
            self._overlays[a, s] = _Overlay()
        self._overlays[a, s].cells[column] = next(self._times), p

    def rows(self) -> list[list[WrittenRow]]:
        known: dict[tuple[object, ...], WrittenRow] = {}
        table, entries = [], 0
        for a in self._actions:
            for_all_states = self._matching((None, None), (a, None))
            rows = []
            for s in timely(self._states):
                overlays = for_all_states + self._matching((None, s), (a, s))
                key = (*overlays, s if any(len(overlay.rows) > 1 for overlay in overlays) else None)
                if key not in known:
                    known[key] = self._resolved(overlays, s)
                rows.append(known[key])
                entries += len(known[key])
                check_entries(entries)
            table.append(rows)
            checkpoint()
        return table

    def _matching(self, *patterns: tuple[int | None, int | None]) -> list[_Overlay]:
        return [self._overlays[pattern] for pattern in patterns if pattern in self._overlays]

    def _resolved(self, overlays: list[_Overlay], s: int) -> WrittenRow:
        latest = max(overlays, key=lambda overlay: overlay.rows_time, default=_Overlay())
        base = latest.rows[s if len(latest.rows) > 1 else 0]
        later_cells = []
        for overlay in overlays:
            self.count_cells(len(overlay.cells))
            later_cells += [(time, i, p) for i, (time, p) in overlay.cells.items() if time > latest.rows_time]
        if not later_cells:
            return base
        row = dict(base)
        for _, i, p in sorted(later_cells):
            row[i] = p
        return nonzero(sorted(row.items()))
