"""The search for both bounds on a total, with a proof now and then.

Infinite values are looked for first, in the supports. Then the floats close in. Once they meet, the belief graph is
solved exactly, which can prove the value optimal.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from math import inf

from exactpomdp import clock
from exactpomdp.errors import LimitError
from exactpomdp.model.belief import Belief
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import ZERO
from exactpomdp.solvers.point_based.loading import Hint
from exactpomdp.solvers.undiscounted import hints
from exactpomdp.solvers.undiscounted.beliefs import BeliefGraph
from exactpomdp.solvers.undiscounted.findings import Findings
from exactpomdp.solvers.undiscounted.growth import Growth
from exactpomdp.solvers.undiscounted.guides import Guides, Listed, blind
from exactpomdp.solvers.undiscounted.infinities import Qualities, endless_policy
from exactpomdp.solvers.undiscounted.points import Root
from exactpomdp.solvers.undiscounted.proving import Prover
from exactpomdp.solvers.undiscounted.tables import Tables
from exactpomdp.solvers.undiscounted.upper import UpperSearch
from exactpomdp.values.total_proofs import LostBelief

_FEW_BELIEFS = 2000
_FIRST_PROOF = 2.0  # seconds that it may take even after the time limit
# Measured on one ordinary core: the seconds to prove a byte of the belief graph, and an entry of a sampled policy.
_BY_BYTE, _BY_ENTRY = 2e-8, 9e-6
_USUAL_OUTCOMES = 5  # of a step, in the models that were measured
_WRITING = 0.5  # of the time to prove
_LEAP = 0.7  # of the width


class Search:
    """Bounds at some beliefs, at which nothing more is seen before acting. The total must be defined from them.

    With `will_write`, time is left over for writing a certificate.
    """

    def __init__(
        self,
        model: POMDP,
        beliefs: Sequence[Belief],
        will_write: bool = False,
        executor: Executor | None = None,
        announce: Callable[[str], None] | None = None,
    ) -> None:
        self._model, self._will_write, self._executor, self._announce = model, will_write, executor, announce
        self._parts = [model.live.live_part(belief) for belief in beliefs]
        self._first_findings = Findings.unknown(model.live, beliefs)
        self._prover: Prover | None = None
        self._slowness = 1.0  # of this machine and model
        self._counts_when_exact = 0, 0  # of beliefs and points, when the graph was last solved exactly

    @property
    def findings(self) -> Findings:
        """Always proved, whenever the search is stopped."""
        return self._first_findings if self._prover is None else self._prover.findings

    def rounds(self, hint: Hint, gap: Fraction = ZERO) -> Iterator[Findings]:
        """Ever closer bounds, until they meet, or nothing is left to try, or the time limit is near.

        A proof is tried as soon as the width seems to be below `gap`.
        """
        began = time.monotonic()
        with suppress(LimitError), clock.grace(_FIRST_PROOF):
            self._begin(hint)
            if self._prover is not None:
                self._prove(self._prover, was_exact=hint.totals.bounds().is_exact)
        yield self.findings
        while self._prover is not None and not self.findings.are_exact and not self._growth.is_finished:
            if clock.remaining() <= 1.2 * self._reserve:
                return
            self._grow(seconds=2 * (time.monotonic() - began), gap=gap)
            with suppress(LimitError), clock.time_limit(max(clock.remaining() - self._seconds_to_write, 0)):
                self._prove(self._prover)
            yield self.findings

    def _begin(self, hint: Hint) -> None:
        live, supports = self._model.live, [part.states for part in self._parts if part]
        qualities = Qualities(live, supports)
        graph = BeliefGraph(live, qualities.lost)
        self._first_findings = findings = replace(self.findings, lost=qualities.lost, infinite={})
        roots: list[Root | None] = [None] * len(self._parts)
        for i, part in enumerate(self._parts):
            if part and (k := graph.lost_set(part.states)) is not None:
                findings.infinite[i] = LostBelief(qualities.lost, k)
            elif part and (endless := endless_policy(live, qualities.earning, part.states)):
                findings.infinite[i] = endless
            elif part:
                roots[i] = Root(part, graph.find(part))
        numbers = [root.number for root in roots if root]
        if not numbers:
            return

        graph.add_corners(qualities.states)
        for j in numbers:
            graph.expand(j)
        reachable = set(qualities.states)
        faces = [tuple(s for s in face if s in reachable) for face in self._model.faces]
        guides, fallback = Guides([blind(live, faces, supports)]), None
        if qualities.arriving.entries:
            entries = {states: [n] for states, n in qualities.arriving.entries.items()}
            fallback = Listed(live, qualities.arriving.steps, entries)
            guides.add(fallback)
        with suppress(LimitError), clock.time_limit(clock.remaining() / 2):
            hints.take(hint, graph, guides, self._parts)
        upper = UpperSearch(Tables(graph, qualities.unbounded), numbers, qualities.only_gains, guides.values)
        self._growth = Growth(upper, guides, hint.sheets, self._executor, self._announce)
        self._prover = Prover(findings, roots, upper, guides, fallback)

    @property
    def _seconds_to_prove(self) -> float:
        for_graph = _BY_BYTE * self._growth.upper.graph.size
        for_policy = _BY_ENTRY * self._branching * self._growth.sampled_entries
        return self._slowness * (for_graph + for_policy)

    @cached_property
    def _branching(self) -> float:
        """A policy's proof follows every outcome of every entry, so noisy sensors make it slower by this factor."""
        live = self._model.live
        counts = [len(live.dynamics.outcomes[a][s]) for s in live.states for a in live.offers[s]]
        return max(sum(counts) / len(counts) / _USUAL_OUTCOMES, 1.0)

    @property
    def _seconds_to_write(self) -> float:
        return _WRITING * self._seconds_to_prove if self._will_write else 0.0

    @property
    def _reserve(self) -> float:
        return 0.2 + 1.4 * self._seconds_to_prove + self._seconds_to_write

    def _grow(self, seconds: float, gap: Fraction) -> None:
        """For about so long, or to the end if that is not much longer, or until a proof is likely to be the last.

        The proof at the end may run out of time. So a leap by the sampled policy is not left to wait for that one.
        """
        growth = self._growth
        deadline = inf if clock.remaining() < 3 * seconds else time.monotonic() + seconds
        goal = float(min(gap / growth.upper.graph.reward_unit, Fraction(2**100)))
        had_met, first_width = growth.has_met, growth.width
        try:
            while not growth.is_finished:
                with clock.time_limit(max(clock.remaining() - self._reserve, 0)):
                    growth.step()
                has_just_met = growth.has_met and not had_met
                has_come_close = growth.width <= 0.99 * goal and goal < first_width
                has_leapt = deadline == inf and growth.sampled_entries > 0 and growth.width < _LEAP * first_width
                if has_just_met or has_come_close or has_leapt or time.monotonic() > deadline:
                    return
        except LimitError:
            return

    def _prove(self, prover: Prover, was_exact: bool = False) -> None:
        """`was_exact` says that the graph is that of an earlier run whose bounds met."""
        growth, graph, began = self._growth, self._growth.upper.graph, time.monotonic()
        is_proved = True
        if not (growth.has_met and self.findings.are_close):
            expected = self._seconds_to_prove
            is_proved = prover.by_rounding()
            taken = time.monotonic() - began
            if expected > 0.3 or taken > 1:  # shorter proofs are mostly overhead
                self._slowness = max(self._slowness * taken / max(expected, 0.3), 0.7)

        beliefs_before, points_before = self._counts_when_exact
        is_worth_trying = was_exact or growth.has_met or (not is_proved and len(graph.beliefs) <= _FEW_BELIEFS)
        is_promising = is_worth_trying and len(graph.beliefs) > 2 * beliefs_before
        # The last expansions of a finite graph add points, but no beliefs.
        is_last = growth.is_graph_finished and len(graph.points) > points_before
        if not self.findings.are_exact and (is_promising or (is_last and growth.upper.is_closed)):
            self._counts_when_exact = len(graph.beliefs), len(graph.points)
            with clock.time_limit(inf if growth.upper.is_closed else 5 + 3 * growth.graph_seconds):
                prover.exactly()
