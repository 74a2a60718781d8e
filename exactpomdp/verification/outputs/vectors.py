"""A value function given as alpha vectors, which is judged at every belief at which the agent can act."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import ClassVar, Self

from exactpomdp import clock
from exactpomdp.clock import checkpoint, timely
from exactpomdp.model.belief import Belief
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import ZERO, Bounds, Vector, dense
from exactpomdp.solvers.exact.seeding import Guess
from exactpomdp.solvers.point_based.loading import Hint
from exactpomdp.values.gaps import BoundedGap
from exactpomdp.values.sheets import Sheet, merged
from exactpomdp.values.vectors import VectorSet
from exactpomdp.verification.options import Scope
from exactpomdp.verification.outputs.base import Criterion, Findings, Measurements, Output
from exactpomdp.verification.outputs.ties import where_chosen
from exactpomdp.verification.reference import Problem, Reference
from exactpomdp.verification.report import AtStart, Failure
from exactpomdp.verification.terms import Terms
from exactpomdp.verification.tolerance import Tolerance


@dataclass(frozen=True)
class Vectors(Output):
    """Its value at a belief is that of the best vector that applies there. Most outputs are one sheet on all states."""

    noun: ClassVar[str] = "vectors"
    scope: ClassVar[Scope] = "simplex"
    takes_gap: ClassVar[bool] = True

    sheets: tuple[Sheet, ...]
    state_count: int

    @staticmethod
    def on_all_states(vectors: VectorSet, actions: tuple[int, ...] | None = None) -> "Vectors":
        return Vectors((Sheet(tuple(range(vectors.state_count)), vectors, actions),), vectors.state_count)

    @property
    def whole(self) -> Sheet | None:
        """The one sheet, if every vector covers every state."""
        first, *others = self.sheets
        return first if not others and len(first.states) == self.state_count else None

    @property
    def seed(self) -> Guess | None:
        return None if self.whole is None else Guess(self.whole.vectors, self.whole.actions)

    @property
    def hint(self) -> Hint:
        return Hint(sheets=self.sheets)

    @property
    def has_actions(self) -> bool:
        return self.sheets[0].actions is not None

    @property
    def lowest(self) -> "Vectors":
        """The lowest vectors that the solver may have meant."""
        return self

    @property
    def highest(self) -> "Vectors":
        return self

    def applying(self, states: Sequence[int]) -> Sheet | None:
        """The vectors that apply wherever only these states are possible, if there are any."""
        sheets = [sheet.on(states) for sheet in timely(self.sheets) if sheet.covers(states)]
        return merged(sheets) if sheets else None

    def _best(self, belief: Belief) -> tuple[Fraction, int | None] | None:
        """The value and action of the first best vector."""
        candidates = []
        for sheet in self.sheets:
            if sheet.covers(belief.states):
                point = belief.within(sheet.states)
                i = sheet.vectors.best(point)[0]
                value = point.mean(sheet.vectors.numerators[i], sheet.vectors.denominator)
                candidates.append((value, None if sheet.actions is None else sheet.actions[i]))
        return max(candidates, key=lambda candidate: candidate[0], default=None)

    def choice(self, belief: Belief) -> int | None:
        best = self._best(belief)
        return None if best is None else best[1]

    def known_value(self, belief: Belief) -> Fraction | None:
        best = self._best(belief)
        return None if best is None else best[0]

    def _patches(self, model: POMDP) -> Iterator[Sheet]:
        """Each sheet on each face, so far as it covers it."""
        for sheet in self.sheets:
            overlaps = [tuple([s for s in face if sheet.covers([s])]) for face in timely(model.faces)]
            for states in dict.fromkeys(filter(None, overlaps)):
                checkpoint()
                yield sheet.on(states)

    # The criteria

    def checks_actions(self, reference: Reference, terms: Terms) -> bool:
        has_steps = reference.problem.objective.horizon != 0
        return self.has_actions and terms.claim.forbids_too_high and has_steps

    def criteria(self, reference: Reference, terms: Terms) -> Iterator[Criterion]:
        if not terms.is_at_start:
            for criterion in self._everywhere(reference, terms):
                yield criterion._replace(is_everywhere=True)
            yield from self._gap_criteria(reference, terms)
            return
        if terms.looks_elsewhere:
            with clock.time_limit(clock.remaining() / 2):
                found = Findings.of(self._everywhere(reference, terms))
            tested = found.criteria if found.is_complete else [*found.criteria, Criterion.unsettled()]
            is_settled = found.verdict != "undecided"
            yield from (criterion._replace(is_binding=is_settled, is_everywhere=True) for criterion in tested)
            if is_settled:
                yield from self._gap_criteria(reference, terms)
                return
        yield from self.nearby_criteria(reference, terms)

    def _everywhere(self, reference: Reference, terms: Terms) -> Iterator[Criterion]:
        tolerance, model = terms.tolerance_for(reference), reference.problem.model
        checks_actions = self.checks_actions(reference, terms)
        if checks_actions and model.offered is not None:
            yield from self._offer_criteria(reference)
        if terms.claim.forbids_too_low:
            for face in model.faces:
                yield self._low_criterion(face, reference, tolerance)
        if terms.claim.forbids_too_high:
            for patch in self.lowest._patches(model):
                edge = tolerance.high_edge(reference.value.on(patch.states))
                gap = edge.exceeded_by(patch.vectors).among(patch.states, self.state_count)
                yield Criterion(gap.bounds, partial(self._too_high, reference, gap.belief))
        if checks_actions:
            for patch, meant in zip(self._patches(model), self.lowest._patches(model)):
                for a in sorted(set(patch.actions or ())):
                    if a == len(model.actions) or not model.not_offered(a, patch.states):
                        yield _action_criterion(a, patch, meant, reference, tolerance)

    def _low_criterion(self, face: Sequence[int], reference: Reference, tolerance: Tolerance) -> Criterion:
        """Inside a face only the vectors that cover all of it apply, and its boundary follows by continuity."""
        sheet = self.highest.applying(face)
        if sheet is None:
            inside = dense([(s, Fraction(1, len(face))) for s in face], self.state_count)
            return Criterion.broken(partial(self._failure, "No vector applies at this belief", reference, inside))
        gap = tolerance.low_edge(reference.value.on(face)).exceeds(sheet.vectors).among(face, self.state_count)
        covering = replace(self, sheets=tuple(part for part in self.sheets if part.covers(face)))
        return Criterion(gap.bounds, partial(covering._too_low, reference, gap.belief))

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

    def _offer_criteria(self, reference: Reference) -> Iterator[Criterion]:
        """Where its action is not offered, a vector must be strictly worse than some other."""
        model = reference.problem.model
        for patch in self._patches(model):
            offered, sheet = model.offered_in(patch.states), self.applying(patch.states)
            allowed = None if sheet is None else sheet.labelled(offered)
            live = [k for k, s in enumerate(patch.states) if s not in model.final_indices]
            for a in sorted(set(range(len(model.actions))) - set(offered)):
                vectors = patch.labelled([a])
                where = None if vectors is None else where_chosen(vectors, allowed, live)
                if where is not None:
                    message = f"A best vector's {model.not_offered(a, patch.states)}"
                    belief = dense(zip(patch.states, where), self.state_count)
                    yield Criterion.broken(partial(self._failure, message, reference, belief, a))

    # The criteria at single beliefs

    def meant_at(self, part: Belief) -> Bounds | None:
        """The least and the most that the solver may have meant there, if any vector applies."""
        value = self.known_value(part)
        return None if value is None else Bounds.exactly(value)

    def _meant(self, reference: Reference, belief: Belief) -> Bounds | None:
        parts = list(map(self.meant_at, reference.problem.parts(belief)))
        return None if None in parts else Bounds.total(list(filter(None, parts)))

    def _best_labels(self, part: Belief) -> list[int]:
        """Those of all the vectors that are best there."""
        best, labels = self.known_value(part), set[int]()
        for sheet in self.sheets:
            if sheet.actions and sheet.covers(part.states) and sheet.vectors.value(part.within(sheet.states)) == best:
                labels.update(sheet.actions[i] for i in sheet.vectors.best(part.within(sheet.states)))
        return sorted(labels)

    def asked_actions(self, belief: Belief, problem: Problem, terms: Terms) -> Sequence[int]:
        labels = self._best_labels(belief) if terms.claim.forbids_too_high else []
        return [a for a in labels if a in problem.model.offered_in(belief.states)]

    def nearby_criteria(self, reference: Reference, terms: Terms) -> Iterator[Criterion]:
        start = reference.problem.start
        for belief in dict.fromkeys([start, *reference.suspects]):
            criteria = [
                *self._value_criteria(belief, reference, terms),
                *self._label_criteria(belief, reference, terms),
            ]
            yield from (criterion._replace(is_binding=belief == start and terms.is_at_start) for criterion in criteria)
        yield from self._gap_criteria(reference, terms)

    def _value_criteria(self, belief: Belief, reference: Reference, terms: Terms) -> Iterator[Criterion]:
        """A lower bound makes no claim where no vector applies."""
        optimum, meant, where = (
            reference.value_at(belief),
            self._meant(reference, belief),
            belief.dense(self.state_count),
        )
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
        for part in reference.problem.parts(belief):
            meant, q_values = self.meant_at(part), reference.q_values_at(part)
            for a in self._best_labels(part):
                explain = partial(self._label_failure, a, part, reference)
                if meant is None or a not in q_values:
                    yield Criterion.broken(explain)
                else:
                    allowed = terms.tolerance_for(reference).at(q_values[a])
                    yield Criterion(Bounds.exactly(meant.lower).minus(q_values[a].value).minus(allowed), explain)

    def _label_failure(self, a: int, part: Belief, reference: Reference) -> Failure:
        model, given = reference.problem.model, self.known_value(part) or ZERO
        where, best = part.normalised().dense(self.state_count), reference.best_actions(part)
        # The figures are for the belief itself, and not for the part, which has the mass of its first sight.
        exact = reference.q_values_at(part).get(a, reference.value_at(part)).value
        given, exact = given / part.mass, Bounds(exact.lower / part.mass, exact.upper / part.mass)
        if a == len(model.actions):
            return Failure(_out_of_range(a), where, given, exact, str(a), best)
        reason = model.not_offered(a, part.states)
        message = f"A best vector's {reason}" if reason else _above_q_value(model.actions[a], given, exact)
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
            where, at_start = belief.dense(self.state_count), None
            if self._given(reference, where) is not None:
                shortfall = self._shortfall(reference, where)
                at_start = BoundedGap(shortfall.positive_part(), where)
                below = below and below.knowing(at_start)
                above = above and above.knowing(BoundedGap(shortfall.negated().positive_part(), where))
        return Measurements(below, above, at_start)

    # Failures and measurements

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

    def measure(self, reference: Reference) -> Measurements:
        """Where no vector applies, the output is too low by no finite amount."""
        model, size = reference.problem.model, self.state_count
        at_start = None
        if self._given(reference, model.start) is not None:
            at_start = BoundedGap(self._shortfall(reference, model.start).positive_part(), model.start)
        below = []
        for face in model.faces:
            if (sheet := self.applying(face)) is not None:
                below.append(reference.value.on(face).exceeds(sheet.vectors).among(face, size))
        above = [BoundedGap(Bounds.exactly(ZERO), model.start)] if self.whole is None else []
        for patch in self._patches(model):
            above.append(reference.value.on(patch.states).exceeded_by(patch.vectors).among(patch.states, size))
        is_covered = len(below) == len(model.faces)
        return Measurements(BoundedGap.largest(below) if is_covered else None, BoundedGap.largest(above), at_start)

    # For the search for causes

    def with_vectors(self, change: Callable[[VectorSet], VectorSet]) -> Self:
        return replace(self, sheets=tuple(replace(sheet, vectors=change(sheet.vectors)) for sheet in self.sheets))

    def without_actions(self) -> Self:
        return replace(self, sheets=tuple(replace(sheet, actions=None) for sheet in self.sheets))

    def with_actions(self, order: Sequence[int]) -> Self | None:
        if not self.has_actions:
            return None
        sheets = [replace(sheet, actions=tuple(order[a] for a in sheet.actions or ())) for sheet in self.sheets]
        return replace(self, sheets=tuple(sheets))

    def with_states(self, order: Sequence[int]) -> Self | None:
        def rearranged(vectors: VectorSet) -> VectorSet:
            numerators = [tuple([vector[s] for s in order]) for vector in timely(vectors.numerators)]
            return VectorSet(tuple(numerators), vectors.denominator)

        return None if self.whole is None else self.with_vectors(rearranged)

    def negated(self) -> Self:
        def negated(vectors: VectorSet) -> VectorSet:
            numerators = [tuple([-x for x in vector]) for vector in timely(vectors.numerators)]
            return VectorSet(tuple(numerators), vectors.denominator)

        return self.with_vectors(negated)


def _out_of_range(label: int) -> str:
    return f"A vector is labelled {label}, but the actions are numbered from 0 to {label - 1}"


def _above_q_value(name: str, given: Fraction, exact: Bounds) -> str:
    return f"A vector labelled {name} is above that action's Q-value by {Bounds.exactly(given).minus(exact).describe()}"


def _action_criterion(a: int, patch: Sheet, meant: Sheet, reference: Reference, tolerance: Tolerance) -> Criterion:
    """No vector may promise more than its own action can earn. `meant` is the least that `patch` may stand for."""
    model = reference.problem.model
    if a == len(model.actions):
        message = _out_of_range(a)
        return Criterion.broken(lambda: Failure(message, model.start, None, reference.at_start.value, str(a), None))
    indices = [i for i, label in enumerate(patch.actions or ()) if label == a]
    edge = tolerance.high_edge(reference.q_functions[a].on(patch.states))
    gap = edge.exceeded_by(meant.vectors.subset(indices))

    def explain() -> Failure:
        point, name = Belief.of(gap.belief), model.actions[a]
        belief = point.among(patch.states)
        given, exact = patch.vectors.subset(indices).value(point), reference.q_values_at(belief)[a].value
        message = _above_q_value(name, given, exact)
        return Failure(message, belief.dense(len(model.states)), given, exact, name, reference.best_actions(belief))

    return Criterion(gap.bounds, explain)
