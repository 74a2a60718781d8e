"""Whether a true bound is vacuous: worse at the start belief than one that needs no search.

A lower bound is set against the blind bound, the best that repeating one action earns. An upper bound is set against
the MDP bound, the mean of the states' optimal values for an agent that sees the state.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from exactpomdp import clock
from exactpomdp.errors import InputError, LimitError
from exactpomdp.model.belief import Belief
from exactpomdp.model.mdp import MDP
from exactpomdp.model.objective import Total
from exactpomdp.policy.plan import repeating
from exactpomdp.policy.walk import plan_values
from exactpomdp.rational import Bounds, approximate, is_infinite, mean
from exactpomdp.solvers import mdp, simple_bounds
from exactpomdp.verification.options import EQUAL, LOWER
from exactpomdp.verification.outputs.base import Output
from exactpomdp.verification.outputs.pointwise import Pointwise
from exactpomdp.verification.probes import as_doubles
from exactpomdp.verification.reference import Problem, Reference, point_bounds, scaled
from exactpomdp.verification.report import Report
from exactpomdp.verification.terms import Terms

_MOST_SECONDS = 2.0
_NEARLY = Fraction(1, 10**4)  # of the bound


class _Given(NamedTuple):
    """What the output may have meant at one part of the start belief."""

    part: Belief
    value: Bounds


def with_vacuity(report: Report, reference: Reference, output: Output, terms: Terms) -> Report:
    if not report.passed or terms.claim == EQUAL:
        return report
    try:
        with clock.time_limit(min(_MOST_SECONDS, clock.remaining() / 2)):
            return _tested(report, reference, output, terms)
    except (LimitError, InputError):  # the MDP's total may be undefined in states that no run meets
        return report


def _tested(report: Report, reference: Reference, output: Output, terms: Terms) -> Report:
    problem, is_lower = reference.problem, terms.claim == LOWER
    given = [_given_at(output, part) for part in problem.parts(problem.start)]
    if None in given:
        return report
    parts, values = zip(*filter(None, given))
    value, tolerance = Bounds.total(values), terms.tolerance_for(reference)

    def is_as_good_as(other: Bounds) -> bool:
        shortfall = other.minus(value) if is_lower else value.minus(other)
        allowed = tolerance.at(point_bounds(other))
        return shortfall.lower <= max(allowed.lower, tolerance.at(reference.at_start).lower)

    # The optimum is the best bound of either kind, so an output that matches it needs no more work.
    optimum = reference.at_start.value
    if is_as_good_as(Bounds.exactly(optimum.upper if is_lower else optimum.lower)):
        return replace(report, vacuous=False)
    bound = _blind_bound(problem, parts) if is_lower else _mdp_bound(problem, parts)
    if is_as_good_as(bound):
        return replace(report, vacuous=False)

    if is_lower:
        rival = f"below the blind bound, {bound.describe()}, which repeating one action earns"
    else:
        rival = f"above the MDP bound, {bound.describe()}, which not even seeing the state can beat"
    own = approximate(value.upper if is_lower else value.lower)
    note = f"The bound is true but vacuous. At the start belief it is {own}: {rival}."
    amount = (bound.minus(value) if is_lower else value.minus(bound)).lower
    if not is_infinite(amount) and amount <= _NEARLY * bound.absolute().lower:
        note += f" It is worse by only {approximate(amount, 2, 'ROUND_UP')}, as if an iteration had stopped early."
    return replace(report, vacuous=True, notes=(*report.notes, note))


def _given_at(output: Output, part: Belief) -> _Given | None:
    if isinstance(output, Pointwise):
        meant = output.meant_at(part)
        return None if meant is None else _Given(part, meant)
    for asked in part.normalised(), as_doubles(part):  # a function is asked at a belief of doubles
        value = output.known_value(asked)
        if value is not None:
            top, bottom = part.mass.as_integer_ratio()
            weighted = Belief(asked.states, tuple([top * weight for weight in asked.weights]), bottom * asked.scale)
            return _Given(weighted, scaled(Bounds.exactly(value), part.mass))
    return None


def _blind_bound(problem: Problem, parts: Sequence[Belief]) -> Bounds:
    dynamics, objective = problem.dynamics, problem.objective
    if not isinstance(objective, Total):
        vectors = simple_bounds.blind(dynamics, objective)
        return Bounds.total([Bounds.exactly(vectors.value(part)) for part in parts])
    plans = [repeating(a, a, dynamics.observation_count) for a in dynamics.actions]
    pairs = [(a, s) for a in dynamics.actions for part in parts for s in part.states]
    values = dict(zip(pairs, plan_values(problem.model.live, plans, pairs)))
    best = []
    for part in parts:
        best.append(max(mean(part.items(), {s: values[a, s] for s in part.states}) for a in dynamics.actions))
    return Bounds.total(list(map(Bounds.exactly, best)))


def _mdp_bound(problem: Problem, parts: Sequence[Belief]) -> Bounds:
    if isinstance(problem.objective, Total):
        values = mdp.policy_iteration(MDP.underlying(problem.model)).values
    else:
        qmdp = simple_bounds.qmdp(problem.dynamics, problem.objective)
        values = qmdp.fractions(qmdp.peaks)
    return Bounds.total([Bounds.exactly(mean(part.items(), values)) for part in parts])
