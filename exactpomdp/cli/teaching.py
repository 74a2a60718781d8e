"""The commands explain and plot."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from exactpomdp import teach
from exactpomdp.cli import console
from exactpomdp.errors import InputError, TimeLimitError
from exactpomdp.formats.pg import read_pg
from exactpomdp.model.graph import PlanGraph
from exactpomdp.model.pomdp import POMDP
from exactpomdp.solvers.dispatch import solve
from exactpomdp.solvers.solution import FiniteSolution, InfiniteSolution

_USES = {
    "backup": "horizon terminal_values",
    "witness": "horizon terminal_values action",
    "tree": "horizon terminal_values belief action",
    "update": "belief action observation",
    "graph": "horizon terminal_values belief graph",
    "policy": "horizon terminal_values belief",
    "value": "horizon terminal_values belief to error",
}


def _refuse_unused(options: Namespace, kind: str) -> None:
    for name in sorted(set(" ".join(_USES.values()).split()) - set(_USES[kind].split())):
        if getattr(options, name, None) is not None:
            raise InputError(f"--{name.replace('_', '-')} has no meaning for --kind {kind}")


def _solve(options: Namespace, model: POMDP) -> FiniteSolution | InfiniteSolution:
    terminal, limit = console.load_terminal(options, model), getattr(options, "time_limit", None)
    with console.progress() as progress:
        solution = solve(model, options.horizon, terminal=terminal, time_limit=limit, progress=progress)
    if solution.status == "stopped" and solution.horizon is not None:
        raise TimeLimitError(f"the time limit was reached after horizon {solution.horizon}")
    if not solution.is_exact:
        console.notice(f"the solution is {solution.status}: this shows its lower bound, not the optimum")
    return solution  # type: ignore[no-any-return]


def _finite(options: Namespace, model: POMDP, kind: str) -> FiniteSolution:
    if options.horizon is None or not isinstance(solution := _solve(options, model), FiniteSolution):
        raise InputError(f"--kind {kind} needs --horizon")
    return solution


def _graph(options: Namespace, model: POMDP) -> PlanGraph:
    """A file's graph is shown whole unless a belief is given; a solved one is trimmed."""
    belief = console.belief_option(options.belief, model)
    if options.graph is not None:
        graph = read_pg(options.graph, model)
        return graph if options.belief is None else graph.trim(belief)
    if options.horizon is not None and model.contraction >= 1:
        raise InputError("a plan graph runs for ever, so it needs a discount below 1: try --kind tree, or --discount")
    solution = _solve(options, model)
    return (solution.graph if isinstance(solution, InfiniteSolution) else solution.fold()).trim(belief)


def explain(options: Namespace) -> int:
    model = console.load_pomdp(options)
    console.check_outputs([options.output], [options.model, options.graph, options.terminal_values])
    usual = "graph" if options.horizon is None or options.graph else "backup"
    kind = options.kind or ("update" if options.observation or (options.action and options.horizon is None) else usual)
    _refuse_unused(options, kind)
    belief = console.belief_option(options.belief, model)
    cut: dict[str, Any] = {"rows": options.rows} if options.rows is not None else {}
    if kind == "update":
        if options.action is None or options.observation is None:
            raise InputError("a belief update needs --action and --observation")
        document = teach.explain_update(model, belief, options.action, options.observation, **cut)
    elif kind == "graph":
        document = teach.explain_graph(_graph(options, model), **cut)
    elif kind == "tree":
        tree = _finite(options, model, kind).tree(belief=belief, action=options.action)
        document = teach.explain_tree(model, tree, belief=belief, **cut)
    elif options.horizon is None:
        raise InputError(f"--kind {kind} needs --horizon")
    elif kind == "witness":
        terminal = console.load_terminal(options, model)
        document = teach.explain_witness(model, options.horizon, action=options.action, terminal=terminal, **cut)
    else:
        document = teach.explain_backup(model, options.horizon, terminal=console.load_terminal(options, model), **cut)
    if options.output is None:
        print(document.render(options.format or "text"), end="")
    else:
        document.save(options.output, options.format)
    return console.DONE


def plot(options: Namespace) -> int:
    model = console.load_pomdp(options)
    console.check_outputs([options.output], [options.model, options.graph, options.error, options.terminal_values])
    suffix = Path(options.output).suffix.lower()
    if suffix not in (".png", ".svg", ".pdf", ".dot", ".gv"):
        raise InputError(f"{options.output}: the name must end in .png, .svg, .pdf or .dot")
    diagram = "graph" if options.horizon is None or options.graph else "policy"
    kind = options.kind or (diagram if suffix in (".dot", ".gv") or options.graph else "value")
    _refuse_unused(options, kind)
    belief = console.belief_option(options.belief, model)
    drawing: teach.Picture | teach.Diagram
    if kind == "graph":
        drawing = teach.draw_graph(_graph(options, model))
    elif kind == "tree":
        drawing = teach.draw_tree(model, _finite(options, model, kind).tree(belief=belief))
    elif kind == "policy":
        drawing = teach.draw_policy(_finite(options, model, kind), belief=None if options.belief is None else belief)
    elif options.belief and not options.to:
        raise InputError("a slice needs --to as well as --belief")
    else:
        between = None if options.to is None else [belief, console.belief_option(options.to, model)]
        solution = _solve(options, model)
        drawing = (
            teach.plot_error(solution, options.error, between=between)
            if options.error
            else teach.plot(solution, between=between)
        )
    drawing.save(options.output)
    return console.DONE
