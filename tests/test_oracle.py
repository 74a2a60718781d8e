import json
import os
import sys
import unittest
from functools import cache, partial

import float_solver
import pytest
from float_solver import KINDS
from hypothesis import given, settings

import exactpomdp as ep
from exactpomdp import testing
from exactpomdp.testing import strategies


def test_a_correct_float_solver_passes_every_case():
    report = testing.run_suite(float_solver.solve)
    assert (report.passed, len(report.results)) == (True, len(testing.cases()))


@pytest.mark.end_to_end
@pytest.mark.parametrize("fault", [fault for fault in KINDS if fault != "reward-zeros"])  # no case has an R matrix
def test_each_fault_fails_the_suite_and_is_named(fault):
    solver = cache(partial(float_solver.solve, fault=fault))
    report = testing.run_suite(solver, only="finite", cause_time=60)
    assert not report.passed
    assert report.causes[0] == KINDS[fault]
    for result in report.failures:
        named = {cause.kind for cause in result.report.causes}
        assert KINDS[fault] in named or fault == "missing-vectors", result.case.name
        # Any other cause must truly reproduce the output: the solver with that fault must give the same function.
        given = solver(result.case.model, result.case.horizon)[0]
        for other in named - {KINDS[fault]}:
            assert other in ("missing-vectors",) or same_function(given, result.case, other), (result.case.name, other)


def same_function(vectors, case, fault):
    other = float_solver.solve(case.model, case.horizon, fault)[0]
    return max(ep.largest_gap(vectors, other).amount, ep.largest_gap(other, vectors).amount) < 1e-5


@pytest.mark.parametrize("fault", ["observation-state", "other-discount", "transposed-observation", "state-order"])
def test_faults_are_named_at_an_infinite_horizon(fault):
    model = next(case.model for case in testing.cases() if case.model_name == "two-by-two")
    vectors = float_solver.solve(model, None if fault != "other-discount" else 120, fault)
    assert [cause.kind for cause in ep.verify(model, vectors, cause_time=60).causes] == [KINDS[fault]]


def test_a_final_state_that_goes_on_paying_is_caught():
    report = testing.run_suite(partial(float_solver.solve, fault="terminal-pays"), only="finite")
    assert ([result.case.name for result in report.failures], report.causes) == (["absorbing-h4"], ("final-state",))


def test_an_exception_or_nonsense_fails_one_case():
    def solver(model, horizon):
        if len(model.observations) == 1:
            raise IndexError("one observation")
        return "nonsense" if model.values == "cost" else ep.solve(model, horizon)

    errors = {r.case.name: r.error for r in testing.run_suite(solver, only="finite").failures}
    assert errors.pop("one-observation-h3") == "raised IndexError: one observation"
    assert list(errors) == ["costs-h3"]


@pytest.mark.parametrize("case", testing.cases(), ids=lambda case: case.name)
def test_the_suites_answers_are_exact_and_its_numbers_short(case):
    assert case.solution.status == "optimal"
    assert ep.checker.check(ep.certificate(case.solution), case.model).passed
    assert not case.model.adjustments
    assert all(
        100 % p.denominator == 0 for table in (case.model.T, case.model.O) for m in table for row in m for p in row
    )


def test_the_suite_exports(tmp_path):
    testing.export_suite(tmp_path / "suite")
    entries = json.loads((tmp_path / "suite" / "suite.json").read_text())["cases"]
    assert len(entries) == len(testing.cases())
    for entry in (entry for entry in entries if entry["horizon"]):
        model = ep.load(tmp_path / "suite" / entry["file"])
        assert entry["answer"]["value"] == str(ep.value(model, horizon=entry["horizon"]).value)


@pytest.mark.parametrize(
    ("name", "right", "wrong", "options", "message"),
    [
        ("value", [2.72], [2.7], {"horizon": 3}, "too low by 0.02"),
        (
            "q_values",
            [{"open-left": -45, "open-right": -45, "listen": -1}],
            [[-1, -45, -44]],
            {"horizon": 1},
            "Q-value of open-right",
        ),
        ("action", [0], [1], {"horizon": 1}, "too low by 44"),
        ("belief_update", [[0.5, 0.5], 0, 0, [0.85, 0.15]], [[0.5, 0.5], 0, 0, [0.15, 0.85]], {}, "off by 0.7"),
        (
            "backup",
            [[[1 / 3] * 2], [[-100 + 1 / 3, 10 + 1 / 3], [-2 / 3] * 2, [10 + 1 / 3, -100 + 1 / 3]]],
            [[[1, 1]], [[-1, -1]]],
            {},
            "FAIL",
        ),
        (
            "solution",
            [[[-100, 10], [-1, -1], [10, -100]]],
            [[[-100, 10], [10, -100]]],
            {"horizon": 1},
            "missing-vectors",
        ),
    ],
)
def test_each_assertion_passes_and_fails(tiger, name, right, wrong, options, message):
    assertion = getattr(testing, f"assert_{name}")
    assertion(tiger, *right, **options)
    with unittest.TestCase().assertRaisesRegex(AssertionError, message):
        assertion(tiger, *wrong, **options)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ([[4, 0]], "was dropped"),
        ([[4, 0], [0, 5]], "was invented"),
        ([[4, 0], [0, 4], [1, 1]], "was kept"),
        ([[4, 0], [0, 4], [0, 4]], "was kept"),
    ],
)
def test_the_pruning_assertion(result, message):
    vectors = [[4, 0], [0, 4], [1, 1], [2, 2]]
    testing.assert_pruned(vectors, [[0, 4], [4, 0]])
    with pytest.raises(AssertionError, match=message):
        testing.assert_pruned(vectors, result)


@settings(max_examples=200)
@given(strategies.models())
def test_a_correct_float_solver_passes_random_models_by_default(model):
    testing.assert_solution(model, float_solver.solve(model, 2), horizon=2)


def test_a_failure_shrinks_to_a_tiny_model_printed_as_a_file():
    @settings(max_examples=300)
    @given(strategies.models())
    def solver_is_right(model):
        output = float_solver.solve(model, 2, "observation-weights")
        testing.assert_solution(model, output, horizon=2, cause_time=0)

    with pytest.raises(AssertionError) as caught:
        solver_is_right()
    model = ep.loads(next(note for note in caught.value.__notes__ if "discount:" in note))
    assert (len(model.states), len(model.actions), len(model.observations)) == (1, 1, 2)


PROGRAM = """
import os, sys, time
import exactpomdp as ep
path, output, *rest = sys.argv[1:]
model = ep.load(path)
if len(model.observations) == 1:
    os.abort()
if "never" in model.observations:
    time.sleep(600)
if "done" in model.states:
    sys.exit("cannot solve this")
if model.values != "cost":
    ep.write_alpha(ep.solve(model, int(rest[1]) if rest else None), output + ".alpha")
"""


@pytest.mark.end_to_end
def test_a_program_that_crashes_hangs_or_writes_nothing(cli, tmp_path):
    (tmp_path / "my solver.py").write_text(PROGRAM)
    command = sys.executable, "my solver.py", "{model}", "{output}", "-horizon", "{horizon}"
    result = cli("conform", "--only", "infinite", "--timeout", 8, "--json", "--", *command)
    errors = {
        case["name"].removesuffix("-infinite"): case["error"]
        for case in result.json["cases"]
        if case["verdict"] != "pass"
    }
    assert result.status == 1
    assert errors.pop("one-observation").startswith(("crashed", "exit status"))
    assert errors == {
        "ties": "timed out after 8 s",
        "absorbing": "exit status 1: cannot solve this",
        "costs": "wrote no .alpha or .policy files, where one is expected",
    }
    assert os.listdir(tmp_path) == ["my solver.py"]


def test_no_shell_reads_the_arguments(cli, tmp_path):
    script = "import sys; sys.exit(sys.argv[2])"
    report = testing.run_program([sys.executable, "-c", script, "{model}", "$(echo x); {discount} {other}"])
    assert report.results[0].error == "exit status 1: $(echo x); 0.75 {other}"
    assert "were not run" in str(report)


@pytest.mark.skipif(
    "EXACTPOMDP_POMDP_SOLVE" not in os.environ, reason="EXACTPOMDP_POMDP_SOLVE does not name pomdp-solve"
)
@pytest.mark.parametrize(("method", "crashes"), [("incprune", 2), ("enum", 2), ("witness", 0), ("twopass", 0)])
def test_real_pomdp_solve(method, crashes):
    arguments = f"-pomdp {{model}} -horizon {{horizon}} -o {{output}} -method {method}".split()
    report = testing.run_program([os.environ["EXACTPOMDP_POMDP_SOLVE"], *arguments])
    assert [result.case.model_name for result in report.failures] == ["one-observation"] * crashes


def test_a_finite_horizon_solver_is_told_how_to_skip_the_rest():
    with pytest.raises(AssertionError, match='only="finite"'):
        testing.assert_conforms(lambda model, horizon: ep.solve(model, int(horizon)))
