"""What the kernel's tests share: valid certificates, ways to spoil them, and parts for building them by hand."""

import json
from fractions import Fraction as F
from functools import cache, reduce
from operator import getitem

from helpers import ROOT

import exactpomdp as ep
from exactpomdp.testing import cases

STORED = ROOT / "tests" / "stored"
SUITE = {case.model_name: case.model for case in cases()}
# The names are those of the files in tests/stored.
PROBLEMS = {
    "finite": lambda: ep.solve(ep.examples.tiger(), 3),
    "three-states-h3": lambda: ep.solve(SUITE["square"], 3),
    "optimal": lambda: ep.solve(ep.examples.tiger(discount="3/4")),
    "three-states-optimal": lambda: ep.solve(SUITE["patience"]),
    "bounded": lambda: ep.solve(ep.examples.two_state_world("1/2"), epsilon="1/100"),
}
DROP = object()


@cache
def valid_text(name, version=2):
    """Version 2 comes from today's prover, and version 1 from the files that its release wrote."""
    if version == 1:
        return json.dumps(json.loads((STORED / f"certificate-v1-{name}.json").read_text()))
    return json.dumps(ep.certificate(PROBLEMS[name](), floats=False))


def valid(name, version=2):
    return json.loads(valid_text(name, version))


def at(item, path):
    return reduce(getitem, path, item)


def paths(item, path=()):
    yield path
    if isinstance(item, dict):
        for key, child in item.items():
            yield from paths(child, (*path, key))
    elif isinstance(item, list):
        for i, child in enumerate(item):
            yield from paths(child, (*path, i))


def matching(certificate, pattern):
    """The paths that fit a pattern such as "proof * plans *", and hold something."""
    words = pattern.split()
    found = []
    for path in paths(certificate):
        fits = len(path) == len(words) and all(word in ("*", str(key)) for word, key in zip(words, path))
        if fits and at(certificate, path) is not None:
            found.append(path)
    return found


def shifted(amount):
    return lambda word: str(F(word) + F(amount))


def spoil(certificate, path, change):
    parent = at(certificate, path[:-1])
    if change is DROP:
        del parent[path[-1]]
    else:
        parent[path[-1]] = change(parent[path[-1]])
    return certificate


def words(vectors):
    return [[str(x) for x in vector] for vector in vectors]


def still_model(rewards, discount=1):
    """A model in which nothing moves and nothing is seen. It starts in each state with equal chance."""
    states = range(len(rewards[0]))
    return {
        "states": [f"s{s}" for s in states],
        "actions": [f"a{a}" for a in range(len(rewards))],
        "observations": ["nothing"],
        "discount": str(discount),
        "start": [[s, f"1/{len(states)}"] for s in states],
        "T": [[[[s, "1"]] for s in states] for _ in rewards],
        "O": [[[[0, "1"]] for _ in states] for _ in rewards],
        "r": words(rewards),
    }


def by_hand(model, *claims):
    return {"format": "exactpomdp-certificate", "version": 2, "model": model, "claims": list(claims)}


def uniform_value(vectors):
    return max(F(sum(vector), len(vector)) for vector in vectors)


def finite_optimum(vectors, stages):
    return {
        "kind": "finite-optimum",
        "horizon": len(stages),
        "terminal": [["0"] * len(vectors[0])],
        "vectors": words(vectors),
        "value": str(uniform_value(vectors)),
        "proof": stages,
    }


def lower_bound(vectors, plans):
    proof = {"nodes": words(vectors), "plans": plans}
    return {"kind": "lower-bound", "vectors": words(vectors), "value": str(uniform_value(vectors)), "proof": proof}


def upper_bound(vectors, width, cover):
    return {
        "kind": "upper-bound",
        "vectors": words(vectors),
        "width": str(width),
        "value": str(uniform_value(vectors) + width),
        "proof": {"cover": cover},
    }


def minimal(vectors, witnesses):
    proof = {"witnesses": None if witnesses is None else words(witnesses)}
    return {"kind": "minimal", "vectors": words(vectors), "proof": proof}


def only(index):
    """The mixture of one vector."""
    return [[index], ["1"]]


def plain_cover(*mixtures):
    """The cover for one previous vector and one observation, from a mixture for each action."""
    return [{"projections": [[None]], "pairs": [[None]], "sums": [mixture]} for mixture in mixtures]
