"""Fitting a suspect in two steps: first the values, and then the actions that they are labelled with."""

from collections.abc import Iterator, Sequence
from itertools import islice, permutations

from exactpomdp.errors import LimitError
from exactpomdp.rational import ZERO
from exactpomdp.verification.causes.hunt import Fit, Hunt, Suspect, unlabelled
from exactpomdp.verification.outputs.base import Output
from exactpomdp.verification.outputs.vectors import Vectors
from exactpomdp.verification.reference import Reference
from exactpomdp.verification.report import Cause

MAX_ORDERS = 720


def fit_of(hunt: Hunt, suspect: Suspect) -> Fit | None:
    """The suspect's own cause if the values fit it, and `wrong-action` too if the labels then do not."""
    causes = [] if suspect.cause is None else [suspect.cause]
    output = suspect.output
    if suspect.cause is None and output.is_policy:
        # A policy has no values, so it is all labels. With another fault too, some order would fit by chance.
        message = _reordering(hunt, hunt.reference, output)
        return None if message is None else Fit((Cause("wrong-action", message),), ZERO)

    reference = hunt.solved_if_it_may_fit(suspect)
    values = unlabelled(output)
    misfit = None if reference is None else hunt.misfit(reference, values)
    if reference is None or misfit is None:
        return None
    if output is hunt.output and not _fits_when_asked_again(hunt, reference):
        return None
    if values is not output and output.checks_actions(reference, hunt.claimed_terms):
        verdict = output.verdict(reference, hunt.terms)
        if verdict == "undecided":
            hunt.is_complete = False
            return None
        if verdict == "fail":
            if causes and not hunt.has_wrong_values:  # the mistake would explain nothing
                return None
            message = _what_is_wrong(hunt, reference, output)
            if message is None:
                return None
            causes.append(wrong_action(message, is_second=bool(causes)))
    return Fit(tuple(causes), misfit) if causes else None


def _fits_when_asked_again(hunt: Hunt, reference: Reference) -> bool:
    """Many problems agree with a policy at a few beliefs. Only the right one also changes action just where it does."""
    if hunt.ask is None:
        return True
    try:
        choices = hunt.ask(reference)
    except LimitError:
        raise
    except Exception:  # the function is the user's, and the verdict on it must not be lost
        return False
    return hunt.fits(reference, choices)


def wrong_action(message: str, is_second: bool) -> Cause:
    return Cause("wrong-action", f"also, {message}" if is_second else f"the values are right, but {message}")


def _what_is_wrong(hunt: Hunt, reference: Reference, output: Output) -> str | None:
    if not isinstance(output, Vectors):
        return _reordering(hunt, reference, output)
    names = hunt.problem.model.actions
    lowered = output.with_actions([len(names), *range(len(names))])
    if lowered is not None and hunt.fits(reference, lowered):
        return "the actions count from 1"
    return describe_labels(names, [a for sheet in output.sheets for a in sheet.actions or ()])


def describe_labels(names: Sequence[str], labels: Sequence[int]) -> str:
    """For labels that are known to be wrong."""
    if len(labels) > 1 and len(set(labels)) == 1 and labels[0] < len(names):
        return f"every vector is labelled {names[labels[0]]}"
    return "some vectors have the wrong action"


def _other_orders(count: int) -> Iterator[tuple[int, ...]]:
    return islice(permutations(range(count)), 1, MAX_ORDERS)


def _reordering(hunt: Hunt, reference: Reference, output: Output) -> str | None:
    names = hunt.problem.model.actions
    for order in _other_orders(len(names)):
        relabelled = output.with_actions(order)
        if relabelled is None:
            return None
        if hunt.fits(reference, relabelled):
            return "the output lists the actions as " + ", ".join(names[a] for a in order)
    return None
