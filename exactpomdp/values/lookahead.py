"""One step from one belief, with a known value function V after it:

Q(b, a) = b . r(., a) + sum over o of V(b M(a, o)).
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction

from exactpomdp.clock import checkpoint
from exactpomdp.model.belief import Belief
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.values.vectors import VectorSet


def look_ahead(dynamics: Dynamics, following: VectorSet, belief: Belief) -> list[Fraction]:
    """Each action's Q-value."""
    q_values = []
    for a in dynamics.actions:
        checkpoint()
        later = sum(max(branch.totals(following.numerators)) for branch in dynamics.branches(belief, a).values())
        future = Fraction(later * dynamics.gain, belief.scale * dynamics.growth * following.denominator)
        q_values.append(dynamics.expected_reward(belief, a) + future)
    return q_values


def best_plan_vector(dynamics: Dynamics, following: VectorSet, belief: Belief, a: int) -> VectorSet:
    """The one vector of the best plan at this belief that begins with action a."""
    continuations = [following.numerators[0]] * dynamics.observation_count
    for o, branch in dynamics.branches(belief, a).items():
        continuations[o] = following.numerators[following.best(branch)[0]]
    vector = dynamics.plan_vector(a, continuations, following.denominator)
    return VectorSet((vector,), dynamics.growth * following.denominator)


def best_of(q_values: Mapping[str, Fraction]) -> tuple[str, ...]:
    best = max(q_values.values())
    return tuple(action for action, q in q_values.items() if q == best)


def maximisers(values: Sequence[Fraction | int]) -> list[int]:
    best = max(values)
    return [i for i, value in enumerate(values) if value == best]
