"""What `bounds` is given to start from, as a hint for the search."""

import os
import re
from functools import cache
from typing import Any

from exactpomdp.checker import kernel, verdict
from exactpomdp.errors import FormatError, InputError
from exactpomdp.files import read_text
from exactpomdp.formats import stored
from exactpomdp.model.objective import is_undiscounted
from exactpomdp.model.pomdp import POMDP
from exactpomdp.policy.plan import Plan
from exactpomdp.policy.walk import Step
from exactpomdp.solvers.point_based.loading import Hint
from exactpomdp.solvers.undiscounted.supports import arrivals
from exactpomdp.values.mdp_solution import MDPSolution
from exactpomdp.values.proofs import Mixture, Node, Point, PointProof, PolicyProof
from exactpomdp.values.proved_bounds import Proofs, ProvedBounds
from exactpomdp.values.sheets import Sheet
from exactpomdp.values.solutions import InfiniteSolution
from exactpomdp.values.total_proofs import TotalNode, TotalPoint, TotalPoints, TotalPolicy, TotalProofs
from exactpomdp.values.vectors import VectorSet
from exactpomdp.verification.reading import read_output


def read_hint(model: POMDP, horizon: int | None, given: Any) -> Hint:
    if isinstance(given, ProvedBounds):
        if (given.model, given.horizon) != (model, horizon):
            raise InputError("the bounds to start from are for another model, belief or horizon")
        if isinstance(given.evidence, TotalProofs):
            return Hint(totals=given.evidence)
        if isinstance(given.evidence, Proofs):
            hint = Hint(policy=given.evidence.policy, points=given.evidence.points)
        else:
            hint = _from_output(model, horizon, given.evidence)
        return hint._replace(was_optimal=given.width == 0)
    if isinstance(given, str | os.PathLike):
        text = read_text(given)
        if _has_format(text, kernel.FORMAT) or _has_format(text, verdict.SAVED_BOUNDS):
            return _from_certificate(model, horizon, text, str(given))
        if _has_format(text, stored.FORMAT) and horizon is None and is_undiscounted(model):
            return _from_output(model, horizon, stored.load_solution(given))
    return _from_output(model, horizon, given)


def _has_format(text: str, name: str) -> bool:
    """Even if a tool has sorted its keys."""
    return re.search(rf'"format"\s*:\s*"{name}"', text) is not None


def _from_output(model: POMDP, horizon: int | None, given: Any) -> Hint:
    if isinstance(given, MDPSolution):
        raise InputError("bounds cannot start from an MDP's solution, which has neither vectors nor a plan graph")
    hint = read_output(model, given, horizon).hint
    if isinstance(given, InfiniteSolution) and horizon is None and is_undiscounted(model):
        # Without a discount vectors are no policy, so the graph is needed too.
        graph = read_output(model, given.graph, horizon).hint
        return hint._replace(plans=graph.plans, was_optimal=given.status == "optimal")
    return hint


def _from_certificate(model: POMDP, horizon: int | None, text: str, source: str) -> Hint:
    """Its claims are read, and not checked: the search proves all that it keeps."""
    try:
        certificate = kernel.parse(verdict.certificate_in(text))
    except (kernel.Refused, kernel.Rejected) as error:
        raise FormatError(str(error), source) from None
    if difference := verdict.mismatch(certificate.model, model):
        raise FormatError(f"it is about another model: {difference}", source)

    hint = Hint()
    for claim in certificate.claims:
        if isinstance(claim, kernel.TotalAtBelief | kernel.TotalOptimum):
            if horizon is not None:
                raise FormatError("its bounds are for the infinite horizon", source)
            hint = _with_total(hint, model, claim)
        if isinstance(claim, kernel.LowerBound):
            hint = hint._replace(sheets=[Sheet(tuple(range(len(model.states))), VectorSet.of(claim.vectors))])
        is_exact = isinstance(claim, kernel.UpperBound) and horizon is None and claim.width == 0
        if is_exact or (isinstance(claim, kernel.FiniteOptimum) and len(claim.stages) == horizon):
            hint = hint._replace(was_optimal=True)
        if not isinstance(claim, kernel.PolicyBound | kernel.PointBound) or claim.problem.belief != model.start_row:
            continue
        if claim.problem.horizon != horizon:
            theirs = "the infinite horizon" if claim.problem.horizon is None else f"horizon {claim.problem.horizon}"
            raise FormatError(f"its bounds are for {theirs}", source)
        if isinstance(claim, kernel.PolicyBound):
            hint = hint._replace(policy=_policy_proof(claim))
        else:
            hint = hint._replace(points=_point_proof(claim))
    if hint.policy is not None and hint.points is not None and hint.policy.value == hint.points.value:
        return hint._replace(was_optimal=True)
    return hint


def _with_total(hint: Hint, model: POMDP, claim: kernel.TotalAtBelief | kernel.TotalOptimum) -> Hint:
    """An infinite value is quick to find again."""
    if isinstance(claim, kernel.TotalOptimum):
        plans = [Plan(action, tuple(successors)) for action, successors in claim.plans]
        return hint._replace(plans=plans, was_optimal=True)
    if claim.problem.belief != model.start_row:
        return hint
    if isinstance(claim, kernel.TotalLower):
        observations = cache(lambda k, a: list(arrivals(model.live, claim.graph.supports[k], a)))
        nodes = []
        for k, action, successors, _ in claim.graph.nodes:
            nodes.append(TotalNode(Step(action, dict(zip(observations(k, action), successors))), (), ()))
        return hint._replace(totals=hint.totals._replace(policy=TotalPolicy(claim.value, 1, nodes, claim.first)))
    if isinstance(claim, kernel.TotalUpper):
        points = []
        for states, weights, value, sequels in claim.points:
            moves = {a: dict(zip(*sequel)) for a, sequel in enumerate(sequels) if isinstance(sequel, kernel.Onward)}
            points.append(TotalPoint(tuple(states), tuple(weights), value, moves))
        return hint._replace(totals=hint.totals._replace(points=TotalPoints(claim.value, points, claim.first, [])))
    return hint


def _policy_proof(claim: kernel.PolicyBound) -> PolicyProof:
    nodes = []
    for support, action, successors, vector in claim.nodes:
        nodes.append(Node(support, action, successors, vector or [], is_stated=vector is not None))
    return PolicyProof(claim.value, claim.unit, claim.supports, nodes, claim.first, floor=[])


def _point_proof(claim: kernel.PointBound) -> PointProof:
    def mixtures(found: list[kernel.PointMixture]) -> list[Mixture]:
        return list(map(Mixture._make, found))

    points = []
    for point in claim.points:
        backups: list[dict[int, list[Mixture]] | None] = []
        for backup in point.backups:
            backups.append(None if backup is None else {o: mixtures(found) for o, found in backup.items()})
        points.append(Point(point.level, point.states, point.weights, point.q, mixtures(point.mixtures), backups))
    first = list(map(mixtures, claim.first))
    return PointProof(claim.value, claim.unit, claim.share_unit, [], points, first, claim.first_scale)
