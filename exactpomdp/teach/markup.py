"""Text and formulas for several outputs. Users' names are only ever text, and text is always escaped."""

import re
import unicodedata
from fractions import Fraction
from typing import Any, NamedTuple

from exactpomdp.rational import approximate, brief, is_symbolic

MAX_ENTRIES = 8
_LATEX_WORDS = {
    "gamma": r"\gamma ",
    "alpha": r"\alpha ",
    "delta": r"\delta ",
    "sum": r"\sum",
    "Pr": r"\Pr",
    ">=": r"\ge ",
    "<=": r"\le ",
    "*": r"\cdot ",
    "|": r"\mid ",
    "...": r"\dots ",
}
_LATEX_WORD = re.compile("|".join(map(re.escape, _LATEX_WORDS)))
_LATEX_TEXT = {
    **{char: "\\" + char for char in "#$%&_{}"},
    **{char: "{" + char + "}" for char in "[]*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
}
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho "
    "varsigma sigma tau upsilon phi chi psi omega"
)


class Math(NamedTuple):
    text: str
    latex: str


def printable(name: str) -> str:
    """Line breaks and control characters become spaces."""
    return "".join(char if char.isprintable() else " " for char in name)


def latex_text(words: str) -> str:
    """Text that pdflatex prints as it is. A character that it has no glyph for appears by its code."""

    def character(char: str) -> str:
        if char.isascii() or ("\xc0" <= char <= "\xff" and unicodedata.decomposition(char)) or char in "ßæÆøØ":
            return _LATEX_TEXT.get(char, char)
        if 0x3B1 <= ord(char) <= 0x3C9 and ord(char) != 0x3BF:
            return f"$\\{_GREEK.split()[ord(char) - 0x3B1]}$"
        return f"{{[}}U+{ord(char):04X}{{]}}"

    return re.sub(r"-(?=-)", "-{}", "".join(map(character, unicodedata.normalize("NFC", printable(words)))))


def markdown_text(words: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|#$&~]", r"\\\g<0>", printable(words))


def number(value: Any) -> Math:
    """A fraction, or a decimal marked as approximate if the fraction is too long to read."""
    if is_symbolic(value):
        import sympy

        value = value.factor()
        odd = {
            s: rf"\textrm{{{latex_text(str(s))}}}"
            for s in value.free_symbols
            if not re.fullmatch(r"[A-Za-z]\w*", str(s), re.ASCII)
        }
        return Math(str(value), sympy.latex(value, symbol_names=odd))
    shown = brief(Fraction(value))
    if "/" in shown:
        top, bottom = shown.lstrip("-").split("/")
        return Math(shown, rf"{'-' * (value < 0)}\tfrac{{{top}}}{{{bottom}}}")
    latex = re.sub(r"e\+?(-?\d+)", r" \\times 10^{\1}", approximate(Fraction(value)) if "~" in shown else shown)
    return Math(shown, rf"{{\approx}}{{{latex}}}" if "~" in shown else latex)


def factor(value: Any) -> Math:
    """A number fit to stand in a product."""
    shown = number(value)
    bare = not shown.text.startswith("-") and not (is_symbolic(value) and not value.is_Symbol)
    return shown if bare else Math(f"({shown.text})", rf"\left({shown.latex}\right)")


def joined(separator: str, parts: list[Math], most: int = MAX_ENTRIES) -> Math:
    if len(parts) > most:
        parts = [*parts[: most - 2], math("..."), parts[-1]]
    glue = math(separator)
    return Math(glue.text.join(part.text for part in parts), glue.latex.join(part.latex for part in parts))


def math(template: str, *values: Any) -> Math:
    """A formula written in plain notation, with a number, vector or formula in place of each "@"."""

    def convert(value: Any) -> Math:
        if isinstance(value, Math):
            return value
        return math("(@)", joined(", ", list(map(number, value)))) if isinstance(value, tuple | list) else number(value)

    pieces, parts = template.split("@"), [*map(convert, values), Math("", "")]
    plain = (re.sub("[{}]", "", piece) for piece in pieces)
    latex = (_LATEX_WORD.sub(lambda match: _LATEX_WORDS[match[0]], piece) for piece in pieces)
    return Math("".join(x + p.text for x, p in zip(plain, parts)), "".join(x + p.latex for x, p in zip(latex, parts)))
