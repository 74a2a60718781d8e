"""What `verify` found, as an object, as JSON and as text."""

import html
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal, NamedTuple, TypeAlias

from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import Bounds, Vector, approximate, brief, brief_vector, text, texts
from exactpomdp.values.gaps import BoundedGap
from exactpomdp.values.proved_bounds import digits_to_tell_apart
from exactpomdp.verification.options import Scope

Verdict: TypeAlias = Literal["pass", "undecided", "fail"]

_SHOWN_VECTORS = 5
_SOUND = {"pass": "true", "fail": "false", "undecided": "neither proved nor refuted"}
_CONVERGED = {
    "pass": "It has converged to within the gap.",
    "fail": "It has not converged to within the gap.",
    "undecided": "Whether it has converged to within the gap is not settled.",
}
_TINTS = {"pass": "#009E73", "undecided": "#E69F00", "fail": "#D55E00"}


class Cause(NamedTuple):
    """A fault that reproduces the output. One whose message starts with "also" does so with the one before it."""

    kind: str
    message: str


class Lead(NamedTuple):
    """Where to look for a fault. It names no cause. The parts that it does not point to are empty."""

    kind: Literal["values", "labels", "policy", "states", "actions", "table", "horizon"]
    message: str
    table: Literal["T", "O", "R"] | None = None
    actions: tuple[str, ...] = ()
    states: tuple[str, ...] = ()


class Threshold(NamedTuple):
    """One allowance that the verdict made."""

    name: str
    amount: Fraction
    meaning: str


class Failure(NamedTuple):
    """One criterion that is broken, with both sides at the belief that shows it."""

    message: str
    belief: Vector
    given: Fraction | None
    expected: Bounds
    given_action: str | None
    best_actions: tuple[str, ...] | None  # None if the bounds do not settle them


@dataclass(frozen=True)
class BoundedPolicyValue:
    """In place of a `PolicyValue`, where the value is known only within bounds."""

    horizon: int | None
    bounds: Bounds
    regret: Bounds
    value: None = None


class PolicyValue(NamedTuple):
    """A policy's exact value at the start belief, and how far that is below the optimum."""

    horizon: int | None
    value: Fraction
    regret: Bounds

    @property
    def bounds(self) -> Bounds:
        return Bounds.exactly(self.value)


def policy_value(horizon: int | None, bounds: Bounds, regret: Bounds) -> PolicyValue | BoundedPolicyValue:
    return (
        PolicyValue(horizon, bounds.lower, regret) if bounds.is_exact else BoundedPolicyValue(horizon, bounds, regret)
    )


class AtStart(NamedTuple):
    """Two findings on the value that an output gives the start belief.

    `sound` is whether it is what it claims to be there. `converged` is whether it is within the gap, if there is one.
    """

    value: Fraction
    optimum: Bounds
    sound: Verdict
    converged: Verdict | None


class PrintedBound(NamedTuple):
    """Whether the figure that a solver printed is an upper bound on the optimum at the start belief."""

    value: Fraction
    optimum: Bounds
    sound: Verdict


@dataclass(frozen=True, repr=False)
class Report:
    """A report is true exactly if it passed.

    `below` and `above` compare the output with the optimum. They are None if infinite, or if time ran out.
    `tolerance` is the error allowed at the start belief, and `thresholds` lists every allowance that was made.
    `vacuous` is whether a true bound is worse at the start than the blind or the MDP bound, or None if not tested.
    """

    model: POMDP
    horizon: int | None
    verdict: Verdict
    claim: str | None = None
    tolerance: Fraction | None = None
    thresholds: tuple[Threshold, ...] = ()
    reading: str | None = None
    scope: Scope | None = None
    belief_count: int = 0
    actions_checked: bool = False
    exact_reference: bool = False
    below: BoundedGap | None = None
    above: BoundedGap | None = None
    below_at_start: BoundedGap | None = None
    failures: tuple[Failure, ...] = ()
    causes: tuple[Cause, ...] = ()
    missing_vectors: tuple[Vector, ...] = ()
    leads: tuple[Lead, ...] = ()
    policy: PolicyValue | BoundedPolicyValue | None = None
    notes: tuple[str, ...] = ()
    at_start: AtStart | None = None
    upper_bound: PrintedBound | None = None
    vacuous: bool | None = None
    certificate: dict[str, Any] | None = field(default=None, compare=False)

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    @property
    def sampled(self) -> bool:
        return self.scope == "samples"

    def __bool__(self) -> bool:
        return self.passed

    def to_json(self) -> dict[str, object]:
        return {
            "verdict": self.verdict,
            "claim": self.claim,
            "reading": self.reading,
            "scope": self.scope,
            "sampled": self.sampled,
            "actions_checked": self.actions_checked,
            "horizon": self.horizon,
            "tolerance": None if self.tolerance is None else text(self.tolerance),
            "thresholds": {threshold.name: text(threshold.amount) for threshold in self.thresholds},
            "below": self._gap_json(self.below),
            "above": self._gap_json(self.above),
            "below_at_start": self._gap_json(self.below_at_start),
            "at_start": self.at_start and {**_finding_json(self.at_start), "converged": self.at_start.converged},
            "upper_bound": self.upper_bound and _finding_json(self.upper_bound),
            "vacuous": self.vacuous,
            "failures": list(map(_failure_json, self.failures)),
            "causes": [cause._asdict() for cause in self.causes],
            "missing_vectors": list(map(texts, self.missing_vectors)),
            "leads": list(map(_lead_json, self.leads)),
            "policy": None if self.policy is None else _policy_json(self.policy),
            "notes": list(self.notes),
        }

    def _gap_json(self, gap: BoundedGap | None) -> dict[str, object] | None:
        if gap is None:
            return None
        if self.exact_reference and gap.bounds.is_exact:
            return {"amount": text(gap.amount), "belief": texts(gap.belief)}
        return {"at_least": text(gap.at_least), "at_most": text(gap.at_most), "belief": texts(gap.belief)}

    def __str__(self) -> str:
        lines = [*self._heading(), *self._gap_lines(), *self._finding_lines()]
        for failure in self.failures:
            lines += self._failure_lines(failure)
        lines += [f"Likely cause ({kind}): {message}" for kind, message in self.causes]
        lines += [f"    missing {brief_vector(vector)}" for vector in self.missing_vectors[:_SHOWN_VECTORS]]
        if len(self.missing_vectors) > _SHOWN_VECTORS:
            lines.append(f"    and {len(self.missing_vectors) - _SHOWN_VECTORS} more")
        if self.leads:
            lines.append("Where to look:")
            lines += [f"    {lead.message}" for lead in self.leads]
        return "\n".join([*lines, *self.notes])

    __repr__ = __str__

    def _heading(self) -> list[str]:
        horizon = "infinite horizon" if self.horizon is None else f"horizon {self.horizon}"
        if self.scope is None or self.tolerance is None:
            return [f"{self.verdict.upper()}: {horizon}"]
        scopes = {
            "simplex": "at every belief at which the agent can act"
            if self.model.has_faces
            else "over the whole simplex",
            "start": "at the start belief",
            "samples": f"only at {self.belief_count} sampled belief{'' if self.belief_count == 1 else 's'}",
        }
        return [
            f"{self.verdict.upper()}: claim {self.claim}, {horizon}",
            f"Judged {scopes[self.scope]}{', with its actions' if self.actions_checked else ''}.",
            *(threshold.meaning for threshold in self.thresholds),
        ]

    def _gap_lines(self) -> list[str]:
        lines = []
        for direction, gap in (("too low", self.below), ("too high", self.above)):
            if gap is None:
                continue
            where = f" at {self.model.describe(gap.belief)}" if gap.at_least > 0 else ""
            lines.append(f"Largest gap, {direction}: {gap}{where}" if gap.at_most > 0 else f"It is never {direction}.")
        if self.below_at_start is not None:
            lines.append(f"Too low at the start belief by: {self.below_at_start}")
        if self.policy is not None:
            steps = "" if self.policy.horizon is None else f" over {self.policy.horizon} steps"
            value = self.policy.bounds.describe() if self.policy.value is None else brief(self.policy.value)
            regret = self.policy.regret.describe()
            lines.append(f"Its policy is worth {value} from the start belief{steps}; its regret is {regret}.")
        return lines

    def _finding_lines(self) -> list[str]:
        """With an exact reference, the gaps have already said all about the output's own value."""
        lines = []
        if self.at_start is not None and not self.exact_reference:
            value, optimum, sound, converged = self.at_start
            subject = "Its value" if self.claim == "equal" else f"Its {self.claim} bound"
            lines.append(f"At the start belief the optimum is {optimum.describe(digits_to_tell_apart(*optimum))}.")
            lines.append(_finding_line(f"{subject} there", self.claim, value, optimum, sound))
            if converged is not None:
                lines.append(_CONVERGED[converged])
        if self.upper_bound is not None:
            lines.append(_finding_line("The printed upper bound", "upper", *self.upper_bound))
        return lines

    def _failure_lines(self, failure: Failure) -> list[str]:
        given = []
        if failure.given is not None:
            given.append(approximate(failure.given, 12))
        if failure.given_action is not None:
            given.append(f"action {failure.given_action}")
        best = f", best action {' or '.join(failure.best_actions)}" if failure.best_actions else ""
        return [
            f"- {failure.message}",
            f"    belief  {self.model.describe(failure.belief)}",
            f"    output  {', '.join(given) or 'none'}",
            f"    exact   {failure.expected.describe(12)}{best}",
        ]

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        head, _, rest = html.escape(str(self)).partition("\n")
        style = f"border-left: 4px solid {_TINTS[self.verdict]}; padding-left: 8px; white-space: pre-wrap"
        return {"text/html": f'<pre style="{style}"><b>{head}</b>\n{rest}</pre>'}


def _bounds_json(name: str, bounds: Bounds) -> dict[str, object]:
    if bounds.is_exact:
        return {name: text(bounds.lower)}
    return {f"{name}_at_least": text(bounds.lower), f"{name}_at_most": text(bounds.upper)}


def _finding_line(subject: str, claim: str | None, value: Fraction, optimum: Bounds, sound: Verdict) -> str:
    surplus = Bounds.exactly(value).minus(optimum)
    if surplus.lower >= 0:
        distance = f"{surplus.describe(3)} above the optimum"
    elif surplus.upper <= 0:
        distance = f"{surplus.negated().describe(3)} short of the optimum"
    else:
        distance = f"within {approximate(surplus.absolute().upper, 3, 'ROUND_UP')} of the optimum"
    is_plainly_true = (claim == "upper" and surplus.lower >= 0) or (claim == "lower" and surplus.upper <= 0)
    finding = "true within the thresholds" if sound == "pass" and not is_plainly_true else _SOUND[sound]
    return f"{subject}, {approximate(value)}, is {finding}, and it is {distance}."


def _finding_json(finding: AtStart | PrintedBound) -> dict[str, object]:
    optimum = {"optimum_at_least": text(finding.optimum.lower), "optimum_at_most": text(finding.optimum.upper)}
    return {"value": text(finding.value), **optimum, "sound": finding.sound}


def _failure_json(failure: Failure) -> dict[str, object]:
    return {
        "message": failure.message,
        "belief": texts(failure.belief),
        "given": None if failure.given is None else text(failure.given),
        **_bounds_json("expected", failure.expected),
        "given_action": failure.given_action,
        "best_actions": failure.best_actions,
    }


def _lead_json(lead: Lead) -> dict[str, object]:
    return {**lead._asdict(), "actions": list(lead.actions), "states": list(lead.states)}


def _policy_json(policy: PolicyValue | BoundedPolicyValue) -> dict[str, object]:
    value = (
        {"value": None, **_bounds_json("value", policy.bounds)}
        if policy.value is None
        else {"value": text(policy.value)}
    )
    return {"horizon": policy.horizon, **value, **_bounds_json("regret", policy.regret)}
