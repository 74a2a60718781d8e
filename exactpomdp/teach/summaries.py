"""Models and solutions as short documents, for the terminal and for notebooks."""

import html
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from exactpomdp.model.graph import PlanGraph
from exactpomdp.model.mdp import MDP
from exactpomdp.model.names import Names, listing
from exactpomdp.model.pomdp import POMDP
from exactpomdp.model.sparse import Row
from exactpomdp.model.tree import PolicyTree
from exactpomdp.rational import brief, pretty
from exactpomdp.solvers.mdp import MDPSolution
from exactpomdp.solvers.solution import Bounds, FiniteSolution, InfiniteSolution
from exactpomdp.teach.diagrams import draw_graph, draw_tree
from exactpomdp.teach.document import Document
from exactpomdp.verification.report import Report, span

_ROWS = 20


def worth(model: POMDP) -> tuple[str, int]:
    """The word for values and their sign: a model of costs is spoken of in costs."""
    return ("cost", -1) if model.values == "cost" else ("value", 1)


def _row(row: Row, names: Names) -> str:
    return listing([f"{names[i]} {brief(p)}" for i, p in row], 4)


def _vector(vector: Sequence[Fraction], sign: int) -> str:
    return "(" + listing([brief(sign * x) for x in vector], 6) + ")"


def describe_model(given: POMDP | MDP) -> Document:
    model, document = given.hidden if isinstance(given, MDP) else given, Document()
    kinds = [model.states, model.actions, model.observations][: 2 if isinstance(given, MDP) else 3]
    facts = [[f"{names.kind}s ({len(names)})", listing(names, 12)] for names in kinds]
    facts += [["discount", pretty(model.discount)], ["start", model.describe(model.start, 8)]]
    document.table([type(given).__name__, ""], facts)
    for a, action in enumerate(model.actions[:_ROWS]):
        document.heading(f"Action {action}")
        lines = (
            [state, pretty(worth(model)[1] * r), _row(row, model.states), _row(seen, model.observations)][
                : len(kinds) + 1
            ]
            for state, r, row, seen in zip(
                model.states[:_ROWS], model.r[a], model.transition_rows[a], model.observation_rows[a]
            )
        )
        header = ["state", model.values, "next state", "observation on arriving here"]
        document.table(header[: len(kinds) + 1], lines, len(model.states))
    if len(model.actions) > _ROWS:
        document.say(f"({len(model.actions) - _ROWS:,} more actions are not shown.)")
    if model.adjustments:
        document.heading("Rows divided by their sums")
        changes = ([change.row, pretty(change.sum)] for change in model.adjustments[:_ROWS])
        document.table(["row", "sum as written"], changes, len(model.adjustments))
    return document


def _headline(solution: FiniteSolution | InfiniteSolution | MDPSolution, model: POMDP) -> list[list[str]]:
    word, sign = worth(model)
    status = solution.status
    if status == "stopped":
        status += ": these are the bounds so far" if solution.horizon is None else ": this is the last finished horizon"
    facts = [["status", status], ["horizon", "infinite" if solution.horizon is None else str(solution.horizon)]]
    if solution.is_exact:
        return [*facts, [f"{word} at the start", pretty(sign * solution.value())]]
    return [*facts, [f"{word} at the start", span(Bounds(*sorted(sign * x for x in solution.bounds())), 12)]]


def describe_solution(solution: FiniteSolution | InfiniteSolution) -> Document:
    model, document = solution.model, Document()
    (word, sign), facts = worth(model), _headline(solution, model)
    if solution.is_exact and solution.horizon != 0:
        facts.append(["best action at the start", " or ".join(solution.best_actions())])
    if not solution.is_exact:
        facts.append(["width at every belief", pretty(solution.slack)])
    if isinstance(solution, InfiniteSolution):
        facts.append(["plan graph", f"{len(solution.graph)} nodes"])
    elif solution.horizon:
        sizes = list(map(str, solution.sizes))
        facts.append(["vectors by horizon", ", ".join(sizes if len(sizes) <= 14 else [*sizes[:7], "...", *sizes[-5:]])])
    document.table(facts[0], facts[1:])
    title = f"{word} in {listing(model.states, 4)}" + ("" if solution.is_exact else ", as a bound")
    actions = solution.actions
    # Unpruned sets hold vectors that have no region.
    pieces = solution.stage.pieces() if len(model.states) == 2 else []
    places = {i: f"{brief(low)} to {brief(high)}" for low, high, i in pieces}
    lines = (
        [" or ".join(actions[i]) or "-", _vector(vector, sign), places.get(i, "nowhere")][: 2 + bool(places)]
        for i, vector in enumerate(solution.vectors[:_ROWS])
    )
    document.table(["action", title, f"best for Pr({model.states[0]})"][: 2 + bool(places)], lines, len(actions))
    return document


def describe_mdp_solution(solution: MDPSolution) -> Document:
    model, document = solution.model.hidden, Document()
    (word, sign), facts = worth(model), _headline(solution, model)
    document.table(facts[0], facts[1:])
    if solution.is_exact:
        pairs = zip(model.states[:_ROWS], solution.values)
        lines = ([state, pretty(sign * x), " or ".join(solution.best_actions(state))] for state, x in pairs)
        document.table(["state", word, "best action"], lines, len(model.states))
    return document


def mimebundle(item: Any) -> dict[str, str]:
    """What a notebook shows for one of the library's objects."""
    if isinstance(item, PolicyTree | PlanGraph):
        return (draw_tree(None, item) if isinstance(item, PolicyTree) else draw_graph(item))._repr_mimebundle_()
    if isinstance(item, Report):
        head, _, rest = html.escape(str(item)).partition("\n")
        tint = {"pass": "#009E73", "fail": "#D55E00"}.get(item.verdict, "#E69F00")
        style = f"border-left: 4px solid {tint}; padding-left: 8px; white-space: pre-wrap"
        return {"text/html": f'<pre style="{style}"><b>{head}</b>\n{rest}</pre>'}
    if isinstance(item, POMDP | MDP):
        return {"text/html": describe_model(item).html()}
    describe = describe_mdp_solution if isinstance(item, MDPSolution) else describe_solution
    return {"text/html": describe(item).html()}
