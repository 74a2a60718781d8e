"""Starting the infinite-horizon rounds from the output under test. The seed may save work, and can prove nothing."""

import random
from dataclasses import replace
from fractions import Fraction as F
from functools import cache

import pytest

import exactpomdp as ep
from exactpomdp.errors import TimeLimitError
from exactpomdp.geometry import Geometry
from exactpomdp.model.objective import Discounted
from exactpomdp.policy import evaluation
from exactpomdp.policy.plan import Plan
from exactpomdp.solvers.exact import incremental, infinite
from exactpomdp.solvers.exact.seeding import Guess, fold_guess
from exactpomdp.values.vectors import VectorSet, largest_gap
from exactpomdp.verification.oracle import Oracle
from exactpomdp.verification.reference import Problem

TIGER = ep.examples.tiger(discount="3/4")
EPSILON = F(1, 10**9)


def run(seed=None):
    return list(infinite.rounds(TIGER.dynamics, EPSILON, Geometry(), seed=seed))


@cache
def unseeded():
    return run()


def optimum():
    return unseeded()[-1].lower


def printed(shift=0):
    """The optimal vectors as a solver in floating point would give them."""
    return VectorSet.of([round(x, 9) + shift for x in vector] for vector in optimum().envelope)


def labels(offset=0):
    return [plan.action + offset for plan in optimum().plans]


def random_graph(rng, size):
    return [Plan(rng.randrange(3), (rng.randrange(size), rng.randrange(size))) for _ in range(size)]


GOOD_SEEDS = {
    "labelled": lambda: Guess(printed(), labels()),
    "unlabelled": lambda: Guess(printed()),
    "counted from 1": lambda: Guess(printed(), labels(1)),
    "one label for all": lambda: Guess(printed(), [0] * len(labels())),
    "too high": lambda: Guess(printed(100), labels()),
    "graph": lambda: optimum().plans,
}


@pytest.mark.parametrize("name", GOOD_SEEDS)
def test_a_converged_seed_gives_the_optimum_at_once(name):
    _, _, seeded, last = run(GOOD_SEEDS[name]())
    assert seeded.upper.offset < EPSILON
    assert (last.is_optimal, last.lower.envelope) == (True, optimum().envelope)


@pytest.mark.parametrize("seed", range(3))
def test_nonsense_changes_no_round(seed):
    rng = random.Random(seed)
    vectors = VectorSet(tuple((rng.randint(-99, 99), rng.randint(-99, 99)) for _ in range(20)), 1)
    assert run(Guess(vectors)) == unseeded()
    assert run(random_graph(rng, 6)) == unseeded()


@pytest.mark.parametrize("seed", range(4))
def test_the_bounds_hold_for_a_spoilt_seed_that_is_let_in(seed, monkeypatch):
    monkeypatch.setattr(infinite, "_SEED_ADVANTAGE", F(1, 10**9))
    monkeypatch.setattr(infinite, "_MOST_NODES_ELIMINATED", 0)
    rng, best = random.Random(seed), optimum().envelope
    vectors = VectorSet.of([x + F(rng.randint(-100, 100), 100) for x in vector] for vector in best)
    rounds = run(Guess(vectors))
    for found in rounds:
        assert largest_gap(found.lower.envelope, best, Geometry()).amount <= 0
        assert largest_gap(best, found.lower.envelope, Geometry()).amount <= found.upper.offset
    assert rounds[-1].lower.envelope == best


def test_a_seed_that_runs_out_of_time_is_dropped(monkeypatch):
    def too_slow(*_):
        raise TimeLimitError("the time limit was reached")

    monkeypatch.setattr(infinite, "fold_guess", too_slow)
    assert run(Guess(printed())) == unseeded()


def test_the_optimal_vectors_fold_into_the_optimal_graph():
    assert fold_guess(TIGER.dynamics, Guess(printed()), F(0), Geometry()) == list(optimum().plans)


@pytest.mark.parametrize("has_equal_masses", [True, False])
def test_sweeps_agree_with_elimination(has_equal_masses):
    dynamics, plans, grid = TIGER.dynamics, random_graph(random.Random(1), 8), 10**20
    if not has_equal_masses:
        leaky = tuple(row[:1] for row in dynamics.outcomes[0])
        dynamics = replace(dynamics, outcomes=(leaky, *dynamics.outcomes[1:]))
    swept = VectorSet(tuple(evaluation.swept(dynamics, plans, grid, 10**6, 500)), grid)
    exact = evaluation.node_vectors(dynamics, plans, Discounted())
    assert [[round(x, 9) for x in v] for v in swept] == [[round(x, 9) for x in v] for v in exact]
    assert evaluation.swept(dynamics, plans, grid, 10**6, 2) is None


@pytest.mark.parametrize(("shift", "verdict"), [(0, "pass"), (F(1, 1000), "fail"), (F(-1, 1000), "fail")])
def test_verify_starts_from_the_output(shift, verdict):
    lines = []
    report = ep.verify(TIGER, list(printed(shift)), actions=labels(), cause_time=0, progress=lines.append)
    assert (report.verdict, sum("nodes" in line for line in lines)) == (verdict, 2)


def test_the_q_functions_come_from_the_rounds_own_backup(monkeypatch):
    monkeypatch.setattr(infinite, "_EXTRA_ROUNDS", 0)
    reference = Oracle(Problem(TIGER, TIGER.dynamics, Discounted())).reference(lambda found: found.width < 10)
    assert reference.action_sets == incremental.action_sets(TIGER.dynamics, reference.following, Geometry())
