"""Actions that keep the value and never earn it.

Waiting ties in Q with the action that arrives, so no test of one step can tell them apart. A *trap* is a belief from
which the output's actions, however their ties are broken, go round a few beliefs for ever: no run ends, and nothing
is earned. Its worth is known exactly, and an output fails if more than that is at stake there.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeAlias

from exactpomdp.clock import checkpoint
from exactpomdp.model import loops
from exactpomdp.model.belief import Belief
from exactpomdp.rational import INFINITY, Bounds
from exactpomdp.verification.outputs.answers import Actions
from exactpomdp.verification.outputs.base import Criterion, Output
from exactpomdp.verification.outputs.pointwise import Pointwise
from exactpomdp.verification.reference import Problem, Reference, point_bounds
from exactpomdp.verification.report import Failure
from exactpomdp.verification.terms import Terms

Choices: TypeAlias = Callable[[Belief], Sequence[int]]  # every action that the output may take there
Traps: TypeAlias = dict[Belief, int]  # with an action that is taken in each

FOLLOWED_BELIEFS = 200


def traps_of(output: Output, problem: Problem, terms: Terms) -> Traps:
    if isinstance(output, Actions):
        answers: dict[Belief, list[int]] = {}
        for belief, a in zip(output.points, output.answers):
            answers.setdefault(belief.normalised(), []).append(a)
        traps = _traps(problem, lambda belief: answers.get(belief, []), list(answers))
        return {belief: traps[belief.normalised()] for belief in output.points if belief.normalised() in traps}
    if not (isinstance(output, Pointwise) and output.has_actions and terms.claim.forbids_too_high):
        return {}
    starts = [part.normalised() for part in problem.parts(problem.start)]
    if terms.is_at_start and not terms.looks_elsewhere:
        return {belief: a for belief, a in _traps(problem, output.best_labels, starts).items() if belief in starts}
    corners = [] if terms.is_at_start else list(map(Belief.corner, problem.model.live.states[:FOLLOWED_BELIEFS]))
    return _traps(problem, output.best_labels, [*starts, *corners])


def _traps(problem: Problem, choices: Choices, origins: Iterable[Belief]) -> Traps:
    """Among these beliefs and the first that follow them. One that was not followed counts as a way out."""
    live = problem.model.live
    beliefs = [belief for belief in dict.fromkeys(origins) if live.live_part(belief)]
    most, met = len(beliefs) + FOLLOWED_BELIEFS, set(beliefs)
    idle: dict[Belief, dict[int, list[Belief]]] = {}
    for belief in beliefs:  # it grows as it is read
        checkpoint()
        actions, offered = choices(belief), problem.model.offered_in(belief.states)
        if not actions or not set(actions) <= set(offered):
            continue
        branches = [branch for a in actions for branch in problem.dynamics.branches(belief, a).values()]
        following = [branch.normalised() for branch in branches if live.live_part(branch)]
        if all(_is_idle(problem, belief, a) for a in actions):
            idle[belief] = {actions[0]: following}
        for after in following:
            if after not in met and len(beliefs) < most:
                met.add(after)
                beliefs.append(after)
    return loops.staying(idle)


def _is_idle(problem: Problem, belief: Belief, a: int) -> bool:
    """Where the goal must be reached, what a loop costs makes no difference."""
    live = problem.model.live
    states = [s for s in belief.states if live.offers[s]]
    if live.must_arrive:
        return not any(live.can_end(a, s) for s in states)
    return all(live.is_free(a, s) for s in states)


def trap_criteria(traps: Traps, output: Output, reference: Reference, terms: Terms) -> Iterator[Criterion]:
    """One for the trap that loses most. At stake is the value that vectors promise, or for actions the optimum."""
    live, tolerance, criteria = reference.problem.model.live, terms.tolerance_for(reference), []
    for belief, a in traps.items():
        promised = output.meant_at(belief) if isinstance(output, Pointwise) else None
        stake = reference.value_at(belief) if promised is None else point_bounds(Bounds.exactly(promised.lower))
        worth = Bounds.exactly(-INFINITY if live.must_arrive else live.won_already(belief))
        excess = stake.value.minus(worth).minus(tolerance.at(stake))
        criteria.append(Criterion(excess, partial(_failure, belief, a, worth, output, reference)))
    if criteria:
        worst = max(criteria, key=lambda criterion: criterion.excess.lower)
        yield worst._replace(excess=Bounds(worst.excess.lower, max(criterion.excess.upper for criterion in criteria)))


def _failure(belief: Belief, a: int, worth: Bounds, output: Output, reference: Reference) -> Failure:
    model = reference.problem.model
    result = "so the cost is infinite" if model.live.must_arrive else f"which is worth {worth.describe()}"
    message = f"From this belief its actions loop for ever{' without arriving' if model.goal else ''}, {result}"
    where, optimum = belief.dense(len(model.states)), reference.value_at(belief).value
    return Failure(message, where, output.known_value(belief), optimum, model.actions[a], None)
