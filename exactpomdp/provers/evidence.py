"""The evidence that the kernel's rules ask for, as JSON data.

Each backup's pruning is done again, and this time the reasons are kept: a belief for each vector that stays,
and multipliers for each candidate that goes.
"""

from collections.abc import Sequence
from math import gcd
from operator import mul, sub
from typing import TypeAlias

from exactpomdp.clock import checkpoint, timely
from exactpomdp.errors import InputError
from exactpomdp.geometry import Geometry, line
from exactpomdp.geometry.contest import Choice, Contest, Ruling
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import IntVector, normalised, texts
from exactpomdp.solvers.exact.backup import Branch, every_branch, sums
from exactpomdp.values.vectors import VectorSet, aligned

Json: TypeAlias = object


class UnprovableError(InputError):
    """The solution is not what it says it is, as after editing a saved one."""


def _shortened(weights: Sequence[int], rows: Sequence[Sequence[int]], bound: int) -> list[str]:
    """The fewest leading bits of the weights for which every row's weighted sum stays at least `bound`."""
    checkpoint()
    common = gcd(*weights)
    weights = [weight // common for weight in weights]
    length = min(weight.bit_length() for weight in weights if weight)
    bits = 8
    while bits < length:
        short = [weight >> (length - bits) for weight in weights]
        if all(sum(map(mul, short, row)) >= bound for row in rows):
            return texts(short)
        bits *= 4
    return texts(weights)


def _multipliers(contest: Contest, choice: Choice, ruling: Ruling) -> list[str]:
    """The weights on the rivals that defeat a choice."""
    deficits = [tuple(map(sub, contest.vectors[j], contest.vectors[choice[g]])) for g, j in ruling.mixture]
    return _shortened(list(ruling.mixture.values()), list(zip(*deficits)), 0)


class Evidence:
    def __init__(self, model: POMDP, geometry: Geometry) -> None:
        self._model = model
        self._dynamics = model.dynamics
        self._geometry = geometry

    def witnesses(self, pruned: VectorSet) -> Json:
        """For each vector, a belief at which it is strictly best. Two states need none."""
        if pruned.state_count == 2:
            return None
        vectors = pruned.numerators
        everyone = range(len(vectors))
        rulings = self._geometry.rulings(Contest(vectors, [everyone]), [(i,) for i in everyone])
        witnesses = []
        for i, (belief, _) in enumerate(rulings):
            if belief is None:
                raise UnprovableError(f"vector {i} of a stage is strictly best at no belief")
            leads = [tuple(map(sub, vectors[i], vectors[j])) for j in everyone if j != i]
            witnesses.append(_shortened(belief, leads, 1))
        return witnesses

    def cover(self, previous: VectorSet, ceiling: VectorSet) -> Json:
        """Why no vector of the backup of `previous` rises above the envelope of `ceiling`."""
        if previous.state_count == 2:
            return self._best_successors_at_ends(previous, ceiling)
        return [self._action_cover(a, previous, ceiling) for a in self._dynamics.actions]

    def _best_successors_at_ends(self, previous: VectorSet, ceiling: VectorSet) -> Json:
        ends = line.interval_ends(ceiling.numerators)
        table: list[list[list[int]]] = [[[] for _ in self._dynamics.actions] for _ in ends]
        for a in self._dynamics.actions:
            for branch in every_branch(self._dynamics, previous, a):
                checkpoint()
                shares = branch.widened(2)
                hull = line.prune(shares)
                for by_action, k in zip(table, line.heights([shares[i] for i in hull], ends)):
                    by_action[a].append(hull[k])
        return table

    def _action_cover(self, a: int, previous: VectorSet, ceiling: VectorSet) -> Json:
        branches, projections = [], []
        for branch in every_branch(self._dynamics, previous, a):
            kept = sorted(self._geometry.prune(branch.shares))
            branches.append(Branch(branch.projection, kept, [branch.shares[i] for i in kept]))
            reasons = self._mixtures(branch.shares, branches[-1].shares)
            for i in kept:
                reasons[i] = None
            projections.append(reasons)
        pairs, picks = self._surviving_choices(branches)
        totals = sums(self._dynamics.reward_vector(a, previous.denominator), branches, picks)
        found, top, _ = aligned(VectorSet(tuple(totals), self._dynamics.growth * previous.denominator), ceiling)
        return {"projections": projections, "pairs": pairs, "sums": self._mixtures(found, top)}

    def _surviving_choices(self, branches: Sequence[Branch]) -> tuple[Json, list[Sequence[int]]]:
        """For each observation: a conflict for each choice that falls there, and what each survivor picks there."""
        contested = [o for o, branch in enumerate(branches) if len(branch.shares) > 1]
        contest = Contest.among([branches[o].widened(self._dynamics.state_count) for o in contested])
        groups = dict(zip(contested, contest.groups))
        choices: list[Choice] = [()]
        pairs: list[list[Json]] = []
        for o in range(len(branches)):
            if o not in groups:
                pairs.append([None] * len(choices))
                continue
            lost = self._geometry.losers(contest, choices, groups[o]) if len(choices) > 1 else []
            conflicts: dict[Choice, Json] = {}
            for choice, ruling in zip(lost, self._geometry.rulings(contest, lost)):
                rivals = [[contested[g], j - contest.groups[g].start] for g, j in ruling.mixture]
                conflicts[choice] = [rivals, _multipliers(contest, choice, ruling)]
            extended = [(*choice, j) for choice in timely(choices) for j in groups[o]]
            pairs.append([conflicts.get(choice) for choice in extended])
            choices = [choice for choice in extended if choice not in conflicts]
        picks: list[Sequence[int]] = [[0] * len(choices)] * len(branches)
        for o, column in zip(contested, zip(*choices)):
            picks[o] = [j - groups[o].start for j in column]
        return pairs, picks

    def _mixtures(self, vectors: Sequence[IntVector], ceiling: Sequence[IntVector]) -> list[Json]:
        """For each vector, a weighted mean of the ceiling's that is at least as large in every state."""
        found: dict[IntVector, Json] = {vector: [[j], ["1"]] for j, vector in enumerate(ceiling)}
        rest = [vector for vector in dict.fromkeys(vectors) if vector not in found]
        contest = Contest([*ceiling, *rest], [range(len(ceiling))])
        choices = [(len(ceiling) + k,) for k in range(len(rest))]
        for vector, choice, ruling in zip(rest, choices, self._geometry.rulings(contest, choices)):
            if ruling.belief is not None:
                belief = self._model.describe(normalised(ruling.belief))
                raise UnprovableError(f"a policy is worth more than the envelope at the belief {belief}")
            found[vector] = [[j for _, j in ruling.mixture], _multipliers(contest, choice, ruling)]
        return [found[vector] for vector in vectors]
