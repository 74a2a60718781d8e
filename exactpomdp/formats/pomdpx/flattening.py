"""From factors to flat, sparse rows: probabilities multiply, and rewards add.

With x the fully observed variables, y the hidden ones and o the observation variables,
the flat state is x |Y| + y and the flat observation is x' |Z| + o.

Every row is first planned as a sum of products of the factors' rows. That gives its length, so the limit on
entries is checked before anything is multiplied, and rows with the same plan are multiplied once.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from math import prod
from typing import TypeAlias

from exactpomdp.clock import checkpoint, timely
from exactpomdp.formats.pomdpx.elements import ElementError
from exactpomdp.formats.pomdpx.factors import Factor, Part, Values
from exactpomdp.formats.pomdpx.variables import Role, Variables, joint_size, joint_values
from exactpomdp.formats.pomdpx.work import Work
from exactpomdp.model.rewards import RewardRule
from exactpomdp.model.specification import check_entries
from exactpomdp.model.validation import ROW_TOLERANCE
from exactpomdp.rational import ONE, ZERO, Row, pretty
from exactpomdp.rational.symbols import mass

_Term: TypeAlias = tuple[Part, ...]
_STEPS_FOR_A_RULE = 10  # a rule is kept, so it costs more than a step


class PlannedRow:
    """A sum of products of parts, no two of which share a column."""

    __slots__ = ("_row", "factors", "length", "terms")

    def __init__(self, terms: tuple[_Term, ...], factors: list[Factor]) -> None:
        self.terms = terms
        self.factors = factors
        self.length = sum(map(_length, terms))
        self._row: Row | None = None

    def row(self) -> Row:
        if self._row is None:
            self._row = tuple(sorted([cell for term in self.terms for cell in _multiplied(term)]))
            if len(self.factors) > 1:
                self._check_sum(mass(self._row))
        return self._row

    def _check_sum(self, total: Fraction) -> None:
        if total != 1 and abs(total - 1) > ROW_TOLERANCE:
            message = (
                f"the rounding errors of this section's factors add up, so that a row of their product sums to "
                f"{pretty(total)}, not 1: write more digits"
            )
            raise ElementError(self.factors[0].element, message, "row-sum")


def _length(term: _Term) -> int:
    return prod([len(part.cells) for part in term])


def _multiplied(term: _Term) -> list[tuple[int, Fraction]]:
    checkpoint()
    shift, uncertain = 0, []
    for part in term:
        if len(part.cells) == 1 and part.cells[0][1] == 1:
            shift += part.cells[0][0]
        else:
            uncertain.append(part.cells)
    first, *others = uncertain or [((0, ONE),)]
    cells = [(shift + i, p) for i, p in first]
    for other in others:
        cells = [(i + j, p * q) for i, p in timely(cells) for j, q in other]
    return cells


class _Planner:
    """Plans the rows of one section. Its dependent factors have a parent that another of its factors is for."""

    def __init__(self, factors: list[Factor], states: list[Values], work: Work) -> None:
        self._factors = factors
        self._dependent = [factor for factor in factors if factor.depends_on(factor.own[0].role)]
        self._independent = [factor for factor in factors if not factor.depends_on(factor.own[0].role)]
        self._states = states
        self._work = work
        self._known: dict[tuple[_Term, ...], PlannedRow] = {}

    def plan(self, values: Values, *extra: Part) -> PlannedRow:
        """`values` stop just before the slots of the section's own variables."""
        term = (*[factor.part(values) for factor in self._independent], *extra)
        terms = tuple(self._with_dependents(term, values)) if self._dependent else (term,)
        planned = self._known.get(terms)
        if planned is None:
            planned = self._known[terms] = PlannedRow(terms, self._factors)
        return planned

    def _with_dependents(self, term: _Term, values: Values) -> Iterator[_Term]:
        self._work.spend(_length(term) * len(self._factors))
        for chosen in product(*[part.single_cells for part in term]):
            so_far = sum([part.cells[0][0] for part in chosen])
            extended = values + self._states[so_far]
            yield (*chosen, *[factor.part(extended) for factor in self._dependent])


class Flattening:
    def __init__(self, variables: Variables, work: Work) -> None:
        self._variables = variables
        self._work = work
        self._actions = joint_values(variables.actions)
        self._states = joint_values(variables.current)
        self._sights = joint_values(variables.observations)
        self._entries = 0

    def start(self, factors: list[Factor]) -> Row:
        any_action = self._actions[0]
        return _Planner(factors, self._states, self._work).plan(any_action).row()

    def tables(self, moving: list[Factor], sensing: list[Factor]) -> tuple[list[list[Row]], list[list[Row]]]:
        """T and O, by action and then state."""
        self._work.spend(len(self._actions) * len(self._states) * (len(moving) + len(sensing)))
        moves, sights = _Planner(moving, self._states, self._work), _Planner(sensing, self._states, self._work)
        observed_count = joint_size(self._variables.observed)
        hidden_count = len(self._states) // observed_count
        revealed = [Part(((x * len(self._sights), ONE),)) for x in range(observed_count)]

        transition: list[list[PlannedRow]] = []
        sensor: list[list[PlannedRow]] = []
        for action in self._actions:
            transition.append([])
            sensor.append([])
            for s, state in enumerate(timely(self._states)):
                move = moves.plan(action + state)
                # No observation depends on the previous state, so any values will do in its slots.
                sight = sights.plan(action + state + state, revealed[s // hidden_count])
                self._entries += move.length + sight.length
                check_entries(self._entries)
                transition[-1].append(move)
                sensor[-1].append(sight)
        return _rows(transition), _rows(sensor)

    def reward_rules(
        self, functions: list[Factor], transition: list[list[Row]], sensor: list[list[Row]]
    ) -> list[RewardRule]:
        """Rewards that depend on what follows a step are looked up only where T and O can lead."""
        on_leaving, on_arrival, on_sight = [], [], []
        for function in functions:
            if function.depends_on(Role.OBSERVATION):
                on_sight.append(function)
            elif function.depends_on(Role.CURRENT):
                on_arrival.append(function)
            else:
                on_leaving.append(function)
        self._work.spend(len(self._actions) * len(self._states) * len(on_leaving))
        if on_arrival or on_sight:
            outcomes = _count_outcomes(transition, sensor if on_sight else None)
            self._work.spend(outcomes * (_STEPS_FOR_A_RULE + len(on_arrival) + len(on_sight)))

        # Each rule holds a whole sum, since a later rule replaces an earlier one.
        rules = []
        for a, action in enumerate(self._actions):
            for s, state in enumerate(timely(self._states)):
                base = _total(on_leaving, action + state)
                if base:
                    rules.append(RewardRule(a, s, None, None, base))
                if not (on_arrival or on_sight):
                    continue
                for t, _ in timely(transition[a][s]):
                    step = action + state + self._states[t]
                    arrival = _total(on_arrival, step)
                    if arrival:
                        rules.append(RewardRule(a, s, t, None, base + arrival))
                    if not on_sight:
                        continue
                    for o, _ in sensor[a][t]:
                        sight = _total(on_sight, step + self._sights[o % len(self._sights)])
                        if sight:
                            rules.append(RewardRule(a, s, t, o, base + arrival + sight))
                checkpoint()
        return rules


def _rows(table: list[list[PlannedRow]]) -> list[list[Row]]:
    return [[planned.row() for planned in rows] for rows in table]


def _count_outcomes(transition: list[list[Row]], sensor: list[list[Row]] | None) -> int:
    """The number of possible (a, s, s'), or of (a, s, s', o) if there is a `sensor`."""
    count = 0
    for a, rows in enumerate(transition):
        for row in timely(rows):
            count += len(row) if sensor is None else sum([len(sensor[a][t]) for t, _ in row])
    return count


def _total(functions: list[Factor], values: Values) -> Fraction:
    total = ZERO
    for function in functions:
        for _, reward in function.part(values).cells:
            total = reward if total is ZERO else total + reward
    return total
