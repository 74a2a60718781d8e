"""The commands show, solve and value."""

from argparse import Namespace
from typing import Any

from exactpomdp.certify import write_certificate
from exactpomdp.cli import console
from exactpomdp.errors import InputError
from exactpomdp.formats.alpha import write_alpha
from exactpomdp.formats.pg import write_pg
from exactpomdp.formats.stored import save_solution
from exactpomdp.formats.summary import model_summary, solution_summary
from exactpomdp.model.mdp import MDP
from exactpomdp.rational import pretty, text
from exactpomdp.solvers import dispatch, recursion
from exactpomdp.solvers.mdp import MDPSolution
from exactpomdp.solvers.solution import Interrupted
from exactpomdp.teach import summaries
from exactpomdp.teach.document import Document


def show(options: Namespace) -> int:
    model = console.load_any(options)
    console.emit(options, lambda: model_summary(model), lambda: summaries.describe_model(model))
    return console.DONE


def _outputs(options: Namespace, is_mdp: bool) -> dict[str, Any]:
    """The files to write, each with its writer, checked before any work is done."""
    writers = {".json": save_solution} if is_mdp else {".json": save_solution, ".alpha": write_alpha, ".pg": write_pg}
    files = {} if options.output is None else {options.output + suffix: write for suffix, write in writers.items()}
    if options.certificate is not None and is_mdp:
        raise InputError("only a POMDP's solution has a certificate, and this model is an MDP")
    console.check_outputs([*files, options.certificate], [options.model, options.terminal_values])
    return files


def solve(options: Namespace) -> int:
    model = console.load_any(options)
    files = _outputs(options, isinstance(model, MDP))
    solution: Any
    interrupted = False
    try:
        with console.progress() as progress:
            solution = dispatch.solve(
                model,
                options.horizon,
                method=options.method,
                terminal=console.load_terminal(options, model.hidden if isinstance(model, MDP) else model),
                epsilon=options.epsilon,
                time_limit=options.time_limit,
                jobs=options.jobs,
                floats=not options.no_floats,
                progress=progress,
            )
    except Interrupted as interruption:
        solution, interrupted = interruption.solution, True
    for path, write in files.items():
        write(solution, path)
    describe = summaries.describe_mdp_solution if isinstance(solution, MDPSolution) else summaries.describe_solution
    console.emit(options, lambda: solution_summary(solution), lambda: describe(solution))
    if solution.status == "stopped":
        reached = (
            "with the bounds so far"
            if solution.horizon is None
            else f"after horizon {solution.horizon} of {options.horizon}"
        )
        console.notice(f"{'interrupted' if interrupted else 'the time limit was reached'}: stopped {reached}")
        if options.certificate:
            console.notice("no certificate was written, since proving would take as long again")
        return console.LIMIT
    if options.certificate is not None:
        with console.progress():
            write_certificate(solution, options.certificate, floats=not options.no_floats)
    return console.DONE


def value(options: Namespace) -> int:
    model = console.load_pomdp(options)
    belief, terminal = console.belief_option(options.belief, model), console.load_terminal(options, model)
    with console.progress():
        found = recursion.value(
            model, horizon=options.horizon, belief=belief, terminal=terminal, time_limit=options.time_limit
        )
    q_values = found.q_values.items()

    def describe() -> Document:
        document, (word, sign) = Document(), summaries.worth(model)
        facts = [["horizon", str(options.horizon)], [word, pretty(sign * found.value)]]
        document.table(["belief", model.describe(belief, 8)], facts)
        if q_values:
            lines = ([a, pretty(sign * q), "best" * (a in found.best_actions)] for a, q in q_values)
            document.table(["action", f"Q-{word}", ""], lines)
        return document

    data = {
        "value": text(found.value),
        "q_values": {a: text(q) for a, q in q_values},
        "best_actions": found.best_actions,
    }
    console.emit(options, lambda: data, describe)
    return console.DONE
