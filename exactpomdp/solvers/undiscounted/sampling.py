"""A guide from the point-based search for a policy, which reaches far deeper than the belief graph. It is not trusted.

That search needs a discount, so it gets one just below 1. Its policy is then evaluated without any.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from fractions import Fraction

import numpy as np

from exactpomdp.model.belief import Belief
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.model.live import LiveModel
from exactpomdp.policy.walk import Step
from exactpomdp.solvers.point_based import hints
from exactpomdp.solvers.point_based.arrays import batches
from exactpomdp.solvers.point_based.layout import lay_out
from exactpomdp.solvers.point_based.lower import LowerSearch
from exactpomdp.solvers.point_based.outward import Corners
from exactpomdp.solvers.undiscounted.floats import Floats, Ints
from exactpomdp.solvers.undiscounted.guides import Guide, probabilities
from exactpomdp.values.sheets import Sheet

_DISCOUNT = 1 - Fraction(1, 10_000)


def _slots(live: LiveModel, s: int, count: int) -> list[int]:
    """The search's action i is the i-th that a state offers, counting round."""
    offered = sorted(live.offers[s]) or [0]
    return [offered[i % len(offered)] for i in range(count)]


def _discounted(live: LiveModel, slots: Sequence[Sequence[int]]) -> Dynamics:
    """What ends goes to one more state, which has an observation of its own."""
    dynamics = live.dynamics
    sink, seen_ending = dynamics.state_count, dynamics.observation_count
    # Where a run must arrive, a free loop must not look as good as arriving.
    least_cost = min((-r for row in dynamics.rewards for r in row if r < 0), default=dynamics.reward_scale)
    toll = Fraction(least_cost, 100 * dynamics.reward_scale) if live.must_arrive else Fraction(0)
    outcomes, rewards = [], []
    for actions in zip(*slots):
        rows, own = [], []
        for s, a in enumerate(actions):
            ending = dynamics.scale - dynamics.masses[a][s]
            rows.append(dynamics.outcomes[a][s] + (((seen_ending, sink, ending),) if ending else ()))
            reward = Fraction(dynamics.rewards[a][s], dynamics.reward_scale)
            own.append(-toll if live.is_free(a, s) else reward)
        outcomes.append((*rows, ((seen_ending, sink, dynamics.scale),)))
        rewards.append((*own, Fraction(0)))
    changed = replace(dynamics, outcomes=tuple(outcomes), discount=_DISCOUNT, observation_count=seen_ending + 1)
    return changed.with_rewards(rewards)


class Sampled(Guide):
    """`q_values` estimates each state's Q-values if the state were seen. Values are in `reward_unit`."""

    def __init__(
        self,
        live: LiveModel,
        roots: Sequence[Belief],
        q_values: Floats,
        reward_unit: Fraction,
        executor: Executor | None,
    ) -> None:
        count = max(map(len, live.offers))
        self._slots = [_slots(live, s, count) for s in range(live.dynamics.state_count)]
        self._problem = problem = lay_out(_discounted(live, self._slots), None, roots)
        self._scale = float(problem.reward_unit / reward_unit)
        ceiling = np.vstack([np.take_along_axis(q_values, np.array(self._slots), axis=1), np.zeros(count)])
        self._search = LowerSearch(problem, Corners(ceiling[np.newaxis], np.zeros((1, len(ceiling)))), executor)
        self._root_groups = {root.states: group for root, group in zip(roots, problem.root_regions)}
        self._homes = {s: k for k in range(problem.partition_size) for s in problem.regions[k]}
        self._places = [{s: place for place, s in enumerate(states)} for states in problem.regions]

    def improve(self, leads: Sequence[Belief], width: float) -> None:
        """One round. Some runs begin at the leads."""
        self._search.improve(*self._rows(leads[: self._search.run_count // 4]), width / self._scale)

    def follow(self, sheets: Sequence[Sheet], width: float) -> None:
        """Start from another solver's vectors. Their labels are of no use, since the actions are numbered afresh."""
        if sheets:
            corners = Corners(np.empty(0), np.zeros((1, self._problem.dynamics.state_count)))
            guide = hints.sheet_pool(self._problem, corners, [replace(sheet, actions=None) for sheet in sheets])
            hints.follow_sheets(self._search, guide, width / self._scale, seconds=2)

    @property
    def entries(self) -> int:
        return len(self._search.pool.cells)

    def _rows(self, beliefs: Sequence[Belief]) -> tuple[Ints, Floats]:
        groups, rows = np.empty(len(beliefs), np.int64), np.zeros((len(beliefs), self._problem.widest))
        for i, belief in enumerate(beliefs):
            groups[i] = group = self._root_groups.get(belief.states, self._homes[belief.states[0]])
            rows[i, list(map(self._places[group].__getitem__, belief.states))] = probabilities(belief)
        return groups, rows

    def best(self, beliefs: Sequence[Belief]) -> tuple[Ints, Floats]:
        nodes, values = np.empty(len(beliefs), np.int64), np.empty(len(beliefs))
        for part in batches(len(beliefs), min(self._problem.batch_size, 1024)):
            nodes[part], values[part] = self._search.pool.heights(*self._rows(beliefs[part]))
        return nodes, values * self._scale

    def step(self, n: int) -> Step:
        problem, pool = self._problem, self._search.pool
        group, slot, first_link = (int(column[n]) for column in pool.nodes.rows[:3])
        position = group * problem.action_count + slot
        observations = problem.layout.observation[slice(*problem.layout.first_branch[position : position + 2])]
        links = pool.links.rows.node[first_link : first_link + len(observations)]
        return Step(self._slots[problem.regions[group][0]][slot], dict(zip(observations.tolist(), links.tolist())))
