"""The claims about a total without a discount, from proofs that the search has already found."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

from exactpomdp.clock import timely
from exactpomdp.formats.stored import storable
from exactpomdp.model.pomdp import POMDP
from exactpomdp.provers.evidence import Json, UnprovableError
from exactpomdp.provers.point_claims import integer_list
from exactpomdp.rational import Row, is_infinite, text
from exactpomdp.values.total_proofs import (
    EndlessPolicy,
    Lost,
    LostBelief,
    Move,
    TotalPoint,
    TotalPoints,
    TotalPolicy,
    TotalProofs,
)


def _claim(kind: str, value: Fraction, belief: Row | None, proof: dict[str, Json]) -> dict[str, Json]:
    claim: dict[str, Json] = {"kind": kind, "belief": None if belief is None else [[s, text(p)] for s, p in belief]}
    if not is_infinite(value):
        claim["value"] = storable([value])[0]
    return {**claim, "proof": proof}


def _policy_claim(policy: TotalPolicy | EndlessPolicy, belief: Row | None) -> dict[str, Json]:
    supports = {support: k for k, support in enumerate(dict.fromkeys(node.support for node in policy.nodes))}

    def nodes() -> Iterator[Json]:
        for (action, links), support, vector in timely(policy.nodes):
            node: list[Json] = [supports[support], action, list(links.values())]
            yield node if isinstance(policy, EndlessPolicy) else [*node, integer_list(vector)]

    graph: dict[str, Json] = {"supports": list(map(list, supports)), "nodes": nodes()}
    if isinstance(policy, EndlessPolicy):
        return _claim("total-plus-infinity", policy.value, belief, graph)
    proof = {"unit": integer_list([policy.unit]), **graph, "first": list(policy.first)}
    return _claim("total-lower", policy.value, belief, proof)


def _moves(moves: Mapping[int, Move], action_count: int) -> Json:
    written: list[Json] = [None] * action_count
    for a, move in moves.items():
        written[a] = {"lost": list(move)} if isinstance(move, Lost) else {"next": list(map(list, move.items()))}
    return written


def _points(points: Sequence[TotalPoint], action_count: int) -> Iterator[Json]:
    for states, weights, value, moves in timely(points):
        yield [list(states), integer_list(weights), storable([value])[0], _moves(moves, action_count)]


def _points_claim(proof: TotalPoints | LostBelief, action_count: int, belief: Row | None) -> dict[str, Json]:
    layers = []
    for layer in proof.lost:
        layers.append([[list(states), list(stuck), _moves(moves, action_count)] for states, stuck, moves in layer])
    kind = "total-minus-infinity" if is_infinite(proof.value) else "total-upper"
    if isinstance(proof, LostBelief):
        return _claim(kind, proof.value, belief, {"lost": layers, "first": proof.first})
    fields: dict[str, Json] = {
        "points": _points(proof.points, action_count),
        "first": list(proof.first),
        "lost": layers,
    }
    return _claim(kind, proof.value, belief, fields)


def total_claims(model: POMDP, proofs: TotalProofs, belief: Row | None = None) -> list[dict[str, Json]]:
    """One for each side that has a proof."""
    claims = [] if proofs.policy is None else [_policy_claim(proofs.policy, belief)]
    if proofs.points is not None:
        claims.append(_points_claim(proofs.points, len(model.actions), belief))
    if not claims:
        raise UnprovableError("neither bound was proved in the time allowed, so there is no certificate")
    return claims
