"""A small floating-point solver, into which each known kind of fault can be planted."""

from itertools import combinations, product

import numpy as np

from exactpomdp.testing import to_arrays


def _prune(pairs, slack):
    """Grows the envelope at whichever of its vertices it falls shortest, which is where any gap peaks."""
    vectors = np.array([vector for vector, _ in pairs])
    n = vectors.shape[1]
    kept, beliefs = [int(vectors[:, 0].argmax())], np.eye(n)
    while True:
        values = beliefs @ vectors.T
        heights = values[:, kept].max(axis=1)
        gains = values.max(axis=1) - heights
        if gains.max() <= slack:
            return [pairs[i] for i in kept]
        new = int(values[gains.argmax()].argmax())
        # The new vertices lie on the new plane, and on planes that met at a vertex which it has covered.
        covered = values[:, new] > heights + 1e-12
        near = [i for i in kept if (values[covered, i] > heights[covered] - 1e-9).any()]
        planes = [[*vectors[i], -1] for i in near] + [[*row, 0] for row in np.eye(n)]
        systems = np.array([[[*vectors[new], -1], *rest, [1] * n + [0]] for rest in combinations(planes, n - 1)])
        points = np.linalg.inv(systems[abs(np.linalg.det(systems)) > 1e-13])[:, :n, -1]
        on_top = points @ vectors[new] > (points @ vectors[kept].T).max(axis=1) - 1e-9
        beliefs = np.unique(
            np.vstack([beliefs[~covered], points[on_top & (points.min(axis=1) > -1e-12)]]).round(14), axis=0
        )
        kept.append(new)


def solve(model, horizon, fault=None):
    """Returns (vectors, actions)."""
    transition, sensor, arrivals, discount, _ = to_arrays(model, reward_axes="a s s'")
    count, n, width = sensor.shape
    reward = arrivals.sum(axis=2) if fault == "reward-weights" else (transition * arrivals).sum(axis=2)
    if fault == "cost-sign" and model.values == "cost":
        reward = -reward
    if fault == "transposed-transition":
        transition = transition.transpose(0, 2, 1)
    if fault == "transposed-observation" and n == width:
        sensor = sensor.transpose(0, 2, 1)
    if fault == "terminal-pays" and "done" in model.states:
        reward[:, model.states.index("done")] = reward.max()
    steps = int(np.log(1e-9) / np.log(discount)) if horizon is None else horizon + (fault == "horizon")
    pairs = [(np.zeros(n), 0)]
    for left in range(steps, 0, -1):
        rate = {"discount": 1.0, "compounded": discount**left, "other-discount": 0.85}.get(fault, discount)
        candidates = []
        for a in range(count):
            partial = [(reward[a], a)]
            for o in range(width):
                matrix = transition[a] * sensor[a, :, o]
                if fault == "observation-state":
                    matrix = transition[a] * sensor[a, :, o][:, None]
                if fault == "continuation-state":
                    matrix = np.diag(matrix.sum(axis=1))
                if fault == "observation-weights":
                    matrix = transition[a]
                shares = [rate * matrix @ vector for vector, _ in pairs]
                partial = _prune([(total + share, a) for (total, _), share in product(partial, shares)], 1e-10)
            candidates += partial
        pairs = _prune(candidates, 0.01 if fault == "missing-vectors" else 1e-10)
    vectors, actions = np.array([vector for vector, _ in pairs]), [a for _, a in pairs]
    if fault == "state-order":
        vectors = np.roll(vectors, 1, axis=1)
    return vectors, [a + (fault == "wrong-action") for a in actions]
