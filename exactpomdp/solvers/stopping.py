"""Stopping early without losing finished work. `solve` and the MDP solvers run through `run`."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, TypeVar

from exactpomdp import clock
from exactpomdp.errors import LimitError, TimeLimitError
from exactpomdp.values.evaluation import Evaluation
from exactpomdp.values.mdp_solution import MDPSolution
from exactpomdp.values.proved_bounds import ProvedBounds
from exactpomdp.values.solutions import FiniteSolution, InfiniteSolution

AnySolution: TypeAlias = FiniteSolution | InfiniteSolution | MDPSolution
Snapshot = TypeVar("Snapshot")
Result = TypeVar("Result", bound=AnySolution)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during `solve`, `bounds` or `evaluate`. `solution` holds what was finished."""

    def __init__(self, solution: AnySolution | ProvedBounds | Evaluation) -> None:
        super().__init__()
        self.solution: Any = solution  # of the type that the interrupted call returns


class UnfinishedError(LimitError):
    """`solve` ran out of memory, or met a limit on size. `solution` holds what was finished."""

    def __init__(self, message: str, solution: AnySolution) -> None:
        super().__init__(message)
        self.solution = solution

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (str(self), self.solution)


def run(snapshots: Iterator[Snapshot], time_limit: float | None, result: Callable[[Snapshot, bool], Result]) -> Result:
    """Follow a solver's snapshots, and return `result(the last one, whether the solver finished)`.

    The first snapshot must be quick to reach, since there is no result without it.
    """
    with clock.time_limit(time_limit):
        with clock.grace():
            last = next(snapshots)
        try:
            for snapshot in snapshots:
                last = snapshot
        except TimeLimitError:
            cause = None
        except KeyboardInterrupt:
            raise Interrupted(result(last, False)) from None
        except LimitError as error:
            cause = str(error)
        except MemoryError:
            cause = "the machine ran out of memory"
        else:
            return result(last, True)
    # Only here, outside the handlers, has the memory of the unfinished step been released.
    if cause is not None:
        raise UnfinishedError(cause, result(last, False))
    return result(last, False)
