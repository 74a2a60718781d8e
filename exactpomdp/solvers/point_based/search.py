"""The search for both bounds, with a proof now and then.

The points may grow only so fast that checking their certificate takes about as long as finding it.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from fractions import Fraction

import numpy as np

from exactpomdp import clock
from exactpomdp.errors import TimeLimitError, UnprovedError
from exactpomdp.geometry.filter.compiling import Floats
from exactpomdp.model.belief import Belief
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.rational import ZERO
from exactpomdp.solvers.point_based import hints, proved, resuming, suspects
from exactpomdp.solvers.point_based.findings import Findings, LowerFinding, UpperFinding
from exactpomdp.solvers.point_based.iteration import fixed_point
from exactpomdp.solvers.point_based.layout import FloatProblem, lay_out
from exactpomdp.solvers.point_based.loading import Hint
from exactpomdp.solvers.point_based.lower import LowerSearch
from exactpomdp.solvers.point_based.outward import Corners, Rounding
from exactpomdp.solvers.point_based.turns import MOST_BYTES, Turns
from exactpomdp.solvers.point_based.upper import UpperSearch
from exactpomdp.values.sheets import Sheet

_PROVING_SHARE = 0.08
_HARMLESS = 0.01  # of the width: what a proof may give away to be quick
_PLAIN_STEPS = 64  # for the corners: leaps would only disturb them while the best actions are still changing


def _corners(problem: FloatProblem) -> Corners:
    if problem.horizon is not None:
        return proved.finite_corners(problem)
    rounding, rewards = Rounding.of(problem).wide, problem.layout.rewards.T
    # The corners are never improved later, so they may take much of the time.
    seconds = min(clock.remaining() / 3, 2 + len(problem.layout.weight) * problem.action_count * 1e-6)

    def solved(step: Callable[[Floats], Floats], first: Floats) -> Floats:
        return fixed_point(step, first.copy(), 0, rounding, seconds, plain_steps=_PLAIN_STEPS)

    ceiling = solved(lambda x: proved.informed(problem, 1, x, rounding), rewards)
    loss = solved(lambda x: proved.worst_loss(problem, x, rounding), -rewards[:, :1])
    return proved.prove_corners(problem, ceiling, -loss[:, 0])


class Search:
    """Bounds at some beliefs, at which nothing more is seen before acting. `findings` always holds proved ones.

    `asked` has pairs of a belief's number and an action, whose Q-values matter too.
    """

    def __init__(
        self,
        dynamics: Dynamics,
        horizon: int | None,
        beliefs: Sequence[Belief],
        asked: Sequence[tuple[int, int]] = (),
        executor: Executor | None = None,
    ) -> None:
        self.problem = lay_out(dynamics, horizon, beliefs)
        self.corners = _corners(self.problem)
        self.lower = LowerSearch(self.problem, self.corners, executor)
        self.upper = UpperSearch(self.problem, self.corners, self.lower.pool, executor)
        self._asked = list(asked)
        self._steer()
        self._turns = Turns(self.lower, self.upper)
        self._proving_seconds = self._inherited_seconds = 0.0
        self._edges_at_proof = 1
        self._asked_width = 0.0
        self.findings = self._prove(None)

    @property
    def _resolution(self) -> float:
        """Floats can prove no narrower bounds."""
        rounding, size = Rounding.of(self.problem).wide, np.abs(self.upper.at_roots()).max()
        return float(8 * self.problem.effective_horizon * (rounding.error * size + rounding.grid))

    @property
    def _width(self) -> float:
        low, high = self._turns.ends()
        return max(self._resolution, high - low, self._asked_width)

    @property
    def is_finished(self) -> bool:
        return self.findings.mean_width <= 2 * self._resolution and self._asked_width <= 2 * self._resolution

    def take(self, hint: Hint) -> None:
        problem, seconds = self.problem, min(clock.remaining() / 4, 4)  # for evaluating a graph
        if hint == Hint():
            return
        if hint.sheets and problem.horizon is None:
            with suppress(TimeLimitError), clock.time_limit(clock.remaining() / 2):
                guide = hints.sheet_pool(problem, self.corners, hint.sheets)
                hints.follow_sheets(self.lower, guide, self._width, seconds / 2)
        if hint.plans and problem.horizon is None and (graph := hints.graph_of_plans(problem, hint.plans)):
            hints.adopt_graph(self.lower, graph, self._width, seconds)
        # What an exact method or no search proved is of another shape. That may be so of just one side.
        if hint.policy is not None and (graph := resuming.graph_of_proof(problem, hint.policy)):
            hints.adopt_graph(self.lower, graph, self._width, seconds)
        if hint.points is not None and hint.points.first_scale == 2**proved.WEIGHT_BITS:
            resuming.restore_points(self.upper.points, self.upper.roots, hint.points)
        self.findings = self._prove(self.findings)
        self._inherited_seconds = self.findings.costs.checking

    def suspects(self, sheets: Sequence[Sheet], may_be_high: bool, may_be_low: bool) -> list[tuple[float, Belief]]:
        """Beliefs at which these vectors may lie outside the bounds, the likeliest first."""
        guide = hints.sheet_pool(self.problem, self.corners, sheets)
        return suspects.find(guide, self.lower.pool, self.upper.points, may_be_high, may_be_low)

    def turn_to(self, beliefs: Sequence[Belief], asked: Sequence[tuple[int, int]]) -> None:
        """More roots, each within a region that the search has."""
        self.problem = self.lower.problem = self.problem.with_parts(beliefs)
        self.upper.add_roots(self.problem)
        self._asked += asked
        self._steer()
        self.findings = self._prove(None)

    def _steer(self) -> None:
        self.upper.ask(*np.array(self._asked, np.int64).reshape(-1, 2).T)

    def _prove(self, earlier: Findings | None) -> Findings:
        """A side that cannot be proved stays as it was."""
        began, problem, width = time.monotonic(), self.problem, self._width
        lower, upper = (None, None) if earlier is None else (earlier.lower, earlier.upper)
        try:
            graph, first = self.lower.graph(*np.array(self._asked, np.int64).reshape(-1, 2).T.copy())
            policy = proved.prove_policy(problem, graph, _HARMLESS * width)
            lower = LowerFinding.of(policy, first.tolist(), self._asked).or_else(lower)
        except UnprovedError:
            if lower is None:
                raise
        try:
            self.upper.solve(1e-5 * width, 0.005 * self._turns.seconds + 0.01)
            point_set, first = self.upper.point_set(width)
            points = proved.prove_points(problem, self.corners, point_set, _HARMLESS * width)
            upper = UpperFinding.of(points, first.tolist(), self._asked).or_else(upper)
        except UnprovedError:
            if upper is None:
                raise
        findings = Findings(lower, upper)
        self._asked_width = findings.widest_asked
        self._proving_seconds = time.monotonic() - began
        self._edges_at_proof = len(self.upper.points.edges)
        return findings

    def _limit_growth(self) -> None:
        allowed = self._turns.seconds + 5 + self._inherited_seconds
        points = self.upper.points
        by_checking = self._edges_at_proof * allowed / self.findings.costs.checking
        self.upper.most_edges = min(by_checking, len(points.edges) * MOST_BYTES / points.size_in_bytes)

    def rounds(self, gap: Fraction = ZERO, will_write: bool = False) -> Iterator[Findings]:
        """Ever closer bounds, until just before the time limit, or until floats can prove no closer ones.

        A proof is tried as soon as the width seems to be below `gap`. With `will_write`, time is left over for
        writing a certificate.
        """
        goal = float(min(gap / self.problem.reward_unit, Fraction(2**100)))
        while not self.is_finished:
            reserve = 2 * self._proving_seconds + (self.findings.costs.writing if will_write else 0)
            if clock.remaining() <= 1.1 * reserve:
                return
            self._limit_growth()
            next_proof = time.monotonic() + self._proving_seconds / _PROVING_SHARE
            with suppress(TimeLimitError), clock.time_limit(clock.remaining() - reserve):
                is_hopeful = self._width > goal
                while time.monotonic() < next_proof and not (is_hopeful and self._width <= goal):
                    clock.checkpoint()
                    self._turns.step(self._width)
            with suppress(TimeLimitError):
                self.findings = self._prove(self.findings)
                yield self.findings
