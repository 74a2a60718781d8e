"""Times `solve` beside pomdp-solve on the benchmark instances, and checks every exact answer.

    python tests/benchmarks/against_pomdp_solve.py MODELS POMDP_SOLVE [--reference FILE] [--repeats N]

Each instance runs in a fresh process, which alternates the solvers on one core. "Solving" covers reading the model
and solving, with the filter loaded. "Command" is our whole process, writing the same files as pomdp-solve does.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

STARTUP = """
import time
start = time.perf_counter()
from exactpomdp.geometry.filter import loading
imported = time.perf_counter()
loading.FILTER.load()
print(imported - start, time.perf_counter() - imported)
"""


def measure(path, horizon, binary, repeats):
    from helpers import digest

    import exactpomdp as ep
    from exactpomdp.geometry.filter import loading

    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    loading.FILTER.load()
    ours, theirs, commands = [], [], []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(repeats):
            start = time.perf_counter()
            solution = ep.solve(ep.load(path), horizon)
            middle = time.perf_counter()
            command = [binary, "-pomdp", path, "-horizon", str(horizon), "-o", "out"]
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            ours.append(middle - start)
            end = time.perf_counter()
            theirs.append(end - middle)
            command = [sys.executable, "-m", "exactpomdp", "solve", path, "--horizon", str(horizon), "-o", "ours"]
            subprocess.run([*command, "--force"], cwd=folder, check=True, capture_output=True)
            commands.append(time.perf_counter() - end)
        their_vectors = len(ep.read_alpha(Path(folder, "out.alpha"), solution.model).vectors)
    return {
        "ours": statistics.median(ours),
        "command": statistics.median(commands),
        "theirs": statistics.median(theirs),
        "vectors": len(solution.vectors),
        "their_vectors": their_vectors,
        "digest": digest(solution.vectors),
        "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        / (2**20 if sys.platform == "darwin" else 2**10),
    }


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", type=Path, help="the folder of model files")
    parser.add_argument("binary", type=Path, help="a pomdp-solve executable")
    parser.add_argument("--reference", type=Path, help="default: MODELS/../reference/finite-horizon.json")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    models, binary = options.models.resolve(), options.binary.resolve()
    if options.one:
        print(json.dumps(measure(str(models / options.one[0]), int(options.one[1]), str(binary), options.repeats)))
        return 0

    with tempfile.TemporaryDirectory() as cache:
        first, later = (list(map(float, python("-c", STARTUP, NUMBA_CACHE_DIR=cache).split())) for _ in range(2))
    print(f"import {later[0]:.2f} s; first compilation {first[1]:.1f} s; loading it in later runs {later[1]:.2f} s\n")
    times = "pomdp-solve (s) | Solving (s) | Ratio | Command (s) | Ratio"
    print(f"| Model | Horizon | {times} | Their vectors | Exact vectors | Our peak (MB) |")
    print("|---|" + "--:|" * 9)
    ratios, command_ratios, wrong = [], [], []
    for row in json.loads((options.reference or models.parent / "reference" / "finite-horizon.json").read_text()):
        for answer in (answer for answer in row["answers"] if answer["benchmark"]):
            one = "--one", row["model"], answer["horizon"]
            found = json.loads(python(__file__, models, binary, "--repeats", options.repeats, *one))
            ratios.append(found["theirs"] / found["ours"])
            wrong += [row["model"]] * (found["digest"] != answer["digest"])
            command_ratios.append(found["theirs"] / found["command"])
            times = f"{found['theirs']:.3f} | {found['ours']:.3f} | {ratios[-1]:.1f}"
            times += f" | {found['command']:.2f} | {command_ratios[-1]:.2f}"
            sizes = f"{found['their_vectors']} | {found['vectors']} | {found['megabytes']:.0f}"
            print(f"| {Path(row['model']).stem} | {answer['horizon']} | {times} | {sizes} |", flush=True)
    print(f"\nGeometric mean of the ratios: {statistics.geometric_mean(ratios):.1f}")
    print(f"As whole commands: {statistics.geometric_mean(command_ratios):.2f}")
    print(f"WRONG DIGESTS: {', '.join(wrong)}" if wrong else "Every digest matches.")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
