"""Whatever the kernel accepts after random changes is true, as judged by the naive twins."""

import json
from fractions import Fraction as F
from functools import cache

import naive
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kernel_helpers import DROP, at, lower_bound, paths, shifted, spoil

import exactpomdp as ep
from exactpomdp.checker import check
from exactpomdp.testing import strategies


def fractions(vectors):
    return [tuple(map(F, vector)) for vector in vectors]


def dense(row, length):
    listed = dict(row)
    return [F(listed.get(i, 0)) for i in range(length)]


def build_model(written):
    states, observations = len(written["states"]), len(written["observations"])
    return ep.POMDP(
        states=states,
        actions=len(written["actions"]),
        observations=observations,
        transition=[[dense(row, states) for row in rows] for rows in written["T"]],
        observation=[[dense(row, observations) for row in rows] for rows in written["O"]],
        reward=written["r"],
        discount=written["discount"],
        start=dense(written["start"], states),
    )


def height(model, vectors):
    return max(naive.dot(model.start, vector) for vector in vectors)


def is_under(vectors, ceiling):
    """Whether one envelope is nowhere above another."""
    for vector in vectors:
        is_dominated = any(all(x <= y for x, y in zip(vector, top)) for top in ceiling)
        if not is_dominated and naive.lead(vector, ceiling) > 0:
            return False
    return True


def is_finite_optimum(model, claim):
    vectors = fractions(claim["vectors"])
    trees = naive.trees(model, claim["horizon"], fractions(claim["terminal"]))[-1]
    return set(vectors) <= trees and is_under(trees, vectors) and F(claim["value"]) == height(model, vectors)


def is_lower_bound(model, claim):
    vectors = fractions(claim["vectors"])
    earned = naive.graph_values(model, claim["proof"]["plans"])
    return is_under(vectors, earned) and F(claim["value"]) == height(model, vectors)


@cache
def nearly_optimal(model):
    """The solver proposes a plan graph. The naive twin evaluates it, unless that would take too long."""
    solution = ep.solve(model, epsilon="1e-4")
    return naive.graph_values(model, solution.graph.nodes) if len(solution.graph) <= 8 else solution.vectors


def is_upper_bound(model, claim):
    ceiling = [[x + F(claim["width"]) for x in vector] for vector in fractions(claim["vectors"])]
    return is_under(nearly_optimal(model), ceiling) and F(claim["value"]) == height(model, ceiling)


def is_minimal(model, claim):
    vectors = fractions(claim["vectors"])
    return naive.prune(vectors) == sorted(vectors)


TRUTH = {
    "finite-optimum": is_finite_optimum,
    "lower-bound": is_lower_bound,
    "upper-bound": is_upper_bound,
    "minimal": is_minimal,
}


def change_somewhere(certificate, generator):
    part = generator.choice([("model",), ("claims", 0), ("claims", 0), ("claims", 0)])
    path = generator.choice(list(paths(at(certificate, part), part))[1:])
    old = at(certificate, path)
    changes = [DROP, lambda x: None]
    if isinstance(old, list):
        changes += [lambda x: x[::-1], lambda x: x + x[:1]] * 2
    elif isinstance(old, int):
        changes += [lambda x: x + 1, lambda x: x - 1] * 3
    elif isinstance(old, str) and not old[0].isalpha():
        changes += [shifted(1), shifted(-1), shifted("1/1000"), shifted("-1/1000"), lambda x: "0"] * 2
    spoil(certificate, path, generator.choice(changes))


def change_the_statement(certificate, generator):
    """Move one vector and restate the value to match, so that only the proof can give it away."""
    model, claim = build_model(certificate["model"]), certificate["claims"][0]
    old = generator.choice(claim["vectors"])
    new = [str(F(x) + generator.choice([0, 0, 1, -1]) * generator.choice([1, F(1, 100)])) for x in old]
    claim["vectors"] = [new if vector == old else vector for vector in claim["vectors"]]
    if claim["kind"] == "lower-bound":
        claim["proof"]["nodes"] = [new if vector == old else vector for vector in claim["proof"]["nodes"]]
    if "value" in claim:
        claim["value"] = str(height(model, fractions(claim["vectors"])) + F(claim.get("width", 0)))


def random_lower_bound(model, generator):
    """The exact values of a random plan graph, small enough for the naive twin."""
    size = generator.randint(1, 3)
    plans = []
    for _ in range(size):
        successors = [generator.randrange(size) for _ in model.observations]
        plans.append([generator.randrange(len(model.actions)), successors])
    vectors = naive.graph_values(model, plans)
    return lower_bound(vectors, plans) | {"value": str(height(model, vectors))}


@pytest.mark.parametrize("kind", TRUTH)
@settings(max_examples=40)
@given(
    model=strategies.models(min_states=2, min_actions=2, max_observations=2, discounts=["1/2"]),
    horizon=st.sampled_from([2, 1]),
    generator=st.randoms(use_true_random=True),
)
def test_whatever_is_accepted_is_true(kind, model, horizon, generator):
    solution = ep.solve(model, epsilon="1/10") if kind.endswith("bound") else ep.solve(model, horizon)
    whole = ep.certificate(solution)
    assert check(whole, model).passed
    if kind == "lower-bound":
        claims = [random_lower_bound(model, generator)]
    else:
        claims = [claim for claim in whole["claims"] if claim["kind"] == kind]
    text = json.dumps(whole | {"claims": claims})
    assert check(json.loads(text)).passed
    for _ in range(30):
        certificate = json.loads(text)
        if generator.random() < 0.3:
            change_the_statement(certificate, generator)
        else:
            for _ in range(generator.choice([1, 1, 2])):
                change_somewhere(certificate, generator)
        if check(certificate).passed:
            assert TRUTH[kind](build_model(certificate["model"]), certificate["claims"][0])
