"""The options of `verify`, checked before any work is done."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from fractions import Fraction
from typing import Any, Final, Literal, NamedTuple, TypeAlias

from exactpomdp.errors import InputError, expect
from exactpomdp.model.objective import read_count
from exactpomdp.rational import brief, clip, guessed


class Claim(NamedTuple):
    """What an output says that it is, and so in which directions it must not err."""

    name: str
    forbids_too_low: bool
    forbids_too_high: bool


EQUAL = Claim("equal", forbids_too_low=True, forbids_too_high=True)
LOWER = Claim("lower", forbids_too_low=False, forbids_too_high=True)
UPPER = Claim("upper", forbids_too_low=True, forbids_too_high=False)
CLAIMS = {claim.name: claim for claim in (EQUAL, LOWER, UPPER)}

RESCALED, AS_WRITTEN = READINGS = ("rescaled", "as-written")
Scope: TypeAlias = Literal["simplex", "start", "samples"]
SIMPLEX: Final = "simplex"
START: Final = "start"
SCOPES = (SIMPLEX, START)
RETURNS = ("value", "q_values", "action")


@dataclass(frozen=True)
class Options:
    """`actions`, `beliefs` and `terminal` are still as the user gave them, since only a model can check those."""

    actions: Any = None
    beliefs: Any = None
    terminal: Any = None
    returns: str | None = None
    claim: Claim | None = None
    tolerance: Fraction | None = None
    gap: Fraction | None = None
    scope: Scope | None = None
    upper_bound: Fraction | None = None
    certify: bool = False
    values: str = "reward"
    reading: str | None = None
    greedy: int | None = None
    time_limit: float | None = 60
    cause_time: float = 10
    progress: Callable[[str], None] | None = None

    @property
    def holds_costs(self) -> bool:
        return self.values == "cost"

    def announce(self, message: str) -> None:
        if self.progress:
            self.progress(message)


def read_amount(value: Any, name: str) -> Fraction | None:
    amount = None if value is None else Fraction(guessed(value))
    if amount is not None and amount < 0:
        raise InputError(f"the {name} must be at least 0, not {brief(amount)}")
    return amount


def read_options(**given: Any) -> Options:
    known = {field.name for field in fields(Options)}
    if unknown := sorted(given.keys() - known):
        raise InputError(f"unknown option {unknown[0]}")
    choices = {"claim": tuple(CLAIMS), "reading": READINGS, "returns": RETURNS, "values": ("reward", "cost")}
    choices["scope"] = SCOPES
    for name, allowed in choices.items():
        if given.get(name) is not None and given[name] not in allowed:
            raise InputError(f"{name} must be one of {', '.join(allowed)}, not {clip(given[name])}")
    if given.get("beliefs") is not None:
        expect(given["beliefs"], Iterable, "a list of beliefs")
    if given.get("progress") is not None and not callable(given["progress"]):
        raise InputError("progress must be a function of a message, such as print")
    if given.get("greedy") is not None:
        given["greedy"] = read_count(given["greedy"], "greedy")
    if "cause_time" in given:
        given["cause_time"] = float(read_amount(given["cause_time"], "cause_time") or 0)
    given["claim"] = CLAIMS.get(given.get("claim", ""))
    given["tolerance"] = read_amount(given.get("tolerance"), "tolerance")
    given["gap"] = read_amount(given.get("gap"), "gap")
    if given.get("upper_bound") is not None:
        if given.get("values") == "cost":
            raise InputError('an upper bound is on the reward, so it cannot go with values="cost": negate the costs')
        given["upper_bound"] = Fraction(guessed(given["upper_bound"]))
    return Options(**given)
