"""Settling a verdict with whichever reference can be had in time.

1. The exact solver has a short turn, which is enough for small models.
2. Point-based bounds then judge the output at the start, or at its own beliefs, and where it looks false.
3. If that leaves it open, the exact solver has the rest of the time.
"""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction

from exactpomdp import clock
from exactpomdp.errors import InputError, LimitError
from exactpomdp.model.belief import Belief
from exactpomdp.solvers.point_based import loading
from exactpomdp.solvers.point_based.loading import Hint
from exactpomdp.verification import budget, nearby
from exactpomdp.verification.judging import Trial, judge, judge_nearby, nearby_findings, verdict_of
from exactpomdp.verification.nearby import PointOracle
from exactpomdp.verification.options import SIMPLEX, Options
from exactpomdp.verification.oracle import Oracle
from exactpomdp.verification.outputs.base import Output
from exactpomdp.verification.reference import Problem, Reference
from exactpomdp.verification.report import Verdict
from exactpomdp.verification.terms import Terms

# The most seconds for a step, however long the time limit is.
_FIRST_TURN, _SHORT_TURN = 10.0, 1.5
_POINTS_BEFORE_EXACT = 60.0
_AFTER_A_FAILURE = 5.0
_FOR_THE_DISTANCE = 2.0
_ELSEWHERE = 2.0

_POINTS_ALONE = 25.0  # seconds that are too few to share with a second turn of the exact solver
_TELLING_WIDTH = Fraction(1, 1000)  # of the optimum
_SUSPECTS = 8


@dataclass
class Settlement:
    output: Output
    terms: Terms
    options: Options
    _earlier_reading: Hint | None = None
    _decided: dict[Verdict, Reference] = field(default_factory=dict)  # the present search's last one for each verdict

    def trials(self, oracles: Mapping[str, Oracle]) -> list[Trial]:
        """One for each reading, or only those that pass with nothing left open."""
        can_search = all(nearby.can_search(oracle.problem) for oracle in oracles.values())
        turn = clock.remaining() / len(oracles)
        if can_search:
            turn = min(0.6 * turn, self._first_turn(next(iter(oracles.values())).problem) / budget.REFERENCE_SHARE)
        trials = {}
        for reading, oracle in oracles.items():
            with clock.time_limit(turn):
                trials[reading] = self._exactly(oracle, reading)
        if not can_search:
            return list(trials.values())

        for step in self._by_points, self._exactly_again:
            waiting = [reading for reading, trial in trials.items() if self._is_open(trial)]
            for reading in waiting:
                if any(map(self._has_passed, trials.values())):
                    break
                # A later reading goes on from this one's bounds, so it needs less.
                with clock.time_limit(clock.remaining() * (1 if reading == waiting[-1] else 0.7)):
                    trials[reading] = step(oracles[reading], trials[reading])
        return list(filter(self._has_passed, trials.values())) or list(trials.values())

    def _is_for_points(self, problem: Problem) -> bool:
        """Whether only a few beliefs are judged, and recursion is no way to them."""
        return self.terms.is_at_start or (self.terms.scope != SIMPLEX and problem.objective.horizon is None)

    def _first_turn(self, problem: Problem) -> float:
        is_short = self.terms.is_at_start or (self._is_for_points(problem) and not problem.is_small)
        return _SHORT_TURN if is_short else _FIRST_TURN

    def _has_passed(self, trial: Trial) -> bool:
        return trial.report.passed and not self._is_open(trial)

    def _is_open(self, trial: Trial) -> bool:
        if trial.reference.enclosures or trial.reference.is_exact:
            return trial.report.verdict == "undecided"
        if self.options.certify and not trial.is_certified:
            return True
        # A finding that was asked for by itself is worth settling, whatever the verdict.
        report = trial.report
        verdicts = [report.verdict, report.upper_bound and report.upper_bound.sound]
        if report.at_start is not None and (self.terms.is_at_start or self.terms.has_gap):
            verdicts += [report.at_start.sound, report.at_start.converged]
        return "undecided" in verdicts

    def reference_for_causes(self, oracle: Oracle, trial: Trial) -> Reference | None:
        """A cause must fit at every belief, which is out of reach on a large model that needed the points."""
        before = trial.before_points
        if before is None:
            return trial.reference
        if not oracle.problem.is_small:
            return before.reference if before.report.verdict == "fail" else None
        with clock.time_limit(clock.remaining() / 3):
            return self._exact_reference(oracle)

    def _exact_reference(self, oracle: Oracle) -> Reference:
        output, terms = self.output, self.terms
        # An output that is also judged elsewhere is worth a reference that settles it everywhere.
        strict = replace(terms, scope=SIMPLEX) if terms.looks_elsewhere else terms
        return oracle.reference(
            lambda found: verdict_of(output, found, strict) != "undecided", output.beliefs, output.seed
        )

    def _exactly(self, oracle: Oracle, reading: str) -> Trial:
        with clock.time_limit(clock.remaining() * budget.REFERENCE_SHARE):
            reference = self._exact_reference(oracle)
        self.options.announce(budget.JUDGING)
        with clock.grace(clock.GRACE_SECONDS / 2):
            trial = judge(self.output, reference, self.terms, reading)
        certified = reference.certified if self.options.certify else None
        if certified is None or trial.report.verdict == "undecided":
            return trial
        if certified is reference:
            return trial._replace(is_certified=True)
        # The report should show only figures that the certificate proves.
        with clock.grace(clock.GRACE_SECONDS / 2):
            proved = judge(self.output, certified, self.terms, reading)
        is_same = (proved.report.verdict, proved.report.scope) == (trial.report.verdict, trial.report.scope)
        return proved._replace(is_certified=True) if is_same else trial

    def _exactly_again(self, oracle: Oracle, trial: Trial) -> Trial:
        """What the points settled stands, unless this settles more."""
        has_had_its_time = self.terms.is_at_start and trial.reference.can_enclose_closer and not oracle.problem.is_small
        if trial.report.verdict != "undecided" or has_had_its_time or trial.reference.is_exact:
            return trial
        again = self._exactly(oracle, trial.reading)
        return trial if again.report.verdict == "undecided" and trial.reference.enclosures else again

    def _seconds_for_points(self, problem: Problem) -> float:
        """The rest is for the exact solver's second turn."""
        if self._is_for_points(problem):
            most = 0.95 * clock.remaining()
            return min(most, max(_POINTS_ALONE, 0.6 * clock.remaining())) if problem.is_small else most
        return min(clock.remaining() * (0.25 if problem.is_small else 0.5), _POINTS_BEFORE_EXACT)

    def _by_points(self, oracle: Oracle, trial: Trial) -> Trial:
        if trial.reference.is_exact:
            return trial
        points, self._decided = None, {}
        with suppress(LimitError, MemoryError), clock.time_limit(self._seconds_for_points(oracle.problem)):
            self.options.announce("bounding the optimum at single beliefs")
            if loading.SEARCH.load():
                points = self._point_oracle(trial)
                self._search(points)
        if points is None:
            return trial
        with clock.grace(10 * clock.GRACE_SECONDS):
            judged = judge_nearby(self.output, self._most_telling(points.reference), self.terms, trial)
        # The points may have been asked only for a certificate or for one finding. They never undo a verdict.
        return judged if trial.report.verdict in ("undecided", judged.report.verdict) else trial

    def _most_telling(self, latest: Reference) -> Reference:
        """Bounds that are closer on the whole can be wider at one belief, but what was proved stays proved."""
        verdict = nearby_findings(self.output, latest, self.terms).verdict
        if verdict == "fail":
            return latest
        return self._decided.get("fail") or (latest if verdict == "pass" else self._decided.get("pass", latest))

    def _point_oracle(self, trial: Trial) -> PointOracle:
        """A certificate must bound the optimum wherever the output has already failed, too."""
        problem, suspects = trial.reference.problem, []
        if self.options.certify and not self.output.beliefs:
            suspects = [Belief.of(failure.belief) for failure in trial.report.failures[:1]]
        beliefs = [
            part for belief in (problem.start, *self.output.beliefs, *suspects) for part in problem.parts(belief)
        ]
        questions = {belief: self.output.asked_actions(belief, problem, self.terms) for belief in beliefs}
        pinned = {} if self.options.certify else trial.reference.pinned  # recursion leaves no certificate
        base = replace(trial.reference, suspects=tuple(suspects), pinned=pinned)
        return PointOracle(base, questions, self.options.progress)

    def _search(self, points: PointOracle) -> None:
        with suppress(InputError):  # the other reading's bounds may not fit this one, and are only a hint
            points.take(self._earlier_reading or self.output.hint)
        # A value that is far off shows at once in some corner, long before the bounds at the start would tell.
        self._add_suspects(points, only_refuted=True)
        self._follow(points, _FOR_THE_DISTANCE)
        self._earlier_reading = points.hint
        if nearby_findings(self.output, points.reference, self.terms).verdict != "fail":
            with clock.grace(_ELSEWHERE):  # a pass should not rest on having had no time to look
                self._add_suspects(points, only_refuted=False)
            with clock.time_limit(_ELSEWHERE):
                self._follow(points, 0)

    def _follow(self, points: PointOracle, seconds_for_the_distance: float) -> None:
        """Until the criteria are settled. Other findings and the distance then get a little longer."""
        deadline = float("inf")
        for reference in points.references(self.options.certify):
            findings = nearby_findings(self.output, reference, self.terms)
            criteria, self._decided[findings.verdict] = findings.criteria, reference
            if all(criterion.holds or criterion.is_broken for criterion in criteria):
                lower, upper = reference.at_start.value
                if upper - lower <= _TELLING_WIDTH * max(abs(lower), abs(upper)):
                    return
                deadline = min(deadline, time.monotonic() + seconds_for_the_distance)
            elif any(criterion.is_broken for criterion in criteria):
                deadline = min(deadline, time.monotonic() + _AFTER_A_FAILURE)
            if time.monotonic() >= deadline:
                return

    def _add_suspects(self, points: PointOracle, only_refuted: bool) -> None:
        """The beliefs at which the output's vectors stand out most from the bounds."""
        output, terms, problem = self.output, self.terms, points.reference.problem
        if not (terms.looks_elsewhere or terms.scope == SIMPLEX):
            return
        claim, known = terms.claim, points.reference.enclosures
        found = points.suspects(output.hint.sheets, claim.forbids_too_high, claim.forbids_too_low)
        beliefs = []
        for rank, belief in found:
            if belief not in known and problem.model.is_in_one_face(belief.states) and (rank > 1 or not only_refuted):
                beliefs.append(belief)
        if beliefs:
            chosen = beliefs[: 2 if only_refuted else _SUSPECTS]
            points.add_suspects({belief: output.asked_actions(belief, problem, terms) for belief in chosen})
