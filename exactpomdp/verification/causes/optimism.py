"""A point-based "lower bound" that started from zero or from the rewards, although some rewards are negative.

Its beliefs get uneven numbers of backups, so no horizon reproduces it. But the vector that is furthest too high
can be traced: it is zero, a reward vector, or a backup of such vectors.
"""

import numpy as np

from exactpomdp.model.belief import Belief
from exactpomdp.rational import ZERO
from exactpomdp.verification.causes import floats
from exactpomdp.verification.causes.floats import Array, Backups, Step
from exactpomdp.verification.causes.hunt import Fit, Hunt
from exactpomdp.verification.causes.missing import room_for
from exactpomdp.verification.outputs.vectors import Vectors
from exactpomdp.verification.report import Cause

_EARLY_STAGES = 3  # their vectors may have been pruned from the output since


def _early_vectors(step: Step) -> Array:
    beliefs = floats.spread_beliefs(step.rewards.shape[1])
    stages = [np.zeros_like(step.rewards[:1]), step.rewards]
    while len(stages) < _EARLY_STAGES:
        stages.append(step.backup(stages[-1], beliefs))
    return floats.distinct(np.vstack(stages))


def _descends_from_zero(target: int, vectors: Array, rooms: Array, step: Step) -> bool:
    traced = _early_vectors(step)
    if floats.is_among(vectors[target], traced, rooms[target]):
        return True
    waiting = list(range(len(vectors)))
    while True:
        backups = Backups(step, traced)
        if backups.include(vectors[target], rooms[target]):
            return True
        found = [i for i in waiting if backups.include(vectors[i], rooms[i])]
        if not found:
            return False
        waiting = sorted(set(waiting) - set(found))
        traced = np.vstack([traced, vectors[found]])


def fit_with_a_high_start(hunt: Hunt) -> Fit | None:
    values, problem = hunt.values, hunt.problem
    if problem.objective.horizon is not None or not isinstance(values, Vectors) or values.whole is None:
        return None
    if problem.model.has_faces or min(map(min, problem.dynamics.rewards)) >= 0:
        return None
    above = values.measure(hunt.reference).above
    vectors = floats.as_floats(values.whole.vectors)
    rooms = room_for(hunt, vectors)
    if above is None or above.at_least <= rooms.max():
        return None
    highest = values.whole.vectors.best(Belief.of(above.belief))[0]
    if not _descends_from_zero(highest, vectors, rooms, Step.of(problem.dynamics)):
        return None
    message = "the backups start from zero or from the rewards, which is no lower bound where rewards are negative"
    return Fit((Cause("initial-values", message),), ZERO, is_loose=True)
