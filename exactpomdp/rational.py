"""The one door for numbers, in and out.

Text goes through `Decimal`, which is free of Python's 4,300-digit limit on `int` and `str`,
so the host's limit is never touched.
"""

import numbers
import re
from collections.abc import Iterable, Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from math import lcm
from typing import Any, TypeAlias

from exactpomdp.errors import InputError

Vector: TypeAlias = tuple[Fraction, ...]
IntVector: TypeAlias = tuple[int, ...]
# A number as it was spelled. A Decimal may be a rounded figure; a Fraction is meant exactly.
Spelled: TypeAlias = Decimal | Fraction

MAX_DIGITS = 200_000
MAX_EXPONENT = 10_000
FLOAT_DIGITS = 12
SINGLE_DIGITS = 6
ZERO = Fraction(0)
ONE = Fraction(1)

_NUMBER = re.compile(r"([+-]?\d+)\s*/\s*(\d+)|[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?0*(\d+))?", re.ASCII)


def clip(value: object, width: int = 40) -> str:
    """Quote a user's input in a message, however long it is."""
    shown = text(value) if isinstance(value, int | Fraction) and not isinstance(value, bool) else str(value)
    shown = shown if len(shown) <= width else shown[:width] + "..."
    return repr(shown) if isinstance(value, str) else shown


def parse(word: str) -> Spelled:
    """Read an integer, a decimal or p/q."""
    match = _NUMBER.fullmatch(word.strip().replace("\N{MINUS SIGN}", "-"))
    if not match:
        hint = " (write decimals with a point, and separate numbers with spaces)" if "," in word else ""
        finite = "finite " if re.search("nan|inf", word, re.IGNORECASE) else ""
        raise InputError(f"{clip(word)} is not a {finite}number{hint}")
    numerator, denominator, exponent = match.groups()
    if max(len(part) for part in word.split("/")) > MAX_DIGITS:
        raise InputError(f"{clip(word)} is past the limit of {MAX_DIGITS:,} digits")
    if exponent and (len(exponent) > 9 or int(exponent) > MAX_EXPONENT):
        raise InputError(f"the exponent of {clip(word)} is past the limit of {MAX_EXPONENT:,}")
    if numerator is None:
        return Decimal(match.group())
    if not denominator.strip("0"):
        raise InputError(f"{clip(word)} divides by zero")
    return Fraction(int(Decimal(numerator)), int(Decimal(denominator)))


def is_float(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, numbers.Rational)


def is_symbolic(value: object) -> bool:
    """Whether this is a SymPy expression with parameters. Never imports SymPy."""
    return bool(getattr(value, "free_symbols", None))


def spelled(value: Any) -> Spelled:
    """A model's number. A float counts only if it is plainly a short decimal."""
    if isinstance(value, str | Decimal):
        return parse(str(value))
    if isinstance(value, numbers.Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if not is_float(value):
        raise InputError(f"{clip(value)} is not a rational number")
    short = _short_decimal(value)
    if short is None:
        raise InputError(
            f"the float {value} is not a short decimal, so its meaning is unclear: "
            'write a string such as "1/3" or "0.15", or convert with POMDP.from_floats'
        )
    return short


def _shortest(value: Any) -> Decimal:
    # NumPy prints a float32 by its own shortest form; anything else is read as a double.
    return Decimal(parse(str(value) if hasattr(value, "dtype") else repr(float(value))))  # type: ignore[arg-type]


def _short_decimal(value: Any) -> Decimal | None:
    shortest = _shortest(value)
    digits = "".join(map(str, shortest.as_tuple().digits)).strip("0")
    allowed = SINGLE_DIGITS if getattr(value, "itemsize", 8) < 8 else FLOAT_DIGITS
    return shortest if len(digits) <= allowed else None


def guessed(value: Any) -> Spelled:
    """The rule of `POMDP.from_floats`: a short decimal, else a nearby simple fraction, else all digits."""
    if not is_float(value):
        return spelled(value)
    short = _short_decimal(value)
    if short is not None:
        return short
    shortest = _shortest(value)
    single = getattr(value, "itemsize", 8) < 8
    simple = Fraction(shortest).limit_denominator(1_000 if single else 100_000)
    close = abs(simple - Fraction(shortest)) * (10**6 if single else 10**13) <= abs(simple)
    return simple if close else shortest


def exact(value: Any) -> Fraction:
    """A model's number, or an option, as a `Fraction`."""
    return value if type(value) is Fraction else Fraction(spelled(value))


def literal(value: Any) -> Fraction:
    """A numerical solver's number: a float is taken exactly as it is."""
    if getattr(value, "shape", None) == ():  # a scalar that an array library has wrapped
        value = value if is_float(value) else value.item()
    if not is_float(value):
        return exact(value)
    try:
        return Fraction(*(value if hasattr(value, "as_integer_ratio") else float(value)).as_integer_ratio())
    except (ValueError, OverflowError):
        raise InputError(f"{value} is not a finite number") from None


def is_sequence(value: object) -> bool:
    """Lists, tuples and arrays, but not text."""
    if hasattr(value, "ndim"):
        return bool(value.ndim)
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def normal(value: Any) -> Any:
    """The canonical form of a result: a `Fraction`, or a SymPy rational function in lowest terms."""
    if isinstance(value, Fraction):
        return value
    if is_symbolic(value):
        value = value.cancel()
    return value if is_symbolic(value) else exact(value)


def weighted_sum(terms: Sequence[tuple[Fraction, Fraction]]) -> Fraction:
    """A sum of products, reduced once at the end: `Fraction` would take a gcd at every step."""
    try:
        below = [x.denominator * y.denominator for x, y in terms]
    except AttributeError:  # symbolic
        return normal(sum(x * y for x, y in terms))  # type: ignore[no-any-return]
    scale = lcm(*below)
    return Fraction(sum([x.numerator * y.numerator * (scale // d) for (x, y), d in zip(terms, below)]), scale)


def dot(left: Iterable[Fraction], right: Iterable[Fraction]) -> Fraction:
    return weighted_sum(list(zip(left, right)))


def mass(row: Iterable[tuple[int, Fraction]]) -> Fraction:
    """The sum of a sparse row."""
    return weighted_sum([(p, ONE) for _, p in row])


def integers(vectors: Iterable[Sequence[Fraction]]) -> tuple[list[IntVector], int]:
    """Integer vectors over one common denominator."""
    rows = list(vectors)
    scale = lcm(*{x.denominator for row in rows for x in row})
    return [tuple(x.numerator * (scale // x.denominator) for x in row) for row in rows], scale


def normalised(weights: Sequence[int]) -> Vector:
    total = sum(weights)
    return tuple(Fraction(weight, total) for weight in weights)


def text(value: Fraction | int) -> str:
    """Lowest terms, at any length: `-3/4`, `2`."""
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
    short = rounded(value, digits, rounding)
    return format(short, "f" if -4 < short.adjusted() < digits + 2 else "e")


def brief(value: Fraction) -> str:
    """The fraction if it is short, else `~` and a decimal."""
    if is_symbolic(value):
        return str(value)
    if value.numerator.bit_length() + value.denominator.bit_length() <= 44:
        return text(value)
    shown = approximate(value)
    return shown if Fraction(Decimal(shown)) == value else "~" + shown


def brief_vector(vector: Iterable[Fraction]) -> str:
    return "(" + ", ".join(map(brief, vector)) + ")"


def pretty(value: Fraction) -> str:
    """The fraction, shortened if long, with a decimal beside it."""
    if is_symbolic(value):
        return str(value)
    parts = text(value).split("/")
    shown = "/".join(p if len(p) <= 24 else f"{p[:8]}...[{len(p.lstrip('-'))} digits]" for p in parts)
    return shown if value.denominator == 1 and "." not in shown else f"{shown} ({approximate(value)})"
