"""A solver's program leaves nothing behind, whatever it does and whenever it is stopped."""

import os
import signal
import subprocess
import sys
import tempfile
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from helpers import run_python

from exactpomdp import testing
from exactpomdp.clock import time_limit
from exactpomdp.errors import TimeLimitError
from exactpomdp.testing import programs

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the programs are shell scripts")
FINITE, INFINITE = testing.cases("finite")[0], testing.cases("infinite")[0]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Runs one case only, and checks that its folder goes."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setattr(programs, "cases", lambda only: [INFINITE])
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    yield folder
    signal.signal(signal.SIGINT, usual)
    assert not os.listdir(folder)


def run(script, **options):
    return testing.run_program(["sh", "-c", script, "{model}"], **options).results[0].error


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_flood_of_errors_is_kept_neither_on_disk_nor_in_memory():
    script = "test -p /dev/stderr || exit 9; head -c 100000000 /dev/zero >&2; printf '\\nlast \\377\\n' >&2; exit 3"
    run("exit 1")  # so that nothing is imported while memory is traced
    tracemalloc.start()
    try:
        assert run(script) == "exit status 3: last \N{REPLACEMENT CHARACTER}"
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_an_endless_flood_times_out():
    assert run("yes >&2", timeout=0.2) == "timed out after 0.2 s"


@pytest.mark.parametrize(
    ("options", "ending"),
    [
        ("", "sys.exit('done')"),
        ("process_group=0", "sys.exit('done')"),
        ("start_new_session=True", "os.kill(os.getppid(), signal.SIGINT); time.sleep(600)"),
    ],
)
def test_a_grandchild_that_holds_the_pipe_is_ended(tmp_path, options, ending):
    record = tmp_path / "pid"
    script = (
        "import os, pathlib, signal, subprocess, sys, time\n"
        f"pathlib.Path({str(record)!r}).write_text(str(subprocess.Popen(['sleep', '600'], {options}).pid))\n{ending}"
    )
    try:
        outcome = testing.run_program([sys.executable, "-c", script, "{model}"]).results[0].error
    except KeyboardInterrupt:
        outcome = "interrupted"
    assert outcome == ("interrupted" if "SIGINT" in ending else "exit status 1: done")
    assert not is_alive(int(record.read_text()))


def test_a_pipe_that_stays_open_does_not_hang_the_run(monkeypatch):
    held = []

    class Shared(subprocess.Popen):
        def __init__(self, arguments, **options):
            reader, writer = os.pipe()
            held.append(writer)
            super().__init__(arguments, **(options | {"stderr": writer}))
            self.stderr = os.fdopen(reader, "rb", buffering=0)

    monkeypatch.setattr(subprocess, "Popen", Shared)
    assert run("echo why >&2; exit 2") == "exit status 2: why"
    os.close(held[0])


def interrupt_from_line(first, again):
    """A tracer that sends Ctrl-C at a line of these modules, counted as they run, and if `again` at each later one."""
    seen, count = set(), 0

    def trace(frame, event, argument):
        nonlocal count
        place = frame.f_code.co_filename, frame.f_lineno
        if os.path.basename(place[0]) not in ("programs.py", "processes.py", "interrupts.py", "tempfile.py"):
            return None
        if event == "line" and place not in seen:
            seen.add(place)
            count += 1
            if count == first or (again and count > first):
                signal.raise_signal(signal.SIGINT)
        return trace

    return trace


@pytest.mark.end_to_end
@pytest.mark.parametrize("again", [False, True])
def test_an_interrupt_at_any_line_leaves_nothing(scratch, monkeypatch, again):
    started = []

    class Recorded(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            started.append(self.pid)

    monkeypatch.setattr(subprocess, "Popen", Recorded)
    monkeypatch.setattr(programs, "judge_case", lambda case, *_: testing.CaseResult(case, error="judged"))
    tracer, line, outcome = sys.gettrace(), 0, None
    while outcome is None:
        line += 1
        try:
            sys.settrace(interrupt_from_line(line, again))
            outcome = run("sleep 600 & touch solution.alpha")
        except KeyboardInterrupt:
            pass
        finally:
            sys.settrace(tracer)
        assert not os.listdir(scratch)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
        assert not members_of(started[-1:])
    assert outcome == "judged" and line > 100


def members_of(sessions):
    members = []
    for pid in psutil.pids():
        try:
            if os.getsid(pid) in sessions and is_alive(pid):
                members.append(pid)
        except OSError:
            continue
    return members


def test_a_handler_for_sigterm_is_obeyed_and_put_back(tmp_path):
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run(f"sleep 600 & echo $! > '{tmp_path}/pid'; kill -TERM $PPID; wait")
        assert signal.getsignal(signal.SIGTERM) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGTERM, usual)
    assert not is_alive(int((tmp_path / "pid").read_text()))


def test_a_time_limit_ends_the_program():
    with pytest.raises(TimeLimitError), time_limit(0.05):
        run("sleep 600")


def test_it_runs_off_the_main_thread():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(run, "exit 4").result() == "exit status 4"


def test_read_only_folders_are_removed():
    """In a process of its own, which gives up root's rights if it has them: root can remove anything."""
    script = """
import os, tempfile
from exactpomdp import testing

def run(script):
    return testing.run_program(["sh", "-c", script, "{model}"]).results[0].error

run("exit 1")  # loads everything while it can still be read
if os.getuid() == 0:
    os.setuid(65534)
tempfile.tempdir = None
with tempfile.TemporaryDirectory() as tempfile.tempdir:
    own = os.path.join(tempfile.tempdir, "own")
    os.mkdir(own, 0o755)
    for mode in ("500", "000"):
        print(run(f"mkdir -p a/b; ln -s '{own}' a/b/link; chmod {mode} a/b a ."))
    print(os.listdir(tempfile.tempdir), oct(os.stat(own).st_mode)[-3:])
"""
    no_output = "wrote no .alpha or .policy files, where one is expected"
    assert run_python(script).splitlines() == [no_output, no_output, "['own'] 755"]


@pytest.mark.parametrize(
    ("words", "finite", "infinite"),
    [
        ("-h {horizon} {model}", "-h H /f/model.POMDP", "/f/model.POMDP"),
        ("--h={horizon} -o {output}", "--h=H -o /f/solution", "-o /f/solution"),
        ("{model} {horizon} {other}", "/f/model.POMDP H {other}", "/f/model.POMDP inf {other}"),
    ],
)
def test_placeholders(words, finite, infinite):
    for case, expected in ((FINITE, finite.replace("H", str(FINITE.horizon))), (INFINITE, infinite)):
        assert programs._arguments(["solver", *words.split()], case, Path("/f")) == ["solver", *expected.split()]


def test_a_users_file_with_the_name_of_the_programs_output_is_kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("out.policy").write_text("mine")
    testing.run_program(["sh", "-c", 'echo theirs > "$1"', "{model}", "out.policy"])
    assert Path("out.policy").read_text() == "mine"
