"""Answers at single beliefs: values, Q-values or actions. Each is judged only where it was given."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import islice
from math import inf
from typing import ClassVar, Generic, NamedTuple, Self, TypeAlias, TypeVar

from exactpomdp.clock import checkpoint
from exactpomdp.errors import TimeLimitError
from exactpomdp.model.belief import Belief
from exactpomdp.rational import INFINITY, ZERO, Bounds
from exactpomdp.values.bounds import PointBounds
from exactpomdp.values.gaps import BoundedGap
from exactpomdp.verification.options import EQUAL, Claim, Scope
from exactpomdp.verification.outputs.base import Criterion, Measurements, Output
from exactpomdp.verification.reference import Problem, Reference
from exactpomdp.verification.report import Failure
from exactpomdp.verification.terms import Terms

Answer = TypeVar("Answer")
QValue: TypeAlias = Fraction | float  # a float is infinite
_FEWEST_TELLING_ACTIONS = 10


class _Comparison(NamedTuple):
    """One number of an answer beside the exact one. `shortfall` is negative where the answer is too high."""

    subject: str
    belief: Belief
    shortfall: Bounds
    exact: PointBounds
    given: Fraction | None = None
    action: str | None = None

    def error(self, is_low: bool) -> Bounds:
        return self.shortfall if is_low else self.shortfall.negated()


def _worst(errors: Sequence[Bounds]) -> tuple[int, Bounds]:
    """The position of the error that is proved to be largest, and bounds on the largest error."""
    position = max(range(len(errors)), key=lambda k: errors[k].lower)
    return position, Bounds(errors[position].lower, max(error.upper for error in errors))


@dataclass(frozen=True)
class Answers(Output, Generic[Answer]):
    """`is_whole` is False if a function could not be asked at every belief in time. It then cannot pass."""

    scope: ClassVar[Scope] = "samples"

    points: tuple[Belief, ...]
    answers: tuple[Answer, ...]
    is_whole: bool = True

    @property
    def beliefs(self) -> Sequence[Belief]:
        return self.points

    @abstractmethod
    def _compare(self, belief: Belief, answer: Answer, reference: Reference) -> list[_Comparison]: ...

    def _faults(self, belief: Belief, answer: Answer, problem: Problem, claim: Claim) -> Iterator[tuple[str, int]]:
        """What is wrong by no finite amount, and the action that it concerns."""
        return iter(())

    def _every_fault(self, reference: Reference, claim: Claim) -> Iterator[tuple[Belief, str, int]]:
        for belief, answer in zip(self.points, self.answers):
            for message, a in self._faults(belief, answer, reference.problem, claim):
                yield belief, message, a

    def _comparisons(self, reference: Reference) -> tuple[list[_Comparison], bool]:
        """As many as there is time for, and whether that is all."""
        comparisons: list[_Comparison] = []
        try:
            for belief, answer in zip(self.points, self.answers):
                comparisons += self._compare(belief, answer, reference)
                checkpoint()
        except TimeLimitError:
            if not comparisons:
                raise
            return comparisons, False
        return comparisons, True

    def criteria(self, reference: Reference, terms: Terms) -> Iterator[Criterion]:
        tolerance = terms.tolerance_for(reference)
        for fault in islice(self._every_fault(reference, terms.claim), 1):
            yield Criterion.broken(partial(self._fault_failure, *fault, reference))
        comparisons, is_all = self._comparisons(reference)
        for is_low, applies in ((True, terms.claim.forbids_too_low), (False, terms.claim.forbids_too_high)):
            if applies and comparisons:
                position, excess = _worst([c.error(is_low).minus(tolerance.at(c.exact)) for c in comparisons])
                yield Criterion(excess, partial(self._failure, comparisons[position], is_low, reference))
        if not (is_all and self.is_whole):
            raise TimeLimitError("some beliefs were not judged")

    def _failure(self, comparison: _Comparison, is_low: bool, reference: Reference) -> Failure:
        subject, belief, _, exact, given, action = comparison
        message = f"{subject} is too {'low' if is_low else 'high'} by {comparison.error(is_low).describe()}"
        where = belief.dense(reference.problem.dynamics.state_count)
        return Failure(message, where, given, exact.value, action, reference.best_actions(belief))

    def _fault_failure(self, belief: Belief, message: str, a: int, reference: Reference) -> Failure:
        model, exact = reference.problem.model, reference.value_at(belief).value
        where = belief.dense(len(model.states))
        return Failure(message, where, None, exact, model.actions[a], reference.best_actions(belief))

    def measure(self, reference: Reference) -> Measurements:
        if any(self._every_fault(reference, EQUAL)):
            return Measurements(None, None)
        comparisons, is_all = self._comparisons(reference)
        if not is_all:
            raise TimeLimitError("some beliefs were not measured")

        def largest(is_low: bool) -> BoundedGap:
            position, bounds = _worst([comparison.error(is_low).positive_part() for comparison in comparisons])
            return BoundedGap(bounds, comparisons[position].belief.dense(reference.problem.dynamics.state_count))

        return Measurements(below=largest(is_low=True), above=largest(is_low=False))

    def checks_actions(self, reference: Reference, terms: Terms) -> bool:
        return True

    def asked_actions(self, belief: Belief, problem: Problem, terms: Terms) -> Sequence[int]:
        return problem.model.offered_in(belief.states) if self.needs_a_step and belief in self.points else ()

    def with_states(self, order: Sequence[int]) -> Self:
        place = {old: new for new, old in enumerate(order)}
        points = [Belief.from_row(sorted((place[s], p) for s, p in belief.items())) for belief in self.points]
        return replace(self, points=tuple(points))

    def _answer_at(self, belief: Belief) -> Answer | None:
        return self.answers[self.points.index(belief)] if belief in self.points else None


@dataclass(frozen=True)
class Values(Answers[Fraction]):
    noun: ClassVar[str] = "values at beliefs"

    def _compare(self, belief: Belief, answer: Fraction, reference: Reference) -> list[_Comparison]:
        exact = reference.value_at(belief)
        return [_Comparison("The value", belief, exact.value.minus(Bounds.exactly(answer)), exact, answer)]

    def checks_actions(self, reference: Reference, terms: Terms) -> bool:
        return False

    def with_actions(self, order: Sequence[int]) -> None:
        return None

    def negated(self) -> Self:
        return replace(self, answers=tuple(-value for value in self.answers))

    def known_value(self, belief: Belief) -> Fraction | None:
        return self._answer_at(belief)


@dataclass(frozen=True)
class QValues(Answers[tuple[QValue, ...]]):
    """An action that is not offered has no Q-value to compare with, but must not be among the best."""

    noun: ClassVar[str] = "Q-values"
    needs_a_step: ClassVar[bool] = True

    def _compare(self, belief: Belief, answer: tuple[QValue, ...], reference: Reference) -> list[_Comparison]:
        comparisons = []
        for a, exact in reference.q_values_at(belief).items():
            name, given = reference.problem.model.actions[a], answer[a]
            if not isinstance(given, Fraction):
                if not reference.problem.is_total:
                    continue  # it is among the faults
                given = INFINITY if given > 0 else -INFINITY
            shortfall = exact.value.minus(Bounds.exactly(given))
            comparisons.append(_Comparison(f"The Q-value of {name}", belief, shortfall, exact, given, name))
        return comparisons

    def _faults(
        self, belief: Belief, answer: tuple[QValue, ...], problem: Problem, claim: Claim
    ) -> Iterator[tuple[str, int]]:
        model = problem.model
        for a, (name, given) in enumerate(zip(model.actions, answer)):
            if reason := model.not_offered(a, belief.states):
                if given == max(answer) != -inf:
                    yield f"The Q-value of {name} is the best, but {reason}", a
            elif problem.is_total:
                continue  # an infinite Q-value may be right
            elif given == -inf and claim.forbids_too_low:
                yield f"The Q-value of {name} is infinitely low", a
            elif given == inf and claim.forbids_too_high:
                yield f"The Q-value of {name} is infinitely high", a

    def is_telling(self, reference: Reference) -> bool:
        return reference.problem.objective.horizon != 0

    def with_actions(self, order: Sequence[int]) -> Self:
        sources = [list(order).index(a) for a in range(len(order))]
        return replace(self, answers=tuple(tuple(q_values[k] for k in sources) for q_values in self.answers))

    def negated(self) -> Self:
        return replace(self, answers=tuple(tuple(-q for q in q_values) for q_values in self.answers))

    def known_value(self, belief: Belief) -> Fraction | None:
        q_values = self._answer_at(belief)
        best = None if q_values is None else max(q_values)
        return best if isinstance(best, Fraction) else None


@dataclass(frozen=True)
class Actions(Answers[int]):
    """An action is judged by its regret: how far its exact Q-value is below the best."""

    noun: ClassVar[str] = "actions"
    needs_a_step: ClassVar[bool] = True
    is_policy: ClassVar[bool] = True

    def _compare(self, belief: Belief, answer: int, reference: Reference) -> list[_Comparison]:
        q_values = {a: q.value for a, q in reference.q_values_at(belief).items()}
        if answer not in q_values:
            return []
        leads = [other.minus(q_values[answer]) for a, other in q_values.items() if a != answer]
        _, regret = _worst([Bounds.exactly(ZERO), *leads])
        name = reference.problem.model.actions[answer]
        return [_Comparison(f"The worth of action {name}", belief, regret, reference.value_at(belief), action=name)]

    def _faults(self, belief: Belief, answer: int, problem: Problem, claim: Claim) -> Iterator[tuple[str, int]]:
        if reason := problem.model.not_offered(answer, belief.states):
            yield f"The chosen {reason}", answer

    def is_telling(self, reference: Reference) -> bool:
        # A few actions, or always the same one, fit some fault by chance; so do any where all actions tie.
        if len(self.answers) < _FEWEST_TELLING_ACTIONS or len(set(self.answers)) == 1:
            return False
        return any(len({q.value for q in reference.q_values_at(belief).values()}) > 1 for belief in self.points)

    def with_actions(self, order: Sequence[int]) -> Self:
        return replace(self, answers=tuple(order[a] for a in self.answers))
