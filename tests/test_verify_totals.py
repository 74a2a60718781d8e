"""`verify` with neither a discount nor a horizon, and bounds that are true but vacuous.

In the corridor, `wait` does nothing, and `go` ends the run: in the goal with chance 3/4 from `left` and 1/4 from
`right`. So the best chance is 1/2 at the start. If a fall counts as arriving too, the least cost is that of one `go`.
"""

import json
from fractions import Fraction as F
from math import inf

import pytest

import exactpomdp as ep
from exactpomdp.checker import check
from exactpomdp.errors import TimeLimitError
from exactpomdp.solvers.undiscounted import everywhere
from exactpomdp.verification import vacuity
from exactpomdp.verification.totals import graph as total_graph

STAY = [[int(s == t) for t in range(4)] for s in range(4)]
GO = [[0, 0, "3/4", "1/4"], [0, 0, "1/4", "3/4"], *STAY[2:]]
START = (F(1, 2), F(1, 2), 0, 0)
BEST = (F(3, 4), F(1, 4), 1, 0)


def corridor(*, sights=(1, 0), **numbers):
    return ep.POMDP(
        states=["left", "right", "goal", "pit"],
        actions=["wait", "go"],
        observations=["quiet", "creak"],
        transition=[STAY, GO],
        observation=[[sights] * 4] * 2,
        discount=1,
        start=START,
        **(numbers or {"cost": [[0, 0, 0, 0], [2, 4, 0, 0]]}),
    )


CHANCE = corridor().with_goal("goal")
COST = corridor().with_goal(["goal", "pit"], cost=True)
HOPELESS = corridor().with_goal("goal", cost=True)
REWARD = corridor(reward=[[0, 0, 0, 0], [2, 4, 0, 0]])
ENDLESS = corridor(reward=[[1, 1, 0, 0], [2, 4, 0, 0]])


def repeating(model, action):
    return ep.PlanGraph(model, [(action, 0)], start=0)


def messages(report):
    return [failure.message for failure in report.failures]


@pytest.fixture(params=["exact", "search"])
def method(request, monkeypatch):
    if request.param == "search":
        monkeypatch.setattr(everywhere, "can_try", lambda model: False)
    return request.param


@pytest.mark.parametrize(
    ("model", "optimum", "waiting", "fault"),
    [
        (CHANCE, F(1, 2), 0, "can loop for ever without arriving, and loses 0.5"),
        (COST, -3, -inf, "can loop for ever without arriving, so its cost is infinite"),
        (REWARD, 3, 0, "can loop for ever, and loses 3"),
    ],
)
def test_a_graph_is_judged_by_its_true_total(method, model, optimum, waiting, fault):
    going = ep.verify(model, repeating(model, "go"), certify=True)
    assert (going.verdict, going.policy.value) == ("pass", optimum)
    assert check(going.certificate, model).verdict == "pass"
    stuck = ep.verify(model, repeating(model, "wait"))
    assert (stuck.verdict, stuck.policy.value) == ("fail", waiting)
    assert messages(stuck) == [f"From the start belief the graph {fault}"]
    assert ep.verify(model, ep.solve(model)).verdict == "pass"


def test_infinite_optima():
    report = ep.verify(HOPELESS, repeating(HOPELESS, "wait"), certify=True)
    assert (report.verdict, report.policy.regret) == ("pass", (0, 0))
    assert "so every graph is optimal" in str(report) and "No policy surely reaches the goal" in str(report)
    assert check(report.certificate, HOPELESS).verdict == "pass"
    assert ep.verify(ENDLESS, repeating(ENDLESS, "wait")).verdict == "pass"
    assert ep.verify(ENDLESS, repeating(ENDLESS, "go")).policy.regret == (inf, inf)


@pytest.mark.parametrize(
    ("model", "answer", "verdict"),
    [
        (HOPELESS, -inf, "pass"),
        (HOPELESS, -1e9, "fail"),
        (HOPELESS, [-inf, -inf], "pass"),
        (HOPELESS, "wait", "pass"),
        (ENDLESS, inf, "pass"),
        (ENDLESS, [inf, 3], "pass"),
        (ENDLESS, "go", "fail"),
        (COST, [-3, -3], "pass"),
        (COST, [-inf, -3], "fail"),
        (COST, "go", "pass"),
        (COST, "wait", "fail"),
        (CHANCE, 0.5 + 4e-7, "pass"),
        (CHANCE, 0.5 + 6e-7, "fail"),
        (CHANCE, "go", "pass"),
        (CHANCE, "wait", "fail"),
    ],
)
def test_answers_at_a_belief(method, model, answer, verdict):
    report = ep.verify(model, [answer], beliefs=[START])
    assert report.verdict == verdict
    assert "nan" not in str(report) + json.dumps(report.to_json(), allow_nan=False)


def test_a_function_of_beliefs(method):
    assert ep.verify(CHANCE, lambda b: 0.75 * b[0] + 0.25 * b[1] + b[2]).verdict == "pass"
    assert "does not prove that following them" in str(ep.verify(CHANCE, lambda b: "go"))
    assert ep.verify(CHANCE, lambda b: "wait").verdict == "fail"


def test_the_fixed_point_of_ones_fails(method):
    report = ep.verify(CHANCE, [[1, 1, 1, 0]], certify=True)
    assert (report.verdict, report.at_start.optimum) == ("fail", (F(1, 2), F(1, 2)))
    assert check(report.certificate, CHANCE).verdict == "pass"


def test_labels_that_only_wait_fail(method):
    waiting = ep.verify(CHANCE, [BEST], actions=["wait"])
    assert messages(waiting) == ["From this belief its actions loop for ever without arriving, which is worth 0"]
    assert ep.verify(CHANCE, [BEST], actions=[["wait", "go"]]).verdict == "pass"
    assert ep.verify(CHANCE, [[0, 0, 1, 0]], actions=["wait"], claim="lower").verdict == "pass"


def test_a_solution_passes_where_its_way_out_only_ties_with_the_envelope():
    """The free action moves one state on, and then stays. The envelope's one vector is labelled with it alone."""
    model = ep.POMDP(
        states=4,
        actions=["free", "paid"],
        observations=1,
        transition=[[STAY[0], STAY[0], STAY[3], STAY[3]], [STAY[0], STAY[0], STAY[3], STAY[0]]],
        observation=[[[1]] * 4] * 2,
        cost=[[0, 0, 0, 0], [0, 2, 0, 2]],
        discount=1,
        start=STAY[2],
    ).with_goal(0, cost=True)
    assert ep.verify(model, [[0, 0, -2, -2]], actions=["free"]).verdict == "fail"
    assert ep.verify(model, ep.solve(model)).verdict == "pass"


def test_only_a_settled_scope_passes(method):
    is_exact, right_only_at_the_start = method == "exact", [[F(1, 2), F(1, 2), 1, 0]]
    assert ep.verify(CHANCE, [BEST]).scope == ("simplex" if is_exact else "start")
    assert ep.verify(CHANCE, [BEST], scope="simplex").verdict == ("pass" if is_exact else "undecided")
    assert ep.verify(CHANCE, right_only_at_the_start, scope="start").verdict == "pass"
    elsewhere = ep.verify(CHANCE, right_only_at_the_start, certify=True)
    assert elsewhere.verdict == "fail"
    assert check(elsewhere.certificate, CHANCE).verdict == "pass"


def test_a_gap_and_a_printed_bound(method):
    low = [[F(7, 10), F(2, 10), 1, 0]]
    assert [ep.verify(CHANCE, low, gap=gap).verdict for gap in ("0.05", "0.049")] == ["pass", "fail"]
    assert [ep.verify(CHANCE, [BEST], upper_bound=u).verdict for u in ("0.5", "0.499")] == ["pass", "fail"]


def test_a_rare_missing_link_leaves_no_slack(tmp_path):
    rare = F(1, 10**12)
    model = corridor(sights=(1 - rare, rare)).with_goal("goal")
    path = tmp_path / "policy.pg"
    path.write_text("0 0 1 -\n1 0 2 -\n2 1 2 2\n")
    assert ep.verify(model, path).verdict == "pass"  # a run that begins at node 2 takes no such link
    path.write_text("0 0 0 -\n")
    assert ep.verify(model, path).verdict == "undecided"


def test_a_graph_too_large_for_its_exact_total_never_fails_by_its_bound(monkeypatch):
    def too_slow(walk):
        raise TimeLimitError("the time limit was reached")

    monkeypatch.setattr(total_graph, "Walk", type("Walk", (total_graph.Walk,), {"exact_values": too_slow}))
    assert [ep.verify(CHANCE, repeating(CHANCE, a)).verdict for a in ("go", "wait")] == ["pass", "undecided"]


def test_an_undefined_total_is_refused_at_the_belief_that_is_judged():
    model = corridor(reward=[[0, 0, 1, 0], [0, 0, -1, 0]]).with_start("pit")
    with pytest.raises(ep.InputError, match="rewards of one sign"):
        ep.verify(model, [0.5], beliefs=[START])


def test_the_command(cli, tmp_path):
    ep.save(REWARD, tmp_path / "corridor.POMDP")
    cli("bounds", "corridor.POMDP", "-o", "own")
    assert cli("verify", "corridor.POMDP", "own.pg", "--certificate", "proof.json").status == 0
    assert cli("check", "proof.json", "--model", "corridor.POMDP").status == 0
    assert "verify the .pg file" in cli("verify", "corridor.POMDP", "own.json").err


# Over two steps the tiger's blind bound is -2, by listening. An agent that sees the tiger earns 10 a step.
@pytest.mark.parametrize(
    ("claim", "value", "vacuous"),
    [
        ("lower", -2, False),
        ("lower", -2.000001, False),
        ("lower", -2.001, True),
        ("upper", 20, False),
        ("upper", 20.001, True),
        ("upper", -5, None),
    ],
)
def test_vacuous_bounds(tiger, claim, value, vacuous):
    as_vectors = ep.verify(tiger, [[value, value]], 2, claim=claim, scope="start", cause_time=0)
    as_answers = ep.verify(tiger, {(0.5, 0.5): float(value)}, 2, claim=claim, cause_time=0)
    for report in as_vectors, as_answers:
        assert (report.vacuous, report.to_json()["vacuous"], report.passed) == (vacuous, vacuous, vacuous is not None)
        assert ("true but vacuous" in str(report)) == bool(vacuous)


def test_vacuous_bounds_on_a_total(method):
    ones = ep.verify(CHANCE, [[1, 1, 1, 1]], claim="upper")
    assert (ones.verdict, ones.vacuous) == ("pass", True)
    assert "above the MDP bound, 0.5," in str(ones)
    assert "below the blind bound, 0.5," in str(ep.verify(CHANCE, lambda b: 0.0, claim="lower"))
    assert ep.verify(CHANCE, [BEST], claim="lower").vacuous is False


def test_vacuity_is_skipped_without_time(tiger, monkeypatch):
    monkeypatch.setattr(vacuity, "_MOST_SECONDS", 0)
    report = ep.verify(tiger, [[99, 99]], 2, claim="upper")
    assert (report.verdict, report.vacuous) == ("pass", None)


def test_a_bound_that_is_barely_vacuous_says_by_how_much(tiger):
    barely, plainly = (ep.verify(tiger, [[x, x]], 2, claim="lower") for x in (F("-2.00001"), -3))
    assert (barely.vacuous, plainly.vacuous) == (True, True)
    assert "worse by only 1e-5" in str(barely) and "worse by only" not in str(plainly)
