"""Running a policy: belief tracking, and seeded simulation with exact sampling."""

import random
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple, Protocol, TypeVar

from exactpomdp.errors import ImpossibleObservationError, InputError
from exactpomdp.model.belief import Belief
from exactpomdp.model.names import Key, listing
from exactpomdp.model.objective import read_count
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import Row, Vector, integers


class Policy(Protocol):
    """An immutable point in a run: what to do now, and the policy after an observation."""

    @property
    def action(self) -> str: ...

    def after(self, observation: Key) -> "Policy": ...


SomePolicy = TypeVar("SomePolicy", bound=Policy)


@dataclass(frozen=True)
class BeliefPolicy:
    """Tracks the exact belief. `choose(belief, steps taken)` gives the action's index."""

    model: POMDP
    choose: Callable[[Belief, int], int]
    tracked: Belief
    steps: int = 0

    @property
    def belief(self) -> Vector:
        return self.tracked.dense(len(self.model.states))

    @cached_property
    def _choice(self) -> int:
        return self.choose(self.tracked, self.steps)

    @property
    def action(self) -> str:
        return self.model.actions[self._choice]

    def after(self, observation: Key) -> "BeliefPolicy":
        branches = self.model.dynamics.branches(self.tracked, self._choice)
        branch = branches.get(self.model.observations.find(observation))
        if branch is None:
            raise self.model.impossible(self.belief, self._choice, observation)
        return BeliefPolicy(self.model, self.choose, branch.normalised(), self.steps + 1)


@dataclass(frozen=True)
class FirstSight:
    """A policy that waits to be told, by `after`, what is seen before the first step."""

    policies: Mapping[str, Policy]

    @property
    def action(self) -> str:
        raise InputError(f"first say what is seen: call after() with one of {listing(list(self.policies))}")

    def after(self, observation: Key) -> Policy:
        if str(observation) not in self.policies:
            possible = listing(list(self.policies))
            raise ImpossibleObservationError(f"{observation} cannot be seen first: this belief allows {possible}")
        return self.policies[str(observation)]


def is_running(policy: object) -> bool:
    """Whether it is a `Policy`, or waits for a first sight to become one."""
    return isinstance(policy, FirstSight) or (hasattr(policy, "after") and hasattr(policy, "action"))


def after_first_sight(policies: Mapping[str, SomePolicy]) -> SomePolicy | FirstSight:
    """If only one thing can be seen first, there is nothing to wait for."""
    return FirstSight(policies) if len(policies) > 1 else next(iter(policies.values()))


def tracking(model: POMDP, choose: Callable[[Belief, int], int], belief: Any) -> BeliefPolicy | FirstSight:
    parts = model.parts(model.sparse_belief(belief))
    if len(parts) > 1:
        parts = {label: part.normalised() for label, part in parts.items()}
    return after_first_sight({label: BeliefPolicy(model, choose, part) for label, part in parts.items()})


class Step(NamedTuple):
    state: str
    action: str
    reward: Fraction
    observation: str


class Episode(NamedTuple):
    steps: tuple[Step, ...]
    discounted_return: Fraction


class Sampler:
    def __init__(self, seed: int | str) -> None:
        self._generator = random.Random(seed)
        self._totals: dict[int, tuple[Row, list[int]]] = {}  # each row is kept, so that its id stays its own

    def draw(self, row: Row) -> int:
        """An index of the row, with exactly its probability."""
        if id(row) not in self._totals:
            self._totals[id(row)] = row, list(accumulate(Belief.from_row(row).weights))
        _, totals = self._totals[id(row)]
        return row[bisect_right(totals, self._generator.randrange(totals[-1]))][0]


def discounted_sum(rewards: Sequence[Fraction], discount: Fraction) -> Fraction:
    """The sum of discount^k * rewards[k]. Splitting it in halves keeps most of the numbers short."""
    (whole,), denominator = integers([rewards])
    p, q = discount.as_integer_ratio()

    def part(first: int, end: int) -> int:
        """The sum over these steps, discounted to the first of them, times q^(end - first)."""
        if end - first <= 1:
            return sum(whole[first:end]) * q
        middle = (first + end) // 2
        return int(part(first, middle) * q ** (end - middle) + part(middle, end) * p ** (middle - first))

    return Fraction(part(0, len(whole)), denominator * q ** len(whole))


def simulate(model: POMDP, policy: Policy | FirstSight, *, steps: int, seed: int, belief: Any = None) -> Episode:
    """One run. `evaluating.simulate` is its public door."""
    sampler = Sampler(seed)
    start = tuple(model.sparse_belief(belief).items())
    s = sampler.draw(start)
    if isinstance(policy, FirstSight):
        policy = policy.after(model.seen[s] if model.seen else "")
    history = []
    for _ in range(read_count(steps, "steps")):
        if s in model.specification.final:
            break
        a = model.actions.find(policy.action)
        model.require_offered(a, [s])
        t = sampler.draw(model.transition_rows[a][s])
        seen = model.observations[sampler.draw(model.observation_rows[a][t])]
        history.append(Step(model.states[s], model.actions[a], model.r[a][s], seen))
        s, policy = t, policy.after(seen)
    total = discounted_sum([step.reward for step in history], model.discount)
    return Episode(tuple(history), total + 1 if s in model.paying_states else total)
