"""Goals and totals: true claims built by hand, the classic false proofs, and each rule with its evidence spoilt."""

import copy
from fractions import Fraction as F

import pytest
from kernel_helpers import (
    DROP,
    STORED,
    by_hand,
    finite_optimum,
    lower_bound,
    minimal,
    only,
    plain_cover,
    spoil,
    upper_bound,
)
from kernel_totals_helpers import (
    failure,
    loss,
    minus_infinity,
    minus_infinity_by_points,
    model_of,
    onward,
    plus_infinity,
    proved,
    total_lower,
    total_optimum,
    total_upper,
)

from exactpomdp.checker import check, kernel

HALF, THIRD = F(1, 2), F(1, 3)
FREE = onward()  # the corners take everything


def gamble():
    """Wait for ever, or play: win, lose or stay, a third each. The chance is 1/2."""
    moves = [[0, 1, 2], [{0: THIRD, 1: THIRD, 2: THIRD}, 1, 2]]
    return by_hand(
        model_of(moves, objective="chance", reach=[1], avoid=[2]),
        total_lower(HALF, [[0]], [[0, 1, [0], "1"]], unit=2),
        total_upper(HALF, [[[0], "2", "1", [FREE, FREE]]]),
        total_optimum(HALF, [[HALF, 1, 0]], [[1, [0]]], plain_cover(only(0), only(0))),
        minimal([[HALF, 1, 0]], [[1, 0, 0]]),
    )


def toll(objective="cost"):
    """Wait for nothing, or pay 1 for an even chance of arriving. Arriving costs 2, and with no goal waiting is best."""
    model = model_of([[0, 1], [{0: HALF, 1: HALF}, 1]], [[0, 0], [-1, 0]], objective=objective, reach=[1])
    return by_hand(
        model,
        total_lower(-2, [[0]], [[0, 1, [0], "-2"]]),
        total_upper(-2, [[[0], "1", "-2", [FREE, FREE]]]),
        total_optimum(-2, [[-2, 0]], [[1, [0]]], [[[0], [0]]] * 2),
    )


def doors(objective="cost", can_look=True):
    """A door leads from its own state to the goal 2, and from the other to the trap 3. Looking shows the state.

    Each step outside the goal costs 1, so the optimum is to look and then open, for 2.
    """
    moves = [[2, 3, 2, 3], [3, 2, 2, 3], [0, 1, 2, 3]]
    sights = [[0] * 4, [0] * 4, [0, 1 if can_look else 0, 0, 0]]
    model = model_of(moves, [[-1, -1, 0, -1]] * 3, {0: HALF, 1: HALF}, sights, objective, reach=[2])
    trap = [[3], [3], [onward((0, 0)) for _ in range(3)]]
    if not can_look:
        doubt = [[0, 1], [0], [loss(0, 0), loss(0, 0), onward((0, 1))]]
        return by_hand(model, minus_infinity([[trap], [doubt]], first=1))
    points = [
        [[0, 1], "1 1", "-4", [loss(0, 0), loss(0, 0), onward((0, 1), (1, 2))]],
        [[0], "1", "-1", [FREE, loss(0, 0), FREE]],
        [[1], "3", "-3", [loss(0, 0), FREE, FREE]],
    ]
    nodes = [[0, 2, [1, 2], "-2 -2"], [1, 0, [], "-1"], [2, 1, [], "-1"]]
    return by_hand(model, total_lower(-2, [[0, 1], [0], [1]], nodes), total_upper(-2, points, [0], [[trap]]))


def mill():
    """State 0 may lead to states 1 and 2, which alternate under action 0 and earn 1 a round. Action 1 stays."""
    model = model_of([[{1: HALF, 3: HALF}, 2, 1, 3], [0, 1, 2, 3]], [[0, 1, 0, 0], [0, 0, 0, 0]])
    return by_hand(model, plus_infinity([[1], [2]], [[0, 0, [1]], [1, 0, [0]]]))


def mixed():
    """Rewards of both signs, and every run ends: 3 and then -1, again with probability 1/2. The total is 4."""
    return by_hand(
        model_of([[1, {0: HALF, 2: HALF}, 2]], [[3, -1, 0]]),
        total_lower(4, [[0, 1]], [[0, 0, [0], "4 1"]]),
        total_upper(4, [[[0], "1", "4", [FREE]], [[1], "1", "1", [FREE]]]),
        total_optimum(4, [[4, 1, 0]], [[0, [0]]], plain_cover(only(0))),
    )


def offered():
    """State 1 does not offer action 1, whose stand-in has a penalty. State 2 is the goal, and is seen at the start."""
    moves = [[2, 2, 2], [1, None, 2]]
    sights = [[0, 1, 2]] * 2
    model = model_of(moves, [[0, 0, 0], [0, -9, 0]], {0: HALF, 2: HALF}, sights, "chance", reach=[2])
    certificate = by_hand(
        model | {"seen": [0, 1, 2]},
        total_lower(1, [[0], [1]], [[0, 1, [1], "1"], [1, 0, [], "1"]], first=[0, None]),
        total_upper(1, [[[0], "1", "1", [FREE, FREE]], [[1], "1", "1", [FREE, None]]], first=[None, None]),
    )
    return certificate | {"faces": [[0], [1], [2]]}


def blind():
    return doors(can_look=False)


def blind_without_goal():
    return doors(None, can_look=False)


def alone(certificate, i):
    return certificate | {"claims": [certificate["claims"][i]]}


@pytest.mark.parametrize(
    ("certificate", "sentence"),
    [
        (gamble(), "The largest chance of reaching the goal from the start belief is 1/2."),
        (alone(gamble(), 0), "The largest chance of reaching the goal from the start belief is at least 1/2."),
        (alone(gamble(), 1), "The largest chance of reaching the goal from the start belief is at most 1/2."),
        (alone(gamble(), 2), "The largest chance of reaching the goal from the start belief is 1/2."),
        (alone(gamble(), 3), "No claim ties these vectors to the model."),
        (alone(toll(), 0), "The least expected cost of reaching the goal from the start belief is at most 2."),
        (alone(toll(), 1), "The least expected cost of reaching the goal from the start belief is at least 2."),
        (alone(toll(), 2), "The least expected cost of reaching the goal from the start belief is 2."),
        (doors(), "The least expected cost of reaching the goal from the start belief is 2."),
        (doors(None), "The optimal value at the start belief is -2."),
        (blind(), "The least expected cost of reaching the goal from the start belief is infinite."),
        (blind_without_goal(), "The optimal value at the start belief is minus infinity."),
        (mill(), "The optimal value at the start belief is plus infinity."),
        (mixed(), "The optimal value at the start belief is 4."),
        (offered(), "The largest chance of reaching the goal from the start belief is 1."),
    ],
)
def test_true_claims_are_proved(certificate, sentence):
    result = check(certificate)
    assert (result.failure, result.claims[-1:]) == (None, (sentence,))
    assert "fall short" not in str(result)


@pytest.mark.parametrize(
    ("name", "ending"), [("chance", "1/2"), ("cost", "2"), ("lost", "infinite"), ("endless", "plus infinity")]
)
def test_stored_totals_are_proved(name, ending):
    assert check(STORED / f"totals-v2-{name}.json").claims[-1].endswith(f"the start belief is {ending}.")


def test_the_sentences_state_a_chance_goal():
    assert check(gamble()).claims[1:6] == (
        'The goal is to reach "s1", and never "s2". A policy is judged by its chance of reaching the goal.',
        "A policy of 1 nodes has at least 1/2 as its chance of reaching the goal from the start belief.",
        "Bounds at 1 points show that no policy has more than 1/2 as its chance of reaching the goal from the start "
        "belief.",
        "A plan graph of 1 nodes earns the envelope of the 1 claimed vectors, with no discount.",
        "No policy exceeds that envelope at any belief: it is the largest chance of reaching the goal.",
    )


def test_the_sentences_give_costs_with_their_own_sign():
    certificate = toll()
    lower, upper, _ = certificate["claims"]
    sentences = proved(certificate["model"], lower | {"value": "-3"}, upper | {"value": "-1"})
    assert "sign changed" in sentences[1]
    assert "has at most 3 as its expected cost" in sentences[2]
    assert "no policy has less than 1 as its expected cost" in sentences[3]
    assert sentences[4] == "The least expected cost of reaching the goal from the start belief lies between 1 and 3."
    assert "it is minus the least expected cost of reaching the goal." in str(check(certificate))


def test_bounds_at_other_beliefs_are_kept_apart():
    certificate = gamble()
    lower, upper, *_ = certificate["claims"]
    elsewhere = lower | {"belief": [[0, "1/2"], [1, "1/2"]], "value": "3/4"}
    assert proved(certificate["model"], elsewhere, upper)[-2:] == (
        "The largest chance of reaching the goal from the belief of claims[0] is at least 3/4.",
        "The largest chance of reaching the goal from the start belief is at most 1/2.",
    )


# Finite horizons with a goal.


def one_step_bounds(low, high, corners, belief=None):
    size = len(corners[0].split())
    policy = {"unit": "6", "supports": [list(range(size))], "nodes": [[0, 1, [], None]], "first": [0]}
    points = {"unit": "6", "share_unit": "1", "floor": [" ".join(["-6"] * size)], "corners": [corners], "points": []}
    points |= {"first": [[]], "first_scale": "1"}
    return [
        {"kind": "policy-bound", "horizon": 1, "belief": belief, "value": str(low), "proof": policy},
        {"kind": "point-bound", "horizon": 1, "belief": belief, "value": str(high), "proof": points},
    ]


def test_finite_bounds_on_a_chance_count_the_start_and_each_arrival_once():
    model, belief, corners = gamble()["model"], [[0, "1/2"], [1, "1/2"]], ["0 0 0", "2 0 0"]
    sentences = proved(model, *one_step_bounds("2/3", "2/3", corners, belief))
    assert sentences[-1] == "The largest chance of reaching the goal within 1 step from the belief of claims[0] is 2/3."
    assert "above what" in failure(model, *one_step_bounds("67/100", 1, corners, belief))
    assert "below the bound" in failure(model, *one_step_bounds(0, "66/100", corners, belief))
    assert "below its backup" in failure(model, *one_step_bounds(0, 1, ["0 0 0", "1 0 0"], belief))


def test_finite_bounds_on_a_cost_are_not_mixed_with_the_total():
    certificate = toll()
    bounds = one_step_bounds(-1, 0, ["0 0", "-6 0"])
    assert proved(certificate["model"], *bounds, certificate["claims"][1])[-2:] == (
        "The least expected cost of the first 1 step from the start belief lies between 0 and 1.",
        "The least expected cost of reaching the goal from the start belief is at least 2.",
    )


def test_a_finite_optimum_is_a_chance_only_with_the_goal_as_its_terminal_vector():
    model = gamble()["model"]
    stages = [{"plans": [[1, [0]]], "cover": plain_cover(only(0), only(0))}]
    chance = finite_optimum([[THIRD, 1, 0]], stages) | {"terminal": [["0", "1", "0"]]}
    assert proved(model, chance | {"value": "1/3"})[-1] == (
        "The largest chance of reaching the goal within 1 step from the start belief is 1/3."
    )
    other = proved(model, finite_optimum([[0, 0, 0]], stages))
    assert "not claimed to be the largest chance" in other[-2]
    assert other[-1] == "For the horizon and terminal vectors of claims[0], the optimal value at the start belief is 0."

    for rows in model["O"]:
        rows[1] = [[0, "999999/1000000"]]
    leaking = finite_optimum([[0, 1, 0]], []) | {"terminal": [["0", "1", "0"]], "value": "0"}
    assert "not claimed to be" in proved(model, leaking)[-2]


def test_a_finite_optimum_is_a_cost_only_with_terminal_value_zero():
    model = model_of([[1, 1]], [[-3, 0]], objective="cost", reach=[1])
    stages = [{"plans": [[0, [0]]], "cover": [[[0]]] * 2}]
    claim = finite_optimum([[-3, 0]], stages) | {"value": "-3"}
    assert proved(model, claim)[-1] == "The least expected cost of the first 1 step from the start belief is 3."
    shifted = claim | {"terminal": [["1", "1"]], "vectors": [["-2", "1"]], "value": "-2"}
    assert "not claimed to be" in proved(model, shifted)[-2]


def test_a_goal_takes_no_discounted_claim_even_if_the_rows_fall_short():
    model = model_of([[1, 1]], sights=[[{0: "999999/1000000"}] * 2], objective="chance", reach=[1])
    claims = [lower_bound([[0, 0]], [[0, [0]]]), upper_bound([[0, 0]], 0, [[[0]]] * 2)]
    for claim in one_step_bounds(0, 1, ["0 0"]):
        claims.append(spoil(claim, ("horizon",), lambda _: None))
    claims[2]["proof"]["nodes"] = [[0, 0, [0], "0 0"]]
    for claim in claims:
        assert "only a total" in failure(model, claim)


# The classic false proofs. Each satisfies every local inequality.


def test_a_loop_does_not_earn_the_goal_without_arriving():
    model = gamble()["model"]
    assert "among positive entries" in failure(model, total_lower(1, [[0]], [[0, 0, [0], "1"]]))
    assert "among positive entries" in failure(model, total_lower(1, [[0]], [[0, 0, [1], "1"], [0, 0, [0], "1"]]))
    waiting = total_optimum(1, [[1, 1, 0]], [[0, [0]]], plain_cover(only(0), only(0)))
    assert "among positive entries" in failure(model, waiting)
    proved(model, total_lower(0, [[0]], [[0, 0, [0], "0"]]))


def test_a_node_that_ends_in_one_state_may_still_loop_in_another():
    model = model_of([[2, 1, 2], [0, 2, 2]], start={0: HALF, 1: HALF}, objective="chance", reach=[2])
    assert "among positive entries" in failure(model, total_lower(1, [[0, 1]], [[0, 0, [0], "1 1"]]))
    proved(model, total_lower(HALF, [[0, 1]], [[0, 0, [0], "1 0"]]))
    proved(model, total_lower(1, [[0, 1]], [[0, 0, [1], "1 1"], [0, 1, [0], "1 1"]]))


def test_a_free_loop_does_not_arrive_at_no_cost():
    waiting = [total_lower(0, [[0]], [[0, 0, [0], "0"]]), total_optimum(0, [[0, 0]], [[0, [0]]], [[[0], [0]]] * 2)]
    for claim in waiting:
        assert "never arrive" in failure(toll()["model"], claim)
        proved(toll(None)["model"], claim)


def test_without_a_goal_a_free_loop_is_worth_zero_and_no_less():
    assert "negative values can loop" in check(alone(toll(None), 1)).failure
    assert "negative entry" in check(alone(toll(None), 2)).failure


def test_a_free_loop_through_a_point_and_no_corner_is_found():
    model = model_of([[1, 0, 2], [2, 2, 2]], [[0, 0, 0], [-1, -1, 0]], {0: HALF, 1: HALF})
    point = [[0, 1], "1 1", "-2", [onward((0, 0)), FREE]]
    assert "negative values can loop" in failure(model, total_upper(-1, [point], [0]))


def test_a_point_with_no_share_is_no_way_out_of_a_loop():
    model = model_of([[0, 2, 2], [1, 2, 2]], [[0, 0, 0], [-1, -1, 0]])
    points = [[[0], "1", "-1", [onward((0, 1)), FREE]], [[1], "1", "0", [FREE, FREE]]]
    assert "negative values can loop" in failure(model, total_upper(-1, points))


def test_rewards_of_both_signs_on_a_loop_have_no_total():
    model = model_of([[1, 0]], [[1, -1]])
    claims = [
        total_lower(0, [[0, 1]], [[0, 0, [0], "0 -1"]]),
        total_upper(1, [[[0], "1", "1", [FREE]], [[1], "1", "0", [FREE]]]),
        total_optimum(0, [[0, -1]], [[0, [0]]], [[[0]]] * 2),
        plus_infinity([[0, 1]], [[0, 0, [0]]]),
    ]
    for claim in claims:
        assert "both signs" in failure(model, claim)


def test_states_that_cannot_be_reached_do_not_count():
    model = model_of([[1, 1, 2]], [[1, 0, -1]])
    proved(model, total_lower(1, [[0]], [[0, 0, [], "1"]]))
    model = model_of([[1, 1, 2]], [[0, 0, 1]])
    assert "cannot be reached" in failure(model, plus_infinity([[2]], [[0, 0, [0]]]))


def test_a_set_is_not_lost_because_it_leads_to_itself():
    model = toll()["model"]
    assert "earlier layer" in failure(model, minus_infinity([[[[0], [0], [loss(0, 0), loss(0, 0)]]]]))
    assert "can end" in failure(model, minus_infinity([[[[0], [0], [onward((0, 0))] * 2]]]))


def test_a_set_is_not_lost_if_looking_resolves_it():
    certificate = blind() | {"model": doors()["model"]}
    assert "do not include the next set" in check(certificate).failure


def test_a_free_trap_is_lost_only_for_a_cost_goal():
    certificate = spoil(blind(), ("model", "r", 2, 3), lambda _: "0")
    assert check(certificate).passed
    assert "at no cost" in check(spoil(certificate, ("model", "goal"), DROP)).failure


def test_nothing_is_lost_where_there_are_gains():
    model = model_of([[0]], [[1]])
    assert "never positive" in failure(model, minus_infinity([[[[0], [0], [onward((0, 0))]]]]))


def rests():
    """Each action is free in one of two states, which never change and cannot be told apart."""
    return model_of([[0, 1], [0, 1]], [[0, -1], [-1, 0]], {0: HALF, 1: HALF})


def doubt_at(value):
    return [[[0, 1], "1 1", str(value), [onward((0, 0))] * 2]]


def test_points_can_show_that_every_policy_loses_without_end():
    claims = proved(rests(), minus_infinity_by_points(doubt_at(-1)))
    assert "points show that every policy loses without end" in claims[-2]
    assert claims[-1] == "The optimal value at the start belief is minus infinity."


def test_points_can_show_that_no_policy_arrives():
    model = model_of([[0, 1]], objective="cost", reach=[1])
    claims = proved(model, minus_infinity_by_points([[[0], "1", "-1", [FREE]]]))
    assert "no policy surely reaches the goal" in claims[-2]


@pytest.mark.parametrize("value", [0, 1])
def test_points_show_no_infinity_unless_their_bound_is_negative(value):
    assert "not below 0" in failure(rests(), minus_infinity_by_points(doubt_at(value)))


def test_points_show_no_infinity_if_a_loop_is_free_or_gains():
    claim = minus_infinity_by_points(doubt_at(-1))
    assert "at no cost" in failure(model_of([[0, 1]] * 2, [[0, 0], [-1, -1]], {0: HALF, 1: HALF}), claim)
    assert "never positive" in failure(model_of([[0, 1]] * 2, [[1, 1]] * 2, {0: HALF, 1: HALF}), claim)
    assert "never positive" in failure(gamble()["model"], minus_infinity_by_points([[[0], "1", "-1", [FREE] * 2]]))


@pytest.mark.parametrize("value", ["-2", "-1/1000000"])
def test_a_finite_cost_does_not_pass_for_an_infinite_one(value):
    """These values are true upper bounds, but only thanks to the rewards."""
    points = [[[0], "1", value, [FREE, FREE]]]
    assert proved(toll()["model"], total_upper(value, points))
    assert "below the backup" in failure(toll()["model"], minus_infinity_by_points(points))


def test_points_for_an_infinity_must_cover_the_belief_and_prove_their_losses():
    assert "no corner" in failure(rests(), minus_infinity_by_points(doubt_at(-1), first=[None]))
    assert failure(rests(), minus_infinity_by_points(doubt_at(-1), first=[]))
    false_trap = [[0], [0], [onward((0, 0))] * 2]
    claim = minus_infinity_by_points([[[0], "1", "-1", [FREE, loss(0, 0)]]], lost=[[false_trap]])
    assert "can end" in failure(toll()["model"], claim)


def test_a_loop_that_pays_is_not_plus_infinity():
    assert "never negative" in failure(model_of([[0]], [[-1]]), plus_infinity([[0]], [[0, 0, [0]]]))
    assert "never plus infinity" in failure(gamble()["model"], plus_infinity([[0]], [[0, 0, [0]]]))
    leaking = model_of([[{0: HALF, 1: HALF}, 1]], [[1, 0]])
    assert "can end" in failure(leaking, plus_infinity([[0]], [[0, 0, [0]]]))


def test_an_optimum_at_every_belief_takes_no_faces():
    assert "with faces" in check(alone(gamble(), 2) | {"faces": [[0, 1, 2]]}).failure


SPOILT = [
    (gamble, "model discount", "1/2", "a goal needs discount 1"),
    (gamble, "model goal reach", [], "not empty"),
    (gamble, "model goal reach", [3], "below 3"),
    (gamble, "model goal reach", [0, 1], "state 0 is not final"),
    (gamble, "model goal avoid", [0], "state 0 is not final"),
    (gamble, "model goal avoid", [1, 2], "both to reach and to avoid"),
    (gamble, "model goal objective", ["cost"], '"chance" or "cost"'),
    (gamble, "model goal avoid", DROP, "expected the fields"),
    (gamble, "model r 1 0", "-1", "takes no reward"),
    (offered, "model T 1 2", [], "state 2 is not final"),
    (toll, "model r 1 1", "-1", "state 1 is not final"),
    (toll, "model r 0 0", "1", "no positive reward"),
    (mixed, "model discount", "1/2", "a total needs discount 1"),
    (mixed, "model start", [[0, "999999/1000000"]], "exactly 1"),
    (mixed, "model T 0 0", [[1, "1000001/1000000"]], "exactly 1"),
    (mixed, "model O 0 2", [[0, "999999/1000000"]], "exactly 1"),
    (mixed, "claims 0 belief", [[0, "999999/1000000"]], "exactly 1"),
    (mixed, "claims 0 belief", [[0, "2"], [1, "-1"]], "negative"),
    (offered, "claims 0 proof nodes 1 1", 1, "does not offer its action"),
    (offered, "claims 0 proof first", [0, 0], "null exactly if"),
    (offered, "claims 0 proof first", [None, None], "null exactly if"),
    (offered, "claims 0 proof first", [0], "a list of 2"),
    (offered, "claims 1 proof first", [None], "a list of 2"),
    (offered, "claims 1 value", "99/100", "below the bound"),
    (offered, "claims 1 proof points 1 3 1", FREE, "null exactly if"),
    (doors, "claims 0 value", "-199/100", "above what the first nodes earn"),
    (doors, "claims 0 proof nodes 0 3", "-2 -1", "exceeds what its plan earns"),
    (doors, "claims 0 proof nodes 2 3", "0", "exceeds what its plan earns"),
    (doors, "claims 0 proof nodes 1 3", None, "stated vector"),
    (doors, "claims 0 proof nodes 0 2", [1], "a list of 2"),
    (doors, "claims 0 proof nodes 0 2", [], "a list of 2"),
    (doors, "claims 0 proof nodes 0 2", [2, 1], "lacks state 0"),
    (doors, "claims 0 proof supports 2", [2], "has ended"),
    (doors, "claims 0 proof first", [1], "lacks a state of its part"),
    (doors, "claims 1 value", "-201/100", "below the bound"),
    (doors, "claims 1 proof first", [None], "below the bound"),
    (doors, "claims 1 proof points 0 2", "-401/100", "below the backup of action 2"),
    (doors, "claims 1 proof points 1 2", "-101/100", "below the backup of action 0"),
    (doors, "claims 1 proof points 2 1", "2", "below the backup of action 1"),
    (doors, "claims 1 proof points 0 1", "1 0", "not positive"),
    (doors, "claims 1 proof points 0 0", [], "not empty"),
    (doors, "claims 1 proof points 0 0", [0, 2], "has ended"),
    (doors, "claims 1 proof points 0 3 0", None, "null exactly if"),
    (doors, "claims 1 proof points 0 3 0", FREE, "state 3 has a remainder and no corner"),
    (doors, "claims 1 proof points 0 3 0", FREE | loss(0, 0), "expected the fields"),
    (doors, "claims 1 proof points 0 3 2", onward((1, 2), (0, 1)), "above the one before it"),
    (doors, "claims 1 proof points 0 3 2", onward((0, 3)), "below 3"),
    (doors, "claims 1 proof points 1 3 0", loss(0, 0), "do not include the lost set"),
    (doors, "claims 1 proof points 0 3 0", loss(1, 0), "do not include the lost set"),
    (doors, "claims 1 proof lost", [], "below 0"),
    (doors, "claims 1 proof lost 0 0 2 1", FREE, "is not listed"),
    (blind, "claims 0 proof first", 0, "not within one part"),
    (blind, "model seen", [0, 1, 0, 0], "not within one part"),
    (blind, "claims 0 proof lost 0 0 0", [2, 3], "has ended"),
    (blind, "claims 0 proof lost 1 0 1", [], "not empty"),
    (blind, "claims 0 proof lost 1 0 1", [3], "not among its states"),
    (blind, "claims 0 proof lost 1 0 0", [0], "do not include the lost set"),
    (blind, "claims 0 proof lost 1 0 2 2", None, "null exactly if"),
    (blind, "claims 0 proof lost 1 0 2 2", onward((0, 0)), "not in this layer"),
    (blind, "claims 0 proof lost 0 0 2 2", onward((0, 1)), "not in this layer"),
    (blind, "claims 0 proof lost 0 0 2 2", loss(0, 1), "earlier layer"),
    (blind, "model T 2", [[[s, "1"]] for s in (1, 0, 2, 3)], "one that is not stuck"),
    (blind_without_goal, "model r 2 0", "0", "layer 1: its stuck states can loop"),
    (mill, "claims 0 proof nodes", [], "not empty"),
    (mill, "claims 0 proof nodes 1", [1, 1, [1]], "earn nothing"),
    (mill, "claims 0 proof nodes 1 2", [1], "lacks state 1"),
    (mill, "claims 0 proof nodes 1 2", [], "a list of 1"),
    (gamble, "claims 2 value", "1/3", "not the value at the start belief"),
    (gamble, "claims 2 vectors 0 0", "1", "no node's vector"),
    (gamble, "claims 2 proof nodes 0 1", "2", "worth of an ended state"),
    (gamble, "claims 2 proof nodes 0 2", "1", "worth of an ended state"),
    (gamble, "claims 2 proof plans", [[1, [0]]] * 2, "a list of 1"),
    (gamble, "claims 2 proof plans 0 0", 2, "expected an index"),
    (gamble, "claims 2", total_optimum(1, [[1, 1, 0]], [[1, [0]]], plain_cover(only(0), only(0))), "exceeds"),
    (gamble, "claims 2", total_optimum(0, [[0, 1, 0]], [[1, [0]]], plain_cover(only(0), only(0))), "mixture is below"),
    (toll, "claims 2", total_optimum(-3, [[-3, 0]], [[1, [0]]], [[[0], [0]]] * 2), "rises above"),
]


@pytest.mark.parametrize(("build", "place", "replacement", "reason"), SPOILT, ids=[case[1] for case in SPOILT])
def test_spoilt_evidence_is_rejected(build, place, replacement, reason):
    certificate = copy.deepcopy(build())
    *path, last = [int(word) if word.isdigit() else word for word in place.split()]
    parent = certificate
    for key in path:
        parent = parent[key]
    if replacement is DROP:
        del parent[last]
    else:
        parent[last] = replacement
    assert reason in (check(certificate).failure or "")


def test_a_point_needs_an_action_that_all_its_states_offer():
    model = model_of([[2, None, 2], [None, 2, 2]], [[1, 1, 0]] * 2, {0: HALF, 1: HALF}) | {"seen": [0, 1, 2]}
    claim = total_upper(0, [[[0, 1], "1 1", "-5", [None, None]]], [0, 0])
    assert "no action is offered" in check(by_hand(model, claim) | {"faces": [[0], [1], [2]]}).failure


def test_a_long_chain_of_nodes_is_checked_without_recursion():
    count = 3000
    nodes = [[0, 0, [i + 1], "1"] for i in range(count)] + [[0, 1, [0], "1"]]
    proved(gamble()["model"], total_lower(HALF, [[0]], nodes, unit=2))
    assert kernel.has_loop(count, [(i, [(i + 1) % count]) for i in range(count)])
