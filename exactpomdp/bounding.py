"""The public door to bounds at one belief. It takes the closest that any method has proved.

Crude bounds come first. Exact methods then have a moment, which settles small problems without any compiling.
The point-based search follows. Its bounds are rounded outward and so never meet: once they are very close, the exact
methods get more time, since only they can prove a value optimal.
"""

import time
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import nullcontext, suppress
from fractions import Fraction
from typing import Any, NamedTuple

from exactpomdp import clock, provers, solving
from exactpomdp.errors import InputError, LimitError, TimeLimitError, TooLargeError, UnprovedError
from exactpomdp.geometry import Geometry, workers
from exactpomdp.model.mdp import MDP
from exactpomdp.model.objective import Total, read_count, read_objective
from exactpomdp.model.pomdp import POMDP, require_numeric_pomdp
from exactpomdp.rational import ONE, ZERO, Bounds
from exactpomdp.solvers.crude_bounds import crude_bounds
from exactpomdp.solvers.exact.closure import closed_bounds
from exactpomdp.solvers.point_based import loading
from exactpomdp.solvers.point_based.loading import Hint
from exactpomdp.solvers.stopping import Interrupted
from exactpomdp.solvers.undiscounted.results import bound_total, solve_total
from exactpomdp.starting import read_hint
from exactpomdp.values.proved_bounds import Evidence, Milestone, Proofs, ProvedBounds
from exactpomdp.values.solutions import FiniteSolution, InfiniteSolution, Status
from exactpomdp.verification.options import read_amount

_MOMENT = 0.2  # seconds
_TO_SOLVE_AGAIN = 600  # seconds: the saved result may be wrong to say that it is optimal
_EARLY_TURN = 3.0  # seconds
_SMALL = 32  # states
_VERY_CLOSE = Fraction(1, 10**6)  # of the bounds' size
_FINEST = Fraction(1, 10**30)  # of the largest reward


def bounds(
    model: POMDP | MDP,
    horizon: int | None = None,
    *,
    belief: Any = None,
    gap: Any = None,
    time_limit: float | None = 60,
    start_from: Any = None,
    jobs: int = 1,
    executor: Executor | None = None,
    progress: Callable[[str], None] | None = None,
) -> ProvedBounds:
    """Proved bounds on the optimum at the start belief, or at `belief`, for `horizon` steps or the infinite horizon.

    It runs until they meet, until they are at most `gap` apart, or for `time_limit` seconds.
    `start_from` is an earlier result, or a file, vectors or graph such as `verify` takes. It is only a hint.
    Ctrl-C raises `Interrupted`, whose `solution` holds the bounds so far.
    """
    model = model.observed() if isinstance(model, MDP) else model
    require_numeric_pomdp(model, "bounding")
    if progress is not None and not callable(progress):
        raise InputError("progress must be a function of a message, such as print")
    with clock.time_limit(time_limit):
        run = new_run(model if belief is None else model.with_start(belief), horizon, gap, start_from, progress)
        return run.finish(jobs, executor)


def new_run(
    model: POMDP,
    horizon: int | None,
    gap: Any,
    start_from: Any,
    progress: Callable[[str], None] | None,
    will_write: bool = False,
    began: float | None = None,
) -> "Run | TotalRun":
    """One run, within the time limit that is in force. With `will_write`, it leaves time to write a certificate."""
    horizon, widest = None if horizon is None else read_count(horizon, "the horizon"), read_amount(gap, "gap")
    with clock.unlimited():  # there is no result without these, and each is linear in its input
        objective = read_objective(model, horizon)
        if not loading.is_within_limit(model.dynamics, horizon):
            limit = f"{loading.MAX_CELLS:,}"
            raise TooLargeError(f"the horizon times the states times the actions is past the limit of {limit}")
        hint = Hint() if start_from is None else read_hint(model, horizon, start_from)
    if isinstance(objective, Total):
        return TotalRun(model, widest, hint, progress, will_write, began)
    return Run(model, horizon, widest, hint, progress, will_write, began)


class TotalRun(NamedTuple):
    """For the infinite horizon without a discount."""

    model: POMDP
    gap: Fraction | None
    hint: Hint
    progress: Callable[[str], None] | None
    will_write: bool
    began: float | None

    def finish(self, jobs: int, executor: Executor | None) -> ProvedBounds:
        with nullcontext(executor) if executor else workers.pool(jobs, floats=True) as pool:
            # Points may never prove what a whole value function did.
            if self.hint.was_optimal and (solution := solve_total(self.model, Geometry(True, pool))):
                seconds = 0.0 if self.began is None else time.monotonic() - self.began
                return ProvedBounds(self.model, None, "optimal", solution, (Milestone(seconds, *solution.bounds()),))
            return bound_total(self.model, self.gap, self.hint, self.progress, pool, self.will_write, self.began)

    def certificate_text(self, result: ProvedBounds) -> str:
        return provers.certificate_text(result)


class Run:
    """For a finite horizon, or with a discount."""

    def __init__(
        self,
        model: POMDP,
        horizon: int | None,
        gap: Fraction | None,
        hint: Hint,
        progress: Callable[[str], None] | None,
        will_write: bool,
        began: float | None,
    ) -> None:
        self._began = time.monotonic() if began is None else began
        self._model, self._progress, self._will_write = model, progress, will_write
        self._horizon, self._gap, self._hint = horizon, gap, hint
        self._history: list[Milestone] = []
        self._certificates: list[tuple[Evidence, str]] = []
        self._seconds_to_write = 0.0
        with clock.unlimited():  # there is no result without these, and each is linear in its input
            self._parts = list(model.parts(model.sparse_belief()).values())
            # Proofs at one belief know no terminal values, so a goal pays on arrival, and the start counts by itself.
            self._dynamics = model.dynamics.paying_on_arrival(model.paying_states)
            self._already_reached = model.sparse_belief().mass_on(model.paying_states)
            self._best: Evidence = solving.solve(model, 0) if self._horizon == 0 else self._crude_bounds()
        self._note(self._best.bounds())

    def _crude_bounds(self) -> Proofs:
        return Proofs(*crude_bounds(self._dynamics, self._horizon, self._parts)).raised(self._already_reached)

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def _width(self) -> Fraction:
        return self._history[-1].upper - self._history[-1].lower

    @property
    def _is_done(self) -> bool:
        return self._width <= (self._gap or ZERO)

    def _is_enough(self, evidence: Evidence) -> bool:
        lower, upper = evidence.bounds()
        return upper - lower <= (self._gap or ZERO)

    def _note(self, interval: Bounds) -> None:
        self._history.append(Milestone(self._seconds, *interval))
        if self._progress:
            self._progress(self._history[-1].describe())

    def _offer(self, evidence: Evidence) -> None:
        """Neither bound ever gets worse."""
        if isinstance(evidence, Proofs) and isinstance(self._best, Proofs):
            policy = max(self._best.policy, evidence.policy, key=lambda proof: proof.value)
            evidence = Proofs(policy, min(self._best.points, evidence.points, key=lambda proof: proof.value))
        new, old = evidence.bounds(), self._best.bounds()
        if new != old and new.lower >= old.lower and new.upper <= old.upper:
            self._best = evidence
            self._note(new)

    def finish(self, jobs: int, executor: Executor | None) -> ProvedBounds:
        try:
            with nullcontext(executor) if executor else workers.pool(jobs, floats=True) as pool:
                self._close_in(pool)
        except KeyboardInterrupt:
            raise Interrupted(self._result("stopped")) from None
        return self._result("bounded" if self._gap is None or self._is_done else "stopped")

    def _close_in(self, executor: Executor | None) -> None:
        if self._is_done:
            return
        # Unless it ends the run, this result waits, so that it cannot hold back one side of the search's.
        if self._hint.was_optimal:
            early = self._exact_result(min(_TO_SOLVE_AGAIN, clock.remaining() / 2), floats=True, executor=executor)
        else:
            early = self._exact_result(min(_MOMENT, clock.remaining() / 4), floats=False, executor=None)
        try:
            if early is None or not self._is_enough(early):
                with suppress(TimeLimitError):
                    with suppress(UnprovedError, MemoryError):
                        self._search(executor)
                    if not self._is_done:
                        self._offer(self._exact_result(clock.remaining(), True, executor) or self._best)
        finally:  # also after Ctrl-C
            self._offer(early or self._best)

    def _result(self, status: Status) -> ProvedBounds:
        lower, upper = self._best.bounds()
        status = "optimal" if lower == upper else status
        return ProvedBounds(self._model, self._horizon, status, self._best, tuple(self._history))

    def _search(self, executor: Executor | None) -> None:
        clock.checkpoint()
        if self._progress and not loading.SEARCH.has_been_tried:
            self._progress("loading the search, which is compiled on its first use")
        if not loading.SEARCH.load():
            return
        from exactpomdp.solvers.point_based.search import Search

        search = Search(self._dynamics, self._horizon, self._parts, (), executor)
        self._offer(search.findings.proofs().raised(self._already_reached))
        search.take(self._hint)
        self._offer(search.findings.proofs().raised(self._already_reached))

        # One exact turn comes early, since a small model may have an answer that the search is slow to near.
        early_turn = min(clock.remaining() / 20, _EARLY_TURN) if len(self._model.states) <= _SMALL else None
        began, has_been_close = self._seconds, False
        rounds = search.rounds(self._gap or ZERO, self._will_write)
        while not self._is_done and (findings := next(rounds, None)) is not None:
            self._offer(findings.proofs().raised(self._already_reached))
            _, lower, upper = self._history[-1]
            if not has_been_close and self._width <= _VERY_CLOSE * max(abs(lower), abs(upper)):
                has_been_close, early_turn = True, None
                self._try_to_end(min(max(2.0, self._seconds), clock.remaining() / 4), executor)
            elif early_turn is not None and self._seconds > began + early_turn:
                self._try_to_end(early_turn, executor)
                early_turn = None
        if self._will_write:
            self._seconds_to_write = search.findings.costs.writing
        if not (search.is_finished or self._is_done):
            raise TimeLimitError("what is left of the time is kept for the certificate")

    def _try_to_end(self, seconds: float, executor: Executor | None) -> None:
        result = None if self._is_done else self._exact_result(seconds, True, executor)
        if result is not None and self._is_enough(result):
            self._offer(result)

    def _exact_result(self, seconds: float, floats: bool, executor: Executor | None) -> Evidence | None:
        """Half of the time is for following every belief that can be reached, and the rest for `solve`."""
        seconds = max(min(seconds, clock.remaining() - self._seconds_to_write), 0)
        with clock.time_limit(seconds):
            with suppress(LimitError, MemoryError), clock.time_limit(seconds / 2):
                return Proofs(*closed_bounds(self._dynamics, self._horizon, self._parts)).raised(self._already_reached)
            with suppress(LimitError, MemoryError):
                return self._solution(floats, executor)
        return None

    def _solution(self, floats: bool, executor: Executor | None) -> Evidence | None:
        """Its certificate can take far longer than it does. If that is to be written, it must be made in time too."""
        clock.checkpoint()
        model, seconds = self._model, clock.remaining() * (0.7 if self._will_write else 1)
        epsilon = self._gap or _FINEST * (model.dynamics.largest_reward or ONE)
        solution = solving.solve(
            model, self._horizon, epsilon=epsilon, time_limit=seconds, executor=executor, floats=floats
        )
        if not isinstance(solution, FiniteSolution | InfiniteSolution) or solution.horizon != self._horizon:
            return None
        if self._will_write:
            self._certificates.append((solution, provers.certificate_text(solution, floats=floats)))
        return solution

    def certificate_text(self, result: ProvedBounds) -> str:
        made = (text for solution, text in self._certificates if solution is result.evidence)
        return next(made, None) or provers.certificate_text(result)
