"""Policy trees, layered policies and plan graphs as diagrams."""

from collections.abc import Sequence
from typing import Any

from exactpomdp.errors import InputError, expect
from exactpomdp.model.pomdp import POMDP
from exactpomdp.policy.diagrams import END, MAX_TREE_NODES, plan_arrows, tree_diagram
from exactpomdp.policy.graph import PlanGraph
from exactpomdp.policy.tree import PolicyTree
from exactpomdp.rational import brief
from exactpomdp.render.diagram import Diagram, box, caption, label
from exactpomdp.values.solutions import FiniteSolution


def draw_graph(graph: PlanGraph) -> Diagram:
    expect(graph, PlanGraph, "a plan graph, as from solution.graph")
    return graph.diagram()


def draw_tree(model: POMDP | None, tree: PolicyTree, *, max_nodes: int = MAX_TREE_NODES) -> Diagram:
    """Whole levels of the tree while they fit `max_nodes`. With the model, indices become names."""
    expect(model, POMDP | None, "a POMDP")
    expect(tree, PolicyTree, "a policy tree, as from solution.tree()")
    return tree_diagram(model, tree, max_nodes)


def _layer(solution: FiniteSolution, h: int, row: list[int], endings: Sequence[frozenset[int]]) -> list[str]:
    """The nodes of one stage, and their arrows into the stage below."""
    model, stage = solution.model, solution.stages[h]
    intervals = {}
    if model.line is not None:
        intervals = {i: f"{brief(low)} to {brief(high)}" for low, high, i in stage.pieces(model.line)}
    lines = [caption(f"h{h}", "1 step left" if h == 1 else f"{h} steps left")]
    for i in row:
        plan = stage.plans[i][0]
        lines.append(box(f"h{h}n{i}", plan.action, [model.actions[plan.action], intervals.get(i, "")]))
        if h > 1:
            lines += plan_arrows(model, f"h{h}n{i}", plan, endings[plan.action], lambda j: f"h{h - 1}n{j}")
    # Invisible edges keep each row in the order of its regions, and the rows in the order of their steps.
    chain = " -> ".join([f"h{h}", *(f"h{h}n{i}" for i in row)])
    lines.append(f"{{ rank=same; {chain} [style=invis]; }}")
    if h > 1:
        lines.append(f"h{h} -> h{h - 1} [style=invis];")
    return lines


def draw_policy(solution: FiniteSolution, *, belief: Any = None) -> Diagram:
    """One row of nodes for each number of steps left. With a belief, only the nodes that follow from it."""
    if not isinstance(solution, FiniteSolution) or solution.horizon == 0:
        raise InputError("a layered policy needs a finite horizon of at least 1")
    model, lines = solution.model, []
    row = list(range(len(solution.stage)))
    if belief is not None:
        row = sorted({solution.stage.best(part)[0] for part in model.parts(model.sparse_belief(belief)).values()})
    endings = model.ending_observations
    if model.goal is None and any(vector[s] for vector in solution.stages[0].numerators for s in model.final_indices):
        endings = (frozenset(),) * len(model.actions)  # a terminal value is still to be paid in a final state
    has_an_end = False
    for h in range(solution.horizon, 0, -1):
        lines += _layer(solution, h, row, endings)
        plans = [solution.stages[h].plans[i][0] for i in row]
        row = sorted({successors[o] for a, successors in plans for o in model.possible_observations[a] - endings[a]})
        has_an_end |= h > 1 and any(endings[a] for a, _ in plans)
    if has_an_end:
        lines.append(END)
    lines.append("ranksep=0.9; nodesep=0.25;")
    if model.line is not None:
        lines.append(f"label={label(f'Intervals are in Pr({model.states[model.line[0]]})')}; fontsize=11;")
    return Diagram(tuple(lines))
