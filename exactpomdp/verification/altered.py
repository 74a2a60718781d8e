"""The problems that faulty solvers really solve. They need not be valid POMDPs."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any

from exactpomdp.clock import checkpoint
from exactpomdp.model.pomdp import POMDP
from exactpomdp.model.sparse import IntRow, Row, Table, integer_table
from exactpomdp.rational import ONE, ZERO, Vector, mass


class Altered(POMDP):
    """A model with other rewards, discount or weights `joint[a][o][s]`, none of them validated."""

    def __init__(self, model: POMDP, *, joint: Sequence[Table] | None = None, **changes: Any) -> None:
        kept = "states", "actions", "observations", "discount", "start", "r", "values", "parameters", "adjustments"
        joint = joint or model.joint
        flow = tuple(tuple(map(_merged, zip(*table))) for table in joint)
        vars(self).update({name: getattr(model, name) for name in kept}, joint=joint, flow=flow, **changes)

    def integer_joint(self) -> tuple[Sequence[Sequence[Sequence[IntRow]]], int]:
        rows, scale = integer_table(tuple(matrix for table in self.joint for matrix in table))
        width = len(self.observations)
        return [rows[i : i + width] for i in range(0, len(rows), width)], scale


def _merged(rows: Sequence[Row]) -> Row:
    total: dict[int, Fraction] = {}
    for t, p in (entry for row in rows for entry in row):
        total[t] = total.get(t, ZERO) + p
    return tuple(sorted(total.items()))


def _joint(model: POMDP, row: Callable[[int, int, int], Row]) -> tuple[Table, ...]:
    def matrix(a: int, o: int) -> tuple[Row, ...]:
        checkpoint()
        return tuple(tuple((t, p) for t, p in row(a, o, s) if p) for s in range(len(model.states)))

    return tuple(tuple(matrix(a, o) for o in range(len(model.observations))) for a in range(len(model.actions)))


def _transposed(rows: Sequence[Row]) -> tuple[Row, ...]:
    columns: list[list[tuple[int, Fraction]]] = [[] for _ in rows]
    for s, row in enumerate(rows):
        for t, p in row:
            columns[t].append((s, p))
    return tuple(map(tuple, columns))


def alterations(model: POMDP) -> Iterator[tuple[str, str, POMDP]]:
    """Each kind of fault that changes the model: its name, what it means, and the problem that results."""
    rows, sensor, size = model.transition_rows, model.O, len(model.states)
    width, rules = len(model.observations), model.specification.rewards

    def rewards(weights: Table) -> tuple[Vector, ...]:
        return rules.expected(weights, model.observation_rows)

    flipped = tuple(map(_transposed, rows))
    joint = _joint(model, lambda a, o, s: tuple((t, p * sensor[a][t][o]) for t, p in flipped[a][s]))
    for r in dict.fromkeys([model.r, rewards(flipped)]):
        yield "transposed-transition", "T is read as T[s'][s]", Altered(model, joint=joint, r=r)

    def misread(a: int, t: int, o: int) -> Fraction:
        line, column = divmod(o * size + t, width)  # the same memory, indexed [o][s']
        return sensor[a][line][column]

    changes: list[tuple[str, str, Callable[[int, int, int], Row]]] = [
        (
            "transposed-observation",
            "O is read as O[o][s']",
            lambda a, o, s: tuple((t, p * misread(a, t, o)) for t, p in rows[a][s]),
        ),
        (
            "observation-state",
            "O is conditioned on the state left, s, and not on the state arrived in, s'",
            lambda a, o, s: tuple((t, p * sensor[a][s][o]) for t, p in rows[a][s]),
        ),
        (
            "continuation-state",
            "the continuation's value is read at s and not at s'",
            lambda a, o, s: ((s, mass(model.joint[a][o][s])),),
        ),
        ("observation-weights", "the factor O(o | s') is left out of the backup", lambda a, o, s: rows[a][s]),
    ]
    for kind, message, row in changes:
        yield kind, message, Altered(model, joint=_joint(model, row))

    negated = tuple(tuple(-x for x in r) for r in model.r)
    what = "the costs are maximised" if model.values == "cost" else "the rewards are treated as costs"
    yield "cost-sign", what, Altered(model, r=negated)
    everywhere = tuple((t, ONE) for t in range(size))
    for weights in (
        tuple((everywhere,) * size for _ in rows),
        tuple(tuple(tuple((t, ONE) for t, _ in row) for row in matrix) for matrix in rows),
    ):
        yield "reward-weights", "R(s, a, s') is summed without its probabilities", Altered(model, r=rewards(weights))
