"""Totals of tiny random models that are full of loops, against naive twins and the kernel."""

import math
import random
import re
from collections import Counter
from fractions import Fraction as F
from itertools import islice, product

import naive_totals as naive
import pytest

import exactpomdp as ep
from exactpomdp.checker import check
from exactpomdp.geometry import Geometry
from exactpomdp.solvers.exact import incremental
from exactpomdp.solvers.undiscounted import everywhere, floats, growth, results, supports


def check_refusal(world, message):
    """Both signs occur, and each step of the loop that is named can lead to the next."""
    assert world.kind == "mixed"
    steps = [(int(a), int(s)) for a, s in re.findall(r"(\d+) in (\d+)", message.partition("for ever:")[2])]
    assert steps
    for (a, s), (_, t) in zip(steps, steps[1:] + steps[:1]):
        assert a in world.offers(s)
        assert t in world.moves[a][s]


def earned(world, result):
    """By the result's graph. The twin raises if that takes an action which is not offered."""
    policy, terms = result.policy(), []
    for part in world.parts():
        first = policy if hasattr(policy, "node") else policy.after(f"room{world.seen[min(part)]}")
        terms.append((1, naive.graph_value(world, result.graph.nodes, first.node, part)))
    return naive.weighted(terms)


def check_bounds(world, result, rng):
    lower, upper = result.interval
    assert lower <= upper
    assert (result.status == "optimal") == (lower == upper)
    assert (result.reason is not None) == (lower == upper and naive.is_infinite(lower))
    assert check(ep.certificate(result), result.model).failure is None

    graphs = list(naive.small_graphs(world, rng, 12))
    assert naive.weighted((1, naive.best_graph_value(world, graphs, part)) for part in world.parts()) <= upper
    if len(result.graph) <= 40:
        assert lower <= earned(world, result) <= upper
    if world.kind in ("chance", "gains"):
        assert naive.horizon_value(world, 4) <= upper
    elif world.kind != "mixed":
        assert naive.horizon_value(world, 4) >= lower


def check_graph_values(world, model, rng):
    for nodes in naive.small_graphs(world, rng, 3):
        try:
            expected = naive.graph_value(world, nodes, 0, world.start)
            assert ep.PlanGraph(model, nodes, start=0).value() == expected
        except (naive.NotOfferedError, ep.errors.NotOfferedError):
            assert world.offered


def check_simple_bounds(world, model, interval):
    for vectors, is_upper in (ep.qmdp_bound(model), True), (ep.blind_bound(model), False):
        values = [max(naive.weighted((p, v[s]) for s, p in part.items()) for v in vectors) for part in world.parts()]
        bound = naive.weighted((1, value) for value in values)
        assert bound >= interval.lower if is_upper else bound <= interval.upper


def check_function(world, solution, rng):
    """It is earned, and no small graph earns more, at each corner and in the middle."""
    assert check(ep.certificate(solution), solution.model).failure is None
    graphs, nodes = list(naive.small_graphs(world, rng, 6)), solution.graph.nodes
    beliefs = [{s: F(1)} for s in world.states]
    if world.seen is None:
        beliefs.append(dict.fromkeys(world.states, F(1, len(world.states))))
    for belief in beliefs:
        value = solution.value(belief)
        assert naive.best_graph_value(world, graphs, belief) <= value
        assert max(naive.graph_value(world, nodes, n, belief) for n in range(len(nodes))) == value


def check_mdp(world):
    try:
        solution = ep.solve(world.mdp())
    except ep.InputError as error:
        check_refusal(world, str(error))
        return
    values = naive.mdp_values(world)
    assert solution.values == values
    assert solution.value() == naive.weighted((p, values[s]) for s, p in world.start.items())
    assert (solution.reason is not None) == (abs(solution.value()) == math.inf)
    best = [list(map(int, solution.best_actions(s))) for s in world.states]
    for actions in islice(product(*best), 20):
        assert tuple(naive.policy_value(world, actions, s) for s in world.states) == values
    assert ep.mdp.evaluate(solution.model, solution.policy) == values

    result = ep.bounds(solution.model, time_limit=None)
    assert result.value() == solution.value()
    assert check(ep.certificate(result)).failure is None


def worlds(kind, count, **options):
    for seed in range(count):
        rng = random.Random(f"{kind} {seed}")
        yield naive.random_world(rng, kind, **options), rng


@pytest.fixture(autouse=True)
def small_graphs_only(monkeypatch):
    """Each search ends when its graph is full, so that no result rests on a time limit."""
    monkeypatch.setattr(growth, "_MOST_BYTES", 300_000)
    monkeypatch.setattr(growth, "_MOST_ENTRIES", 0)
    monkeypatch.setattr("exactpomdp.solvers.undiscounted.search._FIRST_PROOF", math.inf)


def check_world(world, rng):
    """Returns the result, unless the model is refused."""
    model = world.pomdp()
    try:
        result = ep.bounds(model, time_limit=None)
    except ep.InputError as error:
        check_refusal(world, str(error))
        return None
    assert result.status == "optimal" or not naive.has_few_beliefs(world, most=25)
    check_bounds(world, result, rng)
    check_graph_values(world, model, rng)
    return result


@pytest.mark.parametrize("kind", naive.KINDS)
def test_bounds_agree_with_the_twins(kind):
    statuses = Counter()
    for world, rng in worlds(kind, 24, most_states=4):
        if result := check_world(world, rng):
            statuses[result.status] += 1
            if kind != "mixed":  # there, a loop that cannot be reached is enough to refuse a bound at every state
                check_simple_bounds(world, result.model, result.interval)
    assert statuses["optimal"] >= 12


@pytest.mark.parametrize("options", [{"weights": (1, 2, 10**30)}, {"sizes": (1, F(1, 10**400), 10**400)}])
def test_numbers_that_floats_cannot_hold(options):
    for kind in naive.KINDS:
        for world, rng in worlds(kind, 3, most_states=3, **options):
            check_world(world, rng)


def test_with_no_room_for_supports_or_factors(monkeypatch):
    monkeypatch.setattr(supports, "_MOST_OUTCOMES", 12)
    monkeypatch.setattr(supports, "_MOST_PAIRS", 6)
    monkeypatch.setattr(floats, "_SMALL", 0)
    for kind in "cost", "losses":
        for world, rng in worlds(kind, 6, most_states=4):
            check_world(world, rng)


@pytest.mark.parametrize("kind", naive.KINDS)
def test_mdps_agree_with_every_policy(kind):
    for world, _ in worlds(kind, 8, most_states=4):
        check_mdp(world)


def test_value_functions_agree_with_the_twins(monkeypatch):
    monkeypatch.setattr(everywhere, "_MOST_ROUNDS", 4)
    monkeypatch.setattr(results, "_FOR_EVERY_BELIEF", math.inf)
    solved = 0
    for kind in naive.KINDS:
        for world, rng in worlds(kind, 8, most_states=3):
            if solution := results.solve_total(world.pomdp(), Geometry(False, None), incremental.backup):
                check_function(world, solution, rng)
                solved += 1
    assert solved >= 15
