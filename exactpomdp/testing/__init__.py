"""The test oracle: assertions, float arrays and the conformance suite.

Hypothesis strategies are in `exactpomdp.testing.strategies`, and the adapter in `exactpomdp.testing.pomdp_py`.
Environments for learning are in `exactpomdp.testing.gymnasium`.
"""

from exactpomdp.testing.arrays import Arrays, to_arrays
from exactpomdp.testing.assertions import (
    assert_action,
    assert_backup,
    assert_belief_update,
    assert_blind,
    assert_conforms,
    assert_fib,
    assert_point_backup,
    assert_pruned,
    assert_q_values,
    assert_qmdp,
    assert_solution,
    assert_value,
)
from exactpomdp.testing.conformance import CaseResult, SuiteReport, run_suite
from exactpomdp.testing.programs import run_program
from exactpomdp.testing.suite import Case, cases, export_suite

__all__ = [
    "Arrays",
    "Case",
    "CaseResult",
    "SuiteReport",
    "assert_action",
    "assert_backup",
    "assert_belief_update",
    "assert_blind",
    "assert_conforms",
    "assert_fib",
    "assert_point_backup",
    "assert_pruned",
    "assert_q_values",
    "assert_qmdp",
    "assert_solution",
    "assert_value",
    "cases",
    "export_suite",
    "run_program",
    "run_suite",
    "to_arrays",
]
