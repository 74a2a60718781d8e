"""The public door of the standard approximations, each computed exactly.

At every belief at which the agent acts, blind <= the optimum <= the fast informed bound <= QMDP.
"""

from collections.abc import Iterable
from typing import Any

from exactpomdp import symbolic
from exactpomdp.errors import InputError, expect
from exactpomdp.model.belief import Belief
from exactpomdp.model.mdp import MDP
from exactpomdp.model.objective import Finite, Total, read_objective
from exactpomdp.model.pomdp import POMDP, require_numeric_pomdp
from exactpomdp.policy.graph import PlanGraph
from exactpomdp.rational import Vector, as_array, clip, is_sequence, read_vectors
from exactpomdp.solvers import informed, mdp, simple_bounds
from exactpomdp.solvers.point_backup import backup
from exactpomdp.values.vectors import VectorSet


def qmdp_bound(model: POMDP, *, horizon: int | None = None, terminal: Any = None) -> tuple[Vector, ...]:
    """One vector for each action, whose envelope is an upper bound: the state is revealed after one step."""
    require_numeric_pomdp(model, "the QMDP bound")
    objective = read_objective(model, horizon, terminal)
    if isinstance(objective, Total):
        return mdp.policy_iteration(MDP.underlying(model)).q
    return simple_bounds.qmdp(model.dynamics, objective).vectors


def fib_bound(model: POMDP, *, horizon: int | None = None, terminal: Any = None) -> tuple[Vector, ...]:
    """One vector for each action, whose envelope is an upper bound: each state is revealed one step late.

    This is the fast informed bound. At horizon 0 it is the terminal vectors.
    """
    require_numeric_pomdp(model, "the fast informed bound")
    objective = read_objective(model, horizon, terminal)
    if isinstance(objective, Total):
        return informed.total(model)
    if isinstance(objective, Finite):
        return informed.finite(model.dynamics, objective).vectors
    return informed.discounted(model.dynamics)


def blind_bound(model: POMDP, *, horizon: int | None = None, terminal: Any = None) -> tuple[Vector, ...]:
    """One vector for each action, whose envelope is a lower bound: repeat that action whatever is seen."""
    expect(model, POMDP, "a POMDP")
    if model.parameters:
        return symbolic.blind_bound(model, horizon, terminal)
    objective = read_objective(model, horizon, terminal)
    if isinstance(objective, Total):
        return PlanGraph(model, [(a, a) for a in range(len(model.actions))]).vectors
    return simple_bounds.blind(model.dynamics, objective).vectors


def point_backup(model: POMDP, vectors: Any, beliefs: Any) -> list[tuple[Vector, str]]:
    """One step of point-based value iteration: for each belief, the best backup of `vectors` there, and its action.

    Floats are taken exactly. Ties go to the first action, and to the first of the vectors.
    """
    require_numeric_pomdp(model, "a point-based backup")
    previous = VectorSet.of(read_vectors(vectors, len(model.states)))
    backups = []
    for belief in read_beliefs(model, beliefs):
        vector, a = backup(model.dynamics, previous, belief, model.offered_in(belief.states))
        backups.append((vector, model.actions[a]))
    return backups


def read_beliefs(model: POMDP, beliefs: Any) -> list[Belief]:
    """At least one, and each must be a belief at which the agent can act."""
    beliefs = as_array(beliefs)
    if not isinstance(beliefs, Iterable) or isinstance(beliefs, str | dict):
        raise InputError(f"expected a list of beliefs, not {clip(beliefs)}")
    points = []
    for belief in beliefs:
        if not (belief is None or isinstance(belief, str | dict) or is_sequence(belief)):
            raise InputError(f"expected a list of beliefs, but it holds {clip(belief)}")
        points.append(model.only_part(model.sparse_belief(belief)))
    if not points:
        raise InputError("there are no beliefs")
    return points
