"""Starting from another solver's plan graph, or from the proofs of an earlier run. A hint is never trusted."""

from collections.abc import Sequence

from exactpomdp.clock import timely
from exactpomdp.errors import InputError
from exactpomdp.model.belief import Belief
from exactpomdp.policy.walk import Step
from exactpomdp.solvers.point_based.loading import Hint
from exactpomdp.solvers.undiscounted.beliefs import BeliefGraph
from exactpomdp.solvers.undiscounted.guides import Guides, Listed
from exactpomdp.values.total_proofs import Lost, TotalPoint, TotalPoints, TotalPolicy

_MOST_FIRST_NODES = 1000  # in a larger graph, a run begins at one of the first


def take(hint: Hint, graph: BeliefGraph, guides: Guides, parts: Sequence[Belief | None]) -> None:
    if hint.plans:
        steps = [Step(action, dict(enumerate(successors))) for action, successors in timely(hint.plans)]
        first = range(min(len(steps), _MOST_FIRST_NODES))
        guides.add(Listed(graph.live, steps, {part.states: first for part in parts if part}))
    policy, points = hint.totals
    try:
        if isinstance(policy, TotalPolicy):
            entries = {part.states: [n] for part, n in zip(parts, policy.first) if part and n is not None}
            guides.add(Listed(graph.live, [node.step for node in policy.nodes], entries))
        if isinstance(points, TotalPoints):
            _restore(graph, points.points)
    except LookupError:
        raise InputError(
            "the saved bounds do not fit this problem: they were changed, or not written by this command"
        ) from None


def _restore(graph: BeliefGraph, points: Sequence[TotalPoint]) -> None:
    numbers = {}
    for i, point in enumerate(points):
        can_occur = graph.corners.keys() >= set(point.states) and min(point.weights) > 0
        if can_occur and graph.live.offered_in(point.states) and graph.lost_set(point.states) is None:
            numbers[i] = graph.find(Belief(point.states, point.weights, 1))
            graph.expand(numbers[i])
    for i, j in timely(numbers.items()):
        for expansion in graph.own_expansions(j):
            move = points[i].moves.get(expansion.action, {})
            for o, k in zip(expansion.observations, expansion.targets):
                if not isinstance(move, Lost) and k not in graph.points and move.get(o) in numbers:
                    graph.anchors[k] = numbers[move[o]]
