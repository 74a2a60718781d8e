"""Tiny random models that are full of loops, and naive twins for their totals. The twins read only these tables."""

import math
from dataclasses import dataclass
from fractions import Fraction as F
from functools import cache
from itertools import product

import exactpomdp as ep

KINDS = ("chance", "cost", "gains", "losses", "mixed")
REWARDS = {"chance": [0], "cost": [0, 0, -1, -2], "gains": [0, 0, 0, 0, 1, 2], "losses": [0, -1, -1, -3]}


@dataclass(frozen=True, eq=False)
class World:
    """`moves[a][s]`, `sights[a][t]` and `start` are dicts of probabilities. A run ends in `reach` or `avoid`."""

    kind: str
    moves: list
    sights: list
    rewards: list
    start: dict
    reach: frozenset = frozenset()
    avoid: frozenset = frozenset()
    offered: list | None = None
    seen: list | None = None

    @property
    def states(self):
        return range(len(self.moves[0]))

    @property
    def actions(self):
        return range(len(self.moves))

    @property
    def observations(self):
        return range(1 + max(o for rows in self.sights for row in rows for o in row))

    def has_ended(self, s):
        return s in self.reach or s in self.avoid

    def offers(self, s):
        return self.actions if self.offered is None else self.offered[s]

    def outcomes(self, a, s):
        return [(o, t, p * q) for t, p in self.moves[a][s].items() for o, q in self.sights[a][t].items()]

    def parts(self):
        """The start belief, by what is seen first."""
        parts = {}
        for s, p in self.start.items():
            parts.setdefault(self.seen and self.seen[s], {})[s] = p
        return list(parts.values())

    def _built(self, build, **arguments):
        model = build(
            states=len(self.states),
            actions=len(self.actions),
            transition=self.moves,
            reward=self.rewards,
            discount=1,
            start=self.start,
            offered=self.offered and dict(enumerate(self.offered)),
            **arguments,
        )
        if not self.reach:
            return model
        return model.with_goal(sorted(self.reach), avoid=sorted(self.avoid), cost=self.kind == "cost")

    def pomdp(self):
        seen = self.seen and {s: f"room{label}" for s, label in enumerate(self.seen)}
        return self._built(ep.POMDP, observations=len(self.observations), observation=self.sights, seen=seen)

    def mdp(self):
        return self._built(ep.MDP)


def _distribution(rng, items, most, weights):
    chosen = rng.sample(list(items), min(rng.randint(1, most), len(items)))
    shares = [rng.choice(weights) for _ in chosen]
    return {item: F(share, sum(shares)) for item, share in zip(chosen, shares)}


def random_world(rng, kind, most_states=5, weights=(1, 1, 2, 3), sizes=(1,)):
    """Probabilities are in proportion to some of the `weights`, and each reward is scaled by one of the `sizes`."""
    states, actions = range(rng.randint(2, most_states)), range(rng.randint(1, 3))
    last, spread, noise = states[-1], rng.choice([1, 2, 2, 3]), rng.choice([1, 1, 2])
    has_sink = kind == "mixed" or rng.random() < 0.7

    def move(s):
        if s == last and has_sink:
            return {s: F(1)}
        if kind == "mixed" and rng.random() < 0.9:
            onward = _distribution(rng, states[:-1], spread, weights)
            return {t: p / 2 for t, p in onward.items()} | {last: F(1, 2)}
        return {s: F(1)} if rng.random() < 0.25 else _distribution(rng, states, spread, weights)

    def reward(s):
        return 0 if s == last and has_sink else rng.choice(REWARDS.get(kind, [-2, -1, 0, 1, 3])) * rng.choice(sizes)

    # A state's room is seen at the start and at every step, and may restrict the actions.
    has_rooms, signals = rng.random() < 0.4, range(rng.randint(1, 2))
    rooms = [rng.randrange(2) if has_rooms else 0 for _ in states]
    menus = [sorted(rng.sample(actions, rng.randint(1, len(actions)))) for _ in range(2)]

    def sight(t):
        return {rooms[t] * len(signals) + o: p for o, p in _distribution(rng, signals, noise, weights).items()}

    has_goal = kind in ("chance", "cost")
    avoid = frozenset([last - 1] if has_goal and last > 1 and rng.random() < 0.5 else [])
    at_the_end = {t: sight(t) for t in [last, *avoid]}  # the same for every action
    return World(
        kind,
        moves=[[move(s) for s in states] for _ in actions],
        sights=[[at_the_end.get(t) or sight(t) for t in states] for _ in actions],
        rewards=[[reward(s) for s in states] for _ in actions],
        start=_distribution(rng, states if rng.random() < 0.3 else states[:-1], 3, weights),
        reach=frozenset([last] if has_goal else []),
        avoid=avoid,
        offered=[menus[room] for room in rooms] if has_rooms and rng.random() < 0.7 else None,
        seen=rooms if has_rooms else None,
    )


def is_infinite(value):
    return value in (math.inf, -math.inf)


def weighted(terms):
    """The sum of p * value. Any infinite values have one sign."""
    terms = list(terms)
    return next((value for _, value in terms if is_infinite(value)), None) or sum(p * value for p, value in terms)


def closure(roots, following):
    found = set(roots)
    waiting = list(found)
    while waiting:
        new = set(following(waiting.pop())) - found
        found |= new
        waiting += new
    return found


class NotOfferedError(Exception):
    pass


def run_value(world, action_of, next_node, start):
    """The total from `start`, a dict of probabilities of (node, state), by Gaussian elimination."""

    @cache
    def step(pair):
        n, s = pair
        if world.has_ended(s):
            return 0, {pair: F(1)}
        a, row = action_of(n, s), {}
        if a not in world.offers(s):
            raise NotOfferedError
        for o, t, p in world.outcomes(a, s):
            after = (None if world.has_ended(t) else next_node(n, o)), t
            row[after] = row.get(after, 0) + p
        return world.rewards[a][s], row

    pairs = closure(start, lambda pair: step(pair)[1])
    ahead = {pair: closure([pair], lambda pair: step(pair)[1]) for pair in pairs}
    recurrent = {pair for pair in pairs if all(pair in ahead[other] for other in ahead[pair])}
    if world.kind == "cost" and any(s not in world.reach for _, s in recurrent):
        return -math.inf
    if endless := [step(pair)[0] for pair in recurrent if step(pair)[0] != 0]:
        return math.inf if endless[0] > 0 else -math.inf

    # Each equation is value = constant + row . values. One unknown after another is put into all the rest.
    equations = {pair: [F(step(pair)[0]), dict(step(pair)[1])] for pair in pairs - recurrent}
    equations |= {pair: [F(world.kind == "chance" and pair[1] in world.reach), {}] for pair in recurrent}
    equations["start"] = [F(0), dict(start)]
    for pair in pairs:
        constant, row = equations.pop(pair)
        leaving = 1 - row.pop(pair, 0)
        for equation in equations.values():
            if share := F(equation[1].pop(pair, 0)) / leaving:
                equation[0] += share * constant
                for other, p in row.items():
                    equation[1][other] = equation[1].get(other, 0) + share * p
    return equations["start"][0]


def graph_value(world, nodes, first, belief):
    """Each node is an action, and a successor for each observation."""
    start = {(first, s): p for s, p in belief.items()}
    return run_value(world, lambda n, s: nodes[n][0], lambda n, o: nodes[n][1][o], start)


def small_graphs(world, rng, count):
    """Every graph of one node, and some of two and three."""
    width = len(world.observations)
    yield from ([(a, [0] * width)] for a in world.actions)
    for _ in range(count):
        size = rng.randint(2, 3)
        yield [(rng.choice(world.actions), rng.choices(range(size), k=width)) for _ in range(size)]


def best_graph_value(world, graphs, belief):
    best = -math.inf
    for nodes in graphs:
        try:
            best = max(best, graph_value(world, nodes, 0, belief))
        except NotOfferedError:
            continue
    return best


def policy_value(world, actions, s):
    """For an agent that sees the state."""
    return run_value(world, lambda n, s: actions[s], lambda n, o: 0, {(0, s): F(1)})


def mdp_values(world):
    policies = list(product(*map(world.offers, world.states)))
    return tuple(max(policy_value(world, actions, s) for actions in policies) for s in world.states)


def _branches(world, belief, a):
    """The weights that go on after each observation."""
    branches = {}
    for s, weight in belief:
        for o, t, p in world.outcomes(a, s):
            if not world.has_ended(t):
                branch = branches.setdefault(o, {})
                branch[t] = branch.get(t, 0) + weight * p
    return list(branches.values())


def _normalised(weights):
    return tuple(sorted((s, weight / sum(weights.values())) for s, weight in weights.items()))


def _offered(world, belief):
    return [a for a in world.actions if all(a in world.offers(s) for s, _ in belief)]


def _going_on(world):
    parts = [{s: p for s, p in part.items() if not world.has_ended(s)} for part in world.parts()]
    return [part for part in parts if part]


def horizon_value(world, horizon):
    """The optimum of so many steps. It rises to the total if nothing is lost, and stays above if nothing is gained."""

    def reward(a, s):
        if world.kind == "chance":
            return sum(p for t, p in world.moves[a][s].items() if t in world.reach)
        return world.rewards[a][s]

    @cache
    def value(belief, steps):
        def q(a):
            later = sum(scaled(branch, steps - 1) for branch in _branches(world, belief, a))
            return sum(p * reward(a, s) for s, p in belief) + later

        return max(map(q, _offered(world, belief))) if steps else 0

    def scaled(weights, steps):
        return sum(weights.values()) * value(_normalised(weights), steps)

    won = sum(p for s, p in world.start.items() if s in world.reach and world.kind == "chance")
    return won + sum(scaled(part, horizon) for part in _going_on(world))


def has_few_beliefs(world, most=60):
    found = list(map(_normalised, _going_on(world)))
    for belief in found:
        for a in _offered(world, belief):
            found += {_normalised(branch) for branch in _branches(world, belief, a)}.difference(found)
        if len(found) > most:
            return False
    return True
