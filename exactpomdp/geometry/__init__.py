"""Upper envelopes of linear functions over the simplex. This layer knows nothing of POMDPs."""

from exactpomdp.geometry.engine import Gap, Geometry
from exactpomdp.geometry.pruning import Pruning, largest_gap, prune

__all__ = ["Gap", "Geometry", "Pruning", "largest_gap", "prune"]
