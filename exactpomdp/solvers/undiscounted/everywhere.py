"""The optimal total at every belief, by policy iteration on plan graphs (after Hansen, 1998).

Each round evaluates a graph exactly, so its envelope L is earned. If one backup gives HL = L, no policy earns more,
provided that no loop can hide behind L: the run must arrive, or L is never negative, or every loop has a cost.

No bound follows from an HL that is merely near L, and the optimum may need endlessly many vectors. So this gives
either the exact answer or none.
"""

from collections.abc import Sequence
from dataclasses import replace
from operator import le

from exactpomdp.clock import checkpoint
from exactpomdp.geometry import Geometry
from exactpomdp.model.pomdp import POMDP
from exactpomdp.policy.plan import Plan, reachable, renumbered, repeating
from exactpomdp.policy.walk import plan_vectors
from exactpomdp.rational import is_infinite
from exactpomdp.solvers.exact.backup import Backup
from exactpomdp.values.bounds import LowerBound
from exactpomdp.values.folding import fold
from exactpomdp.values.stage import Stage
from exactpomdp.values.vectors import VectorSet

_MOST_STATES = 32  # live ones
_MOST_ROUNDS = 40
_MOST_VECTORS = 64


def can_try(model: POMDP) -> bool:
    """Whether the model is small, and a fixed point would be its optimum, with a finite value in every state."""
    live = model.live
    if model.offered is not None or len(live.states) > _MOST_STATES:
        return False
    signs = live.signs(live.states)
    if 1 in signs:
        return not (live.loop(live.states) if -1 in signs else live.unbounded(live.states))
    return live.must_arrive or not live.resting(live.states)


def _shifted(plans: Sequence[Plan], offset: int) -> list[Plan]:
    return [Plan(action, tuple(offset + m for m in successors)) for action, successors in plans]


def _evaluated(model: POMDP, plans: Sequence[Plan], geometry: Geometry) -> LowerBound | None:
    """The nodes of the envelope, first and in order, and those below them. Only finite vectors can take part."""
    vectors = plan_vectors(model.live, plans)
    is_finite = [not any(map(is_infinite, vector)) for vector in vectors]
    usable = [n for n in range(len(plans)) if all(is_finite[m] for m in reachable(plans, [n]))]
    if not usable:
        return None
    useful = [usable[i] for i in geometry.prune(VectorSet.of(vectors[n] for n in usable).numerators)]
    kept = reachable(plans, useful)
    return LowerBound.of(renumbered(plans, kept), VectorSet.of(vectors[n] for n in kept), range(len(useful)))


def _first_graph(model: POMDP) -> list[Plan]:
    """Each action for ever, and all of them in turn, which is likelier to arrive."""
    count, width = len(model.actions), len(model.observations)
    return [repeating(a, a, width) for a in range(count)] + [
        repeating(a, count + (a + 1) % count, width) for a in range(count)
    ]


def _improved(model: POMDP, lower: LowerBound, better: Stage, geometry: Geometry) -> list[Plan]:
    """The graph with a node for each vector of its backup; Hansen's redirection of that; and the backup's folding.

    The last two can close a loop that never arrives, so they stand beside the first and do not replace it.
    """
    grown = [*lower.plans, *[tied[0] for tied in better.plans]]
    targets = list(range(len(lower.plans)))
    for n, old in enumerate(lower.node_vectors):
        checkpoint()
        beating = (k for k, new in enumerate(better) if old != new and all(map(le, old, new)))
        targets[n] = next((len(lower.plans) + k for k in beating), n)
    redirected = [Plan(action, tuple(targets[m] for m in successors)) for action, successors in grown]
    return [
        *grown,
        *_shifted(redirected, len(grown)),
        *_shifted(fold(model.dynamics, better, geometry), 2 * len(grown)),
    ]


def optimum(model: POMDP, geometry: Geometry, backup: Backup) -> LowerBound | None:
    """An optimal graph and its envelope, if one is found. `can_try` must hold."""
    plans = _first_graph(model)
    for _ in range(_MOST_ROUNDS):
        lower = _evaluated(model, plans, geometry)
        if lower is None or len(lower.envelope) > _MOST_VECTORS:
            return None
        better = backup(model.dynamics, lower.envelope, geometry)
        if better == lower.envelope:
            # An action that merely keeps the value ties with one that earns it. The node's own goes first.
            ties = [
                sorted(tied, key=lambda plan: plan.action != node.action)
                for tied, node in zip(better.plans, lower.plans)
            ]
            return replace(lower, envelope=replace(better, plans=tuple(map(tuple, ties))))
        plans = _improved(model, lower, better, geometry)
    return None
