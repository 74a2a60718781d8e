"""Work that should grow about linearly, at one and at ten times its size. Each run is a fresh process.

python tests/benchmarks/growth.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = [sys.executable, "-m", "exactpomdp"]
REWARDS = "R: 0 : 0 : * : * 1 R: 1 : 1 : * : * 1"
SIMULATE = """
import sys, exactpomdp as ep
model = ep.examples.tiger(discount="19/20")
ep.simulate(model, ep.solve(model).policy(), steps=int(sys.argv[1]), seed=1)
"""


def model_file(folder, states, observations, tables):
    path = Path(folder, "model.POMDP")
    path.write_text(f"discount: 0.9 states: {states} actions: 2 observations: {observations} {tables} {REWARDS}")
    return str(path)


def solve_seen_states(folder, size):
    model = model_file(folder, size, size, "T: * identity O: * identity")
    return [*COMMAND, "solve", model, "--horizon", "2", "-o", "out", "--force", "--certificate", "proof.json"]


def explain_many_observations(folder, size):
    return [*COMMAND, "explain", model_file(folder, 2, size, "T: * identity O: * uniform"), "--horizon", "2"]


def simulate_many_steps(folder, size):
    return [sys.executable, "-c", SIMULATE, str(size)]


def measure(command, folder):
    """Seconds, and peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


if __name__ == "__main__":
    for work, size in ((solve_seen_states, 4000), (explain_many_observations, 400), (simulate_many_steps, 8000)):
        for factor in (1, 10):
            with tempfile.TemporaryDirectory() as scratch:
                seconds, megabytes = sorted(measure(work(scratch, size * factor), scratch) for _ in range(3))[1]
            print(f"{work.__name__}, size {size * factor}: {seconds:.2f} s, {megabytes:.0f} MB", flush=True)
