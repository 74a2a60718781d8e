"""The other measured figures in the docs: growth, jobs, loading, infinite horizons and certificates.

python tests/benchmarks/scaling.py MODELS [growth] [jobs] [large] [infinite] [certificates] [answers]
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from fractions import Fraction
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from helpers import digest

import exactpomdp as ep
from exactpomdp.checker import kernel
from exactpomdp.geometry.filter import loading
from exactpomdp.values.lookahead import look_ahead
from exactpomdp.values.vectors import VectorSet


def timed(function, *arguments, repeats=3, **options):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*arguments, **options)
        seconds.append(time.perf_counter() - start)
    return result, statistics.median(seconds)


def reference(models, name):
    return json.loads((models.parent / "reference" / name).read_text())


def growth(models):
    for name, horizons in (("tiger.95", (30, 100, 300)), ("4x3.95", (7, 8, 9, 10, 11))):
        for horizon in horizons:
            solution, seconds = timed(ep.solve, ep.load(models / f"{name}.POMDP"), horizon)
            digits = len(ep.to_text(solution.stage.denominator))
            print(f"{name} horizon {horizon}: {len(solution.stage)} vectors, {digits} digits, {seconds:.3f} s")


def jobs(models):
    """The runs alternate, so that a drift in the machine's speed falls on both sides."""
    for name, horizon in (("4x3.95", 11), ("uav-search.raissa-bravo.orig", 9)):
        model = ep.load(models / f"{name}.POMDP")
        runs = [timed(ep.solve, model, horizon, jobs=n, repeats=1) for _ in range(5) for n in (1, 2)]
        alone, shared = (statistics.median(seconds for _, seconds in runs[k::2]) for k in (0, 1))
        same = all(solution == runs[0][0] for solution, _ in runs)
        speed = f"{alone:.2f} s, with two jobs {shared:.2f} s, {alone / shared:.2f} times as fast"
        print(f"{name} horizon {horizon}: {speed}; {'same' if same else 'DIFFERENT'} answer")


def large(models):
    _, seconds = timed(ep.value, ep.load(models / "hallway2.POMDP"), horizon=4)
    print(f"value of hallway2 at horizon 4: {seconds:.2f} s")
    tag = ep.load(models / "tag_avoid.pomdp")
    generator = random.Random(0)
    vectors = VectorSet.of(
        [[Fraction(generator.randint(-(10**6), 10**6), 10**5) for _ in tag.states] for _ in range(200)]
    )
    _, seconds = timed(look_ahead, tag.dynamics, vectors, tag.sparse_belief(), repeats=5)
    print(f"one look-ahead on tag_avoid over 200 vectors: {seconds:.3f} s")
    script = "import sys, exactpomdp; exactpomdp.load(sys.argv[1]); print(open('/proc/self/status').read())"
    command = [sys.executable, "-c", script, models / "tag_avoid.pomdp"]
    done, seconds = timed(subprocess.run, command, check=True, capture_output=True, text=True)
    peak = next(line for line in done.stdout.splitlines() if line.startswith("VmHWM"))
    print(f"a process that loads tag_avoid: {seconds:.2f} s, {int(peak.split()[1]) / 1024:.0f} MB")
    command = [sys.executable, "-m", "exactpomdp", "solve", "tiger", "--horizon", "3"]
    print(f"solve tiger --horizon 3: {timed(subprocess.run, command, check=True, capture_output=True)[1]:.2f} s")


def infinite(models):
    for row in reference(models, "infinite-horizon.json"):
        solution, seconds = timed(ep.solve, ep.load(models / row["model"]))
        print(f"{row['model']}: {solution}, {seconds:.2f} s")


def certificates(models):
    instances = (
        ("tiger.95", 10),
        ("tiger.95", 100),
        ("4x3.95", 8),
        ("paint.95", 14),
        ("cheese.95", None),
        ("mcc-example1", None),
        ("tag_avoid", 1),
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "certificate.json")
        for name, horizon in instances:
            (file,) = (file for file in models.iterdir() if file.stem == name)
            _, writing = timed(ep.write_certificate, ep.solve(ep.load(file), horizon), path)
            command = [sys.executable, "-I", "-O", kernel.__file__, path]
            _, checking = timed(subprocess.run, command, check=True, capture_output=True)
            size = path.stat().st_size / 1000
            print(f"{name} horizon {horizon}: {size:.0f} kB, written in {writing:.2f} s, checked in {checking:.2f} s")


def answers(models):
    """Every finite reference answer on the plain path, which is too slow for the test suite."""
    for row in reference(models, "finite-horizon.json"):
        model, answer = ep.load(models / row["model"], discount=row["discount"]), row["answers"][-1]
        solution, seconds = timed(ep.solve, model, answer["horizon"], floats=False, repeats=1)
        verdict = "matches" if digest(solution.vectors) == answer["digest"] else "WRONG"
        print(f"{row['model']} horizon {answer['horizon']}: {verdict}, {seconds:.1f} s")


if __name__ == "__main__":
    sections = {f.__name__: f for f in (growth, jobs, large, infinite, certificates, answers)}
    loading.FILTER.load()
    for section in sys.argv[2:] or sections:
        sections[section](Path(sys.argv[1]).resolve())
