"""Policy trees and their exact vectors.

    alpha(s) = r(s, a) + discount * sum over s', o of T(s' | s, a) O(o | s', a) alpha_o(s')

where a is the root's action and alpha_o is the vector of the subtree for observation o.
Subtrees may be shared, and each is visited once, so deep trees cost only their distinct nodes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from exactpomdp.errors import InputError
from exactpomdp.model.display import Displayable
from exactpomdp.model.names import Key
from exactpomdp.model.pomdp import POMDP
from exactpomdp.model.tables import fraction, number
from exactpomdp.rational import ZERO, Vector, clip, dot


@dataclass(frozen=True, init=False, eq=False, repr=False)
class PolicyTree(Displayable):
    """An action, then a subtree for each observation: `PolicyTree("listen", {"hear-left": "open-right", ...})`.

    A bare action name stands for a leaf, and the key "*" covers the observations not listed.
    `PolicyTree(None, terminal=...)` is the tree of depth 0, worth its terminal vector (zero by default).
    """

    action: Key | None
    branches: tuple[tuple[Key, "PolicyTree"], ...]
    terminal: Vector | None
    depth: int
    _hash: int = field(compare=False)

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
        if subtrees if action is None else terminal is not None:
            raise InputError("a tree has either an action and subtrees, or no action and a terminal vector")
        end = None if terminal is None else tuple(fraction(number(x)) for x in terminal)
        depth = (action is not None) + max((tree.depth for _, tree in subtrees), default=0)
        digest = hash((action, frozenset(subtrees), end))
        vars(self).update(action=action, branches=subtrees, terminal=end, depth=depth, _hash=digest)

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
        zero = (ZERO,) * len(model.states)
        values: dict[int, Vector] = {}
        for node in self.nodes():
            if node.action is not None:
                after = [values[id(tree)] for tree in node.subtrees(model)]
                values[id(node)] = model.backup(model.actions.find(node.action), after)
            elif node.terminal is None or len(node.terminal) == len(zero):
                values[id(node)] = node.terminal or zero
            else:
                raise InputError(f"a terminal vector has {len(node.terminal)} entries for {len(zero)} states")
        return values

    def vector(self, model: POMDP) -> Vector:
        """The expected return from each state."""
        return self.vectors(model)[id(self)]

    def value(self, model: POMDP, belief: Any = None) -> Fraction:
        return dot(model.belief(belief), self.vector(model))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PolicyTree):
            return NotImplemented
        shapes: dict[Any, int] = {}
        shape_of: dict[int, int] = {}
        for node in (*self.nodes(), *other.nodes()):
            shape = (
                node.action,
                node.terminal,
                frozenset((o, shape_of[id(tree)]) for o, tree in node.branches),
            )
            shape_of[id(node)] = shapes.setdefault(shape, len(shapes))
        return shape_of[id(self)] == shape_of[id(other)]

    def outline(self, depth: int = 3) -> str:
        """One line, cut below `depth`."""
        if self.action is None:
            return "end"
        if self.depth == 1:
            return str(self.action)
        inner = "..." if depth <= 1 else ", ".join(f"{o}: {tree.outline(depth - 1)}" for o, tree in self.branches)
        return f"{self.action}({inner})"

    def __repr__(self) -> str:
        return f"<PolicyTree of depth {self.depth}: {self.outline()}>"
