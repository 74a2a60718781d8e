"""The discounted infinite horizon, by policy iteration on plan graphs (after Hansen, 1998).

The state is a graph with a vector v_n for each node, and the invariant

    v_n <= r(., a_n) + sum over o of g[a_n, o, v_{n_o}]        in every state.

So the graph is worth at least the envelope L of those vectors. One exact backup then gives
delta = max (HL - L), and with the contraction factor c,

    L <= V* <= L + delta / (1 - c)        at every belief.

Each round adds the backup's vectors as new nodes, adds their folding as a second graph, evaluates,
and drops what is not needed. Rounding and thinning only choose the next graph: the invariant is
restored exactly, and delta is exact. The status is "optimal" only if a backup returns its own input.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from fractions import Fraction
from operator import le
from typing import NamedTuple

from exactpomdp import clock
from exactpomdp.geometry import Geometry
from exactpomdp.geometry.pruning import thin
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.model.objective import Discounted
from exactpomdp.policy import evaluation
from exactpomdp.policy.plan import Plan, reachable, renumbered, repeating
from exactpomdp.rational import ONE, ZERO, IntVector, approximate, rounded
from exactpomdp.solvers.exact import incremental
from exactpomdp.solvers.exact.backup import Backup
from exactpomdp.values.bounds import LowerBound, RaisedEnvelope
from exactpomdp.values.folding import fold
from exactpomdp.values.stage import Stage
from exactpomdp.values.vectors import VectorSet, largest_gap

# Once the bounds are close enough, a small graph gets a few more rounds to prove itself optimal.
_EXTRA_ROUNDS = 12
_SMALL = 48
_GUARD_DIGITS = 12


class Round(NamedTuple):
    """The best bounds so far."""

    lower: LowerBound
    upper: RaisedEnvelope
    is_optimal: bool = False


class _Iteration:
    """Node vectors are integers over `grid`, a power of ten far finer than epsilon."""

    def __init__(self, dynamics: Dynamics, epsilon: Fraction, geometry: Geometry) -> None:
        self.dynamics = dynamics
        self.geometry = geometry
        self.effective_horizon = 1 / (1 - dynamics.contraction)
        self.largest_value = (dynamics.largest_reward * self.effective_horizon) or ONE
        # An error on the grid grows by the effective horizon three times: in evaluation, in the shift, and in the
        # width. These sizes affect only how soon the rounds end.
        finest = min(epsilon, self.largest_value / 10**12) / self.effective_horizon**3
        self.grid: int = 10 ** max(0, _GUARD_DIGITS - rounded(finest, 1).adjusted())
        self.digits = rounded(self.largest_value * self.grid * self.effective_horizon, 1).adjusted() + 5
        # A gain this small may be the grid's rounding alone, so it is time to try for the exact fixed point.
        self.noise = 1000 * self.effective_horizon**2 / self.grid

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

    def evaluate(self, plans: Sequence[Plan]) -> list[IntVector]:
        """Vectors on the grid that meet the invariant: a decimal solution, lowered by its exact defect."""
        dynamics, size = self.dynamics, self.dynamics.state_count
        with localcontext(Context(prec=self.digits, Emax=MAX_EMAX, Emin=MIN_EMIN)):
            system = evaluation.equations(dynamics, plans, lambda top, bottom: Decimal(top) / bottom)
            entries = [int(x * self.grid) for x in system.solve()]
        vectors = [tuple(entries[i : i + size]) for i in range(0, len(entries), size)]
        defect = 0
        for vector, earned in zip(vectors, evaluation.step(dynamics, plans, vectors, self.grid)):
            defect = max(defect, *(x * dynamics.growth - y for x, y in zip(vector, earned)))
        # Lowering every entry by k lowers each right-hand side by at most c k.
        shift = math.ceil(Fraction(defect, dynamics.growth) * self.effective_horizon)
        return [tuple([x - shift for x in vector]) for vector in vectors]

    def trimmed(self, plans: Sequence[Plan], loss: Fraction) -> tuple[LowerBound, list[int]]:
        """The graph less what adds at most `loss` to its envelope, and the nodes of that envelope."""
        vectors = self.evaluate(plans)
        kept = reachable(plans, thin(vectors, int(loss * self.grid), self.geometry))
        node_vectors = VectorSet(tuple([vectors[n] for n in kept]), self.grid)
        useful = self.geometry.prune(node_vectors.numerators)
        return LowerBound.of(renumbered(plans, kept), node_vectors, useful), useful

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
) -> Iterator[Round]:
    """Ever closer bounds, until they are within `epsilon` or `is_enough` is content with them."""
    iteration = _Iteration(dynamics, epsilon, geometry)
    best = iteration.first_round()
    yield best

    plans = [repeating(a, a, dynamics.observation_count) for a in dynamics.actions]
    loss = ZERO
    is_close_enough = False
    extra_rounds = 0
    while True:
        lower, useful = iteration.trimmed(plans, loss)
        after = backup(dynamics, lower.envelope, geometry)
        delta = max(largest_gap(after, lower.envelope, geometry).amount, ZERO)
        width = Fraction(rounded(delta * iteration.effective_horizon, 3, "ROUND_UP"))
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

        # Thinning twice by this much leaves most of the backup's gain, so the rounds converge.
        loss = delta / iteration.effective_horizon / 8
        plans = iteration.improved(lower, useful, after.thinned(loss, geometry))
