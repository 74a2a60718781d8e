"""Whatever the search hands over, what passes `proved.py` is true. Each of its guards can fail."""

import random
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction as F
from functools import cache

import numpy as np
import pytest
from test_bounds import TIGER, TIGER_VALUES, assert_proved, found_by, parts_of, result_of, stepped

import exactpomdp as ep
from exactpomdp.errors import UnprovedError
from exactpomdp.solvers.point_based import proved
from exactpomdp.solvers.point_based.arrays import Entries
from exactpomdp.solvers.point_based.findings import Findings, LowerFinding, UpperFinding
from exactpomdp.solvers.point_based.layout import lay_out
from exactpomdp.solvers.point_based.loading import Hint
from exactpomdp.solvers.point_based.search import Search
from exactpomdp.values.sheets import Sheet
from exactpomdp.values.vectors import VectorSet


@cache
def proposal(horizon):
    search = stepped(TIGER, horizon, rounds=4)
    nothing = np.empty(0, np.int64)
    return search, *search.lower.graph(nothing, nothing), *search.upper.point_set(search._width)


def through_the_gate(horizon, graph=None, points=None, corners=None):
    search, own_graph, first_nodes, own_points, first_points = proposal(horizon)
    policy = proved.prove_policy(search.problem, graph or own_graph)
    bounds = proved.prove_points(search.problem, corners or search.corners, points or own_points)
    findings = Findings(
        LowerFinding.of(policy, first_nodes.tolist(), ()), UpperFinding.of(bounds, first_points.tolist(), ())
    )
    return result_of(TIGER, horizon, (findings.policy_proof([0]), findings.point_proof([0])))


def corrupted(array, draw):
    array = array.copy()
    flat = array.reshape(-1)
    chosen = draw.choice([slice(None), draw.randrange(len(flat)), slice(draw.randrange(len(flat)), None)])
    if array.dtype == bool:
        flat[chosen] = ~flat[chosen]
    elif array.dtype == np.int64:
        flat[chosen] = draw.choice([0, 1, -1, 2**62, flat[chosen] + 1, flat[chosen] - 1, draw.choice(flat)])
    else:
        old = flat[chosen]
        flat[chosen] = draw.choice(
            [0, 1, -1, 2 * old, -old, old + 2**-30, old - 2**-30, np.nan, np.inf, -np.inf, 1e300]
        )
    return array


def with_corrupted(record, field, draw):
    name, _, part = field.partition(".")
    old = getattr(record, name)
    return record._replace(**{name: with_corrupted(old, part, draw) if part else corrupted(old, draw)})


GRAPH_FIELDS = ["group", "action", "is_stated", "links", "values"]
POINT_FIELDS = ["group", "length", "weights.index", "weights.weight", "q", "is_backed_up"]
POINT_FIELDS += ["first_share", "share_count", "shares.index", "shares.weight"]


@pytest.mark.parametrize("horizon", [None, 3])
@pytest.mark.parametrize(
    ("side", "field"), [("graph", field) for field in GRAPH_FIELDS] + [("points", field) for field in POINT_FIELDS]
)
def test_a_corrupted_proposal_is_refused_or_true(horizon, side, field):
    _, graph, _, points, _ = proposal(horizon)
    draw = random.Random(field)
    for _ in range(8):
        spoiled = with_corrupted(graph if side == "graph" else points, field, draw)
        with suppress(UnprovedError):
            assert_proved(through_the_gate(horizon, **{side: spoiled}), TIGER_VALUES[horizon])


@pytest.mark.parametrize("horizon", [None, 3])
@pytest.mark.parametrize("lie", [2**-45, 2**-20, 1, 1000])
def test_values_that_promise_too_much_are_moved_back(horizon, lie):
    _, graph, _, points, _ = proposal(horizon)
    result = through_the_gate(horizon, graph._replace(values=graph.values + lie), points._replace(q=points.q - lie))
    assert_proved(result, TIGER_VALUES[horizon])


@pytest.mark.parametrize(("ceiling", "floor"), [(0, 0), (-50, 50), (50, -50), (-1, -2)])
def test_a_wrong_guess_at_the_corners_is_corrected(ceiling, floor):
    problem = proposal(None)[0].problem
    corners = proved.prove_corners(problem, np.full((2, 3), float(ceiling)), np.full(2, float(floor)))
    assert_proved(through_the_gate(None, corners=corners), TIGER_VALUES[None])


@pytest.mark.parametrize("junk", [np.nan, np.inf, -np.inf, 1e300])
def test_a_search_that_is_ruined_keeps_its_earlier_bounds(junk):
    search = stepped(TIGER, None)
    before = search.findings.total
    graph, points = search.lower.graph, search.upper.point_set

    def ruined(method, field):
        def propose(*arguments):
            record, first = method(*arguments)
            return record._replace(**{field: np.full_like(getattr(record, field), junk)}), first

        return propose

    search.lower.graph, search.upper.point_set = ruined(graph, "values"), ruined(points, "q")
    assert search._prove(search.findings).total == before


@pytest.mark.parametrize("horizon", [None, 3])
def test_what_is_proved_does_not_change_with_the_search(horizon):
    search = stepped(TIGER, horizon)
    before = ep.certificate(found_by(search, TIGER))
    pool, points = search.lower.pool, search.upper.points
    tables = pool.nodes, pool.notes, pool.links, pool.cells, points.beliefs, points.rules, points.notes
    for table in *tables, points.edges, points.weights, points.shares:
        for column in table.rows:
            column[:] = 1
    assert ep.certificate(found_by(search, TIGER)) == before


@pytest.mark.parametrize("horizon", [None, 3])
def test_a_lying_hint_proves_nothing_false(horizon):
    policy, points = through_the_gate(horizon).evidence
    nodes = [node._replace(vector=[x + 100 * policy.unit for x in node.vector]) for node in policy.nodes]
    lowered = [point._replace(q=[-abs(q) for q in point.q]) for point in points.points]
    hints = [Hint(policy=replace(policy, nodes=nodes, value=F(100)), points=replace(points, points=lowered))]
    hints.append(Hint(sheets=[Sheet((0, 1), VectorSet.of([(F(10**500), F(100)), (F(100), F(-(10**500)))]))]))
    for hint in hints:
        search = Search(TIGER.dynamics, horizon, parts_of(TIGER))
        search.take(hint)
        assert_proved(found_by(search, TIGER), TIGER_VALUES[horizon])


# Each guard, on the least proposals that there are. Tiger has one region, and two branches for each action.

FOREVER, TWO_STEPS = (lay_out(TIGER.dynamics, horizon, parts_of(TIGER)) for horizon in (None, 2))


def ints(*numbers):
    return np.array(numbers, np.int64)


LOOP = proved.Graph(ints(0), ints(0), np.array([True]), ints(0, 0), np.zeros(2))
CHAIN = proved.Graph(ints(1, 2), ints(0, 0), np.array([False, False]), ints(0, 0), np.zeros(4))


@pytest.mark.parametrize(
    ("problem", "graph", "changes", "message"),
    [
        (FOREVER, LOOP, {"values": np.zeros(2, np.float32)}, "types"),
        (FOREVER, LOOP, {"is_stated": ints(1)}, "types"),
        (FOREVER, LOOP, {"action": ints(0, 0)}, "nodes"),
        (FOREVER, LOOP, {"group": ints(1)}, "groups"),
        (TWO_STEPS, CHAIN, {"group": ints(0, 2)}, "groups"),
        (FOREVER, LOOP, {"action": ints(3)}, "actions"),
        (FOREVER, LOOP, {"action": ints(-1)}, "actions"),
        (FOREVER, LOOP, {"links": ints(0)}, "lengths"),
        (FOREVER, LOOP, {"values": np.zeros(3)}, "lengths"),
        (FOREVER, LOOP, {"links": ints(0, 1)}, "links"),
        (FOREVER, LOOP, {"links": ints(-1, 0)}, "links"),
        (TWO_STEPS, CHAIN, {"links": ints(0, 1)}, "a link leads to another group"),
        (FOREVER, LOOP, {"is_stated": np.array([False])}, "a cycle has no stated values"),
        (TWO_STEPS, CHAIN, {"is_stated": np.array([True, False])}, "a cycle has no stated values"),
        (FOREVER, LOOP, {"values": np.array([0, np.nan])}, "a value is too large"),
        (FOREVER, LOOP, {"values": np.array([-(2.0**101), 0])}, "a value is too large"),
    ],
)
def test_guards_of_the_policy(problem, graph, changes, message):
    proved.prove_policy(problem, graph)
    with pytest.raises(UnprovedError, match=f": {message}$"):
        proved.prove_policy(problem, graph._replace(**changes))


def by_edge(*numbers):
    return np.repeat(ints(*numbers)[:, np.newaxis], 3, axis=1)


# A point at each level. The second is backed up for one action, with a quarter of the first after each observation.
POINTS = proved.PointSet(
    group=ints(1, 2),
    length=ints(2, 2),
    weights=Entries(ints(0, 1, 0, 1), np.full(4, 0.5)),
    q=np.zeros((2, 3)),
    is_backed_up=np.array([[False, False, False], [True, False, False]]),
    first_share=by_edge(0, 0, 0, 0),
    share_count=by_edge(0, 0, 1, 1),
    shares=Entries(ints(0), np.array([0.25])),
    share_bits=2,
)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"q": np.zeros((2, 3), np.float32)}, "types"),
        ({"shares": Entries(ints(0), np.array([0.25], np.float32))}, "types"),
        ({"q": np.zeros((2, 2))}, "points"),
        ({"group": ints(0, 2)}, "groups"),
        ({"group": ints(1, 3)}, "groups"),
        ({"length": ints(0, 2)}, "lengths"),
        ({"length": ints(1, 2)}, "lengths"),
        ({"weights": Entries(ints(0, 0, 0, 1), np.full(4, 0.5))}, "places"),
        ({"weights": Entries(ints(0, 1, -1, 1), np.full(4, 0.5))}, "places"),
        ({"weights": Entries(ints(0, 2, 0, 1), np.full(4, 0.5))}, "places"),
        *[({"weights": Entries(ints(0, 1, 0, 1), np.full(4, w))}, "weights") for w in (0.0, 3.0, 0.1, np.nan)],
        ({"first_share": by_edge(0, 0, 0)}, "edges"),
        ({"share_count": by_edge(0, 0, 1, 2000)}, "a mixture is too long"),
        ({"first_share": by_edge(0, 0, 0, 1)}, "spans"),
        ({"first_share": by_edge(0, 0, -1, 0)}, "spans"),
        *[({"shares": Entries(ints(k), np.array([0.25]))}, "a mixture's points") for k in (-1, 2)],
        ({"share_bits": 53}, "shares"),
        *[({"shares": Entries(ints(0), np.array([x]))}, "shares") for x in (-0.25, 2048.0, 0.125, np.nan)],
        ({"shares": Entries(ints(1), np.array([0.25]))}, "a mixture names a point of another group.*"),
        ({"share_count": by_edge(1, 0, 1, 1)}, ".*or its own point"),
    ],
)
def test_guards_of_the_points(changes, message):
    corners = proved.finite_corners(TWO_STEPS)
    proved.prove_points(TWO_STEPS, corners, POINTS)
    with pytest.raises(UnprovedError, match=f": {message}$"):
        proved.prove_points(TWO_STEPS, corners, POINTS._replace(**changes))


def test_a_finite_horizon_works_out_each_q_for_itself():
    corners = proved.finite_corners(TWO_STEPS)
    plain = proved.prove_points(TWO_STEPS, corners, POINTS).points.q
    spoiled = proved.prove_points(TWO_STEPS, corners, POINTS._replace(q=np.full((2, 3), np.inf))).points.q
    assert plain.tolist() == spoiled.tolist()


def test_guards_of_the_first_nodes_and_points():
    policy = proved.prove_policy(TWO_STEPS, CHAIN)
    points = proved.prove_points(TWO_STEPS, proved.finite_corners(TWO_STEPS), POINTS)
    for finding, proof in (LowerFinding, policy), (UpperFinding, points):
        finding.of(proof, [1], ())
        for wrong in -1, 0, 2:
            with pytest.raises(UnprovedError, match="a first"):
                finding.of(proof, [wrong], ())
        with pytest.raises(ValueError, match="shorter"):  # or a root would be left out of the sum
            finding.of(proof, [], ())


def test_guards_against_values_that_grow_without_end():
    with pytest.raises(UnprovedError, match="corners"):
        proved.prove_corners(FOREVER, np.zeros((2, 2)), np.zeros(2))
    with pytest.raises(UnprovedError, match="too close to 1"):
        proved.settled(FOREVER, lambda x: x + 1, np.zeros(1))
    swollen = replace(TWO_STEPS, layout=TWO_STEPS.layout._replace(weight=TWO_STEPS.layout.weight * 2.0**200))
    with pytest.raises(UnprovedError, match="corners"):
        proved.finite_corners(swollen)
    with pytest.raises(UnprovedError, match="too large"):
        proved.prove_policy(swollen, CHAIN)


def test_one_huge_entry_that_misses_by_rounding_moves_no_other():
    needed = np.array([-(2.0**40) + 1, 1.0])
    assert proved.settled(FOREVER, lambda x: needed, np.array([-(2.0**40), 1.0]))[1] == 1
