"""What a graph of plans is worth. Node n takes action a and moves to node n_o on observation o, so

    v_n = r(., a) + sum over o of M(a, o) v_{n_o}.

For ever, that is a linear system with one solution. For a finite horizon it is applied once for each step.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from operator import mul, sub

from exactpomdp.clock import checkpoint, timely
from exactpomdp.model.dynamics import Dynamics, joint_outcomes
from exactpomdp.model.objective import Discounted, Finite
from exactpomdp.model.pomdp import POMDP
from exactpomdp.policy.linear import Element, System
from exactpomdp.policy.plan import Plan
from exactpomdp.rational import IntVector, Vector, integers
from exactpomdp.rational.symbols import FunctionField


def _system(
    plans: Sequence[Plan],
    rewards: dict[int, list[Element]],
    outcomes: dict[int, list[list[tuple[int, int, Element]]]],
) -> System[Element]:
    """Unknown n * |S| + s is v_n(s). The outcomes of each action hold the entries of M."""
    constants, rows = [], []
    for a, successors in plans:
        checkpoint()
        size = len(rewards[a])
        constants += rewards[a]
        for entries in outcomes[a]:
            row: dict[int, Element] = {}
            for o, t, weight in entries:
                j = successors[o] * size + t
                row[j] = row[j] + weight if j in row else weight
            rows.append(row)
    return System(constants, rows)


def equations(dynamics: Dynamics, plans: Sequence[Plan], ratio: Callable[[int, int], Element]) -> System[Element]:
    """The system in the numbers that `ratio` makes from a numerator and a denominator."""
    rewards, outcomes = {}, {}
    for a in {plan.action for plan in plans}:
        checkpoint()
        rewards[a] = [ratio(reward, dynamics.reward_scale) for reward in dynamics.rewards[a]]
        weights = {weight for row in dynamics.outcomes[a] for _, _, weight in row}
        entries = {weight: ratio(weight * dynamics.gain, dynamics.growth) for weight in weights}
        outcomes[a] = [[(o, t, entries[weight]) for o, t, weight in row] for row in dynamics.outcomes[a]]
    return _system(plans, rewards, outcomes)


def symbolic_equations(
    model: POMDP, plans: Sequence[Plan], element: Callable[[Fraction], Fraction] = lambda entry: entry
) -> System[Fraction]:
    """The same system from a model's own tables, whose entries may be symbolic."""
    joint = joint_outcomes(model.transition_rows, model.observation_rows)
    rewards, outcomes = {}, {}
    for a in {plan.action for plan in plans}:
        rewards[a] = [element(reward) for reward in model.completed_r[a]]
        rows = [joint[b][s] for s, b in enumerate(model.stand_ins[a])]
        outcomes[a] = [[(o, t, element(model.discount * p)) for o, t, p in row] for row in rows]
    return _system(plans, rewards, outcomes)


def by_node(unknowns: Sequence[Fraction], size: int) -> tuple[Vector, ...]:
    return tuple(tuple(unknowns[i : i + size]) for i in range(0, len(unknowns), size))


def symbolic_vectors(model: POMDP, plans: Sequence[Plan]) -> tuple[Vector, ...]:
    field = FunctionField(model.parameters)
    unknowns = symbolic_equations(model, plans, field.element).solve()
    return by_node([field.value(x) for x in unknowns], len(model.states))


def step(dynamics: Dynamics, plans: Sequence[Plan], vectors: Sequence[IntVector], denominator: int) -> list[IntVector]:
    """Each plan's vector, if its successors have these. The denominator grows by `dynamics.growth`."""
    return [dynamics.plan_vector(a, [vectors[m] for m in successors], denominator) for a, successors in plans]


def swept(dynamics: Dynamics, plans: Sequence[Plan], grid: int, error: int, most_sweeps: int) -> list[IntVector] | None:
    """An estimate of each node's value for ever, over `grid`, or None if so many sweeps leave it `error` uncertain.

    If every row has the same mass and a sweep changes each entry by between l and h, then each entry has between
    l and h times c / (1 - c) still to go (MacQueen, 1966). In a graph that mixes, l and h meet long before they vanish.
    """
    still_to_go = dynamics.contraction / (1 - dynamics.contraction)
    has_equal_masses = len({mass for masses in dynamics.masses for mass in masses}) == 1
    size, growth = dynamics.state_count, dynamics.growth
    # One flat row for each unknown: its reward, the unknowns that it uses, and their weights.
    rows = []
    for a, successors in plans:
        checkpoint()
        for reward, outcomes in zip(dynamics.reward_vector(a, grid), dynamics.outcomes[a]):
            used = [successors[o] * size + t for o, t, _ in outcomes]
            rows.append((reward, used, [weight * dynamics.gain for _, _, weight in outcomes]))

    entries = [0] * len(rows)
    for _ in range(most_sweeps):
        previous, entries = entries, []
        entry = previous.__getitem__
        for reward, used, weights in timely(rows):
            entries.append(sum(map(mul, weights, map(entry, used)), reward) // growth)
        checkpoint()
        changes = list(map(sub, entries, previous))
        if not has_equal_masses:
            changes.append(0)  # the bounds then hold only with l <= 0 <= h
        lowest, highest = min(changes), max(changes)
        if (highest - lowest) * still_to_go <= error:
            shift = int(lowest * still_to_go)
            return [tuple([x + shift for x in entries[i : i + size]]) for i in range(0, len(entries), size)]
    return None


def node_vectors(dynamics: Dynamics, plans: Sequence[Plan], objective: Finite | Discounted) -> tuple[Vector, ...]:
    """Each node's exact value from each state. A finite run ends in the first terminal vector."""
    if not isinstance(objective, Finite):
        objective.require(dynamics)
        return by_node(equations(dynamics, plans, Fraction).solve(), dynamics.state_count)
    vectors, denominator = integers(objective.terminal[:1])
    vectors *= len(plans)
    for _ in range(objective.horizon):
        vectors = step(dynamics, plans, vectors, denominator)
        denominator *= dynamics.growth
    return tuple(tuple(Fraction(x, denominator) for x in vector) for vector in vectors)
