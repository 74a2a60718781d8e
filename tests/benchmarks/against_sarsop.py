"""Runs `exactpomdp bounds` beside SARSOP, checks each certificate, and prints the table of docs/bounds.md.

    python tests/benchmarks/against_sarsop.py POMDPSOL MODEL ... [--seconds 60] [--plot FILE]

The two run at the same time, each held to a core of its own. Our seconds cover the whole command, from starting Python
to writing the certificate. SARSOP's do not count its reading of the model or its writing of the policy.
"""

import argparse
import json
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from fractions import Fraction
from pathlib import Path

from exactpomdp.checker import kernel
from exactpomdp.rational import approximate
from exactpomdp.solvers.point_based import loading
from exactpomdp.values.proved_bounds import digits_to_tell_apart

# Seconds, trials, backups, lower bound, upper bound.
SARSOP_LINE = re.compile(r"^ *([\d.e+-]+) +\d+ +\d+ +([\d.e+-]+) +([\d.e+-]+) +([\d.e+-]+) +\d+ +\d+ *$", re.MULTILINE)
COLUMNS = (
    "Model | SARSOP, unproved | Ours, proved | SARSOP's width | Our width | Ratio | Seconds | Peak (MB) | "
    "Certificate (MB) | Checking (s)"
)


def start(command, core, output):
    with open(output, "w") as file:
        process = subprocess.Popen(command, stdout=file, stderr=subprocess.DEVNULL)
    os.sched_setaffinity(process.pid, {core})
    return process


def measure(model, pomdpsol, seconds, folder):
    ours, theirs, proof = folder / "ours.json", folder / "theirs.txt", folder / "proof.json"
    copy = shutil.copy(model, folder / f"model{model.suffix.lower()}")
    first_core, second_core = sorted(os.sched_getaffinity(0))[:2]
    # SARSOP would stop at a width of 1e-3 unless told otherwise.
    options = ["--timeout", str(seconds), "--precision", "1e-9", "-o", folder / "out.policy"]
    sarsop = start([pomdpsol, copy, *options], second_core, theirs)
    began = time.monotonic()
    options = ["--time-limit", str(seconds), "--certificate", proof, "--json"]
    bounds = start([sys.executable, "-m", "exactpomdp", "bounds", model, *options], first_core, ours)
    _, status, usage = os.wait4(bounds.pid, 0)
    elapsed = time.monotonic() - began
    assert status == 0 and sarsop.wait() == 0

    began = time.monotonic()
    subprocess.run([sys.executable, "-I", kernel.__file__, proof], check=True, stdout=subprocess.DEVNULL)
    checking = time.monotonic() - began
    result = json.loads(ours.read_text())
    return {
        "name": re.sub(r"(\.95)?\.pomdpx?$", "", model.name, flags=re.IGNORECASE),
        "ours": [(step["seconds"], Fraction(step["lower"]), Fraction(step["upper"])) for step in result["history"]],
        "theirs": SARSOP_LINE.findall(theirs.read_text()),
        "costs": [elapsed, usage.ru_maxrss / 1024, proof.stat().st_size / 1e6, checking],
    }


def ratio(row):
    _, lower, upper = row["ours"][-1]
    return float(upper - lower) / max(float(row["theirs"][-1][3]), 1e-9)


def table_line(row):
    (_, lower, upper), (_, their_lower, their_upper, their_width) = row["ours"][-1], row["theirs"][-1]
    digits = max(digits_to_tell_apart(lower, upper), 7) if upper - lower < 1e-4 * abs(upper) else 6
    ours = f"{approximate(lower, digits, 'ROUND_FLOOR')} to {approximate(upper, digits, 'ROUND_CEILING')}"
    widths = [f"{float(their_width):.3g}", approximate(upper - lower, 3, "ROUND_UP"), f"{ratio(row):.2g}"]
    cells = [row["name"], f"{their_lower} to {their_upper}", ours, *widths, *[f"{x:.0f}" for x in row["costs"]]]
    return f"| {' | '.join(cells)} |"


def plot(rows, path):
    from matplotlib.figure import Figure

    columns = min(len(rows), 4)
    figure = Figure(figsize=(3.1 * columns, 2.5 * math.ceil(len(rows) / columns) + 0.4), layout="constrained")
    for k, row in enumerate(rows, 1):
        axes = figure.add_subplot(math.ceil(len(rows) / columns), columns, k)
        for key, label, colour in ("theirs", "SARSOP, unproved", "#D55E00"), ("ours", "exactpomdp, proved", "#0072B2"):
            steps = [*row[key], (row["theirs"][-1][0], *row[key][-1][1:])]  # the last bounds hold to the end
            seconds, lower, upper = zip(*[[float(x) for x in step[:3]] for step in steps])
            axes.fill_between(seconds, lower, upper, step="post", color=colour, alpha=0.12, linewidth=0)
            axes.step(seconds, lower, where="post", color=colour, label=label)
            axes.step(seconds, upper, where="post", color=colour)
        _, lower, upper, width = map(float, row["theirs"][-1])
        width = max(width, abs(upper) / 1000)  # SARSOP prints six digits
        axes.set(title=row["name"], xlabel="seconds", ylim=(lower - 0.5 * width, upper + 0.8 * width))
        axes.ticklabel_format(axis="y", useOffset=False)
        if k % columns == 1:
            axes.set_ylabel("value at the start")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pomdpsol")
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--plot")
    options = parser.parse_args()
    assert loading.SEARCH.load()  # the one compilation is not timed

    print(f"| {COLUMNS} |\n|---|---|---|{'--:|' * 7}")
    rows = []
    for model in options.models:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(measure(model, options.pomdpsol, options.seconds, Path(folder)))
        print(table_line(rows[-1]), flush=True)
    ratios = [ratio(row) for row in rows if ratio(row) > 0]
    mean, median = statistics.geometric_mean(ratios), statistics.median(ratios)
    print(f"\nOf the {len(ratios)} ratios above zero, the geometric mean is {mean:.2g} and the median {median:.2g}.")
    if options.plot:
        plot(rows, options.plot)


if __name__ == "__main__":
    main()
