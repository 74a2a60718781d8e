"""A model with a goal as an ordinary one with the same optimal value, for formats that know only rewards."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

from exactpomdp.errors import InputError
from exactpomdp.model.mdp import MDP
from exactpomdp.model.pomdp import POMDP
from exactpomdp.model.rewards import RewardRule, RewardRules


def without_goal(model: POMDP | MDP, note: Callable[[str], None]) -> POMDP | MDP:
    """`note` is told where the result departs from the model."""
    goal, given = model.goal, model.specification
    if goal is None:
        return model
    _check_faithful(model)
    if goal.is_cost:
        note(
            "the goal is written as a total at discount 1, which also counts policies that never reach it: "
            "without a horizon, the file's least cost can be below the goal's"
        )
    else:
        note(
            "the goal is written as a reward of 1 for arriving in it, at discount 1: "
            "the file's vectors have 0 in the goal's states, where the chance is 1"
        )
    if model.offered is not None:
        note("an action that is not offered is written as the first one that is, less a penalty, so it is never best")

    transition = [[given.transition[b][s] for s, b in enumerate(stand_ins)] for stand_ins in model.stand_ins]
    plain = replace(given, goal=None, offered=None, transition=transition, rewards=_rewards(model))
    return model.from_specification(plain, as_written=not model.is_rescaled)


def _check_faithful(model: POMDP | MDP) -> None:
    if model.goal is not None and model.goal.is_cost and model.goal.avoided:
        raise InputError("a total of costs cannot say that some states must be avoided: a run would end there for free")
    for s, _ in model.start_row:
        if s in model.paying_states:
            raise InputError(
                f"a run can start in the goal, in state {model.states[s]}, and a reward for arriving cannot count "
                "that: give a start belief outside the goal"
            )
    if isinstance(model, MDP):
        return
    for a, stand_ins in enumerate(model.stand_ins):
        for s, b in enumerate(stand_ins):
            own, borrowed = model.observation_rows[a], model.observation_rows[b]
            if a != b and any(own[t] != borrowed[t] for t, _ in model.transition_rows[b][s]):
                raise InputError(
                    f"a file cannot say that {model.not_offered(a, [s])}, and action {model.actions[b]} cannot be "
                    "written in its place, since it gives other observations"
                )


def _rewards(model: POMDP | MDP) -> RewardRules:
    """A reader weighs each by its row's mass, which as written need not be 1."""
    dynamics = model.dynamics.paying_on_arrival(model.paying_states)
    rules = []
    for a, (rewards, masses) in enumerate(zip(dynamics.rewards, dynamics.masses)):
        for s, (reward, mass) in enumerate(zip(rewards, masses)):
            if reward != 0:
                value = Fraction(reward, dynamics.reward_scale) / Fraction(mass, dynamics.scale)
                rules.append(RewardRule(a, s, None, None, value))
    return RewardRules(rules)
