"""Workers change the speed and never the answer; small jobs load nothing heavy."""

import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
from distributed import Client, LocalCluster
from helpers import ROOT, run_python

import exactpomdp as ep
from exactpomdp.geometry import scheduling
from exactpomdp.geometry.filter import loading
from exactpomdp.testing import cases

MODEL = next(case.model for case in cases() if case.model_name == "square")
HEAVY = "print(sorted({'sympy', 'numpy', 'numba', 'matplotlib', 'hypothesis', 'pytest'} & set(sys.modules)))"


class Counting:
    def __init__(self, executor):
        self.executor, self.tasks = executor, 0

    def submit(self, *call):
        self.tasks += 1
        return self.executor.submit(*call)


@pytest.fixture
def small_tasks(monkeypatch):
    loading.FILTER.load()
    monkeypatch.setattr(scheduling, "_FILTERED_TASK", 20_000)
    monkeypatch.setattr(scheduling, "_EXACT_TASK", 20_000)


def everything(solution):
    return [(stage, stage.plans, stage.lp_calls) for stage in solution.stages]


@pytest.mark.parametrize("floats", [True, False])
def test_jobs(small_tasks, floats):
    assert everything(ep.solve(MODEL, 4, jobs=2, floats=floats)) == everything(ep.solve(MODEL, 4))


def test_a_process_pool(small_tasks):
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        executor = Counting(pool)
        assert everything(ep.solve(MODEL, 4, executor=executor)) == everything(ep.solve(MODEL, 4))
    assert executor.tasks > 2


@pytest.mark.end_to_end
def test_a_dask_cluster(small_tasks):
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **options
        ) as cluster,
        Client(cluster) as client,
    ):
        executor = Counting(client.get_executor())
        for floats in (True, False):
            assert everything(ep.solve(MODEL, 4, executor=executor, floats=floats)) == everything(ep.solve(MODEL, 4))
    assert executor.tasks > 4


def test_small_jobs_load_nothing_heavy():
    script = "import sys; from exactpomdp.cli import main; main(['solve', 'tiger', '--horizon', '3']); " + HEAVY
    assert run_python(script).splitlines()[-1] == "[]"
    script = "import sys, exactpomdp as ep; ep.testing.assert_conforms(ep.solve); " + HEAVY
    assert run_python(script) == "[]\n"


def test_a_property_test_over_tiny_models_never_compiles():
    script = """
import sys, hypothesis, exactpomdp as ep
from exactpomdp.testing.strategies import models
@hypothesis.settings(deadline=None, derandomize=True, database=None)
@hypothesis.given(models())
def test(model):
    ep.testing.assert_solution(model, ep.solve(model, 3, method="witness"), horizon=3)
test()
print("numba" in sys.modules)
"""
    assert run_python(script) == "False\n"


@pytest.mark.end_to_end
def test_the_filter_is_on_by_default_even_if_nothing_can_be_written(tmp_path):
    # A file in the place of each cache folder blocks it for root too.
    shutil.copytree(ROOT / "exactpomdp", tmp_path / "exactpomdp", ignore=shutil.ignore_patterns("__pycache__"))
    blocked = tmp_path / "exactpomdp" / "geometry" / "filter" / "__pycache__"
    blocked.write_text("")
    script = """
import sys, exactpomdp as ep
points = [(i, j, 40 - i - j) for i in range(41) for j in range(41 - i)]
kept = ep.prune([[80 * x - sum(y * y for y in p) for x in p] for p in points]).kept
print(len(kept) == len(points), sys.modules["exactpomdp.geometry.filter.proved"].__file__)
"""
    environment = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert run_python(script, cwd=tmp_path, env=environment).startswith(f"True {tmp_path}")
    assert not list(tmp_path.rglob("*.nbi"))
