"""The kernel as a program: it stands alone, and its exit status is 1 only if a step does not hold."""

import ast
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import run_kernel
from kernel_helpers import PROBLEMS, valid, valid_text

import exactpomdp as ep
from exactpomdp.checker import check, kernel

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="it uses /dev/full and ulimit -v")


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "c.json"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def run_in_shell(line, path, **streams):
    """In the line, "$@" is the command that checks the file."""
    command = ["sh", "-c", line, "sh", sys.executable, "-I", kernel.__file__, path]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False, **streams)


def false_text():
    return valid_text("finite").replace('"value": "68/25"', '"value": "3"')


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", PROBLEMS)
def test_valid_certificates_pass_the_kernel_alone(name, version, saved):
    result = run_kernel(saved(valid_text(name, version)), "--print-model")
    lines = result.stdout.splitlines()
    assert (result.returncode, lines[0], result.stderr) == (0, "PROVED.", "")
    assert ("lies between" in result.stdout) == (name == "bounded")
    printed = dict(line.split(": ", 1) for line in lines[-8:])
    assert {key: json.loads(part) for key, part in printed.items()} == valid(name, version)["model"]


def test_a_failing_step_is_printed(saved):
    result = run_kernel(saved(false_text()))
    assert result.returncode == 1
    assert result.stdout == "NOT PROVED. claims[0].value: it is not the value at the start belief\n"


def test_a_byte_order_mark_and_crlf_change_nothing(saved):
    text = json.dumps(valid("finite"), indent=1)
    plain = run_kernel(saved(text), "--print-model").stdout
    path = saved(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert (run_kernel(path, "--print-model").stdout, check(path).passed) == (plain, True)


def with_long_denominators(text):
    return re.sub(r'"-100"', lambda match: f'"1/{match.start()}{"7" * 150_000}1"', text, count=2)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: "[" * 100_000, "not JSON"),
        (lambda text: b"\xff" + text.encode(), "not JSON"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "version is unknown"),
        (lambda text: text.replace('"version": 2', '"version": true'), "version is unknown"),
        (lambda text: text.replace('"version": 2', '"version": 2, "version": 2'), "repeats a key"),
        (lambda text: text.replace('"minimal"', '"maximal"'), "kind is unknown"),
        (lambda text: false_text().replace('"minimal"', '"maximal"'), "kind is unknown"),
        (lambda text: text.replace('"horizon": 3', '"horizon": 3.0'), "not an index"),
        (lambda text: text.replace('"horizon": 3', '"horizon": NaN'), "not an index"),
        (lambda text: text.replace('"horizon": 3', '"horizon": ' + "9" * 10**6), "not an index"),
        (lambda text: text.replace('"68/25"', '"' + "9" * 200_001 + '"'), "limit"),
        (with_long_denominators, "denominator"),
        (lambda text: "[]", "not a certificate"),
    ],
)
def test_unreadable_files_are_refused(damage, cause, saved):
    path = saved(damage(valid_text("finite")))
    result = run_kernel(path)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
    with pytest.raises(ep.FormatError, match=cause):
        check(path)


@pytest.mark.parametrize("arguments", [[], ["absent.json"], ["."], ["c.json", "--print"], ["c.json", "c.json"]])
def test_bad_arguments_are_refused(arguments, saved, tmp_path, monkeypatch, capfd):
    saved(valid_text("finite"))
    monkeypatch.chdir(tmp_path)
    assert kernel.main(arguments) == 2
    assert capfd.readouterr().err.startswith("refused: ")


@pytest.mark.parametrize("error", [MemoryError, RecursionError, KeyboardInterrupt, ArithmeticError])
def test_a_failure_of_the_checker_is_no_verdict(error, saved, monkeypatch, capfd):
    def fail(model):
        raise error

    monkeypatch.setattr(kernel, "rule_model", fail)
    assert kernel.main([str(saved(valid_text("finite")))]) == 2
    printed = capfd.readouterr()
    assert (printed.out, printed.err.startswith("refused: ")) == ("", True)


def test_an_old_python_is_no_verdict():
    script = f"import runpy, sys; sys.version_info = (3, 9); runpy.run_path({kernel.__file__!r})"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (result.returncode, "needs Python" in result.stderr) == (2, True)


@needs_linux
@pytest.mark.parametrize("is_true", [True, False])
@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_an_output_that_cannot_be_written_is_no_verdict(redirection, is_true, saved):
    path = saved(valid_text("finite") if is_true else false_text())
    result = run_in_shell(f'"$@" {redirection}', path)
    assert result.returncode == 2
    assert re.fullmatch("refused: .*\n", result.stderr)
    assert run_in_shell(f'"$@" {redirection} 2{redirection}', path).returncode == 2


@needs_linux
def test_a_broken_pipe_is_no_verdict(saved):
    reading, writing = os.pipe()
    os.close(reading)
    result = run_in_shell('"$@"', saved(valid_text("finite")), stdout=writing)
    os.close(writing)
    assert (result.returncode, result.stderr) == (2, "refused: [Errno 32] Broken pipe\n")


@needs_linux
def test_little_memory_is_enough_and_too_little_is_no_verdict(saved):
    result = run_in_shell('ulimit -v 1000000; "$@"', saved(valid_text("finite")), stdout=subprocess.PIPE)
    assert result.returncode == 0
    result = run_in_shell('ulimit -v 100000; "$@"', saved("[" + "[]," * 3_000_000 + "[]]"))
    assert (result.returncode, result.stderr) == (2, "refused: out of memory\n")


def test_the_kernel_stands_alone_and_rounds_in_one_place():
    nodes = list(ast.walk(ast.parse(Path(kernel.__file__).read_text())))
    imports = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imports |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    assert {name.split(".")[0] for name in imports} <= sys.stdlib_module_names
    assert not [node for node in nodes if isinstance(node, ast.Assert | ast.While | ast.Div)]
    (rule_node,) = [node for node in nodes if isinstance(node, ast.FunctionDef) and node.name == "rule_node"]
    for scope in nodes, ast.walk(rule_node):
        assert sum(isinstance(node, ast.FloorDiv) for node in scope) == 1
    assert not [node for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, float)]
    assert not [node for node in nodes if isinstance(node, ast.Name) and node.id in ("float", "round", "Any")]
