"""The command line's grammar. Each command imports its own code, so that a small job starts at once."""

from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NoReturn

import exactpomdp
from exactpomdp.errors import InputError
from exactpomdp.examples import BY_NAME
from exactpomdp.rational import clip, exact
from exactpomdp.render.document import FORMATS
from exactpomdp.solving import METHODS

_USUAL_TIME_LIMIT = 60.0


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


class _Parser(ArgumentParser):
    hint = ""  # why an argument may seem to be missing

    def error(self, message: str) -> NoReturn:
        super().error(message + self.hint if "arguments are required" in message else message)


class _OptionalName(Action):
    """An option that may name a reward model. Put before a file, it takes the file for that name."""

    def __call__(self, parser: ArgumentParser, options: Namespace, name: Any, option: str | None = None) -> None:
        setattr(options, self.dest, name)
        if isinstance(name, str) and isinstance(parser, _Parser):
            parser.hint = f" ({option} took {clip(name)} as a reward model's name: if it is a file, put it first)"


# Options that several commands share


def _add_reading(command: ArgumentParser) -> None:
    command.add_argument("--discount", type=number, metavar="G", help="replace the model's discount")
    command.add_argument("--as-written", action="store_true", help="keep rows that just miss 1, as pomdp-solve does")
    command.add_argument("--final", action="append", metavar="STATE", help="a run ends in this state (may be repeated)")
    add = command.add_argument
    add("--reach", action="append", metavar="X", help="maximise the chance of reaching this label or state")
    add("--avoid", action="append", metavar="Y", help="fail at this one; both may be repeated, and !Y negates")
    optional_name: dict[str, Any] = {"action": _OptionalName, "nargs": "?", "const": True, "metavar": "NAME"}
    add("--cost", **optional_name, help="minimise the expected cost of reaching X; NAME is a DRN file's reward model")
    add("--reward", **optional_name, help="maximise the total of a DRN file's reward model")


def _add_model(command: ArgumentParser) -> None:
    command.add_argument(
        "model", metavar="MODEL", help=f"a .POMDP, POMDPX or DRN file, or one of: {', '.join(BY_NAME)}"
    )
    _add_reading(command)


def _add_problem(
    command: ArgumentParser, time_limit: float | None = None, needs_horizon: bool = False, takes_terminal: bool = True
) -> None:
    _add_model(command)
    add = command.add_argument
    steps = "the number of steps" + ("" if needs_horizon else "; without it, the infinite horizon")
    add("--horizon", type=whole, metavar="H", required=needs_horizon, help=steps)
    if takes_terminal:
        add("--terminal-values", metavar="FILE", help="an .alpha file of the rewards after the last step")
    limit = "stop after this long" + ("" if time_limit is None else f" ({time_limit:g})")
    add("--time-limit", type=seconds, default=time_limit, metavar="SECONDS", help=limit)


def _add_json(command: ArgumentParser) -> None:
    command.add_argument("--json", action="store_true", help="print one JSON object, complete and exact")


def _add_force(command: ArgumentParser) -> None:
    command.add_argument("--force", action="store_true", help="replace files that would otherwise be kept")


def _add_belief(command: ArgumentParser) -> None:
    command.add_argument(
        "--belief", nargs="+", metavar="P", help="probabilities, or a state's name (default: the start)"
    )


def _add_terms(command: ArgumentParser) -> None:
    from exactpomdp.verification.options import CLAIMS

    add = command.add_argument
    add("--tolerance", type=number, metavar="T", help="absolute (default: 1e-6 of each entry of the optimal vectors)")
    add("--claim", choices=tuple(CLAIMS), help="what the output claims to be (default: equal)")
    add("--gap", type=number, metavar="G", help="how far a bound may be from the optimum at the start belief")
    add("--values", choices=("reward", "cost"), help="what the output's numbers are (default: reward)")
    _add_json(command)


def _add_teaching(command: ArgumentParser) -> None:
    _add_problem(command, _USUAL_TIME_LIMIT)
    _add_belief(command)
    command.add_argument("--graph", metavar="FILE", help="a .pg file to use in place of the optimal graph")
    _add_force(command)


# The commands


def _show(command: ArgumentParser) -> None:
    from exactpomdp.cli import solving

    command.set_defaults(handler=solving.show)
    _add_model(command)
    _add_json(command)


def _solve(command: ArgumentParser) -> None:
    from exactpomdp.cli import solving

    command.set_defaults(handler=solving.solve)
    _add_problem(command)
    _add_json(command)
    add = command.add_argument
    add("--method", choices=METHODS, default="auto", help="exhaustive gives the unpruned sets")
    add("--epsilon", type=number, default="1e-6", metavar="E", help="the widest infinite-horizon bounds (1e-6)")
    add("--jobs", type=whole, default=1, metavar="N", help="how many cores to use")
    add("--no-floats", action="store_true", help="the plain rational path: the same answer, slower")
    add("-o", "--output", metavar="PREFIX", help="write PREFIX.alpha, PREFIX.pg and the exact PREFIX.json")
    add("--certificate", metavar="FILE", help="write a proof that the check command accepts")
    _add_force(command)


def _bounds(command: ArgumentParser) -> None:
    from exactpomdp.cli import bounding

    command.set_defaults(handler=bounding.bounds)
    _add_problem(command, _USUAL_TIME_LIMIT, takes_terminal=False)
    _add_belief(command)
    _add_json(command)
    add = command.add_argument
    add("--gap", type=number, metavar="G", help="stop once the bounds are this close")
    add("--from", dest="start_from", metavar="FILE", help="start from a solver's output, or from saved bounds")
    add("--jobs", type=whole, default=1, metavar="N", help="how many cores to use")
    add("-o", "--output", metavar="PREFIX", help="write the policy as PREFIX.alpha and PREFIX.pg, and PREFIX.json")
    add("--certificate", metavar="FILE", help="write a proof that the check command accepts")
    _add_force(command)


def _evaluate(command: ArgumentParser) -> None:
    from exactpomdp.cli import evaluating

    command.set_defaults(handler=evaluating.evaluate)
    _add_problem(command, _USUAL_TIME_LIMIT, takes_terminal=False)
    _add_belief(command)
    _add_json(command)
    add = command.add_argument
    add("policy", metavar="POLICY", help="a .pg, .alpha, .policy or .json file, or an action to take for ever")
    add("--look-ahead", action="store_true", help="follow vectors by one step of look-ahead, and not by their labels")
    add("--controller", action="store_true", help="run a .pg file as a controller, although there is a horizon")
    add("--values", choices=("reward", "cost"), default="reward", help="what vectors' numbers are (default: reward)")
    add("--gap", type=number, metavar="G", help="how closely to bound the optimum (default: a tenth of the regret)")
    add("--seed", type=whole, default=0, metavar="N", help="for the simulated estimate, if there is one")


def _value(command: ArgumentParser) -> None:
    from exactpomdp.cli import solving

    command.set_defaults(handler=solving.value)
    _add_problem(command, needs_horizon=True)
    _add_belief(command)
    _add_json(command)


def _verify(command: ArgumentParser) -> None:
    from exactpomdp.cli import judging
    from exactpomdp.verification.options import READINGS, SCOPES

    command.set_defaults(handler=judging.verify)
    _add_problem(command, _USUAL_TIME_LIMIT)
    _add_terms(command)
    add = command.add_argument
    add("file", metavar="FILE", help="an .alpha, .pg, .policy or .json file")
    add("--scope", choices=SCOPES, help="where to judge it (default: start for a point-based policy, else simplex)")
    add("--upper-bound", type=number, metavar="U", help="also judge the upper bound that the solver printed")
    add("--certificate", metavar="FILE", help="write the proof of the bounds behind the verdict")
    _add_force(command)
    add("--reading", choices=READINGS, help="judge under one reading of rows that miss 1")
    add("--greedy", type=whole, metavar="H", help="also give the value and regret of its policy over H steps")
    add("--cause-time", type=seconds, default=10.0, metavar="SECONDS", help="time to look for causes (10)")


def _check(command: ArgumentParser) -> None:
    from exactpomdp.cli import judging

    command.set_defaults(handler=judging.check)
    _add_reading(command)
    _add_belief(command)
    _add_json(command)
    command.add_argument("certificate", nargs="?", metavar="CERTIFICATE")
    command.add_argument("--model", metavar="MODEL", help="confirm that the proof is about this model")
    command.add_argument("--tiger", action="store_true", help="derive and confirm the paper's tiger results")


def _conform(command: ArgumentParser) -> None:
    from exactpomdp.cli import judging

    command.set_defaults(handler=judging.conform)
    _add_terms(command)
    add = command.add_argument
    add("program", nargs="*", metavar="-- PROGRAM ARG", help="with {model}, {horizon}, {output} and {discount}")
    add("--timeout", type=seconds, metavar="SECONDS", help="for each case (30)")
    add("--only", choices=("finite", "infinite", "mid-sized"), help="run one kind of horizon, or the larger models")
    algorithms = ("qmdp", "fib", "blind", "pbvi")
    add("--algorithm", choices=algorithms, help="it must equal this approximation; pbvi gets {vectors} and {beliefs}")
    add("--export", metavar="FOLDER", help="write the models, exact answers and certificates")
    _add_force(command)


def _explain(command: ArgumentParser) -> None:
    from exactpomdp.cli import teaching

    command.set_defaults(handler=teaching.explain)
    _add_teaching(command)
    add = command.add_argument
    add("--kind", choices=tuple(teaching.DERIVATIONS), help="default: backup, or graph with no horizon")
    add("--action", help="for an update, or to follow the witness algorithm for one action")
    add("--observation", help="for an update")
    add("--format", choices=FORMATS, help="default: by the output's suffix, else text")
    add("--rows", type=whole, metavar="N", help="where long tables are cut")
    add("-o", "--output", metavar="FILE")


def _plot(command: ArgumentParser) -> None:
    from exactpomdp.cli import teaching

    command.set_defaults(handler=teaching.plot)
    _add_teaching(command)
    add = command.add_argument
    add("--kind", choices=tuple(teaching.DRAWINGS), help="default: value, or a diagram for a .dot file")
    add("--to", nargs="+", metavar="P", help="draw the slice from --belief to this belief")
    add("--error", metavar="FILE", help="draw this solver output's error")
    add("-o", "--output", required=True, metavar="FILE", help=".png, .svg, .pdf, or .dot for a diagram")


def _convert(command: ArgumentParser) -> None:
    from exactpomdp.cli import converting

    command.set_defaults(handler=converting.convert)
    _add_model(command)
    command.add_argument("-o", "--output", required=True, metavar="FILE", help="POMDPX for .pomdpx, else .POMDP")
    _add_force(command)


_COMMANDS: dict[str, tuple[Callable[[ArgumentParser], None], str]] = {
    "show": (_show, "print the model as it was understood"),
    "solve": (_solve, "find the optimal value function"),
    "bounds": (_bounds, "prove bounds on the optimum at one belief, for models too large to solve"),
    "evaluate": (_evaluate, "find what a policy is worth, and its regret"),
    "value": (_value, "find the value and Q-values at one belief"),
    "verify": (_verify, "judge another solver's output"),
    "check": (_check, "check a certificate, or the paper's tiger"),
    "conform": (_conform, "run a solver on the conformance suite"),
    "explain": (_explain, "print a derivation"),
    "plot": (_plot, "draw a picture"),
    "convert": (_convert, "write the model as .POMDP or POMDPX, for other solvers"),
}


def parser(arguments: Sequence[str]) -> ArgumentParser:
    """A parser that knows the options of the command which these arguments name."""
    top = _Parser(prog="exactpomdp", description="Solve POMDPs exactly, prove it, and verify other solvers.")
    top.add_argument("--version", action="version", version=f"exactpomdp {exactpomdp.__version__}")
    commands = top.add_subparsers(required=True, metavar="COMMAND")
    named = next((word for word in arguments if word in _COMMANDS), None)
    for name, (add_options, about) in _COMMANDS.items():
        command = commands.add_parser(name, help=about, description=about[0].upper() + about[1:] + ".")
        if name == named:
            add_options(command)
    return top
