"""The conformance suite: small lopsided models in short decimals, and their exact answers."""

import json
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path

from exactpomdp.certify import write_certificate
from exactpomdp.errors import InputError
from exactpomdp.formats.files import FilePath, write_atomically
from exactpomdp.formats.pomdp_reader import loads
from exactpomdp.formats.summary import model_summary, solution_summary
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import clip
from exactpomdp.solvers.dispatch import solve
from exactpomdp.solvers.solution import FiniteSolution, InfiniteSolution

FORMAT = "exactpomdp-suite"
VERSION = 1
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
    def text(self) -> str:
        """The `.POMDP` file."""
        return (files("exactpomdp.testing") / "cases" / f"{self.model_name}.POMDP").read_text("utf-8")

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
    every = (Case(name, h) for name, horizons in HORIZONS.items() for h in horizons)
    return tuple(case for case in every if only in (None, "infinite" if case.horizon is None else "finite"))


def export_suite(folder: FilePath) -> None:
    """Write each model, a certificate for each case, and `suite.json` with the models and exact answers."""
    root = Path(folder)
    try:
        root.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder} cannot be made a folder: {error.strerror}") from None
    entries = []
    for case in cases():
        file, proof = f"{case.model_name}.POMDP", f"{case.name}.certificate.json"
        write_atomically(root / file, case.text)
        write_certificate(case.solution, root / proof)
        head = {"name": case.name, "about": case.about, "file": file, "horizon": case.horizon, "certificate": proof}
        entries.append(head | {"model": model_summary(case.model), "answer": solution_summary(case.solution)})
    write_atomically(root / "suite.json", json.dumps({"format": FORMAT, "version": VERSION, "cases": entries}) + "\n")
