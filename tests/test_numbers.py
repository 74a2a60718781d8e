import sys
from decimal import Decimal
from fractions import Fraction as F

import numpy as np
import pytest
import sympy

import exactpomdp as ep
from exactpomdp import rational


@pytest.mark.parametrize(
    "given",
    [
        "17/20",
        "0.85",
        " .85 ",
        "85e-2",
        "+17 / 20",
        0.85,
        np.float64(0.85),
        np.float32(0.85),
        Decimal("0.85"),
        sympy.Rational(17, 20),
        F(17, 20),
    ],
)
def test_every_spelling_is_the_same_fraction(given):
    assert rational.exact(given) == F(17, 20)
    assert type(rational.exact(given)) is F


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (1 - 0.85, "from_floats"),
        (1 / 3, "from_floats"),
        (0.1234567890123, "from_floats"),
        (np.float32(1 / 3), "from_floats"),
        (float("nan"), "finite"),
        (float("inf"), "finite"),
        (Decimal("NaN"), "finite"),
        ("1/0", "zero"),
        ("1_000", "not a number"),
        ("\N{ARABIC-INDIC DIGIT THREE}", "not a number"),
        ("0,85", "with a point"),
        ("1e999999999", "limit"),
        ("1e-10001", "limit"),
        pytest.param("1" * 200_001, "limit", id="long"),
        (None, "not a rational"),
        (sympy.sqrt(2), "not a rational"),
    ],
)
def test_unclear_numbers_are_refused(given, cause):
    with pytest.raises(ep.InputError, match=cause):
        rational.exact(given)


def test_twelve_digits_are_a_decimal():
    assert rational.exact(0.123456789012) == F(123456789012, 10**12)


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        (1 / 3, F(1, 3)),
        (1 - 0.85, F(3, 20)),
        (0.1 + 0.2, F(3, 10)),
        (2**0.5, F("1.4142135623730951")),
        (1e-20 / 3, F(repr(1e-20 / 3))),
    ],
)
def test_the_rule_of_from_floats(given, meant):
    assert F(rational.guessed(given)) == meant


def test_a_solvers_float_is_taken_as_it_is():
    assert rational.literal(0.1) == F(3602879701896397, 2**55)


def test_long_numbers_print_and_parse_without_touching_the_limit():
    limit, value = sys.get_int_max_str_digits(), F(-(10**5000) - 1, 3 * 10**4999)
    assert rational.text(value) == "-1" + "0" * 4999 + "1/3" + "0" * 4999
    assert rational.exact(rational.text(value)) == value
    assert rational.pretty(value) == "-1000000...[5001 digits]/30000000...[5000 digits] (-3.333333)"
    assert sys.get_int_max_str_digits() == limit


@pytest.mark.parametrize(
    ("value", "shown"), [(F(68, 25), "68/25"), (F(1, 3**40), "~8.225263e-20"), (F(10**400), "1e+400")]
)
def test_a_rounded_figure_is_marked(value, shown):
    assert rational.brief(value) == shown
