import os
import pickle
from fractions import Fraction as F

import naive
import numpy as np
import pytest
from helpers import CORPUS, fractions, needs_corpus, run_python
from hypothesis import given
from hypothesis import strategies as st

import exactpomdp as ep
from exactpomdp.testing import strategies, to_arrays


def build(**changes):
    arguments = {
        "states": ["a", "b"],
        "actions": ["go"],
        "observations": ["x", "y", "z"],
        "transition": {"go": [["1/4", "3/4"], [0, 1]]},
        "observation": [[1, 0, 0], ["1/2", "1/2", 0]],
        "reward": {"go": [1, 2]},
        "discount": "1/2",
    }
    return ep.POMDP(**arguments | changes)


def test_every_number_is_a_fraction(tiger):
    numbers = [tiger.discount, *tiger.start, *tiger.T[0][0], *tiger.O[0][1], *tiger.r[1]]
    assert numbers == [1, F(1, 2), F(1, 2), 1, 0, F(3, 20), F(17, 20), -100, 10]
    assert {type(x) for x in numbers} == {F}


def test_a_model_is_immutable_hashable_and_picklable(tiger):
    with pytest.raises(AttributeError, match="immutable"):
        tiger.discount = 0
    assert {tiger: 1}[pickle.loads(pickle.dumps(ep.examples.tiger()))] == 1
    assert tiger.with_discount("3/4") == ep.examples.tiger(discount=0.75) != tiger


def test_rewards_on_arrivals_and_observations_are_averaged():
    assert build(reward={"go": {"*": [4, 8]}}).r == (fractions("7 8"),)
    assert build(reward={"go": {"a": {"b": {"y": 16}}}}).r == (fractions("6 0"),)
    assert build(reward=None, cost=3).r == (fractions("-3 -3"),)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"states": ["a", "a"]}, "'a' is used twice"),
        ({"states": {"a", "b"}}, "in order"),
        ({"states": 0}, "at least one state"),
        ({"states": 10**9}, "limit"),
        ({"states": 2000, "actions": 2000}, "limit"),
        ({"discount": "1.1"}, r"\[0, 1\]"),
        ({"transition": {"stop": "identity"}}, "unknown action 'stop'"),
        ({"transition": {"go": [[1, 0]]}}, "1 entries, but there are 2 states"),
        ({"transition": {"go": [["1/3", "1/3"], [0, 1]]}}, "T, action go, state a sums to 2/3"),
        ({"transition": {"go": [[0.9999, 0], [0, 1]]}}, "1/3 may be written"),
        ({"transition": {"go": [["999999/1000000", 0], [0, 1]]}}, "sums to 999999/1000000"),
        ({"transition": {"go": [[-1, 2], [0, 1]]}}, r"outside \[0, 1\]"),
        ({"transition": {"go": [[0.85, 1 - 0.85], [0, 1]]}}, r"transition\[go\]\[a\]\[b\].*from_floats"),
        ({"observation": "identity"}, "as many observations"),
        ({"cost": 1}, "exactly one"),
        ({"start": [1, 1]}, "start belief"),
    ],
)
def test_bad_models_name_the_cause(changes, cause):
    with pytest.raises(ep.InputError, match=cause):
        build(**changes)


def test_rounded_rows_are_rescaled_and_recorded():
    model = build(observation=[["0.333333"] * 3, [1, 0, 0]])
    assert model.O[0][0] == (F(1, 3),) * 3
    assert [(change.row, change.sum) for change in model.adjustments] == [("O, action go, state a", F("0.999999"))]
    assert model.as_written().O[0][0] == (F("0.333333"),) * 3
    assert model.as_written().r[0][0] == F(1, 4) * F("0.999999") + F(3, 4)


@pytest.mark.parametrize(
    "axes", [("a s s'", "a s' o", "a s"), ("s' a s", "o a s'", "s a"), ("s s' a", "s' o a", "o s' s a")]
)
def test_arrays_round_trip_in_any_axis_order(axes):
    model = build(states=2, actions=1, observations=3, transition=[[["1/3", "2/3"], [0, 1]]], reward=[[[3, 6], 1]])
    named = dict(zip(("transition_axes", "observation_axes", "reward_axes"), axes))
    arrays = to_arrays(model, **named)
    assert (
        ep.POMDP.from_floats(transition=arrays.T, observation=arrays.O, reward=arrays.R, discount=0.5, **named) == model
    )


def test_julias_axis_order():
    arrays = to_arrays(build(), transition_axes="s' a s", observation_axes="o a s'", reward_axes="s a")
    assert (arrays.T[1, 0, 0], arrays.O[1, 0, 1], arrays.R.tolist()) == (0.75, 0.5, [[1], [2]])


def test_bayes_rule(tiger):
    once = tiger.update(tiger.start, "listen", "hear-left")
    assert once == fractions("17/20 3/20")
    assert tiger.observation_probability(once, "listen", "hear-left") == F(149, 200)
    assert tiger.update(once, 0, 0) == fractions("289/298 9/298")
    assert tiger.expected_reward(once, "open-right") == F(-13, 2)


def test_an_impossible_observation_is_an_error():
    assert build().observation_probability("a", "go", "z") == 0
    with pytest.raises(ep.ImpossibleObservationError, match="z cannot follow action go"):
        build().update("a", "go", "z")


def test_beliefs_take_floats_exactly(tiger):
    assert tiger.belief(np.array([0.1, 0.9])) == tuple(F(p) / (F(0.1) + F(0.9)) for p in (0.1, 0.9))
    assert tiger.belief({"tiger-right": 1}) == tiger.belief("tiger-right") == (0, 1)


@pytest.mark.parametrize("belief", [[0.5, 0.4999], [1], [2, -1], "nowhere", [float("nan"), 1], 0.5])
def test_bad_beliefs(tiger, belief):
    with pytest.raises(ep.InputError):
        tiger.belief(belief)


@given(strategies.models(), st.data())
def test_successors_average_to_the_prediction(model, data):
    belief = data.draw(strategies.beliefs(model))
    successors = model.successors(belief, 0)
    mean = [sum(p * after[t] for _, p, after in successors) for t in range(len(belief))]
    assert mean == [naive.dot(belief, column) for column in zip(*model.T[0])]


def test_a_handwritten_tree(tiger):
    tree = ep.PolicyTree("listen", {"hear-left": "open-right", "*": "listen"})
    assert tree.vector(tiger) == fractions("147/20 -337/20")
    assert (tree.value(tiger), tree.depth, tree["hear-left"].action) == (F(-19, 4), 2, "open-right")
    with pytest.raises(ep.InputError, match="no branch for observation hear-right"):
        ep.PolicyTree("listen", {"hear-left": "listen"}).vector(tiger)


@given(strategies.models(max_observations=2), st.data())
def test_every_trees_vector_is_in_the_exhaustive_set(model, data):
    tree = data.draw(strategies.trees(model, max_depth=2))
    assert tree.vector(model) in naive.trees(model, tree.depth)[-1]


def test_a_tree_has_one_hash_in_every_process(tmp_path):
    tree = 'ep.PolicyTree("listen", {"hear-left": "open-right", "*": "listen"})'
    head = "import pickle, exactpomdp as ep; "
    write = f"{head}t = {tree}; hash(t); pickle.dump(t, open('t', 'wb'))"
    read = f"{head}print(pickle.load(open('t', 'rb')) in {{{tree}}})"
    run_python(write, cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": "1"})
    assert run_python(read, cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": "2"}) == "True\n"


def test_a_deep_tree_can_be_pickled():
    tree = ep.solve(ep.examples.crying_baby(), 600, terminal=[1, 2]).tree()
    assert pickle.loads(pickle.dumps(tree)) == tree


@given(strategies.models(), st.data())
def test_sparse_branches_are_the_successors(model, data):
    belief = data.draw(strategies.beliefs(model))
    branches = model.dynamics.branches(model.sparse_belief(belief), 0)
    found = [(model.observations[o], b.mass, b.normalised().dense(len(belief))) for o, b in branches.items()]
    assert found == model.successors(belief, 0)


def test_machine_maintenance_has_the_published_rewards():
    assert ep.examples.machine_maintenance().r[:2] == (fractions("0.9025 0.475 0.25"), fractions("0.6525 0.225 0"))


@needs_corpus()
@pytest.mark.parametrize(("name", "file"), [("tiger", "tiger.95.POMDP"), ("machine_maintenance", "ejs1.POMDP")])
def test_examples_agree_with_public_files(name, file):
    ours, theirs = getattr(ep.examples, name)(), ep.load(CORPUS / "models" / file)
    assert (ours.T, ours.O, ours.r) == (theirs.T, theirs.O, theirs.r)
