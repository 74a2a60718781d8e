"""The answer that an output is judged against: exact, or bounds that hold at every belief."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from math import ceil
from operator import sub
from typing import Any

from exactpomdp import clock
from exactpomdp.errors import LimitError, TimeLimitError
from exactpomdp.geometry import Geometry
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import ONE, ZERO, Vector, dot
from exactpomdp.solvers import incremental, infinite, recursion
from exactpomdp.solvers.backup import Dynamics
from exactpomdp.solvers.dispatch import solve
from exactpomdp.solvers.mdp import blind_bound, qmdp_bound
from exactpomdp.solvers.recursion import BeliefValue
from exactpomdp.solvers.solution import Bounds, InfiniteSolution
from exactpomdp.solvers.stage import Stage, aligned, gap, look_ahead
from exactpomdp.verification.report import Excess

_FINEST = Fraction(1, 10**24)


def corners(size: int) -> list[Vector]:
    return [tuple(ONE if s == t else ZERO for t in range(size)) for s in range(size)]


@dataclass(frozen=True)
class Band:
    """A convex function that lies above `lower` and below each of `uppers`. With none, it is `lower`."""

    lower: Stage
    uppers: tuple[Stage, ...] = ()
    known: Mapping[Vector, BeliefValue] = field(default_factory=dict)  # exact answers at single beliefs

    def at(self, belief: Vector) -> Bounds:
        if self.known and belief in self.known:
            return Bounds(self.known[belief].value, self.known[belief].value)
        lower = self.lower.value(belief)
        return Bounds(lower, min((upper.value(belief) for upper in self.uppers), default=lower))

    def exceeds(self, other: Stage) -> Excess:
        """The most by which this function is above an envelope."""
        least = _excess(self.lower, other)
        most = min((_excess(upper, other).at_most for upper in self.uppers), default=least.at_most)
        return replace(least, at_most=most)

    def exceeded_by(self, other: Stage) -> Excess:
        most = _excess(other, self.lower)
        least = max((_excess(other, upper) for upper in self.uppers), key=lambda e: e.at_least, default=most)
        return replace(least, at_most=most.at_most)


def _excess(upper: Stage, lower: Stage) -> Excess:
    """The exact largest gap; or, once time is up, bounds on it from the corners of the simplex."""
    with suppress(TimeLimitError):
        amount, belief, _ = gap(upper, lower, Geometry())
        return Excess(max(amount, ZERO), max(amount, ZERO), belief)
    top, floor, scale = aligned(upper, lower)
    peaks = list(map(max, zip(*top)))
    least, s = max((x, s) for s, x in enumerate(map(sub, peaks, map(max, zip(*floor)))))
    most = min(max(map(sub, peaks, vector)) for vector in floor)
    corner = tuple(Fraction(t == s) for t in range(len(peaks)))
    return Excess(Fraction(max(least, 0), scale), Fraction(max(most, 0), scale), corner)


@dataclass(frozen=True)
class Reference:
    """The optimal value function, and what is known of the Q-functions.

    The next stage is at most `slack` above `following`. `blind` and `qmdp` have a vector for each action.
    """

    model: POMDP
    horizon: int | None
    band: Band
    following: Stage | None = None
    slack: Fraction = ZERO
    blind: Sequence[Vector] = ()
    qmdp: Sequence[Vector] = ()
    stages: Sequence[Stage] = ()

    @property
    def is_exact(self) -> bool:
        return not self.band.uppers

    @cached_property
    def magnitude(self) -> Bounds:
        """The largest absolute value at any belief."""
        zero = Stage.of([[ZERO] * len(self.model.states)])
        up, down = self.band.exceeds(zero), self.band.exceeded_by(zero)
        seen = (abs(answer.value) for answer in self.band.known.values())
        return Bounds(max(up.at_least, down.at_least, *seen), max(up.at_most, down.at_most))

    @cached_property
    def q_bands(self) -> list[Band]:
        """Raises `TimeLimitError` if the backup that this needs does not finish."""
        if self.following is None:
            return [Band(Stage.of([low]), (Stage.of([high]),)) for low, high in zip(self.blind, self.qmdp)]
        dynamics, bands = Dynamics(self.model), []
        for a, found in enumerate(incremental.action_sets(dynamics, self.following, Geometry())):
            lower = Stage(tuple(found.vectors), dynamics.scale * self.following.denominator, ())
            uppers = [lower.raised(self.slack * self.model.contraction)] if self.slack else []
            bands.append(Band(lower, (*uppers, *(Stage.of([v]) for v in self.qmdp[a : a + 1]))))
        return bands

    def q_at(self, belief: Vector) -> list[Bounds]:
        if self.band.known and belief in self.band.known:
            return [Bounds(q, q) for q in self.band.known[belief].q_values.values()]
        if self.following is None:
            return [Bounds(dot(belief, low), dot(belief, high)) for low, high in zip(self.blind, self.qmdp)]
        lowers = look_ahead(self.model, self.following, belief).values()
        reach = self.slack and self.slack * self.model.contraction * sum(belief)
        return [
            Bounds(lower, min([lower + reach, *(dot(belief, v) for v in self.qmdp[a : a + 1])]))
            for a, lower in enumerate(lowers)
        ]

    def best_actions(self, belief: Vector) -> tuple[str, ...] | None:
        q = self.q_at(belief)
        floor = max((bounds.lower for bounds in q), default=ZERO)
        possible = tuple(name for name, bounds in zip(self.model.actions, q) if bounds.upper >= floor)
        return possible if len(possible) == 1 or all(bounds.lower == bounds.upper for bounds in q) else None

    def pinned(self, beliefs: Sequence[Vector], terminal: Any) -> "Reference":
        """With exact answers at as many of these beliefs as recursion reaches in time."""
        known = {}
        with suppress(LimitError):
            for b in beliefs:
                known[b] = recursion.value(self.model, horizon=self.horizon or 0, belief=b, terminal=terminal)
        return replace(self, band=replace(self.band, known=known))


def from_stages(model: POMDP, stages: Sequence[Stage]) -> Reference:
    following = stages[-2] if len(stages) > 1 else None
    return Reference(model, len(stages) - 1, Band(stages[-1]), following, stages=stages)


def _from_bounds(solution: InfiniteSolution, qmdp: Sequence[Vector]) -> Reference:
    model, stage = solution.model, solution.stage
    if not solution.width:
        return Reference(model, None, Band(stage), stage)
    uppers = (stage.raised(solution.width), *([Stage.of(qmdp)] if qmdp else []))
    return Reference(model, None, Band(stage, uppers), stage, solution.width, qmdp=qmdp)


def bracket(model: POMDP, last: Stage, steps: int, horizon: int) -> Reference:
    """Cheap bounds on a horizon that lies `steps` beyond a known stage."""
    try:
        qmdp = qmdp_bound(model, horizon=steps, terminal=last)
        blind = blind_bound(model, horizon=steps, terminal=last[last.best(model.start)[1][0]])
    except TimeLimitError:
        # No step adds more than the largest reward, and rows of mass 1 + e grow by at most 2^(2e) a step.
        largest = max(abs(x) for vector in last for x in vector) + steps * model.largest_reward
        reach = largest * 2 ** ceil(2 * steps * max(model.contraction - 1, ZERO))
        blind, qmdp = (((x,) * len(model.states),) * len(model.actions) for x in (-reach, reach))
    return Reference(model, horizon, Band(Stage.of(blind), (Stage.of(qmdp),)), blind=blind, qmdp=qmdp)


def compute(
    model: POMDP,
    horizon: int | None,
    terminal: Any,
    settles: Callable[[Reference], bool],
    progress: Callable[[str], None] | None = None,
) -> Reference:
    """Solve in most of the time that remains. An infinite horizon stops early once `settles` is content."""
    seconds = clock.remaining()
    if horizon is not None:
        solution = solve(model, horizon, terminal=terminal, time_limit=0.75 * seconds, progress=progress)
        if solution.horizon == horizon:
            return from_stages(model, solution.stages)
        with clock.grace(0.5 + 0.1 * seconds):
            return bracket(model, solution.stage, horizon - solution.horizon, horizon)
    qmdp: Sequence[Vector] = ()
    with suppress(TimeLimitError), clock.time_limit(0.2 * seconds):
        qmdp = qmdp_bound(model)
    with clock.time_limit(0.75 * clock.remaining()):
        epsilon = _FINEST * (model.largest_reward or 1)
        found = infinite.solve(
            model, epsilon, Geometry(), progress=progress, settles=lambda s: settles(_from_bounds(s, qmdp))
        )
    return _from_bounds(found, qmdp)
