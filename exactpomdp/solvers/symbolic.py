"""Results as expressions, for models with SymPy parameters.

Vectors are rational functions of the parameters. In lowest terms, equal ones look alike, so sets
are exact. A choice between actions cannot be made without values, and is left standing as `Max`.
Substituting rationals into any result gives the numeric library's answer.
"""

from itertools import product
from math import prod
from typing import Any

from exactpomdp.clock import checkpoint
from exactpomdp.errors import InputError
from exactpomdp.model.pomdp import POMDP
from exactpomdp.model.tables import fraction, number
from exactpomdp.rational import ZERO, Vector, dot, is_symbolic, normal
from exactpomdp.solvers.exhaustive import check_growth
from exactpomdp.solvers.stage import read_horizon, read_terminal, weights_after

MAX_ENTRIES = 10_000  # expressions cost about a thousand times what integers do


def exhaustive(model: POMDP, horizon: int, *, terminal: Any = None) -> tuple[tuple[Vector, ...], ...]:
    """The unpruned sets for horizons 0 to `horizon`."""
    sets = [tuple(dict.fromkeys(read_terminal(model, terminal)))]
    for _ in range(read_horizon(horizon)):
        branches = [
            [dict.fromkeys(model.project(a, o, v) for v in sets[-1]) for o in range(len(model.observations))]
            for a in range(len(model.actions))
        ]
        check_growth(sum(prod(map(len, shares)) for shares in branches), len(model.states), MAX_ENTRIES)
        vectors = (
            tuple(normal(sum(terms)) for terms in zip(reward, *chosen))
            for reward, shares in zip(model.r, branches)
            for chosen in product(*shares)
        )
        sets.append(tuple(dict.fromkeys(vectors)))
    return tuple(sets)


def q_values(model: POMDP, *, horizon: int, belief: Any = None) -> dict[str, Any]:
    """Each action's Q-value at a belief, which may itself be symbolic."""
    import sympy

    if read_horizon(horizon) == 0:
        raise InputError("at horizon 0 no action is taken")
    actions = range(len(model.actions))
    check_growth((len(actions) * len(model.observations)) ** min(horizon - 1, 64), len(model.states), MAX_ENTRIES)

    def best(options: list[Any]) -> Any:
        numbers = [x for x in options if not is_symbolic(x)]
        distinct = dict.fromkeys([*filter(is_symbolic, options), *([max(numbers)] if numbers else [])])
        return sympy.Max(*distinct, evaluate=False) if len(distinct) > 1 else next(iter(distinct))

    def q(weights: Vector, a: int, steps: int) -> Any:
        # Weights are never normalised, so no division can vanish when values are substituted.
        checkpoint()
        later = weights_after(model, weights, a) if steps > 1 else ()
        future = sum((best([q(after, k, steps - 1) for k in actions]) for after in later), ZERO)
        return dot(weights, model.r[a]) + model.discount * future

    root = model.belief(belief)
    return {name: q(root, a, horizon) for a, name in enumerate(model.actions)}


def crossing(first: Any, second: Any) -> Any:
    """For two states: the probability of the first state at which two vectors are worth the same."""
    if len(first) != 2 or len(second) != 2:
        raise InputError("a crossing point needs two vectors of two entries each")
    left, right = (fraction(number(x)) - fraction(number(y)) for x, y in zip(first, second))
    if normal(right - left) == 0:
        raise InputError("the two vectors are parallel, so they have no single crossing point")
    return normal(right / (right - left))
