"""Proved arrays as the whole numbers of a certificate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from exactpomdp.clock import checkpoint, timely
from exactpomdp.geometry.filter.compiling import Floats
from exactpomdp.solvers.point_based.layout import FloatProblem, Root
from exactpomdp.solvers.point_based.outward import Corners
from exactpomdp.solvers.point_based.proved import WEIGHT_BITS, ProvedPoints, ProvedPolicy
from exactpomdp.values.proofs import Level, Mixture, Node, Point, PointProof, PolicyProof


def _numerators(problem: FloatProblem, values: Floats, bits: int = 0) -> list[int]:
    """Over the denominator of the grid's unit, and multiplied by 2^bits."""
    factor = problem.grid_unit.numerator << bits
    return [x * factor for x in problem.whole(values)]


@dataclass(frozen=True)
class _Nodes:
    proved: ProvedPolicy

    def __iter__(self) -> Iterator[Node]:
        problem, graph, nodes = self.proved.problem, self.proved.graph, self.proved.nodes
        links, values = np.split(graph.links, nodes.first_link[1:]), np.split(graph.values, nodes.first_value[1:])
        for n, group in enumerate(timely(graph.group.tolist())):
            vector = _numerators(problem, values[n])
            yield Node(
                group % len(problem.regions), int(graph.action[n]), links[n].tolist(), vector, bool(graph.is_stated[n])
            )


def policy_proof(proved: ProvedPolicy, corners: Corners, roots: Sequence[Root], first: Sequence[int]) -> PolicyProof:
    problem = proved.problem
    value = sum((proved.height(n, root).value for root, n in zip(roots, first)), Fraction(0))
    floor = _numerators(problem, corners.floor[-1])
    return PolicyProof(value, problem.grid_unit.denominator, problem.regions, _Nodes(proved), first, floor)


@dataclass(frozen=True)
class _Points:
    """A weight is a whole number here, 2^WEIGHT_BITS times the float. So q is that much larger, and shares are not."""

    proved: ProvedPoints

    def __iter__(self) -> Iterator[Point]:
        problem, points = self.proved.problem, self.proved.points
        named, shares = points.shares.index, np.ldexp(points.shares.weight, points.share_bits).astype(np.int64)

        def mixtures(e: int) -> list[Mixture]:
            found = []
            for first, length in dict.fromkeys(zip(points.first_share[e].tolist(), points.share_count[e].tolist())):
                if length > 0:
                    found.append(
                        Mixture(named[first : first + length].tolist(), shares[first : first + length].tolist())
                    )
            return found

        observations, first_branch = problem.layout.observation.tolist(), problem.layout.first_branch.tolist()
        e = len(points.group)
        for j, group in enumerate(timely(points.group.tolist())):
            level, region = divmod(group, len(problem.regions))
            backups: list[dict[int, list[Mixture]] | None] = [None] * problem.action_count
            for a in np.flatnonzero(points.is_backed_up[j]).tolist():
                position = region * problem.action_count + a
                possible = [] if level == 1 else observations[first_branch[position] : first_branch[position + 1]]
                backups[a] = {o: found for k, o in enumerate(possible) if (found := mixtures(e + k))}
                e += len(possible)
            weights = self.proved.weights(j)
            states, q = (
                [problem.regions[region][place] for place in weights],
                _numerators(problem, points.q[j], WEIGHT_BITS),
            )
            yield Point(level, states, list(weights.values()), q, mixtures(j), backups)


@dataclass(frozen=True)
class _Levels:
    proved: ProvedPoints

    def __iter__(self) -> Iterator[Level]:
        problem, corners = self.proved.problem, self.proved.corners
        for level in range(problem.layout.step, problem.level_count):
            checkpoint()
            ceilings = [_numerators(problem, column) for column in corners.ceiling[level].T]
            yield Level(_numerators(problem, corners.floor[level]), ceilings)


def point_proof(proved: ProvedPoints, roots: Sequence[Root], first: Sequence[int]) -> PointProof:
    value = sum((max(proved.q_bounds(j, root)) for root, j in zip(roots, first)), Fraction(0))
    mixtures = [[Mixture([j], [proved.share(root)])] for root, j in zip(roots, first)]
    unit, share_unit = proved.problem.grid_unit.denominator, 2**proved.points.share_bits
    return PointProof(value, unit, share_unit, _Levels(proved), _Points(proved), mixtures, 2**WEIGHT_BITS)
