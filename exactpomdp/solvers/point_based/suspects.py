"""Where another solver's vectors look false. These are guesses in floats, which the bounds must then confirm.

The candidates are the search's points and the corners. Each is ranked by where the vectors' value lies between the
bounds: 0 at the bound that would clear it, and 1 at the bound that would refute it.
"""

import numpy as np

from exactpomdp.geometry.filter.compiling import Floats, Ints
from exactpomdp.model.belief import Belief
from exactpomdp.solvers.point_based.arrays import NONE, batches, largest
from exactpomdp.solvers.point_based.layout import FloatProblem
from exactpomdp.solvers.point_based.points import Points
from exactpomdp.solvers.point_based.pool import Pool
from exactpomdp.solvers.point_based.proved import WEIGHT_BITS

_MOST = 32
_MOST_CANDIDATES = 20_000  # of either kind
_BATCH = 512
_NOISE = 1e-5  # of a value: printing rounds this much


def _ranks(guide: Pool, pool: Pool, groups: Ints, rows: Floats, q: Floats, is_high: bool, is_low: bool) -> Floats:
    best, claimed = guide.heights(groups, rows)
    lows, highs, labels = pool.heights(groups, rows)[1], q.max(axis=1), guide.nodes.rows.action[best]
    noise, ranks = _NOISE * np.abs(claimed) + 1e-300, np.zeros(len(groups))
    if is_high:
        own = np.where(labels == NONE, highs, q[np.arange(len(q)), labels])
        cleared = np.minimum(lows, own)
        ranks = np.maximum(ranks, (claimed - noise - cleared) / (own - cleared + noise))
    if is_low:
        ranks = np.maximum(ranks, (highs - noise - claimed) / (highs - lows + noise))
    return ranks


def _belief(problem: FloatProblem, group: int, row: Floats) -> Belief:
    states = problem.regions[group % len(problem.regions)]
    weights = np.ldexp(row, WEIGHT_BITS).astype(np.int64).tolist()
    places = [place for place, weight in enumerate(weights) if weight > 0]
    return Belief(
        tuple([states[place] for place in places]), tuple([weights[place] for place in places]), 1
    ).normalised()


def find(guide: Pool, pool: Pool, points: Points, is_high: bool, is_low: bool) -> list[tuple[float, Belief]]:
    """Ranks and beliefs, highest first. The guide holds the vectors, at the level of the roots."""
    problem, is_covered = points.problem, guide.space.shelves.length > 0
    ranked: list[tuple[float, Belief]] = []

    def consider(groups: Ints, rows: Floats, q: Floats) -> None:
        ranks = _ranks(guide, pool, groups, rows, q, is_high, is_low)
        ranked.extend((float(ranks[i]), _belief(problem, groups[i], rows[i])) for i in largest(ranks, _MOST))

    candidates = np.flatnonzero(is_covered[points.beliefs.rows.group])[:_MOST_CANDIDATES]
    for part in batches(len(candidates), _BATCH):
        groups, rows = points.own_beliefs(candidates[part])
        consider(groups, rows, points.q[candidates[part]])

    level = problem.level_count - 1
    corners = [
        (level * len(problem.regions) + region, place, s)
        for region, states in enumerate(problem.regions[: problem.partition_size])
        for place, s in enumerate(states)
        if is_covered[level * len(problem.regions) + region]
    ]
    for part in batches(min(len(corners), _MOST_CANDIDATES), _BATCH):
        groups, places, states = np.array(corners[part], np.int64).reshape(-1, 3).T.copy()
        rows = (np.arange(problem.widest) == places[:, np.newaxis]).astype(float)
        consider(groups, rows, points.corners.ceiling[level, states])

    highest = {belief: rank for rank, belief in sorted(ranked)}
    return sorted(((rank, belief) for belief, rank in highest.items()), reverse=True)[:_MOST]
