"""Leads to a wrong table in the solver's copy of the model. Such an output is optimal, but for another model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np

from exactpomdp.model.dynamics import Dynamics
from exactpomdp.model.names import listing
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import ONE, approximate
from exactpomdp.verification.causes import floats
from exactpomdp.verification.causes.floats import Array, Run, Samples, Step
from exactpomdp.verification.causes.hunt import SHARE_LEFT, Hunt
from exactpomdp.verification.report import Lead

_NEAR = 0.01  # of the largest value: how closely the rough solver must agree before the exact one is asked
_MAX_ROWS = 200
_MAX_HORIZON = 30
_REFINED_ROWS = 6
_SHOWN_ROWS = 3
_ROUNDS = 6
_NUDGE = 1e-6


# Mistakes that only take plans away. They leave every vector true, so they look like lost vectors.


def _blinded(model: POMDP, actions: Sequence[int]) -> Dynamics:
    nothing = (((0, ONE),),) * len(model.states)
    sensor = tuple(nothing if a in actions else rows for a, rows in enumerate(model.observation_rows))
    return Dynamics.of(model.transition_rows, sensor, model.r, model.discount, len(model.observations))


def _without_action(dynamics: Dynamics, a: int) -> Dynamics:
    """A copy of its neighbour takes its place."""
    kept = [b - 1 if b == a else b for b in dynamics.actions]
    outcomes, rewards = tuple(dynamics.outcomes[b] for b in kept), tuple(dynamics.rewards[b] for b in kept)
    return replace(dynamics, outcomes=outcomes, rewards=rewards)


def _poorer_models(model: POMDP) -> Iterator[tuple[Lead, Dynamics]]:
    informative = [a for a, rows in enumerate(model.observation_rows) if len(set(rows)) > 1]
    groups = [[a] for a in informative] + ([informative] if len(informative) > 1 else [])
    for actions in groups:
        names = tuple(model.actions[a] for a in actions)
        message = f"The output is the optimum if the observations after {listing(names)} tell nothing: check O."
        yield Lead("table", message, "O", names), _blinded(model, actions)
    if len(model.actions) > 1:
        for a, name in enumerate(model.actions):
            message = f"The output is the optimum if {name} is never taken: check its T, O and R."
            yield Lead("table", message, None, (name,)), _without_action(model.dynamics, a)


def poorer_model(hunt: Hunt) -> Lead | None:
    model = hunt.problem.model
    samples = None if model.has_faces else Samples.of(hunt.output, len(model.states))
    if samples is None or not hunt.has_wrong_values:
        return None
    for lead, dynamics in _poorer_models(model):
        problem = replace(hunt.problem, dynamics=dynamics)
        suspect = replace(hunt.no_mistake, problem=problem, output=hunt.values, reference=None)
        if not hunt.is_altered(problem):
            continue
        _, rough = Run.of(suspect).on(samples.beliefs)
        if abs(samples.excess(rough)).max() > _NEAR * samples.scale + float(hunt.largest_misfit or 0):
            continue
        reference = hunt.solved_if_it_may_fit(suspect)
        if reference is not None and hunt.misfit(reference, hunt.values) is not None:
            return lead
    return None


# One changed row, found by least squares (the Gauss-Newton method)


class _Row(NamedTuple):
    table: Literal["T", "O", "R"]
    action: int
    state: int


class _Attempt(NamedTuple):
    row: _Row
    entries: Array
    errors: Array  # at each sample, with these entries in the row

    @property
    def size(self) -> float:
        return float(np.linalg.norm(self.errors))


class _RowSearch:
    def __init__(self, hunt: Hunt, samples: Samples) -> None:
        model = hunt.problem.model
        self.samples, self.discount = samples, float(model.discount)
        self.run = Run.of(hunt.no_mistake)
        self.beliefs = floats.spread_beliefs(len(model.states))
        rewards = np.array(model.r, float)[:, :, None]
        self.tables = {"T": np.array(model.T, float), "O": np.array(model.O, float), "R": rewards}
        self.errors = samples.excess(self.run.on(self.beliefs)[1])

    def unchanged(self, row: _Row) -> _Attempt:
        return _Attempt(row, self.tables[row.table][row.action, row.state], self.errors)

    def attempt(self, row: _Row, entries: Array) -> _Attempt:
        tables = {**self.tables, row.table: self.tables[row.table].copy()}
        tables[row.table][row.action, row.state] = entries
        matrices = self.discount * np.einsum("ast,ato->aost", tables["T"], tables["O"])
        steps = [Step(tables["R"][:, :, 0], matrices)] * len(self.run.steps)
        _, vectors = Run(self.run.first, steps).on(self.beliefs)
        return _Attempt(row, entries, self.samples.excess(vectors))

    def improved(self, attempt: _Attempt) -> _Attempt:
        """One step of the method. A row of probabilities stays one."""
        row, entries, errors = attempt
        directions = np.eye(len(entries))
        if row.table != "R":
            largest = int(entries.argmax())
            directions = np.delete(directions - directions[largest], largest, axis=0)
        if len(directions) == 0:
            return attempt
        nudge = _NUDGE * (max(self.samples.scale, abs(entries[0])) or 1 if row.table == "R" else 1)
        slopes = [(errors - self.attempt(row, entries + nudge * way).errors) / nudge for way in directions]
        moved = entries + np.linalg.lstsq(np.array(slopes).T, errors, rcond=1e-6)[0] @ directions
        if row.table != "R":
            moved = np.maximum(moved, 0) / np.maximum(moved, 0).sum()
        return min(attempt, self.attempt(row, moved), key=lambda tried: tried.size)

    def refined(self, attempt: _Attempt) -> _Attempt:
        for _ in range(_ROUNDS):
            earlier, attempt = attempt, self.improved(attempt)
            if attempt.size > 0.95 * earlier.size:
                break
        return attempt


def _row_lead(model: POMDP, attempt: _Attempt) -> Lead:
    table, action, state = attempt.row.table, model.actions[attempt.row.action], model.states[attempt.row.state]
    if table == "R":
        reward = Fraction(attempt.entries[0])
        numbers = approximate(-reward if model.has_costs else reward, 3)
    else:
        numbers = "(" + ", ".join(f"{p:.2f}" for p in attempt.entries) + ")"
    message = f"Nearly all of the error goes if {table} for action {action} and state {state} is about {numbers}."
    return Lead("table", message, table, (action,), (state,))


def changed_rows(hunt: Hunt) -> list[Lead]:
    """The rows of which any one, if it were changed, would nearly reproduce the output. The closest is first."""
    model, horizon = hunt.problem.model, hunt.problem.objective.horizon
    if not horizon or horizon > _MAX_HORIZON or model.has_faces or not hunt.has_wrong_values:
        return []
    rows = []
    for table in ("R", "T", "O"):
        rows += [_Row(table, a, s) for a in range(len(model.actions)) for s in range(len(model.states))]
    samples = Samples.of(hunt.output, len(model.states)) if len(rows) <= _MAX_ROWS else None
    if samples is None or len(samples.values) < floats.FEWEST_SAMPLES:
        return []

    search = _RowSearch(hunt, samples)
    attempts = sorted((search.improved(search.unchanged(row)) for row in rows), key=lambda attempt: attempt.size)
    attempts = sorted(map(search.refined, attempts[:_REFINED_ROWS]), key=lambda attempt: attempt.size)
    error = float(np.linalg.norm(search.errors))
    # A row is shown if it removes most of the error, and does about as well as the best.
    limit = min(float(SHARE_LEFT) * error, 2 * attempts[0].size + _NUDGE * error)
    return [_row_lead(model, attempt) for attempt in attempts[:_SHOWN_ROWS] if attempt.size < limit]
