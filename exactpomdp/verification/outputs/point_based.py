"""The policy files of SARSOP and ZMDP: a lower bound that is close at the start, printed to a few digits."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property, partial

from exactpomdp.clock import checkpoint, timely
from exactpomdp.rational import rounded, terminating
from exactpomdp.values.vectors import VectorSet
from exactpomdp.verification.options import LOWER, Options
from exactpomdp.verification.outputs.vectors import Vectors
from exactpomdp.verification.report import Threshold
from exactpomdp.verification.terms import Terms

USUAL_DIGITS = 6
_UNROUNDED_DIGITS = 100


@dataclass(frozen=True)
class PointBasedVectors(Vectors):
    digits: int = USUAL_DIGITS

    @classmethod
    def of(cls, plain: Vectors) -> "PointBasedVectors":
        """Both solvers print six significant digits, and a file that shows more was rounded less."""
        digits = USUAL_DIGITS
        for sheet in plain.sheets:
            for numerator in timely(set().union(*sheet.vectors.numerators)):
                decimal = terminating(Fraction(numerator, sheet.vectors.denominator))
                digits = max(digits, _UNROUNDED_DIGITS if decimal is None else len(decimal.as_tuple().digits))
        return cls(plain.sheets, plain.state_count, digits)

    def terms(self, options: Options) -> Terms:
        if options.claim is None and options.gap is None:
            return Terms(LOWER, options.tolerance, has_default_gap=True)
        return super().terms(options)

    @cached_property
    def lowest(self) -> Vectors:
        return Vectors(self.sheets, self.state_count).with_vectors(partial(self._unprinted, -1))

    @cached_property
    def highest(self) -> Vectors:
        return Vectors(self.sheets, self.state_count).with_vectors(partial(self._unprinted, +1))

    def _unprinted(self, sign: int, vectors: VectorSet) -> VectorSet:
        """Each entry moved by half a unit in its last printed digit."""
        half_unit = Fraction(5 * sign, 10**self.digits)

        @cache
        def moved(numerator: int) -> Fraction:
            entry = Fraction(numerator, vectors.denominator)
            if entry == 0:
                return entry
            return entry + half_unit * Fraction(10) ** rounded(entry, 1, "ROUND_DOWN").adjusted()

        rows = []
        for vector in vectors.numerators:
            checkpoint()
            rows.append(list(map(moved, vector)))
        return VectorSet.of(rows)

    @property
    def own_thresholds(self) -> tuple[Threshold, ...]:
        meaning = f"Each entry of the file may have been rounded to {self.digits} significant digits."
        return (Threshold("printed_digits", Fraction(self.digits), meaning),)
