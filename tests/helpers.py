"""What several test files share: the outside corpus, digests, and the command line."""

import hashlib
import json
import os
from fractions import Fraction
from pathlib import Path

ROOT = Path(__file__).parents[1]
CORPUS = Path(os.environ["EXACTPOMDP_CORPUS"]).resolve() if os.environ.get("EXACTPOMDP_CORPUS") else None


def corpus_json(name):
    return json.loads((CORPUS / name).read_text())


def corpus_cases(name, select=lambda data: data, label=lambda case: case["model"]):
    """Parametrises `case` from a file of the corpus, or skips with the reason."""
    import pytest

    if CORPUS is None:
        return pytest.mark.parametrize("case", [pytest.param(None, marks=needs_corpus())])
    cases = list(select(corpus_json(name)))
    return pytest.mark.parametrize("case", cases, ids=map(label, cases))


def needs_corpus():
    import pytest

    return pytest.mark.skipif(CORPUS is None, reason="EXACTPOMDP_CORPUS does not name the folder of public models")


def digest(vectors):
    lines = sorted(" ".join(map(str, vector)) for vector in vectors)
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def fractions(text):
    return tuple(map(Fraction, text.split()))
