"""The claims `policy-bound` and `point-bound`, from proofs that a search or an exact method has already found."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from exactpomdp.clock import timely
from exactpomdp.formats.stored import storable
from exactpomdp.provers.evidence import Json
from exactpomdp.rational import Row, text
from exactpomdp.values.proofs import Mixture, Point, PointProof, PolicyProof


def integer_list(numbers: Sequence[int]) -> str:
    try:
        return " ".join(map(str, numbers))
    except ValueError:  # `str` stops at 4,300 digits
        return " ".join(storable(map(Fraction, numbers)))


def _statement(kind: str, proof: PolicyProof | PointProof, horizon: int | None, belief: Row | None) -> dict[str, Json]:
    row = None if belief is None else [[s, text(p)] for s, p in belief]
    return {"kind": kind, "horizon": horizon, "belief": row, "value": storable([proof.value])[0]}


def policy_bound(proof: PolicyProof, horizon: int | None, belief: Row | None = None) -> dict[str, Json]:
    nodes = []
    for support, action, successors, vector, is_stated in timely(proof.nodes):
        nodes.append([support, action, list(successors), integer_list(vector) if is_stated else None])
    supports = list(map(list, proof.supports))
    fields = {"unit": integer_list([proof.unit]), "supports": supports, "nodes": nodes, "first": list(proof.first)}
    return {**_statement("policy-bound", proof, horizon, belief), "proof": fields}


def _mixtures(mixtures: Iterable[Mixture]) -> Json:
    return [[list(points), integer_list(shares)] for points, shares in mixtures]


def _point(point: Point) -> Json:
    backups = []
    for backup in point.backups:
        backups.append(None if backup is None else [[o, _mixtures(found)] for o, found in backup.items()])
    weights, q = integer_list(point.weights), integer_list(point.q)
    return [point.level, list(point.states), weights, q, _mixtures(point.mixtures), backups]


def point_bound(proof: PointProof, horizon: int | None, belief: Row | None = None) -> dict[str, Json]:
    floors, corners = [], []
    for level in timely(proof.levels):
        floors.append(integer_list(level.floor))
        corners.append(list(map(integer_list, level.corners)))
    fields = {
        "unit": integer_list([proof.unit]),
        "share_unit": integer_list([proof.share_unit]),
        "floor": floors,
        "corners": corners,
        "points": map(_point, timely(proof.points)),  # one at a time, since as lists they would fill the memory
        "first": list(map(_mixtures, proof.first)),
        "first_scale": integer_list([proof.first_scale]),
    }
    return {**_statement("point-bound", proof, horizon, belief), "proof": fields}
