"""Upper envelopes of integer vectors over the simplex: pruning, cross-sums and gaps.

Each operation is a series of contests (see `contest`). Its result is defined by exact inequalities
alone, so it is the same with or without floats, and whatever the workers.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from operator import add, itemgetter, mul, sub
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from exactpomdp.clock import checkpoint
from exactpomdp.geometry import line, workers
from exactpomdp.geometry.contest import Choice, Contest, Ruling, winners
from exactpomdp.geometry.lp import Game, maximin
from exactpomdp.rational import IntVector, Vector, normalised

if TYPE_CHECKING:
    from exactpomdp.geometry.filtered import Filter

# Float beliefs from which the filter starts its search, one for each vector. They never affect a result.
Hints: TypeAlias = Any

# Work is counted by `_cost`. The exact LP does LOAD_AFTER of it in about the time that Numba
# takes to import, and a task's worth in some hundredths of a second.
LOAD_AFTER = 1_500_000
_EXACT_TASK = 100_000
_FILTERED_TASK = 10_000_000
_TOO_SMALL_TO_PACK = 30


class Gap(NamedTuple):
    """The largest excess of one envelope over another, which may be negative."""

    amount: Fraction
    belief: Vector
    vector: int


def advantage(vector: IntVector, rivals: Sequence[IntVector]) -> Game:
    """The paper's witness program: the most by which `vector` beats all `rivals`, and where."""
    return maximin([tuple(map(sub, vector, rival)) for rival in rivals])


@dataclass
class Geometry:
    """`floats=False` leaves every contest to the exact LP; `hulls=False` does so for two states too."""

    floats: bool = True
    executor: Executor | None = None
    hulls: bool = True
    candidates: int = 0
    lp_calls: int = 0
    _work: int = 0

    def take_counts(self) -> tuple[int, int]:
        """The candidates and LP calls since the last time."""
        counts, self.candidates, self.lp_calls = (self.candidates, self.lp_calls), 0, 0
        return counts

    def prune(self, vectors: Sequence[IntVector], hints: Hints = None) -> list[int]:
        """Indices of the vectors that are strictly best somewhere, in lexicographic order of vectors.

        The first of equal vectors stands for them.
        """
        self.candidates += len(vectors)
        if len(vectors[0]) == 1:
            return [vectors.index(max(vectors))]
        if len(vectors[0]) == 2 and self.hulls:
            return line.prune(vectors)
        first = dict(zip(reversed(vectors), reversed(range(len(vectors)))))
        distinct = sorted(first)
        indices = [first[vector] for vector in distinct]
        if len(distinct) == 1:
            return indices
        everyone = range(len(distinct))
        judge = self._judge(Contest(distinct, [everyone]), len(distinct))
        won, _ = self._winners(judge, [()], everyone, None if hints is None else hints[indices])
        return [indices[i] for (i,) in won]

    def cross_sum(self, sets: Sequence[Sequence[IntVector]]) -> tuple[list[Choice], Hints]:
        """The ways to choose one vector from each pruned set whose sum is strictly best somewhere."""
        if len(sets[0][0]) == 2 and self.hulls:
            return self._cross_sum_of_hulls(sets), None
        order = sorted((k for k in range(len(sets)) if len(sets[k]) > 1), key=lambda k: len(sets[k]))
        if not order:
            return [(0,) * len(sets)], None
        contest = Contest.among([sets[k] for k in order])
        groups = contest.groups
        judge: Contest | Filter = contest
        won: list[Choice] = [(i,) for i in groups[0]]
        hints = None
        for group in groups[1:]:
            self.candidates += len(won) * len(group)
            if isinstance(judge, Contest):
                judge = self._judge(judge, len(won) * len(group))
            won, hints = self._winners(judge, won, group, hints)
        columns = [[0] * len(won)] * len(sets)
        for k, group, column in zip(order, groups, zip(*won)):
            columns[k] = [j - group.start for j in column]
        return list(zip(*columns)), hints

    def _cross_sum_of_hulls(self, sets: Sequence[Sequence[IntVector]]) -> list[Choice]:
        hull = sorted(range(len(sets[0])), key=sets[0].__getitem__)
        choices: list[Choice] = [(i,) for i in hull]
        total = [sets[0][i] for i in hull]
        for k, vectors in enumerate(sets[1:], 2):
            hull = sorted(range(len(vectors)), key=vectors.__getitem__)
            pairs = line.overlaps(total, [vectors[j] for j in hull])
            self.candidates += len(pairs)
            choices = [(*choices[i], hull[j]) for i, j in pairs]
            if k < len(sets):
                total = [tuple(map(add, total[i], vectors[hull[j]])) for i, j in pairs]
        return choices

    def exceeding(self, challengers: Sequence[IntVector], envelope: Sequence[IntVector]) -> list[int]:
        """Indices of the challengers that are strictly above the envelope somewhere."""
        if not challengers:
            return []
        size = len(envelope)
        judge = self._judge(Contest([*envelope, *challengers], [range(size)]), len(challengers))
        won, _ = self._winners(judge, [()], range(size, size + len(challengers)), None)
        return [i - size for (i,) in won]

    def largest_gap(self, upper: Sequence[IntVector], lower: Sequence[IntVector]) -> Gap:
        """max over beliefs of (the envelope of `upper` minus the envelope of `lower`)."""
        if len(upper[0]) == 2 and self.hulls:
            amount, belief, index = line.largest_gap(upper, lower)
            return Gap(amount, normalised(belief), index)
        # Solve one vector's program exactly, discard those that cannot beat it, and repeat.
        # A scrambled order halves the field each round on average, however the gaps are arranged.
        field = sorted(range(len(upper)), key=scramble)
        while True:
            index = field.pop()
            self.lp_calls += 1
            amount, belief, _ = advantage(upper[index], lower)
            p, q = amount.numerator, amount.denominator
            raised = [tuple([q * x + p for x in vector]) for vector in lower]
            rest = [tuple([q * x for x in upper[i]]) for i in field]
            field = [field[k] for k in self.exceeding(rest, raised)]
            if not field:
                return Gap(amount, normalised(belief), index)

    def losers(self, contest: Contest, parents: Sequence[Choice], entrants: range) -> list[Choice]:
        """The extensions of each parent by each entrant that win nowhere."""
        won = set(self._winners(self._judge(contest, len(parents) * len(entrants)), parents, entrants, None)[0])
        return [choice for parent in parents for j in entrants if (choice := (*parent, j)) not in won]

    def rulings(self, contest: Contest, choices: Sequence[Choice]) -> list[Ruling]:
        """A belief or a mixture for each choice: the evidence that certificates need."""
        judge = self._judge(contest, len(choices)) if choices else contest
        if isinstance(judge, Contest):
            return [contest.rule(choice) for choice in choices]
        parts = ((choices[k : k + 256],) for k in range(0, len(choices), 256))
        return list(chain.from_iterable(workers.run(None, judge.rulings, parts)))

    def _judge(self, contest: Contest, questions: int) -> "Contest | Filter":
        """The filter, once the work so far has paid for loading it."""
        checkpoint()
        self._work += questions * _cost(contest)
        entries = questions * len(contest.vectors) * len(contest.vectors[0])
        worth_loading = workers.filter_is_loaded() or self._work > LOAD_AFTER
        if not (self.floats and worth_loading and entries > _TOO_SMALL_TO_PACK):
            return contest
        workers.load_filter()
        from exactpomdp.geometry.filtered import Filter

        return Filter(contest)

    def _winners(
        self, judge: "Contest | Filter", parents: Sequence[Choice], entrants: range, hints: Hints
    ) -> tuple[list[Choice], Hints]:
        contest = judge if isinstance(judge, Contest) else judge.contest
        per_task = max(1, (_EXACT_TASK if judge is contest else _FILTERED_TASK) // _cost(contest))
        questions = len(parents) * len(entrants)
        self.lp_calls += questions
        executor = self.executor if questions > per_task else None
        # Larger tasks spend less of their time under the interpreter lock, while there are enough to share.
        per_task *= min(max(questions // (16 * per_task), 1), 8) if judge is not contest else 1
        blocks = _blocks(len(parents), len(entrants), per_task)
        if isinstance(judge, Contest):
            calls = ((judge, parents[rows], entrants[columns]) for rows, columns in blocks)
            return list(chain.from_iterable(workers.run(executor, winners, calls))), None
        tasks = (
            (
                parents[rows],
                entrants[columns],
                None if hints is None else hints[rows if parents[0] else columns],
            )
            for rows, columns in blocks
        )
        results = list(workers.run(executor, judge.winners, tasks))
        won = list(chain.from_iterable(map(itemgetter(0), results)))
        return won, join_hints([(len(choices), found) for choices, found in results])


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
    """The hints of several sets laid end to end. Each part is a set's size and its hints, if any."""
    known = [hints for _, hints in parts if hints is not None]
    if not known:
        return None
    import numpy as np

    return np.concatenate([np.ones((size, known[0].shape[1])) if h is None else h for size, h in parts])


def scramble(index: int) -> int:
    """A sort key that spreads neighbouring indices apart (Fibonacci hashing)."""
    return index * 0x9E3779B9 % 2**32


def best_at(vectors: Sequence[IntVector], weights: Sequence[int]) -> int:
    """The best vector at a belief. The lexicographically largest of ties is strictly best nearby."""
    return max(range(len(vectors)), key=lambda i: (sum(map(mul, vectors[i], weights)), vectors[i], -i))
