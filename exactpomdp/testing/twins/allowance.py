"""The thresholds of `verify`, with the twin's vectors in place of the optimal ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from exactpomdp.model.belief import Belief
from exactpomdp.model.objective import Objective
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import ZERO, Vector, approximate, is_infinite
from exactpomdp.values.vectors import VectorSet
from exactpomdp.verification.outputs.point_based import half_unit
from exactpomdp.verification.report import Threshold
from exactpomdp.verification.scale import RELATIVE_TOLERANCE, RewardScale


@dataclass(frozen=True)
class Allowance:
    """An exact entry x may be off by max(relative * |x|, floor), and may then have been printed to `digits`."""

    relative: Fraction
    floor: Fraction
    digits: int | None = None

    @classmethod
    def of(
        cls, model: POMDP, objective: Objective, exact: Sequence[Vector], tolerance: Fraction | None, digits: int | None
    ) -> "Allowance":
        """A `tolerance` is the user's own, and absolute."""
        if tolerance is not None:
            return cls(ZERO, tolerance, digits)
        finite = VectorSet.of([ZERO if is_infinite(x) else x for x in vector] for vector in exact)
        start_size = abs(sum(map(finite.value, model.parts(model.sparse_belief()).values()), ZERO))
        return cls(RELATIVE_TOLERANCE, RewardScale.of(model, objective, [finite]).floor(start_size), digits)

    def meant_by(self, given: Fraction) -> tuple[Fraction, Fraction]:
        """The lowest and the highest exact entry for which this one passes."""
        rounding = ZERO if self.digits is None else half_unit(given, self.digits)
        ends = []
        for entry in (given - rounding, given + rounding):
            ends += [entry - self.floor, entry + self.floor, entry / (1 + self.relative), entry / (1 - self.relative)]
        return min(ends), max(ends)

    def accepts(self, given: Fraction, exact: Fraction) -> bool:
        if is_infinite(given) or is_infinite(exact):
            return given == exact
        lowest, highest = self.meant_by(given)
        return lowest <= exact <= highest

    def at(self, belief: Belief, exact: Vector) -> Fraction:
        """The error that is allowed in this vector's value at the belief. Infinite entries add none."""
        entries = [(p, exact[s]) for s, p in belief.items() if not is_infinite(exact[s])]
        return sum((p * max(self.relative * abs(x), self.floor) for p, x in entries), ZERO)

    @property
    def thresholds(self) -> tuple[Threshold, ...]:
        floor = approximate(self.floor, 3)
        if self.relative == 0:
            thresholds = [Threshold("tolerance", self.floor, f"Any entry may be off by the tolerance, {floor}.")]
        else:
            relative = f"The tolerance is {approximate(self.relative)} of each exact entry."
            thresholds = [
                Threshold("relative_tolerance", self.relative, relative),
                Threshold("tolerance_floor", self.floor, f"Its floor, for entries near zero, is {floor}."),
            ]
        if self.digits is not None:
            meaning = f"Each entry of the file may have been rounded to {self.digits} significant digits."
            thresholds.append(Threshold("printed_digits", Fraction(self.digits), meaning))
        return tuple(thresholds)
