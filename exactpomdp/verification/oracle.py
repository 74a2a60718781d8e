"""Getting a reference in the time that is left: the exact answer if possible, and otherwise bounds."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from math import ceil
from typing import TypeAlias

from exactpomdp import clock
from exactpomdp.errors import LimitError, TimeLimitError
from exactpomdp.geometry import Geometry
from exactpomdp.model.belief import Belief
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.model.objective import Discounted, Finite
from exactpomdp.rational import ONE, ZERO
from exactpomdp.solvers import simple_bounds
from exactpomdp.solvers.exact import finite, incremental, infinite, recursion
from exactpomdp.solvers.exact.backup import ActionSet, pool
from exactpomdp.solvers.exact.seeding import Seed
from exactpomdp.values.bounds import Bracket, Lowest, RaisedEnvelope
from exactpomdp.values.solutions import FiniteSolution, InfiniteSolution
from exactpomdp.values.stage import Stage
from exactpomdp.values.vectors import VectorSet
from exactpomdp.verification.reference import Problem, Reference, Stop

IsEnough: TypeAlias = Callable[[Reference], bool]

_FINEST = Fraction(1, 10**24)  # of the largest reward
_QUICK_SOLVE = 4  # seconds for vectors, before recursion is tried at single beliefs
_RECURSION = 120  # seconds


def exact_reference(problem: Problem, stages: Sequence[Stage]) -> Reference:
    """The reference for the horizon of the last of these stages."""
    objective = Finite(len(stages) - 1, stages[0].vectors)
    following = stages[-2] if len(stages) > 1 else None
    solution = FiniteSolution(problem.model, tuple(stages), "optimal", "incremental")
    problem = replace(problem, objective=objective)
    return Reference(problem, Bracket(stages[-1]), following, stages=solution.stages, solution=solution)


def rough_reference(problem: Problem, last: VectorSet, steps: int, stop: Stop = "time") -> Reference:
    """Cheap bounds on a horizon that lies `steps` beyond a known stage."""
    dynamics = problem.dynamics
    try:
        qmdp = simple_bounds.qmdp(dynamics, Finite(steps, (last.fractions(last.peaks),)))
        blind = simple_bounds.blind(dynamics, Finite(steps, (last[last.best(problem.start)[0]],)))
    except TimeLimitError:
        # No step adds more than the largest reward, and rows of mass 1 + e grow by at most 2^(2e) a step.
        largest_entry = Fraction(max(max(map(abs, vector)) for vector in last.numerators), last.denominator)
        growth = 2 ** ceil(2 * steps * max(dynamics.contraction - 1, ZERO))
        top, denominator = ((largest_entry + steps * dynamics.largest_reward) * growth).as_integer_ratio()
        qmdp = VectorSet(((top,) * dynamics.state_count,) * len(dynamics.actions), denominator)
        blind = VectorSet(((-top,) * dynamics.state_count,) * len(dynamics.actions), denominator)
    return Reference(problem, Bracket(blind, RaisedEnvelope(qmdp)), blind=blind, qmdp=qmdp, stopped_by=stop)


class _KeptBackup:
    """A backup that keeps its latest Q-functions, which judging the actions would otherwise find again."""

    def __init__(self) -> None:
        self._previous: VectorSet | None = None
        self._action_sets: Sequence[ActionSet] = ()

    def __call__(self, dynamics: Dynamics, previous: VectorSet, geometry: Geometry) -> Stage:
        self._previous, self._action_sets = previous, incremental.action_sets(dynamics, previous, geometry)
        return pool(self._action_sets, dynamics.growth * previous.denominator, geometry)

    def action_sets_of(self, previous: VectorSet) -> Sequence[ActionSet]:
        return self._action_sets if previous is self._previous else ()


class Oracle:
    """Solves one problem. It keeps what it has found, so a second request goes on from the first."""

    def __init__(self, problem: Problem, progress: Callable[[str], None] | None = None) -> None:
        self.problem = problem
        self._progress = progress
        self._geometry = Geometry()
        self._stages: list[Stage] = []
        self._latest: Reference | None = None

    def reference(self, is_enough: IsEnough, beliefs: Sequence[Belief] = (), seed: Seed | None = None) -> Reference:
        """It may stop once `is_enough` is content. `beliefs` are the only ones that matter, if any are given.

        For the infinite horizon, a `seed` near the optimum shortens the search. The bounds hold whatever it is.
        """
        objective = self.problem.objective
        if isinstance(objective, Finite):
            return self._finite(objective, is_enough, beliefs)
        if self._latest is None or not (self._latest.is_exact or is_enough(self._latest)):
            self._latest = self._discounted(is_enough, seed)
        return self._latest

    def _finite(self, objective: Finite, is_enough: IsEnough, beliefs: Sequence[Belief]) -> Reference:
        if not self._stages:
            with clock.grace():
                self._stages.append(finite.first_stage(objective, self._geometry))
        pinned = {}
        if beliefs:
            # Recursion reaches single beliefs where vectors are too slow.
            reference = self._solve_for(min(_QUICK_SOLVE, clock.remaining() / 3), objective.horizon)
            if reference.is_exact:
                return reference
            with suppress(LimitError), clock.time_limit(min(_RECURSION, clock.remaining() * 2 / 3)):
                for belief in beliefs:
                    pinned[belief] = recursion.value_before_sight(self.problem.model, objective, belief)
            reference = replace(reference, pinned=pinned)
            if is_enough(reference):
                return reference
        reference = self._solve_for(0.9 * clock.remaining(), objective.horizon)
        return reference if reference.is_exact else replace(reference, pinned=pinned)

    def _solve_for(self, seconds: float, horizon: int) -> Reference:
        stages = self._stages
        later = finite.later_stages(self.problem.dynamics, stages[-1], horizon + 1 - len(stages), self._geometry)
        stop: Stop = "time"
        try:
            with suppress(TimeLimitError), clock.time_limit(seconds):
                for stage in later:
                    stages.append(stage)
                    if self._progress:
                        self._progress(finite.progress_message(stages, horizon))
        except (LimitError, MemoryError):
            stop = "size"
        if len(stages) > horizon:
            return exact_reference(self.problem, stages)
        with clock.time_limit(clock.remaining() / 4), clock.grace(clock.GRACE_SECONDS / 2):
            return rough_reference(self.problem, stages[-1], horizon + 1 - len(stages), stop)

    def _discounted(self, is_enough: IsEnough, seed: Seed | None) -> Reference:
        dynamics = self.problem.dynamics
        backup, qmdp = _KeptBackup(), None
        with suppress(TimeLimitError), clock.time_limit(clock.remaining() / 4):
            qmdp = simple_bounds.qmdp(dynamics, Discounted())

        def as_reference(best: infinite.Round) -> Reference:
            envelope, width = best.lower.envelope, best.upper.offset
            solution = InfiniteSolution(self.problem.model, "bounded", best.lower, best.upper)
            if width == 0:
                return Reference(self.problem, Bracket(envelope), envelope, solution=solution)
            upper = best.upper if qmdp is None else Lowest((best.upper, RaisedEnvelope(qmdp)))
            known = backup.action_sets_of(envelope)
            return Reference(
                self.problem, Bracket(envelope, upper), envelope, width, qmdp=qmdp, action_sets=known, solution=solution
            )

        rounds = infinite.rounds(
            dynamics,
            _FINEST * (dynamics.largest_reward or ONE),
            self._geometry,
            backup=backup,
            progress=self._progress,
            is_enough=lambda best: is_enough(as_reference(best)),
            seed=seed,
        )
        with clock.grace():
            best = next(rounds)
        try:
            for better in rounds:
                best = better
        except TimeLimitError:
            return replace(as_reference(best), stopped_by="time")
        except (LimitError, MemoryError):
            return replace(as_reference(best), stopped_by="size")
        return as_reference(best)
