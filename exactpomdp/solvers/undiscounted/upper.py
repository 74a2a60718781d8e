"""Growing the belief graph where that lowers the upper bound most. None of this is trusted.

The *flow* of a belief is how often a policy that believes the upper bound comes to it. A frontier belief's *stake* is
its flow times its gap. Each round solves the graph's MDP, finds anchors for the beliefs with the highest stakes, and
expands them. The new beliefs are treated alike, for a few waves.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from exactpomdp.clock import checkpoint
from exactpomdp.model import loops
from exactpomdp.model.belief import Belief
from exactpomdp.solvers.point_based.regions import partition
from exactpomdp.solvers.undiscounted.anchors import best_anchors
from exactpomdp.solvers.undiscounted.floats import STOP, Floats, Ints, Matrix, Solved
from exactpomdp.solvers.undiscounted.tables import FAR, Tables

_GROWTH = 0.06  # of the points, in one wave
_WAVES = 6
_SOFTNESS = 0.05  # of the gap: an action that is this close to the best shares its flow, since it is next in line
_SOFT_STEPS = 60
_REFRESHED = 20_000  # beliefs
# A loop may be left with a chance no larger than the rarest belief's, and floats must still see that.
_RAREST = 1e-10


def _highest(scores: Floats, count: int) -> Ints:
    """The positions of at most so many positive scores, highest first."""
    chosen = np.flatnonzero(scores > 0)
    return chosen[np.argsort(-scores[chosen], kind="stable")[:count]]


class UpperSearch:
    """`guided` estimates what some policy earns at each of some beliefs."""

    def __init__(
        self, tables: Tables, roots: Sequence[int], only_gains: bool, guided: Callable[[Sequence[Belief]], Floats]
    ) -> None:
        self.tables, self.graph, self.roots = tables, tables.graph, np.array(roots, np.int64)
        self._only_gains, self._guided = only_gains, guided
        self.lows: Floats = np.empty(0)
        self.stakes: Floats = np.empty(0)
        self._latest_flows: Floats = np.empty(0)
        self._picks: Ints = np.empty(0, np.int64)
        self._guided_picks: Ints = np.empty(0, np.int64)
        self._random = np.random.default_rng(0)
        # By belief: the chance of the likeliest known way to it from a corner or a root.
        self._chances: Floats = np.empty(0)
        self._homes = np.zeros(self.graph.live.dynamics.state_count, np.int64)
        supports = {self.graph.beliefs[j].states for j in roots}
        for region, states in enumerate(partition(self.graph.live.dynamics, supports)):
            self._homes[states] = region
        self.solve()

    def _take_in(self) -> None:
        """Bring the tables and the notes on each belief up to the graph."""
        tables, first = self.tables, len(self.tables.owner)
        tables.update()
        self._chances = np.append(self._chances, np.zeros(len(tables) - len(self._chances)))
        self._chances[[*self.roots, *self.graph.corners.values()]] = 1
        new = first + np.flatnonzero(tables.key[first:] >= 0)
        moves = tables.moves[new].tocoo()
        np.maximum.at(self._chances, moves.col, self._chances[tables.owner[new[moves.row]]] * moves.data)
        self.lows = np.append(self.lows, self._guided(self.graph.beliefs[len(self.lows) :]))

    def solve(self) -> None:
        self._take_in()
        tables = self.tables
        mdp = tables.optimistic(self._only_gains)
        guess = np.append(self._picks, np.full(len(tables) - len(self._picks), STOP))
        is_in_use = np.isfinite(np.append(tables.reward, 0)[guess])
        guess = np.where(is_in_use & tables.is_point, guess, tables.split)
        self.solved, self.mdp = mdp.solve(guess), mdp
        self._picks = self.solved.picks

    def solve_guided(self) -> Solved:
        """The best real policy on the graph, which hands over to the guides."""
        self.refresh_lows(np.concatenate([self.roots, _highest(self._latest_flows, _REFRESHED)]))
        guess = np.append(self._guided_picks, np.full(len(self.lows) - len(self._guided_picks), STOP))
        solved = self.tables.guided(self.lows).solve(guess)
        self._guided_picks = solved.picks
        return solved

    def leads(self) -> list[Belief]:
        """Some frontier beliefs, drawn by their stakes."""
        if not 0 < self.stakes.sum() < np.inf:
            return []
        drawn = self._random.choice(len(self.stakes), 16, p=self.stakes / self.stakes.sum())
        return [self.graph.beliefs[j] for j in drawn]

    def corner_q_values(self) -> Floats:
        """By state and action."""
        tables, dynamics = self.tables, self.graph.live.dynamics
        q_values = np.full((dynamics.state_count, len(dynamics.actions)), -FAR)
        own = np.flatnonzero(np.isin(self.mdp.owner, list(self.graph.corners.values())))
        states = tables.beliefs.indices[tables.beliefs.indptr[tables.owner[own]]]
        is_action = tables.key[own] >= 0
        gains = self.mdp.gains(self.highs)[own] + self.highs[tables.owner[own]]
        q_values[states[is_action], tables.key[own[is_action]]] = gains[is_action]
        return q_values

    @property
    def highs(self) -> Floats:
        return self.solved.values

    def refresh_lows(self, chosen: Ints) -> None:
        self.lows[chosen] = self._guided([self.graph.beliefs[j] for j in chosen.tolist()])

    def _gaps(self, highs: Floats, lows: Floats) -> Floats:
        """Where a side has no bound, the size of the other stands in."""
        gaps: Floats = np.clip(highs - lows, 0, 10 * np.minimum(np.abs(highs), np.abs(lows)) + 10)
        return gaps

    def _flows(self) -> Floats:
        """The visits of the best policy, plus the first visits of one that also takes the choices next in line."""
        start = np.bincount(self.roots, minlength=len(self.highs)).astype(float)
        onward = self._soft_moves().T.tocsr()
        flows, waiting = np.abs(self.solved.chain.visits(start)), start
        for _ in range(_SOFT_STEPS):
            checkpoint()
            waiting = onward @ waiting
            flows += waiting
        return flows

    def _soft_moves(self) -> Matrix:
        """From belief to belief, if each choice has a share that falls to 0 as its loss nears the margin."""
        mdp, count = self.mdp, len(self.highs)
        margins = _SOFTNESS * self._gaps(self.highs, self.lows) + 1e-12 * np.abs(self.highs) + 1e-300
        shares = np.maximum(margins[mdp.owner] + mdp.gains(self.highs), 0)
        shares /= np.maximum(np.bincount(mdp.owner, shares, count), 1e-300)[mdp.owner]
        used = np.flatnonzero(shares)
        mixing = sparse.csr_array((shares[used], (mdp.owner[used], np.arange(len(used)))), (count, len(used)))
        return mixing @ mdp.moves[used]

    def improve(self) -> bool:
        """One round. Returns whether anything was left to do."""
        tables, flows = self.tables, self._flows()
        self._latest_flows = flows
        count = int(_GROWTH * (len(self.graph.points) - len(self.graph.corners))) + 8
        open_flows = np.where(tables.is_point, 0, flows)
        self.refresh_lows(_highest(open_flows * self._gaps(self.highs, self.lows), 4 * count))
        self.stakes = open_flows * self._gaps(self.highs, self.lows)
        highs, size = self.highs.copy(), len(tables.owner)
        self._seek_anchors(_highest(self.stakes, 8 * count), highs, flows)
        self._grow(open_flows, highs, count)
        self.solve()
        return len(tables.owner) > size

    def _at_corners(self, first: int = 0) -> Floats:
        values = np.full(self.tables.beliefs.shape[1], -FAR)
        values[list(self.graph.corners)] = self.highs[list(self.graph.corners.values())]
        bounds: Floats = self.tables.beliefs[first:] @ values
        return bounds

    def _seek_anchors(self, chosen: Ints, highs: Floats, flows: Floats) -> None:
        """`highs` is lowered where a better one is found."""
        tables, at_corners, known = self.tables, self._at_corners(), len(flows)
        savings = np.where(tables.is_point[:known], at_corners[:known] - self.highs, 0)
        points = _highest(savings * np.sqrt(flows + 1e-12), known)
        regions = self._homes[tables.beliefs.indices[tables.beliefs.indptr[:-1]]]
        found: list[tuple[int, int]] = []
        splittable = chosen[tables.split[chosen] != STOP]
        for own, anchors, saved in best_anchors(tables.beliefs, regions, splittable, points, savings):
            bounds = at_corners[own] - saved
            is_better = bounds < highs[own] - 0.01 * self._gaps(highs[own], self.lows[own]) - 1e-9 * np.abs(bounds)
            highs[own[is_better]] = bounds[is_better]
            found += zip(own[is_better].tolist(), anchors[is_better].tolist())
        tables.anchor([j for j, _ in found], [k for _, k in found])

    def _grow(self, amounts: Floats, highs: Floats, count: int) -> None:
        """`amounts` has the flow of each frontier belief. The first wave sets the stake that later ones must reach."""
        tables, threshold = self.tables, None
        for _ in range(_WAVES):
            stakes = np.where(tables.is_point | (self._chances < _RAREST), 0, amounts * self._gaps(highs, self.lows))
            chosen = _highest(stakes - (threshold or 0), count)
            if len(chosen) == 0:
                return
            if threshold is None:
                threshold = stakes[chosen[-1]] / 2
            first_choice, first_belief = len(tables.owner), len(tables)
            self.expand(chosen.tolist())
            highs = np.append(highs, self._at_corners(first_belief))

            # Each new point passes its flow on by the action that now looks best.
            best = self._best_actions(first_choice, highs)
            amounts = np.append(amounts, np.zeros(len(tables) - first_belief))
            amounts += amounts[tables.owner[best]] @ tables.moves[best]
            self._picks = np.append(self._picks, np.full(len(tables) - len(self._picks), STOP))
            self._picks[tables.owner[best]] = best

    def _best_actions(self, first_choice: int, highs: Floats) -> Ints:
        """Of the choices from `first_choice` on, each belief's action with the highest Q-value."""
        tables = self.tables
        choices = first_choice + np.flatnonzero(tables.key[first_choice:] >= 0)
        q_values = tables.reward[choices] + tables.moves[choices] @ highs
        ranked = choices[np.lexsort((-q_values, tables.owner[choices]))]
        _, firsts = np.unique(tables.owner[ranked], return_index=True)
        best: Ints = ranked[firsts]
        return best

    def _frontier(self) -> list[int]:
        """Its beliefs that can follow a root, nearest first."""
        graph = self.graph

        def following(j: int) -> list[int]:
            return [k for expansion in graph.own_expansions(j) for k in expansion.targets]

        return [j for j in loops.reachable(self.roots.tolist(), following) if j not in graph.points]

    @property
    def is_closed(self) -> bool:
        """Whether every belief that can follow a root is a point."""
        return not self._frontier()

    def widen(self) -> bool:
        """Expand the nearest beliefs, so that finitely many are all met in the end. Returns whether there were any."""
        frontier = self._frontier()
        self.expand(frontier[: len(self.graph.points) // 2 + 100])
        self.solve()
        return len(frontier) > 0

    def expand(self, chosen: Sequence[int]) -> None:
        for j in chosen:
            self.graph.expand(j)
        self._take_in()
