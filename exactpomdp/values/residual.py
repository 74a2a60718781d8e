"""The Bellman residual, and what it proves about the infinite horizon.

Let V' be the backup of V, let -fall <= V' - V <= rise at every belief, and let c < 1 be the
model's contraction factor. Summing the geometric series of later changes gives

    V' - fall * c / (1 - c)  <=  V*  <=  V' + rise * c / (1 - c).

The policy that is greedy for V is worth at least that lower bound, so it loses at most the difference.
"""

from dataclasses import dataclass
from fractions import Fraction

from exactpomdp.geometry import Geometry
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.model.objective import Discounted
from exactpomdp.rational import ZERO, Bounds, Vector
from exactpomdp.values.vectors import VectorSet, largest_gap


@dataclass(frozen=True)
class Residual:
    """`rise` and `fall` are never negative. `belief` is where the larger one occurs."""

    rise: Fraction
    fall: Fraction
    belief: Vector
    dynamics: Dynamics

    @property
    def amount(self) -> Fraction:
        """The largest change at any belief."""
        return max(self.rise, self.fall)

    def _tail(self) -> Fraction:
        Discounted().require(self.dynamics)
        return self.dynamics.contraction / (1 - self.dynamics.contraction)

    @property
    def offsets(self) -> Bounds:
        """The optimal value minus the last stage lies between these, at every belief."""
        return Bounds(-self.fall * self._tail(), self.rise * self._tail())

    @property
    def value_error(self) -> Fraction:
        """The last stage is within this of the infinite-horizon optimum."""
        return self.amount * self._tail()

    @property
    def policy_loss(self) -> Fraction:
        """The most that is lost by always taking the last stage's best action."""
        return (self.rise + self.fall) * self._tail()


def residual(dynamics: Dynamics, later: VectorSet, earlier: VectorSet, geometry: Geometry) -> Residual:
    rise, high, _ = largest_gap(later, earlier, geometry)
    fall, low, _ = largest_gap(earlier, later, geometry)
    return Residual(max(rise, ZERO), max(fall, ZERO), high if rise >= fall else low, dynamics)
