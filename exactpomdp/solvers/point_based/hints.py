"""Starting a search from what another solver, or an earlier run, has found. A hint is never trusted."""

from collections.abc import Sequence

import numpy as np

from exactpomdp.clock import checkpoint, timely
from exactpomdp.geometry.filter.compiling import Floats
from exactpomdp.policy.plan import Plan
from exactpomdp.solvers.point_based.arrays import NONE, spanned
from exactpomdp.solvers.point_based.layout import FloatProblem
from exactpomdp.solvers.point_based.lower import LowerSearch
from exactpomdp.solvers.point_based.outward import Corners
from exactpomdp.solvers.point_based.pool import Pool
from exactpomdp.solvers.point_based.proved import Graph
from exactpomdp.values.sheets import Sheet

_FAR = 1e30  # no value of ours is near this
_RUNS = 200
_MOST_NODES = 200_000


def _floats(problem: FloatProblem, sheet: Sheet) -> Floats:
    top, bottom = (1 / (problem.reward_unit * sheet.vectors.denominator)).as_integer_ratio()
    limit = int(_FAR) * bottom // top + 1
    rows = []
    for vector in timely(sheet.vectors.numerators):
        rows.append([x * top / bottom if -limit < x < limit else _FAR if x > 0 else -_FAR for x in vector])
    return np.array(rows)


def sheet_pool(problem: FloatProblem, corners: Corners, sheets: Sequence[Sheet]) -> Pool:
    """Each vector as a node without links, in each region that it meets. Where it has no entry, it has the floor.

    The nodes are at the level of the roots. A vector with no usable label has the action NONE.
    """
    pool, level = Pool(problem), problem.level_count - 1
    regions_of: dict[int, list[int]] = {}
    for region, states in enumerate(problem.regions):
        for s in states:
            regions_of.setdefault(s, []).append(region)
    for sheet in sheets:
        vectors, labels = _floats(problem, sheet), np.array(sheet.actions or [NONE] * len(sheet.vectors))
        labels[labels >= problem.action_count] = NONE
        for region in sorted({region for s in sheet.states for region in regions_of[s]}):
            checkpoint()
            states, groups = problem.regions[region], np.full(len(vectors), level * len(problem.regions) + region)
            _, ours, theirs = np.intersect1d(states, sheet.states, return_indices=True)
            values = np.tile(corners.floor[level, states], (len(vectors), 1))
            values[:, ours] = vectors[:, theirs]
            pool.shelve(pool.add_unlinked(groups, labels, values.ravel()))
    return pool


def follow_sheets(lower: LowerSearch, guide: Pool, width: float, seconds: float) -> None:
    """Fold the guide's vectors at the beliefs that its policy meets, and back those beliefs up."""
    problem = lower.problem
    lower.add_blind_nodes(guide)  # so that no shelf is empty
    lower.label(guide)
    witnesses = guide.cells.rows.witness * 1e-9
    groups, beliefs = lower.runs(guide, *lower.draw_roots(min(_RUNS, lower.most_runs)), explores=False)
    guide.clock += 1
    for step, (met_groups, met) in enumerate(zip(groups, beliefs)):
        checkpoint()
        met_groups, met = met_groups[met_groups != NONE], met[met_groups != NONE]
        best = guide.heights(met_groups, met)[0]
        positions = spanned(guide.nodes.rows.first_value[best], problem.sizes(met_groups))
        np.add.at(witnesses, positions, problem.cells(met_groups, met) * float(problem.dynamics.discount) ** step)
    nodes = guide.nodes.rows
    totals = np.add.reduceat(witnesses, nodes.first_value)
    guide.cells.rows.witness[:] = witnesses / np.repeat(totals, problem.sizes(nodes.group))
    guide.forget(age=0)  # most of the vectors that no run met
    lower.fold(guide, width, seconds)
    lower.back_up_runs(groups[:, :8], beliefs[:, :8], width)


def graph_of_plans(problem: FloatProblem, plans: Sequence[Plan]) -> Graph | None:
    """A node for each plan in each region where it can be met. None if those are too many."""
    layout = problem.layout
    pairs = [(n, region) for region in dict.fromkeys(problem.root_regions) for n in range(len(plans))]
    numbers, links = {pair: i for i, pair in enumerate(pairs)}, []
    for n, region in timely(pairs):  # it grows as it is read
        position = region * problem.action_count + plans[n].action
        for branch in range(layout.first_branch[position], layout.first_branch[position + 1]):
            pair = plans[n].successors[layout.observation[branch]], int(layout.target[branch])
            if pair not in numbers:
                numbers[pair] = len(pairs)
                pairs.append(pair)
            links.append(numbers[pair])
        if len(pairs) > _MOST_NODES:
            return None
    groups, actions = np.array([region for _, region in pairs]), np.array([plans[n].action for n, _ in pairs])
    return Graph(groups, actions, np.ones(len(pairs), bool), np.array(links), np.zeros(problem.sizes(groups).sum()))


def adopt_graph(lower: LowerSearch, graph: Graph, width: float, seconds: float) -> None:
    lower.pool.shelve(lower.add_graph(lower.pool, graph, lower.problem.centres(graph.group), 1e-6 * width, seconds))
