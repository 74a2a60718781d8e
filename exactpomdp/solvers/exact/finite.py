"""Exact value iteration: stage h is one backup of stage h - 1, and stage 0 holds the terminal vectors."""

from collections.abc import Iterator

from exactpomdp.geometry import Geometry
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.model.objective import Finite
from exactpomdp.solvers.exact import exhaustive, incremental, witness
from exactpomdp.solvers.exact.backup import Backup
from exactpomdp.values.stage import Stage
from exactpomdp.values.vectors import VectorSet

BACKUPS: dict[str, Backup] = {
    "exhaustive": exhaustive.backup,
    "witness": witness.backup,
    "incremental": incremental.backup,
}


def first_stage(objective: Finite, geometry: Geometry) -> Stage:
    return Stage.terminal(VectorSet.of(objective.terminal).pruned(geometry))


def later_stages(
    dynamics: Dynamics, stage: Stage, geometry: Geometry, backup: Backup = incremental.backup
) -> Iterator[Stage]:
    """The stages that follow a given one, without end."""
    geometry.take_effort()
    while True:
        stage = backup(dynamics, stage, geometry)
        yield stage
