"""The conformance suite: small lopsided models in short decimals, and their exact answers."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from importlib.resources import files
from pathlib import Path

from exactpomdp.checker import kernel
from exactpomdp.errors import FormatError, InputError
from exactpomdp.files import FilePath, check_writable, holds, parse_json, read_text, write_atomically
from exactpomdp.formats.models import loads
from exactpomdp.formats.summary import model_summary, solution_summary
from exactpomdp.model.pomdp import POMDP
from exactpomdp.provers import certificate_text
from exactpomdp.rational import clip
from exactpomdp.solving import solve
from exactpomdp.values.solutions import FiniteSolution, InfiniteSolution

FORMAT = "exactpomdp-suite"
VERSION = 1
_INDEX = "suite.json"
# Each file in cases/ opens with what it is for. None is the infinite horizon.
HORIZONS: dict[str, tuple[int | None, ...]] = {
    "lopsided": (1, 2, 3),
    "square": (2, 3),
    "two-by-two": (2, 4, None),
    "patience": (3, 4, None),
    "costs": (3, None),
    "arrival-rewards": (1, 3, None),
    "absorbing": (4, None),
    "one-observation": (3, None),
    "ties": (2, None),
    "sliver": (1, 2),
    "undiscounted": (4,),
}


@dataclass(frozen=True)
class Case:
    model_name: str
    horizon: int | None

    @property
    def name(self) -> str:
        return f"{self.model_name}-{'infinite' if self.horizon is None else f'h{self.horizon}'}"

    @property
    def model_file(self) -> str:
        return f"{self.model_name}.POMDP"

    @property
    def certificate_file(self) -> str:
        return f"{self.name}.certificate.json"

    @property
    def text(self) -> str:
        """The `.POMDP` file."""
        return (files("exactpomdp.testing") / "cases" / self.model_file).read_text("utf-8")

    @property
    def about(self) -> str:
        return self.text.splitlines()[0].removeprefix("# ")

    @cached_property
    def model(self) -> POMDP:
        return loads(self.text)

    @cached_property
    def solution(self) -> FiniteSolution | InfiniteSolution:
        return solve(self.model, self.horizon)


@cache
def cases(only: str | None = None) -> tuple[Case, ...]:
    """All cases, or only the "finite" or "infinite" ones."""
    if only not in (None, "finite", "infinite"):
        raise InputError(f"only must be finite or infinite, not {clip(only)}")
    every = [Case(name, horizon) for name, horizons in HORIZONS.items() for horizon in horizons]
    if only is None:
        return tuple(every)
    return tuple(case for case in every if (case.horizon is None) == (only == "infinite"))


def _has_format(path: Path, name: str) -> bool:
    try:
        data = parse_json(read_text(path), str(path))
    except FormatError:
        return False
    return isinstance(data, dict) and data.get("format") == name


def _check_replaceable(root: Path, force: bool) -> None:
    """A file that is already there must be an earlier export's, unchanged if it is a model."""
    is_ours: dict[str, Callable[[Path], bool]] = {_INDEX: partial(_has_format, name=FORMAT)}
    for case in cases():
        is_ours[case.model_file] = partial(holds, text=case.text)
        is_ours[case.certificate_file] = partial(_has_format, name=kernel.FORMAT)
    for name, test in is_ours.items():
        check_writable(root / name, force=force)
        if os.path.lexists(root / name) and not force and not test(root / name):
            raise InputError(
                f"{root / name} exists and is not from an earlier export, so it is kept: "
                "choose another folder, or use --force (force=True in Python)"
            )


def export_suite(folder: FilePath, *, force: bool = False) -> None:
    """Write each model, a certificate for each case, and `suite.json` with the models and exact answers.

    Only `force` replaces a file that is not from an earlier export.
    """
    root = Path(folder)
    try:
        root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder} cannot be made a folder: {error.strerror}") from None
    _check_replaceable(root, force)
    entries = []
    for case in cases():
        write_atomically(root / case.model_file, case.text, force=force)
        write_atomically(root / case.certificate_file, certificate_text(case.solution), force=force)
        entries.append(
            {
                "name": case.name,
                "about": case.about,
                "file": case.model_file,
                "horizon": case.horizon,
                "certificate": case.certificate_file,
                "model": model_summary(case.model),
                "answer": solution_summary(case.solution),
            }
        )
    index = {"format": FORMAT, "version": VERSION, "cases": entries}
    write_atomically(root / _INDEX, json.dumps(index) + "\n", force=force)
