"""What `verify` found."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from exactpomdp.errors import NotExactError
from exactpomdp.model.display import Displayable
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import Vector, approximate, brief, brief_vector, text, texts
from exactpomdp.solvers.solution import Bounds

_SHOWN_VECTORS = 5


@dataclass(frozen=True)
class Excess:
    """The largest amount of something, never below 0. It is at least `at_least` at `belief`."""

    at_least: Fraction
    at_most: Fraction
    belief: Vector

    @property
    def amount(self) -> Fraction:
        if self.at_least != self.at_most:
            raise NotExactError("the reference is only bounded, and so is this gap: use at_least and at_most")
        return self.at_least

    def to_json(self, exact: bool) -> dict[str, Any]:
        ends = {"at_least": text(self.at_least), "at_most": text(self.at_most)}
        size = {"amount": text(self.amount)} if exact and self.at_least == self.at_most else ends
        return {**size, "belief": texts(self.belief)}

    def __str__(self) -> str:
        return span(Bounds(self.at_least, self.at_most))


def span(bounds: Bounds, digits: int = 7) -> str:
    """A number, or an interval rounded outward."""
    if bounds.lower == bounds.upper:
        return approximate(bounds.lower, digits)
    lower, upper = approximate(bounds.lower, digits, "ROUND_FLOOR"), approximate(bounds.upper, digits, "ROUND_CEILING")
    return f"between {lower} and {upper}"


class Cause(NamedTuple):
    kind: str
    message: str


class Failure(NamedTuple):
    """One rule that is broken, with both sides at the belief that shows it."""

    message: str
    belief: Vector
    given: Fraction | None
    expected: Bounds
    given_action: str | None
    best_actions: tuple[str, ...] | None  # None if the bounds do not settle them


class PolicyValue(NamedTuple):
    """A policy's exact value at the start belief, and how far that is below the optimum."""

    horizon: int | None
    value: Fraction
    regret: Bounds


@dataclass(frozen=True, repr=False)
class Report(Displayable):
    """`below` and `above` compare the output with the optimum. A report is true exactly if it passed."""

    model: POMDP
    horizon: int | None
    verdict: str
    claim: str
    tolerance: Fraction
    reading: str
    sampled: bool
    actions_checked: bool
    exact_reference: bool
    scope: str
    below: Excess
    above: Excess
    below_at_start: Excess | None = None
    failures: tuple[Failure, ...] = ()
    causes: tuple[Cause, ...] = ()
    missing_vectors: tuple[Vector, ...] = ()
    policy: PolicyValue | None = None
    notes: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        return self.passed

    def to_json(self) -> dict[str, Any]:
        exact = self.exact_reference

        def size(name: str, bounds: Bounds) -> dict[str, Any]:
            if bounds.lower == bounds.upper:
                return {name: text(bounds.lower)}
            return {f"{name}_at_least": text(bounds.lower), f"{name}_at_most": text(bounds.upper)}

        failures = [
            {"message": message, "belief": texts(belief), "given": None if given is None else text(given)}
            | size("expected", expected)
            | {"given_action": action, "best_actions": best}
            for message, belief, given, expected, action, best in self.failures
        ]
        policy = self.policy and {"horizon": self.policy.horizon, "value": text(self.policy.value)} | size(
            "regret", self.policy.regret
        )
        plain = "verdict", "claim", "reading", "sampled", "actions_checked", "horizon"
        return {name: getattr(self, name) for name in plain} | {
            "tolerance": text(self.tolerance),
            "below": self.below.to_json(exact),
            "above": self.above.to_json(exact),
            "below_at_start": self.below_at_start and self.below_at_start.to_json(exact),
            "failures": failures,
            "causes": [cause._asdict() for cause in self.causes],
            "missing_vectors": list(map(texts, self.missing_vectors)),
            "policy": policy,
            "notes": list(self.notes),
        }

    def _failure_lines(self, failure: Failure) -> list[str]:
        given = [] if failure.given is None else [approximate(failure.given, 12)]
        given += [f"action {failure.given_action}"] if failure.given_action else []
        best = f", best action {' or '.join(failure.best_actions)}" if failure.best_actions else ""
        return [
            f"- {failure.message}",
            f"    belief  {self.model.describe(failure.belief)}",
            f"    output  {', '.join(given)}",
            f"    exact   {span(failure.expected, 12)}{best}",
        ]

    def __str__(self) -> str:
        horizon = "infinite horizon" if self.horizon is None else f"horizon {self.horizon}"
        lines = [f"{self.verdict.upper()}: claim {self.claim}, {horizon}, tolerance {approximate(self.tolerance, 3)}"]
        lines.append(f"Judged {self.scope}{', with its actions' if self.actions_checked else ''}.")
        for word, gap in (("too low", self.below), ("too high", self.above)):
            where = f" at {self.model.describe(gap.belief)}" if gap.at_least else ""
            lines.append(f"Largest gap, {word}: {gap}{where}" if gap.at_most else f"It is never {word}.")
        if self.below_at_start:
            lines.append(f"Too low at the start belief by: {self.below_at_start}")
        if self.policy:
            steps = "" if self.policy.horizon is None else f" over {self.policy.horizon} steps"
            value, regret = brief(self.policy.value), span(self.policy.regret)
            lines.append(f"Its policy is worth {value} from the start belief{steps}; its regret is {regret}.")
        lines += [line for failure in self.failures for line in self._failure_lines(failure)]
        lines += [f"Likely cause ({kind}): {message}" for kind, message in self.causes]
        lines += [f"    missing {brief_vector(v)}" for v in self.missing_vectors[:_SHOWN_VECTORS]]
        if len(self.missing_vectors) > _SHOWN_VECTORS:
            lines.append(f"    and {len(self.missing_vectors) - _SHOWN_VECTORS} more")
        return "\n".join([*lines, *self.notes])

    __repr__ = __str__
