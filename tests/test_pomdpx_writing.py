"""Saving models as POMDPX, and the convert command."""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import pytest
from helpers import INPUTS

import exactpomdp as ep

ARGUMENTS = {
    "states": ["a<b", "caf\u00e9", "c&d"],
    "actions": 2,
    "observations": ["y", "z"],
    "transition": ["identity", "uniform"],
    "observation": [["1/3", "2/3"], [1, 0], [0, 1]],
    "cost": [[1, "1/7", 0], [3_000_000_000, 0, -2]],
    "discount": "2/3",
}
THIRDS = ep.POMDP(**ARGUMENTS)


def respecified(model, **changes):
    return ep.POMDP.from_specification(replace(model.specification, **changes))


def test_save_is_exact_but_shows_sarsop_only_decimals(tmp_path):
    ep.save(THIRDS, tmp_path / "m.PomdpX")
    text = (tmp_path / "m.PomdpX").read_text("utf-8")
    assert text.startswith("<?xml")
    assert '<Discount exact="2/3">0.66666666666666667</Discount>' in text
    assert ep.load(tmp_path / "m.PomdpX") == THIRDS


@pytest.mark.parametrize("name", ["m.pomdpx", "m.POMDP"])
def test_convert_writes_decimals_and_rewards_and_says_so(cli, name):
    ep.save(ep.POMDP(**ARGUMENTS | {"states": 3}), "given.POMDP")
    result = cli("convert", "given.POMDP", "-o", name)
    assert (result.status, result.out) == (0, "")
    assert "17 digits" in result.err and "negative rewards" in result.err
    assert "1/3" not in Path(name).read_text()
    model = ep.load(name, as_written=True)
    assert model.values == "reward"
    assert model.discount == Fraction("0.66666666666666667")
    assert model.r[0][1] == Fraction("-0.14285714285714286")


def test_convert_there_and_back_changes_nothing(cli, tiger):
    assert cli("convert", "tiger", "-o", "a.pomdpx").err == ""
    assert cli("convert", "a.pomdpx", "--discount", "0.25", "-o", "b.POMDP").err == ""
    assert ep.load("b.POMDP") == tiger.with_discount("1/4")


def test_convert_protects_files(cli, tiger):
    ep.save(tiger, "m.pomdpx")
    assert "would overwrite" in cli("convert", "m.pomdpx", "-o", "m.pomdpx", "--force").err
    Path("kept.POMDP").write_text("mine")
    Path("kept.POMDP").chmod(0o444)
    assert cli("convert", "m.pomdpx", "-o", "kept.POMDP").status == 2
    assert Path("kept.POMDP").read_text() == "mine"
    assert cli("convert", "m.pomdpx", "-o", "kept.POMDP", "--force").status == 0


def test_names_that_the_format_cannot_hold_are_numbered(tmp_path):
    ep.save(ep.POMDP(**ARGUMENTS | {"states": ["a b", "-", "c"]}), tmp_path / "m.pomdpx")
    model = ep.load(tmp_path / "m.pomdpx")
    assert (model.states, model.T, model.r) == (("s0", "s1", "s2"), THIRDS.T, THIRDS.r)
    assert '["a b", "-", "c"]' in (tmp_path / "m.pomdpx").read_text()


def test_an_mdp_is_written_with_its_state_fully_observed(tmp_path):
    mdp = ep.MDP.underlying(THIRDS)
    ep.save(mdp, tmp_path / "m.pomdpx")
    assert ep.load_mdp(tmp_path / "m.pomdpx") == mdp
    assert ep.load(tmp_path / "m.pomdpx").specification.seen == mdp.states


def test_pomdp_files_cannot_say_what_is_seen_at_the_start(cli):
    result = cli("convert", INPUTS / "seen-at-start.pomdpx", "-o", "m.POMDP")
    assert result.status == 2 and "seen before the first step" in result.err
    assert not Path("m.POMDP").exists()
    assert cli("convert", INPUTS / "doors.pomdpx", "-o", "m.POMDP").status == 0
    assert ep.load("m.POMDP").T == ep.load(INPUTS / "doors.pomdpx").T


def test_what_is_seen_need_not_be_named_as_the_reader_would(tmp_path):
    revealing = ep.POMDP(**ARGUMENTS | {"states": 4, "observation": [[0, 1], [0, 1], [1, 0], [1, 0]], "cost": 1})
    ep.save(respecified(revealing, seen=("p", "p", "q", "q")), tmp_path / "m.pomdpx")
    model = ep.load(tmp_path / "m.pomdpx")
    assert (model.specification.seen, model.T) == (("p", "p", "q", "q"), revealing.T)
    assert model.observations == ("p_y", "p_z", "q_y", "q_z")
    assert model.O[0] == ((0, 1, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 1, 0))


def test_what_no_file_can_say_is_refused(tmp_path):
    revealing = ep.POMDP(**ARGUMENTS | {"observation": [[1, 0], [1, 0], [0, 1]]})
    uneven = respecified(revealing, seen=("p", "p", "q"))
    with pytest.raises(ep.InputError, match="groups of one size"):
        ep.save(uneven, tmp_path / "m.pomdpx")
    restricted = respecified(uneven, offered=(frozenset({0, 1}), frozenset({0, 1}), frozenset({0})))
    for name in ("m.pomdpx", "m.POMDP"):
        with pytest.raises(ep.InputError, match="action 1 is not offered in state c&d"):
            ep.save(restricted, tmp_path / name)
    with pytest.raises(ep.InputError, match="SARSOP refuses"):
        ep.save(ep.POMDP(**ARGUMENTS, start=[0.33333] * 3, as_written=True), tmp_path / "m.pomdpx")
    assert not list(tmp_path.iterdir())
