"""Runs `exactpomdp bounds` and Storm on goals without a discount, checks each certificate, and prints a table.

    python tests/benchmarks/against_storm.py FOLDER PYTHON [--models NAME ...] [--seconds 60] [--only ours|storm]

FOLDER holds DRN files and answers.json. PYTHON has stormpy, which is no dependency of ours. The two run in turn, held
to one core. Our seconds cover the whole command, from starting Python to writing the certificate. Storm's run from
starting Python until it finishes or is stopped.

Storm bounds one side by unfolding the beliefs and the other by putting them on a grid. Each is a process of its own, so
that neither waits for the other, and they share the core and the time limit. They stop early once the unfolding is
complete or the bounds meet. Storm's sound solvers are used, at their default relative precision of 1e-6.

- stormpy 1.14 refines by itself, with the settings in the logs of `moves-rwth/indefinite-horizon-pomdps`. It reports
  only at the end, so it is asked to stop at the limit and is given half as long again to answer.
- stormpy 2.0 does not refine, so it is called with ever more beliefs and finer grids, and is stopped at the limit.
  With `--exact` it computes in rationals.
"""

import argparse
import inspect
import json
import math
import os
import resource
import subprocess
import sys
import tempfile
import time
from fractions import Fraction
from pathlib import Path

from exactpomdp.checker import kernel
from exactpomdp.rational import approximate

COLUMNS = {
    "ours": {"Status": "---", "Ours, proved": "---", "Seconds": "--:", "Peak (MB)": "--:", "Checking (s)": "--:"},
    "storm": {"Storm": "---", "Storm's seconds": "--:"},
}
STORM_MEMORY = 8 * 2**30  # for each of its two processes
DIGITS = 7


def explore(path, formula, method, seconds, numbers):
    """Prints each bound that Storm finishes. Storm's Python runs this function alone, so it makes its own imports."""
    import itertools
    import json

    import stormpy
    import stormpy.pomdp

    def report(value, complete=False):
        print("\nbound", json.dumps([str(value), complete]), flush=True)

    goal, unfold = stormpy.parse_properties(formula)[0], method == "unfold"
    if stormpy.__version__.startswith("1."):
        stormpy.install_signal_handlers(int(seconds))
        stormpy.set_timeout(int(seconds))
        reading, environment = stormpy.DirectEncodingParserOptions(), stormpy.Environment()
        reading.build_choice_labels = True
        environment.solver_environment.set_force_sound()
        model = stormpy.pomdp.make_canonic(stormpy.build_model_from_drn(path, reading))
        options = stormpy.pomdp.BeliefExplorationModelCheckerOptionsDouble(not unfold, unfold)
        options.refine_precision = 0
        if unfold:
            options.gap_threshold_init, options.size_threshold_factor = 0, 2
        for options.refine in False, True:  # the first answer survives a hard stop
            checker = stormpy.pomdp.BeliefExplorationModelCheckerDouble(model, options)
            result = checker.check_with_environment(environment, goal.raw_formula, [])
            report(result.lower_bound if unfold == formula.startswith("Pmax") else result.upper_bound)
        return

    reading = stormpy.io.DirectEncodingParserOptions()
    reading.build_choice_labeling = True
    model = stormpy.build_model_from_drn[stormpy.Rational if numbers == "exact" else float](path, options=reading)
    if unfold:
        for k in itertools.count():
            result = stormpy.pomdp.verify_with_belief_unfolding(model, goal, max_exploration_size=1000 * 2**k)
            report(result.value, result.completed_exploration)
    for resolution in (first * 2**k for k in range(30) for first in (2, 3)):
        options = {"use_dynamic": True, "cut_zero_gap": True}
        report(stormpy.pomdp.verify_with_belief_discretization(model, goal, resolution, **options).value)


def storm_property(options):
    def label(option):
        name = options[options.index(option) + 1]
        return f'!"{name[1:]}"' if name.startswith("!") else f'"{name}"'

    if "--cost" in options:
        return f"Rmin=? [F {label('--reach')}]"
    if "--avoid" in options:
        return f"Pmax=? [!({label('--avoid')}) U {label('--reach')}]"
    return f"Pmax=? [F {label('--reach')}]"


def reported(log):
    lines = [line for line in log.read_text().splitlines(keepends=True) if line.endswith("\n")]
    bounds = [json.loads(line.removeprefix("bound ")) for line in lines if line.startswith("bound ")]
    return [(Fraction(value), complete) for value, complete in bounds if "inf" not in value]


def storm_interval(logs, cost):
    """The best bounds so far. A side that Storm has not bounded is infinite."""
    unfolded, grid = reported(logs["unfold"]), reported(logs["grid"])
    below, above = (grid, unfolded) if cost else (unfolded, grid)
    for value, complete in unfolded:
        if complete:
            return value, value
    return max((x for x, _ in below), default=-math.inf), min((x for x, _ in above), default=math.inf)


def interval(lower, upper, exact):
    if exact and lower == upper and len(str(lower)) <= 30:
        return str(lower)
    ends = (lower, "ROUND_FLOOR"), (upper, "ROUND_CEILING")
    return " to ".join("none" if math.isinf(x) else approximate(x, DIGITS, rounding) for x, rounding in ends)


def run_storm(model, row, options, folder):
    program = f"import sys\n{inspect.getsource(explore)}\nexplore(*sys.argv[1:])"
    logs, processes = {method: folder / f"{method}.txt" for method in ("unfold", "grid")}, {}
    limit = options.seconds * (1.5 if options.version.startswith("1.") else 1)
    tolerance = 0 if options.exact else 1e-6
    began = time.monotonic()
    try:
        for method, log in logs.items():
            arguments = [model, storm_property(row["options"]), method, str(math.ceil(options.seconds))]
            command = [options.python, "-I", "-c", program, *arguments, "exact" if options.exact else "float"]
            with open(log, "w") as file:
                processes[method] = subprocess.Popen(command, stdout=file, stderr=subprocess.STDOUT)
            resource.prlimit(processes[method].pid, resource.RLIMIT_AS, (STORM_MEMORY, STORM_MEMORY))
        running = True
        while running:
            time.sleep(0.05)
            running = None in [process.poll() for process in processes.values()] and time.monotonic() < began + limit
            best, elapsed = storm_interval(logs, "--cost" in row["options"]), time.monotonic() - began
            if math.isclose(*best, rel_tol=tolerance):
                break
    finally:
        for method, process in processes.items():
            if process.poll():
                last = logs[method].read_text().strip().rpartition("\n")[2]
                print(f"{model.stem}: Storm's {method} ended with status {process.poll()}: {last}", file=sys.stderr)
            process.kill()
            process.wait()
    return [interval(*best, options.exact), f"{elapsed:.1f}"]


def run_ours(model, row, options, folder):
    output, proof = folder / "ours.json", folder / "proof.json"
    arguments = [*row["options"], "--time-limit", str(options.seconds), "--certificate", proof, "--json"]
    began = time.monotonic()
    with open(output, "w") as file:
        bounds = subprocess.Popen([sys.executable, "-m", "exactpomdp", "bounds", model, *arguments], stdout=file)
    _, status, usage = os.wait4(bounds.pid, 0)
    elapsed = time.monotonic() - began
    assert status == 0

    began = time.monotonic()
    subprocess.run([sys.executable, "-I", kernel.__file__, proof], check=True, stdout=subprocess.DEVNULL)
    checking = time.monotonic() - began
    result = json.loads(output.read_text())
    lower, upper = Fraction(result["lower"]), Fraction(result["upper"])
    assert lower <= Fraction(row["at_most"]) and Fraction(row["at_least"]) <= upper, "the known interval is missed"
    if "--cost" in row["options"]:  # the JSON gives rewards, and Storm gives costs
        lower, upper = -upper, -lower
    costs = [f"{elapsed:.1f}", f"{usage.ru_maxrss / 1024:.0f}", f"{checking:.1f}"]
    return [result["status"], interval(lower, upper, exact=True), *costs]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("python")
    parser.add_argument("--models", nargs="+", metavar="NAME")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--only", choices=COLUMNS)
    parser.add_argument("--core", type=int, default=min(os.sched_getaffinity(0)))
    parser.add_argument("--exact", action="store_true", help="run Storm in rationals")
    options = parser.parse_args()
    rows = {Path(row["model"]).stem: row for row in json.loads((options.folder / "answers.json").read_text())}
    if unknown := set(options.models or ()) - set(rows):
        parser.error(f"answers.json has no {', '.join(sorted(unknown))}")
    sides = [options.only] if options.only else list(COLUMNS)
    os.sched_setaffinity(0, {options.core})
    if "ours" in sides:
        # The one compilation is not timed. Loading it in this process would raise the peak memory of every child.
        program = "from exactpomdp.solvers.point_based import loading; assert loading.SEARCH.load()"
        subprocess.run([sys.executable, "-c", program], check=True)
    if "storm" in sides:
        program = "import stormpy.info; print(stormpy.info.storm_version())"
        options.version = subprocess.check_output([options.python, "-I", "-c", program], text=True).strip()
        if options.exact and options.version.startswith("1."):
            parser.error("--exact needs stormpy 2.0")

    columns = {"Model": "---"} | {name: rule for side in sides for name, rule in COLUMNS[side].items()}
    print(f"| {' | '.join(columns)} |\n|{'|'.join(columns.values())}|", flush=True)
    for name in options.models or rows:
        cells, row = [name], rows[name]
        for side in sides:
            with tempfile.TemporaryDirectory() as folder:
                run = run_ours if side == "ours" else run_storm
                cells += run(options.folder / row["model"], row, options, Path(folder))
        print(f"| {' | '.join(cells)} |", flush=True)
    if "storm" in sides:
        numbers = "rationals" if options.exact else "floats with its sound solvers"
        print(f"\nStorm {options.version}, in {numbers}, with a limit of {options.seconds:g} s.")


if __name__ == "__main__":
    main()
