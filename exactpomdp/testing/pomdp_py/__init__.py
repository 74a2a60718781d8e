"""The adapter to and from `pomdp_py`, whose models are objects and hold no discount.

Its agents can say more than a POMDP's tables can. What the tables cannot hold is refused, never dropped.
"""

import contextlib
import math
import pickle
import random
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from exactpomdp.clock import checkpoint
from exactpomdp.errors import InputError, MissingExtraError, expect
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import clip, guessed, is_float, is_sequence
from exactpomdp.testing.arrays import to_arrays
from exactpomdp.testing.pomdp_py.asking import ask
from exactpomdp.testing.pomdp_py.offers import read_offers

try:
    import pomdp_py
    from pomdp_py.utils import templates

    from exactpomdp.testing.pomdp_py import tabular
except ImportError:
    raise MissingExtraError("the pomdp_py adapter", "pomdp-py") from None

_Table: TypeAlias = list[list[list[Any]]]
_Pairs: TypeAlias = set[tuple[int, int]]  # of an action and a state
_REWARD_DRAWS = 20


@dataclass(frozen=True)
class Bridge:
    """One problem in both libraries. The lists hold pomdp_py's objects in the model's order."""

    model: POMDP
    agent: Any
    states: list[Any]
    actions: list[Any]
    observations: list[Any]

    def histogram(self, belief: Sequence[Any]) -> Any:
        """With every state as a key, since pomdp_py's `value` silently skips states that are left out."""
        return pomdp_py.Histogram({state: float(p) for state, p in zip(self.states, belief)})

    def agent_at(self, belief: Sequence[Any], *, particles: int | None = None) -> Any:
        """A new agent with the same models. Planners keep their tree on the agent, and this one has none.

        Its belief is a histogram, or so many particles drawn with Python's `random`.
        """
        start = self.histogram(belief)
        if particles is not None:
            start = pomdp_py.Particles(random.choices(self.states, [float(p) for p in belief], k=particles))
        old = self.agent
        return pomdp_py.Agent(start, old.policy_model, old.transition_model, old.observation_model, old.reward_model)

    def action_name(self, action: Any) -> str:
        return self.model.actions[self.actions.index(action)]


def _check_parts(agent: Any) -> None:
    expect(agent, pomdp_py.Agent, "a pomdp_py Agent, such as problem.agent")
    for part in ("transition_model", "observation_model", "reward_model"):
        if getattr(agent, part) is None:
            reason = "a black box only samples" if agent.blackbox_model is not None else "it was not given"
            raise InputError(f"the agent has no {part} ({reason}), and an exact model needs every probability")
    if agent.policy_model is None:
        raise InputError("the agent has no policy_model to list its actions: give it a UniformPolicyModel(actions)")


def _listed(agent: Any, kind: str) -> list[Any]:
    """The states, actions or observations in the agent's own order. A set has none, so it goes by name."""
    try:
        given = getattr(agent, f"all_{kind}s")
        objects = sorted(given, key=str) if isinstance(given, set | frozenset) else list(given)
        uses = Counter(objects)
    except (NotImplementedError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"get_all_{kind}s() must list the agent's {kind}s, each hashable: {error!r}") from error
    names = set()
    for item in objects:
        name = str(item)
        if uses[item] > 1:
            raise InputError(f"get_all_{kind}s() lists the {kind} {clip(name)} twice")
        if name in names:
            raise InputError(f"two different {kind}s are both named {clip(name)}: make __str__ tell them apart")
        names.add(name)
    return objects


class _Randomness:
    """The generators that an agent is likely to draw from: the global ones, and those that its models hold."""

    def __init__(self, agent: Any) -> None:
        self._getters: list[Callable[[], Any]] = [random.getstate, partial(np.random.get_state, legacy=False)]
        self._setters: list[Callable[[Any], None]] = [random.setstate, np.random.set_state]
        for model in (agent.transition_model, agent.observation_model, agent.reward_model, agent.policy_model):
            for holder in (model, type(model), sys.modules.get(type(model).__module__)):
                for value in getattr(holder, "__dict__", {}).values():
                    self._watch(value)

    def _watch(self, value: object) -> None:
        if isinstance(value, random.Random) and not isinstance(value, random.SystemRandom):
            self._getters.append(value.getstate)
            self._setters.append(value.setstate)
        elif isinstance(value, np.random.RandomState):
            self._getters.append(partial(value.get_state, legacy=False))
            self._setters.append(value.set_state)
        elif isinstance(value, np.random.Generator):
            self._getters.append(partial(getattr, value.bit_generator, "state"))
            self._setters.append(partial(setattr, value.bit_generator, "state"))

    def fingerprint(self) -> bytes:
        """It changes with every draw. The states hold arrays, which `==` does not compare as wholes."""
        return pickle.dumps([get() for get in self._getters])

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        saved = [get() for get in self._getters]
        try:
            yield
        finally:
            for restore, state in zip(self._setters, saved):
                restore(state)


def _where(state: Any, action: Any) -> str:
    return f"for the state {clip(str(state))} and the action {clip(str(action))}"


def _probabilities(
    model: Any, actions: list[Any], states: list[Any], outcomes: list[Any], randomness: _Randomness, void: _Pairs
) -> _Table:
    """A transition or observation model's table, by action, state and outcome. `void` rows are not asked for."""
    table = []
    before = randomness.fingerprint()
    for a, action in enumerate(actions):
        rows = []
        for s, state in enumerate(states):
            checkpoint()
            if (a, s) in void:
                rows.append([0] * len(outcomes))
                continue
            rows.append([ask(model.probability, outcome, state, action) for outcome in outcomes])
            if randomness.fingerprint() != before:
                name = type(model).__name__
                raise InputError(f"{name}.probability draws random numbers {_where(state, action)}: it must be exact")
        table.append(rows)
    return table


def _random_reward(state: Any, action: Any, evidence: str) -> InputError:
    return InputError(
        f"the reward {_where(state, action)} is random ({evidence}): make `sample` return the expected reward, "
        "which gives the same values and the same best actions"
    )


def _repeatable_reward(model: Any, state: Any, action: Any, arrival: Any) -> Any:
    reward = ask(model.sample, state, action, arrival)
    if is_sequence(reward) or (is_float(reward) and math.isnan(reward)):
        raise InputError(f"the reward {_where(state, action)} must be a number, not {clip(reward)}")
    for _ in range(_REWARD_DRAWS - 1):
        again = ask(model.sample, state, action, arrival)
        if again != reward:
            raise _random_reward(state, action, f"it was {clip(reward)}, then {clip(again)}")
    return reward


def _is_certain(model: Any, reward: Any, state: Any, action: Any, arrival: Any) -> bool:
    """Whether the model itself gives the reward probability 1, as one whose noise is set to 0 can."""
    try:
        return bool(ask(model.probability, reward, state, action, arrival) == 1)
    except (InputError, AttributeError):
        return False


def _reward_row(model: Any, state: Any, action: Any, arrivals: list[Any], randomness: _Randomness) -> dict[Any, Any]:
    before = randomness.fingerprint()
    rewards = {arrival: _repeatable_reward(model, state, action, arrival) for arrival in arrivals}
    # Repeating the draw misses a rare outcome, but the generator shows that there was a draw.
    if randomness.fingerprint() != before:
        for arrival, reward in rewards.items():
            if not _is_certain(model, reward, state, action, arrival):
                raise _random_reward(state, action, "`sample` draws random numbers, and `probability` does not say 1")
    return rewards


def _rewards(model: Any, actions: list[Any], states: list[Any], transition: _Table, randomness: _Randomness) -> _Table:
    """By action, state and state arrived in. A step that cannot happen is not asked about."""
    table = []
    for action, matrix in zip(actions, transition):
        rows = []
        for state, chances in zip(states, matrix):
            checkpoint()
            arrivals = [arrival for arrival, chance in zip(states, chances) if chance]
            rewards = _reward_row(model, state, action, arrivals, randomness)
            rows.append([rewards.get(arrival, 0) for arrival in states])
        table.append(rows)
    return table


def _particle_shares(belief: Any) -> dict[Any, Fraction]:
    """Each state's exact share of the particles' weight."""
    is_weighted = not isinstance(belief, pomdp_py.Particles)
    weights: dict[Any, Fraction] = {}
    for particle in belief.particles:
        state, weight = particle if is_weighted else (particle, 1)
        weights[state] = weights.get(state, Fraction(0)) + Fraction(guessed(weight))
    total = sum(weights.values())
    if total <= 0:
        raise InputError("the agent's belief has no particle with any weight")
    shares = {state: weight / total for state, weight in weights.items()}
    for state, share in shares.items():
        # pomdp_py adds up a repeated state's weights when it samples, but averages them when it is asked.
        if is_weighted and not math.isclose(share, belief[state], rel_tol=1e-6):
            raise InputError(
                f"the belief repeats weighted particles, which gives the state {clip(str(state))} two different "
                "probabilities in pomdp_py: list each state once, with its whole weight"
            )
    return shares


def _start(belief: Any, states: list[Any]) -> list[Any]:
    """A state that the belief leaves out has probability 0."""
    chances: Mapping[Any, Any]
    if isinstance(belief, pomdp_py.WeightedParticles):
        chances = _particle_shares(belief)
    elif isinstance(belief, pomdp_py.Histogram):
        chances = belief.get_histogram()
    elif belief is None:
        raise InputError("the agent has no belief: give it a histogram or particles")
    else:
        chances = {state: ask(belief.__getitem__, state) for state in states}
    known = set(states)
    for state, chance in chances.items():
        if chance and state not in known:
            raise InputError(f"the belief holds the state {clip(str(state))}, which get_all_states() does not list")
    return [chances.get(state, 0) for state in states]


def from_pomdp_py(agent: Any, *, discount: Any) -> Bridge:
    """Read an agent's models by the rule of `POMDP.from_floats`. Its current belief becomes the start.

    States, actions and observations keep their order; a set is ordered by name. A state that offers no action
    is final. Random rewards are refused, as are actions that depend on the history.
    """
    _check_parts(agent)
    randomness = _Randomness(agent)
    with randomness.restored():
        states = _listed(agent, "state")
        actions = _listed(agent, "action")
        observations = _listed(agent, "observation")
        offers = read_offers(agent, states, actions, observations)
        pairs = set(product(range(len(actions)), range(len(states))))
        unoffered = {(a, s) for a, s in pairs if a not in offers[s]}
        transition = _probabilities(agent.transition_model, actions, states, states, randomness, unoffered)
        unreached = {(a, t) for a, t in pairs if unoffered and not any(row[t] for row in transition[a])}
        sensor = _probabilities(agent.observation_model, actions, states, observations, randomness, unreached)
        reward = _rewards(agent.reward_model, actions, states, transition, randomness)
        start = _start(agent.belief, states)
    model = POMDP.from_floats(
        states=states,
        actions=actions,
        observations=observations,
        transition=transition,
        observation=sensor,
        reward=reward,
        discount=discount,
        start=start,
        offered=offers if unoffered else None,
        final=[s for s, offer in enumerate(offers) if not offer] or None,
    )
    return Bridge(model, agent, states, actions, observations)


def to_pomdp_py(model: POMDP) -> Bridge:
    """A tabular agent at the start belief, with the rewards r(s, a)."""
    arrays = to_arrays(model)
    states = list(map(templates.SimpleState, model.states))
    actions = list(map(templates.SimpleAction, model.actions))
    observations = list(map(templates.SimpleObservation, model.observations))
    rewards = {}
    for action, row in zip(actions, arrays.R):
        for state, reward in zip(states, row):
            rewards[state, action] = float(reward)
    agent = pomdp_py.Agent(
        pomdp_py.Histogram(dict(zip(states, arrays.start.tolist()))),
        templates.UniformPolicyModel(actions),
        tabular.transition_model(arrays.T, actions, states),
        tabular.observation_model(arrays.O, actions, states, observations),
        templates.TabularRewardModel(rewards),
    )
    return Bridge(model, agent, states, actions, observations)
