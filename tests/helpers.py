"""What several test files share: the outside corpus, digests, and the command line."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import warnings
from fractions import Fraction
from pathlib import Path

ROOT = Path(__file__).parents[1]
INPUTS = ROOT / "tests" / "inputs"
COMMAND = [sys.executable, "-m", "exactpomdp"]
CORPUS = Path(os.environ["EXACTPOMDP_CORPUS"]).resolve() if os.environ.get("EXACTPOMDP_CORPUS") else None


def corpus_json(name):
    return json.loads((CORPUS / name).read_text())


def corpus_cases(name, count, select=lambda data: data, label=lambda case: case["model"]):
    """Parametrises `case` from a corpus file. Without it, `count` cases are skipped, so the total is true."""
    import pytest

    if CORPUS is None:
        return pytest.mark.parametrize("case", [pytest.param(k, marks=needs_corpus()) for k in range(count)])
    cases = list(select(corpus_json(name)))
    if len(cases) != count:
        warnings.warn(f"{name} now gives {len(cases)} cases: correct the count of {count} in the tests", stacklevel=2)
    return pytest.mark.parametrize("case", cases, ids=map(label, cases))


def needs_corpus():
    import pytest

    return pytest.mark.skipif(CORPUS is None, reason="EXACTPOMDP_CORPUS does not name the folder of public models")


def digest(vectors):
    lines = sorted(" ".join(map(str, vector)) for vector in vectors)
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def fractions(text):
    return tuple(map(Fraction, text.split()))


def with_rewards(model, rewards):
    return type(model)(
        states=model.states,
        actions=model.actions,
        observations=model.observations,
        transition=model.T,
        observation=model.O,
        reward=rewards,
        discount=model.discount,
        start=model.start,
    )


def run_kernel(certificate, *options):
    """The kernel alone: copied out of the package, isolated from it, and with `assert` switched off."""
    copy = shutil.copy(ROOT / "exactpomdp" / "checker" / "kernel.py", Path(certificate).parent)
    command = [sys.executable, "-I", "-S", "-O", copy, certificate, *options]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def run_python(script, **options):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True, **options).stdout
