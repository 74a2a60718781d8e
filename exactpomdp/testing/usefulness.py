"""What the suite asks of a bound besides being true, since any huge number is a true upper bound.

`verify` only notes that a bound is vacuous. Here that fails, and a bound of which it cannot be told does not pass.
"""

from dataclasses import replace
from typing import Any

from exactpomdp.testing.suite import Case
from exactpomdp.testing.upper_labels import wrong_label
from exactpomdp.verification.options import LOWER, UPPER, Options
from exactpomdp.verification.reading import read_output
from exactpomdp.verification.report import Cause, Report
from exactpomdp.verification.terms import SARSOP_GAP

_UNTESTED = (
    "The bound is true, but whether it is vacuous is not settled: that needs a finite value at the start belief."
)


def judge_usefulness(case: Case, given: Any, options: Options, report: Report) -> Report:
    """`report` is that of `verify` on `given`. A bound that it passed may fail here."""
    if not report.passed or options.claim not in (LOWER, UPPER):
        return report
    if not _is_close_enough(options, report):
        if report.vacuous is None:
            return replace(report, verdict="undecided", notes=(*report.notes, _UNTESTED))
        if report.vacuous:
            rival = "blind" if options.claim == LOWER else "MDP"
            cause = Cause("vacuous", f"the suite asks for a bound that is no worse than the {rival} bound")
            return replace(report, verdict="fail", causes=(cause,))
    if options.claim == UPPER and not report.sampled:
        output = read_output(case.model, given, case.horizon, options.actions)
        if options.holds_costs:
            output = output.negated() or output
        if failure := wrong_label(case, output, options, report):
            cause = Cause("wrong-action", "the vectors bound the Q-functions in another order")
            return replace(report, verdict="fail", failures=(failure,), causes=(cause,))
    return report


def _is_close_enough(options: Options, report: Report) -> bool:
    """Whether it is within a gap of the optimum: the user's, or the one at which SARSOP and ZMDP stop.

    Where the blind bound is itself the optimum, they can stop just short of it.
    """
    if options.gap is not None:
        return True
    is_point_based = any(threshold.name == "printed_digits" for threshold in report.thresholds)
    shortfall = report.below_at_start
    return is_point_based and options.claim == LOWER and shortfall is not None and shortfall.at_most <= SARSOP_GAP
