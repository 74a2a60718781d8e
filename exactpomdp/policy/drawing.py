"""Controllers and trackers as policies that can be run. Their draws have the exact probabilities."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from exactpomdp.model.belief import Belief
from exactpomdp.model.names import Key
from exactpomdp.model.pomdp import POMDP
from exactpomdp.policy.controller import Controller
from exactpomdp.policy.running import FirstSight, Policy, Sampler, after_first_sight
from exactpomdp.policy.trackers import Tracker


@dataclass(frozen=True)
class _AtNode:
    controller: Controller
    node: int
    sampler: Sampler

    @cached_property
    def _drawn(self) -> int:
        return self.sampler.draw(self.controller.nodes[self.node].actions)

    @property
    def action(self) -> str:
        return self.controller.model.actions[self._drawn]

    def after(self, observation: Key) -> Policy:
        controller, a = self.controller, self._drawn
        o = controller.model.observations.find(observation)
        links = controller.nodes[self.node].links[a]
        if o in links:
            return _AtNode(controller, self.sampler.draw(links[o]), self.sampler)
        if o in controller.model.ending_observations[a]:
            return self
        return _Lost(controller, self.node, a, o)


@dataclass(frozen=True)
class _Lost:
    """Past a link that the controller lacks. That is a fault only if the run takes another step."""

    controller: Controller
    node: int
    a: int
    o: int

    @property
    def action(self) -> str:
        raise self.controller.missing_link(self.node, self.a, self.o)

    def after(self, observation: Key) -> Policy:
        return self


@dataclass(frozen=True)
class _Tracking:
    tracker: Tracker
    memory: Any
    belief: Belief
    sampler: Sampler

    @cached_property
    def _drawn(self) -> int:
        return self.sampler.draw(self.tracker.choose(self.memory, self.belief))

    @property
    def action(self) -> str:
        return self.tracker.model.actions[self._drawn]

    def after(self, observation: Key) -> "_Tracking":
        model, a = self.tracker.model, self._drawn
        o = model.observations.find(observation)
        belief = model.dynamics.branches(self.belief, a)[o].normalised() if self.tracker.needs_belief else self.belief
        return _Tracking(self.tracker, self.tracker.next_memory(self.memory, a, o), belief, self.sampler)


def started(model: POMDP, policy: Controller | Tracker, sampler: Sampler) -> Policy | FirstSight:
    """From the model's start belief. A controller must have a start."""
    parts, policies = model.parts(model.sparse_belief()), dict[str, Policy]()
    for label, part in parts.items():
        if isinstance(policy, Controller):
            policies[label] = _AtNode(policy, sampler.draw(policy.first_nodes(label) or ()), sampler)
        else:
            memory = policy.first_memory(label if len(parts) > 1 else None)
            policies[label] = _Tracking(policy, memory, part.normalised(), sampler)
    return after_first_sight(policies)
