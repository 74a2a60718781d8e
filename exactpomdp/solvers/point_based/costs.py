"""How long a proof's certificate will take to write and to check.

The rates were measured on one ordinary core. They only steer how large a proof may grow, and when to stop for writing.
"""

from typing import NamedTuple

import numpy as np

from exactpomdp.solvers.point_based.proved import ProvedPoints, ProvedPolicy


class Costs(NamedTuple):
    """In seconds."""

    writing: float
    checking: float


def estimate_costs(policy: ProvedPolicy, proved: ProvedPoints) -> Costs:
    problem, points = proved.problem, proved.points
    is_first_share = np.zeros(len(points.shares.index), bool)
    is_first_share[points.first_share[points.share_count > 0]] = True
    lengths = points.length[points.shares.index]
    shares, mixtures, edges = len(lengths), is_first_share.sum(), len(points.first_share)
    mixed_weights, mixture_weights = lengths.sum(), lengths[is_first_share].sum()
    owners, actions = np.nonzero(points.is_backed_up)
    edge_weights = (points.length[owners] * problem.branch_spans(points.group[owners], actions)[1]).sum()
    values, nodes = len(policy.graph.values), len(policy.graph.group)
    rows, corners = problem.layout.rewards.size, proved.corners.ceiling.size

    # Both in microseconds.
    writing = 0.5 * shares + 4 * mixtures + 8 * edges + 0.6 * len(points.weights.index)
    writing += 3 * values + 0.3 * nodes * problem.dynamics.state_count + 18 * rows + corners
    checking = 0.17 * mixed_weights + shares + 30 * mixtures + 3 * values
    checking += (0.5 + 0.08 * problem.action_count) * (mixture_weights + edge_weights)
    return Costs(0.1 + float(writing) / 1e6, 1 + float(checking) / 1e6)
