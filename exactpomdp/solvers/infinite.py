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
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from fractions import Fraction
from operator import le

from exactpomdp import clock
from exactpomdp.errors import TimeLimitError
from exactpomdp.geometry import Geometry
from exactpomdp.geometry.pruning import thin
from exactpomdp.model import linear
from exactpomdp.model.graph import Node, PlanGraph, equations, reachable, renumbered
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import ZERO, IntVector, approximate, mass, rounded
from exactpomdp.solvers import incremental
from exactpomdp.solvers.backup import Dynamics
from exactpomdp.solvers.folding import fold
from exactpomdp.solvers.solution import InfiniteSolution, Interrupted
from exactpomdp.solvers.stage import Plan, Stage, gap

# Once the bounds are close enough, a small graph gets a few more rounds to prove itself optimal.
_EXTRA_ROUNDS = 12
_SMALL = 48
_GUARD_DIGITS = 12


class _Iteration:
    """Node vectors are integers over `grid`, a power of ten far finer than epsilon."""

    def __init__(self, model: POMDP, epsilon: Fraction, geometry: Geometry) -> None:
        model.require_contraction()
        self.model, self.geometry = model, geometry
        self.patience = 1 / (1 - model.contraction)
        self.reach = model.largest_reward * self.patience or Fraction(1)
        finest = min(epsilon, self.reach / 10**12) / self.patience**3
        self.grid: int = 10 ** max(0, _GUARD_DIGITS - rounded(finest, 1).adjusted())
        self.digits = rounded(self.reach * self.grid * self.patience, 1).adjusted() + 5
        self.noise = 1000 * self.patience**2 / self.grid

    def trivial(self) -> InfiniteSolution:
        """Bounds that take no work: no policy is worth less than -reach, and one backup gains only so much."""
        model = self.model
        with clock.grace(math.inf):
            pairs = (pair for table in zip(model.r, model.flow) for pair in zip(*table))
            gain = max(r + self.reach * (1 - model.discount * mass(row)) for r, row in pairs)
            node = Node(0, (0,) * len(model.observations))
            return self.bounded([node], [(-self.reach,) * len(model.states)], [0], gain * self.patience)

    def bounded(
        self,
        nodes: Sequence[Node],
        vectors: Sequence[Sequence[Fraction]],
        useful: Sequence[int],
        width: Fraction,
    ) -> InfiniteSolution:
        envelope = Stage.of(vectors[n] for n in useful)
        plans = tuple((Plan(nodes[n].action, ()),) for n in useful)
        envelope = Stage(envelope.numerators, envelope.denominator, plans)
        graph = PlanGraph(self.model, nodes)
        return InfiniteSolution(self.model, "stopped", graph, tuple(map(tuple, vectors)), envelope, width)

    def evaluate(self, nodes: Sequence[Node]) -> list[IntVector]:
        """Vectors on the grid that meet the invariant: a decimal solution, lowered by its exact defect."""
        size = len(self.model.states)
        with localcontext(Context(prec=self.digits, Emax=MAX_EMAX, Emin=MIN_EMIN)):
            system = equations(self.model, nodes, lambda x: Decimal(x.numerator) / x.denominator)
            x = [int(value * self.grid) for value in linear.solve(*system)]
        defect = max(
            value - constant * self.grid - sum(m * x[j] for j, m in row.items())
            for value, constant, row in zip(x, *equations(self.model, nodes))
        )
        # Lowering every entry by k lowers each right-hand side by at most c k.
        shift = math.ceil(max(defect, ZERO) * self.patience)
        return [tuple(value - shift for value in x[i : i + size]) for i in range(0, len(x), size)]

    def improve(
        self,
        dynamics: Dynamics,
        nodes: list[Node],
        vectors: list[IntVector],
        useful: list[int],
        after: Stage,
        slack: Fraction,
    ) -> list[Node]:
        """The old graph, plus a node for each vector that matters in `after`, plus their folding."""
        better = after.thinned(slack, self.geometry)
        fresh = [Node(a, tuple(useful[j] for j in successors)) for (a, successors), *_ in better.plans]
        worth = [tuple(x * self.grid // better.denominator for x in vector) for vector in better.numerators]
        # Hansen's step: edges into a node that a new one beats in every state go to the new one.
        target = []
        for n, old in enumerate(vectors):
            clock.checkpoint()
            target.append(next((len(nodes) + k for k, new in enumerate(worth) if all(map(le, old, new))), n))
        graph = [Node(a, tuple(target[m or 0] for m in successors)) for a, successors in [*nodes, *fresh]]
        offset = len(graph)
        folded = fold(dynamics, better, self.geometry)
        graph += [Node(a, tuple(offset + (m or 0) for m in successors)) for a, successors in folded]
        return renumbered(graph, reachable(graph, [*range(offset, len(graph)), *range(len(nodes), offset)]))

    def prove(self, dynamics: Dynamics, after: Stage) -> InfiniteSolution | None:
        """Try for an exact fixed point near a stage."""
        near = after.thinned(self.noise, self.geometry)
        guess = Stage.of(PlanGraph(self.model, fold(dynamics, near, self.geometry)).vectors, self.geometry)
        again = incremental.backup(dynamics, guess, self.geometry)
        if again != guess:
            return None
        graph = PlanGraph(self.model, [plans[0] for plans in again.plans])
        return InfiniteSolution(self.model, "optimal", graph, again.vectors, again, ZERO)


def solve(
    model: POMDP,
    epsilon: Fraction,
    geometry: Geometry,
    *,
    backup: Callable[[Dynamics, Stage, Geometry], Stage] = incremental.backup,
    progress: Callable[[str], None] | None = None,
    settles: Callable[[InfiniteSolution], bool] | None = None,
) -> InfiniteSolution:
    """Run until the bounds are within `epsilon`, or until `settles` is content with them."""
    run = _Iteration(model, epsilon, geometry)
    best = run.trivial()

    def result() -> InfiniteSolution:
        return replace(best, status="bounded" if best.width <= epsilon else "stopped")

    try:
        dynamics = Dynamics(model)
        nodes = [Node(a, (a,) * len(model.observations)) for a in range(len(model.actions))]
        slack, extra = ZERO, 0
        while True:
            vectors = run.evaluate(nodes)
            kept = reachable(nodes, thin(vectors, int(slack * run.grid), geometry))
            nodes, vectors = renumbered(nodes, kept), [vectors[n] for n in kept]
            useful = geometry.prune(vectors)
            lower = Stage(tuple(vectors[n] for n in useful), run.grid, ())
            after = backup(dynamics, lower, geometry)
            delta = max(gap(after, lower, geometry)[0], ZERO)
            width = Fraction(rounded(delta * run.patience, 3, "ROUND_UP"))
            if width <= best.width:
                exact = [[Fraction(x, run.grid) for x in vector] for vector in vectors]
                best = run.bounded(nodes, exact, useful, width)
            if progress:
                progress(f"{len(nodes)} nodes, {len(useful)} vectors, bounds {approximate(width, 3)} apart")
            if delta <= run.noise:
                return run.prove(dynamics, after) or result()
            extra += bool(extra or best.width <= epsilon or (settles and settles(best)))
            if extra and (extra > _EXTRA_ROUNDS or len(useful) > _SMALL):
                return result()
            # Thinning twice by this much leaves most of the backup's gain, so the rounds converge.
            slack = delta / run.patience / 8
            nodes = run.improve(dynamics, nodes, vectors, useful, after, slack)
    except TimeLimitError:
        return result()
    except KeyboardInterrupt:
        raise Interrupted(result()) from None
