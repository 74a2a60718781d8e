"""The fully observed model."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

from exactpomdp.model.display import Displayable
from exactpomdp.model.names import Names
from exactpomdp.model.pomdp import POMDP
from exactpomdp.model.tables import Adjustment
from exactpomdp.rational import Vector, brief


@dataclass(frozen=True, init=False, repr=False)
class MDP(Displayable):
    """A finite MDP. The arguments are those of `POMDP(...)`, less the observations."""

    hidden: POMDP  # the same world with its state unseen, which holds the tables

    def __init__(
        self,
        *,
        states: Any,
        actions: Any,
        transition: Any,
        reward: Any = None,
        cost: Any = None,
        discount: Any,
        start: Any = None,
        as_written: bool = False,
    ) -> None:
        vars(self)["hidden"] = POMDP(
            states=states,
            actions=actions,
            observations=1,
            transition=transition,
            observation="uniform",
            reward=reward,
            cost=cost,
            discount=discount,
            start=start,
            as_written=as_written,
        )

    @classmethod
    def underlying(cls, model: POMDP) -> Self:
        """The POMDP with its state revealed."""
        mdp = cls.__new__(cls)
        vars(mdp)["hidden"] = model
        return mdp

    @property
    def states(self) -> Names:
        return self.hidden.states

    @property
    def actions(self) -> Names:
        return self.hidden.actions

    @property
    def discount(self) -> Fraction:
        return self.hidden.discount

    @property
    def start(self) -> Vector:
        return self.hidden.start

    @property
    def T(self) -> tuple[tuple[Vector, ...], ...]:
        return self.hidden.T

    @property
    def r(self) -> tuple[Vector, ...]:
        return self.hidden.r

    @property
    def adjustments(self) -> tuple[Adjustment, ...]:
        return self.hidden.adjustments

    def __repr__(self) -> str:
        return f"<MDP: {len(self.states)} states, {len(self.actions)} actions, discount {brief(self.discount)}>"
