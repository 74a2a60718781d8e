"""Turns answers at beliefs into an `Output`, asking a function for them if need be."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import partial
from math import inf
from typing import Any, TypeVar

from exactpomdp import clock
from exactpomdp.errors import InputError
from exactpomdp.model.belief import Belief
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import INFINITY, ONE, as_row, clip, is_float, is_sequence, literal
from exactpomdp.verification.options import Options
from exactpomdp.verification.outputs.answers import Actions, QValue, QValues, Values
from exactpomdp.verification.outputs.base import Output
from exactpomdp.verification.reference import Problem

Answer = TypeVar("Answer")
_PROBABILITY_TOLERANCE = Fraction(1, 10**6)


def ask(problem: Problem, function: Callable[[Any], Any], beliefs: Sequence[Belief], options: Options) -> Output:
    """The function's answers at as many of the beliefs as there is time for. It is never cut short within a call."""
    import numpy as np

    answers = []
    for belief in beliefs:
        probabilities = np.zeros(len(problem.model.states))
        probabilities[list(belief.states)] = [weight / belief.scale for weight in belief.weights]
        answers.append(function(probabilities))
        if clock.remaining() == 0:
            break
    return read_answers(problem, beliefs[: len(answers)], answers, options, is_whole=len(answers) == len(beliefs))


def read_answers(
    problem: Problem, beliefs: Sequence[Belief], answers: Sequence[Any], options: Options, is_whole: bool = True
) -> Output:
    """`options.returns` says whether they are values, Q-values or actions. Without it, their form must tell."""
    model = problem.model
    if not answers or len(beliefs) != len(answers):
        raise InputError(f"there are {len(beliefs)} beliefs and {len(answers)} answers")

    def read_each(read: Callable[[Belief, Any], Answer]) -> tuple[Answer, ...]:
        found = []
        for belief, answer in zip(beliefs, answers):
            try:
                found.append(read(belief, answer))
            except InputError as error:
                where = model.describe(belief.dense(len(model.states)))
                raise InputError(f"the answer at the belief {where}: {error}") from None
        return tuple(found)

    kind = options.returns or _guess_kind(model, answers)
    missing = inf if options.holds_costs else -inf
    if kind == "value":
        read_value = _total if problem.is_total else literal
        return Values(tuple(beliefs), read_each(lambda _, answer: read_value(answer)), is_whole)
    for belief in beliefs:
        model.only_part(belief)
    if kind == "action":
        return Actions(tuple(beliefs), read_each(lambda _, answer: model.actions.find(answer)), is_whole)
    return QValues(tuple(beliefs), read_each(partial(_q_values, model, missing)), is_whole)


def _is_table(model: POMDP, answer: Any) -> bool:
    """Whether an answer has a number for each of several actions. A 1 by 1 matrix is one number."""
    if getattr(answer, "shape", None) == (1, 1) and len(model.actions) > 1:
        return False
    return isinstance(answer, Mapping) or is_sequence(answer)


def _guess_kind(model: POMDP, answers: Sequence[Any]) -> str:
    if all(_is_table(model, answer) for answer in answers):
        if len(model.actions) > 1 and all(map(_is_distribution, answers)):
            raise InputError(
                "these answers look like the probabilities of actions, since each sums to 1. To judge a policy, "
                "return one action at each belief, such as the most likely one. "
                'If they really are Q-values, pass returns="q_values"'
            )
        return "q_values"
    if all(isinstance(answer, numbers.Integral) and 0 <= int(answer) < len(model.actions) for answer in answers):
        raise InputError('whole numbers could be values or actions: pass returns="value" or returns="action"')
    if any(not isinstance(answer, numbers.Number) and str(answer) in model.actions for answer in answers):
        return "action"
    return "value"


def _is_distribution(answer: Any) -> bool:
    try:
        entries = list(map(literal, answer.values() if isinstance(answer, Mapping) else as_row(answer)))
    except InputError:
        return False
    return abs(sum(entries, -ONE)) <= _PROBABILITY_TOLERANCE and min(entries) >= 0


def _total(given: Any) -> Fraction:
    if is_float(given) and abs(given) == inf:
        return INFINITY if given > 0 else -INFINITY
    return literal(given)


def _q_value(given: Any) -> QValue:
    return float(given) if is_float(given) and abs(given) == inf else literal(given)


def _q_values(model: POMDP, missing: float, belief: Belief, answer: Any) -> tuple[QValue, ...]:
    """A dict may leave out the actions that are not offered, which then get the `missing` value."""
    if isinstance(answer, Mapping):
        by_index = {model.actions.find(action): q for action, q in answer.items()}
        for a in set(range(len(model.actions))) - set(model.offered_in(belief.states)):
            by_index.setdefault(a, missing)
    elif is_sequence(answer):
        by_index = dict(enumerate(as_row(answer)))
    else:
        raise InputError(f"expected Q-values as a list or a dict, not {clip(answer)}")
    if len(by_index) != len(model.actions):
        raise InputError(f"there are {len(by_index)} Q-values, but {len(model.actions)} actions")
    return tuple(_q_value(by_index[a]) for a in range(len(by_index)))
