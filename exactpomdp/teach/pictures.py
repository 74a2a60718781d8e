"""Value functions as figures. Regions and breakpoints are exact; floats only place them on the page."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations
from operator import mul, sub
from pathlib import Path
from typing import Any

from exactpomdp.errors import InputError, MissingExtraError, expect
from exactpomdp.formats.files import FilePath, write_atomically
from exactpomdp.geometry import Geometry
from exactpomdp.geometry import line as hull
from exactpomdp.geometry.pruning import read_vectors
from exactpomdp.model.names import listing
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import IntVector, Vector, approximate, dot, normalised, text
from exactpomdp.solvers import exhaustive, incremental
from exactpomdp.solvers.backup import Dynamics
from exactpomdp.solvers.solution import FiniteSolution, InfiniteSolution
from exactpomdp.solvers.stage import Stage, gap
from exactpomdp.teach.markup import printable
from exactpomdp.teach.palette import colour
from exactpomdp.verification import intake
from exactpomdp.verification.outputs import Vectors
from exactpomdp.verification.reference import corners

Solved = FiniteSolution | InfiniteSolution
MAX_LINES = 200
_STYLE: Any = {
    "font.size": 13,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.hashsalt": "exactpomdp",
}
_TRIANGLE = ((0.0, 0.0), (1.0, 0.0), (0.5, 0.75**0.5))


@contextmanager
def _styled() -> Iterator[None]:
    try:
        import matplotlib
    except ImportError:
        raise MissingExtraError("plotting", "plot") from None
    try:
        with matplotlib.rc_context(_STYLE):
            yield
    except OverflowError:
        raise InputError("the values are too large to draw: scale the rewards down") from None


@dataclass(frozen=True)
class Picture:
    """`figure` is an ordinary Matplotlib figure, which may be restyled before saving."""

    figure: Any

    def render(self, format: str = "png", dpi: int = 200) -> bytes:
        if format not in ("png", "svg", "pdf"):
            raise InputError(f"a picture can be saved as .png, .svg or .pdf, not .{format}")
        buffer = io.BytesIO()
        with _styled():
            self.figure.savefig(buffer, format=format, dpi=dpi)
        return buffer.getvalue()

    def save(self, path: FilePath) -> None:
        write_atomically(path, self.render(Path(path).suffix.lower().lstrip(".")))

    def _repr_png_(self) -> bytes:
        return self.render(dpi=80)


def _plain(name: str) -> str:
    """Matplotlib would read the text between two dollar signs as a formula."""
    return printable(name).replace("$", r"\$")


def _axes(title: str, size: tuple[float, float] = (9, 5.4)) -> Any:
    from matplotlib.figure import Figure

    figure = Figure(figsize=size, layout="constrained")
    figure.suptitle(title, fontsize=15)
    return figure.subplots()


def _title(solution: Solved) -> str:
    horizon = "infinite horizon" if solution.horizon is None else f"horizon {solution.horizon}"
    what = "Optimal value" if solution.is_exact else f"Lower bound within {approximate(solution.slack, 2, 'ROUND_UP')}"
    return f"{what}, {horizon}: {len(solution.stage)} vector{'s' * (len(solution.stage) > 1)}"


def _legend(axes: Any, model: POMDP, actions: Sequence[tuple[int, ...]], extra: Sequence[tuple[Any, str]] = ()) -> None:
    from matplotlib.patches import Patch

    entries = [
        (
            Patch(facecolor=colour(tied[0], 0.6 if len(tied) == 1 else 0.25), **_tie(tied)),
            " or ".join(_plain(model.actions[a]) for a in tied),
        )
        for tied in sorted(set(actions) - {()})
    ] + list(extra)
    if entries:
        axes.figure.legend(
            *zip(*entries), loc="outside lower center", ncols=min(len(entries), 3 + (len(entries) == 4)), fontsize=12
        )


def _tie(actions: tuple[int, ...]) -> dict[str, Any]:
    """A region where actions tie is hatched in the second one's colour."""
    return (
        {"hatch": "//", "edgecolor": colour(actions[1], 0.8), "linewidth": 0} if len(actions) > 1 else {"linewidth": 0}
    )


class _Slice:
    """The segment from one belief to another, on which a vector is a line."""

    def __init__(self, model: POMDP, between: Sequence[Any] | None) -> None:
        if between is None:
            between = corners(2)[::-1]
            self.label = f"Pr({_plain(model.states[0])})"
        elif len(between) != 2:
            raise InputError("a slice needs two beliefs")
        else:
            start, end = (_place(model, model.numeric_belief(b)) for b in between)
            self.label = f"from {start}{' ' if len(start + end) < 50 else chr(10)}to {end}"
        self.start, self.end = map(model.numeric_belief, between)

    def line(self, vector: Vector) -> Vector:
        return dot(self.end, vector), dot(self.start, vector)

    def stage(self, vectors: Sequence[Vector]) -> Stage:
        return Stage.of(map(self.line, vectors), Geometry())


def _height(line: Vector, x: Fraction) -> Fraction:
    return x * line[0] + (1 - x) * line[1]


def _candidates(solution: Solved) -> Sequence[Vector]:
    """The trees one step above the previous stage; if those are too many to draw, each action's useful ones."""
    if isinstance(solution, FiniteSolution) and (not solution.horizon or solution.method == "exhaustive"):
        return solution.vectors
    if not solution.is_exact:
        return []
    model, dynamics = solution.model, Dynamics(solution.model)
    previous = solution.stages[-2] if isinstance(solution, FiniteSolution) else solution.stage
    if len(previous) ** len(model.observations) <= MAX_LINES // 4:
        return exhaustive.backup(dynamics, previous, Geometry())
    vectors = [v for found in incremental.action_sets(dynamics, previous, Geometry()) for v in found.vectors]
    return Stage(tuple(vectors), dynamics.scale * previous.denominator, ())


def _short(x: Fraction) -> str:
    return text(x) if len(text(x)) <= 9 else "\N{ALMOST EQUAL TO}" + approximate(x, 3)


def _place(model: POMDP, belief: Vector) -> str:
    support = [(name, p) for name, p in zip(model.states, belief) if p]
    if len(support) == 1:
        return f"state {_plain(support[0][0])}"
    return "(" + _plain(listing([f"{name}: {_short(p)}" for name, p in support], 5)) + ")"


def _spread(items: Sequence[Any]) -> Sequence[Any]:
    return items[:: len(items) // MAX_LINES + 1]


def _envelope(solution: Solved, cut: _Slice, dominated: Sequence[Vector]) -> Any:
    from matplotlib.lines import Line2D

    axes, stage = _axes(_title(solution)), cut.stage(solution.vectors)
    owners: dict[Vector, set[int]] = {}
    for vector, plans in zip(solution.vectors, solution.stage.plans):
        owners.setdefault(cut.line(vector), set()).update(plan.action for plan in plans)
    pieces = [(low, high, stage[i], tuple(sorted(owners[stage[i]]))) for low, high, i in stage.pieces()]
    losers = sorted({cut.line(vector) for vector in dominated} - set(stage))
    for end, start in _spread(losers):
        axes.plot([0, 1], [float(start), float(end)], color="#999999", linewidth=0.9, linestyle=(0, (4, 3)))
    for _, _, (end, start), tied in _spread(pieces):
        axes.plot([0, 1], [float(start), float(end)], color=colour(tied[0] if tied else 6, 0.55), linewidth=0.9)
    heights = []
    for low, high, line, tied in pieces:
        xs, ys = [float(low), float(high)], [float(_height(line, x)) for x in (low, high)]
        hue = tied[0] if tied else 6
        axes.axvspan(*xs, facecolor=colour(hue, 0.1), zorder=0, **_tie(tied))
        axes.plot(xs, ys, color=colour(hue), linewidth=3.5, solid_capstyle="round", zorder=3)
        heights += ys
    ticks: list[Fraction] = []
    for low, _, line, _ in pieces[1:]:
        if not ticks or low - ticks[-1] > (len(_short(low)) + len(_short(ticks[-1])) + 3) / 170:
            ticks.append(low)
            axes.axvline(float(low), color="#777777", linewidth=0.7, linestyle=":", zorder=1)
        if len(pieces) <= 40:
            axes.plot(float(low), float(_height(line, low)), "o", color="black", markersize=4, zorder=4)
    top = axes.secondary_xaxis("top")
    top.set_xticks(list(map(float, ticks)), list(map(_short, ticks)), fontsize=11)
    reach = max(heights) - min(heights) or abs(heights[0]) or 1.0
    lowest = min(float(min(line)) for line in [*losers, *stage])
    axes.set(xlim=(0, 1), ylim=(max(lowest - 0.05 * reach, min(heights) - 1.2 * reach), max(heights) + 0.1 * reach))
    axes.set(xlabel=cut.label, ylabel="value (negated cost)" if solution.model.values == "cost" else "value")
    grey = [(Line2D([], [], color="#999999", linestyle=(0, (4, 3))), "dominated")] if losers else []
    _legend(axes, solution.model, [tied for *_, tied in pieces], grey)
    return axes


def region(vector: IntVector, rivals: Sequence[IntVector]) -> list[Vector]:
    """For three states: the corners, in order, of the polygon on which a vector is best."""
    polygon: list[IntVector] = [(1, 0, 0), (0, 1, 0), (0, 0, 1)]
    edges: list[IntVector] = [(0, 0, 1), (1, 0, 0), (0, 1, 0)]  # edges[k] leaves corner k
    for rival in rivals:
        lead = tuple(map(sub, vector, rival))
        sides = [sum(map(mul, lead, corner)) for corner in polygon]
        clipped = []
        for corner, edge, here, there in zip(polygon, edges, sides, sides[1:] + sides[:1]):
            if here >= 0:
                clipped.append((corner, lead if here == 0 > there else edge))
            if here * there < 0:
                # Meeting the two lines afresh keeps the integers from growing with each cut.
                meet = [abs(edge[i - 2] * lead[i - 1] - edge[i - 1] * lead[i - 2]) for i in range(3)]
                clipped.append((tuple(meet), lead if here > 0 else edge))
        polygon, edges = [corner for corner, _ in clipped], [edge for _, edge in clipped]
    return list(map(normalised, polygon))


def _triangle(solution: Solved) -> Any:
    from matplotlib.patches import Polygon

    axes, stage = _axes(_title(solution), (7.5, 7)), solution.stage
    useful = Geometry().prune(stage.numerators)
    rivals, actions = [stage.numerators[i] for i in useful], []
    for i in useful:
        tied = tuple(plan.action for plan in stage.plans[i])
        actions.append(tied)
        points = [
            [sum(map(mul, map(float, b), axis)) for axis in zip(*_TRIANGLE)]
            for b in region(stage.numerators[i], rivals)
        ]
        axes.add_patch(
            Polygon(points, facecolor=colour(tied[0] if tied else 6, 0.6 if len(tied) < 2 else 0.25), **_tie(tied))
        )
        axes.add_patch(Polygon(points, fill=False, edgecolor="white", linewidth=1.2 if len(useful) < 60 else 0.4))
    axes.add_patch(Polygon(_TRIANGLE, fill=False, edgecolor="#333333", linewidth=1.4))
    for name, (x, y) in zip(solution.model.states, _TRIANGLE):
        axes.text(x, y + (0.02 if y else -0.025), _plain(name), ha="center", va="bottom" if y else "top")
    axes.set(xlim=(-0.12, 1.12), ylim=(-0.09, 0.94), aspect="equal")
    axes.set_axis_off()
    _legend(axes, solution.model, actions)
    return axes


def _busiest_edge(solution: Solved) -> list[Vector]:
    """By default a slice runs along the edge of the simplex that has the most pieces."""
    size, rows = len(solution.model.states), solution.stage.numerators
    pairs = list(combinations(range(min(size, 40)), 2)) or [(0, 0)]
    best = max(pairs, key=lambda pair: len(hull.prune([(row[pair[0]], row[pair[1]]) for row in rows])))
    return [solution.model.belief({s: 1}) for s in best]


def plot(solution: Solved, *, between: Sequence[Any] | None = None, dominated: Any = None) -> Picture:
    """The envelope for two states, the regions for three, and otherwise a slice `between` two beliefs.

    `dominated` gives the grey lines; by default they are what the last backup dropped.
    """
    expect(solution, Solved, "a POMDP's solution")
    size = len(solution.model.states)
    with _styled():
        if size == 3 and between is None:
            return Picture(_triangle(solution).figure)
        cut = _Slice(solution.model, _busiest_edge(solution) if between is None and size != 2 else between)
        if dominated is None:
            losers = _candidates(solution) if size == 2 else []
        else:
            losers = read_vectors(dominated, size) if len(dominated) else []
        return Picture(_envelope(solution, cut, losers).figure)


def plot_error(solution: Solved, output: Any, *, between: Sequence[Any] | None = None) -> Picture:
    """A numerical solver's vectors (or file) minus the solution. The default slice passes the worst belief."""
    expect(solution, Solved, "a POMDP's solution")
    model, given = solution.model, intake.take(solution.model, output, horizon=solution.horizon)
    if not isinstance(given, Vectors):
        raise InputError("the error can be drawn only for vectors")
    if between is None and len(model.states) != 2:
        gaps = gap(solution.stage, given.stage, Geometry()), gap(given.stage, solution.stage, Geometry())
        worst = max(gaps)[1]
        # From a corner, through the worst belief, to the opposite face; on its own face if it lies on one.
        s = min(range(len(worst)), key=lambda s: (worst[s] == 1, abs(2 * worst[s] - 1)))
        rest = [p * (t != s) / (1 - worst[s]) for t, p in enumerate(worst)] if worst[s] < 1 else worst
        between = [corners(len(worst))[s], rest]
    cut = _Slice(model, between)
    ours, theirs = cut.stage(solution.vectors), cut.stage(given.vectors)
    xs = sorted({end for stage in (ours, theirs) for piece in stage.pieces() for end in piece[:2]})
    errors = [theirs.value((x, 1 - x)) - ours.value((x, 1 - x)) for x in xs]
    peak, place = max(zip(errors, xs), key=lambda pair: abs(pair[0]))
    with _styled():
        axes = _axes(f"The output's error: {len(given.stage)} vectors against {len(solution.stage)}")
        points = list(map(float, xs)), list(map(float, errors))
        axes.axhline(0, color="#333333", linewidth=0.8)
        axes.fill_between(*points, color=colour(1, 0.2))
        axes.plot(*points, color=colour(1), linewidth=2)
        axes.plot(float(place), float(peak), "o", color="black", markersize=5, clip_on=False, zorder=4)
        axes.set_title(f"largest: {approximate(peak, 4)} at {_short(place)}", fontsize=12)
        against = "exact value" if solution.is_exact else "lower bound"
        axes.set(xlim=(0, 1), xlabel=cut.label, ylabel=f"output minus {against}")
        return Picture(axes.figure)
