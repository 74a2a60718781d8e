"""Makes a certificate from a finished solution, in the format of docs/certificates.md.

Each backup's pruning is done again, and this time the evidence is kept: multipliers for each
candidate that goes, and a belief for each vector of the answer. Nothing here has to be trusted.
"""

import json
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import chain, pairwise
from math import gcd
from operator import mul, sub
from typing import Any

from exactpomdp.clock import checkpoint
from exactpomdp.errors import InputError, LimitError, expect
from exactpomdp.formats.files import FilePath, write_atomically
from exactpomdp.formats.stored import storable
from exactpomdp.geometry import Geometry, line
from exactpomdp.geometry.contest import Choice, Contest
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import IntVector, normalised, text, texts
from exactpomdp.solvers.backup import Dynamics, sums
from exactpomdp.solvers.dispatch import solve
from exactpomdp.solvers.solution import FiniteSolution, InfiniteSolution
from exactpomdp.solvers.stage import Stage, aligned

# The kernel is in a layer above this one, so these repeat its constants. A test keeps them equal.
FORMAT = "exactpomdp-certificate"
VERSION = 2
MAX_PRODUCTS = 2_000_000


class UnprovableError(InputError):
    """The solution is not what it says it is, as after editing a saved one."""


def _shortened(weights: Sequence[int], rows: Sequence[Sequence[int]], bound: int) -> list[str]:
    """The fewest leading bits of the weights for which every row's weighted sum stays at least `bound`."""
    common = gcd(*weights)
    weights = [w // common for w in weights]
    length, bits = min(w.bit_length() for w in weights if w), 8
    while bits < length:
        short = [w >> (length - bits) for w in weights]
        if all(sum(map(mul, short, row)) >= bound for row in rows):
            return texts(short)
        bits *= 4
    return texts(weights)


class _Prover:
    def __init__(self, dynamics: Dynamics, geometry: Geometry) -> None:
        self.dynamics, self.geometry, self.model = dynamics, geometry, dynamics.model

    def witnesses(self, stage: Stage) -> list[list[str]] | None:
        if len(self.model.states) == 2:
            return None
        vectors = stage.numerators
        rulings = self.geometry.rulings(Contest(vectors, [range(len(vectors))]), [(i,) for i in range(len(vectors))])
        result = []
        for i, (belief, _) in enumerate(rulings):
            checkpoint()
            if belief is None:
                raise UnprovableError(f"vector {i} of a stage is strictly best at no belief")
            leads = [tuple(map(sub, vectors[i], other)) for j, other in enumerate(vectors) if j != i]
            result.append(_shortened(belief, leads, 1))
        return result

    def _reasons(self, contest: Contest, choices: Sequence[Choice]) -> list[Any]:
        """For each choice: the rivals and weights that defeat it, or else a belief at which it wins."""
        reasons: list[Any] = []
        for choice, (belief, mixture) in zip(choices, self.geometry.rulings(contest, choices)):
            deficits = [tuple(map(sub, contest.vectors[j], contest.vectors[choice[g]])) for g, j in mixture]
            reasons.append(belief or [list(mixture), _shortened(list(mixture.values()), list(zip(*deficits)), 0)])
        return reasons

    def mixtures(self, vectors: Sequence[IntVector], ceiling: Sequence[IntVector]) -> list[Any]:
        place = {vector: j for j, vector in enumerate(ceiling)}
        found = {vector: [[place[vector]], ["1"]] for vector in vectors if vector in place}
        rest = [vector for vector in dict.fromkeys(vectors) if vector not in place]
        contest = Contest([*ceiling, *rest], [range(len(ceiling))])
        for vector, reason in zip(rest, self._reasons(contest, [(len(ceiling) + k,) for k in range(len(rest))])):
            if isinstance(reason, tuple):
                belief = self.model.describe(normalised(reason))
                raise UnprovableError(f"a policy is worth more than the envelope at the belief {belief}")
            found[vector] = [[j for _, j in reason[0]], reason[1]]
        return [found[vector] for vector in vectors]

    def action_cover(self, a: int, previous: Stage, ceiling: Stage) -> dict[str, Any]:
        sets, projections = [], []
        for project in self.dynamics.projections[a]:
            shares = project(previous.numerators)
            kept = sorted(self.geometry.prune(shares))
            sets.append([shares[i] for i in kept])
            reasons = self.mixtures(shares, sets[-1])
            for i in kept:
                reasons[i] = None
            projections.append(reasons)
        contest = Contest.among(sets)
        groups = contest.groups
        choices: list[Choice] = [()]
        pairs = []
        for group in groups:
            extended = [(*choice, j) for choice in choices for j in group]
            contested = len(choices) > 1 and len(group) > 1
            lost = self.geometry.losers(contest, choices, group) if contested else []
            conflicts = {
                choice: [[[o, j - groups[o].start] for o, j in rivals], weights]
                for choice, (rivals, weights) in zip(lost, self._reasons(contest, lost))
            }
            pairs.append([conflicts.get(choice) for choice in extended])
            choices = [choice for choice in extended if choice not in conflicts]
        local = [[j - group.start for j, group in zip(choice, groups)] for choice in choices]
        totals = sums(self.dynamics.reward(a, previous), sets, local)
        found, top, _ = aligned(Stage(tuple(totals), self.dynamics.scale * previous.denominator, ()), ceiling)
        return {"projections": projections, "pairs": pairs, "sums": self.mixtures(found, top)}

    def cover(self, previous: Stage, ceiling: Stage) -> list[Any]:
        if len(self.model.states) != 2:
            return [self.action_cover(a, previous, ceiling) for a in range(len(self.model.actions))]
        ends = line.interval_ends(ceiling.numerators)
        picks = []
        for projections in self.dynamics.projections:
            checkpoint()
            columns = []
            for project in projections:
                shares = project(previous.numerators)
                hull = line.prune(shares)
                columns.append([hull[k] for k in line.heights([shares[i] for i in hull], ends)])
            picks.append(list(map(list, zip(*columns))))
        return list(map(list, zip(*picks)))


def _plan(action: int, successors: Sequence[int | None]) -> list[Any]:
    """An impossible observation has no successor. Its projections are zero, so any index will do."""
    return [action, [0 if successor is None else successor for successor in successors]]


def minimal(solution: FiniteSolution | InfiniteSolution, floats: bool = True) -> FiniteSolution | InfiniteSolution:
    """The solution itself or, for unpruned sets, their minimal subsets with plans among those."""
    expect(solution, FiniteSolution | InfiniteSolution, "a POMDP's solution")
    if isinstance(solution, InfiniteSolution) or solution.method != "exhaustive":
        return solution
    pruned = solve(solution.model, solution.horizon, terminal=solution.stages[0], floats=floats)
    if Stage.of(solution.stage, Geometry(floats)) != pruned.stage:
        raise UnprovableError("the envelope of the unpruned vectors is not the optimal value function")
    return pruned


def check_size(model: POMDP) -> None:
    """Refuse a model that is too large for any certificate. This is cheap enough to call before solving."""
    products = 0
    for transition_rows, observation_rows in zip(model.transition_rows, model.observation_rows):
        products += sum(len(observation_rows[t]) for t, _ in chain(*transition_rows))
    if products > MAX_PRODUCTS:
        raise LimitError(
            f"the model has {products:,} nonzero products of T and O, past a certificate's limit of {MAX_PRODUCTS:,}"
        )


def _sparse_row(entries: Iterable[tuple[int, Fraction]]) -> list[list[int | str]]:
    return [[i, text(p)] for i, p in entries if p != 0]


def _sparse_model(model: POMDP) -> dict[str, Any]:
    return {
        "states": list(model.states),
        "actions": list(model.actions),
        "observations": list(model.observations),
        "discount": text(model.discount),
        "start": _sparse_row(enumerate(model.start)),
        "T": [[_sparse_row(row) for row in rows] for rows in model.transition_rows],
        "O": [[_sparse_row(row) for row in rows] for rows in model.observation_rows],
        "r": [texts(rewards) for rewards in model.r],
    }


def _vectors(vectors: Iterable[Sequence[Fraction]]) -> list[list[str]]:
    return [storable(vector) for vector in vectors]


def _number(value: Fraction) -> str:
    return storable([value])[0]


def _finite_optimum(solution: FiniteSolution, prover: _Prover) -> dict[str, Any]:
    proof = []
    for previous, stage in pairwise(solution.stages):
        plans = [_plan(*tied[0]) for tied in stage.plans]
        proof.append({"plans": plans, "cover": prover.cover(previous, stage)})
    return {
        "kind": "finite-optimum",
        "horizon": solution.horizon,
        "terminal": _vectors(solution.stages[0]),
        "vectors": _vectors(solution.vectors),
        "value": _number(solution.bounds().lower),
        "proof": proof,
    }


def _lower_bound(solution: InfiniteSolution) -> dict[str, Any]:
    return {
        "kind": "lower-bound",
        "vectors": _vectors(solution.vectors),
        "value": _number(solution.bounds().lower),
        "proof": {"nodes": _vectors(solution.node_vectors), "plans": [_plan(*node) for node in solution.graph.nodes]},
    }


def _upper_bound(solution: InfiniteSolution, prover: _Prover) -> dict[str, Any]:
    ceiling = solution.stage.raised(solution.width * (1 - solution.model.contraction))
    return {
        "kind": "upper-bound",
        "vectors": _vectors(solution.vectors),
        "width": _number(solution.width),
        "value": _number(solution.bounds().upper),
        "proof": {"cover": prover.cover(solution.stage, ceiling)},
    }


def _minimality(solution: FiniteSolution | InfiniteSolution, prover: _Prover) -> dict[str, Any]:
    return {
        "kind": "minimal",
        "vectors": _vectors(solution.vectors),
        "proof": {"witnesses": prover.witnesses(solution.stage)},
    }


def certificate(solution: FiniteSolution | InfiniteSolution, *, floats: bool = True) -> dict[str, Any]:
    """The certificate as JSON data. For unpruned sets, it is about their minimal subsets."""
    solution = minimal(solution, floats)
    check_size(solution.model)
    prover = _Prover(Dynamics(solution.model), Geometry(floats))
    if isinstance(solution, FiniteSolution):
        claims = [_finite_optimum(solution, prover)]
    else:
        claims = [_lower_bound(solution), _upper_bound(solution, prover)]
    claims.append(_minimality(solution, prover))
    return {"format": FORMAT, "version": VERSION, "model": _sparse_model(solution.model), "claims": claims}


def _layout(item: object) -> str:
    """JSON with a line for each field of an object, and for each entry of the lists `claims` and `proof`."""
    if not isinstance(item, dict):
        return json.dumps(item, separators=(",", ":"))
    lines = []
    for key, part in item.items():
        if key in ("claims", "proof") and isinstance(part, list):
            entries = ",\n".join(_layout(entry) for entry in part)
            lines.append(f'"{key}": [\n{entries}\n]')
        else:
            lines.append(f'"{key}": {_layout(part)}')
    return "{\n" + ",\n".join(lines) + "\n}"


def write_certificate(solution: FiniteSolution | InfiniteSolution, path: FilePath, *, floats: bool = True) -> None:
    """Write `certificate(solution)` to a file, laid out so that the model and the claims can be read."""
    write_atomically(path, _layout(certificate(solution, floats=floats)) + "\n")
