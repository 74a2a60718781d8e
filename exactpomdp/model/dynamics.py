"""What solvers take in place of a model: its numbers, sparse and whole, with no names and no symbols.

    M(a, o)[s, s'] = discount * T(s' | s, a) O(o | s', a)

Nothing here assumes that a row sums to 1. So the same value holds a model as written, and the altered
problems that faulty solvers really solve.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from math import gcd, lcm
from typing import TypeAlias, TypeVar

from exactpomdp.clock import checkpoint
from exactpomdp.model.belief import Belief
from exactpomdp.model.projection import Projection
from exactpomdp.model.rewards import Table
from exactpomdp.rational import IntRow, IntVector, Vector, integers
from exactpomdp.rational.sequences import check_cells

Number = TypeVar("Number", int, Fraction)
# What can follow one state and action: (observation, state arrived in, weight), by rising state arrived in.
Outcomes: TypeAlias = tuple[tuple[int, int, int], ...]


@dataclass(frozen=True, repr=False)
class Dynamics:
    """A weight in `outcomes[a][s]` is T times O times `scale`, and `rewards[a][s]` is r times `reward_scale`."""

    outcomes: tuple[tuple[Outcomes, ...], ...]
    scale: int
    rewards: tuple[IntVector, ...]
    reward_scale: int
    discount: Fraction
    observation_count: int

    @classmethod
    def of(
        cls, transition: Table, sensor: Table, rewards: Iterable[Vector], discount: Fraction, observation_count: int
    ) -> "Dynamics":
        moves, move_scale = integer_table(transition)
        sights, sight_scale = integer_table(sensor)
        numerators, reward_scale = integers(rewards)
        outcomes = joint_outcomes(moves, sights)
        return cls(outcomes, move_scale * sight_scale, tuple(numerators), reward_scale, discount, observation_count)

    def with_rewards(self, rewards: Iterable[Vector]) -> "Dynamics":
        numerators, reward_scale = integers(rewards)
        return replace(self, rewards=tuple(numerators), reward_scale=reward_scale)

    def with_stand_ins(self, stand_ins: Sequence[Sequence[int]]) -> "Dynamics":
        """Action a in state s gets the outcomes of action `stand_ins[a][s]`."""
        outcomes = [tuple([self.outcomes[b][s] for s, b in enumerate(row)]) for row in stand_ins]
        return replace(self, outcomes=tuple(outcomes))

    def paying_on_arrival(self, goal: frozenset[int]) -> "Dynamics":
        """Each step from outside these final states also earns its probability of arriving in them.

        At discount 1, a value here plus the belief's mass on `goal` is the value with a terminal 1 on `goal`.
        """
        if not goal:
            return self
        table = []
        for rewards, outcomes in zip(self.rewards, self.outcomes):
            checkpoint()
            paid = []
            for s, (reward, row) in enumerate(zip(rewards, outcomes)):
                arriving = 0 if s in goal else sum([weight for _, t, weight in row if t in goal])
                paid.append(Fraction(reward, self.reward_scale) + Fraction(arriving, self.scale))
            table.append(tuple(paid))
        return self.with_rewards(table)

    def with_discount(self, discount: Fraction) -> "Dynamics":
        return replace(self, discount=discount)

    @property
    def state_count(self) -> int:
        return len(self.rewards[0])

    @property
    def actions(self) -> range:
        return range(len(self.rewards))

    @property
    def largest_reward(self) -> Fraction:
        """The largest absolute value of r(s, a)."""
        return Fraction(max(max(map(abs, row)) for row in self.rewards), self.reward_scale)

    @cached_property
    def flow(self) -> tuple[tuple[IntRow, ...], ...]:
        """`flow[a][s]` has the weight of each state arrived in, whatever is observed."""
        table = []
        for outcomes in self.outcomes:
            checkpoint()
            rows = []
            for row in outcomes:
                arrivals: dict[int, int] = {}
                for _, t, weight in row:
                    arrivals[t] = arrivals.get(t, 0) + weight
                rows.append(tuple(arrivals.items()))
            table.append(tuple(rows))
        return tuple(table)

    @cached_property
    def masses(self) -> tuple[IntVector, ...]:
        """`masses[a][s]` is the total weight of a row's outcomes."""
        table = []
        for outcomes in self.outcomes:
            table.append(tuple([sum([weight for _, _, weight in row]) for row in outcomes]))
        return tuple(table)

    @cached_property
    def contraction(self) -> Fraction:
        """The discount times the largest row mass: no backup stretches a difference by more."""
        return self.discount * Fraction(max(map(max, self.masses)), self.scale)

    # One backup in integers. It multiplies a vector's denominator by `growth`.

    @cached_property
    def growth(self) -> int:
        return lcm((self.discount / self.scale).denominator, self.reward_scale)

    @cached_property
    def gain(self) -> int:
        """An outcome's weight times this, over `growth`, is its entry of M."""
        return int(self.discount * self.growth / self.scale)

    def reward_vector(self, a: int, denominator: int) -> IntVector:
        """r(., a) over the denominator that backing up vectors with this one gives."""
        factor = denominator * (self.growth // self.reward_scale)
        return tuple([factor * reward for reward in self.rewards[a]])

    def plan_vector(self, a: int, continuations: Sequence[IntVector], denominator: int) -> IntVector:
        """r(., a) + sum over o of M(a, o) continuations[o]."""
        checkpoint()
        entries = []
        for reward, row in zip(self.reward_vector(a, denominator), self.outcomes[a]):
            entries.append(reward + self.gain * sum([weight * continuations[o][t] for o, t, weight in row]))
        return tuple(entries)

    @cached_property
    def projections(self) -> tuple[tuple[Projection, ...], ...]:
        """M(a, o), in the form that backing up a whole set of vectors needs."""
        check_cells(len(self.actions) * self.observation_count)
        return tuple(self._projections(outcomes) for outcomes in self.outcomes)

    def _projections(self, outcomes: Sequence[Outcomes]) -> tuple[Projection, ...]:
        matrices: dict[int, dict[int, list[tuple[int, int]]]] = {}
        if self.gain != 0:
            for s, row in enumerate(outcomes):
                checkpoint()
                for o, t, weight in row:
                    matrices.setdefault(o, {}).setdefault(s, []).append((t, weight))
        projections = [Projection({}, 0)] * self.observation_count
        for o, rows in matrices.items():
            projections[o] = Projection(rows, self.gain)
        return tuple(projections)

    # One step from one belief.

    def expected_reward(self, belief: Belief, a: int) -> Fraction:
        return belief.mean(self.rewards[a], self.reward_scale)

    def branches(self, belief: Belief, a: int) -> dict[int, Belief]:
        """For each observation that can follow: the next belief, times that observation's probability."""
        outcomes = self.outcomes[a]
        arrivals: dict[int, dict[int, int]] = {}
        for s, share in zip(belief.states, belief.weights):
            for o, t, weight in outcomes[s]:
                weights = arrivals.setdefault(o, {})
                weights[t] = weights.get(t, 0) + share * weight
        branches = {}
        for o, weights in sorted(arrivals.items()):
            states = tuple(sorted(weights))
            branches[o] = Belief(states, tuple([weights[t] for t in states]), belief.scale * self.scale)
        return branches

    def is_same_problem(self, other: "Dynamics") -> bool:
        """Whether the two have the same numbers, whatever their denominators."""
        if (self.discount, self.rewards, self.reward_scale) != (other.discount, other.rewards, other.reward_scale):
            return False
        common = gcd(self.scale, other.scale)
        ours, theirs = other.scale // common, self.scale // common
        for own_rows, other_rows in zip(self.outcomes, other.outcomes):
            for own, others in zip(own_rows, other_rows):
                if [(o, t, w * ours) for o, t, w in own] != [(o, t, w * theirs) for o, t, w in others]:
                    return False
        return True

    def __repr__(self) -> str:
        return f"<Dynamics: {self.state_count} states, {len(self.actions)} actions>"


def integer_table(table: Table) -> tuple[list[list[IntRow]], int]:
    """The table as integers over one denominator."""
    distinct = {id(row): row for rows in table for row in rows}  # wildcards share one row among many states
    scale = lcm(*{p.denominator for row in distinct.values() for _, p in row})
    converted = {}
    for key, row in distinct.items():
        checkpoint()
        converted[key] = tuple([(i, scale // p.denominator * p.numerator) for i, p in row])
    return [[converted[id(row)] for row in rows] for rows in table], scale


def joint_outcomes(
    transition: Sequence[Sequence[Sequence[tuple[int, Number]]]],
    sensor: Sequence[Sequence[Sequence[tuple[int, Number]]]],
) -> tuple[tuple[tuple[tuple[int, int, Number], ...], ...], ...]:
    """Entry [a][s] lists each (o, s', T(s' | s, a) O(o | s', a)) that is not zero."""
    count = 0
    for rows, sights in zip(transition, sensor):
        checkpoint()
        count += sum([len(sights[t]) for row in rows for t, _ in row])
    check_cells(count)
    table = []
    for rows, sights in zip(transition, sensor):
        outcomes = []
        for row in rows:
            checkpoint()
            outcomes.append(tuple([(o, t, p * q) for t, p in row for o, q in sights[t]]))
        table.append(tuple(outcomes))
    return tuple(table)
