"""Exact solutions as versioned JSON, with their model and every stage."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import Any

from exactpomdp.errors import FormatError, InputError, LimitError, expect
from exactpomdp.formats.files import FilePath, located, parse_json, read_text, write_atomically
from exactpomdp.geometry.pruning import read_vectors
from exactpomdp.model.graph import PlanGraph
from exactpomdp.model.mdp import MDP
from exactpomdp.model.pomdp import POMDP
from exactpomdp.model.sparse import Table
from exactpomdp.rational import MAX_DIGITS, clip, exact, mass, terminating, text, texts
from exactpomdp.solvers.backup import Dynamics, replay
from exactpomdp.solvers.mdp import MDPSolution
from exactpomdp.solvers.solution import FiniteSolution, InfiniteSolution
from exactpomdp.solvers.stage import Plan, Stage

FORMAT = "exactpomdp-solution"
VERSION = 1


def storable(values: Sequence[Fraction]) -> list[str]:
    words = texts(values)
    if any(len(part) > MAX_DIGITS for word in words for part in word.split("/")):
        raise LimitError(f"the solution has a number past the limit of {MAX_DIGITS:,} digits, so it cannot be saved")
    return words


def _encode_model(model: POMDP) -> dict[str, Any]:
    def number(p: Fraction) -> str:
        # Only a row of decimals may miss 1, so the rows of a model as written must stay decimals.
        decimal = None if model.rescaled else terminating(p)
        return text(p) if decimal is None else format(decimal, "f")

    def table(rows: Table) -> list[Any]:
        return [[[[i, number(p)] for i, p in row] for row in matrix] for matrix in rows]

    return {
        "states": model.states,
        "actions": model.actions,
        "observations": model.observations,
        "discount": text(model.discount),
        "values": model.values,
        "as_written": not model.rescaled,
        "start": list(map(number, model.start)),
        "T": table(model.transition_rows),
        "O": table(model.observation_rows),
        "R": [[text(r / mass(row)) for r, row in zip(*pair)] for pair in zip(model.r, model.flow)],
    }


def _decode_model(data: dict[str, Any]) -> POMDP:
    transition, observation = ([[dict(row) for row in matrix] for matrix in data[key]] for key in "TO")
    sign = {"reward": 1, "cost": -1}[data["values"]]
    rewards: dict[str, Any] = {data["values"]: [[sign * exact(x) for x in row] for row in data["R"]]}
    return POMDP(
        **{key: data[key] for key in ("states", "actions", "observations", "discount", "start", "as_written")},
        **rewards,
        transition=transition,
        observation=observation,
    )


def _encode_plans(stage: Stage) -> dict[str, Any]:
    return {"plans": stage.plans, "candidates": stage.candidates, "lp_calls": stage.lp_calls}


def _decode_stage(data: dict[str, Any], model: POMDP, earlier: int, vectors: Callable[[Any], Stage]) -> Stage:
    """`earlier` is the size of the set that the plans point into, or 0 if they have no links."""
    plans = tuple(tuple(Plan(model.actions.find(a), tuple(after)) for a, after in tied) for tied in data["plans"])
    width = len(model.observations) if earlier else 0
    links = [plan.successors for tied in plans for plan in tied]
    if not (
        plans and all(plans) and all(len(after) == width and all(0 <= j < earlier for j in after) for after in links)
    ):
        raise InputError("a vector's plan is missing, or points outside the previous stage")
    stage = vectors(plans)
    if len(stage) != len(plans) or any(x >= y for x, y in pairwise(stage.numerators)):
        raise InputError("a stage must have one distinct vector for each plan, in lexicographic order")
    return replace(stage, plans=plans, candidates=int(data["candidates"]), lp_calls=int(data["lp_calls"]))


def save_solution(solution: FiniteSolution | InfiniteSolution | MDPSolution, path: FilePath) -> None:
    expect(solution, FiniteSolution | InfiniteSolution | MDPSolution, "a solution")
    data: dict[str, Any] = {"format": FORMAT, "version": VERSION, "status": solution.status}
    if isinstance(solution, MDPSolution):
        data |= {"kind": "mdp", "model": _encode_model(solution.model.hidden), "horizon": solution.horizon}
        data |= {"estimate": storable(solution.estimate), "q": list(map(storable, solution.q))}
        data |= {"error": storable([solution.error])[0], "iterations": solution.iterations}
    elif isinstance(solution, FiniteSolution):
        data |= {"kind": "finite", "model": _encode_model(solution.model), "method": solution.method}
        # Plans determine the vectors and are far shorter, so a long run is saved at once.
        data["terminal"] = list(map(storable, solution.stages[0]))
        data["stages"] = list(map(_encode_plans, solution.stages[1:]))
    else:
        data |= {"kind": "infinite", "model": _encode_model(solution.model), "width": text(solution.width)}
        data |= {"nodes": solution.graph.nodes, "node_vectors": list(map(storable, solution.node_vectors))}
        data["envelope"] = _encode_plans(solution.envelope)
    if not isinstance(solution, MDPSolution):
        data["vectors"] = list(map(storable, solution.vectors))
    write_atomically(path, json.dumps(data, separators=(",", ":")) + "\n")


def _decode(data: dict[str, Any]) -> FiniteSolution | InfiniteSolution | MDPSolution:
    model, status = _decode_model(data["model"]), data["status"]
    size = len(model.states)
    if status not in ("optimal", "bounded", "stopped"):
        raise InputError(f"unknown status {clip(status)}")
    if data["kind"] == "mdp":
        estimate, *q = read_vectors([data["estimate"], *data["q"]], size)
        error, iterations = exact(data["error"]), int(data["iterations"])
        return MDPSolution(MDP.underlying(model), status, data["horizon"], estimate, tuple(q), error, iterations)
    stated = Stage.of(read_vectors(data["vectors"], size))
    if data["kind"] == "finite":
        dynamics, stages = Dynamics(model), [Stage.of(read_vectors(data["terminal"], size))]
        for entry in data["stages"]:
            stages.append(_decode_stage(entry, model, len(stages[-1]), partial(replay, dynamics, stages[-1])))
        if stages[-1] != stated:
            raise InputError("the vectors are not those of the stored plans")
        return FiniteSolution(model, tuple(stages), status, str(data["method"]))
    graph, vectors = PlanGraph(model, data["nodes"]), tuple(read_vectors(data["node_vectors"], size))
    width = exact(data["width"])
    if len(vectors) != len(graph):
        raise InputError(f"there are {len(vectors)} vectors for {len(graph)} nodes")
    if width < 0 or (width and status == "optimal"):
        raise InputError(f"a solution that is {status} cannot have the width {clip(width)}")
    envelope = _decode_stage(data["envelope"], model, len(stated) * (status == "optimal"), lambda plans: stated)
    return InfiniteSolution(model, status, graph, vectors, envelope, width)


def decode_solution(data: Any, source: str = "") -> FiniteSolution | InfiniteSolution | MDPSolution:
    with located(source):
        if not isinstance(data, dict) or data.get("format") != FORMAT:
            raise InputError(f'this is not a saved solution: it lacks "format": "{FORMAT}"')
        if data.get("version") != VERSION:
            raise InputError(f"version {clip(data.get('version'))} is unknown: this release reads version {VERSION}")
        try:
            return _decode(data)
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, ArithmeticError) as error:
            raise FormatError(f"the solution is damaged: a field is missing or malformed ({error})", source) from None


def load_solution(path: FilePath) -> FiniteSolution | InfiniteSolution | MDPSolution:
    """Loading does not prove that the solution is optimal; that is what certificates are for."""
    return decode_solution(parse_json(read_text(path), str(path)), str(path))
