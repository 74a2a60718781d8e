"""Parts for building certificates about goals and totals by hand."""

from fractions import Fraction as F

from kernel_helpers import by_hand, words

from exactpomdp.checker import check


def row(entry):
    """An index is certain, a dictionary gives probabilities, and None is an action that is not offered."""
    if entry is None:
        return []
    return [[entry, "1"]] if isinstance(entry, int) else [[i, str(p)] for i, p in sorted(entry.items())]


def model_of(moves, rewards=None, start=0, sights=None, objective=None, reach=(), avoid=()):
    """moves[a][s] and sights[a][t] are rows. By default nothing is earned, and nothing is seen."""
    states = range(len(moves[0]))
    sensor = [[row(entry) for entry in rows] for rows in sights or [[0] * len(states)] * len(moves)]
    model = {
        "states": [f"s{s}" for s in states],
        "actions": [f"a{a}" for a in range(len(moves))],
        "observations": [f"o{o}" for o in range(1 + max(o for rows in sensor for entry in rows for o, _ in entry))],
        "discount": "1",
        "start": row(start),
        "T": [[row(entry) for entry in rows] for rows in moves],
        "O": sensor,
        "r": words(rewards or [[0] * len(states)] * len(moves)),
    }
    if objective is not None:
        model["goal"] = {"reach": list(reach), "avoid": list(avoid), "objective": objective}
    return model


def onward(*pairs):
    return {"next": [list(pair) for pair in pairs]}


def loss(observation, lost_set):
    return {"lost": [observation, lost_set]}


def total_lower(value, supports, nodes, first=(0,), unit=1, belief=None):
    proof = {"unit": str(unit), "supports": supports, "nodes": nodes, "first": list(first)}
    return {"kind": "total-lower", "belief": belief, "value": str(value), "proof": proof}


def total_upper(value, points, first=(None,), lost=(), belief=None):
    proof = {"points": points, "first": list(first), "lost": list(lost)}
    return {"kind": "total-upper", "belief": belief, "value": str(value), "proof": proof}


def minus_infinity(lost, first=0):
    return {"kind": "total-minus-infinity", "belief": None, "proof": {"lost": lost, "first": first}}


def minus_infinity_by_points(points, first=(0,), lost=()):
    proof = {"points": points, "first": list(first), "lost": list(lost)}
    return {"kind": "total-minus-infinity", "belief": None, "proof": proof}


def plus_infinity(supports, nodes):
    return {"kind": "total-plus-infinity", "belief": None, "proof": {"supports": supports, "nodes": nodes}}


def total_optimum(value, vectors, plans, cover):
    proof = {"nodes": words(vectors), "plans": plans, "cover": cover}
    return {"kind": "total-optimum", "vectors": words(vectors), "value": str(F(value)), "proof": proof}


def proved(model, *claims):
    result = check(by_hand(model, *claims))
    assert result.failure is None
    return result.claims


def failure(model, *claims):
    result = check(by_hand(model, *claims))
    assert not result.passed
    return result.failure
