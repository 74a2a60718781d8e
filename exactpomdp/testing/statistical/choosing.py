"""Cases on a user's own model. They are chosen from exact answers alone, before any run."""

from collections import deque
from dataclasses import replace
from fractions import Fraction
from itertools import zip_longest
from typing import Any, TypeVar

from exactpomdp.clock import checkpoint
from exactpomdp.errors import InputError
from exactpomdp.model.objective import read_count
from exactpomdp.model.pomdp import POMDP, require_numeric_pomdp
from exactpomdp.rational import Vector, brief, clip, is_sequence
from exactpomdp.testing.statistical.case import (
    Case,
    EstimatorCase,
    FilterCase,
    History,
    Kind,
    PlannerCase,
    filter_case,
    horizon_case,
    read_history,
)
from exactpomdp.testing.statistical.suite import BELIEF_TOLERANCE
from exactpomdp.verification.options import read_amount

MOST_CASES = 8
_REACHABLE_BELIEFS = 32
_SURE_BELIEFS = 16
_HISTORIES_OF_A_LENGTH = 2
_LONGEST_HISTORY = 2

_AnyCase = TypeVar("_AnyCase", bound=Case)


def _check_model(model: POMDP) -> None:
    require_numeric_pomdp(model, "a statistical test")
    if model.adjustments and not model.is_rescaled:
        raise InputError("probabilities that do not sum to 1 cannot be sampled: read the model without as_written")


def _listed(given: Any, name: str) -> list[Any]:
    if not is_sequence(given) or len(given) == 0:
        raise InputError(f"{name} must be a list of one or more, not {clip(given)}")
    return list(given)


def _numbered(cases: list[_AnyCase], word: str) -> list[_AnyCase]:
    return [replace(case, name=f"{word}-{number}") for number, case in enumerate(cases, 1)]


def _offered(model: POMDP, belief: Vector) -> list[int]:
    return model.offered_in(s for s, p in enumerate(belief) if p)


def _candidate_beliefs(model: POMDP) -> list[Vector]:
    """The beliefs nearest to the start, and then some that are sure of one state."""
    found = dict.fromkeys([sight.belief for sight in model.first_sights()][:_REACHABLE_BELIEFS])
    waiting = deque(found)
    while waiting and len(found) < _REACHABLE_BELIEFS:
        belief = waiting.popleft()
        for action in _offered(model, belief):
            checkpoint()
            for successor in model.successors(belief, action):
                if successor.belief not in found and len(found) < _REACHABLE_BELIEFS:
                    found[successor.belief] = None
                    waiting.append(successor.belief)
    possible = [state for s, state in enumerate(model.states) if model.is_in_one_face([s])]
    for state in _spread(possible, _SURE_BELIEFS):
        found[model.belief(state)] = None
    return list(found)


def _spread(items: list[Any], count: int) -> list[Any]:
    """At most `count` of the items, evenly spaced from the first to the last."""
    if len(items) <= count:
        return items
    return [items[i * (len(items) - 1) // (count - 1)] for i in range(count)]


def _horizon_cases(kind: type[Kind], model: POMDP, horizon: Any, beliefs: Any, tolerance: Any) -> list[Kind]:
    _check_model(model)
    if horizon is None or read_count(horizon, "the horizon") == 0:
        raise InputError("a test on your own model needs a horizon of at least 1")
    amount = read_amount(tolerance, "tolerance")
    if amount is None:
        raise InputError("a test on your own model needs a tolerance: the error that you accept, in units of reward")
    chosen = _candidate_beliefs(model) if beliefs is None else _listed(beliefs, "beliefs")
    return [horizon_case(kind, "", "", model, belief, int(horizon), amount) for belief in chosen]


def planner_cases(model: POMDP, horizon: Any, beliefs: Any, tolerance: Any) -> list[PlannerCase]:
    """Without `beliefs`, those with the widest gaps. Each best action takes its turn, so that no one action passes."""
    cases = _horizon_cases(PlannerCase, model, horizon, beliefs, tolerance)
    unclear = [case for case in cases if case.gap == 0]
    if unclear and (beliefs is not None or len(unclear) == len(cases)):
        first = unclear[0]
        raise InputError(
            f"every action is within the tolerance of {brief(first.tolerance)} at {model.describe(first.belief)}, "
            "so no planner could miss: lower the tolerance, or give other beliefs"
        )
    if beliefs is not None:
        return _numbered(cases, "belief")
    by_hits: dict[frozenset[str], list[PlannerCase]] = {}
    for case in sorted(cases, key=lambda case: case.gap, reverse=True):
        if case.gap > 0:
            by_hits.setdefault(frozenset(case.hits), []).append(case)
    in_turn = [case for turn in zip_longest(*by_hits.values()) for case in turn if case is not None]
    return _numbered(in_turn[:MOST_CASES], "belief")


def estimator_cases(model: POMDP, horizon: Any, beliefs: Any, tolerance: Any) -> list[EstimatorCase]:
    """Without `beliefs`, the start and others from the lowest value to the highest."""
    cases = _horizon_cases(EstimatorCase, model, horizon, beliefs, tolerance)
    if beliefs is None:
        start, *others = cases
        cases = [start, *_spread(sorted(others, key=lambda case: case.value), MOST_CASES - 1)]
    return _numbered(cases, "belief")


def _telling_cases(model: POMDP, belief: Vector, tolerance: Fraction) -> list[FilterCase]:
    """Short histories that are likely, so that few particles do, and whose observations move the belief far."""
    chosen = []
    ends: list[tuple[History, Vector]] = [((), belief)]
    for _ in range(_LONGEST_HISTORY):
        longer = []
        for history, posterior in ends:
            for action in _offered(model, posterior):
                for successor in model.successors(posterior, action):
                    checkpoint()
                    step = action, model.observations.find(successor.observation)
                    longer.append(filter_case("", "", model, belief, (*history, step), tolerance))
        longer.sort(key=lambda case: case.bound.probability * case.shift**2, reverse=True)
        best = longer[:_HISTORIES_OF_A_LENGTH]
        chosen += best
        ends = [(case.history, case.posterior) for case in best]
    return chosen


def filter_cases(model: POMDP, belief: Any, histories: Any, tolerance: Any) -> list[FilterCase]:
    _check_model(model)
    amount = read_amount(tolerance, "tolerance")
    if amount is None:
        amount = BELIEF_TOLERANCE
    if not 0 < amount < 1:
        raise InputError(f"a filter's tolerance must be more than 0 and less than 1, not {brief(amount)}")
    if belief is None:
        belief = max(model.first_sights(), key=lambda sight: sight.probability).belief
    model.only_part(model.sparse_belief(belief))
    if histories is None:
        return _numbered(_telling_cases(model, model.belief(belief), amount), "history")
    given = [read_history(model, history) for history in _listed(histories, "histories")]
    return _numbered([filter_case("", "", model, belief, history, amount) for history in given], "history")
