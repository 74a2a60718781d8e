"""Arbitrary claims that satisfy the local inequalities, on tiny models full of loops, against brute force.

Each model has few reachable beliefs. They are a finite MDP, so one of its stationary policies is optimal.
"""

import random
from collections import Counter
from fractions import Fraction as F
from itertools import combinations, product
from math import ceil, floor, inf, lcm

import pytest
from kernel_helpers import by_hand, only
from kernel_totals_helpers import (
    loss,
    minus_infinity,
    model_of,
    onward,
    plus_infinity,
    total_lower,
    total_optimum,
    total_upper,
)

from exactpomdp.checker import check, kernel

STATES, ACTIONS, GOAL = range(4), range(2), 3
UNIT = 4
REWARDS = {"chance": [0], "cost": [0, 0, -1], "gains": [0, 0, 1], "losses": [0, 0, -1], "both": [0, 1, -1]}


def reachable(origins, successors):
    found = list(origins)
    for item in found:
        found.extend(other for other in dict.fromkeys(successors(item)) if other not in found)
    return found


def chain_total(start, steps, must_end):
    """The total of a Markov chain, where steps[i] is (reward, {j: probability}). None if it has no total."""
    onwards = {i: set(reachable([i], lambda j: steps[j][1])) for i in reachable([start], lambda j: steps[j][1])}
    endless = {i for i in onwards if all(sum(steps[j][1].values()) == 1 and i in onwards[j] for j in onwards[i])}
    signs = {steps[i][0] > 0 for i in endless if steps[i][0] != 0}
    if must_end and endless:
        return -inf
    if signs:
        return None if len(signs) == 2 else inf if True in signs else -inf
    passing = [i for i in onwards if i not in endless]
    rows = [[F(i == j) - steps[i][1].get(j, 0) for j in passing] + [steps[i][0]] for i in passing]
    for k in range(len(rows)):
        pivot = [x / rows[k][k] for x in rows[k]]
        rows = [pivot if i == k else [x - row[k] * y for x, y in zip(row, pivot)] for i, row in enumerate(rows)]
    return rows[0][-1] if start in passing else 0


class World:
    """A random model with a naive twin of the cut model. Weights are dictionaries from states."""

    def __init__(self, rng, family):
        def distribution(options, sizes):
            chosen = rng.sample(options, rng.choice(sizes))
            return {i: F(1, len(chosen)) for i in chosen}

        self.family = family
        self.moves = [
            [{s: F(1)} if s == GOAL or rng.random() < 0.25 else distribution(STATES, [1, 1, 2]) for s in STATES]
            for _ in ACTIONS
        ]
        self.sights = [[distribution([0, 1], [1] * 7 + [2]) for _ in STATES] for _ in ACTIONS]
        self.rewards = [[0 if s == GOAL else rng.choice(REWARDS[family]) for s in STATES] for _ in ACTIONS]
        self.start = distribution(STATES, [1, 2, 2])
        objective = family if family in ("chance", "cost") else None
        self.model = model_of(self.moves, self.rewards, self.start, self.sights, objective, reach=[GOAL])
        self.won = self.start.get(GOAL, 0) if family == "chance" else 0
        if family == "chance":
            self.rewards = [[0 if s == GOAL else rows[s].get(GOAL, 0) for s in STATES] for rows in self.moves]
        self.live = [s for s in sorted(self.ahead(self.start)) if self.is_live(s)]
        self.first = {s: p for s, p in self.start.items() if s in self.live}

    def ahead(self, states):
        return reachable(states, lambda s: [t for rows in self.moves for t in rows[s]])

    def is_live(self, s):
        if self.family == "cost":
            return s != GOAL
        return any(rewards[t] for rewards in self.rewards for t in self.ahead([s]))

    def reward(self, weights, a):
        return sum(w * self.rewards[a][s] for s, w in weights.items())

    def after(self, weights, a):
        branches = {}
        for s, w in weights.items():
            for t, p in self.moves[a][s].items():
                for o, q in self.sights[a][t].items():
                    if t in self.live:
                        branches.setdefault(o, Counter())[t] += w * p * q
        return dict(sorted(branches.items()))

    def beliefs(self):
        """Each reachable belief's step under each action, or None if there are many."""

        def normalised(weights):
            return tuple(sorted((s, w / sum(weights.values())) for s, w in weights.items()))

        found, steps = [normalised(self.first)], {}
        for belief in found:
            steps[belief] = []
            for a in ACTIONS:
                chances = Counter()
                for weights in self.after(dict(belief), a).values():
                    chances[normalised(weights)] += sum(weights.values())
                steps[belief].append((self.reward(dict(belief), a), chances))
                found.extend(other for other in chances if other not in found)
            if len(found) > 4:
                return None
        return steps

    def optimum(self, beliefs):
        totals = []
        for policy in product(*beliefs.values()):
            totals.append(chain_total(next(iter(beliefs)), dict(zip(beliefs, policy)), self.family == "cost"))
        return None if None in totals else self.won + sum(self.first.values()) * max(totals)


def random_graph(rng, world, support, count):
    actions = [rng.choice(ACTIONS) for _ in range(count)]
    return [(a, {o: rng.randrange(count) for o in world.after(dict.fromkeys(support, 1), a)}) for a in actions]


def lowered_vectors(rng, world, graph):
    """Arbitrary entries, lowered until none is above its plan's. None if they keep falling."""
    steps = {}
    for (i, (a, successors)), s in product(enumerate(graph), world.live):
        outcomes = [((successors[o], t), p) for o, c in world.after({s: 1}, a).items() for t, p in c.items()]
        steps[i, s] = world.rewards[a][s] * UNIT, outcomes
    entries = dict.fromkeys(steps, rng.choice([-1, 0, 1, 2]) * UNIT)
    for _ in range(12):
        earned = {pair: floor(r + sum(p * entries[j] for j, p in outcomes)) for pair, (r, outcomes) in steps.items()}
        if all(entries[pair] <= earned[pair] for pair in steps):
            return [{s: entries[i, s] for s in world.live} for i in range(len(graph))]
        entries = {pair: min(entries[pair], earned[pair]) for pair in steps}
    return None


def lower_claims(rng, world):
    graph = random_graph(rng, world, world.live, rng.choice([1, 1, 2, 3]))
    vectors = lowered_vectors(rng, world, graph)
    if vectors is None:
        return
    value = world.won + sum(p * vectors[0][s] for s, p in world.first.items()) / UNIT
    nodes = [[0, a, list(after.values()), " ".join(map(str, v.values()))] for (a, after), v in zip(graph, vectors)]
    yield total_lower(value, [world.live], nodes, unit=UNIT)
    if len(graph) == 1:
        vector = [F(vectors[0].get(s, 0), UNIT) + (s == GOAL and world.family == "chance") for s in STATES]
        sights = len(world.model["observations"])
        cover = [{"projections": [[None]] * sights, "pairs": [[None]] * sights, "sums": [only(0)]}] * len(ACTIONS)
        yield total_optimum(value, [vector], [[graph[0][0], [0] * sights]], cover)


def some_states(rng, states):
    return sorted(rng.sample(states, rng.randint(1, len(states))))


def fitting(sets, branches):
    """The pairs (observation, index) for which the set is possible after the observation."""
    return [(o, k) for o, c in branches.items() for k, states in enumerate(sets) if set(states) <= set(c)]


def random_layers(rng, world):
    """Arbitrary sets, with moves that fit wherever some do."""
    sets, layers = [], []
    for _ in range(rng.choice([1, 1, 2])):
        earlier = len(sets)
        sets.extend(some_states(rng, world.live) for _ in range(rng.choice([1, 1, 2])))
        layers.append([])
        for states in sets[earlier:]:
            moves = []
            for a in ACTIONS:
                options = fitting(sets, world.after(dict.fromkeys(states, 1), a))
                losses = [(o, k) for o, k in options if k < earlier or rng.random() < 0.2]
                staying = {o: k for o, k in options if k >= earlier}
                moves.append(loss(*losses[0]) if losses else onward(*staying.items()))
            layers[-1].append([states, some_states(rng, states), moves])
    return layers


def split(c, points, k):
    """The share of each point in c. The corners are the first points."""
    multiple = 0 if k is None else min(F(c.get(s, 0), w) for s, w in points[k].items())
    shares = [(points.index({s: 1}), x - multiple * points[k or 0].get(s, 0)) for s, x in c.items()]
    return [*shares, (k or 0, multiple)]


def upper_claims(rng, world, beliefs, layers):
    """Arbitrary values, raised until none is below its backup."""
    points = [{s: 1} for s in world.live]
    points += [{s: int(p * lcm(*(q.denominator for _, q in belief))) for s, p in belief} for belief in beliefs]
    lost = [states for layer in layers for states, _, _ in layer]
    backups, steps = [[] for _ in points], []
    for (j, weights), a in product(enumerate(points), ACTIONS):
        branches = world.after(weights, a)
        if losses := fitting(lost, branches):
            backups[j].append(loss(*losses[0]))
            continue
        chosen = {o: rng.randrange(len(points)) for o in branches if rng.random() < 0.8}
        backups[j].append(onward(*chosen.items()))
        shares = [share for o, c in branches.items() for share in split(c, points, chosen.get(o)) if share[1]]
        steps.append((j, world.reward(weights, a) * UNIT, shares))
    level = rng.choice([-2, -1, 0, 0]) * UNIT
    values = [level * sum(weights.values()) for weights in points]
    for _ in range(12):
        before = list(values)
        for j, reward, shares in steps:
            values[j] = max(values[j], ceil(reward + sum(share * values[k] for k, share in shares)))
        if values == before:
            first = rng.randrange(len(world.live), len(points))
            value = world.won + F(sum(share * values[k] for k, share in split(world.first, points, first)), UNIT)
            written = [
                [list(weights), " ".join(map(str, weights.values())), str(F(x, UNIT)), backup]
                for weights, x, backup in zip(points, values, backups)
            ]
            yield total_upper(value, written, [first], layers)
            return


def claims_about(rng, world, beliefs):
    for _ in range(2):
        yield from lower_claims(rng, world)
    yield from upper_claims(rng, world, beliefs, [])
    if world.family in ("cost", "losses"):
        for _ in range(3):
            layers = random_layers(rng, world)
            yield minus_infinity(layers, sum(map(len, layers)) - 1)
        yield from upper_claims(rng, world, beliefs, layers)
    elif world.family != "chance":
        support = some_states(rng, world.live)
        graph = random_graph(rng, world, support, rng.choice([1, 2]))
        yield plus_infinity([support], [[0, a, list(successors.values())] for a, successors in graph])


def is_true(claim, optimum):
    if optimum is None:
        return False
    if claim["kind"].endswith("infinity"):
        return optimum == (inf if claim["kind"] == "total-plus-infinity" else -inf)
    value = F(claim["value"])
    return {"total-lower": value <= optimum, "total-upper": value >= optimum, "total-optimum": value == optimum}[
        claim["kind"]
    ]


def fuzz(family, seed, rounds):
    """Returns the kinds of claim that were accepted, and the number of false claims."""
    rng = random.Random(seed)
    accepted, false_count = Counter(), 0
    for _ in range(rounds):
        world = World(rng, family)
        beliefs = world.beliefs() if world.first else None
        if beliefs is None:
            continue
        optimum = world.optimum(beliefs)
        for claim in claims_about(rng, world, beliefs):
            false_count += not is_true(claim, optimum)
            if check(by_hand(world.model, claim)).passed:
                assert is_true(claim, optimum), (world.model, claim, optimum)
                accepted[claim["kind"].removeprefix("total-")] += 1
    return accepted, false_count


@pytest.mark.parametrize(
    ("family", "kinds"),
    [
        ("chance", "lower upper optimum"),
        ("cost", "lower upper minus-infinity"),
        ("gains", "lower upper optimum plus-infinity"),
        ("losses", "lower upper optimum minus-infinity"),
        ("both", "lower upper"),
    ],
)
def test_every_accepted_claim_is_true(family, kinds):
    accepted, false_count = fuzz(family, seed=1, rounds=80)
    assert set(kinds.split()) <= set(accepted)
    assert false_count >= 20


def test_the_search_for_a_loop_agrees_with_trying_every_set():
    rng = random.Random(1)
    sets = [set(items) for size in range(1, 6) for items in combinations(range(5), size)]
    for _ in range(300):
        choices = [(rng.randrange(5), rng.choices(range(5), k=rng.randint(1, 3))) for _ in range(rng.randrange(9))]
        expected = any(items <= {i for i, successors in choices if items.issuperset(successors)} for items in sets)
        assert kernel.has_loop(5, choices) == expected
