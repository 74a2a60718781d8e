"""Plan graphs: finite controllers that act by a node pointer and keep no belief.

Node n takes action a and moves to node n_o on observation o. Its vector is the unique solution of

    v_n(s) = r(s, a) + discount * sum over s', o of T(s' | s, a) O(o | s', a) v_{n_o}(s').
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, Self

from exactpomdp.errors import ImpossibleObservationError, InputError
from exactpomdp.model import linear
from exactpomdp.model.display import Displayable
from exactpomdp.model.names import Key, Names
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import ZERO, Vector, clip, dot, is_sequence, normal


class Node(NamedTuple):
    """A successor is None only where the observation cannot follow the action from any state."""

    action: int
    successors: tuple[int | None, ...]


def equations(
    model: POMDP, nodes: Sequence[Node], number: Callable[[Fraction], Any] = lambda x: x
) -> tuple[list[Any], list[dict[int, Any]]]:
    """The constants and coefficients of the system. Unknown n * |S| + s is v_n(s)."""
    size = len(model.states)
    weights = {
        a: [[[(t, number(model.discount * p)) for t, p in row] for row in rows] for rows in model.joint[a]]
        for a in {node.action for node in nodes}
    }
    constants, coefficients = [], []
    for a, successors in nodes:
        for s in range(size):
            row: dict[int, Any] = {}
            for rows, successor in zip(weights[a], successors):
                for t, weight in rows[s]:
                    j = (successor or 0) * size + t
                    row[j] = row[j] + weight if j in row else weight
            constants.append(number(model.r[a][s]))
            coefficients.append(row)
    return constants, coefficients


def reachable(nodes: Sequence[Node], roots: Iterable[int]) -> list[int]:
    """The roots and all nodes below them, breadth first."""
    found = list(dict.fromkeys(roots))
    seen = set(found)
    for n in found:
        for successor in nodes[n].successors:
            if successor is not None and successor not in seen:
                seen.add(successor)
                found.append(successor)
    return found


def renumbered(nodes: Sequence[Node], kept: Sequence[int]) -> list[Node]:
    """The kept nodes alone. An edge to a node that is gone loops back to its own."""
    place = {n: i for i, n in enumerate(kept)}
    return [
        Node(nodes[n].action, tuple(None if m is None else place.get(m, place[n]) for m in nodes[n].successors))
        for n in kept
    ]


@dataclass(frozen=True, init=False, repr=False)
class PlanGraph(Displayable):
    """`PlanGraph(model, {name: (action, {observation: name, ...}), ...})`, or the same with lists.

    The key "*", or a single name in place of the dict, covers the observations not listed.
    Without a `start` node, a run begins at the node that is best for its belief.
    """

    model: POMDP
    nodes: tuple[Node, ...]
    names: Names
    start: int | None

    def __init__(self, model: POMDP, nodes: Mapping[Any, Any] | Sequence[Any], start: Key | None = None) -> None:
        names = Names(list(nodes) if isinstance(nodes, Mapping) else len(nodes), "node")

        def find(key: Any) -> int:
            # A dict's keys are names even when they are integers.
            return names.find(str(key) if isinstance(nodes, Mapping) else key)

        read = []
        for name, entry in zip(names, nodes.values() if isinstance(nodes, Mapping) else nodes):
            try:
                read.append(_read_node(model, entry, find))
            except InputError as error:
                raise InputError(f"node {name}: {error}") from None
        vars(self).update(model=model, nodes=tuple(read), names=names, start=None if start is None else find(start))

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def actions(self) -> tuple[str, ...]:
        """Each node's action."""
        return tuple(self.model.actions[node.action] for node in self.nodes)

    @cached_property
    def vectors(self) -> tuple[Vector, ...]:
        """Each node's exact discounted value from each state."""
        model, size = self.model, len(self.model.states)
        if model.parameters:
            values = _solve_symbolically(model, self.nodes)
        else:
            model.require_contraction()
            values = linear.solve(*equations(model, self.nodes))
        return tuple(tuple(values[i : i + size]) for i in range(0, len(values), size))

    def best_node(self, belief: Any = None) -> int:
        self.model.require_numbers("choosing the best node of a graph with no start node")
        b = self.model.numeric_belief(belief)
        return max(range(len(self)), key=lambda n: dot(b, self.vectors[n]))

    def first_node(self, belief: Any = None) -> int:
        """Where a run from this belief begins."""
        return self.best_node(belief) if self.start is None else self.start

    def value(self, belief: Any = None) -> Fraction:
        """The exact value of a run from this belief."""
        return dot(self.model.belief(belief), self.vectors[self.first_node(belief)])

    def trim(self, belief: Any = None) -> Self:
        """The nodes that a run from this belief can reach with positive probability. It starts at node 0."""
        model, first = self.model, self.first_node(belief)
        pairs = [(first, s) for s, p in enumerate(model.belief(belief)) if p != 0]
        seen = set(pairs)
        for n, s in pairs:
            a, successors = self.nodes[n]
            after = {(m or 0, t) for m, rows in zip(successors, model.joint[a]) for t, _ in rows[s]}
            pairs += sorted(after - seen)
            seen |= after
        kept = list(dict.fromkeys(n for n, _ in pairs))
        trimmed = type(self)(model, renumbered(self.nodes, kept), 0)
        if self.names != Names(len(self)):
            vars(trimmed)["names"] = Names([self.names[n] for n in kept], "node")
        return trimmed

    def for_model(self, model: POMDP) -> Self:
        """The same controller in another world that has the same actions and observations."""
        if (model.actions, model.observations) != (self.model.actions, self.model.observations):
            raise InputError("the other model must have the same actions and observations, in the same order")
        graph = type(self)(model, self.nodes, self.start)
        vars(graph)["names"] = self.names
        return graph

    def policy(self, belief: Any = None) -> "GraphPolicy":
        return GraphPolicy(self, self.first_node(belief))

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
        successor = self.graph.nodes[self.node].successors[self.graph.model.observations.find(observation)]
        if successor is None:
            raise ImpossibleObservationError(f"observation {observation} cannot follow action {self.action}")
        return GraphPolicy(self.graph, successor)


def _read_node(model: POMDP, entry: Any, find: Callable[[Any], int]) -> Node:
    if not is_sequence(entry) or len(entry) != 2:
        raise InputError(f"expected (action, successors), not {clip(entry)}")
    a, edges = model.actions.find(entry[0]), entry[1]
    count = len(model.observations)
    if isinstance(edges, Mapping):
        listed = {model.observations.find(o): m for o, m in edges.items() if o != "*"}
        edges = [listed.get(o, edges.get("*")) for o in range(count)]
    elif not is_sequence(edges):
        edges = [edges] * count
    if len(edges) != count:
        raise InputError(f"it has {len(edges)} successors, but there are {count} observations")
    successors = []
    for name, edge, rows in zip(model.observations, edges, model.joint[a]):
        if edge is None and any(rows):
            raise InputError(f"it has no successor for observation {name}, which can follow {model.actions[a]}")
        successors.append(None if edge is None else find(edge))
    return Node(a, tuple(m if any(rows) else None for m, rows in zip(successors, model.joint[a])))


def _solve_symbolically(model: POMDP, nodes: Sequence[Node]) -> list[Any]:
    import sympy

    if model.discount == 1:
        raise InputError("an infinite horizon needs a discount below 1")
    field = sympy.QQ.frac_field(*sorted(model.parameters, key=str))
    system = equations(model, nodes, lambda x: field.from_sympy(sympy.sympify(x + ZERO)))
    return [normal(field.to_sympy(x)) for x in linear.solve(*system)]
