"""The standard approximations in floats, as a user would write them."""

import numpy as np

from exactpomdp.testing import to_arrays


def _iterate(model, horizon, future):
    """`future(M, q)` gives what follows each action and state, where M[a, o, s, s'] has the discount in it."""
    transition, sensor, rewards, discount, _ = to_arrays(model)
    matrices = discount * np.einsum("ast,ato->aost", transition, sensor)
    q = np.zeros_like(rewards)
    for _ in range(horizon or int(np.log(1e-12) / np.log(discount))):
        q = rewards + future(matrices, q)
    return q


def qmdp(model, horizon):
    return _iterate(model, horizon, lambda matrices, q: matrices.sum(axis=1) @ q.max(axis=0))


def fib(model, horizon):
    return _iterate(model, horizon, lambda matrices, q: (matrices @ q.T).max(axis=3).sum(axis=1))


def blind(model, horizon):
    return _iterate(model, horizon, lambda matrices, q: np.einsum("aost,at->as", matrices, q))


def first_best(scores):
    return np.argmax(scores)


def pbvi(model, vectors, beliefs, choose=first_best, fault=None):
    """One backup, as (vector, action) pairs. `choose` gives the position of a highest score."""
    transition, sensor, rewards, discount, _ = to_arrays(model)
    subscripts = "ast,aso,kt->aoks" if fault == "observation-state" else "ast,ato,kt->aoks"
    shares = (1 if fault == "discount" else discount) * np.einsum(subscripts, transition, sensor, vectors)
    pairs = []
    for belief in beliefs:
        candidates = rewards.copy()
        for a, o in np.ndindex(shares.shape[:2]):
            if fault == "skips-impossible" and belief @ transition[a] @ sensor[a, :, o] == 0:
                continue
            candidates[a] += shares[a, o, 0 if fault == "first-successor" else choose(shares[a, o] @ belief)]
        a = int(choose(candidates @ belief))
        pairs.append((candidates[a], a))
    return pairs
