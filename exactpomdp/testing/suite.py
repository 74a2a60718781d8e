"""The conformance suite: lopsided models in short decimals.

The small ones have exact answers. The mid-sized ones are beyond an exact solver, and have proved intervals instead.
"""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property, partial
from importlib.resources import files
from pathlib import Path
from typing import cast

from exactpomdp.bounding import bounds
from exactpomdp.checker import kernel
from exactpomdp.errors import FormatError, InputError
from exactpomdp.files import FilePath, check_writable, holds, parse_json, read_text, write_atomically
from exactpomdp.formats.models import loads
from exactpomdp.formats.summary import model_summary, solution_summary
from exactpomdp.model.pomdp import POMDP
from exactpomdp.provers import certificate_text
from exactpomdp.rational import Bounds, clip, text
from exactpomdp.solving import solve
from exactpomdp.values.proved_bounds import ProvedBounds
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
MID_SIZED = "mid-sized"
# Each holds the infinite-horizon optimum at the start belief, with more than PROOF_GAP to spare at both ends.
# So any true bounds that are within PROOF_GAP of each other prove it, whichever way the search went.
INTERVALS = {
    "corridor": Bounds(Fraction("3.8690"), Fraction("3.8693")),
    "workshop": Bounds(Fraction("7.6925"), Fraction("7.6928")),
    "burrows": Bounds(Fraction("1.6574"), Fraction("1.6577")),
}
PROOF_GAP = Fraction(1, 10_000)


@dataclass(frozen=True)
class Case:
    """A mid-sized case has an `interval` that holds the optimum at the start belief. Any other has a `solution`."""

    model_name: str
    horizon: int | None
    interval: Bounds | None = None

    @property
    def is_mid_sized(self) -> bool:
        return self.interval is not None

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
        if self.is_mid_sized:
            raise InputError(f"{self.name} is too large to solve exactly: use its interval")
        # Each infinite case has a discount, so the result is a value function.
        return cast(FiniteSolution | InfiniteSolution, solve(self.model, self.horizon))

    @cached_property
    def proved_bounds(self) -> ProvedBounds:
        return bounds(self.model, self.horizon, gap=PROOF_GAP)


@cache
def cases(only: str | None = None) -> tuple[Case, ...]:
    """The small cases: all, or only the "finite" or "infinite" ones. "mid-sized" gives those cases instead."""
    if only not in (None, "finite", "infinite", MID_SIZED):
        raise InputError(f"only must be finite, infinite or {MID_SIZED}, not {clip(only)}")
    if only == MID_SIZED:
        return tuple(Case(name, None, interval) for name, interval in INTERVALS.items())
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
    for case in (*cases(), *cases(MID_SIZED)):
        is_ours[case.model_file] = partial(holds, text=case.text)
        is_ours[case.certificate_file] = partial(_has_format, name=kernel.FORMAT)
    for name, test in is_ours.items():
        check_writable(root / name, force=force)
        if os.path.lexists(root / name) and not force and not test(root / name):
            raise InputError(
                f"{root / name} exists and is not from an earlier export, so it is kept: "
                "choose another folder, or use --force (force=True in Python)"
            )


def _export_case(root: Path, case: Case, force: bool) -> dict[str, object]:
    """Write its model and certificate, and return its entry in the index."""
    entry: dict[str, object] = {
        "name": case.name,
        "about": case.about,
        "file": case.model_file,
        "horizon": case.horizon,
        "certificate": case.certificate_file,
    }
    if case.interval is None:
        certificate = certificate_text(case.solution)
        entry |= {"model": model_summary(case.model), "answer": solution_summary(case.solution)}
    else:
        proved = case.proved_bounds
        certificate = certificate_text(proved)
        # If the search could not load or ran out of time, the index must not claim more than the certificate proves.
        lower, upper = min(case.interval.lower, proved.lower), max(case.interval.upper, proved.upper)
        entry |= {"model": model_summary(case.model), "lower": text(lower), "upper": text(upper)}
    write_atomically(root / case.model_file, case.text, force=force)
    write_atomically(root / case.certificate_file, certificate, force=force)
    return entry


def export_suite(folder: FilePath, *, force: bool = False) -> None:
    """Write each model, a certificate for each case, and `suite.json` with the models and answers or intervals.

    Only `force` replaces a file that is not from an earlier export.
    """
    root = Path(folder)
    try:
        root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder} cannot be made a folder: {error.strerror}") from None
    _check_replaceable(root, force)
    index = {
        "format": FORMAT,
        "version": VERSION,
        "cases": [_export_case(root, case, force) for case in cases()],
        # Under a key of their own, since readers of "cases" expect an exact answer in each.
        "mid_sized_cases": [_export_case(root, case, force) for case in cases(MID_SIZED)],
    }
    write_atomically(root / _INDEX, json.dumps(index) + "\n", force=force)
