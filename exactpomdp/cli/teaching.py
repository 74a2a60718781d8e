"""The commands explain and plot. Each kind of derivation or drawing is one function, listed with its options."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

from exactpomdp import clock, teach
from exactpomdp.cli import console, inputs
from exactpomdp.cli.outputs import check_outputs
from exactpomdp.cli.progress import Progress, solving_progress, what_would_finish
from exactpomdp.errors import InputError, LimitError, TimeLimitError
from exactpomdp.files import write_atomically
from exactpomdp.formats import pg
from exactpomdp.memory import has_room_for_numpy
from exactpomdp.model.objective import is_undiscounted
from exactpomdp.model.pomdp import POMDP
from exactpomdp.policy.graph import PlanGraph
from exactpomdp.policy.tree import PolicyTree
from exactpomdp.rational import Vector
from exactpomdp.render.diagram import IMAGE_FORMATS, TEXT_FORMATS
from exactpomdp.render.document import format_for
from exactpomdp.solving import solve, solve_whole
from exactpomdp.values.proved_bounds import ProvedBounds
from exactpomdp.values.solutions import FiniteSolution, InfiniteSolution

Product = TypeVar("Product")


@dataclass
class _Job:
    options: Namespace
    model: POMDP
    kind: str
    progress: Progress

    @property
    def horizon(self) -> int:
        if self.options.horizon is None:
            raise InputError(f"--kind {self.kind} needs --horizon")
        return int(self.options.horizon)

    @property
    def belief(self) -> Vector:
        return inputs.read_belief(self.options.belief, self.model)

    @cached_property
    def terminal(self) -> list[Vector] | None:
        return inputs.load_terminal(self.options, self.model)

    def rows(self, usual: int) -> int:
        return usual if self.options.rows is None else int(self.options.rows)

    def finite_solution(self) -> FiniteSolution:
        return solve_whole(self.model, self.horizon, terminal=self.terminal, progress=self.progress)

    def solution(self) -> FiniteSolution | InfiniteSolution:
        result = self._result()
        if isinstance(result, ProvedBounds):
            raise LimitError(
                "without a discount, the value at every belief was not found: give a horizon (--horizon H)"
            )
        return result

    def _result(self) -> FiniteSolution | InfiniteSolution | ProvedBounds:
        if self.options.horizon is not None:
            return self.finite_solution()
        # Bounds can be shown too, so some of the time is kept for that.
        solution = solve(
            self.model, terminal=self.terminal, time_limit=0.75 * clock.remaining(), progress=self.progress
        )
        if solution.status != "optimal":
            console.notice(f"the solution is {solution.status}: this shows its lower bound, not the optimum")
        return solution

    def graph(self) -> PlanGraph:
        """A file's graph is shown whole unless a belief is given; a solved one is trimmed."""
        options = self.options
        if options.graph is not None:
            pg.refuse_finite_horizon(options.horizon, options.graph)
            if options.terminal_values is not None:
                raise InputError("--terminal-values has no meaning for --graph, which runs for ever")
            graph = pg.read_pg(options.graph, self.model)
            return graph if options.belief is None else graph.trim(self.belief)
        if options.horizon is not None and self.model.contraction >= 1:
            other_way = "--discount" if self.model.goal is None else "leave out the horizon"
            raise InputError(
                f"folding a horizon into a graph needs a discount below 1: try --kind tree, or {other_way}"
            )
        if options.belief is not None and options.horizon is None and is_undiscounted(self.model):
            self.model = self.model.with_start(self.belief)  # the graph may be found for one belief alone
        solution = self._result()
        if not isinstance(solution, FiniteSolution):
            return solution.graph.trim(self.belief)
        console.notice(f"horizon {solution.horizon} is folded into a graph that runs for ever, and need not be optimal")
        return solution.fold().trim(self.belief)


@dataclass(frozen=True)
class _Kind(Generic[Product]):
    make: Callable[[_Job], Product]
    options: tuple[str, ...]


def _explain_backup(job: _Job) -> teach.Document:
    rows = job.rows(teach.ROWS)
    return teach.explain_backup(job.model, job.horizon, terminal=job.terminal, rows=rows, progress=job.progress)


def _explain_witness(job: _Job) -> teach.Document:
    return teach.explain_witness(
        job.model,
        job.horizon,
        action=job.options.action,
        terminal=job.terminal,
        rows=job.rows(2 * teach.ROWS),
        progress=job.progress,
    )


def _tree(job: _Job, action: str | None = None) -> PolicyTree:
    job.model.only_part(job.model.sparse_belief(job.belief))  # a belief with no tree is refused before solving
    tree = job.finite_solution().tree(belief=job.belief, action=action)
    return tree.trim(job.model, job.belief) if job.model.final_indices else tree


def _explain_tree(job: _Job) -> teach.Document:
    tree = _tree(job, job.options.action)
    return teach.explain_tree(job.model, tree, belief=job.belief, rows=job.rows(teach.ROWS))


def _explain_update(job: _Job) -> teach.Document:
    action, observation = job.options.action, job.options.observation
    if action is None or observation is None:
        raise InputError("a belief update needs --action and --observation")
    return teach.explain_update(job.model, job.belief, action, observation, rows=job.rows(teach.ROWS))


def _explain_graph(job: _Job) -> teach.Document:
    return teach.explain_graph(job.graph(), rows=job.rows(2 * teach.ROWS))


def _draw_value(job: _Job) -> teach.Picture:
    options, between = job.options, None
    if options.to is not None:
        between = [job.belief, inputs.read_belief(options.to, job.model)]
    elif options.belief is not None:
        raise InputError("a slice needs --to as well as --belief")
    if options.error is not None:
        return teach.plot_error(job.solution(), options.error, between=between)
    return teach.plot(job.solution(), between=between)


def _draw_tree(job: _Job) -> teach.Diagram:
    return teach.draw_tree(job.model, _tree(job))


def _draw_policy(job: _Job) -> teach.Diagram:
    belief = None if job.options.belief is None else job.belief
    return teach.draw_policy(job.finite_solution(), belief=belief)


def _draw_graph(job: _Job) -> teach.Diagram:
    return teach.draw_graph(job.graph())


_PROBLEM = ("horizon", "terminal_values")
DERIVATIONS = {
    "backup": _Kind(_explain_backup, _PROBLEM),
    "witness": _Kind(_explain_witness, (*_PROBLEM, "action")),
    "tree": _Kind(_explain_tree, (*_PROBLEM, "belief", "action")),
    "update": _Kind(_explain_update, ("belief", "action", "observation")),
    "graph": _Kind(_explain_graph, (*_PROBLEM, "belief", "graph")),
}
DRAWINGS: dict[str, _Kind[teach.Picture | teach.Diagram]] = {
    "value": _Kind(_draw_value, (*_PROBLEM, "belief", "to", "error")),
    "tree": _Kind(_draw_tree, (*_PROBLEM, "belief")),
    "policy": _Kind(_draw_policy, (*_PROBLEM, "belief")),
    "graph": _Kind(_draw_graph, (*_PROBLEM, "belief", "graph")),
}


@contextmanager
def _made(options: Namespace, kinds: dict[str, _Kind[Product]], kind: str) -> Iterator[Product]:
    """The derivation or drawing. The time limit goes on while the caller renders it."""
    others = {name for other in kinds.values() for name in other.options} - set(kinds[kind].options)
    for name in sorted(others):
        if getattr(options, name) is not None:
            raise InputError(f"--{name.replace('_', '-')} has no meaning for --kind {kind}")
    with clock.time_limit(options.time_limit):
        model = inputs.load_pomdp(options)
        with solving_progress(options) as progress:
            try:
                yield kinds[kind].make(_Job(options, model, kind, progress))
            except TimeLimitError:
                message = f"the time limit of {options.time_limit:g} s was reached: allow more with --time-limit"
                if options.horizon is not None and progress.steps < options.horizon:
                    message += f". {what_would_finish(options, progress.steps)}"
                raise TimeLimitError(message) from None


def _usual_derivation(options: Namespace) -> str:
    if options.observation is not None or (options.action is not None and options.horizon is None):
        return "update"
    return "graph" if options.horizon is None or options.graph is not None else "backup"


def explain(options: Namespace) -> int:
    check_outputs([options.output], [options.model, options.graph, options.terminal_values], options.force)
    form = options.format or ("text" if options.output is None else format_for(options.output))
    with _made(options, DERIVATIONS, options.kind or _usual_derivation(options)) as document:
        content = document.render(form)
    if options.output is None:
        console.write(content)
    else:
        write_atomically(options.output, content, force=options.force)
    return console.DONE


def _usual_drawing(options: Namespace, form: str) -> str:
    if options.graph is not None:
        return "graph"
    if form in TEXT_FORMATS:
        return "graph" if options.horizon is None else "policy"
    return "value"


def plot(options: Namespace) -> int:
    sources = [options.model, options.graph, options.error, options.terminal_values]
    check_outputs([options.output], sources, options.force)
    form = Path(options.output).suffix.lower().lstrip(".")
    if form not in (*IMAGE_FORMATS, *TEXT_FORMATS):
        raise InputError(f"{options.output}: the name must end in .png, .svg, .pdf or .dot")
    kind = options.kind or _usual_drawing(options, form)
    if kind == "value" and form in TEXT_FORMATS:
        raise InputError(f"{options.output}: a plot of values must be saved as .png, .svg or .pdf")
    if kind == "value" and not has_room_for_numpy():
        raise LimitError("plotting needs 1 GiB of address space, and this process is limited to less")
    with _made(options, DRAWINGS, kind) as drawing:
        content = drawing.render(form)
    write_atomically(options.output, content, force=options.force)
    return console.DONE
