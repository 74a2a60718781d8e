"""Plan graphs: finite controllers that act by a node pointer and keep no belief."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

from exactpomdp.clock import checkpoint
from exactpomdp.errors import ImpossibleObservationError, InputError, NotOfferedError
from exactpomdp.model.belief import Belief
from exactpomdp.model.names import Key, Names
from exactpomdp.model.objective import Discounted, Total, is_undiscounted
from exactpomdp.model.pomdp import POMDP, depends_on_sight
from exactpomdp.policy import evaluation, offers, walk
from exactpomdp.policy.diagrams import graph_diagram
from exactpomdp.policy.plan import Plan, renumbered
from exactpomdp.policy.running import FirstSight, after_first_sight
from exactpomdp.rational import ONE, Row, Vector, clip, is_infinite, is_sequence, mean
from exactpomdp.rational.symbols import sum_of_products
from exactpomdp.render.diagram import Diagram


@dataclass(frozen=True, init=False, repr=False)
class PlanGraph:
    """`PlanGraph(model, {name: (action, {observation: name, ...}), ...})`, or the same with lists.

    The key "*", or a single name in place of the dict, covers the observations not listed. An observation that
    cannot follow an action, or that ends the run, needs no successor; in `nodes` it leads back to its own node.
    Without a `start` node, a run begins at the node that is best for its belief.
    """

    model: POMDP
    nodes: tuple[Plan, ...]
    names: Names
    start: int | None
    endings: tuple[frozenset[int], ...] = field(compare=False)  # by node, the observations that end the run
    _omitted: tuple[frozenset[int], ...] = field(compare=False)  # those among them that were given no successor

    def __init__(self, model: POMDP, nodes: Mapping[Any, Any] | Sequence[Any], start: Key | None = None) -> None:
        is_named = isinstance(nodes, Mapping)
        names = Names(list(nodes) if is_named else len(nodes), "node")

        def find(key: object) -> int:
            # A dict's keys are names even when they are integers.
            return names.find(str(key) if is_named else key)

        plans, omitted = [], []
        for n, entry in enumerate(nodes.values() if isinstance(nodes, Mapping) else nodes):
            try:
                plan, unlinked = _read_plan(model, n, entry, find)
            except InputError as error:
                raise InputError(f"node {names[n]}: {error}") from None
            plans.append(plan)
            omitted.append(unlinked)
        vars(self).update(model=model, nodes=tuple(plans), names=names, start=None if start is None else find(start))
        vars(self)["endings"] = tuple(model.ending_observations[plan.action] for plan in plans)
        vars(self)["_omitted"] = tuple(omitted)

    def _named(self, names: Sequence[str]) -> Self:
        vars(self)["names"] = Names(names, "node")
        return self

    @property
    def has_names(self) -> bool:
        return self.names != Names(len(self))

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def actions(self) -> tuple[str, ...]:
        """Each node's action."""
        return tuple(self.model.actions[plan.action] for plan in self.nodes)

    @cached_property
    def vectors(self) -> tuple[Vector, ...]:
        """Each node's exact value from each state. Without a discount, an entry can be an infinite float."""
        if self._is_total:
            Total().require(self.model, range(len(self.model.states)))
            return walk.plan_vectors(self.model.live, self.nodes)
        if not self.model.parameters:
            return evaluation.node_vectors(self.model.dynamics, self.nodes, Discounted())
        if self.model.discount == 1:
            raise InputError("with symbols in the model, an infinite horizon needs a discount below 1")
        return evaluation.symbolic_vectors(self.model, self.nodes)

    @property
    def _is_total(self) -> bool:
        return not self.model.parameters and is_undiscounted(self.model)

    def _values(self, runs: Sequence[tuple[int, Row]]) -> list[Fraction]:
        """Of each run from a node and a belief."""
        if not self._is_total:
            return [sum_of_products([(p, self.vectors[n][s]) for s, p in row]) for n, row in runs]
        pairs = [(n, s) for n, row in runs for s, _ in row]
        Total().require(self.model, {s for _, s in pairs})
        values = dict(zip(pairs, walk.plan_values(self.model.live, self.nodes, pairs)))
        return [mean(row, {s: values[n, s] for s, _ in row}) for n, row in runs]

    def _best_node(self, part: Belief) -> int:
        self.model.require_numbers("choosing the best node of a graph with no start node")
        values = self._values([(n, tuple(part.items())) for n in range(len(self))])
        return offers.best_node(self.model, self.nodes, values, part.states, horizon=None)

    def best_node(self, belief: Any = None) -> int:
        return self._best_node(self.model.only_part(self.model.sparse_belief(belief)))

    def _runs(self, belief: Any) -> dict[str, tuple[int, Row]]:
        """For each first sight: the node at which the run begins, and that part of the belief."""
        model = self.model
        if self.start is not None and not model.has_faces:  # the belief may be symbolic
            return {"": (self.start, model.belief_row(belief))}
        model.require_numbers("choosing the best node of a graph with no start node")
        runs = {}
        for label, part in model.parts(model.sparse_belief(belief)).items():
            first = self._best_node(part) if self.start is None else self.start
            if reason := offers.misuse(model, self.nodes, first, part.states):
                raise NotOfferedError(f"the graph cannot be run from node {self.names[first]}: {reason}")
            runs[label] = first, tuple(part.items())
        return runs

    def first_nodes(self, belief: Any = None) -> dict[str, int]:
        """Where a run from this belief begins, after each first sight."""
        return {label: first for label, (first, _) in self._runs(belief).items()}

    def first_node(self, belief: Any = None) -> int:
        """Where a run from this belief begins."""
        by_sight = self.first_nodes(belief)
        first, *others = set(by_sight.values())
        if others:
            raise depends_on_sight(list(by_sight))
        return first

    def value(self, belief: Any = None) -> Fraction:
        """The exact value of a run from this belief."""
        values = self._values(list(self._runs(belief).values()))
        return next(filter(is_infinite, values), None) or sum_of_products([(ONE, value) for value in values])

    def trim(self, belief: Any = None) -> Self:
        """The nodes that a run from this belief can reach before it ends. It starts at node 0, if that is sure."""
        model, runs = self.model, self._runs(belief).values()
        pairs = [(first, s) for first, row in runs for s, _ in row]
        visited = set(pairs)
        ending, continuing = set(), set()  # pairs of a node and an observation
        for n, s in pairs:
            checkpoint()
            a, successors = self.nodes[n]
            following = set()
            for t, _ in model.transition_rows[a][s]:
                for o, _ in model.observation_rows[a][t]:
                    if t in model.final_indices:
                        ending.add((n, o))
                    else:
                        continuing.add((n, o))
                        following.add((successors[o], t))
            pairs += sorted(following - visited)
            visited |= following
        kept = list(dict.fromkeys(n for n, _ in pairs))
        has_one_start = len({first for first, _ in runs}) == 1
        trimmed = type(self)(model, renumbered(self.nodes, kept), 0 if has_one_start else None)
        endings = {n: set(static) for n, static in zip(kept, trimmed.endings)}
        for n, o in ending - continuing:
            endings[n].add(o)
        vars(trimmed)["endings"] = tuple(map(frozenset, endings.values()))
        omitted = []
        for n, ends in endings.items():
            omitted.append(self._omitted[n] | {o for o in ends if self.nodes[n].successors[o] not in endings})
        vars(trimmed)["_omitted"] = tuple(omitted)
        return trimmed._named([self.names[n] for n in kept]) if self.has_names else trimmed

    def for_model(self, model: POMDP) -> Self:
        """The same controller in another world that has the same actions and observations."""
        if (model.actions, model.observations) != (self.model.actions, self.model.observations):
            raise InputError("the other model must have the same actions and observations, in the same order")
        # An edge that this model never takes is no edge, and nor is one that was left out because the run ends there.
        # The other model must not come to rely on either.
        ends_alike = _ends_alike(self.model, model)
        nodes = []
        for (a, successors), omitted in zip(self.nodes, self._omitted):
            possible = self.model.possible_observations[a]
            nodes.append((a, {o: successors[o] for o in (possible if ends_alike else possible - omitted)}))
        graph = type(self)(model, nodes, self.start)
        if ends_alike:
            vars(graph)["_omitted"] = self._omitted
        return graph._named(self.names)

    def policy(self, belief: Any = None) -> "GraphPolicy | FirstSight":
        policies = {label: GraphPolicy(self, first) for label, first in self.first_nodes(belief).items()}
        return after_first_sight(policies)

    def diagram(self) -> Diagram:
        captions = self.names if self.has_names else [f"node {n}" for n in range(len(self))]
        return graph_diagram(self.model, self.nodes, self.endings, captions, self.start)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        return self.diagram()._repr_mimebundle_()

    def __repr__(self) -> str:
        start = "" if self.start is None else f", starting at {self.names[self.start]}"
        return f"<PlanGraph: {len(self)} nodes{start}>"


@dataclass(frozen=True)
class GraphPolicy:
    """A plan graph at one of its nodes."""

    graph: PlanGraph
    node: int

    @property
    def action(self) -> str:
        return self.graph.model.actions[self.graph.nodes[self.node].action]

    def after(self, observation: Key) -> "GraphPolicy":
        model, (a, successors) = self.graph.model, self.graph.nodes[self.node]
        o = model.observations.find(observation)
        if o not in model.possible_observations[a]:
            raise ImpossibleObservationError(f"observation {observation} cannot follow action {self.action}")
        return GraphPolicy(self.graph, successors[o])


def _ends_alike(model: POMDP, other: POMDP) -> bool:
    """Whether the two differ at most in their rewards, discount and start, and end in the same states."""
    has_same_tables = (model.transition_rows, model.observation_rows) == (other.transition_rows, other.observation_rows)
    return has_same_tables and model.final_indices == other.final_indices


def _read_plan(model: POMDP, n: int, entry: Any, find: Callable[[object], int]) -> tuple[Plan, frozenset[int]]:
    """The plan, and the observations that end the run and were given no successor."""
    if not is_sequence(entry) or len(entry) != 2:
        raise InputError(f"expected (action, successors), not {clip(entry)}")
    a, edges = model.actions.find(entry[0]), entry[1]
    count = len(model.observations)
    if isinstance(edges, Mapping):
        listed = {model.observations.find(o): target for o, target in edges.items() if o != "*"}
        edges = [listed.get(o, edges.get("*")) for o in range(count)]
    elif not is_sequence(edges):
        edges = [edges] * count
    if len(edges) != count:
        raise InputError(f"it has {len(edges)} successors, but there are {count} observations")
    successors = []
    for o, edge in enumerate(edges):
        is_possible = o in model.possible_observations[a]
        if edge is None and is_possible and o not in model.ending_observations[a]:
            name = model.observations[o]
            raise InputError(f"it has no successor for observation {name}, which can follow {model.actions[a]}")
        target = n if edge is None else find(edge)
        # An action's stand-in may give any observation.
        successors.append(target if is_possible or model.offered else n)
    return Plan(a, tuple(successors)), frozenset(o for o in model.ending_observations[a] if edges[o] is None)
