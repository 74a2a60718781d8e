"""The best total reward of a finite MDP without a discount, exactly.

    V(i) = max over the choices of i of (reward + sum over j of m_ij V(j))

A loop gives that equation many solutions. The right one belongs to the best policy that surely ends, where staying for
ever on steps with no reward counts as an end, unless the run must arrive. Policy iteration begins with such a policy
and changes a choice only for a strictly better one, which keeps that true. Infinite values are found first, from the
graph alone. The rewards must have one sign, or else every policy must end.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from exactpomdp.clock import timely
from exactpomdp.model import loops
from exactpomdp.policy.linear import System
from exactpomdp.rational import INFINITY, ZERO

_REST = -1  # the key of a choice that stands for staying for ever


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


def _improve(choices: Choices, picks: dict[int, int]) -> list[Fraction]:
    """Change the picks until they are optimal, and return their values. An item that has none is never entered."""
    rivals = {}
    for i in timely(picks):
        rivals[i] = [(key, choice) for key, choice in choices[i].items() if choice.moves.keys() <= picks.keys()]
    while True:
        chosen = [choices[i][picks[i]] if i in picks else ending(ZERO) for i in range(len(choices))]
        values = System([choice.reward for choice in chosen], [choice.moves for choice in chosen]).solve()
        has_changed = False
        for i, own in timely(rivals.items()):
            best, current = values[i], picks[i]
            for key, choice in own:
                if key != current and (value := choice.value(values)) > best:
                    best, picks[i], has_changed = value, key, True
        if not has_changed:
            return values
