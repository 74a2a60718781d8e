from fractions import Fraction as F
from itertools import product

import pytest
from hypothesis import given

import exactpomdp as ep
from exactpomdp.testing import strategies

# Waiting pays 1 a step. Climbing pays nothing, works half the time, and the top pays 4 a step.
CLIMB = ep.MDP(
    states=["low", "top"],
    actions=["wait", "climb"],
    transition={"wait": "identity", "climb": [["1/2", "1/2"], [0, 1]]},
    reward={"wait": [1, 4], "climb": [0, 4]},
    discount="3/4",
    start="low",
)


def test_policy_iteration_reaches_the_closed_form():
    solution = ep.solve(CLIMB)
    assert (solution.status, solution.values, solution.value()) == ("optimal", (F(48, 5), 16), F(48, 5))
    assert (solution.best_actions("low"), solution.best_actions("top")) == (("climb",), ("wait", "climb"))
    assert solution.q_values("low") == {"wait": F(41, 5), "climb": F(48, 5)}


def test_finite_horizons():
    assert [ep.solve(CLIMB, h).values for h in range(3)] == [(0, 0), (1, 4), (F(15, 8), 7)]
    assert ep.solve(CLIMB, 1, terminal=[0, 8]).values == (3, 10)


def test_value_iteration_stops_on_its_bound():
    solution = ep.mdp.value_iteration(CLIMB, epsilon="1/1000")
    lower, upper = solution.bounds("low")
    assert lower <= F(48, 5) <= upper <= lower + F(1, 1000)
    assert solution.policy["low"] == "climb"
    with pytest.raises(ep.NotExactError):
        solution.value()


def test_a_time_limit_gives_bounds():
    stopped = ep.solve(CLIMB, time_limit=0)
    assert stopped.status == "stopped"
    assert stopped.bounds().lower <= F(48, 5) <= stopped.bounds().upper


@given(strategies.models(max_observations=1, discounts=["9/10", "1/2", "0"]))
def test_the_optimum_is_the_best_of_all_policies_and_a_fixed_point(model):
    mdp = ep.MDP.underlying(model)
    every = [ep.mdp.evaluate(mdp, policy) for policy in product(mdp.actions, repeat=len(mdp.states))]
    values = ep.solve(mdp).values
    assert values == tuple(map(max, zip(*every))) == ep.solve(mdp, 1, terminal=values).values


@given(strategies.models())
def test_finite_bounds_bracket_every_q_value(model):
    exact = ep.value(model, horizon=3).q_values.values()
    for low, q, high in zip(ep.blind_bound(model, horizon=3), exact, ep.qmdp_bound(model, horizon=3)):
        assert sum(p * x for p, x in zip(model.start, low)) <= q <= sum(p * x for p, x in zip(model.start, high))


def test_mdp_files_round_trip_and_solve(cli):
    ep.save(CLIMB, "climb.MDP")
    assert ep.load_mdp("climb.MDP") == CLIMB
    assert cli("solve", "climb.MDP", "--json", "-o", "out").json["state_values"] == {"low": "48/5", "top": "16"}
    assert ep.load_solution("out.json") == ep.solve(CLIMB)
    assert "48/5 (9.6)" in cli("solve", "climb.MDP").out
    assert "MDP" in cli("value", "climb.MDP", "--horizon", 1).err


@pytest.mark.parametrize(("start", "lines"), [("uniform", []), ("tiger-right", ["start: tiger-right"])])
def test_an_mdp_file_has_one_start_state_or_none(tiger, start, lines, tmp_path):
    mdp = ep.MDP.underlying(tiger if start == "uniform" else tiger.with_start(start))
    ep.save(mdp, tmp_path / "m.MDP", decimals=True)
    assert [line for line in (tmp_path / "m.MDP").read_text().splitlines() if line.startswith("start")] == lines
    assert ep.load_mdp(tmp_path / "m.MDP") == mdp


def test_any_other_start_is_written_only_for_ourselves(tiger, tmp_path):
    mdp = ep.MDP.underlying(tiger.with_start(["1/4", "3/4"]))
    with pytest.raises(ep.InputError, match="only one start state"):
        ep.dumps(mdp, decimals=True)
    ep.save(mdp, tmp_path / "m.MDP")
    assert ep.load_mdp(tmp_path / "m.MDP") == mdp
