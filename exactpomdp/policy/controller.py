"""Finite controllers that may draw their actions and their next nodes at random. A table is the simplest kind."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple, Self

from exactpomdp.errors import InputError
from exactpomdp.model.names import Names, listing
from exactpomdp.model.objective import usual_terminal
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


def _find(names: Names, key: Any) -> int:
    """A name or an index that someone has typed. Where names are numbers too, the two readings must agree."""
    if isinstance(key, bool):
        raise InputError(f"expected the name of one of the {names.kind}s, not {key}")
    if isinstance(key, Integral) and names.positions.get(str(key), key) != key:
        raise InputError(f'{names.kind} {key} could be a name or an index: write the name in quotes, as "{key}"')
    return names.find(key)


def _by_index(given: Mapping[Any, Any], names: Names) -> dict[int, Any]:
    entries = {}
    for key, entry in given.items():
        i = _find(names, key)
        if i in entries:
            raise InputError(f"{names.kind} {names[i]} is listed twice")
        entries[i] = entry
    return entries


def _by_observation(given: Mapping[Any, Any], model: POMDP, read: Callable[[Any], Row]) -> dict[int, Row]:
    """The key "*" covers the observations not listed."""
    observations, listed = model.observations, dict(given)
    rows = dict.fromkeys(range(len(observations)), read(listed.pop("*"))) if "*" in listed else {}
    for o, entry in _by_index(listed, observations).items():
        try:
            rows[o] = read(entry)
        except InputError as error:
            raise InputError(f"observation {observations[o]}: {error}") from None
    return rows


def _read_actions(model: POMDP, given: Any) -> Row:
    return read_choice(given, model.actions, partial(_find, model.actions))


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
        if unknown := sorted(starts.keys() - {"*", *(model.seen or ())}):
            sights = listing(list(dict.fromkeys(model.seen))) if model.seen else "none in this model"
            raise InputError(f"unknown first sight {clip(unknown[0])}: there are {sights}")
        if start is not None or not starts:
            starts["*"] = self._read_nodes(self.names[0] if start is None else start)
        vars(self).update(nodes=tuple(read), starts=starts)

    def _read_nodes(self, given: Any) -> Row:
        if is_sequence(given):  # it could be meant as probabilities, or as a node for each observation
            raise InputError(f"expected a node's name, or a dict, not the list {clip(given)}")
        # A dict's keys are names even when they are integers.
        return read_choice(given, self.names, lambda key: self.names.find(str(key)))

    def _read_links(self, given: Any) -> dict[int, Row]:
        return _by_observation(given if isinstance(given, Mapping) else {"*": given}, self.model, self._read_nodes)

    def _read_node(self, given: Any) -> Node:
        if not isinstance(given, Mapping) or "action" not in given or not given.keys() <= _NODE_FIELDS:
            raise InputError(f'expected "action", with "next" or "next_by_action", not {clip(given)}')
        actions, by_action = _read_actions(self.model, given["action"]), given.get("next_by_action", {})
        if not isinstance(by_action, Mapping):
            raise InputError(f'"next_by_action" must be a dict by action, not {clip(by_action)}')
        shared = self._read_links(given.get("next", {}))
        own = {a: self._read_links(links) for a, links in _by_index(by_action, self.model.actions).items()}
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
        what is seen first has an entry, or if every entry is the same.
        """
        entries, observations, read = dict(table), model.observations, partial(_read_actions, model)
        first = entries.pop(None, first)
        only_first = [sight for sight in dict.fromkeys(model.seen or ()) if sight not in observations]
        by_sight = {sight: read(entries.pop(sight)) for sight in only_first if sight in entries}
        choices = _by_observation(entries, model, read)
        by_name = {observations[o]: row for o, row in choices.items()}

        def first_choice(sight: str) -> Row:
            if sight in by_sight:
                return by_sight[sight]
            if first is not None:
                return read(first)
            if sight in by_name:
                return by_name[sight]
            if len(set(choices.values())) == 1:
                return next(iter(choices.values()))
            cause = f"{sight} is seen" if sight else "nothing is observed"
            raise InputError(f'{cause} before the first step: give its action as "first", or under None')

        firsts = {sight: first_choice(sight) for sight in model.parts(model.sparse_belief())}
        links = {o: ((n, ONE),) for n, o in enumerate(choices)}
        starts = {sight: ((n, ONE),) for n, sight in enumerate(firsts, len(choices))}
        names = [f"after {name}" for name in by_name] + [f"first {sight}".strip() for sight in firsts]
        nodes = [Node(row, {a: links for a, _ in row}) for row in (*choices.values(), *firsts.values())]
        return cls._of(model, Names(names, "node"), nodes, starts)

    @classmethod
    def from_tree(cls, model: POMDP, tree: PolicyTree) -> Self:
        """It can be run for as many steps as the tree has."""
        trees = tree.nodes()
        usual = usual_terminal(model)
        if tree.action is None or any(own.terminal and any(own.terminal) and own.terminal != usual for own in trees):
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

    def missing_link(self, n: int, a: int, o: int) -> InputError:
        action, observation = self.model.actions[a], self.model.observations[o]
        fault = f"the policy says nothing of observation {observation}, which can follow {action}"
        return InputError(f"{fault} (node {self.names[n]})")

    def __len__(self) -> int:
        return len(self.nodes)

    def __repr__(self) -> str:
        return f"<Controller: {len(self)} nodes>"
