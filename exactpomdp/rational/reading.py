"""The one door for numbers: text, floats and other libraries' scalars become exact fractions."""

import numbers
import re
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

from exactpomdp.errors import InputError, TooLargeError
from exactpomdp.rational.vectors import INFINITY
from exactpomdp.rational.writing import text

# A number as it was spelled. A Decimal may be a rounded figure; a Fraction is meant exactly.
Spelled: TypeAlias = Decimal | Fraction

MAX_DIGITS = 200_000
MAX_EXPONENT = 10_000
DOUBLE_DIGITS = 12
SINGLE_DIGITS = 6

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
        raise TooLargeError(f"{clip(word)} is past the limit of {MAX_DIGITS:,} digits")
    if exponent and (len(exponent) > 9 or int(exponent) > MAX_EXPONENT):
        raise TooLargeError(f"the exponent of {clip(word)} is past the limit of {MAX_EXPONENT:,}")
    if numerator is None:
        return Decimal(match.group())
    if not denominator.strip("0"):
        raise InputError(f"{clip(word)} divides by zero")
    return Fraction(int(Decimal(numerator)), int(Decimal(denominator)))


def is_float(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, numbers.Rational)


def _scalar(value: Any) -> Any:
    """The number inside an array library's Boolean, or inside its array or matrix of one entry."""
    if getattr(value, "shape", None) not in ((), (1, 1)) or isinstance(value, numbers.Number):
        return value
    entry = value[0, 0] if value.shape else value[()]
    return entry if isinstance(entry, numbers.Number) else entry.item()


def spelled(value: Any) -> Spelled:
    """A model's number. A float counts only if it is plainly a short decimal."""
    if isinstance(value, str | Decimal):
        return parse(str(value))
    value = _scalar(value)
    if isinstance(value, numbers.Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if not is_float(value):
        raise InputError(f"{clip(value)} is not a rational number")
    if not _is_short(value):
        raise InputError(
            f"the float {value} is not a short decimal, so its meaning is unclear: "
            'write a string such as "1/3" or "0.15", or convert with POMDP.from_floats'
        )
    return _shortest(value)


def _is_single(value: object) -> bool:
    return getattr(value, "itemsize", 8) < 8


def _shortest(value: Any) -> Decimal:
    # NumPy prints a float32 by its own shortest form; anything else is read as a double.
    word = str(value) if hasattr(value, "dtype") else repr(float(value))
    parse(word)  # refuses nan and inf
    return Decimal(word)


def _is_short(value: object) -> bool:
    digits = "".join(map(str, _shortest(value).as_tuple().digits)).strip("0")
    return len(digits) <= (SINGLE_DIGITS if _is_single(value) else DOUBLE_DIGITS)


def guessed(value: Any) -> Spelled:
    """The rule of `POMDP.from_floats`: a short decimal, else a nearby simple fraction, else all digits."""
    value = _scalar(value)
    if not is_float(value) or _is_short(value):
        return spelled(value)
    shortest = _shortest(value)
    largest_denominator, precision = (1_000, 10**6) if _is_single(value) else (100_000, 10**13)
    simple = Fraction(shortest).limit_denominator(largest_denominator)
    is_close = abs(simple - Fraction(shortest)) * precision <= abs(simple)
    return simple if is_close else shortest


def exact(value: Any) -> Fraction:
    """A model's number, or an option, as a `Fraction`."""
    return value if type(value) is Fraction else Fraction(spelled(value))


def literal(value: Any) -> Fraction:
    """A numerical solver's number: a float is taken exactly as it is."""
    if type(value) is Fraction:
        return value
    value = _scalar(value)
    if not is_float(value):
        return exact(value)
    if not hasattr(value, "as_integer_ratio"):
        value = float(value)
    try:
        return Fraction(*value.as_integer_ratio())
    except (ValueError, OverflowError):
        raise InputError(f"{value} is not a finite number") from None


def total(value: object) -> Fraction:
    """A number that we stored, which without a discount may be `inf` or `-inf`."""
    return INFINITY if value == "inf" else -INFINITY if value == "-inf" else exact(value)
