import itertools
import json
import os
import random
import subprocess
from dataclasses import replace
from fractions import Fraction as F
from functools import partial

import float_solver
import numpy as np
import planted
import pytest
from helpers import INPUTS, with_rewards

import exactpomdp as ep
from exactpomdp import testing

SUITE = {case.model_name: case.model for case in testing.cases()}
DRIFT = ep.POMDP(
    states=2,
    actions=3,
    observations=2,
    discount=0.9,
    transition=[[[0.6, 0.4]] * 2, [[0.6, 0.4]] * 2, "identity"],
    observation=["uniform", "uniform", [[0.75, 0.25], [0.35, 0.65]]],
    reward=[[4, -9], [-14, 6], [-0.5, -0.5]],
)
LOSING = with_rewards(ep.examples.tiger(discount="1/2"), [[-3, -3], [-20, -1], [-1, -20]])

# With no limit, no result depends on the speed of the machine.
verify = partial(ep.verify, time_limit=None, cause_time=3600)


def kinds(report):
    return [cause.kind for cause in report.causes]


def pointers(report):
    return [(lead.kind, lead.table, lead.actions, lead.states) for lead in report.leads]


def on_a_grid(horizon, transposed=False):
    """Keeps only the vectors that win at one of 101 beliefs."""
    transition, sensor, reward, discount, _ = testing.to_arrays(DRIFT)
    sensor = sensor.transpose(0, 2, 1) if transposed else sensor
    vectors, grid = np.zeros((1, 2)), np.array([[p, 1 - p] for p in np.linspace(0, 1, 101)])
    for _ in range(horizon):
        candidates = []
        for a in range(3):
            for u, v in itertools.product(vectors, vectors):
                candidates.append(reward[a] + discount * transition[a] @ (sensor[a][:, 0] * u + sensor[a][:, 1] * v))
        vectors = np.array(candidates)[np.unique((grid @ np.array(candidates).T).argmax(axis=1))]
    return vectors


# One fault


def test_the_first_reward_is_discounted_too():
    report = verify(DRIFT, 0.9 * np.array(DRIFT.r, float), 1)
    assert report.causes == (("discount", "the first reward is discounted too"),)


def test_pruning_on_a_grid_at_every_stage():
    report = verify(DRIFT, on_a_grid(16), 16)
    assert (kinds(report), "1/100 apart" in report.causes[0].message) == (["missing-vectors"], True)


def test_a_final_state_that_starts_the_run_again():
    meant, exported = ep.load(INPUTS / "terminal-meant.POMDP"), ep.load(INPUTS / "terminal-exported.POMDP")
    output = float_solver.solve(exported, 4)
    message = "the final state cracked goes on paying: the run starts again"
    assert (verify(meant, output, 4).causes, verify(exported, output, 4).passed) == ((("final-state", message),), True)


def test_a_declared_final_state_that_keeps_its_rewards():
    model = ep.loads((INPUTS / "terminal-meant.POMDP").read_text() + "R: * : * : cracked : * -4")
    report = verify(model.with_final(["cracked"]), float_solver.solve(model, 3), 3)
    assert (kinds(report)[0], "apply there too" in report.causes[0].message) == ("final-state", True)


def test_zeros_in_a_matrix_that_replace_nothing():
    model = ep.load(INPUTS / "rzero.POMDP")
    report = verify(model, [[-1.75, -1.75]], 3)
    assert report.causes == (("reward-zeros", "zeros in an R matrix do not replace earlier values"),)
    assert kinds(verify(model, [[-2, -2]])) == ["reward-zeros"]


def test_a_zero_outside_a_matrix_is_told_apart():
    model = ep.loads((INPUTS / "rzero.POMDP").read_text() + "R: 0 : 1 : * : * 0")
    messages = [verify(model, [vector], 1).causes[-1].message for vector in ([-1, 0], [-1, -1])]
    assert messages == [f"zeros in {place} do not replace earlier values" for place in ("an R matrix", "R")]


@pytest.mark.skipif(
    "EXACTPOMDP_POMDP_SOLVE" not in os.environ, reason="EXACTPOMDP_POMDP_SOLVE does not name pomdp-solve"
)
def test_pomdp_solve_skips_zeros_in_a_matrix(tmp_path):
    path = INPUTS / "rzero.POMDP"
    command = [os.environ["EXACTPOMDP_POMDP_SOLVE"], "-pomdp", path, "-horizon", "3", "-o", "out"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert kinds(verify(ep.load(path), next(tmp_path.glob("out*.alpha")), 3)) == ["reward-zeros"]


def test_a_lower_bound_that_starts_too_high():
    assert kinds(verify(LOSING, float_solver.solve(LOSING, 3), claim="lower")) == ["initial-values"]
    assert kinds(verify(LOSING, float_solver.solve(LOSING, 3))) == ["horizon"]


def test_a_point_based_bound_that_starts_too_high():
    model = with_rewards(LOSING, [[-3, -3], [-20, 5], [-1, -20]])
    vectors, actions = float_solver.point_based(model, np.array([[0.5, 0.5], [0.1, 0.9], [0.9, 0.1]]), 12)
    assert kinds(verify(model, (vectors, actions), claim="lower")) == ["initial-values"]
    assert kinds(verify(model, (vectors + 0.01, actions), claim="lower")) == []


def test_terminal_values_that_are_left_out(tiger):
    assert kinds(verify(tiger, ep.solve(tiger, 2).vectors, 2, terminal=[3, 5])) == ["initial-values"]


# Two faults


@pytest.mark.parametrize(("horizon", "lost"), [(2, []), (12, ["missing-vectors"])])
def test_a_transposed_table_with_pruning_on_a_grid(horizon, lost):
    assert kinds(verify(DRIFT, on_a_grid(horizon, transposed=True), horizon)) == ["transposed-observation", *lost]


def test_values_are_diagnosed_apart_from_labels():
    vectors, _ = float_solver.solve(DRIFT, 3)
    assert verify(DRIFT, vectors, 4, actions=[0] * len(vectors)).causes == (
        ("horizon", "the output is the answer for horizon 3"),
        ("wrong-action", "also, every vector is labelled 0"),
    )


def test_labels_are_no_fault_in_an_upper_bound():
    vectors, _ = float_solver.solve(DRIFT, 2)
    assert kinds(verify(DRIFT, vectors, 3, actions=[0] * len(vectors), claim="upper")) == ["horizon"]


def test_q_values_of_another_horizon_in_another_order():
    solution = ep.solve(DRIFT, 2)
    report = verify(DRIFT, lambda belief: list(solution.q_values(belief).values())[::-1], 3)
    assert (kinds(report), report.causes[1].message[-7:]) == (["horizon", "wrong-action"], "2, 1, 0")


def test_three_faults():
    output = float_solver.solve(DRIFT, 5, ["other-discount", "grid", "wrong-action"], parts=5)
    assert kinds(verify(DRIFT, output, 5)) == ["discount", "missing-vectors", "wrong-action"]


# No name by chance


def test_a_wrong_table_is_not_blamed_on_missing_vectors(tiger):
    report = verify(tiger, ep.solve(ep.examples.tiger(accuracy="1/2"), 3), 3)
    assert (report.causes, report.missing_vectors) == ((), ())
    assert ("table", "O", ("listen",), ()) in pointers(report)


def test_a_wrong_table_is_shown_beside_missing_vectors_if_both_give_the_output(tiger):
    report = verify(tiger, ep.solve(ep.examples.tiger(accuracy="1/2"), 2), 2)
    assert (kinds(report), pointers(report)) == (["missing-vectors"], [("table", "O", ("listen",), ())])


def test_a_wide_tolerance_lets_no_cause_fit_by_chance():
    vectors = np.array(ep.solve(DRIFT, 6).vectors, float)
    for shift in (-0.3, 0.3):
        assert verify(DRIFT, vectors + shift, 6, tolerance=0.25).causes == ()


def test_a_small_error_at_a_long_horizon_is_no_lost_vector():
    vectors = on_a_grid(9)
    vectors -= np.random.default_rng(0).uniform(0, 1e-4, vectors.shape)
    assert verify(DRIFT, vectors, 9).causes == ()


@pytest.mark.parametrize(("value", "order"), [("1.875", ["horizon", "discount"]), ("1.87", ["discount", "horizon"])])
def test_the_closest_fit_comes_first(value, order):
    tables = {"transition": "identity", "observation": "identity", "reward": 1}
    model = ep.POMDP(states=1, actions=1, observations=1, discount="0.875", **tables)
    # Two steps are worth 1.875, and three at the discount 0.56 are worth 1.8736.
    assert kinds(verify(model, [[F(value)]], 3, tolerance="0.006")) == order


def test_a_policy_is_asked_again_where_a_suspect_changes_action():
    def causes_for(threshold):
        def act(belief):
            return "open-right" if belief[0] > threshold else "open-left" if belief[1] > threshold else "listen"

        return kinds(verify(ep.examples.tiger(), act, 3))

    # At horizon 1 a door is opened from 0.9. The beliefs that test horizon 3 cannot tell that from 0.901.
    assert ("horizon" in causes_for(0.9), causes_for(0.901)) == (True, [])


def test_no_cause_is_named_for_a_list_of_actions_that_fits_several(tiger):
    beliefs = [[p, 1 - p] for p in (0, 0.01, 0.02, 0.3, 0.4, 0.5, 0.6, 0.92, 0.99, 1)]
    actions = [ep.solve(tiger, 1).best_actions(belief)[0] for belief in beliefs]
    report = verify(tiger, actions, 3, beliefs=beliefs)
    assert (report.causes, "fit several mistakes" in str(report)) == ((), True)


# Where to look


def test_a_changed_reward_is_found(tiger):
    copy = with_rewards(tiger, [[-1, -1], [-100, 10], [10, -90]])
    report = verify(tiger, ep.solve(copy, 1), 1)
    assert pointers(report) == [
        ("values", None, (), ()),
        ("table", "R", ("open-right",), ("tiger-right",)),
        ("actions", None, ("open-right",), ()),
        ("states", None, (), ()),
        ("states", None, (), ("tiger-right",)),
        ("horizon", "R", (), ()),
    ]
    message = "Nearly all of the error goes if R for action open-right and state tiger-right is about -90."
    expected = {"kind": "table", "message": message, "table": "R", "actions": ["open-right"], "states": ["tiger-right"]}
    assert (json.loads(json.dumps(report.to_json()))["leads"][1], f"    {message}\n" in str(report)) == (expected, True)


@pytest.mark.parametrize("table", "TO")
def test_a_changed_probability_is_found(table):
    copy, row = planted.with_changed_entry(random.Random(4), SUITE["two-by-two"], table)
    report = verify(SUITE["two-by-two"], float_solver.solve(copy, 3), 3)
    assert (report.causes, ("table", *row) in pointers(report)) == ((), True)


@pytest.mark.parametrize(("factor", "shift", "ending"), [(1, 7, "plus 7."), (3, 0, "times 3.")])
def test_one_shift_or_factor_is_found(tiger, factor, shift, ending):
    report = verify(tiger, [[factor * x + shift for x in vector] for vector in ep.solve(tiger, 2).vectors], 2)
    assert report.leads[1].message.endswith(ending)


def test_vectors_by_action_pass_with_no_leads():
    report = verify(DRIFT, {a: [list(DRIFT.r[a])] for a in range(3)}, 1)
    assert (report.passed, report.leads) == (True, ())


def test_a_q_value_of_minus_infinity_points_to_its_action():
    rewards = np.array(DRIFT.r, float)
    report = verify(DRIFT, lambda belief: [rewards[0] @ belief, rewards[1] @ belief, -np.inf], 1)
    assert (report.verdict, report.causes, ("actions", None, ("2",), ()) in pointers(report)) == ("fail", (), True)


def test_a_wrong_q_value_that_is_never_best_leaves_the_values_right(tiger):
    rewards = np.array(tiger.r, float)
    report = verify(tiger, lambda belief: [q if q > -50 else -200.0 for q in rewards @ belief], 1)
    assert pointers(report) == [("labels", None, (), ()), ("actions", None, ("open-left", "open-right"), ())]


def test_a_policys_commonest_mistake(tiger):
    report = verify(tiger, ["open-left"] * 2, 2, beliefs=[[0.5, 0.5], [0.4, 0.6]])
    assert pointers(report) == [("actions", None, ("open-left", "listen"), ()), ("policy", None, (), ())]


# Limits


@pytest.mark.parametrize("cause_time", [0.002, 0.02, 0.3, 1])
def test_the_search_keeps_to_its_time_and_changes_no_finding(ticking_clock, cause_time):
    output = float_solver.solve(DRIFT, 3, ["transposed-observation", "grid"], parts=2)[0] + 0.01
    now = ep.clock.time.monotonic
    first, plain, second = now(), ep.verify(DRIFT, output, 3, time_limit=None, cause_time=0), now()
    report, third = ep.verify(DRIFT, output, 3, time_limit=None, cause_time=cause_time), now()
    assert replace(report, leads=(), notes=()) == plain
    assert report.notes == ("Not every likely cause could be tested in the time allowed.",)
    assert (third - second) - (second - first) <= cause_time + 0.05  # each look at this clock takes 0.001


def test_numbers_too_large_for_floats_lose_no_verdict(tiger):
    for size in (10**200, 10**400):
        assert verify(tiger, [[size, -size], [0, 1]], 2).verdict == "fail"


# Sweeps


@pytest.mark.end_to_end
@pytest.mark.parametrize("group", planted.GROUPS)
def test_planted_faults_are_named_and_no_others(group):
    outcomes = planted.tally(group, seeds=[0])
    assert set(outcomes) - {"right, and the row found", "twin only"} == {"right"}
