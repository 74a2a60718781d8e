"""Policy trees and their exact vectors.

    alpha(s) = r(s, a) + discount * sum over s', o of T(s' | s, a) O(o | s', a) alpha_o(s')

where a is the root's action and alpha_o is the vector of the subtree for observation o.
Subtrees may be shared, and each is visited once, so deep trees cost only their distinct nodes.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactpomdp.clock import checkpoint
from exactpomdp.errors import InputError
from exactpomdp.model.faces import arrivals
from exactpomdp.model.names import Key
from exactpomdp.model.objective import read_finite
from exactpomdp.model.pomdp import POMDP
from exactpomdp.policy.diagrams import tree_diagram
from exactpomdp.rational import ONE, Vector, clip
from exactpomdp.rational.symbols import inner_product, read_value, sum_of_products


def tree_vector(model: POMDP, a: int, continuations: Sequence[Sequence[Fraction]]) -> Vector:
    """The vector of: take action a, then follow `continuations[o]` on observation o. Entries may be symbolic."""
    checkpoint()
    on_arrival: dict[int, list[Fraction]] = {}
    for b in set(model.stand_ins[a]):
        on_arrival[b] = []
        for t, seen in enumerate(model.observation_rows[b]):
            on_arrival[b].append(sum_of_products([(q, continuations[o][t]) for o, q in seen]))
    entries = []
    for s, (reward, b) in enumerate(zip(model.completed_r[a], model.stand_ins[a])):
        later = sum_of_products([(p, on_arrival[b][t]) for t, p in model.transition_rows[b][s]])
        entries.append(sum_of_products([(ONE, reward), (model.discount, later)]))
    return tuple(entries)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class PolicyTree:
    """An action, then a subtree for each observation: `PolicyTree("listen", {"hear-left": "open-right", ...})`.

    A bare action name stands for a leaf, and the key "*" covers the observations not listed.
    `PolicyTree(None, terminal=...)` is the tree of depth 0, worth its terminal vector (zero by default).
    If the chance of a goal is asked for, a run that is in the goal where the tree ends is worth 1.
    """

    action: Key | None
    branches: tuple[tuple[Key, "PolicyTree"], ...]
    terminal: Vector | None
    depth: int

    def __init__(
        self,
        action: Key | None,
        branches: "Mapping[Any, PolicyTree | Key] | Sequence[PolicyTree | Key]" = (),
        *,
        terminal: Sequence[Any] | None = None,
    ) -> None:
        if isinstance(branches, str | PolicyTree):
            branches = {"*": branches}
        pairs = branches.items() if isinstance(branches, Mapping) else enumerate(branches)
        subtrees = tuple((o, tree if isinstance(tree, PolicyTree) else PolicyTree(tree)) for o, tree in pairs)
        if not isinstance(action, str | int | None):
            raise InputError(f"a tree's action must be a name or an index, not {clip(action)}")
        is_mixed = bool(subtrees) if action is None else terminal is not None
        if is_mixed:
            raise InputError("a tree has either an action and subtrees, or no action and a terminal vector")
        end = None if terminal is None else tuple(read_value(x) for x in terminal)
        depth = (action is not None) + max((tree.depth for _, tree in subtrees), default=0)
        vars(self).update(action=action, branches=subtrees, terminal=end, depth=depth)

    def __getitem__(self, observation: Key) -> "PolicyTree":
        branches = dict(self.branches)
        if (found := branches.get(observation, branches.get("*"))) is None:
            raise InputError(f"the tree has no branch for {clip(observation)}")
        return found

    def nodes(self) -> list["PolicyTree"]:
        """The distinct subtree objects, each after its own subtrees."""
        found, stack = {id(self): self}, [self]
        while stack:
            for _, tree in stack.pop().branches:
                if id(tree) not in found:
                    found[id(tree)] = tree
                    stack.append(tree)
        return sorted(found.values(), key=lambda tree: tree.depth)

    def subtrees(self, model: POMDP) -> list["PolicyTree"]:
        """The subtree for each of the model's observations, in order. A leaf has none."""
        if not self.branches:
            return []
        listed = {model.observations.find(o): tree for o, tree in self.branches if o != "*"}
        default = dict(self.branches).get("*")
        result = []
        for o, name in enumerate(model.observations):
            if (tree := listed.get(o, default)) is None:
                raise InputError(f"the node for action {self.action} has no branch for observation {name}")
            result.append(tree)
        return result

    def vectors(self, model: POMDP) -> dict[int, Vector]:
        """The vector of every subtree, by its `id`."""
        (usual,) = read_finite(model, self.depth).terminal
        values: dict[int, Vector] = {}
        for node in self.nodes():
            if node.action is not None:
                a = model.actions.find(node.action)
                after = [values[id(tree)] for tree in node.subtrees(model)]
                if not after and model.has_chance_goal:
                    after = [usual] * len(model.observations)
                values[id(node)] = tree_vector(model, a, after) if after else model.completed_r[a]
            elif node.terminal is None or node.terminal == usual:
                values[id(node)] = usual
            elif len(node.terminal) != len(usual):
                raise InputError(f"a terminal vector has {len(node.terminal)} entries for {len(usual)} states")
            elif model.goal is not None:
                raise InputError("a goal says what the end of a run is worth, so a tree takes no terminal vector")
            else:
                values[id(node)] = node.terminal
        return values

    def vector(self, model: POMDP) -> Vector:
        """The expected return from each state."""
        return self.vectors(model)[id(self)]

    def require_offered(self, model: POMDP, belief: Any = None) -> None:
        """Refuse a tree that can take an action where it is not offered. Trimming visits every such place."""
        if model.offered is not None:
            self.trim(model, belief)

    def value(self, model: POMDP, belief: Any = None) -> Fraction:
        self.require_offered(model, belief)
        return inner_product(model.belief(belief), self.vector(model))

    def trim(self, model: POMDP, belief: Any = None) -> "PolicyTree":
        """The tree without the branches in which a run from this belief has ended, or which it cannot take."""
        return trimmed(model, self, [s for s, _ in model.belief_row(belief)])

    def _shape(self, subtree_keys: dict[int, int]) -> tuple[object, ...]:
        """The root, with a number in place of each subtree."""
        return self.action, self.terminal, frozenset((o, subtree_keys[id(tree)]) for o, tree in self.branches)

    def shape_numbers(self, known: dict[tuple[object, ...], int]) -> dict[int, int]:
        """A number for every subtree, by its `id`. Equal subtrees get equal numbers, also across calls."""
        numbers: dict[int, int] = {}
        for node in self.nodes():
            numbers[id(node)] = known.setdefault(node._shape(numbers), len(known))
        return numbers

    def __hash__(self) -> int:
        # It is never stored: the hash of a name differs from one process to the next.
        hashes: dict[int, int] = {}
        for node in self.nodes():
            hashes[id(node)] = hash(node._shape(hashes))
        return hashes[id(self)]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PolicyTree):
            return NotImplemented
        known: dict[tuple[object, ...], int] = {}
        return self.shape_numbers(known)[id(self)] == other.shape_numbers(known)[id(other)]

    def __reduce__(self) -> tuple[object, ...]:
        # Laid out flat, since pickle would recurse once for each level.
        nodes = self.nodes()
        place = {id(node): k for k, node in enumerate(nodes)}
        flat = [(node.action, {o: place[id(tree)] for o, tree in node.branches}, node.terminal) for node in nodes]
        return _from_flat, (flat, place[id(self)])

    def outline(self, depth: int = 3) -> str:
        """One line, cut below `depth`."""
        if self.action is None:
            return "end"
        if self.depth == 1:
            return str(self.action)
        inner = "..." if depth <= 1 else ", ".join(f"{o}: {tree.outline(depth - 1)}" for o, tree in self.branches)
        return f"{self.action}({inner})"

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        return tree_diagram(None, self)._repr_mimebundle_()

    def __repr__(self) -> str:
        return f"<PolicyTree of depth {self.depth}: {self.outline()}>"


def trimmed(model: POMDP, root: PolicyTree, states: Iterable[int], *, use_stand_ins: bool = False) -> PolicyTree:
    """The part of a tree that runs from these states can reach before they end. Their values stay the same."""
    final = model.final_indices
    if any(node.terminal and any(node.terminal[s] != 0 for s in final) for node in root.nodes()):
        final = frozenset()  # a terminal value is still to be paid there

    # Go down to find the states that are possible at each node, and build the new trees on the way back up.
    visits = [(root, frozenset(states) - final)]
    place = {(id(root), visits[0][1]): 0}
    steps: list[tuple[Key | None, dict[int, int]]] = []
    for node, possible in visits:  # it grows as it is read
        action, links = node.action, {}
        if action is not None:
            if use_stand_ins and model.not_offered(model.actions.find(action), possible):
                action = model.actions[model.offered_in(possible)[0]]
            a = model.actions.find(action)
            model.require_offered(a, sorted(possible))
            subtrees = node.subtrees(model)
            for o, after in arrivals(model, possible, a).items() if subtrees else ():
                if live := after - final:
                    links[o] = place.setdefault((id(subtrees[o]), live), len(visits))
                    if links[o] == len(visits):
                        visits.append((subtrees[o], live))
        steps.append((action, links))

    end = PolicyTree(None)
    built: dict[int, PolicyTree] = {}
    shared: dict[object, PolicyTree] = {}
    for k in sorted(range(len(visits)), key=lambda k: visits[k][0].depth):
        action, links = steps[k]
        if action is None:
            built[k] = visits[k][0]
            continue
        below = [built[links[o]] if o in links else end for o in range(len(model.observations))] if links else []
        tree = PolicyTree(action, dict(zip(model.observations, below)))
        built[k] = shared.setdefault((action, *map(id, below)), tree)
    return built[0]


def _from_flat(flat: list[tuple[Key | None, dict[Key, int], Vector | None]], root: int) -> PolicyTree:
    trees: list[PolicyTree] = []
    for action, branches, terminal in flat:
        trees.append(PolicyTree(action, {o: trees[k] for o, k in branches.items()}, terminal=terminal))
    return trees[root]
