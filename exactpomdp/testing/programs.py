"""Running a solver in any language on the conformance suite: no shell, a scratch folder, a time-out."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from exactpomdp.errors import InputError
from exactpomdp.interrupts import Interrupts
from exactpomdp.rational import approximate, clip
from exactpomdp.testing.conformance import CaseResult, SuiteReport, check_options, inputs_for, judge_case
from exactpomdp.testing.processes import execute
from exactpomdp.testing.suite import Case, cases
from exactpomdp.testing.twins.report import PBVI

_PLACEHOLDER = re.compile(r"\{(model|horizon|output|discount|vectors|beliefs)\}")
_MODEL = "model.POMDP"
_OUTPUT = "solution"
# In a folder of their own, so that the given vectors are never taken for the output.
_VECTORS, _BELIEFS = Path("given", "vectors.alpha"), Path("given", "beliefs.txt")


def _mentions(command: Sequence[str], placeholder: str) -> bool:
    return any(placeholder in word for word in command)


def _is_input(word: str) -> bool:
    """A file that looks like a solution is one that the program will write, which it must do in the scratch folder."""
    suffixes = [suffix.lower() for suffix in Path(word).suffixes]
    return os.path.isfile(word) and {".alpha", ".policy", ".pg"}.isdisjoint(suffixes)


def _anchored(command: Sequence[str]) -> list[str]:
    """The program runs in a scratch folder, so its own path and any file named after it become absolute."""
    if isinstance(command, str) or not command:
        raise InputError("give the program and its arguments as a list, such as: -- solver {model} {horizon} {output}")
    program = shutil.which(command[0])
    if program is None:
        raise InputError(f"the program {clip(command[0], 200)} was not found, or is not executable")
    if not _mentions(command, "{model}"):
        raise InputError("no argument holds {model}, so the program would not know what to solve")
    words = [os.path.abspath(program)]
    for word in command[1:]:
        words.append(os.path.abspath(word) if _is_input(word) else word)
    return words


def _without_horizon_option(command: Sequence[str]) -> list[str]:
    """Leaves out "--horizon={horizon}" and "-horizon {horizon}". A positional {horizon} stays."""
    words: list[str] = []
    for word in command:
        is_option_with_value = word.startswith("-") and "{horizon}" in word
        is_value_of_option = word == "{horizon}" and words[-1].startswith("-")
        if is_value_of_option:
            words.pop()
        elif not is_option_with_value:
            words.append(word)
    return words


def _arguments(command: Sequence[str], case: Case, folder: Path) -> list[str]:
    """The command with its placeholders filled in."""
    values = {
        "model": str(folder / _MODEL),
        "output": str(folder / _OUTPUT),
        "horizon": "inf" if case.horizon is None else str(case.horizon),
        "discount": approximate(case.model.discount),
        "vectors": str(folder / _VECTORS),
        "beliefs": str(folder / _BELIEFS),
    }

    def value_of(placeholder: re.Match[str]) -> str:
        return values[placeholder[1]]

    if case.horizon is None:
        command = _without_horizon_option(command)
    return [_PLACEHOLDER.sub(value_of, word) for word in command]


def _outputs(folder: Path) -> list[Path]:
    """The file named after {output}, or else every file that looks like a solution."""
    for suffix in (".alpha", ".policy", ""):
        named = folder / (_OUTPUT + suffix)
        if os.path.isfile(named):
            return [named]
    return [*folder.glob("*.alpha"), *folder.glob("*.policy")]


def _write_inputs(folder: Path, case: Case, options: dict[str, Any], algorithm: str | None) -> None:
    (folder / _MODEL).write_text(case.text, "utf-8")
    if algorithm == PBVI:
        inputs = inputs_for(case, options)
        (folder / _VECTORS).parent.mkdir()
        (folder / _VECTORS).write_text(inputs.vectors_text(), "utf-8")
        (folder / _BELIEFS).write_text(inputs.beliefs_text(), "utf-8")


def _check_backup_placeholders(command: Sequence[str], algorithm: str | None) -> None:
    for placeholder in ("{vectors}", "{beliefs}"):
        if algorithm == PBVI and not _mentions(command, placeholder):
            raise InputError(f"no argument holds {placeholder}, which a point-based backup needs")
        if algorithm != PBVI and _mentions(command, placeholder):
            raise InputError(f"{placeholder} is filled in only for --algorithm {PBVI}")
    if algorithm == PBVI and _mentions(command, "{horizon}"):
        raise InputError("a point-based backup is one step from {vectors}, so it takes no {horizon}")


def _run_case(
    command: Sequence[str], case: Case, timeout: float, options: dict[str, Any], algorithm: str | None
) -> CaseResult:
    interrupts = Interrupts()
    with interrupts.held(), tempfile.TemporaryDirectory(prefix="exactpomdp-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        _write_inputs(folder, case, options, algorithm)
        problem = execute(_arguments(command, case, folder), folder, timeout, interrupts)
        if problem:
            return CaseResult(case, error=problem)
        found = _outputs(folder)
        if len(found) != 1:
            return CaseResult(case, error=f"wrote {len(found) or 'no'} .alpha or .policy files, where one is expected")
        with interrupts.allowed():
            return judge_case(case, found[0], options, algorithm)


def run_program(
    command: Sequence[str],
    *,
    timeout: float = 30,
    only: str | None = None,
    algorithm: str | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> SuiteReport:
    """Run `command` on each case, with {model}, {horizon}, {output} and {discount} filled in.

    A command with no {horizon} gets only the infinite-horizon cases. Options go to `verify`.
    `only="mid-sized"` runs larger cases instead, which are judged at the start belief.
    `algorithm` is as for `run_suite`. A "pbvi" program gets the files {vectors} and {beliefs}, and no {horizon}.
    """
    command = _anchored(command)
    check_options(algorithm, options)
    _check_backup_placeholders(command, algorithm)
    if not timeout > 0:
        raise InputError(f"the time-out must be above 0 seconds, not {timeout}")
    if algorithm != PBVI and not _mentions(command, "{horizon}"):
        if only == "finite":
            raise InputError("no argument holds {horizon}, so the finite-horizon cases cannot be run")
        only = "infinite" if only is None else only
    results = []
    for case in cases(only):
        if progress:
            progress(f"running {case.name}")
        results.append(_run_case(command, case, timeout, options, algorithm))
    return SuiteReport(tuple(results), algorithm)
