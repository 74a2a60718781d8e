"""Running a policy: belief tracking, and seeded simulation with exact sampling."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate
from typing import Any, NamedTuple, Protocol

from exactpomdp.errors import InputError
from exactpomdp.model.names import Key
from exactpomdp.model.pomdp import POMDP, numeric
from exactpomdp.rational import ZERO, Vector, integers


class Policy(Protocol):
    """An immutable point in a run: what to do now, and the policy after an observation."""

    @property
    def action(self) -> str: ...

    def after(self, observation: Key) -> "Policy": ...


@dataclass(frozen=True)
class BeliefPolicy:
    """Tracks the exact belief. `choose(belief, steps taken)` names the action."""

    model: POMDP
    choose: Callable[[Vector, int], str]
    belief: Vector
    steps: int = 0

    @property
    def action(self) -> str:
        return self.choose(self.belief, self.steps)

    def after(self, observation: Key) -> "BeliefPolicy":
        belief = self.model.update(self.belief, self.action, observation)
        return BeliefPolicy(self.model, self.choose, belief, self.steps + 1)


class Step(NamedTuple):
    state: str
    action: str
    reward: Fraction
    observation: str


class Episode(NamedTuple):
    steps: tuple[Step, ...]
    discounted_return: Fraction


def simulate(model: POMDP, policy: Policy, *, steps: int, seed: int, belief: Any = None) -> Episode:
    """One run. Rewards are r(s, a). Policies that act alike get the same run from the same seed."""
    numeric(model, "simulation")
    if not (hasattr(policy, "after") and hasattr(policy, "action")):
        raise InputError("expected a policy, as from solution.policy() or graph.policy()")
    if not isinstance(steps, int) or steps < 0:
        raise InputError(f"steps must be a whole number, at least 0, not {steps}")
    generator = random.Random(seed)

    def draw(row: Sequence[tuple[int, Fraction]]) -> int:
        (weights,), _ = integers([[p for _, p in row]])
        ticket = generator.randrange(sum(weights))
        return next(i for (i, _), total in zip(row, accumulate(weights)) if ticket < total)

    s = draw(list(enumerate(model.numeric_belief(belief))))
    history, total = [], ZERO
    for k in range(steps):
        a = model.actions.find(policy.action)
        t = draw(model.transition_rows[a][s])
        seen = model.observations[draw(model.observation_rows[a][t])]
        history.append(Step(model.states[s], model.actions[a], model.r[a][s], seen))
        total += model.discount**k * model.r[a][s]
        s, policy = t, policy.after(seen)
    return Episode(tuple(history), total)
