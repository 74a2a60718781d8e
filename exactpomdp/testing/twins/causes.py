"""How a table differs from its twin, where that is plain. A cause is named only if it explains every entry."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from exactpomdp import clock
from exactpomdp.errors import InputError, LimitError
from exactpomdp.model.names import listing
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import ONE, Vector, approximate, is_infinite
from exactpomdp.testing.twins.allowance import Allowance
from exactpomdp.testing.twins.reading import Given
from exactpomdp.testing.twins.report import TITLES
from exactpomdp.verification.options import Options
from exactpomdp.verification.report import Cause

_Twins = Mapping[str, Callable[..., tuple[Vector, ...]]]
_NEARLY = Fraction(1, 10**4)  # of each entry, or of the smallest reward


class Comparison(NamedTuple):
    """`given` has labels, and `exact` has one vector for each action."""

    model: POMDP
    given: Given
    exact: Sequence[Vector]
    allowance: Allowance

    def entries(self) -> Iterator[tuple[int, int, Fraction, Fraction]]:
        """An action, a state that offers it, the given entry and the exact one."""
        for a, vector in zip(self.given.labels or (), self.given.vectors):
            for s, entry in enumerate(vector):
                if a in self.model.offers(s):
                    yield a, s, entry, self.exact[a][s]

    def fits(self, table: Sequence[Sequence[Fraction]]) -> bool:
        """Whether the output is this table."""
        has_every_label = set(self.given.labels or ()) == set(range(len(table)))
        return has_every_label and all(self.allowance.accepts(x, table[a][s]) for a, s, x, _ in self.entries())


def likely_causes(
    comparison: Comparison, twins: _Twins, algorithm: str, horizon: int | None, options: Options
) -> tuple[Cause, ...]:
    if comparison.fits(comparison.exact):  # the fault is not in the table's entries
        return ()
    causes = list(_rearrangements(comparison))
    if not causes:
        with suppress(LimitError), clock.time_limit(options.cause_time):
            for cause in _other_problems(comparison, twins, algorithm, horizon, options):
                causes.append(cause)
    if not causes and (imprecision := _imprecision(comparison, horizon)):
        return (imprecision,)  # though such an error is often a constant too
    # Another horizon can also amount to a constant, and then says more.
    return (*causes, *_offset(comparison, horizon))


def _matching(rows: Sequence[Vector], exact: Sequence[Vector], allowance: Allowance) -> list[int] | None:
    """For each row, a different exact one that it equals."""
    if len(rows) != len(exact):
        return None
    order: list[int] = []
    for k, row in enumerate(rows):
        unused = (i for i in (k, *range(len(exact))) if i not in order)
        match = next((i for i in unused if all(map(allowance.accepts, row, exact[i]))), None)
        if match is None:
            return None
        order.append(match)
    return order


def _rearrangements(comparison: Comparison) -> Iterator[Cause]:
    model, given, exact, allowance = comparison
    labels = given.labels or []
    rows = [vector for _, vector in sorted(zip(labels, given.vectors))]
    if sorted(labels) == list(range(1, len(exact) + 1)) and _matching(rows, exact, allowance):
        yield Cause("wrong-action", "the vectors are right, but their labels count from 1")
    elif order := _matching(given.vectors, exact, allowance):
        names = (*model.actions, str(len(exact)))
        moves = [f"{model.actions[a]} is labelled {names[label]}" for a, label in zip(order, labels) if a != label]
        yield Cause("wrong-action", f"the vectors are right, but not their labels: {listing(moves)}")
    elif sorted(labels) == list(range(len(exact))):
        if order := _matching(list(zip(*rows)), list(zip(*exact)), allowance):
            yield Cause("state-order", f"the states are in the order {listing([model.states[s] for s in order])}")
        if len(exact) == len(model.states) and comparison.fits(list(zip(*exact))):
            yield Cause("transposed-table", "the table is indexed [s][a], and must be [a][s]")
    if comparison.fits([[-x for x in vector] for vector in exact]):
        yield Cause("cost-sign", 'every sign is flipped: for costs, pass values="cost" or --values cost')


def _other_problems(
    comparison: Comparison, twins: _Twins, algorithm: str, horizon: int | None, options: Options
) -> Iterator[Cause]:
    def is_result_of(name: str, steps: int | None) -> bool:
        terminal = None if steps is None else options.terminal
        try:
            return comparison.fits(twins[name](comparison.model, horizon=steps, terminal=terminal))
        except InputError:  # the model gives that horizon no answer
            return False

    for name in twins:
        if name != algorithm and is_result_of(name, horizon):
            yield Cause("algorithm", f"the output equals {TITLES[name]}")
    for steps in () if horizon is None else (horizon - 1, horizon + 1, None):
        if steps != 0 and is_result_of(algorithm, steps):
            other = "the infinite horizon" if steps is None else f"horizon {steps}"
            yield Cause("horizon", f"the output is right for {other}")


def _imprecision(comparison: Comparison, horizon: int | None) -> Cause | None:
    """Six printed digits, or sweeps that stop at a change of 1e-6, leave an error that is just over the tolerance."""
    floor = _NEARLY * (comparison.model.specification.rewards.smallest_size or ONE)
    if not comparison._replace(allowance=Allowance(_NEARLY, floor, comparison.allowance.digits)).fits(comparison.exact):
        return None
    error = max(abs(given - exact) for _, _, given, exact in comparison.entries() if not is_infinite(exact))
    advice = f"{'iterate further, ' if horizon is None else ''}keep more digits, or give that as the tolerance"
    return Cause("precision", f"no entry is off by more than {approximate(error, 2, 'ROUND_UP')}: {advice}")


def _offset(comparison: Comparison, horizon: int | None) -> Iterator[Cause]:
    pairs = [(given, exact) for _, _, given, exact in comparison.entries() if not is_infinite(exact)]
    if len(pairs) < 2 or any(is_infinite(given) for given, _ in pairs):
        return
    given, exact = min(pairs, key=lambda pair: abs(pair[1]))  # where rounding is least
    offset = given - exact
    # The offset is taken off the output, since adding a large one to the twin would widen the tolerance.
    lowered = [tuple(x if is_infinite(x) else x - offset for x in vector) for vector in comparison.given.vectors]
    if comparison._replace(given=comparison.given._replace(vectors=lowered)).fits(comparison.exact):
        message = f"every entry is too {'low' if offset < 0 else 'high'} by {approximate(abs(offset), 6)}"
        yield Cause("offset", message + (", as if the iteration had stopped early" if horizon is None else ""))
