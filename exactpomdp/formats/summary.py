"""Models and solutions as the JSON objects that commands print. Every rational is a string."""

from typing import Any

from exactpomdp.model.mdp import MDP
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import text, texts
from exactpomdp.solvers.mdp import MDPSolution
from exactpomdp.solvers.solution import FiniteSolution, InfiniteSolution


def model_tables(model: POMDP) -> dict[str, Any]:
    return {
        "states": list(model.states),
        "actions": list(model.actions),
        "observations": list(model.observations),
        "discount": text(model.discount),
        "start": texts(model.start),
        "T": [list(map(texts, matrix)) for matrix in model.T],
        "O": [list(map(texts, matrix)) for matrix in model.O],
        "r": list(map(texts, model.r)),
    }


def model_summary(model: POMDP | MDP) -> dict[str, Any]:
    world = model.hidden if isinstance(model, MDP) else model
    unobserved = {"observations": None, "O": None} if isinstance(model, MDP) else {}
    adjustments = [{"row": change.row, "sum": text(change.sum)} for change in world.adjustments]
    return model_tables(world) | unobserved | {"values": world.values, "adjustments": adjustments}


def solution_summary(solution: FiniteSolution | InfiniteSolution | MDPSolution) -> dict[str, Any]:
    exact = solution.is_exact
    data: dict[str, Any] = {"status": solution.status, "horizon": solution.horizon}
    data["value"] = text(solution.value()) if exact else None
    if solution.horizon is None:
        data["lower"], data["upper"] = texts(solution.bounds())
    if isinstance(solution, MDPSolution):
        states = solution.model.states
        data["state_values"] = dict(zip(states, texts(solution.values))) if exact else None
        data["policy"] = {s: list(solution.best_actions(s)) for s in states} if exact else None
        return data
    data["best_actions"] = list(solution.best_actions()) if exact else None
    if isinstance(solution, FiniteSolution):
        data["sizes"] = solution.sizes
        data["candidates"] = [stage.candidates for stage in solution.stages[1:]]
        data["lp_calls"] = [stage.lp_calls for stage in solution.stages[1:]]
    else:
        data |= {"sizes": None, "width": text(solution.width), "nodes": len(solution.graph)}
    pairs = zip(solution.vectors, solution.actions)
    return data | {"vectors": [{"values": texts(vector), "actions": list(tied)} for vector, tied in pairs]}
