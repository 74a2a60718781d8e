"""Policy trees, layered policies and plan graphs as DOT text, drawn by the Graphviz inside `pygraphviz`."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from exactpomdp.errors import InputError, LimitError, MissingExtraError, expect
from exactpomdp.formats.files import FilePath, write_atomically
from exactpomdp.model.graph import PlanGraph
from exactpomdp.model.names import Key, Names, listing
from exactpomdp.model.pomdp import POMDP
from exactpomdp.model.tree import PolicyTree
from exactpomdp.rational import brief
from exactpomdp.solvers.solution import FiniteSolution
from exactpomdp.teach.markup import printable
from exactpomdp.teach.palette import colour

MAX_DRAWN_EDGES = 600
IMAGE_FORMATS = ("svg", "png", "pdf")
_STYLE = (
    'graph [fontname="Helvetica", nodesep=0.35, ranksep=0.55, pad=0.15];',
    'node [fontname="Helvetica", fontsize=13, shape=box, style="rounded,filled", penwidth=1.4];',
    'edge [fontname="Helvetica", fontsize=11, color="#555555", arrowsize=0.8];',
)


def _label(*lines: str) -> str:
    # Graphviz reads backslash escapes and HTML entities inside a quoted label.
    safe = (printable(x).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for x in lines if x)
    return '"' + "\\n".join(safe) + '"'


@dataclass(frozen=True, repr=False)
class Diagram:
    statements: tuple[str, ...]

    @property
    def dot(self) -> str:
        return "digraph policy {\n" + "".join(f"  {line}\n" for line in (*_STYLE, *self.statements)) + "}\n"

    def render(self, format: str = "svg") -> bytes:
        if format not in IMAGE_FORMATS:
            raise InputError(f"a diagram can be saved as .dot, .svg, .png or .pdf, not .{format}")
        try:
            import pygraphviz
        except ImportError:
            raise MissingExtraError("drawing (a .dot file does not)", "plot") from None
        graph = pygraphviz.AGraph(string=self.dot)
        if graph.number_of_edges() > MAX_DRAWN_EDGES:
            raise LimitError(f"the diagram is past the limit of {MAX_DRAWN_EDGES} edges: save it as .dot, or show less")
        if format == "png":
            graph.graph_attr["dpi"] = "150"
        return bytes(graph.draw(format=format, prog="dot"))

    def save(self, path: FilePath) -> None:
        suffix = Path(path).suffix.lower().lstrip(".")
        write_atomically(path, self.dot if suffix in ("dot", "gv") else self.render(suffix))

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, str]:
        with suppress(MissingExtraError, LimitError):
            return {"image/svg+xml": self.render().decode()}
        return {}

    def __repr__(self) -> str:
        return self.dot


def _node(key: str, action: int, *lines: str) -> str:
    return f'{key} [label={_label(*lines)}, color="{colour(action)}", fillcolor="{colour(action, 0.18)}"];'


def _edges(source: str, targets: Iterable[tuple[str, str]], observations: int) -> list[str]:
    """One arrow for each target, with all of its observations."""
    grouped: dict[str, list[str]] = {}
    for observation, target in targets:
        grouped.setdefault(target, []).append(observation)
    labels = {key: "any" if len(seen) == observations > 1 else listing(seen, 3) for key, seen in grouped.items()}
    return [f"{source} -> {target} [label={_label(f' {words} ')}];" for target, words in labels.items()]


def _entry(target: str) -> list[str]:
    return ['start [label="start", shape=plaintext, style=""];', f"start -> {target};"]


def _possible(model: POMDP, a: int, successors: Sequence[int | None]) -> list[tuple[str, int | None]]:
    return [(o, m) for o, m, rows in zip(model.observations, successors, model.joint[a]) if any(rows)]


def draw_graph(graph: PlanGraph) -> Diagram:
    expect(graph, PlanGraph, "a plan graph, as from solution.graph")
    model = graph.model
    named = graph.names != Names(len(graph))
    lines = [] if graph.start is None else _entry(f"n{graph.start}")
    for n, (a, successors) in enumerate(graph.nodes):
        lines.append(_node(f"n{n}", a, model.actions[a], graph.names[n] if named else f"node {n}"))
        lines += _edges(f"n{n}", ((o, f"n{m}") for o, m in _possible(model, a, successors)), len(model.observations))
    return Diagram(tuple(lines))


def draw_tree(model: POMDP | None, tree: PolicyTree, *, max_nodes: int = 40) -> Diagram:
    """Whole levels of the tree while they fit `max_nodes`. With the model, indices become names."""
    expect(model, POMDP | None, "a POMDP")
    expect(tree, PolicyTree, "a policy tree, as from solution.tree()")
    lines: list[str] = []
    hues: dict[Key | None, int] = {}
    level, count = [("n0", tree)], 1
    while level:
        below = []
        branches = [
            list(zip(model.observations, node.subtrees(model)) if model else node.branches) if node.depth > 1 else []
            for _, node in level
        ]
        fits = count + sum(map(len, branches)) <= max_nodes
        for (key, node), edges in zip(level, branches):
            a = hues.setdefault(node.action, len(hues))
            name = "end" if node.action is None else str(node.action)
            if model and node.action is not None:
                name = model.actions[a := model.actions.find(node.action)]
            lines.append(_node(key, a, name, f"and {node.depth - 1} more steps" if edges and not fits else ""))
            for observation, subtree in edges if fits else ():
                below.append((f"n{count}", subtree))
                lines += _edges(key, [("otherwise" if observation == "*" else str(observation), f"n{count}")], 0)
                count += 1
        level = below
    return Diagram(tuple(lines))


def draw_policy(solution: FiniteSolution, *, belief: Any = None) -> Diagram:
    """One row of nodes for each number of steps left. With a belief, only the nodes that follow from it."""
    if not isinstance(solution, FiniteSolution) or not solution.horizon:
        raise InputError("a layered policy needs a finite horizon of at least 1")
    model, lines = solution.model, []
    row = (
        list(range(len(solution.stage))) if belief is None else solution.stage.best(model.numeric_belief(belief))[1][:1]
    )
    for h in range(solution.horizon, 0, -1):
        stage, below = solution.stages[h], set()
        pieces = stage.pieces() if len(model.states) == 2 else []
        intervals = {i: f"{brief(low)} to {brief(high)}" for low, high, i in pieces}
        lines.append(f'h{h} [label="{h} step{"s" * (h > 1)} left", shape=plaintext, style=""];')
        for i in row:
            a, successors = stage.plans[i][0]
            lines.append(_node(f"h{h}n{i}", a, model.actions[a], intervals.get(i, "")))
            if h > 1:
                edges = _possible(model, a, successors)
                below |= {m or 0 for _, m in edges}
                lines += _edges(f"h{h}n{i}", ((o, f"h{h - 1}n{m}") for o, m in edges), len(model.observations))
        # Invisible edges keep each row in the order of its regions.
        lines.append(f"{{ rank=same; {' -> '.join([f'h{h}', *(f'h{h}n{i}' for i in row)])} [style=invis]; }}")
        lines += [f"h{h} -> h{h - 1} [style=invis];"] * (h > 1)
        row = sorted(below)
    lines.append("ranksep=0.9; nodesep=0.25;")
    if len(model.states) == 2:
        lines.append(f"label={_label(f'Intervals are in Pr({model.states[0]})')}; fontsize=11;")
    return Diagram(tuple(lines))
