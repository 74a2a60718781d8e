"""The best total reward of a finite MDP without a discount, exactly.

    V(i) = max over the choices of i of (reward + sum over j of m_ij V(j))

A loop gives that equation many solutions. The right one belongs to the best policy that surely ends, where staying for
ever on steps with no reward counts as an end, unless the run must arrive. Policy iteration begins with such a policy
and changes a choice only for a strictly better one, which keeps that true. Infinite values are found first, from the
graph alone. The rewards must have one sign, or else every policy must end.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from exactpomdp.clock import checkpoint, timely
from exactpomdp.model import loops
from exactpomdp.policy import lifting
from exactpomdp.policy.linear import System
from exactpomdp.rational import INFINITY, ZERO

_REST = -1  # the key of a choice that stands for staying for ever
_MOST_FLOAT_STEPS = 50
_NOISE = 1e-13  # of a value


class Choice(NamedTuple):
    reward: Fraction
    moves: dict[int, Fraction]
    can_end: bool

    def value(self, values: Sequence[Fraction]) -> Fraction:
        return sum((share * values[j] for j, share in self.moves.items()), self.reward)


Choices: TypeAlias = Sequence[Mapping[int, Choice]]  # by item, and then by a key such as an action


class Optimum(NamedTuple):
    """`picks` is a best policy. It lacks the items that are worth minus infinity."""

    values: list[Fraction]
    picks: dict[int, int]


def ending(reward: Fraction) -> Choice:
    return Choice(reward, {}, can_end=True)


def _options(choices: Choices, may_end: bool = True) -> dict[int, dict[int, dict[int, Fraction]]]:
    options = {}
    for i, own in enumerate(timely(choices)):
        options[i] = {key: choice.moves for key, choice in own.items() if may_end or not choice.can_end}
    return options


def resting(choices: Choices) -> dict[int, int]:
    """The items from which a run can go on for ever with no reward, each with a choice that does."""
    free = {}
    for i, own in _options(choices, may_end=False).items():
        free[i] = {key: moves for key, moves in own.items() if choices[i][key].reward == 0}
    return loops.staying(free)


def optimum(choices: Choices, must_arrive: bool, guess: Mapping[int, int] | None = None) -> Optimum:
    """`guess` is a policy to begin with. It changes only the time that is taken."""
    earning = loops.surely(_options(choices, may_end=False), lambda i, key: choices[i][key].reward > 0)
    endless = loops.approaching(_options(choices), earning) if earning else {}
    rests = {} if must_arrive else resting(choices)
    finite: list[Mapping[int, Choice]] = []
    for i, own in enumerate(choices):
        finite.append({} if i in endless else {**own, _REST: ending(ZERO)} if i in rests else own)

    def can_end(i: int, key: int) -> bool:
        return finite[i][key].can_end

    picks = loops.surely(_options(finite), can_end)
    if guess:
        guessed = {i: {key: finite[i][key].moves} for i, key in guess.items() if key in finite[i]}
        picks |= loops.surely(guessed, can_end)
    values = _improve(finite, picks)

    for i in range(len(choices)):
        if i not in picks:
            values[i] = INFINITY if i in endless else -INFINITY
        elif picks[i] == _REST:
            picks[i] = rests[i]
    return Optimum(values, picks | endless)


def _system(choices: Choices, picks: Mapping[int, int]) -> System[Fraction]:
    chosen = [choices[i][picks[i]] if i in picks else ending(ZERO) for i in range(len(choices))]
    return System([choice.reward for choice in chosen], [choice.moves for choice in chosen])


def _improve(choices: Choices, picks: dict[int, int]) -> list[Fraction]:
    """Change the picks until they are optimal, and return their values. An item that has none is never entered."""
    rivals = {}
    for i in timely(picks):
        rivals[i] = {key: choice for key, choice in choices[i].items() if choice.moves.keys() <= picks.keys()}
    if any(len(own) > 1 for own in rivals.values()):
        with suppress(OverflowError):
            _improve_in_floats(choices, rivals, picks)
    while True:
        values, has_changed = lifting.solve(_system(choices, picks)), False
        for i, own in rivals.items():
            checkpoint()
            best, current = values[i], picks[i]
            for key, choice in own.items():
                if key != current and (value := choice.value(values)) > best:
                    best, picks[i], has_changed = value, key, True
        if not has_changed:
            return values


def _improve_in_floats(choices: Choices, rivals: Mapping[int, Mapping[int, Choice]], picks: dict[int, int]) -> None:
    """Where each exact step would be slow, floats take the first ones. The picks still surely end."""
    for _ in range(_MOST_FLOAT_STEPS):
        system = _system(choices, picks)
        solver = lifting.float_solver(system)
        if solver is None:
            return
        values, better = solver(list(map(float, system.constants))).tolist(), {}
        for i, own in timely(rivals.items()):
            best, better[i] = values[i] + _NOISE * abs(values[i]), picks[i]
            for key, choice in own.items():
                value = float(choice.reward) + sum(float(m) * values[j] for j, m in choice.moves.items())
                if value > best:
                    best, better[i] = value, key
        options = {i: {key: choices[i][key].moves} for i, key in better.items()}
        if better == picks or len(loops.surely(options, lambda i, key: choices[i][key].can_end)) < len(picks):
            return
        picks.update(better)
