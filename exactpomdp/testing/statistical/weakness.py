"""Whether some cases are so easy that a trivial answer passes them all. The report then says so."""

from exactpomdp.rational import approximate
from exactpomdp.testing.statistical.case import EstimatorCase, FilterCase, PlannerCase


def of_planner_cases(cases: list[PlannerCase]) -> str | None:
    always = set.intersection(*(case.hits for case in cases))
    return f"a planner that always answers {min(always)} passes these cases" if always else None


def of_estimator_cases(cases: list[EstimatorCase]) -> str | None:
    low = max(case.value - case.tolerance for case in cases)
    high = min(case.value + case.tolerance for case in cases)
    if low > high:
        return None
    return f"an estimator that always answers {approximate((low + high) / 2)} passes these cases"


def of_filter_cases(cases: list[FilterCase]) -> str | None:
    if any(case.shift > case.tolerance for case in cases):
        return None
    return "a filter that ignores the observations passes these cases"
