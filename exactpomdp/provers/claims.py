"""A certificate: the model, and one claim of each kind that a solution supports."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any, TypeAlias

from exactpomdp.clock import timely
from exactpomdp.errors import LimitError, expect
from exactpomdp.files import FilePath, check_writable, write_atomically
from exactpomdp.formats.stored import storable
from exactpomdp.geometry import Geometry
from exactpomdp.model.objective import is_undiscounted
from exactpomdp.model.pomdp import POMDP
from exactpomdp.policy.plan import Plan
from exactpomdp.provers.evidence import Evidence, Json, UnprovableError
from exactpomdp.provers.point_claims import point_bound, policy_bound
from exactpomdp.provers.total_claims import total_claims
from exactpomdp.rational import Row, text, texts
from exactpomdp.solving import solve_whole
from exactpomdp.values.proved_bounds import Proofs, ProvedBounds
from exactpomdp.values.solutions import FiniteSolution, InfiniteSolution
from exactpomdp.values.total_proofs import TotalProofs
from exactpomdp.values.vectors import VectorSet

# The kernel shares no code with the rest, so these repeat its constants. A test keeps them equal.
FORMAT = "exactpomdp-certificate"
VERSION = 2
MAX_PRODUCTS = 2_000_000
_COMPACT = json.JSONEncoder(separators=(",", ":"))

Claim: TypeAlias = dict[str, Json]
Provable: TypeAlias = FiniteSolution | InfiniteSolution | ProvedBounds


def check_size(model: POMDP) -> None:
    """Refuse a model that is too large for any certificate. This is cheap enough to call before solving."""
    products = 0
    for by_state in model.stand_ins:
        for s, b in enumerate(by_state):
            products += sum(len(model.observation_rows[b][t]) for t, _ in model.transition_rows[b][s])
    if products > MAX_PRODUCTS:
        raise LimitError(
            f"the model has {products:,} nonzero products of T and O, past a certificate's limit of {MAX_PRODUCTS:,}"
        )


def minimal(solution: FiniteSolution | InfiniteSolution, floats: bool = True) -> FiniteSolution | InfiniteSolution:
    """The solution itself or, for unpruned sets, their minimal subsets with plans among those."""
    expect(solution, FiniteSolution | InfiniteSolution, "a POMDP's solution")
    if isinstance(solution, InfiniteSolution) or solution.is_pruned:
        return solution
    terminal = solution.stages[0] if solution.model.goal is None else None
    pruned = solve_whole(solution.model, solution.horizon, terminal=terminal, floats=floats)
    if solution.stage.pruned(Geometry(floats)) != pruned.stage:
        raise UnprovableError("the envelope of the unpruned vectors is not the optimal value function")
    return pruned


def _row(row: Row) -> Json:
    return [[i, text(p)] for i, p in row]


def _model(model: POMDP) -> Json:
    fields: dict[str, Json] = {
        "states": list(model.states),
        "actions": list(model.actions),
        "observations": list(model.observations),
        "discount": text(model.discount),
        "start": _row(model.start_row),
        "T": [[_row(row) for row in timely(rows)] for rows in model.transition_rows],
        "O": [[_row(row) for row in timely(rows)] for rows in model.observation_rows],
        "r": [texts(rewards) for rewards in model.completed_r],
    }
    if model.seen is not None:
        fields["seen"] = model.sight_numbers
    if model.goal is not None:
        fields["goal"] = model.goal.to_json()
    return fields


def _vectors(vectors: Iterable[Sequence[Fraction]]) -> Json:
    return [storable(vector) for vector in timely(vectors)]


def _number(value: Fraction) -> str:
    return storable([value])[0]


def _plans(plans: Iterable[Plan]) -> Json:
    return [[action, list(successors)] for action, successors in plans]


def _finite_optimum(solution: FiniteSolution, evidence: Evidence) -> Claim:
    proof = []
    for previous, stage in pairwise(solution.stages):
        proof.append({"plans": _plans(tied[0] for tied in stage.plans), "cover": evidence.cover(previous, stage)})
    return {
        "kind": "finite-optimum",
        "horizon": solution.horizon,
        "terminal": _vectors(solution.stages[0]),
        "vectors": _vectors(solution.stage),
        "value": _number(solution.value()),
        "proof": proof,
    }


def _lower_bound(solution: InfiniteSolution) -> Claim:
    bound = solution.lower
    return {
        "kind": "lower-bound",
        "vectors": _vectors(bound.envelope),
        "value": _number(solution.bounds().lower),
        "proof": {"nodes": _vectors(bound.node_vectors), "plans": _plans(bound.plans)},
    }


def _upper_bound(solution: InfiniteSolution, evidence: Evidence) -> Claim:
    model, bound = solution.model, solution.upper
    ceiling = bound.vectors.raised(bound.offset * (1 - model.contraction))
    return {
        "kind": "upper-bound",
        "vectors": _vectors(bound.vectors),
        "width": _number(bound.offset),
        "value": _number(solution.bounds().upper),
        "proof": {"cover": evidence.cover(bound.vectors, ceiling)},
    }


def _total_optimum(solution: InfiniteSolution, evidence: Evidence) -> Claim:
    bound, cover = solution.lower, evidence.cover(solution.stage, solution.stage)
    return {
        "kind": "total-optimum",
        "vectors": _vectors(bound.envelope),
        "value": _number(solution.value()),
        "proof": {"nodes": _vectors(bound.node_vectors), "plans": _plans(bound.plans), "cover": cover},
    }


def _minimal(vectors: VectorSet, evidence: Evidence) -> Claim:
    return {"kind": "minimal", "vectors": _vectors(vectors), "proof": {"witnesses": evidence.witnesses(vectors)}}


def solution_claims(solution: FiniteSolution | InfiniteSolution, floats: bool = True) -> list[Claim]:
    solution = minimal(solution, floats)
    evidence = Evidence(solution.model, Geometry(floats))
    if isinstance(solution, FiniteSolution):
        claims = [_finite_optimum(solution, evidence)]
    elif is_undiscounted(solution.model):
        claims = [_total_optimum(solution, evidence)]
    else:
        claims = [_lower_bound(solution), _upper_bound(solution, evidence)]
    return [*claims, _minimal(solution.stage, evidence)]


def certificate_of(model: POMDP, claims: list[Claim]) -> dict[str, Any]:
    faces = {} if model.offered is None else {"faces": list(map(list, model.faces))}
    return {"format": FORMAT, "version": VERSION, "model": _model(model), **faces, "claims": claims}


def certificate(solution: Provable, *, floats: bool = True) -> dict[str, Any]:
    """As JSON data. For unpruned sets, the certificate is about their minimal subsets."""
    return listed(_certificate(solution, floats))


def _certificate(solution: Provable, floats: bool) -> dict[str, Any]:
    expect(solution, Provable, "a POMDP's solution, or bounds")
    check_size(solution.model)
    evidence = solution.evidence if isinstance(solution, ProvedBounds) else solution
    if isinstance(evidence, Proofs):
        claims = [policy_bound(evidence.policy, solution.horizon), point_bound(evidence.points, solution.horizon)]
    elif isinstance(evidence, TotalProofs):
        claims = total_claims(solution.model, evidence)
    else:
        claims = solution_claims(evidence, floats)
    return certificate_of(solution.model, claims)


def listed(data: dict[str, Any]) -> dict[str, Any]:
    """The certificate with lists in place of the iterators that large proofs have."""
    for claim in data["claims"]:
        if isinstance(claim["proof"], dict):
            claim["proof"] = {
                key: list(part) if isinstance(part, Iterator) else part for key, part in claim["proof"].items()
            }
    return data


def layout(item: Json) -> str:
    """JSON with a line for each field of an object, and for each entry of `claims`, of `proof` and of an iterator."""
    if not isinstance(item, dict):
        return _COMPACT.encode(item)
    lines = []
    for key, part in item.items():
        if isinstance(part, Iterator) or (key in ("claims", "proof") and isinstance(part, list)):
            entries = ",\n".join(layout(entry) for entry in part)
            lines.append(f'"{key}": [\n{entries}\n]')
        else:
            lines.append(f'"{key}": {layout(part)}')
    return "{\n" + ",\n".join(lines) + "\n}"


def model_digest(model: POMDP) -> str:
    return hashlib.sha256(json.dumps(_model(model)).encode()).hexdigest()


def certificate_text(solution: Provable, *, floats: bool = True) -> str:
    return layout(_certificate(solution, floats)) + "\n"


def write_certificate(solution: Provable, path: FilePath, *, floats: bool = True) -> None:
    """Write `certificate(solution)` to a file, laid out so that the model and the claims can be read."""
    check_writable(path)
    write_atomically(path, certificate_text(solution, floats=floats))
