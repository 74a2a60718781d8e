"""The labels of an upper bound, which `verify` leaves alone, since they may mean nothing.

But with exactly one vector for each action, they say whose Q-function each vector bounds. The suite calls them wrong
if the vectors bound the Q-functions only in another order. A Q-function is convex, so the corners settle that.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import permutations

from exactpomdp.rational import ZERO, Bounds, approximate
from exactpomdp.testing.suite import Case
from exactpomdp.verification.options import Options
from exactpomdp.verification.outputs.base import Output
from exactpomdp.verification.outputs.vectors import Vectors
from exactpomdp.verification.report import Failure, Report
from exactpomdp.verification.scale import RELATIVE_TOLERANCE


def wrong_label(case: Case, output: Output, options: Options, report: Report) -> Failure | None:
    """Only a case's exact solution gives the Q-functions, and it has no terminal values."""
    if case.is_mid_sized or options.terminal is not None or not isinstance(output, Vectors):
        return None
    model, sheet = case.model, output.highest.whole
    if sheet is None or sheet.actions is None:
        return None
    labels = [a % len(model.actions) for a in sheet.actions]  # they may count from 1
    if sorted(labels) != list(range(len(model.actions))):
        return None
    q = [list(case.solution.q_values(state).values()) for state in model.states]

    def shortfalls(order: Sequence[int]) -> list[tuple[Fraction, int, int]]:
        """Each amount by which a vector is below the Q-value of its action in this order, with action and state."""
        found = []
        for a, vector in zip(order, sheet.vectors):
            for s, given in enumerate(vector):
                if q[s][a] - given > max(report.tolerance or ZERO, RELATIVE_TOLERANCE * abs(q[s][a])):
                    found.append((q[s][a] - given, a, s))
        return found

    if not shortfalls(labels) or all(map(shortfalls, permutations(labels))):
        return None
    amount, a, s = max(shortfalls(labels))
    message = f"The vector labelled {model.actions[a]} is below that action's Q-value by {approximate(amount, 6)}"
    corner = model.belief(model.states[s])
    return Failure(message, corner, q[s][a] - amount, Bounds.exactly(q[s][a]), model.actions[a], None)
