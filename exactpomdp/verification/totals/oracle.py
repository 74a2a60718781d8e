"""Getting a reference for a total: the exact value function of a small model, or bounds at single beliefs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from exactpomdp import clock
from exactpomdp.errors import LimitError
from exactpomdp.geometry import Geometry
from exactpomdp.memory import has_room_for_numpy
from exactpomdp.model.belief import Belief
from exactpomdp.rational import ZERO, Bounds
from exactpomdp.solvers.exact.incremental import backup
from exactpomdp.solvers.point_based.loading import Hint
from exactpomdp.solvers.undiscounted import everywhere
from exactpomdp.values.bounds import Bracket, RaisedEnvelope
from exactpomdp.values.solutions import InfiniteSolution
from exactpomdp.values.total_proofs import TotalProofs
from exactpomdp.verification import probes
from exactpomdp.verification.reference import Problem, Reference

if TYPE_CHECKING:
    from exactpomdp.solvers.undiscounted.findings import Findings

# The most seconds for the exact value function, when every belief is judged and when only a few are.
LONG_TURN, SHORT_TURN = 10.0, 2.0


class _Round(NamedTuple):
    roots: Sequence[Belief]
    findings: "Findings"


class TotalOracle:
    def __init__(self, problem: Problem, progress: Callable[[str], None] | None) -> None:
        self.problem = problem
        self._progress = progress
        self._exact: Reference | None = None
        self._has_tried = False
        self._searches: list[_Round] = []  # the last round of each

    def exact(self, seconds: float) -> Reference | None:
        """The optimum at every belief, if it is found. Only the first call tries."""
        model = self.problem.model
        if not self._has_tried:
            self._has_tried = True
            with suppress(LimitError, MemoryError), clock.time_limit(min(seconds, clock.remaining() / 2)):
                if everywhere.can_try(model) and (lower := everywhere.optimum(model, Geometry(), backup)):
                    solution = InfiniteSolution(model, "optimal", lower, RaisedEnvelope(lower.envelope))
                    self._exact = Reference(self.problem, Bracket(lower.envelope), lower.envelope, solution=solution)
        return self._exact

    def probes(self) -> list[Belief]:
        """Where to ask a function. Without the exact optimum, each belief costs a search, so there are few."""
        exact = self.exact(LONG_TURN)
        with clock.time_limit(clock.remaining() / 2), clock.grace():
            return probes.near_the_start(self.problem) if exact is None else probes.probes(exact)

    def search(
        self, beliefs: Iterable[Belief], hint: Hint, gap: Fraction = ZERO, will_write: bool = False
    ) -> Iterator[dict[Belief, Bounds]]:
        """Ever closer bounds at these beliefs, at which nothing more is seen before acting."""
        if not has_room_for_numpy():
            return
        from exactpomdp.solvers.undiscounted.search import Search

        roots, place = list(dict.fromkeys(beliefs)), len(self._searches)
        search = Search(self.problem.model, roots, will_write, announce=self._progress)
        with suppress(LimitError, MemoryError):
            for findings in search.rounds(hint, gap):
                self._searches[place:] = [_Round(roots, findings)]
                yield {root: findings.at(i) for i, root in enumerate(roots)}

    def proofs_at(self, belief: Belief) -> TotalProofs | None:
        """From the latest search that has any. A proof may hold only states that can be reached from its belief."""
        live, parts = self.problem.model.live, self.problem.parts(belief)
        allowed = set(live.reachable(belief.states))
        for roots, findings in reversed(self._searches):
            met = live.reachable({s for root in roots for s in root.states})
            if set(parts) <= set(roots) and allowed.issuperset(met):
                return findings.proofs(list(map(roots.index, parts)))
        return None
