"""For teaching only: value iteration that prunes to within epsilon, as floating-point solvers do.

Each stage is an exact backup, thinned so that its envelope falls by at most epsilon. With the
contraction factor c, the result W is a lower bound, and

    W_h <= V_h <= W_h + epsilon * (1 + c + ... + c^(h-1)).
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactpomdp.errors import InputError
from exactpomdp.geometry import Geometry
from exactpomdp.model.graph import PlanGraph
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import ZERO, Vector, approximate, exact
from exactpomdp.solvers.backup import Dynamics
from exactpomdp.solvers.dispatch import BACKUPS
from exactpomdp.solvers.folding import fold
from exactpomdp.solvers.solution import Bounds
from exactpomdp.solvers.stage import Stage, read_horizon, read_terminal


@dataclass(frozen=True, repr=False)
class Approximation:
    """Not a solution: it has no `value`, and cannot be certified or saved as one."""

    model: POMDP
    epsilon: Fraction
    stages: tuple[Stage, ...]
    error_bound: Fraction
    status: str = "approximate"

    @property
    def sizes(self) -> list[int]:
        return [len(stage) for stage in self.stages[1:]]

    @property
    def vectors(self) -> tuple[Vector, ...]:
        return self.stages[-1].vectors

    def bounds(self, belief: Any = None) -> Bounds:
        """The approximate value, and the most that the true one can be."""
        b = self.model.numeric_belief(belief)
        return Bounds(self.stages[-1].value(b), self.stages[-1].value(b) + self.error_bound * sum(b))

    def fold(self) -> PlanGraph:
        if len(self.stages) < 2:
            raise InputError("at horizon 0 no action is taken")
        return PlanGraph(self.model, fold(Dynamics(self.model), self.stages[-1], Geometry()))

    def __repr__(self) -> str:
        within = approximate(self.error_bound, 3, "ROUND_UP")
        size = f"horizon {len(self.sizes)}, {len(self.stages[-1])} vectors"
        return f"<Approximation: approximate to within {within}, {size}>"


def solve_approximately(model: POMDP, horizon: int, *, epsilon: Any, method: str = "incremental") -> Approximation:
    slack = exact(epsilon)
    if slack < 0 or method not in BACKUPS:
        raise InputError(f"epsilon must be at least 0, and the method one of {', '.join(BACKUPS)}")
    dynamics, geometry, error = Dynamics(model), Geometry(), ZERO
    stages = [Stage.of(read_terminal(model, None))]
    for _ in range(read_horizon(horizon)):
        geometry.take_counts()
        stages.append(BACKUPS[method](dynamics, stages[-1], geometry).thinned(slack, geometry))
        error = model.contraction * error + slack
    return Approximation(model, slack, tuple(stages), error)
