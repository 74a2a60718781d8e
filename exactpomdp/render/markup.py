"""Numbers and formulas, each as plain text and as LaTeX that can break across lines."""

import re
from fractions import Fraction
from typing import NamedTuple

from exactpomdp.rational import approximate, brief, is_infinite, is_symbolic
from exactpomdp.rational.symbols import Expression
from exactpomdp.render.escapes import GREEK, LAST_RESORT_BREAK, latex_text, pieces, printable

__all__ = ["MAX_ENTRIES", "Math", "factor", "joined", "math", "number", "printable"]

MAX_ENTRIES = 8
_LONGEST_STACKED = 24  # characters above or below a fraction's bar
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
_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_TEN_DIGITS_OF_MORE = re.compile(r"\d{10}(?=\d{5})")
_EXPONENT = re.compile(r"e\+?(-?\d+)")


class Math(NamedTuple):
    text: str
    latex: str


def _symbol(name: str) -> str:
    """As it is spelled, or a small Greek letter. SymPy's printer would read parts of a name as accents and fonts."""
    if name in GREEK:
        return GREEK[name] + " "
    if "\\" + name in GREEK.values():  # "gamma" means the letter
        return f"\\{name} "
    is_identifier = _IDENTIFIER.fullmatch(name)
    if is_identifier and len(name) == 1:
        return name
    font = r"\mathit" if is_identifier else r"\textrm"
    return LAST_RESORT_BREAK.join(f"{font}{{{latex_text(piece)}}}" for piece in pieces(name))


def _polynomial(value: Expression, names: dict[Expression, str]) -> str:
    import sympy

    has_words = any(len(str(symbol)) > 1 for symbol in names)  # side by side, they would read as one word
    latex: str = sympy.latex(value, symbol_names=names, mul_symbol="dot" if has_words else None)
    latex = latex.replace(r"\left(", "(").replace(r"\right)", ")")  # no line breaks between \left and \right
    return _TEN_DIGITS_OF_MORE.sub(lambda digits: digits[0] + LAST_RESORT_BREAK, latex)


def _symbolic(value: Expression) -> Math:
    """A ratio of polynomials, in factors. A long one is written with a slash, since a stacked one cannot break."""
    import sympy

    value = value.factor()
    names = {symbol: _symbol(str(symbol)) for symbol in value.free_symbols}
    numerator, denominator = sympy.fraction(value)
    if denominator == 1:
        return Math(str(value), _polynomial(value, names))
    top, bottom = _polynomial(numerator, names), _polynomial(denominator, names)
    is_short = max(len(str(numerator)), len(str(denominator))) <= _LONGEST_STACKED
    if is_short and LAST_RESORT_BREAK not in top + bottom:
        return Math(str(value), rf"\frac{{{top}}}{{{bottom}}}")
    return Math(str(value), f"({top})/{LAST_RESORT_BREAK}({bottom})")


def _power_of_ten(decimal: str) -> str:
    return _EXPONENT.sub(r" \\times 10^{\1}", decimal)


def number(value: Expression) -> Math:
    """A fraction, or a decimal marked as approximate if the fraction is too long to read."""
    if is_symbolic(value):
        return _symbolic(value)
    if is_infinite(value):
        return Math("inf", r"\infty") if value > 0 else Math("-inf", r"-\infty")
    exact = Fraction(value)
    shown = brief(exact)
    if shown.startswith("~"):
        return Math(shown, rf"{{\approx}}{{{_power_of_ten(approximate(exact))}}}")
    if "/" in shown:
        sign = "-" if exact < 0 else ""
        return Math(shown, rf"{sign}\tfrac{{{abs(exact.numerator)}}}{{{exact.denominator}}}")
    return Math(shown, _power_of_ten(shown))


def factor(value: Expression) -> Math:
    """A number fit to stand in a product."""
    shown = number(value)
    is_compound = is_symbolic(value) and not value.is_Symbol
    if is_compound or shown.text.startswith(("-", "~-")):
        return Math(f"({shown.text})", f"({shown.latex})")
    return shown


def joined(separator: str, parts: list[Math], most: int = MAX_ENTRIES) -> Math:
    """The parts in a row. If there are more than `most`, dots stand for some."""
    if len(parts) > most:
        parts = [*parts[: most - 2], math("..."), parts[-1]]
    glue = math(separator)
    text = glue.text.join(part.text for part in parts)
    latex = glue.latex.join(part.latex for part in parts)
    return Math(text, latex)


def _notation(plain: str) -> Math:
    """Braces group an index for LaTeX, and are left out of the text."""
    text = plain.replace("{", "").replace("}", "")
    latex = _LATEX_WORD.sub(lambda word: _LATEX_WORDS[word[0]], plain)
    return Math(text, latex)


def _formula(value: Expression) -> Math:
    if isinstance(value, Math):
        return value
    if isinstance(value, tuple | list):
        shown = value if len(value) <= MAX_ENTRIES else [*value[:MAX_ENTRIES], value[-1]]  # the middle is dots
        entries = [number(entry) for entry in shown]
        return math("(@)", joined(", ", entries))
    return number(value)


def math(template: str, *values: Expression) -> Math:
    """A formula written in plain notation, with a number, vector or formula in place of each "@"."""
    opening, *after_each_value = template.split("@")
    parts = [_notation(opening)]
    for value, plain in zip(values, after_each_value, strict=True):
        parts += [_formula(value), _notation(plain)]
    text = "".join(part.text for part in parts)
    latex = "".join(part.latex for part in parts)
    return Math(text, latex)
