"""Finite controllers that may draw their actions and their next nodes at random. A table is the simplest kind."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple, Self

from exactpomdp.errors import InputError
from exactpomdp.model.names import Names, listing
from exactpomdp.model.pomdp import POMDP
from exactpomdp.policy.graph import PlanGraph
from exactpomdp.policy.tree import PolicyTree
from exactpomdp.rational import ONE, ZERO, Row, as_row, brief, clip, guessed, is_sequence

_TOLERANCE = Fraction(1, 10**6)  # single precision misses 1 by about a tenth of this
_NODE_FIELDS = {"action", "next", "next_by_action"}


def read_choice(given: Any, names: Names, find: Callable[[Any], int] | None = None) -> Row:
    """One name or index, or probabilities by name or in order. A sum within 1e-6 of 1 is normalised."""
    find = find or names.find
    if isinstance(given, Mapping):
        entries = [(find(key), p) for key, p in given.items()]
    elif is_sequence(given):
        entries = list(enumerate(as_row(given)))
        if len(entries) != len(names):
            raise InputError(f"there are {len(entries)} probabilities for {len(names)} {names.kind}s")
    else:
        return ((find(given.item() if hasattr(given, "item") else given), ONE),)
    chances = {i: Fraction(guessed(p)) for i, p in entries}
    total = sum(chances.values(), ZERO)
    if len(chances) < len(entries):
        raise InputError(f"one {names.kind} is given two probabilities")
    if abs(total - 1) > _TOLERANCE or min(chances.values()) < 0:
        shown = listing([brief(p) for p in chances.values()], 6)
        raise InputError(f"the probabilities of the {names.kind}s must be at least 0 and sum to 1, unlike ({shown})")
    return tuple((i, p / total) for i, p in sorted(chances.items()) if p > 0)


class Node(NamedTuple):
    actions: Row
    links: Mapping[int, Mapping[int, Row]]  # by action and observation: the next nodes


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Controller:
    """`Controller(model, {name: {"action": ..., "next": {observation: ...}}, ...}, start)`.

    An action, a next node or the start is a name, or a dict of probabilities by name. The key "*", or a single name in
    place of the dict, covers the observations not listed. `"next_by_action"` gives a `"next"` for each action.
    `start_by_sight` gives a start for each thing that can be seen before the first step.
    """

    model: POMDP
    names: Names
    nodes: tuple[Node, ...]
    starts: Mapping[str, Row] | None  # by first sight, or "*"; None leaves it to the best node

    def __init__(self, model: POMDP, nodes: Any, start: Any = None, *, start_by_sight: Any = None) -> None:
        if not isinstance(nodes, Mapping) or not nodes:
            raise InputError(f"expected a dict of nodes by name, not {clip(nodes)}")
        vars(self).update(model=model, names=Names(list(nodes), "node"))
        read = []
        for name, node in nodes.items():
            try:
                read.append(self._read_node(node))
            except InputError as error:
                raise InputError(f"node {name}: {error}") from None
        if start is None and start_by_sight is None and len(read) > 1:
            raise InputError("a controller needs a start node")
        if not isinstance(start_by_sight, Mapping | None):
            raise InputError(f"expected a start for each first sight, not {clip(start_by_sight)}")
        starts = {str(label): self._read_nodes(first) for label, first in (start_by_sight or {}).items()}
        if start is not None or not starts:
            starts["*"] = self._read_nodes(self.names[0] if start is None else start)
        vars(self).update(nodes=tuple(read), starts=starts)

    def _read_nodes(self, given: Any) -> Row:
        # A dict's keys are names even when they are integers.
        return read_choice(given, self.names, lambda key: self.names.find(str(key)))

    def _read_links(self, given: Any) -> dict[int, Row]:
        observations = self.model.observations
        listed = dict(given) if isinstance(given, Mapping) else {"*": given}
        others = self._read_nodes(listed.pop("*")) if "*" in listed else None
        links = {} if others is None else dict.fromkeys(range(len(observations)), others)
        return links | {observations.find(o): self._read_nodes(nodes) for o, nodes in listed.items()}

    def _read_node(self, given: Any) -> Node:
        if not isinstance(given, Mapping) or "action" not in given or not given.keys() <= _NODE_FIELDS:
            raise InputError(f'expected "action", with "next" or "next_by_action", not {clip(given)}')
        actions, by_action = read_choice(given["action"], self.model.actions), given.get("next_by_action", {})
        if not isinstance(by_action, Mapping):
            raise InputError(f'"next_by_action" must be a dict by action, not {clip(by_action)}')
        shared = self._read_links(given.get("next", {}))
        own = {self.model.actions.find(a): self._read_links(links) for a, links in by_action.items()}
        return Node(actions, {a: shared | own[a] if a in own else shared for a, _ in actions})

    @classmethod
    def _of(cls, model: POMDP, names: Names, nodes: Sequence[Node], starts: Mapping[str, Row] | None) -> Self:
        self = cls.__new__(cls)
        vars(self).update(model=model, names=names, nodes=tuple(nodes), starts=starts)
        return self

    @classmethod
    def always(cls, model: POMDP, actions: Row) -> Self:
        links = dict.fromkeys(range(len(model.observations)), ((0, ONE),))
        return cls._of(model, Names(1, "node"), [Node(actions, {a: links for a, _ in actions})], {"*": ((0, ONE),)})

    @classmethod
    def from_graph(cls, graph: PlanGraph) -> Self:
        sure = [((n, ONE),) for n in range(len(graph))]
        nodes = [Node(((a, ONE),), {a: {o: sure[n] for o, n in enumerate(links)}}) for a, links in graph.nodes]
        return cls._of(graph.model, graph.names, nodes, None if graph.start is None else {"*": sure[graph.start]})

    @classmethod
    def from_table(cls, model: POMDP, table: Mapping[Any, Any], first: Any = None) -> Self:
        """A memoryless policy: an action, or probabilities of actions, for the latest observation.

        "*" covers the observations not listed. `first`, or the key None, is for the first step. It may be left out if
        what is seen first is one of the observations, or if every entry is the same.
        """
        entries, observations = dict(table), model.observations
        first = entries.pop(None, first)
        others = entries.pop("*", None)
        given = {} if others is None else dict.fromkeys(range(len(observations)), others)
        given |= {observations.find(o): entry for o, entry in entries.items()}
        choices = {}
        for o, entry in given.items():
            try:
                choices[o] = read_choice(entry, model.actions)
            except InputError as error:
                raise InputError(f"observation {observations[o]}: {error}") from None

        links = {o: ((n, ONE),) for n, o in enumerate(choices)}
        starts = {}
        for label, part in model.parts(model.sparse_belief()).items():
            sight = (model.specification.seen or [label] * len(model.states))[part.states[0]]
            if first is None and observations.positions.get(sight) in links:
                starts[label] = links[observations.positions[sight]]
            elif first is None and len(set(choices.values())) == 1:
                starts[label] = ((0, ONE),)
            elif first is None:
                raise InputError('nothing is observed before the first step: give its action as "first", or under None')
            else:
                starts[label] = ((len(choices), ONE),)
        rows = [*choices.values(), *([] if first is None else [read_choice(first, model.actions)])]
        names = Names([f"after {observations[o]}" for o in choices] + ["first"] * (first is not None), "node")
        return cls._of(model, names, [Node(row, {a: links for a, _ in row}) for row in rows], starts)

    @classmethod
    def from_tree(cls, model: POMDP, tree: PolicyTree) -> Self:
        """It can be run for as many steps as the tree has."""
        trees = tree.nodes()
        if any(own.terminal is not None and any(own.terminal) for own in trees) or tree.action is None:
            raise InputError("a tree with terminal values, or with no action, is no policy to run: use its value()")
        acting = [own for own in reversed(trees) if own.action is not None]
        sure = {id(own): ((n, ONE),) for n, own in enumerate(acting)}
        nodes = []
        for own in acting:
            a = model.actions.find(own.action)
            branches = {o: sub for o, sub in own.branches if o != "*"}
            others = dict(own.branches).get("*")
            subtrees = dict.fromkeys(range(len(model.observations)), others)
            subtrees |= {model.observations.find(o): sub for o, sub in branches.items()}
            nodes.append(Node(((a, ONE),), {a: {o: sure[id(sub)] for o, sub in subtrees.items() if id(sub) in sure}}))
        return cls._of(model, Names(len(nodes), "node"), nodes, {"*": sure[id(tree)]})

    def starting_at(self, starts: Mapping[str, Row]) -> Self:
        return self._of(self.model, self.names, self.nodes, starts)

    def first_nodes(self, sight: str) -> Row | None:
        """None if the run begins at the best node."""
        if self.starts is None:
            return None
        if sight not in self.starts and "*" not in self.starts:
            raise InputError(f"the controller has no start for the first sight {sight}")
        return self.starts.get(sight) or self.starts["*"]

    def next_nodes(self, n: int, a: int, o: int) -> Row:
        if o not in self.nodes[n].links[a]:
            action, observation = self.model.actions[a], self.model.observations[o]
            fault = f"the policy says nothing of observation {observation}, which can follow {action}"
            raise InputError(f"{fault} (node {self.names[n]})")
        return self.nodes[n].links[a][o]

    def __len__(self) -> int:
        return len(self.nodes)

    def __repr__(self) -> str:
        return f"<Controller: {len(self)} nodes>"
