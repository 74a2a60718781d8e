"""Vectors as they are judged at single beliefs: the start, and any at which they look false."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial
from typing import NamedTuple

from exactpomdp.model.belief import Belief
from exactpomdp.rational import ZERO, Bounds, Vector
from exactpomdp.solvers.point_based.loading import Hint
from exactpomdp.values.gaps import BoundedGap
from exactpomdp.values.sheets import Sheet
from exactpomdp.verification.outputs.base import Criterion, Findings, Measurements, Output
from exactpomdp.verification.reference import Problem, Reference
from exactpomdp.verification.report import AtStart, Failure
from exactpomdp.verification.terms import Terms


class _Best(NamedTuple):
    value: Fraction
    labels: list[int]  # of the vectors that have this value, in their order


@dataclass(frozen=True)
class Pointwise(Output):
    """Its value at a belief is that of the best vector that applies there."""

    sheets: tuple[Sheet, ...]
    state_count: int

    @property
    def hint(self) -> Hint:
        return Hint(sheets=self.sheets)

    @property
    def has_actions(self) -> bool:
        return self.sheets[0].actions is not None

    @cached_property
    def _known_best(self) -> dict[Belief, _Best | None]:
        """The same few beliefs are judged against each closer bound, and a large file is slow to go through."""
        return {}

    def _best(self, belief: Belief) -> _Best | None:
        if belief not in self._known_best:
            self._known_best[belief] = self._find_best(belief)
        return self._known_best[belief]

    def _find_best(self, belief: Belief) -> _Best | None:
        best = None
        for sheet in self.sheets:
            if sheet.covers(belief.states):
                point = belief.within(sheet.states)
                tied = sheet.vectors.best(point)
                value = point.mean(sheet.vectors.numerators[tied[0]], sheet.vectors.denominator)
                labels = [] if sheet.actions is None else [sheet.actions[i] for i in tied]
                if best is None or value > best.value:
                    best = _Best(value, labels)
                elif value == best.value:
                    best.labels.extend(labels)
        return best

    def choice(self, belief: Belief) -> int | None:
        best = self._best(belief)
        return best.labels[0] if best is not None and best.labels else None

    def known_value(self, belief: Belief) -> Fraction | None:
        best = self._best(belief)
        return None if best is None else best.value

    def checks_actions(self, reference: Reference, terms: Terms) -> bool:
        has_steps = reference.problem.objective.horizon != 0
        return self.has_actions and terms.claim.forbids_too_high and has_steps

    def meant_at(self, part: Belief, label: int | None = None) -> Bounds | None:
        """The least and the most that the solver may have meant there, if any vector applies.

        With the `label` of a best vector, only the vectors that have it count.
        """
        value = self.known_value(part)
        return None if value is None else Bounds.exactly(value)

    def _meant(self, reference: Reference, belief: Belief) -> Bounds | None:
        parts = list(map(self.meant_at, reference.problem.parts(belief)))
        return None if None in parts else Bounds.total(list(filter(None, parts)))

    def best_labels(self, part: Belief) -> list[int]:
        """Those of all the vectors that are best there."""
        best = self._best(part)
        return [] if best is None else sorted(set(best.labels))

    def asked_actions(self, belief: Belief, problem: Problem, terms: Terms) -> Sequence[int]:
        labels = self.best_labels(belief) if terms.claim.forbids_too_high else []
        return [a for a in labels if a in problem.model.offered_in(belief.states)]

    def nearby_criteria(self, reference: Reference, terms: Terms) -> Iterator[Criterion]:
        start, model = reference.problem.start, reference.problem.model
        stray = len(model.actions)
        if terms.looks_elsewhere and any(stray in (sheet.actions or ()) for sheet in self.sheets):
            yield Criterion.broken(partial(self._failure, out_of_range(stray), reference, model.start, stray))
        for belief in dict.fromkeys([start, *reference.suspects]):
            criteria = list(self._value_criteria(belief, reference, terms))
            if not any(criterion.is_broken for criterion in criteria):  # a false value would fail its label too
                criteria += self._label_criteria(belief, reference, terms)
            yield from (criterion._replace(is_binding=belief == start and terms.is_at_start) for criterion in criteria)
        yield from self._gap_criteria(reference, terms)

    def _value_criteria(self, belief: Belief, reference: Reference, terms: Terms) -> Iterator[Criterion]:
        """A lower bound makes no claim where no vector applies."""
        optimum, meant = reference.value_at(belief), self._meant(reference, belief)
        where = belief.dense(self.state_count)
        if meant is None:
            if terms.claim.forbids_too_low or (terms.is_at_start and belief == reference.problem.start):
                yield Criterion.broken(partial(self._failure, "No vector applies at this belief", reference, where))
            return
        allowed = terms.tolerance_for(reference).at(optimum)
        if terms.claim.forbids_too_low:
            shortfall = optimum.value.minus(Bounds.exactly(meant.upper))
            yield Criterion(shortfall.minus(allowed), partial(self._too_low, reference, where))
        if terms.claim.forbids_too_high:
            surplus = Bounds.exactly(meant.lower).minus(optimum.value)
            yield Criterion(surplus.minus(allowed), partial(self._too_high, reference, where))

    def _label_criteria(self, belief: Belief, reference: Reference, terms: Terms) -> Iterator[Criterion]:
        """The action of a best vector must earn that vector's value."""
        if not self.checks_actions(reference, terms):
            return
        tolerance = terms.tolerance_for(reference)
        for part in reference.problem.parts(belief):
            # A part's values are scaled by the chance of its first sight, and so must the floor be.
            floor = Bounds(tolerance.floor.lower * part.mass, tolerance.floor.upper * part.mass)
            q_values = reference.q_values_at(part)
            for a in self.best_labels(part):
                meant, explain = self.meant_at(part, a), partial(self._label_failure, a, part, reference)
                if meant is None or a not in q_values:
                    yield Criterion.broken(explain)
                else:
                    allowed = replace(tolerance, floor=floor).at(q_values[a])
                    yield Criterion(Bounds.exactly(meant.lower).minus(q_values[a].value).minus(allowed), explain)

    def _label_failure(self, a: int, part: Belief, reference: Reference) -> Failure:
        model, given = reference.problem.model, self.known_value(part) or ZERO
        where, best = part.normalised().dense(self.state_count), reference.best_actions(part)
        # The figures are for the belief itself, and not for the part, which has the mass of its first sight.
        exact = reference.q_values_at(part).get(a, reference.value_at(part)).value
        given, exact = given / part.mass, Bounds(exact.lower / part.mass, exact.upper / part.mass)
        if a == len(model.actions):
            return Failure(out_of_range(a), where, given, exact, str(a), best)
        reason = model.not_offered(a, part.states)
        message = f"A best vector's {reason}" if reason else above_q_value(model.actions[a], given, exact)
        return Failure(message, where, given, exact, model.actions[a], best)

    def at_start(self, reference: Reference, terms: Terms) -> AtStart | None:
        problem = reference.problem
        given = self._given(reference, problem.model.start)
        if given is None:
            return None
        sound = Findings.of(self._value_criteria(problem.start, reference, terms)).verdict
        converged = Findings.of(self._gap_criteria(reference, terms)).verdict if terms.has_gap else None
        return AtStart(given, reference.at_start.value, sound, converged)

    def measure_nearby(self, reference: Reference, earlier: Measurements) -> Measurements:
        below, above, at_start = earlier.below, earlier.above, None
        for belief in dict.fromkeys([*reference.suspects, reference.problem.start]):
            where = belief.dense(self.state_count)
            if self._given(reference, where) is not None:
                shortfall = self._shortfall(reference, where)
                gap = BoundedGap(shortfall.positive_part(), where)
                if belief == reference.problem.start:
                    at_start = gap
                below = below and below.knowing(gap)
                above = above and above.knowing(BoundedGap(shortfall.negated().positive_part(), where))
        return Measurements(below, above, at_start)

    def _gap_criteria(self, reference: Reference, terms: Terms) -> Iterator[Criterion]:
        """A bound must come close at the start belief, from whichever side it is on."""
        allowed = terms.gap_for(reference)
        if allowed is None:
            return
        optimum, where = reference.at_start.value, reference.problem.model.start
        meant = self._meant(reference, reference.problem.start)
        if meant is None:
            yield Criterion.broken(partial(self._failure, "No vector applies at the start belief", reference, where))
            return
        opening = f"At the start belief the gap may be {allowed.describe()}, but the output"
        if terms.claim.forbids_too_high:
            shortfall = optimum.minus(Bounds.exactly(meant.upper))
            yield Criterion(shortfall.minus(allowed), partial(self._too_low, reference, where, opening))
        if terms.claim.forbids_too_low:
            surplus = Bounds.exactly(meant.lower).minus(optimum)
            yield Criterion(surplus.minus(allowed), partial(self._too_high, reference, where, opening))

    # Failures

    def _given(self, reference: Reference, where: Vector) -> Fraction | None:
        values = [self.known_value(part) for part in reference.problem.parts(Belief.of(where))]
        return None if None in values else sum(filter(None, values), ZERO)

    def _shortfall(self, reference: Reference, where: Vector) -> Bounds:
        """Some vector must apply there."""
        given = self._given(reference, where) or ZERO
        return reference.value_at(Belief.of(where)).value.minus(Bounds.exactly(given))

    def _too_low(self, reference: Reference, where: Vector, subject: str = "The output") -> Failure:
        amount = self._shortfall(reference, where)
        return self._failure(f"{subject} is too low by {amount.describe()}", reference, where)

    def _too_high(self, reference: Reference, where: Vector, subject: str = "The output") -> Failure:
        amount = self._shortfall(reference, where).negated()
        return self._failure(f"{subject} is too high by {amount.describe()}", reference, where)

    def _failure(self, message: str, reference: Reference, where: Vector, a: int | None = None) -> Failure:
        belief, names, name = Belief.of(where), reference.problem.model.actions, None
        if a is None and len(reference.problem.parts(belief)) == 1:
            a = self.choice(belief)
        if a is not None and reference.problem.objective.horizon != 0:
            name = names[a] if a < len(names) else str(a)
        exact = reference.value_at(belief).value
        return Failure(message, where, self._given(reference, where), exact, name, reference.best_actions(belief))


def out_of_range(label: int) -> str:
    return f"A vector is labelled {label}, but the actions are numbered from 0 to {label - 1}"


def above_q_value(name: str, given: Fraction, exact: Bounds) -> str:
    return f"A vector labelled {name} is above that action's Q-value by {Bounds.exactly(given).minus(exact).describe()}"
