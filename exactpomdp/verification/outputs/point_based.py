"""The policy files of SARSOP and ZMDP: a lower bound that is close at the start, printed to a few digits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, cached_property, partial

from exactpomdp.clock import checkpoint, timely
from exactpomdp.model.belief import Belief
from exactpomdp.rational import ZERO, Bounds, rounded, terminating
from exactpomdp.values.vectors import VectorSet
from exactpomdp.verification.options import LOWER, START, Options
from exactpomdp.verification.outputs.vectors import Vectors
from exactpomdp.verification.report import Threshold
from exactpomdp.verification.terms import Terms

USUAL_DIGITS = 6
_UNROUNDED_DIGITS = 100


def digits_shown(number: Fraction) -> int:
    decimal = terminating(number)
    return _UNROUNDED_DIGITS if decimal is None else len(decimal.as_tuple().digits)


def half_unit(number: Fraction, digits: int) -> Fraction:
    """In the last of so many significant digits."""
    return (
        ZERO if number == 0 else Fraction(5, 10**digits) * Fraction(10) ** rounded(number, 1, "ROUND_DOWN").adjusted()
    )


@dataclass(frozen=True)
class PointBasedVectors(Vectors):
    digits: int = USUAL_DIGITS

    @classmethod
    def of(cls, plain: Vectors) -> "PointBasedVectors":
        """Both solvers print six significant digits, and a file that shows more was rounded less."""
        digits = USUAL_DIGITS
        for sheet in plain.sheets:
            for numerator in timely(set().union(*sheet.vectors.numerators)):
                digits = max(digits, digits_shown(Fraction(numerator, sheet.vectors.denominator)))
        return cls(plain.sheets, plain.state_count, digits)

    def terms(self, options: Options) -> Terms:
        terms = super().terms(options)
        if options.claim is None and options.gap is None:
            terms = replace(terms, claim=LOWER, has_default_gap=True)
        # Such a solver promises a lower bound that is close at the start. Any other claim is judged everywhere.
        if options.scope is None and terms.claim == LOWER:
            terms = replace(terms, scope=START, looks_elsewhere=True)
        return terms

    def meant_at(self, part: Belief, label: int | None = None) -> Bounds | None:
        if part not in self._known_near_best:
            self._known_near_best[part] = list(self._near_best(part))
        values = [meant for own, meant in self._known_near_best[part] if label in (None, own)]
        return Bounds(max(meant.lower for meant in values), max(meant.upper for meant in values)) if values else None

    @cached_property
    def _known_near_best(self) -> dict[Belief, list[tuple[int | None, Bounds]]]:
        return {}

    @cached_property
    def _largest_numerators(self) -> list[int]:
        return [max(max(map(abs, vector)) for vector in sheet.vectors.numerators) for sheet in self.sheets]

    def _near_best(self, part: Belief) -> Iterator[tuple[int | None, Bounds]]:
        """The label and possible values of each vector that is within rounding of the best."""
        best = self.known_value(part)
        for sheet, largest in zip(self.sheets, self._largest_numerators):
            if best is None or not sheet.covers(part.states):
                continue
            vectors, point = sheet.vectors, part.within(sheet.states)
            rounding = Fraction(sum(point.weights) * largest, 10 ** (self.digits - 1))
            least = best * vectors.denominator * point.scale - rounding
            for i, total in enumerate(point.totals(vectors.numerators)):
                if total >= least:
                    entries = [(Fraction(vectors.numerators[i][s], vectors.denominator), p) for s, p in point.items()]
                    value = Fraction(total, vectors.denominator * point.scale)
                    doubt = sum((p * half_unit(entry, self.digits) for entry, p in entries), ZERO)
                    yield None if sheet.actions is None else sheet.actions[i], Bounds(value - doubt, value + doubt)

    @cached_property
    def lowest(self) -> Vectors:
        return Vectors(self.sheets, self.state_count).with_vectors(partial(self._unprinted, -1))

    @cached_property
    def highest(self) -> Vectors:
        return Vectors(self.sheets, self.state_count).with_vectors(partial(self._unprinted, +1))

    def _unprinted(self, sign: int, vectors: VectorSet) -> VectorSet:
        """Each entry moved by half a unit in its last printed digit."""

        @cache
        def moved(numerator: int) -> Fraction:
            entry = Fraction(numerator, vectors.denominator)
            return entry + sign * half_unit(entry, self.digits)

        rows = []
        for vector in vectors.numerators:
            checkpoint()
            rows.append(list(map(moved, vector)))
        return VectorSet.of(rows)

    @property
    def own_thresholds(self) -> tuple[Threshold, ...]:
        meaning = f"Each entry of the file may have been rounded to {self.digits} significant digits."
        return (Threshold("printed_digits", Fraction(self.digits), meaning),)
