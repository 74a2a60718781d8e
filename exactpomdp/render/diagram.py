"""Diagrams as DOT text, drawn by the Graphviz inside `pygraphviz`."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from exactpomdp.errors import InputError, LimitError, MissingExtraError
from exactpomdp.files import FilePath, write_atomically
from exactpomdp.render.markup import printable
from exactpomdp.render.palette import colour

MAX_DRAWN_EDGES = 600
IMAGE_FORMATS = ("svg", "png", "pdf")
TEXT_FORMATS = ("dot", "gv")
_STYLE = (
    'graph [fontname="Helvetica", nodesep=0.35, ranksep=0.55, pad=0.15];',
    'node [fontname="Helvetica", fontsize=13, shape=box, style="rounded,filled", penwidth=1.4];',
    'edge [fontname="Helvetica", fontsize=11, color="#555555", arrowsize=0.8];',
)


@dataclass(frozen=True, repr=False)
class Diagram:
    statements: tuple[str, ...]

    @property
    def dot(self) -> str:
        return "digraph policy {\n" + "".join(f"  {line}\n" for line in (*_STYLE, *self.statements)) + "}\n"

    def render(self, format: str = "svg") -> bytes:
        if format in TEXT_FORMATS:
            return self.dot.encode()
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
        write_atomically(path, self.render(Path(path).suffix.lower().lstrip(".")))

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        with suppress(MissingExtraError, LimitError):
            return {"image/svg+xml": self.render().decode()}
        return {}

    def __repr__(self) -> str:
        return self.dot


def label(*lines: str) -> str:
    """Lines of text as one quoted label, in which Graphviz would otherwise read escapes and HTML entities."""
    escaped = []
    for line in filter(None, lines):
        escaped.append(printable(line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;"))
    return '"' + "\\n".join(escaped) + '"'


def box(key: str, hue: int, lines: Iterable[str]) -> str:
    return f'{key} [label={label(*lines)}, color="{colour(hue)}", fillcolor="{colour(hue, 0.18)}"];'


def caption(key: str, words: str) -> str:
    return f'{key} [label={label(words)}, shape=plaintext, style=""];'


def arrow(source: str, target: str, words: str) -> str:
    return f"{source} -> {target} [label={label(f' {words} ')}];"
