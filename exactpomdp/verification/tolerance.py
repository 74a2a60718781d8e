"""How far an output may err. By default that is local:

    the output lies between the envelopes of  alpha - t(alpha)  and  alpha + t(alpha),
    where t(alpha)(s) = max(1e-6 |alpha(s)|, floor), over the optimal vectors alpha.

A huge entry thus excuses an error only at the beliefs where it counts. The floor is for values that cancel to zero:

    floor = 1e-6 min(|V(start)|, the smallest optimal entry above the noise),

held between the noise, which is 1e-13 max(the largest positive reward, r), and 1e-6 r. Here r is the smallest size
of a reward that is not zero.

Every term scales with the rewards, and a penalty that optimal play avoids changes none of them.
"""

from dataclasses import dataclass
from fractions import Fraction
from math import lcm

from exactpomdp.clock import timely
from exactpomdp.rational import ZERO, Bounds
from exactpomdp.values.bounds import Bracket, PointBounds, RaisedEnvelope
from exactpomdp.values.vectors import VectorSet
from exactpomdp.verification.reference import Reference
from exactpomdp.verification.scale import RELATIVE_TOLERANCE


@dataclass(frozen=True)
class Tolerance:
    """An entry x may be off by max(relative * |x|, floor). An absolute tolerance is all floor.

    The floor depends on the optimum, so it may be known only within bounds. A pass must then hold with
    the lower one, and a failure with the upper one.
    """

    relative: Fraction
    floor: Bounds

    @classmethod
    def absolute(cls, amount: Fraction) -> "Tolerance":
        return cls(ZERO, Bounds.exactly(amount))

    @classmethod
    def local(cls, reference: Reference) -> "Tolerance":
        floors = map(reference.reward_scale.floor, reference.at_start.value.absolute())
        return cls(RELATIVE_TOLERANCE, Bounds(*floors))

    def at(self, point: PointBounds) -> Bounds:
        """The error that is allowed in one value."""
        lower = max(self.relative * point.size.lower, self.floor.lower)
        return Bounds(lower, max(self.relative * point.size.upper, self.floor.upper))

    def moved(self, vectors: VectorSet, sign: int, floor: Fraction) -> VectorSet:
        """Each entry moved up (+1) or down (-1) by all that it is allowed."""
        denominator = lcm(vectors.denominator * self.relative.denominator, floor.denominator)
        factor = denominator // vectors.denominator
        share, least = int(self.relative * factor), int(floor * denominator)
        moved = []
        for vector in timely(vectors.numerators):
            moved.append(tuple([x * factor + sign * max(abs(x) * share, least) for x in vector]))
        return VectorSet(tuple(moved), denominator)

    def low_edge(self, function: Bracket) -> Bracket:
        """An output is too low wherever it is below this."""
        return self._edge(function, -1, self.floor.upper, self.floor.lower)

    def high_edge(self, function: Bracket) -> Bracket:
        """An output is too high wherever it is above this."""
        return self._edge(function, +1, self.floor.lower, self.floor.upper)

    def _edge(self, function: Bracket, sign: int, lower_floor: Fraction, upper_floor: Fraction) -> Bracket:
        lower = self.moved(function.lower, sign, lower_floor)
        if function.upper is None and lower_floor == upper_floor:
            return Bracket(lower)
        upper = function.upper or RaisedEnvelope(function.lower)
        return Bracket(lower, upper.moved(lambda vectors: self.moved(vectors, sign, upper_floor)))
