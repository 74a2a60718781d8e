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


def _prune_on_a_grid(pairs, parts):
    vectors = np.array([vector for vector, _ in pairs])
    heads = [head for head in product(range(parts + 1), repeat=vectors.shape[1] - 1) if sum(head) <= parts]
    grid = np.array([[*head, parts - sum(head)] for head in heads]) / parts
    return [pairs[i] for i in np.unique((grid @ vectors.T).argmax(axis=1))]


def _rewards_without_matrix_zeros(model, sensor):
    """R[a][s][s'], as a reader has it that keeps each matrix sparse."""
    count, n, width = sensor.shape
    rules, table = model.specification.rewards, np.zeros((count, n, n, width))
    for position, (*indices, value) in enumerate(rules.rules):
        if position not in rules.matrix_zeros:
            table[tuple(slice(None) if i is None else i for i in indices)] = value
    return (table * sensor[:, None]).sum(axis=3)


def _read(model, faults):
    """T, O and the expected rewards, as the solver has them."""
    transition, sensor, arrivals, discount, start = to_arrays(model, reward_axes="a s s'")
    _, n, width = sensor.shape
    if "reward-zeros" in faults:
        arrivals = _rewards_without_matrix_zeros(model, sensor)
    reward = arrivals.sum(axis=2) if "reward-weights" in faults else (transition * arrivals).sum(axis=2)
    if "cost-sign" in faults and model.values == "cost":
        reward = -reward
    if "first-reward-discounted" in faults:
        reward = discount * reward
    if "transposed-transition" in faults:
        transition = transition.transpose(0, 2, 1)
    if "transposed-observation" in faults and n == width:
        sensor = sensor.transpose(0, 2, 1)
    final = sorted(model.final_indices)
    if "terminal-pays" in faults:
        reward[:, final] = reward.max()
    if "terminal-restarts" in faults:
        transition[:, final] = start
    return transition, sensor, reward


def solve(model, horizon, fault=None, *, parts=4, slack=0.01):
    """Returns (vectors, actions). `fault` is one name or several.

    The fault "grid" prunes on beliefs that are 1 / `parts` apart, and "missing-vectors" prunes within `slack`.
    """
    faults = {fault} if isinstance(fault, str) else set(fault or ())
    transition, sensor, reward = _read(model, faults)
    count, n, width = sensor.shape
    discount = float(model.discount)
    steps = int(np.log(1e-9) / np.log(discount)) if horizon is None else horizon + ("horizon" in faults)
    pairs = [(np.full(n, reward.min() if "initial-values" in faults else 0.0), 0)]
    for left in range(steps, 0, -1):
        rates = {"discount": 1.0, "compounded": discount**left, "other-discount": 0.85}
        rate = next((rate for name, rate in rates.items() if name in faults), discount)
        candidates = []
        for a in range(count):
            partial = [(reward[a], a)]
            for o in range(width):
                matrix = transition[a] * sensor[a, :, o]
                if "observation-state" in faults:
                    matrix = transition[a] * sensor[a, :, o][:, None]
                if "continuation-state" in faults:
                    matrix = np.diag(matrix.sum(axis=1))
                if "observation-weights" in faults:
                    matrix = transition[a]
                shares = [rate * matrix @ vector for vector, _ in pairs]
                partial = _prune([(total + share, a) for (total, _), share in product(partial, shares)], 1e-10)
            candidates += partial
        if "grid" in faults:
            pairs = _prune_on_a_grid(candidates, parts)
        else:
            pairs = _prune(candidates, slack if "missing-vectors" in faults else 1e-10)
    vectors, actions = np.array([vector for vector, _ in pairs]), [a for _, a in pairs]
    if "state-order" in faults:
        vectors = np.roll(vectors, 1, axis=1)
    if "no-labels" in faults:
        actions = [0] * len(actions)
    return vectors, [a + ("wrong-action" in faults) for a in actions]


def point_based(model, beliefs, backups):
    """A "lower bound" that starts from the rewards, and adds one backup at each belief in turn."""
    transition, sensor, reward = _read(model, ())
    vectors, actions = list(reward), list(range(len(reward)))
    for k in range(backups):
        belief, candidates = beliefs[k % len(beliefs)], []
        for a in range(len(reward)):
            total = reward[a].copy()
            for column in sensor[a].T:
                shares = np.array(vectors) @ (float(model.discount) * transition[a] * column).T
                total += shares[(shares @ belief).argmax()]
            candidates.append(total)
        actions.append(int((np.array(candidates) @ belief).argmax()))
        vectors.append(candidates[actions[-1]])
    return np.array(vectors), actions


# The cause that `verify` should name for each fault.
KINDS = {
    "horizon": "horizon",
    "discount": "discount",
    "compounded": "discount",
    "other-discount": "discount",
    "first-reward-discounted": "discount",
    "cost-sign": "cost-sign",
    "transposed-transition": "transposed-transition",
    "transposed-observation": "transposed-observation",
    "observation-state": "observation-state",
    "continuation-state": "continuation-state",
    "observation-weights": "observation-weights",
    "reward-weights": "reward-weights",
    "reward-zeros": "reward-zeros",
    "terminal-pays": "final-state",
    "terminal-restarts": "final-state",
    "initial-values": "initial-values",
    "state-order": "state-order",
    "wrong-action": "wrong-action",
    "no-labels": "wrong-action",
    "missing-vectors": "missing-vectors",
    "grid": "missing-vectors",
}
