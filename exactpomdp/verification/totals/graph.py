"""A plan graph, judged by its true total at the start belief, whatever its loops."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar, Self

from exactpomdp import clock
from exactpomdp.errors import TimeLimitError, UnprovedError
from exactpomdp.memory import has_room_for_numpy
from exactpomdp.model import loops
from exactpomdp.model.belief import Belief
from exactpomdp.policy import offers
from exactpomdp.policy.plan import Plan, reachable, renumbered
from exactpomdp.policy.walk import Walk
from exactpomdp.rational import INFINITY, ZERO, Bounds, approximate, is_infinite, mean
from exactpomdp.solvers.point_based.loading import Hint
from exactpomdp.values.gaps import BoundedGap
from exactpomdp.verification.options import Scope
from exactpomdp.verification.outputs.base import Criterion, Measurements, Output
from exactpomdp.verification.outputs.graph import Graph
from exactpomdp.verification.reference import Problem, Reference
from exactpomdp.verification.report import Failure, policy_value
from exactpomdp.verification.terms import Terms

_SECONDS_FOR_THE_EXACT_TOTAL = 20.0


@dataclass(frozen=True)
class EvaluatedGraph(Output):
    """`worth` is exact, unless the graph lacks links or is too large. Then it has only a lower end."""

    noun: ClassVar[str] = Graph.noun
    scope: ClassVar[Scope] = Graph.scope
    is_policy: ClassVar[bool] = True

    plans: tuple[Plan, ...]
    first_nodes: tuple[int, ...]  # by first sight
    worth: Bounds
    misuse: str | None  # why it cannot be run
    can_loop: bool  # a run can come to where it never ends
    lacks_links: bool  # that a run can take

    @classmethod
    def of(cls, graph: Graph, problem: Problem) -> Self:
        model, parts = problem.model, problem.parts(problem.start)
        candidates = range(len(graph.plans)) if graph.start is None else [graph.start]
        walk = _walk(graph, problem, [(n, part) for n in candidates for part in parts])
        earned, is_exact = _evaluated(walk)

        first_nodes, values, misuse = [], [], None
        for part in parts:
            live_part, won = model.live.live_part(part), Bounds.exactly(model.live.won_already(part))
            by_node = {n: ZERO if live_part is None else earned(n, live_part) for n in candidates}
            first = graph.start
            if first is None:
                first = offers.best_node(model, graph.plans, list(by_node.values()), part.states, horizon=None)
            misuse = misuse or offers.misuse(model, graph.plans, first, part.states)
            first_nodes.append(first)
            values += [won, Bounds.exactly(by_node[first])]

        # Where a link leads can decide the whole total, however rare it is.
        lacks_links = graph.missing_share > 0 and None in walk.successors
        total = Bounds.total(values).lower
        worth = Bounds(total, total if is_exact and not lacks_links else INFINITY)
        can_loop = _can_loop(_walk(graph, problem, list(zip(first_nodes, parts))))
        return cls(graph.plans, tuple(first_nodes), worth, misuse, can_loop, lacks_links)

    @property
    def hint(self) -> Hint:
        # The search tries only the first nodes of a large graph as the start.
        return Hint(plans=renumbered(self.plans, reachable(self.plans, self.first_nodes)))

    def _regret(self, reference: Reference) -> Bounds:
        return reference.at_start.value.minus(self.worth).positive_part()

    def criteria(self, reference: Reference, terms: Terms) -> Iterator[Criterion]:
        if self.misuse:
            yield Criterion.broken(lambda: self._failure(reference))
        else:
            allowed = terms.tolerance_for(reference).at(reference.at_start)
            yield Criterion(self._regret(reference).minus(allowed), lambda: self._failure(reference))

    def _failure(self, reference: Reference) -> Failure:
        model, regret = reference.problem.model, self._regret(reference)
        loss = f"loses at least {approximate(regret.lower, 7, 'ROUND_FLOOR')}"
        if not is_infinite(regret.width):
            loss = f"loses {regret.describe()}"
        if self.misuse:
            fault = f"comes to a node whose {self.misuse}"
        elif self.can_loop and model.live.must_arrive:
            fault = "can loop for ever without arriving, so its cost is infinite"
        elif self.can_loop:
            fault = f"can loop for ever{' without arriving' if model.goal else ''}, and {loss}"
        else:
            fault = loss
        action = " or ".join(dict.fromkeys(model.actions[self.plans[n].action] for n in self.first_nodes))
        value = None if self.misuse else self.worth.lower
        # The action that a loop repeats may well tie with the best one.
        best = None if self.can_loop else reference.best_actions(reference.problem.start)
        message = f"From the start belief the graph {fault}"
        return Failure(message, model.start, value, reference.at_start.value, action, best)

    def measure(self, reference: Reference) -> Measurements:
        if self.misuse:
            return Measurements(None, None)
        regret = self._regret(reference)
        policy = policy_value(None, self.worth, regret)
        return Measurements(None, None, BoundedGap(regret, reference.problem.model.start), policy)

    def checks_actions(self, reference: Reference, terms: Terms) -> bool:
        return True

    def with_actions(self, order: Sequence[int]) -> None:
        return None


def _rare_observations(graph: Graph, problem: Problem, a: int) -> set[int]:
    """Those that are unlikely enough, from every live state, for their links to have been left out."""
    dynamics = problem.model.live.dynamics
    rare = set(range(dynamics.observation_count))
    for row in clock.timely(dynamics.outcomes[a]):
        weights: dict[int, int] = {}
        for o, t, weight in row:
            if t not in problem.model.final_indices:
                weights[o] = weights.get(o, 0) + weight
        rare -= {o for o, weight in weights.items() if weight > graph.missing_share * dynamics.scale}
    return rare


def _walk(graph: Graph, problem: Problem, runs: Sequence[tuple[int, Belief]]) -> Walk[int]:
    """A missing link was read as one back to its own node. Any link that may be such a one is dropped."""
    live = problem.model.live
    rare = [_rare_observations(graph, problem, a) if graph.missing_share else set() for a in live.dynamics.actions]

    def step_of(n: int) -> tuple[int, dict[int, int]]:
        a, successors = graph.plans[n]
        return a, {o: m for o, m in enumerate(successors) if m != n or o not in rare[a]}

    return Walk(live, step_of, [(n, [s for s in part.states if live.offers[s]]) for n, part in runs])


def _evaluated(walk: Walk[int]) -> tuple[Callable[[int, Belief], Fraction], bool]:
    """What a node earns from a belief on live states, and whether that is exact or only a lower bound."""
    with suppress(TimeLimitError), clock.time_limit(min(_SECONDS_FOR_THE_EXACT_TOTAL, clock.remaining() / 2)):
        values = walk.exact_values()

        def exactly(n: int, belief: Belief) -> Fraction:
            positions = walk.positions[walk.numbers[n]]
            return mean([(positions[s], p) for s, p in belief.items()], values)

        return exactly, True

    if has_room_for_numpy():
        from exactpomdp.solvers.undiscounted.evaluation import PairChain, rounded_down

        with suppress(UnprovedError):
            return rounded_down(walk, PairChain(walk)).value, False
    return lambda n, belief: -INFINITY, False


def _can_loop(walk: Walk[int]) -> bool:
    options = {k: {0: successors or ()} for k, successors in enumerate(walk.successors)}
    ends = {}
    for k, (n, s) in enumerate(zip(walk.nodes, walk.states)):
        if walk.live.can_end(walk.actions[n], s):
            ends[k] = 0
    return len(loops.approaching(options, ends)) < len(walk)
