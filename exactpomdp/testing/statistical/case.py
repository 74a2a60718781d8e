"""A case is one question with its exact answer. It asks the question, and measures the error of each answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias, TypeVar

from exactpomdp.errors import InputError
from exactpomdp.model.names import listing
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import ONE, ZERO, Vector, approximate, clip, is_sequence, literal, read_vectors, text, texts
from exactpomdp.solvers.exact.recursion import value
from exactpomdp.testing.statistical.particles import ParticleBound

Sampler: TypeAlias = Callable[..., Any]  # a planner, an estimator or a filter
History: TypeAlias = tuple[tuple[int, int], ...]  # of an action and the observation after it

_SUM_TOLERANCE = Fraction(1, 1000)  # enough for many weights added up in single precision


@dataclass(frozen=True)
class Answer:
    shown: str
    error: Fraction


@dataclass(frozen=True)
class Case(ABC):
    """An answer misses if its error is more than the `tolerance`."""

    name: str
    about: str
    model: POMDP
    belief: Vector
    tolerance: Fraction

    @abstractmethod
    def ask(self, sampler: Sampler, seed: int, budget: int) -> Any:
        """One run, and what it returned."""

    @abstractmethod
    def read(self, returned: Any) -> Answer:
        """It raises `InputError` if this is no answer to the question."""

    @abstractmethod
    def describe(self) -> str:
        """The question and its exact answer."""

    def allowance(self, budget: int, miss_rate: Fraction) -> Fraction:
        """Only an error above this counts towards a failure. It is never less than the tolerance."""
        return self.tolerance

    def budget_needed(self, miss_rate: Fraction) -> int | None:
        """The budget at which the allowance is the tolerance, if it depends on the budget."""
        return None

    def float_belief(self) -> Any:
        """A new NumPy array for each run, since the run may change it."""
        import numpy as np

        return np.array(self.belief, float)

    def to_json(self) -> dict[str, object]:
        return {"name": self.name, "belief": texts(self.belief), "tolerance": text(self.tolerance)}


def _scalar(returned: Any) -> Any:
    """`argmax` and `mean` give an array with no axes in PyTorch and JAX. Python would take True for 1."""
    if getattr(returned, "shape", None) == () and hasattr(returned, "item"):
        returned = returned.item()
    if isinstance(returned, bool):
        raise InputError(f"{returned} is a truth value")
    return returned


@dataclass(frozen=True)
class HorizonCase(Case):
    horizon: int
    q_values: dict[str, Fraction]

    @property
    def value(self) -> Fraction:
        return max(self.q_values.values())

    def ask(self, sampler: Sampler, seed: int, budget: int) -> Any:
        return sampler(self.model, self.float_belief(), self.horizon, seed, budget)

    def describe(self) -> str:
        listed = ", ".join(f"{action} {approximate(q, 4)}" for action, q in self.q_values.items())
        return f"At {self.model.describe(self.belief)} with horizon {self.horizon}, the Q-values are {listed}."

    def to_json(self) -> dict[str, object]:
        q_values = {action: text(q) for action, q in self.q_values.items()}
        return super().to_json() | {"horizon": self.horizon, "value": text(self.value), "q_values": q_values}


Kind = TypeVar("Kind", bound=HorizonCase)


class PlannerCase(HorizonCase):
    """The error of an action is its regret."""

    @property
    def hits(self) -> set[str]:
        return {action for action, q in self.q_values.items() if self.value - q <= self.tolerance}

    @property
    def gap(self) -> Fraction:
        """The least regret of an action that misses, or 0 if none does."""
        regrets = [self.value - q for q in self.q_values.values()]
        return min((regret for regret in regrets if regret > self.tolerance), default=ZERO)

    def read(self, returned: Any) -> Answer:
        action = self.model.actions[self.model.actions.find(_scalar(returned))]
        if action not in self.q_values:
            raise InputError(f"action {action} is not offered at this belief")
        return Answer(action, self.value - self.q_values[action])


class EstimatorCase(HorizonCase):
    """The error of an estimate is its distance from the optimal value."""

    def read(self, returned: Any) -> Answer:
        estimate = literal(_scalar(returned))
        return Answer(approximate(estimate, 4), abs(estimate - self.value))


@dataclass(frozen=True)
class FilterCase(Case):
    """The error of a belief is the largest in any state's probability."""

    history: History
    bound: ParticleBound

    @property
    def posterior(self) -> Vector:
        return self.bound.belief

    def ask(self, sampler: Sampler, seed: int, budget: int) -> Any:
        return sampler(self.model, self.float_belief(), self.history, seed, budget)

    def read(self, returned: Any) -> Answer:
        if returned is None:
            return Answer("no particles", ONE)
        states = self.model.states
        if isinstance(returned, Mapping):
            listed = {states.find(state): p for state, p in returned.items()}
            if len(listed) < len(returned):
                raise InputError("a state is listed twice")
            returned = [listed.get(s, 0) for s in range(len(states))]
        try:
            (belief,) = read_vectors([returned], len(states))
        except InputError as error:
            raise InputError(str(error).replace("vector 0", "the belief", 1)) from None
        if min(belief) < 0 or abs(sum(belief, ZERO) - 1) > _SUM_TOLERANCE:
            raise InputError(f"{clip(returned, 80)} must be probabilities that sum to 1")
        # The sum may be a little over 1, and no error may be.
        return Answer(self._shown(belief), min(distance(belief, self.posterior), ONE))

    def allowance(self, budget: int, miss_rate: Fraction) -> Fraction:
        return self.bound.allowance(budget, self.tolerance, miss_rate)

    def budget_needed(self, miss_rate: Fraction) -> int:
        return self.bound.particles_needed(self.tolerance, miss_rate)

    @property
    def shift(self) -> Fraction:
        """The error of a filter that ignores the observations."""
        blind = self.belief
        for action, _ in self.history:
            if self.model.not_offered(action, (s for s, p in enumerate(blind) if p)):
                return ONE  # it has no answer at all
            blind = self.model.predict(blind, action)
        return distance(blind, self.posterior)

    def _shown(self, belief: Vector) -> str:
        return "(" + listing([f"{s}: {approximate(p, 3)}" for s, p in zip(self.model.states, belief) if p], 16) + ")"

    def _named_history(self) -> list[list[str]]:
        return [[self.model.actions[a], self.model.observations[o]] for a, o in self.history]

    def describe(self) -> str:
        steps = ", then ".join(f"{action} and {observation}" for action, observation in self._named_history())
        return f"From {self.model.describe(self.belief)}, after {steps}, the belief is {self._shown(self.posterior)}."

    def to_json(self) -> dict[str, object]:
        return super().to_json() | {"history": self._named_history(), "posterior": texts(self.posterior)}


def distance(first: Vector, second: Vector) -> Fraction:
    return max(abs(p - q) for p, q in zip(first, second))


def horizon_case(
    kind: type[Kind], name: str, about: str, model: POMDP, belief: Any, horizon: int, tolerance: Fraction
) -> Kind:
    model.only_part(model.sparse_belief(belief))
    q_values = value(model, horizon=horizon, belief=belief).q_values
    return kind(name, about, model, model.belief(belief), tolerance, horizon, q_values)


def filter_case(name: str, about: str, model: POMDP, belief: Any, history: History, tolerance: Fraction) -> FilterCase:
    first = posterior = model.belief(belief)
    probability = ONE
    for action, observation in history:
        probability *= model.observation_probability(posterior, action, observation)
        posterior = model.update(posterior, action, observation)
    bound = ParticleBound(len(history), probability, posterior)
    return FilterCase(name, about, model, first, tolerance, history, bound)


def read_history(model: POMDP, given: Any) -> History:
    """From pairs of names or indices."""
    if not is_sequence(given) or len(given) == 0 or not all(is_sequence(step) and len(step) == 2 for step in given):
        raise InputError(f"a history must be a list of one or more (action, observation) pairs, not {clip(given)}")
    return tuple((model.actions.find(action), model.observations.find(observation)) for action, observation in given)
