"""A derivation as headings, paragraphs and tables, which renders as text, Markdown, LaTeX or HTML."""

import html
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from exactpomdp.errors import InputError
from exactpomdp.formats.files import FilePath, write_atomically
from exactpomdp.teach.markup import Math, latex_text, markdown_text, printable

Inline: TypeAlias = Sequence[str | Math]
FORMATS = ("text", "markdown", "latex")
_SUFFIXES = {".md": "markdown", ".tex": "latex", ".txt": "text", "": "text"}
_FORMULA = re.compile(r"(?<!\\)\$[^$]*\$")
_LINE_CHARACTERS = 96.0
_PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath,array,longtable}
\usepackage[margin=2cm]{geometry}
\setlength{\parindent}{0pt}
\setlength{\parskip}{6pt}
\setlength{\LTleft}{0pt}
\renewcommand{\arraystretch}{1.4}
\begin{document}
\raggedright
"""


class Heading(NamedTuple):
    level: int
    words: str


class Paragraph(NamedTuple):
    parts: Inline


class Table(NamedTuple):
    rows: list[list[Inline]]  # the first is the header


def _inline(parts: Inline, text: Callable[[str], str], dollars: bool) -> str:
    return "".join(
        text(part) if isinstance(part, str) else f"${part.latex.strip()}$" if dollars else text(part.text)
        for part in parts
    )


def _cells(table: Table, text: Callable[[str], str], dollars: bool = False) -> list[list[str]]:
    return [[_inline(cell, text, dollars) for cell in row] for row in table.rows]


@dataclass(repr=False)
class Document:
    blocks: list[Heading | Paragraph | Table] = field(default_factory=list)

    def heading(self, words: str, level: int = 2) -> None:
        self.blocks.append(Heading(level, words))

    def say(self, *parts: str | Math) -> None:
        self.blocks.append(Paragraph(parts))

    def table(self, header: Sequence[Any], rows: Iterable[Sequence[Any]], total: int | None = None) -> None:
        """A cell is text, a formula or a list of both. `total` is how many rows there were before cutting."""
        cells = [[cell if isinstance(cell, list) else [cell] for cell in row] for row in (header, *rows)]
        self.blocks.append(Table(list(map(list, cells))))
        if total is not None and total > len(cells) - 1:
            self.say(f"({total - len(cells) + 1:,} more of {total:,} are not shown.)")

    def text(self) -> str:
        parts = []
        for block in self.blocks:
            if isinstance(block, Heading):
                parts.append(f"{printable(block.words)}\n{'=-'[block.level > 1] * len(block.words)}")
            elif isinstance(block, Paragraph):
                parts.append(_inline(block.parts, printable, False))
            else:
                rows = _cells(block, printable)
                widths = [max(map(len, column)) for column in zip(*rows)]
                parts.append("\n".join(("  " + "   ".join(map(str.ljust, row, widths))).rstrip() for row in rows))
        return "\n\n".join(parts) + "\n"

    def markdown(self) -> str:
        parts = []
        for block in self.blocks:
            if isinstance(block, Heading):
                parts.append(f"{'#' * (block.level + 2)} {markdown_text(block.words)}")
            elif isinstance(block, Paragraph):
                parts.append(_inline(block.parts, markdown_text, True))
            else:
                header, *rows = _cells(block, markdown_text, True)
                parts.append("\n".join(f"| {' | '.join(row)} |" for row in (header, [":--"] * len(header), *rows)))
        return "\n\n".join(parts) + "\n"

    def latex(self, *, standalone: bool = True) -> str:
        """A whole document, or a body that needs the packages amsmath, array and longtable."""
        parts = []
        for block in self.blocks:
            if isinstance(block, Heading):
                parts.append(f"\\filbreak\\{'sub' * (block.level - 1)}section*{{{latex_text(block.words)}}}")
            elif isinstance(block, Paragraph):
                line = _inline(block.parts, latex_text, True)
                parts.append("\\filbreak " * line.endswith(":") + line)  # it stays with the table that it introduces
            else:
                header, *rows = (" & ".join(row) + r" \\" for row in _cells(block, latex_text, True))
                lines = [rf"\begin{{longtable}}{{{_columns(block)}}}", header + r" \hline \endhead", *rows]
                parts.append("\n".join([*lines, r"\end{longtable}"]))
        # TeX does not break a formula at a comma unless it is told that it may.
        body = _FORMULA.sub(lambda match: match[0].replace(", ", r",\allowbreak "), "\n\n".join(parts)) + "\n"
        return f"{_PREAMBLE}{body}\\end{{document}}\n" if standalone else body

    def html(self) -> str:
        parts = []
        for block in self.blocks:
            if isinstance(block, Heading):
                parts.append(f"<p><b>{html.escape(block.words)}</b></p>")
            elif isinstance(block, Paragraph):
                parts.append(f"<p>{_inline(block.parts, html.escape, False)}</p>")
            else:
                rows = _cells(block, html.escape)
                tags = ["th"] + ["td"] * len(rows)
                lines = ("".join(f"<{tag}>{cell}</{tag}>" for cell in row) for tag, row in zip(tags, rows))
                parts.append("<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>")
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def render(self, format: str) -> str:
        if format not in FORMATS:
            raise InputError(f"the format must be one of {', '.join(FORMATS)}, not {format!r}")
        return {"text": self.text, "markdown": self.markdown, "latex": self.latex}[format]()

    def save(self, path: FilePath, format: str | None = None) -> None:
        """The format follows the suffix (`.tex`, `.md` or `.txt`) unless it is given."""
        format = format or _SUFFIXES.get(Path(path).suffix.lower())
        if format is None:
            raise InputError(
                f"{path}: the name must end in .tex, .md or .txt; for a PDF, run pdflatex on the .tex file"
            )
        write_atomically(path, self.render(format))

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def __repr__(self) -> str:
        return self.text()


def _columns(table: Table) -> str:
    """Columns of set widths, so that one pass of LaTeX aligns them. They wrap if the page is too narrow."""
    widths = [
        max(len(cell.replace("alpha_", "a")) for cell in column) + 2.0 for column in zip(*_cells(table, printable))
    ]
    room, page = 1 - 0.025 * len(widths), _LINE_CHARACTERS
    if sum(widths) > room * page:
        widths = [width**0.7 for width in widths]
        page = sum(widths) / room
    return "".join(rf">{{\raggedright\arraybackslash}}p{{{width / page:.3f}\linewidth}}" for width in widths)
