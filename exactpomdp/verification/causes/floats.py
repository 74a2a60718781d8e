"""A rough solver in floats, for tests that need many quick solutions. Nothing here bears on a verdict.

Importing this module loads NumPy.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations
from math import ceil, comb, log
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactpomdp import clock
from exactpomdp.errors import TooLargeError
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.model.objective import Finite
from exactpomdp.values.vectors import VectorSet
from exactpomdp.verification.causes.hunt import Suspect, unlabelled
from exactpomdp.verification.outputs.answers import Values
from exactpomdp.verification.outputs.base import Output
from exactpomdp.verification.outputs.vectors import Vectors

Array: TypeAlias = NDArray[np.float64]

NOISE = 1e-11  # what a float solver loses, relative to the largest value
FEWEST_SAMPLES = 10  # fewer values would fit by chance
_MAX_CELLS = 4_000_000  # in one array, so that no step outlasts a time limit by much
_CHUNK_CELLS = 200_000
_SAMPLES = 240
_MAX_STEPS = 500
_SETTLED = 1e-5  # the weight of the steps at which the infinite horizon is cut off


class Step(NamedTuple):
    """One backup: `rewards[a, s]`, and `matrices[a, o]`, which is M(a, o) with the discount in it."""

    rewards: Array
    matrices: Array

    @classmethod
    def of(cls, dynamics: Dynamics) -> "Step":
        size, count = dynamics.state_count, len(dynamics.actions)
        _check_size(count * dynamics.observation_count * size * size)
        matrices = np.zeros((count, dynamics.observation_count, size, size))
        for a, rows in enumerate(dynamics.outcomes):
            clock.checkpoint()
            for s, row in enumerate(rows):
                for o, t, weight in row:
                    matrices[a, o, s, t] += weight / dynamics.scale
        return cls(as_floats(VectorSet(dynamics.rewards, dynamics.reward_scale)), float(dynamics.discount) * matrices)

    def shares(self, vectors: Array) -> Array:
        """Entry [a, o, i] is M(a, o) times vector i."""
        _check_size(self.matrices[:, :, 0].size * len(vectors))
        return vectors @ self.matrices.swapaxes(2, 3)

    def backup(self, vectors: Array, beliefs: Array) -> Array:
        """The backups of these vectors that are best at one of the beliefs."""
        _check_size(self.matrices.shape[1] * len(beliefs) * max(vectors.shape))
        observations = np.arange(self.matrices.shape[1])[:, None]
        by_action = []
        for rewards, shares in zip(self.rewards, self.shares(vectors)):
            clock.checkpoint()
            best = (beliefs @ shares.swapaxes(1, 2)).argmax(axis=2)
            by_action.append(rewards + shares[observations, best].sum(axis=0))
        candidates = np.array(by_action)
        winners = candidates[(candidates * beliefs).sum(axis=2).argmax(axis=0), np.arange(len(beliefs))]
        return distinct(winners)


def _check_size(cells: int) -> None:
    if cells > _MAX_CELLS:
        raise TooLargeError("the model is too large for this test")


def as_floats(vectors: VectorSet) -> Array:
    rows = [[x / vectors.denominator for x in vector] for vector in clock.timely(vectors.numerators)]
    return np.array(rows)


def distinct(vectors: Array) -> Array:
    ordered = vectors[np.lexsort(vectors.T)]
    is_new = np.concatenate([[True], (ordered[1:] != ordered[:-1]).any(axis=1)])
    kept: Array = ordered[is_new]
    return kept


def envelope(vectors: Array, beliefs: Array) -> Array:
    _check_size(len(vectors) * len(beliefs))
    values: Array = (beliefs @ vectors.T).max(axis=1)
    return values


# Beliefs


def grid_size(states: int, parts: int) -> int:
    return comb(parts + states - 1, states - 1)


@cache
def grid(states: int, parts: int) -> Array:
    """Every belief whose probabilities are multiples of 1 / parts."""
    _check_size(grid_size(states, parts) * states)
    places = parts + states - 1
    dividers = np.array([(-1, *chosen, places) for chosen in combinations(range(places), states - 1)])
    beliefs: Array = (np.diff(dividers, axis=1) - 1) / parts
    return beliefs


def spread_beliefs(states: int) -> Array:
    """The corners and seeded random beliefs, which lie on no grid."""
    _check_size(states * states)
    inside = np.random.default_rng(0).dirichlet([0.7] * states, _SAMPLES)
    return np.vstack([np.eye(states), inside])


class Samples(NamedTuple):
    """An output's values at some beliefs."""

    beliefs: Array
    values: Array

    @classmethod
    def of(cls, output: Output, states: int) -> "Samples | None":
        """None for a policy, and for vectors that cover only some states."""
        values = unlabelled(output)
        if isinstance(values, Vectors) and values.whole is not None:
            beliefs = spread_beliefs(states)
            return cls(beliefs, envelope(as_floats(values.whole.vectors), beliefs))
        if isinstance(values, Values):
            _check_size(len(values.points) * states)
            points = [belief.dense(states) for belief in clock.timely(values.points)]
            return cls(np.array(points, float), np.array(values.answers, float))
        return None

    @property
    def scale(self) -> float:
        return float(abs(self.values).max())

    def excess(self, vectors: Array) -> Array:
        """How far the output is above the envelope of these vectors, at each belief."""
        return self.values - envelope(vectors, self.beliefs)


# Solving


class Run(NamedTuple):
    """A problem as floats: the vectors that it starts from, and its steps in the order in which they are backed up."""

    first: Array
    steps: Sequence[Step]

    @classmethod
    def of(cls, suspect: Suspect) -> "Run":
        dynamics, objective = suspect.problem.dynamics, suspect.problem.objective
        step = Step.of(dynamics)
        if not isinstance(objective, Finite):
            contraction = float(dynamics.contraction)
            count = ceil(log(_SETTLED) / log(contraction)) if 0 < contraction < 1 else 1
            return cls(np.zeros((1, dynamics.state_count)), [step] * min(count, _MAX_STEPS))
        _check_size(objective.horizon * step.matrices.size if suspect.compounds_discount else objective.horizon)
        steps = [step] * objective.horizon
        if suspect.compounds_discount:
            factors = [float(dynamics.discount) ** power for power in reversed(range(objective.horizon))]
            steps = [Step(step.rewards, factor * step.matrices) for factor in factors]
        return cls(np.array(objective.terminal, float), steps)

    def on(self, beliefs: Array) -> tuple[Array, Array]:
        """The last two stages, if each stage keeps only the vectors that are best at one of these beliefs."""
        previous = last = self.first
        for step in self.steps:
            previous, last = last, step.backup(last, beliefs)
        return previous, last


# Recognising vectors


def is_among(vector: Array, others: Array, room: Array) -> bool:
    clock.checkpoint()
    return bool((abs(others - vector) <= room).all(axis=1).any())


class Backups:
    """Every backup of some vectors. There are too many to list, so they are searched."""

    def __init__(self, step: Step, previous: Array) -> None:
        self._rewards = step.rewards
        self._terms = [sorted(map(distinct, shares), key=len) for shares in step.shares(previous)]

    def actions_of(self, vector: Array, room: Array) -> Iterator[int]:
        """The actions that have a backup within `room` of this vector in every entry."""
        for a, terms in enumerate(self._terms):
            if _is_a_sum((vector - self._rewards[a])[None], terms, room):
                yield a

    def include(self, vector: Array, room: Array) -> bool:
        return next(self.actions_of(vector, room), None) is not None


def _is_a_sum(targets: Array, terms: Sequence[Array], room: Array) -> bool:
    """Whether some target is near a sum of one vector from each term. It drops those that are out of their range."""
    clock.checkpoint()
    least = sum((term.min(axis=0) for term in terms), -room)
    most = sum((term.max(axis=0) for term in terms), room)
    targets = targets[((least <= targets) & (targets <= most)).all(axis=1)]
    if len(terms) == 0 or len(targets) == 0:
        return len(targets) > 0
    chunk = max(1, _CHUNK_CELLS // terms[0].size)
    for first in range(0, len(targets), chunk):
        rests = targets[first : first + chunk, None] - terms[0]
        if _is_a_sum(rests.reshape(-1, len(room)), terms[1:], room):
            return True
    return False
