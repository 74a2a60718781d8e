"""Two bounds that need no search. Each has one vector for each action, which bounds that action's Q-function.

QMDP is above it, because a policy that sees the state after one step can only do better.
The blind bound is below it, because repeating the action whatever is seen is one of the policies.
"""

from exactpomdp.model.dynamics import Dynamics
from exactpomdp.model.objective import Discounted, Finite
from exactpomdp.policy import evaluation
from exactpomdp.policy.plan import repeating
from exactpomdp.solvers import mdp
from exactpomdp.values.vectors import VectorSet


def qmdp(dynamics: Dynamics, objective: Finite | Discounted) -> VectorSet:
    if isinstance(objective, Finite):
        sweeps = mdp.finite_sweeps(dynamics, VectorSet.of(objective.terminal), objective.horizon)
    else:
        sweeps = mdp.policy_sweeps(dynamics)
    for sweep in sweeps:
        last = sweep
    return last.values if objective.horizon == 0 else last.q


def blind(dynamics: Dynamics, objective: Finite | Discounted) -> VectorSet:
    plans = [repeating(a, a, dynamics.observation_count) for a in dynamics.actions]
    return VectorSet.of(evaluation.node_vectors(dynamics, plans, objective))
