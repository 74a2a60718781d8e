"""Bounds at the few beliefs that matter to an output, where the whole value function is out of reach."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from exactpomdp.model.belief import Belief
from exactpomdp.model.objective import Finite, usual_terminal
from exactpomdp.rational import Bounds
from exactpomdp.solvers.point_based import loading
from exactpomdp.solvers.point_based.loading import Hint
from exactpomdp.values.proved_bounds import digits_to_tell_apart
from exactpomdp.values.sheets import Sheet
from exactpomdp.verification.reference import Enclosure, Problem, Reference

# For each belief at which nothing more is seen before acting, the actions whose Q-values matter too.
Questions: TypeAlias = Mapping[Belief, Sequence[int]]


def can_search(problem: Problem) -> bool:
    objective = problem.objective
    if isinstance(objective, Finite):
        has_own_terminal = set(objective.terminal) != {usual_terminal(problem.model)}
        if objective.horizon == 0 or has_own_terminal:
            return False
    return loading.is_within_limit(problem.dynamics, objective.horizon)


def _pairs(questions: Questions, first: int = 0) -> list[tuple[int, int]]:
    return [(i, a) for i, actions in enumerate(questions.values(), first) for a in actions]


class PointOracle:
    """Adds enclosures to a reference. The search must have been loaded."""

    def __init__(self, base: Reference, questions: Questions, progress: Callable[[str], None] | None) -> None:
        from exactpomdp.solvers.point_based.search import Search

        problem, self._progress = base.problem, progress
        self._beliefs, self._first_roots = list(questions), range(len(questions))
        self._paying = problem.model.paying_states
        dynamics = problem.dynamics.paying_on_arrival(self._paying)
        self.search: Search = Search(dynamics, problem.objective.horizon, list(questions), _pairs(questions))
        self._first_findings = self.search.findings
        self.reference = base
        self._enclose()

    def _enclose(self) -> Reference:
        """Once suspects share the effort, the first questions keep their closest bounds so far."""
        latest = self.search.findings
        old, new = (Bounds.total(list(map(found.at, self._first_roots))) for found in (self._first_findings, latest))
        if len(self._beliefs) == len(self._first_roots) or (new.lower >= old.lower and new.upper <= old.upper):
            self._first_findings = latest
        enclosures = {}
        for i, belief in enumerate(self._beliefs):
            findings = self._first_findings if i in self._first_roots else latest
            enclosures[belief] = Enclosure(findings, i, belief.mass_on(self._paying))
        self.reference = replace(self.reference, enclosures=enclosures, can_enclose_closer=not self.search.is_finished)
        if self._progress:
            optimum = self.reference.at_start.value
            self._progress(f"the optimum is {optimum.describe(digits_to_tell_apart(*optimum))}")
        return self.reference

    @property
    def hint(self) -> Hint:
        """For the same questions under another reading of the model."""
        findings, roots = self._first_findings, self._first_roots
        return Hint(policy=findings.policy_proof(roots), points=findings.point_proof(roots))

    def take(self, hint: Hint) -> None:
        self.search.take(hint)
        self._enclose()

    def references(self, will_write: bool) -> Iterator[Reference]:
        """The present one, and then ever closer ones until just before the time limit."""
        yield self.reference
        for _ in self.search.rounds(will_write=will_write):
            yield self._enclose()

    def suspects(self, sheets: Sequence[Sheet], may_be_high: bool, may_be_low: bool) -> list[tuple[float, Belief]]:
        """Beliefs at which these vectors may be false. The search counts only arrivals in a goal, and so must they."""
        lowered = []
        for sheet in sheets:
            places = {k for k, s in enumerate(sheet.states) if s in self._paying}
            lowered.append(Sheet(sheet.states, sheet.vectors.raised_on(places, -1), sheet.actions))
        return self.search.suspects(lowered, may_be_high, may_be_low)

    def add_suspects(self, questions: Questions) -> None:
        """These beliefs must come from the search itself."""
        self.search.turn_to(list(questions), _pairs(questions, len(self._beliefs)))
        self._beliefs += questions
        self.reference = replace(self._enclose(), suspects=(*self.reference.suspects, *questions))
