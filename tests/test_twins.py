"""Implementations of approximate algorithms, judged as those algorithms and as bounds."""

import random
import sys
from fractions import Fraction as F
from functools import partial
from itertools import product

import float_approximations as floats
import naive
import numpy as np
import pytest
from test_approximations import doors

import exactpomdp as ep
from exactpomdp import testing
from exactpomdp.testing.conformance import inputs_for, judge_case
from exactpomdp.testing.twins import ties
from exactpomdp.testing.twins.backups import compare_backup
from exactpomdp.testing.twins.tables import compare_table

CASES = {case.name: case for case in testing.cases()}
SQUARE = CASES["square-h3"].model


def labelled(solver, change=lambda q: q):
    return lambda model, horizon: (change(solver(model, horizon)), list(range(len(model.actions))))


def kinds(report):
    return [cause.kind for cause in report.causes]


def repeated_pbvi(model, horizon):
    """At the start and the corners: from zero, or for ever from the blind bound."""
    beliefs = np.array([model.start, *np.eye(len(model.states))], float)
    vectors = np.zeros((1, len(model.states))) if horizon else floats.blind(model, None)
    for _ in range(horizon or 5):
        pairs = floats.pbvi(model, vectors, beliefs)
        vectors = np.unique([vector for vector, _ in pairs], axis=0)
    return pairs


@pytest.mark.parametrize("algorithm", ["qmdp", "fib", "blind", "pbvi"])
def test_correct_floats_pass_as_their_algorithm(algorithm):
    report = testing.run_suite(getattr(floats, algorithm), algorithm=algorithm)
    assert report.passed and len(report.results) == 25, report
    assert report.to_json()["algorithm"] == report.to_json()["cases"][0]["report"]["algorithm"] == algorithm


@pytest.mark.parametrize(
    ("solver", "claim"),
    [(labelled(floats.qmdp), "upper"), (labelled(floats.fib), "upper"), (repeated_pbvi, "lower")],
    ids=["qmdp", "fib", "pbvi"],
)
def test_correct_floats_pass_as_bounds(solver, claim):
    testing.assert_conforms(solver, claim=claim)


def test_the_labels_of_an_optimal_set_are_no_fault_in_an_upper_bound():
    """These have one vector for each action, and it is not above that action's whole Q-function."""
    for case in (CASES["two-by-two-h2"], CASES["two-by-two-h4"], CASES["two-by-two-infinite"]):
        assert judge_case(case, case.solution, {"claim": "upper"}).verdict == "pass"


@pytest.mark.parametrize(
    ("change", "algorithm", "causes", "claim", "cause_as_bound"),
    [
        (lambda q: q + 1000, "qmdp", ("offset",), "upper", "vacuous"),
        (lambda q: q[::-1], "qmdp", ("wrong-action",), "upper", "wrong-action"),
        (lambda q: np.full_like(q, -1e9), "blind", (), "lower", "vacuous"),
    ],
    ids=["plus-1000", "reversed", "constant"],
)
def test_wrong_outputs_fail_both_ways(change, algorithm, causes, claim, cause_as_bound):
    solver = labelled(floats.qmdp, change)
    report = testing.run_suite(solver, algorithm=algorithm)
    assert (len(report.failures), report.causes) == (25, causes)
    report = testing.run_suite(solver, claim=claim)
    assert (report.verdict, len(report.failures), report.causes) == ("fail", 25, (cause_as_bound,))
    assert ("true but vacuous" in str(report)) == (cause_as_bound == "vacuous")


def test_vacuity_begins_at_the_tolerance():
    case = CASES["square-h3"]
    blind = np.array(ep.blind_bound(SQUARE, horizon=3))
    mdp = np.array(ep.qmdp_bound(SQUARE, horizon=3)).max(axis=0, keepdims=True)
    for bound, sign, claim in [(blind, -1, "lower"), (mdp, 1, "upper")]:
        for distance, verdict in [(F(1, 100), "pass"), (F(101, 10000), "fail")]:
            assert judge_case(case, bound + sign * distance, {"claim": claim, "tolerance": "0.01"}).verdict == verdict
    assert judge_case(case, blind - 1, {"claim": "lower", "gap": 100}).verdict == "pass"


@pytest.mark.parametrize(
    ("output", "options"),
    [
        (lambda belief: -1e9, {}),
        (lambda belief: [-1e9] * 3, {}),
        (lambda belief: 1e9, {"values": "cost"}),
        ([[1e9] * 3], {"values": "cost"}),
        (iter([[-1e9] * 3]), {}),
        ({SQUARE.start: -1e9}, {}),
    ],
)
def test_every_form_can_be_vacuous(output, options):
    assert kinds(judge_case(CASES["square-h3"], output, {"claim": "lower", **options}).report) == ["vacuous"]


@pytest.mark.parametrize("output", [lambda belief: [-np.inf] * 3, {(1, 0, 0): -1e9}])
def test_a_bound_that_is_silent_at_the_start_does_not_pass(output):
    assert not judge_case(CASES["square-h3"], output, {"claim": "lower"}).report.passed


@pytest.mark.parametrize(("shortfall", "verdict"), [(0.0005, "pass"), (0.002, "fail")])
def test_sarsop_may_stop_just_short_of_a_blind_bound_that_is_optimal(tmp_path, shortfall, verdict):
    case = CASES["sliver-h1"]
    vectors = "".join(
        f'<Vector action="{a}" obsValue="0">{" ".join(f"{x - shortfall:.6g}" for x in map(float, rewards))}</Vector>'
        for a, rewards in enumerate(case.model.r)
    )
    sizes = f'vectorLength="2" numObsValue="1" numVectors="{len(case.model.r)}"'
    path = tmp_path / "out.policy"
    path.write_text(f'<Policy version="0.1" type="value"><AlphaVector {sizes}>{vectors}</AlphaVector></Policy>')
    result = judge_case(case, path, {"claim": "lower"})
    assert (result.report.vacuous, result.verdict) == (True, verdict)


def test_a_function_that_is_a_useful_bound_passes():
    q = floats.qmdp(SQUARE, 3)
    for function in (lambda belief: q @ belief, lambda belief: max(q @ belief)):
        assert judge_case(CASES["square-h3"], function, {"claim": "upper"}).verdict == "pass"


# Tables


def test_every_form_of_a_table_passes():
    q = floats.fib(SQUARE, 3)
    names = SQUARE.actions
    for output in (q, dict(zip(names, q)), (q[::-1], [2, 1, 0]), list(zip(q, names)), lambda belief: q @ belief):
        testing.assert_fib(SQUARE, output, horizon=3)
    testing.assert_fib(SQUARE, -q, horizon=3, values="cost")
    testing.assert_fib(SQUARE, ep.fib_bound(SQUARE, horizon=3), horizon=3, tolerance=0)
    terminal = [1, 2, 3]
    testing.assert_blind(SQUARE, ep.blind_bound(SQUARE, horizon=2, terminal=terminal), horizon=2, terminal=terminal)


def test_only_a_duplicate_may_be_dropped():
    model = CASES["ties-h2"].model
    exact = ep.qmdp_bound(model, horizon=2)
    for a, vector in enumerate(exact):
        rest = {b: other for b, other in enumerate(exact) if b != a}
        assert compare_table(model, "qmdp", rest, 2).passed == (exact.count(vector) == 2)


def test_each_entry_is_held_to_the_tolerance():
    exact = ep.qmdp_bound(SQUARE, horizon=3)
    for a, s, sign in product(range(3), range(3), (1, -1)):
        for share, verdict in [(F(1, 10**6), "pass"), (F(101, 10**8), "fail")]:
            q = [list(vector) for vector in exact]
            q[a][s] *= 1 + sign * share
            report = compare_table(SQUARE, "qmdp", q, 3, cause_time=0)
            assert report.verdict == verdict
        assert f"action {SQUARE.actions[a]} in state {SQUARE.states[s]} " in report.differences[0]


def test_the_floor_is_that_of_verify():
    """At horizon 1, QMDP is the optimum, and the tiger uses all its vectors."""
    model = ep.examples.tiger()
    ours, theirs = compare_table(model, "qmdp", model.r, 1), ep.verify(model, model.r, 1)
    assert [threshold[:2] for threshold in ours.thresholds] == [threshold[:2] for threshold in theirs.thresholds]


@pytest.mark.parametrize(
    ("output", "kind"),
    [
        (floats.qmdp(SQUARE, 3) - 0.25, "offset"),
        ((floats.qmdp(SQUARE, 3), [1, 2, 3]), "wrong-action"),
        ((floats.qmdp(SQUARE, 3), [0, 0, 0]), "wrong-action"),
        (floats.qmdp(SQUARE, 3)[:, [1, 2, 0]], "state-order"),
        (floats.qmdp(SQUARE, 3).T, "transposed-table"),
        (-floats.qmdp(SQUARE, 3), "cost-sign"),
        (floats.fib(SQUARE, 3), "algorithm"),
        (floats.qmdp(SQUARE, 4), "horizon"),
        (floats.qmdp(SQUARE, None), "horizon"),
        (floats.qmdp(SQUARE, 3) * 2, None),
        ((floats.qmdp(SQUARE, 3)[:2], [0, 1]), None),
        (lambda belief: floats.qmdp(SQUARE, 3) @ belief**2, None),
    ],
)
def test_a_plain_difference_is_named(output, kind):
    report = compare_table(SQUARE, "qmdp", output, 3)
    assert (report.verdict, kinds(report)) == ("fail", [kind] if kind else [])


def test_infinite_entries_must_match():
    model = doors("pit").with_goal("goal", cost=True)
    q = np.array(ep.fib_bound(model), float)
    testing.assert_fib(model, q, horizon=None)
    testing.assert_fib(model, dict(zip(model.actions, -q)), horizon=None, values="cost")
    with pytest.raises(AssertionError, match="not -inf: too high"):
        testing.assert_fib(model, np.maximum(q, -1e9), horizon=None)
    with pytest.raises(AssertionError, match="equals QMDP"):
        testing.assert_fib(model, ep.qmdp_bound(model), horizon=None)


BOAT = ep.MDP(
    states=["dock", "sea"],
    actions=["sail", "fish"],
    transition={"*": {"*": {"sea": 1}}},
    reward={"sail": -1, "fish": 5},
    discount="9/10",
    offered={"dock": ["sail"]},
).observed()


@pytest.mark.parametrize(("entry", "verdict"), [(-np.inf, "pass"), (43, "pass"), (44, "fail"), (np.inf, "fail")])
def test_an_action_that_is_not_offered_must_not_be_best(entry, verdict):
    assert compare_table(BOAT, "qmdp", [[44, 44], [entry, 50]], None).verdict == verdict


def test_rows_that_miss_1_pass_under_either_reading():
    model = ep.loads(
        "discount: 0.9 values: reward states: 1 actions: 1 observations: 1\nT: 0 0.999995 O: 0 1 R:0:0:0:0 1"
    )
    for reading in (model, model.as_written()):
        testing.assert_qmdp(model, ep.qmdp_bound(reading), horizon=None, tolerance=0)
        testing.assert_point_backup(model, [[7]], [[1]], ep.point_backup(reading, [[7]], [[1]]), tolerance=0)


@pytest.mark.parametrize(
    "call",
    [
        lambda: testing.run_suite(floats.qmdp, algorithm="sarsop"),
        lambda: testing.run_suite(floats.qmdp, algorithm="qmdp", claim="upper"),
        lambda: testing.assert_qmdp(SQUARE, [[0, 0, 0]], horizon=1),
        lambda: testing.assert_qmdp(SQUARE, SQUARE.r, horizon=0),
        lambda: testing.assert_qmdp(SQUARE, np.full((3, 3), np.nan), horizon=1),
        lambda: testing.assert_qmdp(SQUARE, lambda belief: 1.5, horizon=1),
        lambda: testing.assert_point_backup(SQUARE, [[0, 0, 0]], [SQUARE.start], SQUARE.r),
        lambda: testing.run_program([sys.executable, "{model}", "{vectors}"], algorithm="pbvi"),
        lambda: testing.run_program([sys.executable, "{model}", "{beliefs}"]),
    ],
)
def test_bad_requests_are_refused(call):
    with pytest.raises(ep.InputError):
        call()


# The point-based backup


def test_ties_may_be_broken_in_any_way_and_duplicates_dropped():
    generator = random.Random(0)

    def any_best(scores):
        return generator.choice(np.flatnonzero(scores >= scores.max() - 1e-12))

    def solver(model, vectors, beliefs):
        pairs = floats.pbvi(model, vectors, beliefs, any_best)
        return sorted({(tuple(vector), a) for vector, a in pairs})

    testing.assert_conforms(solver, algorithm="pbvi")


def test_exactly_the_best_backups_pass():
    """Every policy tree of one step, at a corner after which some observations cannot occur."""
    model = CASES["absorbing-h4"].model
    size, width = len(model.states), len(model.observations)
    previous = [[F((3 * k + 1) * (s + 2) % 7) for s in range(size)] for k in range(3)]
    most_tied = 0
    for corner in map(model.belief, model.states):
        plans = []
        for a, successors in product(range(len(model.actions)), product(previous, repeat=width)):
            later = [sum(model.O[a][t][o] * successors[o][t] for o in range(width)) for t in range(size)]
            plans.append(
                (tuple(r + model.discount * naive.dot(row, later) for r, row in zip(model.r[a], model.T[a])), a)
            )
        best = max(naive.dot(corner, vector) for vector, _ in plans)
        passing = {plan for plan in set(plans) if compare_backup(model, previous, [corner], [plan], tolerance=0)}
        assert passing == {plan for plan in plans if naive.dot(corner, plan[0]) == best}
        most_tied = max(most_tied, len(passing))
    assert most_tied > 2


@pytest.mark.parametrize("fault", ["observation-state", "discount", "first-successor", "skips-impossible"])
def test_a_faulty_backup_fails(fault):
    verdicts = []
    for case in (CASES["lopsided-h3"], CASES["absorbing-h4"]):
        vectors, _, beliefs = (np.array(part, float) for part in inputs_for(case, {}))
        verdicts.append(judge_case(case, floats.pbvi(case.model, vectors, beliefs, fault=fault), {}, "pbvi").verdict)
    assert "fail" in verdicts


def test_a_plain_fault_of_a_backup_is_named(tiger):
    previous, beliefs = tiger.r, [[0.5, 0.5], [1, 0], [0.9, 0.1]]
    right = floats.pbvi(tiger, np.array(previous, float), np.array(beliefs))
    judge = partial(compare_backup, tiger, previous, beliefs)
    assert judge(right)
    assert kinds(judge([(vector, (a + 1) % 3) for vector, a in right])) == ["wrong-action"]
    assert kinds(judge([(vector + 1000, a) for vector, a in right])) == ["offset"]
    assert kinds(judge(right[:2])) == ["missing-vectors"]
    assert kinds(judge([*right, (previous[0], 0)])) == ["previous-vectors"]
    assert "best backup at none" in str(judge([*right, ([-1e9, -1e9], 0)]))


def test_a_search_that_is_cut_short_is_no_pass(tiger, monkeypatch):
    monkeypatch.setattr(ties, "MOST_STEPS", 1)
    result = ep.point_backup(tiger, tiger.r, [tiger.start])
    assert compare_backup(tiger, tiger.r, [tiger.start], result).verdict == "undecided"


def test_a_backup_of_costs_is_given_costs():
    def solver(model, costs, beliefs):
        return [(-vector, a) for vector, a in floats.pbvi(model, -costs, beliefs)]

    testing.assert_conforms(solver, algorithm="pbvi", values="cost", only="infinite")


def test_programs(cli, monkeypatch):
    """The program is run in this process, on the files and arguments that it would get."""

    def execute(command, *_):
        _, algorithm, model, output, *rest = command
        model = ep.load(model)
        if algorithm == "pbvi":
            vectors = np.array(ep.read_alpha(rest[0], model).vectors, float)
            pairs = floats.pbvi(model, vectors, np.loadtxt(rest[1]))
        else:
            pairs = zip(floats.qmdp(model, None), range(len(model.actions)))
        with open(output + ".alpha", "w") as file:
            file.writelines(f"{a}\n{' '.join(map(str, vector))}\n\n" for vector, a in pairs)

    monkeypatch.setattr("exactpomdp.testing.programs.execute", execute)
    pbvi = (sys.executable, "pbvi", "{model}", "{output}", "{vectors}", "{beliefs}")
    assert "25 of 25 cases passed as the point-based backup" in cli("conform", "--algorithm", "pbvi", "--", *pbvi).out
    qmdp = (sys.executable, "qmdp", "{model}", "{output}")
    assert cli("conform", "--algorithm", "qmdp", "--", *qmdp).status == 0
    result = cli("conform", "--algorithm", "fib", "--", *qmdp)
    assert (result.status, "the output equals QMDP" in result.out) == (1, True)


def fib_stopped_at(change):
    def solver(model, horizon):
        T, O, R, discount, _ = testing.to_arrays(model)  # noqa: E741
        before, q = np.inf, np.zeros_like(R)
        while abs(q - before).max() >= change:
            before, q = q, R + discount * np.einsum("ast,ato,kt->asok", T, O, q).max(axis=3).sum(axis=2)
        return q

    return solver


def test_an_iteration_that_stops_early_is_told_so():
    run = partial(testing.run_suite, algorithm="fib", only="infinite")
    assert run(fib_stopped_at(1e-9)).verdict == "pass"
    assert run(fib_stopped_at(1e-6)).causes == ("precision",)
    assert run(fib_stopped_at(1e-6), tolerance=1e-4).verdict == "pass"
    assert run(lambda model, horizon: floats.fib(model, None) + 0.01).causes == ("offset",)
    assert kinds(compare_table(SQUARE, "qmdp", floats.qmdp(SQUARE, 3) * (1 + 5e-6), 3)) == ["precision"]
