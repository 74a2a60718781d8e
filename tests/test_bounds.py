"""Bounds at one belief hold the exact optimum, the kernel proves them, and their policy earns them."""

import random
from fractions import Fraction as F

import naive
import pytest
from helpers import CORPUS, needs_corpus, with_rewards

import exactpomdp as ep
from exactpomdp import clock
from exactpomdp.errors import LimitError
from exactpomdp.solvers.crude_bounds import crude_bounds
from exactpomdp.solvers.exact import closure
from exactpomdp.solvers.point_based.search import Search
from exactpomdp.values.proved_bounds import Proofs, ProvedBounds

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TIGER = ep.examples.tiger(discount="3/4")
TIGER_VALUES = {None: F(1220, 631), 3: F(-1) + F(-3, 4) + F(9, 16) * F(118, 25)}  # listen twice, then 4.72
GENEROUS = 120  # seconds

REWARDS = {
    "mixed": lambda x, draw: x,
    "negative": lambda x, draw: -abs(x),
    "sparse": lambda x, draw: max(x - 4, 0),
    "zero": lambda x, draw: 0,
    "constant": lambda x, draw: -3,
    "tiny": lambda x, draw: F(x, 10**400),
    "huge": lambda x, draw: x * 10**400,
    "catastrophe": lambda x, draw: -(10**12) if draw.random() < 0.2 else x,
    "lopsided": lambda x, draw: x * F(10) ** draw.choice([-400, -30, 0, 30]),
}


def random_row(draw, size, kind):
    weights = [F(draw.choice([0, 0, 1, 2, 5])) for _ in range(size)]
    weights[draw.randrange(size)] += 1
    if kind == "tiny":
        weights[draw.randrange(size)] += F(1, 10 ** draw.choice([12, 30, 320, 400]))
    row = [weight / sum(weights) for weight in weights]
    if kind == "as written":
        mass = 1 + F(draw.randint(-9, 9), 10**6)
        return [f"{float(min(p * mass, 1)):.7f}" for p in row]
    return row


def random_model(seed, discounts, resets=False):
    """With `resets`, a step forgets all but what is observed, so that the optimum is that of a small MDP."""
    draw = random.Random(seed)
    states, actions = [f"s{s}" for s in range(draw.randint(1, 4))], [f"a{a}" for a in range(draw.randint(1, 3))]
    sight_count, kind = draw.randint(1, 2), draw.choice(["plain", "tiny", "as written"])
    reward = list(REWARDS.values())[seed % len(REWARDS)]
    rewards = [[reward(draw.randint(-9, 9), draw) for _ in states] for _ in actions]
    moves = [[random_row(draw, len(states), kind) for _ in states] for _ in actions]
    if resets:
        moves = [[rows[0]] * len(states) for rows in moves]
    sights = [[random_row(draw, sight_count, kind) for _ in states] for _ in actions]

    declared, declaration = {}, draw.choice([None, "seen", "offered", "final"])
    if declaration in ("seen", "offered"):
        sides, nothing = [draw.randrange(2) for _ in states], [0] * sight_count
        sights = [[nothing + row if side else row + nothing for side, row in zip(sides, rows)] for rows in sights]
        declared["seen"] = {state: f"side{side}" for state, side in zip(states, sides)}
    if declaration == "offered":
        menus = [sorted(draw.sample(actions, draw.randint(1, len(actions)))) for _ in range(2)]
        declared["offered"] = {state: menus[side] for state, side in zip(states, sides)}
        for a, action in enumerate(actions):
            for s, side in enumerate(sides):
                if action not in menus[side]:
                    moves[a][s], rewards[a][s] = [0] * len(states), 0
    if declaration == "final" and not resets:
        declared["final"] = states[-1:]
        for a in range(len(actions)):
            moves[a][-1], rewards[a][-1] = [0] * (len(states) - 1) + [1], 0
    return ep.POMDP(
        states=states,
        actions=actions,
        observations=len(sights[0][0]),
        transition=moves,
        observation=sights,
        discount=draw.choice(discounts),
        start=random_row(draw, len(states), kind),
        as_written=kind == "as written",
        **{draw.choice(["reward", "reward", "cost"]): rewards},
        **declared,
    )


# The optimum by its definition, from the model's tables alone


def first_weights(model):
    sights = model.seen or [""] * len(model.states)
    parts = {label: tuple(p * (seen == label) for p, seen in zip(model.start, sights)) for label in sights}
    return {label: weights for label, weights in parts.items() if any(weights)}


def offered(model, weights):
    return [a for a in range(len(model.actions)) if all(any(row) for w, row in zip(weights, model.T[a]) if w)]


def following(model, weights, a):
    arrivals = [naive.dot(weights, column) for column in zip(*model.T[a])]
    return [tuple(p * seen for p, seen in zip(arrivals, column)) for column in zip(*model.O[a])]


def tree_value(model, weights, steps, node=None, graph=None):
    """Of the best tree, or of the one that unrolls a graph from this node."""
    if steps == 0 or not any(weights):
        return 0
    values = []
    for a in offered(model, weights):
        if graph is None or graph[node].action == a:
            nodes = [None] * len(model.observations) if graph is None else graph[node].successors
            later = [tree_value(model, w, steps - 1, n, graph) for w, n in zip(following(model, weights, a), nodes)]
            values.append(naive.dot(weights, model.r[a]) + model.discount * sum(later))
    assert values, "the graph takes an action that is not offered"
    return max(values)


def finite_optimum(model, horizon):
    return sum(tree_value(model, weights, horizon) for weights in first_weights(model).values())


def optimum_with_resets(model):
    """Policy iteration over the few beliefs that there are."""
    first = list(first_weights(model).values())
    beliefs, options = list(first), []
    for weights in beliefs:
        options.append([])
        for a in offered(model, weights):
            row = {}
            for after in filter(any, following(model, weights, a)):
                belief = tuple(w / sum(after) for w in after)
                if belief not in beliefs:
                    beliefs.append(belief)
                row[beliefs.index(belief)] = row.get(beliefs.index(belief), 0) + model.discount * sum(after)
            options[-1].append((naive.dot(weights, model.r[a]), row))

    def worth(option):
        return option[0] + sum(p * values[j] for j, p in option[1].items())

    chosen = [listed[0] for listed in options]
    while True:
        equations = [[(i == j) - row.get(j, 0) for j in range(len(beliefs))] + [r] for i, (r, row) in enumerate(chosen)]
        values = naive._solve(equations)
        chosen = [max(listed, key=worth) for listed in options]
        if list(map(worth, chosen)) == values:
            return sum(values[: len(first)])


# What every result must satisfy


def parts_of(model):
    return list(model.parts(model.sparse_belief()).values())


def result_of(model, horizon, proofs):
    return ProvedBounds(model, horizon, "bounded", Proofs(*proofs))


def found_by(search, model):
    roots = range(len(search.problem.roots))
    return result_of(
        model, search.problem.horizon, (search.findings.policy_proof(roots), search.findings.point_proof(roots))
    )


def stepped(model, horizon, rounds=3):
    search = Search(model.dynamics, horizon, parts_of(model))
    for _ in range(rounds):
        search.upper.improve(search._width)
        search.lower.improve(*search.upper.leads(2), search._width)
    search.findings = search._prove(search.findings)
    return search


def searched(model, horizon, gap):
    search = Search(model.dynamics, horizon, parts_of(model))
    with clock.time_limit(GENEROUS):
        rounds = search.rounds(gap)
        while search.findings.total.upper - search.findings.total.lower > gap:
            next(rounds)
    return found_by(search, model)


def assert_proved(result, optimum):
    assert type(result.lower) is type(result.upper) is F
    assert result.lower <= optimum <= result.upper
    certificate = ep.certificate(result)
    assert [F(claim["value"]) for claim in certificate["claims"]] == [result.lower, result.upper]
    assert ep.checker.check(certificate, result.model).failure is None


def assert_earned(result):
    model, graph, vectors = result.model, result.graph.nodes, result.node_vectors
    runs = [(result._proved_graph.first[label], weights) for label, weights in first_weights(model).items()]
    assert sum(naive.dot(weights, vectors[n]) for n, weights in runs) >= result.lower
    earned = sum(tree_value(model, weights, result.horizon or 3, n, graph) for n, weights in runs)
    if result.horizon is not None:
        assert earned >= result.lower
        return
    # Vectors that are nowhere above their own backup are below the graph's value. So are any that are lower still.
    floor = [F(x, result.evidence.policy.unit) for x in result.evidence.policy.floor]
    vectors = [list(map(max, vector, floor)) for vector in vectors]
    for vector, (a, successors) in zip(vectors, graph):
        later = [naive.dot(row, [vectors[m][t] for m in successors]) for t, row in enumerate(model.O[a])]
        for s, row in enumerate(model.T[a]):
            assert not any(row) or vector[s] <= model.r[a][s] + model.discount * naive.dot(row, later)


def assert_every_method_holds(model, horizon, optimum):
    exact = result_of(model, horizon, closure.closed_bounds(model.dynamics, horizon, parts_of(model)))
    assert exact.lower == exact.upper
    crude = result_of(model, horizon, crude_bounds(model.dynamics, horizon, parts_of(model)))
    for result in exact, crude, found_by(stepped(model, horizon, rounds=2), model):
        assert_proved(result, optimum)
        assert_earned(result)


@pytest.mark.parametrize("seed", range(45))
def test_finite_bounds_hold_the_optimum(seed):
    model, horizon = random_model(seed, ["0", "0.001", "0.5", "0.999", "1"]), 1 + seed // 9 % 3
    assert_every_method_holds(model, horizon, finite_optimum(model, horizon))


@pytest.mark.parametrize("seed", range(100, 136))
def test_infinite_bounds_hold_the_optimum(seed):
    model = random_model(seed, ["0", "0.001", "0.5", "0.9", "0.999"], resets=True)
    assert_every_method_holds(model, None, optimum_with_resets(model))


@pytest.mark.parametrize("seed", range(200, 218))
def test_infinite_bounds_meet_the_exact_interval_where_beliefs_never_repeat(seed):
    model = random_model(seed, ["0", "0.001", "0.01"])
    result = found_by(stepped(model, None), model)
    rest = model.dynamics.largest_reward * model.contraction**3 / (1 - model.contraction) * sum(model.start)
    three_steps = finite_optimum(model, 3)
    assert result.lower <= three_steps + rest and three_steps - rest <= result.upper
    assert_proved(result, result.lower)
    assert_earned(result)


@pytest.mark.parametrize("horizon", [None, 3])
@pytest.mark.parametrize("scale", [1, F(1, 10**400), 10**400], ids=["plain", "tiny", "huge"])
def test_the_search_closes_on_the_optimum_at_any_scale(horizon, scale):
    model = with_rewards(TIGER, [[reward * scale for reward in row] for row in TIGER.r])
    assert_proved(searched(model, horizon, F(scale, 10**8)), TIGER_VALUES[horizon] * scale)


@pytest.mark.parametrize("horizon", [None, 3])
def test_an_avoidable_catastrophe_leaves_the_bounds_tight(horizon):
    model = ep.POMDP(
        states=2,
        actions=4,
        observations=2,
        transition=[*TIGER.T, TIGER.T[0]],
        observation=[*TIGER.O, TIGER.O[0]],
        reward=[*TIGER.r, [-(10**12), -(10**12)]],
        discount=TIGER.discount,
    )
    assert_proved(searched(model, horizon, F(1, 10**6)), TIGER_VALUES[horizon])


def test_a_catastrophe_in_one_state_leaves_the_bounds_tight():
    # A bolder way to open the left door gains nothing, since one can never be sure.
    model = ep.POMDP(
        states=2,
        actions=4,
        observations=2,
        transition=[*TIGER.T, TIGER.T[1]],
        observation=[*TIGER.O, TIGER.O[1]],
        reward=[*TIGER.r, [-(10**12), 10]],
        discount=TIGER.discount,
    )
    assert_proved(searched(model, None, F(1, 10**6)), TIGER_VALUES[None])


def test_a_long_undiscounted_horizon():
    # The best is to walk to the second state and stay, which earns 1 in each step but the first.
    model = ep.POMDP(
        states=2,
        actions=["stay", "walk"],
        observations=1,
        transition=["identity", [[0, 1], [0, 1]]],
        observation="uniform",
        reward=[["1/2", 1], [0, 0]],
        discount=1,
        start=[1, 0],
    )
    assert_proved(searched(model, 200, F(1, 10**6)), 199)


def test_the_closure_gives_up_where_beliefs_never_repeat(monkeypatch):
    monkeypatch.setattr(closure, "MAX_BELIEFS", 20)
    with pytest.raises(LimitError, match="too many beliefs"):
        closure.closed_bounds(TIGER.dynamics, None, parts_of(TIGER))


@pytest.mark.parametrize(
    ("horizon", "belief", "value"),
    [
        (None, None, TIGER_VALUES[None]),
        (3, None, TIGER_VALUES[3]),
        (0, None, 0),
        (1, [1, 0], 10),
        (None, [1, 0], 10 + F(3, 4) * TIGER_VALUES[None]),
    ],
)
def test_small_problems_end_optimal(horizon, belief, value):
    result = ep.bounds(TIGER, horizon, belief=belief, time_limit=None)
    assert (result.status, result.lower, result.upper) == ("optimal", value, value)
    assert ep.checker.check(ep.certificate(result), result.model)
    for earlier, later in zip(result.history, result.history[1:]):
        assert earlier.lower <= later.lower and later.upper <= earlier.upper


def test_with_no_time_the_bounds_are_crude():
    result = ep.bounds(TIGER, time_limit=0)
    assert (result.status, result.lower, result.upper) == ("bounded", -400, 40)
    assert ep.bounds(TIGER, time_limit=0, gap=440).status == "bounded"
    assert ep.bounds(TIGER, time_limit=0, gap=439).status == "stopped"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": -1}, "horizon"),
        ({"gap": -1}, "gap"),
        ({"time_limit": float("nan")}, "time limit"),
        ({"progress": True}, "progress"),
        ({"jobs": 0}, "jobs"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ep.InputError, match=message):
        ep.bounds(TIGER, **options)


def closed_in(search, width):
    with clock.time_limit(GENEROUS):
        return next(found.total for found in search.rounds() if found.total.upper - found.total.lower <= width)


def test_a_long_horizon_without_a_discount_closes():
    """It has more levels than the gate makes attempts, so they must be proved in order."""
    model = ep.examples.tiger(1)
    lower, upper = closed_in(Search(model.dynamics, 300, [model.sparse_belief()]), width=F(1, 1000))
    assert lower <= 150 * (10 - 1) <= upper  # listen, and open the right door


def test_rare_beliefs_do_not_hold_the_bounds_apart():
    (case,) = [case for case in ep.testing.cases("mid-sized") if case.model_name == "corridor"]
    lower, upper = closed_in(Search(case.model.dynamics, None, [case.model.sparse_belief()]), width=F(1, 10**7))
    assert F("3.86912") <= upper and lower <= F("3.8701")  # SARSOP's bounds


@needs_corpus()
def test_hallway_does_not_stall():
    model = ep.load(CORPUS / "models/hallway.POMDP")
    lower, upper = closed_in(Search(model.dynamics, None, [model.sparse_belief()]), width=F(8, 100))
    assert F("0.988144") <= upper and lower <= F("1.2133")  # SARSOP's bounds
