"""Goals and totals without a discount: known values, the classic loops, the gates, files, and public models."""

import json
import math
from dataclasses import replace
from fractions import Fraction as F

import pytest
from helpers import CORPUS, INPUTS, ROOT, corpus_cases
from naive_totals import World

import exactpomdp as ep
from exactpomdp import provers
from exactpomdp.checker import check
from exactpomdp.cli.outputs import BoundsFiles
from exactpomdp.errors import UnprovedError
from exactpomdp.policy.walk import Step, Walk
from exactpomdp.solvers.undiscounted import growth, lower, proved, search, supports
from exactpomdp.solvers.undiscounted.evaluation import PairChain
from exactpomdp.solvers.undiscounted.guides import Listed
from exactpomdp.values.total_proofs import LostBelief, TotalNode, TotalPoint, TotalPoints, TotalProofs

HALF, THIRD, TINY = F(1, 2), F(1, 3), F(1, 10**400)
RISKY, STORED = INPUTS / "risky-listen.POMDP", ROOT / "tests" / "stored"


def world(kind, moves, rewards=None, start=0, sights=None, reach=(), avoid=(), **declarations):
    """An index stands for a certain outcome. By default nothing is earned, and nothing is seen."""

    def row(entry):
        return {entry: F(1)} if isinstance(entry, int) else entry

    zeros = [[0] * len(moves[0])] * len(moves)
    moves, sights = ([list(map(row, rows)) for rows in table] for table in (moves, sights or zeros))
    return World(kind, moves, sights, rewards or zeros, row(start), frozenset(reach), frozenset(avoid), **declarations)


EVEN = {0: HALF, 1: HALF}
# Action 0 waits, and action 1 tries.
GAMBLE = world("chance", [[0, 1, 2], [{0: THIRD, 1: THIRD, 2: THIRD}, 1, 2]], reach=[1], avoid=[2])
TOLL = world("cost", [[0, 1], [EVEN, 1]], [[0, 0], [-1, 0]], reach=[1])
FREE_TOLL = replace(TOLL, kind="losses", reach=frozenset())
# Each of two doors leads from its own state to the goal, and from the other to a trap. Action 2 looks.
BLIND_DOORS = world("cost", [[2, 3, 2, 3], [3, 2, 2, 3], [0, 1, 2, 3]], [[-1, -1, 0, -1]] * 3, EVEN, reach=[2])
DOORS = world("cost", BLIND_DOORS.moves, BLIND_DOORS.rewards, EVEN, [[0] * 4, [0] * 4, [0, 1, 0, 0]], reach=[2])
# Each action is free in one of two states that cannot be told apart.
RESTS = world("losses", [[0, 1], [0, 1]], [[0, -1], [-1, 0]], EVEN)
# State 0 earns once, and may lead to states 1 and 2, which earn for ever.
MILL = world("gains", [[{1: HALF, 3: HALF}, 2, 1, 3], [0, 1, 2, 3]], [[5, 1, 0, 0], [0] * 4])


def seldom_left(kind, chance, reward):
    reach = [1] if kind in ("chance", "cost") else []
    return world(kind, [[{0: 1 - chance, 1: chance}, 1]], [[reward, 0]], reach=reach)


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """The first proof is never cut short, however slow the machine is."""
    monkeypatch.setattr(search, "_FIRST_PROOF", math.inf)


def checked(model, **options):
    result = ep.bounds(model, **{"time_limit": None, **options})
    assert check(ep.certificate(result), result.model).failure is None
    return result


@pytest.mark.parametrize(("name", "value"), [("reach-goal", F(4, 5)), ("risky-listen", F(722, 889))])
def test_runs_that_end_need_no_discount(name, value):
    model = ep.load(INPUTS / f"{name}.POMDP")
    result, solution = checked(model), ep.solve(model)
    assert result.value() == result.graph.value() == solution.value() == solution.graph.value() == value
    assert check(ep.certificate(solution), model).failure is None


@pytest.mark.parametrize(
    ("case", "value"),
    [
        (GAMBLE, HALF),
        (replace(GAMBLE, start={0: HALF, 1: HALF}), F(3, 4)),
        (replace(GAMBLE, start={1: F(1)}), 1),
        (replace(GAMBLE, start={2: F(1)}), 0),
        (TOLL, -2),
        (FREE_TOLL, 0),
        (DOORS, -2),
        (world("mixed", [[1, {0: HALF, 2: HALF}, 2]], [[3, -1, 0]]), 4),
        (world("gains", [[0]]), 0),
        (world("chance", [[0]], reach=[0]), 1),
        (seldom_left("cost", F(1, 10**9), -1), -(10**9)),
        (seldom_left("cost", F(1, 10**20), -1), -(10**20)),
        (seldom_left("cost", TINY, -1), -1 / TINY),
        (seldom_left("chance", TINY, 0), 1),
        (seldom_left("gains", TINY, TINY), 1),
        (seldom_left("losses", HALF, -1 / TINY), -2 / TINY),
    ],
    ids=lambda item: item.kind if isinstance(item, World) else "",
)
def test_the_classic_loops(case, value):
    result = checked(case.pomdp())
    assert (result.status, result.value(), result.graph.value()) == ("optimal", value, value)
    assert type(result.value()) is F
    assert ep.solve(case.pomdp()).value() == value


def test_a_graph_that_waits_earns_nothing_and_never_arrives():
    assert ep.PlanGraph(GAMBLE.pomdp(), [(0, 0)]).value() == 0
    assert ep.PlanGraph(TOLL.pomdp(), [(0, 0)]).value() == -math.inf


def test_an_action_that_only_keeps_the_value_is_not_best():
    for case in GAMBLE, TOLL:
        solution = ep.solve(case.mdp())
        assert solution.q_values(0)["0"] == solution.q_values(0)["1"]
        assert solution.best_actions(0) == ("1",)


@pytest.mark.parametrize(
    ("case", "value", "reason"),
    [
        (BLIND_DOORS, "-inf", "cannot tell 0, 1 apart, each way out of state 0 risks a state that has none, such as 3"),
        (replace(DOORS, start={3: F(1)}), "-inf", "a run in state 3 has no safe way out"),
        (RESTS, "-inf", "no way of acting suits all the states that the agent cannot tell apart"),
        (world("losses", [[0]], [[-1]]), "-inf", "Every policy has a chance of losing for ever"),
        (MILL, "inf", "again and again to 0 in 1."),
    ],
)
def test_an_infinite_optimum_has_a_reason(case, value, reason):
    data = checked(case.pomdp()).to_json()
    assert (data["status"], data["lower"], data["upper"]) == ("optimal", value, value)
    assert reason in data["reason"]


def test_one_part_may_be_lost_and_another_hopeless():
    moves, sights = [[0, 1, 2]] * 2, [[0, 0, 1]] * 2
    case = world("losses", moves, [[0, -1, -1], [-1, 0, -1]], dict.fromkeys(range(3), THIRD), sights, seen=[0, 0, 1])
    model = case.pomdp()
    run = search.Search(model, list(model.parts(model.sparse_belief()).values()))
    *_, findings = run.rounds(search.Hint())
    assert {i: type(proof) for i, proof in findings.infinite.items()} == {0: TotalPoints, 1: LostBelief}
    assert check(ep.certificate(ep.ProvedBounds(model, None, "optimal", findings.proofs()))).failure is None


def test_a_policy_shows_an_endless_gain_when_the_supports_are_too_many(monkeypatch):
    monkeypatch.setattr(supports, "_MOST_OUTCOMES", 0)
    result = checked(MILL.pomdp())
    assert result.value() == result.graph.value() == math.inf


def test_a_loop_with_both_signs_is_refused_by_name():
    case = world("mixed", [[1, 2, 1]], [[5, 1, -1]])
    for call in lambda: ep.bounds(case.pomdp()), lambda: ep.solve(case.pomdp()), lambda: ep.solve(case.mdp()):
        with pytest.raises(ep.InputError, match=r"this loop for ever: 0 in 1, 0 in 2\."):
            call()


def test_ctrl_c_keeps_what_was_proved(monkeypatch):
    def interrupt(self):
        raise KeyboardInterrupt

    monkeypatch.setattr(growth.Growth, "step", interrupt)
    with pytest.raises(ep.Interrupted) as caught:
        ep.bounds(ep.load(RISKY), time_limit=None)
    result = caught.value.solution
    assert result.status == "stopped"
    assert 0 < result.lower < F(722, 889) < result.upper < 1
    assert check(ep.certificate(result)).failure is None


# The gates


def node(action, entry):
    return [TotalNode(Step(action, {0: 0}), (0,), [entry])]


def corner(value):
    return [TotalPoint((0,), (1,), F(value), {0: {}, 1: {}})]


@pytest.mark.parametrize(
    ("case", "nodes"),
    [
        (GAMBLE, node(1, 51)),  # above its plan's
        (GAMBLE, node(0, 50)),  # a loop that claims the goal's value
        (TOLL, node(0, 0)),  # a free loop that claims to arrive
        (TOLL, node(0, -300)),
        (replace(FREE_TOLL, rewards=[[-1, 0], [-1, 0]], offered=[[0], [0]]), [TotalNode(Step(1, {}), (0,), [-1])]),
    ],
)
def test_a_false_node_does_not_pass(case, nodes):
    with pytest.raises(UnprovedError, match="a node's vector"):
        proved.check_nodes(case.pomdp().live, nodes, 100)


def test_true_nodes_and_points_pass():
    for case, nodes, value in (GAMBLE, node(1, 49), HALF), (TOLL, node(1, -201), -2), (FREE_TOLL, node(0, 0), 0):
        proved.check_nodes(case.pomdp().live, nodes, 100)
        proved.PointBound(corner(value), len(case.states)).check(case.pomdp().live)


@pytest.mark.parametrize(
    ("case", "points", "fault"),
    [
        (GAMBLE, corner(HALF - TINY), "a point's value"),
        (TOLL, corner(-2 - TINY), "a point's value"),
        (FREE_TOLL, corner(-2), "a free loop has a negative value"),
        (RESTS, [TotalPoint((0, 1), (1, 1), F(0), {0: {}, 1: {}})], "a corner is missing"),
    ],
)
def test_a_false_point_does_not_pass(case, points, fault):
    with pytest.raises(UnprovedError, match=fault):
        proved.PointBound(points, len(case.states)).check(case.pomdp().live)


# The guides


@pytest.mark.parametrize(("action", "value"), [(2, -2 - lower._PATIENCE), (0, -2)])
def test_a_policy_that_may_not_arrive_is_mended(action, value):
    """One looks for ever, and is left after some steps. The other opens a door at once, and is never begun."""
    live = DOORS.pomdp().live
    steps = [Step(2, {0: 1, 1: 2}), Step(0, {}), Step(1, {})]
    fallback = Listed(live, steps, {(0, 1): [0], (0,): [0], (1,): [0]})
    walk = Walk(live, lambda key: (action, {0: key, 1: key}), [((0, 0), (0, 1))])
    assert -math.inf in walk.exact_values()
    mended, _ = lower.mended(walk, PairChain(walk), [((0, 0), (0, 1))], fallback)
    assert mended.exact_values()[:2] == [value, value]


def test_the_sampled_policy_sees_further_than_the_graph(monkeypatch):
    """The graph may not grow, and holds only policies that listen at most once."""
    monkeypatch.setattr(growth, "_MOST_BYTES", 0)
    model = ep.load(RISKY)
    result = checked(model, gap="0.14")
    assert F(81, 100) < result.lower <= result.graph.value() <= F(722, 889)


# Files


def test_resuming_does_not_lose(tmp_path):
    model, path = ep.load(RISKY), tmp_path / "earlier.json"
    result, solution = checked(model), ep.solve(model)
    assert checked(model, start_from=result, time_limit=0).value() == F(722, 889)
    ep.write_certificate(result, path)
    assert checked(model, start_from=path, time_limit=0).value() == F(722, 889)
    for save in ep.save_solution, ep.write_certificate:
        save(solution, path)
        assert checked(model, start_from=path, time_limit=0).lower > F(722, 889) - F(1, 10**9)
        resumed = checked(model, start_from=path)
        assert isinstance(resumed.evidence, ep.InfiniteSolution)
        assert resumed.value() == resumed.graph.value() == F(722, 889)


def test_resuming_keeps_an_optimum_that_floats_cannot_see():
    result = checked(seldom_left("cost", TINY, -1).pomdp())
    assert checked(result.model, start_from=result, time_limit=0).value() == -1 / TINY


def test_an_mdps_solution_is_no_place_to_start():
    with pytest.raises(ep.InputError, match="cannot start from an MDP's solution"):
        ep.bounds(TOLL.mdp(), start_from=ep.solve(TOLL.mdp()))


def test_a_worse_result_of_infinite_width_does_not_replace_a_better(cli):
    model = ep.load(RISKY)
    best, crude = checked(model), checked(model, time_limit=0)
    for source in crude, best, crude:
        one_sided = replace(source, status="bounded", evidence=TotalProofs(source.evidence.policy, None))
        BoundsFiles("out", is_total=True, force=False).save(one_sided, provers.certificate_text(one_sided))
    with open("out.json") as file:
        assert json.load(file)["lower"] == "722/889"


@pytest.mark.parametrize("command", ["bounds", "solve"])
def test_nothing_is_written_if_nothing_was_proved(cli, monkeypatch, tmp_path, command):
    monkeypatch.setattr(search.Search, "_begin", lambda self, hint: None)
    monkeypatch.setattr("exactpomdp.solvers.undiscounted.everywhere.can_try", lambda model: False)
    result = cli(command, RISKY, "-o", "out", "--certificate", "proof.json", "--json")
    assert (result.status, result.json["status"], result.json["lower"]) == (3, "stopped", "-inf")
    assert "neither bound was proved" in result.err
    assert list(tmp_path.iterdir()) == []


def test_a_chance_that_has_no_proof_is_shown_between_0_and_1():
    nothing = ep.ProvedBounds(GAMBLE.pomdp(), None, "stopped", TotalProofs(None, None))
    assert " ".join(nothing.describe().text().split()).endswith("chance at least 0 chance at most 1 width 1")


def test_bounds_on_an_mdp_file_are_checked_against_it(cli, tmp_path):
    lines = ["discount: 1", "values: cost", "states: far near", "actions: wait go", "start: far", "T: wait identity"]
    lines += ["T: go", "0.5 0.5", "0 1", "R: go : far : * 1"]
    (tmp_path / "toll.MDP").write_text("\n".join(lines))
    goal = "--reach", "near", "--cost"
    assert cli("bounds", "toll.MDP", *goal, "-o", "out", "--json").json["lower"] == "-2"
    assert cli("check", "out.json", "--model", "toll.MDP", *goal).status == 0


def test_stored_totals_open():
    model, bounds = ep.load(RISKY), STORED / "bounds-v1-total.json"
    assert check(bounds, model).claims[-2].endswith("is 722/889.")
    assert ep.bounds(model, start_from=bounds, time_limit=0).value() == F(722, 889)
    solution = ep.load_solution(STORED / "solution-v2-total.json")
    assert solution.value() == solution.graph.value() == F(722, 889)
    mdp = ep.load_solution(STORED / "solution-v2-total-mdp.json")
    assert mdp.values == ep.solve(DOORS.mdp()).values == (-1, -1, 0, -math.inf)
    assert (mdp.best_actions(0), mdp.best_actions(1)) == (("0",), ("1",))


# Public models

GAPS = {"grid-slip.drn": "1e-3", "drone-4-1.drn": "0.1"}
SLOW = {*GAPS, "refuel-08.drn"}


def check_public_model(cli, case):
    path, gap = CORPUS / "goals" / case["model"], GAPS.get(case["model"], "0")
    options = *case["options"], "--gap", gap, "--time-limit", 3600, "--certificate", "proof.json", "--json"
    result = cli("bounds", path, *options).json
    assert result["status"] == ("bounded" if case["model"] in GAPS else "optimal")
    assert F(result["lower"]) <= F(case["at_most"])
    assert F(result["upper"]) >= F(case["at_least"])
    assert cli("check", "proof.json", "--model", path, *case["options"]).status == 0
    return result


@corpus_cases("goals/answers.json", 6, lambda rows: [row for row in rows if row["model"] not in SLOW])
def test_public_goals_are_solved(cli, case):
    result = check_public_model(cli, case)
    assert result["lower"] == ("67219/100000" if case["model"] == "refuel-06.drn" else case["at_least"])


@pytest.mark.end_to_end
@corpus_cases("goals/answers.json", 3, lambda rows: [row for row in rows if row["model"] in SLOW])
def test_larger_public_goals_are_bounded(cli, case):
    check_public_model(cli, case)
