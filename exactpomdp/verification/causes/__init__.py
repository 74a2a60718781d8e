"""Likely causes of a failure. The problem is solved again with each known mistake built in, and a mistake is
named only if that reproduces the output.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from exactpomdp import clock
from exactpomdp.errors import LimitError
from exactpomdp.verification.causes import layout, missing, steps
from exactpomdp.verification.causes.altered import alterations
from exactpomdp.verification.causes.hunt import Hunt
from exactpomdp.verification.outputs.base import Output
from exactpomdp.verification.reference import Reference
from exactpomdp.verification.report import Cause, Report
from exactpomdp.verification.terms import Terms


def _suspects(hunt: Hunt) -> Iterator[tuple[str, Callable[[Hunt], str | None]]]:
    """Each kind of fault, and a test that gives its message. Cheap tests come first, in case time runs out."""
    yield "wrong-action", layout.wrong_action
    yield "missing-vectors", missing.missing_vectors
    yield "cost-sign", layout.flipped_sign
    yield "state-order", layout.state_order
    yield "discount", steps.compounded_discount
    for kind, message, dynamics in alterations(hunt.problem.model):
        yield kind, partial(Hunt.if_altered_problem_fits, dynamics=dynamics, message=message)
    yield "horizon", steps.wrong_horizon
    yield "discount", steps.other_discount
    yield "horizon", steps.run_to_convergence


def diagnose(report: Report, output: Output, reference: Reference, terms: Terms) -> Report:
    """The report with the causes that could be found in the time that is left."""
    hunt = Hunt(output, reference, terms)
    found: dict[str, str] = {}
    has_tried_all = False
    with suppress(LimitError):
        for kind, test in _suspects(hunt):
            clock.checkpoint()
            if kind in found:
                continue
            try:
                with clock.time_limit(clock.remaining() / 3):
                    message = test(hunt)
            except LimitError:
                hunt.is_complete = False
                continue
            if message is not None:
                found[kind] = message
        has_tried_all = True
    notes = report.notes
    if not (has_tried_all and hunt.is_complete):
        notes += ("Not every likely cause could be tested in the time allowed.",)
    causes = tuple(Cause(kind, message) for kind, message in found.items())
    return replace(report, causes=causes, missing_vectors=hunt.missing_vectors, notes=notes)
