"""Who decides a contest's questions: the exact LP or the float filter, here or on workers.

Nothing in this file can change an answer.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from exactpomdp.clock import checkpoint
from exactpomdp.geometry import workers
from exactpomdp.geometry.contest import Choice, Contest, Ruling
from exactpomdp.geometry.filter import loading

if TYPE_CHECKING:
    from exactpomdp.geometry.filter.arrays import Filter
    from exactpomdp.geometry.filter.compiling import Floats

# Float beliefs from which the filter starts its search, one for each vector.
Hints: TypeAlias = "Floats | None"
Judge: TypeAlias = "Contest | Filter"

# Work is counted by `_cost`. The exact LP does LOAD_AFTER of it in about the time that Numba
# takes to import, and a task's worth in some hundredths of a second.
LOAD_AFTER = 1_500_000
_MOST_REPEATS_FORESEEN = 20
_EXACT_TASK = 100_000
_FILTERED_TASK = 10_000_000
_RULINGS_TASK = 256
_TOO_SMALL_TO_PACK = 30
# The filter's tables are states by states, while the exact LP stores no more lines than there are vectors.
_MOST_STATES = 2000
_MOST_STATES_PER_VECTOR = 50


class Winners(NamedTuple):
    choices: list[Choice]
    hints: Hints


@dataclass
class Scheduler:
    floats: bool = True
    executor: Executor | None = None
    _earlier_work: int = 0
    _work: int = 0
    _repeats: int = 1

    def expect_repeats(self, count: int) -> None:
        self._earlier_work += self._work
        self._work, self._repeats = 0, min(count, _MOST_REPEATS_FORESEEN)

    def judge(self, contest: Contest, questions: int) -> Judge:
        """The filter, once the work that is done or foreseen would pay for loading it."""
        checkpoint()
        width = len(contest.vectors[0])
        is_small = questions * len(contest.vectors) * width <= _TOO_SMALL_TO_PACK
        if not self.floats or width > min(_MOST_STATES, _MOST_STATES_PER_VECTOR * len(contest.vectors)):
            return contest
        self._work += questions * _cost(contest)
        is_worth_loading = self._earlier_work + self._work * self._repeats > LOAD_AFTER or loading.FILTER.has_been_tried
        if is_small or not is_worth_loading or not loading.FILTER.load():
            return contest
        from exactpomdp.geometry.filter.arrays import Filter

        return Filter(contest)

    def winners(self, judge: Judge, parents: Sequence[Choice], entrants: range, hints: Hints = None) -> Winners:
        """Extend each parent by each entrant, and keep the choices that win somewhere.

        There is a hint for each parent, or for each entrant if the one parent is empty.
        """
        if isinstance(judge, Contest):
            return Winners(self._exact_winners(judge, parents, entrants), None)
        questions = len(parents) * len(entrants)
        per_task = max(1, _FILTERED_TASK // _cost(judge.contest))
        executor = self.executor if questions > per_task else None
        # Larger tasks spend less of their time under the interpreter lock, while there are enough to share.
        per_task *= min(max(questions // (16 * per_task), 1), 8)
        tasks = []
        for rows, columns in _blocks(len(parents), len(entrants), per_task):
            own_hints = None if hints is None else hints[rows if parents[0] else columns]
            tasks.append(partial(judge.winners, parents[rows], entrants[columns], own_hints))
        results = list(workers.run(executor, tasks))
        choices = [choice for won, _ in results for choice in won]
        return Winners(choices, join_hints([(len(won), found) for won, found in results]))

    def _exact_winners(self, contest: Contest, parents: Sequence[Choice], entrants: range) -> list[Choice]:
        per_task = max(1, _EXACT_TASK // _cost(contest))
        executor = self.executor if len(parents) * len(entrants) > per_task else None
        blocks = _blocks(len(parents), len(entrants), per_task)
        tasks = (partial(contest.winners, parents[rows], entrants[columns]) for rows, columns in blocks)
        return [choice for won in workers.run(executor, tasks) for choice in won]

    def rulings(self, contest: Contest, choices: Sequence[Choice]) -> list[Ruling]:
        if not choices:
            return []
        judge = self.judge(contest, len(choices))
        starts = range(0, len(choices), _RULINGS_TASK)
        tasks = (partial(judge.rulings, choices[k : k + _RULINGS_TASK]) for k in starts)
        return [ruling for rulings in workers.run(None, tasks) for ruling in rulings]


def _cost(contest: Contest) -> int:
    """The rough work of one program: scanning its rows, pivoting, and a fixed overhead."""
    n = len(contest.vectors[0])
    return n * (len(contest.vectors) + 10 * n + 100)


def _blocks(rows: int, columns: int, size: int) -> Iterator[tuple[slice, slice]]:
    """Tile a table, in reading order, with blocks of at most `size` cells."""
    height = max(1, size // columns)
    for top in range(0, rows, height):
        for left in range(0, columns, size):
            yield slice(top, top + height), slice(left, left + size)


def join_hints(parts: Sequence[tuple[int, Hints]]) -> Hints:
    """The hints of several sets laid end to end. Each part is a set's size and its hints, if it has any."""
    known = [hints for _, hints in parts if hints is not None]
    if not known:
        return None
    if len(parts) == 1:
        return known[0]
    from exactpomdp.geometry.filter import arrays

    return arrays.join_hints(parts, known[0].shape[1])
