"""The value along a slice: the upper envelope, its breakpoints, and the dominated lines below it."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from itertools import groupby
from math import ceil
from typing import TYPE_CHECKING, NamedTuple

from exactpomdp.clock import checkpoint
from exactpomdp.geometry import Geometry
from exactpomdp.model.description import value_word
from exactpomdp.rational import Vector
from exactpomdp.render.palette import colour
from exactpomdp.solvers.exact import exhaustive, incremental
from exactpomdp.teach.pictures.canvas import SMALL_FONT_SIZE, Canvas, Picture, Solved, short, solution_title, text_width
from exactpomdp.teach.pictures.legend import Look, Tie, action_entries, add_legend, looks
from exactpomdp.teach.pictures.slices import Line, Piece, Slice, upper_envelope
from exactpomdp.values.solutions import FiniteSolution
from exactpomdp.values.vectors import VectorSet

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_LINES = 200
_MOST_DOTS = 40
_LABEL_GAP = 7  # points
_GREY = "#999999"
_DASHES = (0, (4, 3))


class _Candidates(NamedTuple):
    vectors: Sequence[Vector]
    are_all: bool = True


def _candidates(solution: Solved) -> _Candidates:
    """The trees one step above the previous stage; if those are too many to draw, each action's useful ones."""
    if solution.model.line is None:
        return _Candidates([])
    if isinstance(solution, FiniteSolution) and (not solution.horizon or not solution.is_pruned):
        return _Candidates(solution.vectors)
    if not solution.is_exact:
        return _Candidates([])
    dynamics = solution.model.dynamics
    previous = solution.following
    trees_per_action = len(previous) ** len(solution.model.observations)
    if trees_per_action <= MAX_LINES // 4:
        return _Candidates(exhaustive.backup(dynamics, previous, Geometry()))
    useful = []
    for action_set in incremental.action_sets(dynamics, previous, Geometry()):
        useful += action_set.vectors
    return _Candidates(VectorSet(tuple(useful), dynamics.growth * previous.denominator), are_all=False)


def _best_actions(solution: Solved, lines: Sequence[Line]) -> dict[Line, Tie]:
    """Several vectors can give the same line on a slice."""
    actions: dict[Line, set[int]] = {}
    for line, plans in zip(lines, solution.stage.plans):
        checkpoint()
        actions.setdefault(line, set()).update(plan.action for plan in plans)
    return {line: tuple(sorted(tied)) for line, tied in actions.items()}


def _spread(lines: Sequence[Line]) -> Sequence[Line]:
    """An even sample, since more would only blacken the picture."""
    step = max(1, ceil(len(lines) / MAX_LINES))
    return lines[::step]


def _view(pieces: Sequence[Piece], losers: Sequence[Line]) -> tuple[float, float]:
    """The lowest and highest value shown: the envelope, and about as much again below it."""
    heights = []
    for low, high, line in pieces:
        checkpoint()
        heights += [float(line.at(low)), float(line.at(high))]
    bottom, top = min(heights), max(heights)
    every_line = [piece.line for piece in pieces] + list(losers)
    lowest = min(map(min, every_line))
    reach = top - bottom or abs(top) or 1.0
    reach = max(reach, 1e-10 * abs(top))  # finer ticks would all read the same
    return max(float(lowest) - 0.05 * reach, bottom - 1.2 * reach), top + 0.1 * reach


def _draw_dominated(axes: Axes, losers: Sequence[Line]) -> int:
    """Returns how many can be seen. Those out of view are there for a user who changes the limits."""
    bottom, top = axes.get_ylim()
    in_view, out_of_view = [], []
    for line in losers:
        checkpoint()
        if max(line) > bottom and min(line) < top:
            in_view.append(line)
        else:
            out_of_view.append(line)
    seen = _spread(in_view)
    for line in [*seen, *_spread(out_of_view)]:
        axes.plot([0, 1], [float(line.start), float(line.end)], color=_GREY, linewidth=0.9, linestyle=_DASHES)
    return len(seen)


def _draw_extensions(axes: Axes, pieces: Sequence[Piece], look_of: dict[Line, Look]) -> int:
    """Each piece's whole line, faintly. Returns how many are drawn."""
    drawn = _spread([piece.line for piece in pieces])
    for line in drawn:
        axes.plot([0, 1], [float(line.start), float(line.end)], color=colour(look_of[line].hue, 0.55), linewidth=0.9)
    return len(drawn)


def _draw_pieces(axes: Axes, pieces: Sequence[Piece], look_of: dict[Line, Look]) -> None:
    for look, group in groupby(pieces, key=lambda piece: look_of[piece.line]):
        checkpoint()
        neighbours = list(group)
        axes.axvspan(
            float(neighbours[0].low),
            float(neighbours[-1].high),
            facecolor=colour(look.hue, 0.1),
            hatch=look.hatch,
            edgecolor=look.hatch_colour,
            linewidth=0,
            zorder=0,
        )
    for low, high, line in pieces:
        checkpoint()
        xs = [float(low), float(high)]
        ys = [float(line.at(low)), float(line.at(high))]
        axes.plot(xs, ys, color=colour(look_of[line].hue), linewidth=3.5, solid_capstyle="round", zorder=3)
    if len(pieces) <= _MOST_DOTS:
        for low, _, line in pieces[1:]:
            axes.plot(float(low), float(line.at(low)), "o", color="black", markersize=4, zorder=4)


def _label_breakpoints(axes: Axes, breakpoints: Sequence[Fraction], axes_width: float) -> int:
    """As many as fit side by side above the plot. Returns how many that is."""
    usable_width = 0.93 * axes_width  # a label that hangs over the end will narrow the axes
    labelled = []
    free_from = float("-inf")
    for x in breakpoints:
        checkpoint()
        centre = float(x) * usable_width
        if centre < free_from:
            continue
        half = text_width(short(x), SMALL_FONT_SIZE) / 2
        if centre - half >= free_from:
            labelled.append(x)
            free_from = centre + half + _LABEL_GAP
            axes.axvline(float(x), color="#777777", linewidth=0.7, linestyle=":", zorder=1)
    top = axes.secondary_xaxis("top")
    top.set_xticks([float(x) for x in labelled], [short(x) for x in labelled])
    top.tick_params(labelsize=SMALL_FONT_SIZE, pad=5)
    return len(labelled)


def _omissions(shown_of_total: dict[str, tuple[int, int]]) -> list[str]:
    """A sentence on what is left out, if anything is."""
    parts = []
    for what, (shown, total) in shown_of_total.items():
        if shown < total:
            parts.append(f"{shown:,} of {total:,} {what}")
    return [f"Shown: {', '.join(parts)}."] if parts else []


def draw_envelope(solution: Solved, cut: Slice, dominated: Sequence[Vector] | None) -> Picture:
    from matplotlib.lines import Line2D

    model = solution.model
    candidates = _candidates(solution) if dominated is None else _Candidates(dominated)
    lines = cut.lines(solution.vectors)
    pieces = upper_envelope(lines)
    losers = sorted(set(cut.lines(candidates.vectors)) - {piece.line for piece in pieces})
    best_actions = _best_actions(solution, lines)
    tie_looks = looks(best_actions[piece.line] for piece in pieces)
    look_of = {piece.line: tie_looks[best_actions[piece.line]] for piece in pieces}

    canvas = Canvas(solution_title(solution))
    axes = canvas.axes
    axes.set_ylim(_view(pieces, losers))
    canvas.label_axes(cut.label, "value (negated cost)" if model.has_costs else value_word(model))
    axes_width = canvas.axes_width()
    breakpoints = [piece.low for piece in pieces[1:]]
    grey_lines = _draw_dominated(axes, losers)
    extensions = _draw_extensions(axes, pieces, look_of)
    _draw_pieces(axes, pieces, look_of)
    labels = _label_breakpoints(axes, breakpoints, axes_width)

    notes = _omissions(
        {
            "dominated lines": (grey_lines, len(losers)),
            "lines beyond their pieces": (extensions, len(pieces)),
            "breakpoint labels": (labels, len(breakpoints)),
        }
    )
    if not candidates.are_all:
        notes.append("Trees that lose to others of the same action are left out.")
    if notes:
        canvas.note(" ".join(notes))
    entries = action_entries(model.actions, tie_looks)
    if grey_lines:
        entries.append((Line2D([], [], color=_GREY, linestyle=_DASHES), "dominated"))
    add_legend(canvas, entries)
    return Picture(canvas.figure)
