"""Statistical tests of planners, value estimators and particle filters, with proved rates of error.

`stopping` proves the rates, and `particles` proves what a correct filter can be held to.
"""

from exactpomdp.testing.statistical.judging import (
    assert_estimator,
    assert_filter,
    assert_planner,
    run_estimator,
    run_filter,
    run_planner,
)
from exactpomdp.testing.statistical.report import CaseResult, Report

__all__ = [
    "CaseResult",
    "Report",
    "assert_estimator",
    "assert_filter",
    "assert_planner",
    "run_estimator",
    "run_filter",
    "run_planner",
]
