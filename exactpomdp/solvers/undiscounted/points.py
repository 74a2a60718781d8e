"""From the belief graph's MDP to points that are proved to bound the optimum: rounded up from floats, or exactly."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import numpy as np

from exactpomdp.clock import timely
from exactpomdp.errors import UnprovedError
from exactpomdp.model.belief import Belief
from exactpomdp.policy import totals
from exactpomdp.rational import INFINITY, ZERO, is_infinite
from exactpomdp.solvers.undiscounted import proved
from exactpomdp.solvers.undiscounted.beliefs import BeliefGraph
from exactpomdp.solvers.undiscounted.findings import UpperFinding
from exactpomdp.solvers.undiscounted.floats import STOP, Floats, raised
from exactpomdp.solvers.undiscounted.upper import UpperSearch
from exactpomdp.values.total_proofs import TotalPoints

_BITS = 44  # of a value
_FINEST = 2.0**-120
_CHARGES = 0, 1e-12, 1e-9, 1e-6  # of a value, for each step
_SWEEPS = 150
_GIVE_UP, _REST = -3, -4  # keys of choices


class Root(NamedTuple):
    part: Belief  # on the live states
    number: int


Roots: TypeAlias = Sequence[Root | None]  # None if it has ended, or its value is infinite


def _finding(graph: BeliefGraph, values: dict[int, Fraction], roots: Roots) -> UpperFinding:
    points, positions = graph.records(values)
    bound = proved.PointBound(points, graph.live.dynamics.state_count)
    bound.check(graph.live)
    first = [None if root is None else positions[root.number] for root in roots]
    at_roots = [ZERO if root is None else bound.at(root.part, j) for root, j in zip(roots, first)]
    return UpperFinding(points, first, at_roots)


def _needed(upper: UpperSearch) -> list[int]:
    needed = upper.graph.needed(upper.roots.tolist(), upper.tables.can_split)
    proved.require(all(j in upper.graph.points or upper.tables.can_split(j) for j in needed), "a corner is infinite")
    return needed


def _round_up(x: Floats) -> Floats:
    fractions, exponents = np.frexp(np.ceil(x / _FINEST) * _FINEST)
    rounded: Floats = np.ldexp(np.ceil(np.ldexp(fractions, _BITS)), exponents - _BITS)
    return rounded


def rounded_up(upper: UpperSearch, roots: Roots) -> UpperFinding:
    """Rounding up is paid for on every step, so a long loop may settle only if each step gets a little in advance."""
    graph, needed = upper.graph, _needed(upper)
    kept, highs = np.array(needed), upper.highs
    proved.require(bool(np.isfinite(highs).all()), "a value is too large")
    mdp = upper.mdp.restricted(kept)
    for charge in _CHARGES:
        advances = upper.solved.chain.values(charge * np.abs(highs), precision=1e-2) if charge else 0 * highs
        x = raised(mdp, (highs + advances)[kept], _round_up, _SWEEPS)
        if x is not None:
            values = {}
            for j, value in timely(zip(needed, x.tolist())):
                weight = sum(graph.beliefs[j].weights)
                values[j] = ZERO if j not in graph.points else Fraction(value) * graph.reward_unit * weight
                values[j] = min(values[j], Fraction(weight)) if graph.live.won else values[j]
            return _finding(graph, values, roots)
    raise UnprovedError("the bounds could not be proved: a loop is left too seldom for floats")


class Exact(NamedTuple):
    finding: UpperFinding
    actions: Mapping[int, int]  # by belief: a best one, or SPLIT
    hopeless: dict[int, TotalPoints]  # by root, for those that are worth minus infinity


def exactly(upper: UpperSearch, roots: Roots) -> Exact:
    graph, needed, picks = upper.graph, _needed(upper), upper.solved.picks
    choices, positions = graph.exact_choices(needed), {j: i for i, j in enumerate(needed)}
    guess = {i: int(upper.tables.key[picks[j]]) for i, j in enumerate(needed) if picks[j] != STOP}
    values, best = totals.optimum(choices, graph.live.must_arrive, guess)
    proved.require(INFINITY not in values, "a point is worth infinity")
    at_roots = {i: positions[root.number] for i, root in enumerate(roots) if root is not None}
    weights = [sum(graph.beliefs[j].weights) for j in needed]

    hopeless = {}
    if any(is_infinite(values[k]) for k in at_roots.values()):
        risks = _risks(choices, weights, graph.live.must_arrive)
        points, numbers = graph.records(dict(zip(needed, risks)))
        first = [None if root is None else numbers[root.number] for root in roots]
        hopeless = {i: TotalPoints(-INFINITY, points, first, graph.lost) for i, k in at_roots.items() if risks[k] < 0}
    if any(map(is_infinite, values)):
        values = _made_finite(choices, weights, graph, {k: values[k] for k in at_roots.values()})
    finding = _finding(graph, dict(zip(needed, values)), roots)
    return Exact(finding, {needed[i]: key for i, key in best.items()}, hopeless)


def _risks(choices: totals.Choices, weights: Sequence[int], must_arrive: bool) -> list[Fraction]:
    """The least weight that never ends or comes to rest, negated. It bounds the model with no rewards."""
    rests, table = {} if must_arrive else totals.resting(choices), []
    for i, own in enumerate(timely(choices)):
        table.append({key: choice._replace(reward=ZERO) for key, choice in own.items()})
        table[-1][_REST if i in rests else _GIVE_UP] = totals.ending(ZERO if i in rests else Fraction(-weights[i]))
    return totals.optimum(table, must_arrive=True).values


def _made_finite(
    choices: totals.Choices, weights: Sequence[int], graph: BeliefGraph, wanted: Mapping[int, Fraction]
) -> list[Fraction]:
    """A point needs a finite value. So giving up is allowed, at a price so high that the wanted values stay."""
    factor = 2**32
    while True:
        price = factor * graph.reward_unit
        table = [{**own, _GIVE_UP: totals.ending(-price * weight)} for own, weight in zip(choices, weights)]
        values = totals.optimum(table, graph.live.must_arrive).values
        if all(is_infinite(value) or values[k] == value for k, value in wanted.items()):
            return values
        factor *= factor
