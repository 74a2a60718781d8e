"""A document's blocks laid out for one pass of pdflatex, so that nothing leaves the page.

TeX can only align a long table in one pass if its columns have set widths, and it never breaks a row across pages.
So the sizes are estimated here, in ems and always on the large side.
"""

import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from exactpomdp.render.blocks import Block, Heading, Inline, Paragraph, Table
from exactpomdp.render.escapes import latex_text, text_pieces, text_width
from exactpomdp.render.markup import Math

_PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath,array,longtable}
\usepackage[margin=2cm]{geometry}
\begin{document}
"""
# The settings are in a group, so that a body can go into another document without changing it.
_OPENING = r"""\begingroup
\raggedright
\setlength{\parskip}{6pt}
\setlength{\LTleft}{0pt}
\setlength{\tabcolsep}{0.6em}
\setlength{\normallineskip}{3pt}
\renewcommand{\arraystretch}{1.4}
\relpenalty=100 \binoppenalty=100
% Starts a new page unless this one has room for so many lines.
\def\roomfor#1{\par\penalty0
  \ifdim\dimexpr\pagegoal-\pagetotal\relax<#1\baselineskip\newpage\fi}"""
_CLOSING = r"\par\endgroup"
_SECTIONS = (r"\section*", r"\subsection*", r"\subsubsection*")

_OWN_LINE_WIDTH = 48.0  # of the preamble's page, on A4 or letter paper
_HOST_LINE_WIDTH = 32.0  # of LaTeX's standard classes, at any of their sizes
_COLUMN_GAP = 1.2
_NARROWEST_COLUMN = 1.0
_HEADING_SCALE = 1.7
_TALL_LINE = 1.25  # a line with fractions, in lines of text
_MOST_LINES_IN_ROW = 24  # with its header; a page holds about 40

_COMMA_BREAK = r", \penalty300 "
_FORMULA_BREAK = re.compile(r"\\penalty\d+ |(?<=\S [-+=]) |(?<=\\cdot) ")
_GROUP = r"\{((?:[^{}]|\{[^{}]*\})*)\}"
_FRACTION = re.compile(r"\\t?frac" + _GROUP + _GROUP)
_TOKEN = re.compile(r"\\char\d+|\\[A-Za-z]+|\S")
_WITHOUT_WIDTH = {"{", "}", "^", "_", r"\mathit", r"\textrm", r"\texttt", r"\ensuremath"}
_NARROW_MACROS = {r"\alpha", r"\gamma", r"\delta", r"\char95"}
_SMALL_TYPE = 0.82


def _formula_source(formula: Math) -> str:
    """TeX does not break a formula at a comma unless it is told that it may."""
    return formula.latex.strip().replace(", ", _COMMA_BREAK)


def _source(parts: Inline) -> str:
    sources = []
    for part in parts:
        if isinstance(part, str):
            sources.append(latex_text(part))
        elif part.latex.strip():
            sources.append(f"${_formula_source(part)}$")
    return "".join(sources).strip()


def _token_width(token: str) -> float:
    if token in _WITHOUT_WIDTH:
        return 0.0
    if token in _NARROW_MACROS:
        return 0.65
    if token.startswith("\\") or token in "+-=<>":
        return 1.35  # an operator, with the space around it
    if token.isdigit():
        return 0.52
    return 1.15 * text_width(token)  # italics lean out


def _formula_width(source: str) -> float:
    return sum(map(_token_width, _TOKEN.findall(source)))


def _as_wide_as(fraction: re.Match[str]) -> str:
    """Digits that take up as much room as the fraction, and hold no place to break."""
    width = _SMALL_TYPE * max(map(_formula_width, fraction.groups())) + 0.25
    return "0" * (int(width / _token_width("0")) + 1)


def _piece_widths(parts: Inline) -> list[float]:
    """The width of each stretch in which no line can break."""
    widths = [0.0]
    for part in parts:
        if isinstance(part, str):
            for piece in text_pieces(part):
                widths[-1] += text_width(piece)
                widths.append(0.0)
            if part and part[-1] not in " -":  # what follows is joined to the last word
                widths.pop()
        else:
            flat = _FRACTION.sub(_as_wide_as, _formula_source(part))
            first, *others = map(_formula_width, _FORMULA_BREAK.split(flat))
            widths[-1] += first
            widths += others
    return widths


def _lines(length: float, line_width: float) -> int:
    """At most so many lines are needed, because no two neighbours would fit on one."""
    return 1 if length <= line_width else int(2 * length / line_width) + 1


class _Grid(NamedTuple):
    """A table's measurements."""

    widths: list[float]
    row_lines: list[int]


def _column_widths(least: list[float], natural: list[float], room: float) -> list[float]:
    """The widest columns give way first, but none goes below its `least`, which must fit."""
    cap = room
    while True:
        widths = [max(low, min(high, cap)) for low, high in zip(least, natural)]
        if sum(widths) <= room:
            return widths
        cap -= 0.25


def _grid(table: Table, line_width: float) -> _Grid | None:
    """None if the table is too wide for the page or has a row too tall for it."""
    if len(table.rows) == 1 or not table.rows[0]:
        return None  # longtable prints a header only above a row
    measured = [[_piece_widths(cell) for cell in row] for row in table.rows]
    least: list[float] = []
    natural: list[float] = []
    for column in zip(*measured):
        longest_piece = max(map(max, column))
        longest_cell = max(map(sum, column))
        least.append(max(longest_piece, _NARROWEST_COLUMN))
        natural.append(longest_cell)
    room = line_width - _COLUMN_GAP * len(least)
    if sum(least) > room:
        return None
    widths = _column_widths(least, natural, room)
    row_lines = []
    for row in measured:
        row_lines.append(max(_lines(sum(cell), width) for cell, width in zip(row, widths)))
    if row_lines[0] + max(row_lines[1:]) > _MOST_LINES_IN_ROW:
        return None
    return _Grid(widths, row_lines)


def _longtable(table: Table, grid: _Grid, line_width: float) -> str:
    lines = [r"\begin{longtable}{"]
    for width in grid.widths:
        share = (width + _COLUMN_GAP) / line_width
        # Rounded down, so that the shares never add up to more than the line.
        lines.append(rf">{{\raggedright\arraybackslash}}p{{\dimexpr{share - 0.0001:.4f}\linewidth-2\tabcolsep}}")
    lines[-1] += "}"
    header, *rows = (" & ".join(map(_source, row)) + r" \\" for row in table.rows)
    lines += [header + r" \hline \endhead", *rows, r"\end{longtable}"]
    return "\n".join(lines)


def _records(table: Table) -> str:
    """Each row as a paragraph, with a line for each cell after its column's title. This fits any page."""
    header, *rows = table.rows
    titles = [_source(cell) for cell in header]
    paragraphs = []
    for row in rows or [[[] for _ in header]]:
        lines = []
        for title, cell in zip(titles, map(_source, row)):
            if title:
                lines.append(rf"{{\slshape {title}:}} {cell}")
            elif cell:
                lines.append(cell)
        if lines:
            paragraphs.append(r"\hangindent=2em " + "\\newline\n".join(lines))
    return "\n\n".join(paragraphs)


def _introduces_next(block: Block) -> bool:
    if isinstance(block, Paragraph):
        return _source(block.parts).endswith(":")
    return isinstance(block, Heading)


class _Typeset(NamedTuple):
    """A block's LaTeX, and the height of the part that must share a page with whatever introduces it."""

    source: str
    lines: float


def _typeset(block: Block, line_width: float) -> _Typeset:
    """Heights are in lines of text, and include the space above the block."""
    if isinstance(block, Heading):
        command = _SECTIONS[min(max(block.level, 1), len(_SECTIONS)) - 1]
        lines = _lines(_HEADING_SCALE * text_width(block.words), line_width)
        return _Typeset(f"{command}{{{latex_text(block.words)}}}", 3 + _HEADING_SCALE * lines)
    if isinstance(block, Paragraph):
        lines = _lines(sum(_piece_widths(block.parts)), line_width)
        kept = lines if _introduces_next(block) else min(lines, 2)
        return _Typeset(_source(block.parts), 0.5 + _TALL_LINE * kept)
    grid = _grid(block, line_width)
    if grid is None:
        return _Typeset(_records(block), 3)
    header_and_first_row = sum(grid.row_lines[:2])
    return _Typeset(_longtable(block, grid, line_width), 3 + _TALL_LINE * header_and_first_row)


def _wrapped(source: str) -> str:
    """TeX limits the length of a line of input. To it, the end of a line is a space."""
    wrapper = textwrap.TextWrapper(width=120, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, source.split("\n")))


def lay_out(blocks: Sequence[Block], *, standalone: bool) -> str:
    """A whole document, or a body for a document of the user's own."""
    line_width = _OWN_LINE_WIDTH if standalone else _HOST_LINE_WIDTH
    parts = [_OPENING]
    together: list[_Typeset] = []
    for i, block in enumerate(blocks):
        together.append(_typeset(block, line_width))
        if _introduces_next(block) and i + 1 < len(blocks):
            continue
        # longtable ignores TeX's own ways of keeping a heading with what follows, and \filbreak makes it lose rows.
        if len(together) > 1 or isinstance(block, Table):
            needed = sum(item.lines for item in together)
            parts.append(rf"\roomfor{{{min(needed, 2 * _MOST_LINES_IN_ROW):.1f}}}")
        parts += [_wrapped(item.source) for item in together]
        together = []
    body = "\n\n".join([*parts, _CLOSING]) + "\n"
    return f"{_PREAMBLE}{body}\\end{{document}}\n" if standalone else body
