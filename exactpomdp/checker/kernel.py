"""Checks an exactpomdp certificate. If you trust this file, you need trust nothing else.

    python kernel.py CERTIFICATE [--print-model]

Exit status 0: the printed claims are proved. 1: a step does not hold. 2: the file is refused.

It uses the standard library alone, and only adds, multiplies and compares exact numbers: every
belief, index and multiplier comes from the certificate. Each `rule_*` function is a rule of
docs/certificates.md, and proofs/kernel.md shows why the rules together prove the claims.

Notation. The envelope of a set of vectors is V(b) = max of vector . b. The projection of a vector v is
g[a][o](s) = discount * sum over t of T[a][s][t] O[a][t][o] v(t). The backup of a set holds
r[a] + sum over o of g[a][o], for every action and every choice of one vector for each observation.
Vectors are integers over a denominator, which one backup multiplies by `Model.scale`.
"""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from math import lcm
from operator import mul
from pathlib import Path
from typing import Any, NoReturn

FORMAT, VERSION = "exactpomdp-certificate", 1
MAX_DIGITS = 200_000
MAX_CELLS = 2_000_000
MAX_BYTES = 1 << 30
NUMBER = re.compile(r"(0|-?[1-9][0-9]*)(?:/([1-9][0-9]*))?")

Vector = list[int]


class Refused(Exception):
    """The file is not a certificate that this checker reads."""


class Rejected(Exception):
    """A step of the proof does not hold."""


def require(holds: bool, where: str, problem: str) -> None:
    if not holds:
        raise Rejected(f"{where}: {problem}")


# Reading. Nothing is used before its type, length and range are checked.


def parse(data: bytes) -> Any:
    def no_floats(word: str) -> NoReturn:
        raise Refused(f'{word[:20]} is not an index: numbers are strings such as "-3/4"')

    def no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(dict(pairs)) < len(pairs):
            raise Refused("an object repeats a key")
        return dict(pairs)

    def short(word: str) -> int:
        return int(word) if len(word) < 12 else no_floats(word)

    try:
        return json.loads(
            data, parse_int=short, parse_float=no_floats, parse_constant=no_floats, object_pairs_hook=no_repeats
        )
    except (ValueError, RecursionError) as error:
        raise Refused(f"the file is truncated, or is not JSON: {error}") from None


def number(word: Any, where: str) -> Fraction:
    if type(word) is str and any(len(part) > MAX_DIGITS for part in word.split("/")):
        raise Refused(f"{where}: a number is past the limit of {MAX_DIGITS:,} digits")
    match = NUMBER.fullmatch(word) if type(word) is str else None
    if match is None:
        raise Rejected(f'{where}: expected a number such as "2" or "-3/4"')
    return Fraction(int(Decimal(match[1])), int(Decimal(match[2] or 1)))  # Decimal has no digit limit


def show(value: Fraction) -> str:
    return f"{Decimal(value.numerator)}/{Decimal(value.denominator)}".removesuffix("/1")


def fields(item: Any, names: str, where: str) -> list[Any]:
    require(type(item) is dict and set(item) == set(names.split()), where, f"expected the fields: {names}")
    return [item[name] for name in names.split()]


def items(item: Any, length: int | None, where: str) -> list[Any]:
    """A list of this length, or of any length but zero."""
    fits = type(item) is list and (len(item) > 0 if length is None else len(item) == length)
    require(fits, where, "expected a list that is not empty" if length is None else f"expected a list of {length}")
    return list(item)


def index(item: Any, count: int, where: str) -> int:
    require(type(item) is int and 0 <= item < count, where, f"expected an index from 0 to {count - 1}")
    return int(item)


def table(item: Any, shape: Sequence[int | None], where: str) -> Any:
    if not shape:
        return number(item, where)
    return [table(part, shape[1:], f"{where}[{i}]") for i, part in enumerate(items(item, shape[0], where))]


def weights(item: Any, length: int | None, where: str) -> Vector:
    """Whole numbers, none negative and not all zero. Divided by their sum, they are a distribution."""
    values = [number(word, where) for word in items(item, length, where)]
    require(all(w >= 0 and w.denominator == 1 for w in values), where, "a weight is negative or not whole")
    require(any(values), where, "the weights are all zero")
    return [w.numerator for w in values]


def dot(left: Iterable[Any], right: Iterable[Any]) -> Any:
    return sum(map(mul, left, right))


def total(vectors: Iterable[Vector]) -> Vector:
    return [sum(column) for column in zip(*vectors)]


def denominator(rows: Iterable[Iterable[Fraction]]) -> int:
    common = 1
    for below in {x.denominator for row in rows for x in row}:
        if (common := lcm(common, below)).bit_length() > 4 * MAX_DIGITS:
            raise Refused(f"a common denominator is past the limit of {MAX_DIGITS:,} digits")
    return common


def scaled(rows: Iterable[Iterable[Fraction]], factor: int) -> list[Vector]:
    """Exact whenever `factor` is a multiple of the rows' denominator, as it is at every call."""
    return [[factor // x.denominator * x.numerator for x in row] for row in rows]


class Model:
    """Rule 1: the model is well formed. No later rule assumes that a row sums to 1."""

    def __init__(self, item: Any) -> None:
        *names, discount, start, t, o, r = fields(item, "states actions observations discount start T O r", "model")
        for group in names:
            require(all(type(name) is str for name in items(group, None, "model")), "model", "a name is not text")
        self.n, self.actions, self.observations = n, actions, observations = [len(group) for group in names]
        if actions * observations * n * n > MAX_CELLS:
            raise Refused(f"actions times observations times states squared is past the limit of {MAX_CELLS:,}")
        self.discount, self.start = number(discount, "model.discount"), table(start, [n], "model.start")
        self.T, self.O = table(t, [actions, n, n], "model.T"), table(o, [actions, n, observations], "model.O")
        self.r = table(r, [actions, n], "model.r")
        require(0 <= self.discount <= 1, "model.discount", "it is outside [0, 1]")
        rows = [self.start, *(row for matrix in self.T + self.O for row in matrix)]
        denominator(rows)  # refuses oversized numbers before they are added up
        for row in rows:
            require(min(row) >= 0, "model", "a probability is negative")
            require(abs(sum(row) - 1) * 100_000 <= 1, "model", "a row of probabilities does not sum to 1")
        self.stochastic = all(sum(row) == 1 for row in rows)
        joint = [
            [
                [[p and seen[z] and self.discount * p * seen[z] for p, seen in zip(row, o)] for row in t]
                for z in range(observations)
            ]
            for t, o in zip(self.T, self.O)
        ]
        self.contraction = max(sum(sum(m[s]) for m in matrices) for matrices in joint for s in range(n))
        self.scale = denominator([*self.r, *(row for matrices in joint for m in matrices for row in m)])
        self.rewards = scaled(self.r, self.scale)
        self.matrices = [[scaled(m, self.scale) for m in matrices] for matrices in joint]


class Backup:
    """The rewards and projections of one set, over the denominator `unit`."""

    def __init__(self, model: Model, previous: list[Vector], unit: int) -> None:
        self.model, self.previous, self.unit = model, previous, unit * model.scale
        self.rewards = [[x * unit for x in r] for r in model.rewards]
        self.g = [[[[dot(row, v) for row in m] for v in previous] for m in matrices] for matrices in model.matrices]


# The rules.


def rule_plan(backup: Backup, plan: Any, where: str) -> Vector:
    """Rule 2: an action and one earlier vector for each observation give a vector of the backup."""
    action, successors = items(plan, 2, where)
    a = index(action, backup.model.actions, where)
    chosen = [index(i, len(backup.previous), where) for i in items(successors, backup.model.observations, where)]
    return total([backup.rewards[a], *(g[i] for g, i in zip(backup.g[a], chosen))])


def rule_witness(vectors: list[Vector], witnesses: Any, where: str) -> None:
    """Rule 3: each vector is strictly best at its witness belief."""
    for i, witness in enumerate(items(witnesses, len(vectors), f"{where}, witnesses")):
        belief = weights(witness, len(vectors[0]), f"{where}, witness {i}")
        own = dot(belief, vectors[i])
        leads = all(dot(belief, other) < own for j, other in enumerate(vectors) if j != i)
        require(leads, f"{where}, witness {i}", "the vector is not strictly best there")


def rule_mixture(vector: Vector, others: Sequence[Vector], mixture: Any, where: str) -> None:
    """Rule 4: a weighted average of `others` is at least `vector` in every state."""
    indices, multipliers = items(mixture, 2, where)
    w = weights(multipliers, None, where)
    chosen = [others[index(j, len(others), where)] for j in items(indices, len(w), where)]
    mass = sum(w)
    covers = all(dot(w, column) >= mass * x for x, column in zip(vector, zip(*chosen)))
    require(covers, where, "the mixture is below the vector that it should dominate")


def rule_conflict(sets: list[list[Vector]], choice: list[int], conflict: Any, where: str) -> None:
    """Rule 5: the chosen vectors, one from each set, are never all strictly best at one belief."""
    rivals, multipliers = items(conflict, 2, where)
    w = weights(multipliers, None, where)
    leads = []
    for rival in items(rivals, len(w), where):
        observation, position = items(rival, 2, where)
        o = index(observation, len(choice), where)
        own, other = sets[o][choice[o]], sets[o][index(position, len(sets[o]), where)]
        require(own != other, where, "a vector is set against itself")
        leads.append([x - y for x, y in zip(own, other)])
    require(all(dot(w, column) <= 0 for column in zip(*leads)), where, "the weighted leads are positive somewhere")


def rule_cover(backup: Backup, ceiling: list[Vector], cover: Any, where: str) -> None:
    """Rule 6: no vector of the backup exceeds the envelope of `ceiling` at any belief."""
    for a, part in enumerate(items(cover, backup.model.actions, f"{where}, cover")):
        here = f"{where}, action {a}"
        projections, pairs, sums = fields(part, "projections pairs sums", here)
        sets = []
        for o, reasons in enumerate(items(projections, backup.model.observations, f"{here}, projections")):
            g = backup.g[a][o]
            reasons = items(reasons, len(g), f"{here}, observation {o}")
            kept = [vector for vector, reason in zip(g, reasons) if reason is None]
            require(0 < len(kept) == len(set(map(tuple, kept))), here, "kept projections are absent or repeated")
            for i, reason in enumerate(reasons):
                if reason is not None:
                    rule_mixture(g[i], kept, reason, f"{here}, observation {o}, projection {i}")
            sets.append(kept)
        choices: list[list[int]] = [[]]
        for o, reasons in enumerate(items(pairs, len(sets), f"{here}, pairs")):
            reasons = items(reasons, len(choices) * len(sets[o]), f"{here}, pairs {o}")
            extended = [[*choice, j] for choice in choices for j in range(len(sets[o]))]
            for choice, reason in zip(extended, reasons):
                if reason is not None:
                    rule_conflict(sets, choice, reason, f"{here}, choice {choice}")
            choices = [choice for choice, reason in zip(extended, reasons) if reason is None]
        for choice, reason in zip(choices, items(sums, len(choices), f"{here}, sums")):
            vector = total([backup.rewards[a], *(kept[j] for kept, j in zip(sets, choice))])
            rule_mixture(vector, ceiling, reason, f"{here}, sum {choice}")


def rule_chain(vectors: list[Vector], where: str) -> list[Vector]:
    """Rule 7, for two states: each vector is strictly best on an interval, in order. Returns their ends."""
    ends = [[left[1] - right[1], right[0] - left[0]] for left, right in pairwise(vectors)]
    for i, end in enumerate(ends):
        require(min(end) > 0, f"{where}, vector {i}", "it does not cross the next one inside the simplex")
    for i, (left, right) in enumerate(pairwise(ends), 1):
        require(left[0] * right[1] < right[0] * left[1], f"{where}, vector {i}", "its interval is empty")
    return [[0, 1], *ends, [1, 0]]


def rule_ends(backup: Backup, ceiling: list[Vector], cover: Any, where: str) -> None:
    """Rule 8, for two states: rule 6, checked only at the ends of the intervals of `ceiling`."""
    model, previous = backup.model, backup.previous
    ends = rule_chain(ceiling, where)
    for k, (belief, picks) in enumerate(zip(ends, items(cover, len(ends), f"{where}, cover"))):
        here = f"{where}, end {k}"
        height = dot(belief, ceiling[min(k, len(ceiling) - 1)])
        for a, successors in enumerate(items(picks, model.actions, here)):
            vector = rule_plan(backup, [a, successors], here)
            require(dot(belief, vector) <= height, here, f"action {a} rises above the envelope")
            for g, i in zip(backup.g[a], successors):
                # The previous set is a chain, so a vector that its neighbours do not beat is the best.
                own = dot(belief, g[i])
                best = all(dot(belief, g[j]) <= own for j in (i - 1, i + 1) if 0 <= j < len(previous))
                require(best, here, f"a successor of action {a} is not the best one")


def minimal(vectors: list[Vector], witnesses: Any, where: str) -> None:
    if len(vectors[0]) == 2:
        require(witnesses is None, where, "two states take no witnesses")
        rule_chain(vectors, where)
    else:
        rule_witness(vectors, witnesses, where)


def covered(backup: Backup, ceiling: list[Vector], cover: Any, where: str) -> None:
    (rule_ends if backup.model.n == 2 else rule_cover)(backup, ceiling, cover, where)


def rule_value(model: Model, vectors: list[list[Fraction]], value: Any) -> Fraction:
    """Rule 9: the claimed value is the envelope's height at the start belief."""
    height: Fraction = max(dot(model.start, vector) for vector in vectors)
    require(number(value, "claim.value") == height, "claim.value", "it is not the value at the start belief")
    return height


def rule_finite(model: Model, claim: Any, proof: Any) -> list[str]:
    """Rule 10: by induction, each stage's envelope is the optimal value function of its horizon."""
    horizon, terminal, claimed, value = fields(claim, "horizon terminal vectors value", "claim")
    terminal = table(terminal, [None, model.n], "claim.terminal")
    claimed = table(claimed, [None, model.n], "claim.vectors")
    first, *stages = items(proof, index(horizon, 10**9, "claim.horizon") + 1, "proof")
    unit = denominator(terminal)
    vectors = scaled(terminal, unit)
    minimal(vectors, fields(first, "witnesses", "stage 0")[0], "stage 0")
    for h, stage in enumerate(stages, 1):
        where = f"stage {h}"
        plans, witnesses, cover = fields(stage, "plans witnesses cover", where)
        backup = Backup(model, vectors, unit)
        vectors = [rule_plan(backup, plan, f"{where}, plan {i}") for i, plan in enumerate(items(plans, None, where))]
        unit = backup.unit
        minimal(vectors, witnesses, where)
        covered(backup, vectors, cover, where)
    for i, (vector, stated) in enumerate(zip(vectors, items(claimed, len(vectors), "claim.vectors"))):
        require(vector == [x * unit for x in stated], f"claim.vectors[{i}]", "it is not its plan's vector")
    ending = "the terminal vectors in the claim" if any(map(any, terminal)) else "terminal value zero"
    return [
        f"Each of the {len(vectors)} claimed vectors is the value of a policy tree of depth {horizon}, with {ending}.",
        f"No policy tree exceeds their envelope at any belief: it is the optimal value function of horizon {horizon}.",
        "Each claimed vector is strictly best at some belief.",
        f"The optimal value at the start belief is {show(rule_value(model, claimed, value))}.",
    ]


def rule_infinite(model: Model, claim: Any, proof: Any) -> list[str]:
    """Rule 11: a plan graph earns the envelope, and one backup adds at most width * (1 - contraction)."""
    _, claimed, width, value = fields(claim, "horizon vectors width value", "claim")
    nodes, plans, witnesses, cover = fields(proof, "nodes plans witnesses cover", "proof")
    claimed, nodes = table(claimed, [None, model.n], "claim.vectors"), table(nodes, [None, model.n], "nodes")
    width = number(width, "claim.width")
    require(width >= 0, "claim.width", "it is negative")
    require(model.contraction < 1, "model", "the discount times the largest row mass is not below 1")
    known = set(map(tuple, nodes))
    for i, vector in enumerate(claimed):
        require(tuple(vector) in known, f"claim.vectors[{i}]", "it is no node's vector")
    slack = width * (1 - model.contraction)
    unit = denominator([*nodes, [slack]])
    graph = Backup(model, scaled(nodes, unit), unit)
    for i, (vector, plan) in enumerate(zip(scaled(nodes, graph.unit), items(plans, len(nodes), "plans"))):
        earned = rule_plan(graph, plan, f"node {i}")
        require(all(x <= y for x, y in zip(vector, earned)), f"node {i}", "its vector exceeds what its plan earns")
    backup = Backup(model, scaled(claimed, unit), unit)
    minimal(backup.previous, witnesses, "envelope")
    covered(backup, scaled([[x + slack for x in vector] for vector in claimed], backup.unit), cover, "envelope")
    lower = rule_value(model, claimed, value)
    earns = f"A plan graph of {len(nodes)} nodes earns at least the envelope of the {len(claimed)} claimed vectors."
    if width:
        result = f"At every belief, the infinite-horizon optimum is from 0 to {show(width)} above that envelope."
        at_start = f"lies between {show(lower)} and {show(lower + width * sum(model.start))}"
    else:
        result = "That envelope is a fixed point of the backup: it is the infinite-horizon optimum at every belief."
        at_start = f"is {show(lower)}"
    minimality = "Each claimed vector is strictly best at some belief."
    return [earns, result, minimality, f"The optimal value at the start belief {at_start}."]


def check(certificate: Any) -> list[str]:
    """What the certificate proves. Raises `Rejected` at the first step that fails, or `Refused`."""
    if type(certificate) is not dict or certificate.get("format") != FORMAT:
        raise Refused(f'this is not a certificate: it lacks "format": "{FORMAT}"')
    if type(certificate.get("version")) is not int or certificate["version"] != VERSION:
        raise Refused(f"its version is unknown: this checker reads version {VERSION}")
    _, _, given, claim, proof = fields(certificate, "format version model claim proof", "certificate")
    model = Model(given)
    is_infinite = type(claim) is dict and claim.get("horizon", 0) is None
    claims = (rule_infinite if is_infinite else rule_finite)(model, claim, proof)
    sizes = f"{model.n} states, {model.actions} actions, {model.observations} observations"
    rows = "" if model.stochastic else " Some of its rows miss 1, and are taken as written."
    return [f"The model in the certificate has {sizes} and discount {show(model.discount)}.{rows}", *claims]


def main(arguments: list[str]) -> int:
    try:
        if not arguments or arguments[1:] not in ([], ["--print-model"]):
            raise Refused("usage: python kernel.py CERTIFICATE [--print-model]")
        if Path(arguments[0]).stat().st_size > MAX_BYTES:
            raise Refused("the file is past the limit of 1 GiB")
        certificate = parse(Path(arguments[0]).read_bytes())
        claims = check(certificate)
    except (Refused, OSError, MemoryError) as error:
        print(f"refused: {str(error) or 'out of memory'}", file=sys.stderr)
        return 2
    except Rejected as error:
        print(f"NOT PROVED. {error}")
        return 1
    print("PROVED.", *claims, sep="\n")
    for name, part in certificate["model"].items() if arguments[1:] else ():
        print(f"{name}: {json.dumps(part)}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
