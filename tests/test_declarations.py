"""Final states, actions that are not offered, and what is seen before the first step."""

import json
import random
from fractions import Fraction as F
from itertools import product

import pytest
from helpers import INPUTS, ROOT

import exactpomdp as ep
from exactpomdp import teach, testing
from exactpomdp.checker import check, check_envelope

# Two doors, either of which ends the run, and an action that looks.
DOORS_ARGUMENTS = {
    "states": ["x1", "x2", "end"],
    "actions": ["u1", "u2", "u3"],
    "observations": ["z1", "z2"],
    "transition": {"u3": {"x1": [0.2, 0.8, 0], "x2": [0.8, 0.2, 0]}, "*": {"*": {"end": 1}}},
    "observation": {"x1": [0.7, 0.3], "x2": [0.3, 0.7]},
    "reward": {"u1": [-100, 100, 5], "u2": [100, -50, 5], "u3": -1},
    "start": [0.5, 0.5, 0],
    "discount": 1,
}
DOORS = ep.POMDP(**DOORS_ARGUMENTS, final="end")
BOAT_ARGUMENTS = {
    "states": ["dock", "sea"],
    "actions": ["fish", "sail"],
    "observations": ["dock", "sea"],
    "transition": {"sail": {"*": {"sea": 1}}, "fish": {"sea": {"sea": 1}}},
    "observation": "identity",
    "reward": {"fish": 5, "sail": -1},
    "start": "dock",
    "discount": 0.9,
    "offered": {"dock": "sail"},
}
BOAT = ep.POMDP(**BOAT_ARGUMENTS)
# The coin lies in plain view, and calling it right pays 1.
COIN = ep.POMDP(
    states=["heads", "tails"],
    actions=["say-heads", "say-tails"],
    observations=["heads", "tails"],
    transition="uniform",
    observation="identity",
    reward=[[1, 0], [0, 1]],
    discount=0.5,
    seen=["heads", "tails"],
)


def boat(**changes):
    return ep.POMDP(**BOAT_ARGUMENTS | changes)


# Final states


def test_a_declared_final_state_needs_no_rows_and_pays_nothing():
    assert DOORS.final_states == ("end",)
    assert [rewards[2] for rewards in DOORS.r] == [0, 0, 0]
    assert ep.loads(ep.dumps(DOORS)).final_states == ("end",)  # the file declares nothing
    assert ep.examples.tiger().final_states == ()


def test_two_live_states_have_breakpoints_and_a_line():
    assert ep.solve(DOORS, 1).breakpoints() == [F(3, 7)]  # -100 p + 100 (1 - p) = 100 p - 50 (1 - p)
    assert (51, 42, 0) in ep.solve(DOORS, 2).vectors  # -1, plus 52 or 43 for the better door after each sight
    assert teach.plot(ep.solve(DOORS, 2)).figure.axes[0].get_xlabel() == "Pr(x1)"
    assert "probability of x1 is 3/7" in teach.explain_backup(DOORS, 1).render("text")


def test_trees_stop_at_the_end_and_keep_their_vectors():
    solution = ep.solve(DOORS, 4)
    assert solution.tree(belief="x1") == ep.PolicyTree("u2")
    assert [solution.tree(i).vector(DOORS) for i in range(len(solution.vectors))] == list(solution.vectors)
    assert ep.solve(DOORS, 2).tree().outline() == "u3(z1: u2, z2: u1)"


def test_a_terminal_value_in_a_final_state_is_still_paid():
    tree = ep.solve(DOORS, 3, terminal=[0, 0, 7]).tree(belief="x1")
    assert (tree.depth, tree.value(DOORS, "x1")) == (3, 107)


def test_graphs_and_handouts_stop_at_the_end():
    model = DOORS.with_discount("1/2")
    graph = ep.PlanGraph(
        model, {"look": ("u3", {"z1": "right", "z2": "left"}), "left": ("u1", {}), "right": ("u2", {})}, "look"
    )
    assert graph.value() == -1 + (F(7, 10) * 100 - F(3, 10) * 50 + F(7, 10) * 100 - F(3, 10) * 100) / 4
    assert graph.diagram().dot.count("-> end") == 2
    assert ep.solve(model).graph.trim("x1").actions == ("u2",)
    assert "-> end" in teach.draw_policy(ep.solve(DOORS, 3)).dot
    assert teach.explain_backup(DOORS, 2).render("text").count("This action ends the run") == 2
    assert len(ep.simulate(model, graph.policy(), steps=10, seed=0).steps) == 2


def test_the_command_line_declares_final_states(cli):
    data = cli("solve", "tiger", "--horizon", 1, "--final", "tiger-left", "--json").json
    assert data["value"] == "5"  # opening the left door pays 10 half of the time, and now never costs
    assert cli("show", "tiger", "--final", "nowhere").status == 2


# Actions that are not offered


def test_no_result_uses_an_action_that_is_not_offered():
    solution = ep.solve(BOAT, 2)
    assert solution.q_values() == ep.value(BOAT, horizon=2).q_values == {"sail": F(7, 2)}
    assert solution.tree().outline() == "sail(dock: end, sea: fish)"
    assert ep.solve(BOAT).graph.trim().actions == ("sail", "fish")
    assert ep.solve(BOAT).value() == -1 + F(9, 10) * 50
    assert ep.solve(ep.MDP.underlying(BOAT)).q_values("dock") == {"sail": 44}


@pytest.mark.parametrize(
    "use",
    [
        lambda: BOAT.update("dock", "fish", "dock"),
        lambda: BOAT.expected_reward("dock", "fish"),
        lambda: ep.PolicyTree("fish").value(BOAT),
        lambda: ep.PlanGraph(BOAT, [("fish", 0)]).value(),
        lambda: ep.simulate(BOAT, ep.solve(BOAT).graph.policy("sea"), steps=1, seed=0),
        lambda: ep.mdp.evaluate(ep.MDP.underlying(BOAT), ["fish", "fish"]),
    ],
)
def test_using_one_is_an_error(use):
    with pytest.raises(ep.InputError, match="action fish is not offered in state dock"):
        use()


@pytest.mark.parametrize(
    ("output", "horizon"),
    [
        ({"fish": [[5, 5]]}, 1),
        ({"fish": [[-1, 5]], "sail": [[-1, -1]]}, 1),  # the values are right, but fish ties at the dock
        (lambda belief: "fish", 1),
        (lambda belief: [5, -1], 1),
        (ep.PlanGraph(BOAT, [("fish", 0)]), None),
    ],
)
def test_an_output_that_uses_one_fails_for_that_reason(output, horizon):
    report = ep.verify(BOAT, output, horizon)
    assert report.verdict == "fail"
    assert "action fish is not offered in state dock" in report.failures[0].message


@pytest.mark.parametrize(
    "output",
    [
        {"fish": [[-1e9, 5]], "sail": [[-1, -1]]},
        {"fish": [[-1.5, 5]], "sail": [[-1, -1]]},
        lambda belief: {"sail": -1} if belief[0] else {"sail": -1, "fish": 5},
        lambda belief: [float("-inf") if belief[0] else 5, -1],
    ],
)
def test_any_way_of_ruling_one_out_passes(output):
    assert ep.verify(BOAT, output, 1).passed


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"start": "uniform"}, "cannot tell state dock from state sea at the start"),
        (
            {"transition": {"sail": "uniform", "fish": "identity"}, "observation": "uniform"},
            "cannot tell state dock from state sea after action sail and observation dock",
        ),
        ({"offered": {"dock": []}}, "state dock offers no action"),
        ({"offered": {"dock": "swim"}}, r"offered\[dock\]: unknown action 'swim'"),
        ({"offered": [[False, True], [True, True]]}, "not hold true or false"),
        ({"seen": ["a", "b"], "observation": "uniform", "offered": None, "transition": "uniform"}, "must include"),
        ({"seen": {"dock": "a"}}, "says nothing of state sea"),
    ],
)
def test_what_the_agent_could_not_know_is_refused(changes, message):
    with pytest.raises(ep.InputError, match=message):
        boat(**changes)


def test_counting_steps_is_a_way_to_know_what_is_offered():
    corridor = ep.POMDP(
        states=4,
        actions=["on", "dig"],
        observations=1,
        transition={"on": {s: {s + 1: 1} for s in range(3)}, "dig": "identity"},
        observation="uniform",
        reward={"dig": [0, 0, 0, 1]},
        offered={3: "dig"},
        start={0: 1},
        discount="1/2",
    )
    assert ep.solve(corridor).value() == F(1, 4)
    with pytest.raises(ep.InputError, match="cannot tell state 2 from state 3 after action on"):
        ep.solve(corridor, 1).value([0, 0.5, 0.5, 0])


PIER = ep.POMDP(
    states=["dock", "end"],
    actions=["fish", "sail"],
    observations=1,
    transition={"sail": {"dock": {"end": 1}}},
    observation="uniform",
    reward={"sail": [1, 0]},
    discount=0.5,
    offered={"dock": "sail"},
    final="end",
)


@pytest.mark.parametrize(
    ("fish", "sail", "verdict"),
    [
        ([0.9999999, 4e-7], [[1, 0]], "fail"),
        ([0, 0], [[1, -10]], "fail"),
        ([0, -1], [[1, -2], [-1, 0]], "fail"),  # it ties only where the two others cross
        ([-1e-9, -1], [[1, -2], [-1, 0]], "pass"),
        ([-2, 0], [[1, -2], [-1, 0]], "pass"),  # it ties only once the run has ended
    ],
)
def test_it_may_not_be_chosen_while_the_run_may_go_on(fish, sail, verdict):
    assert ep.verify(PIER, {"fish": [fish], "sail": sail}, 1, claim="lower").verdict == verdict


def test_an_absorbing_state_that_offers_only_some_actions_is_live():
    model = ep.POMDP(
        states=["a", "goal", "dead"],
        actions=["go", "stay"],
        observations=["a", "goal", "dead"],
        transition={"go": {"a": [0, 0.5, 0.5]}, "stay": {"goal": {"goal": 1}}},
        observation="identity",
        reward={"go": [10, 0, 0]},
        start="a",
        discount=0.5,
        offered={"a": "go", "goal": "stay"},
        final="dead",
    )
    graph = ep.solve(model).graph.trim()
    assert (model.final_states, graph.value(), graph.actions) == (("dead",), 10, ("go", "stay"))
    assert ep.verify(model, graph).passed and ep.verify(model, ep.solve(model, 1), 1).passed
    with pytest.raises(ep.InputError, match="go is not offered in state goal"):
        ep.PolicyTree("go", "go").value(model)


def test_a_final_state_needs_no_observations_beside_a_first_sight():
    model = ep.POMDP(**DOORS_ARGUMENTS | {"observation": {"x1": [1, 0], "x2": [0, 1]}}, seen=[1, 2, 2], final="end")
    assert ep.solve(model, 2).value() == 100


def test_formats_that_cannot_say_so_refuse():
    for export in ep.dumps, testing.to_arrays:
        with pytest.raises(ep.InputError, match="offered"):
            export(BOAT)
    with pytest.raises(ep.InputError, match="before the first step"):
        testing.to_arrays(COIN)


# What is seen first


def test_the_first_sight_raises_the_value_and_decides_the_action():
    solution = ep.solve(COIN)
    assert solution.value() == solution.graph.value() == solution.graph.trim().value() == 2
    assert COIN.first_sights() == [("heads", F(1, 2), (1, 0)), ("tails", F(1, 2), (0, 1))]
    assert ep.value(COIN, horizon=1).first_sights["tails"].best_actions == ("say-tails",)
    assert ep.compare(solution.graph, solution).difference is None
    for policy in solution.policy(), solution.graph.policy():
        assert policy.after("tails").action == "say-tails"
        assert {step.reward for seed in range(6) for step in ep.simulate(COIN, policy, steps=3, seed=seed).steps} == {1}
    for question in solution.best_actions, ep.solve(COIN, 1).tree, solution.graph.first_node:
        with pytest.raises(ep.InputError, match="which of heads, tails is seen"):
            question()


def test_every_command_respects_the_first_sight(cli, tmp_path):
    model = INPUTS / "seen-at-start.pomdpx"
    solved = cli("solve", model, "--json", "-o", tmp_path / "s", "--certificate", tmp_path / "c.json").json
    assert (solved["value"], solved["best_actions"], len(solved["first_sights"])) == ("2", None, 2)
    assert cli("value", model, "--horizon", 1, "--json").json["value"] == "1"
    assert "start belief is 2." in cli("check", tmp_path / "c.json", "--model", model).out
    assert cli("verify", model, tmp_path / "s.pg", "--json").json["policy"]["value"] == "2"
    assert cli("verify", model, tmp_path / "s.alpha", "--gap", 0).status == 0
    assert cli("explain", model).out.rstrip().endswith("it is worth 2.")
    assert cli("plot", model, "-o", tmp_path / "g.dot").status == 0


def test_values_are_judged_with_the_first_sight():
    assert ep.verify(COIN, [1], 1, beliefs=[None], returns="value").passed
    assert ep.verify(COIN, [0.5], 1, beliefs=[None], returns="value").verdict == "fail"
    assert ep.verify(COIN, {"say-heads": [1, 99], "say-tails": [0, 1]}, 1).verdict == "fail"
    assert ep.verify(COIN, [[1, 1]], 1).passed  # wrong only between heads and tails, where the agent never is
    assert ep.verify(COIN, ep.solve(COIN, 1), 1, greedy=2).policy == (2, F(3, 2), (0, 0))


# Random models against a naive twin


def random_model(seed, discount="1/2"):
    """States are (room, coin), and then an end. The room is observed, and settles what is offered."""
    generator = random.Random(seed)

    def row(size):
        weights = [generator.choice([0, 0, 1, 2]) for _ in range(size)]
        weights[generator.randrange(size)] += 1
        return [F(weight, sum(weights)) for weight in weights]

    def sights(t):
        return [1, 0, 0, 0] if t == 4 else [*row(2), 0, 0] if t < 2 else [0, 0, *row(2)]

    offers = [generator.sample(range(3), generator.randint(1, 3)) for _ in range(2)]
    is_seen = seed % 2 == 0
    return ep.POMDP(
        states=5,
        actions=3,
        observations=4,
        transition=[[row(5) for _ in range(5)] for _ in range(3)],
        observation=[[sights(t) for t in range(5)] for _ in range(3)],
        reward=[[generator.randint(-5, 5) for _ in range(5)] for _ in range(3)],
        offered={s: offers[s // 2] for s in range(4)},
        seen=[0, 0, 1, 1, 0] if is_seen else None,
        start=row(5) if is_seen else [*row(2), 0, 0, 0],
        final=[4],
        discount=discount,
    )


def naive_value(model, weights, steps):
    """The best over all offered actions and histories, with no stand-ins and no faces."""
    states = range(len(weights))
    if steps == 0 or not any(weights):
        return 0
    totals = []
    for a in range(len(model.actions)):
        if all(any(model.T[a][s]) for s in states if weights[s]):
            total = sum(weights[s] * model.r[a][s] for s in states)
            for o in range(len(model.observations)):
                after = [sum(weights[s] * model.T[a][s][t] for s in states) * model.O[a][t][o] for t in states]
                total += model.discount * naive_value(model, after, steps - 1)
            totals.append(total)
    return max(totals)


def naive_start_value(model, steps):
    labels = model.seen or "x" * len(model.states)
    parts = [[p * (own == label) for p, own in zip(model.start, labels)] for label in set(labels)]
    return sum(naive_value(model, part, steps) for part in parts)


@pytest.mark.parametrize("seed", range(24))
def test_random_models_agree_with_the_naive_twin(seed, tmp_path):
    model = random_model(seed, discount=["1/2", 1, 0][seed % 3])
    solution, expected = ep.solve(model, 3), naive_start_value(model, 3)
    assert solution.value() == ep.value(model, horizon=3).value == expected
    assert sum(p * solution.tree(belief=b).value(model, b) for _, p, b in model.first_sights()) == expected
    assert f"The optimal value at the start belief is {expected}." in check_envelope(solution).claims
    assert ep.verify(model, solution, 3).passed
    assert ep.verify(model, lambda belief: solution.best_actions(belief)[0], 3).passed
    ep.save_solution(solution, tmp_path / "s.json")
    assert ep.load_solution(tmp_path / "s.json") == solution


@pytest.mark.parametrize(("seed", "time_limit"), list(product(range(8), [0, None])))
def test_a_graph_from_bounds_takes_only_offered_actions(seed, time_limit):
    model = random_model(seed, discount="1/10")
    solution = ep.solve(model, epsilon="1/10", time_limit=time_limit)
    lower, upper = solution.bounds()
    assert lower <= solution.graph.value() <= upper  # `value` refuses a graph that takes any other
    tail = F(5, 10**3) / F(9, 10)
    assert lower - tail <= naive_start_value(model, 3) <= upper + tail
    assert ep.solve(model, 2).fold().value() <= upper
    assert check(ep.certificate(solution), model).passed


# Certificates and saved files


def changed(certificate, path, value):
    data = json.loads(json.dumps(certificate))
    *parents, last = path
    place = data
    for key in parents:
        place = place[key]
    place[last] = value
    return data


@pytest.mark.parametrize(
    ("model", "path", "value", "reason"),
    [
        (BOAT, ["faces"], None, "does not sum to 1"),
        (BOAT, ["faces"], [[1]], "model.start: no face holds"),
        (BOAT, ["faces"], [[0]], "action 1, observation 1: no face holds"),
        (BOAT, ["faces"], [[0, 1]], "no mere stand-in"),
        (BOAT, ["faces"], [[0], [1], [2]], "no such state"),
        (BOAT, ["faces"], [[0], [1], []], "not empty"),
        (BOAT, ["model", "r", 0, 0], "-999/1000", "no mere stand-in"),
        (BOAT, ["model", "T", 1, 0], [], "state 0 offers no action"),
        (BOAT, ["model", "O", 0, 0], [], "does not sum to 1"),
        (COIN, ["model", "seen"], [0, 0], "not the value at the start"),
        (COIN, ["model", "seen"], [0], "a list of 2"),
    ],
)
def test_the_kernel_rejects_false_faces_and_sights(model, path, value, reason):
    certificate = ep.certificate(ep.solve(model, 2))
    assert check(certificate, model).passed
    assert reason in check(changed(certificate, path, value)).failure


def test_the_kernel_checks_stand_ins_outside_the_faces_too():
    model = ep.POMDP(
        states=3,
        actions=2,
        observations=1,
        transition="identity",
        observation="uniform",
        reward=[[1, 1, 1], [0, 0, 99]],
        discount=1,
        start={0: 1},
    )
    certificate = changed(ep.certificate(ep.solve(model, 1)), ["faces"], [[0, 1]])
    assert "no mere stand-in" in check(changed(certificate, ["model", "T", 1, 2], [])).failure


def test_a_certificate_that_ignores_the_first_sight_is_about_another_model():
    blind = ep.POMDP.from_floats(
        states=COIN.states,
        actions=COIN.actions,
        observations=COIN.observations,
        transition=COIN.T,
        observation=COIN.O,
        reward=COIN.r,
        discount=0.5,
    )
    assert "seen before the first step" in check(ep.certificate(ep.solve(blind, 1)), COIN).failure


def test_stored_files_with_declarations_open():
    stored = ROOT / "tests" / "stored"
    assert ep.load_solution(stored / "solution-v2-offered.json").q_values() == {"sail": 44}
    assert ep.load_solution(stored / "solution-v2-offered-mdp.json").policy == {"dock": "sail", "sea": "fish"}
    assert ep.load_solution(stored / "solution-v2-seen.json").value() == F(3, 2)
    assert ep.load_solution(stored / "solution-v2-final.json").model.specification.final == {2}
    assert check(stored / "certificate-v2-offered.json", BOAT).claims[-2].endswith("start belief is 44.")
    assert check(stored / "certificate-v2-seen.json", COIN).claims[-2].endswith("start belief is 3/2.")


def test_following_what_the_agent_knows_has_a_limit(monkeypatch):
    monkeypatch.setattr("exactpomdp.model.faces.MAX_STATES_IN_FACES", 1)
    with pytest.raises(ep.InputError, match="past the limit of 1 states in all"):
        boat()


def test_the_kernel_wants_an_action_that_a_whole_face_offers():
    certificate = ep.certificate(ep.solve(boat(offered={"dock": "sail", "sea": "fish"}), 1))
    assert "no action is offered in all" in check(changed(certificate, ["faces"], [[0, 1]])).failure


def test_a_derivation_refuses_a_tree_that_takes_one():
    with pytest.raises(ep.InputError, match="fish is not offered"):
        teach.explain_tree(BOAT, ep.PolicyTree("fish"))
