"""The solvers' public door: users' options become dynamics and an objective, and results get their names back."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from fractions import Fraction
from typing import Any, TypeAlias, TypedDict, Unpack, overload

from exactpomdp import clock, symbolic
from exactpomdp.errors import InputError, TimeLimitError, expect
from exactpomdp.geometry import Geometry, workers
from exactpomdp.model.mdp import MDP
from exactpomdp.model.objective import Finite, Total, read_count, read_finite, read_objective
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import Vector, clip
from exactpomdp.solvers import mdp, stopping
from exactpomdp.solvers.exact import finite, infinite
from exactpomdp.solvers.point_based.loading import Hint
from exactpomdp.solvers.undiscounted import results
from exactpomdp.values.mdp_solution import MDPSolution
from exactpomdp.values.proved_bounds import ProvedBounds
from exactpomdp.values.solutions import FiniteSolution, InfiniteSolution, Status
from exactpomdp.values.stage import Stage
from exactpomdp.values.vectors import VectorSet

Progress: TypeAlias = Callable[[str], None] | None
METHODS = ("auto", *finite.BACKUPS)
_FOR_THE_OPTIMUM = 3.0  # seconds that bounds on a total get to meet, even if they are within epsilon sooner


class Options(TypedDict, total=False):
    method: str
    terminal: Any
    epsilon: Any
    time_limit: float | None
    jobs: int
    executor: Executor | None
    floats: bool
    progress: Progress


@overload
def solve(model: POMDP, horizon: int, **options: Unpack[Options]) -> FiniteSolution: ...
@overload
def solve(model: POMDP, horizon: None = None, **options: Unpack[Options]) -> InfiniteSolution | ProvedBounds: ...
@overload
def solve(model: MDP, horizon: int | None = None, **options: Unpack[Options]) -> MDPSolution: ...
@overload
def solve(
    model: POMDP | MDP, horizon: int | None, **options: Unpack[Options]
) -> stopping.AnySolution | ProvedBounds: ...
def solve(
    model: POMDP | MDP,
    horizon: int | None = None,
    *,
    method: str = "auto",
    terminal: Any = None,
    epsilon: Any = "1e-6",
    time_limit: float | None = None,
    jobs: int = 1,
    executor: Executor | None = None,
    floats: bool = True,
    progress: Progress = None,
) -> stopping.AnySolution | ProvedBounds:
    """The optimal value function for `horizon` steps, or the infinite-horizon one without it.

    With neither a horizon nor a discount, that function is often out of reach. The result is then that of `bounds`.
    `terminal` is one vector or several. `epsilon` is the widest that infinite-horizon bounds may be.
    At `time_limit` seconds the result has the status "stopped". Ctrl-C raises `Interrupted`, and a limit on size
    or memory raises a `LimitError`; each carries such a result as its `solution`.
    `jobs`, `executor` and `floats` change the speed and never the answer.
    """
    if not isinstance(model, POMDP | MDP):
        raise InputError(f"expected a POMDP or an MDP, not {clip(model)}: read a file with load(path)")
    if method not in METHODS:
        raise InputError(f"unknown method {clip(method)}: the methods are {', '.join(METHODS)}")
    if progress is not None and not callable(progress):
        raise InputError("progress must be a function of a message, such as print")
    widest = mdp.read_epsilon(epsilon)
    if horizon is None and terminal is not None:
        raise InputError("terminal values need a horizon")
    model.require_objective()
    model.require_numbers("solving")

    with clock.time_limit(time_limit):
        if isinstance(model, MDP):
            if method != "auto":
                raise InputError(f"the method {method} is for POMDPs, and this model is an MDP")
            if horizon is None:
                return mdp.policy_iteration(model)
            return mdp.finite_horizon(model, horizon, terminal=terminal)

        if method == "auto":
            method = "incremental"
        with nullcontext(executor) if executor else workers.pool(jobs, floats) as pool:
            geometry = Geometry(floats, pool)
            if horizon is None:
                if not finite.prunes(method):
                    raise InputError("the exhaustive method needs a horizon")
                with clock.grace():
                    is_total = isinstance(read_objective(model, None), Total)
                if is_total:
                    return _solve_total(model, widest, method, geometry, progress)
                return _solve_discounted(model, widest, method, geometry, progress)
            with clock.grace():
                objective = read_finite(model, horizon, terminal)
            return _solve_finite(model, objective, method, geometry, progress)


def _solve_finite(
    model: POMDP, objective: Finite, method: str, geometry: Geometry, progress: Progress
) -> FiniteSolution:
    def snapshots() -> Iterator[list[Stage]]:
        if not finite.prunes(method):
            stages = [Stage.terminal(VectorSet.of(objective.terminal).distinct())]
        else:
            stages = [finite.first_stage(objective, geometry)]
        yield stages
        if objective.horizon == 0:
            return
        for stage in finite.later_stages(
            model.dynamics, stages[0], objective.horizon, geometry, finite.BACKUPS[method]
        ):
            stages.append(stage)
            yield stages
            if progress:
                progress(finite.progress_message(stages, objective.horizon))

    def result(stages: list[Stage], is_finished: bool) -> FiniteSolution:
        is_whole = len(stages) == objective.horizon + 1
        return FiniteSolution(model, tuple(stages), "optimal" if is_whole else "stopped", method)

    return stopping.run(snapshots(), None, result)


def _solve_discounted(
    model: POMDP, epsilon: Fraction, method: str, geometry: Geometry, progress: Progress
) -> InfiniteSolution:
    def result(best: infinite.Round, is_finished: bool) -> InfiniteSolution:
        status: Status = "bounded" if best.upper.offset <= epsilon else "stopped"
        return InfiniteSolution(model, "optimal" if best.is_optimal else status, best.lower, best.upper)

    rounds = infinite.rounds(model.dynamics, epsilon, geometry, backup=finite.BACKUPS[method], progress=progress)
    return stopping.run(rounds, None, result)


def _solve_total(
    model: POMDP, epsilon: Fraction, method: str, geometry: Geometry, progress: Progress
) -> InfiniteSolution | ProvedBounds:
    if solution := results.solve_total(model, geometry, finite.BACKUPS[method]):
        return solution
    return results.bound_total(model, epsilon, Hint(), progress, executor=None, least_seconds=_FOR_THE_OPTIMUM)


def exhaustive(model: POMDP, horizon: int, *, terminal: Any = None) -> tuple[Sequence[Vector], ...]:
    """The unpruned sets for horizons 0 to `horizon`: the vector of every policy tree, once."""
    expect(model, POMDP, "a POMDP")
    if model.parameters:
        return symbolic.exhaustive(model, horizon, terminal=terminal)
    return solve(model, read_count(horizon, "the horizon"), method="exhaustive", terminal=terminal).stages


def solve_whole(model: POMDP, horizon: int, **options: Unpack[Options]) -> FiniteSolution:
    """For callers that have no use for a shorter horizon: running out of time is an error."""
    solution: FiniteSolution = solve(model, horizon, **options)
    if solution.horizon < horizon:
        raise TimeLimitError(f"the time limit was reached after horizon {solution.horizon}")
    return solution
