"""Numbers as text, exactly or for people.

Text goes through `Decimal`, which is free of Python's 4,300-digit limit on `int` and `str`,
so the host's limit is never touched.
"""

from collections.abc import Iterable
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction

from exactpomdp.rational.vectors import INFINITY, is_infinite

_READABLE_BITS = 44
_READABLE_DIGITS = 24


def text(value: Fraction | int) -> str:
    """Lowest terms, at any length: `-3/4`, `2`. An infinite total is `inf` or `-inf`."""
    if is_infinite(value):
        return str(value)
    top = str(Decimal(value.numerator))
    return top if value.denominator == 1 else f"{top}/{Decimal(value.denominator)}"


def texts(values: Iterable[Fraction | int]) -> list[str]:
    return [text(value) for value in values]


def rounded(value: Fraction, digits: int, rounding: str = "ROUND_HALF_EVEN") -> Decimal:
    """The value to so many significant digits, whatever its magnitude."""
    context = Context(prec=digits, rounding=rounding, Emax=MAX_EMAX, Emin=MIN_EMIN)
    return context.divide(Decimal(value.numerator), Decimal(value.denominator)).normalize(context)


def terminating(value: Fraction) -> Decimal | None:
    """The value as a finite decimal, if it is one."""
    places = value.denominator.bit_length()
    if pow(10, places, value.denominator):
        return None
    return rounded(value, places + value.numerator.bit_length() + 1)


def approximate(value: Fraction, digits: int = 7, rounding: str = "ROUND_HALF_EVEN") -> str:
    """A short decimal for people."""
    if is_infinite(value):
        return str(value)
    short = rounded(value, digits, rounding)
    return format(short, "f" if -4 < short.adjusted() < digits + 2 else "e")


def brief(value: object) -> str:
    """A fraction if it is short, else `~` and a decimal. Anything else is shown as it prints."""
    if not isinstance(value, Fraction):
        return str(value)
    if value.numerator.bit_length() + value.denominator.bit_length() <= _READABLE_BITS:
        return text(value)
    shown = approximate(value)
    return shown if Fraction(Decimal(shown)) == value else "~" + shown


def brief_vector(vector: Iterable[Fraction]) -> str:
    return "(" + ", ".join(map(brief, vector)) + ")"


def _shortened(digits: str) -> str:
    if len(digits) <= _READABLE_DIGITS:
        return digits
    return f"{digits[:8]}...[{len(digits.lstrip('-'))} digits]"


def pretty(value: object) -> str:
    """A fraction, shortened if long, with a decimal beside it. Anything else is shown as it prints."""
    if isinstance(value, float) and abs(value) == INFINITY:
        return "infinite" if value == INFINITY else "minus infinity"
    if not isinstance(value, Fraction):
        return str(value)
    whole = text(value)
    shown = "/".join(map(_shortened, whole.split("/")))
    if value.denominator == 1 and shown == whole:
        return shown
    return f"{shown} ({approximate(value)})"
