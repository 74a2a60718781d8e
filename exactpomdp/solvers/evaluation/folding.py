"""A plan graph that acts much as a belief-tracking policy does. It is another policy, whose value can be proved.

Each node has a *witness*, a belief that stands for those at which the policy acts as the node does. After each
observation, it links to the node that suits the witness's successor: the best vector's, or else the nearest witness's.
"""

from collections.abc import Sequence

import numpy as np

from exactpomdp.clock import checkpoint
from exactpomdp.model.belief import Belief
from exactpomdp.policy.graph import PlanGraph
from exactpomdp.solvers.evaluation.greedy import Greedy
from exactpomdp.solvers.evaluation.simulation import Simulation, as_row
from exactpomdp.solvers.evaluation.tree import Tree
from exactpomdp.solvers.undiscounted.floats import Floats, Ints

_MOST_ENTRIES = 1_500_000  # in the graph's chain
_MOST_NODES = 2000


def _node_limit(simulation: Simulation) -> int:
    """A node meets only the states of one face."""
    model, dynamics = simulation.stakes.model, simulation.stakes.dynamics
    outcomes = max(sum(map(len, rows)) for rows in dynamics.outcomes) / len(model.states)
    return int(min(_MOST_ENTRIES / (outcomes * max(map(len, model.faces))) + 1, _MOST_NODES))


def _nearest(beliefs: Floats, witnesses: Floats) -> Ints:
    """By Hellinger's distance, which tells a state that is unlikely from one that is impossible."""
    nearest: Ints = (np.sqrt(beliefs) @ np.sqrt(witnesses).T).argmax(axis=1)
    return nearest


def fold(simulation: Simulation, tree: Tree) -> PlanGraph | None:
    """None if the policy acts on more than the belief."""
    tracker, size, limit = simulation.tracker, len(simulation.floats.is_live), _node_limit(simulation)
    if isinstance(tracker, Greedy) and simulation.witnesses:
        kept = sorted(simulation.witnesses, key=lambda i: -simulation.witnesses[i].sum())[:limit]
        witnesses = np.array([simulation.witnesses[i] / simulation.witnesses[i].sum() for i in kept])
        return _linked(simulation, witnesses, tracker.labels[kept].tolist(), kept)
    likeliest: dict[Belief, int] = {}
    for i in sorted(tree.choices, key=lambda i: -tree.flows[i]):
        memory, belief, _ = tree.places[i]
        if memory is not None:
            return None
        likeliest.setdefault(belief, max(tree.choices[i], key=lambda option: option[1])[0])
    beliefs = list(likeliest)[:limit]
    if not beliefs:
        return None
    return _linked(
        simulation, np.array([as_row(belief, size) for belief in beliefs]), [likeliest[b] for b in beliefs], []
    )


def _linked(simulation: Simulation, witnesses: Floats, actions: Sequence[int], vectors: Sequence[int]) -> PlanGraph:
    model, floats, tracker = simulation.stakes.model, simulation.floats, simulation.tracker

    def suiting(beliefs: Floats) -> Ints:
        if not (vectors and isinstance(tracker, Greedy)):
            return _nearest(beliefs, witnesses)
        nodes = np.full(len(tracker.labels) + 1, -1)
        nodes[vectors] = np.arange(len(vectors))
        chosen = nodes[tracker.best_vectors(beliefs, nodes >= 0)]
        chosen[chosen < 0] = _nearest(beliefs[chosen < 0], witnesses)
        return chosen

    plans = []
    for n, (witness, a) in enumerate(zip(witnesses, actions)):
        checkpoint()
        # The node may be met in other states of its face than the witness's, so what can follow them needs a link too.
        face = next(model.face_set.holders(frozenset([int(witness.argmax())])), None)
        blurred = witness.copy()
        blurred[[] if face is None else list(model.face_set.sets[face])] += 1e-9
        predicted = blurred @ floats.moves[a]
        observations = np.flatnonzero(predicted @ floats.sights[a])
        successors = np.full(len(model.observations), n)
        successors[observations] = suiting(floats.observed(predicted, a, observations))
        plans.append((a, successors.tolist()))
    parts = list(simulation.stakes.parts.values())
    first = set(suiting(np.array([as_row(part, witnesses.shape[1]) for part in parts])).tolist())
    return PlanGraph(model, plans, first.pop() if len(first) == 1 else None)
