"""The exact value of acting greedily on a set of vectors, with no sampling.

    value = sum over steps k of discount^k * sum over the beliefs b reached at step k of Pr(b) r(b, action(b))

The action is that of the first best vector or, if the vectors have no actions, the first best by
one step of look-ahead. Histories that reach the same belief are merged.
"""

from fractions import Fraction

from exactpomdp.clock import checkpoint
from exactpomdp.errors import InputError, LimitError
from exactpomdp.model.belief import Belief
from exactpomdp.model.objective import read_finite
from exactpomdp.rational import ONE, ZERO, Bounds
from exactpomdp.solvers.exact import recursion
from exactpomdp.values.lookahead import look_ahead, maximisers
from exactpomdp.verification.outputs.vectors import Vectors
from exactpomdp.verification.reference import Problem
from exactpomdp.verification.report import PolicyValue

MAX_BELIEFS = 500_000


def _choose(problem: Problem, output: Vectors, belief: Belief) -> int:
    if output.whole is not None and output.whole.actions is None:
        return maximisers(look_ahead(problem.dynamics, output.whole.vectors, belief))[0]
    a = output.choice(belief)
    if a is None:
        where = problem.model.describe(belief.normalised().dense(len(problem.model.states)))
        raise InputError(f"none of its vectors applies at the belief {where}")
    problem.model.require_offered(a, belief.states)
    return a


def greedy_value(problem: Problem, output: Vectors, horizon: int) -> PolicyValue:
    objective, paying = read_finite(problem.model, horizon), problem.model.paying_states
    dynamics = problem.dynamics.paying_on_arrival(paying)
    if any(len(dynamics.actions) in (sheet.actions or ()) for sheet in output.sheets):
        raise InputError("one vector is labelled with an action that does not exist")
    total = problem.start.mass_on(paying)
    reached = dict.fromkeys(problem.parts(problem.start), ONE)  # each belief's probability, discounted
    for step in range(1, horizon + 1):
        following: dict[Belief, Fraction] = {}
        for belief, weight in reached.items():
            checkpoint()
            a = _choose(problem, output, belief)
            total += weight * dynamics.expected_reward(belief, a)
            if step < horizon:
                for branch in dynamics.branches(belief, a).values():
                    after = branch.normalised()
                    following[after] = following.get(after, ZERO) + weight * branch.mass * dynamics.discount
            if len(following) > MAX_BELIEFS:
                raise LimitError(f"the policy reaches more than the limit of {MAX_BELIEFS:,} beliefs at step {step}")
        reached = following
    optimum = recursion.value_before_sight(problem.model, objective, problem.start).value
    return PolicyValue(horizon, total, Bounds.exactly(optimum - total))
