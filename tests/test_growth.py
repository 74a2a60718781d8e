"""Work follows the nonzero entries. Growth is measured in memory and in calls, which do not vary as time does."""

import cProfile
import pstats
import tracemalloc
from fractions import Fraction as F

import pytest
from helpers import INPUTS

import exactpomdp as ep
from exactpomdp.policy.running import discounted_sum


def still_model(states, observations, sensor):
    """Nothing moves, and action a earns 1 in state a."""
    head = f"discount: 0.9 states: {states} actions: 2 observations: {observations}"
    return ep.loads(f"{head} T: * identity O: * {sensor} R: 0 : 0 : * : * 1 R: 1 : 1 : * : * 1")


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def calls(work):
    profile = cProfile.Profile()
    profile.runcall(work)
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize("method", ["incremental", "witness", "exhaustive"])
def test_a_model_whose_states_are_seen_needs_no_square_table(method, tmp_path):
    def work(size):
        model = still_model(size, size, "identity")
        solution = ep.solve(model, 2, method=method)
        assert solution.value() == F(28, 10) / size  # one reward at random, and then both states' at 9/10
        assert ep.checker.check(ep.certificate(solution), model).passed
        ep.save_solution(solution, tmp_path / "s.json")
        assert ep.verify(model, tmp_path / "s.json", 2).passed

    work(60)
    assert peak_bytes(lambda: work(600)) < 15 * peak_bytes(lambda: work(60))


def test_explaining_is_linear_in_the_observations():
    def work(size):
        text = ep.teach.explain_backup(still_model(2, size, "uniform"), 2).text()
        assert "(19/10, 0)" in text and f"{size - 12} more observations are not shown" in text

    assert calls(lambda: work(400)) < 10 * calls(lambda: work(40))


def test_a_long_return_is_summed_exactly():
    rewards = [F(k % 7 - 3, k % 3 + 1) for k in range(101)]
    for discount in (F(0), F(19, 20), F(1)):
        assert discounted_sum(rewards, discount) == sum(discount**k * reward for k, reward in enumerate(rewards))
    assert discounted_sum([], F(1, 2)) == 0
    assert discounted_sum([F(-1)] * 8000, F(19, 20)) == -20 * (1 - F(19, 20) ** 8000)


def test_wildcards_past_the_limit_are_refused_without_being_expanded():
    def work():
        with pytest.raises(ep.FormatError, match="limit of 5,000,000") as caught:
            ep.load(INPUTS / "wild.POMDP")
        assert caught.value.kind == "limit"

    assert peak_bytes(work) < 10**7
