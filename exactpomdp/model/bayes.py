"""Bayes' rule on a model's own tables, whose entries may be symbolic.

    Pr(o | b, a) = sum over s, s' of b(s) T(s' | s, a) O(o | s', a)
    b'(s')       = O(o | s', a) sum over s of b(s) T(s' | s, a) / Pr(o | b, a)

Solvers use `Dynamics.branches` instead, which does the same in integers.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from exactpomdp.errors import InputError
from exactpomdp.model.names import Names
from exactpomdp.model.tables import TableReader
from exactpomdp.rational import Row, brief, is_symbolic, literal, pretty
from exactpomdp.rational.symbols import mass, normal, sum_of_products, worth

BELIEF_TOLERANCE = Fraction(1, 10**9)


def read_belief(given: Any, states: Names) -> Row:
    """A list, a dict by name, or one state's name. Floats are taken exactly, and a sum near 1 is normalised."""
    if isinstance(given, str):
        given = {given: 1}
    row = [(s, worth(p)) for s, p in TableReader(literal).row(given, states, "the belief")]
    for s, p in row:
        if not is_symbolic(p) and p < 0:
            raise InputError(f"the belief gives state {states[s]} the negative probability {brief(p)}")
    total = mass(row)
    if is_symbolic(total) or abs(total - 1) > BELIEF_TOLERANCE:
        raise InputError(f"the belief sums to {pretty(total)}, not 1; fractions such as 1/3 may be written")
    return tuple((s, p / total) for s, p in row)


def predict(belief: Row, transition: Sequence[Row]) -> Row:
    """The distribution of the next state, before any observation."""
    terms: dict[int, list[tuple[Fraction, Fraction]]] = {}
    for s, weight in belief:
        for t, p in transition[s]:
            terms.setdefault(t, []).append((weight, p))
    return tuple((t, sum_of_products(terms[t])) for t in sorted(terms))


def split(predicted: Row, sensor: Sequence[Row]) -> dict[int, Row]:
    """For each observation that can occur: the next belief, times that observation's probability."""
    branches: dict[int, list[tuple[int, Fraction]]] = {}
    for t, p in predicted:
        if p != 0:
            for o, q in sensor[t]:
                branches.setdefault(o, []).append((t, p * q))
    return {o: tuple(branches[o]) for o in sorted(branches)}


def conditioned(branch: Row) -> Row:
    total = mass(branch)
    return tuple((t, normal(p / total)) for t, p in branch)
