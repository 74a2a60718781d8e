"""A hostile machine gives the right answer or a message, and never status 1."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import COMMAND, ROOT, run_python

import exactpomdp as ep
from exactpomdp.geometry.filter import loading

linux = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full and ulimit")
# Tangents of a strictly convex function are all useful. There are enough of them to call for the filter.
PRUNING = """
import sys, exactpomdp as ep
from exactpomdp.geometry.filter import loading
points = [(i, j, 37 - i - j) for i in range(38) for j in range(38 - i)]
kept = ep.prune([[74 * x - sum(y * y for y in p) for x in p] for p in points]).kept
print(len(kept) == len(points), loading.FILTER.has_been_tried, loading.FILTER.load())
"""


def shell(line, folder):
    line = line.replace("exactpomdp", shlex.join(COMMAND))
    return subprocess.run(["bash", "-c", line], cwd=folder, capture_output=True, text=True, check=False)


@linux
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("exactpomdp show tiger >/dev/full", "No space left"),
        ("exactpomdp show tiger >&-", "standard output is closed"),
        ("exactpomdp explain tiger --horizon 1 >/dev/full", "No space left"),
        ("exactpomdp check --tiger --discount 1/2 >/dev/full", "No space left"),
        ("exactpomdp show lion 2>/dev/full", ""),
        ("exactpomdp show lion 2>&-", ""),
        ("exactpomdp show /dev/zero", "not UTF-8"),
    ],
)
def test_streams_that_cannot_be_used(line, cause, tmp_path):
    result = shell(line, tmp_path)
    assert (result.returncode, cause in result.stderr, "Traceback" in result.stderr) == (2, True, False)


@linux
def test_files_are_read_under_a_memory_limit(tiger, tmp_path):
    ep.save(tiger, tmp_path / "m.POMDP")
    solve = "exactpomdp solve m.POMDP --horizon 3 -o out --certificate c.json"
    result = shell(f"ulimit -v 1000000; {solve} && exactpomdp check c.json --model m.POMDP", tmp_path)
    assert (result.returncode, "is 68/25." in result.stdout) == (0, True)


def test_a_fault_of_our_own_is_no_verdict(cli, monkeypatch):
    monkeypatch.setattr("exactpomdp.cli.inputs.load_model", lambda options: 1 / 0)
    result = cli("show", "tiger")
    assert (result.status, "internal error" in result.err, result.err.count("\n")) == (4, True, 1)


@pytest.mark.end_to_end
def test_without_numbas_compiler_the_exact_path_answers():
    assert run_python(PRUNING, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}) == "True True False\n"


@pytest.mark.end_to_end
def test_without_numba_the_exact_path_answers():
    assert run_python("import sys; sys.modules['numba'] = None" + PRUNING) == "True True False\n"


@pytest.mark.end_to_end
def test_a_truncated_cache_is_made_anew(tmp_path):
    assert loading.FILTER.load()
    shutil.copytree(ROOT / "exactpomdp", tmp_path / "exactpomdp")
    cache = list(Path(tmp_path).rglob("*.nb[ic]"))
    if not cache:
        pytest.skip("Numba keeps its cache outside the package here")
    for path in cache:
        path.write_bytes(path.read_bytes()[:40])
    assert run_python(PRUNING, cwd=tmp_path) == "True True True\n"


@pytest.mark.end_to_end
@linux
def test_numpy_is_not_loaded_where_it_would_end_the_process(tmp_path):
    (tmp_path / "prune.py").write_text(PRUNING)
    pruning = shell(f"ulimit -v 250000; {shlex.quote(COMMAND[0])} prune.py", tmp_path)
    assert (pruning.stdout, "less than 1 GiB" in pruning.stderr) == ("True True False\n", True)
    plot = shell("ulimit -v 250000; exactpomdp plot tiger --horizon 1 -o v.png", tmp_path)
    assert (plot.returncode, "needs 1 GiB" in plot.stderr) == (3, True)
