"""Goals: the chance of reaching some states, or the cost of reaching them, in place of a discounted reward."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Goal:
    """A run ends on coming to one of these states. They are final, and none is in both sets.

    With `is_cost`, the model's rewards are the negated costs, and without a horizon only policies that surely come to
    `reached` count. Otherwise the rewards are all 0, and a run is worth 1 if it comes to `reached`.
    """

    reached: frozenset[int]
    avoided: frozenset[int]
    is_cost: bool

    @property
    def objective(self) -> str:
        return "cost" if self.is_cost else "chance"

    def to_json(self) -> dict[str, Any]:
        """As certificates and saved solutions hold it."""
        return {"reach": sorted(self.reached), "avoid": sorted(self.avoided), "objective": self.objective}
