"""The float filter: each bound of docs/floats.md at its edge, and agreement with the plain path."""

import random
from fractions import Fraction as F
from itertools import pairwise

import naive
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactpomdp as ep
from exactpomdp.geometry import Geometry
from exactpomdp.geometry.contest import Contest
from exactpomdp.geometry.filter import proved
from exactpomdp.geometry.filter.arrays import Filter, to_limbs
from exactpomdp.rational import integers
from exactpomdp.testing import strategies

pytestmark = pytest.mark.usefixtures("always_filter")
U = F(1, 2**53)
# Sums of a few signed powers of two: long runs of borrows, and magnitudes at the edges of digits.
POWERS = st.sampled_from([0, 1, 31, 32, 52, 53, 54, 62, 63, 64, 65, 95, 96, 97, 200, 264, 352, 420, 1100, 1400])
HARD = st.lists(st.tuples(st.sampled_from([-1, 1, 3, -(2**53) + 1]), POWERS), max_size=4).map(
    lambda terms: sum(k << e for k, e in terms)
)


def float_row(x, y):
    row = np.empty(len(x))
    proved.difference(to_limbs([x, y]), 0, 1, row, np.empty(len(x), np.int64))
    return row


@settings(max_examples=400)
@given(st.lists(st.tuples(HARD, HARD), min_size=2, max_size=4))
def test_a_row_has_exact_signs_and_a_small_error(entries):
    base, change = zip(*entries)
    row = list(map(F, float_row(tuple(b + d for b, d in entries), base)))
    assert [(x > 0) - (x < 0) for x in row] == [(d > 0) - (d < 0) for d in change]
    # Some positive factor must bring every true entry within the bound.
    ranges = [
        (abs(x) * (1 - 5 * U) - F(proved.TINY_ENTRY), abs(x) * (1 + 5 * U) + F(proved.TINY_ENTRY), abs(d))
        for x, d in zip(row, change)
        if d
    ]
    assert max((low / d for low, _, d in ranges), default=0) <= min((high / d for _, high, d in ranges), default=1)


@pytest.mark.parametrize("terms", [1, 2, 39, 100_000])
@pytest.mark.parametrize("size", [0.0, 2.0**-300, 1.0, 1e5])
def test_the_sign_test_refuses_the_largest_possible_error(terms, size):
    error = float(F(101, 100) * (terms + 5) * U * F(size) + 2 * terms * F(proved.TINY_ENTRY))
    assert not proved.is_positive(np.nextafter(error, np.inf), size, terms)
    assert proved.is_positive(20 * error, size, terms)


@pytest.mark.parametrize("bits", range(30, 70))
def test_a_mixture_that_misses_by_one_unit_is_never_accepted(bits):
    big = 2**bits + 12345
    weights = np.array([1.0, 1.0])
    for excess, truth in ((1, False), (-1, True)):
        rows = np.array([float_row((big + excess, -big), (0, 0)), float_row((-big, big + excess), (0, 0))])
        accepted = proved.refutes(rows, weights)
        assert accepted <= truth
        assert accepted == truth or bits > 45


def test_bad_weights_refute_nothing():
    rows = np.array([[-1.0, -1.0], [1.0, 1.0]])
    assert proved.refutes(rows, np.array([1.0, 0.0]))
    for weights in ([0.0, 0.0], [0.0, -1.0], [np.nan, 0.0], [np.inf, 0.0], [1e-320, 0.0]):
        assert not proved.refutes(rows, np.array(weights))


@pytest.mark.parametrize("bits", [20, 44, 48, 50, 52, 54, 60, 200])
def test_the_coarse_test_never_clears_a_rival_that_ties_or_leads(bits):
    generator, cleared = random.Random(bits), 0
    for _ in range(150):
        own = tuple(generator.getrandbits(bits) for _ in range(4))
        swing, lead = generator.getrandbits(bits), generator.choice([-1, 0, 1, 2 ** max(bits - 40, 0)])
        rival = (own[0] + swing, own[1] - swing, own[2] - lead, own[3])
        judge = Filter(Contest([(1, 1, 1, -1), own, rival], [range(3)]))
        work = np.empty(3), np.empty(4), np.empty(4, np.int64)
        threat = proved.find_threat(judge.limbs, judge.coarse, 1, 3, 1, np.array([0.3, 0.3, 0.1, 0.3]), *work)
        assert threat == 2 or lead > 0
        cleared += threat == -1
    assert cleared > 10


def same_on_both_paths(vectors):
    rows, _ = integers(vectors)
    fast, plain = Geometry(hulls=False), Geometry(floats=False, hulls=False)
    assert fast.prune(rows) == plain.prune(rows)
    halves = [[part[i] for i in plain.prune(part)] for part in (rows[::2], rows[len(rows) // 2 :])]
    assert fast.cross_sum(halves)[0] == plain.cross_sum(halves)[0]
    assert fast.largest_gap(*halves) == plain.largest_gap(*halves)


@pytest.mark.parametrize("nudge", ["0", "1e-12", "1e-18", "1e-45", "1e-400"])
@pytest.mark.parametrize("scale", [1, 10**330], ids=["1", "1e330"])
@given(data=st.data())
def test_near_ties_and_huge_entries(nudge, scale, data):
    vectors = data.draw(strategies.vector_sets(min_states=2, max_states=5, min_size=3, max_size=14, nudge=nudge))
    same_on_both_paths([[x * scale for x in vector] for vector in vectors])


@given(st.lists(st.tuples(HARD, HARD, HARD), min_size=2, max_size=8))
def test_entries_of_wildly_different_sizes(vectors):
    same_on_both_paths(vectors)


def test_a_set_of_several_blocks():
    # Tangents of a strictly convex function are all useful, and the midpoint of two of them is not.
    points = [(i, j, 24 - i - j) for i in range(25) for j in range(25 - i)]
    tangents = [tuple(2 * (48 * x - naive.dot(p, p)) for x in p) for p in points]
    midpoints = [tuple((x + y) // 2 for x, y in zip(u, v)) for u, v in pairwise(tangents)]
    assert len(tangents) > proved.BLOCK
    assert sorted(Geometry().prune(tangents + midpoints)) == list(range(len(tangents)))


def test_the_filter_settles_clear_cases_and_admits_close_ones():
    big = 10**40
    vectors = [(3 * big, 0, 0), (0, 3 * big, 0), (0, 0, 3 * big)]
    challengers = [(2 * big,) * 3, (big // 2,) * 3, (big + 1,) * 3, (big,) * 3]
    verdicts = Filter(Contest(vectors + challengers, [range(3)])).propose(np.arange(3, 7)[:, None]).verdicts
    assert verdicts.tolist() == [proved.WINS, proved.LOSES, proved.UNSURE, proved.UNSURE]
    assert Geometry().exceeding(challengers, vectors) == [0, 2]


@given(strategies.models(min_states=3, max_states=4, min_actions=2), st.sampled_from(["incremental", "witness"]))
def test_whole_solutions_are_the_same(model, method):
    fast, plain = (ep.solve(model, 3, method=method, floats=floats) for floats in (True, False))
    assert [(stage, stage.plans) for stage in fast.stages] == [(stage, stage.plans) for stage in plain.stages]


@pytest.mark.parametrize("column", [0, 2, 99])
def test_a_search_that_spoils_its_arrays_cannot_cause_a_false_loss(monkeypatch, column):
    def spoil(table, tight, row):
        row[:] = -1.0
        return column

    def propose_weights(table, weights):
        weights[:] = 1.0
        return True

    monkeypatch.setattr(proved.search, "start", spoil)
    monkeypatch.setattr(proved.search, "take_in", spoil)
    monkeypatch.setattr(proved.search, "propose_weights", propose_weights)
    monkeypatch.setattr(proved, "decide", proved.decide.py_func)
    monkeypatch.setattr(proved, "_decide_one", proved._decide_one.py_func)
    arrays = Filter(Contest([(1, 0), (0, 1)], [range(2)]))
    verdicts, _, _ = arrays.propose(np.array([[0]]), np.array([[0.0, 1.0]]))
    assert verdicts.tolist() != [proved.LOSES]
