"""The terms of the mid-sized cases. They are judged at the start belief, where their optimum is closely bounded."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from exactpomdp.model.pomdp import POMDP
from exactpomdp.policy.graph import PlanGraph
from exactpomdp.verification.options import START
from exactpomdp.verification.reading import is_vectors_by_action
from exactpomdp.verification.terms import SARSOP_GAP


def _is_graph(output: Any) -> bool:
    if isinstance(output, str | os.PathLike):
        return Path(output).suffix.lower().startswith(".pg")
    return isinstance(output, PlanGraph)


def _is_answers(model: POMDP, output: Any) -> bool:
    return callable(output) or (isinstance(output, Mapping) and not is_vectors_by_action(model, output))


def options_at_start(model: POMDP, output: Any, options: dict[str, Any]) -> dict[str, Any]:
    """The options of `verify` for this output. The user's own come first."""
    given = {name: value for name, value in options.items() if value is not None}
    is_vectors = not ("beliefs" in given or _is_answers(model, output) or _is_graph(output))
    usual: dict[str, Any] = {}
    if is_vectors:
        usual["scope"] = START
    elif callable(output):
        usual["beliefs"] = [model.start]
    # As for SARSOP's files in `verify`, a claim replaces the usual gap. A gap alone implies a lower bound.
    if "claim" not in given:
        # Only vectors take a gap, so any other output has the same allowance as its tolerance.
        usual["gap" if is_vectors else "tolerance"] = SARSOP_GAP
    return options | usual | given
