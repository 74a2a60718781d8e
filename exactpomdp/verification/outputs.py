"""The kinds of output that can be judged, each with its rules.

Judging turns an output and a reference into `Findings`: the two gaps, and the rules that apply.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, Self

from exactpomdp.clock import checkpoint
from exactpomdp.errors import TimeLimitError
from exactpomdp.model.graph import Node, PlanGraph
from exactpomdp.rational import ZERO, Vector, approximate, dot, rounded
from exactpomdp.solvers.solution import Bounds
from exactpomdp.solvers.stage import Stage, read_terminal
from exactpomdp.verification.reference import Reference
from exactpomdp.verification.report import Excess, Failure, PolicyValue

RELATIVE_TOLERANCE = Fraction(1, 10**6)
_FEWEST_ACTIONS = 10


@dataclass(frozen=True)
class Terms:
    """What is claimed. `gap` is how far a lower bound may be from the optimum at the start belief."""

    claim: str
    tolerance: Fraction | None = None
    gap: Fraction | None = None

    def allowed(self, reference: Reference) -> Bounds:
        if self.tolerance is not None:
            return Bounds(self.tolerance, self.tolerance)
        lower, upper = reference.magnitude
        return Bounds(lower * RELATIVE_TOLERANCE, upper * RELATIVE_TOLERANCE)


class Rule(NamedTuple):
    """`excess` must not pass `allowed`. It is None if there was no time to measure it."""

    excess: Excess | None
    allowed: Bounds
    explain: Callable[[Excess], Failure]

    @property
    def is_broken(self) -> bool:
        return self.excess is not None and self.excess.at_least > self.allowed.upper

    @property
    def holds(self) -> bool:
        return self.excess is not None and self.excess.at_most <= self.allowed.lower


class Findings(NamedTuple):
    below: Excess
    above: Excess
    rules: list[Rule]
    scope: str
    actions_checked: bool = False
    below_at_start: Excess | None = None
    policy: PolicyValue | None = None

    @property
    def verdict(self) -> str:
        if any(rule.is_broken for rule in self.rules):
            return "fail"
        return "pass" if all(rule.holds for rule in self.rules) else "undecided"


def _shortfall(bounds: Bounds, value: Fraction, belief: Vector) -> Excess:
    return Excess(max(bounds.lower - value, ZERO), max(bounds.upper - value, ZERO), belief)


def _surplus(bounds: Bounds, value: Fraction, belief: Vector) -> Excess:
    return Excess(max(value - bounds.upper, ZERO), max(value - bounds.lower, ZERO), belief)


def _worst(excesses: Sequence[Excess]) -> Excess:
    return replace(max(excesses, key=lambda e: e.at_least), at_most=max(e.at_most for e in excesses))


def _rearranged(values: Sequence[Fraction], order: Sequence[int]) -> Vector:
    return tuple(values[i] for i in order)


class Output(ABC):
    """The three transformations undo a suspected fault. Each returns None where it has no meaning."""

    @abstractmethod
    def judge(self, reference: Reference, terms: Terms) -> Findings: ...

    @abstractmethod
    def with_actions(self, order: Sequence[int]) -> Self | None:
        """The output with its action a read as `order[a]`."""

    def with_states(self, order: Sequence[int]) -> Self | None:
        """The output with its state `order[s]` read as s."""
        return None

    def negated(self) -> Self | None:
        return None

    def known_value(self, belief: Vector) -> Fraction | None:
        return None

    def is_telling(self, reference: Reference) -> bool:
        """Whether passing against an altered problem would be evidence of that fault, and not mere chance."""
        return True


@dataclass(frozen=True)
class Vectors(Output):
    """A value function as alpha vectors. `digits` is the precision that they were printed with, if low."""

    vectors: tuple[Vector, ...]
    actions: tuple[int, ...] | None = None
    digits: int | None = None

    @cached_property
    def stage(self) -> Stage:
        return Stage.of(self.vectors)

    def _unprinted(self, sign: int) -> "Vectors":
        """The lowest (-1) or highest (+1) vectors that would have been printed as these."""
        if self.digits is None:
            return self
        half = Fraction(5 * sign, 10**self.digits)
        moved = (
            tuple(x and x + half * Fraction(10) ** rounded(x, 1, "ROUND_DOWN").adjusted() for x in vector)
            for vector in self.vectors
        )
        return Vectors(tuple(moved), self.actions)

    def choice(self, belief: Vector) -> int | None:
        """The action of the first best vector."""
        best = max(range(len(self.vectors)), key=lambda i: dot(belief, self.vectors[i]))
        return None if self.actions is None else self.actions[best]

    def judge(self, reference: Reference, terms: Terms) -> Findings:
        model, band, allowed = reference.model, reference.band, terms.allowed(reference)
        below, above = band.exceeds(self.stage), band.exceeded_by(self.stage)
        at_start = band.at(model.start)
        low, high = self._unprinted(-1), self._unprinted(1)

        def explain(template: str) -> Callable[[Excess], Failure]:
            def failure(excess: Excess) -> Failure:
                b = excess.belief
                a = self.choice(b) if reference.horizon != 0 else None
                name = None if a is None else (*model.actions, str(a))[a]
                message = template.format(excess) + (", beyond its printed digits" if self.digits else "")
                return Failure(message, b, self.stage.value(b), band.at(b), name, reference.best_actions(b))

            return failure

        rules = []
        if terms.claim != "lower":
            shortfall = below if high is self else band.exceeds(high.stage)
            rules.append(Rule(shortfall, allowed, explain("The output is too low by {}")))
        if terms.claim != "upper":
            surplus = above if low is self else band.exceeded_by(low.stage)
            rules.append(Rule(surplus, allowed, explain("The output is too high by {}")))
        if terms.gap is not None:
            template = f"At the start belief the gap may be {approximate(terms.gap)}, but the output is too low by {{}}"
            shortfall = _shortfall(at_start, high.stage.value(model.start), model.start)
            rules.append(Rule(shortfall, Bounds(terms.gap, terms.gap), explain(template)))
        labelled = self.actions is not None and terms.claim != "upper" and reference.horizon != 0
        if labelled:
            rules += [low._action_rule(a, reference, allowed) for a in sorted(set(self.actions or ()))]
        start_gap = _shortfall(at_start, self.stage.value(model.start), model.start)
        return Findings(below, above, rules, "over the whole simplex", labelled, start_gap)

    def _action_rule(self, a: int, reference: Reference, allowed: Bounds) -> Rule:
        """No vector may promise more than its own action can earn."""
        own = Stage.of(vector for vector, label in zip(self.vectors, self.actions or ()) if label == a)
        names = reference.model.actions

        def failure(excess: Excess) -> Failure:
            b = excess.belief
            if a == len(names):
                message = f"A vector is labelled {a}, but the actions are numbered from 0 to {a - 1}"
                return Failure(message, b, own.value(b), reference.band.at(b), str(a), reference.best_actions(b))
            message = f"A vector labelled {names[a]} is above that action's Q-value by {excess}"
            return Failure(message, b, own.value(b), reference.q_at(b)[a], names[a], reference.best_actions(b))

        if a == len(names):
            return Rule(Excess(allowed.upper + 1, allowed.upper + 1, reference.model.start), allowed, failure)
        try:
            return Rule(reference.q_bands[a].exceeded_by(own), allowed, failure)
        except TimeLimitError:
            return Rule(None, allowed, failure)

    def with_actions(self, order: Sequence[int]) -> Self | None:
        return None if self.actions is None else replace(self, actions=tuple(order[a] for a in self.actions))

    def with_states(self, order: Sequence[int]) -> Self:
        return replace(self, vectors=tuple(_rearranged(vector, order) for vector in self.vectors))

    def negated(self) -> Self:
        return replace(self, vectors=tuple(tuple(-x for x in vector) for vector in self.vectors))

    def known_value(self, belief: Vector) -> Fraction:
        return self.stage.value(belief)


@dataclass(frozen=True)
class Graph(Output):
    """A controller, judged by its exact value at the start belief."""

    nodes: tuple[Node, ...]
    start: int | None

    def _vectors(self, reference: Reference) -> Sequence[Vector]:
        model = reference.model
        # An edge that the true model never takes may be taken in an altered one.
        nodes = [Node(a, tuple(m or 0 for m in after)) for a, after in self.nodes]
        if reference.horizon is None:
            return PlanGraph(model, nodes).vectors
        vectors = read_terminal(model, None) * len(nodes)
        for _ in range(reference.horizon):
            checkpoint()
            vectors = [model.backup(a, [vectors[m or 0] for m in after]) for a, after in nodes]
        return vectors

    def judge(self, reference: Reference, terms: Terms) -> Findings:
        model, band, b = reference.model, reference.band, reference.model.start
        vectors = self._vectors(reference)
        first = max(range(len(vectors)), key=lambda n: dot(b, vectors[n])) if self.start is None else self.start
        value = dot(b, vectors[first])
        regret = _shortfall(band.at(b), value, b)

        def failure(excess: Excess) -> Failure:
            action = model.actions[self.nodes[first].action]
            message = f"From the start belief the graph loses {excess}"
            return Failure(message, b, value, band.at(b), action, reference.best_actions(b))

        below = band.exceeds(Stage.of(vectors if self.start is None else [vectors[first]]))
        policy = PolicyValue(reference.horizon, value, Bounds(regret.at_least, regret.at_most))
        rules = [Rule(regret, terms.allowed(reference), failure)]
        return Findings(below, Excess(ZERO, ZERO, b), rules, "at the start belief", True, regret, policy)

    def is_telling(self, reference: Reference) -> bool:
        # Many graphs are optimal from one belief. Only the whole optimal graph, links and all, points to a problem.
        model, optimum = reference.model, reference.band.lower
        if reference.horizon is not None or not model.discount or len(self.nodes) != len(optimum):
            return False
        return Stage.of(self._vectors(reference)) == optimum

    def with_actions(self, order: Sequence[int]) -> Self:
        return replace(self, nodes=tuple(Node(order[a], after) for a, after in self.nodes))


class Sample(NamedTuple):
    """One of the last three fields is set."""

    belief: Vector
    value: Fraction | None = None
    q_values: Vector | None = None
    action: int | None = None


@dataclass(frozen=True)
class Samples(Output):
    """Values, Q-values or actions at some beliefs. An action counts as its own exact Q-value."""

    samples: tuple[Sample, ...]

    def judge(self, reference: Reference, terms: Terms) -> Findings:
        names = reference.model.actions
        # Each entry: what is measured, how low and how high it is, the given and exact values, and the action.
        entries: list[tuple[str, Excess, Excess, Fraction | None, Bounds, str | None]] = []
        for b, value, q_values, action in self.samples:
            if value is not None:
                exact = reference.band.at(b)
                entries.append(
                    ("The value", _shortfall(exact, value, b), _surplus(exact, value, b), value, exact, None)
                )
            for name, given, exact in zip(names, q_values, reference.q_at(b)) if q_values else ():
                low, high = _shortfall(exact, given, b), _surplus(exact, given, b)
                entries.append((f"The Q-value of {name}", low, high, given, exact, name))
            if action is not None:
                q = reference.q_at(b)
                others = [Bounds(ZERO, ZERO)] + [
                    Bounds(other.lower - q[action].upper, other.upper - q[action].lower)
                    for a, other in enumerate(q)
                    if a != action
                ]
                regret = Excess(max(x.lower for x in others), max(x.upper for x in others), b)
                subject = f"The worth of action {names[action]}"
                entries.append((subject, regret, Excess(ZERO, ZERO, b), None, reference.band.at(b), names[action]))

        def rule(excesses: list[Excess], word: str) -> Rule:
            subject, _, _, given, exact, name = entries[max(range(len(entries)), key=lambda k: excesses[k].at_least)]

            def failure(excess: Excess) -> Failure:
                message = f"{subject} is too {word} by {excess}"
                return Failure(message, excess.belief, given, exact, name, reference.best_actions(excess.belief))

            return Rule(_worst(excesses), terms.allowed(reference), failure)

        lows, highs = [entry[1] for entry in entries], [entry[2] for entry in entries]
        rules = [rule(lows, "low")] * (terms.claim != "lower") + [rule(highs, "high")] * (terms.claim != "upper")
        scope = f"only at {len(self.samples)} sampled belief{'s' * (len(self.samples) > 1)}"
        return Findings(_worst(lows), _worst(highs), rules, scope, self.samples[0].value is None)

    def is_telling(self, reference: Reference) -> bool:
        if self.samples[0].action is None:
            return reference.horizon != 0 or self.samples[0].value is not None
        # A few actions, or always the same one, fit some fault by chance; so do any where all actions tie.
        varied = len(self.samples) >= _FEWEST_ACTIONS and len({sample.action for sample in self.samples}) > 1
        return varied and any(len(set(reference.q_at(sample.belief))) > 1 for sample in self.samples)

    def with_actions(self, order: Sequence[int]) -> Self | None:
        if self.samples[0].value is not None:
            return None
        inverse = [list(order).index(a) for a in range(len(order))]
        changed = (
            Sample(b, None, q and _rearranged(q, inverse), None if a is None else order[a])
            for b, _, q, a in self.samples
        )
        return replace(self, samples=tuple(changed))

    def with_states(self, order: Sequence[int]) -> Self:
        return replace(self, samples=tuple(s._replace(belief=_rearranged(s.belief, order)) for s in self.samples))

    def negated(self) -> Self | None:
        if self.samples[0].action is not None:
            return None
        changed = (Sample(b, v and -v, q and tuple(-x for x in q)) for b, v, q, _ in self.samples)
        return replace(self, samples=tuple(changed))

    def known_value(self, belief: Vector) -> Fraction | None:
        found = next((sample for sample in self.samples if sample.belief == belief), None)
        return found and (max(found.q_values) if found.q_values else found.value)
