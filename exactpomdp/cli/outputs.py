"""The files that a command writes. It replaces only what the user named in full, or what it wrote itself."""

import os
from collections.abc import Callable, Sequence

from exactpomdp import clock
from exactpomdp.cli.console import notice
from exactpomdp.errors import FormatError, InputError
from exactpomdp.files import check_writable, holds, write_atomically
from exactpomdp.formats.alpha import alpha_text
from exactpomdp.formats.pg import pg_text
from exactpomdp.formats.stored import load_solution, solution_text
from exactpomdp.solvers.stopping import AnySolution
from exactpomdp.values.mdp_solution import MDPSolution
from exactpomdp.values.solutions import FiniteSolution, InfiniteSolution

# The files that go with a POMDP's PREFIX.json. They bear no mark of ours, but the JSON determines them.
_COMPANIONS: dict[str, Callable[[FiniteSolution | InfiniteSolution], str]] = {".alpha": alpha_text, ".pg": pg_text}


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
        self._earlier: AnySolution | None = None

    @property
    def paths(self) -> list[str]:
        return [self._prefix + suffix for suffix in (".json", *self._companions)]

    def refuse_strangers(self) -> None:
        """Any of the files that exists must be our own earlier output, as we left it."""
        if self._force:
            return
        saved = self._prefix + ".json"
        if os.path.exists(saved):
            try:
                with clock.grace():
                    self._earlier = load_solution(saved)
            except FormatError:
                raise _kept(saved) from None
        for suffix, text_of in self._companions.items():
            path = self._prefix + suffix
            is_ours = isinstance(self._earlier, FiniteSolution | InfiniteSolution) and holds(
                path, text_of(self._earlier)
            )
            if os.path.exists(path) and not is_ours:
                raise _kept(path)

    def save(self, solution: AnySolution) -> None:
        """A run that stopped early never replaces an earlier result, unless it holds all of that and more."""
        earlier = self._earlier
        if solution.status != "stopped" or earlier is None:
            self._write(solution)
        elif not _is_same_problem(solution, earlier):
            self._save_beside(solution)
        elif _goes_further(solution, earlier):
            self._write(solution)
        else:
            notice(f"{self._prefix}.json already holds at least as much as this run found, so it is kept")

    def _save_beside(self, solution: AnySolution) -> None:
        number = 1
        while True:
            spare = SolutionFiles(f"{self._prefix}-stopped-{number}", self._is_mdp, force=False)
            if not any(map(os.path.lexists, spare.paths)):
                break
            number += 1
        spare._write(solution)
        notice(f"{self._prefix}.json holds the answer to another problem and is kept: this run is in {spare.paths[0]}")

    def _write(self, solution: AnySolution) -> None:
        write_atomically(self._prefix + ".json", solution_text(solution), force=self._force)
        if not isinstance(solution, MDPSolution):
            for suffix, text_of in self._companions.items():
                write_atomically(self._prefix + suffix, text_of(solution), force=self._force)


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
