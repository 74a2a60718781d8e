"""A controller, which is judged by its exact value at the start belief."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import ClassVar, Self

from exactpomdp.errors import InputError
from exactpomdp.policy import evaluation
from exactpomdp.policy.plan import Plan
from exactpomdp.rational import ZERO, Bounds
from exactpomdp.values.gaps import BoundedGap
from exactpomdp.values.vectors import VectorSet
from exactpomdp.verification.options import Options
from exactpomdp.verification.outputs.base import Criterion, Measurements, Output
from exactpomdp.verification.reference import Problem, Reference
from exactpomdp.verification.report import Failure, PolicyValue, Scope
from exactpomdp.verification.terms import Terms


@dataclass(frozen=True)
class Graph(Output):
    noun: ClassVar[str] = "a plan graph"
    scope: ClassVar[Scope] = "start"
    is_policy: ClassVar[bool] = True

    plans: tuple[Plan, ...]
    start: int | None
    # A graph is judged against many references to one problem, and its value is the same for all.
    _evaluated: list[tuple[Problem, VectorSet]] = field(default_factory=list, init=False, compare=False)

    def terms(self, options: Options) -> Terms:
        if options.terminal is not None:
            raise InputError("a plan graph is judged without terminal values")
        return super().terms(options)

    def _vectors(self, problem: Problem) -> VectorSet:
        if not (self._evaluated and self._evaluated[0][0] is problem):
            vectors = VectorSet.of(evaluation.node_vectors(problem.dynamics, self.plans, problem.objective))
            self._evaluated[:] = [(problem, vectors)]
        return self._evaluated[0][1]

    def _run(self, reference: Reference) -> tuple[int, Fraction, Bounds]:
        """The node at which a run begins, what the run is worth, and how far that is below the optimum."""
        vectors, start = self._vectors(reference.problem), reference.problem.start
        first = vectors.best(start)[0] if self.start is None else self.start
        value = vectors.subset([first]).value(start)
        return first, value, reference.at_start.value.minus(Bounds.exactly(value)).positive_part()

    def criteria(self, reference: Reference, terms: Terms) -> Iterator[Criterion]:
        first, value, regret = self._run(reference)
        model = reference.problem.model

        def explain() -> Failure:
            message = f"From the start belief the graph loses {regret.describe()}"
            action, best = model.actions[self.plans[first].action], reference.best_actions(reference.problem.start)
            return Failure(message, model.start, value, reference.at_start.value, action, best)

        yield Criterion(regret.minus(terms.tolerance_for(reference).at(reference.at_start)), explain)

    def measure(self, reference: Reference) -> Measurements:
        first, value, regret = self._run(reference)
        vectors, start = self._vectors(reference.problem), reference.problem.model.start
        return Measurements(
            below=reference.value.exceeds(vectors if self.start is None else vectors.subset([first])),
            above=BoundedGap(Bounds.exactly(ZERO), start),
            below_at_start=BoundedGap(regret, start),
            policy=PolicyValue(reference.problem.objective.horizon, value, regret),
        )

    def checks_actions(self, reference: Reference, terms: Terms) -> bool:
        return True

    def is_telling(self, reference: Reference) -> bool:
        # Many graphs are optimal from one belief. Only the whole optimal graph, links and all, points to a problem.
        problem, optimum = reference.problem, reference.value.lower
        if problem.objective.horizon is not None or problem.dynamics.discount == 0 or len(self.plans) != len(optimum):
            return False
        return self._vectors(problem).distinct() == optimum

    def with_actions(self, order: Sequence[int]) -> Self:
        return replace(self, plans=tuple(Plan(order[a], successors) for a, successors in self.plans))
