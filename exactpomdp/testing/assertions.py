"""Assertions for pytest and unittest. Each raises `AssertionError` with a report; undecided is a failure.

A horizon of None means the infinite one, and further options go to `verify`.
"""

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from exactpomdp.errors import InputError
from exactpomdp.geometry import Geometry
from exactpomdp.model.names import Key
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import ZERO, Bounds, approximate, brief_vector, read_vectors
from exactpomdp.testing.conformance import SuiteReport, run_suite
from exactpomdp.testing.twins.backups import compare_backup
from exactpomdp.testing.twins.report import TwinReport
from exactpomdp.testing.twins.tables import compare_table
from exactpomdp.values.vectors import VectorSet, largest_gap
from exactpomdp.verification.options import read_amount
from exactpomdp.verification.pipeline import verify
from exactpomdp.verification.report import Report
from exactpomdp.verification.scale import FLOAT_NOISE, RELATIVE_TOLERANCE
from exactpomdp.verification.tolerance import Tolerance

__tracebackhide__ = True  # pytest
__unittest = True


def _require(report: Report | SuiteReport | TwinReport) -> None:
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


def assert_qmdp(model: POMDP, output: Any, *, horizon: int | None, **options: Any) -> None:
    """`output` equals `qmdp_bound`, labels included. It is vectors, or a function of a belief that returns Q-values.

    Vectors with no labels are in the order of the actions. Options are `tolerance`, `values`, `actions`, `terminal`
    and `cause_time`.
    """
    _require(compare_table(model, "qmdp", output, horizon, **options))


def assert_fib(model: POMDP, output: Any, *, horizon: int | None, **options: Any) -> None:
    """As `assert_qmdp`, for `fib_bound`."""
    _require(compare_table(model, "fib", output, horizon, **options))


def assert_blind(model: POMDP, output: Any, *, horizon: int | None, **options: Any) -> None:
    """As `assert_qmdp`, for `blind_bound`."""
    _require(compare_table(model, "blind", output, horizon, **options))


def assert_point_backup(model: POMDP, previous: Any, beliefs: Any, result: Any, **options: Any) -> None:
    """`result` is the point-based backup of the vectors `previous` at these beliefs, with its actions.

    Ties may be broken in any way, the order is free, and duplicates may be dropped.
    Options are `tolerance`, `values` and `actions`.
    """
    _require(compare_backup(model, previous, beliefs, result, **options))


def _tolerance(given: Any, floor: Fraction) -> Tolerance:
    """The user's absolute tolerance, or else 1e-6 of each entry but at least `floor`."""
    amount = read_amount(given, "tolerance")
    return Tolerance(RELATIVE_TOLERANCE, Bounds.exactly(floor)) if amount is None else Tolerance.absolute(amount)


def assert_belief_update(
    model: POMDP, belief: Any, action: Key, observation: Key, result: Any, *, tolerance: Any = None
) -> None:
    """Each probability is that of Bayes' rule, to within 1e-6 of itself or 1e-13. A `tolerance` is absolute."""
    exact = model.update(belief, action, observation)
    if isinstance(result, Mapping):
        listed = {model.states.find(s): p for s, p in result.items()}
        result = [listed.get(s, 0) for s in range(len(exact))]
    (given,) = read_vectors([result], len(exact))
    allowance = _tolerance(tolerance, FLOAT_NOISE)
    errors = [abs(p - q) for p, q in zip(given, exact)]
    allowed = [max(allowance.relative * q, allowance.floor.lower) for q in exact]
    s = max(range(len(exact)), key=lambda s: errors[s] - allowed[s])
    if errors[s] > allowed[s]:
        raise AssertionError(
            f"The update of {model.describe(model.belief(belief))} on action {action} and observation {observation} "
            f"is off by {approximate(errors[s])} in state {model.states[s]}, "
            f"where the tolerance is {approximate(allowed[s], 3)}\n"
            f"    output  {model.describe(given)}\n    exact   {model.describe(exact)}"
        )


def assert_pruned(vectors: Any, result: Any, *, tolerance: Any = None, minimal: bool = True) -> None:
    """`result` has the envelope of `vectors`, and if `minimal`, no repeats and none clearly below the rest.

    By default each entry of a useful vector may be off by 1e-6 of itself, and a zero by 1e-13 of the smallest other
    entry. A `tolerance` is absolute; at 0, a vector that only ties with the rest must go.
    """
    geometry = Geometry()
    useful = VectorSet.of(read_vectors(vectors)).pruned(geometry)
    kept = VectorSet.of(read_vectors(result, useful.state_count))
    smallest = min((abs(x) for vector in useful for x in vector if x != 0), default=ZERO)
    allowance = _tolerance(tolerance, FLOAT_NOISE * smallest)
    floor = allowance.floor.lower
    terms = f"beyond the tolerance of {approximate(floor, 3)}"
    if tolerance is None:
        terms = f"beyond the tolerance of 1e-6 of each entry, and at least {approximate(floor, 3)}"

    amount, belief, i = largest_gap(allowance.moved(useful, -1, floor), kept, geometry)
    if amount > 0:
        where = f"at {brief_vector(belief)} it is {approximate(amount)} higher"
        raise AssertionError(f"{brief_vector(useful[i])} was dropped: {where}, {terms}")
    amount, belief, i = largest_gap(kept, allowance.moved(useful, +1, floor), geometry)
    if amount > 0:
        where = f"at {brief_vector(belief)} it is {approximate(amount)} higher"
        raise AssertionError(f"{brief_vector(kept[i])} was invented: {where}, {terms}")
    if not minimal:
        return
    for i in sorted(set(range(len(kept))) - set(geometry.prune(kept.numerators))):
        others = kept.subset(j for j in range(len(kept)) if j != i)
        raised = allowance.moved(kept.subset([i]), +1, floor)
        if kept.numerators[i] in others.numerators or largest_gap(raised, others, geometry).amount <= 0:
            raise AssertionError(f"{brief_vector(kept[i])} was kept, but is strictly best at no belief")


def assert_conforms(solver: Callable[..., Any], **options: Any) -> None:
    """`solver(model, horizon)` passes the conformance suite. Options, such as `algorithm`, go to `run_suite`."""
    if not callable(solver):
        raise InputError("the solver must be a function of a model and a horizon")
    _require(run_suite(solver, **options))
