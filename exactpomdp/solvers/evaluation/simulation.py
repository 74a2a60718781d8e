"""An estimate of a policy's value from simulated runs, in floats. Nothing here is proved.

A run draws only observations. Each step adds the belief's expected reward, which has the same mean as the true state's
and varies less. The interval is the normal one, so it can miss a catastrophe that is too rare to have been drawn.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from exactpomdp import clock
from exactpomdp.errors import InputError, LimitError
from exactpomdp.model.belief import Belief
from exactpomdp.model.rewards import Table
from exactpomdp.policy.trackers import BeliefFunction, Tracker
from exactpomdp.rational import is_infinite
from exactpomdp.solvers.evaluation.greedy import Greedy, first_best
from exactpomdp.solvers.evaluation.stakes import Stakes
from exactpomdp.solvers.undiscounted.floats import Flags, Floats, Ints, Matrix
from exactpomdp.values.evaluation import Estimate

_CONFIDENCE, _DEVIATIONS = 0.95, 1.96
_FEWEST_RUNS, _MOST_RUNS = 100, 200_000
_CELLS = 1 << 19  # in the beliefs of one batch
_DENSE = 40_000  # cells: a smaller table is quicker whole
_WITNESSED = 0.02  # later steps, which weigh less than this, add little to a witness
_MOST_STEPS = 5000
_CLOSE = 1e-3  # of the mean
_CUT = 5e-5  # a run stops once this little of its weight is left, and bounds stand for the rest


def _matrices(table: Table, width: int) -> list[Matrix]:
    matrices = []
    for rows in clock.timely(table):
        entries, columns = [float(p) for row in rows for _, p in row], [i for row in rows for i, _ in row]
        ends = np.cumsum([0, *map(len, rows)])
        matrices.append(sparse.csr_array((np.array(entries), np.array(columns, np.int64), ends), (len(rows), width)))
    return [matrix.toarray() for matrix in matrices] if len(table[0]) * width <= _DENSE else matrices


class FloatModel:
    def __init__(self, stakes: Stakes) -> None:
        model, dynamics = stakes.model, stakes.dynamics
        self.moves = _matrices(model.transition_rows, len(model.states))
        self.sights = _matrices(model.observation_rows, len(model.observations))
        self._by_observation = [
            sparse.csr_array(matrix.T) if sparse.issparse(matrix) else matrix.T for matrix in self.sights
        ]
        top, bottom = (stakes.reward_unit * dynamics.reward_scale).as_integer_ratio()
        self.rewards = np.array([[reward * bottom / top for reward in row] for row in dynamics.rewards])
        self.is_live = np.isin(np.arange(len(model.states)), list(stakes.live))
        self.is_barred = np.array(
            [[a not in model.offers(s) for s in range(len(model.states))] for a in dynamics.actions]
        )

    def observed(self, predicted: Floats, a: int, observations: Ints) -> Floats:
        """The weights after each row's observation."""
        chances = self._by_observation[a][observations]
        weights: Floats = predicted * (chances.toarray() if sparse.issparse(chances) else chances)
        return weights


def as_row(belief: Belief, size: int) -> Floats:
    row, total = np.zeros(size), sum(belief.weights)
    row[list(belief.states)] = [weight / total for weight in belief.weights]
    return row


class _Runs(NamedTuple):
    """Those of one batch that are still going."""

    numbers: Ints
    beliefs: Floats
    weights: Floats  # the discount so far, times the mass of the rows, which as written may not be 1
    memories: list[Any]

    def only(self, is_kept: Flags) -> "_Runs":
        memories = list(compress(self.memories, is_kept))
        return _Runs(self.numbers[is_kept], self.beliefs[is_kept], self.weights[is_kept], memories)


class Simulation:
    """For vectors, `witnesses` adds up the discounted beliefs at which each was the best."""

    def __init__(self, stakes: Stakes, tracker: Tracker, seed: int) -> None:
        self.stakes, self.tracker, self.floats = stakes, tracker, FloatModel(stakes)
        self._random = np.random.default_rng(seed)
        self.witnesses: dict[int, Floats] = {}

    @cached_property
    def _extremes(self) -> Floats:
        """By state: the least and the most that is still to come."""
        with clock.time_limit(clock.remaining() / 4):
            sides = [self.stakes.extreme(sign, self.tracker.actions) for sign in (-1, 1)]
        unit = self.stakes.reward_unit
        return np.array([[x if is_infinite(x) else float(x / unit) for x in side] for side in sides]).T

    def _draw(self, weights: Floats) -> Ints:
        """A column for each row."""
        totals = np.cumsum(weights, axis=1)
        passed = (totals <= self._random.random((len(weights), 1)) * totals[:, -1:]).sum(axis=1)
        drawn: Ints = np.minimum(passed, weights.shape[1] - 1)
        return drawn

    def _look_ahead(self, greedy: Greedy, beliefs: Floats) -> Ints:
        floats, vectors = self.floats, greedy.sheets[0].vectors
        size = max(abs(x) for vector in vectors for x in vector) or Fraction(1)
        unit = max(size, self.stakes.reward_unit)
        # The vectors are for the model's own rewards, which for a chance goal are 0.
        now = 0.0 if self.stakes.model.has_chance_goal else float(self.stakes.reward_unit / unit)
        discount = float(self.stakes.model.discount * size / unit)
        q_values = now * beliefs @ floats.rewards.T
        for a, moves in enumerate(floats.moves):
            predicted = beliefs @ moves
            for o in np.flatnonzero((predicted @ floats.sights[a]).any(axis=0)):
                clock.checkpoint()
                later = floats.observed(predicted, a, np.array([o])) @ greedy.matrices[0].T
                q_values[:, a] += discount * later.max(axis=1)
        return first_best(np.where(beliefs @ floats.is_barred.T > 0, -np.inf, q_values))

    def _witness(self, vectors: Ints, beliefs: Floats, weight: float) -> None:
        if len(self.witnesses) * beliefs.shape[1] < 20 * _CELLS:
            distinct, positions = np.unique(vectors, return_inverse=True)
            sums = sparse.csr_array((np.full(len(vectors), weight), (positions, np.arange(len(vectors))))) @ beliefs
            for i, row in zip(distinct.tolist(), sums):
                self.witnesses[i] = self.witnesses.get(i, 0) + row

    def _actions(self, beliefs: Floats, memories: Sequence[Any], weight: float) -> Ints:
        tracker = self.tracker
        if isinstance(tracker, Greedy):
            if len(tracker.labels) == 0:
                return self._look_ahead(tracker, beliefs)
            best = tracker.best_vectors(beliefs)
            if best.min() < 0:
                raise InputError("a run came to a belief at which none of the vectors applies")
            if weight > _WITNESSED:
                self._witness(best, beliefs, weight)
            actions: Ints = tracker.labels[best]
            return actions
        chances = np.zeros((len(beliefs), len(self.floats.moves)))
        for own, belief, memory in zip(chances, beliefs, memories):
            clock.checkpoint()
            # Only a function of the belief looks at it.
            choice = (
                tracker.choose_at(belief)
                if isinstance(tracker, BeliefFunction)
                else tracker.choose(memory, Belief((), (), 1))
            )
            own[[a for a, _ in choice]] = [float(p) for _, p in choice]
        return self._draw(chances)

    def _started(self, count: int) -> _Runs:
        parts, size = list(self.stakes.parts.items()), len(self.floats.is_live)
        masses = [float(part.mass) for _, part in parts]
        drawn = [parts[k] for k in self._draw(np.tile(masses, (count, 1)))]
        beliefs = np.array([as_row(part, size) for _, part in drawn])
        memories = [self.tracker.first_memory(label if len(parts) > 1 else None) for label, _ in drawn]
        return _Runs(np.arange(count), beliefs, np.full(count, sum(masses)), memories)

    def _step(self, runs: _Runs, is_last: bool) -> Floats:
        """Move every run on by one step, and return what each earns in it."""
        floats, model, beliefs = self.floats, self.stakes.model, runs.beliefs
        actions = self._actions(beliefs, runs.memories, float(runs.weights.max()))
        earned, observations = np.empty(len(actions)), np.empty(len(actions), np.int64)
        for a in np.unique(actions).tolist():
            own = np.flatnonzero(actions == a)
            before = beliefs[own]
            model.require_offered(a, np.flatnonzero(before.any(axis=0) & floats.is_live).tolist())
            earned[own] = runs.weights[own] * (before @ floats.rewards[a])
            predicted = (before * ~floats.is_barred[a]) @ floats.moves[a]
            chances = predicted @ floats.sights[a]
            observations[own] = self._draw(chances)
            after = floats.observed(predicted, a, observations[own])
            beliefs[own] = after / np.maximum(after.sum(axis=1, keepdims=True), 1e-300)
            runs.weights[own] *= float(model.discount) * chances.sum(axis=1)
        if runs.memories[0] is not None and not is_last:
            runs.memories[:] = map(self.tracker.next_memory, runs.memories, actions.tolist(), observations.tolist())
        return earned

    def _returns(self, count: int) -> Floats:
        """The least and the most that each of so many runs can have earned."""
        runs, returns, horizon = self._started(count), np.zeros((count, 2)), self.stakes.horizon
        for step in range(_MOST_STEPS + 1):
            clock.checkpoint()
            if step == horizon:
                break
            is_too_long = step == _MOST_STEPS
            stops = (runs.weights * (runs.beliefs @ self.floats.is_live) < _CUT) | is_too_long
            if stops.any():
                stopped, runs = runs.only(stops), runs.only(~stops)
                later = self._still_to_come(stopped.beliefs, is_too_long)
                returns[stopped.numbers] += stopped.weights[:, np.newaxis] * later
            if len(runs.numbers) == 0:
                break
            returns[runs.numbers] += self._step(runs, is_last=step + 1 == horizon)[:, np.newaxis]
        return returns

    def _still_to_come(self, beliefs: Floats, is_unfinished: bool) -> Floats:
        """Where a bound is infinite, a run that has all but ended is taken to earn as near to 0 as it can."""
        if is_unfinished and np.any(beliefs @ np.isinf(self._extremes)):
            raise LimitError("a run did not end")
        least, most = self._extremes.T
        nearest = np.nan_to_num(np.clip(0, least, most), posinf=0, neginf=0)[:, np.newaxis]
        later: Floats = beliefs @ np.where(np.isinf(self._extremes), nearest, self._extremes)
        return later

    def estimate(self) -> Estimate | None:
        """From as many runs as the time limit allows, or as make it close. None if those are too few."""
        largest = max(_CELLS // max(len(self.floats.is_live), 200), 25)
        returns, count = np.empty((0, 2)), min(_FEWEST_RUNS if isinstance(self.tracker, Greedy) else 25, largest)
        with suppress(LimitError):
            while len(returns) < _MOST_RUNS and not _is_close(returns):
                began = time.monotonic()
                returns = np.concatenate([returns, self._returns(count)])
                # A batch that is cut short is lost, so the last ones are smaller.
                room = count * clock.remaining() / max(time.monotonic() - began, 1e-3) / 2
                count = int(max(min(4 * count, largest, room), 10))
        if len(returns) < _FEWEST_RUNS:
            return None
        least, most = returns.mean(axis=0)
        # Runs that all agree still share their rounding, and what was cut off where no bound is finite.
        margin = _margin(returns) + _CUT * max(abs(least), abs(most))
        ends = [(least + most) / 2, least - margin, most + margin]
        mean, lower, upper = (Fraction(end) * self.stakes.reward_unit + self.stakes.won_already for end in ends)
        return Estimate(mean, lower, upper, _CONFIDENCE, len(returns))


def _margin(returns: Floats) -> float:
    return float(_DEVIATIONS * returns.std(axis=0, ddof=1).max() / np.sqrt(len(returns)))


def _is_close(returns: Floats) -> bool:
    """A few runs can agree by chance."""
    return len(returns) >= 20 * _FEWEST_RUNS and _margin(returns) <= _CLOSE * abs(float(returns.mean()))
