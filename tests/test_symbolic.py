from fractions import Fraction as F

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import exactpomdp as ep

p, g, b = sympy.symbols("p g b")
MODEL = ep.examples.tiger(p, g)
TREE = ep.PolicyTree("listen", {"hear-left": "open-right", "hear-right": "listen"})
SETS = ep.exhaustive(MODEL, horizon=2)
Q_VALUES = ep.symbolic.q_values(MODEL, horizon=3, belief=[b, 1 - b])
GRAPH = ep.examples.counting_controller(MODEL, 2).value()
INSIDE = st.integers(1, 19).map(lambda k: F(k, 20))


def test_closed_forms():
    twice = MODEL.update(MODEL.update(MODEL.start, "listen", "hear-left"), "listen", "hear-left")
    assert sympy.cancel(twice[0] - p**2 / (p**2 + (1 - p) ** 2)) == 0
    assert TREE.vector(MODEL) == (11 * g * p - g - 1, 99 * g * p - 100 * g - 1)
    assert ep.symbolic.crossing([-100, 10], [-1, -1]) == F(1, 10)
    assert ep.PlanGraph(MODEL, [("listen", 0)], start=0).value() == sympy.cancel(-1 / (1 - g))


def test_equal_vectors_are_recognised():
    assert [len(vectors) for vectors in SETS] == [1, 3, 15]
    assert len(ep.exhaustive(ep.examples.tiger(p), horizon=2)[2]) == 13  # undiscounted, opening first ties twice


@settings(max_examples=4)
@given(INSIDE, INSIDE, INSIDE)
def test_substituting_gives_the_numeric_answer(accuracy, discount, left):
    values, numeric = {p: accuracy, g: discount, b: left}, ep.examples.tiger(accuracy, discount)

    def put(*expressions):
        return tuple(F(str(sympy.sympify(x).subs(values))) for x in expressions)

    assert MODEL.substitute({p: accuracy, "g": discount}) == numeric
    assert put(*MODEL.update([b, 1 - b], 0, 1)) == numeric.update([left, 1 - left], 0, 1)
    assert {put(*vector) for vector in SETS[2]} == set(ep.exhaustive(numeric, 2)[2])
    assert put(*Q_VALUES.values()) == tuple(ep.value(numeric, horizon=3, belief=[left, 1 - left]).q_values.values())
    assert put(GRAPH) == (ep.examples.counting_controller(numeric, 2).value(),)


@pytest.mark.parametrize(
    "question",
    [
        lambda: ep.solve(MODEL, 2),
        lambda: ep.solve(MODEL),
        lambda: ep.value(MODEL, horizon=2),
        lambda: ep.prune(SETS[2]),
        lambda: ep.verify(MODEL, [[0, 0]], 1),
        lambda: ep.dumps(MODEL),
        lambda: ep.PlanGraph(MODEL, [("listen", 0)]).value(),
        lambda: ep.solve(ep.examples.tiger(), 1).value([b, 1 - b]),
    ],
)
def test_undecidable_comparisons_say_so(question):
    with pytest.raises(ep.UndecidableError):
        question()


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: ep.examples.tiger(sympy.sqrt(p)), "ratio of polynomials"),
        (lambda: ep.examples.tiger(sympy.sqrt(2) * p), "ratio of polynomials"),
        (lambda: ep.examples.tiger(p * (1 / 3)), "from_floats"),
        (lambda: MODEL.with_start([p, p]), "sums to 2\\*p"),
        (lambda: MODEL.substitute({p: 2}), "outside"),
        (lambda: MODEL.substitute({"q": 1}), "no parameter q"),
        (lambda: ep.symbolic.crossing([p, 1], [p + 1, 2]), "parallel"),
    ],
)
def test_bad_symbolic_input(build, cause):
    with pytest.raises(ep.InputError, match=cause):
        build()
