"""The exact optimum at one belief, where only a few beliefs can follow it.

Each belief is kept as whole weights w with no common factor. If w M(a, o) = f w', then

    Q(w, a) = w . r(a) + sum over o of f max over a' of Q(w', a').

That is an MDP, which policy iteration solves exactly. Its Q-values are the points of an upper bound, and its best
policy earns the same, so the two proofs meet.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from math import gcd, lcm
from typing import NamedTuple

from exactpomdp.clock import checkpoint, timely
from exactpomdp.errors import LimitError
from exactpomdp.model.belief import Belief
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.policy.linear import System
from exactpomdp.rational import ZERO
from exactpomdp.solvers.crude_bounds import crude_bounds
from exactpomdp.values.proofs import Level, Mixture, Node, Point, PointProof, PolicyProof

MAX_BITS = 100_000_000  # in the weights of all the beliefs
MAX_BELIEFS = 50_000


class _Edge(NamedTuple):
    observation: int
    factor: Fraction
    target: int


class _Closure:
    """Every belief that can be reached, with the steps that are left there, or 0 for the infinite horizon."""

    def __init__(self, dynamics: Dynamics, horizon: int | None, parts: Sequence[Belief]) -> None:
        self.beliefs: list[tuple[int, Belief]] = []
        self.rewards: list[list[Fraction]] = []  # by belief and action, as are the edges
        self.edges: list[list[list[_Edge]]] = []
        self._numbers: dict[tuple[int, Belief], int] = {}
        self._bits = 0
        self.first = [self._find(horizon or 0, part) for part in parts]
        for level, belief in self.beliefs:  # it grows as it is read
            self.rewards.append([dynamics.expected_reward(belief, a) for a in dynamics.actions])
            self.edges.append([[] for _ in dynamics.actions])
            for a in dynamics.actions if level != 1 else ():
                checkpoint()
                for o, branch in dynamics.branches(belief, a).items():
                    target, factor = self._find(max(level - 1, 0), branch)
                    self.edges[-1][a].append(_Edge(o, dynamics.discount * factor, target))

    def _find(self, level: int, belief: Belief) -> tuple[int, Fraction]:
        """The number of the belief's whole weights, and what they are multiplied by."""
        common = gcd(*belief.weights)
        key = level, Belief(belief.states, tuple([weight // common for weight in belief.weights]), 1)
        if key not in self._numbers:
            self._bits += sum(weight.bit_length() + 64 for weight in key[1].weights)
            if len(self.beliefs) == MAX_BELIEFS or self._bits > MAX_BITS:
                raise LimitError("too many beliefs can be reached")
            self._numbers[key] = len(self.beliefs)
            self.beliefs.append(key)
        return self._numbers[key], Fraction(common, belief.scale)

    def q_values(self, j: int, values: Sequence[Fraction]) -> list[Fraction]:
        futures = [sum((edge.factor * values[edge.target] for edge in edges), ZERO) for edges in self.edges[j]]
        return [reward + future for reward, future in zip(self.rewards[j], futures)]

    def solve(self) -> tuple[list[list[Fraction]], list[int]]:
        """The optimal Q-values, and a best action at each belief."""
        values, actions = [ZERO] * len(self.beliefs), [0] * len(self.beliefs)
        is_evaluated = False
        while True:
            q = [[ZERO]] * len(values)
            has_changed = False
            # Later beliefs first: for a finite horizon, one pass is then enough.
            for j in timely(reversed(range(len(values)))):
                q[j] = self.q_values(j, values)
                best = max(q[j])
                has_changed |= best != values[j]
                values[j], actions[j] = best, q[j].index(best)
            if (is_evaluated and not has_changed) or self.beliefs[0][0] > 0:
                return q, actions
            values, is_evaluated = self._evaluate(actions), True

    def _evaluate(self, actions: Sequence[int]) -> list[Fraction]:
        rows: list[dict[int, Fraction]] = [{} for _ in actions]
        for row, edges, a in zip(rows, self.edges, actions):
            for _, factor, target in edges[a]:
                row[target] = row.get(target, ZERO) + factor
        return System([rewards[a] for rewards, a in zip(self.rewards, actions)], rows).solve()


def closed_bounds(dynamics: Dynamics, horizon: int | None, parts: Sequence[Belief]) -> tuple[PolicyProof, PointProof]:
    """Two proofs of one value. Raises `LimitError` if too many beliefs can be reached."""
    closure = _Closure(dynamics, horizon, parts)
    q, actions = closure.solve()
    value = sum((factor * max(q[j]) for j, factor in closure.first), ZERO)
    crude_policy, crude_points = crude_bounds(dynamics, horizon, parts)
    policy = _policy_proof(dynamics, closure, actions, replace(crude_policy, value=value))
    return policy, _point_proof(closure, q, replace(crude_points, value=value))


def _policy_proof(dynamics: Dynamics, closure: _Closure, actions: Sequence[int], crude: PolicyProof) -> PolicyProof:
    """A node for each belief that the best policy meets, with its exact value from each of that belief's states."""
    met = list(dict.fromkeys(j for j, _ in closure.first))
    seen = set(met)
    for j in met:  # it grows as it is read
        new = {edge.target for edge in closure.edges[j][actions[j]]} - seen
        met += sorted(new)
        seen |= new
    met.reverse()  # for a finite horizon, successors must come first
    unknowns = {pair: i for i, pair in enumerate((j, s) for j in met for s in closure.beliefs[j][1].states)}

    rewards, rows = [], []
    for j, s in timely(unknowns):
        a, row = actions[j], dict[int, Fraction]()
        targets = {edge.observation: edge.target for edge in closure.edges[j][a]}
        for o, t, weight in dynamics.outcomes[a][s] if targets else ():
            unknown = unknowns[targets[o], t]
            row[unknown] = row.get(unknown, ZERO) + Fraction(weight * dynamics.gain, dynamics.growth)
        rewards.append(Fraction(dynamics.rewards[a][s], dynamics.reward_scale))
        rows.append(row)
    values = System(rewards, rows).solve()

    unit, numbers = lcm(crude.unit, *{x.denominator for x in values}), {j: n for n, j in enumerate(met)}
    supports, nodes = dict[tuple[int, ...], int](), []
    for j in timely(met):
        level, belief = closure.beliefs[j]
        successors = [numbers[edge.target] for edge in closure.edges[j][actions[j]]]
        vector = [int(values[unknowns[j, s]] * unit) for s in belief.states]
        nodes.append(
            Node(supports.setdefault(belief.states, len(supports)), actions[j], successors, vector, level == 0)
        )
    floor = [x * (unit // crude.unit) for x in crude.floor]
    return PolicyProof(crude.value, unit, list(supports), nodes, [numbers[j] for j, _ in closure.first], floor)


def _point_proof(closure: _Closure, q: Sequence[Sequence[Fraction]], crude: PointProof) -> PointProof:
    """Each edge is a mixture of one point, which leaves no remainder, so any true corners will do."""
    unit = lcm(crude.unit, *{x.denominator for row in q for x in row})
    factors = [factor for _, factor in closure.first]
    factors += [edge.factor for by_action in closure.edges for edges in by_action for edge in edges]
    share_unit = lcm(*{factor.denominator for factor in factors})

    def alone(j: int, factor: Fraction) -> list[Mixture]:
        return [Mixture([j], [int(factor * share_unit)])]

    def rescaled(numerators: Sequence[int]) -> list[int]:
        """They are all the same."""
        return [numerators[0] * (unit // crude.unit)] * len(numerators)

    points = []
    for (level, belief), row, by_action in timely(zip(closure.beliefs, q, closure.edges)):
        backups = [{o: alone(target, factor) for o, factor, target in edges} for edges in by_action]
        points.append(Point(level, belief.states, belief.weights, [int(x * unit) for x in row], [], backups))
    levels = [Level(rescaled(floor), [rescaled(corners[0])] * len(corners)) for floor, corners in crude.levels]
    return PointProof(crude.value, unit, share_unit, levels, points, [alone(*first) for first in closure.first], 1)
