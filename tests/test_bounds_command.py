"""The command bounds: its files, going on from them, interruption and workers."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fractions import Fraction as F
from pathlib import Path

import pytest
from helpers import ROOT, run_kernel
from test_bounds import GENEROUS, TIGER, TIGER_VALUES, assert_proved, found_by, random_model, stepped

import exactpomdp as ep
from exactpomdp import provers
from exactpomdp.bounding import Run
from exactpomdp.cli.outputs import BoundsFiles
from exactpomdp.errors import TimeLimitError
from exactpomdp.solvers.point_based import lower, upper
from exactpomdp.solvers.point_based.search import Search
from exactpomdp.solvers.stopping import Interrupted
from exactpomdp.starting import read_hint
from exactpomdp.values.proved_bounds import Proofs

STORED = ROOT / "tests" / "stored"
BOUNDS = ["bounds", "tiger", "--discount", "3/4"]
VALUE = TIGER_VALUES[None]


@pytest.fixture
def search_only(monkeypatch):
    monkeypatch.setattr(Run, "_exact_result", lambda *arguments, **options: None)


@pytest.fixture
def no_searching(monkeypatch, search_only):
    """Then a run has only what it was given."""
    monkeypatch.setattr(Search, "rounds", lambda *arguments: iter(()))


def interval(data):
    return F(data["lower"]), F(data["upper"])


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def test_an_optimal_result(cli):
    run = cli(*BOUNDS, "--horizon", 3, "--json")
    assert (run.status, run.json["status"], run.json["horizon"], run.json["width"]) == (0, "optimal", 3, "0")
    assert run.json["lower"] == run.json["upper"] == str(TIGER_VALUES[3])


def test_only_a_missed_gap_exits_3(cli):
    for options, status, word in ([], 0, "bounded"), (["--gap", 440], 0, "bounded"), (["--gap", 1], 3, "stopped"):
        run = cli(*BOUNDS, "--time-limit", 0, "--json", *options)
        assert (run.status, run.json["status"], interval(run.json)) == (status, word, (-400, 40))
        assert "loading" not in run.err


def test_the_files_hold_the_proof_and_the_policy(cli, search_only):
    run = cli(*BOUNDS, "--gap", "1/100", "--output", "out", "--certificate", "proof.json", "--json")
    low, high = interval(run.json)
    assert run.status == 0 and low <= VALUE <= high <= low + F(1, 100)
    assert sorted(files()) == ["out.alpha", "out.json", "out.pg", "proof.json"]
    assert interval(json.loads(Path("out.json").read_text())) == (low, high)
    assert ep.checker.check("out.json", TIGER) and run_kernel(Path("proof.json").resolve()).returncode == 0
    assert low <= ep.PlanGraph(TIGER, read_hint(TIGER, None, "out.pg").plans).value() <= VALUE
    for name in "out.alpha", "out.json", "out.pg", "proof.json":
        assert cli(*BOUNDS, "--gap", "1/100", "--from", name).status == 0


@pytest.mark.parametrize("name", ["out.json", "out.alpha", "out.pg"])
def test_a_file_of_the_user_is_never_replaced(cli, name):
    Path(name).write_text("mine")
    run = cli(*BOUNDS, "--time-limit", 0, "--output", "out")
    assert (run.status, files()) == (2, {name: b"mine"})
    assert cli(*BOUNDS, "--time-limit", 0, "--from", name, "--certificate", name).status == 2


@pytest.mark.parametrize("name", ["out.json", "out.alpha", "out.pg"])
@pytest.mark.parametrize("force", [[], ["--force"]])
def test_another_result_that_is_started_from_is_never_replaced(cli, name, force):
    cli("solve", "tiger", "--discount", "3/4", "--output", "out")
    saved = files()
    run = cli(*BOUNDS, "--from", f"./{name}", "--output", "out", *force)
    assert (run.status, files()) == (2, saved) and f"{name} would overwrite another file" in run.err


def test_a_saved_result_that_is_started_from_is_replaced_only_if_unchanged(cli):
    quick = *BOUNDS, "--time-limit", 0, "--output", "out", "--force"
    cli(*quick)
    for name in "out.json", "out.alpha", "out.pg":
        assert cli(*quick, "--from", name).status == 0
    Path("out.alpha").write_text("0\n-400 -400\n")
    edited = files()
    assert (cli(*quick, "--from", "out.alpha").status, files()) == (2, edited)
    assert cli(*quick, "--from", "out.json").status == 0 and files()["out.alpha"] != edited["out.alpha"]


def test_only_a_better_result_replaces_a_saved_one(cli):
    cli(*BOUNDS, "--horizon", 3, "--time-limit", 0, "--output", "out")
    cli(*BOUNDS, "--horizon", 3, "--from", "out.json", "--output", "out")
    saved = files()
    assert json.loads(saved["out.json"])["status"] == "optimal"
    assert "is kept" in cli(*BOUNDS, "--horizon", 3, "--time-limit", 0, "--output", "out").err
    assert files() == saved
    for other in ["--horizon", 2], ["--horizon", 3, "--belief", 1, 0]:
        assert "another problem" in cli(*BOUNDS, *other, "--output", "out").err
    assert files().items() > saved.items()


def test_a_narrower_result_does_not_replace_a_better_policy(cli):
    crude, close = ep.bounds(TIGER, time_limit=0), found_by(stepped(TIGER, None), TIGER)
    good_policy = replace(crude, evidence=Proofs(close.evidence.policy, crude.evidence.points))
    narrower = replace(
        crude, evidence=Proofs(replace(close.evidence.policy, value=close.lower - 5), close.evidence.points)
    )
    assert narrower.width < good_policy.width
    for result in good_policy, narrower:
        BoundsFiles("out", is_total=False, force=False).save(result, provers.certificate_text(result))
    assert interval(json.loads(files()["out.json"])) == good_policy.interval
    assert interval(json.loads(files()["out-new-1.json"])) == narrower.interval


def assert_as_close(resumed, low, high, model):
    slack = (high - low) / 100 + model.dynamics.largest_reward / 10**6
    assert low - slack <= resumed.lower <= resumed.upper <= high + slack


@pytest.mark.parametrize("seed", range(300, 318))
def test_resuming_loses_nothing(seed, no_searching):
    model, horizon = random_model(seed, ["0.5", "0.9"]), [None, 4][seed % 2]
    saved = found_by(stepped(model, horizon, rounds=4), model)
    assert_as_close(ep.bounds(model, horizon, start_from=saved), *saved.interval, model)


@pytest.mark.parametrize("crude_side", ["policy", "points"])
def test_resuming_when_one_side_is_still_crude(crude_side, no_searching):
    model = ep.POMDP(
        states=2,
        actions=2,
        observations=2,
        transition=["identity", [[0, 1], [1, 0]]],
        observation="identity",
        reward=[[0, 1], [0, 0]],
        discount="1/2",
        start=[1, 0],
    )
    close, crude = found_by(stepped(model, None), model), ep.bounds(model, time_limit=0)
    saved = replace(close, evidence=close.evidence._replace(**{crude_side: getattr(crude.evidence, crude_side)}))
    resumed = ep.bounds(model, start_from=saved)
    assert_as_close(resumed, *saved.interval, model)
    assert_proved(resumed, 1)


def test_resuming_from_a_corner_that_has_two_points(no_searching):
    saved = found_by(stepped(TIGER, None), TIGER)
    points = list(saved.evidence.points.points)
    corner = next(point for point in points if len(point.states) == 1)
    twin = corner._replace(mixtures=[saved.evidence.points.first[0][0]._replace(points=[points.index(corner)])])
    saved = replace(
        saved, evidence=saved.evidence._replace(points=replace(saved.evidence.points, points=[*points, twin]))
    )
    assert_as_close(ep.bounds(TIGER, start_from=saved), *saved.interval, TIGER)


@pytest.mark.parametrize(
    ("name", "horizon"),
    [("bounds-certificate-v2-infinite", None), ("bounds-certificate-v2-finite", 3), ("bounds-v1-infinite", None)],
)
def test_stored_files_check_and_can_be_resumed(name, horizon, no_searching):
    path = STORED / f"{name}.json"
    assert ep.checker.check(path, TIGER)
    data = json.loads(path.read_text())
    low, high = (F(claim["value"]) for claim in data.get("certificate", data)["claims"])
    assert low <= TIGER_VALUES[horizon] <= high <= low + F(1, 100)
    assert_as_close(ep.bounds(TIGER, horizon, start_from=path), low, high, TIGER)


def test_a_saved_file_may_have_its_keys_sorted(cli):
    data = json.loads((STORED / "bounds-v1-infinite.json").read_text())
    Path("sorted.json").write_text(json.dumps(data, sort_keys=True, indent=1))
    assert read_hint(TIGER, None, "sorted.json").policy.value == F(data["lower"])


def test_an_optimal_result_is_optimal_again(monkeypatch):
    path = STORED / "bounds-certificate-v2-closure.json"
    assert ep.checker.check(path, TIGER)
    monkeypatch.setattr("exactpomdp.bounding._MOMENT", 0)
    monkeypatch.setattr("exactpomdp.solvers.exact.closure.MAX_BELIEFS", 100)
    monkeypatch.setattr(Run, "_search", lambda *arguments: pytest.fail("the exact methods were given no time"))
    assert ep.bounds(TIGER, 3, start_from=path).interval == (TIGER_VALUES[3],) * 2
    assert ep.bounds(TIGER, start_from=STORED / "certificate-v2-optimal.json").interval == (VALUE, VALUE)


@pytest.mark.parametrize(
    ("edit", "options", "message"),
    [
        (str, ["--horizon", 2], "its bounds are for the infinite horizon"),
        (str, ["--belief", 1, 0], "another model"),
        (lambda text: text[: len(text) // 2], [], "saved.json"),
        (lambda text: text.replace('"version":1', '"version":9'), [], "version"),
        (lambda text: "", [], "saved.json"),
    ],
)
def test_files_that_cannot_be_resumed(cli, edit, options, message):
    Path("saved.json").write_text(edit((STORED / "bounds-v1-infinite.json").read_text()))
    run = cli(*BOUNDS, "--from", "saved.json", *options)
    assert run.status == 2 and message in run.err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_still_gives_bounds_and_files(cli, monkeypatch, search_only, number):
    monkeypatch.setattr(Search, "rounds", lambda *arguments: signal.raise_signal(number))
    usual = signal.signal(number, signal.default_int_handler)  # as the program does when it starts
    try:
        run = cli(*BOUNDS, "--output", "out", "--json")
    finally:
        signal.signal(number, usual)
    low, high = interval(run.json)
    assert (run.status, run.json["status"]) == (3, "stopped") and -400 < low <= VALUE <= high < 40
    assert interval(json.loads(files()["out.json"])) == (low, high) and ep.checker.check("out.json", TIGER)


def test_ctrl_c_keeps_what_the_exact_methods_found_first(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    early = found_by(stepped(TIGER, None), TIGER).evidence
    monkeypatch.setattr(Run, "_exact_result", lambda *arguments, **options: early)
    monkeypatch.setattr(Run, "_search", interrupt)
    with pytest.raises(Interrupted) as caught:
        ep.bounds(TIGER)
    assert (caught.value.solution.status, caught.value.solution.interval) == ("stopped", early.bounds())


@pytest.fixture
def small_tasks(monkeypatch, search_only):
    monkeypatch.setattr(lower, "_SHARED_TASK", 0)
    monkeypatch.setattr(upper, "_TASK", 2)


def test_an_executor_shares_the_work(small_tasks):
    class Counting(ThreadPoolExecutor):
        count = 0

        def submit(self, *arguments):
            self.count += 1
            return super().submit(*arguments)

    with Counting(2) as executor:
        result = ep.bounds(TIGER, gap="1/100", time_limit=GENEROUS, executor=executor)
    assert executor.count > 0 and result.width <= F(1, 100)
    assert_proved(result, VALUE)


def test_jobs_share_the_work(cli, small_tasks):
    run = cli(*BOUNDS, "--gap", "1/100", "--time-limit", GENEROUS, "--jobs", 2, "--json")
    low, high = interval(run.json)
    assert run.status == 0 and low <= VALUE <= high <= low + F(1, 100)


def test_an_exact_result_counts_only_if_its_certificate_is_made_in_time(cli, monkeypatch):
    def too_slow(*arguments, **options):
        raise TimeLimitError("the time limit was reached")

    arguments = "bounds", "tiger", "--discount", "3/4", "--gap", "1/1000", "--json"
    monkeypatch.setattr("exactpomdp.bounding._MOMENT", 60)
    monkeypatch.setattr("exactpomdp.bounding.closed_bounds", too_slow)
    monkeypatch.setattr("exactpomdp.provers.claims.solution_claims", too_slow)
    assert cli(*arguments).json["status"] == "optimal"
    assert cli(*arguments, "--certificate", "c.json").json["status"] == "bounded"
    assert cli("check", "c.json").status == 0
