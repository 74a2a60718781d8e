"""Plan graphs in a model in which some actions are not offered."""

from collections.abc import Iterable, Sequence
from fractions import Fraction

from exactpomdp.clock import checkpoint
from exactpomdp.model.faces import arrivals
from exactpomdp.model.pomdp import POMDP
from exactpomdp.policy.plan import Plan


def misuse(
    model: POMDP, plans: Sequence[Plan], node: int, states: Iterable[int], horizon: int | None = None
) -> str | None:
    """The first action that a run from this node and these states can take where it is not offered, if any."""
    if model.offered is None:
        return None
    frontier = {(node, s) for s in states}
    visited, steps = set(frontier), 0
    while frontier and steps != horizon:
        following: set[tuple[int, int]] = set()
        for n, s in sorted(frontier):
            checkpoint()
            a, successors = plans[n]
            if reason := model.not_offered(a, [s]):
                return reason
            for t, _ in model.transition_rows[a][s]:
                following.update((successors[o], t) for o, _ in model.observation_rows[a][t])
        frontier = following - visited
        visited |= frontier
        steps += 1
    return None


def best_node(
    model: POMDP, plans: Sequence[Plan], values: Sequence[Fraction | int], states: Sequence[int], horizon: int | None
) -> int:
    """The first of the best nodes whose runs take only offered actions. If there is none, of all nodes."""
    ranking = sorted(range(len(plans)), key=lambda n: -values[n])
    return next((n for n in ranking if misuse(model, plans, n, states, horizon) is None), ranking[0])


def with_stand_ins(model: POMDP, plans: Sequence[Plan], roots: Iterable[tuple[int, int]]) -> list[Plan]:
    """The graph, and for each root (node, face) a copy that takes only offered actions and earns no less there."""
    pairs = [(n, k) for n, k in roots if misuse(model, plans, n, model.faces[k])]
    place = {pair: len(plans) + i for i, pair in enumerate(pairs)}
    copies = []
    for n, k in pairs:  # it grows as it is read
        a, successors = plans[n]
        offered = model.offered_in(model.faces[k])
        if a not in offered:
            a = offered[0]
        links = list(successors)
        for o, states in arrivals(model, model.faces[k], a).items():
            pair = successors[o], next(model.face_set.holders(states))
            if pair not in place:
                place[pair] = len(plans) + len(pairs)
                pairs.append(pair)
            links[o] = place[pair]
        copies.append(Plan(a, tuple(links)))
    return [*plans, *copies]
