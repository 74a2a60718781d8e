"""What a model is asked for in place of its own rewards: a goal, or one of its file's reward models."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from exactpomdp.errors import InputError, UnknownNameError
from exactpomdp.model.declarations import declare
from exactpomdp.model.goal import Goal
from exactpomdp.model.names import listing
from exactpomdp.model.rewards import RewardRules
from exactpomdp.model.specification import Specification, WrittenTable
from exactpomdp.rational import ONE, clip
from exactpomdp.rational.symbols import mass, worth

_MOST_LISTED = 20


def with_goal(given: Specification, reach: Any, avoid: Any, cost: Any) -> Specification:
    if given.goal is not None:
        raise InputError("the model already has a goal: give the new one to the model as it was loaded")
    reached = _find_states(given, reach, "reach")
    if not reached:
        raise InputError("the goal holds no state, so it cannot be reached")
    avoided = frozenset() if avoid is None else _find_states(given, avoid, "avoid") - reached

    if cost is None or cost is False:
        given = replace(given, rewards=RewardRules([]), values="reward", sensor=_lossless_sensor(given, reached))
    else:
        given = replace(given, rewards=_negated_costs(given, cost), values="cost")
    goal = Goal(reached, avoided, is_cost=given.values == "cost")
    given = replace(given, goal=goal, discount=ONE, has_objective=True)
    return declare(given, final=given.final | reached | avoided)


def with_reward(given: Specification, name: Any) -> Specification:
    if given.goal is not None:
        raise InputError("the model has a goal, which takes the place of its rewards")
    given = replace(given, rewards=_find_reward_model(given, name), values="reward", has_objective=True)
    return declare(given, final=given.final)


def no_objective(given: Specification) -> InputError:
    message = "a DRN file has no objective: give a goal with --reach LABEL (model.with_goal)"
    if given.reward_models:
        message += ", or rewards to maximise with --reward [NAME] (model.with_reward)"
    message += f". Its labels are {listing(list(given.labels), _MOST_LISTED)}"
    if given.reward_models:
        return InputError(f"{message}; its reward models are {reward_model_names(given)}")
    return InputError(f"{message}; it has no reward model")


def reward_model_names(given: Specification) -> str:
    return listing([name or "(unnamed)" for name in given.reward_models], _MOST_LISTED)


def _find_states(given: Specification, keys: Any, place: str) -> frozenset[int]:
    """The union of one key or several."""
    if isinstance(keys, str) or not isinstance(keys, Iterable):
        keys = [keys]
    found: set[int] = set()
    for key in keys:
        if isinstance(key, bool) or getattr(key, "dtype", None) == "bool":
            raise InputError(f"{place} must list labels or states, and not hold true or false for each")
        is_negated = isinstance(key, str) and key.startswith("!") and key not in (*given.labels, *given.states)
        if is_negated:
            found |= set(range(len(given.states))) - _named_states(given, key[1:], place)
        else:
            found |= _named_states(given, key, place)
    return frozenset(found)


def _named_states(given: Specification, key: Any, place: str) -> frozenset[int]:
    """A label wins over a state of the same name."""
    if isinstance(key, str) and key in given.labels:
        return given.labels[key]
    try:
        return frozenset([given.states.find(key)])
    except UnknownNameError as error:
        if not (isinstance(key, str) and given.labels):
            raise UnknownNameError(f"{place}: {error}") from None
        labels = listing(list(given.labels), _MOST_LISTED)
        raise UnknownNameError(
            f"{place}: {clip(key)} is no label or state: the labels are {labels}; "
            f"the states are {listing(given.states, 3)}"
        ) from None


def _negated_costs(given: Specification, cost: Any) -> RewardRules:
    if cost is True and given.has_objective and not given.reward_models:
        return given.rewards
    costs = _find_reward_model(given, None if cost is True else cost)
    return RewardRules(rule._replace(value=-rule.value) for rule in costs.rules)


def _find_reward_model(given: Specification, name: Any) -> RewardRules:
    """With no name, the only one."""
    if not (name is None or isinstance(name, str)):
        raise InputError(f"expected the name of a reward model, not {clip(name)}")
    if not given.reward_models:
        missing = "no reward model" if name is None else f"no reward model {clip(name)}"
        if given.has_objective:
            raise UnknownNameError(f"there is {missing}: only a DRN file has them, and this model has its own rewards")
        raise UnknownNameError(f"the file has {missing}")
    if name is None:
        if len(given.reward_models) > 1:
            raise InputError(f"there are several reward models, so name one of them: {reward_model_names(given)}")
        (name,) = given.reward_models
    if name not in given.reward_models:
        raise UnknownNameError(f"unknown reward model {clip(name)}: the reward models are {reward_model_names(given)}")
    return RewardRules(given.reward_models[name])


def _lossless_sensor(given: Specification, reached: frozenset[int]) -> WrittenTable:
    """O, with rows that sum to exactly 1 in the goal. A run that waits there then keeps its worth, even as written."""
    table = [list(rows) for rows in given.sensor]
    for rows in table:
        for s in reached:
            row = tuple([(o, worth(p)) for o, p in rows[s]])
            total = mass(row)
            if total != 1:
                rows[s] = tuple([(o, p / total) for o, p in row])
    return table
