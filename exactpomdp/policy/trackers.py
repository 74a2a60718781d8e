"""Policies that act on the belief or on the whole history, and so have no finite graph."""

import dis
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from fractions import Fraction
from types import FunctionType
from typing import Any, ClassVar

from exactpomdp.errors import InputError
from exactpomdp.model.belief import Belief
from exactpomdp.model.pomdp import POMDP
from exactpomdp.policy.controller import read_choice
from exactpomdp.policy.running import BeliefPolicy, FirstSight, Policy
from exactpomdp.rational import ONE, Row

_CHECKED_CALLS = 20
_LOOKING_AROUND = frozenset(["locals", "vars", "eval", "exec", "f_locals"])  # they read an argument without naming it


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
        self._function, self._calls = function, 0

    def constant_choice(self) -> Row | None:
        """Its one answer, if its code never reads its argument. It is then a controller, which has an exact value."""
        code = self._function.__code__ if isinstance(self._function, FunctionType) else None
        if code is None or code.co_argcount == 0 or not _LOOKING_AROUND.isdisjoint(code.co_names):
            return None
        for instruction in dis.get_instructions(code):
            operands = instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)
            if instruction.opcode not in dis.hasconst and code.co_varnames[0] in operands:
                return None
        choices = {self.ask(tuple, lambda: "to one question") for _ in range(_CHECKED_CALLS)}
        return choices.pop() if len(choices) == 1 else None

    def ask(self, argument: Callable[[], Any], where: Callable[[], str]) -> Row:
        """A function that draws at random has no exact value to find, so the first few answers are asked for twice."""
        self._calls += 1
        answers = [self._function(argument()) for _ in range(1 + (self._calls <= _CHECKED_CALLS))]
        try:
            choices = {read_choice(answer, self.model.actions) for answer in answers}
        except InputError as error:
            raise InputError(f"the policy's answer {where()}: {error}") from None
        if len(choices) > 1:
            raise InputError(
                f"the policy gave two answers {where()}: to act at random, return the actions' probabilities. "
                "exactpomdp.testing.statistical judges planners that sample"
            )
        return choices.pop()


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

        return self.ask(lambda: np.array(probabilities), where)


class HistoryFunction(Function):
    """It is given a tuple of (action, observation) names. A first sight comes before them, as (None, sight)."""

    noun = "a function of the history"
    needs_belief = False

    def first_memory(self, sight: str | None) -> Hashable:
        return () if sight is None else ((None, sight),)

    def next_memory(self, memory: tuple[Any, ...], a: int, o: int) -> Hashable:
        return *memory, (self.model.actions[a], self.model.observations[o])

    def choose(self, memory: tuple[Any, ...], belief: Belief | None) -> Row:
        return self.ask(lambda: memory, lambda: f"after {len(memory)} steps")


class _Place:
    """A `Policy` as a memory. Of one that tracks the belief, only that belief and its count of steps matter."""

    def __init__(self, policy: Policy, counts_steps: bool) -> None:
        self.policy = policy
        self._key = (policy.tracked, policy.steps * counts_steps) if isinstance(policy, BeliefPolicy) else id(self)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Place) and self._key == other._key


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
        return _Place(memory.policy.after(self.model.observations[o]), self._counts_steps)

    def choose(self, memory: _Place, belief: Belief | None) -> Row:
        return ((self.model.actions.find(memory.policy.action), ONE),)
