"""Models and solutions as the JSON objects that commands print. Every rational is a string."""

from exactpomdp.model.goal import Goal
from exactpomdp.model.mdp import MDP
from exactpomdp.model.pomdp import POMDP, Successor
from exactpomdp.rational import text, texts
from exactpomdp.solvers.stopping import AnySolution
from exactpomdp.values.mdp_solution import MDPSolution
from exactpomdp.values.proved_bounds import ProvedBounds
from exactpomdp.values.solutions import FiniteSolution, Solution


def _goal_summary(model: POMDP | MDP, goal: Goal) -> dict[str, object]:
    return {
        "reach": [model.states[s] for s in sorted(goal.reached)],
        "avoid": [model.states[s] for s in sorted(goal.avoided)],
        "objective": goal.objective,
    }


def model_summary(model: POMDP | MDP) -> dict[str, object]:
    data: dict[str, object] = {
        "states": list(model.states),
        "actions": list(model.actions),
        "observations": list(model.observations) if isinstance(model, POMDP) else None,
        "discount": text(model.discount),
        "start": texts(model.start),
        "T": [list(map(texts, matrix)) for matrix in model.T],
        "O": [list(map(texts, matrix)) for matrix in model.O] if isinstance(model, POMDP) else None,
        "r": list(map(texts, model.r)),
        "values": model.values,
        "final": list(model.final_states),
        "seen": list(model.seen) if isinstance(model, POMDP) and model.seen else None,
        "adjustments": [{"row": change.row, "sum": text(change.sum)} for change in model.adjustments],
    }
    if model.goal is not None:
        data["goal"] = _goal_summary(model, model.goal)
    if model.labels:
        data["labels"] = {label: list(states) for label, states in model.labels.items()}
        data["reward_models"] = list(model.reward_models)
    return data


def _sight_summary(solution: Solution, sight: Successor) -> dict[str, object]:
    return {
        "seen": sight.observation,
        "probability": text(sight.probability),
        "value": text(solution.value(sight.belief)) if solution.is_exact else None,
        "best_actions": list(solution.best_actions(sight.belief)) if solution.is_exact else None,
    }


def solution_summary(solution: AnySolution | ProvedBounds) -> dict[str, object]:
    if isinstance(solution, ProvedBounds):
        value = text(solution.lower) if solution.interval.is_exact else None
        return {**solution.to_json(), "value": value, "best_actions": None, "sizes": None, "vectors": None}
    is_exact = solution.is_exact
    data: dict[str, object] = {"status": solution.status, "horizon": solution.horizon}
    data["value"] = text(solution.value()) if is_exact else None
    if solution.horizon is None:
        data["lower"], data["upper"] = texts(solution.bounds())
    if isinstance(solution, MDPSolution):
        states = solution.model.states
        data["state_values"] = dict(zip(states, texts(solution.values))) if is_exact else None
        data["policy"] = {state: list(solution.best_actions(state)) for state in states} if is_exact else None
        return data if solution.reason is None else {**data, "reason": solution.reason}
    sights = solution.model.first_sights()
    data["best_actions"] = list(solution.best_actions()) if is_exact and len(sights) == 1 else None
    if len(sights) > 1:
        data["first_sights"] = [_sight_summary(solution, sight) for sight in sights]
    if isinstance(solution, FiniteSolution):
        data["sizes"] = solution.sizes
        data["candidates"] = [stage.candidates for stage in solution.stages[1:]]
        data["lp_calls"] = [stage.lp_calls for stage in solution.stages[1:]]
    else:
        data |= {"sizes": None, "width": text(solution.width), "nodes": len(solution.lower.plans)}
    pairs = zip(solution.vectors, solution.actions)
    data["vectors"] = [{"values": texts(vector), "actions": list(tied)} for vector, tied in pairs]
    return data
