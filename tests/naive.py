"""Slow, obvious twins of the library's algorithms. They share no code with it."""

from fractions import Fraction
from itertools import combinations, product


def dot(left, right):
    return sum(x * y for x, y in zip(left, right))


def backup(model, vectors):
    """The definition of the exhaustive backup: a dict from each tree's vector to its root actions."""
    states, found = range(len(model.states)), {}
    for a, name in enumerate(model.actions):
        for chosen in product(vectors, repeat=len(model.observations)):
            later = [sum(model.O[a][t][o] * alpha[t] for o, alpha in enumerate(chosen)) for t in states]
            vector = tuple(model.r[a][s] + model.discount * dot(model.T[a][s], later) for s in states)
            found.setdefault(vector, set()).add(name)
    return found


def trees(model, horizon, terminal=None):
    sets = [set(terminal or [(Fraction(0),) * len(model.states)])]
    for _ in range(horizon):
        sets.append(set(backup(model, sets[-1])))
    return sets


def _solve(rows):
    """The solution of a square system given as augmented rows, or None."""
    rows = [list(map(Fraction, row)) for row in rows]
    for k in range(len(rows)):
        pivot = next((i for i in range(k, len(rows)) if rows[i][k]), None)
        if pivot is None:
            return None
        rows[k], rows[pivot] = rows[pivot], rows[k]
        rows[k] = [x / rows[k][k] if x else x for x in rows[k]]
        for i, row in enumerate(rows):
            if i != k and row[k]:
                rows[i] = [x - row[k] * y if y else x for x, y in zip(row, rows[k])]
    return [row[-1] for row in rows]


def maximin(rows):
    """max over beliefs of the least row . b, by trying every vertex."""
    n = len(rows[0])
    constraints = [[*row, -1, 0] for row in rows] + [[int(s == t) for t in range(n)] + [0, 0] for s in range(n)]
    vertices = (_solve([*tight, [1] * n + [0, 1]]) for tight in combinations(constraints, n))
    beliefs = {tuple(x[:n]) for x in vertices if x and min(x[:n]) >= 0}
    return max(min(dot(row, belief) for row in rows) for belief in beliefs)


def lead(vector, others):
    return maximin([[x - y for x, y in zip(vector, other)] for other in others])


def prune(vectors):
    distinct = sorted(set(map(tuple, vectors)))
    return [v for v in distinct if len(distinct) == 1 or lead(v, [u for u in distinct if u != v]) > 0]


def gap(upper, lower):
    return max(lead(vector, lower) for vector in upper)


def graph_values(model, nodes):
    size = len(model.states)
    rows = []
    for n, (a, successors) in enumerate(nodes):
        for s in range(size):
            row = [Fraction(j == n * size + s) for j in range(len(nodes) * size)] + [model.r[a][s]]
            for t, (o, m) in product(range(size), enumerate(successors)):
                row[(m or 0) * size + t] -= model.discount * model.T[a][s][t] * model.O[a][t][o]
            rows.append(row)
    values = _solve(rows)
    return tuple(tuple(values[i : i + size]) for i in range(0, len(values), size))
