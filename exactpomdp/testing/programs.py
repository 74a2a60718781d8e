"""Running a solver in any language on the conformance suite: no shell, a scratch folder, a time-out."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from exactpomdp.errors import InputError
from exactpomdp.rational import approximate, clip
from exactpomdp.testing.conformance import CaseResult, SuiteReport, judge_case
from exactpomdp.testing.suite import Case, cases
from exactpomdp.verification.verify import check_options

_PLACEHOLDER = re.compile(r"\{(model|horizon|output|discount)\}")
_OUTPUT = "solution"
_TAIL_BYTES = 400


def _anchored(command: Sequence[str]) -> list[str]:
    """The program runs in a scratch folder, so its own path and any file named after it become absolute."""
    if isinstance(command, str) or not command:
        raise InputError("give the program and its arguments as a list, such as: -- solver {model} {horizon} {output}")
    program = shutil.which(command[0])
    if program is None:
        raise InputError(f"the program {clip(command[0], 200)} was not found, or is not executable")
    if not any("{model}" in word for word in command):
        raise InputError("no argument holds {model}, so the program would not know what to solve")
    rest = (os.path.abspath(word) if os.path.isfile(word) else word for word in command[1:])
    return [os.path.abspath(program), *rest]


def _arguments(command: Sequence[str], case: Case, folder: Path) -> list[str]:
    values = {
        "model": str(folder / "model.POMDP"),
        "output": str(folder / _OUTPUT),
        "horizon": "inf" if case.horizon is None else str(case.horizon),
        "discount": approximate(case.model.discount),
    }
    words: list[str] = []
    for word in command:
        if case.horizon is None and "{horizon}" in word:
            # For an infinite horizon the option is left out: "--horizon={horizon}" or "-horizon {horizon}".
            if word.startswith("-"):
                continue
            if word == "{horizon}" and words[-1].startswith("-"):
                words.pop()
                continue
        words.append(_PLACEHOLDER.sub(lambda match: values[match[1]], word))
    return words


def _execute(arguments: list[str], folder: Path, timeout: float) -> str | None:
    """What went wrong, if anything."""
    with tempfile.TemporaryFile() as log:
        try:
            process = subprocess.Popen(
                arguments,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,
            )
        except OSError as error:
            return f"could not start: {error.strerror}"
        try:
            status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            return f"timed out after {timeout:g} s"
        finally:
            with contextlib.suppress(OSError, AttributeError):  # Windows has no process groups
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.wait()
        if status < 0:
            return f"crashed: {signal.strsignal(-status)}"
        log.seek(max(0, log.seek(0, os.SEEK_END) - _TAIL_BYTES))
        last = log.read().decode(errors="replace").strip().splitlines()[-1:]
        return ": ".join([f"exit status {status}", *(line.strip()[:120] for line in last)]) if status else None


def _run_case(command: Sequence[str], case: Case, timeout: float, options: dict[str, Any]) -> CaseResult:
    with tempfile.TemporaryDirectory(prefix="exactpomdp-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / "model.POMDP").write_text(case.text, "utf-8")
        if problem := _execute(_arguments(command, case, folder), folder, timeout):
            return CaseResult(case, error=problem)
        named = [folder / (_OUTPUT + suffix) for suffix in (".alpha", ".policy", "")]
        found = [path for path in named if path.is_file()][:1] or [*folder.glob("*.alpha"), *folder.glob("*.policy")]
        if len(found) != 1:
            return CaseResult(case, error=f"wrote {len(found) or 'no'} .alpha or .policy files, where one is expected")
        return judge_case(case, found[0], options)


def run_program(
    command: Sequence[str],
    *,
    timeout: float = 30,
    only: str | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> SuiteReport:
    """Run `command` on each case, with {model}, {horizon}, {output} and {discount} filled in.

    A command with no {horizon} gets only the infinite-horizon cases. Options go to `verify`.
    """
    command = _anchored(command)
    check_options(**options)
    if not timeout > 0:
        raise InputError(f"the time-out must be above 0 seconds, not {timeout}")
    if not any("{horizon}" in word for word in command):
        if only == "finite":
            raise InputError("no argument holds {horizon}, so the finite-horizon cases cannot be run")
        only = "infinite"
    results = []
    for case in cases(only):
        if progress:
            progress(f"running {case.name}")
        results.append(_run_case(command, case, timeout, options))
    return SuiteReport(tuple(results))
