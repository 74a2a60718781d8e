"""Verdicts that rest on point-based bounds. The exact solver is kept from `verify`, and gives the expected values."""

import json
from dataclasses import replace
from fractions import Fraction as F
from pathlib import Path

import pytest
from helpers import CORPUS, INPUTS, needs_corpus

import exactpomdp as ep
from exactpomdp.errors import TimeLimitError
from exactpomdp.solvers.exact import finite, infinite, recursion
from exactpomdp.solvers.point_based import loading
from exactpomdp.verification import causes, oracle, reference, settling
from exactpomdp.verification.nearby import PointOracle
from exactpomdp.verification.outputs.point_based import PointBasedVectors

TIGER = ep.examples.tiger(discount="3/4")
OPTIMUM = F(1220, 631)


SOLUTIONS = {horizon: ep.solve(TIGER, horizon) for horizon in (None, 4)}


def solved(horizon=None):
    solution = SOLUTIONS[horizon]
    return [list(vector) for vector in solution.vectors], [TIGER.actions.find(tied[0]) for tied in solution.actions]


@pytest.fixture(scope="module", autouse=True)
def compiled_search():
    assert loading.SEARCH.load()


@pytest.fixture
def out_of_reach(monkeypatch):
    def too_slow(*arguments, **options):
        raise TimeLimitError("the time limit was reached")

    def no_stages(*arguments):
        yield too_slow()

    monkeypatch.setattr(infinite._Iteration, "step", too_slow)
    monkeypatch.setattr(finite, "later_stages", no_stages)
    monkeypatch.setattr(recursion, "value_before_sight", too_slow)
    for wait in "_ELSEWHERE", "_FOR_THE_DISTANCE":
        monkeypatch.setattr(settling, wait, 0.05)


def policy_file(folder, shift=0, horizon=None, change=lambda vectors, actions: None):
    """The optimum, moved by `shift`, as SARSOP would print it."""
    vectors, actions = solved(horizon)
    vectors, actions = [[x + F(shift) for x in vector] for vector in vectors], list(actions)
    change(vectors, actions)
    rows = [
        f'<Vector action="{a}">{" ".join(f"{float(x):.6g}" for x in vector)}</Vector>'
        for vector, a in zip(vectors, actions)
    ]
    path = Path(folder) / "out.policy"
    path.write_text(f'<Policy><AlphaVector vectorLength="2">{"".join(rows)}</AlphaVector></Policy>')
    return path


def findings(report):
    return report.verdict, report.at_start.sound, report.at_start.converged


@pytest.mark.parametrize(
    ("shift", "options", "expected"),
    [
        (0, {}, ("pass", "pass", "pass")),
        ("-1/2000", {}, ("pass", "pass", "pass")),
        ("-1/500", {}, ("fail", "pass", "fail")),
        ("-1/500", {"gap": "1/400"}, ("pass", "pass", "pass")),
        (-5, {"claim": "lower"}, ("pass", "pass", None)),
        ("1/10000", {}, ("fail", "fail", "pass")),
        ("1/10000", {"claim": "lower", "tolerance": "1/5000"}, ("pass", "pass", None)),
        (1, {"claim": "upper", "scope": "start"}, ("pass", "pass", None)),
        (1, {"claim": "upper", "scope": "start", "gap": "1/2"}, ("fail", "pass", "fail")),
        ("-1/10000", {"claim": "upper", "scope": "start"}, ("fail", "fail", None)),
        (0, {"claim": "equal", "scope": "start"}, ("pass", "pass", None)),
    ],
)
def test_sound_and_converged_are_two_findings(out_of_reach, tmp_path, shift, options, expected):
    report = ep.verify(TIGER, policy_file(tmp_path, shift), **options)
    assert (findings(report), report.scope) == (expected, "start")
    assert report.at_start.optimum.lower <= OPTIMUM <= report.at_start.optimum.upper
    shortfall = max(OPTIMUM - report.at_start.value, 0)
    assert report.below_at_start.at_least <= shortfall <= report.below_at_start.at_most


@pytest.mark.parametrize(("shift", "verdict"), [(0, "pass"), ("1/1000", "fail"), ("-1/100", "fail")])
def test_a_finite_horizon(out_of_reach, tmp_path, shift, verdict):
    assert ep.verify(TIGER, policy_file(tmp_path, shift, 4), 4).verdict == verdict


def test_the_report_says_what_was_settled_and_what_was_not(out_of_reach, tmp_path):
    report = ep.verify(TIGER, policy_file(tmp_path, -1), claim="lower")
    assert "Judged at the start belief" in str(report) and "that is not proved" in str(report)
    assert "Its lower bound there, 0.933439, is true, and it is between" in str(report)
    assert report.to_json()["at_start"]["value"] == "933439/1000000"


def lift_the_door(vectors, actions):
    vectors[actions.index(2)][0] += F(1, 2)


def test_a_false_claim_elsewhere_fails_unless_only_the_start_is_asked_about(out_of_reach, tmp_path):
    path = policy_file(tmp_path, change=lift_the_door)
    report = ep.verify(TIGER, path)
    assert findings(report) == ("fail", "pass", "pass")
    assert report.failures[0].belief[0] > F(9, 10)
    assert ep.verify(TIGER, path, scope="start").passed


def test_a_false_claim_is_found_between_the_corners(out_of_reach, tmp_path, monkeypatch):
    def lift_a_side(vectors, actions):
        vectors[2] = [x + F(1, 50) for x in vectors[2]]

    monkeypatch.setattr(settling, "_ELSEWHERE", 30)
    report = ep.verify(TIGER, policy_file(tmp_path, change=lift_a_side))
    (failure, *_) = report.failures
    optimum = max(sum(p * x for p, x in zip(failure.belief, vector)) for vector in solved()[0])
    assert report.verdict == "fail" and failure.expected.lower <= optimum <= failure.expected.upper < failure.given


def test_right_values_under_wrong_actions_fail(out_of_reach, tmp_path):
    def always_open(vectors, actions):
        actions[:] = [1] * len(actions)

    def one_stray(vectors, actions):
        actions[:] = [a or 1 for a in actions[:-1]] + [3]

    report = ep.verify(TIGER, policy_file(tmp_path, change=always_open), scope="start")
    assert findings(report) == ("fail", "pass", "pass")
    assert "labelled open-left is above that action's Q-value" in report.failures[0].message
    assert "numbered from 0 to 2" in str(ep.verify(TIGER, policy_file(tmp_path, -100, change=one_stray), claim="lower"))


def test_the_simplex_stays_undecided_but_the_start_is_settled(out_of_reach, tmp_path):
    vectors, actions = solved()
    for report in ep.verify(TIGER, vectors, actions=actions), ep.verify(TIGER, policy_file(tmp_path), scope="simplex"):
        assert (report.verdict, report.scope, report.at_start.sound) == ("undecided", "simplex", "pass")
        assert "--scope start" in str(report)
    assert ep.verify(TIGER, vectors, actions=actions, scope="start").passed
    assert ep.verify(TIGER, [[x - F(1, 1000) for x in vector] for vector in vectors]).verdict == "fail"


def test_a_small_model_is_still_settled_everywhere(tmp_path):
    report = ep.verify(TIGER, policy_file(tmp_path))
    assert (report.verdict, report.scope, report.exact_reference) == ("pass", "simplex", True)
    path = policy_file(tmp_path, change=lift_the_door)
    assert (ep.verify(TIGER, path, cause_time=0).verdict, ep.verify(TIGER, path, scope="start").verdict) == (
        "fail",
        "pass",
    )


@pytest.mark.parametrize("is_exact", [True, False])
@pytest.mark.parametrize(("figure", "verdict"), [("2", "pass"), ("1.93344", "pass"), ("1.93343", "fail"), (0, "fail")])
def test_a_printed_upper_bound(request, tmp_path, is_exact, figure, verdict):
    if not is_exact:
        request.getfixturevalue("out_of_reach")
    report = ep.verify(TIGER, policy_file(tmp_path), upper_bound=figure)
    assert (report.verdict, report.upper_bound.sound, report.at_start.sound) == (verdict, verdict, "pass")
    assert (report.causes, report.to_json()["upper_bound"]["sound"]) == ((), verdict)


def test_answers_and_graphs_are_judged_by_the_same_bounds(request):
    solution = ep.solve(TIGER)
    beliefs = [["1/2", "1/2"], ["1/5", "4/5"], [1, 0]]
    values, q_values = ([answer(belief) for belief in beliefs] for answer in (solution.value, solution.q_values))
    actions, graph = [solution.best_actions(belief)[0] for belief in beliefs], solution.graph
    request.getfixturevalue("out_of_reach")

    def verdict(answers, returns):
        return ep.verify(TIGER, answers, beliefs=beliefs, returns=returns).verdict

    assert [verdict(values, "value"), verdict(q_values, "q_values"), verdict(actions, "action")] == ["pass"] * 3
    values[1] += F(1, 1000)
    q_values[1]["open-left"] -= F(1, 1000)
    actions[1] = "open-left"
    assert [verdict(values, "value"), verdict(q_values, "q_values"), verdict(actions, "action")] == ["fail"] * 3
    listening = ep.verify(TIGER, ep.PlanGraph(TIGER, [("listen", 0)]))
    assert (ep.verify(TIGER, graph).verdict, listening.verdict, listening.policy.value) == ("pass", "fail", -4)
    assert listening.policy.regret.lower <= OPTIMUM + 4 <= listening.policy.regret.upper


def test_part_of_the_state_is_seen_first(request):
    model = ep.load(INPUTS / "seen-at-start.pomdpx")
    solution = ep.solve(model)
    vectors, value = solution.vectors, solution.value()
    request.getfixturevalue("out_of_reach")
    report = ep.verify(model, solution, scope="start", certify=True)
    assert report.passed and report.at_start.optimum.lower <= value <= report.at_start.optimum.upper
    assert ep.checker.check(report.certificate, model).passed
    assert not ep.verify(model, [[x + F(1, 100) for x in vector] for vector in vectors], scope="start")


def test_the_second_reading_goes_on_from_the_first(request):
    model = ep.loads(ep.dumps(TIGER) + "O: listen\n0.850004 0.15\n0.15 0.850004\n")
    assert model.adjustments
    outputs = {name: ep.solve(own) for name, own in (("rescaled", model), ("as-written", model.as_written()))}
    request.getfixturevalue("out_of_reach")
    for name, solution in outputs.items():
        report = ep.verify(model, solution, scope="start", tolerance="1e-8", certify=True)
        assert (report.verdict, report.reading) == ("pass", name)
        assert ("check it with --as-written" in str(report)) == (name == "as-written")
        assert ep.checker.check(report.certificate, solution.model).passed


def claimed(certificate, kind, is_at_start=True):
    return [F(c["value"]) for c in certificate["claims"] if c["kind"] == kind and (c["belief"] is None) == is_at_start]


def test_the_certificate_proves_the_bounds_behind_the_verdict(out_of_reach, cli):
    result = cli("verify", "tiger", policy_file(".", -1), "--discount", "3/4", "--certificate", "c.json", "--json")
    certificate, found = json.loads(Path("c.json").read_text()), result.json["at_start"]
    assert (result.status, found["sound"], found["converged"]) == (1, "pass", "fail")
    assert claimed(certificate, "policy-bound") == [F(found["optimum_at_least"])]
    assert claimed(certificate, "point-bound") == [F(found["optimum_at_most"])]
    assert cli("check", "c.json", "--model", "tiger", "--discount", "3/4").status == 0


def test_the_certificate_covers_the_belief_of_a_failure(out_of_reach, tmp_path):
    report = ep.verify(TIGER, policy_file(tmp_path, change=lift_the_door), certify=True)
    (upper,) = claimed(report.certificate, "point-bound", is_at_start=False)
    assert upper < report.failures[0].given and ep.checker.check(report.certificate, TIGER).passed


@pytest.mark.parametrize(("horizon", "kind"), [(None, "lower-bound"), (4, "finite-optimum")])
def test_an_exact_reference_is_certified_as_a_solution(tmp_path, horizon, kind):
    report = ep.verify(TIGER, policy_file(tmp_path, 0, horizon), horizon, certify=True)
    assert report.certificate["claims"][0]["kind"] == kind and ep.checker.check(report.certificate, TIGER).passed


def test_the_certificate_never_replaces_an_input(cli):
    path = policy_file(".")
    before = path.read_text()
    assert (cli("verify", "tiger", path, "--discount", "3/4", "--certificate", path).status, path.read_text()) == (
        2,
        before,
    )


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        (ep.PlanGraph(TIGER, [("listen", 0)]), {"scope": "simplex"}, "applies only to vectors"),
        (lambda belief: 0.5, {"scope": "start"}, "applies only to vectors"),
        ([[0, 0]], {"scope": "everywhere"}, "scope must be one of"),
        ([[0, 0]], {"upper_bound": 3, "values": "cost"}, "on the reward"),
    ],
)
def test_options_that_cannot_apply_are_refused(output, options, message):
    with pytest.raises(ep.InputError, match=message):
        ep.verify(TIGER, output, **options)


@needs_corpus()
@pytest.mark.parametrize(
    ("model", "policy", "expected"),
    [
        ("models/4x3.95.POMDP", "large/4x3.95.policy", ("pass", "pass", "pass")),
        ("models/hallway.POMDP", "large/hallway.policy", ("fail", "pass", "fail")),
        ("failing/trays.POMDP", "failing/trays.policy", ("pass", "pass", "pass")),
    ],
)
def test_sarsops_own_policies(out_of_reach, model, policy, expected):
    assert findings(ep.verify(ep.load(CORPUS / model), CORPUS / policy, time_limit=None)) == expected


def one_step(rewards, **declared):
    """Nothing moves, and the state is told."""
    states, actions = ["s", "t"], list(rewards)
    identity = [[[1, 0], [0, 1]]] * len(actions)
    reward = {a: dict(zip(states, row)) for a, row in rewards.items()}
    return ep.POMDP(
        states=states,
        actions=actions,
        observations=states,
        transition=identity,
        observation=identity,
        reward=reward,
        discount="1/2",
        **declared,
    )


def test_a_vector_that_is_best_only_by_rounding_answers_for_its_own_value(tmp_path):
    model = one_step({"bet": ["1000.006", "-1000.004"], "keep": ["0.004", "0.004"]})
    path = tmp_path / "out.policy"
    rows = '<Vector action="0">1000.01 -1000</Vector><Vector action="1">0.004 0.004</Vector>'
    path.write_text(f'<Policy><AlphaVector vectorLength="2">{rows}</AlphaVector></Policy>')
    assert [ep.verify(model, path, 1, scope=scope).verdict for scope in ("simplex", "start")] == ["pass", "pass"]


def test_a_rare_first_sight_gets_no_more_tolerance_for_its_action():
    model = one_step({"a": [1, 0], "b": [0, 1]}, seen={"s": "s", "t": "t"}, start=["0.999", "0.001"])
    for actions, verdict in ([0, 1], "pass"), ([0, 0], "fail"):
        report = ep.verify(model, [[1, 0], [0, 1]], 1, actions=actions, scope="start", tolerance="0.01", cause_time=0)
        assert report.verdict == verdict


def test_planes_that_say_nothing_at_the_start_are_judged_where_they_apply(out_of_reach, tmp_path):
    path = tmp_path / "out.policy"
    for value, verdict in (-500, "pass"), (-50, "undecided"), (50, "fail"):
        plane = f"{{ action => 0, numEntries => 1, entries => [ 0, {value} ] }}"
        path.write_text(f'{{ policyType => "MaxPlanesLowerBound", numPlanes => 1, planes => [ {plane} ] }}')
        report = ep.verify(TIGER, path, claim="lower")
        assert (report.verdict, report.scope) == (verdict, "simplex")


def test_no_cause_is_named_for_a_fit_at_the_start_alone():
    report = ep.verify(TIGER, [[-1, -1]], 4, scope="start")  # the value of one step, but only at the start
    assert (report.verdict, report.causes) == ("fail", ())


@pytest.mark.parametrize("certify", [False, True])
def test_a_cause_is_named_though_the_points_found_the_failure(monkeypatch, tmp_path, certify):
    def count_from_one(vectors, actions):
        actions[:] = [a + 1 for a in actions]

    monkeypatch.setattr(settling, "_SHORT_TURN", 0)
    monkeypatch.setattr(settling, "_ELSEWHERE", 0)
    monkeypatch.setattr(settling, "_FOR_THE_DISTANCE", 0)
    monkeypatch.setattr(settling, "_AFTER_A_FAILURE", 0)
    monkeypatch.setattr(causes, "_suspects", lambda hunt: [])
    report = ep.verify(TIGER, policy_file(tmp_path, 0, 4, count_from_one), 4, certify=certify)
    assert not report.exact_reference and "count from 1" in report.causes[0].message


def test_asking_for_a_certificate_undoes_no_verdict(monkeypatch):
    value = SOLUTIONS[4].value()
    monkeypatch.setattr(oracle, "_QUICK_SOLVE", 0)  # so recursion answers, which leaves no certificate
    monkeypatch.setattr(settling.Settlement, "_exactly_again", lambda self, oracle, trial: trial)
    report = ep.verify(TIGER, [value], 4, beliefs=[TIGER.start], returns="value", tolerance=0, certify=True)
    assert report.passed and "There is no certificate" in str(report)


def test_a_certified_report_shows_no_closer_bound_than_is_proved(out_of_reach):
    report = ep.verify(TIGER, [[-1000, -1000]], claim="lower", certify=True)
    (upper,) = [claim for claim in report.certificate["claims"] if claim["kind"] == "upper-bound"]
    assert report.passed and report.at_start.optimum.upper == F(upper["value"])


def test_a_failure_beyond_the_scope_says_so(out_of_reach, tmp_path):
    assert "judged at other beliefs, and fails there" in str(
        ep.verify(TIGER, policy_file(tmp_path, change=lift_the_door))
    )


def test_more_time_is_not_advised_for_the_simplex_of_a_large_model(out_of_reach, monkeypatch):
    monkeypatch.setattr(reference, "_FEW_STATES", 1)
    report = ep.verify(TIGER, solved()[0], claim="lower")
    assert report.verdict == "undecided" and "time" not in str(report) and "--scope start" in str(report)


def test_the_vectors_are_gone_through_once_for_each_belief(out_of_reach, tmp_path, monkeypatch):
    asked, near_best = [], PointBasedVectors._near_best
    monkeypatch.setattr(PointBasedVectors, "_near_best", lambda self, part: asked.append(part) or near_best(self, part))
    assert ep.verify(TIGER, policy_file(tmp_path), scope="start").passed and len(asked) == 1


def test_the_gap_at_the_start_is_not_that_of_a_later_suspect(out_of_reach, monkeypatch):
    def start_first(self, trial):
        suspects = (TIGER.sparse_belief(), TIGER.sparse_belief([1, 0]))
        return PointOracle(replace(trial.reference, suspects=suspects), dict.fromkeys(suspects, ()), None)

    monkeypatch.setattr(settling.Settlement, "_point_oracle", start_first)
    report = ep.verify(TIGER, [[3, 3]], scope="start", cause_time=0)
    assert (report.below_at_start.at_most, report.below_at_start.belief) == (0, TIGER.start)
