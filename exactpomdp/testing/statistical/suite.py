"""The suite's cases. Each known fault moves the exact answer of some case well beyond the tolerance."""

from fractions import Fraction
from functools import cache
from importlib.resources import files

from exactpomdp.formats.models import loads
from exactpomdp.model.pomdp import POMDP
from exactpomdp.testing.statistical.case import (
    EstimatorCase,
    FilterCase,
    Kind,
    PlannerCase,
    filter_case,
    horizon_case,
    read_history,
)

VALUE_TOLERANCE = Fraction(3, 20)
BELIEF_TOLERANCE = Fraction(1, 10)

# A name, the model, the belief, the horizon, and the faults that change the answer.
_CHOICES = (
    ("in-time", "harvest", "cheap", 3, "a step too few, or a discount that is compounded or too small"),
    ("too-late", "harvest", "cheap", 2, "a step too many"),
    ("impatient", "harvest", "dear", 3, "a discount that is left out or too large"),
    ("sign", "fork", "clear", 2, "an observation drawn from the state left behind, or ignored"),
    ("memory", "fork", "long", 3, "an observation that is forgotten a step later"),
    ("fog", "fork", "foggy", 2, "planning as if the state will be seen"),
    ("likely", "bets", ("0.9", "0.1", "0"), 1, "a belief whose weights are ignored, or costs taken for rewards"),
    ("unsure", "bets", ("0.55", "0.45", "0"), 1, "planning for the likeliest state alone"),
)
# No action is better than another here, so these are for estimators only.
_VALUES = (
    ("just-reached", "harvest", "sown", 3, "a step too few, or any wrong discount"),
    ("out-of-reach", "harvest", "sown", 2, "a step too many"),
)
# A name, the belief, the history, and the faults that change the answer.
_HISTORIES = (
    ("one-step", ("0.1", "0.1", "0.8"), [("row", "reeds")], "a first belief that is ignored, or particles not moved"),
    (
        "weights",
        ("0.8", "0.2", "0"),
        [("row", "reeds"), ("row", "sand")],
        "unweighted particles, an observation weighed at the state left behind, or a transposed O",
    ),
    ("memory", ("0.8", "0.2", "0"), [("row", "sand"), ("row", "reeds")], "earlier weights that are forgotten"),
    (
        "two-actions",
        ("0.3", "0.6", "0.1"),
        [("float", "rocks"), ("row", "reeds")],
        "weights kept after resampling, a transposed T, or the table of another action",
    ),
)


@cache
def _model(name: str) -> POMDP:
    return loads((files("exactpomdp.testing.statistical") / "cases" / f"{name}.POMDP").read_text("utf-8"))


def _horizon_cases(kind: type[Kind], rows: tuple[tuple[str, str, object, int, str], ...]) -> list[Kind]:
    cases = []
    for name, model, belief, horizon, about in rows:
        cases.append(horizon_case(kind, name, about, _model(model), belief, horizon, VALUE_TOLERANCE))
    return cases


def planner_suite() -> list[PlannerCase]:
    return _horizon_cases(PlannerCase, _CHOICES)


def estimator_suite() -> list[EstimatorCase]:
    return _horizon_cases(EstimatorCase, _CHOICES + _VALUES)


def filter_suite() -> list[FilterCase]:
    model = _model("drift")
    cases = []
    for name, belief, history, about in _HISTORIES:
        cases.append(filter_case(name, about, model, belief, read_history(model, history), BELIEF_TOLERANCE))
    return cases
