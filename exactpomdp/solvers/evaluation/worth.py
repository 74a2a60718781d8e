"""What any policy is worth, within the time limit that is in force."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import TypeAlias

from exactpomdp import clock
from exactpomdp.errors import LimitError, NotOfferedError
from exactpomdp.policy.controller import Controller
from exactpomdp.policy.trackers import Function, Tracker
from exactpomdp.rational import Bounds, is_infinite
from exactpomdp.solvers.evaluation import pairs
from exactpomdp.solvers.evaluation.stakes import Stakes
from exactpomdp.solvers.evaluation.tree import Tree
from exactpomdp.values.evaluation import Folded, Worth

AnyPolicy: TypeAlias = Controller | Tracker

# Each step's share of the time that is left, and the most seconds for it.
_GROWING, _SIMULATING = (0.08, 5.0), (0.8, 35.0)
_ASKING_AGAIN = 0.5  # seconds
_SOLVING = 5.0  # seconds that solving a chain may have even after the limit, since there is no result without it
_CLOSE = Fraction(1, 10**6)  # of the value: with bounds this close, an estimate would add nothing


def _share(step: tuple[float, float]) -> float:
    return min(step[0] * clock.remaining(), step[1])


def _is_close(bounds: Bounds) -> bool:
    return bounds.is_exact or (not is_infinite(bounds.width) and bounds.width <= bounds.absolute().upper * _CLOSE)


def worth(stakes: Stakes, policy: AnyPolicy) -> Bounds:
    """Only the proved bounds."""
    return next(findings(stakes, policy, seed=0)).bounds


def findings(stakes: Stakes, policy: AnyPolicy, seed: int) -> Iterator[Worth]:
    """First the proved bounds. If they are wide, then with an estimate too, and then with a folded graph."""
    if isinstance(policy, Function) and (choice := policy.constant_choice()):
        policy = Controller.always(stakes.model, choice)
    if isinstance(policy, Controller):
        with clock.grace(_SOLVING):
            bounds = pairs.value(stakes, policy)
        yield Worth(bounds)
        return
    tree, bounds = _followed(stakes, policy)
    yield Worth(bounds)
    if _is_close(bounds):
        return

    with suppress(LimitError, MemoryError):
        clock.checkpoint()
        from exactpomdp.solvers.evaluation.folding import fold
        from exactpomdp.solvers.evaluation.simulation import Simulation

        simulation = Simulation(stakes, policy, seed)
        with clock.time_limit(_share(_SIMULATING)):
            estimate = simulation.estimate()
        yield Worth(bounds, estimate)
        with suppress(NotOfferedError):  # the graph may meet a state that the policy would not
            if graph := fold(simulation, tree):
                yield Worth(bounds, estimate, Folded(graph, pairs.value(stakes, Controller.from_graph(graph))))


def _followed(stakes: Stakes, tracker: Tracker) -> tuple[Tree, Bounds]:
    with clock.grace():
        tree = Tree(stakes, tracker)
    with clock.time_limit(_share(_GROWING)), clock.grace(0.2):
        tree.grow()
    with clock.time_limit(0), clock.grace(_ASKING_AGAIN), suppress(LimitError):
        tree.ask_again()
    with suppress(LimitError), clock.grace(_SOLVING):
        return tree, tree.bounds()
    # The chain was too slow to solve. A tree in which nothing is followed still has bounds.
    with clock.grace():
        return tree, Tree(stakes, tracker).bounds()
