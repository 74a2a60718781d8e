"""The tiger of Kaelbling, Littman and Cassandra (1998), derived from its model and compared with `==`."""

from collections.abc import Iterator
from fractions import Fraction as F
from itertools import pairwise

from exactpomdp.checker.convexity import check_envelope
from exactpomdp.checker.verdict import Verdict, differing_number
from exactpomdp.model import examples
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import brief
from exactpomdp.solvers import recursion
from exactpomdp.solvers.dispatch import solve

LISTEN, OPEN_LEFT, OPEN_RIGHT = range(3)
# Section 5.2 of the paper, in b(tiger-left), with its rounded boundaries made exact.
REGIONS = {
    1: ([F(1, 10), F(9, 10)], [[OPEN_LEFT], [LISTEN], [OPEN_RIGHT]]),
    2: (
        [F(1, 52), F(17, 44), F(27, 44), F(51, 52)],
        [[LISTEN, OPEN_LEFT], [LISTEN], [LISTEN], [LISTEN], [LISTEN, OPEN_RIGHT]],
    ),
}


def _steps(model: POMDP) -> Iterator[tuple[str, str, str | None]]:
    """Each claim, as its subject, what is expected, and what was found if that differs."""

    def step(subject: str, expected: list[F], found: list[F]) -> tuple[str, str, str | None]:
        wanted, got = (", ".join(map(brief, values)) or "none" for values in (expected, found))
        return subject, wanted, None if found == expected else got

    shape = len(model.states), len(model.actions), len(model.observations)
    yield step("The numbers of states, actions and observations", [F(2), F(3), F(2)], list(map(F, shape)))
    first = recursion.value(model, horizon=1, belief=[F(1, 2)] * 2).q_values
    subject = "At the uniform belief with one step left, the values of listening and of each door"
    yield step(subject, [F(-1), F(-45), F(-45)], list(first.values()))
    solution = solve(model, 4, floats=False)
    for h, (ends, roots) in REGIONS.items():
        yield step(f"The breakpoints of horizon {h}", ends, solution.at(h).breakpoints())
        wanted = "; ".join(" or ".join(model.actions[a] for a in tied) for tied in roots)
        found = "; ".join(" or ".join(tied) for tied in solution.at(h).actions)
        yield f"The first actions in the regions of horizon {h}", wanted, None if found == wanted else found
    for h, every_tree in enumerate(solve(model, 4, method="exhaustive").stages[1:], 1):
        result = check_envelope(solution.at(h))
        ends = [F(0), *solution.at(h).breakpoints(), F(1)]
        # A convex function that meets a line at both ends of an interval and its middle is that line there.
        probes = [(p, 1 - p) for p in ends + [(low + high) / 2 for low, high in pairwise(ends)]]
        wrong = next((b for b in probes if every_tree.value(b) != solution.stages[h].value(b)), None)
        problem = result.failure or (wrong and f"different at {model.describe(wrong)}")
        subject = f"At horizon {h}, the values of the best of all {len(every_tree)} distinct tree vectors"
        yield subject, f"piecewise linear and convex, with {len(result.pieces)} pieces", problem or None
    # A change that none of those results depends on still makes it another model.
    difference = differing_number(model, examples.tiger())
    yield "The model's numbers", "the paper's", difference and f"different: {difference}"


def check_tiger(model: POMDP | None = None) -> Verdict:
    """Check the built-in tiger, or another model that should be it (states and actions in the same order)."""
    claims = []
    for subject, expected, found in _steps(examples.tiger() if model is None else model):
        if found is not None:
            return Verdict(failure=f"{subject} should be {expected}, but are {found}.")
        claims.append(f"{subject} are {expected}.")
    return Verdict(tuple(claims))
