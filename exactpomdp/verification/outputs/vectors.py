"""A value function given as alpha vectors, which is judged at every belief."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, cached_property, partial
from typing import ClassVar, Self

from exactpomdp.clock import checkpoint, timely
from exactpomdp.model.belief import Belief
from exactpomdp.rational import ONE, Bounds, Vector, rounded, terminating
from exactpomdp.values.gaps import BoundedGap
from exactpomdp.values.vectors import VectorSet
from exactpomdp.verification.options import LOWER, Options
from exactpomdp.verification.outputs.base import Criterion, Measurements, Output
from exactpomdp.verification.reference import Reference
from exactpomdp.verification.report import Failure, Scope, Threshold
from exactpomdp.verification.terms import Terms
from exactpomdp.verification.tolerance import Tolerance

SARSOP_DIGITS = 6
_UNROUNDED_DIGITS = 100


@dataclass(frozen=True)
class Vectors(Output):
    """`actions` has each vector's label. A label may be one past the last action, if they count from 1."""

    noun: ClassVar[str] = "vectors"
    scope: ClassVar[Scope] = "simplex"
    takes_gap: ClassVar[bool] = True

    vectors: VectorSet
    actions: tuple[int, ...] | None = None

    @property
    def lowest(self) -> VectorSet:
        """The lowest vectors that the solver may have meant."""
        return self.vectors

    @property
    def highest(self) -> VectorSet:
        return self.vectors

    def choice(self, belief: Belief) -> int | None:
        """The action of the first best vector."""
        return None if self.actions is None else self.actions[self.vectors.best(belief)[0]]

    def checks_actions(self, reference: Reference, terms: Terms) -> bool:
        has_steps = reference.problem.objective.horizon != 0
        return self.actions is not None and terms.claim.forbids_too_high and has_steps

    def criteria(self, reference: Reference, terms: Terms) -> Iterator[Criterion]:
        tolerance = terms.tolerance_for(reference)
        if terms.claim.forbids_too_low:
            gap = tolerance.low_edge(reference.value).exceeds(self.highest)
            yield Criterion(gap.bounds, partial(self._too_low, reference, gap.belief))
        if terms.claim.forbids_too_high:
            gap = tolerance.high_edge(reference.value).exceeded_by(self.lowest)
            yield Criterion(gap.bounds, partial(self._too_high, reference, gap.belief))
        yield from self._gap_criteria(reference, terms)
        if self.actions is not None and self.checks_actions(reference, terms):
            for a in sorted(set(self.actions)):
                labelled = [i for i, label in enumerate(self.actions) if label == a]
                yield self._action_criterion(a, labelled, reference, tolerance)

    def _gap_criteria(self, reference: Reference, terms: Terms) -> Iterator[Criterion]:
        """A bound must come close at the start belief, from whichever side it is on."""
        allowed = terms.gap_for(reference)
        if allowed is None:
            return
        optimum, start = reference.at_start.value, reference.problem.start
        where = reference.problem.model.start
        opening = f"At the start belief the gap may be {allowed.describe()}, but the output"
        if terms.claim.forbids_too_high:
            shortfall = optimum.minus(Bounds.exactly(self.highest.value(start)))
            yield Criterion(shortfall.minus(allowed), partial(self._too_low, reference, where, opening))
        if terms.claim.forbids_too_low:
            surplus = Bounds.exactly(self.lowest.value(start)).minus(optimum)
            yield Criterion(surplus.minus(allowed), partial(self._too_high, reference, where, opening))

    def _action_criterion(self, a: int, labelled: list[int], reference: Reference, tolerance: Tolerance) -> Criterion:
        """No vector may promise more than its own action can earn."""
        model = reference.problem.model
        if a == len(model.actions):
            message = f"A vector is labelled {a}, but the actions are numbered from 0 to {a - 1}"
            return Criterion(Bounds.exactly(ONE), partial(self._failure, message, reference, model.start))
        gap = tolerance.high_edge(reference.q_functions[a]).exceeded_by(self.lowest.subset(labelled))

        def explain() -> Failure:
            belief, name = Belief.of(gap.belief), model.actions[a]
            given, exact = self.vectors.subset(labelled).value(belief), reference.q_values_at(belief)[a].value
            amount = Bounds.exactly(given).minus(exact).describe()
            message = f"A vector labelled {name} is above that action's Q-value by {amount}"
            return Failure(message, gap.belief, given, exact, name, reference.best_actions(belief))

        return Criterion(gap.bounds, explain)

    def _shortfall(self, reference: Reference, where: Vector) -> Bounds:
        belief = Belief.of(where)
        return reference.value_at(belief).value.minus(Bounds.exactly(self.vectors.value(belief)))

    def _too_low(self, reference: Reference, where: Vector, subject: str = "The output") -> Failure:
        amount = self._shortfall(reference, where)
        return self._failure(f"{subject} is too low by {amount.describe()}", reference, where)

    def _too_high(self, reference: Reference, where: Vector, subject: str = "The output") -> Failure:
        amount = self._shortfall(reference, where).negated()
        return self._failure(f"{subject} is too high by {amount.describe()}", reference, where)

    def _failure(self, message: str, reference: Reference, where: Vector) -> Failure:
        belief, names = Belief.of(where), reference.problem.model.actions
        a, name = self.choice(belief), None
        if a is not None and reference.problem.objective.horizon != 0:
            name = names[a] if a < len(names) else str(a)
        exact = reference.value_at(belief).value
        return Failure(message, where, self.vectors.value(belief), exact, name, reference.best_actions(belief))

    def measure(self, reference: Reference) -> Measurements:
        start = reference.problem.model.start
        at_start = BoundedGap(self._shortfall(reference, start).positive_part(), start)
        return Measurements(reference.value.exceeds(self.vectors), reference.value.exceeded_by(self.vectors), at_start)

    def with_actions(self, order: Sequence[int]) -> Self | None:
        return None if self.actions is None else replace(self, actions=tuple(order[a] for a in self.actions))

    def with_states(self, order: Sequence[int]) -> Self:
        rearranged = [tuple([vector[s] for s in order]) for vector in timely(self.vectors.numerators)]
        return replace(self, vectors=VectorSet(tuple(rearranged), self.vectors.denominator))

    def negated(self) -> Self:
        negated = [tuple([-x for x in vector]) for vector in timely(self.vectors.numerators)]
        return replace(self, vectors=VectorSet(tuple(negated), self.vectors.denominator))

    def known_value(self, belief: Belief) -> Fraction:
        return self.vectors.value(belief)


@dataclass(frozen=True)
class SarsopVectors(Vectors):
    """A point-based solver's `.policy` file: a lower bound that is close at the start, printed to a few digits."""

    digits: int = SARSOP_DIGITS

    @classmethod
    def of(cls, plain: Vectors) -> "SarsopVectors":
        """SARSOP prints six significant digits, and a file that shows more was rounded less."""
        digits = SARSOP_DIGITS
        for numerator in timely(set().union(*plain.vectors.numerators)):
            decimal = terminating(Fraction(numerator, plain.vectors.denominator))
            digits = max(digits, _UNROUNDED_DIGITS if decimal is None else len(decimal.as_tuple().digits))
        return cls(plain.vectors, plain.actions, digits)

    def terms(self, options: Options) -> Terms:
        if options.claim is None and options.gap is None:
            return Terms(LOWER, options.tolerance, has_default_gap=True)
        return super().terms(options)

    @cached_property
    def lowest(self) -> VectorSet:
        return self._unprinted(-1)

    @cached_property
    def highest(self) -> VectorSet:
        return self._unprinted(+1)

    def _unprinted(self, sign: int) -> VectorSet:
        """Each entry moved by half a unit in its last printed digit."""
        half_unit = Fraction(5 * sign, 10**self.digits)

        @cache
        def moved(numerator: int) -> Fraction:
            entry = Fraction(numerator, self.vectors.denominator)
            if entry == 0:
                return entry
            return entry + half_unit * Fraction(10) ** rounded(entry, 1, "ROUND_DOWN").adjusted()

        vectors = []
        for vector in self.vectors.numerators:
            checkpoint()
            vectors.append(list(map(moved, vector)))
        return VectorSet.of(vectors)

    @property
    def own_thresholds(self) -> tuple[Threshold, ...]:
        meaning = f"Each entry of the file may have been rounded to {self.digits} significant digits."
        return (Threshold("printed_digits", Fraction(self.digits), meaning),)
