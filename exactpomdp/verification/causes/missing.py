"""Useful vectors that were pruned away, alone or together with another fault.

Pruning loses plans, but leaves each vector the true value of some plan. Three things can show that:

1. Every vector is an optimal one, or a backup of the exact stage before.
2. A solver that prunes on a grid of beliefs gives the same function.
3. Every vector is a backup of what some such solver holds at the stage before. For the infinite horizon, of the output.

Long plans are so many that almost any vector is near one. So the evidence is refused if it also holds for decoys.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from exactpomdp import clock
from exactpomdp.geometry import Geometry
from exactpomdp.rational import ZERO, Vector
from exactpomdp.values.sheets import Sheet
from exactpomdp.values.vectors import aligned
from exactpomdp.verification.causes import floats
from exactpomdp.verification.causes.floats import Array, Backups, Run, Samples, Step
from exactpomdp.verification.causes.hunt import Fit, Hunt, Suspect, unlabelled
from exactpomdp.verification.causes.labels import describe_labels, wrong_action
from exactpomdp.verification.outputs.base import Output
from exactpomdp.verification.outputs.vectors import Vectors
from exactpomdp.verification.reference import Reference
from exactpomdp.verification.report import Cause

# Into how many parts a grid divides a probability. Several may fit, and the first is named.
_GRID_PARTS = (100, 10, 20, 50, 5, 4, 2, 1, 3, 6, 7, 8, 9, 12, 15, 16, 19, 25, 30, 40, 49, 99, 200, 500, 999, 1000)
_MAX_GRID = 1400
_NEAREST_SUSPECTS = 3
_DECOYS = 8
_DECOY_SHIFT = 10  # times the room


class _Evidence(NamedTuple):
    message: str
    backups: Backups  # the output's vectors are among these
    is_loose: bool = True


def room_for(hunt: Hunt, entries: Array) -> Array:
    """How far each entry may be from the one that it stands for."""
    tolerance = hunt.terms.tolerance_for(hunt.reference)
    room = np.maximum(float(tolerance.relative) * abs(entries), float(tolerance.floor.upper))
    for threshold in hunt.output.own_thresholds:
        if threshold.name == "printed_digits":
            room = room + 10.0 ** (1 - int(threshold.amount)) * abs(entries)
    if hunt.largest_misfit is not None:
        room = np.minimum(room, float(hunt.largest_misfit))
    widened: Array = np.maximum(room, floats.NOISE * abs(entries).max())
    return widened


def _are_all_backups(vectors: Array, backups: Backups, rooms: Array) -> bool:
    """And not by chance. Copies that are slightly lowered in their most varied entry must mostly be none."""
    if not all(backups.include(vector, room) for vector, room in zip(vectors, rooms)):
        return False
    chosen = slice(None, None, 1 + (len(vectors) - 1) // _DECOYS)
    decoys, rooms = vectors[chosen].copy(), rooms[chosen]
    state = (np.ptp(vectors, axis=0) if len(vectors) > 1 else abs(vectors[0])).argmax()
    decoys[:, state] -= _DECOY_SHIFT * rooms[:, state]
    return 2 * sum(backups.include(decoy, room) for decoy, room in zip(decoys, rooms)) < len(decoys)


class _Pruning:
    """The search for evidence that the output is the answer to one suspect's problem, less some vectors."""

    def __init__(self, hunt: Hunt, suspect: Suspect, reference: Reference, samples: Samples) -> None:
        self.hunt, self.reference, self.samples = hunt, reference, samples
        self.run = Run.of(suspect)
        self.sheet: Sheet | None = suspect.output.whole if isinstance(suspect.output, Vectors) else None
        self.vectors = None if self.sheet is None else floats.as_floats(self.sheet.vectors)
        self.earlier: list[Array] = []  # vectors that some solver holds at the stage before the last
        if reference.is_exact and reference.following is not None:
            self.earlier.append(floats.as_floats(reference.following))

    @property
    def step(self) -> Step:
        return self.run.steps[-1]

    def evidence(self) -> _Evidence | None:
        if not self.run.steps:
            return None
        return self._at_the_last_stage() or self._on_a_grid() or self._at_earlier_stages()

    def _at_the_last_stage(self) -> _Evidence | None:
        if self.vectors is None or not self.earlier:
            return None
        backups, rooms = Backups(self.step, self.earlier[0]), room_for(self.hunt, self.vectors)
        optimal = floats.as_floats(self.reference.value.lower)
        is_subset = all(floats.is_among(vector, optimal, room) for vector, room in zip(self.vectors, rooms))
        if is_subset or _are_all_backups(self.vectors, backups, rooms):
            return _Evidence("every vector is a true backup", backups, is_loose=not is_subset)
        return None

    def _on_a_grid(self) -> _Evidence | None:
        if self.reference.problem.objective.horizon is None or len(self.samples.values) < floats.FEWEST_SAMPLES:
            return None
        states, room = self.samples.beliefs.shape[1], room_for(self.hunt, self.samples.values)
        for parts in _GRID_PARTS:
            if floats.grid_size(states, parts) > _MAX_GRID:
                continue
            previous, last = self.run.on(floats.grid(states, parts))
            self.earlier.append(previous)
            if (abs(self.samples.excess(last)) <= room).all():
                where = "the corners" if parts == 1 else f"a grid of beliefs 1/{parts} apart"
                message = f"each stage seems to keep only the vectors that are best at {where}"
                return _Evidence(message, Backups(self.step, previous))
        return None

    def _at_earlier_stages(self) -> _Evidence | None:
        if self.vectors is None:
            return None
        if self.reference.problem.objective.horizon is None:
            self.earlier.append(self.vectors)
        if not self.earlier:
            return None
        backups = Backups(self.step, floats.distinct(np.vstack(self.earlier)))
        # Where the plans are too many for the tolerance, an output with all its digits can still single them out.
        noise = np.full_like(self.vectors, floats.NOISE * abs(self.vectors).max())
        for rooms in (noise, room_for(self.hunt, self.vectors)):
            if _are_all_backups(self.vectors, backups, rooms):
                return _Evidence("every vector is the true value of a plan", backups)
        return None

    def wrong_labels(self, backups: Backups) -> str | None:
        if self.sheet is None or self.sheet.actions is None or self.vectors is None:
            return None
        rooms, labels = room_for(self.hunt, self.vectors), self.sheet.actions
        possible = [set(backups.actions_of(vector, room)) for vector, room in zip(self.vectors, rooms)]
        known = [(label, actions) for label, actions in zip(labels, possible) if actions]
        if all(label in actions for label, actions in known):
            return None
        if all(label - 1 in actions for label, actions in known):
            return "the actions count from 1"
        return describe_labels(self.hunt.problem.model.actions, labels)


def _absent(hunt: Hunt, sheet: Sheet) -> tuple[Vector, ...]:
    """The optimal vectors that are above the output somewhere, by more than the tolerance."""
    exact, tolerance = hunt.reference.value.lower, hunt.terms.tolerance_for(hunt.reference)
    lowered, present, _ = aligned(tolerance.moved(exact, -1, tolerance.floor.upper), sheet.vectors)
    return tuple(exact[i] for i in Geometry().exceeding(lowered, present))


def _samples(hunt: Hunt, suspect: Suspect) -> Samples | None:
    model = hunt.problem.model
    return None if model.has_faces else Samples.of(suspect.output, len(model.states))


def _is_telling(output: Output) -> bool:
    """Whether it holds enough to show a mistake and lost vectors at once. One vector is a plan of many problems."""
    if isinstance(output, Vectors):
        return output.whole is not None and len(output.whole.vectors.distinct()) > 1
    return len(output.beliefs) >= floats.FEWEST_SAMPLES


def fit_with_lost_vectors(hunt: Hunt, suspect: Suspect) -> Fit | None:
    claimed = hunt.claimed_terms
    may_fall_short = not claimed.claim.forbids_too_low and not claimed.has_gap
    samples = _samples(hunt, suspect)
    if samples is None or (may_fall_short and suspect.cause is None):
        return None
    reference = suspect.reference or hunt.solved(suspect.problem, suspect.output)
    if unlabelled(suspect.output).verdict(reference, hunt.terms) != "fail":
        return None
    if reference.is_exact:
        excess = samples.excess(floats.as_floats(reference.value.lower))
        if excess.max() > 2 * room_for(hunt, samples.values).max():
            return None
    pruning = _Pruning(hunt, suspect, reference, samples)
    evidence = pruning.evidence()
    if evidence is None:
        return None

    causes: list[Cause] = []
    absent: tuple[Vector, ...] = ()
    if suspect.cause is not None:
        causes.append(suspect.cause)
        if not may_fall_short:
            causes.append(Cause("missing-vectors", f"also, useful vectors are lost: {evidence.message}"))
    elif pruning.sheet is not None and reference.is_exact:
        absent = _absent(hunt, pruning.sheet)
        lack = f"the output lacks {len(absent)} of the {len(reference.value.lower)} exact ones"
        causes.append(Cause("missing-vectors", f"{evidence.message}, but {lack}"))
    else:
        causes.append(Cause("missing-vectors", f"useful vectors are lost: {evidence.message}"))
    if suspect.output.checks_actions(reference, claimed):
        message = pruning.wrong_labels(evidence.backups)
        if message is not None:
            causes.append(wrong_action(message, is_second=True))
    return Fit(tuple(causes), ZERO, evidence.is_loose, absent)


def nearest(hunt: Hunt, suspects: Sequence[Suspect]) -> Iterator[Suspect]:
    """The few whose optimum the output follows most closely from below, since the test for lost vectors is slow."""
    if not _is_telling(hunt.output):
        return
    distances = {}
    for position, suspect in enumerate(suspects):
        clock.checkpoint()
        samples = _samples(hunt, suspect)
        if samples is None:
            return
        if suspect.reference is not None and suspect.reference.is_exact:
            optimal = floats.as_floats(suspect.reference.value.lower)
        else:
            _, optimal = Run.of(suspect).on(samples.beliefs)
        excess = samples.excess(optimal)
        # Lost vectors can make it too low by any amount, but never too high.
        distances[position] = 100 * max(excess.max(), 0) + np.quantile(abs(excess), 0.1)
    for position in sorted(distances, key=distances.__getitem__)[:_NEAREST_SUSPECTS]:
        yield suspects[position]
