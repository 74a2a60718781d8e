"""Bounds that take no search and no floats, so that there is always something to return.

With c the contraction factor, no policy earns less than `low` or more than `high`, where

    low = min(r, 0) + c low,        high = max(r, 0) + c high.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import ceil, floor

from exactpomdp.clock import timely
from exactpomdp.model.belief import Belief
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.values.proofs import Level, Node, PointProof, PolicyProof

_FINENESS = 10**6


def crude_bounds(dynamics: Dynamics, horizon: int | None, parts: Sequence[Belief]) -> tuple[PolicyProof, PointProof]:
    """The policy repeats the first action. A horizon must be at least 1."""
    unit, size, contraction = dynamics.reward_scale * _FINENESS, dynamics.state_count, dynamics.contraction
    least = min(0, *map(min, dynamics.rewards)) * _FINENESS
    most = max(0, *map(max, dynamics.rewards)) * _FINENESS
    branch_count = len({o for row in dynamics.outcomes[0] for o, _, _ in row})
    if horizon is None:
        lows, highs = [floor(least / (1 - contraction))], [ceil(most / (1 - contraction))]
        nodes = [Node(0, 0, [0] * branch_count, lows * size, is_stated=True)]
    else:
        lows, highs = [least], [most]
        nodes = [Node(0, 0, [], lows * size, is_stated=False)]
        top, bottom = contraction.as_integer_ratio()
        for earlier in timely(range(horizon - 1)):
            lows.append(least + top * lows[-1] // bottom)
            highs.append(most - (-top * highs[-1] // bottom))  # rounded up
            nodes.append(Node(0, 0, [earlier] * branch_count, lows[-1:] * size, is_stated=False))

    mass = sum((part.mass for part in parts), Fraction(0))
    levels = [Level(node.vector, [[high] * size] * len(dynamics.actions)) for node, high in zip(nodes, highs)]
    first = [len(nodes) - 1] * len(parts)
    policy = PolicyProof(mass * lows[-1] / unit, unit, [range(size)], nodes, first, levels[-1].floor)
    return policy, PointProof(mass * highs[-1] / unit, unit, 1, levels, [], [[] for _ in parts], 1)
