"""A solution's convexity, as a check that can fail.

A maximum of linear functions is always convex, so testing that would prove nothing. The claim that is checked
is that the solution's envelope is the optimal value function: it is proved, and the kernel checks the proof.
"""

from exactpomdp.checker.convexity import Convexity, Piece
from exactpomdp.checker.verdict import check
from exactpomdp.errors import NotExactError
from exactpomdp.policy.tree import tree_vector
from exactpomdp.provers import UnprovableError, certificate, minimal
from exactpomdp.rational import normalised
from exactpomdp.values.folding import interior_beliefs
from exactpomdp.values.solutions import FiniteSolution, InfiniteSolution, Solution


def check_envelope(solution: FiniteSolution | InfiniteSolution) -> Convexity:
    """Confirm through the kernel that the optimal value function is this finite envelope, and list its pieces."""
    if not solution.is_exact:
        raise NotExactError("the solution holds only bounds, and the optimum may have infinitely many pieces")
    try:
        solution = minimal(solution)
        verdict = check(certificate(solution), solution.model)
    except UnprovableError as error:
        return Convexity(failure=str(error))
    failure = verdict.failure or _mislabelled(solution)
    if failure is not None:
        return Convexity(failure=failure)
    pieces = _pieces(solution)
    summary = f"The optimal value function is piecewise linear and convex, with {len(pieces)} pieces."
    return Convexity((*verdict.claims, summary), pieces=pieces)


def _mislabelled(solution: Solution) -> str | None:
    """The kernel proves one plan for each vector, and the pieces name every tied action."""
    for i, (vector, tied) in enumerate(zip(solution.vectors, solution.stage.plans)):
        for a, successors in tied:
            if tree_vector(solution.model, a, [solution.following.vectors[j] for j in successors]) != vector:
                return f"vector {i} is labelled with an action whose plan does not earn it"
    return None


def _pieces(solution: Solution) -> tuple[Piece, ...]:
    stage = solution.stage
    intervals = {}
    if stage.state_count == 2:
        intervals = {i: (low, high) for low, high, i in stage.pieces()}
    witnesses = interior_beliefs(stage.numerators, range(len(stage)))
    return tuple(
        Piece(stage[i], actions, normalised(witnesses[i]), intervals.get(i))
        for i, actions in enumerate(solution.actions)
    )
