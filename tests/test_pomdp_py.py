import itertools
import random
from fractions import Fraction as F
from types import SimpleNamespace

import numpy as np
import pytest

import exactpomdp as ep
from exactpomdp import testing

pomdp_py = pytest.importorskip("pomdp_py", reason='every test of this file needs the "pomdp-py" extra')
from pomdp_py.utils import templates  # noqa: E402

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


@pytest.mark.end_to_end
def test_its_recursive_value_conforms():
    def solver(model, horizon):
        bridge = to_pomdp_py(model)
        agent, names = bridge.agent, (bridge.states, bridge.actions, bridge.observations)
        parts = agent.transition_model, agent.observation_model, agent.reward_model
        return lambda b: pomdp_py.value(bridge.histogram(b), *names, *parts, float(model.discount), horizon=horizon)

    assert testing.run_suite(solver, only="finite").passed


SEA, DOCK, REEF = map(templates.SimpleState, ["sea", "dock", "reef"])
SAIL, FISH, DIVE = map(templates.SimpleAction, ["sail", "fish", "dive"])
WET, DRY = map(templates.SimpleObservation, ["wet", "dry"])
MODULE_GENERATOR = np.random.default_rng(1)


def boat(*, listing=list, states=(SEA, DOCK), belief=None, offer=None, sample=None, move=None, **reward_parts):
    """Sailing costs 1 and leads to sea; fishing pays 5. No list is in alphabetical order."""

    def usual_move(arrival, state, action):
        return float(arrival == (SEA if action == SAIL else state))

    return pomdp_py.Agent(
        pomdp_py.Histogram({SEA: 0.25, DOCK: 0.75}) if belief is None else belief,
        part(pomdp_py.PolicyModel, get_all_actions=offer or (lambda **_: listing([SAIL, FISH]))),
        part(pomdp_py.TransitionModel, probability=move or usual_move, get_all_states=lambda: listing(states)),
        part(pomdp_py.ObservationModel, probability=lambda *_: 0.5, get_all_observations=lambda: listing([WET, DRY])),
        part(pomdp_py.RewardModel, sample=sample or (lambda s, a, t: 5 if a == FISH else -1), **reward_parts),
    )


def part(base, **attributes):
    model = type(base.__name__, (base,), {"__module__": __name__})()
    vars(model).update(attributes)
    return model


def read(agent):
    return from_pomdp_py(agent, discount=0.9).model


CONFUSED = "cannot tell state sea from state dock at the start, yet only sea offers action fish"


def only_after_fishing_twice(state=None, history=None):
    is_tired = history is not None and [action for action, _ in history[-2:]] == [FISH, FISH]
    return [SAIL] if is_tired else [SAIL, FISH]


@pytest.mark.parametrize(
    ("offer", "message"),
    [
        (lambda state=None, history=None: [SAIL] if state == DOCK else [SAIL, FISH], CONFUSED),
        (lambda state=None: [SAIL] if state == DOCK else [SAIL, FISH], CONFUSED),
        (lambda s=None, h=None: [SAIL] if s == DOCK else [SAIL, FISH], CONFUSED),
        (lambda state=None, history=None: [SAIL, FISH] + [DIVE] * (state == SEA), "'dive' is offered.* 'sea'"),
        (lambda history=None: [SAIL] if history == () else [SAIL, FISH], "'fish' is first offered .* 'sea'"),
        (only_after_fishing_twice, "'fish' is not .* 'sea' after a history of length 2"),
        (lambda state=None, history=(): [SAIL] if len(history) == 77 else [SAIL, FISH], "reads the history"),
        (lambda state, history: [SAIL, FISH], r"get_all_actions\(\) must list"),
    ],
)
def test_offers_that_the_agent_cannot_know_are_refused(offer, message):
    with pytest.raises(ep.InputError, match=message):
        read(boat(offer=offer))


def test_an_action_that_is_not_offered_is_never_asked_about_or_taken():
    def move(arrival, state, action):
        assert (state, action) != (DOCK, FISH)
        return float(arrival == SEA)

    def offer(state=None, history=None):
        return [SAIL] if state == DOCK else [SAIL, FISH]

    solution = ep.solve(read(boat(offer=offer, move=move, belief=pomdp_py.Histogram({DOCK: 1.0}))), 2)
    assert solution.q_values() == {"sail": -1 + F(9, 10) * 5}


def test_a_state_that_offers_nothing_is_final():
    model = read(boat(offer=lambda state=None, history=None: [] if state == DOCK else [SAIL, FISH]))
    assert (model.final_states, ep.solve(model, 1).value()) == (("dock",), F(5, 4))


def test_an_agent_can_restrict_its_own_actions():
    class Careful(pomdp_py.Agent):
        def valid_actions(self, state=None, history=None):
            return [SAIL] if state == DOCK else [SAIL, FISH]

    usual = boat()
    models = usual.policy_model, usual.transition_model, usual.observation_model, usual.reward_model
    with pytest.raises(ep.InputError, match=CONFUSED):
        read(Careful(usual.belief, *models))


@pytest.mark.parametrize(
    "offer",
    [
        lambda: [SAIL, FISH],
        lambda *_: [SAIL, FISH],
        lambda state=None, history=None: [SAIL, FISH] if state is None else random.sample([SAIL, FISH], 2),
    ],
)
def test_fixed_actions_are_read_however_they_are_offered(offer):
    assert read(boat(offer=offer)).r == ((-1, -1), (5, 5))


def rarely(draw):
    return lambda s, a, t: -1e12 if (s, a) == (DOCK, FISH) and draw() < 1e-9 else 1


@pytest.mark.parametrize("draw", [random.random, np.random.random, MODULE_GENERATOR.random])
def test_a_rare_reward_is_refused_and_the_generators_are_left_alone(draw):
    def seed():
        random.seed(1)
        np.random.seed(1)
        MODULE_GENERATOR.bit_generator.state = np.random.PCG64(1).state

    seed()
    expected = draw()
    seed()
    with pytest.raises(ep.InputError, match="state 'dock' and the action 'fish' is random"):
        read(boat(sample=rarely(draw)))
    assert draw() == expected


@pytest.mark.parametrize("make", [random.Random, np.random.RandomState, np.random.default_rng])
def test_a_rare_reward_from_the_models_own_generator_is_refused(make):
    generator = make(1)
    with pytest.raises(ep.InputError, match="is random"):
        read(boat(sample=rarely(generator.random), generator=generator))
    assert generator.random() == make(1).random()


def test_a_reward_from_a_source_that_cannot_be_watched_is_refused():
    rewards = itertools.cycle([1, 1, 1, 2])
    with pytest.raises(ep.InputError, match="it was 1, then 2"):
        read(boat(sample=lambda *_: next(rewards)))


def test_a_reward_with_no_noise_is_read_if_the_model_says_so():
    agent = boat(sample=lambda *_: random.gauss(3, 0), probability=lambda reward, *_: float(reward == 3))
    before = random.getstate()
    assert read(agent).r == ((3, 3), (3, 3))
    assert random.getstate() == before


@pytest.mark.parametrize("listing", [list, tuple, iter, dict.fromkeys, lambda items: dict.fromkeys(items).keys()])
def test_an_order_is_kept_as_in_its_own_files(listing):
    model = read(boat(listing=listing))
    theirs = [tuple(map(str, items)) for items in pomdp_py.to_pomdp_file(boat(listing=listing))]
    assert [model.states, model.actions, model.observations] == theirs
    assert (model.states, model.start) == (("sea", "dock"), (F(1, 4), F(3, 4)))


@pytest.mark.parametrize("listing", [set, frozenset])
def test_a_set_is_ordered_by_name(listing):
    model = read(boat(listing=listing))
    assert (model.states, model.actions, model.observations) == (("dock", "sea"), ("fish", "sail"), ("dry", "wet"))


@pytest.mark.parametrize(
    ("belief", "start"),
    [
        (pomdp_py.Histogram({DOCK: 1.0}), (0, 1)),
        (pomdp_py.Histogram({DOCK: 1.0, REEF: 0.0}), (0, 1)),
        (pomdp_py.Particles([DOCK]), (0, 1)),
        (pomdp_py.Particles([SEA] + [DOCK] * 100_002), (F(1, 100_003), F(100_002, 100_003))),
        (pomdp_py.WeightedParticles([(SEA, 0.1), (DOCK, 0.6)]), (F(1, 7), F(6, 7))),
    ],
    ids=range(5),
)
def test_beliefs_are_read_exactly(belief, start):
    assert read(boat(belief=belief)).start == start


def without(name):
    usual = boat()
    names = {"policy_model", "transition_model", "observation_model", "reward_model"} - {name}
    return pomdp_py.Agent(usual.belief, **{name: getattr(usual, name) for name in names})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: SimpleNamespace(agent=boat()), "problem.agent"),
        (lambda: pomdp_py.Agent(boat().belief, blackbox_model=pomdp_py.BlackboxModel()), "black box"),
        (lambda: without("policy_model"), "no policy_model"),
        (lambda: without("reward_model"), "no reward_model"),
        (lambda: boat(listing=lambda items: None), r"get_all_states\(\) must list"),
        (lambda: boat(states=[]), "state"),
        (lambda: boat(states=[SEA, DOCK, SEA]), "lists the state 'sea' twice"),
        (lambda: boat(states=map(templates.SimpleState, [1, "1"])), "two different states are both named '1'"),
        (lambda: boat(move=pomdp_py.TransitionModel().probability), r"\('sea', 'sea', 'sail'\).*NotImplemented"),
        (lambda: boat(move=lambda *_: random.random()), "probability draws random numbers"),
        (lambda: boat(sample=lambda s, a: 0), "TypeError"),
        (lambda: boat(sample=lambda *_: None), "not a rational number"),
        (lambda: boat(sample=lambda *_: float("nan")), "must be a number"),
        (lambda: boat(sample=lambda *_: np.ones(2)), "must be a number"),
        (lambda: boat(belief=pomdp_py.Histogram({DOCK: 1.0, REEF: 1e-9})), "holds the state 'reef'"),
        (lambda: boat(belief=pomdp_py.Histogram({DOCK: 0.5})), "sums to 1/2"),
        (lambda: boat(belief=pomdp_py.Particles([])), "no particle"),
        (lambda: boat(belief=pomdp_py.WeightedParticles([(SEA, 1), (DOCK, 1), (DOCK, 2)])), "each state once"),
        (lambda: boat(belief=pomdp_py.Gaussian([0], [[1]])), "must give an answer"),
        (lambda: boat(belief=pomdp_py.GenerativeDistribution()), "must give an answer"),
    ],
)
def test_an_agent_that_is_no_table_is_told_why(make, message):
    agent = make()
    with pytest.raises(ep.InputError, match=message):
        read(agent)
