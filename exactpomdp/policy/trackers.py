"""Policies that act on the belief or on the whole history, and so have no finite graph."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from fractions import Fraction
from typing import Any, ClassVar

from exactpomdp.errors import InputError
from exactpomdp.model.belief import Belief
from exactpomdp.model.pomdp import POMDP
from exactpomdp.policy import inspecting
from exactpomdp.policy.controller import read_choice
from exactpomdp.policy.running import BeliefPolicy, FirstSight, Policy
from exactpomdp.rational import ONE, Row, clip

_ONE_ANSWER = (
    "To act at random, return the actions' probabilities. To count steps or remember, take the history. "
    "exactpomdp.testing.statistical judges planners that sample"
)


def two_answers() -> InputError:
    return InputError(f"the policy gave two answers to one question. {_ONE_ANSWER}")


class Tracker(ABC):
    """Its choice depends only on the belief and on a *memory*. Runs that agree in both are followed as one."""

    noun: ClassVar[str]
    needs_belief: ClassVar[bool] = True

    def __init__(self, model: POMDP) -> None:
        self.model = model

    def first_memory(self, sight: str | None) -> Hashable:
        """`sight` is None unless several things can be seen before the first step."""
        return None

    def next_memory(self, memory: Any, a: int, o: int) -> Hashable:
        return None

    @abstractmethod
    def choose(self, memory: Any, belief: Belief) -> Row:
        """The probabilities of the actions."""

    @property
    def actions(self) -> set[int]:
        """All that it may ever take."""
        return set(range(len(self.model.actions)))


class Function(Tracker):
    def __init__(self, model: POMDP, function: Callable[[Any], Any]) -> None:
        super().__init__(model)
        self._function = function

    def constant_choice(self) -> Row | None:
        """Its one answer, if its code shows that it can have no other. It is then a controller of one node."""
        if not inspecting.ignores_argument(self._function) or inspecting.may_keep_state(self._function):
            return None
        return self.ask((), lambda: "at the start")

    def ask(self, argument: Any, where: Callable[[], str]) -> Row:
        answer = self._function(argument)
        try:
            return read_choice(answer, self.model.actions)
        except InputError as error:
            raise InputError(f"the policy's answer {where()}: {error}") from None


class BeliefFunction(Function):
    """It is given a NumPy array of the nearest floats."""

    noun = "a function of the belief"

    def choose(self, memory: None, belief: Belief) -> Row:
        probabilities, total = [0.0] * len(self.model.states), sum(belief.weights)
        for s, weight in zip(belief.states, belief.weights):
            probabilities[s] = weight / total
        return self.choose_at(probabilities)

    def choose_at(self, probabilities: Any) -> Row:
        import numpy as np

        def where() -> str:
            return "at the belief " + self.model.describe([Fraction(f"{p:.6g}") for p in probabilities])

        return self.ask(np.array(probabilities), where)


class HistoryFunction(Function):
    """It is given a tuple of (action, observation) names. A first sight comes before them, as (None, sight)."""

    noun = "a function of the history"
    needs_belief = False

    def first_memory(self, sight: str | None) -> Hashable:
        return () if sight is None else ((None, sight),)

    def next_memory(self, memory: tuple[Any, ...], a: int, o: int) -> Hashable:
        return *memory, (self.model.actions[a], self.model.observations[o])

    def choose(self, memory: tuple[Any, ...], belief: Belief | None) -> Row:
        return self.ask(memory, lambda: f"after {len(memory)} steps")


class _Place:
    """A `Policy` as a memory. Of one that tracks the belief, only its rule, belief and count of steps matter."""

    def __init__(self, policy: Policy, counts_steps: bool) -> None:
        self.policy = policy
        self._key: Hashable = id(self)
        if isinstance(policy, BeliefPolicy):
            self._key = id(policy.choose), policy.tracked, policy.steps if counts_steps else 0

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Place) and self._key == other._key


def _contents(policy: Policy) -> str:
    """Enough to tell that a user's own policy was changed in place."""
    return "" if isinstance(policy, BeliefPolicy) else repr((policy.action, getattr(policy, "__dict__", None)))


class Running(Tracker):
    """Anything with `action` and `after`, such as `solution.policy()`."""

    noun = "a policy that is run step by step"
    needs_belief = False

    def __init__(self, model: POMDP, policy: Policy | FirstSight, counts_steps: bool = True) -> None:
        super().__init__(model)
        self._policy, self._counts_steps = policy, counts_steps

    def first_memory(self, sight: str | None) -> _Place:
        is_waiting = isinstance(self._policy, FirstSight)
        return _Place(self._policy.after(sight or "") if is_waiting else self._policy, self._counts_steps)

    def next_memory(self, memory: _Place, a: int, o: int) -> _Place:
        policy = memory.policy
        before = _contents(policy)
        later = policy.after(self.model.observations[o])
        if not hasattr(later, "after"):
            raise InputError(f"after() must return the policy for the next step, not {clip(later)}")
        if later is policy and _contents(policy) != before:
            raise InputError("after() must return a new policy and leave the old one as it was, since runs branch")
        return _Place(later, self._counts_steps)

    def choose(self, memory: _Place, belief: Belief | None) -> Row:
        return ((self.model.actions.find(memory.policy.action), ONE),)
