"""Vectors as a policy: the first best vector's action or, if they have none, the first best by look-ahead."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from exactpomdp.errors import InputError
from exactpomdp.model.belief import Belief
from exactpomdp.model.pomdp import POMDP
from exactpomdp.policy.trackers import Tracker
from exactpomdp.rational import ONE, Row
from exactpomdp.solvers.undiscounted.floats import Flags, Floats, Ints
from exactpomdp.values.lookahead import look_ahead
from exactpomdp.values.sheets import Sheet

_NOISE = 1e-9  # of the largest entry: floats only shortlist the vectors, and exact arithmetic decides among those
_TIE = 1e-14  # in the same unit: in a simulation, closer values than this are taken to be equal


def first_best(values: Floats) -> Ints:
    """For each row. Rounding must not break a tie, or the runs would follow another policy."""
    best: Ints = (values >= values.max(axis=1, keepdims=True) - _TIE).argmax(axis=1)
    return best


class Greedy(Tracker):
    """Vectors are numbered through all the sheets."""

    noun = "vectors followed greedily"

    def __init__(self, model: POMDP, sheets: Sequence[Sheet]) -> None:
        super().__init__(model)
        self.sheets = sheets
        self.labels = np.array([a for sheet in sheets for a in sheet.actions or ()], np.int64)
        if np.any(self.labels >= len(model.actions)):
            raise InputError("one vector is labelled with an action that does not exist: do the labels count from 1?")
        self._firsts = np.cumsum([0, *[len(sheet.vectors) for sheet in sheets]]).tolist()

    @property
    def actions(self) -> set[int]:
        return set(self.labels.tolist()) or super().actions

    @cached_property
    def matrices(self) -> list[Floats]:
        """By sheet, in a unit that makes the largest entry 1."""
        unit = max(abs(entry) for sheet in self.sheets for entry in sheet.vectors.fractions(_sizes(sheet))) or ONE
        matrices = []
        for sheet in self.sheets:
            top, bottom = (unit * sheet.vectors.denominator).as_integer_ratio()
            matrices.append(np.array([[x * bottom / top for x in vector] for vector in sheet.vectors.numerators]))
        return matrices

    def choose(self, memory: None, belief: Belief) -> Row:
        if len(self.labels) == 0:
            q_values = look_ahead(self.model.dynamics, self.sheets[0].vectors, belief)
            return ((max(self.model.offered_in(belief.states), key=q_values.__getitem__), ONE),)
        best, total = None, sum(belief.weights)
        probabilities = np.array([weight / total for weight in belief.weights])
        for sheet, matrix, first in zip(self.sheets, self.matrices, self._firsts):
            if sheet.covers(belief.states):
                point = belief.within(sheet.states)
                products = np.einsum("vs,s->v", matrix[:, point.states], probabilities)
                listed = np.flatnonzero(products >= products.max() - _NOISE).tolist()
                for i in listed:
                    value = point.mean(sheet.vectors.numerators[i], sheet.vectors.denominator)
                    best = (value, first + i) if best is None or value > best[0] else best
        if best is None:
            where = self.model.describe(belief.normalised().dense(len(self.model.states)))
            raise InputError(f"none of the vectors applies at the belief {where}")
        return ((int(self.labels[best[1]]), ONE),)

    def best_vectors(self, beliefs: Floats, is_allowed: Flags | None = None) -> Ints:
        """In floats, for each row: the number of the best vector, or -1 if none applies."""
        best, values = np.full(len(beliefs), -1), np.full(len(beliefs), -np.inf)
        counts = np.count_nonzero(beliefs, axis=1)
        for sheet, matrix, first in zip(self.sheets, self.matrices, self._firsts):
            own = beliefs if len(sheet.states) == beliefs.shape[1] else beliefs[:, sheet.states]
            rows = np.flatnonzero(np.count_nonzero(own, axis=1) == counts)
            options = (
                np.arange(len(matrix)) if is_allowed is None else np.flatnonzero(is_allowed[first:][: len(matrix)])
            )
            if len(rows) and len(options):
                products = own[rows] @ (matrix if is_allowed is None else matrix[options]).T
                picks = first_best(products)
                found = products[np.arange(len(rows)), picks]
                is_better = found > values[rows] + _TIE
                best[rows[is_better]], values[rows[is_better]] = first + options[picks[is_better]], found[is_better]
        return best


def _sizes(sheet: Sheet) -> tuple[int, ...]:
    return tuple(max(map(abs, vector)) for vector in sheet.vectors.numerators)
