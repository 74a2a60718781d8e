"""Faults at the ends of a run: a final state that goes on paying, and the values from which the backups start."""

from collections.abc import Iterator
from fractions import Fraction

from exactpomdp.model.belief import Belief
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.model.names import listing
from exactpomdp.model.objective import Finite
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import ONE, ZERO, Row, Vector, brief
from exactpomdp.verification.causes.hunt import Hunt, Suspect
from exactpomdp.verification.report import Cause

_MAX_RESTARTS = 20


def _final_values(hunt: Hunt) -> dict[int, Fraction]:
    """What the output says that each final state is worth, where it says so."""
    values = {s: hunt.output.known_value(Belief.corner(s)) for s in sorted(hunt.problem.model.final_indices)}
    return {s: value for s, value in values.items() if value is not None}


def _paying(model: POMDP, payments: dict[int, Fraction]) -> tuple[Vector, ...]:
    return tuple(tuple(payments.get(s, reward) for s, reward in enumerate(rewards)) for rewards in model.r)


def _steady_payments(hunt: Hunt, worth: dict[int, Fraction]) -> dict[int, Fraction]:
    """For each final state, the reward of the model that comes closest to its worth if it is paid at every step."""
    model, horizon = hunt.problem.model, hunt.problem.objective.horizon
    discount = model.discount
    if discount == 1:
        steps = Fraction(horizon or 0)
    else:
        steps = (1 - (ZERO if horizon is None else discount**horizon)) / (1 - discount)
    written = {rule.value for rule in model.specification.rewards.rules}
    rewards = sorted({ZERO, *written, *(reward for rewards in model.r for reward in rewards)})
    payments = {}
    for s, value in worth.items():
        _, payments[s] = min((abs(steps * reward - value), reward) for reward in rewards)
    return payments


def _restarting(model: POMDP, row: Row, rewards: tuple[Vector, ...]) -> Dynamics:
    moves = []
    for rows in model.transition_rows:
        moves.append(tuple(row if s in model.final_indices else own for s, own in enumerate(rows)))
    return Dynamics.of(tuple(moves), model.observation_rows, rewards, model.discount, len(model.observations))


def _going_on(hunt: Hunt, worth: dict[int, Fraction]) -> Iterator[tuple[str, Dynamics]]:
    model = hunt.problem.model
    rules, tables = model.specification.rewards, (model.transition_rows, model.observation_rows)
    ending = [k for k, rule in enumerate(rules.rules) if rule.value == 0 and rule.state in model.final_indices]
    general = rules.without(frozenset(ending) - rules.matrix_zeros).expected(*tables)
    yield "the rewards written for all states apply there too", model.dynamics.with_rewards(general)

    payments = _steady_payments(hunt, worth)
    amounts = listing([brief(payment) for payment in payments.values()])
    yield f"each step there earns {amounts}", model.dynamics.with_rewards(_paying(model, payments))

    restarts: dict[Row, str] = {model.start_row: "the run starts again"}
    live = [s for s in range(len(model.states)) if s not in model.final_indices]
    for s in live[:_MAX_RESTARTS]:
        restarts.setdefault(((s, ONE),), f"the run goes on in {model.states[s]}")
    for row, how in restarts.items():
        for rewards in dict.fromkeys([model.r, general]):
            yield how, _restarting(model, row, rewards)


def final_state(hunt: Hunt) -> Iterator[Suspect]:
    model = hunt.problem.model
    if not model.final_indices or model.offered is not None:
        return
    worth = _final_values(hunt)
    if worth and not any(worth.values()):
        return
    names = listing(model.final_states)
    subject = f"the final state {names} goes" if len(model.final_states) == 1 else f"the final states {names} go"
    # If a matrix's zeros are what makes a state final, skipping them is the likelier mistake, and has its own name.
    rules = model.specification.rewards
    skipping = rules.without(rules.matrix_zeros).expected(model.transition_rows, model.observation_rows)
    with_zeros_skipped = model.dynamics.with_rewards(skipping)
    for how, dynamics in _going_on(hunt, worth):
        suspect = hunt.altered(Cause("final-state", f"{subject} on paying: {how}"), dynamics)
        if hunt.is_altered(suspect.problem) and not dynamics.is_same_problem(with_zeros_skipped):
            yield suspect


def initial_values(hunt: Hunt) -> Iterator[Suspect]:
    """At a finite horizon: a start from zero in place of terminal values, or from a bound meant for the infinite."""
    model, objective = hunt.problem.model, hunt.problem.objective
    if not isinstance(objective, Finite) or hunt.output.is_policy:
        return
    starts = {ZERO: "zero, and not from the terminal values"}
    rewards = [reward for rewards in model.r for reward in rewards]
    for name, reward in (("smallest", min(rewards)), ("largest", max(rewards))):
        starts.setdefault(reward, f"the {name} reward, {brief(reward)}")
        if model.discount < 1:
            starts.setdefault(reward / (1 - model.discount), f"the {name} reward over (1 - discount)")
    for value, name in starts.items():
        cause = Cause("initial-values", f"the backups start from {name}")
        terminal = ((value,) * len(model.states),)
        suspect = hunt.altered(cause, hunt.problem.dynamics, Finite(objective.horizon, terminal))
        if hunt.is_altered(suspect.problem):
            yield suspect
