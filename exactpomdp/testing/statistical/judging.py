"""The tests as users call them: on the suite, or on a model of their own."""

import warnings
from collections.abc import Sequence
from typing import Any

from exactpomdp import clock
from exactpomdp.errors import InputError
from exactpomdp.model.pomdp import POMDP
from exactpomdp.testing.statistical import choosing, suite, weakness
from exactpomdp.testing.statistical.case import Case, Sampler
from exactpomdp.testing.statistical.options import Options, read_options
from exactpomdp.testing.statistical.report import Report, Subject
from exactpomdp.testing.statistical.running import run_case

__tracebackhide__ = True  # pytest
__unittest = True


def _refuse_on_suite(**given: Any) -> None:
    """The suite catches its faults only with its own questions and tolerance."""
    for name, value in given.items():
        if value is not None:
            raise InputError(f"{name}= is for a test on your own model: give model= too, or leave it out")


def _run(subject: Subject, sampler: Sampler, cases: Sequence[Case], options: Options, weak: str | None) -> Report:
    if not callable(sampler):
        question = "history" if subject == "filter" else "horizon"
        raise InputError(f"the {subject} must be a function of (model, belief, {question}, seed, budget)")
    rule = options.rule(len(cases))
    return Report(subject, options, tuple(run_case(sampler, case, rule, options) for case in cases), weak)


def run_planner(
    planner: Sampler,
    *,
    budget: int,
    model: POMDP | None = None,
    horizon: int | None = None,
    beliefs: Any = None,
    tolerance: Any = None,
    **options: Any,
) -> Report:
    """`planner(model, belief, horizon, seed, budget)` returns an action's name or index.

    With a `model`, give the `horizon` and the `tolerance`, which is the regret that you accept. The options are
    `seed`, `max_runs`, `false_alarm`, `false_pass`, `miss_rate`, `faulty_miss_rate` and `time_limit`.
    """
    terms = read_options(budget=budget, **options)
    with clock.time_limit(terms.time_limit):
        if model is None:
            _refuse_on_suite(horizon=horizon, beliefs=beliefs, tolerance=tolerance)
            cases = suite.planner_suite()
        else:
            cases = choosing.planner_cases(model, horizon, beliefs, tolerance)
    return _run("planner", planner, cases, terms, weakness.of_planner_cases(cases))


def run_estimator(
    estimator: Sampler,
    *,
    budget: int,
    model: POMDP | None = None,
    horizon: int | None = None,
    beliefs: Any = None,
    tolerance: Any = None,
    **options: Any,
) -> Report:
    """`estimator(model, belief, horizon, seed, budget)` returns an estimate of the optimal value, as a reward.

    The rest is as in `run_planner`. The `tolerance` covers bias and noise together.
    """
    terms = read_options(budget=budget, **options)
    with clock.time_limit(terms.time_limit):
        if model is None:
            _refuse_on_suite(horizon=horizon, beliefs=beliefs, tolerance=tolerance)
            cases = suite.estimator_suite()
        else:
            cases = choosing.estimator_cases(model, horizon, beliefs, tolerance)
    return _run("estimator", estimator, cases, terms, weakness.of_estimator_cases(cases))


def run_filter(
    particle_filter: Sampler,
    *,
    budget: int,
    model: POMDP | None = None,
    belief: Any = None,
    histories: Any = None,
    tolerance: Any = None,
    **options: Any,
) -> Report:
    """`particle_filter(model, belief, history, seed, budget)` returns the belief after the history.

    A history holds (action, observation) indices, and the budget is the number of particles. The answer is a
    probability for each state, in a list or a dict, or None if no particle is left. Options are as in `run_planner`.
    """
    terms = read_options(budget=budget, **options)
    with clock.time_limit(terms.time_limit):
        if model is None:
            _refuse_on_suite(belief=belief, histories=histories, tolerance=tolerance)
            cases = suite.filter_suite()
        else:
            cases = choosing.filter_cases(model, belief, histories, tolerance)
    return _run("filter", particle_filter, cases, terms, weakness.of_filter_cases(cases))


def _require(report: Report) -> None:
    if not report.passed:
        raise AssertionError(str(report))
    if report.weakness is not None:  # nobody sees the report of an assertion that holds
        warnings.warn(f"the test is weak: {report.weakness}", stacklevel=3)


def assert_planner(planner: Sampler, *, budget: int, **options: Any) -> None:
    """`run_planner` passes. Undecided is a failure, as in the other two assertions."""
    _require(run_planner(planner, budget=budget, **options))


def assert_estimator(estimator: Sampler, *, budget: int, **options: Any) -> None:
    """`run_estimator` passes."""
    _require(run_estimator(estimator, budget=budget, **options))


def assert_filter(particle_filter: Sampler, *, budget: int, **options: Any) -> None:
    """`run_filter` passes."""
    _require(run_filter(particle_filter, budget=budget, **options))
