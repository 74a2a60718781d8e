"""The suite's mid-sized cases. The independent sources are the float solver below, and figures that SARSOP printed."""

import json
import os
import sys
from fractions import Fraction
from functools import cache
from heapq import heappop, heappush
from itertools import count

import numpy as np
import pytest
from scipy.sparse import csr_array

import exactpomdp as ep
from exactpomdp import testing
from exactpomdp.testing import conformance, programs, suite
from exactpomdp.testing.at_start import options_at_start
from exactpomdp.verification import settling

CASES = testing.cases("mid-sized")
CORRIDOR, WORKSHOP, BURROWS = CASES
SARSOP = os.environ.get("EXACTPOMDP_SARSOP")
# The lower and upper bounds on the last line of `pomdpsol MODEL`, at commit d914110.
SARSOP_PRINTED = {"corridor": (3.86912, 3.8701), "workshop": (7.69267, 7.69367), "burrows": (1.65759, 1.65759)}
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


@pytest.fixture(autouse=True)
def no_wait_for_the_exact_solver(monkeypatch):
    """It cannot finish these models, so its turn only costs time."""
    monkeypatch.setattr(settling, "_SHORT_TURN", 0.01)


@pytest.fixture
def corridor_only(monkeypatch):
    for module in conformance, programs:
        monkeypatch.setattr(module, "cases", lambda only=None: [CORRIDOR] if only == "mid-sized" else suite.cases(only))


def likeliest_beliefs(steps, start, vectors, actions):
    """Those met by following the vectors. A step with another action counts as less likely."""
    met, order = {}, count()
    waiting = [(-1.0, next(order), start)]
    while waiting and len(met) < 150:
        priority, _, belief = heappop(waiting)
        if (key := belief.round(3).tobytes()) in met:
            continue
        met[key] = belief
        after, chosen = belief @ steps, actions[(vectors @ belief).argmax()]
        chances = after.sum(axis=2)
        for a, o in zip(*np.nonzero(chances)):
            share = chances[a, o] * (1 if a == chosen else 0.02)
            heappush(waiting, (priority * share, next(order), after[a, o] / chances[a, o]))
    return list(met.values())


@cache
def point_based(model, rounds=20, fault=None):
    """Point-based value iteration from below. Returns (vectors, actions)."""
    transition, sensor, reward, discount, start = testing.to_arrays(model)
    axes = "ast,aso->aost" if fault == "observation-state" else "ast,ato->aost"
    steps = discount * np.einsum(axes, transition, sensor)
    # Sparse products start no threads, which are very slow on a busy machine.
    branches = [(a, csr_array(steps[a, o])) for a, o in zip(*np.nonzero(steps.any(axis=(2, 3))))]
    beliefs = np.eye(len(start))
    vectors, actions = np.full((1, len(start)), reward.min() / (1 - discount)), np.zeros(1, int)
    for _ in range(rounds):
        met = np.vstack([beliefs, likeliest_beliefs(steps, start, vectors, actions)])
        beliefs = met[np.unique(met.round(3), axis=0, return_index=True)[1]]
        points = csr_array(beliefs)
        for _ in range(6):
            backed_up = np.repeat(reward[:, None], len(beliefs), axis=1)
            for a, step in branches:
                shares = step @ vectors.T
                backed_up[a] += shares.T[(points @ shares).argmax(axis=1)]
            best = (backed_up * beliefs).sum(axis=2).argmax(axis=0)
            vectors = np.vstack([vectors, backed_up[best, np.arange(len(beliefs))]])
            kept = np.unique((points @ vectors.T).argmax(axis=1))
            vectors, actions = vectors[kept], np.concatenate([actions, best])[kept]
    return vectors, actions


def correct(model, horizon):
    if model is BURROWS.model:  # the solver above would take seconds
        return list(BURROWS.proved_bounds.node_vectors)
    return point_based(model)


def lifted(model, horizon):
    vectors, actions = point_based(model)
    return vectors + 0.002, actions


def unconverged(model, horizon):
    return point_based(model, rounds=3)


def faulty(model, horizon):
    return point_based(model, fault="observation-state")


def value_function(model, horizon):
    return lambda belief: (point_based(model)[0] @ belief).max() - 1e-4


def run(solver, **options):
    return testing.run_suite(solver, only="mid-sized", cause_time=0, **options)


@each_case
def test_the_models_are_mid_sized_and_their_numbers_short(case):
    model = case.model
    assert (20 <= len(model.states) <= 200, model.values, case.horizon) == (True, "reward", None)
    assert not model.adjustments
    for table in model.transition_rows, model.observation_rows:
        assert all(100 % p.denominator == 0 for rows in table for row in rows for _, p in row)
    with pytest.raises(ep.InputError, match="too large to solve exactly"):
        _ = case.solution


@each_case
def test_each_interval_is_proved_afresh(case):
    proved = case.proved_bounds
    assert proved.width <= suite.PROOF_GAP
    assert case.interval.lower <= proved.lower <= proved.upper <= case.interval.upper


@each_case
def test_each_interval_agrees_with_other_solvers_and_is_far_from_the_easy_bounds(case):
    lower, upper = case.interval
    transition, _, reward, discount, start = testing.to_arrays(case.model)
    blind = qmdp = np.zeros(reward.shape)
    for _ in range(200):
        blind = reward + discount * np.einsum("ast,at->as", transition, blind)
        qmdp = reward + discount * transition @ qmdp.max(axis=0)
    assert (blind @ start).max() + 0.5 < lower < upper < (qmdp @ start).max() - 0.5
    if case is not BURROWS:
        assert lower - 5e-4 < (point_based(case.model)[0] @ start).max() < upper
    printed_lower, printed_upper = SARSOP_PRINTED[case.model_name]
    assert lower <= printed_lower <= upper and lower <= printed_upper


def test_a_correct_solver_passes():
    report = run(correct)
    assert report.passed, report
    assert {(result.report.scope, result.report.claim) for result in report.results} == {("start", "lower")}
    assert all(float(error) <= 1e-3 for result in report.results for error in result.row()[2:4])
    assert str(report).endswith("PASS: 3 of 3 cases passed. The 25 small cases were not run.")
    assert (report.to_json()["not_run"], report.to_json()["mid_sized_not_run"]) == (25, 0)


@pytest.mark.parametrize(("solver", "finding"), [(lifted, "sound"), (unconverged, "converged"), (faulty, None)])
def test_a_wrong_solver_fails(corridor_only, solver, finding):
    (result,) = run(solver).results
    assert (result.verdict, result.error) == ("fail", None)
    assert finding is None or getattr(result.report.at_start, finding) == "fail"


def test_a_function_is_asked_at_the_start_belief_only(corridor_only):
    (result,) = run(value_function).results
    assert (result.verdict, result.report.belief_count) == ("pass", 1)


VECTORS, GAP = [[0.0] * 24], Fraction(1, 1000)


@pytest.mark.parametrize(
    ("output", "given", "expected"),
    [
        (VECTORS, {}, {"scope": "start", "gap": GAP}),
        ({"walk": VECTORS}, {"claim": None}, {"scope": "start", "gap": GAP, "claim": None}),
        ("a.policy", {"gap": 0}, {"scope": "start", "gap": 0}),
        (VECTORS, {"claim": "upper"}, {"scope": "start", "claim": "upper"}),
        (VECTORS, {"scope": "simplex", "tolerance": 1}, {"scope": "simplex", "gap": GAP, "tolerance": 1}),
        ("a.pg", {}, {"tolerance": GAP}),
        (ep.PlanGraph(CORRIDOR.model, [(0, (0, 0, 0))]), {"tolerance": 0}, {"tolerance": 0}),
        ({"c0": 1.0}, {}, {"tolerance": GAP}),
        (max, {"beliefs": ["c0"]}, {"beliefs": ["c0"], "tolerance": GAP}),
    ],
)
def test_the_users_terms_come_first(output, given, expected):
    assert options_at_start(CORRIDOR.model, output, given) == expected


def test_the_usual_runs_leave_them_out_and_say_so():
    assert [len(testing.cases(only)) for only in (None, "finite", "infinite")] == [25, 18, 7]
    report = testing.SuiteReport(tuple(testing.CaseResult(case, error="skipped") for case in testing.cases()))
    assert str(report).endswith(
        'The 3 mid-sized cases, for point-based solvers, were not run: pass only="mid-sized" or --only mid-sized.'
    )
    assert (report.to_json()["not_run"], report.to_json()["mid_sized_not_run"]) == (0, 3)


def test_a_program_with_no_horizon_gets_them_when_asked(cli, corridor_only, tmp_path):
    """Its value of 0 is a true lower bound, but far from the optimum."""
    (tmp_path / "zero.json").write_text(json.dumps(VECTORS))
    copy = "import shutil, sys; shutil.copy(*sys.argv[2:])"
    command = "--", sys.executable, "-c", copy, "{model}", "zero.json", "{output}"
    result = cli("conform", "--only", "mid-sized", "--gap", 4, "--json", *command)
    assert [(case["name"], case["verdict"]) for case in result.json["cases"]] == [("corridor-infinite", "pass")]


def test_the_export_proves_each_interval(tmp_path):
    testing.export_suite(tmp_path)
    index = json.loads((tmp_path / "suite.json").read_text())
    assert (index["version"], ["answer" in entry for entry in index["cases"]]) == (1, [True] * 25)
    for case, entry in zip(CASES, index["mid_sized_cases"], strict=True):
        assert (Fraction(entry["lower"]), Fraction(entry["upper"])) == case.interval
        path = tmp_path / entry["certificate"]
        assert ep.checker.check(path, ep.load(tmp_path / entry["file"])).passed
        lower, upper = (Fraction(claim["value"]) for claim in json.loads(path.read_text())["claims"])
        assert case.interval.lower <= lower <= upper <= case.interval.upper
    (tmp_path / CORRIDOR.model_file).write_text("mine")
    with pytest.raises(ep.InputError, match="not from an earlier export"):
        testing.export_suite(tmp_path)


def test_an_export_claims_no_more_than_was_proved(tmp_path, monkeypatch):
    monkeypatch.setattr(suite, "PROOF_GAP", Fraction(1000))
    case = testing.Case(CORRIDOR.model_name, None, CORRIDOR.interval)
    entry = suite._export_case(tmp_path, case, force=False)
    assert (Fraction(entry["lower"]), Fraction(entry["upper"])) == case.proved_bounds.interval != case.interval


@pytest.mark.skipif(not SARSOP, reason="EXACTPOMDP_SARSOP does not name SARSOP's pomdpsol")
def test_sarsop_passes():
    report = testing.run_program([SARSOP, "{model}", "--output", "{output}.policy"], only="mid-sized", timeout=300)
    assert report.passed, report
