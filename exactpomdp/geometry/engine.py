"""Upper envelopes of integer vectors over the simplex: pruning, cross-sums and gaps.

Each operation is a series of contests (see `contest`). Its result is defined by exact inequalities
alone, so it is the same with or without floats, and whatever the workers.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from fractions import Fraction
from operator import mul, sub
from typing import NamedTuple

from exactpomdp.clock import timely
from exactpomdp.geometry import line
from exactpomdp.geometry.contest import Choice, Contest, Ruling
from exactpomdp.geometry.lp import Game, maximin
from exactpomdp.geometry.scheduling import Hints, Judge, Scheduler, Winners
from exactpomdp.rational import IntVector, Vector, normalised


class Gap(NamedTuple):
    """The most by which one envelope exceeds another, which may be negative; where; and with which vector."""

    amount: Fraction
    belief: Vector
    vector: int


class Effort(NamedTuple):
    """How many vectors were considered, and how many linear programs were asked."""

    candidates: int = 0
    lp_calls: int = 0


def advantage(vector: IntVector, rivals: Sequence[IntVector]) -> Game:
    """The paper's witness program: the most by which `vector` beats all `rivals`, and where."""
    return maximin([tuple(map(sub, vector, rival)) for rival in timely(rivals)])


class Geometry:
    """`floats=False` leaves every contest to the exact LP; `hulls=False` does so for two states too."""

    def __init__(self, floats: bool = True, executor: Executor | None = None, hulls: bool = True) -> None:
        self._scheduler = Scheduler(floats, executor)
        self._hulls = hulls
        self.candidates = 0
        self.lp_calls = 0

    def take_effort(self) -> Effort:
        """The effort since the last time that it was taken."""
        effort = Effort(self.candidates, self.lp_calls)
        self.candidates = self.lp_calls = 0
        return effort

    def expect_repeats(self, count: int) -> None:
        """Say that work like the coming will be asked for so many times, so that the filter can load sooner."""
        self._scheduler.expect_repeats(count)

    def _is_line(self, vector: IntVector) -> bool:
        return self._hulls and len(vector) == 2

    def _winners(self, judge: Judge, parents: Sequence[Choice], entrants: range, hints: Hints = None) -> Winners:
        self.lp_calls += len(parents) * len(entrants)
        return self._scheduler.winners(judge, parents, entrants, hints)

    def prune(self, vectors: Sequence[IntVector]) -> list[int]:
        """Indices of the vectors that are strictly best somewhere, in lexicographic order of vectors.

        The first of equal vectors stands for them.
        """
        if len(vectors[0]) == 1:
            self.candidates += len(vectors)
            return [vectors.index(max(vectors))]
        if self._is_line(vectors[0]):
            self.candidates += len(vectors)
            return line.prune(vectors)
        return [group[0] for group in self.prune_with_repeats(vectors)]

    def prune_with_repeats(self, vectors: Sequence[IntVector], hints: Hints = None) -> list[list[int]]:
        """As `prune`, but with all the indices of each vector that stays."""
        self.candidates += len(vectors)
        groups = group_equal(vectors)
        if len(groups) == 1 or len(vectors[0]) == 1:
            return groups[-1:]
        firsts = [group[0] for group in groups]
        distinct = [vectors[i] for i in firsts]
        if self._is_line(vectors[0]):
            return [groups[k] for k in line.prune(distinct)]
        everyone = range(len(distinct))
        judge = self._scheduler.judge(Contest(distinct, [everyone]), len(distinct))
        won = self._winners(judge, [()], everyone, None if hints is None else hints[firsts])
        return [groups[k] for (k,) in won.choices]

    def cross_sum(self, sets: Sequence[Sequence[IntVector]]) -> Winners:
        """The ways to choose one vector from each pruned set whose sum is strictly best somewhere."""
        if not sets:
            return Winners([()], None)
        if self._is_line(sets[0][0]):
            choices = line.cross_sum(sets)
            if len(sets) > 1:
                self.candidates += len(choices)
            return Winners(choices, None)
        # Small sets come first, so that few choices are carried along.
        order = sorted(range(len(sets)), key=lambda k: len(sets[k]))
        contest = Contest.among([sets[k] for k in order])
        first, *later = contest.groups
        judge: Judge = contest
        won = Winners([(i,) for i in first], None)
        for group in later:
            questions = len(won.choices) * len(group)
            self.candidates += questions
            if judge is contest:
                judge = self._scheduler.judge(contest, questions)
            won = self._winners(judge, won.choices, group, won.hints)
        picks: list[Sequence[int]] = [()] * len(sets)
        for k, group, column in zip(order, contest.groups, zip(*won.choices)):
            picks[k] = [j - group.start for j in column]
        return Winners(list(zip(*picks)), won.hints)

    def exceeding(self, challengers: Sequence[IntVector], envelope: Sequence[IntVector]) -> list[int]:
        """Indices of the challengers that are strictly above the envelope somewhere."""
        if not challengers:
            return []
        size = len(envelope)
        judge = self._scheduler.judge(Contest([*envelope, *challengers], [range(size)]), len(challengers))
        won = self._winners(judge, [()], range(size, size + len(challengers)))
        return [i - size for (i,) in won.choices]

    def largest_gap(self, upper: Sequence[IntVector], lower: Sequence[IntVector]) -> Gap:
        """max over beliefs of (the envelope of `upper` minus the envelope of `lower`)."""
        if self._is_line(upper[0]):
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
            if field:
                raised = [tuple([q * x + p for x in vector]) for vector in timely(lower)]
                rest = [tuple([q * x for x in upper[i]]) for i in timely(field)]
                field = [field[k] for k in self.exceeding(rest, raised)]
            if not field:
                return Gap(amount, normalised(belief), index)

    def losers(self, contest: Contest, parents: Sequence[Choice], entrants: range) -> list[Choice]:
        """The extensions of each parent by each entrant that win nowhere."""
        judge = self._scheduler.judge(contest, len(parents) * len(entrants))
        won = set(self._winners(judge, parents, entrants).choices)
        extensions = [(*parent, j) for parent in parents for j in entrants]
        return [choice for choice in extensions if choice not in won]

    def rulings(self, contest: Contest, choices: Sequence[Choice]) -> list[Ruling]:
        """A belief or a mixture for each choice: the evidence that certificates need."""
        return self._scheduler.rulings(contest, choices)


def group_equal(vectors: Sequence[IntVector]) -> list[list[int]]:
    """The indices of each distinct vector, in lexicographic order of vectors. Long integers are slow to hash."""
    groups: list[list[int]] = []
    last = None
    for i in sorted(range(len(vectors)), key=vectors.__getitem__):
        if vectors[i] == last:
            groups[-1].append(i)
        else:
            groups.append([i])
            last = vectors[i]
    return groups


def scramble(index: int) -> int:
    """A sort key that spreads neighbouring indices apart (Fibonacci hashing)."""
    return index * 0x9E3779B9 % 2**32


def best_at(vectors: Sequence[IntVector], weights: Sequence[int]) -> int:
    """The best vector at a belief. The lexicographically largest of ties is strictly best nearby."""

    def rank(i: int) -> tuple[int, IntVector]:
        return sum(map(mul, vectors[i], weights)), vectors[i]

    return max(range(len(vectors)), key=rank)
