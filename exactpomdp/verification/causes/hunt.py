"""What the whole search shares: solving the problem with a mistake built in, and asking whether the output fits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, TypeAlias

from exactpomdp import clock
from exactpomdp.geometry import Geometry
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.model.objective import Finite, Objective, usual_terminal
from exactpomdp.rational import ZERO, Bounds, Vector
from exactpomdp.solvers.exact import finite
from exactpomdp.values.stage import Stage
from exactpomdp.verification.options import EQUAL
from exactpomdp.verification.oracle import Oracle, rough_reference
from exactpomdp.verification.outputs.answers import QValues, Values
from exactpomdp.verification.outputs.base import Output
from exactpomdp.verification.outputs.vectors import Vectors
from exactpomdp.verification.reference import Problem, Reference
from exactpomdp.verification.report import Cause
from exactpomdp.verification.terms import Terms

# Gives the choices of a policy at the beliefs that would test it against this reference.
Ask: TypeAlias = Callable[[Reference], Output]

# An output that only just fails is within the tolerance of many problems. So a fit must remove most of its error.
SHARE_LEFT = Fraction(1, 20)


@dataclass(frozen=True)
class Suspect:
    """One mistake: the problem that it leads a solver to solve, and the output with any wrong layout undone."""

    cause: Cause | None  # None stands for no mistake in the problem or the layout
    problem: Problem
    output: Output
    reference: Reference | None = None  # the problem's answer, if it is at hand
    compounds_discount: bool = False


class Fit(NamedTuple):
    """Faults that together reproduce the output. `misfit` is the error that they leave."""

    causes: tuple[Cause, ...]
    misfit: Fraction
    is_loose: bool = False  # it shows only that the vectors could have come about so
    missing_vectors: tuple[Vector, ...] = ()


class _RuledOutError(Exception):
    """Bounds already show that an altered problem does not fit."""


def unlabelled(output: Output) -> Output:
    """The values alone, whichever actions they belong to. A policy stays as it is."""
    if isinstance(output, Vectors) and output.has_actions:
        return output.without_actions()
    if isinstance(output, QValues):
        best = [value for value in map(max, output.answers) if isinstance(value, Fraction)]
        if len(best) == len(output.answers):
            return Values(output.points, tuple(best), output.is_whole)
    return output


class Hunt:
    def __init__(self, output: Output, reference: Reference, terms: Terms, ask: Ask | None = None) -> None:
        self.ask = ask
        self.output = output
        self.values = unlabelled(output)
        self.reference = reference
        self.problem = reference.problem
        # At the start alone, some discount or horizon would fit almost any vectors by chance.
        terms = replace(terms, scope=output.scope, looks_elsewhere=False)
        self.claimed_terms = terms
        # A mere bound would fit almost anything, so to fit is to be equal, unless a gap holds the bound close.
        self.terms = terms if terms.has_gap else replace(terms, claim=EQUAL)
        self.is_complete = True

    @property
    def no_mistake(self) -> Suspect:
        return Suspect(None, self.problem, self.output, self.reference)

    def altered(self, cause: Cause, dynamics: Dynamics, objective: Objective | None = None) -> Suspect:
        return Suspect(cause, Problem(self.problem.model, dynamics, objective or self.problem.objective), self.output)

    def is_altered(self, problem: Problem) -> bool:
        """Whether a mistake leads to another problem, and one that has an answer."""
        if not problem.objective.is_defined_for(problem.dynamics):
            return False
        is_same_objective = problem.objective == self.problem.objective
        return not (is_same_objective and problem.dynamics.is_same_problem(self.problem.dynamics))

    def first_stage(self, objective: Objective) -> Stage:
        if not isinstance(objective, Finite):
            objective = Finite(0, (usual_terminal(self.problem.model),))
        return finite.first_stage(objective, Geometry())

    # Solving

    def solved(self, problem: Problem, output: Output) -> Reference:
        """Closely enough to judge the output's values, if there is time."""
        values = unlabelled(output)
        return Oracle(problem).reference(lambda found: values.verdict(found, self.terms) != "undecided")

    def solved_if_it_may_fit(self, suspect: Suspect) -> Reference | None:
        """It gives up as soon as bounds show that the values do not fit."""
        problem, output = suspect.problem, suspect.output
        values, horizon = unlabelled(output), problem.objective.horizon
        known = suspect.reference
        if known is not None and (known.is_exact or horizon is not None):
            return known

        def is_enough(reference: Reference) -> bool:
            verdict = values.verdict(reference, self.terms)
            if verdict == "fail":
                raise _RuledOutError
            return verdict == "pass" and (values is output or output.verdict(reference, self.terms) != "undecided")

        try:
            if known is not None and is_enough(known):
                return known
            if horizon:
                is_enough(rough_reference(problem, self.first_stage(problem.objective), horizon))
            return Oracle(problem).reference(is_enough, seed=output.seed)
        except _RuledOutError:
            return None

    # Comparing

    def fits(self, reference: Reference, output: Output) -> bool:
        """Whether the output, or a changed copy of it, passes against this reference."""
        clock.checkpoint()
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

    def distance(self, reference: Reference, values: Output) -> Bounds | None:
        """The largest error that counts against these values. None if it is infinite."""
        measured = values.measure(reference)
        below = measured.below_at_start if self.terms.has_gap or self.terms.is_at_start else measured.below
        if below is None or measured.above is None:
            return None
        return Bounds(*map(max, below.bounds, measured.above.bounds))

    @cached_property
    def has_wrong_values(self) -> bool:
        return self.values.verdict(self.reference, self.terms) == "fail"

    @cached_property
    def error(self) -> Bounds | None:
        """What a cause must explain. None if the values are right, or infinitely wrong."""
        return self.distance(self.reference, self.values) if self.has_wrong_values else None

    @property
    def largest_misfit(self) -> Fraction | None:
        """The most error that a fit may leave. None if the tolerance is the only limit."""
        return None if self.error is None else SHARE_LEFT * self.error.upper

    def misfit(self, reference: Reference, values: Output) -> Fraction | None:
        """The error that is left against this reference, or None if the values do not fit it."""
        if not self.fits(reference, values):
            return None
        error = self.distance(reference, values)
        left = ZERO if error is None else error.lower
        return left if self.largest_misfit is None or left <= self.largest_misfit else None
