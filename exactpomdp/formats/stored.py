"""Exact solutions as versioned JSON, with their model and every stage."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import Any, TypeAlias, get_args

from exactpomdp.errors import FormatError, InputError, LimitError, expect
from exactpomdp.files import FilePath, located, parse_json, read_text, write_atomically
from exactpomdp.formats.pomdp_writer import plain_rewards
from exactpomdp.geometry.engine import Effort
from exactpomdp.model.declarations import declare
from exactpomdp.model.mdp import MDP
from exactpomdp.model.objective import is_undiscounted, usual_terminal
from exactpomdp.model.pomdp import POMDP
from exactpomdp.model.purposes import with_goal
from exactpomdp.model.rewards import Table
from exactpomdp.model.specification import specify
from exactpomdp.model.validation import validate
from exactpomdp.policy.graph import PlanGraph
from exactpomdp.policy.plan import Plan
from exactpomdp.rational import clip, exact, read_vectors, spelled, terminating, text, texts, total
from exactpomdp.rational.reading import MAX_DIGITS
from exactpomdp.solvers.stopping import AnySolution
from exactpomdp.values.bounds import LowerBound, RaisedEnvelope
from exactpomdp.values.mdp_solution import MDPSolution
from exactpomdp.values.solutions import FiniteSolution, InfiniteSolution, Status
from exactpomdp.values.stage import Stage
from exactpomdp.values.vectors import VectorSet

FORMAT = "exactpomdp-solution"
VERSIONS = (1, 2)
_DECLARATIONS = ("seen", "offered", "final")  # these and the goal are what version 2 adds to the model

Fields: TypeAlias = dict[str, object]
Parsed: TypeAlias = Any  # JSON from a user's file
_Plans: TypeAlias = tuple[tuple[Plan, ...], ...]


# Writing


def storable(values: Iterable[Fraction]) -> list[str]:
    words = texts(values)
    for word in words:
        if len(word) > MAX_DIGITS and max(map(len, word.split("/"))) > MAX_DIGITS:
            raise LimitError(f"the solution has a number past the limit of {MAX_DIGITS:,} digits, and cannot be saved")
    return words


def _encode_declarations(model: POMDP | MDP) -> Fields:
    declared: Fields = {}
    if isinstance(model, POMDP) and model.seen is not None:
        declared["seen"] = model.seen
    if model.offered is not None:
        declared["offered"] = list(map(sorted, model.offered))
    if model.specification.final:
        declared["final"] = sorted(model.specification.final)
    if model.goal is not None:
        declared["goal"] = model.goal.to_json()
    return declared


def _encode_model(model: POMDP | MDP) -> Fields:
    def number(p: Fraction) -> str:
        # Only a row of decimals may miss 1, so the rows of a model as written must stay decimals.
        decimal = None if model.is_rescaled else terminating(p)
        return text(p) if decimal is None else format(decimal, "f")

    def encoded(table: Table) -> object:
        return [[[[i, number(p)] for i, p in row] for row in rows] for rows in table]

    if isinstance(model, POMDP):
        transition, sensor = model.transition_rows, model.observation_rows
    else:  # an MDP keeps only T, with O summed out
        transition, sensor, _, _ = validate(model.specification, rescale=model.is_rescaled)
    return _encode_declarations(model) | {
        "states": model.states,
        "actions": model.actions,
        "observations": model.specification.observations,
        "discount": text(model.discount),
        "values": model.values,
        "as_written": not model.is_rescaled,
        "start": list(map(number, model.start)),
        "T": encoded(transition),
        "O": encoded(sensor),
        "R": list(map(texts, plain_rewards(model))),
    }


def _encode_stage(plans: _Plans, effort: Effort) -> Fields:
    return {"plans": plans, "candidates": effort.candidates, "lp_calls": effort.lp_calls}


def _encode_mdp(solution: MDPSolution) -> Fields:
    return {
        "kind": "mdp",
        "model": _encode_model(solution.model),
        "horizon": solution.horizon,
        "estimate": storable(solution.estimate),
        "q": list(map(storable, solution.q)),
        **({} if solution.best is None else {"best": solution.best}),
        "error": storable([solution.error])[0],
        "iterations": solution.iterations,
    }


def _encode_finite(solution: FiniteSolution) -> Fields:
    # Plans determine the vectors and are far shorter, so a long run is saved at once.
    return {
        "kind": "finite",
        "model": _encode_model(solution.model),
        "method": solution.method,
        "terminal": list(map(storable, solution.stages[0])),
        "stages": [_encode_stage(stage.plans, stage.effort) for stage in solution.stages[1:]],
        "vectors": list(map(storable, solution.vectors)),
    }


def _encode_infinite(solution: InfiniteSolution) -> Fields:
    plans = solution.stage.plans
    if solution.status != "optimal":  # only at a fixed point do the plans lead back into the envelope
        plans = tuple((Plan(tied[0].action, ()),) for tied in plans)
    return {
        "kind": "infinite",
        "model": _encode_model(solution.model),
        "width": text(solution.width),
        "nodes": solution.lower.plans,
        "node_vectors": list(map(storable, solution.lower.node_vectors)),
        "envelope": _encode_stage(plans, solution.stage.effort),
        "vectors": list(map(storable, solution.vectors)),
    }


def solution_text(solution: AnySolution) -> str:
    expect(solution, AnySolution, "a solution")
    if isinstance(solution, MDPSolution):
        fields = _encode_mdp(solution)
    elif isinstance(solution, FiniteSolution):
        fields = _encode_finite(solution)
    else:
        fields = _encode_infinite(solution)
    is_total = solution.horizon is None and is_undiscounted(solution.model)
    version = 2 if is_total or _encode_declarations(solution.model) else 1
    head: Fields = {"format": FORMAT, "version": version, "status": solution.status}
    return json.dumps(head | fields, separators=(",", ":")) + "\n"


def save_solution(solution: AnySolution, path: FilePath) -> None:
    write_atomically(path, solution_text(solution))


# Reading


def _decode_model(data: Parsed, is_mdp: bool) -> POMDP | MDP:
    def decoded(table: Parsed) -> object:
        return [[dict(row) for row in rows] for rows in table]

    is_cost = {"reward": False, "cost": True}[data["values"]]
    given = specify(
        spelled,
        states=data["states"],
        actions=data["actions"],
        observations=data["observations"],
        transition=decoded(data["T"]),
        observation=decoded(data["O"]),
        reward=None if is_cost else data["R"],
        cost=[[-exact(x) for x in row] for row in data["R"]] if is_cost else None,
        discount=data["discount"],
        start=data["start"],
    )
    given = declare(given, **{name: data.get(name) for name in _DECLARATIONS})
    if (goal := data.get("goal")) is not None:
        given = with_goal(given, goal["reach"], goal["avoid"], {"chance": False, "cost": True}[goal["objective"]])
    as_written = bool(data["as_written"])
    return (MDP if is_mdp else POMDP).from_specification(replace(given, is_rounded=as_written), as_written=as_written)


def _decode_vectors(data: Parsed, model: POMDP) -> VectorSet:
    return VectorSet.of(read_vectors(data, len(model.states)))


def _decode_plans(stage: Parsed, model: POMDP, targets: int) -> _Plans:
    """`targets` is the size of the set that the plans point into, or 0 if they have no links."""
    link_count = len(model.observations) if targets else 0
    table = []
    for tied in stage["plans"]:
        plans = tuple(Plan(model.actions.find(a), tuple(successors)) for a, successors in tied)
        for plan in plans:
            if len(plan.successors) != link_count or not all(0 <= j < targets for j in plan.successors):
                raise InputError("a vector's plan points outside the previous stage")
        table.append(plans)
    if not table or not all(table):
        raise InputError("a vector's plan is missing")
    return tuple(table)


def _decode_effort(stage: Parsed) -> Effort:
    return Effort(int(stage["candidates"]), int(stage["lp_calls"]))


def _check_order(stage: Stage) -> Stage:
    if len(stage) != len(stage.plans) or any(first >= second for first, second in pairwise(stage.numerators)):
        raise InputError("a stage must have one distinct vector for each plan, in lexicographic order")
    return stage


def _decode_total_mdp(data: Parsed, model: MDP) -> MDPSolution:
    estimate, *q = [tuple(map(total, vector)) for vector in (data["estimate"], *data["q"])]
    best = tuple(tuple(map(model.actions.find, actions)) for actions in data["best"])
    if len(q) != len(model.actions) or {*map(len, (estimate, *q, best))} != {len(model.states)} or not all(best):
        raise InputError("there must be a value, a Q-value for each action, and a best action for each state")
    return MDPSolution(model, "optimal", None, estimate, tuple(q), best=best)


def _decode_mdp(data: Parsed, model: MDP, status: Status) -> MDPSolution:
    if "best" in data:
        return _decode_total_mdp(data, model)
    estimate, *q = read_vectors([data["estimate"], *data["q"]], len(model.states))
    error, iterations = exact(data["error"]), int(data["iterations"])
    return MDPSolution(model, status, data["horizon"], estimate, tuple(q), error, iterations)


def _decode_finite(data: Parsed, model: POMDP, status: Status) -> FiniteSolution:
    stages = [Stage.terminal(_decode_vectors(data["terminal"], model).distinct())]
    if model.goal is not None and stages[0].vectors != (usual_terminal(model),):
        raise InputError("the terminal vector is not that of the model's goal")
    for stage in data["stages"]:
        plans = _decode_plans(stage, model, len(stages[-1]))
        stages.append(_check_order(Stage.replayed(model.dynamics, stages[-1], plans, _decode_effort(stage))))
    if stages[-1] != _decode_vectors(data["vectors"], model).distinct():
        raise InputError("the vectors are not those of the stored plans")
    return FiniteSolution(model, tuple(stages), status, str(data["method"]))


def _decode_infinite(data: Parsed, model: POMDP, status: Status) -> InfiniteSolution:
    nodes = PlanGraph(model, data["nodes"]).nodes
    node_vectors = _decode_vectors(data["node_vectors"], model)
    if len(node_vectors) != len(nodes):
        raise InputError(f"there are {len(node_vectors)} vectors for {len(nodes)} nodes")
    width = exact(data["width"])
    if width < 0 or (width > 0 and status == "optimal"):
        raise InputError(f"a solution that is {status} cannot have the width {clip(width)}")

    vectors = _decode_vectors(data["vectors"], model).distinct()
    plans = _decode_plans(data["envelope"], model, len(vectors) if status == "optimal" else 0)
    if status != "optimal":
        owners = {(vector, plan.action): plan for vector, plan in zip(node_vectors[::-1], nodes[::-1])}
        plans = tuple((owners[vector, tied[0].action],) for vector, tied in zip(vectors, plans))
    envelope = _check_order(Stage(vectors.numerators, vectors.denominator, plans, _decode_effort(data["envelope"])))
    return InfiniteSolution(model, status, LowerBound(nodes, node_vectors, envelope), RaisedEnvelope(envelope, width))


_DECODERS: dict[str, Callable[[Parsed, POMDP, Status], AnySolution]] = {
    "finite": _decode_finite,
    "infinite": _decode_infinite,
}


def is_saved_solution(data: Parsed) -> bool:
    return isinstance(data, dict) and data.get("format") == FORMAT


def decode_solution(data: Parsed, source: str = "") -> AnySolution:
    with located(source):
        if not is_saved_solution(data):
            raise InputError(f'this is not a saved solution: it lacks "format": "{FORMAT}"')
        if data.get("version") not in VERSIONS:
            raise InputError(f"version {clip(data.get('version'))} is unknown: this release reads versions 1 and 2")
        try:
            model, status = _decode_model(data["model"], data["kind"] == "mdp"), data["status"]
            if status not in get_args(Status):
                raise InputError(f"unknown status {clip(status)}")
            if isinstance(model, MDP):
                return _decode_mdp(data, model, status)
            return _DECODERS[data["kind"]](data, model, status)
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, ArithmeticError) as error:
            detail = clip(error, 100)
            raise FormatError(f"the solution is damaged: a field is missing or malformed ({detail})", source) from None


def load_solution(path: FilePath) -> AnySolution:
    """Loading does not prove that the solution is optimal; that is what certificates are for."""
    return decode_solution(parse_json(read_text(path), str(path)), str(path))
