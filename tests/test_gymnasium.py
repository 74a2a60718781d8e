"""The Gymnasium environment. Its draws are enumerated, not sampled, so that its probabilities are compared exactly."""

import copy
import importlib
import sys
import warnings
from fractions import Fraction as F

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env
from test_approximations import doors

import exactpomdp as ep
from exactpomdp import testing
from exactpomdp.errors import MissingExtraError, NotOfferedError
from exactpomdp.testing.gymnasium import to_gymnasium

CASES = {case.model_name: case.model for case in testing.cases()}
FERRY = ep.MDP(
    states=["dock", "sea"],
    actions=["sail", "fish"],
    transition={"*": {"*": {"sea": 1}}},
    reward={"sail": -1, "fish": 5},
    discount="9/10",
    start="dock",
    offered={"dock": ["sail"], "sea": ["fish"]},
)
COIN = ep.POMDP(
    states=["heads", "tails"],
    actions=["heads", "tails"],
    observations=["heads", "tails"],
    transition="uniform",
    observation="identity",
    reward=[[1, 0], [0, 1]],
    discount=1,
    seen={"heads": "H", "tails": "T"},
)
MODELS = {
    "tiger": ep.examples.tiger(),
    **{name: CASES[name] for name in ("arrival-rewards", "costs", "absorbing")},
    "mdp": FERRY,
    "offers": FERRY.observed(),
    "seen": COIN,
    "chance": doors("pit").with_goal("goal"),
    "start-in-goal": doors("pit").with_start({"hall": "1/2", "goal": "1/2"}).with_goal("goal"),
    "cost": doors("hall").with_goal("goal", cost=True),
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("options", [{}, {"horizon": 2, "not_offered": "penalise"}], ids=["plain", "options"])
def test_gymnasiums_checker_passes_it(name, options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(to_gymnasium(MODELS[name], **options))


class MoreDraws(Exception):
    pass


def exact_mean(env, run):
    """The mean of `run()` over every outcome of every draw. Whole numbers that pick the same entry are run once."""

    def mean(script):
        remaining = iter(script)

        def draw(row):
            if (number := next(remaining, None)) is None:
                raise MoreDraws(row)
            env._below = lambda limit: number
            return type(env)._draw(env, row)

        env._draw = draw
        try:
            return run()
        except MoreDraws as more:
            (row,) = more.args
        limits, numbers = [], {}
        env._below = lambda limit: limits.append(limit) or 0
        type(env)._draw(env, row)
        for number in range(limits[0]):
            env._below = lambda limit, number=number: number
            numbers.setdefault(type(env)._draw(env, row), []).append(number)
        return sum(F(len(alike), limits[0]) * mean([*script, alike[0]]) for alike in numbers.values())

    return mean([])


@pytest.mark.parametrize("name", [name for name in MODELS if name != "mdp"])
def test_the_optimal_policy_earns_exactly_the_optimum(name):
    model = MODELS[name]
    env, solution = to_gymnasium(model, horizon=2), ep.solve(model, 2)

    def run():
        observation, _ = env.reset()
        policy, total = solution.policy(), 0
        if len(model.first_sights()) > 1:
            policy = policy.after(env.observation_names[observation])
        for step in range(2):
            observation, reward, terminated, truncated, _ = env.step(env.action_names.index(policy.action))
            total += model.discount**step * F(str(reward))
            if terminated or truncated:
                return total
            policy = policy.after(env.observation_names[observation])

    assert exact_mean(env, run) == solution.value()


@pytest.mark.parametrize("model", [COIN, COIN.with_start("heads"), CASES["costs"]])
def test_evaluate_takes_the_same_histories(model):
    env = to_gymnasium(model, horizon=2)

    def policy(history):
        return model.actions[len(str(history)) % 2]

    def run():
        env.reset()
        return sum(model.discount**step * F(str(env.step(policy(env.history))[1])) for step in range(2))

    asked = set()
    value = ep.evaluate(model, lambda history: asked.add(history) or policy(history), horizon=2).value
    assert exact_mean(env, run) == value
    env = to_gymnasium(model)
    env.reset(seed=0)
    assert env.history in asked


def test_a_long_denominator_is_drawn_evenly():
    env = to_gymnasium(MODELS["tiger"])
    env.reset(seed=0)
    thirds = [env._below(3 * 10**30) // 10**30 for _ in range(900)]
    assert sorted(set(thirds)) == [0, 1, 2] and all(250 < thirds.count(k) < 350 for k in range(3))


def test_a_seed_fixes_the_run_and_a_copy_goes_on_alike(tiger):
    def heard(env):
        return [env.step(0)[0] for _ in range(60)]

    env, runs = to_gymnasium(tiger), []
    for seed in (1, 1, 2):
        env.reset(seed=seed)
        twin = copy.deepcopy(env)
        runs.append(heard(env))
        assert heard(twin) == runs[-1]
    assert runs[0] == runs[1] != runs[2]


def test_names_and_what_is_shown(tiger):
    env = to_gymnasium(tiger, horizon=1)
    assert env.observation_names == (*tiger.observations, None) and env.action_names == tiger.actions
    assert {env.reset(seed=seed)[0] for seed in range(10)} == {2}
    observation, reward, terminated, truncated, info = env.step(0)
    assert (reward, terminated, truncated, list(info)) == (-1, False, True, ["action_mask"])
    assert env.history == (("listen", tiger.observations[observation]),)
    with pytest.raises(ep.InputError, match="call reset"):
        env.step(0)
    assert to_gymnasium(COIN).observation_names == ("heads", "tails", "H", "T")
    assert to_gymnasium(FERRY).observation_names == to_gymnasium(FERRY.observed()).observation_names == FERRY.states


def test_rewards_are_as_written():
    text = "discount: 0.5 values: cost states: 1 actions: 1 observations: 2\nT: 0 identity O: 0 uniform\n"
    env = to_gymnasium(ep.loads(text + "R: 0:0:0:0 3 R: 0:0:0:1 5"))
    env.reset(seed=0)
    assert {env.step(0)[:2] for _ in range(40)} == {(0, -3), (1, -5)}


@pytest.mark.parametrize(("start", "cost", "reward", "success"), [("heads", None, 1, True), ("tails", True, -1, False)])
def test_a_goal_ends_the_run(start, cost, reward, success):
    env = to_gymnasium(doors("pit").with_start(start).with_goal("goal", avoid="pit", cost=cost))
    env.reset(seed=0)
    _, *outcome, info = env.step(0)
    assert (*outcome, info["is_success"]) == (reward, True, False, success)


def test_an_action_that_is_not_offered():
    env = to_gymnasium(FERRY)
    observation, info = env.reset(seed=0)
    assert (observation, list(info["action_mask"])) == (0, [1, 0])
    with pytest.raises(NotOfferedError, match="fish is not offered now, only sail"):
        env.step(1)
    assert [env.step(env.action_space.sample())[:2] for _ in range(3)] == [(1, -1), (1, 5), (1, 5)]
    env = to_gymnasium(FERRY, not_offered="penalise")
    env.reset(seed=0)
    assert env.step(1)[:2] == (1, -1 - 5)


def test_vector_environments_take_it(tiger):
    envs = gymnasium.make_vec(to_gymnasium(tiger, horizon=3).spec, num_envs=2)
    envs.reset(seed=0)
    assert list(envs.step([0, 0])[1]) == [-1, -1]


@pytest.mark.parametrize("options", [{"horizon": 0}, {"horizon": 1.5}, {"not_offered": "skip"}, {"model": "tiger"}])
def test_bad_requests_are_refused(tiger, options):
    with pytest.raises(ep.InputError):
        to_gymnasium(**{"model": tiger, **options})


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    monkeypatch.delitem(sys.modules, "exactpomdp.testing.gymnasium")
    with pytest.raises(MissingExtraError, match='"gymnasium" extra'):
        importlib.import_module("exactpomdp.testing.gymnasium")
