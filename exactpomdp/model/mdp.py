"""The fully observed model."""

from dataclasses import replace
from typing import Any, Self

from exactpomdp.errors import expect
from exactpomdp.model.base import Model
from exactpomdp.model.declarations import declare
from exactpomdp.model.description import describe_model
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.model.names import Names
from exactpomdp.model.pomdp import POMDP
from exactpomdp.model.rewards import RewardRule, RewardRules, Table, flow
from exactpomdp.model.specification import specify
from exactpomdp.model.validation import Probabilities
from exactpomdp.rational import ONE, brief, spelled


class MDP(Model):
    """A finite MDP. The arguments are those of `POMDP(...)`, less the observations and `seen`."""

    def __init__(self, *, offered: Any = None, final: Any = None, as_written: bool = False, **arguments: Any) -> None:
        given = specify(spelled, observations=1, observation="uniform", **arguments)
        self._build(declare(given, offered=offered, final=final), as_written)

    @classmethod
    def underlying(cls, model: Model) -> Self:
        """The POMDP with its state revealed."""
        expect(model, Model, "a POMDP")
        return cls.from_specification(model.specification, as_written=not model.is_rescaled)

    def observed(self) -> POMDP:
        """The same problem as a POMDP, in which the state is the observation and is seen at the start."""
        sensor = [[((s, ONE),) for s in range(len(self.states))]] * len(self.actions)
        rewards = [RewardRule(a, s, None, None, r) for a, row in enumerate(self.r) for s, r in enumerate(row) if r != 0]
        given = replace(
            self.specification,
            observations=Names(list(self.states), "observation"),
            sensor=sensor,
            rewards=RewardRules(rewards),
            seen=tuple(self.states),
        )
        return POMDP.from_specification(given, as_written=not self.is_rescaled)

    def _keep_tables(self, checked: Probabilities) -> None:
        vars(self)["transition_rows"] = flow(checked.transition, checked.sensor)

    def _tables(self) -> tuple[Table, ...]:
        return (self.transition_rows,)

    def _make_dynamics(self) -> Dynamics:
        certain = ((0, ONE),)
        sensor = ((certain,) * len(self.states),) * len(self.actions)
        return Dynamics.of(self.transition_rows, sensor, self.completed_r, self.discount, observation_count=1)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        return {"text/html": describe_model(self, None).html()}

    def __repr__(self) -> str:
        return f"<MDP: {len(self.states)} states, {len(self.actions)} actions, discount {brief(self.discount)}>"
