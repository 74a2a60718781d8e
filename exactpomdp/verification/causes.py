"""The hunt for likely causes. A fault is named only if committing it reproduces the output.

"Reproduces" means that the output passes against the altered problem, as a claim of equality.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import islice, pairwise, permutations
from operator import add, sub
from typing import Any

from exactpomdp import clock
from exactpomdp.errors import LimitError
from exactpomdp.geometry import Geometry
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import IntVector, Vector, brief, integers
from exactpomdp.solvers import incremental
from exactpomdp.solvers.backup import Dynamics
from exactpomdp.solvers.dispatch import iterate
from exactpomdp.solvers.stage import Stage, read_terminal
from exactpomdp.verification.altered import Altered, alterations
from exactpomdp.verification.outputs import Output, Terms, Vectors
from exactpomdp.verification.reference import Reference, bracket, compute, corners, from_stages
from exactpomdp.verification.report import Cause

MAX_ORDERS = 720
MAX_EARLY_STOP = 200
_DISCOUNTS = [Fraction(k, 1000) for k in (1000, 999, 990, 950, 900, 800, 750, 500, 250, 0)]


class _RuledOut(Exception):
    """Bounds already show that an altered problem does not fit."""


@dataclass
class Hunt:
    output: Output
    reference: Reference
    terms: Terms
    terminal: Any

    def __post_init__(self) -> None:
        self.model, self.horizon = self.reference.model, self.reference.horizon
        self.missing: tuple[Vector, ...] = ()
        self.is_complete = True
        self.corners = corners(len(self.model.states))
        self.may_fall_short = self.terms.claim == "lower" and self.terms.gap is None
        if self.terms.gap is None:
            self.terms = replace(self.terms, claim="equal")

    def fits(self, reference: Reference, output: Output | None = None) -> bool:
        clock.checkpoint()
        output = output or self.output
        if not output.is_telling(reference):
            return False
        given = output.known_value(self.model.start)
        if given is not None and not (isinstance(output, Vectors) and output.digits):  # most candidates fail here
            lower, upper = reference.band.at(self.model.start)
            room = self.terms.allowed(reference).upper * sum(self.model.start) + (self.terms.gap or 0)
            if not lower - room <= given <= upper + room:
                return False
        verdict = output.judge(reference, self.terms).verdict
        self.is_complete &= verdict != "undecided"
        return verdict == "pass"

    def solved(self, model: POMDP, horizon: int | None, screen: bool = False) -> Reference | None:
        """None if there is no answer, or if `screen` finds that cheap bounds already rule the model out."""
        if horizon is None and model.contraction >= 1:
            return None

        def settles(reference: Reference) -> bool:
            verdict = self.output.judge(reference, self.terms).verdict
            if screen and verdict == "fail":
                raise _RuledOut
            return verdict != "undecided"

        try:
            if horizon and screen:
                settles(bracket(model, self.first_stage(), horizon, horizon))
            return compute(model, horizon, self.terminal, settles)
        except _RuledOut:
            return None

    def altered(self, model: POMDP, message: str) -> str | None:
        if (model.joint, model.r, model.discount) == (self.model.joint, self.model.r, self.model.discount):
            return None
        reference = self.solved(model, self.horizon, screen=True)
        return message if reference and self.fits(reference) else None

    def first_stage(self) -> Stage:
        return Stage.of(read_terminal(self.model, self.terminal), Geometry())

    def wrong_horizon(self) -> str | None:
        stages = list(self.reference.stages) or [self.first_stage()]
        for h in range(len(stages) - 2, -1, -1):
            if self.fits(from_stages(self.model, stages[: h + 1])):
                return f"the output is the answer for horizon {h}"
        last = MAX_EARLY_STOP if self.horizon is None else self.horizon + 1
        for stage in islice(iterate(self.model, stages[-1], "incremental", Geometry()), last + 1 - len(stages)):
            stages.append(stage)
            if self.fits(from_stages(self.model, stages)):
                return f"the output is the answer for horizon {len(stages) - 1}"
        return None

    def run_to_convergence(self) -> str | None:
        reference = None if self.horizon is None else self.solved(self.model, None, screen=True)
        return "the output is the infinite-horizon answer" if reference and self.fits(reference) else None

    def compounded_discount(self) -> str | None:
        if (self.horizon or 0) < 3 or self.model.discount in (0, 1):
            return None
        stages = [self.first_stage()]
        for power in range(self.horizon or 0, 0, -1):
            dynamics = Dynamics(Altered(self.model, discount=self.model.discount**power))
            stages.append(incremental.backup(dynamics, stages[-1], Geometry()))
        return "the discount is compounded: 1, g, g^3, g^6" if self.fits(from_stages(self.model, stages)) else None

    def other_discount(self) -> str | None:
        """Try the usual values, then bisect between them on the value at some belief."""
        points = [b for b in (self.model.start, *self.corners) if self.output.known_value(b) is not None]
        misses: dict[Fraction, list[Fraction]] = {}

        def attempt(discount: Fraction) -> str | None:
            reference = self.solved(Altered(self.model, discount=discount), self.horizon)
            if reference is None:
                return None
            misses[discount] = [reference.band.at(b).lower - (self.output.known_value(b) or 0) for b in points]
            if discount == self.model.discount or not self.fits(reference):
                return None
            return "the discount is left out" if discount == 1 else f"the discount used is {brief(discount)}"

        for discount in _DISCOUNTS:
            if found := attempt(discount):
                return found
        for low, high in pairwise(sorted(misses)):
            k = next((k for k in range(len(points)) if misses[low][k] * misses[high][k] < 0), None)
            while k is not None:
                # Only simple values: a finely fitted discount could mimic an unrelated small error.
                middle = ((low + high) / 2).limit_denominator(100)
                if not low < middle < high:
                    middle = Fraction(round((low + high) * 500), 1000)
                if not low < middle < high:
                    break
                if found := attempt(middle):
                    return found
                low, high = (low, middle) if misses[low][k] * misses[middle][k] < 0 else (middle, high)
        return None

    def flipped_sign(self) -> str | None:
        output = self.output.negated()
        return "the output holds costs: its sign is flipped" if output and self.fits(self.reference, output) else None

    def state_order(self) -> str | None:
        names, room = self.model.states, self.terms.allowed(self.reference).upper
        theirs, ours = list(map(self.output.known_value, self.corners)), list(map(self.reference.band.at, self.corners))
        free = self.terms.gap is not None or None in theirs

        def orders(order: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
            """The permutations that match the values at the corners."""
            clock.checkpoint()
            if len(order) == len(names):
                yield order
                return
            lower, upper = ours[len(order)]
            for s, value in enumerate(theirs):
                if s not in order and (free or lower - room <= (value or 0) <= upper + room):
                    yield from orders((*order, s))

        for order in islice(orders(()), MAX_ORDERS if len(names) <= 200 else 0):
            output = self.output.with_states(order)
            if output is None:
                return None
            if order != tuple(range(len(names))) and self.fits(self.reference, output):
                return "the output lists the states as " + ", ".join(name for _, name in sorted(zip(order, names)))
        return None

    def wrong_action(self) -> str | None:
        count = len(self.model.actions)
        if isinstance(self.output, Vectors):
            if self.output.actions is None or not self.fits(self.reference, replace(self.output, actions=None)):
                return None
            lowered = self.output.with_actions([count, *range(count)])
            shifted = lowered is not None and self.fits(self.reference, lowered)
            return "the vectors are right, but " + ("their actions count from 1" if shifted else "not their actions")
        for order in islice(permutations(range(count)), 1, MAX_ORDERS):
            output = self.output.with_actions(order)
            if output is None:
                return None
            if self.fits(self.reference, output):
                return "the output lists the actions as " + ", ".join(self.model.actions[a] for a in order)
        return None

    def missing_vectors(self) -> str | None:
        output, reference = self.output, self.reference
        if (
            self.may_fall_short
            or not isinstance(output, Vectors)
            or not reference.is_exact
            or reference.following is None
        ):
            return None
        dynamics, room = Dynamics(self.model), self.terms.allowed(reference).upper
        unit = Fraction(1, dynamics.scale * reference.following.denominator)
        exact = reference.band.lower
        (*rows, (step, slack)), _ = integers([*exact, *output.vectors, (unit, room)])
        useful, present = rows[: len(exact)], rows[len(exact) :]
        absent = Geometry().exceeding([tuple(x - slack for x in row) for row in useful], present)
        options = [
            [[dynamics.reward(a, reference.following)], *(set(p(reference.following.numerators)) for p in projections)]
            for a, projections in enumerate(dynamics.projections)
        ]
        backups = [_Sums([[tuple(x * step for x in v) for v in part] for part in parts]) for parts in options]
        for vector in present if absent else ():
            is_useful = any(max(map(abs, map(sub, vector, row))) <= slack for row in useful)
            if not is_useful and not any(sums.reach(vector, slack) for sums in backups):
                return None
        self.missing = tuple(exact[i] for i in absent)
        message = f"every vector is a true backup, but the output lacks {len(absent)} of the {len(exact)} exact ones"
        return message if absent else None

    def suspects(self) -> Iterator[tuple[str, Callable[[], str | None]]]:
        """Cheap tests come first, in case time runs out."""
        yield "wrong-action", self.wrong_action
        yield "missing-vectors", self.missing_vectors
        yield "cost-sign", self.flipped_sign
        yield "state-order", self.state_order
        yield "discount", self.compounded_discount
        for kind, message, model in alterations(self.model):
            yield kind, partial(self.altered, model, message)
        yield "horizon", self.wrong_horizon
        yield "discount", self.other_discount
        yield "horizon", self.run_to_convergence

    def run(self, seconds: float) -> tuple[Cause, ...]:
        found: dict[str, str] = {}
        finished = False
        with suppress(LimitError), clock.time_limit(seconds):
            for kind, test in self.suspects():
                try:
                    with clock.time_limit(clock.remaining() / 3):
                        if kind not in found and (message := test()):
                            found[kind] = message
                except LimitError:
                    self.is_complete = False
            finished = True
        self.is_complete &= finished
        return tuple(Cause(*cause) for cause in found.items())


class _Sums:
    """The sums of one vector from each set, searched with interval bounds on what the later sets can add."""

    def __init__(self, sets: Sequence[Sequence[IntVector]]) -> None:
        self.sets = sorted(sets, key=len)
        zero = (0,) * len(sets[0][0])
        self.rest: list[tuple[IntVector, IntVector]] = [(zero, zero)]
        for vectors in reversed(self.sets[1:]):
            low, high = self.rest[0]
            columns = list(zip(*vectors))
            self.rest.insert(0, (tuple(map(add, low, map(min, columns))), tuple(map(add, high, map(max, columns)))))

    def reach(self, target: IntVector, slack: int) -> bool:
        stack = [(0, target)]
        while stack:
            clock.checkpoint()
            k, wanted = stack.pop()
            if k == len(self.sets):
                return True
            for vector in self.sets[k]:
                left = tuple(map(sub, wanted, vector))
                if all(low - slack <= x <= high + slack for x, low, high in zip(left, *self.rest[k])):
                    stack.append((k + 1, left))
        return False
