"""The plan graph that a proof of a lower bound describes."""

from collections.abc import Sequence
from functools import cache
from math import lcm
from typing import NamedTuple

from exactpomdp.clock import timely
from exactpomdp.model.faces import arrivals
from exactpomdp.model.pomdp import POMDP
from exactpomdp.policy.plan import Plan
from exactpomdp.rational import ONE
from exactpomdp.values.proofs import Node, PolicyProof
from exactpomdp.values.solutions import FiniteSolution, InfiniteSolution
from exactpomdp.values.vectors import VectorSet


class ProvedGraph(NamedTuple):
    plans: list[Plan]
    first: dict[str, int]  # by first sight
    origins: list[tuple[Node, frozenset[int]]]  # each plan's node, and the states from which it earns that vector


def _observations(model: POMDP, states: Sequence[int], a: int) -> list[int]:
    return sorted({o for s in states for o, _, _ in model.dynamics.outcomes[a][s]})


def proved_graph(model: POMDP, proof: PolicyProof) -> ProvedGraph:
    """The nodes that a run can meet, from the first ones on. An observation that cannot occur leads back to its node.

    If some actions are not offered, each node is copied for each face in which it is met. Where its action is not
    offered there, the copy takes the stand-in, which does the same and earns more.
    """
    nodes, parts = list(timely(proof.nodes)), model.parts(model.sparse_belief())
    observations = cache(lambda support, a: _observations(model, proof.supports[support], a))
    following = cache(lambda states, a: arrivals(model, states, a))
    pairs: list[tuple[int, frozenset[int]]] = []
    numbers: dict[tuple[int, frozenset[int]], int] = {}

    @cache
    def home(support: int, possible: frozenset[int] | None) -> frozenset[int]:
        states = frozenset(proof.supports[support])
        return states if possible is None else states & model.face_set.sets[next(model.face_set.holders(possible))]

    def number(n: int, possible: frozenset[int] | None) -> int:
        pair = n, home(nodes[n].support, possible)
        if pair not in numbers:
            numbers[pair] = len(pairs)
            pairs.append(pair)
        return numbers[pair]

    first = {}
    for (label, part), n in zip(parts.items(), proof.first):
        first[label] = number(n, frozenset(part.states) if model.offered else None)
    plans: list[Plan] = []
    for n, states in timely(pairs):  # it grows as it is read
        support, a, successors, _, _ = nodes[n]
        links = dict(zip(observations(support, a), successors))
        if model.offered is None:
            links = {o: number(m, None) for o, m in links.items()}
        else:
            offered = model.offered_in(states)
            a = a if a in offered else offered[0]
            links = {o: number(links[o], possible) for o, possible in following(states, a).items() if links}
        plans.append(Plan(a, tuple([links.get(o, len(plans)) for o in range(len(model.observations))])))
    return ProvedGraph(plans, first, [(nodes[n], states) for n, states in pairs])


def node_vectors(proof: PolicyProof, graph: ProvedGraph) -> VectorSet:
    """Where nothing more is proved of a node, it has the floor."""
    vectors = []
    for node, states in timely(graph.origins):
        vector = list(proof.floor)
        for s, x in zip(proof.supports[node.support], node.vector):
            if s in states:
                vector[s] = x
        vectors.append(tuple(vector))
    return VectorSet(tuple(vectors), proof.unit)


def policy_proof_of(solution: FiniteSolution | InfiniteSolution) -> PolicyProof:
    """The solution's own policy, from the start belief."""
    model = solution.model
    states = range(len(model.states))
    observations = [_observations(model, states, a) for a in range(len(model.actions))]
    layers: list[tuple[Sequence[Plan], VectorSet]]
    if isinstance(solution, InfiniteSolution):
        layers = [(solution.lower.plans, solution.lower.node_vectors)]
    else:
        layers = [([tied[0] for tied in stage.plans], stage) for stage in solution.stages[1:]]
        layers = layers or [([Plan(0, ())], solution.stage)]

    unit, nodes = lcm(*[vectors.denominator for _, vectors in layers]), list[Node]()
    offset = 0
    for k, (plans, vectors) in enumerate(layers):
        is_last_step, start = k == 0 and solution.horizon is not None, len(nodes)
        for (a, successors), vector in zip(plans, vectors.over(unit)):
            links = [] if is_last_step else [offset + successors[o] for o in observations[a]]
            nodes.append(Node(0, a, links, vector, is_stated=solution.horizon is None))
        offset = start
    first = [offset + vectors.best(part)[0] for part in model.parts(model.sparse_belief()).values()]
    least = min(0, *map(min, model.dynamics.rewards))
    steps = solution.horizon or 0
    contraction = model.dynamics.contraction
    total = 1 / (1 - contraction) if solution.horizon is None else steps * max(contraction, ONE) ** steps
    floor = least * total * unit // model.dynamics.reward_scale
    return PolicyProof(solution.bounds().lower, unit, [states], nodes, first, [floor] * len(states))
