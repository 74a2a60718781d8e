"""The gate between the floats and the results. It works in whole numbers, so whatever passes is true.

    a node's vector    v  <=  r(a) + sum over o of M(a, o) v_link(o)
    a point's value    x  >=  w . r(a) + sum over o of (the anchor's and the corners' bound on w M(a, o))

Without a discount, a loop meets either rule with any constant. So an entry of v must fall strictly short, which no
loop allows, unless it is at most 0 and the run need not arrive. And x must not be negative on a loop with no cost.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import lcm
from operator import mul

from exactpomdp.clock import checkpoint, timely
from exactpomdp.errors import UnprovedError
from exactpomdp.model import loops
from exactpomdp.model.belief import Belief
from exactpomdp.model.live import LiveModel
from exactpomdp.solvers.undiscounted.beliefs import largest_multiple, remainder
from exactpomdp.values.total_proofs import Lost, TotalNode, TotalPoint


def require(holds: bool, what: str) -> None:
    if not holds:
        raise UnprovedError(f"the bounds could not be proved: {what}")


def check_nodes(live: LiveModel, nodes: Sequence[TotalNode], unit: int) -> None:
    dynamics = live.dynamics
    vectors = [dict(zip(node.support, node.vector)) for node in timely(nodes)]
    for ((a, links), _, _), vector in zip(timely(nodes), vectors):
        after = {o: vectors[n] for o, n in links.items()}
        rewards, outcomes = dynamics.rewards[a], dynamics.outcomes[a]
        for s, stated in vector.items():
            later = sum([weight * after[o][t] for o, t, weight in outcomes[s]])
            slack = rewards[s] * unit * dynamics.scale + (later - stated * dynamics.scale) * dynamics.reward_scale
            may_loop = stated <= 0 and not live.must_arrive
            require(a in live.offers[s] and (slack > 0 or (slack == 0 and may_loop)), "a node's vector")


class PointBound:
    """The bound that some points give at any weights. Their lost moves must come from `Supports`.

    With m the largest multiple of the anchor that fits under c, it is c . corners - m (w . corners - x). A state with
    no remainder cancels out of that, so it needs no corner.
    """

    def __init__(self, points: Sequence[TotalPoint], state_count: int) -> None:
        self._points = points
        self._corners = {point.states[0]: j for j, point in enumerate(points) if point.weights == (1,)}
        self._unit = lcm(*{points[j].value.denominator for j in self._corners.values()})
        self._at_corners = [0] * state_count  # over the unit, as are the savings
        for s, j in self._corners.items():
            self._at_corners[s] = int(points[j].value * self._unit)
        self._savings = [
            (self._by_corners(point) - point.value * self._unit).as_integer_ratio() for point in timely(points)
        ]

    def _by_corners(self, weights: Belief | TotalPoint) -> int:
        total: int = sum(map(mul, weights.weights, map(self._at_corners.__getitem__, weights.states)))
        return total

    def _ratio(self, belief: Belief, anchor: int | None) -> tuple[int, int]:
        """The bound at the belief's whole weights, times the unit. Fractions would spend their time on gcds."""
        if not self._corners.keys() >= set(belief.states):
            require(None not in self._rested_on(belief, anchor), "a corner is missing")
        if anchor is None:
            return self._by_corners(belief), 1
        top, bottom = largest_multiple(belief, self._points[anchor])
        saved, divisor = self._savings[anchor]
        return self._by_corners(belief) * bottom * divisor - top * saved, bottom * divisor

    def at(self, belief: Belief, anchor: int | None) -> Fraction:
        return Fraction(*self._ratio(belief, anchor)) / (self._unit * belief.scale)

    def _rested_on(self, belief: Belief, anchor: int | None) -> list[int | None]:
        if anchor is not None:
            multiple = largest_multiple(belief, self._points[anchor])
            if multiple[0] > 0:
                return [anchor, *map(self._corners.get, remainder(belief, self._points[anchor], multiple))]
        return list(map(self._corners.get, belief.states))

    def check(self, live: LiveModel) -> None:
        dynamics, free_moves = live.dynamics, dict[int | None, dict[int, list[int | None]]]()
        for j, point in enumerate(self._points):
            checkpoint()
            belief, (stated, stated_divisor) = Belief(point.states, point.weights, 1), point.value.as_integer_ratio()
            for a in live.offered_in(point.states):
                move = point.moves[a]
                if isinstance(move, Lost):
                    continue
                branches = [(after, move.get(o)) for o, after in dynamics.branches(belief, a).items()]
                (reward,) = belief.totals([dynamics.rewards[a]])
                # The backup is total / divisor, over the unit and the scale.
                total, divisor = reward * self._unit * dynamics.scale, dynamics.reward_scale
                for branch in branches:
                    top, bottom = self._ratio(*branch)
                    total, divisor = total * bottom + top * divisor, divisor * bottom
                require(stated * self._unit * dynamics.scale * divisor >= total * stated_divisor, "a point's value")
                is_suspect = stated < 0 <= reward and not live.must_arrive
                if is_suspect and not any(live.can_end(a, s) for s in point.states):
                    free_moves.setdefault(j, {})[a] = [k for branch in branches for k in self._rested_on(*branch)]
        require(not loops.staying(free_moves), "a free loop has a negative value")
