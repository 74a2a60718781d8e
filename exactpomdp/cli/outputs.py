"""The files that a command writes. It replaces only what the user named in full, or what it wrote itself."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from exactpomdp import clock
from exactpomdp.cli.console import notice
from exactpomdp.errors import FormatError, InputError, LimitError
from exactpomdp.files import MAX_BYTES, check_writable, write_atomically
from exactpomdp.formats.alpha import alpha_text
from exactpomdp.formats.pg import pg_text
from exactpomdp.formats.stored import load_solution, solution_text
from exactpomdp.solvers.stopping import AnySolution
from exactpomdp.values.mdp_solution import MDPSolution
from exactpomdp.values.solutions import FiniteSolution, InfiniteSolution

# The files that go with a POMDP's PREFIX.json. They bear no mark of ours, but the JSON determines them.
_COMPANIONS: dict[str, Callable[[FiniteSolution | InfiniteSolution], str]] = {".alpha": alpha_text, ".pg": pg_text}
# PREFIX.json notes the digests of all the files just after its version. Its own is of the text without that note.
_HEAD = re.compile(rb'(\{"format":"exactpomdp-solution","version":\d+,)(?:"digests":(\{[^}]*\}),)?')
_DIGEST = re.compile(r'"(\.\w+)":"(\w+)"')
_SECONDS_TO_COMPARE = 2


def check_outputs(outputs: Sequence[str | None], inputs: Sequence[str | None], force: bool) -> None:
    """Before any work: each output can be written, and replaces neither an input nor another output."""
    taken = {os.path.realpath(path) for path in inputs if path is not None and os.path.exists(path)}
    for path in outputs:
        if path is None:
            continue
        check_writable(path, force=force)
        if os.path.realpath(path) in taken:
            raise InputError(f"{path} would overwrite another file of this command: choose another name")
        taken.add(os.path.realpath(path))


class SolutionFiles:
    """PREFIX.json and its companions. The user named none of them in full."""

    def __init__(self, prefix: str, is_mdp: bool, force: bool) -> None:
        if os.path.basename(prefix) in ("", ".", ".."):
            example = os.path.join(prefix, "out")
            raise InputError(f"--output needs a name for its files, not just a folder: try --output {example}")
        self._prefix = prefix
        self._is_mdp = is_mdp
        self._force = force
        self._companions = {} if is_mdp else _COMPANIONS

    @property
    def paths(self) -> list[str]:
        return [self._prefix + suffix for suffix in (".json", *self._companions)]

    def refuse_strangers(self) -> None:
        """Any of the files that exists must be our own earlier output, as we left it."""
        with clock.grace():
            stranger = self._stranger()
        if stranger is not None:
            raise _kept(stranger)

    def _stranger(self) -> str | None:
        existing = [path for path in self.paths if os.path.exists(path)]
        if self._force or not existing:
            return None
        digests = self._recorded_digests()
        if digests is None:
            return existing[0]
        for suffix in self._companions:
            path = self._prefix + suffix
            if path in existing and _digest(_content(path)) != digests.get(suffix):
                return path
        return None

    def _recorded_digests(self) -> dict[str, str] | None:
        """What the companions of PREFIX.json hold, or None if that is not a solution as we saved it.

        A large solution is slow to load, so only one without a note of digests is loaded.
        """
        content = _content(self._prefix + ".json")
        head = _HEAD.match(content)
        if head is not None and head[2] is not None:
            digests = dict(_DIGEST.findall(head[2].decode(errors="replace")))
            return digests if _digest(head[1] + content[head.end() :]) == digests.get(".json") else None
        earlier = self._earlier()
        if earlier is None:
            return None
        return {suffix: _digest(content) for suffix, content in self._companion_contents(earlier).items()}

    def _earlier(self) -> AnySolution | None:
        try:
            return load_solution(self._prefix + ".json")
        except FormatError:
            return None

    def _companion_contents(self, solution: AnySolution) -> dict[str, bytes]:
        if isinstance(solution, MDPSolution):
            return {}
        return {suffix: text_of(solution).encode() for suffix, text_of in self._companions.items()}

    def save(self, solution: AnySolution) -> None:
        """A run that stopped early never replaces an earlier result, unless it holds all of that and more."""
        saved = self._prefix + ".json"
        if stranger := self._stranger():
            self._save_beside(solution, "new", f"{stranger} appeared during this run and is kept")
            return
        try:
            with clock.time_limit(_SECONDS_TO_COMPARE):
                earlier = self._earlier() if solution.status == "stopped" and os.path.exists(saved) else None
        except LimitError:
            self._save_beside(solution, "stopped", f"{saved} holds a large earlier result and is kept")
            return
        if earlier is None:
            self._write(solution)
        elif not _is_same_problem(solution, earlier):
            self._save_beside(solution, "stopped", f"{saved} holds the answer to another problem and is kept")
        elif _goes_further(solution, earlier):
            self._write(solution)
        else:
            notice(f"{saved} already holds at least as much as this run found, so it is kept")

    def _save_beside(self, solution: AnySolution, word: str, reason: str) -> None:
        number = 1
        while True:
            spare = SolutionFiles(f"{self._prefix}-{word}-{number}", self._is_mdp, force=False)
            if not any(map(os.path.lexists, spare.paths)):
                break
            number += 1
        spare._write(solution)
        notice(f"{reason}: this run is in {spare.paths[0]}")

    def _write(self, solution: AnySolution) -> None:
        contents = {".json": solution_text(solution).encode(), **self._companion_contents(solution)}
        digests = {suffix: _digest(content) for suffix, content in contents.items()}
        note = b'"digests":' + json.dumps(digests, separators=(",", ":")).encode() + b","
        contents[".json"] = _HEAD.sub(lambda head: head[1] + note, contents[".json"], count=1)
        for suffix, content in contents.items():
            write_atomically(self._prefix + suffix, content, force=self._force)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _content(path: str) -> bytes:
    """Nothing, for a file that cannot be read or is too large to be ours."""
    try:
        return Path(path).read_bytes() if os.path.getsize(path) <= MAX_BYTES else b""
    except OSError:
        return b""


def _kept(path: str) -> InputError:
    return InputError(f"{path} exists and is not an earlier output of solve: choose another name, or use --force")


def _is_same_problem(new: AnySolution, earlier: AnySolution) -> bool:
    if new.model != earlier.model or (new.horizon is None) != (earlier.horizon is None):
        return False
    if isinstance(new, FiniteSolution) and isinstance(earlier, FiniteSolution):
        return new.stages[0] == earlier.stages[0] and new.is_pruned == earlier.is_pruned
    # An MDP's solution holds only its last horizon, so a longer run does not contain a shorter one.
    return new.horizon is None or earlier.status == "stopped" or not _goes_further(new, earlier)


def _goes_further(new: AnySolution, earlier: AnySolution) -> bool:
    if new.horizon is not None and earlier.horizon is not None:
        return new.horizon > earlier.horizon
    new_bounds, earlier_bounds = new.bounds(), earlier.bounds()
    return new_bounds.upper - new_bounds.lower < earlier_bounds.upper - earlier_bounds.lower
