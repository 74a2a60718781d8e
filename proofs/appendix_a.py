"""The example of witness.md: choosing the observation without its probability picks a useless replacement."""

import exactpomdp as ep

MODEL = ep.examples.tiger(accuracy="19/20")
KEPT = {"hear-left": "open-right", "hear-right": "open-right"}
BETTER = {"hear-left": "listen", "hear-right": "open-left"}


def value(subtrees):
    return ep.PolicyTree("listen", subtrees).value(MODEL)


def table():
    """For each observation: the unweighted gain, the weighted gain, and the value after that replacement."""
    predicted, rows = MODEL.predict(MODEL.start, "listen"), {}
    for o, name in enumerate(MODEL.observations):
        new, old = (ep.PolicyTree(tree[name]).vector(MODEL) for tree in (BETTER, KEPT))
        gains = [p * (x - y) for p, x, y in zip(predicted, new, old)]
        weighted = sum(gain * row[o] for gain, row in zip(gains, MODEL.O[0]))
        rows[name] = sum(gains), weighted, value(KEPT | {name: BETTER[name]})
    return rows


def main():
    print(f"p is worth {value(KEPT)}, and q {value(BETTER)}")
    for name, (unweighted, weighted, replaced) in table().items():
        print(f"{name}: unweighted gain {unweighted}, weighted gain {weighted}, p with q's subtree {replaced}")


if __name__ == "__main__":
    main()
