"""Models with a goal, and their finite horizons. The naive twin works on the model as it was before the goal."""

import json
import random
from fractions import Fraction as F
from pathlib import Path

import pytest
from helpers import INPUTS, ROOT

import exactpomdp as ep
from exactpomdp import teach, testing
from exactpomdp.bounding import Run
from exactpomdp.model.goal import Goal
from exactpomdp.provers.claims import model_digest
from exactpomdp.verification import settling
from exactpomdp.verification.oracle import Oracle, rough_reference

PATH = INPUTS / "doors.drn"
DOORS = ep.load(PATH)
CHANCE = DOORS.with_goal("goal", avoid="alarm")
OPTIONS = ["--reach", "goal", "--avoid", "!safe"]
# Peek once, and then go left on a glint and right on none: 2/5 * 4/5 + 3/5 * 7/10.
BEST_IN_THREE = F(37, 50)


def random_model(seed):
    """States 0 and 1 are to be reached and avoided. They lead on, look like the others, and may hold the start."""
    generator = random.Random(seed)

    def row(size):
        weights = [generator.randrange(3) for _ in range(size)]
        weights[generator.randrange(size)] += 1
        return [F(weight, sum(weights)) for weight in weights]

    return ep.POMDP(
        states=4,
        actions=2,
        observations=2,
        transition=[[row(4) for _ in range(4)] for _ in range(2)],
        observation=[[row(2) for _ in range(4)] for _ in range(2)],
        cost=[[[generator.randrange(4) for _ in range(4)] for _ in range(4)] for _ in range(2)],
        discount="1/2",
        start=row(4),
    )


def naive(model, weights, steps, is_cost):
    """Mass that comes to a state where the run ends is counted and dropped."""
    won = 0 if is_cost else weights[0]
    if steps == 0:
        return won
    live = range(1 if is_cost else 2, 4)
    options = []
    for a in range(2):
        total = sum(weights[s] * model.r[a][s] for s in live) if is_cost else 0
        for o in range(2):
            after = [sum(weights[s] * model.T[a][s][t] for s in live) * model.O[a][t][o] for t in range(4)]
            total += naive(model, after, steps - 1, is_cost)
        options.append(total)
    return won + max(options)


def with_goal(model, is_cost):
    return model.with_goal(0, cost=True) if is_cost else model.with_goal(0, avoid=1)


def graph_value(model, graph, horizon):
    return ep.verify(model, graph, horizon, cause_time=0).policy.value


# Models


def test_labels_names_indices_and_their_complements():
    assert CHANCE.goal == Goal(frozenset({5}), frozenset({6}), is_cost=False)
    assert CHANCE == DOORS.with_goal("5", avoid=["!safe"]) == DOORS.with_goal([5], avoid=["goal", 6])
    assert DOORS.with_goal(["prize left", "0"], avoid="!4").goal == Goal({0, 1, 3}, {2, 5, 6}, is_cost=False)
    relabelled = ep.loads(PATH.read_text().replace("{3} [1, 0] alarm", "{3} [1, 0] 2"))
    assert (relabelled.with_goal("2").goal.reached, relabelled.with_goal(2).goal.reached) == ({6}, {2})


def test_the_goal_is_kept_and_is_part_of_the_model():
    assert (CHANCE.discount, CHANCE.values, CHANCE.final_states) == (1, "reward", ("5", "6"))
    assert not any(map(any, CHANCE.r))
    for changed in CHANCE.with_start("1"), CHANCE.with_final("4"), ep.MDP.underlying(CHANCE), CHANCE.as_written():
        assert changed.goal == CHANCE.goal
    reverse = DOORS.with_goal("alarm", avoid="goal")
    assert reverse.T == CHANCE.T
    assert reverse != CHANCE
    assert model_digest(reverse) != model_digest(CHANCE)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: DOORS.with_goal("gaol"), "'gaol' is no label or state: the labels are alarm, goal, init"),
        (lambda: DOORS.with_goal("goal", avoid="!"), "avoid: '' is no label"),
        (lambda: DOORS.with_goal(7), "no state 7"),
        (lambda: DOORS.with_goal([]), "holds no state"),
        (lambda: DOORS.with_goal([True] * 7), "true or false"),
        (lambda: DOORS.with_goal("goal", cost=True), "name one of them: steps, noise"),
        (lambda: DOORS.with_goal("goal", cost="time"), "the reward models are steps, noise"),
        (lambda: DOORS.with_goal("goal", cost=1), "expected the name"),
        (lambda: ep.examples.tiger().with_goal(0, cost=True), "open-left in state tiger-right costs -10"),
        (lambda: ep.examples.tiger().with_goal(0, cost="steps"), "only a DRN file"),
        (lambda: CHANCE.with_goal("goal"), "already has a goal"),
        (lambda: CHANCE.with_discount(1), "no discount"),
        (lambda: CHANCE.with_reward("steps"), "has a goal"),
        (lambda: ep.solve(CHANCE, 1, terminal=[0] * 7), "no terminal values"),
        (lambda: ep.PolicyTree(None, terminal=[1] * 7).value(CHANCE), "no terminal vector"),
        (lambda: ep.solve(DOORS.with_goal("goal", avoid="alarm", cost="steps"), 1), "ambiguous"),
        (lambda: ep.dumps(DOORS.with_goal("goal", avoid="alarm", cost="steps")), "must be avoided"),
        (lambda: ep.dumps(CHANCE.with_start("5")), "can start in the goal"),
        (lambda: testing.to_arrays(random_model(0).with_goal(0)), "chance of a goal"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(ep.InputError, match=message):
        attempt()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([PATH, "--avoid", "alarm"], "--avoid needs a goal"),
        ([PATH, "--cost"], "--cost needs a goal"),
        ([PATH, "--reach", "goal", "--discount", "1"], "cannot go with --discount"),
        ([PATH, "--reach", "goal", "--reward"], "either --reach or --reward"),
        (["--reach", "goal", "--cost", "doors.drn"], "--cost took 'doors.drn' as a reward model's name"),
    ],
)
def test_options_that_do_not_fit(cli, options, message):
    result = cli("solve", *options, "--horizon", 1)
    assert (result.status, message in result.err) == (2, True)


def test_ended_states_may_look_like_live_ones():
    model = DOORS.with_goal("1", avoid="4")  # they look like 2 and 3
    assert (1, 2) in model.faces
    assert (3, 4) in model.faces
    solution = ep.solve(model, 3)
    assert solution.value() == solution.tree().value(model) == F(2, 5)
    assert list(solution.q_values({"1": "1/2", "2": "1/2"})) == ["left", "right", "peek"]
    assert ep.checker.check(ep.certificate(solution), model)


# Finite horizons


@pytest.mark.parametrize("is_cost", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_every_solver_agrees_with_the_naive_twin(seed, is_cost):
    plain = random_model(seed)
    model = with_goal(plain, is_cost)
    for horizon in 0, 1, 3:
        expected = naive(plain, plain.start, horizon, is_cost)
        solution, proved = ep.solve(model, horizon), ep.bounds(model, horizon)
        assert solution.value() == ep.value(model, horizon=horizon).value == expected
        assert solution.tree().value(model) == solution.tree().trim(model).value(model) == expected
        assert proved.interval == (expected, expected)
        assert ep.checker.check(ep.certificate(solution), model)
        assert ep.checker.check(ep.certificate(proved), model)

    def at_start(vectors):
        return max(sum(p * x for p, x in zip(model.start, vector)) for vector in vectors)

    assert at_start(ep.blind_bound(model, horizon=3)) <= expected <= at_start(ep.qmdp_bound(model, horizon=3))
    assert at_start(proved.node_vectors[:1]) == graph_value(model, proved.graph, 3) == expected
    assert max(ep.symbolic.q_values(model, horizon=3).values()) == expected
    assert ep.verify(model, solution, 3).passed
    assert ep.verify(model, ep.solve(model, 1), 1, greedy=1).policy.value == naive(plain, plain.start, 1, is_cost)
    assert ep.checker.check(ep.certificate(ep.solve(model, 2, method="exhaustive")), model)
    assert ep.solve(ep.MDP.underlying(model), 1).values[2] == naive(plain, [0, 0, 1, 0], 1, is_cost)


def test_the_search_counts_a_start_inside_the_goal(monkeypatch):
    plain = random_model(1).with_start(["1/4"] * 4)
    model, expected = with_goal(plain, is_cost=False), naive(plain, plain.start, 3, is_cost=False)
    solution = ep.solve(model, 3)
    monkeypatch.setattr(Run, "_exact_result", lambda *arguments, **options: None)
    proved = ep.bounds(model, 3, gap="1e-6")
    assert all(lower <= expected <= upper for _, lower, upper in proved.history)
    assert proved.width <= F(1, 10**6)
    assert {vector[0] >= F(99, 100) for vector in proved.node_vectors} == {True}
    assert ep.checker.check(ep.certificate(proved), model)
    assert ep.bounds(model, 3, gap="1e-6", start_from=proved).lower <= expected

    def rough(oracle, *arguments):
        return rough_reference(oracle.problem, solution.stages[0], 3)

    monkeypatch.setattr(Oracle, "reference", rough)
    monkeypatch.setattr(settling, "_ELSEWHERE", 0.05)
    for answer, verdict in (expected, "pass"), (expected - F(1, 4), "fail"):
        report = ep.verify(model, [answer], 3, beliefs=[None], returns="value", certify=True, cause_time=0)
        assert report.verdict == verdict
        assert [claim["kind"] for claim in report.certificate["claims"]] == ["policy-bound", "point-bound"]
        assert ep.checker.check(report.certificate, model)


def test_a_run_in_the_goal_keeps_its_worth_as_written():
    text = "discount: 1 states: 2 actions: 1 observations: 2 start: 1 0 T: 0 0.5 0.5 0 1 O: 0 1 0 0.5 0.500001"
    model = ep.loads(text, as_written=True).with_goal(1)
    assert ep.solve(model, 3).value() == ep.bounds(model, 3).lower == F(7, 8)


def test_a_simulated_run_is_worth_one_if_it_ends_in_the_goal():
    policy = ep.solve(CHANCE, 2).policy()
    for seed in range(8):
        episode = ep.simulate(CHANCE, policy, steps=2, seed=seed)
        assert episode.discounted_return == (episode.steps[-1].observation == "2")
    assert ep.simulate(CHANCE, policy, steps=0, seed=0, belief="5") == ((), 1)


def test_symbolic_chances():
    p = pytest.importorskip("sympy").Symbol("p")
    rows = [[1 - p, p], [1, 0]]
    model = ep.POMDP(states=2, actions=1, observations=1, transition=rows, observation="uniform", reward=5, discount=1)
    model = model.with_start([1, 0]).with_goal(1)
    found = ep.exhaustive(model, 2)[2][0][0], ep.blind_bound(model, horizon=2)[0][0]
    for chance in *found, ep.symbolic.q_values(model, horizon=2)["0"], ep.PolicyTree(0, ["0"]).value(model):
        assert (chance - (2 * p - p**2)).expand() == 0
    assert ep.solve(model.substitute({"p": "1/2"}), 2).value() == F(3, 4)


def test_the_commands(cli):
    problem = [PATH, *OPTIONS, "--horizon", 3]
    assert "the largest chance of reaching 5" in cli("show", PATH, *OPTIONS).out
    assert cli("show", PATH, *OPTIONS, "--json").json["goal"] == {"reach": ["5"], "avoid": ["6"], "objective": "chance"}
    assert "chance at the start        37/50" in cli("solve", *problem, "-o", "s", "--certificate", "c.json").out
    assert cli("value", *problem, "--json").json["value"] == str(BEST_IN_THREE)
    assert cli("verify", PATH, "s.alpha", *problem[1:]).status == 0
    assert "whole tree is worth b * alpha = 37/50" in cli("explain", *problem, "--kind", "tree").out
    assert cli("plot", *problem, "--kind", "policy", "-o", "policy.dot").status == 0
    assert cli("bounds", *problem, "-o", "b", "--json").json["lower"] == str(BEST_IN_THREE)
    assert cli("bounds", *problem, "--from", "b.json", "--json").json["upper"] == str(BEST_IN_THREE)
    for proof in "c.json", "b.json":
        assert cli("check", proof, "--model", PATH, *OPTIONS).status == 0
        assert "its goal holds other states" in cli("check", proof, "--model", PATH, "--reach", "alarm").out
    assert ep.load_solution("s.json").model == CHANCE


def test_a_derivation_says_what_the_end_is_worth():
    assert "a run that is there at its end is worth 1" in str(teach.explain_backup(CHANCE, 1))


# Files


def test_a_stored_solution_keeps_its_goal(tmp_path):
    path = ROOT / "tests" / "stored" / "solution-v2-goal.json"
    solution = ep.load_solution(path)
    assert (solution.model, solution.value()) == (CHANCE, BEST_IN_THREE)

    data = json.loads(path.read_text())
    data["model"]["goal"] |= {"reach": [6], "avoid": [5]}
    (tmp_path / "changed.json").write_text(json.dumps(data))
    with pytest.raises(ep.FormatError, match="not that of the model's goal"):
        ep.load_solution(tmp_path / "changed.json")

    mdp = ep.MDP.underlying(DOORS).with_goal("goal", cost="noise")
    ep.save_solution(ep.solve(mdp, 2), tmp_path / "mdp.json")
    assert ep.load_solution(tmp_path / "mdp.json").model == mdp


@pytest.mark.parametrize("name", ["plain.POMDP", "plain.pomdpx"])
def test_a_converted_model_has_the_same_value(cli, name):
    result = cli("convert", PATH, *OPTIONS, "-o", name)
    assert "a reward of 1 for arriving" in result.err
    assert ep.value(ep.load(name), horizon=3).value == BEST_IN_THREE
    Path(name).unlink()
    result = cli("convert", PATH, "--reach", "goal", "--cost", "steps", "-o", name)
    assert "policies that never reach it" in result.err
    assert ep.value(ep.load(name), horizon=3).value == -1 - F(2, 5)  # go right at once, and wait out any alarm


# Plan graphs


def test_a_link_that_was_left_out_at_the_end_of_a_run_is_not_carried_on(tmp_path):
    def world(**final):
        tables = {"transition": [["1/2", "1/2"], [1, 0]], "observation": "identity", "reward": 1, "discount": "1/2"}
        return ep.POMDP(states=2, actions=1, observations=2, start=[1, 0], **tables, **final)

    ending, endless = world(final=[1]), world()
    (tmp_path / "short.pg").write_text("0 0 0 X\n")
    linked = ep.PlanGraph(ending, [(0, [0, 1]), (0, [1, 1])], 0)
    for graph in ep.PlanGraph(ending, [(0, {0: 0})], 0), ep.read_pg(tmp_path / "short.pg", ending), linked.trim():
        slower = graph.for_model(ending.with_discount("1/4"))
        assert slower.value() == F(8, 7)
        for carried in graph, slower:
            with pytest.raises(ep.InputError, match="no successor for observation 1"):
                carried.for_model(endless)
    assert linked.for_model(endless).value() == 2
