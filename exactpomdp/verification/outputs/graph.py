"""A controller, which is judged by its exact value at the start belief."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from typing import ClassVar, Self

from exactpomdp import clock
from exactpomdp.errors import InputError, TimeLimitError
from exactpomdp.model.belief import Belief
from exactpomdp.model.objective import Discounted, Finite
from exactpomdp.policy import evaluation, offers
from exactpomdp.policy.plan import Plan
from exactpomdp.rational import ZERO, Bounds, approximate
from exactpomdp.solvers.evaluation import pairs
from exactpomdp.solvers.point_based.loading import Hint
from exactpomdp.values.gaps import BoundedGap
from exactpomdp.values.vectors import VectorSet
from exactpomdp.verification.options import Options, Scope
from exactpomdp.verification.outputs.base import Criterion, Measurements, Output
from exactpomdp.verification.reference import Problem, Reference
from exactpomdp.verification.report import Failure, Threshold, policy_value
from exactpomdp.verification.terms import Terms

_ROUNDING_SECONDS = 5.0  # even after the limit, since there is no verdict without the graph's value


@dataclass(frozen=True)
class Graph(Output):
    noun: ClassVar[str] = "a plan graph"
    scope: ClassVar[Scope] = "start"
    is_policy: ClassVar[bool] = True

    plans: tuple[Plan, ...]
    start: int | None
    missing_share: Fraction = ZERO  # the largest probability with which a step takes a link that the file left out
    # A graph is judged against many references to one problem, and its value is the same for all.
    _evaluated: list[tuple[Problem, tuple[VectorSet, Fraction]]] = field(
        default_factory=list, init=False, compare=False
    )

    def terms(self, options: Options) -> Terms:
        if options.terminal is not None:
            raise InputError("a plan graph is judged without terminal values")
        return super().terms(options)

    @property
    def seed(self) -> Sequence[Plan]:
        return self.plans

    @property
    def hint(self) -> Hint:
        return Hint(plans=self.plans)

    def _worth(self, problem: Problem) -> tuple[VectorSet, Fraction]:
        """Each node's values, and by how much they may be too low. That is 0 unless exact ones take too long."""
        if not (self._evaluated and self._evaluated[0][0] is problem):
            self._evaluated[:] = [(problem, self._evaluate(problem))]
        return self._evaluated[0][1]

    def _evaluate(self, problem: Problem) -> tuple[VectorSet, Fraction]:
        dynamics, objective = problem.dynamics, problem.objective
        if isinstance(objective, Finite):
            return VectorSet.of(evaluation.node_vectors(dynamics, self.plans, objective)), ZERO
        with suppress(TimeLimitError), clock.time_limit(clock.remaining() / 4), clock.grace():
            return VectorSet.of(evaluation.node_vectors(dynamics, self.plans, Discounted())), ZERO
        with clock.grace(_ROUNDING_SECONDS):
            return pairs.rounded_vectors(dynamics, self.plans)

    def _vectors(self, problem: Problem) -> VectorSet:
        return self._worth(problem)[0]

    def _first_nodes(self, problem: Problem) -> list[tuple[int, Belief]]:
        """For each first sight, the node at which a run begins and that part of the start belief."""
        runs = []
        for part in problem.parts(problem.start):
            first = self.start
            if first is None:
                values = part.totals(self._vectors(problem).numerators)
                first = offers.best_node(problem.model, self.plans, values, part.states, problem.objective.horizon)
            runs.append((first, part))
        return runs

    def _misuse(self, problem: Problem) -> str | None:
        for first, part in self._first_nodes(problem):
            if reason := offers.misuse(problem.model, self.plans, first, part.states, problem.objective.horizon):
                return reason
        return None

    def _slack(self, problem: Problem) -> Fraction:
        """The most by which other missing links could change the graph's value. Only the infinite horizon has any."""
        if self.missing_share == 0:
            return ZERO
        effective_horizon = 1 / (1 - problem.dynamics.contraction)
        widest_difference = 2 * problem.dynamics.largest_reward * effective_horizon
        # The factor 2 covers the same model as written, whose probabilities may be slightly larger.
        return 2 * self.missing_share * effective_horizon * widest_difference

    def _run(self, reference: Reference) -> tuple[Bounds, Bounds]:
        """What a run is worth, and how far that is below the optimum, wherever any missing links lead."""
        (vectors, doubt), value = self._worth(reference.problem), ZERO
        for first, part in self._first_nodes(reference.problem):
            value += vectors.subset([first]).value(part)
        worth, slack = Bounds(value, value + doubt * reference.problem.start.mass), self._slack(reference.problem)
        return worth, reference.at_start.value.minus(Bounds(worth.lower - slack, worth.upper + slack)).positive_part()

    def criteria(self, reference: Reference, terms: Terms) -> Iterator[Criterion]:
        problem, model = reference.problem, reference.problem.model

        def failure(message: str, value: Fraction | None) -> Failure:
            firsts = [model.actions[self.plans[first].action] for first, _ in self._first_nodes(problem)]
            action, best = " or ".join(dict.fromkeys(firsts)), reference.best_actions(problem.start)
            return Failure(message, model.start, value, reference.at_start.value, action, best)

        if reason := self._misuse(problem):
            yield Criterion.broken(
                partial(failure, f"From the start belief the graph comes to a node whose {reason}", None)
            )
            return
        value, regret = self._run(reference)
        explain = partial(failure, f"From the start belief the graph loses {regret.describe()}", value.lower)
        yield Criterion(regret.minus(terms.tolerance_for(reference).at(reference.at_start)), explain)

    def measure(self, reference: Reference) -> Measurements:
        problem, model = reference.problem, reference.problem.model
        if self._misuse(problem):
            return Measurements(None, None)
        value, regret = self._run(reference)
        vectors = self._vectors(problem) if self.start is None else self._vectors(problem).subset([self.start])
        gaps = [
            reference.value.on(face).exceeds(vectors.on(face)).among(face, len(model.states)) for face in model.faces
        ]
        is_measured = model.offered is None and self._worth(problem)[1] == 0
        return Measurements(
            # From other beliefs than the start, the graph may take an action that is not offered.
            below=BoundedGap.largest(gaps) if is_measured else None,
            above=BoundedGap(Bounds.exactly(ZERO), model.start),
            below_at_start=BoundedGap(regret, model.start),
            policy=policy_value(problem.objective.horizon, value, regret),
        )

    def measure_nearby(self, reference: Reference, earlier: Measurements) -> Measurements:
        if self._misuse(reference.problem):
            return Measurements(None, None)
        value, regret = self._run(reference)
        at_start = BoundedGap(regret, reference.problem.model.start)
        policy = policy_value(reference.problem.objective.horizon, value, regret)
        return Measurements(earlier.below and earlier.below.knowing(at_start), earlier.above, at_start, policy)

    @property
    def own_thresholds(self) -> tuple[Threshold, ...]:
        if self.missing_share == 0:
            return ()
        meaning = (
            f"Links of probability {approximate(self.missing_share, 3, 'ROUND_UP')} or less are missing. The verdict "
            "holds wherever they lead, and the figures are for links that lead back to their own nodes."
        )
        return (Threshold("missing_links", self.missing_share, meaning),)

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
