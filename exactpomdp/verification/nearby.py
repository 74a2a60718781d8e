"""Bounds at the few beliefs that matter to an output, where the whole value function is out of reach.

The search starts from the output itself, which is only a hint.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from exactpomdp.model.belief import Belief
from exactpomdp.model.objective import Finite
from exactpomdp.solvers.point_based import loading
from exactpomdp.solvers.point_based.loading import Hint
from exactpomdp.values.proved_bounds import digits_to_tell_apart
from exactpomdp.verification.reference import Enclosure, Problem, Reference

if TYPE_CHECKING:
    pass

# For each belief at which nothing more is seen before acting, the actions whose Q-values matter too.
Questions = Mapping[Belief, Sequence[int]]


def can_search(problem: Problem) -> bool:
    objective = problem.objective
    if isinstance(objective, Finite) and not (objective.horizon > 0 and objective.ends_in_zero):
        return False
    return loading.is_within_limit(problem.dynamics, objective.horizon)


def _pairs(questions: Questions, first: int = 0) -> list[tuple[int, int]]:
    return [(i, a) for i, actions in enumerate(questions.values(), first) for a in actions]


class PointOracle:
    """Adds enclosures to a reference. The search must have been loaded."""

    def __init__(self, base: Reference, questions: Questions, progress: Callable[[str], None] | None) -> None:
        from exactpomdp.solvers.point_based.search import Search

        problem, self._progress = base.problem, progress
        self._beliefs, self._first_open = list(questions), 0
        self.search: Search = Search(problem.dynamics, problem.objective.horizon, self._beliefs, _pairs(questions))
        self.reference = replace(base, pinned={})
        self._enclose()

    def _enclose(self) -> Reference:
        found = dict(self.reference.enclosures)
        for i in range(self._first_open, len(self._beliefs)):
            found[self._beliefs[i]] = Enclosure(self.search.findings, i)
        self.reference = replace(self.reference, enclosures=found, can_enclose_closer=not self.search.is_finished)
        if self._progress:
            optimum = self.reference.at_start.value
            self._progress(f"the optimum is {optimum.describe(digits_to_tell_apart(*optimum))}")
        return self.reference

    @property
    def hint(self) -> Hint:
        """For the same questions under another reading of the model."""
        findings, roots = (
            self.reference.enclosures[self._beliefs[0]].findings,
            range(self._first_open or len(self._beliefs)),
        )
        return Hint(policy=findings.policy_proof(roots), points=findings.point_proof(roots))

    def references(self, hint: Hint, will_write: bool) -> Iterator[Reference]:
        """Ever closer ones, until just before the time limit."""
        self.search.take(hint)
        yield self._enclose()
        for _ in self.search.rounds(will_write=will_write):
            yield self._enclose()

    def turn_to(self, questions: Questions) -> None:
        """Keep the enclosures so far as they are, and work on these beliefs, which the search itself has suggested."""
        self._first_open = len(self._beliefs)
        self._beliefs += questions
        self.search.turn_to(list(questions), _pairs(questions, self._first_open))
        self.reference = replace(self._enclose(), suspects=tuple(questions))
