"""The kernel's work follows the nonzero entries."""

import tracemalloc
from fractions import Fraction as F

import pytest
from kernel_helpers import (
    by_hand,
    finite_optimum,
    minimal,
    only,
    still_model,
    valid,
    valid_text,
)

import exactpomdp as ep
from exactpomdp.checker import check, kernel
from exactpomdp.provers import claims


def revealed(size):
    """Horizon 2 of a model in which nothing moves, the state is seen, and action a earns 1 in state a."""

    def vector(first, second):
        return [first, second] + [0] * (size - 2)

    model = still_model([vector(1, 0), vector(0, 1)], "9/10")
    model |= {"observations": model["states"], "O": model["T"]}
    pairs = [[None]] * size
    best = [0, 1] + [0] * (size - 2)  # the best first-stage vector after each observation
    projections = [[None, only(0)] if i == 0 else [only(0), None] for i in best]
    first = {
        "plans": [[a, [0] * size] for a in range(2)],
        "cover": [{"projections": [[None]] * size, "pairs": pairs, "sums": [only(a)]} for a in range(2)],
    }
    second = {
        "plans": [[a, best] for a in range(2)],
        "cover": [{"projections": projections, "pairs": pairs, "sums": [only(a)]} for a in range(2)],
    }
    return by_hand(model, finite_optimum([vector(F(19, 10), F(9, 10)), vector(F(9, 10), F(19, 10))], [first, second]))


def test_four_thousand_states_and_observations_need_no_square_table():
    certificate = revealed(4000)
    tracemalloc.start()
    verdict = check(certificate)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert verdict.claims[-1] == f"The optimal value at the start belief is {F(28, 10) / 4000}."
    assert peak < 4000 * 4000 * 2  # a table of that shape takes eight bytes a cell


def many_products():
    """All 1,500 states lead to the first, where each of 1,500 observations can be seen."""
    model = still_model([[0] * 1500]) | {"observations": ["o"] * 1500, "T": [[[[0, "1"]]] * 1500]}
    model["O"][0][0] = [[o, "1/1500"] for o in range(1500)]
    return by_hand(model, minimal([[0] * 1500], [[1] * 1500]))


def test_too_many_products_are_refused_before_they_are_formed():
    with pytest.raises(ep.FormatError, match="products of T and O are past the limit of 2,000,000"):
        check(many_products())


def test_a_file_past_the_limit_on_bytes_is_refused(tmp_path, monkeypatch, capfd):
    (tmp_path / "c.json").write_text(valid_text("finite"))
    monkeypatch.setattr(kernel, "MAX_BYTES", 100)
    assert kernel.main([str(tmp_path / "c.json")]) == 2
    assert "past the limit" in capfd.readouterr().err


def test_the_prover_and_the_kernel_have_the_same_constants():
    for name in "FORMAT", "VERSION", "MAX_PRODUCTS":
        assert getattr(claims, name) == getattr(kernel, name)


def test_the_prover_and_the_kernel_count_the_same_products(tiger, monkeypatch):
    certificate = valid("finite")
    products = 2 * 2 + 2 * (4 * 2)  # listening has 2 transitions and each door 4; each has 2 observations
    for module in claims, kernel:
        monkeypatch.setattr(module, "MAX_PRODUCTS", products)
    claims.check_size(tiger)
    assert check(certificate).passed
    for module in claims, kernel:
        monkeypatch.setattr(module, "MAX_PRODUCTS", products - 1)
    with pytest.raises(ep.LimitError, match="limit of 19"):
        ep.certificate(ep.solve(tiger, 1))
    with pytest.raises(ep.FormatError, match="limit of 19"):
        check(certificate)
