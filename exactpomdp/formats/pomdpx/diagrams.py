"""Factors that are written as decision diagrams.

A path gives its terminal's number to every cell that agrees with it, whatever the values of the variables that it
does not test. A missing edge leads to 0. A template is read once, however often it is used.
"""

from dataclasses import dataclass, field
from fractions import Fraction
from itertools import product

from exactpomdp.formats.pomdpx.elements import (
    ElementError,
    attribute,
    check_content,
    check_probabilities,
    only_child,
    single_number,
)
from exactpomdp.formats.pomdpx.variables import Variable, joint_size
from exactpomdp.formats.pomdpx.work import Work
from exactpomdp.formats.xml import Element
from exactpomdp.model.names import listing
from exactpomdp.model.tables import WrittenRow
from exactpomdp.rational import ONE, ZERO, Spelled, clip

MAX_DEPTH = 100
_NODE_TAGS = ("Node", "SubDAG", "Terminal")
_SUBDAG_ATTRIBUTES = {
    "deterministic": ["var", "val"],
    "persistent": ["var"],
    "uniform": ["var"],
    "template": ["idref"],
}


@dataclass(eq=False)
class _Node:
    """A terminal, unless it tests a position. Positions count the parents, and then the factor's own variables."""

    number: Spelled = ZERO
    position: int | None = None
    edges: "dict[int, _Node]" = field(default_factory=dict)
    parents_read: frozenset[int] = frozenset()  # here or below


_NOTHING = _Node()
_CERTAIN = _Node(ONE)


class Diagram:
    def __init__(self, parameter: Element, parents: list[Variable], children: list[Variable], work: Work) -> None:
        """A reward function has no `children`."""
        check_content(parameter, ["DAG", "SubDAGTemplate"], ["type"])
        self._parent_count = len(parents)
        self._children = children
        self._variables = parents + children
        self._positions = {variable.name: position for position, variable in enumerate(self._variables)}
        self._work = work
        self._rows: dict[tuple[object, ...], WrittenRow] = {}
        self._persistent_nodes: dict[int, _Node] = {}

        self._declarations: dict[str, Element] = {}
        self._templates: dict[str, _Node | None] = {}  # None while it is being read
        for element in parameter.all("SubDAGTemplate"):
            check_content(element, _NODE_TAGS, ["id"])
            name = attribute(element, "id")
            if name in self._declarations:
                raise ElementError(element, f"the template name {clip(name)} is used twice")
            self._declarations[name] = element
        for name, element in self._declarations.items():
            self._template(name, element, depth=0)

        root = only_child(parameter, "DAG")
        check_content(root, _NODE_TAGS)
        self._root = self._read_inside(root, depth=0)

    # Reading

    def _read_inside(self, holder: Element, depth: int) -> _Node:
        element = only_child(holder, *_NODE_TAGS)
        self._work.spend(1)
        if depth > MAX_DEPTH:
            raise ElementError(element, f"the diagram is deeper than the limit of {MAX_DEPTH} levels", "limit")
        if element.tag == "Node":
            return self._read_node(element, depth)
        if element.tag == "SubDAG":
            return self._read_subdag(element, depth)
        number = single_number(element)
        if self._children:
            check_probabilities(element, [number])
        return _Node(number)

    def _read_node(self, element: Element, depth: int) -> _Node:
        check_content(element, ["Edge"], ["var"])
        position = self._position(element)
        edges: dict[int, _Node] = {}
        for edge in element.children:
            check_content(edge, _NODE_TAGS, ["val"])
            name = attribute(edge, "val")
            value = self._variables[position].index(name, edge)
            if value in edges:
                raise ElementError(edge, f"this <Node> already has an edge for {clip(name)}")
            edges[value] = self._read_inside(edge, depth + 1)
        if not edges:
            raise ElementError(element, "<Node> needs at least one <Edge>")
        return self._branch(position, edges)

    def _read_subdag(self, element: Element, depth: int) -> _Node:
        kind = attribute(element, "type")
        if kind not in _SUBDAG_ATTRIBUTES:
            raise ElementError(element, f"unknown <SubDAG> type {clip(kind)}: use {', '.join(_SUBDAG_ATTRIBUTES)}")
        check_content(element, (), ["type", *_SUBDAG_ATTRIBUTES[kind]])
        if kind == "template":
            return self._template(attribute(element, "idref"), element, depth + 1)

        position = self._position(element)
        variable = self._variables[position]
        if self._children and position < self._parent_count:
            raise ElementError(element, f"a {kind} <SubDAG> is for a variable in <Var>, not the parent {variable.name}")
        if kind == "deterministic":
            return self._branch(position, {variable.index(attribute(element, "val"), element): _CERTAIN})
        if kind == "persistent":
            return self._persistent(position, element)
        if not self._children:
            raise ElementError(element, "uniform is for probabilities, and cannot give rewards")
        return _Node(Fraction(1, len(variable.values)))

    def _persistent(self, position: int, element: Element) -> _Node:
        variable = self._variables[position]
        if variable.previous is None or variable.previous.name not in self._positions:
            message = f"{variable.name} can persist only if it is a vnameCurr whose vnamePrev is in <Parent>"
            raise ElementError(element, message)
        if position not in self._persistent_nodes:
            self._work.spend(len(variable.values))
            edges = {value: self._branch(position, {value: _CERTAIN}) for value in range(len(variable.values))}
            self._persistent_nodes[position] = self._branch(self._positions[variable.previous.name], edges)
        return self._persistent_nodes[position]

    def _template(self, name: str, user: Element, depth: int) -> _Node:
        if name not in self._declarations:
            raise ElementError(user, f"this <Parameter> has no template {clip(name)}", "unknown-name")
        if name not in self._templates:
            self._templates[name] = None
            self._templates[name] = self._read_inside(self._declarations[name], depth)
        node = self._templates[name]
        if node is None:
            raise ElementError(user, f"the template {clip(name)} uses itself, and a diagram can have no cycle")
        return node

    def _position(self, element: Element) -> int:
        name = attribute(element, "var")
        if name not in self._positions:
            message = f"this diagram cannot test {clip(name)}: its variables are {listing(list(self._positions))}"
            raise ElementError(element, message, "unknown-name")
        return self._positions[name]

    def _branch(self, position: int, edges: dict[int, _Node]) -> _Node:
        parents_read = {position} if position < self._parent_count else set()
        for node in edges.values():
            parents_read |= node.parents_read
        return _Node(position=position, edges=edges, parents_read=frozenset(parents_read))

    # Rows

    def row(self, parents: tuple[int, ...]) -> WrittenRow:
        node, steps = self._root, 1
        while node.position is not None and node.position < self._parent_count:
            node = node.edges.get(parents[node.position], _NOTHING)
            steps += 1
        self._work.spend(steps)
        key = (node, *[parents[position] for position in node.parents_read])
        if key not in self._rows:
            self._rows[key] = self._resolved(node, parents)
        return self._rows[key]

    def _resolved(self, start: _Node, parents: tuple[int, ...]) -> WrittenRow:
        """No two paths share a cell, since they part at some variable's value."""
        cells: list[tuple[int, Spelled]] = []
        paths = [(start, dict(enumerate(parents)))]
        while paths:
            node, known = paths.pop()
            if node.position is None:
                if node.number:
                    cells += [(column, node.number) for column in self._columns(known)]
            elif node.position in known:
                self._work.spend(1)
                paths.append((node.edges.get(known[node.position], _NOTHING), known))
            else:
                self._work.spend(len(node.edges))
                paths += [(below, known | {node.position: value}) for value, below in node.edges.items()]
        return tuple(sorted(cells))

    def _columns(self, known: dict[int, int]) -> list[int]:
        """The shares of the flat index of all the cells that agree with a path."""
        base, free = 0, []
        for position, child in enumerate(self._children, self._parent_count):
            if position in known:
                base += known[position] * child.stride
            else:
                free.append(child)
        self._work.spend(joint_size(free))
        shares = [range(0, len(child.values) * child.stride, child.stride) for child in free]
        return [base + sum(chosen) for chosen in product(*shares)]
