"""The terms on which an output is judged: its claim, and every threshold."""

from dataclasses import dataclass
from fractions import Fraction

from exactpomdp.rational import Bounds
from exactpomdp.verification.options import START, Claim, Scope
from exactpomdp.verification.reference import Reference
from exactpomdp.verification.tolerance import Tolerance

SARSOP_GAP = Fraction(1, 1000)
SARSOP_GAP_SHARE = Fraction(1, 100)  # of the value at the start belief


@dataclass(frozen=True)
class Terms:
    """`tolerance` and `gap` are the user's own. The gap is how far from the optimum the start's value may be.

    With `looks_elsewhere`, only the start must be settled, but a false claim that is found at any belief fails.
    """

    claim: Claim
    scope: Scope
    tolerance: Fraction | None = None
    gap: Fraction | None = None
    has_default_gap: bool = False
    looks_elsewhere: bool = False
    upper_bound: Fraction | None = None  # the figure that a solver printed

    @property
    def is_at_start(self) -> bool:
        return self.scope == START

    @property
    def has_gap(self) -> bool:
        return self.gap is not None or self.has_default_gap

    def tolerance_for(self, reference: Reference) -> Tolerance:
        return Tolerance.local(reference) if self.tolerance is None else Tolerance.absolute(self.tolerance)

    def gap_for(self, reference: Reference) -> Bounds | None:
        if not self.has_default_gap:
            return None if self.gap is None else Bounds.exactly(self.gap)
        sizes = reference.at_start.value.absolute()
        floors = self.tolerance_for(reference).floor
        return Bounds(*(min(SARSOP_GAP, max(SARSOP_GAP_SHARE * size, floor)) for size, floor in zip(sizes, floors)))
