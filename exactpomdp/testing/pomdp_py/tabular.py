"""pomdp_py's tabular models, with their outcomes kept in order.

Its own keep them in sets. `ValueIteration` cannot index a set, and the order of a set of names changes from one
process to the next, so that one seed would give different samples.
"""

import random
from itertools import accumulate
from typing import Any

from pomdp_py.utils import templates


class _Table:
    """Probabilities by action, state and outcome."""

    def __init__(self, table: Any, actions: list[Any], states: list[Any], outcomes: list[Any]) -> None:
        self.outcomes = outcomes
        self.weights: dict[tuple[Any, Any, Any], float] = {}
        self._running_totals: dict[tuple[Any, Any], list[float]] = {}
        for action, matrix in zip(actions, table.tolist()):
            for state, row in zip(states, matrix):
                self._running_totals[state, action] = list(accumulate(row))
                for outcome, chance in zip(outcomes, row):
                    self.weights[state, action, outcome] = chance

    def sample(self, state: Any, action: Any) -> Any:
        return random.choices(self.outcomes, cum_weights=self._running_totals[state, action])[0]


def transition_model(array: Any, actions: list[Any], states: list[Any]) -> Any:
    table = _Table(array, actions, states, states)
    model = templates.TabularTransitionModel(table.weights)
    model.get_all_states = states.copy
    model.sample = table.sample
    return model


def observation_model(array: Any, actions: list[Any], states: list[Any], observations: list[Any]) -> Any:
    table = _Table(array, actions, states, observations)
    model = templates.TabularObservationModel(table.weights)
    model.get_all_observations = observations.copy
    model.sample = table.sample
    return model
