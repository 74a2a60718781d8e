"""Turning what the searches have found into findings. A side that cannot be proved stays as it was."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from exactpomdp.errors import UnprovedError
from exactpomdp.policy.walk import Walk
from exactpomdp.rational import ZERO
from exactpomdp.solvers.undiscounted import evaluation, points
from exactpomdp.solvers.undiscounted.beliefs import SPLIT
from exactpomdp.solvers.undiscounted.findings import Findings, LowerFinding, UpperFinding
from exactpomdp.solvers.undiscounted.floats import STOP
from exactpomdp.solvers.undiscounted.guides import Guides, Listed
from exactpomdp.solvers.undiscounted.infinities import earning_part, endless_policy
from exactpomdp.solvers.undiscounted.lower import graph_policy, mended
from exactpomdp.solvers.undiscounted.supports import Strategy
from exactpomdp.solvers.undiscounted.upper import UpperSearch


class Prover:
    """`fallback` is a policy that surely arrives, if one is known and others may not."""

    def __init__(
        self, findings: Findings, roots: points.Roots, upper: UpperSearch, guides: Guides, fallback: Listed | None
    ) -> None:
        self.findings = findings
        self._roots, self._upper, self._guides, self._fallback = roots, upper, guides, fallback

    def by_rounding(self) -> bool:
        """Returns whether both sides could be proved."""
        proved = 0
        self._upper.solve()
        with suppress(UnprovedError):
            self._offer_policy(self._guided_actions(), is_exact=False)
            proved += 1
        with suppress(UnprovedError):
            self._offer_points(points.rounded_up(self._upper, self._roots))
            proved += 1
        return proved == 2

    def exactly(self) -> None:
        """The best policy of the graph's MDP is a real one if it keeps off the frontier, and the bounds then meet."""
        self._upper.solve()
        exact = points.exactly(self._upper, self._roots)
        self._offer_points(exact.finding)
        self.findings = replace(self.findings, infinite=self.findings.infinite | exact.hopeless)
        optimistic = {j: a for j, a in exact.actions.items() if a != SPLIT}
        if not self.findings.are_exact:
            self._offer_policy(optimistic.get, is_exact=True)
        if not self.findings.are_exact:
            self._offer_policy(self._guided_actions(), is_exact=True)

    def _guided_actions(self) -> Callable[[int], int | None]:
        picks, keys = self._upper.solve_guided().picks, self._upper.tables.key
        return lambda j: None if picks[j] == STOP else int(keys[picks[j]])

    def _offer_points(self, upper: UpperFinding) -> None:
        self.findings = replace(self.findings, upper=upper.or_else(self.findings.upper))

    def _offer_endless(self, earning: Strategy) -> None:
        """The supports may have been too many to show that a policy earns for ever."""
        infinite = dict(self.findings.infinite)
        for i, root in enumerate(self._roots):
            if root is not None and (policy := endless_policy(self._upper.graph.live, earning, root.part.states)):
                infinite[i] = policy
        self.findings = replace(self.findings, infinite=infinite)

    def _offer_policy(self, action_at: Callable[[int], int | None], is_exact: bool) -> None:
        graph, numbers = self._upper.graph, self._upper.roots.tolist()
        walk: Walk[Any]
        keys: Sequence[Any]
        walk, keys = graph_policy(graph, self._guides, numbers, action_at)
        pairs = evaluation.PairChain(walk)
        if pairs.is_endless.any() and 1 in graph.live.signs(set(walk.states)):
            self._offer_endless(earning_part(walk, pairs))
        if self._fallback is not None and not pairs.is_finite.all():
            supports = [graph.beliefs[j].states for j in numbers]
            walk, keys = mended(walk, pairs, list(zip(keys, supports)), self._fallback)
            pairs = evaluation.PairChain(walk)
        earned = evaluation.exactly(walk) if is_exact else evaluation.rounded_down(walk, pairs)

        key_of = dict(zip(numbers, keys))
        first = [None if root is None else earned.numbers.get(key_of[root.number]) for root in self._roots]
        values = [ZERO if root is None else earned.value(key_of[root.number], root.part) for root in self._roots]
        lower = LowerFinding(earned.unit, earned.nodes, first, values)
        self.findings = replace(self.findings, lower=lower.or_else(self.findings.lower))
