import json
import runpy
from dataclasses import replace
from fractions import Fraction as F

import naive
import pytest
from helpers import ROOT, fractions
from hypothesis import given
from hypothesis import strategies as st

import exactpomdp as ep
from exactpomdp import checker
from exactpomdp.policy import tree
from exactpomdp.solvers.exact import exhaustive, finite
from exactpomdp.testing import strategies


def is_a_real_violation(violation, function=None):
    belief, value, beliefs, values, weights = violation
    assert sum(weights) == 1 and min(weights) > 0
    assert belief == tuple(naive.dot(weights, column) for column in zip(*beliefs))
    assert function is None or (value, *values) == tuple(map(function, (belief, *beliefs)))
    return value > naive.dot(weights, values)


def test_the_tiger_is_confirmed(cli):
    result = cli("check", "--tiger", "--json")
    assert (result.status, result.json["verdict"]) == (0, "pass")
    for fact in ("-1, -45, -45", "1/10, 9/10", "1/52, 17/44, 27/44, 51/52", "24746"):
        assert any(fact in claim for claim in result.json["claims"])


@pytest.mark.parametrize(
    ("model", "why"),
    [
        (ep.examples.tiger("0.8"), "breakpoints of horizon 2"),
        (ep.examples.tiger(discount="0.99"), "breakpoints of horizon 2"),
        (ep.loads(ep.dumps(ep.examples.tiger()).replace("-100", "-90")), "but are -1, -40, -40"),
        (ep.examples.tiger().with_start("tiger-left"), "start[0] is 1, not 1/2"),
        (ep.examples.crying_baby(), "numbers of states"),
    ],
)
def test_an_altered_tiger_fails_and_says_why(model, why):
    assert why in checker.check_tiger(model).failure


def test_the_tiger_fails_if_the_exhaustive_sets_disagree(monkeypatch):
    def lossy(dynamics, previous, geometry):
        stage = exhaustive.backup(dynamics, previous, geometry)
        return replace(stage, numerators=stage.numerators[1:], plans=stage.plans[1:])

    monkeypatch.setitem(finite.BACKUPS, "exhaustive", lossy)
    assert "are different at (tiger-right: 1)" in checker.check_tiger().failure


@pytest.mark.parametrize("model", [ep.examples.tiger(), ep.examples.machine_maintenance()])
def test_an_envelope_is_confirmed_only_if_it_is_the_optimum(model):
    solution = ep.solve(model, 7)
    result = checker.check_envelope(solution)
    assert result.passed
    for piece in result.pieces:
        assert naive.dot(piece.witness, piece.vector) == ep.value(model, horizon=7, belief=piece.witness).value
    last = solution.stage
    short = replace(last, numerators=last.numerators[1:], plans=last.plans[1:])
    assert not checker.check_envelope(replace(solution, stages=(*solution.stages[:-1], short))).passed


@pytest.mark.parametrize("method", ["exhaustive", "incremental"])
def test_edited_vectors_and_labels_are_not_confirmed(tiger, method):
    solution = ep.solve(tiger, 1, method=method)
    assert checker.check_envelope(solution).passed
    raised = replace(solution.stage, numerators=((-100, 10), (5, 5), (10, -100)))
    assert not checker.check_envelope(replace(solution, stages=(solution.stages[0], raised))).passed
    first, second, third = solution.stage.plans
    relabelled = replace(solution.stage, plans=(first, second + first, third))
    result = checker.check_envelope(replace(solution, stages=(solution.stages[0], relabelled)))
    assert not result.passed or result.pieces[1].actions == ("listen",)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(-1, 1)), min_size=1, max_size=6))
def test_breakpoints_with_repeats_match_the_definition(points):
    triples = [(p, q, r) for p in points for q in points for r in points if p[0] <= q[0] <= r[0]]
    convex = all(q[1] * (r[0] - p[0]) <= p[1] * (r[0] - q[0]) + r[1] * (q[0] - p[0]) for p, q, r in triples)
    single_valued = len(set(points)) == len(dict(points))
    assert checker.check_values([F(x, 4) for x, _ in points], [y for _, y in points]).passed == (
        convex and single_valued
    )


def test_values_at_beliefs():
    assert not checker.check_values([0, "1/2", "1/2", 1], [0, 1, 1, 0]).passed
    corners = [[1, 0, 0], [0, 1, 0], [0, 0, 1], ["1/3"] * 3]
    assert checker.check_values(corners, [3, 0, 0, 1]).passed
    broken = checker.check_values(corners, [3, 0, 0, 1 + F(1, 10**40)])
    assert (broken.violation.weights, is_a_real_violation(broken.violation)) == (fractions("1/3 1/3 1/3"), True)
    assert checker.check_values([0.1, 0.2, 0.3], [0.1, 0.2, 0.3]).passed
    assert is_a_real_violation(checker.check_values([0, "1/2", "1/2", 1], [0, -1, 0, 0]).violation)


@given(
    st.lists(st.tuples(strategies.beliefs(3), st.integers(-3, 3)), min_size=1, max_size=7),
    strategies.vector_sets(min_states=3, max_states=3),
)
def test_convex_values_pass_and_every_failure_is_real(points, vectors):
    beliefs, values = zip(*points)
    assert checker.check_values(beliefs, [max(naive.dot(b, v) for v in vectors) for b in beliefs]).passed
    result = checker.check_values(beliefs, values)
    assert result.passed or is_a_real_violation(result.violation)
    centre = tuple(sum(column) / len(beliefs) for column in zip(*beliefs))
    assert not checker.check_values([*beliefs, centre], [*values, F(sum(values), len(values)) + F(1, 10**9)]).passed


@pytest.mark.parametrize(
    ("left", "right", "convex"),
    [([0, 4], [4, 0], True), ([4, 0], [0, 4], False), ([0, 0], [1, 1], False), ([0, 4], [5, 0], False)],
)
def test_pieces_over_two_and_three_states(left, right, convex):
    halves = [[(0, 1, 0), ("1/2", "1/2", 0), (0, 0, 1)], [(1, 0, 0), ("1/2", "1/2", 0), (0, 0, 1)]]
    for pieces in ([((0, "1/2"), left), (("1/2", 1), right)], list(zip(halves, ([*left, 0], [*right, 0])))):
        result = checker.check_pieces(pieces)
        assert result.passed == convex
        assert convex or is_a_real_violation(result.violation, lambda b: naive.dot(b, left if b[0] < b[1] else right))


@pytest.mark.parametrize("pieces", [[], [((0, 0), [1, 1])], [((0, 2), [1, 1])], [((0, 1), [1, 1, 1])], [1]])
def test_bad_pieces(pieces):
    with pytest.raises(ep.InputError):
        checker.check_pieces(pieces)


@pytest.fixture
def proofs(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "proofs")
    return lambda name: runpy.run_path(str(ROOT / "proofs" / f"{name}.py"))


def test_the_committed_certificates_are_proved_and_current(proofs, tmp_path):
    script = proofs("regenerate")
    script["write"](tmp_path)
    committed = sorted(script["FOLDER"].iterdir())
    assert [path.stem for path in committed] == sorted(script["PROBLEMS"], key=lambda name: name + ".json")
    for path in committed:
        assert checker.check(path, script["PROBLEMS"][path.stem][0]).passed
        assert json.loads(path.read_text()) == json.loads((tmp_path / path.name).read_text())


@pytest.mark.parametrize("k", range(3))
def test_the_symbolic_identities_hold_and_can_fail(proofs, monkeypatch, k):
    script = proofs("identities")
    identity = script["IDENTITIES"][k]
    for shape in script["SHAPES"]:
        assert set(identity(script["general_model"](*shape))) == {0}
    right = tree.tree_vector
    monkeypatch.setattr(tree, "tree_vector", lambda model, a, continuations: right(model, a, continuations[::-1]))
    assert set(identity(script["general_model"](2, 2))) != {0}


def test_the_unweighted_rule_of_appendix_a_picks_a_useless_replacement(proofs):
    script = proofs("appendix_a")
    assert (script["value"](script["KEPT"]), script["value"](script["BETTER"])) == (-46, F(3, 4))
    assert script["table"]() == {"hear-left": fractions("44 -11/4 -195/4"), "hear-right": fractions("0 99/2 7/2")}


def test_a_value_that_rests_on_terminal_vectors_says_so(tiger):
    last = ep.checker.check(ep.certificate(ep.solve(tiger, 0, terminal=[999, 999]))).claims[-1]
    assert last == "For the horizon and terminal vectors of claims[0], the optimal value at the start belief is 999."


def test_a_sum_that_is_finite_only_because_rows_leak_says_so():
    leaky = ep.POMDP(
        states=1,
        actions=1,
        observations=1,
        transition=[["0.99999"]],
        observation="uniform",
        reward=1,
        discount=1,
        as_written=True,
    )
    *_, warning, value = ep.checker.check(ep.certificate(ep.solve(leaky))).claims
    assert warning.startswith("The discount is 1") and value.endswith("is 99999.")  # 0.99999 / (1 - 0.99999)
