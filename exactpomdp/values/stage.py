"""The result of one backup: a set of vectors that knows the plan behind each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from exactpomdp.geometry import Geometry
from exactpomdp.geometry.engine import Effort
from exactpomdp.geometry.pruning import thin
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.policy import evaluation
from exactpomdp.policy.plan import Plan
from exactpomdp.rational import IntVector
from exactpomdp.values.vectors import VectorSet, in_lowest_terms

_NO_EFFORT = Effort()


@dataclass(frozen=True, eq=False, repr=False)
class Stage(VectorSet):
    """The vectors are in lexicographic order. `plans[i]` has one plan for each action that achieves vector i."""

    plans: tuple[tuple[Plan, ...], ...]
    effort: Effort = _NO_EFFORT

    @staticmethod
    def reduced(
        numerators: Sequence[IntVector],
        denominator: int,
        plans: Iterable[tuple[Plan, ...]],
        effort: Effort = _NO_EFFORT,
    ) -> "Stage":
        return Stage(*in_lowest_terms(numerators, denominator), tuple(plans), effort)

    @staticmethod
    def terminal(vectors: VectorSet) -> "Stage":
        """Horizon 0, at which no action is taken."""
        return Stage.reduced(vectors.numerators, vectors.denominator, [()] * len(vectors))

    @staticmethod
    def replayed(dynamics: Dynamics, previous: VectorSet, plans: Sequence[tuple[Plan, ...]], effort: Effort) -> "Stage":
        """The stage that has these plans. Of tied plans, the first gives the vector."""
        first_plans = [tied[0] for tied in plans]
        numerators = evaluation.step(dynamics, first_plans, previous.numerators, previous.denominator)
        return Stage.reduced(numerators, dynamics.growth * previous.denominator, plans, effort)

    @property
    def candidates(self) -> int:
        return self.effort.candidates

    @property
    def lp_calls(self) -> int:
        return self.effort.lp_calls

    def thinned(self, loss: Fraction, geometry: Geometry) -> "Stage":
        """Fewer vectors, whose envelope is at most `loss` lower anywhere."""
        kept = thin(self.numerators, int(loss * self.denominator), geometry)
        numerators = [self.numerators[i] for i in kept]
        return Stage.reduced(numerators, self.denominator, [self.plans[i] for i in kept], self.effort)
