"""The total of an MDP without a discount, exactly. `policy/totals.py` has the method."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

from exactpomdp.clock import timely
from exactpomdp.model import loops
from exactpomdp.model.base import Model
from exactpomdp.model.mdp import MDP
from exactpomdp.model.objective import Total
from exactpomdp.policy import totals
from exactpomdp.rational import INFINITY, Vector, is_infinite, mean
from exactpomdp.values.mdp_solution import MDPSolution


def _choices(model: Model) -> list[dict[int, totals.Choice]]:
    """An ended state has the same one for each action that it offers."""
    Total().require(model, range(len(model.states)))
    live, dynamics, table = model.live, model.live.dynamics, []
    for s, offer in enumerate(timely(live.offers)):
        choices = {} if offer else dict.fromkeys(sorted(model.offers(s)), totals.ending(Fraction(s in live.won)))
        for a in sorted(offer):
            moves = {t: Fraction(weight, dynamics.scale) for t, weight in dynamics.flow[a][s]}
            reward = Fraction(dynamics.rewards[a][s], dynamics.reward_scale)
            choices[a] = totals.Choice(reward, moves, live.can_end(a, s))
        table.append(choices)
    return table


def _q_value(choice: totals.Choice | None, values: Sequence[Fraction]) -> Fraction:
    if choice is None:
        return -INFINITY
    later = mean(choice.moves.items(), values)
    return later if is_infinite(later) else choice.reward + later


def _best_actions(choices: totals.Choices, q: Sequence[Vector], best: totals.Optimum) -> list[tuple[int, ...]]:
    """An action can keep a state's value and never earn it. So of the tied ones, only those that near an end count."""
    tied = {}
    for s, (own, value) in enumerate(zip(choices, best.values)):
        tied[s] = {a: choice.moves for a, choice in own.items() if q[a][s] == value and not is_infinite(value)}
    endings = {s: a for s, own in tied.items() for a in own if choices[s][a].can_end}
    distances = dict.fromkeys(endings, 0)
    for s, a in loops.approaching(tied, endings).items():
        distances.setdefault(s, 1 + min((distances[t] for t in tied[s][a] if t in distances), default=0))

    def is_nearer(s: int, a: int) -> bool:
        return choices[s][a].can_end or any(distances.get(t, len(tied)) < distances[s] for t in tied[s][a])

    table = []
    for s, own in enumerate(choices):
        if s in distances:
            table.append(tuple(a for a in tied[s] if is_nearer(s, a)))
        else:
            table.append((best.picks[s],) if s in best.picks else tuple(own))
    return table


def solve(model: MDP) -> MDPSolution:
    choices = _choices(model)
    best = totals.optimum(choices, model.live.must_arrive)
    q = tuple(tuple(_q_value(own.get(a), best.values) for own in timely(choices)) for a in range(len(model.actions)))
    actions = tuple(_best_actions(choices, q, best))
    return MDPSolution(model, "optimal", None, tuple(best.values), q, best=actions)


def evaluate(model: MDP, actions: Mapping[int, int]) -> Vector:
    chosen = [{actions[s]: own[actions[s]]} for s, own in enumerate(_choices(model))]
    return tuple(totals.optimum(chosen, model.live.must_arrive).values)
