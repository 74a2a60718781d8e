"""Policy bounds and point bounds: proofs by hand, their sentences, and a spoiled proof for each check."""

from fractions import Fraction as F

import pytest
from kernel_helpers import DROP, by_hand, lower_bound, only, plain_cover, spoil, still_model, upper_bound, valid

import exactpomdp as ep
from exactpomdp.checker import check

TINY = F(1, 10**50)
# Nothing moves or is seen, and action a earns 1 in state a. At discount 1/2, Q(b, a) = b[a] + max(b) for the infinite
# horizon, so the optimum at the start is 1. For horizon 2, Q(b, a) = b[a] + max(b) / 2 and the optimum is 3/4.
GUESS = still_model([[1, 0], [0, 1]], "1/2")
LEANING = [[0, "3/4"], [1, "1/4"]]


def claim(kind, horizon, value, belief=None, **proof):
    return {"kind": kind, "horizon": horizon, "belief": belief, "value": str(value), "proof": proof}


def policy(value=1, belief=None):
    """Action 0 for ever. Node 0 is worked out from the later node 1, which is stated."""
    nodes = [[0, 0, [1], None], [0, 0, [2], "8 0"], [0, 0, [0], None]]
    return claim("policy-bound", None, value, belief, unit="4", supports=[[0, 1], [0]], nodes=nodes, first=[2])


def finite_policy(value="3/4"):
    nodes = [[0, 0, [], None], [0, 0, [0], None]]
    return claim("policy-bound", 2, value, unit="4", supports=[[0, 1]], nodes=nodes, first=[1])


def points(value=1, belief=None):
    """Point 0 follows itself, and point 1 is twice point 0."""
    backups = [[[0, [[[0], "1"]]]] for _ in range(2)]
    listed = [[0, [0, 1], "1 1", "8 8", [], backups], [0, [0, 1], "2 2", "16 16", [[[0], "4"]], [None, None]]]
    proof = {"floor": ["0 0"], "corners": [["8 4", "4 8"]], "points": listed, "first": [[[[0], "1"]]]}
    return claim("point-bound", None, value, belief, unit="4", share_unit="2", first_scale="1", **proof)


def finite_points(value="3/4"):
    backups = [[[0, [[[0], "1"]]]] for _ in range(2)]
    listed = [[1, [0, 1], "1 1", "4 4", [], [[], []]], [2, [0, 1], "1 1", "6 6", [], backups]]
    corners = [["4 0", "0 4"], ["6 2", "2 6"]]
    proof = {"floor": ["0 0", "0 0"], "corners": corners, "points": listed, "first": [[[[1], "1"]]]}
    return claim("point-bound", 2, value, unit="4", share_unit="2", first_scale="1", **proof)


def sentences(model, *claims):
    verdict = check(by_hand(model, *claims))
    assert verdict.passed, verdict.failure
    return list(verdict.claims[1:])


def failure(model, *claims):
    return check(by_hand(model, *claims)).failure


def test_the_infinite_horizon():
    assert sentences(GUESS, policy(), points()) == [
        "A policy of 3 nodes earns at least 1 from the start belief over the infinite horizon.",
        "Bounds at the corners and at 2 points show that no policy earns more than 1 from the start belief over the "
        "infinite horizon.",
        "The optimal value at the start belief is 1.",
    ]
    last = sentences(GUESS, policy(0), points(2), policy("1/2"), points(3))[-1]
    assert last == "The optimal value at the start belief lies between 1/2 and 2."


def test_a_finite_horizon_is_always_named():
    assert sentences(GUESS, finite_policy()) == [
        "A policy of 2 nodes earns at least 3/4 from the start belief over horizon 2, with terminal value zero.",
        "For horizon 2, the optimal value at the start belief is at least 3/4.",
    ]
    last = sentences(GUESS, finite_policy(), finite_points())[-1]
    assert last == "For horizon 2, the optimal value at the start belief is 3/4."


def test_only_bounds_on_one_problem_are_combined():
    claims = policy("3/2", LEANING), points(), finite_policy(), points("7/4", LEANING), policy(0, GUESS["start"])
    assert sentences(GUESS, *claims)[-3:] == [
        "For the infinite horizon, the optimal value at the belief of claims[0] lies between 3/2 and 7/4.",
        "For the infinite horizon, the optimal value at the start belief lies between 0 and 1.",
        "For horizon 2, the optimal value at the start belief is at least 3/4.",
    ]
    assert sentences(GUESS, policy(1, LEANING))[-1] == "The optimal value at the belief of claims[0] is at least 1."


def test_bounds_on_envelopes_are_combined_with_those_at_the_start():
    older = lower_bound([[2, 0]], [[0, [0]]])
    assert sentences(GUESS, points(), older)[-2:] == [
        "A plan graph of 1 nodes earns at least the envelope of the 1 claimed vectors.",
        "The optimal value at the start belief is 1.",
    ]
    assert sentences(GUESS, older, finite_points())[-1].endswith("is at most 3/4.")
    model = still_model([[1, 0, 0]], "1/2")
    blind = claim("policy-bound", None, 0, unit="1", supports=[[0, 1, 2]], nodes=[[0, 0, [0], "0 0 0"]], first=[0])
    last = sentences(model, blind, upper_bound([[2, 0, 0]], 0, plain_cover(only(0))))[-1]
    assert last == "The optimal value at the start belief lies between 0 and 2/3."


def test_the_tiger_listens_three_times():
    nodes = [[0, 0, [], None], [0, 0, [0, 0], None], [0, 0, [1, 1], None]]
    certificate = valid("finite")
    listening = claim("policy-bound", 3, -3, unit="1", supports=[[0, 1]], nodes=nodes, first=[2])
    assert sentences(certificate["model"], *certificate["claims"], listening)[-2:] == [
        "For the horizon and terminal vectors of claims[0], the optimal value at the start belief is 68/25.",
        "For horizon 3, the optimal value at the start belief is at least -3.",
    ]


@pytest.mark.parametrize(("reward", "rounded"), [("2/3", F(1, 2)), ("-1/3", F(-1, 2)), ("-1/2", F(-1, 2))])
def test_a_node_is_rounded_down(reward, rounded):
    proof = {"unit": "2", "supports": [[0]], "nodes": [[0, 0, [], None]], "first": [0]}
    assert sentences(still_model([[reward]]), claim("policy-bound", 1, rounded, **proof))
    assert "above what" in failure(still_model([[reward]]), claim("policy-bound", 1, rounded + TINY, **proof))


def test_successors_are_needed_at_discount_zero_too():
    model = GUESS | {"discount": "0"}
    proof = {"unit": "1", "supports": [[0, 1]], "first": [0]}
    assert sentences(model, claim("policy-bound", None, "1/2", nodes=[[0, 0, [0], "1 0"]], **proof))
    assert "a list of 1" in failure(model, claim("policy-bound", None, "1/2", nodes=[[0, 0, [], "1 0"]], **proof))


@pytest.mark.parametrize("make", [policy, points])
def test_the_infinite_horizon_needs_a_contraction(make):
    assert "not below 1" in failure(GUESS | {"discount": "1"}, make())


def test_a_q_below_the_floor_cannot_feed_on_excess_mass():
    """The optimum is 0. A point with q = -1 that follows four times itself would satisfy its backup."""
    listed = [[0, [0], "1", "-1", [], [[[0, [[[0], "4"]]]]]]]
    proof = {"floor": ["0"], "corners": [["0"]], "points": listed, "first": [[[[0], "1"]]]}
    false = claim("point-bound", None, -1, unit="1", share_unit="1", first_scale="1", **proof)
    assert failure(still_model([[0]], "1/2"), false) == "claims[0], point 0: a q is below the floor"


def test_excess_mass_is_credited_at_the_floor():
    """At (3/4, 1/4), 3/4 of point 0 gives 3/2 and exceeds the belief by 1/2 in state 1, where the floor is -1/4."""
    bound = points("13/8", LEANING)
    bound["proof"] |= {"floor": ["0 -1"], "share_unit": "4", "first": [[[[0], "3"]]]}
    bound["proof"]["points"] = [[0, [0, 1], "1 1", "8 8", [], [[[0, [[[0], "2"]]]]] * 2]]
    assert sentences(GUESS, bound)
    assert "below the bound" in failure(GUESS, bound | {"value": str(F(13, 8) - TINY)})


def test_a_part_of_the_belief_must_be_within_a_face():
    model = GUESS | {"start": [[0, "1"]], "T": [[[[0, "1"]], []], [[], [[1, "1"]]]], "r": [["1", "1"], ["1", "1"]]}
    faces = {"faces": [[0], [1]]}
    assert check(by_hand(model, policy()) | faces).passed
    assert "belief: no face holds" in check(by_hand(model, policy(1, LEANING)) | faces).failure
    split = policy(1, LEANING)
    split["proof"]["first"] = [0, 0]
    last = check(by_hand(model | {"seen": [0, 1]}, split) | faces).claims[-1]
    assert last == "The optimal value at the belief of claims[0] (split by what is seen) is at least 1."


def test_long_integers_have_the_usual_limit():
    bound = policy(0)
    bound["proof"] |= {"unit": "1" + "0" * 5000, "nodes": [[0, 0, [0], "2" + "0" * 5000 + " 0"]], "first": [0]}
    assert sentences(GUESS, bound | {"value": "1"})
    bound["proof"]["nodes"][0][3] = "1" * 200_001 + " 0"
    with pytest.raises(ep.FormatError, match="limit of 200,000 digits"):
        check(by_hand(GUESS, bound))


COMMON = [
    ("horizon", 0, "null or at least 1"),
    ("horizon", True, "expected an index"),
    ("belief", DROP, "expected the fields"),
    ("belief", [[0, "1/2"]], "does not sum to 1"),
    ("belief", [[0, "2"], [1, "-1"]], "negative"),
    ("belief", [[2, "1"]], "below 2"),
    ("proof unit", "0", "positive whole"),
    ("proof unit", "-4", "positive whole"),
    ("proof unit", "4/3", "positive whole"),
    ("proof first", [], "a list of 1"),
]
BAD_INTEGERS = ["8  0", " 8 0", "8 0 ", "8 0\n", "8\t0", "08 0", "8 -0", "+8 0", "8/1 0", "8 0_0", "8 \u0660", [8, 0]]
SPOILED = [
    *[(make, *case) for make in (policy, points) for case in COMMON],
    *[(policy, "proof nodes 1 3", text, "integer list such as") for text in BAD_INTEGERS],
    (policy, "value", str(1 + TINY), "above what the first nodes earn"),
    (policy, "proof supports 1", [], "not empty"),
    (policy, "proof supports 1", [1, 0], "above the one before"),
    (policy, "proof supports 1", [0, 0], "above the one before"),
    (policy, "proof supports 1", [2], "indices below 2"),
    (policy, "proof supports 1", [-1], "indices below 2"),
    (policy, "proof supports 1", [True], "list of indices"),
    (policy, "proof supports 1", "0", "list of indices"),
    (policy, "proof nodes 0 0", 2, "index below 2"),
    (policy, "proof nodes 0 1", -1, "index below 2"),
    (policy, "proof nodes 0 1", False, "index below 2"),
    (policy, "proof nodes 0 2", [3], "indices below 3"),
    (policy, "proof nodes 0 2", [], "a list of 1"),
    (policy, "proof nodes 0 2", [1, 1], "a list of 1"),
    (policy, "proof nodes 0 2", [0], "neither earlier nor stated"),
    (policy, "proof nodes 0 2", [2], "neither earlier nor stated"),
    (policy, "proof nodes 1 3", "8", "integer list of 2"),
    (policy, "proof nodes 1 3", "9 0", "exceeds what its plan earns"),
    (policy, "proof nodes 1 3", "8 1", "exceeds what its plan earns"),
    (policy, "proof nodes 0 0", 1, "node 2: a successor's support lacks state 1"),
    (policy, "proof nodes", [[1, 0, [0], "8"], [1, 0, [0], None], [1, 0, [0], None]], "lacks a state of its part"),
    (policy, "proof first", [3], "indices below 3"),
    (finite_policy, "value", str(F(3, 4) + TINY), "above what the first nodes earn"),
    (finite_policy, "horizon", 1, "not the horizon"),
    (finite_policy, "horizon", 3, "not the horizon"),
    (finite_policy, "proof nodes 0 3", "0 0", "no stated vector"),
    (finite_policy, "proof nodes 1 2", [1], "not an earlier node"),
    (finite_policy, "proof nodes", [[0, 0, [], None], [0, 0, [0], None], [0, 0, [0, 1], None]], "different numbers"),
    (points, "value", str(1 - TINY), "below the bound that the first mixtures give"),
    (points, "proof share_unit", "0", "positive whole"),
    (points, "proof first_scale", "0", "positive whole"),
    (points, "proof first_scale", "2", "below the bound"),
    (points, "proof floor", ["0 0", "0 0"], "a list of 1"),
    (points, "proof floor 0", "1 0", "floor is above what action 1 earns"),
    (points, "proof floor 0", "0 1", "floor is above what action 0 earns"),
    (points, "proof corners", [], "a list of 1"),
    (points, "proof corners 0", ["8 4"], "a list of 2"),
    (points, "proof corners 0 0", "7 4", "action 0: a corner is below its backup"),
    (points, "proof corners 0 1", "3 8", "action 1: a corner is below its backup"),
    (points, "proof corners 0 0", "8 -1", "corner is below the floor"),
    (points, "proof points 0 0", 1, "no such level"),
    (points, "proof points 0 1", [1, 1], "above the one before"),
    (points, "proof points 0 2", "1 0", "not positive"),
    (points, "proof points 0 3", "8", "integer list of 2"),
    (points, "proof points 0 3", "7 8", "point 0: the q of action 0 is below"),
    (points, "proof points 0 3", "8 7", "point 0: the q of action 1 is below"),
    (points, "proof points 1 3", "16 15", "point 1: the q of action 1 is below"),
    (points, "proof points 0 4", [[[0], "2"]], "not an earlier one"),
    (points, "proof points 0 4", [[[1], "1"]], "not an earlier one"),
    (points, "proof points 1 4", [], "point 1: the q of action 0 is below"),
    (points, "proof points 1 4 0", [[0, 0], "5 -1"], "share is negative"),
    (points, "proof points 1 4 0 1", "", "integer list of 1"),
    (points, "proof points 0 5", [None], "a list of 2"),
    (points, "proof points 0 5 1", None, "the q of action 1 is below"),
    (points, "proof points 0 5 1", [], "the q of action 1 is below"),
    (points, "proof points 1 5 1", [[0, []], [0, []]], "above the one before"),
    (points, "proof points 1 5 1", [[1, []]], "indices below 1"),
    (points, "proof points 1 5 1", [[0, [[[2], "1"]]]], "indices below 2"),
    (finite_points, "value", str(F(3, 4) - TINY), "below the bound"),
    (finite_points, "horizon", 3, "a list of 3"),
    (finite_points, "proof floor 0", "1 0", "level 1: the floor is above"),
    (finite_points, "proof floor 0", "-1 0", "level 2: the floor is above"),
    (finite_points, "proof corners 0 1", "0 3", "level 1, action 1: a corner is below its backup"),
    (finite_points, "proof corners 1 1", "2 5", "level 2, action 1: a corner is below its backup"),
    (finite_points, "proof points 0 0", 0, "no such level"),
    (finite_points, "proof points 1 0", 3, "no such level"),
    (finite_points, "proof points 0 3", "4 3", "point 0: the q of action 1 is below"),
    (finite_points, "proof points 1 3", "5 6", "point 1: the q of action 0 is below"),
    (finite_points, "proof points 1 4", [[[0], "2"]], "point 1: a mixture has a point of another level"),
    (finite_points, "proof points 0 5 0", [[0, [[[0], "1"]]]], "point 0: a mixture has a point of another level"),
    (finite_points, "proof points 1 5 1 0 1 0 0", [1], "point 1: a mixture has a point of another level"),
    (finite_points, "proof first 0 0 0", [0], "first: a mixture has a point of another level"),
]


@pytest.mark.parametrize(("make", "place", "new", "reason"), SPOILED)
def test_a_spoiled_proof_is_rejected(make, place, new, reason):
    path = [int(word) if word.isdigit() else word for word in place.split()]
    assert reason in failure(GUESS, spoil(make(), path, DROP if new is DROP else lambda _: new))
