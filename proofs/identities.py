"""The identities behind the written proofs, for models whose every entry is a symbol.

Each function returns expressions that must all be zero. One side is written out from the belief-space
definitions; the other comes from the library's own vector backup.
"""

from itertools import product

import sympy

import exactpomdp as ep

SHAPES = (2, 2), (3, 2), (2, 3)  # states, observations


def distribution(name, size):
    free = sympy.symbols(f"{name}_:{size - 1}")
    return [*free, 1 - sum(free)]


def general_model(states, observations):
    """One action is enough: the maximum over actions is taken outside every identity."""
    return ep.POMDP(
        states=states,
        actions=1,
        observations=observations,
        transition=[distribution(f"t{s}", states) for s in range(states)],
        observation=[distribution(f"z{s}", observations) for s in range(states)],
        reward=[sympy.symbols(f"r:{states}")],
        discount=sympy.Symbol("gamma"),
    )


def dot(left, right):
    return sum(x * y for x, y in zip(left, right))


def backup(model, continuations):
    """The library's vector for: take the action, and then follow one vector for each observation."""
    return ep.PolicyTree(0, [ep.PolicyTree(None, terminal=vector) for vector in continuations]).vector(model)


def bayes(model, belief, o):
    """Pr(o | b) and the next belief."""
    weights = [dot(belief, column) * row[o] for column, row in zip(zip(*model.T[0]), model.O[0])]
    return sum(weights), [w / sum(weights) for w in weights]


def tree_value_is_linear(model):
    """A depth-2 tree's expected return, summed over every history of states and observations, is b . alpha."""
    size, width = len(model.states), len(model.observations)
    b, r, transition, sensor = distribution("b", size), model.r[0], model.T[0], model.O[0]
    ends = {pair: sympy.symbols(f"v{pair[0]}{pair[1]}_:{size}") for pair in product(range(width), repeat=2)}
    tree = ep.PolicyTree(
        0, [ep.PolicyTree(0, [ep.PolicyTree(None, terminal=ends[o, p]) for p in range(width)]) for o in range(width)]
    )
    expected = sum(
        (b[s] * transition[s][t] * sensor[t][o] * transition[t][u] * sensor[u][p])
        * (r[s] + model.discount * r[t] + model.discount**2 * ends[o, p][u])
        for s, t, u in product(range(size), repeat=3)
        for o, p in ends
    )
    return [sympy.expand(expected - dot(b, tree.vector(model)))]


def vector_backup_is_bellman_backup(model):
    """For any continuations, b . backup = r(b) + discount * sum over o of Pr(o | b) (b' . alpha_o)."""
    size, width = len(model.states), len(model.observations)
    b, after = distribution("b", size), [sympy.symbols(f"v{o}_:{size}") for o in range(width)]
    branches = [bayes(model, b, o) for o in range(width)]
    future = sum(sympy.together(dot(belief, alpha)) * chance for (chance, belief), alpha in zip(branches, after))
    return [sympy.cancel(dot(b, model.r[0]) + model.discount * future - dot(b, backup(model, after)))]


def replacement_gains_the_weighted_difference(model):
    """Changing one subtree changes the value by its difference weighted by T and O: the witness theorem's step."""
    size, width = len(model.states), len(model.observations)
    b, new = distribution("b", size), sympy.symbols(f"q:{size}")
    old = [sympy.symbols(f"p{o}_:{size}") for o in range(width)]
    differences = []
    for o in range(width):
        change = dot(b, backup(model, [*old[:o], new, *old[o + 1 :]])) - dot(b, backup(model, old))
        terms = product(range(size), repeat=2)
        gain = sum(b[s] * model.T[0][s][t] * model.O[0][t][o] * (new[t] - old[o][t]) for s, t in terms)
        differences.append(sympy.expand(change - model.discount * gain))
    return differences


IDENTITIES = tree_value_is_linear, vector_backup_is_bellman_backup, replacement_gains_the_weighted_difference


def main():
    for identity, shape in product(IDENTITIES, SHAPES):
        if any(difference != 0 for difference in identity(general_model(*shape))):
            raise SystemExit(f"{identity.__name__} FAILS for {shape}")
        print(f"{identity.__name__} holds for {shape[0]} states and {shape[1]} observations")


if __name__ == "__main__":
    main()
