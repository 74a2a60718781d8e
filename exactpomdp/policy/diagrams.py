"""Plans and trees as diagrams."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from exactpomdp.clock import checkpoint
from exactpomdp.model.names import Key, listing
from exactpomdp.model.pomdp import POMDP
from exactpomdp.policy.plan import Plan
from exactpomdp.render.diagram import Diagram, arrow, box, caption

if TYPE_CHECKING:
    from exactpomdp.policy.tree import PolicyTree

MAX_TREE_NODES = 40
END = caption("end", "end")


def plan_arrows(model: POMDP, source: str, plan: Plan, ending: frozenset[int], key: Callable[[int], str]) -> list[str]:
    """One arrow for each successor, with all of the possible observations that lead to it. Some may lead to `END`."""
    checkpoint()
    grouped: dict[str, list[str]] = {}
    for o in sorted(model.possible_observations[plan.action]):
        grouped.setdefault("end" if o in ending else key(plan.successors[o]), []).append(model.observations[o])
    arrows = []
    for successor, seen in grouped.items():
        words = "any" if len(seen) == len(model.observations) > 1 else listing(seen, 3)
        arrows.append(arrow(source, successor, words))
    return arrows


def graph_diagram(
    model: POMDP, plans: Sequence[Plan], endings: Sequence[frozenset[int]], captions: Sequence[str], start: int | None
) -> Diagram:
    lines = [] if start is None else [caption("start", "start"), f"start -> n{start};"]
    for n, plan in enumerate(plans):
        lines.append(box(f"n{n}", plan.action, [model.actions[plan.action], captions[n]]))
        lines += plan_arrows(model, f"n{n}", plan, endings[n], "n{}".format)
    if any(endings):
        lines.append(END)
    return Diagram(tuple(lines))


def _branches(model: POMDP | None, tree: "PolicyTree") -> Sequence[tuple[Key, "PolicyTree"]]:
    if tree.depth <= 1:
        return []
    return tree.branches if model is None else list(zip(model.observations, tree.subtrees(model)))


def tree_diagram(model: POMDP | None, root: "PolicyTree", max_nodes: int = MAX_TREE_NODES) -> Diagram:
    """Whole levels of the tree while they fit `max_nodes`. With the model, indices become names."""
    lines = []
    hues: dict[Key | None, int] = {}
    level, count = [("n0", root)], 1
    while level:
        fits = count + sum(len(_branches(model, tree)) for _, tree in level) <= max_nodes
        below = []
        for key, tree in level:
            hue = hues.setdefault(tree.action, len(hues))
            name = "end" if tree.action is None else str(tree.action)
            if model is not None and tree.action is not None:
                hue = model.actions.find(tree.action)
                name = model.actions[hue]
            is_cut = tree.depth > 1 and not fits
            lines.append(box(key, hue, [name, f"and {tree.depth - 1} more steps" if is_cut else ""]))
            if is_cut:
                continue
            for observation, subtree in _branches(model, tree):
                below.append((f"n{count}", subtree))
                lines.append(arrow(key, f"n{count}", "otherwise" if observation == "*" else str(observation)))
                count += 1
        level = below
    return Diagram(tuple(lines))
