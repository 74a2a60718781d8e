"""The command line's grammar."""

from argparse import ArgumentParser, ArgumentTypeError
from fractions import Fraction
from typing import Any

import exactpomdp
from exactpomdp.errors import InputError
from exactpomdp.model.examples import BY_NAME
from exactpomdp.rational import clip, exact
from exactpomdp.solvers.dispatch import METHODS


def number(word: str) -> Fraction:
    try:
        return exact(word)
    except InputError as error:
        raise ArgumentTypeError(str(error)) from None


def whole(word: str) -> int:
    if not word.isdecimal() or len(word) > 9:
        raise ArgumentTypeError(f"expected a whole number from 0 to 999999999, not {clip(word)}")
    return int(word)


def seconds(word: str) -> float:
    value = number(word)
    if value < 0:
        raise ArgumentTypeError(f"expected a number of seconds, at least 0, not {clip(word)}")
    return float(min(value, Fraction(10**9)))


_OPTIONS: dict[str, dict[str, Any]] = {
    "model": {"metavar": "MODEL", "help": f"a .POMDP file, or one of: {', '.join(BY_NAME)}"},
    "--discount": {"type": number, "metavar": "G", "help": "replace the model's discount"},
    "--as-written": {"action": "store_true", "help": "keep rows that just miss 1, as pomdp-solve does"},
    "--json": {"action": "store_true", "help": "print one JSON object, complete and exact"},
    "--horizon": {"type": whole, "metavar": "H", "help": "the number of steps; without it, the infinite horizon"},
    "--terminal-values": {"metavar": "FILE", "help": "an .alpha file of the rewards after the last step"},
    "--time-limit": {"type": seconds, "metavar": "SECONDS", "help": "stop after this long"},
    "--belief": {"nargs": "+", "metavar": "P", "help": "probabilities, or a state's name (default: the start)"},
    "--tolerance": {"type": number, "metavar": "T", "help": "absolute (default: 1e-6 of the largest value)"},
    "--claim": {"choices": ("equal", "lower", "upper"), "help": "what the output claims to be (default: equal)"},
    "--gap": {"type": number, "metavar": "G", "help": "a lower bound's allowed gap at the start (SARSOP: 1e-3)"},
    "--values": {"choices": ("reward", "cost"), "default": "reward", "help": "what the output's numbers are"},
    "--graph": {"metavar": "FILE", "help": "a .pg file to use in place of the optimal graph"},
}
_MODEL = "model --discount --as-written"
_VERDICT = "--tolerance --claim --gap --values --json"


def parser() -> ArgumentParser:
    top = ArgumentParser(prog="exactpomdp", description="Solve POMDPs exactly, prove it, and verify other solvers.")
    top.add_argument("--version", action="version", version=f"exactpomdp {exactpomdp.__version__}")
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, module: str, about: str, shared: str, **changes: dict[str, Any]) -> Any:
        sub = commands.add_parser(name, help=about, description=about[0].upper() + about[1:] + ".")
        sub.set_defaults(handler=f"{module}:{name}")
        for flag in shared.split():
            sub.add_argument(flag, **_OPTIONS[flag] | changes.get(flag.strip("-").replace("-", "_"), {}))
        return sub.add_argument

    command("show", "solving", "print the model as it was understood", f"{_MODEL} --json")

    add = command(
        "solve",
        "solving",
        "find the optimal value function",
        f"{_MODEL} --horizon --terminal-values --time-limit --json",
    )
    add("--method", choices=METHODS, default="auto", help="exhaustive gives the unpruned sets")
    add("--epsilon", type=number, default="1e-6", metavar="E", help="the widest infinite-horizon bounds (1e-6)")
    add("--jobs", type=whole, default=1, metavar="N", help="how many cores to use")
    add("--no-floats", action="store_true", help="the plain rational path: the same answer, slower")
    add("-o", "--output", metavar="PREFIX", help="write PREFIX.alpha, PREFIX.pg and the exact PREFIX.json")
    add("--certificate", metavar="FILE", help="write a proof that the check command accepts")

    shared = f"{_MODEL} --horizon --belief --terminal-values --time-limit --json"
    steps = {"required": True, "help": "the number of steps"}
    command("value", "solving", "find the value and Q-values at one belief", shared, horizon=steps)

    shared = f"{_MODEL} --horizon --terminal-values --time-limit {_VERDICT}"
    limit = {"default": 60.0, "help": "the time in all; bounds are used if the exact answer takes longer (60)"}
    add = command("verify", "judging", "judge another solver's output", shared, time_limit=limit)
    add("file", metavar="FILE", help="an .alpha, .pg, .policy or .json file")
    add("--reading", choices=("rescaled", "as-written"), help="judge under one reading of rows that miss 1")
    add("--greedy", type=whole, metavar="H", help="also give the value and regret of its policy over H steps")
    add("--cause-time", type=seconds, default=10.0, metavar="SECONDS", help="time to look for causes (10)")

    add = command("check", "judging", "check a certificate, or the paper's tiger", "--discount --as-written --json")
    add("certificate", nargs="?", metavar="CERTIFICATE")
    add("--model", metavar="MODEL", help="confirm that the proof is about this model")
    add("--tiger", action="store_true", help="derive and confirm the paper's tiger results")

    add = command("conform", "judging", "run a solver on the conformance suite", _VERDICT)
    add("program", nargs="*", metavar="-- PROGRAM ARG", help="with {model}, {horizon}, {output} and {discount}")
    add("--timeout", type=seconds, default=30.0, metavar="SECONDS", help="for each case (30)")
    add("--only", choices=("finite", "infinite"), help="run one kind of horizon")
    add("--export", metavar="FOLDER", help="write the models, exact answers and certificates")

    add = command("explain", "teaching", "print a derivation", f"{_MODEL} --horizon --terminal-values --belief --graph")
    add(
        "--kind",
        choices=("backup", "witness", "tree", "update", "graph"),
        help="default: backup, or graph with no horizon",
    )
    add("--action", help="for an update, or to follow the witness algorithm for one action")
    add("--observation", help="for an update")
    add("--format", choices=("text", "markdown", "latex"), help="default: by the output's suffix, else text")
    add("--rows", type=whole, metavar="N", help="where long tables are cut")
    add("-o", "--output", metavar="FILE")

    shared = f"{_MODEL} --horizon --terminal-values --time-limit --belief --graph"
    add = command("plot", "teaching", "draw a picture", shared, belief={"help": "where a tree, policy or graph starts"})
    add("--kind", choices=("value", "tree", "policy", "graph"), help="default: value, or a diagram for a .dot file")
    add("--to", nargs="+", metavar="P", help="draw the slice from --belief to this belief")
    add("--error", metavar="FILE", help="draw this solver output's error")
    add("-o", "--output", required=True, metavar="FILE", help=".png, .svg, .pdf, or .dot for a diagram")
    return top
