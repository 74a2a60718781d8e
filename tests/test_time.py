"""Time limits hold in every phase, and long work says how it is going. No test here reads the real clock."""

import threading
from fractions import Fraction as F
from pathlib import Path
from types import SimpleNamespace

import pytest

import exactpomdp as ep
from exactpomdp import clock
from exactpomdp.cli import progress
from exactpomdp.solvers.exact import finite, incremental
from exactpomdp.testing import cases
from exactpomdp.verification import budget

SQUARE = next(case for case in cases() if case.model_name == "square")
ONE_STEP = [[-100, 10], [-1, -1], [10, -100]]


@pytest.fixture
def now(monkeypatch):
    """A clock that moves only when a test moves it."""
    moment = SimpleNamespace(seconds=0.0)
    monkeypatch.setattr(clock, "time", SimpleNamespace(monotonic=lambda: moment.seconds))
    return moment


def test_a_phase_gets_its_share_and_passes_on_the_rest(now):
    with clock.time_limit(120):
        time = budget.Budget([budget.PROBING, budget.SETTLING, budget.GREEDY])
        with time.spend_on(budget.PROBING):
            assert clock.remaining() == 60
            now.seconds += 30
        with time.spend_on(budget.SETTLING):
            assert clock.remaining() == 60
        with time.spend_on(budget.GREEDY):
            assert clock.remaining() == 90


def test_a_reference_out_of_reach_does_not_starve_the_greedy_policy(tiger, ticking_clock):
    report = ep.verify(tiger, ONE_STEP, 10**8, actions=[1, 0, 2], greedy=3, time_limit=2)
    assert (report.verdict, report.policy.value) == ("undecided", F(68, 25))


def test_a_file_too_long_to_read_in_time_is_undecided(cli, ticking_clock):
    rows = '<Vector action="0">-1 -1 </Vector>' * 3000
    Path("long.policy").write_text(f'<Policy><AlphaVector vectorLength="2">{rows}</AlphaVector></Policy>')
    result = cli("verify", "tiger", "long.policy", "--horizon", 1, "--time-limit", 2, "--json")
    assert (result.status, result.json["verdict"], result.json["below"]) == (3, "undecided", None)


def test_a_slow_function_is_asked_only_while_there_is_time(tiger, now):
    def slow(answer):
        def function(belief):
            now.seconds += 10
            return answer(belief)

        return function

    right = ep.solve(tiger, 2).value
    report = ep.verify(tiger, slow(right), 2)
    assert (report.verdict, "Allow more time" in str(report), now.seconds <= 60) == ("undecided", True, True)
    assert ep.verify(tiger, slow(lambda belief: 7.5), 2, cause_time=0).verdict == "fail"
    assert ep.verify(tiger, slow(right), 2, time_limit=None).passed


def test_the_limit_covers_the_certificate_and_the_solution_is_kept(cli, now, monkeypatch):
    def slow_backup(dynamics, previous, geometry):
        stage = incremental.backup(dynamics, previous, geometry)
        now.seconds += 3
        return stage

    monkeypatch.setitem(finite.BACKUPS, "incremental", slow_backup)
    result = cli("solve", "tiger", "--horizon", 2, "--time-limit", 5, "-o", "out", "--certificate", "c.json")
    assert (result.status, "no certificate" in result.err, Path("c.json").exists()) == (3, True, False)
    assert ep.load_solution("out.json").status == "optimal"


def test_the_limit_covers_reading_the_model(cli, ticking_clock):
    Path("m.POMDP").write_text("discount: 1 states: 5000 actions: 1 observations: 1 T: * identity O: * uniform")
    result = cli("value", "m.POMDP", "--horizon", 1, "--time-limit", 0)
    assert (result.status, "while m.POMDP was being read" in result.err) == (3, True)


@pytest.mark.parametrize(
    "line",
    ["explain", "explain --kind witness", "explain --kind tree", "plot -o p.png", "plot -o p.dot"],
)
def test_explain_and_plot_have_a_limit_by_default(cli, monkeypatch, line):
    seconds = iter(range(10**9))
    monkeypatch.setattr(clock, "time", SimpleNamespace(monotonic=lambda: next(seconds) / 10))
    command, *rest = line.split()
    result = cli(command, "tiger", "--horizon", 1000, *rest)
    assert (result.status, result.out, "limit of 60 s" in result.err) == (3, "", True)
    finished = int(result.err.split("--horizon ")[1].split()[0])
    assert cli(command, "tiger", "--horizon", min(finished, 2), *rest, "--time-limit", 10**6).status == 0


@pytest.mark.parametrize(
    ("options", "advice"),
    [(("--horizon", 50), "--horizon 2 would finish"), (("--discount", "3/4"), "A --time-limit gives the bounds")],
)
def test_long_work_shows_progress_and_advice_off_a_terminal(cli, monkeypatch, options, advice):
    lines, advised, calls = [], threading.Event(), iter(range(10**6))

    def notice(line):
        lines.append(line)
        if "very long" in line:
            advised.set()

    def stalling_backup(dynamics, previous, geometry):
        if next(calls) == 2:
            monkeypatch.setattr(progress, "_SLOW_STEP", 0)
            monkeypatch.setattr(progress, "_FIRST_LINE", 0)
            advised.wait(60)
            raise KeyboardInterrupt
        return incremental.backup(dynamics, previous, geometry)

    monkeypatch.setattr(progress, "notice", notice)
    monkeypatch.setattr(progress, "_TICK", 0.01)
    monkeypatch.setitem(finite.BACKUPS, "incremental", stalling_backup)
    assert cli("solve", "tiger", *options).status == 3
    assert "vectors" in lines[0] and advice in lines[-1]


def test_quick_work_is_silent(cli):
    assert cli("solve", "tiger", "--horizon", 3).err == ""
