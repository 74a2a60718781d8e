"""The tiger of Kaelbling, Littman and Cassandra (1998), derived from its model and compared with `==`."""

from collections.abc import Iterator, Sequence
from fractions import Fraction as F
from itertools import pairwise
from typing import NamedTuple

from exactpomdp import examples
from exactpomdp.checker.envelope import check_envelope
from exactpomdp.checker.verdict import CheckResult, differing_number
from exactpomdp.model.belief import Belief
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import brief
from exactpomdp.solvers.exact import recursion
from exactpomdp.solving import solve
from exactpomdp.values.solutions import FiniteSolution
from exactpomdp.values.stage import Stage

LISTEN, OPEN_LEFT, OPEN_RIGHT = range(3)
# Section 5.2 of the paper, in b(tiger-left), with its rounded boundaries made exact.
REGIONS = {
    1: ([F(1, 10), F(9, 10)], [[OPEN_LEFT], [LISTEN], [OPEN_RIGHT]]),
    2: (
        [F(1, 52), F(17, 44), F(27, 44), F(51, 52)],
        [[LISTEN, OPEN_LEFT], [LISTEN], [LISTEN], [LISTEN], [LISTEN, OPEN_RIGHT]],
    ),
}


class _Step(NamedTuple):
    """`found` is None if it is what was expected."""

    subject: str
    expected: str
    found: str | None


def _numbers_step(subject: str, expected: Sequence[F | int], found: Sequence[F | int]) -> _Step:
    def listed(values: Sequence[F | int]) -> str:
        return ", ".join(map(brief, values)) or "none"

    return _Step(subject, listed(expected), None if list(found) == list(expected) else listed(found))


def _envelope_step(solution: FiniteSolution, every_tree: Stage) -> _Step:
    result = check_envelope(solution)
    problem = result.failure
    ends = [F(0), *solution.breakpoints(), F(1)]
    # A convex function that meets a line at both ends of an interval and its middle is that line there.
    for p in ends + [(low + high) / 2 for low, high in pairwise(ends)]:
        if problem is None and every_tree.value(Belief.of([p, 1 - p])) != solution.value([p, 1 - p]):
            problem = f"different at {solution.model.describe([p, 1 - p])}"
    subject = f"At horizon {solution.horizon}, the values of the best of all {len(every_tree)} distinct tree vectors"
    return _Step(subject, f"piecewise linear and convex, with {len(result.pieces)} pieces", problem)


def _steps(model: POMDP) -> Iterator[_Step]:
    shape = len(model.states), len(model.actions), len(model.observations)
    yield _numbers_step("The numbers of states, actions and observations", [2, 3, 2], shape)

    q_values = recursion.value(model, horizon=1, belief=[F(1, 2)] * 2).q_values
    subject = "At the uniform belief with one step left, the values of listening and of each door"
    yield _numbers_step(subject, [-1, -45, -45], list(q_values.values()))

    solution = solve(model, 4, floats=False)
    for h, (breakpoints, first_actions) in REGIONS.items():
        yield _numbers_step(f"The breakpoints of horizon {h}", breakpoints, solution.at(h).breakpoints())
        expected = "; ".join(" or ".join(model.actions[a] for a in tied) for tied in first_actions)
        found = "; ".join(" or ".join(tied) for tied in solution.at(h).actions)
        yield _Step(f"The first actions in the regions of horizon {h}", expected, None if found == expected else found)

    for h, every_tree in enumerate(solve(model, 4, method="exhaustive").stages[1:], 1):
        yield _envelope_step(solution.at(h), every_tree)

    # A change that none of those results depends on still makes it another model.
    difference = differing_number(model, examples.tiger())
    yield _Step("The model's numbers", "the paper's", None if difference is None else f"different: {difference}")


def check_tiger(model: POMDP | None = None) -> CheckResult:
    """Check the built-in tiger, or another model that should be it (states and actions in the same order)."""
    claims = []
    for subject, expected, found in _steps(examples.tiger() if model is None else model):
        if found is not None:
            return CheckResult(failure=f"{subject} should be {expected}, but are {found}.")
        claims.append(f"{subject} are {expected}.")
    return CheckResult(tuple(claims))
