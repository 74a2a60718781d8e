"""The discounted infinite horizon, by policy iteration on plan graphs (after Hansen, 1998).

The state is a graph with a vector v_n for each node, and the invariant

    v_n <= r(., a_n) + sum over o of g[a_n, o, v_{n_o}]        in every state.

So the graph is worth at least the envelope L of those vectors. One exact backup then gives
delta = max (HL - L), and with the contraction factor c,

    L <= V* <= L + delta / (1 - c)        at every belief.

Each round adds the backup's vectors as new nodes, adds their folding as a second graph, evaluates,
and drops what is not needed. Rounding and thinning only choose the next graph: the invariant is
restored exactly, and delta is exact. The status is "optimal" only if a backup returns its own input.

A seed, such as another solver's output, only proposes a graph. It is kept if it gives closer bounds.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from fractions import Fraction
from operator import le
from typing import NamedTuple

from exactpomdp import clock
from exactpomdp.errors import LimitError
from exactpomdp.geometry import Geometry
from exactpomdp.geometry.pruning import thin
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.model.objective import Discounted
from exactpomdp.policy import evaluation
from exactpomdp.policy.plan import Plan, reachable, renumbered, repeating
from exactpomdp.rational import ONE, ZERO, IntVector, approximate, rounded
from exactpomdp.solvers.exact import incremental
from exactpomdp.solvers.exact.backup import Backup
from exactpomdp.solvers.exact.seeding import Guess, Seed, fold_guess, sampled_residuals
from exactpomdp.values.bounds import LowerBound, RaisedEnvelope
from exactpomdp.values.folding import fold
from exactpomdp.values.stage import Stage
from exactpomdp.values.vectors import VectorSet, largest_gap

# Once the bounds are close enough, a small graph gets a few more rounds to prove itself optimal.
_EXTRA_ROUNDS = 12
_SMALL = 48
_GUARD_DIGITS = 12
# A seed is tried if its residual looks this many times smaller than that of the first graph.
_SEED_ADVANTAGE = 1000
# Elimination fills in on larger graphs than this, so in a seeded run they are swept.
_MOST_NODES_ELIMINATED = 100
_MOST_SWEEPS = 2000


class Round(NamedTuple):
    """The best bounds so far."""

    lower: LowerBound
    upper: RaisedEnvelope
    is_optimal: bool = False


class _Step(NamedTuple):
    """A graph, the nodes of its envelope, that envelope's backup, and what the backup proves."""

    lower: LowerBound
    useful: list[int]
    after: Stage
    delta: Fraction
    width: Fraction


class _Iteration:
    """Node vectors are integers over `grid`, a power of ten far finer than epsilon."""

    def __init__(self, dynamics: Dynamics, epsilon: Fraction, geometry: Geometry, backup: Backup) -> None:
        self.dynamics = dynamics
        self.geometry = geometry
        self.backup = backup
        self.is_seeded = False
        self.effective_horizon = 1 / (1 - dynamics.contraction)
        self.largest_value = (dynamics.largest_reward * self.effective_horizon) or ONE
        # An error on the grid grows by the effective horizon three times: in evaluation, in the shift, and in the
        # width. These sizes affect only how soon the rounds end.
        finest = min(epsilon, self.largest_value / 10**12) / self.effective_horizon**3
        self.grid: int = 10 ** max(0, _GUARD_DIGITS - rounded(finest, 1).adjusted())
        self.digits = rounded(self.largest_value * self.grid * self.effective_horizon, 1).adjusted() + 5
        # A gain this small may be the grid's rounding alone, so it is time to try for the exact fixed point.
        self.noise = 1000 * self.effective_horizon**2 / self.grid
        # About what a solver in floating point cannot resolve.
        self.resolution = self.largest_value / 10**13

    def first_round(self) -> Round:
        """Bounds that take no search: the lowest value that any policy can have, and what one backup adds to it."""
        dynamics, floor = self.dynamics, -self.largest_value
        gains = []
        for rewards, masses in zip(dynamics.rewards, dynamics.masses):
            for reward, mass in set(zip(rewards, masses)):
                kept = dynamics.discount * Fraction(mass, dynamics.scale)
                gains.append(Fraction(reward, dynamics.reward_scale) + kept * floor - floor)
        vectors = VectorSet.of([(floor,) * dynamics.state_count])
        lower = LowerBound.of([repeating(0, 0, dynamics.observation_count)], vectors, [0])
        return Round(lower, RaisedEnvelope(lower.envelope, max(gains) * self.effective_horizon))

    def estimate(self, plans: Sequence[Plan], loss: Fraction) -> list[IntVector]:
        """Each node's value on the grid, to well within `loss`. Nothing is proved of it."""
        dynamics, size = self.dynamics, self.dynamics.state_count
        if self.is_seeded and len(plans) > _MOST_NODES_ELIMINATED:
            error = loss / 1000 or self.resolution
            if vectors := evaluation.swept(dynamics, plans, self.grid, int(error * self.grid), _MOST_SWEEPS):
                return vectors
        with localcontext(Context(prec=self.digits, Emax=MAX_EMAX, Emin=MIN_EMIN)):
            system = evaluation.equations(dynamics, plans, lambda top, bottom: Decimal(top) / bottom)
            entries = [int(x * self.grid) for x in system.solve()]
        return [tuple(entries[i : i + size]) for i in range(0, len(entries), size)]

    def evaluate(self, plans: Sequence[Plan], loss: Fraction) -> list[IntVector]:
        """Vectors on the grid that meet the invariant: an estimate, lowered by its exact defect."""
        dynamics, vectors = self.dynamics, self.estimate(plans, loss)
        defect = 0
        for vector, earned in zip(vectors, evaluation.step(dynamics, plans, vectors, self.grid)):
            defect = max(defect, *(x * dynamics.growth - y for x, y in zip(vector, earned)))
        # Lowering every entry by k lowers each right-hand side by at most c k.
        shift = math.ceil(Fraction(defect, dynamics.growth) * self.effective_horizon)
        return [tuple([x - shift for x in vector]) for vector in vectors]

    def trimmed(self, plans: Sequence[Plan], loss: Fraction) -> tuple[LowerBound, list[int]]:
        """The graph less what adds at most `loss` to its envelope, and the nodes of that envelope."""
        vectors = self.evaluate(plans, loss)
        kept = reachable(plans, thin(vectors, int(loss * self.grid), self.geometry))
        node_vectors = VectorSet(tuple([vectors[n] for n in kept]), self.grid)
        useful = self.geometry.prune(node_vectors.numerators)
        return LowerBound.of(renumbered(plans, kept), node_vectors, useful), useful

    def step(self, plans: Sequence[Plan], loss: Fraction) -> _Step:
        lower, useful = self.trimmed(plans, loss)
        after = self.backup(self.dynamics, lower.envelope, self.geometry)
        delta = max(largest_gap(after, lower.envelope, self.geometry).amount, ZERO)
        return _Step(lower, useful, after, delta, Fraction(rounded(delta * self.effective_horizon, 3, "ROUND_UP")))

    def seeded_step(self, seed: Seed, last: _Step) -> _Step | None:
        """The seed's graph, unless it is no better than the last, or takes half of the time that is left."""
        self.is_seeded = True
        with suppress(LimitError, MemoryError), clock.time_limit(clock.remaining() / 2):
            if graph := self.folded_seed(seed, last.delta / _SEED_ADVANTAGE):
                step = self.step(graph, ZERO)
                if step.width < last.width:
                    return step
        self.is_seeded = False
        return None

    def folded_seed(self, seed: Seed, widest_spread: Fraction) -> list[Plan] | None:
        """None if a few beliefs already show that the seed is far from a fixed point."""
        if not isinstance(seed, Guess):
            seed = Guess(VectorSet(tuple(self.estimate(seed, ZERO)), self.grid), [plan.action for plan in seed])
        guess = seed.rounded_down(math.ceil(100 / self.resolution))
        residuals = sampled_residuals(self.dynamics, guess.vectors)
        if max(residuals) - min(residuals) > widest_spread:
            return None
        return fold_guess(self.dynamics, guess, min(residuals) - 1000 * self.resolution, self.geometry)

    def improved(self, lower: LowerBound, useful: list[int], better: Stage) -> list[Plan]:
        """The old graph, plus a node for each vector of its backup `better`, plus their folding."""
        old_count = len(lower.plans)
        fresh = []
        for (action, successors), *_ in better.plans:
            fresh.append(Plan(action, tuple(useful[j] for j in successors)))
        fresh_vectors = [tuple(x * self.grid // better.denominator for x in vector) for vector in better.numerators]

        # Hansen's step: edges into a node that a new one beats in every state go to the new one.
        targets = list(range(old_count))
        for n, old in enumerate(lower.node_vectors.numerators):
            clock.checkpoint()
            for k, new in enumerate(fresh_vectors):
                if all(map(le, old, new)):
                    targets[n] = old_count + k
                    break
        graph = [Plan(action, tuple(targets[m] for m in successors)) for action, successors in (*lower.plans, *fresh)]

        offset = len(graph)
        for action, successors in fold(self.dynamics, better, self.geometry):
            graph.append(Plan(action, tuple(offset + m for m in successors)))
        return renumbered(graph, reachable(graph, [*range(offset, len(graph)), *range(old_count, offset)]))

    def fixed_point_near(self, stage: Stage) -> Round | None:
        plans = fold(self.dynamics, stage.thinned(self.noise, self.geometry), self.geometry)
        guess = VectorSet.of(evaluation.node_vectors(self.dynamics, plans, Discounted())).pruned(self.geometry)
        again = incremental.backup(self.dynamics, guess, self.geometry)
        if again != guess:
            return None
        lower = LowerBound(tuple(tied[0] for tied in again.plans), again, again)
        return Round(lower, RaisedEnvelope(again), is_optimal=True)


def rounds(
    dynamics: Dynamics,
    epsilon: Fraction,
    geometry: Geometry,
    *,
    backup: Backup = incremental.backup,
    progress: Callable[[str], None] | None = None,
    is_enough: Callable[[Round], bool] | None = None,
    seed: Seed | None = None,
) -> Iterator[Round]:
    """Ever closer bounds, until they are within `epsilon` or `is_enough` is content with them."""
    iteration = _Iteration(dynamics, epsilon, geometry, backup)
    best = iteration.first_round()
    yield best

    step = iteration.step([repeating(a, a, dynamics.observation_count) for a in dynamics.actions], ZERO)
    is_close_enough = False
    extra_rounds = 0
    while True:
        lower, useful, after, delta, width = step
        if width <= best.upper.offset:
            best = Round(lower, RaisedEnvelope(lower.envelope, width))
            yield best
        if progress:
            progress(f"{len(lower.plans)} nodes, {len(useful)} vectors, bounds {approximate(width, 3)} apart")

        if delta <= iteration.noise:
            if optimum := iteration.fixed_point_near(after):
                yield optimum
            return
        if not is_close_enough:
            is_close_enough = best.upper.offset <= epsilon or (is_enough is not None and is_enough(best))
        if is_close_enough:
            if extra_rounds == _EXTRA_ROUNDS or len(useful) > _SMALL:
                return
            extra_rounds += 1

        # Even if the bounds are close enough, a good seed makes them far closer in one round.
        seeded = None if seed is None else iteration.seeded_step(seed, step)
        seed = None
        if seeded is not None:
            step = seeded
            continue

        # Thinning twice by this much leaves most of the backup's gain, so the rounds converge.
        loss = delta / iteration.effective_horizon / 8
        step = iteration.step(iteration.improved(lower, useful, after.thinned(loss, geometry)), loss)
