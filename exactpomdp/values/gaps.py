"""How far one envelope rises above another: exactly if there is time, and otherwise within bounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from exactpomdp.errors import NotExactError, TimeLimitError
from exactpomdp.geometry import Geometry
from exactpomdp.model.belief import Belief
from exactpomdp.rational import ZERO, Bounds, Vector, dense
from exactpomdp.values.vectors import VectorSet, aligned

_FLOORS_TRIED = 16


@dataclass(frozen=True)
class BoundedGap:
    """The largest gap between two functions, or 0 if that is negative. At `belief` it is at least `at_least`."""

    bounds: Bounds
    belief: Vector

    @property
    def at_least(self) -> Fraction:
        return self.bounds.lower

    @property
    def at_most(self) -> Fraction:
        return self.bounds.upper

    @property
    def amount(self) -> Fraction:
        if not self.bounds.is_exact:
            raise NotExactError("the reference is only bounded, and so is this gap: use at_least and at_most")
        return self.at_least

    @classmethod
    def largest(cls, gaps: Sequence["BoundedGap"]) -> "BoundedGap":
        worst = max(gaps, key=lambda gap: gap.at_least)
        return cls(Bounds(worst.at_least, max(gap.at_most for gap in gaps)), worst.belief)

    def knowing(self, other: "BoundedGap") -> "BoundedGap":
        """The other is the same gap, over fewer beliefs."""
        return (
            BoundedGap(Bounds(other.at_least, self.at_most), other.belief) if other.at_least > self.at_least else self
        )

    def among(self, states: Sequence[int], size: int) -> "BoundedGap":
        """The gap was found on these states alone, of so many."""
        return BoundedGap(self.bounds, dense(zip(states, self.belief), size))

    def __str__(self) -> str:
        return self.bounds.describe()


def excess(upper: VectorSet, lower: VectorSet) -> BoundedGap:
    try:
        return _exact_excess(upper, lower)
    except TimeLimitError:
        return _excess_by_corners(upper, lower)


def _exact_excess(upper: VectorSet, lower: VectorSet) -> BoundedGap:
    geometry = Geometry()
    top, floor, denominator = aligned(upper, lower)
    if upper.state_count != 2:
        # Whether a vector rises above the envelope at all is a far cheaper question than by how much.
        top = tuple(top[i] for i in geometry.exceeding(top, floor))
        if not top:
            return BoundedGap(Bounds.exactly(ZERO), Belief.corner(0).dense(upper.state_count))
    gap = geometry.largest_gap(top, floor)
    return BoundedGap(Bounds.exactly(max(gap.amount / denominator, ZERO)), gap.belief)


def _excess_by_corners(upper: VectorSet, lower: VectorSet) -> BoundedGap:
    """An envelope is below the plane through its corners, and above each of its own vectors."""
    peaks = [peak * lower.denominator for peak in upper.peaks]

    def leads(vector: tuple[int, ...]) -> list[int]:
        return [peak - x * upper.denominator for peak, x in zip(peaks, vector)]

    at_corners = leads(lower.peaks)
    highest_vectors = sorted(lower.numerators, key=sum)[-_FLOORS_TRIED:]
    least, most = max(at_corners), min(max(leads(vector)) for vector in highest_vectors)
    denominator = upper.denominator * lower.denominator
    bounds = Bounds(Fraction(least, denominator), Fraction(most, denominator)).positive_part()
    return BoundedGap(bounds, Belief.corner(at_corners.index(least)).dense(upper.state_count))
