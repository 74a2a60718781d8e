"""Random factored models against a naive flattening, and against the real SARSOP and pomdp-solve."""

import os
import re
import subprocess
from decimal import Decimal
from fractions import Fraction
from itertools import product
from math import prod
from random import Random

import pytest

import exactpomdp as ep

SARSOP = os.environ.get("EXACTPOMDP_SARSOP")
POMDP_SOLVE = os.environ.get("EXACTPOMDP_POMDP_SOLVE")
needs_sarsop = pytest.mark.skipif(not SARSOP, reason="EXACTPOMDP_SARSOP does not name SARSOP's pomdpsol")


def spell(number):
    decimal = Decimal(number.numerator) / number.denominator
    return str(decimal) if decimal == number else str(number)


class Factored:
    """A random model. Each factor is kept as a full table, beside the XML that says the same.

    With `for_sarsop` it is small, and keeps to the part of the format that SARSOP reads.
    """

    def __init__(self, seed, diagrams=False, for_sarsop=False):
        self.random = random = Random(seed)
        self.diagrams, self.for_sarsop = diagrams, for_sarsop
        self.values, self.declarations = {}, []
        self.observed, self.hidden = [], []
        for k in range(2 if for_sarsop else random.randint(1, 3)):
            is_observed = random.random() < 0.4
            (self.observed if is_observed else self.hidden).append(f"v{k}")
            attributes = f'vnamePrev="v{k}_0" vnameCurr="v{k}_1" fullyObs="{str(is_observed).lower()}"'
            self.declare("StateVar", attributes, [f"v{k}_0", f"v{k}_1"], "s", 3 if k == 0 else 2)
        self.actions = [f"act{k}" for k in range(1 if for_sarsop else random.randint(1, 2))]
        self.sights = [f"obs{k}" for k in range(random.randint(0, 2))]
        for name in self.actions:
            self.declare("ActionVar", f'vname="{name}"', [name], "a", 2)
        for name in self.sights:
            self.declare("ObsVar", f'vname="{name}"', [name], "o", 2)
        self.before = [name + "_0" for name in self.observed + self.hidden]
        self.after = [name + "_1" for name in self.observed + self.hidden]

        self.starting = self.state_factors("_0", [])
        self.moving = self.state_factors("_1", self.actions + self.before)
        self.sensing = [self.factor(own, self.some(self.actions + self.after)) for own in self.groups(self.sights)]
        self.rewarding = []
        for k in range(random.randint(1, 3)):
            self.declarations.append(f'<RewardVar vname="r{k}"/>')
            later = [] if for_sarsop else self.after + self.sights
            self.rewarding.append(self.factor([], self.some(self.actions + self.before + later)[:4], f"r{k}"))

    def declare(self, tag, attributes, names, prefix, largest):
        count = self.random.randint(2 if self.for_sarsop else 1, largest)
        if self.random.random() < 0.5:
            values, content = [f"{prefix}{i}" for i in range(count)], f"<NumValues>{count}</NumValues>"
        else:
            values = self.random.sample(["red", "green", "blue"], count)
            content = f"<ValueEnum>{' '.join(values)}</ValueEnum>"
        self.values |= dict.fromkeys(names, values)
        self.declarations.append(f"<{tag} {attributes}>{content}</{tag}>")

    def some(self, names):
        return names if self.for_sarsop else self.random.sample(names, self.random.randint(0, len(names)))

    def groups(self, names):
        if len(names) > 1 and not self.for_sarsop and self.random.random() < 0.3:
            return [self.random.sample(names, len(names))]
        return [[name] for name in names]

    def state_factors(self, step, parents):
        observed, hidden = ([name + step for name in names] for names in (self.observed, self.hidden))
        factors = []
        for own in self.groups(observed + hidden):
            may_depend = set(own) <= set(hidden) and self.random.random() < 0.5
            factors.append(self.factor(own, self.some(parents + observed * may_depend)))
        if not self.for_sarsop:
            self.random.shuffle(factors)
        return factors

    def cases(self, names):
        return list(product(*[self.values[name] for name in names]))

    def distribution(self, count):
        tenths = [0] * count
        for share in (5, 3, 2):
            tenths[self.random.randrange(count)] += share
        return [Fraction(share, 10) for share in tenths]

    def factor(self, own, parents, reward=None):
        cells = dict.fromkeys(self.cases(parents + own), Fraction(0))
        if self.diagrams:
            templates = []
            body = f"<DAG>{self.diagram(own, parents, {}, cells, templates)}</DAG>{''.join(templates)}"
        else:
            body = self.table(own, parents, cells)
        tag, kind = "Func" if reward else "CondProb", "DD" if self.diagrams else "TBL"
        head = f"<Var>{reward or ' '.join(own)}</Var><Parent>{' '.join(parents) or 'null'}</Parent>"
        return parents + own, cells, f'<{tag}>{head}<Parameter type="{kind}">\n{body}</Parameter></{tag}>\n'

    def table(self, own, parents, cells):
        """Entries at random, and then one for each row that they left with a wrong sum."""
        random, names, entries = self.random, parents + own, []
        tag = "ProbTable" if own else "ValueTable"

        def write(tokens, numbers, keyword=None):
            stepped = self.cases([name for name, token in zip(names, tokens) if token == "-"])
            for case in cells:
                if all(token in ("*", "-", value) for token, value in zip(tokens, case)):
                    cells[case] = numbers[stepped.index(tuple(v for v, token in zip(case, tokens) if token == "-"))]
            text = keyword or " ".join(map(spell, numbers))
            entries.append(f"<Entry><Instance>{' '.join(tokens)}</Instance><{tag}>{text}</{tag}></Entry>\n")

        width = len(self.cases(own))
        is_plain = self.for_sarsop and own and own[0].endswith("_0")  # SARSOP adds up a start belief's entries
        for _ in range(0 if is_plain else random.randint(1, 5)):
            tokens = [random.choice(["*", "-", random.choice(self.values[name])]) for name in names]
            count = len(self.cases([name for name, token in zip(names, tokens) if token == "-"]))
            form = random.choice(["cells", "rows", "uniform", "identity"]) if own else "cells"
            height = len(self.cases([name for name, token in zip(parents, tokens) if token == "-"]))
            twins = [name for name in parents if len(own) == 1 and len(self.values[name]) == width]
            if form == "cells":
                choices = [0, 0, 5, 10] if own else range(-10, 11)
                write(tokens, [Fraction(random.choice(choices), 10) for _ in range(count)])
            elif form == "rows" or self.for_sarsop:
                rows = [p for _ in range(height) for p in self.distribution(width)]
                write(tokens[: len(parents)] + ["-"] * len(own), rows)
            elif form == "uniform":
                write(tokens[: len(parents)] + ["-"] * len(own), [Fraction(1, width)] * height * width, "uniform")
            elif twins:
                twin = random.choice(twins)
                tokens = [
                    "-" if name in (twin, *own) else token.replace("-", "*") for name, token in zip(names, tokens)
                ]
                write(tokens, [Fraction(i == j) for i in range(width) for j in range(width)], "identity")
        for given in self.cases(parents) if own else ():
            if sum(cells[given + case] for case in self.cases(own)) != 1:
                write([*given, *["-"] * len(own)], self.distribution(width))
        return "".join(entries)

    def diagram(self, own, parents, known, cells, templates):
        random, names = self.random, parents + own

        def fill(number_at):
            for case in cells:
                named = dict(zip(names, case))
                if known.items() <= named.items():
                    cells[case] = Fraction(number_at(named))

        untested = [name for name in parents if name not in known]
        form = random.choice(["deterministic", "persistent", "uniform", "nodes"]) if len(own) == 1 else "nodes"
        if untested and random.random() < 0.6:
            name = random.choice(untested)
            below = {v: self.diagram(own, parents, known | {name: v}, cells, templates) for v in self.values[name]}
            text = self.node(name, below)
        elif not own:
            reward = Fraction(random.randint(-10, 10), 10)
            fill(lambda named: reward)
            text = f"<Terminal>{spell(reward)}</Terminal>"
        elif form == "deterministic":
            value = random.choice(self.values[own[0]])
            fill(lambda named: named[own[0]] == value)
            text = f'<SubDAG type="deterministic" var="{own[0]}" val="{value}"/>'
        elif form == "persistent" and own[0].endswith("_1") and own[0][:-1] + "0" in parents:
            fill(lambda named: named[own[0]] == named[own[0][:-1] + "0"])
            text = f'<SubDAG type="persistent" var="{own[0]}"/>'
        elif form == "uniform":
            fill(lambda named: Fraction(1, len(self.values[own[0]])))
            text = f'<SubDAG type="uniform" var="{own[0]}"/>'
        else:
            # The rows differ by one parent, which is tested below the factor's own variables.
            last = untested[:1]
            numbers = {}
            for given in self.cases(last):
                for case, p in zip(self.cases(own), self.distribution(len(self.cases(own)))):
                    numbers[case + given] = p
            fill(lambda named: numbers[tuple(named[name] for name in own + last)])
            text = self.tree(own + last, (), numbers)
        if random.random() < 0.3:
            templates.append(f'<SubDAGTemplate id="t{len(templates)}">{text}</SubDAGTemplate>\n')
            return f'<SubDAG type="template" idref="t{len(templates) - 1}"/>'
        return text

    def tree(self, names, path, numbers):
        if len(path) == len(names):
            return f"<Terminal>{spell(numbers[path])}</Terminal>"
        name = names[len(path)]
        return self.node(name, {value: self.tree(names, (*path, value), numbers) for value in self.values[name]})

    def node(self, name, below):
        edges = [f'<Edge val="{value}">{text}</Edge>\n' for value, text in below.items()]
        self.random.shuffle(edges)
        edges = edges[:1] + [edge for edge in edges[1:] if not re.match(r"<Edge [^>]*><Terminal>0<", edge)]
        return f'<Node var="{name}">{"".join(edges)}</Node>'

    def text(self):
        sections = {
            "InitialStateBelief": self.starting,
            "StateTransitionFunction": self.moving,
            "ObsFunction": self.sensing,
            "RewardFunction": self.rewarding,
        }
        body = "".join(f"<{tag}>{''.join(f[2] for f in fs)}</{tag}>\n" for tag, fs in sections.items() if fs)
        head = f"<Discount>0.5</Discount><Variable>{''.join(self.declarations)}</Variable>"
        return f'<?xml version="1.0"?>\n<pomdpx version="1.0">{head}\n{body}</pomdpx>\n'

    def naive(self):
        """The flat model, cell by cell."""

        def numbers(factors, a=(), s=(), t=(), o=()):
            named = {}
            for names, case in ((self.actions, a), (self.before, s), (self.after, t), (self.sights, o)):
                named |= dict(zip(names, case))
            return [cells[tuple(named[name] for name in names)] for names, cells, _ in factors]

        seen = len(self.observed)
        actions, states = self.cases(self.actions), self.cases(self.before)
        sights = self.cases(self.after[:seen] + self.sights)

        def sensed(a, t, o):
            return prod(numbers(self.sensing, a, t=t, o=o[seen:])) * Fraction(o[:seen] == t[:seen])

        def reward(a, s):
            total = Fraction(0)
            for t in states:
                if p := prod(numbers(self.moving, a, s, t)):
                    for o in sights:
                        if q := sensed(a, t, o):
                            total += p * q * sum(numbers(self.rewarding, a, s, t, o[seen:]))
            return total

        return ep.POMDP(
            states=["_".join(s) for s in states],
            actions=["_".join(a) for a in actions],
            observations=["_".join(o) or "none" for o in sights],
            transition=[[[prod(numbers(self.moving, a, s, t)) for t in states] for s in states] for a in actions],
            observation=[[[sensed(a, t, o) for o in sights] for t in states] for a in actions],
            reward=[[reward(a, s) for s in states] for a in actions],
            start=[prod(numbers(self.starting, s=s)) for s in states],
            discount="1/2",
            seen=self.seen(),
        )

    def seen(self):
        names = tuple("_".join(s[: len(self.observed)]) for s in self.cases(self.before))
        return names if len(set(names)) > 1 else None


@pytest.mark.parametrize("diagrams", [False, True], ids=["tables", "diagrams"])
def test_random_models_are_flattened_as_the_naive_twin_does(diagrams):
    for seed in range(100):
        factored = Factored(seed, diagrams)
        model = ep.loads(factored.text())
        assert model == factored.naive(), seed


def test_random_models_survive_a_round_trip(tmp_path):
    path = tmp_path / "m.pomdpx"
    for seed in range(60):
        model = ep.loads(Factored(seed).text())
        ep.save(model, path)
        again = ep.load(path)
        assert again == model, seed
        assert again.specification.seen == model.specification.seen, seed


def parts_of_the_start(model):
    """Each value of the fully observed variables: its probability, and the belief once it is seen."""
    seen = model.specification.seen or [""] * len(model.states)
    for name in dict.fromkeys(seen):
        part = [p if own == name else Fraction(0) for p, own in zip(model.start, seen)]
        if share := sum(part):
            yield share, [p / share for p in part]


def start_value(model, horizon):
    parts = parts_of_the_start(model)
    return sum(share * ep.value(model, horizon=horizon, belief=part).value for share, part in parts)


def run_sarsop(path, model):
    """Its final bounds at the start, and the shape of its policy."""
    policy = path.with_suffix(".policy")
    command = [SARSOP, path, "--precision", "1e-4", "--timeout", "10", "--output", policy]
    log = subprocess.run(command, cwd=path.parent, capture_output=True, text=True, check=True, timeout=60).stdout
    shape = tuple(map(int, re.search(r'vectorLength="(\d+)" numObsValue="(\d+)"', policy.read_text()).groups()))
    if "MDP Policy" in log:  # it prints no bounds, and writes each state's value to about 1e-3
        values = re.findall(r'obsValue="(\d+)">(\S+)', policy.read_text())
        value = sum(model.start[int(s)] * float(number) for s, number in values)
        return value - 1e-3, value + 1e-3, shape
    lower, upper = re.findall(r"^ *[\d.e-]+ +\d+ +\d+ +(\S+) +(\S+) +\S+ +\d+ +\d+ *$", log, re.MULTILINE)[-1]
    return float(lower) - 1e-5, float(upper) + 1e-5, shape  # it prints six digits


@needs_sarsop
@pytest.mark.parametrize("seed", range(24))
def test_sarsop_agrees_on_random_files_and_on_ours(seed, tmp_path):
    theirs, ours = tmp_path / "theirs.pomdpx", tmp_path / "ours.pomdpx"
    factored = Factored(seed, for_sarsop=True)
    theirs.write_text(factored.text())
    model = ep.load(theirs)
    ep.save(model, ours)

    # After the horizon, each step earns between the least and the greatest reward.
    horizon = 5
    value = start_value(model, horizon)
    rewards = [r for row in model.r for r in row]
    weight_of_tail = Fraction(2, 2**horizon)
    observed_count = len(set(factored.seen() or [""]))
    lower_bounds = []
    for path in (theirs, ours):
        lower, upper, shape = run_sarsop(path, model)
        assert upper - lower < 3e-3
        assert lower <= value + weight_of_tail * max(rewards)
        assert upper >= value + weight_of_tail * min(rewards)
        assert shape == (len(model.states) // observed_count, observed_count)
        lower_bounds.append(lower)
    assert lower_bounds[0] == pytest.approx(lower_bounds[1], abs=2e-4)


@pytest.mark.skipif(not POMDP_SOLVE, reason="EXACTPOMDP_POMDP_SOLVE does not name pomdp-solve")
@pytest.mark.parametrize("seed", range(6))
def test_pomdp_solve_agrees_on_converted_files(seed, tmp_path):
    model = ep.loads(Factored(seed, for_sarsop=True).text())
    _, part = next(parts_of_the_start(model))
    model = model.with_start(part)
    ep.save(model, tmp_path / "m.POMDP", decimals=True)
    command = [POMDP_SOLVE, "-pomdp", "m.POMDP", "-horizon", "2", "-o", "out"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=True, timeout=60)
    vectors = ep.read_alpha(tmp_path / "out.alpha", model).vectors
    theirs = max(sum(p * v for p, v in zip(part, vector)) for vector in vectors)
    assert abs(theirs - ep.value(model, horizon=2).value) < 1e-8
