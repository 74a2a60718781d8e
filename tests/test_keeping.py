"""Users' files and finished work are never lost."""

import os
import shutil
import signal
import subprocess
import sys
import time
from fractions import Fraction as F
from pathlib import Path

import psutil
import pytest
from helpers import COMMAND, ROOT

import exactpomdp as ep
from exactpomdp import solving
from exactpomdp.cli import outputs
from exactpomdp.solvers.exact import finite, incremental
from exactpomdp.testing import cases

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and pipes")
SOLVE = "solve", "tiger", "--horizon", 4


def contents():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def no_solving(monkeypatch):
    def solve(*arguments, **options):
        pytest.fail("the work was begun")

    return lambda: monkeypatch.setattr(solving, "solve", solve)


@pytest.mark.parametrize("name", ["h4.alpha", "h4.pg", "h4.json"])
@pytest.mark.parametrize("text", ["0\n-1.0 -1.0 \n\n", '{"notes": "mine"}', ""])
def test_a_strangers_file_is_kept_unless_forced(cli, name, text):
    Path(name).write_text(text)
    result = cli(*SOLVE, "-o", "h4")
    assert (result.status, "--force" in result.err, contents()) == (2, True, {name: text.encode()})
    assert (cli(*SOLVE, "-o", "h4", "--force").status, ep.load_solution("h4.json").value()) == (0, F(1937, 800))


def test_our_own_output_is_replaced_unless_it_was_changed_since(cli, no_solving):
    for problem in (("crying-baby",), ("two-state-world", "--discount", "1/2", "--epsilon", "0.01"), SOLVE[1:]):
        assert cli("solve", *problem, "-o", "out").status == 0
    Path("out.alpha").write_text("0\n-1.0 -1.0 \n\n")  # as when pomdp-solve is given the same name
    before = contents()
    no_solving()
    assert (cli(*SOLVE, "-o", "out").status, contents()) == (2, before)


@pytest.mark.parametrize("name", ["finite", "bounded", "optimal"])
def test_the_output_of_the_first_release_counts_as_our_own(cli, name):
    for path in (ROOT / "tests" / "stored").glob(f"output-v1-{name}.*"):
        shutil.copy(path, f"out{path.suffix}")
    assert (len(contents()), cli(*SOLVE, "-o", "out").status) == (3, 0)


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("out.alpha", "solve tiger --horizon 1 -o out"),
        ("c.json", "solve tiger --horizon 1 --certificate c.json"),
        ("b.tex", "explain tiger --horizon 1 -o b.tex"),
        ("p.dot", "plot tiger --horizon 1 -o p.dot"),
        ("suite/suite.json", "conform --export suite"),
    ],
)
def test_a_read_only_file_is_kept_unless_forced(cli, name, line):
    assert cli(*line.split()).status == 0
    Path(name).chmod(0o444)
    before = Path(name).stat().st_ino
    result = cli(*line.split())
    assert (result.status, "read-only" in result.err, Path(name).stat().st_ino) == (2, True, before)
    assert cli(*line.split(), "--force").status == 0


def test_the_library_keeps_a_read_only_file_too(tiger, tmp_path):
    (tmp_path / "m.POMDP").write_text("mine")
    (tmp_path / "m.POMDP").chmod(0o444)
    with pytest.raises(ep.InputError, match="read-only"):
        ep.save(tiger, tmp_path / "m.POMDP")


@pytest.mark.parametrize("name", ["suite.json", "square.POMDP", "square-h3.certificate.json"])
def test_an_export_replaces_only_an_earlier_export(cli, name):
    shutil.copytree(ROOT / "tests" / "stored" / "suite-v1", "suite")
    assert cli("conform", "--export", "suite").status == 0
    Path("suite", name).write_text('{"mine": true}')
    before = contents()
    assert (cli("conform", "--export", "suite").status, contents()) == (2, before)


@pytest.mark.parametrize("prefix", ["folder/", "folder/.", "."])
def test_a_folder_is_no_prefix(cli, prefix):
    os.mkdir("folder")
    result = cli(*SOLVE, "-o", prefix)
    assert (result.status, "not just a folder" in result.err, contents()) == (2, True, {})


@pytest.mark.parametrize("problem", [SOLVE, ("solve", "tiger", "--discount", "3/4")])
def test_a_stopped_run_keeps_the_finished_answer(cli, problem):
    cli(*problem, "-o", "keep")
    before = contents()
    result = cli(*problem, "-o", "keep", "--time-limit", 0)
    assert (result.status, "is kept" in result.err, contents()) == (3, True, before)


def test_a_stopped_run_of_another_problem_is_saved_beside(cli):
    cli("solve", "crying-baby", "-o", "keep")
    before = contents()
    assert cli(*SOLVE, "-o", "keep", "--time-limit", 0).status == 3
    assert contents().items() > before.items()
    assert ep.load_solution("keep-stopped-1.json").model == ep.examples.tiger()


def test_a_stopped_run_that_got_further_is_saved(cli):
    cli("solve", "tiger", "--horizon", 2, "--method", "exhaustive", "-o", "x")
    result = cli("solve", "tiger", "--horizon", 9, "--method", "exhaustive", "-o", "x")
    assert (result.status, "stopped after horizon 4 of 9" in result.err) == (3, True)
    assert ep.load_solution("x.json").sizes == [3, 13, 192, 24746]


def test_running_out_of_memory_saves_the_last_horizon(cli, monkeypatch):
    def greedy_for_memory(dynamics, previous, geometry):
        if len(previous) == 7:
            raise MemoryError
        return incremental.backup(dynamics, previous, geometry)

    monkeypatch.setitem(finite.BACKUPS, "incremental", greedy_for_memory)
    result = cli(*SOLVE, "-o", "out")
    assert (result.status, "out of memory" in result.err, ep.load_solution("out.json").value()) == (3, True, F(68, 25))
    with pytest.raises(ep.LimitError) as caught:
        ep.solve(ep.examples.tiger(), 4)
    assert (caught.value.solution.status, caught.value.solution.horizon) == ("stopped", 3)


def wait_until(condition):
    for _ in range(6000):
        if found := condition():
            return found
        time.sleep(0.01)
    pytest.fail("it never happened")


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def solve_with_workers(folder):
    """A long solve, once its two workers are running; and those workers."""
    (folder / "m.POMDP").write_text(next(case.text for case in cases() if case.model_name == "square"))
    line = ["solve", "m.POMDP", "--horizon", "1000", "--no-floats", "--jobs", "2", "-o", "out"]
    process = subprocess.Popen([*COMMAND, *line], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def workers():
        found = [child for child in psutil.Process(process.pid).children() if "spawn_main" in str(child.cmdline())]
        return found if len(found) == 2 else None

    return process, wait_until(workers)


@posix
@pytest.mark.parametrize("stop", ["SIGTERM", "SIGHUP", "a worker is killed"])
def test_any_stop_saves_the_last_horizon_and_leaves_no_worker(tmp_path, stop):
    process, workers = solve_with_workers(tmp_path)
    if stop.startswith("SIG"):
        process.send_signal(getattr(signal, stop))
    else:
        workers[0].kill()
    assert process.wait() == 3
    saved = ep.load_solution(tmp_path / "out.json")
    assert (saved.status, saved.horizon > 0, all(map(is_gone, workers))) == ("stopped", True, True)
    assert saved.value() == ep.value(saved.model, horizon=saved.horizon).value
    assert sorted(os.listdir(tmp_path)) == ["m.POMDP", "out.alpha", "out.json", "out.pg"]


@posix
def test_workers_end_even_if_the_command_is_killed(tmp_path):
    process, workers = solve_with_workers(tmp_path)
    process.kill()
    process.wait()
    assert wait_until(lambda: all(map(is_gone, workers)))


@posix
def test_sigterm_ends_the_program_under_test_and_removes_its_folder(tmp_path):
    program = [sys.executable, "-c", "import time; open('begun', 'w'); time.sleep(600)", "{model}"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    process = subprocess.Popen([*COMMAND, "conform", "--", *program], env=environment, stderr=subprocess.DEVNULL)
    wait_until(lambda: list(tmp_path.glob("*/begun")))
    (child,) = psutil.Process(process.pid).children()
    process.terminate()
    assert (process.wait(), is_gone(child), os.listdir(tmp_path)) == (3, True, [])


@posix
def test_a_closed_pipe_does_not_cost_the_certificate(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    line = ["solve", "tiger", "--horizon", "3", "--json", "--certificate", "c.json"]
    result = subprocess.run([*COMMAND, *line], cwd=tmp_path, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (result.returncode, result.stderr) == (2, b"")
    assert ep.checker.check(tmp_path / "c.json", ep.examples.tiger()).passed


def test_a_model_too_large_to_certify_is_refused_before_it_is_solved(cli, monkeypatch, no_solving):
    monkeypatch.setattr("exactpomdp.provers.claims.MAX_PRODUCTS", 2)
    no_solving()
    assert "certificate's limit" in cli(*SOLVE, "--certificate", "c.json").err


def test_a_file_that_appears_during_the_run_is_kept(cli, monkeypatch):
    def solve(*arguments, real=solving.solve, **options):
        Path("late.alpha").write_text("mine")
        return real(*arguments, **options)

    monkeypatch.setattr(solving, "solve", solve)
    assert "late-new-1.json" in cli(*SOLVE, "-o", "late").err
    assert (Path("late.alpha").read_text(), ep.load_solution("late-new-1.json").value()) == ("mine", F(1937, 800))


def test_force_does_not_let_a_stopped_run_replace_a_finished_one(cli):
    cli(*SOLVE, "-o", "kept")
    before = contents()
    assert (cli(*SOLVE, "-o", "kept", "--time-limit", 0, "--force").status, contents()) == (3, before)


def test_an_earlier_result_is_recognised_without_loading_it(cli, monkeypatch):
    cli(*SOLVE, "-o", "again")
    monkeypatch.setattr(outputs.stored, "load_solution", lambda path: pytest.fail("it was loaded"))
    assert cli("solve", "tiger", "--horizon", 1, "-o", "again").status == 0
    assert ep.load_solution("again.json").value() == -1


@pytest.mark.parametrize("edit", ['"note":"mine","status"', '\n"status"'])
def test_a_saved_solution_that_was_edited_is_kept(cli, edit):
    cli(*SOLVE, "-o", "out")
    Path("out.json").write_text(Path("out.json").read_text().replace('"status"', edit))
    before = contents()
    assert (cli(*SOLVE, "-o", "out").status, contents()) == (2, before)
