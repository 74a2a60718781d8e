"""Bringing the search in. NumPy and Numba are imported here first, and only when asked for."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from exactpomdp.geometry.filter.loading import Loader
from exactpomdp.model.belief import Belief
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.policy.plan import Plan
from exactpomdp.values.proofs import PointProof, PolicyProof
from exactpomdp.values.sheets import Sheet
from exactpomdp.values.total_proofs import TotalProofs

MAX_CELLS = 20_000_000  # the horizon times the states times the actions


class Hint(NamedTuple):
    """What a search may start from. Sheets and plans are of use only for the infinite horizon."""

    sheets: Sequence[Sheet] = ()
    plans: Sequence[Plan] = ()
    policy: PolicyProof | None = None
    points: PointProof | None = None
    totals: TotalProofs = TotalProofs(None, None)
    was_optimal: bool = False  # so an exact method is likely to succeed again


def is_within_limit(dynamics: Dynamics, horizon: int | None) -> bool:
    return (horizon or 1) * dynamics.state_count * len(dynamics.actions) <= MAX_CELLS


def _one_door() -> tuple[Dynamics, None, list[Belief]]:
    """A tiger with one door, for the infinite horizon, from its uniform belief."""
    listen, open_door = (((0, 0, 3), (1, 0, 1)), ((0, 1, 1), (1, 1, 3))), (((0, 0, 2), (0, 1, 2)),) * 2
    return (
        Dynamics((listen, open_door), 4, ((-1, -1), (9, -9)), 1, Fraction(1, 2), 2),
        None,
        [Belief((0, 1), (1, 1), 2)],
    )


def _warm_up() -> None:
    """Run every compiled function once."""
    from exactpomdp.solvers.point_based.search import Search

    search = Search(*_one_door())
    search.upper.improve(1.0)
    search.lower.improve(*search.upper.leads(1), 1.0)


def _warm_up_lower_side() -> None:
    import numpy as np

    from exactpomdp.solvers.point_based.layout import lay_out
    from exactpomdp.solvers.point_based.lower import LowerSearch
    from exactpomdp.solvers.point_based.outward import Corners

    lower = LowerSearch(lay_out(*_one_door()), Corners(np.zeros((1, 2, 2)), np.zeros((1, 2))), None)
    lower.improve(*lower.draw_roots(1), 1.0)


_WARNING = "the search for bounds could not be loaded (%s). The bounds are true, but may be wide."
SEARCH = Loader(_warm_up, _WARNING)
LOWER_SIDE = Loader(_warm_up_lower_side, _WARNING)  # all that totals need, and far quicker to compile
