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
from exactpomdp.rational import ZERO, Bounds, dense
from exactpomdp.solvers.exact.seeding import Guess
from exactpomdp.values.gaps import BoundedGap
from exactpomdp.values.sheets import Sheet, merged
from exactpomdp.values.vectors import VectorSet
from exactpomdp.verification.options import Scope
from exactpomdp.verification.outputs.base import Criterion, Findings, Measurements
from exactpomdp.verification.outputs.pointwise import Pointwise, above_q_value, out_of_range
from exactpomdp.verification.outputs.ties import where_chosen
from exactpomdp.verification.reference import Reference
from exactpomdp.verification.report import Failure
from exactpomdp.verification.terms import Terms
from exactpomdp.verification.tolerance import Tolerance


@dataclass(frozen=True)
class Vectors(Pointwise):
    """Most outputs are one sheet on all states."""

    noun: ClassVar[str] = "vectors"
    scope: ClassVar[Scope] = "simplex"
    takes_gap: ClassVar[bool] = True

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

    def _patches(self, model: POMDP) -> Iterator[Sheet]:
        """Each sheet on each face, so far as it covers it."""
        for sheet in self.sheets:
            overlaps = [tuple([s for s in face if sheet.covers([s])]) for face in timely(model.faces)]
            for states in dict.fromkeys(filter(None, overlaps)):
                checkpoint()
                yield sheet.on(states)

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


def _action_criterion(a: int, patch: Sheet, meant: Sheet, reference: Reference, tolerance: Tolerance) -> Criterion:
    """No vector may promise more than its own action can earn. `meant` is the least that `patch` may stand for."""
    model = reference.problem.model
    if a == len(model.actions):
        message = out_of_range(a)
        return Criterion.broken(lambda: Failure(message, model.start, None, reference.at_start.value, str(a), None))
    indices = [i for i, label in enumerate(patch.actions or ()) if label == a]
    edge = tolerance.high_edge(reference.q_functions[a].on(patch.states))
    gap = edge.exceeded_by(meant.vectors.subset(indices))

    def explain() -> Failure:
        point, name = Belief.of(gap.belief), model.actions[a]
        belief = point.among(patch.states)
        given, exact = patch.vectors.subset(indices).value(point), reference.q_values_at(belief)[a].value
        message = above_q_value(name, given, exact)
        return Failure(message, belief.dense(len(model.states)), given, exact, name, reference.best_actions(belief))

    return Criterion(gap.bounds, explain)
