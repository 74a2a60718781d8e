"""What several test files share: the outside corpus, digests, and the command line."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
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


def run_kernel(certificate, *options):
    """The kernel alone: copied out of the package, isolated from it, and with `assert` switched off."""
    copy = shutil.copy(ROOT / "exactpomdp" / "checker" / "kernel.py", Path(certificate).parent)
    command = [sys.executable, "-I", "-S", "-O", copy, certificate, *options]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def run_python(script, **options):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True, **options).stdout
