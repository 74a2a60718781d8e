"""Controllers and trackers as policies that can be run. Their draws have the exact probabilities."""

import random
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

from exactpomdp.model.belief import Belief
from exactpomdp.model.names import Key
from exactpomdp.model.pomdp import POMDP
from exactpomdp.policy.controller import Controller
from exactpomdp.policy.running import FirstSight, Policy, after_first_sight
from exactpomdp.policy.trackers import Tracker
from exactpomdp.rational import Row


def _draw(row: Row, generator: random.Random) -> int:
    totals = list(accumulate(Belief.from_row(row).weights))
    return row[bisect_right(totals, generator.randrange(totals[-1]))][0]


@dataclass(frozen=True)
class _AtNode:
    controller: Controller
    node: int
    generator: random.Random

    @cached_property
    def _drawn(self) -> int:
        return _draw(self.controller.nodes[self.node].actions, self.generator)

    @property
    def action(self) -> str:
        return self.controller.model.actions[self._drawn]

    def after(self, observation: Key) -> "_AtNode":
        controller, a = self.controller, self._drawn
        o = controller.model.observations.find(observation)
        if o in controller.model.ending_observations[a] and o not in controller.nodes[self.node].links[a]:
            return self
        return _AtNode(controller, _draw(controller.next_nodes(self.node, a, o), self.generator), self.generator)


@dataclass(frozen=True)
class _Tracking:
    tracker: Tracker
    memory: Any
    belief: Belief
    generator: random.Random

    @cached_property
    def _drawn(self) -> int:
        return _draw(self.tracker.choose(self.memory, self.belief), self.generator)

    @property
    def action(self) -> str:
        return self.tracker.model.actions[self._drawn]

    def after(self, observation: Key) -> "_Tracking":
        model, a = self.tracker.model, self._drawn
        o = model.observations.find(observation)
        belief = model.dynamics.branches(self.belief, a)[o].normalised() if self.tracker.needs_belief else self.belief
        return _Tracking(self.tracker, self.tracker.next_memory(self.memory, a, o), belief, self.generator)


def started(model: POMDP, policy: Controller | Tracker, generator: random.Random) -> Policy | FirstSight:
    """From the model's start belief. A controller must have a start."""
    parts, policies = model.parts(model.sparse_belief()), dict[str, Policy]()
    for label, part in parts.items():
        if isinstance(policy, Controller):
            policies[label] = _AtNode(policy, _draw(policy.first_nodes(label) or (), generator), generator)
        else:
            memory = policy.first_memory(label if len(parts) > 1 else None)
            policies[label] = _Tracking(policy, memory, part.normalised(), generator)
    return after_first_sight(policies)
