"""What all tests for a cause share: solving an altered problem, and asking whether the output fits it."""

from dataclasses import replace
from functools import cached_property

from exactpomdp import clock
from exactpomdp.geometry import Geometry
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.model.objective import Finite, Objective, usual_terminal
from exactpomdp.rational import Vector
from exactpomdp.solvers.exact import finite
from exactpomdp.values.stage import Stage
from exactpomdp.verification.options import EQUAL
from exactpomdp.verification.oracle import Oracle, rough_reference
from exactpomdp.verification.outputs.base import Output
from exactpomdp.verification.reference import Problem, Reference
from exactpomdp.verification.terms import Terms


class _RuledOutError(Exception):
    """Bounds already show that an altered problem does not fit."""


class Hunt:
    def __init__(self, output: Output, reference: Reference, terms: Terms) -> None:
        self.output = output
        self.reference = reference
        self.problem = reference.problem
        # At the start alone, some discount or horizon would fit almost any vectors by chance.
        terms = replace(terms, scope=output.scope, looks_elsewhere=False)
        self.claimed_terms = terms
        # A mere bound would fit almost anything, so to fit is to be equal, unless a gap holds the bound close.
        self.terms = terms if terms.has_gap else replace(terms, claim=EQUAL)
        self.missing_vectors: tuple[Vector, ...] = ()
        self.is_complete = True

    @cached_property
    def first_stage(self) -> Stage:
        objective = self.problem.objective
        if not isinstance(objective, Finite):
            objective = Finite(0, (usual_terminal(self.problem.model),))
        return finite.first_stage(objective, Geometry())

    def fits(self, reference: Reference, output: Output | None = None) -> bool:
        """Whether the output, or a changed copy of it, passes against this reference."""
        clock.checkpoint()
        if output is None:
            output = self.output
        if not output.is_telling(reference) or self._is_far_at_start(reference, output):
            return False
        verdict = output.verdict(reference, self.terms)
        if verdict == "undecided":
            self.is_complete = False
        return verdict == "pass"

    def _is_far_at_start(self, reference: Reference, output: Output) -> bool:
        """A quick test that most wrong guesses fail."""
        given = output.known_value(self.problem.start)
        if self.problem.model.seen or given is None or self.terms.has_gap or output.own_thresholds:
            return False
        lower, upper = reference.at_start.value
        # Entry by entry, the relative tolerance and its floor can add up.
        room = 3 * self.terms.tolerance_for(reference).at(reference.at_start).upper
        return not lower - room <= given <= upper + room

    def solved(self, dynamics: Dynamics, objective: Objective) -> Reference | None:
        """None if that problem has no answer."""
        if not objective.is_defined_for(dynamics):
            return None
        oracle = Oracle(Problem(self.problem.model, dynamics, objective))
        return oracle.reference(lambda found: self.output.verdict(found, self.terms) != "undecided")

    def fits_problem(self, dynamics: Dynamics, objective: Objective) -> bool:
        """It gives up as soon as bounds rule the problem out."""
        if not objective.is_defined_for(dynamics):
            return False
        problem = Problem(self.problem.model, dynamics, objective)

        def is_enough(reference: Reference) -> bool:
            verdict = self.output.verdict(reference, self.terms)
            if verdict == "fail":
                raise _RuledOutError
            return verdict == "pass"

        try:
            if isinstance(objective, Finite) and objective.horizon > 0:
                is_enough(rough_reference(problem, self.first_stage, objective.horizon))
            return self.fits(Oracle(problem).reference(is_enough, seed=self.output.seed))
        except _RuledOutError:
            return False

    def if_altered_problem_fits(self, dynamics: Dynamics, message: str) -> str | None:
        if dynamics.is_same_problem(self.problem.dynamics):
            return None
        return message if self.fits_problem(dynamics, self.problem.objective) else None
