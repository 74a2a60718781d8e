from fractions import Fraction as F
from itertools import product
from operator import add

import naive
import pytest
from helpers import fractions
from hypothesis import given
from hypothesis import strategies as st

import exactpomdp as ep
from exactpomdp.geometry import Geometry
from exactpomdp.geometry.lp import maximin
from exactpomdp.geometry.pruning import thin
from exactpomdp.rational import integers
from exactpomdp.testing.strategies import vector_sets


def integer_sets(n, most=6):
    return st.lists(st.tuples(*[st.integers(-3, 3)] * n), min_size=1, max_size=most)


@given(st.integers(1, 4).flatmap(integer_sets))
def test_the_lp_finds_the_value_and_both_proofs(rows):
    value, belief, mixture = maximin(rows)
    assert value == naive.maximin(rows)
    assert min(belief) >= 0 < min(mixture.values())
    assert min(naive.dot(row, belief) for row in rows) == value * sum(belief)
    mixed = [sum(w * rows[i][s] for i, w in mixture.items()) for s in range(len(belief))]
    assert max(mixed) == value * sum(mixture.values())
    assert (maximin(rows, sign_only=True).value > 0) == (value > 0)


def test_the_lp_ends_on_a_wholly_degenerate_program():
    rows = [row for row in product((-1, 0, 1), repeat=6) if sum(row) == 0]
    assert maximin(rows).value == 0  # the uniform belief makes every row 0, and a row's negative is also a row


def test_a_vector_dominated_only_jointly():
    pruning = ep.prune([[3, 0, 0], [0, 3, 0], [0, 0, 3], [1, 1, 1], [0, 3, 0]])
    assert (pruning.kept, pruning.dropped) == ((2, 1, 0), (3, 4))
    assert pruning.mixture(3) == {0: F(1, 3), 1: F(1, 3), 2: F(1, 3)}
    assert pruning.mixture(4) == {1: 1}


@given(vector_sets(max_states=3, max_size=7))
def test_pruning_matches_the_naive_twin_and_gives_reasons(vectors):
    pruning = ep.prune(vectors, floats=False)
    assert list(pruning.vectors) == naive.prune(vectors)
    for i in pruning.kept:
        b = pruning.witness(i)
        assert sum(b) == 1
        assert all(naive.dot(b, vectors[i]) > naive.dot(b, vectors[j]) for j in pruning.kept if j != i)
    for i in pruning.dropped:
        weights = pruning.mixture(i)
        assert sum(weights.values()) == 1 and set(weights) <= set(pruning.kept)
        assert all(sum(w * vectors[j][s] for j, w in weights.items()) >= x for s, x in enumerate(vectors[i]))


@given(st.integers(1, 3).flatmap(lambda n: st.lists(integer_sets(n), min_size=1, max_size=3)), st.booleans())
def test_a_cross_sum_is_the_pruned_set_of_all_sums(sets, hulls):
    geometry = Geometry(floats=False, hulls=hulls)
    sets = [naive.prune(vectors)[::-1] for vectors in sets]
    found = [tuple(map(sum, zip(*map(list.__getitem__, sets, choice)))) for choice in geometry.cross_sum(sets)[0]]
    every = [(0,) * len(sets[0][0])]
    for vectors in sets:
        every = [tuple(map(add, x, y)) for x in every for y in vectors]
    assert sorted(found) == [every[i] for i in Geometry(floats=False, hulls=False).prune(every)]


@given(st.integers(1, 3).flatmap(lambda n: st.tuples(integer_sets(n), integer_sets(n))))
def test_the_largest_gap_matches_the_naive_twin(sets):
    upper, lower = sets
    amount, belief, index = ep.largest_gap(upper, lower)
    assert amount == naive.gap(upper, lower)
    assert naive.dot(belief, upper[index]) - max(naive.dot(belief, v) for v in lower) == amount


@given(vector_sets(min_states=2, max_states=2, max_size=25, nudge="1e-50"))
def test_the_hull_agrees_with_the_lp(vectors):
    rows, _ = integers(vectors)
    assert Geometry().prune(rows) == Geometry(floats=False, hulls=False).prune(rows)


@pytest.mark.parametrize("slack", [1, 10, 400])
def test_thinning_stays_within_its_slack(slack):
    tangents = [(-(k**2), -((60 - k) ** 2)) for k in range(61)]
    kept = [tangents[i] for i in thin(tangents, slack, Geometry())]
    assert len(kept) < len(tangents)
    assert ep.largest_gap(tangents, kept).amount <= slack


@pytest.mark.parametrize("vectors", [[], [[]], [[1, 2], [1]], [1, 2], "12", [[float("inf")]], None])
def test_bad_vectors(vectors):
    with pytest.raises(ep.InputError):
        ep.prune(vectors)


def test_a_gap_can_be_negative():
    assert ep.largest_gap([[0, 0]], [[1, 3], [3, 1]])[:2] == (-2, fractions("1/2 1/2"))
