"""The adapter to and from `pomdp_py`, whose models are objects and hold no discount."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from exactpomdp.errors import InputError, MissingExtraError
from exactpomdp.model.pomdp import POMDP
from exactpomdp.testing.arrays import to_arrays

try:
    import pomdp_py
    from pomdp_py.utils import templates
except ImportError:
    raise MissingExtraError("the pomdp_py adapter", "pomdp-py") from None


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

    def action_name(self, action: Any) -> str:
        return self.model.actions[self.actions.index(action)]


def _ordered(objects: Iterable[Any]) -> list[Any]:
    return list(objects) if isinstance(objects, Sequence) else sorted(objects, key=str)


def from_pomdp_py(agent: Any, *, discount: Any) -> Bridge:
    """Read an agent's models by the rule of `POMDP.from_floats`. Its current belief becomes the start.

    Sets are ordered by name. Rewards are taken to be deterministic given (s, a, s').
    """
    try:
        states, actions = _ordered(agent.all_states), _ordered(agent.all_actions)
        observations = _ordered(agent.all_observations)
        transition = [[[agent.transition_model.probability(t, s, a) for t in states] for s in states] for a in actions]
        sensor = [
            [[agent.observation_model.probability(o, t, a) for o in observations] for t in states] for a in actions
        ]
        reward = [
            [
                [agent.reward_model.sample(s, a, t) if p else 0 for t, p in zip(states, row)]
                for s, row in zip(states, rows)
            ]
            for a, rows in zip(actions, transition)
        ]
        start = [agent.belief[s] for s in states]
    except (NotImplementedError, KeyError, ValueError) as error:
        raise InputError(
            f"the agent must list its states, actions and observations, with every probability: {error!r}"
        ) from error
    model = POMDP.from_floats(
        states=states,
        actions=actions,
        observations=observations,
        transition=transition,
        observation=sensor,
        reward=reward,
        discount=discount,
        start=start,
    )
    return Bridge(model, agent, states, actions, observations)


def to_pomdp_py(model: POMDP) -> Bridge:
    """A tabular agent at the start belief, with the rewards r(s, a)."""
    arrays = to_arrays(model)
    states = list(map(templates.SimpleState, model.states))
    actions = list(map(templates.SimpleAction, model.actions))
    observations = list(map(templates.SimpleObservation, model.observations))

    def weights(table: Any, columns: list[Any]) -> dict[Any, float]:
        return {
            (s, a, column): float(p)
            for a, rows in zip(actions, table)
            for s, row in zip(states, rows)
            for column, p in zip(columns, row)
        }

    rewards = {(s, a): float(r) for a, row in zip(actions, arrays.R) for s, r in zip(states, row)}
    transition = templates.TabularTransitionModel(weights(arrays.T, states))
    sensor = templates.TabularObservationModel(weights(arrays.O, observations))
    # The templates answer with sets, which pomdp_py's own ValueIteration cannot index.
    transition.get_all_states, sensor.get_all_observations = states.copy, observations.copy
    agent = pomdp_py.Agent(
        pomdp_py.Histogram(dict(zip(states, arrays.start.tolist()))),
        templates.UniformPolicyModel(actions),
        transition,
        sensor,
        templates.TabularRewardModel(rewards),
    )
    return Bridge(model, agent, states, actions, observations)
