"""Envelopes over two states, with no linear program.

A vector (x, y) is a point of the plane, and the vectors that are strictly best at some belief are
the corners of the upper right convex hull. Sorted by x they have falling y, and each is best on an
interval of b(first state), from 0 up to 1. Everything here is integer arithmetic, in O(n log n).
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

from exactpomdp.clock import checkpoint
from exactpomdp.rational import IntVector


def prune(vectors: Sequence[IntVector]) -> list[int]:
    """Indices of the hull, by rising x. The first of equal vectors stands for them."""
    hull: list[int] = []
    steps: list[tuple[int, int]] = []
    last_x = last_y = 0
    for i in sorted(range(len(vectors)), key=vectors.__getitem__, reverse=True):
        x, y = vectors[i]
        if hull:
            if y <= last_y:
                continue
            loss, gain = last_x - x, y - last_y
            while steps and gain * steps[-1][0] >= steps[-1][1] * loss:
                earlier_loss, earlier_gain = steps.pop()
                hull.pop()
                loss += earlier_loss
                gain += earlier_gain
            steps.append((loss, gain))
        hull.append(i)
        last_x, last_y = x, y
    return hull[::-1]


def crossings(hull: Sequence[IntVector]) -> list[IntVector]:
    """The beliefs, as weights, at which neighbours on a hull are equal."""
    return [(left[1] - right[1], right[0] - left[0]) for left, right in pairwise(hull)]


def interval_ends(hull: Sequence[IntVector]) -> list[IntVector]:
    """The crossings and both corners: vector i is best from end i to end i + 1."""
    return [(0, 1), *crossings(hull), (1, 0)]


def overlaps(left: Sequence[IntVector], right: Sequence[IntVector]) -> list[tuple[int, int]]:
    """The pairs from two hulls whose intervals share an interior point, in order."""
    ours, theirs = crossings(left), crossings(right)
    i = j = 0
    pairs = [(0, 0)]
    while i < len(ours) and j < len(theirs):
        mine, other = ours[i][0] * theirs[j][1], theirs[j][0] * ours[i][1]
        i, j = i + (mine <= other), j + (other <= mine)
        pairs.append((i, j))
    pairs += [(k + 1, j) for k in range(i, len(ours))]
    pairs += [(i, k + 1) for k in range(j, len(theirs))]
    return pairs


def cross_sum(sets: Sequence[Sequence[IntVector]]) -> list[tuple[int, ...]]:
    """The ways to choose one vector from each pruned set whose sum is strictly best somewhere."""
    hulls = [sorted(range(len(vectors)), key=vectors.__getitem__) for vectors in sets]
    total = [sets[0][i] for i in hulls[0]]
    merges = []
    for vectors, hull in zip(sets[1:], hulls[1:]):
        checkpoint()
        added = [vectors[j] for j in hull]
        pairs = overlaps(total, added)
        merges.append(pairs)
        if len(merges) < len(sets) - 1:
            total = [(total[i][0] + added[j][0], total[i][1] + added[j][1]) for i, j in pairs]
    # Walk back through the merges, to find what each final piece took from each set.
    pieces: Sequence[int] = range(len(merges[-1]) if merges else len(total))
    picks = []
    for pairs, hull in zip(reversed(merges), reversed(hulls)):
        picks.append([hull[pairs[k][1]] for k in pieces])
        pieces = [pairs[k][0] for k in pieces]
    picks.append([hulls[0][k] for k in pieces])
    return list(zip(*reversed(picks)))


def heights(hull: Sequence[IntVector], beliefs: Sequence[IntVector]) -> list[int]:
    """The index of a best vector at each belief. The beliefs come by rising b(first state)."""
    ends = crossings(hull)
    best = []
    i = 0
    for p, q in beliefs:
        while i < len(ends) and ends[i][0] * q < p * ends[i][1]:
            i += 1
        best.append(i)
    return best


def largest_gap(upper: Sequence[IntVector], lower: Sequence[IntVector]) -> tuple[Fraction, IntVector, int]:
    """The largest excess of one envelope over another, its belief, and the upper vector there.

    Where `lower` is linear the difference is convex, so it peaks at a breakpoint of `lower` or an end.
    """
    kept = prune(upper)
    top, floor = [upper[i] for i in kept], [lower[i] for i in prune(lower)]
    beliefs = interval_ends(floor)
    gaps = []
    for k, ((p, q), i) in enumerate(zip(beliefs, heights(top, beliefs))):
        x, y = floor[min(k, len(floor) - 1)]
        amount = Fraction((top[i][0] - x) * p + (top[i][1] - y) * q, p + q)
        gaps.append((amount, (p, q), kept[i]))
    return max(gaps, key=lambda gap: gap[0])
