"""Whether some vectors reach the envelope of others while a run is still live. A tie counts.

In final states all actions tie, so the question is whether, at some belief with weight on a live state,

    max over the vectors of b . alpha  >=  max over the others of b . alpha.

That holds exactly if the vectors, raised a little in each live state, are strictly above the others somewhere.
"""

from collections.abc import Sequence
from math import factorial

from exactpomdp.geometry import Geometry
from exactpomdp.model.belief import Belief
from exactpomdp.rational import Vector, dense
from exactpomdp.values.vectors import VectorSet, aligned, largest_gap


def where_chosen(vectors: VectorSet, others: VectorSet | None, live: Sequence[int]) -> Vector | None:
    """Such a belief, or one on the edge of those. `live` is rising and not empty."""
    size = vectors.state_count
    if others is None:
        return Belief.corner(live[0]).dense(size)
    ours, theirs, _ = aligned(vectors, others)
    columns = list(zip(*ours, *theirs))
    if all(len(set(columns[s])) == 1 for s in set(range(size)) - set(live)):
        lead, where, _ = largest_gap(vectors.on(live), others.on(live), Geometry())
        return dense(zip(live, where), size) if lead >= 0 else None

    # The lead at a vertex is a ratio of determinants. Scaled by this much, one that is negative stays so when raised.
    largest_difference = 2 * max(abs(x) for column in columns for x in column) + 1
    scale = factorial(size + 1) * largest_difference**size
    raised = [tuple([scale * x + (s in live) for s, x in enumerate(vector)]) for vector in ours]
    lead, where, _ = Geometry().largest_gap(raised, [tuple([scale * x for x in vector]) for vector in theirs])
    return where if lead > 0 else None
