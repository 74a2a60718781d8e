"""What a proof about a total says to a user: its policy as a plan graph, and why a value is infinite."""

from collections.abc import Sequence
from functools import cache

from exactpomdp.clock import timely
from exactpomdp.model import loops
from exactpomdp.model.faces import arrivals
from exactpomdp.model.names import listing
from exactpomdp.model.pomdp import POMDP
from exactpomdp.policy.plan import Plan
from exactpomdp.policy.walk import Step
from exactpomdp.rational import is_infinite
from exactpomdp.values.proved_graphs import ProvedGraph
from exactpomdp.values.total_proofs import EndlessPolicy, Lost, LostBelief, TotalPolicy, TotalProofs


def _steps(
    model: POMDP, policy: TotalPolicy | EndlessPolicy | None, count: int
) -> tuple[list[Step], Sequence[int | None]]:
    """The policy's nodes, and the first for each of so many parts of the start belief."""
    if policy is None:
        return [], [None] * count
    steps = [node.step for node in policy.nodes]
    if isinstance(policy, TotalPolicy):
        return steps, policy.first
    first = 0
    for a in reversed(policy.path):
        steps.append(Step(a, dict.fromkeys(range(len(model.observations)), first)))
        first = len(steps) - 1
    return steps, [first] * count


def total_graph(model: POMDP, policy: TotalPolicy | EndlessPolicy | None) -> ProvedGraph:
    """Where the proof says nothing, as after the run has ended, the graph takes the first action that is offered.

    If some actions are not offered, a node is copied for each face in which it is met.
    """
    parts = model.parts(model.sparse_belief())
    steps, first_nodes = _steps(model, policy, len(parts))
    pairs: list[tuple[int | None, frozenset[int]]] = []
    numbers: dict[tuple[int | None, frozenset[int]], int] = {}

    def face(states: frozenset[int]) -> frozenset[int]:
        k = next(model.face_set.holders(states), None)
        return states if k is None else model.face_set.sets[k]

    @cache
    def following(states: frozenset[int], a: int) -> dict[int, frozenset[int]]:
        return {o: face(possible) for o, possible in arrivals(model, states, a).items()}

    def number(n: int | None, states: frozenset[int]) -> int:
        pair = n, states if model.offered else frozenset(range(len(model.states)))
        if pair not in numbers:
            numbers[pair] = len(pairs)
            pairs.append(pair)
        return numbers[pair]

    first = {label: number(n, face(frozenset(part.states))) for (label, part), n in zip(parts.items(), first_nodes)}
    plans: list[Plan] = []
    for n, states in timely(pairs):  # it grows as it is read
        offered = model.offered_in(states)
        a, links = Step(offered[0], {}) if n is None or steps[n].action not in offered else steps[n]
        successors = [len(plans)] * len(model.observations)
        for o, after in following(states, a).items():
            successors[o] = number(links.get(o), after)
        plans.append(Plan(a, tuple(successors)))
    return ProvedGraph(plans, first, origins=[])


def infinity_reason(model: POMDP, proofs: TotalProofs) -> str | None:
    policy, points = proofs
    if isinstance(policy, EndlessPolicy):
        return _endless_reason(model, policy)
    if points is None or not is_infinite(points.value):
        return None
    opening = "No policy surely reaches the goal" if model.goal else "Every policy has a chance of losing for ever"
    if not isinstance(points, LostBelief):
        return f"{opening}: no way of acting suits all the states that the agent cannot tell apart."
    sets = [entry for layer in points.lost for entry in layer]

    def losses(k: int) -> list[int]:
        moves = sets[k].moves.values()
        return [j for move in moves for j in ([move.number] if isinstance(move, Lost) else move.values())]

    trap = sets[min(loops.reachable([points.first], losses))]
    first = sets[points.first]
    own, stuck = model.states[first.stuck[0]], model.states[trap.stuck[0]]
    if own == stuck:
        return f"{opening}: a run in state {own} has no safe way out."
    risk = f"each way out of state {own} risks a state that has none, such as {stuck}"
    if len(first.states) == 1:
        return f"{opening}: {risk}."
    doubt = listing([model.states[s] for s in first.states], 4)
    return f"{opening}: for an agent that cannot tell {doubt} apart, {risk}."


def _recurring_pairs(model: POMDP, policy: EndlessPolicy) -> list[tuple[int, int]]:
    """Pairs of a node and a state that a run can come to, and then meets again and again."""

    def following(pair: tuple[int, int]) -> list[tuple[int, int]]:
        a, links = policy.nodes[pair[0]].step
        return [(links[o], t) for o, t, _ in model.live.dynamics.outcomes[a][pair[1]]]

    pair = 0, policy.nodes[0].support[0]
    while True:
        ahead = loops.reachable([pair], following)
        returning = loops.approaching({later: {0: following(later)} for later in ahead}, {pair: 0})
        if len(returning) == len(ahead):
            return ahead
        pair = next(later for later in reversed(ahead) if later not in returning)


def _endless_reason(model: POMDP, policy: EndlessPolicy) -> str:
    taken = dict.fromkeys((policy.nodes[n].step.action, s) for n, s in _recurring_pairs(model, policy))
    steps = [f"{model.actions[a]} in {model.states[s]}" for a, s in taken if model.r[a][s] > 0]
    return f"A policy has a chance of earning for ever, by coming back again and again to {listing(steps, 4)}."
