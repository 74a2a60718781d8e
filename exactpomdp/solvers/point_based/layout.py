"""A problem in floats, laid out by region for compiled code.

A *branch* is a region, an action and an observation that can follow. It holds that block of M(a, o), and leads to one
region. A *level* is the number of steps left; the infinite horizon has the one level 0, which follows itself.
A *group* is a level and a region. Each belief, vector and point belongs to one, and has an entry for each *place*:
the position of a state in its region.

Each float of the model is the one nearest to the exact number, once rewards are divided by a power of two.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactpomdp.clock import checkpoint
from exactpomdp.geometry.filter.compiling import Floats, Ints, inlined, internal
from exactpomdp.model.belief import Belief
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.model.faces import FaceSet
from exactpomdp.solvers.point_based import regions
from exactpomdp.solvers.point_based.arrays import is_in_row, starts

_BATCH_CELLS = 1 << 20
_GRID_BITS = 50  # below the smallest reward
_MOST_GRID_BITS = 300  # below the largest


class Layout(NamedTuple):
    """Each `first_` array has one more entry than there are owners, which marks the end."""

    region_count: int
    step: int  # what a step takes from the level
    rewards: Floats  # by action and state
    first_state: Ints  # by region
    states: Ints
    first_branch: Ints  # by region, then action
    observation: Ints  # by branch
    target: Ints
    first_entry: Ints
    source: Ints  # by entry, rising within a branch
    arrival: Ints
    weight: Floats


@inlined
def states_of(layout: Layout, group: int) -> Ints:
    region = group % layout.region_count
    return layout.states[layout.first_state[region] : layout.first_state[region + 1]]


@internal
def branches_of(layout: Layout, group: int, a: int) -> tuple[int, int]:
    """The first branch, and one past the last. Nothing follows the last step."""
    if group // layout.region_count == 1:
        return 0, 0
    position = group % layout.region_count * len(layout.rewards) + a
    return layout.first_branch[position], layout.first_branch[position + 1]


@internal
def group_after(layout: Layout, group: int, branch: int) -> int:
    after: int = (group // layout.region_count - layout.step) * layout.region_count + layout.target[branch]
    return after


@internal
def follow(layout: Layout, branch: int, belief: Floats, after: Floats) -> float:
    """Write b M(a, o) into `after`, which has the length of the next region. Returns its mass."""
    for t in range(len(after)):
        after[t] = 0.0
    first, end = layout.first_entry[branch], layout.first_entry[branch + 1]
    source, arrival, weight = layout.source[first:end], layout.arrival[first:end], layout.weight[first:end]
    for k in range(len(weight)):
        after[arrival[k]] += belief[source[k]] * weight[k]
    mass = 0.0
    for t in range(len(after)):
        mass += after[t]
    return mass


class Root(NamedTuple):
    """A belief that is asked about. Nothing more is seen at it before acting."""

    part: Belief
    group: int
    weights: Floats  # by place, summing to 1


@dataclass(frozen=True)
class FloatProblem:
    dynamics: Dynamics
    horizon: int | None
    layout: Layout
    regions: list[list[int]]  # a partition, and then the supports of roots that lie in no one region of it
    partition_size: int
    parts: Sequence[Belief]
    root_regions: list[int]
    reward_unit: Fraction  # a power of two: the exact reward that a float of 1 stands for
    grid: float  # a power of two: every proved float is a multiple of it

    @property
    def level_count(self) -> int:
        return 1 if self.horizon is None else self.horizon + 1

    @property
    def first_group(self) -> int:
        """Level 0 of a finite horizon is not used."""
        return self.layout.step * len(self.regions)

    @property
    def group_count(self) -> int:
        return self.level_count * len(self.regions)

    @property
    def action_count(self) -> int:
        return len(self.layout.rewards)

    @cached_property
    def widest(self) -> int:
        return max(map(len, self.regions))

    @cached_property
    def widest_after_a_step(self) -> int:
        return max(map(len, self.regions[: self.partition_size]))

    @property
    def batch_size(self) -> int:
        """How many rows of beliefs may be in memory at once."""
        return max(_BATCH_CELLS // self.widest, 1)

    @cached_property
    def most_branches(self) -> int:
        return int(np.diff(self.layout.first_branch).max())

    @cached_property
    def can_lose_track(self) -> bool:
        """Whether one observation can leave an agent that knew the state in doubt."""
        is_repeated = np.diff(self.layout.source) == 0
        is_repeated[self.layout.first_entry[1:-1] - 1] = False
        return bool(is_repeated.any())

    @cached_property
    def effective_horizon(self) -> float:
        """The most by which an error in every step adds up, if rows sum to 1."""
        contraction = self.dynamics.contraction
        steps = Fraction(self.horizon or 10**15)
        return float(min(steps, 1 / (1 - contraction)) if contraction < 1 else steps)

    def sizes(self, groups: Ints) -> Ints:
        """The number of places in each of these groups."""
        return np.diff(self.layout.first_state)[groups % len(self.regions)]

    def branch_spans(self, groups: Ints, actions: Ints) -> tuple[Ints, Ints]:
        positions = groups % len(self.regions) * self.action_count + actions
        first = self.layout.first_branch[positions]
        return first, np.where(groups // len(self.regions) == 1, 0, self.layout.first_branch[positions + 1] - first)

    def groups_after(self, groups: Ints, branches: Ints) -> Ints:
        count = len(self.regions)
        return (groups // count - self.layout.step) * count + self.layout.target[branches]

    def by_place(self, root: Root) -> Belief:
        return root.part.within(self.regions[root.group % len(self.regions)])

    @cached_property
    def grid_unit(self) -> Fraction:
        """The exact reward that one step of the grid stands for."""
        return Fraction(self.grid) * self.reward_unit

    def whole(self, values: Floats) -> list[int]:
        """Multiples of the grid, as numbers of its steps."""
        return list(map(int, (values / self.grid).tolist()))

    def with_parts(self, more: Sequence[Belief]) -> "FloatProblem":
        """Each must lie within one of the regions."""
        holders = FaceSet(self.regions).holders
        homes = [next(holders(frozenset(part.states))) for part in more]
        return replace(self, parts=[*self.parts, *more], root_regions=[*self.root_regions, *homes])

    def root(self, part: Belief, region: int) -> Root:
        states, total = self.regions[region], sum(part.weights)
        weights = np.zeros(len(states))
        weights[list(part.within(states).states)] = [weight / total for weight in part.weights]
        return Root(part, (self.horizon or 0) * len(self.regions) + region, weights)

    @cached_property
    def roots(self) -> list[Root]:
        return list(map(self.root, self.parts, self.root_regions))

    @cached_property
    def root_groups(self) -> Ints:
        return np.array([root.group for root in self.roots])

    @cached_property
    def root_masses(self) -> Floats:
        return np.array([float(part.mass) for part in self.parts])

    @cached_property
    def root_rows(self) -> Floats:
        return self.rows(self.root_groups, np.concatenate([root.weights for root in self.roots]))

    def rows(self, groups: Ints, cells: Floats) -> Floats:
        """A row for each group, as long as the widest, from entries that are laid end to end."""
        rows = np.zeros((len(groups), self.widest))
        rows[is_in_row(self.sizes(groups), self.widest)] = cells
        return rows

    def centres(self, groups: Ints) -> Floats:
        """The uniform belief of each group, laid end to end."""
        sizes = self.sizes(groups)
        return np.repeat(1 / sizes, sizes)

    @cached_property
    def _probes(self) -> Floats:
        return np.random.default_rng(0).random((2, self.widest))

    def fingerprints(self, groups: Ints, rows: Floats) -> Ints:
        """As a rule, these are equal for beliefs that differ only by rounding, and differ for others."""
        first, second = np.rint(np.einsum("ik,ck->ci", rows, self._probes) * 2.0**38).astype(np.int64)
        result: Ints = (first * 1_000_000_007 + second) * 1_000_003 + groups
        return result

    def cells(self, groups: Ints, rows: Floats) -> Floats:
        """The reverse of `rows`."""
        return rows[is_in_row(self.sizes(groups), self.widest)]


def lay_out(dynamics: Dynamics, horizon: int | None, parts: Sequence[Belief]) -> FloatProblem:
    """`parts` become the roots. A horizon must be at least 1."""
    found = regions.partition(dynamics, {part.states for part in parts})
    partition_size = len(found)
    homes = [(0, 0)] * dynamics.state_count  # each state's region and place
    for region, states in enumerate(found):
        for place, s in enumerate(states):
            homes[s] = region, place

    region_of: dict[tuple[int, ...], int] = {}
    wider = FaceSet()  # the supports that lie in no one region of the partition
    for support in sorted({part.states for part in parts}, key=lambda states: (-len(states), states)):
        region, *others = {homes[s][0] for s in support}
        if others:
            if not wider.holds(frozenset(support)):
                wider.add(frozenset(support))
                found.append(list(support))
            region = partition_size + next(wider.holders(frozenset(support)))
        region_of[support] = region

    rewards, reward_unit, grid = _scaled_rewards(dynamics)
    layout = _layout(dynamics, 0 if horizon is None else 1, rewards, found, homes)
    root_regions = [region_of[part.states] for part in parts]
    return FloatProblem(dynamics, horizon, layout, found, partition_size, tuple(parts), root_regions, reward_unit, grid)


def _scaled_rewards(dynamics: Dynamics) -> tuple[Floats, Fraction, float]:
    """The rewards as floats below 1, whatever their size; their unit; and the grid."""
    lengths = {abs(reward).bit_length() for row in dynamics.rewards for reward in row if reward} or {0}
    unit = Fraction(2) ** (max(lengths) - dynamics.reward_scale.bit_length() + 1)
    top, bottom = (1 / (unit * dynamics.reward_scale)).as_integer_ratio()
    rewards = np.array([[reward * top / bottom for reward in row] for row in dynamics.rewards])
    return rewards, unit, 2.0 ** -min(max(lengths) - min(lengths) + _GRID_BITS, _MOST_GRID_BITS)


def _layout(
    dynamics: Dynamics, step: int, rewards: Floats, found: list[list[int]], homes: list[tuple[int, int]]
) -> Layout:
    top, bottom = (dynamics.discount / dynamics.scale).as_integer_ratio()
    branch_counts, observations, targets, entry_counts = [], [], [], []
    entries: list[tuple[int, int, float]] = []
    for states in found:
        for rows in dynamics.outcomes:
            checkpoint()
            blocks: dict[int, list[tuple[int, int, float]]] = {}
            target_of = {}
            for place, s in enumerate(states):
                for o, t, weight in rows[s]:
                    target_of[o], arrival = homes[t]
                    blocks.setdefault(o, []).append((place, arrival, weight * top / bottom))
            branch_counts.append(len(blocks))
            for o, block in sorted(blocks.items()):
                observations.append(o)
                targets.append(target_of[o])
                entry_counts.append(len(block))
                entries += block
    sources, arrivals, weights = zip(*entries)
    return Layout(
        region_count=len(found),
        step=step,
        rewards=rewards,
        first_state=starts(np.array([*map(len, found), 0])),
        states=np.concatenate(found),
        first_branch=starts(np.array([*branch_counts, 0])),
        observation=np.array(observations),
        target=np.array(targets),
        first_entry=starts(np.array([*entry_counts, 0])),
        # Unsigned, so that compiled loops need no test for a negative index.
        source=np.array(sources, np.uint32),
        arrival=np.array(arrivals, np.uint32),
        weight=np.array(weights),
    )
