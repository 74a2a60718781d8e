"""Assertions for pytest and unittest. Each raises `AssertionError` with a report; undecided is a failure.

A horizon of None means the infinite one, and further options go to `verify`.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

from exactpomdp.errors import InputError
from exactpomdp.geometry import largest_gap, prune
from exactpomdp.geometry.pruning import read_vectors
from exactpomdp.model.names import Key
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import approximate, brief_vector
from exactpomdp.testing.conformance import run_suite
from exactpomdp.verification.outputs import RELATIVE_TOLERANCE
from exactpomdp.verification.verify import read_amount, verify

__tracebackhide__ = True  # pytest
__unittest = True


def _require(report: Any) -> None:
    if not report.passed:
        raise AssertionError(str(report))


def assert_solution(model: POMDP, output: Any, *, horizon: int | None, **options: Any) -> None:
    """`output` is anything that `verify` takes."""
    _require(verify(model, output, horizon, **options))


def assert_value(model: POMDP, value: Any, *, horizon: int | None, belief: Any = None, **options: Any) -> None:
    assert_solution(model, [value], horizon=horizon, beliefs=[belief], returns="value", **options)


def assert_q_values(model: POMDP, q_values: Any, *, horizon: int | None, belief: Any = None, **options: Any) -> None:
    """`q_values` is a list in the order of the actions, or a dict."""
    assert_solution(model, [q_values], horizon=horizon, beliefs=[belief], returns="q_values", **options)


def assert_action(model: POMDP, action: Key, *, horizon: int | None, belief: Any = None, **options: Any) -> None:
    """Any action whose regret is within the tolerance passes."""
    assert_solution(model, [action], horizon=horizon, beliefs=[belief], returns="action", **options)


def assert_backup(model: POMDP, previous: Any, result: Any, **options: Any) -> None:
    """`result` has the envelope of one exact backup of the vectors `previous`."""
    assert_solution(model, result, horizon=1, terminal=read_vectors(previous, len(model.states)), **options)


def assert_belief_update(
    model: POMDP, belief: Any, action: Key, observation: Key, result: Any, *, tolerance: Any = None
) -> None:
    """No probability differs from Bayes' rule by more than `tolerance` (1e-6)."""
    exact = model.update(belief, action, observation)
    if isinstance(result, dict):
        listed = {model.states.find(s): p for s, p in result.items()}
        result = [listed.get(s, 0) for s in range(len(exact))]
    (given,) = read_vectors([result], len(exact))
    error, state = max((abs(p - q), name) for p, q, name in zip(given, exact, model.states))
    allowed = read_amount(tolerance, "tolerance")
    if error > (RELATIVE_TOLERANCE if allowed is None else allowed):
        raise AssertionError(
            f"The update of {model.describe(model.belief(belief))} on action {action} and observation {observation} "
            f"is off by {approximate(error)} in state {state}\n"
            f"    output  {model.describe(given)}\n    exact   {model.describe(exact)}"
        )


def assert_pruned(vectors: Any, result: Any, *, tolerance: Any = None, minimal: bool = True) -> None:
    """`result` has the envelope of `vectors`, and if `minimal`, no repeats and none clearly below the rest.

    By default the tolerance is 1e-6 of the largest absolute entry of a useful vector. At 0, ties count too.
    """
    useful = prune(vectors).vectors
    kept = read_vectors(result, len(useful[0]))
    allowed = read_amount(tolerance, "tolerance")
    if allowed is None:
        allowed = RELATIVE_TOLERANCE * max(abs(x) for vector in useful for x in vector)
    for upper, lower, fault in ((useful, kept, "was dropped"), (kept, useful, "was invented")):
        amount, belief, i = largest_gap(upper, lower)
        if amount > allowed:
            raise AssertionError(
                f"{brief_vector(upper[i])} {fault}: it is {approximate(amount)} higher at {brief_vector(belief)}"
            )
    for i in prune(kept).dropped if minimal else ():
        others = kept[:i] + kept[i + 1 :]
        lead: Fraction = largest_gap([kept[i]], others).amount
        if kept[i] in others or lead <= -allowed:
            raise AssertionError(f"{brief_vector(kept[i])} was kept, but is strictly best at no belief")


def assert_conforms(solver: Callable[[POMDP, int | None], Any], **options: Any) -> None:
    """`solver(model, horizon)` passes every case of the conformance suite. Options go to `run_suite`."""
    if not callable(solver):
        raise InputError("the solver must be a function of a model and a horizon")
    _require(run_suite(solver, **options))
