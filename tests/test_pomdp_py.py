from fractions import Fraction as F

import pytest

import exactpomdp as ep
from exactpomdp import testing

pomdp_py = pytest.importorskip("pomdp_py", reason='the "pomdp-py" extra is not installed')
from exactpomdp.testing.pomdp_py import from_pomdp_py, to_pomdp_py  # noqa: E402


@pytest.mark.parametrize(
    "case", {case.model_name: case for case in testing.cases()}.values(), ids=lambda case: case.model_name
)
def test_models_round_trip(case):
    assert from_pomdp_py(to_pomdp_py(case.model).agent, discount=case.model.discount).model == case.model


def test_its_bundled_tiger():
    from pomdp_py.problems.tiger.tiger_problem import TigerProblem

    model = from_pomdp_py(TigerProblem.create().agent, discount=1).model
    assert ep.solve(model, 1).q_values() == {"listen": -1, "open-left": -45, "open-right": -45}
    after = dict(zip(model.states, model.update("tiger-left", "listen", "tiger-left")))  # its order varies by run
    assert after["tiger-right"] == F(15, 85 * (10**9 - 1) + 15)


def test_its_recursive_value_conforms():
    def solver(model, horizon):
        bridge = to_pomdp_py(model)
        agent, names = bridge.agent, (bridge.states, bridge.actions, bridge.observations)
        parts = agent.transition_model, agent.observation_model, agent.reward_model
        return lambda b: pomdp_py.value(bridge.histogram(b), *names, *parts, float(model.discount), horizon=horizon)

    assert testing.run_suite(solver, only="finite").passed
