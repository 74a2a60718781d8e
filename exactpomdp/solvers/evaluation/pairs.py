"""What a finite controller is worth. Its node and the state together are a Markov chain:

    v(n, s) = sum over a of P(a | n) (r(s, a) + sum over o, t and m of M(a, o)[s, t] P(m | n, a, o) v(m, t))

Only the pairs that a run can meet take part.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from math import lcm

from exactpomdp.clock import timely
from exactpomdp.errors import InputError, LimitError
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.policy.controller import Controller
from exactpomdp.policy.evaluation import by_node
from exactpomdp.policy.plan import Plan
from exactpomdp.rational import ONE, Bounds, Row
from exactpomdp.solvers.evaluation import chain
from exactpomdp.solvers.evaluation.chain import Equation
from exactpomdp.solvers.evaluation.stakes import Stakes
from exactpomdp.values.vectors import VectorSet

MAX_ENTRIES = 20_000_000
# A node's actions, each with its probability, and by observation the next nodes with theirs times that; and one scale.
_Whole = tuple[list[tuple[int, int, dict[int, list[tuple[int, int]]]]], int]


class _Pairs:
    def __init__(self, stakes: Stakes, controller: Controller, first: list[tuple[int, int]]) -> None:
        self._stakes, self._controller = stakes, controller
        self.numbers = {pair: i for i, pair in enumerate(dict.fromkeys(first))}
        self.equations: list[Equation] = []
        self.faults: dict[int, InputError] = {}  # the pairs at which the controller cannot be run
        self._pairs = list(self.numbers)
        self._whole = cache(self._in_whole_numbers)
        entries, depth, level_end = 0, 1, len(self._pairs)
        for i, (n, s) in enumerate(timely(self._pairs)):  # it grows as it is read
            if i == level_end:
                depth, level_end = depth + 1, len(self._pairs)
            try:
                self.equations.append(self._equation(n, s, is_last=depth == stakes.horizon))
            except InputError as fault:
                self.faults[i] = fault
                self.equations.append(Equation(0, (), (), 1, True))
            entries += len(self.equations[-1].columns) + 10
            if entries > MAX_ENTRIES:
                raise LimitError(f"the policy's chain is past the limit of {MAX_ENTRIES:,} entries")

    def _in_whole_numbers(self, n: int) -> _Whole:
        actions, links = self._controller.nodes[n]
        chances = {p * q for a, p in actions for row in set(links[a].values()) for _, q in row}
        scale = lcm(*[p.denominator for p in (*chances, *dict(actions).values())])
        options = []
        for a, p in actions:
            rows = {row: [(m, int(p * q * scale)) for m, q in row] for row in set(links[a].values())}
            options.append((a, int(p * scale), {o: rows[row] for o, row in links[a].items()}))
        return options, scale

    def _equation(self, n: int, s: int, is_last: bool) -> Equation:
        """A pair that is first met on the last step needs no successors."""
        dynamics, in_play, numbers = self._stakes.dynamics, self._stakes.in_play, self.numbers
        options, scale = self._whole(n)
        reward, weights, can_end = 0, dict[int, int](), False
        for a, chance, links in options:
            self._stakes.model.require_offered(a, [s])
            reward += chance * dynamics.rewards[a][s]
            if is_last or dynamics.gain == 0:
                continue
            for o, t, weight in dynamics.outcomes[a][s]:
                if t not in in_play:
                    can_end = True
                    continue
                if o not in links:
                    raise self._controller.missing_link(n, a, o)
                for m, share in links[o]:
                    j = numbers.setdefault((m, t), len(numbers))
                    if j == len(self._pairs):
                        self._pairs.append((m, t))
                    weights[j] = weights.get(j, 0) + share * weight * dynamics.gain
        reward *= dynamics.growth // dynamics.reward_scale
        return Equation(reward, list(weights), list(weights.values()), scale * dynamics.growth, can_end)

    def first_fault(self, first: list[int]) -> InputError | None:
        """Within the horizon, from these pairs."""
        level, seen, steps = first, set(first), 0
        while self.faults and level and steps != self._stakes.horizon:
            for i in level:
                if i in self.faults:
                    return self.faults[i]
            level = sorted({j for i in timely(level) for j in self.equations[i].columns} - seen)
            seen.update(level)
            steps += 1
        return None


def _values(stakes: Stakes, equations: chain.Chain) -> list[Bounds]:
    if stakes.horizon is not None:
        return chain.for_steps(equations, stakes.horizon, stakes.dynamics.contraction)
    settled = chain.settled_by_loops(equations, stakes.must_arrive) if stakes.is_total else {}
    return chain.for_ever(equations, settled)


def by_first_node(stakes: Stakes, controller: Controller) -> dict[str, list[tuple[Row, Bounds]]]:
    """For each first sight: each start that the controller may have and be run from, with its value at that part."""
    starts, rows = {}, {}
    for label, part in stakes.parts.items():
        given = controller.first_nodes(label)
        starts[label] = [((n, ONE),) for n in range(len(controller))] if given is None else [given]
        rows[label] = [(s, p) for s, p in part.items() if s in stakes.in_play and stakes.horizon != 0]
    first = [(n, s) for label, own in starts.items() for start in own for n, _ in start for s, _ in rows[label]]
    pairs = _Pairs(stakes, controller, first)
    values = _values(stakes, pairs.equations) if first else []

    results: dict[str, list[tuple[Row, Bounds]]] = {}
    for label, own in starts.items():
        faults, results[label] = [], []
        for start in timely(own):
            terms = [(p * q, pairs.numbers[n, s]) for n, p in start for s, q in rows[label]]
            if fault := pairs.first_fault([i for _, i in terms]):
                faults.append(fault)
            else:
                results[label].append((start, chain.weighted([(weight, values[i]) for weight, i in terms])))
        if not results[label]:
            raise faults[0]
    return results


def value(stakes: Stakes, controller: Controller) -> Bounds:
    """Without a start, a run begins at the node that is best for its belief."""
    terms = [Bounds.exactly(stakes.won_already)]
    for options in by_first_node(stakes, controller).values():
        lowers, uppers = zip(*[bounds for _, bounds in options])
        terms.append(Bounds(max(lowers), max(uppers)))
    return Bounds.total(terms)


def rounded_vectors(dynamics: Dynamics, plans: Sequence[Plan]) -> tuple[VectorSet, Fraction]:
    """With a discount: a lower bound on each node's value from each state, and the most by which any is too low."""
    size, equations = dynamics.state_count, []
    for a, successors in plans:
        for reward, outcomes in zip(timely(dynamics.reward_vector(a, 1)), dynamics.outcomes[a]):
            weights: dict[int, int] = {}
            for o, t, weight in outcomes if dynamics.gain else ():
                j = successors[o] * size + t
                weights[j] = weights.get(j, 0) + weight * dynamics.gain
            equations.append(Equation(reward, list(weights), list(weights.values()), dynamics.growth, can_end=False))
    values = chain.for_ever(equations, {}, wants_exact=False)
    return VectorSet.of(by_node([own.lower for own in values], size)), max(own.width for own in values)
