"""Policy bounds and point bounds on random models, against a naive twin that uses plain fractions."""

import json
import random
from fractions import Fraction as F
from functools import cache
from math import ceil, floor

import pytest
from kernel_helpers import at, by_hand, paths, words

from exactpomdp.checker import check

UNIT, SHARE_UNIT = 64, 8
TINY = F(1, 10**50)
STATES, ACTIONS, OBSERVATIONS = range(3), range(2), range(2)
CASES = [(seed, horizon) for seed in range(8) for horizon in (None, 1, 3)]


def integers(numbers):
    return " ".join(map(str, numbers))


def dot(left, right):
    return sum(x * y for x, y in zip(left, right))


def sparse(row):
    return [[i, str(p)] for i, p in enumerate(row) if p]


class Twin:
    """A random model. With an odd seed, state 0 is told apart at the start and does not offer action 1."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        T = [[self.distribution(3) for _ in STATES] for _ in ACTIONS]
        sensor = [[self.distribution(2) for _ in STATES] for _ in ACTIONS]
        self.r = [[F(self.random.randint(-6, 6), 3) for _ in STATES] for _ in ACTIONS]
        start = [F(1, 6), F(1, 3), F(1, 2)]
        self.parts = [start]
        self.has_faces = seed % 2 == 1
        if self.has_faces:
            # Observation 0 is seen in state 0 alone, so the faces {0} and {1, 2} are never mixed.
            sensor = [[[1, 0], [0, 1], [0, 1]]] * 2
            T[1][0], self.r[1][0] = T[0][0], self.r[0][0] - 1
            self.parts = [[start[0], 0, 0], [0, *start[1:]]]
        self.M = [
            [[[T[a][s][t] * sensor[a][t][o] / 3 for t in STATES] for s in STATES] for o in OBSERVATIONS]
            for a in ACTIONS
        ]
        self.model = {
            "states": ["x", "y", "z"],
            "actions": ["a", "b"],
            "observations": ["o", "p"],
            "discount": "1/3",
            "start": sparse(start),
            "T": [[sparse(row) for row in rows] for rows in T],
            "O": [[sparse(row) for row in rows] for rows in sensor],
            "r": words(self.r),
        }
        if self.has_faces:
            self.model["T"][1][0] = []
            self.model["seen"] = [7, 2, 2]

    def distribution(self, size):
        weights = [self.random.randint(0, 2) for _ in range(size)]
        weights[self.random.randrange(size)] += 1
        return [F(w, sum(weights)) for w in weights]

    def check(self, claim):
        return check(by_hand(self.model, claim) | ({"faces": [[0], [1, 2]]} if self.has_faces else {}))

    def after(self, b, a, o):
        return [dot(b, column) for column in zip(*self.M[a][o])]

    def optimum(self, b, steps):
        if steps == 0 or not any(b):
            return 0
        later = [sum(self.optimum(self.after(b, a, o), steps - 1) for o in OBSERVATIONS) for a in ACTIONS]
        return max(dot(b, self.r[a]) + later[a] for a in ACTIONS)

    def policy_bound(self, horizon):
        """A random tree on the least supports. For the infinite horizon, it ends in repeating action 0."""
        supports, nodes, vectors = [list(STATES)], [], []
        if horizon is None:
            count = sum(any(map(any, self.M[0][o])) for o in OBSERVATIONS)
            low = floor(min(self.r[0]) * F(3, 2) * UNIT)
            nodes.append([0, 0, [0] * count, integers([low] * 3)])
            vectors.append([F(low, UNIT)] * 3)

        def grow(support, steps):
            if steps == 0:
                return 0
            a = self.random.choice(ACTIONS)
            total, successors = self.r[a], []
            for o in OBSERVATIONS:
                arrivals = [t for t in STATES if any(self.M[a][o][s][t] for s in support)]
                if arrivals and (steps > 1 or horizon is None):
                    successors.append(grow(arrivals, steps - 1))
                    total = [x + dot(row, vectors[successors[-1]]) for x, row in zip(total, self.M[a][o])]
            supports.append(support)
            nodes.append([len(supports) - 1, a, successors, None])
            vectors.append([F(floor(x * UNIT), UNIT) for x in total])
            return len(nodes) - 1

        first = [grow([s for s in STATES if part[s]], horizon or 2) for part in self.parts]
        value = sum(dot(part, vectors[i]) for part, i in zip(self.parts, first))
        proof = {"unit": str(UNIT), "supports": supports, "nodes": nodes, "first": first}
        return {"kind": "policy-bound", "horizon": horizon, "belief": None, "value": str(value), "proof": proof}

    def levels(self, horizon):
        """The floor and the corners, times the unit. For the infinite horizon, they are improved from constants."""
        low, high = (0, 0) if horizon else (-5 * UNIT, 5 * UNIT)
        levels = [([low] * 3, [[high] * 3] * 2)]
        for _ in range(horizon or 3):
            lows, highs = levels[-1]

            def backup(a, s, vectors):
                later = sum(max(dot(self.M[a][o][s], v) for v in vectors) for o in OBSERVATIONS)
                return self.r[a][s] * UNIT + later

            floors = [floor(min(backup(a, s, [lows]) for a in ACTIONS)) for s in STATES]
            levels.append((floors, [[ceil(backup(a, s, highs)) for s in STATES] for a in ACTIONS]))
        return levels if horizon else levels[-1:]

    def point_bound(self, horizon):
        """Each q is the least that the rule allows. A point has either backups or mixtures of its own."""
        levels, points, known = self.levels(horizon), [], []

        def interpolate(c, level):
            """Random mixtures, some with more mass than c, and the bound that they give for each action."""
            lows, corners = levels[level]
            usable = [k for k, point in enumerate(points) if point[0] == level]
            mixtures, bounds = [], [dot(c, corner) for corner in corners]
            for _ in range(3 if usable else 0):
                indices = self.random.choices(usable, k=self.random.randint(0, 2))
                shares = [ceil(SHARE_UNIT * sum(c) / sum(known[k][0]) / self.random.randint(1, 4)) for k in indices]
                mixtures.append([indices, integers(shares)])
                multiples = [F(share, SHARE_UNIT) for share in shares]
                d = [c[s] - dot(multiples, [known[k][0][s] for k in indices]) for s in STATES]
                for a in ACTIONS:
                    rest = sum(d[s] * (corners[a][s] if d[s] >= 0 else lows[s]) for s in STATES)
                    bounds[a] = min(bounds[a], dot(multiples, [known[k][1][a] for k in indices]) + rest)
            return mixtures, bounds

        for level in range(1, horizon + 1) if horizon else [0]:
            for has_backups in True, True, False, True:
                weights = [p.numerator for p in self.distribution(3)]
                own, bounds = interpolate([F(w) for w in weights], level)
                backups = [None, None]
                for a in ACTIONS if has_backups else ():
                    later = [interpolate(self.after(weights, a, o), max(level - 1, 0)) for o in OBSERVATIONS]
                    backups[a] = [[o, mixtures] for o, (mixtures, _) in enumerate(later)]
                    bounds[a] = min(bounds[a], dot(weights, self.r[a]) * UNIT + sum(max(x) for _, x in later))
                q = [ceil(x) for x in bounds]
                states = [s for s in STATES if weights[s]]
                points.append([level, states, integers(filter(None, weights)), integers(q), own, backups])
                known.append((weights, q))

        first = [interpolate(part, horizon or 0) for part in self.parts]
        stated = levels[1:] if horizon else levels
        proof = {
            "unit": str(UNIT),
            "share_unit": str(SHARE_UNIT),
            "first_scale": "1",
            "floor": [integers(lows) for lows, _ in stated],
            "corners": [[integers(corner) for corner in corners] for _, corners in stated],
            "points": points,
            "first": [mixtures for mixtures, _ in first],
        }
        value = F(sum(max(bounds) for _, bounds in first), UNIT)
        return {"kind": "point-bound", "horizon": horizon, "belief": None, "value": str(value), "proof": proof}


@cache
def true_interval(seed, horizon):
    """The optimum by expanding every history. After four steps, rewards of at most 3 in size add at most 1/18."""
    twin = Twin(seed)
    value = sum(twin.optimum(part, horizon or 4) for part in twin.parts)
    return (value, value) if horizon else (value - F(1, 18), value + F(1, 18))


@pytest.mark.parametrize(("seed", "horizon"), CASES)
def test_the_kernel_finds_exactly_the_values_of_the_twin(seed, horizon):
    twin = Twin(seed)
    lower, upper = twin.policy_bound(horizon), twin.point_bound(horizon)
    low, high = true_interval(seed, horizon)
    assert F(lower["value"]) <= high and low <= F(upper["value"])
    for claim, nudge in (lower, TINY), (upper, -TINY):
        assert twin.check(claim).failure is None
        assert twin.check(claim | {"value": str(F(claim["value"]) + nudge)}).failure.startswith("claims[0].value")


@pytest.mark.parametrize(("seed", "horizon"), CASES[:9])
def test_the_kernel_finds_exactly_each_q_of_the_twin(seed, horizon):
    twin = Twin(seed)
    claim = twin.point_bound(horizon)
    for i, point in enumerate(claim["proof"]["points"]):
        written = point[3]
        for a in ACTIONS:
            point[3] = integers(int(x) - (b == a) for b, x in enumerate(written.split()))
            assert twin.check(claim).failure.startswith(f"claims[0], point {i}:")
        point[3] = written


def mutate(claim, chance):
    """Changes an index or a number of the proof, or drops or repeats an entry."""
    path = chance.choice([path for path in paths(claim["proof"]) if len(path) > 1])
    parent, key = at(claim["proof"], path[:-1]), path[-1]
    item = parent[key]
    if isinstance(item, int):
        parent[key] += chance.choice([-1, 1])
    elif isinstance(item, str) and item:
        numbers = [int(x) for x in item.split()]
        numbers[chance.randrange(len(numbers))] += chance.choice([-1, 1]) * chance.choice([1, 8, 64, 512])
        parent[key] = integers(numbers)
    elif chance.random() < 0.5:
        del parent[key]
    else:
        parent[key] = json.loads(json.dumps(chance.choice(parent)))


@pytest.mark.parametrize(("seed", "horizon"), CASES[:12])
def test_no_mutated_proof_proves_a_false_bound(seed, horizon):
    twin = Twin(seed)
    low, high = true_interval(seed, horizon)
    survivors = 0
    for claim, false in (twin.policy_bound(horizon), high + TINY), (twin.point_bound(horizon), low - TINY):
        text = json.dumps(claim | {"value": str(false)})
        for _ in range(50):
            mutant = json.loads(text)
            mutate(mutant, twin.random)
            verdict = twin.check(mutant)
            assert not verdict.passed
            survivors += verdict.failure.startswith("claims[0].value")
    assert survivors > 0  # some mutants pass every step but the last
