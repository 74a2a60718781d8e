"""The public door to what a policy is worth: proved bounds or the exact value, its regret, and single runs."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any

from exactpomdp import bounding, clock, solving
from exactpomdp.errors import InputError, LimitError, TooLargeError
from exactpomdp.model.objective import read_count
from exactpomdp.model.pomdp import POMDP, require_numeric_pomdp
from exactpomdp.policies import Reading, read_policy
from exactpomdp.policy import drawing, running
from exactpomdp.policy.controller import Controller
from exactpomdp.rational import INFINITY, Bounds, clip, is_infinite, mean
from exactpomdp.solvers.evaluation import pairs
from exactpomdp.solvers.evaluation.stakes import Stakes
from exactpomdp.solvers.evaluation.worth import findings
from exactpomdp.solvers.point_based import loading
from exactpomdp.solvers.stopping import Interrupted
from exactpomdp.values.evaluation import Evaluation, Worth, loss
from exactpomdp.values.proved_bounds import ProvedBounds
from exactpomdp.verification.options import read_amount

_SMALL = 32  # states
_EXACT_SECONDS = 2.0
_WORTH_LOADING = 8.0  # seconds: with fewer left, the search for bounds is used only if it is at hand
_REGRET_SHARE = Fraction(1, 10)  # by default, the optimum is sought until it is known to this much of the regret


def evaluate(
    model: POMDP,
    policy: Any,
    horizon: int | None = None,
    *,
    belief: Any = None,
    takes: str | None = None,
    values: str = "reward",
    look_ahead: bool = False,
    is_controller: bool = False,
    gap: Any = None,
    seed: int = 0,
    time_limit: float | None = 60,
    progress: Callable[[str], None] | None = None,
) -> Evaluation:
    """What a policy is worth from the start belief or `belief`, and its regret: exactly, or within proved bounds.

    `policy` is a file, an action's name, a plan graph, a `Controller`, a dict by observation, vectors, a solution, or
    a function. A function `takes` the "belief", or the "history", which is the default if its argument has that name.
    `values="cost"` says that vectors hold costs, and with `look_ahead` their labels are set aside.
    `gap` is how closely to bound the optimum, for the regret.
    If the policy's bounds are wide, runs that are simulated from `seed` give an estimate too.
    Once anything is proved, Ctrl-C raises `Interrupted`, whose `solution` holds the evaluation so far.
    """
    require_numeric_pomdp(model, "evaluating")
    if values not in ("reward", "cost"):
        raise InputError(f"values must be one of reward, cost, not {clip(values)}")
    horizon = None if horizon is None else read_count(horizon, "the horizon")
    widest, seed = read_amount(gap, "gap"), read_count(seed, "the seed")
    if progress is not None and not callable(progress):
        raise InputError("progress must be a function of a message, such as print")
    announce = progress or (lambda message: None)
    with clock.time_limit(time_limit):
        model = model if belief is None else model.with_start(belief)
        with clock.unlimited():  # there is no result without these, and each is linear in its input
            stakes = Stakes.of(model, horizon)
            given = read_policy(model, policy, Reading(horizon, takes, values == "cost", look_ahead, is_controller))
        found, optimum = None, Bounds(-INFINITY, INFINITY)
        try:
            announce("evaluating the policy")
            with clock.time_limit(clock.remaining() * (1 if isinstance(given.policy, Controller) else 0.75)):
                for latest in findings(stakes, given.policy, seed):
                    found = latest
            assert found is not None
            announce("bounding the optimum")
            for bounds in _optimum_bounds(stakes, found, widest, progress):
                optimum = _common(optimum, bounds)
        except KeyboardInterrupt as interruption:
            if found is None:
                raise
            if isinstance(interruption, Interrupted) and isinstance(interruption.solution, ProvedBounds):
                optimum = _common(optimum, interruption.solution.bounds())
            if is_infinite(optimum.upper):
                with clock.time_limit(0):
                    optimum = _common(optimum, _crude_optimum(stakes, found))
            raise Interrupted(_evaluation(stakes, given.noun, found, optimum)) from None
    return _evaluation(stakes, given.noun, found, optimum)


def _evaluation(stakes: Stakes, noun: str, found: Worth, optimum: Bounds) -> Evaluation:
    bounds = Bounds(found.bounds.lower, min(found.bounds.upper, optimum.upper))
    estimate = found.estimate if found.estimate and found.estimate.agrees_with(bounds) else None
    return Evaluation(stakes.model, stakes.horizon, noun, *bounds, optimum, estimate, found.folded)


def _common(first: Bounds, second: Bounds) -> Bounds:
    return Bounds(max(first.lower, second.lower), min(first.upper, second.upper))


def _crude_optimum(stakes: Stakes, found: Worth) -> Bounds:
    """No less than any policy that was evaluated, and no more than an agent could earn that saw the state."""
    model = stakes.model
    with clock.time_limit(clock.remaining() / 4), clock.grace(0.3):
        seeing = mean(model.start_row, stakes.extreme(+1, range(len(model.actions))))
    earned = found.bounds.lower if found.folded is None else max(found.bounds.lower, found.folded.bounds.lower)
    return Bounds(earned, seeing if is_infinite(seeing) else seeing + stakes.won_already)


def _exact_optimum(stakes: Stakes) -> Bounds | None:
    if len(stakes.model.states) <= _SMALL and not stakes.is_total:
        with suppress(LimitError), clock.time_limit(min(_EXACT_SECONDS, clock.remaining() / 2)):
            solution = solving.solve(stakes.model, stakes.horizon, floats=False)
            if solution.status == "optimal":
                return solution.bounds()
    return None


def _wanted_width(optimum: Bounds, found: Worth) -> Fraction | None:
    """A share of the most that the policy is likely to lose. None if that is infinite."""
    likely = found.bounds.lower if found.estimate is None else found.estimate.lower
    most_lost = loss(optimum.upper, likely)
    return None if is_infinite(most_lost) else most_lost * _REGRET_SHARE


def _has_time_to_search() -> bool:
    return clock.remaining() > (0.2 if loading.SEARCH.has_been_tried else _WORTH_LOADING)


def _optimum_bounds(
    stakes: Stakes, found: Worth, gap: Fraction | None, progress: Callable[[str], None] | None
) -> Iterator[Bounds]:
    """Ever closer bounds."""
    if exact := _exact_optimum(stakes):
        yield exact
        return
    optimum = _crude_optimum(stakes, found)
    yield optimum

    # The first run without a discount may prove the value exactly, which it does only if it is not told a gap.
    result: ProvedBounds | None = None
    if stakes.is_total and not optimum.is_exact:
        with suppress(LimitError, TooLargeError):
            result = bounding.bounds(stakes.model, time_limit=_EXACT_SECONDS, progress=progress)
            optimum = _common(optimum, result.bounds())
        yield optimum

    while not optimum.is_exact and _has_time_to_search():
        wanted = _wanted_width(optimum, found) if gap is None else gap
        is_close_enough = wanted is not None and optimum.width <= wanted
        if is_close_enough or is_infinite(loss(optimum.lower, found.bounds.upper)):
            return
        # A share of the regret is aimed a little below, since the regret's upper end falls too.
        aim = wanted * Fraction(2, 3) if gap is None and wanted is not None else wanted
        try:
            result = bounding.bounds(
                stakes.model, stakes.horizon, gap=aim, time_limit=None, start_from=result, progress=progress
            )
        except (LimitError, TooLargeError):
            return
        before, optimum = optimum, _common(optimum, result.bounds())
        yield optimum
        if optimum == before or wanted is None:
            return


def simulate(
    model: POMDP, policy: Any, *, steps: int, seed: int, belief: Any = None, takes: str | None = None
) -> running.Episode:
    """One run of any policy that `evaluate` takes. It ends early in a state that was declared final.

    Rewards are r(s, a). For the chance of a goal, the return is 1 for a run that ends there, and otherwise 0.
    Policies that act alike get the same run from the same seed.
    """
    require_numeric_pomdp(model, "simulation")
    if not running.is_running(policy):
        started = model if belief is None else model.with_start(belief)
        given = read_policy(started, policy, Reading(read_count(steps, "steps"), takes, is_controller=True)).policy
        if isinstance(given, Controller) and given.starts is None:
            given = _at_best_nodes(started, given, steps)
        # The policy draws from a stream of its own, so that its draws do not shift those of the world.
        policy = drawing.started(started, given, running.Sampler(f"policy {seed}"))
    return running.simulate(model, policy, steps=steps, seed=seed, belief=belief)


def _at_best_nodes(model: POMDP, controller: Controller, steps: int) -> Controller:
    """For the infinite horizon if the model has one, as `graph.policy()` does."""
    try:
        stakes = Stakes.of(model, None)
    except InputError:
        stakes = Stakes.of(model, steps)
    options = pairs.by_first_node(stakes, controller)
    return controller.starting_at({label: max(own, key=lambda x: x[1].lower)[0] for label, own in options.items()})
