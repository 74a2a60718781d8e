"""What the suite asks of a bound besides being true, since any huge number is a true upper bound.

A bound is *vacuous* if at the start belief it is worse than one that needs no search: the blind bound from below, or
the MDP bound from above. Only the start counts, because a point-based solver may be poor elsewhere.
"""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

from exactpomdp.approximations import blind_bound, qmdp_bound
from exactpomdp.model.belief import Belief
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import ZERO, Bounds, Vector, approximate, as_array, as_row, is_sequence
from exactpomdp.testing.suite import Case
from exactpomdp.testing.upper_labels import wrong_label
from exactpomdp.values.vectors import VectorSet
from exactpomdp.verification.answering import read_answers
from exactpomdp.verification.options import LOWER, UPPER, Options
from exactpomdp.verification.outputs.base import Output
from exactpomdp.verification.outputs.point_based import PointBasedVectors
from exactpomdp.verification.reading import is_vectors_by_action, read_output
from exactpomdp.verification.report import Cause, Failure, Report
from exactpomdp.verification.terms import SARSOP_GAP, SARSOP_GAP_SHARE
from exactpomdp.verification.tolerance import RELATIVE_TOLERANCE


def judge_usefulness(case: Case, given: Any, options: Options, report: Report) -> Report:
    """`report` is that of `verify`. A bound that it passed may fail here."""
    if not report.passed or options.claim not in (LOWER, UPPER):
        return report
    output = _read(case, given, options)
    # A bound that is within the user's gap of the optimum is as close as was asked.
    if options.gap is None and (failure := _vacuity(case, output, options, report)):
        return _failed(report, failure, Cause("vacuous", "the bound is true, but says less than one with no search"))
    if options.claim == UPPER and (failure := wrong_label(case, output, options, report)):
        return _failed(report, failure, Cause("wrong-action", "the vectors bound the Q-functions in another order"))
    return report


def _failed(report: Report, failure: Failure, cause: Cause) -> Report:
    return replace(report, verdict="fail", failures=(failure,), causes=(cause,))


def _read(case: Case, given: Any, options: Options) -> Output:
    """Answers at beliefs are kept only at the start, if that is among them."""
    import numpy as np

    model, start = case.model, case.model.sparse_belief()
    if callable(given):
        output = _answers(model, [start], [given(np.array(model.start, float))], options)
    elif options.beliefs is not None:
        output = _answers(model, as_array(options.beliefs), as_array(given), options)
    elif isinstance(given, Mapping) and not is_vectors_by_action(model, given):
        output = _answers(model, given.keys(), given.values(), options)
    else:
        output = read_output(model, given, case.horizon, options.actions)
    return (output.negated() or output) if options.holds_costs else output


def _answers(model: POMDP, beliefs: Any, given: Any, options: Options) -> Output:
    points = [belief if isinstance(belief, Belief) else model.sparse_belief(belief) for belief in beliefs]
    answers = list(given)
    # An action claims no bound, so a lone number is a value, even if it is whole.
    is_table = isinstance(answers[0], Mapping) or (is_sequence(answers[0]) and len(as_row(answers[0])) > 1)
    returns = options.returns or ("q_values" if is_table else "value")
    return read_answers(model, points, answers, replace(options, returns=returns))


def _plain_bound(case: Case, options: Options) -> tuple[str, VectorSet]:
    if options.claim == LOWER:
        return "blind", VectorSet.of(blind_bound(case.model, horizon=case.horizon, terminal=options.terminal))
    q = qmdp_bound(case.model, horizon=case.horizon, terminal=options.terminal)
    return "MDP", VectorSet.of([tuple(map(max, zip(*q)))])


def _vacuity(case: Case, output: Output, options: Options, report: Report) -> Failure | None:
    """Answers that leave out the start are vacuous if they are worse at each of their beliefs."""
    model, start = case.model, case.model.sparse_belief()
    beliefs = [start] if not output.beliefs or start in output.beliefs else output.beliefs
    name, bound = _plain_bound(case, options)
    sign = 1 if options.claim == LOWER else -1
    for belief in beliefs:
        value, plain = output.known_value(belief), bound.value(belief)
        allowed = report.tolerance or ZERO
        if options.tolerance is None:
            vector = bound[bound.best(belief)[0]]
            allowed = max(allowed, RELATIVE_TOLERANCE * sum(p * abs(vector[s]) for s, p in belief.items()))
        if isinstance(output, PointBasedVectors):
            # Such a solver stops at its usual gap, even where the blind bound is the optimum.
            allowed += min(SARSOP_GAP, SARSOP_GAP_SHARE * abs(plain))
        if value is not None and sign * (plain - value) <= allowed:
            return None

    distance = "infinitely far" if value is None else approximate(abs(plain - value), 6)
    side = "below" if options.claim == LOWER else "above"
    message = f"The bound is true but vacuous: it is {distance} {side} the {name} bound, {approximate(plain, 6)}"
    where = belief.dense(len(model.states))
    return Failure(message, where, value, _optimum(case, where, bound.value(belief), options), None, None)


def _optimum(case: Case, belief: Vector, plain: Fraction, options: Options) -> Bounds:
    """What is known of it without more work."""
    if options.terminal is None and case.interval is None:
        return Bounds.exactly(case.solution.value(belief))
    if options.terminal is None and case.interval is not None and belief == case.model.start:
        return case.interval
    _, other = _plain_bound(case, replace(options, claim=UPPER if options.claim == LOWER else LOWER))
    return Bounds(*sorted([plain, other.value(Belief.of(belief))]))
