"""One time limit, shared among the phases of `verify` so that none starves another.

Each phase may use its share of the time that is left. What it does not use passes on to the later ones.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from exactpomdp import clock


class Phase(NamedTuple):
    name: str
    share: float
    # Seconds that it gets even when the time is up, since there would be no report without it.
    grace: float = 0.0


PROBING = Phase("choosing beliefs and asking for answers", share=12, grace=clock.GRACE_SECONDS)
SETTLING = Phase("finding the optimum", share=8)
GREEDY = Phase("evaluating the greedy policy", share=4)
CAUSES = Phase("looking for likely causes", share=1)

JUDGING = "comparing the output with the optimum"
REFERENCE_SHARE = 0.75  # of the exact solver's turn. The rest is for judging.


class Budget:
    def __init__(self, phases: Sequence[Phase]) -> None:
        self._waiting = list(phases)

    @contextmanager
    def spend_on(self, phase: Phase) -> Iterator[None]:
        portion = phase.share / sum(waiting.share for waiting in self._waiting)
        self._waiting.remove(phase)
        with clock.time_limit(clock.remaining() * portion), clock.grace(phase.grace):
            yield
