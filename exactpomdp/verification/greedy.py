"""The exact value of acting greedily on a set of vectors, with no sampling.

    value = sum over steps k of discount^k * sum over the beliefs b reached at step k of Pr(b) r(b, action(b))

The action is that of the first best vector or, if the vectors have no actions, the first best by
one step of look-ahead. Histories that reach the same belief are merged.
"""

from fractions import Fraction

from exactpomdp.clock import checkpoint
from exactpomdp.errors import InputError, LimitError
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import ONE, ZERO, Vector, dot
from exactpomdp.solvers import recursion
from exactpomdp.solvers.solution import Bounds
from exactpomdp.solvers.stage import look_ahead, maximisers, read_horizon
from exactpomdp.verification.outputs import Vectors
from exactpomdp.verification.report import PolicyValue

MAX_BELIEFS = 500_000


def greedy_value(model: POMDP, output: Vectors, horizon: int) -> PolicyValue:
    if len(model.actions) in (output.actions or ()):
        raise InputError("the vectors have no policy, since one is labelled with an action that does not exist")
    total, reached = ZERO, {model.start: ONE}
    for step in range(read_horizon(horizon)):
        following: dict[Vector, Fraction] = {}
        for belief, chance in reached.items():
            checkpoint()
            a = output.choice(belief)
            if a is None:
                a = model.actions.find(maximisers(look_ahead(model, output.stage, belief))[0])
            total += chance * dot(belief, model.r[a])
            for _, p, after in model.successors(belief, a) if step + 1 < horizon else ():
                following[after] = following.get(after, ZERO) + chance * p * model.discount
            if len(following) > MAX_BELIEFS:
                raise LimitError(
                    f"the policy reaches more than the limit of {MAX_BELIEFS:,} beliefs at step {step + 1}"
                )
        reached = following
    regret = recursion.value(model, horizon=horizon).value - total
    return PolicyValue(horizon, total, Bounds(regret, regret))
