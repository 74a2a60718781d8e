"""Results for users: a total at every belief, or one run of the search at a model's start belief."""

import time
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from fractions import Fraction

from exactpomdp import clock
from exactpomdp.errors import LimitError
from exactpomdp.geometry import Geometry
from exactpomdp.memory import has_room_for_numpy
from exactpomdp.model.pomdp import POMDP
from exactpomdp.solvers.exact import incremental
from exactpomdp.solvers.exact.backup import Backup
from exactpomdp.solvers.point_based.loading import Hint
from exactpomdp.solvers.stopping import Interrupted
from exactpomdp.solvers.undiscounted import everywhere
from exactpomdp.solvers.undiscounted.findings import Findings
from exactpomdp.values.bounds import RaisedEnvelope
from exactpomdp.values.proved_bounds import Milestone, ProvedBounds
from exactpomdp.values.solutions import InfiniteSolution, Status
from exactpomdp.values.total_proofs import TotalProofs

_FOR_EVERY_BELIEF = 10.0  # seconds


def _unknown(model: POMDP) -> ProvedBounds:
    """For a run that was stopped before it had proved anything."""
    return ProvedBounds(model, None, "stopped", TotalProofs(None, None))


def solve_total(model: POMDP, geometry: Geometry, backup: Backup = incremental.backup) -> InfiniteSolution | None:
    """The optimum at every belief, if that is soon found. It takes at most half of the time that is left."""
    try:
        with suppress(LimitError, MemoryError), clock.time_limit(min(_FOR_EVERY_BELIEF, clock.remaining() / 2)):
            if everywhere.can_try(model) and (lower := everywhere.optimum(model, geometry, backup)):
                return InfiniteSolution(model, "optimal", lower, RaisedEnvelope(lower.envelope))
    except KeyboardInterrupt:
        raise Interrupted(_unknown(model)) from None
    return None


def bound_total(
    model: POMDP,
    gap: Fraction | None,
    hint: Hint,
    progress: Callable[[str], None] | None,
    executor: Executor | None,
    will_write: bool = False,
    began: float | None = None,
    least_seconds: float = 0.0,
) -> ProvedBounds:
    """It runs until the bounds meet or are within the gap, or until the time limit that is in force.

    Bounds that have not met get at least `least_seconds`, however close they are.
    """
    if not has_room_for_numpy():
        raise LimitError("a total without a discount needs NumPy, and the process is limited to less than 1 GiB")
    first_moment = time.monotonic() if began is None else began
    parts, history = list(model.parts(model.sparse_belief()).values()), list[Milestone]()

    def note(findings: Findings) -> None:
        interval = findings.proofs().bounds()
        if not history or history[-1].interval != interval:
            history.append(Milestone(time.monotonic() - first_moment, *interval))
            if progress:
                progress(history[-1].describe())

    def result(findings: Findings, status: Status) -> ProvedBounds:
        note(findings)
        status = "optimal" if history[-1].interval.is_exact else status
        return ProvedBounds(model, None, status, findings.proofs(), tuple(history))

    def is_done() -> bool:
        return history[-1].interval.width <= (gap or 0)

    search = None
    try:
        from exactpomdp.solvers.undiscounted.search import Search

        search = Search(model, parts, will_write, executor, progress)
        with suppress(MemoryError):
            for findings in search.rounds(hint, gap or Fraction(0)):
                note(findings)
                has_had_its_time = time.monotonic() >= first_moment + least_seconds
                if history[-1].interval.is_exact or (is_done() and has_had_its_time):
                    break
    except KeyboardInterrupt:
        raise Interrupted(_unknown(model) if search is None else result(search.findings, "stopped")) from None
    note(search.findings)
    has_a_bound = not search.findings.proofs().are_missing
    is_enough = has_a_bound if gap is None else is_done()
    return result(search.findings, "bounded" if is_enough else "stopped")
