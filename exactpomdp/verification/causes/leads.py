"""Where the output departs from the optimum, for a failure that no known mistake reproduces."""

from collections import Counter
from collections.abc import Iterable, Iterator
from fractions import Fraction

from exactpomdp import clock
from exactpomdp.model.belief import Belief
from exactpomdp.model.names import Names, listing
from exactpomdp.rational import Vector, approximate
from exactpomdp.values.bounds import PointBounds
from exactpomdp.verification.causes.hunt import Hunt
from exactpomdp.verification.outputs.answers import Actions, QValues
from exactpomdp.verification.outputs.vectors import Vectors
from exactpomdp.verification.report import Lead

_MAX_CORNERS = 200
_FEWEST_POINTS = 3


def leads(hunt: Hunt) -> Iterator[Lead]:
    """The quick ones come first."""
    if hunt.output.is_policy:
        yield from _wrong_choices(hunt)
        yield Lead("policy", "A policy hides the values behind it. Verify those, to learn more.")
        return
    verdict = hunt.values.verdict(hunt.reference, hunt.terms)
    if verdict == "pass" and hunt.values is not hunt.output:
        yield Lead("labels", "The best values are right. Only what is said of single actions is wrong.")
    if verdict == "fail":
        yield Lead("values", "The values are wrong, whichever actions they belong to.")
        yield from _first_horizon(hunt)
        yield from _same_error(hunt)
        yield from _wrong_corners(hunt)
    yield from _wrong_q_values(hunt)
    yield from _wrong_vectors(hunt)


def _named(names: Names, indices: Iterable[int]) -> tuple[str, ...]:
    return tuple(names[i] for i in sorted(indices))


def _is_wrong(hunt: Hunt, given: Fraction | float, exact: PointBounds) -> bool:
    """Whether it is proved to break the output's claim."""
    room, claim = hunt.terms.tolerance_for(hunt.reference).at(exact).upper, hunt.claimed_terms.claim
    is_too_low, is_too_high = given < exact.value.lower - room, given > exact.value.upper + room
    return (is_too_low and claim.forbids_too_low) or (is_too_high and claim.forbids_too_high)


def _first_horizon(hunt: Hunt) -> Iterator[Lead]:
    horizon = hunt.problem.objective.horizon
    if horizon == 1 and not any(map(any, hunt.first_stage(hunt.problem.objective))):
        yield Lead("horizon", "It already fails at horizon 1, where only the expected rewards count.", "R")
    elif horizon is None or horizon > 1:
        advice = "Find the first horizon that fails: 1 tests the rewards, and 2 adds T, O and the discount."
        yield Lead("horizon", advice)


def _corner_values(hunt: Hunt) -> dict[int, Fraction]:
    states = range(min(hunt.problem.dynamics.state_count, _MAX_CORNERS))
    values = {s: hunt.values.known_value(Belief.corner(s)) for s in clock.timely(states)}
    return {s: value for s, value in values.items() if value is not None}


def _same_error(hunt: Hunt) -> Iterator[Lead]:
    """One shift or one factor that takes the optimum to the output, at the corners and between them."""
    if not hunt.reference.is_exact or hunt.problem.model.has_faces:
        return
    size = hunt.problem.dynamics.state_count
    beliefs = [*map(Belief.corner, _corner_values(hunt)), hunt.problem.start, Belief.proportional_to([1] * size)]
    pairs = []
    for belief in dict.fromkeys([*beliefs, *hunt.output.beliefs]):
        clock.checkpoint()
        given = hunt.values.known_value(belief)
        if given is not None:
            pairs.append((hunt.reference.value.lower.value(belief), given))
    if len(pairs) < _FEWEST_POINTS:
        return
    exact, given = max(pairs, key=lambda pair: abs(pair[0]))
    shift = given - exact
    room = abs(shift) / 1000
    if shift != 0 and all(abs(x + shift - y) <= room for x, y in pairs):
        yield Lead("values", f"At each belief that was tried, the output is the optimum plus {approximate(shift)}.")
    elif shift != 0 and exact != 0 and all(abs(x * given / exact - y) <= room for x, y in pairs):
        factor = approximate(given / exact)
        yield Lead("values", f"At each belief that was tried, the output is the optimum times {factor}.")


def _wrong_corners(hunt: Hunt) -> Iterator[Lead]:
    given = _corner_values(hunt)
    wrong = []
    for s, value in given.items():
        clock.checkpoint()
        if _is_wrong(hunt, value, hunt.reference.value_at(Belief.corner(s))):
            wrong.append(s)
    if not hunt.reference.is_exact or len(given) < hunt.problem.dynamics.state_count:
        if wrong:
            names = _named(hunt.problem.model.states, wrong)
            yield Lead("states", f"Where the state is known, the value is wrong in {listing(names)}.", states=names)
    elif not wrong:
        yield Lead("states", "The value is right wherever the state is known, and wrong only under doubt.")
    elif len(wrong) < len(given):
        names = _named(hunt.problem.model.states, wrong)
        yield Lead("states", f"Where the state is known, the value is wrong only in {listing(names)}.", states=names)


def _wrong_q_values(hunt: Hunt) -> Iterator[Lead]:
    output = hunt.output
    if not isinstance(output, QValues):
        return
    wrong = set()
    for belief, answer in zip(output.points, output.answers):
        clock.checkpoint()
        for a, exact in hunt.reference.q_values_at(belief).items():
            if _is_wrong(hunt, answer[a], exact):
                wrong.add(a)
    if wrong:
        names = _named(hunt.problem.model.actions, wrong)
        yield Lead("actions", f"The Q-values are wrong for {listing(names)}.", actions=names)


def _differences(hunt: Hunt, vector: Vector) -> list[int]:
    """The states in which a vector differs from the optimal one that it is most like."""
    tolerance = hunt.terms.tolerance_for(hunt.reference)
    rooms = [max(tolerance.relative * abs(x), tolerance.floor.upper) for x in vector]
    candidates = []
    for optimal in hunt.reference.value.lower:
        clock.checkpoint()
        candidates.append([s for s, room in enumerate(rooms) if abs(vector[s] - optimal[s]) > room])
    return min(candidates, key=len)


def _wrong_vectors(hunt: Hunt) -> Iterator[Lead]:
    output, model = hunt.output, hunt.problem.model
    sheet = output.whole if isinstance(output, Vectors) else None
    if sheet is None or not hunt.reference.is_exact or hunt.claimed_terms.claim != hunt.terms.claim:
        return
    differences = [_differences(hunt, vector) for vector in sheet.vectors]
    wrong = [i for i, states in enumerate(differences) if states]
    if not wrong:
        return
    subject = f"{len(wrong)} of the {len(differences)} vectors {'is' if len(wrong) == 1 else 'are'} not optimal"
    labels = {sheet.actions[i] for i in wrong} if sheet.actions else set()
    if labels < set(sheet.actions or ()) and max(labels) < len(model.actions):
        names = _named(model.actions, labels)
        yield Lead("actions", f"{subject}, and only under {listing(names)}.", actions=names)
    states = {s for states in differences for s in states}
    if len(states) < len(model.states):
        names = _named(model.states, states)
        yield Lead("states", f"{subject}, and only by the entries for {listing(names)}.", states=names)


def _wrong_choices(hunt: Hunt) -> Iterator[Lead]:
    output, names = hunt.output, hunt.problem.model.actions
    if not isinstance(output, Actions):
        return
    mistakes: Counter[tuple[str, str]] = Counter()
    for belief, a in zip(output.points, output.answers):
        clock.checkpoint()
        best = hunt.reference.best_actions(belief)
        if best and names[a] not in best:
            mistakes[names[a], best[0]] += 1
    for (taken, better), count in mistakes.most_common(1):
        message = f"Its commonest mistake is {taken} for {better}, at {count} of the {len(output.points)} beliefs."
        yield Lead("actions", message, actions=(taken, better))
