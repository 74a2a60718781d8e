"""The point-based backup at given beliefs, whose result is not unique.

It passes if each belief has a vector that is a best backup there, and each vector is a best backup at some belief,
under its own label. So ties may be broken in any way, the order is free, and duplicates may be dropped.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from exactpomdp.approximations import read_beliefs
from exactpomdp.errors import InputError, LimitError
from exactpomdp.model.belief import Belief
from exactpomdp.model.names import listing
from exactpomdp.model.objective import Finite, usual_terminal
from exactpomdp.model.pomdp import POMDP, require_numeric_pomdp
from exactpomdp.rational import Vector, approximate, mean, read_vectors
from exactpomdp.solvers.point_backup import backup
from exactpomdp.testing.twins.allowance import Allowance
from exactpomdp.testing.twins.reading import Given, read_given, read_twin_options
from exactpomdp.testing.twins.report import PBVI, TwinReport
from exactpomdp.testing.twins.ties import Backups, NearBest
from exactpomdp.values.vectors import VectorSet
from exactpomdp.verification.options import Options
from exactpomdp.verification.report import Cause

_OPTIONS = ("tolerance", "values", "actions")


def compare_backup(model: POMDP, previous: Any, beliefs: Any, output: Any, **given_options: Any) -> TwinReport:
    """With `values="cost"`, both `previous` and `output` hold costs."""
    require_numeric_pomdp(model, "comparing with an algorithm")
    options = read_twin_options(given_options, _OPTIONS)
    sign = -1 if options.holds_costs else 1
    vectors = VectorSet.of([sign * x for x in vector] for vector in read_vectors(previous, len(model.states)))
    points = read_beliefs(model, beliefs)
    given = read_given(model, output, options)
    if given.labels is None:
        raise InputError("the vectors have no actions: give (vectors, actions), or (vector, action) pairs")

    report = _Step.of(model, vectors, points, given, options).report(given)
    # As in `verify`, rows that miss 1 may have been rescaled, or taken as written.
    if not report.passed and model.as_written() is not model:
        as_written = _Step.of(model.as_written(), vectors, points, given, options).report(given)
        return report if as_written.verdict == "fail" else as_written
    return report


@dataclass(frozen=True)
class _Step:
    """`exact` has one best backup for each belief, with its action."""

    model: POMDP
    previous: VectorSet
    beliefs: Sequence[Belief]
    exact: Sequence[tuple[Vector, int]]
    allowance: Allowance
    _known_near_best: dict[tuple[int, int], NearBest | None] = field(default_factory=dict)

    @classmethod
    def of(cls, model: POMDP, previous: VectorSet, beliefs: list[Belief], given: Given, options: Options) -> "_Step":
        exact = [backup(model.dynamics, previous, belief, model.offered_in(belief.states)) for belief in beliefs]
        # Floats from an earlier step hold rounding noise, so they set the scale only if the model has no rewards.
        has_rewards = model.specification.rewards.smallest_size is not None
        scale = Finite(1, (usual_terminal(model),) if has_rewards else previous.vectors)
        allowance = Allowance.of(model, scale, [vector for vector, _ in exact], options.tolerance, given.digits)
        return cls(model, previous, beliefs, exact, allowance)

    @cached_property
    def _backups(self) -> list[Backups]:
        return [Backups(self.model, self.previous, a) for a in range(len(self.model.actions))]

    def _is_best(self, vector: Vector, a: int, k: int) -> bool:
        """Whether the vector is a best backup at belief k, by action a."""
        belief, (best, _) = self.beliefs[k], self.exact[k]
        if a not in self.model.offered_in(belief.states):
            return False
        if (a, k) not in self._known_near_best:
            least_value = mean(belief.items(), best) - self.allowance.at(belief, best)
            self._known_near_best[a, k] = self._backups[a].near_best(belief, least_value)
        near_best = self._known_near_best[a, k]
        return near_best is not None and near_best.holds(vector, self.allowance)

    def report(self, given: Given) -> TwinReport:
        labelled = list(zip(given.vectors, given.labels or ()))
        try:
            differences = tuple(self._differences(labelled))
        except LimitError as error:
            return TwinReport(PBVI, "undecided", self.allowance.thresholds, (f"A vector is not settled: {error}",))
        if not differences:
            return TwinReport(PBVI, "pass", self.allowance.thresholds)
        try:
            causes = tuple(self._causes(labelled))
        except LimitError:
            causes = ()
        return TwinReport(PBVI, "fail", self.allowance.thresholds, differences, causes)

    def _differences(self, labelled: Sequence[tuple[Vector, int]]) -> Iterator[str]:
        vectors, matched = VectorSet.of(vector for vector, _ in labelled), set()
        for k, belief in enumerate(self.beliefs):
            on_top = vectors.best(belief)
            # The vector for a belief is nearly always the highest there, so that one is tried first.
            match = next((i for i in (*on_top, *range(len(labelled))) if self._is_best(*labelled[i], k)), None)
            if match is None:
                yield self._difference_at(k, *labelled[on_top[0]])
                continue
            matched.add(labelled[match])
            for a in sorted({labelled[i][1] for i in on_top} & set(range(len(self.model.actions)))):
                if reason := self.model.not_offered(a, belief.states):
                    yield f"At {self._describe(k)} a best vector's {reason}"
        for i, pair in enumerate(labelled):
            if pair not in matched and not any(self._is_best(*pair, k) for k in range(len(self.beliefs))):
                vector, label = pair
                entries = listing([approximate(x, 6) for x in vector])
                yield f"Vector {i}, ({entries}) by action {self._name(label)}, is a best backup at none of the beliefs"

    def _name(self, label: int) -> str:
        return self.model.actions[label] if label < len(self.model.actions) else str(label)

    def _describe(self, k: int) -> str:
        return f"belief {k}, {self.model.describe(self.beliefs[k].dense(len(self.model.states)), 6)},"

    def _difference_at(self, k: int, vector: Vector, label: int) -> str:
        """`vector` is the output's highest at belief k, and is no best backup there."""
        belief, (best, a) = self.beliefs[k], self.exact[k]
        value, exact = mean(belief.items(), vector), mean(belief.items(), best)
        where = f"At {self._describe(k)} the output"
        if abs(value - exact) > self.allowance.at(belief, best):
            return (
                f"{where} is {approximate(value, 12)} by action {self._name(label)}, "
                f"not {approximate(exact, 12)} by action {self._name(a)}"
            )
        if label != a and all(map(self.allowance.accepts, vector, best)):
            return f"{where} has the vector of action {self._name(a)}, but the label {self._name(label)}"
        s = max(self._backups[a].states, key=lambda s: abs(vector[s] - best[s]))
        return (
            f"{where} has the right value, but its vector is no best backup by action {self._name(label)}: "
            f"in state {self.model.states[s]} it has {approximate(vector[s], 12)}, "
            f"where one best backup has {approximate(best[s], 12)}"
        )

    def _passes(self, labelled: Sequence[tuple[Vector, int]]) -> bool:
        return bool(labelled) and next(self._differences(labelled), None) is None

    def _actions_of(self, vector: Vector) -> Iterator[int]:
        """Those by which it is a best backup at some belief."""
        for a in range(len(self.model.actions)):
            if any(self._is_best(vector, a, k) for k in range(len(self.beliefs))):
                yield a

    def _causes(self, labelled: Sequence[tuple[Vector, int]]) -> Iterator[Cause]:
        """Each undoes one suspected fault, and is named if the output then passes."""
        relabelled = [(vector, next(self._actions_of(vector), -1)) for vector, _ in labelled]
        if self._passes(relabelled):
            yield Cause("wrong-action", "the vectors are right, but not their labels")
            return
        if all(a in self._actions_of(vector) for vector, a in labelled):
            yield Cause("missing-vectors", "every vector is a best backup, but some beliefs have none")
            return

        def is_previous(vector: Vector) -> bool:
            return any(all(map(self.allowance.accepts, vector, old)) for old in self.previous)

        if self._passes([(vector, a) for vector, a in labelled if not is_previous(vector)]):
            yield Cause("previous-vectors", "the backup is right, but previous vectors were kept with it")
        belief, (best, _) = self.beliefs[0], self.exact[0]
        offset = max(mean(belief.items(), vector) for vector, _ in labelled) - mean(belief.items(), best)
        if self._passes([(tuple(x - offset for x in vector), a) for vector, a in labelled]):
            direction = "low" if offset < 0 else "high"
            yield Cause("offset", f"every entry is too {direction} by {approximate(abs(offset), 6)}")
