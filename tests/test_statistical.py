"""The statistical tests: their rates against naive twins, and small samplers with and without a planted fault."""

import json
import os
import random
import re
import subprocess
import sys
from collections import Counter
from fractions import Fraction as F
from functools import cache, partial
from itertools import islice, product
from math import comb, prod

import numpy as np
import pytest
from helpers import ROOT

import exactpomdp as ep
from exactpomdp import testing
from exactpomdp.errors import InputError, TimeLimitError
from exactpomdp.testing import statistical
from exactpomdp.testing.statistical import suite
from exactpomdp.testing.statistical.particles import ParticleBound
from exactpomdp.testing.statistical.running import run_seeds
from exactpomdp.testing.statistical.stopping import make_rule

arrays = cache(testing.to_arrays)

# Small samplers. Counts of particles stand in for the particles, which keeps them quick.


def sampled_q_values(model, belief, horizon, seed, budget, fault=None):
    """Sparse sampling: `budget` particles take each action, and are split by what they observe."""
    T, O, R, discount, start = arrays(model)  # noqa: E741
    rng = np.random.default_rng(seed)
    horizon += {"shallow": -1, "deep": 1}.get(fault, 0)

    def q_values(belief, depth):
        counts = rng.multinomial(budget, belief / belief.sum())
        values = R @ counts / budget
        if depth + 1 >= horizon:
            return values
        weight = {"undiscounted": 1, "compounded": discount ** (depth + 1)}.get(fault, discount)
        for a in range(len(R)):
            moves = rng.multinomial(counts, T[a])
            if fault == "observation-state":
                groups = rng.multinomial(moves, O[a][:, None, :]).sum(axis=0).T
            elif fault == "unweighted":
                groups = [moves.sum(axis=0)]
            elif fault == "clairvoyant":
                groups = np.diag(moves.sum(axis=0))
            else:
                groups = rng.multinomial(moves.sum(axis=0), O[a]).T
            for group in groups:
                if group.any():
                    values[a] += weight * group.sum() / budget * q_values(group, depth + 1).max()
        return values

    first = {"start": start, "support": np.sign(belief), "likeliest": np.eye(len(belief))[np.argmax(belief)]}
    return q_values(first.get(fault, belief), 0) * (discount if fault == "first-discounted" else 1)


def planner(*question, fault=None):
    return sampled_q_values(*question, fault).argmax()


def estimator(*question, fault=None):
    return sampled_q_values(*question, fault).max()


def particle_filter(model, belief, history, seed, budget, fault=None):
    T, O, _, _, start = arrays(model)  # noqa: E741
    rng = np.random.default_rng(seed)
    counts = rng.multinomial(budget, start if fault == "start" else belief)
    kept = np.ones(len(belief))
    for step, (a, o) in enumerate(history, 1):
        moves = T[a].T / T[a].T.sum(axis=1, keepdims=True) if fault == "transposed-transition" else T[a]
        weights = O[a][o] if fault == "transposed-observation" else O[a][:, o]
        if fault == "unweighted" or (fault == "forgetful" and step < len(history)):
            weights = np.ones(len(belief))
        moved = rng.multinomial(counts, moves)
        mass = weights @ moved if fault == "observation-state" else kept @ moved * weights
        if not mass.any():
            return None
        counts = rng.multinomial(budget, mass / mass.sum())
        if fault == "weights-kept":
            kept = weights
    return counts / budget


def exact_planner(model, belief, horizon, seed, budget):
    return exact_answer(model, tuple(belief), horizon).best_actions[0]


@cache
def exact_answer(model, belief, horizon):
    return ep.value(model, horizon=horizon, belief=belief)


def failed(report):
    return {result.case.name for result in report.results if result.verdict == "fail"}


# The stopping rule


def chances(rule, miss_rate):
    """The exact chances of each verdict, over every sequence of runs."""
    going, ended = {0: F(1)}, Counter()
    for run in range(1, rule.last_run + 1):
        after = Counter()
        for misses, chance in going.items():
            after[misses] += chance * (1 - miss_rate)
            after[misses + 1] += chance * miss_rate
        going = {}
        for misses, chance in after.items():
            verdicts = rule.fails(run, misses), rule.passes(run, misses)
            assert verdicts != (True, True)
            if any(verdicts):
                ended["fail" if verdicts[0] else "pass"] += chance
            else:
                going[misses] = chance
    assert going == {}
    return ended


RATES = [
    (F(1, 10), F(1, 2), F(1, 8 * 10**6), F(1, 10**6)),
    (F(1, 100), F(99, 100), F(1, 10), F(1, 10)),
    (F(1, 3), F(2, 3), F(1, 20), F(1, 1000)),
    (F(1, 2), F(9, 10), F(99, 100), F(99, 100)),
]


@pytest.mark.parametrize(("p", "q", "alpha", "beta"), RATES)
def test_the_rule_keeps_its_rates(p, q, alpha, beta):
    rule = make_rule(p, q, alpha, beta)
    assert chances(rule, p / 2)["fail"] <= chances(rule, p)["fail"] <= alpha
    assert chances(rule, (q + 1) / 2)["pass"] <= chances(rule, q)["pass"] <= beta


@pytest.mark.parametrize(("p", "q", "alpha", "beta"), RATES)
def test_the_last_run_is_judged_by_binomial_tails(p, q, alpha, beta):
    rule = make_rule(p, q, alpha, beta)
    n, k = rule.last_run, rule.failing_misses

    def at_least(k, chance):
        return sum(comb(n, m) * chance**m * (1 - chance) ** (n - m) for m in range(k, n + 1))

    assert at_least(k, p) <= alpha / 2 < at_least(k - 1, p)
    assert 1 - at_least(k, q) <= beta / 2


def test_a_sure_verdict_takes_the_runs_of_the_closed_form():
    assert F(5, 9) ** 25 <= F(1, 2 * 10**6) < F(5, 9) ** 24
    assert 5**10 < 2 * 8 * 10**6 <= 5**11
    report = statistical.run_planner(lambda model, *rest: 0, budget=1)
    assert {(result.verdict, result.runs, result.misses) for result in report.results} == {
        ("pass", 25, 0),
        ("fail", 11, 11),
    }


def test_the_cases_share_the_false_alarm_rate(tiger):
    def runs(count):
        beliefs = ["tiger-left"] * count
        options = {"model": tiger, "horizon": 1, "tolerance": 1, "budget": 1, "false_alarm": "2/25"}
        return statistical.run_planner(lambda *question: "listen", beliefs=beliefs, **options).results[0].runs

    assert [runs(1), runs(5), runs(6)] == [2, 3, 4]  # the least n with 5^n >= 25 * count


def test_too_few_runs_are_undecided_with_the_number_needed():
    report = statistical.run_planner(exact_planner, budget=1, max_runs=24)
    needed = make_rule(*RATES[0]).last_run
    assert (report.verdict, bool(report)) == ("undecided", False)
    assert {(result.runs, result.runs_to_pass, result.runs_needed) for result in report.results} == {(24, 25, needed)}
    with pytest.raises(AssertionError, match=f"needs up to {needed} runs, or 25 if no more miss"):
        statistical.assert_planner(exact_planner, budget=1, max_runs=0)
    statistical.assert_planner(exact_planner, budget=1, max_runs=25)


def test_a_sampler_between_the_two_rates_is_decided_at_the_last_run(tiger):
    answers = iter(["open-right", "open-right", "open-right", "listen"] * 100)
    options = {"model": tiger, "horizon": 1, "tolerance": 1, "beliefs": ["tiger-left"], "budget": 1}
    (result,) = statistical.run_planner(lambda *question: next(answers), **options).results
    rule = make_rule(F(1, 10), F(1, 2), F(1, 10**6), F(1, 10**6))
    assert (result.runs, result.misses, result.verdict) == (rule.last_run, rule.last_run // 4, "pass")


# Planted faults


@pytest.mark.parametrize(
    ("check", "sampler"),
    [
        (statistical.assert_planner, planner),
        (statistical.assert_estimator, estimator),
        (statistical.assert_filter, particle_filter),
    ],
)
def test_the_correct_twins_pass(check, sampler):
    check(sampler, budget=1000)


# For speed, a case that is passing stops as soon as one could have failed.
BRIEFLY = {"budget": 1000, "max_runs": 11}


@pytest.mark.parametrize(
    ("fault", "cases"),
    [
        ("shallow", {"in-time", "sign", "memory"}),
        ("deep", {"too-late"}),
        ("undiscounted", {"impatient"}),
        ("compounded", {"in-time"}),
        ("observation-state", {"sign"}),
        ("unweighted", {"sign", "memory"}),
        ("clairvoyant", {"fog"}),
        ("support", {"likely"}),
        ("likeliest", {"unsure"}),
        ("start", {"in-time", "sign", "memory", "likely", "unsure"}),
    ],
)
def test_faulty_planners_fail(fault, cases):
    assert failed(statistical.run_planner(partial(planner, fault=fault), **BRIEFLY)) == cases


@pytest.mark.parametrize(
    ("fault", "case"),
    [
        ("shallow", "just-reached"),
        ("deep", "out-of-reach"),
        ("undiscounted", "just-reached"),
        ("compounded", "just-reached"),
        ("first-discounted", "just-reached"),
        ("observation-state", "sign"),
        ("unweighted", "sign"),
    ],
)
def test_faulty_estimators_fail(fault, case):
    assert case in failed(statistical.run_estimator(partial(estimator, fault=fault), **BRIEFLY))


@pytest.mark.parametrize(
    ("fault", "case"),
    [
        ("unweighted", "weights"),
        ("observation-state", "weights"),
        ("transposed-observation", "weights"),
        ("transposed-transition", "two-actions"),
        ("forgetful", "memory"),
        ("weights-kept", "two-actions"),
        ("start", "one-step"),
    ],
)
def test_faulty_filters_fail(fault, case):
    assert case in failed(statistical.run_filter(partial(particle_filter, fault=fault), budget=10_000))


def test_a_planner_that_guesses_fails():
    def guess(model, belief, horizon, seed, budget):
        return random.Random(seed).choice(model.actions)

    assert len(failed(statistical.run_planner(guess, budget=1))) == 8


def test_the_suites_answers_are_those_worked_by_hand():
    g = F(9, 10)
    assert {case.name: list(case.q_values.values()) for case in suite.estimator_suite()} == {
        "in-time": [F(3, 4), 1],
        "too-late": [F(3, 4), 0],
        "impatient": [F(5, 4), 1],
        "sign": [F("0.35"), g * (F("0.45") * F("0.9") + F("0.55") * F("0.8"))],
        "memory": [F("0.35"), g * g],
        "fog": [F("0.5"), g * F("0.1")],
        "likely": [F("0.12"), F("-1.2"), F("-0.4")],
        "unsure": [F("-0.86"), F("-1.2"), F("-0.4")],
        "just-reached": [1, 1],
        "out-of-reach": [0, 0],
    }
    assert min(case.gap for case in suite.planner_suite()) == F(1, 4)
    for case in suite.filter_suite():
        weights = np.array(case.belief)
        for a, o in case.history:
            weights = weights @ np.array(case.model.T[a]) * np.array(case.model.O[a])[:, o]
        assert (case.bound.probability, case.posterior) == (sum(weights), tuple(weights / sum(weights)))


# The allowance for a filter


def test_the_particles_needed_follow_the_formula():
    bound = ParticleBound(1, F(1, 2), (F(1, 2), F(1, 2)))
    assert bound.particles_needed(F(1, 10), F(1, 10)) == 2 * F(11, 10) * F(6, 10) * 10 * 2 * 100 == 2640
    allowances = [bound.allowance(count, F(1, 10), F(1, 10)) for count in (10**6, 2640, 2639, 240, 100)]
    assert allowances == [F(1, 10), F(1, 10), F(101, 1000), F(1, 2), 1]


def test_the_bound_holds_for_every_outcome_of_a_small_filter():
    """One step of a rejection filter in two states. Of N particles, i are kept in the first and j in the second."""
    count = 40
    for first, second, error in product([F(1, 10), F(1, 2)], [F(1, 100), F(2, 5)], [F(2, 5), F(3, 5)]):
        exact = first / (first + second)
        chance = 0
        for i in range(count + 1):
            for j in range(count + 1 - i):
                if i + j == 0 or abs(F(i, i + j) - exact) > error:
                    powers = first**i, second**j, (1 - first - second) ** (count - i - j)
                    chance += comb(count, i) * comb(count - i, j) * prod(powers)
        # The bound is at least this chance exactly if it asks for at least these particles.
        assert ParticleBound(1, first + second, (exact, 1 - exact)).particles_needed(error, chance) > count


def test_a_filter_with_few_particles_is_never_failed_for_its_noise():
    report = statistical.run_filter(particle_filter, budget=3)
    assert report.verdict == "undecided"
    first = report.results[0]
    assert (first.allowance, first.misses_beyond_allowance, first.runs_needed) == (1, 0, None)
    assert f"needs {first.budget_needed:,} particles" in str(report)
    enough = statistical.run_filter(particle_filter, budget=first.budget_needed, max_runs=0)
    assert (enough.results[0].allowance, enough.results[0].budget_needed) == (F(1, 10), None)


def test_a_wide_allowance_does_not_help_a_faulty_filter_to_pass():
    unweighted = partial(particle_filter, fault="unweighted")
    assert statistical.run_filter(unweighted, budget=100).verdict == "undecided"
    assert statistical.run_filter(unweighted, budget=1000).verdict == "fail"


def test_a_filter_with_no_particles_left_misses():
    result = statistical.run_filter(lambda *question: None, budget=1000).results[0]
    assert (result.verdict, result.error, result.worst_miss.answer) == ("fail", None, "no particles")


# A user's own model


def test_clear_beliefs_are_chosen_so_that_no_one_action_passes(tiger):
    options = {"model": tiger, "horizon": 1, "tolerance": 2, "budget": 2000}
    report = statistical.run_planner(planner, **options)
    assert (report.verdict, report.weakness) == ("pass", None)
    assert {action for result in report.results for action in result.case.hits} == set(tiger.actions)
    assert not statistical.run_planner(lambda *question: "listen", **options)


def test_estimators_and_filters_on_a_users_model(tiger):
    options = {"model": tiger, "horizon": 1, "tolerance": 2, "budget": 20_000}
    statistical.assert_estimator(estimator, **options)
    assert statistical.run_estimator(lambda *question: estimator(*question) + 5, **options).verdict == "fail"
    statistical.assert_filter(particle_filter, model=tiger, budget=1000)
    assert failed(statistical.run_filter(partial(particle_filter, fault="unweighted"), model=tiger, budget=1000))


def test_an_error_of_exactly_the_tolerance_is_a_hit(tiger):
    def verdict(estimate):
        options = {"model": tiger, "horizon": 1, "tolerance": "1/2", "beliefs": [tiger.start], "budget": 1}
        return statistical.run_estimator(lambda *question: estimate, **options).verdict

    assert [verdict(-0.5), verdict(np.nextafter(-0.5, 0)), verdict(F(-3, 2))] == ["pass", "fail", "pass"]


def test_a_filter_may_answer_with_a_dict(tiger):
    options = {"model": tiger, "histories": [[("listen", "hear-left")]], "budget": 10_000}
    statistical.assert_filter(lambda *question: {"tiger-right": 0.15, 0: 0.85}, **options)


def test_a_weak_test_says_so(tiger):
    options = {"model": tiger, "horizon": 1, "beliefs": [tiger.start], "tolerance": 1, "budget": 1, "max_runs": 0}
    assert "always answers listen passes" in str(statistical.run_planner(planner, **options))
    assert "always answers -1 passes" in str(statistical.run_estimator(estimator, **options))
    blind = statistical.run_filter(particle_filter, model=tiger, histories=[[(1, 0)]], budget=1, max_runs=0)
    assert blind.weakness == "a filter that ignores the observations passes these cases"


def test_first_sights_and_actions_that_are_not_offered():
    model = ep.POMDP(
        states=["a", "b"],
        actions=["x", "y", "z"],
        observations=["a", "b"],
        transition="identity",
        observation="identity",
        reward={"x": {"a": 1}, "y": {"b": 1}},
        discount=1,
        seen={"a": "a", "b": "b"},
        offered={"a": ["x", "y"]},
    )
    options = {"model": model, "horizon": 2, "tolerance": 0, "budget": 1}
    statistical.assert_planner(exact_planner, **options)
    assert "action z is not offered" in str(statistical.run_planner(lambda *question: "z", **options))
    with pytest.warns(UserWarning, match="the test is weak: a filter that ignores"):
        statistical.assert_filter(lambda model, belief, *rest: belief, model=model, budget=1)
    with pytest.raises(InputError, match="seen before the first step"):
        statistical.run_planner(exact_planner, beliefs=[model.start], **options)


# Reports, seeds and bad input


def test_a_run_is_reproducible_from_its_seed():
    def seeds(seed):
        given = []
        statistical.run_planner(lambda *question: given.append(question[3]) or 0, budget=1, seed=seed, max_runs=5)
        return given

    assert seeds(3) == seeds(3)
    assert len({*seeds(3), *seeds(4)}) == 80
    assert all(0 <= seed < 2**31 for seed in seeds(10**5000))


def test_the_report_names_a_miss_that_can_be_run_again():
    sampler = partial(estimator, fault="unweighted")
    report = statistical.run_estimator(sampler, **BRIEFLY)
    result = next(result for result in report.results if result.verdict == "fail")
    case, miss = result.case, result.worst_miss
    assert abs(F(case.ask(sampler, miss.seed, 1000)) - case.value) == miss.error
    assert f"With seed {miss.seed} it answered {miss.answer}" in str(report)
    data = json.loads(json.dumps(report.to_json()))
    assert (data["verdict"], data["false_alarm"], data["miss_rate"]) == ("fail", "1/1000000", "1/10")
    assert (data["cases"][3]["value"], data["cases"][3]["worst_miss"]["seed"]) == ("1521/2000", miss.seed)


@pytest.mark.parametrize(
    ("run", "answer", "message"),
    [
        (statistical.run_planner, "fly", "unknown action 'fly'"),
        (statistical.run_planner, 7, "there is no action 7"),
        (statistical.run_planner, None, "unknown action None"),
        (statistical.run_planner, True, "True is a truth value"),
        (statistical.run_estimator, float("nan"), "nan is not a finite number"),
        (statistical.run_estimator, np.True_, "True is a truth value"),
        (statistical.run_estimator, [1.0, 2.0], "is not a rational number"),
        (statistical.run_filter, [0.5, 0.5], "the belief has 2 entries, but there are 3 states"),
        (statistical.run_filter, [1, 1, 1], "must be probabilities that sum to 1"),
        (statistical.run_filter, [1.5, -0.5, 0], "must be probabilities that sum to 1"),
        (statistical.run_filter, [float("nan")] * 3, "nan is not a finite number"),
        (statistical.run_filter, {"south": 1}, "unknown state 'south'"),
        (statistical.run_filter, {"north": 0, 0: 1}, "a state is listed twice"),
    ],
)
def test_an_invalid_answer_fails_at_once(run, answer, message):
    report = run(lambda *question: answer, budget=10)
    assert {(result.verdict, result.runs) for result in report.results} == {("fail", 1)}
    assert message in report.results[0].error
    json.dumps(report.to_json())


def test_an_exception_fails_with_its_seed():
    with pytest.raises(AssertionError, match=r"with seed \d+ it raised ZeroDivisionError"):
        statistical.assert_planner(lambda *question: 1 / 0, budget=1)


TIGER = {"model": ep.examples.tiger()}


@pytest.mark.parametrize(
    ("run", "options", "message"),
    [
        (statistical.run_planner, {"budget": 0}, "the budget must be at least 1"),
        (statistical.run_planner, {"seed": 0.5}, "the seed must be a whole number"),
        (statistical.run_planner, {"max_runs": -1}, "max_runs must be a whole number"),
        (statistical.run_planner, {"false_alarm": 0}, "false_alarm must be more than 0"),
        (statistical.run_planner, {"false_pass": None}, "false_pass: None is not a rational"),
        (statistical.run_planner, {"miss_rate": 0.5}, "must be less than faulty_miss_rate"),
        (statistical.run_planner, {"miss_rate": 0.49}, "more than 4,096 runs"),
        (statistical.run_planner, {"repeats": 5}, "unknown option repeats"),
        (statistical.run_planner, {"tolerance": 9}, "tolerance= is for a test on your own model"),
        (statistical.run_planner, {"model": "tiger.POMDP"}, "expected a POMDP"),
        (statistical.run_planner, TIGER, "needs a horizon"),
        (statistical.run_planner, TIGER | {"horizon": 1}, "needs a tolerance"),
        (statistical.run_planner, TIGER | {"horizon": 1, "tolerance": 200}, "no planner could miss"),
        (statistical.run_estimator, TIGER | {"horizon": 1, "tolerance": 1, "beliefs": []}, "one or more"),
        (statistical.run_filter, TIGER | {"tolerance": 1}, "less than 1"),
        (statistical.run_filter, TIGER | {"histories": [("listen", "hear-left")]}, "(action, observation) pairs"),
    ],
)
def test_bad_options_are_refused(run, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        run(planner, **({"budget": 1} | options))


def test_what_is_not_a_function_is_refused():
    with pytest.raises(InputError, match="must be a function of"):
        statistical.run_planner("pomcp", budget=1)


def test_the_exact_answers_have_a_time_limit(tiger):
    with pytest.raises(TimeLimitError):
        statistical.run_planner(planner, model=tiger, horizon=9, tolerance=1, budget=1, time_limit=0)


# pomdp_py


@pytest.fixture
def planners(monkeypatch):
    pytest.importorskip("pomdp_py")
    monkeypatch.syspath_prepend(ROOT / "tests" / "benchmarks")
    import planners

    return planners


@pytest.mark.end_to_end
@pytest.mark.parametrize("name", ["po_uct", "pomcp"])
def test_pomdp_pys_planners_pass(planners, name):
    statistical.assert_planner(getattr(planners, name), budget=500)


@pytest.mark.end_to_end
def test_pomdp_pys_tree_counts_one_reward_more_than_max_depth(planners):
    assert failed(statistical.run_planner(planners.po_uct_one_deeper, budget=300, max_runs=11)) == {"too-late"}


@pytest.mark.end_to_end
def test_pomdp_pys_filter_passes(planners):
    statistical.assert_filter(planners.rejection_filter, budget=1000)


@pytest.mark.end_to_end
def test_the_bridge_gives_the_same_samples_in_every_process(planners):
    program = "import planners, exactpomdp as ep; print(planners.root_value(ep.examples.tiger(), [.5, .5], 3, 1, 99))"
    printed = set()
    for hash_seed in "12":
        paths = os.pathsep.join([str(ROOT), str(ROOT / "tests" / "benchmarks")])
        environment = os.environ | {"PYTHONHASHSEED": hash_seed, "PYTHONPATH": paths}
        printed.add(subprocess.check_output([sys.executable, "-c", program], env=environment))
    assert len(printed) == 1


def test_no_seed_repeats_within_a_case():
    """Among this many hashes of 31 bits, some would."""
    assert len(set(islice(run_seeds(0, "sign"), 200_000))) == 200_000


def test_an_array_with_no_axes_is_its_one_entry():
    planning, estimating = suite.planner_suite()[0], suite.estimator_suite()[0]
    assert planning.read(np.array(1)) == planning.read(1)
    assert estimating.read(np.array(0.5)) == estimating.read(0.5)
    with pytest.raises(InputError, match="truth value"):
        planning.read(np.array(True))
