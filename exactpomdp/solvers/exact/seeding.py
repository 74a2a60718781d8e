"""A guess at the optimal value function, as a plan graph from which the rounds of `infinite` can go on.

If vectors V are nearly a fixed point, HV - V is nearly constant, and their folding is worth nearly V*.
Nothing here is trusted. Whatever the guess, its folding is some policy, which is then evaluated like any other.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from exactpomdp.clock import timely
from exactpomdp.geometry import Geometry
from exactpomdp.geometry.engine import scramble
from exactpomdp.model.belief import Belief
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.policy.plan import Plan
from exactpomdp.values.folding import Successors, interior_beliefs
from exactpomdp.values.lookahead import look_ahead
from exactpomdp.values.vectors import VectorSet

_CORNERS_SAMPLED = 16


class Guess(NamedTuple):
    """Vectors, and a label for each if they have any. A label need not be an action."""

    vectors: VectorSet
    actions: Sequence[int] | None = None

    def rounded_down(self, denominator: int) -> "Guess":
        """Short integers make every later step faster."""
        numerators = []
        for vector in timely(self.vectors.numerators):
            numerators.append(tuple([x * denominator // self.vectors.denominator for x in vector]))
        return Guess(VectorSet(tuple(numerators), denominator), self.actions)


Seed: TypeAlias = Guess | Sequence[Plan]


def sampled_residuals(dynamics: Dynamics, vectors: VectorSet) -> list[Fraction]:
    """HV - V at the centre and some corners, and one step on from the centre. It takes no linear program."""
    centre = Belief.proportional_to([1] * dynamics.state_count)
    corners = sorted(range(dynamics.state_count), key=scramble)[:_CORNERS_SAMPLED]
    beliefs = [centre, *map(Belief.corner, corners)]
    for a in dynamics.actions:
        branches = dynamics.branches(centre, a).values()
        if branches:
            beliefs.append(max(branches, key=lambda branch: branch.mass).normalised())
    return [max(look_ahead(dynamics, vectors, belief)) - vectors.value(belief) for belief in beliefs]


def fold_guess(dynamics: Dynamics, guess: Guess, least_residual: Fraction, geometry: Geometry) -> list[Plan]:
    """A node for each useful vector.

    It keeps its label if that action earns the vector's value plus `least_residual` inside the vector's region.
    Otherwise it takes the action that earns most there.
    """
    kept = geometry.prune(guess.vectors.numerators)
    useful = guess.vectors.subset(kept)
    successors = Successors(dynamics, useful)

    def worth(plan: Plan, belief: Belief) -> Fraction:
        continuations = [useful.numerators[m] for m in plan.successors]
        vector = dynamics.plan_vector(plan.action, continuations, useful.denominator)
        return belief.mean(vector, dynamics.growth * useful.denominator)

    plans = []
    for n, weights in enumerate(interior_beliefs(useful.numerators, range(len(useful)))):
        belief = Belief.proportional_to(weights)
        label = None if guess.actions is None else guess.actions[kept[n]]
        if label is not None and label in dynamics.actions:
            labelled = successors.plan(label, weights)
            if worth(labelled, belief) >= belief.mean(useful.numerators[n], useful.denominator) + least_residual:
                plans.append(labelled)
                continue
        options = [successors.plan(a, weights) for a in dynamics.actions]
        values = [worth(plan, belief) for plan in options]
        plans.append(options[values.index(max(values))])
    return plans
