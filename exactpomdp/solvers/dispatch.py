"""`solve`: checks the options, and runs exact value iteration or the infinite-horizon solver."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from typing import Any, TypedDict, Unpack, overload

from exactpomdp import clock
from exactpomdp.errors import InputError, TimeLimitError
from exactpomdp.geometry import Geometry, workers
from exactpomdp.model.mdp import MDP
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import Vector, clip
from exactpomdp.solvers import exhaustive as enumeration
from exactpomdp.solvers import incremental, infinite, mdp, symbolic, witness
from exactpomdp.solvers.backup import Dynamics
from exactpomdp.solvers.mdp import MDPSolution
from exactpomdp.solvers.solution import FiniteSolution, InfiniteSolution, Interrupted
from exactpomdp.solvers.stage import Stage, read_horizon, read_terminal

BACKUPS = {"exhaustive": enumeration.backup, "witness": witness.backup, "incremental": incremental.backup}
METHODS = ("auto", *BACKUPS)


class Options(TypedDict, total=False):
    method: str
    terminal: Any
    epsilon: Any
    time_limit: float | None
    jobs: int
    executor: Executor | None
    floats: bool
    progress: Callable[[str], None] | None


@overload
def solve(model: POMDP, horizon: int, **options: Unpack[Options]) -> FiniteSolution: ...
@overload
def solve(model: POMDP, horizon: None = None, **options: Unpack[Options]) -> InfiniteSolution: ...
@overload
def solve(model: MDP, horizon: int | None = None, **options: Unpack[Options]) -> MDPSolution: ...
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
    progress: Callable[[str], None] | None = None,
) -> FiniteSolution | InfiniteSolution | MDPSolution:
    """The optimal value function for `horizon` steps, or the discounted infinite one without it.

    `terminal` is one vector or several. `epsilon` is the widest that infinite-horizon bounds may be.
    At `time_limit` seconds the result has the status "stopped"; Ctrl-C raises `Interrupted`, which
    carries such a result. `jobs`, `executor` and `floats` change the speed and never the answer.
    """
    if not isinstance(model, POMDP | MDP):
        raise InputError(f"expected a POMDP or an MDP, not {clip(model)}: read a file with load(path)")
    if method not in METHODS:
        raise InputError(f"unknown method {clip(method)}: the methods are {', '.join(METHODS)}")
    if progress is not None and not callable(progress):
        raise InputError("progress must be a function of a message, such as print")
    width = mdp.read_epsilon(epsilon)
    if horizon is None and terminal is not None:
        raise InputError("terminal values need a horizon")
    if isinstance(model, MDP):
        if method != "auto":
            raise InputError(f"the method {method} is for POMDPs, and this model is an MDP")
        if horizon is None:
            return mdp.policy_iteration(model, time_limit=time_limit)
        return mdp.finite_horizon(model, horizon, terminal=terminal, time_limit=time_limit)
    model.require_numbers("solving")
    if horizon is None and method == "exhaustive":
        raise InputError("the exhaustive method needs a horizon")
    method = "incremental" if method == "auto" else method
    with nullcontext(executor) if executor else workers.pool(jobs, floats) as pool:
        geometry = Geometry(floats, pool)
        if horizon is None:
            with clock.time_limit(time_limit):
                return infinite.solve(model, width, geometry, backup=BACKUPS[method], progress=progress)
        horizon = read_horizon(horizon)
        stages = [Stage.of(read_terminal(model, terminal), None if method == "exhaustive" else geometry)]
        try:
            with clock.time_limit(time_limit):
                for h, stage in zip(range(1, horizon + 1), iterate(model, stages[0], method, geometry)):
                    stages.append(stage)
                    if progress:
                        progress(f"horizon {h} of {horizon}: {len(stage)} vectors")
        except TimeLimitError:
            return FiniteSolution(model, tuple(stages), "stopped", method)
        except KeyboardInterrupt:
            raise Interrupted(FiniteSolution(model, tuple(stages), "stopped", method)) from None
        return FiniteSolution(model, tuple(stages), "optimal", method)


def iterate(model: POMDP, stage: Stage, method: str, geometry: Geometry) -> Iterator[Stage]:
    """Value iteration: the stages that follow a given one."""
    dynamics = Dynamics(model)
    geometry.take_counts()
    while True:
        yield (stage := BACKUPS[method](dynamics, stage, geometry))


def exhaustive(model: POMDP, horizon: int, *, terminal: Any = None) -> tuple[Sequence[Vector], ...]:
    """The unpruned sets for horizons 0 to `horizon`: the vector of every policy tree, once."""
    if isinstance(model, POMDP) and model.parameters:
        return symbolic.exhaustive(model, horizon, terminal=terminal)
    return solve(model, read_horizon(horizon), method="exhaustive", terminal=terminal).stages
