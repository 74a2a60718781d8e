"""The fast informed bound (Hauskrecht, 2000), exactly.

    Q(s, a) = r(s, a) + sum over o of max over a' of sum over s' of M(a, o)[s, s'] Q(s', a')

That is what an agent earns if it is told each state one step late. So it lies between the optimum and QMDP.
Such an agent faces an MDP, with an item for each pair (s, a) and one for each belief that can follow a pair.
The infinite horizon is the optimum of that MDP, which also picks the right solution where there is no discount.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from decimal import Context, Decimal, localcontext
from fractions import Fraction
from typing import TypeAlias

from exactpomdp.clock import checkpoint, timely
from exactpomdp.model.belief import Belief
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.model.objective import Finite, Total
from exactpomdp.model.pomdp import POMDP
from exactpomdp.policy import lifting, totals
from exactpomdp.policy.evaluation import by_node
from exactpomdp.policy.linear import System
from exactpomdp.rational import INFINITY, ZERO, Vector
from exactpomdp.values.vectors import VectorSet, in_lowest_terms

_Pair: TypeAlias = tuple[int, int]  # a state and an action
_Offers: TypeAlias = Sequence[frozenset[int]]
_MOST_SWEEPS = 400
_MOST_ROUNDED_ROUNDS = 50
_DIGITS = 57
_NOISE = Fraction(1, 10**45)  # of the largest value


def finite(dynamics: Dynamics, objective: Finite) -> VectorSet:
    """The terminal vectors stand for Q after the last step."""
    states = range(dynamics.state_count)
    branches = [[dynamics.branches(Belief.corner(s), a).values() for s in timely(states)] for a in dynamics.actions]
    q = VectorSet.of(objective.terminal)
    for _ in range(objective.horizon):
        vectors = []
        for a in dynamics.actions:
            entries = []
            for reward, beliefs in zip(dynamics.reward_vector(a, q.denominator), timely(branches[a])):
                future = sum([max(belief.totals(q.numerators)) for belief in beliefs])
                entries.append(reward + dynamics.gain * future)
            vectors.append(tuple(entries))
        q = VectorSet(*in_lowest_terms(vectors, dynamics.growth * q.denominator))
    return q


def discounted(dynamics: Dynamics) -> tuple[Vector, ...]:
    """Policy iteration, whose unknowns are the pairs alone. Rounds in decimals come first, and only save exact ones."""
    size = dynamics.state_count
    branches = []
    for a in dynamics.actions:
        branches += [list(dynamics.branches(Belief.corner(s), a).values()) for s in timely(range(size))]
    picks = {belief: 0 for own in branches for belief in own}
    with suppress(ArithmeticError), localcontext(Context(prec=_DIGITS)):
        for _ in range(_MOST_ROUNDED_ROUNDS):
            values = _in_decimals(_system(dynamics, branches, picks)).solve()
            noise = Fraction(max(map(abs, values))) * _NOISE
            if not _improve(picks, VectorSet.of(by_node(list(map(Fraction, values)), size)), noise):
                break
    while True:
        q = by_node(lifting.solve(_system(dynamics, branches, picks)), size)
        if not _improve(picks, VectorSet.of(q), ZERO):
            return q


def _system(dynamics: Dynamics, branches: Sequence[Sequence[Belief]], picks: Mapping[Belief, int]) -> System[Fraction]:
    """The pairs are in order of action, and then of state. `branches` has the beliefs that follow each."""
    rows = []
    for own in timely(branches):
        row: dict[int, Fraction] = {}
        for belief in own if dynamics.discount else ():
            for t, p in belief.items():
                pair = picks[belief] * dynamics.state_count + t
                row[pair] = row.get(pair, ZERO) + p
        rows.append({pair: dynamics.discount * p for pair, p in row.items()})
    return System([Fraction(reward, dynamics.reward_scale) for own in dynamics.rewards for reward in own], rows)


def _in_decimals(system: System[Fraction]) -> System[Decimal]:
    def rounded(number: Fraction) -> Decimal:
        return Decimal(number.numerator) / number.denominator

    rows = [{j: rounded(m) for j, m in row.items()} for row in timely(system.rows)]
    return System(list(map(rounded, system.constants)), rows)


def _improve(picks: dict[Belief, int], q: VectorSet, noise: Fraction) -> bool:
    """Change each pick that loses more than the noise, and say whether there was one."""
    has_changed, margin = False, int(noise * q.denominator)
    for belief, a in timely(picks.items()):
        worth = belief.totals(q.numerators)
        if max(worth) - worth[a] > margin * sum(belief.weights):
            picks[belief], has_changed = worth.index(max(worth)), True
    return has_changed


def total(model: POMDP) -> tuple[Vector, ...]:
    """Entries may be infinite. An action is worth minus infinity where it is not offered."""
    states, live = range(len(model.states)), model.live
    Total().require(model, states)
    q = _optimum(live.dynamics, live.offers, live.can_end, live.must_arrive)
    for s in states:
        if not live.offers[s]:
            q |= {(s, a): Fraction(s in live.won) for a in model.offers(s)}
    return tuple(tuple(q.get((s, a), -INFINITY) for s in states) for a in live.dynamics.actions)


def _optimum(
    dynamics: Dynamics, offers: _Offers, can_end: Callable[[int, int], bool], must_arrive: bool
) -> dict[_Pair, Fraction]:
    """The pairs are the first items of the MDP, and the beliefs follow."""
    pairs = [(s, a) for s, offer in enumerate(offers) for a in sorted(offer)]
    pair_items = {pair: item for item, pair in enumerate(pairs)}
    belief_items: dict[Belief, int] = {}
    choices: list[dict[int, totals.Choice]] = []
    for s, a in timely(pairs):
        moves: dict[int, Fraction] = {}
        for belief in _next_beliefs(dynamics, offers, s, a):
            item = belief_items.setdefault(belief.normalised(), len(pairs) + len(belief_items))
            moves[item] = moves.get(item, ZERO) + dynamics.discount * belief.mass
        reward = Fraction(dynamics.rewards[a][s], dynamics.reward_scale)
        choices.append({a: totals.Choice(reward, moves, can_end(a, s))})
    for belief in timely(belief_items):
        own = {}
        for a in sorted(offers[belief.states[0]]):
            own[a] = totals.Choice(ZERO, {pair_items[t, a]: p for t, p in belief.items()}, can_end=False)
        choices.append(own)
    return dict(zip(pairs, totals.optimum(choices, must_arrive, _guess(choices)).values))


def _next_beliefs(dynamics: Dynamics, offers: _Offers, s: int, a: int) -> list[Belief]:
    """Each times its probability. The agent always knows what is offered, so that splits them too."""
    beliefs: list[Belief] = []
    for branch in dynamics.branches(Belief.corner(s), a).values():
        by_offer: dict[frozenset[int], list[tuple[int, Fraction]]] = {}
        for t, p in branch.items():
            by_offer.setdefault(offers[t], []).append((t, p))
        beliefs += map(Belief.from_row, by_offer.values())
    return beliefs


def _guess(choices: totals.Choices) -> dict[int, int]:
    """A policy from value iteration in floats. It only saves exact rounds, which cost far more than these sweeps."""
    largest = max((abs(choice.reward) for own in choices for choice in own.values()), default=ZERO)
    if largest == 0:
        return {}
    table = []
    for own in timely(choices):
        rows = {}
        for key, choice in own.items():
            rows[key] = float(choice.reward / largest), [(j, float(share)) for j, share in choice.moves.items()]
        table.append(rows)

    values, picks = [0.0] * len(table), {}
    for _ in range(_MOST_SWEEPS):
        checkpoint()
        before = list(values)
        for i, rows in enumerate(table):
            worth = {key: reward + sum([p * values[j] for j, p in moves]) for key, (reward, moves) in rows.items()}
            picks[i] = max(worth, key=worth.__getitem__)
            values[i] = worth[picks[i]]
        if values == before:
            break
    return picks
