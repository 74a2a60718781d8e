"""Models and solutions as the JSON objects that commands print. Every rational is a string."""

from exactpomdp.model.mdp import MDP
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import text, texts
from exactpomdp.solvers.stopping import AnySolution
from exactpomdp.values.mdp_solution import MDPSolution
from exactpomdp.values.solutions import FiniteSolution


def model_summary(model: POMDP | MDP) -> dict[str, object]:
    return {
        "states": list(model.states),
        "actions": list(model.actions),
        "observations": list(model.observations) if isinstance(model, POMDP) else None,
        "discount": text(model.discount),
        "start": texts(model.start),
        "T": [list(map(texts, matrix)) for matrix in model.T],
        "O": [list(map(texts, matrix)) for matrix in model.O] if isinstance(model, POMDP) else None,
        "r": list(map(texts, model.r)),
        "values": model.values,
        "adjustments": [{"row": change.row, "sum": text(change.sum)} for change in model.adjustments],
    }


def solution_summary(solution: AnySolution) -> dict[str, object]:
    is_exact = solution.is_exact
    data: dict[str, object] = {"status": solution.status, "horizon": solution.horizon}
    data["value"] = text(solution.value()) if is_exact else None
    if solution.horizon is None:
        data["lower"], data["upper"] = texts(solution.bounds())
    if isinstance(solution, MDPSolution):
        states = solution.model.states
        data["state_values"] = dict(zip(states, texts(solution.values))) if is_exact else None
        data["policy"] = {state: list(solution.best_actions(state)) for state in states} if is_exact else None
        return data
    data["best_actions"] = list(solution.best_actions()) if is_exact else None
    if isinstance(solution, FiniteSolution):
        data["sizes"] = solution.sizes
        data["candidates"] = [stage.candidates for stage in solution.stages[1:]]
        data["lp_calls"] = [stage.lp_calls for stage in solution.stages[1:]]
    else:
        data |= {"sizes": None, "width": text(solution.width), "nodes": len(solution.lower.plans)}
    pairs = zip(solution.vectors, solution.actions)
    data["vectors"] = [{"values": texts(vector), "actions": list(tied)} for vector, tied in pairs]
    return data
