"""Checking a certificate from Python."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from exactpomdp.checker import kernel
from exactpomdp.errors import FormatError
from exactpomdp.formats.files import FilePath, read_text
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import brief


@dataclass(frozen=True)
class Verdict:
    """What was proved, or the first step that does not hold. It is true exactly if it passed."""

    claims: tuple[str, ...] = ()
    failure: str | None = None

    @property
    def passed(self) -> bool:
        return self.failure is None

    @property
    def verdict(self) -> str:
        return "pass" if self.passed else "fail"

    def __bool__(self) -> bool:
        return self.passed

    def to_json(self) -> dict[str, Any]:
        return {"verdict": self.verdict} | ({"claims": list(self.claims)} if self else {"failure": self.failure})

    def __str__(self) -> str:
        return "\n".join(["PROVED.", *self.claims]) if self else f"NOT PROVED. {self.failure}"


def _first_difference(theirs: Any, ours: Any, where: str) -> str | None:
    if isinstance(ours, tuple):
        parts = (_first_difference(x, y, f"{where}[{i}]") for i, (x, y) in enumerate(zip(theirs, ours)))
        return next(filter(None, parts), None)
    return None if theirs == ours else f"its {where} is {brief(theirs)}, not {brief(ours)}"


def _mismatch(stated: dict[str, Any], model: POMDP) -> str | None:
    for key in ("states", "actions", "observations"):
        if stated[key] != list(getattr(model, key)):
            return f"its {key} have other names, or another order"
    return differing_number(kernel.Model(stated), model)


def differing_number(other: Any, model: POMDP) -> str | None:
    """The first number in which another model of the same shape differs."""
    keys = "discount", "start", "T", "O", "r"
    return next(filter(None, (_first_difference(getattr(other, k), getattr(model, k), k) for k in keys)), None)


def check(certificate: FilePath | dict[str, Any], model: POMDP | None = None) -> Verdict:
    """Run the kernel on a file or on JSON data. With `model`, the certificate must also be about it."""
    source = "" if isinstance(certificate, dict) else str(Path(certificate))
    try:
        data = certificate if isinstance(certificate, dict) else kernel.parse(read_text(certificate).encode())
        claims = kernel.check(data)
    except kernel.Refused as error:
        raise FormatError(str(error), source) from None
    except kernel.Rejected as error:
        return Verdict(failure=str(error))
    if model is None:
        return Verdict(tuple(claims))
    if difference := _mismatch(data["model"], model):
        return Verdict(failure=f"model: the certificate is about another model: {difference}")
    return Verdict((*claims, "The certificate's model is the one given."))
