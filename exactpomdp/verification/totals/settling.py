"""Settling a verdict on a total.

1. The exact solver has a turn. If it finds the optimum at every belief, that settles everything.
2. Otherwise the search bounds the optimum at the start, or at the output's own beliefs, until the verdict is settled.
3. Vectors that claim more than the start are then compared with it at a few corners.
"""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from exactpomdp import clock
from exactpomdp.errors import TimeLimitError
from exactpomdp.model.belief import Belief
from exactpomdp.rational import ZERO, is_infinite
from exactpomdp.verification.judging import Trial, judge, nearby_findings, report_of
from exactpomdp.verification.options import SIMPLEX, START, Options
from exactpomdp.verification.outputs.base import Criterion, Findings, Measurements, Output
from exactpomdp.verification.outputs.graph import Graph
from exactpomdp.verification.terms import Terms
from exactpomdp.verification.totals.graph import EvaluatedGraph
from exactpomdp.verification.totals.notes import total_notes
from exactpomdp.verification.totals.oracle import LONG_TURN, SHORT_TURN, TotalOracle
from exactpomdp.verification.totals.reference import TotalReference
from exactpomdp.verification.totals.traps import Traps, trap_criteria, traps_of

_SECONDS_ELSEWHERE = 2.0
_SECONDS_AFTER_A_FAILURE = 2.0
_CORNERS = 16


def settle_total(output: Output, oracle: TotalOracle, terms: Terms, options: Options, reading: str) -> Trial:
    problem = oracle.problem
    if isinstance(output, Graph):
        options.announce("evaluating the graph")
        with clock.grace():
            output = EvaluatedGraph.of(output, problem)

    exact = oracle.exact(LONG_TURN if terms.scope == SIMPLEX else SHORT_TURN)
    if exact is None and terms.scope == SIMPLEX and options.scope is None:
        terms = replace(terms, scope=START, looks_elsewhere=True)
    with clock.grace():
        traps = traps_of(output, problem, terms)
    if exact is None:
        options.announce("bounding the optimum at single beliefs")
        trial = _BySearch(output, oracle, terms, traps, options.certify).trial(reading)
    else:
        with clock.grace():
            trial = judge(output, exact, terms, reading, trap_criteria(traps, output, exact, terms))
    with clock.unlimited():
        notes = (*trial.report.notes, *total_notes(trial, output, terms, oracle))
    return trial._replace(report=replace(trial.report, notes=notes))


@dataclass(frozen=True)
class _BySearch:
    output: Output
    oracle: TotalOracle
    terms: Terms
    traps: Traps
    will_write: bool

    def trial(self, reading: str) -> Trial:
        problem, output, terms = self.oracle.problem, self.output, self.terms
        looks_elsewhere = terms.looks_elsewhere or terms.scope == SIMPLEX
        with clock.time_limit(0.9 * clock.remaining()):
            reference = self._searched(TotalReference.unknown(problem), [problem.start, *output.beliefs])
        if looks_elsewhere and self._findings(reference).verdict != "fail":
            with clock.time_limit(_SECONDS_ELSEWHERE):
                reference = self._at_corners(reference)

        findings = self._findings(reference)
        if terms.scope == SIMPLEX:
            findings = findings._replace(criteria=[*findings.criteria, Criterion.unsettled()])
        report = report_of(output, reference, terms, reading, findings)
        with suppress(TimeLimitError), clock.grace():
            below, above, below_at_start, policy = output.measure_nearby(reference, Measurements(None, None))
            report = replace(report, below=below, above=above, below_at_start=below_at_start, policy=policy)
        return Trial(reading, reference, findings, report)

    def _findings(self, reference: TotalReference) -> Findings:
        with clock.grace():
            findings = nearby_findings(self.output, reference, self.terms)
            trapped = trap_criteria(self.traps, self.output, reference, self.terms)
            return findings._replace(criteria=[*findings.criteria, *trapped])

    def _roots(self, beliefs: Iterable[Belief]) -> Iterator[Belief]:
        """Each belief's parts, and what follows the actions whose Q-values are needed there."""
        problem = self.oracle.problem
        for belief in beliefs:
            for part in problem.parts(belief):
                yield part
                for a in self.output.asked_actions(part, problem, self.terms):
                    yield from map(Belief.normalised, problem.dynamics.branches(part, a).values())

    def _searched(self, reference: TotalReference, beliefs: Iterable[Belief]) -> TotalReference:
        with clock.grace():
            roots = list(self._roots(beliefs))
        gap = self.terms.gap or self.terms.tolerance or ZERO
        deadline = math.inf
        for found in self.oracle.search(roots, self.output.hint, gap, self.will_write):
            reference = reference.knowing(found)
            findings = self._findings(reference)
            is_settled = all(criterion.holds or criterion.is_broken for criterion in findings.criteria)
            if findings.verdict == "fail":  # the other findings get a little longer
                deadline = min(deadline, time.monotonic() + _SECONDS_AFTER_A_FAILURE)
            if is_settled or time.monotonic() >= deadline:
                break
        return reference

    def _at_corners(self, reference: TotalReference) -> TotalReference:
        """At a spread of the states that a run can meet. No vector can state an infinite total, so those are spared."""
        problem = self.oracle.problem
        with clock.grace():
            states = problem.model.live.reachable(problem.start.states)
            corners = list(map(Belief.corner, states[:: 1 + len(states) // _CORNERS]))
            roots = list(self._roots(corners))
        for found in self.oracle.search(roots, self.output.hint) if roots else ():
            reference = reference.knowing(found)
            finite = [corner for corner in corners if not any(map(is_infinite, reference.proved[corner]))]
            reference = replace(reference, suspects=finite)
            findings = self._findings(reference)
            if findings.verdict == "fail" or all(criterion.holds for criterion in findings.criteria):
                break
        return reference
