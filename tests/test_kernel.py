"""The checker's kernel. Rejection is tested harder than acceptance."""

import ast
import json
import re
import sys
from fractions import Fraction as F
from functools import cache, reduce
from operator import getitem
from pathlib import Path

import naive
import pytest
from helpers import run_kernel
from hypothesis import given, settings
from hypothesis import strategies as st

import exactpomdp as ep
from exactpomdp.checker import check, kernel
from exactpomdp.testing import cases, strategies

SUITE = {case.model_name: case.model for case in cases()}
PROBLEMS = {
    "two states": lambda: ep.solve(ep.examples.tiger(), 3),
    "three states": lambda: ep.solve(SUITE["square"], 3),
    "two states, optimal": lambda: ep.solve(ep.examples.tiger(discount="3/4")),
    "three states, optimal": lambda: ep.solve(SUITE["patience"]),
    "two states, bounded": lambda: ep.solve(ep.examples.two_state_world("1/2"), epsilon="1/100"),
}


@cache
def _text(name):
    return json.dumps(ep.certificate(PROBLEMS[name](), floats=False))


def fresh(name):
    return json.loads(_text(name))


def paths(item, path=()):
    yield path
    children = item.items() if isinstance(item, dict) else enumerate(item) if isinstance(item, list) else ()
    for key, child in children:
        yield from paths(child, (*path, key))


def matching(certificate, pattern):
    """The paths that fit a pattern such as "proof * plans *", and hold something."""
    words = pattern.split()
    for path in paths(certificate):
        fits = len(path) == len(words) and all(word in ("*", str(key)) for word, key in zip(words, path))
        if fits and reduce(getitem, path, certificate) is not None:
            yield path


def shifted(amount):
    return lambda word: str(F(word) + F(amount))


DROP = object()
FINITE, INFINITE = ("two states", "three states"), ("two states, optimal", "three states, optimal")
GENERAL = ("three states",)
COVER = "proof * cover *"
SPOILS = [
    # Rule 1, and a changed model
    (PROBLEMS, "model T * * *", shifted("1/7"), "model"),
    (PROBLEMS, "model O * * *", lambda word: "-1", "negative"),
    (PROBLEMS, "model start *", DROP, "list of"),
    (PROBLEMS, "model discount", lambda word: "2", "outside"),
    (FINITE + INFINITE, "model discount", shifted("-1/100"), ""),
    (FINITE + INFINITE, "model r * *", shifted(1), ""),
    (INFINITE, "model discount", lambda word: "1", "not below 1"),
    # Rule 2
    (FINITE, "proof * plans * 0", lambda a: -1, "index"),
    (FINITE, "proof * plans * 1 *", lambda i: -1, "index"),
    (FINITE, "proof * plans * 1 *", lambda i: 99, "index"),
    (FINITE, "proof * plans * 1 *", lambda i: True, "index"),
    (FINITE, "proof * plans * 1 *", DROP, "list of"),
    (FINITE, "proof * plans * 0", lambda a: (a + 1) % 3, ""),
    (FINITE, "proof * plans *", DROP, ""),
    (FINITE, "proof * plans", lambda plans: [], "not empty"),
    # Rule 3
    (GENERAL, "proof * witnesses *", lambda b: ["0"] * 3, "all zero"),
    (GENERAL, "proof * witnesses * *", lambda w: "-1", "negative"),
    (GENERAL, "proof * witnesses *", DROP, "list of"),
    (GENERAL, "proof 3 witnesses", lambda beliefs: beliefs[::-1], "strictly best"),
    (INFINITE[1:], "proof witnesses", lambda beliefs: beliefs[::-1], "strictly best"),
    # Rule 4
    *(
        (GENERAL, f"{COVER} {place} {part}", change, cause)
        for place in ("sums *", "projections * *")
        for part, change, cause in [
            ("1 *", lambda w: "-1", "negative"),
            ("1 *", lambda w: "1/2", "not whole"),
            ("1", lambda ws: ["0"] * len(ws), "all zero"),
            ("1", lambda ws: [], "not empty"),
            ("0 *", lambda j: -1, "index"),
            ("0 *", DROP, "list of"),
        ]
    ),
    # Rule 5
    (GENERAL, f"{COVER} pairs * * 1 *", lambda w: "-1", "negative"),
    (GENERAL, f"{COVER} pairs * * 1", lambda ws: ["0"] * len(ws), "all zero"),
    (GENERAL, f"{COVER} pairs * * 0 * 0", lambda o: -1, "index"),
    (GENERAL, f"{COVER} pairs * * 0 * 1", lambda j: -1, "index"),
    (GENERAL, f"{COVER} pairs * *", lambda conflict: [conflict[0][:1], ["1"]], "positive somewhere"),
    # Rule 6
    (GENERAL, COVER, DROP, "list of"),
    (GENERAL, f"{COVER} sums *", DROP, "list of"),
    (GENERAL, f"{COVER} sums *", lambda mixture: None, "list of"),
    (GENERAL, f"{COVER} pairs *", DROP, "list of"),
    (GENERAL, f"{COVER} pairs * *", lambda conflict: None, "list of"),
    (GENERAL, f"{COVER} projections *", DROP, "list of"),
    (GENERAL, f"{COVER} projections *", lambda reasons: [[[0], ["1"]]] * len(reasons), "absent"),
    # Rule 7
    (FINITE[:1], "proof * plans", lambda plans: plans[::-1], "does not cross"),
    (FINITE[:1], "proof * plans", lambda plans: plans + plans[-1:], "does not cross"),
    # Rule 8
    (FINITE[:1], COVER, DROP, "list of"),
    (FINITE[:1], f"{COVER} *", DROP, "list of"),
    (FINITE[:1], f"{COVER} * *", lambda i: -1, "index"),
    (FINITE[:1], "proof 3 cover * 0 *", lambda i: (i + 2) % 5, "not the best"),
    # Rules 9 and 10, and a changed claim
    (PROBLEMS, "claim value", shifted("1e-40"), "claim.value"),
    (PROBLEMS, "claim vectors * *", shifted("1e-40"), "claim.vectors"),
    (PROBLEMS, "claim vectors * *", shifted("-1e-40"), "claim.vectors"),
    (PROBLEMS, "claim vectors *", DROP, ""),
    (PROBLEMS, "claim vectors", lambda vectors: [], "not empty"),
    (PROBLEMS, "claim *", DROP, "fields"),
    (FINITE, "claim horizon", lambda h: h + 1, "list of"),
    (FINITE, "claim horizon", lambda h: -1, "index"),
    (FINITE, "claim terminal * *", shifted(1), ""),
    (FINITE, "claim terminal", lambda vectors: [], "not empty"),
    (FINITE, "proof *", DROP, "list of"),
    # Rule 11
    (INFINITE, "proof nodes * *", shifted(1), "no node's vector"),
    (INFINITE, "proof nodes *", DROP, ""),
    (INFINITE, "proof plans *", DROP, "list of"),
    (INFINITE, "proof plans * 0", lambda a: int(not a), ""),
    (INFINITE, "proof plans * 1 *", lambda n: -1, "index"),
    (INFINITE, "claim width", lambda w: "-1", "negative"),
    (["two states, bounded"], "claim width", lambda w: "0", "rises above"),
    (["two states, bounded"], "claim width", lambda w: str(F(w) * F(9, 10)), "rises above"),
]


def spoil(certificate, path, change):
    parent = reduce(getitem, path[:-1], certificate)
    if change is DROP:
        del parent[path[-1]]
    else:
        parent[path[-1]] = change(parent[path[-1]])
    return certificate


def thirds(items):
    return [items[0], items[len(items) // 2], items[-1]]


@pytest.mark.parametrize("name", PROBLEMS)
def test_valid_certificates_pass_the_kernel_alone(name, tmp_path):
    (tmp_path / "c.json").write_text(_text(name))
    result = run_kernel(tmp_path / "c.json", "--print-model")
    assert (result.returncode, result.stdout.splitlines()[0]) == (0, "PROVED.")
    assert "\ndiscount: " in result.stdout
    assert ("lies between" in result.stdout) == ("bounded" in name)


@pytest.mark.parametrize(
    ("name", "pattern", "change", "cause"),
    [(name, *rest) for names, *rest in SPOILS for name in names],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_rule_rejects_at_its_first_middle_and_last_index(name, pattern, change, cause):
    for path in thirds(list(matching(fresh(name), pattern))):
        verdict = check(spoil(fresh(name), path, change))
        assert not verdict.passed, path
        assert cause in verdict.failure, path


def one_step(rewards, plans, witnesses, cover):
    """A hand-made certificate for one step of a model in which nothing moves or is seen."""
    size = len(rewards[0])
    model = ep.POMDP(
        states=size,
        actions=len(rewards),
        observations=1,
        transition="identity",
        observation="uniform",
        reward=rewards,
        discount=1,
    )
    certificate = ep.certificate(ep.solve(model, 1))
    vectors = [rewards[a] for a in plans]
    certificate["claim"] |= {
        "vectors": [list(map(str, v)) for v in vectors],
        "value": str(F(max(map(sum, vectors)), size)),
    }
    certificate["proof"][1] = {"plans": [[a, [0]] for a in plans], "witnesses": witnesses, "cover": cover}
    return check(certificate)


def covers(*mixtures):
    return [{"projections": [[None]], "pairs": [[None]], "sums": [mixture]} for mixture in mixtures]


@pytest.mark.parametrize("state", range(3))
def test_a_well_formed_proof_of_a_false_envelope_is_rejected(state):
    corners = [[3, 0, 0], [0, 3, 0], [0, 0, 3]]
    witnesses = [[str(x) for x in corner] for corner in corners]
    cover = covers([[0], ["1"]], [[1], ["1"]], [[2], ["1"]], [[0, 1, 2], ["1", "1", "1"]])
    assert one_step([*corners, [1, 1, 1]], [0, 1, 2], witnesses, cover).passed
    hedge = [1 + F(s == state, 10**50) for s in range(3)]
    assert "mixture is below" in one_step([*corners, hedge], [0, 1, 2], witnesses, cover).failure
    assert "strictly best" in one_step([*corners, [1, 1, 1]], [0, 1, 2, 3], [*witnesses, ["1"] * 3], cover).failure


def test_a_well_formed_two_state_proof_of_a_false_envelope_is_rejected():
    def ends(count):
        return [[[0]] * 3] * count

    assert one_step([[0, 2], [1, 1], [2, 0]], [0, 2], None, ends(3)).passed
    assert "interval is empty" in one_step([[0, 2], [1, 1], [2, 0]], [0, 1, 2], None, ends(4)).failure
    for rewards, end in (
        ([[0, 2], [-9, 3], [2, 0]], 0),
        ([[0, 2], [1, 1 + F(1, 10**50)], [2, 0]], 1),
        ([[0, 2], [3, -9], [2, 0]], 2),
    ):
        assert f"end {end}: action 1 rises" in one_step(rewards, [0, 2], None, ends(3)).failure


def test_a_choice_cannot_be_refuted_by_itself_or_by_its_copy():
    certificate = fresh("three states")
    certificate["proof"][1]["cover"][0]["pairs"][0] = [[[[0, 0]], ["1"]]]
    assert "against itself" in check(certificate).failure
    certificate = fresh("three states, optimal")  # its first action sends every state to one state
    certificate["proof"]["cover"][0]["projections"][1] = [None] * len(certificate["claim"]["vectors"])
    assert "repeated" in check(certificate).failure


def test_inflated_infinite_values_are_rejected():
    certificate = fresh("two states, optimal")
    for pattern in ("claim vectors * *", "proof nodes * *", "claim value"):
        for path in list(matching(certificate, pattern)):
            spoil(certificate, path, shifted("1e-30"))
    assert "exceeds what its plan earns" in check(certificate).failure


def is_true(certificate):
    """Whether an accepted claim holds, by the definition of the exhaustive backup."""
    given, claim = certificate["model"], certificate["claim"]
    sizes = {key: len(given[key]) for key in ("states", "actions", "observations")}
    model = ep.POMDP(
        **sizes, transition=given["T"], observation=given["O"], reward=given["r"], discount=given["discount"]
    )
    vectors = sorted(tuple(map(F, vector)) for vector in claim["vectors"])
    if F(claim["value"]) != max(naive.dot(map(F, given["start"]), vector) for vector in vectors):
        return False
    if claim["horizon"] is None:
        lower, width = ep.solve(model, epsilon="1e-9"), F(claim["width"])
        below, above = ep.largest_gap(lower.vectors, vectors).amount, ep.largest_gap(vectors, lower.vectors).amount
        return below <= width and above <= lower.width
    terminal = [tuple(map(F, vector)) for vector in claim["terminal"]]
    return list(ep.prune(naive.trees(model, claim["horizon"], terminal)[-1]).vectors) == vectors


@settings(max_examples=120)
@given(
    strategies.models(min_states=2, min_actions=2, max_observations=2, discounts=["1/2"]),
    st.sampled_from([2, 1, None]),
    st.randoms(use_true_random=True),
)
def test_whatever_is_accepted_is_true(model, horizon, generator):
    text = json.dumps(ep.certificate(ep.solve(model, horizon, epsilon="1/10")))
    assert check(json.loads(text), model).passed
    for _ in range(25):
        certificate = json.loads(text)
        for _ in range(generator.choice([1, 1, 2])):
            part = generator.choice(["claim", "proof", "model"])
            path = generator.choice(list(paths(certificate[part], (part,)))[1:] or [(part,)])
            old = reduce(getitem, path, certificate)
            changes = [DROP, lambda x: None]
            if isinstance(old, list):
                changes += [lambda x: x[::-1], lambda x: x + x[:1]] * 2
            elif isinstance(old, int):
                changes += [lambda x: x + 1, lambda x: x - 1] * 3
            elif isinstance(old, str) and old[-1].isdigit() and not old[0].isalpha():
                changes += [shifted(1), shifted(-1), shifted("1/1000"), lambda x: "0"] * 2
            spoil(certificate, path, generator.choice(changes))
        assert not check(certificate).passed or is_true(certificate)


@pytest.mark.parametrize(
    "word",
    ["1.0", "+1", "01", "-0", "1/0", "1/-2", " 1", "1\n", "1e3", "1_0", "\N{ARABIC-INDIC DIGIT ONE}", "", 1, None],
)
def test_the_grammar_of_numbers_is_strict(word):
    assert "expected a number" in check(spoil(fresh("two states"), ("model", "discount"), lambda old: word)).failure


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: "[" * 100_000, "not JSON"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "version is unknown"),
        (lambda text: text.replace('"version": 1', '"version": true'), "version is unknown"),
        (lambda text: text.replace('"version": 1', '"version": 1, "version": 1'), "repeats a key"),
        (lambda text: text.replace('"horizon": 3', '"horizon": 3.0'), "not an index"),
        (lambda text: text.replace('"horizon": 3', '"horizon": ' + "9" * 10**6), "not an index"),
        (lambda text: text.replace('"68/25"', '"' + "9" * 10**7 + '"'), "limit"),
        (lambda text: text.replace('"states": [', '"states": [' + '"s", ' * 600), "limit"),
        (lambda text: re.sub(r'"-?100?"', lambda match: f'"1/{match.start()}{"7" * 150_000}1"', text), "denominator"),
        (lambda text: "[]", "not a certificate"),
    ],
)
def test_unreadable_files_are_refused(damage, cause, tmp_path):
    (tmp_path / "c.json").write_text(damage(_text("two states")))
    result = run_kernel(tmp_path / "c.json")
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
    with pytest.raises(ep.FormatError, match=cause):
        check(tmp_path / "c.json")


def test_a_failing_step_is_printed(tmp_path):
    (tmp_path / "c.json").write_text(_text("two states").replace('"value": "68/25"', '"value": "3"'))
    result = run_kernel(tmp_path / "c.json")
    assert (result.returncode, result.stdout) == (
        1,
        "NOT PROVED. claim.value: it is not the value at the start belief\n",
    )


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (ep.examples.tiger("0.8"), "O[0][0][0] is 17/20"),
        (ep.examples.tiger(discount="1/2"), "discount"),
        (ep.examples.tiger().with_start("tiger-left"), "start[0]"),
        (ep.examples.crying_baby(), "states"),
    ],
)
def test_the_certificate_must_be_about_the_given_model(other, cause):
    assert cause in check(fresh("two states"), other).failure


@pytest.mark.parametrize(
    "solution",
    [
        ep.solve(ep.examples.tiger(), 0),
        ep.solve(ep.examples.tiger(), 2, method="exhaustive"),
        ep.solve(SUITE["square"], 2, method="witness", terminal=[[1, 0, 0], [0, 2, 0], [0, 0, 0]]),
        ep.solve(ep.examples.crying_baby("1e-1500"), 5),
        ep.solve(ep.loads(cases()[0].text.replace("0.6 0.3 0.1", "0.6 0.3 0.100009"), as_written=True), epsilon=1),
    ],
)
def test_unusual_solutions_are_certified(solution):
    assert check(ep.certificate(solution), solution.model).passed


def test_two_state_certificates_are_linear_in_the_vectors():
    solution = ep.solve(ep.examples.tiger(discount="19/20"), 25)
    assert len(list(paths(ep.certificate(solution)["proof"]))) < 17 * sum(solution.sizes)


def test_the_kernel_is_small_and_stands_alone():
    source = Path(kernel.__file__).read_text()
    nodes = list(ast.walk(ast.parse(source)))
    imports = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imports |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    assert {name.split(".")[0] for name in imports} <= sys.stdlib_module_names
    assert not [node for node in nodes if isinstance(node, ast.Assert | ast.While | ast.Div)]
    assert not [
        node for node in nodes if isinstance(getattr(node, "value", None), float) or getattr(node, "id", "") == "float"
    ]
    assert len(source.splitlines()) < 400
