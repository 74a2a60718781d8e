"""The search for a good policy. It is not trusted: `proved.py` judges the graph that it proposes.

Runs of the best policy so far, with some exploring, give beliefs, which are backed up from last to first. Each backup
is a new node over older ones, so it gains one step. To gain many at once, the shelved nodes are also *folded*: copied,
with links among the copies, and evaluated as a cycle.
"""

from concurrent.futures import Executor
from functools import partial

import numpy as np

from exactpomdp.clock import checkpoint
from exactpomdp.geometry import workers
from exactpomdp.geometry.filter.compiling import Floats, Ints
from exactpomdp.solvers.point_based import backups, outward
from exactpomdp.solvers.point_based.arrays import NONE, batches, copied, is_in_row, joined, spanned, starts, take
from exactpomdp.solvers.point_based.backups import FOLLOW, KNOWING, Batch, Envelope
from exactpomdp.solvers.point_based.iteration import fixed_point
from exactpomdp.solvers.point_based.layout import FloatProblem, Layout
from exactpomdp.solvers.point_based.outward import Corners, Nodes, Rounding
from exactpomdp.solvers.point_based.pool import Pool
from exactpomdp.solvers.point_based.proved import Graph

# Each run draws its own chances of following the policy, of acting as if it knew the state, and of acting at random.
# Mixing them within a run matters: a detour is found only where a random look has shown it to be worth while.
_HABITS = (3, 1, 1)
_DEEPEST_RUN = 100
_MOST_CELLS = 1 << 22  # in the beliefs of one round's runs
_TASK, _SHARED_TASK, _OVERHEAD = 10**9, 10**7, 4 * 10**6  # in products of two numbers
_MARGIN = 0.05  # of the width, spread over the effective horizon


def _back_up(layout: Layout, envelope: Envelope, batch: Batch, rounding: Rounding) -> Batch:
    """One task. It may run in another process."""
    batch = copied(batch)
    scratch = backups.scratch_for(envelope, batch.belief.shape[1], batch.links.shape[1])
    backups.back_up(layout, envelope, batch, rounding, scratch)
    return batch


class LowerSearch:
    """`width` is always that of the bounds so far, against which gains and errors are measured."""

    def __init__(self, problem: FloatProblem, corners: Corners, executor: Executor | None) -> None:
        self.problem, self.pool = problem, Pool(problem)
        self._corners, self._executor = corners, executor
        self._rounding = Rounding.of(problem).wide
        self._random = np.random.default_rng(0)
        self._clock_at_forgetting = 0
        self.add_blind_nodes(self.pool)

    def at_roots(self) -> tuple[Ints, Floats]:
        """The best node at each root, and its value."""
        return self.pool.heights(self.problem.root_groups, self.problem.root_rows)

    def graph(self, roots: Ints, actions: Ints) -> tuple[Graph, Ints]:
        """The policy, and its first nodes: the best for each root, and then one for each of these roots and actions."""
        batch = self._backed_up(self.pool, self.problem.root_groups[roots], self.problem.root_rows[roots], actions)
        return self.pool.graph(np.concatenate([self.at_roots()[0], self._add(batch)]))

    def add_blind_nodes(self, pool: Pool) -> None:
        """In each group, a node for each action, which repeats that action."""
        problem, action_count = self.problem, self.problem.action_count
        groups = np.repeat(np.arange(problem.first_group, problem.group_count), action_count)
        actions = np.arange(len(groups)) % action_count
        first_branches, counts = problem.branch_spans(groups, actions)
        following = problem.groups_after(np.repeat(groups, counts), spanned(first_branches, counts))
        links = (following - problem.first_group) * action_count + np.repeat(actions, counts)
        witnesses = problem.centres(groups)
        graph = Graph(groups, actions, np.full(len(groups), problem.horizon is None), links, 0 * witnesses)
        pool.shelve(self.add_graph(pool, graph, witnesses, precision=0, seconds=0.5))

    def add_graph(self, pool: Pool, graph: Graph, witnesses: Floats, precision: float, seconds: float) -> Ints:
        """Evaluate the graph, from the values that it has, and add its nodes."""
        problem, rounding, row = self.problem, self._rounding, np.empty(self.problem.widest)
        link_counts = problem.branch_spans(graph.group, graph.action)[1]
        nodes = Nodes(graph.group, graph.action, starts(link_counts), starts(problem.sizes(graph.group)))
        stated, derived = np.flatnonzero(graph.is_stated), np.flatnonzero(~graph.is_stated)

        def step(values: Floats, is_in_turn: bool = True) -> Floats:
            out = values.copy()
            source = out if is_in_turn else values
            outward.plan_vectors(problem.layout, nodes, graph.links, stated, source, rounding, out, row)
            return out

        values = fixed_point(step, graph.values, precision / problem.effective_horizon, rounding, seconds)
        # Later nodes are built on these, so they must not promise more than they earn.
        noise = (rounding.error * np.abs(values) + rounding.grid) / 2
        values -= problem.effective_horizon * np.max(values - step(values, is_in_turn=False) - noise, initial=0)
        outward.plan_vectors(problem.layout, nodes, graph.links, derived, values, rounding, values, row)
        return pool.add(graph._replace(links=graph.links + len(pool.nodes), values=values), witnesses)

    def _backed_up(self, pool: Pool, groups: Ints, beliefs: Floats, actions: Ints) -> Batch:
        links = np.zeros((len(groups), self.problem.most_branches), np.int64)
        whole, tasks = Batch(groups, beliefs, actions, links, np.zeros_like(beliefs)), []
        for part in batches(len(groups), 1 + (_SHARED_TASK if self._executor else _TASK) // self._products(pool)):
            tasks.append(partial(_back_up, self.problem.layout, pool.envelope, take(whole, part), self._rounding))
        return joined(workers.run(self._executor if len(tasks) > 1 else None, tasks))

    def _links(self, batch: Batch) -> Ints:
        return batch.links[is_in_row(self.problem.branch_spans(batch.group, batch.action)[1], batch.links.shape[1])]

    def _add(self, batch: Batch) -> Ints:
        links, cells = self._links(batch), partial(self.problem.cells, batch.group)
        self.pool.use(links)
        graph = Graph(batch.group, batch.action, np.zeros(len(batch.group), bool), links, cells(batch.vector))
        return self.pool.add(graph, cells(batch.belief))

    def _margin(self, width: float) -> float:
        """A node that gains less than this is not worth its place on a shelf."""
        return _MARGIN * width / self.problem.effective_horizon

    def back_up(self, groups: Ints, beliefs: Floats, width: float) -> None:
        if len(groups) == 0:
            return
        distinct = np.unique(self.problem.fingerprints(groups, beliefs), return_index=True)[1]
        batch = self._backed_up(self.pool, groups[distinct], beliefs[distinct], np.full(len(distinct), NONE))
        self.pool.offer(self._add(batch), self._margin(width))

    @property
    def depth(self) -> int:
        """Each level of a finite horizon needs nodes of its own, so those runs go further."""
        horizon, steps = self.problem.horizon, int(self.problem.effective_horizon) + 1
        if horizon is None:
            return min(3 * steps, _DEEPEST_RUN)
        return min(horizon, 30 * steps, 1 + _MOST_CELLS // self.problem.widest)

    @property
    def most_runs(self) -> int:
        return max(_MOST_CELLS // (self.depth * self.problem.widest), 2)

    @property
    def run_count(self) -> int:
        """Few at first, since each round builds on the one before, but enough that a step outweighs its overhead."""
        by_age = self.pool.clock // (40 * max(self.depth, _DEEPEST_RUN))
        return min(max(by_age, 4, min(_OVERHEAD // self._products(self.pool), 64)), self.most_runs)

    def _products(self, pool: Pool) -> int:
        """The cost of one backup, roughly."""
        problem = self.problem
        return problem.action_count * problem.most_branches * (problem.widest_after_a_step * pool.space.longest + 2000)

    def draw_roots(self, count: int) -> tuple[Ints, Floats]:
        masses = self.problem.root_masses + 1e-300
        roots = self._random.choice(len(masses), count, p=masses / masses.sum())
        return self.problem.root_groups[roots], self.problem.root_rows[roots]

    def runs(self, pool: Pool, first_groups: Ints, first_beliefs: Floats, explores: bool) -> tuple[Ints, Floats]:
        """Groups and beliefs, by step and then run."""
        problem, random, shape = self.problem, self._random, (self.depth, len(first_groups))
        groups, beliefs = np.full(shape, NONE), np.zeros((*shape, problem.widest))
        groups[0], beliefs[0] = first_groups, first_beliefs
        moves = np.full(shape, FOLLOW)
        if explores:
            following, knowing, _ = random.dirichlet(_HABITS, shape[1]).T
            draws = random.random(shape)
            moves[draws > following] = KNOWING
            moves = np.where(draws > following + knowing, random.integers(problem.action_count, size=shape), moves)
        chances, ceiling = random.random(shape), self._corners.ceiling
        backups.walk(problem.layout, pool.envelope, ceiling, moves, chances, groups, beliefs, pool.scratch())
        return groups, beliefs

    def back_up_runs(self, groups: Ints, beliefs: Floats, width: float) -> None:
        # A run that has come to rest, as in a final state, is backed up there once.
        is_news = groups != NONE
        is_news[1:] &= (groups[1:] != groups[:-1]) | np.any(beliefs[1:] != beliefs[:-1], axis=2)
        for step in reversed(range(len(groups))):
            checkpoint()
            # Late steps count for less, so fewer of their beliefs are backed up.
            is_drawn = self._random.random(groups.shape[1]) < float(self.problem.dynamics.discount) ** (step / 2)
            is_drawn[0] |= self.problem.horizon is not None
            chosen = np.flatnonzero(is_news[step] & is_drawn)
            self.back_up(groups[step, chosen], beliefs[step, chosen], width)

    def improve(self, lead_groups: Ints, leads: Floats, width: float) -> None:
        """One round. Some runs begin at the leads, which are beliefs that matter to the upper bound."""
        pool, (groups, beliefs) = self.pool, self.draw_roots(self.run_count - len(leads))
        first_groups, first_beliefs = np.concatenate([groups, lead_groups]), np.concatenate([beliefs, leads])
        self.back_up_runs(*self.runs(pool, first_groups, first_beliefs, explores=True), width)
        if pool.clock > 1.05 * self._clock_at_forgetting + 200:
            self._clock_at_forgetting = pool.clock
            self.at_roots()
            # Short shelves make quick backups, and many quick rounds do better than a few thorough ones.
            pool.forget(age=pool.clock // 20 + 300)

    def climb(self, count: int, width: float) -> None:
        """For a finite horizon: back up the same beliefs at every level, from the last step up."""
        problem, run_count = self.problem, min(max(4 * count // self.depth, 4), self.most_runs)
        groups, beliefs = self.runs(self.pool, *self.draw_roots(run_count), explores=True)
        regions, beliefs = groups[groups != NONE] % len(problem.regions), beliefs[groups != NONE]
        distinct = np.unique(problem.fingerprints(regions, beliefs), return_index=True)[1]
        chosen = self._random.permutation(distinct)[:count]
        for level in range(1, problem.level_count):
            self.back_up(level * len(problem.regions) + regions[chosen], beliefs[chosen], width)
        self.back_up(problem.root_groups, problem.root_rows, width)

    def label(self, pool: Pool) -> None:
        """Give each node that has no action the one that is best at its witness."""
        nodes = pool.nodes.rows
        chosen = np.flatnonzero(nodes.action == NONE)
        beliefs = self.problem.rows(nodes.group[chosen], pool.cells_of(pool.cells.rows.witness, chosen))
        nodes.action[chosen] = self._backed_up(pool, nodes.group[chosen], beliefs, nodes.action[chosen]).action

    def fold(self, source: Pool, width: float, seconds: float) -> None:
        """Each shelved node of the source keeps its action, and links to the best copy after its witness."""
        shelved = source.space.members()
        groups, actions = source.nodes.rows.group[shelved], source.nodes.rows.action[shelved]
        values, witnesses = (source.cells_of(column, shelved) for column in source.cells.rows)
        batch = self._backed_up(source, groups, self.problem.rows(groups, witnesses), actions)
        copies = np.full(len(source.nodes), NONE)
        copies[shelved] = np.arange(len(shelved))
        graph = Graph(groups, batch.action, np.ones(len(groups), bool), copies[self._links(batch)], values)
        self.pool.offer(self.add_graph(self.pool, graph, witnesses, 1e-3 * width, seconds), self._margin(width))
