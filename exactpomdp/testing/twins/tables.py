"""The algorithms whose result is a table with one vector for each action: QMDP, the fast informed and blind bounds.

The table is unique, so it is compared entry by entry. Equal envelopes would not show that the labels are right.
"""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any

from exactpomdp.approximations import blind_bound, fib_bound, qmdp_bound
from exactpomdp.errors import InputError
from exactpomdp.model.belief import Belief
from exactpomdp.model.objective import read_objective
from exactpomdp.model.pomdp import POMDP, require_numeric_pomdp
from exactpomdp.rational import INFINITY, Vector, approximate, is_infinite, mean
from exactpomdp.testing.twins.allowance import Allowance
from exactpomdp.testing.twins.causes import Comparison, likely_causes
from exactpomdp.testing.twins.reading import Given, ask_q_values, read_given, read_twin_options
from exactpomdp.testing.twins.report import TwinReport
from exactpomdp.values.vectors import VectorSet
from exactpomdp.verification.options import Options
from exactpomdp.verification.outputs.ties import where_chosen

TWINS: dict[str, Callable[..., tuple[Vector, ...]]] = {"qmdp": qmdp_bound, "fib": fib_bound, "blind": blind_bound}
_OPTIONS = ("tolerance", "values", "actions", "terminal", "cause_time")


def compare_table(model: POMDP, algorithm: str, output: Any, horizon: int | None, **given_options: Any) -> TwinReport:
    """`output` is vectors, or a function of a belief that returns Q-values. Vectors with no labels are in order."""
    require_numeric_pomdp(model, "comparing with an algorithm")
    options = read_twin_options(given_options, _OPTIONS)
    objective = read_objective(model, horizon, options.terminal)
    if objective.horizon == 0:
        raise InputError("at horizon 0 no action is taken")
    if algorithm == "blind":
        _require_repeatable(model)
    given, answers = _read(model, output, options)

    def compare(reading: POMDP) -> tuple[Comparison, list[str]]:
        exact = TWINS[algorithm](reading, horizon=horizon, terminal=options.terminal)
        allowance = Allowance.of(reading, objective, exact, options.tolerance, given.digits)
        comparison = Comparison(reading, given, exact, allowance)
        differences = [*_label_faults(comparison), *_wrong_entries(comparison)]
        return comparison, differences or [*_offer_faults(model, given), *_wrong_answers(comparison, answers)]

    comparison, differences = compare(model)
    # As in `verify`, rows that miss 1 may have been rescaled, or taken as written.
    written = model.as_written()
    if differences and written is not model and objective.is_defined_for(written.dynamics):
        differences = differences if compare(written)[1] else []
    thresholds = comparison.allowance.thresholds
    if not differences:
        return TwinReport(algorithm, "pass", thresholds)
    causes = likely_causes(comparison, TWINS, algorithm, objective.horizon, options)
    return TwinReport(algorithm, "fail", thresholds, tuple(differences), causes)


def _require_repeatable(model: POMDP) -> None:
    for a, rows in enumerate(model.transition_rows):
        if reason := model.not_offered(a, sorted({t for row in rows for t, _ in row})):
            raise InputError(f"a blind policy repeats one action, but {reason}, to which it can lead")


def _read(model: POMDP, output: Any, options: Options) -> tuple[Given, dict[Belief, Vector]]:
    """The table, and for a function also its answers between the corners, where it might not follow the table."""
    in_order = list(range(len(model.actions)))
    if callable(output):
        if options.actions is not None:
            raise InputError("actions= labels vectors, and a function has none")
        columns = [ask_q_values(model, output, Belief.corner(s), options) for s in range(len(model.states))]
        answers = {belief: ask_q_values(model, output, belief, options) for belief in _mixed_beliefs(model)}
        return Given(list(zip(*columns)), in_order), answers
    given = read_given(model, output, options, may_be_infinite=True)
    if given.labels is not None:
        return given, {}
    if len(given.vectors) != len(in_order):
        raise InputError(f"there are {len(given.vectors)} vectors with no labels, but {len(in_order)} actions")
    return given._replace(labels=in_order), {}


def _mixed_beliefs(model: POMDP) -> list[Belief]:
    """The start, and in each face the centre and two beliefs that lean opposite ways."""
    beliefs = list(model.parts(model.sparse_belief()).values())
    for face in model.faces:
        rising = tuple(range(1, len(face) + 1))
        beliefs += [Belief(face, weights, 1) for weights in ((1,) * len(face), rising, rising[::-1])]
    return list(dict.fromkeys(belief.normalised() for belief in beliefs))


def _label_faults(comparison: Comparison) -> Iterator[str]:
    """Of actions whose exact vectors are the same, one is enough, since duplicates may be dropped."""
    model, given, exact, _ = comparison
    labels, count = set(given.labels or ()), len(model.actions)
    if count in labels:
        yield f"A vector has the label {count}, but the actions run from 0 to {count - 1}"
    offered = [{s: x for s, x in enumerate(exact[a]) if a in model.offers(s)} for a in range(count)]
    for a in range(count):
        if offered[a] and not any(offered[b] == offered[a] for b in labels - {count}):
            yield f"No vector has the action {model.actions[a]}"


def _difference(subject: str, given: Fraction, exact: Fraction) -> str:
    size = "" if is_infinite(given) or is_infinite(exact) else f" by {approximate(abs(given - exact), 3)}"
    shown, expected = (str(x) if is_infinite(x) else approximate(x, 12) for x in (given, exact))
    return f"{subject} is {shown}, not {expected}: too {'low' if given < exact else 'high'}{size}"


def _wrong_entries(comparison: Comparison) -> list[str]:
    """The worst first."""
    model, wrong = comparison.model, []
    for a, s, given, exact in comparison.entries():
        if not comparison.allowance.accepts(given, exact):
            size = INFINITY if is_infinite(given) or is_infinite(exact) else abs(given - exact)
            subject = f"The entry of action {model.actions[a]} in state {model.states[s]}"
            wrong.append((size, _difference(subject, given, exact)))
    return [message for _, message in sorted(wrong, key=lambda item: item[0], reverse=True)]


def _offer_faults(model: POMDP, given: Given) -> Iterator[str]:
    """As in `verify`, a vector may hold any numbers where its action is not offered, if it is never a best one."""
    labelled = list(zip(given.labels or (), given.vectors))
    for face in model.faces:
        offered = model.offered_in(face)
        rivals = [vector for a, vector in labelled if a in offered]
        for a, vector in labelled:
            if a not in offered and _is_ever_best(model, vector, rivals, face):
                yield f"The vector of {model.actions[a]} can be a best one, but {model.not_offered(a, face)}"


def _is_ever_best(model: POMDP, vector: Vector, rivals: Sequence[Vector], face: Sequence[int]) -> bool:
    if any(vector[s] == INFINITY for s in face):
        return True
    # It loses wherever there is weight on a state in which it is minus infinity, or a rival is plus infinity.
    states = [s for s in face if vector[s] != -INFINITY and all(rival[s] != INFINITY for rival in rivals)]
    live = [k for k, s in enumerate(states) if s not in model.final_indices]
    if not live:
        return False
    own, *others = ([row[s] for s in states] for row in (vector, *rivals))
    finite = [row for row in others if -INFINITY not in row]
    return where_chosen(VectorSet.of([own]), VectorSet.of(finite) if finite else None, live) is not None


def _wrong_answers(comparison: Comparison, answers: dict[Belief, Vector]) -> Iterator[str]:
    model = comparison.model
    for belief, q_values in answers.items():
        where = model.describe(belief.dense(len(model.states)))
        for a, (given, vector) in enumerate(zip(q_values, comparison.exact)):
            subject = f"The Q-value of {model.actions[a]} at {where}"
            if reason := model.not_offered(a, belief.states):
                if given == max(q_values) != -INFINITY:
                    yield f"{subject} is the best, but {reason}"
                continue
            exact = mean(belief.items(), vector)
            is_finite = not (is_infinite(given) or is_infinite(exact))
            if given != exact and not (is_finite and abs(given - exact) <= comparison.allowance.at(belief, vector)):
                yield _difference(subject, given, exact)
