"""Storm's DRN format."""

from fractions import Fraction as F
from pathlib import Path

import pytest
from helpers import CORPUS, INPUTS, needs_corpus

import exactpomdp as ep
from exactpomdp.formats.models import parse_model

PATH = INPUTS / "doors.drn"
TEXT = PATH.read_text()
DOORS = ep.loads(TEXT)
HEAD = "@type: {}\n@reward_models\n{}\n@nr_states\n2\n@model\n"


def edited(*changes):
    text = TEXT
    for old, new in zip(changes[::2], changes[1::2]):
        assert old in text
        text = text.replace(old, new, 1)
    return text


def test_a_file_is_read_as_written():
    assert (DOORS.states, DOORS.observations) == (tuple("0123456"), tuple("01234"))
    assert DOORS.actions == ("place", "left", "right", "peek", "done", "reset")
    assert DOORS.seen == tuple("0114423")
    assert DOORS.offered == ({0}, {1, 2, 3}, {1, 2, 3}, {1, 2}, {1, 2}, {4}, {4, 5})
    assert (DOORS.start, DOORS.discount) == (DOORS.belief("0"), 1)
    assert DOORS.predict("2", "left") == DOORS.belief("6")  # matched by name, not by place
    assert [(o, p) for o, p, _ in DOORS.successors("1", "peek")] == [("1", F(1, 10)), ("3", F(1, 10)), ("4", F(4, 5))]
    assert DOORS.labels["prize left"] == ("1", "3")
    assert DOORS.reward_models == ("steps", "noise")


def test_a_step_earns_the_states_reward_and_the_actions():
    steps = DOORS.with_reward("steps")
    assert [steps.expected_reward("6", a) for a in ("done", "reset")] == [1, 4]
    assert DOORS.with_reward("noise").expected_reward("1", "left") == F(1, 2)
    assert DOORS.with_goal("goal", cost="steps").expected_reward("6", "reset") == -4
    assert DOORS.with_final("6").with_reward("steps").expected_reward("6", "reset") == 0


def test_rewards_are_maximised_at_the_discount_given(cli):
    assert cli("solve", PATH, "--reward", "noise", "--horizon", 2, "--json").json["value"] == "2"
    assert cli("value", PATH, "--reward=noise", "--horizon", 2, "--discount", "1/4", "--json").json["value"] == "1/2"


@pytest.mark.parametrize(
    "changes",
    [
        ("@value_type: rational\n", "", "@nr_choices\n14\n", "", "@parameters\n\n", ""),
        ("@reward_models", "@placeholders\n$0 : 2/5\n$h : 1/2\n@reward_models", "1 : 2/5", "1 : $0", "1/2]", "$h]"),
        ("rational", "double", "2/5", "4e-01", "3/5", "0.6"),
        ("state 0 {0} [0, 0]", "state 0 [0,0] {0}"),
        ("action place [0, 0]", "action place // no reward"),
        ("1 : 2/5\n\t\t2 : 3/5", "2:3/5\n\n0 : 0\n1 : 2/5"),
        ("@nr_states\n", "@nr_states: "),
    ],
)
def test_other_spellings(changes):
    assert ep.loads(edited(*changes)) == DOORS


def test_line_ends_and_spaces_make_no_difference():
    assert ep.loads("\ufeff" + TEXT.replace("\n", "\r\n").replace("\t", "  ")) == DOORS
    assert ep.loads(TEXT.replace("\n", " \r")) == DOORS


def test_only_doubles_are_taken_as_rounded():
    rounded = edited("2/5", "0.3333333333", "3/5", "0.6666666666")
    for value_type in "@value_type: double", "":
        model = ep.loads(rounded.replace("@value_type: rational", value_type))
        assert (model.T[0][0][1], len(model.adjustments)) == (F(1, 3), 1)
    with pytest.raises(ep.FormatError, match="line 14: action place of state 0 sums to"):
        ep.loads(rounded)


@pytest.mark.parametrize(
    ("line", "rewards", "names"),
    [(" ", "[3]", ("",)), ("", "[3]", ("",)), (" b ", "[3, 1]", ("", "b")), ("b  ", "[1, 3]", ("b", ""))],
)
def test_a_reward_model_may_have_no_name(line, rewards, names):
    model = parse_model(HEAD.format("MDP", line) + f"state 0 {rewards} init\naction 0\n1 : 1\nstate 1\naction 0\n1 : 1")
    assert model.reward_models == names
    assert ep.solve(model.with_goal(1, cost=""), 5).value() == -3


def test_a_repeated_action_gets_a_suffix_that_is_free():
    choices = "".join(f"action {name}\n1 : 1\n" for name in ("go", "go", "go_2", "go"))
    model = parse_model(HEAD.format("MDP", "") + f"state 0 init\n{choices}state 1\naction go\n1 : 1\naction go\n0 : 1")
    assert model.actions == ("go", "go_2_", "go_2", "go_3")
    assert model.offered == ({0, 1, 2, 3}, {0, 1})


def test_a_markov_chain_is_an_mdp_with_one_action(tmp_path):
    text = HEAD.format("DTMC", "") + "state 0 init\naction a\n0 : 0.5\n1 : 0.5\nstate 1 deadlock\naction b\n1 : 1"
    (tmp_path / "chain").write_text(text)
    model = ep.load_mdp(tmp_path / "chain")
    assert (model.actions, ep.solve(model.with_goal("deadlock"), 3).value()) == (("step",), F(7, 8))
    with pytest.raises(ep.FormatError, match="its @type is not POMDP, so this is an MDP"):
        ep.loads(text)
    with pytest.raises(ep.FormatError, match="line 14: state 1 has a second action"):
        ep.loads(text + "\naction c")


@pytest.mark.parametrize(
    ("changes", "line", "message"),
    [
        (("POMDP", "Markov Automaton"), 2, "type 'Markov Automaton' is not read"),
        (("rational", "double-interval"), 3, "type 'double-interval' is not read"),
        (("@parameters\n", "@parameters\np q"), 5, "parametric model is not read.*'p', 'q'"),
        (("@parameters", "@type: MDP"), 4, "already given on line 2"),
        (("@parameters", "@colour"), 4, "unknown section '@colour'"),
        (("@type: POMDP", ""), 12, "@type must give"),
        (("@model", ""), 13, "expected a line that starts with @"),
        (("\n7\n", "\n8\n"), 8, "@nr_states gives 8, but the file has 7"),
        (("\n7\n", "\n6\n"), 22, "there is no state 6"),
        (("\n7\n", "\n70000000000\n"), 9, "past the limit"),
        (("\n7\n", "\nseven\n"), 9, "expected the number of states"),
        (("\n14\n", "\n15\n"), 10, "@nr_choices gives 15, but the file has 14"),
        (("steps noise", "steps"), 13, "hold 2 rewards, but @reward_models names 1"),
        (("steps noise", "steps steps"), 13, "the same name"),
        (("[0, 2]", "[2]"), 23, "hold 1 rewards, but earlier ones held 2"),
        (("state 2", "state 3"), 27, "expected state 2"),
        (("state 2 {1}", "state 2"), 27, "has no observation"),
        (("POMDP", "MDP"), 13, "has an observation"),
        (('left"', "left"), 17, "expected a label"),
        ((" init", ""), None, "no state has the label init"),
        (("alarm\n", "init\n"), 49, "the states 0, 6 all have the label init"),
        (("2/5", "1/5"), 14, "action place of state 0 sums to 4/5"),
        (("2/5", "-2/5", "3/5", "7/5"), 14, "outside"),
        (("2/5", "$7"), 15, "placeholder '.7' was not defined"),
        (("2/5", "[0.3, 0.5]"), 15, "interval"),
        (("2/5", "p"), 15, "not a number"),
        (("2 : 3/5", "1 : 3/5"), 16, "already has the successor 1"),
        (("\taction place [0, 0]\n", ""), 14, "a successor comes before its action"),
        (("\n14\n", "\n13\n", "\taction done [0, 0]\n\t\t5 : 1\n", ""), 46, "state 5 has no action"),
        (("state 3 {4}", "state 3 {1}"), None, "only 1 offers action peek"),
    ],
)
def test_a_fault_is_named_with_its_line(changes, line, message):
    with pytest.raises(ep.FormatError, match=message) as caught:
        ep.loads(edited(*changes))
    assert caught.value.line == line


def test_a_file_that_is_cut_short_is_refused():
    for end in range(TEXT.index("@"), len(TEXT) - 1, 7):
        with pytest.raises(ep.FormatError):
            ep.loads(TEXT[:end])


def test_without_an_objective_a_file_can_only_be_shown(cli):
    shown = cli("show", PATH).out
    assert "goal (1), init (1), prize left (2)" in shown
    assert "steps, noise" in shown
    assert cli("show", PATH, "--json").json["labels"]["alarm"] == ["6"]
    for command in ["solve"], ["bounds", "--discount", "0.5"], ["convert", "-o", "out.POMDP"], ["verify", "a.alpha"]:
        result = cli(command[0], PATH, *command[1:])
        assert result.status == 2
        assert "labels are alarm, goal, init, prize left, safe; its reward models are steps, noise" in result.err
    assert not Path("out.POMDP").exists()


@pytest.mark.parametrize(
    "use",
    [
        lambda model: ep.solve(model, 0),
        lambda model: ep.solve(ep.MDP.underlying(model.with_discount("1/2"))),
        lambda model: ep.value(model, horizon=1),
        lambda model: ep.blind_bound(model, horizon=1),
        lambda model: ep.PolicyTree("place").value(model),
        ep.dumps,
    ],
)
def test_python_wants_an_objective_too(use):
    with pytest.raises(ep.InputError, match="no objective"):
        use(DOORS)


@needs_corpus()
def test_storms_own_exports():
    refuel = ep.load(CORPUS / "goals" / "refuel-06.drn")
    assert (len(refuel.states), refuel.reward_models) == (208, ("costs", "refuels", "steps"))
    assert sum(map(len, refuel.offered)) == 574
    # The best runs of these two models end within a few steps, so a horizon gives the infinite one's answer.
    nrp = ep.load(CORPUS / "goals" / "nrp-8.drn").with_goal("unfair")
    assert ep.value(nrp, horizon=40).value == F(1, 8)
    maze = ep.load(CORPUS / "goals" / "maze2.drn").with_goal("goal", cost=True)
    assert ep.value(maze, horizon=14).value == F(-74, 13)
