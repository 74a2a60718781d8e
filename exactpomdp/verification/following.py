"""The whole loss of a function that returns actions.

Each action is judged by what it loses in one step, but a policy that takes it again and again loses far more.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from exactpomdp import clock
from exactpomdp.errors import ExactPOMDPError
from exactpomdp.model.objective import Finite
from exactpomdp.policy.trackers import BeliefFunction
from exactpomdp.rational import clip
from exactpomdp.solvers.evaluation.stakes import Stakes
from exactpomdp.solvers.evaluation.worth import worth
from exactpomdp.verification.reference import Reference
from exactpomdp.verification.report import Report, policy_value

_SECONDS = 6.0


def with_whole_loss(report: Report, reference: Reference, function: Callable[[Any], Any]) -> Report:
    """Without a discount even a pass needs it, since best actions may never arrive."""
    model, objective = reference.problem.model, reference.problem.objective
    has_own_terminal = isinstance(objective, Finite) and model.goal is None and not objective.ends_in_zero
    if not (report.verdict == "fail" or reference.problem.is_total) or has_own_terminal or clock.remaining() < 1:
        return report
    try:
        with clock.time_limit(min(_SECONDS, clock.remaining() / 4)):
            bounds = worth(Stakes.of(model, objective.horizon), BeliefFunction(model, function))
    except Exception as error:  # the function is asked at new beliefs, and its failing there must not lose the verdict
        cause = str(error) if isinstance(error, ExactPOMDPError) else f"it raised {clip(repr(error), 100)}"
        return replace(report, notes=(*report.notes, f"Its policy was not evaluated: {cause}."))
    regret = reference.at_start.value.minus(bounds).positive_part()
    return replace(report, policy=policy_value(objective.horizon, bounds, regret))
