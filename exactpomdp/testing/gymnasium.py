"""Any model as a Gymnasium environment, so that a learned policy can be set against the exact optimum.

Every draw has exactly the model's probability, and a policy's mean discounted return is its value in the model.
The state is in neither the observation nor `info`. A reward can reveal it, but the optimum takes rewards as unseen.
"""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

import numpy as np

from exactpomdp.errors import InputError, MissingExtraError, NotOfferedError, expect
from exactpomdp.model.belief import Belief
from exactpomdp.model.mdp import MDP
from exactpomdp.model.names import listing
from exactpomdp.model.objective import read_finite
from exactpomdp.model.pomdp import POMDP
from exactpomdp.model.validation import validate
from exactpomdp.rational import ONE, ZERO, Row, clip

try:
    import gymnasium
    from gymnasium.envs.registration import EnvSpec
except ImportError:
    raise MissingExtraError("a Gymnasium environment", "gymnasium") from None

_NOT_OFFERED = ("raise", "penalise")


class _OfferedActions(gymnasium.spaces.Discrete):
    """Unless it is told otherwise, `sample` draws an action that is offered now."""

    offered: Any = None  # masks
    offered_at_every_start: Any = None

    def seed(self, seed: int | None = None) -> Any:
        """Seeding goes with a new run. Gymnasium's checker then draws the first action before it resets."""
        if seed is not None and self.offered_at_every_start is not None:
            self.offered = self.offered_at_every_start
        return super().seed(seed)

    def sample(self, mask: Any = None, *others: Any, **named: Any) -> Any:
        if mask is None and all(other is None for other in (*others, *named.values())):
            mask = self.offered
        return super().sample(mask, *others, **named)


class Environment(gymnasium.Env[Any, Any]):
    """Action i is `action_names[i]`, and observation i is `observation_names[i]`.

    Those are the model's observations, and then what only `reset` gives: the first sights, or None for "nothing yet".
    An MDP's observations are its states.
    """

    def __init__(self, model: POMDP | MDP, horizon: int | None = None, not_offered: str = "raise") -> None:
        _check(model, horizon, not_offered)
        self.model, self.horizon, self.discount = model, horizon, float(model.discount)
        self._penalises = not_offered == "penalise"
        # An MDP keeps no O, but one that lies under a POMDP may have rewards that depend on it.
        self._tables = validate(model.specification, rescale=True)
        self._totals: dict[int, list[int]] = {}

        sights: tuple[str | None, ...]
        if isinstance(model, MDP):
            later = sights = tuple(model.states)
        else:
            later, sights = tuple(model.observations), model.seen or (None,) * len(model.states)
        self.action_names: tuple[str, ...] = tuple(model.actions)
        self.observation_names: tuple[str | None, ...] = tuple(dict.fromkeys([*later, *sights]))
        numbers = {name: i for i, name in enumerate(self.observation_names)}
        self._first_observations = [numbers[sight] for sight in sights]
        self._has_several_sights = len({sights[s] for s, _ in model.start_row}) > 1

        self.action_space = self._actions = _OfferedActions(len(self.action_names))
        first_actions = model.offered_in(s for s, _ in model.start_row)
        if first_actions and not self._penalises:
            self._actions.offered = self._actions.offered_at_every_start = self._mask(first_actions)
        self.observation_space = gymnasium.spaces.Discrete(len(self.observation_names))
        self._state: int | None = None  # None between runs
        self._history: list[tuple[str | None, str]] = []
        self._steps = 0

    @property
    def history(self) -> tuple[tuple[str | None, str], ...]:
        """The (action, observation) names so far, as `evaluate` gives them: after (None, sight), if sights differ."""
        return tuple(self._history)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict[str, Any]]:
        if options:
            raise InputError("reset takes no options: for another start, give to_gymnasium model.with_start(belief)")
        super().reset(seed=seed)
        self._state = s = self._draw(self._tables.start)
        observation = self._first_observations[s]
        sight = self.observation_names[observation]
        self._history = [(None, str(sight))] if self._has_several_sights else []
        self._steps = 0
        return observation, self._info(s)

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        """A run that starts in a final state ends on its first step, since `reset` cannot end it."""
        model, s = self.model, self._state
        if s is None:
            raise InputError("no run is under way: call reset first, and again once a run has ended")
        chosen = model.actions.find(action.item() if getattr(action, "shape", None) == () else action)
        a, penalty = chosen, ZERO
        if chosen not in model.offers(s):
            a = self._stand_in(chosen, s)
            penalty = model.r[a][s] - model.completed_r[chosen][s]

        t = self._draw(self._tables.transition[a][s])
        o = self._draw(self._tables.sensor[a][t])
        reward = model.specification.rewards.on_arrival(a, s, t, ((o, ONE),)) - penalty
        if t in model.paying_states:
            reward += 1
        observation = t if isinstance(model, MDP) else o
        self._history.append((self.action_names[chosen], str(self.observation_names[observation])))
        self._steps += 1

        is_terminated = t in model.final_indices
        is_truncated = not is_terminated and self._steps == self.horizon
        info = self._info(t)
        self._state = None if is_terminated or is_truncated else t
        if self._state is None and model.goal is not None:
            info["is_success"] = t in model.goal.reached
        return observation, float(reward), is_terminated, is_truncated, info

    def _stand_in(self, a: int, s: int) -> int:
        if not self._penalises:
            offered = listing([self.action_names[b] for b in sorted(self.model.offers(s))])
            raise NotOfferedError(
                f"action {self.action_names[a]} is not offered now, only {offered}: "
                'follow info["action_mask"], or pass not_offered="penalise" to to_gymnasium'
            )
        return self.model.stand_ins[a][s]

    def _mask(self, actions: Iterable[int]) -> Any:
        mask = np.zeros(len(self.action_names), np.int8)
        mask[list(actions)] = 1
        return mask

    def _info(self, s: int) -> dict[str, Any]:
        mask = self._mask(self.model.offers(s))
        self._actions.offered = None if self._penalises else mask.copy()
        return {"action_mask": mask}

    def _draw(self, row: Row) -> int:
        """An index of the row, with exactly its probability. A float could not give 1/3."""
        if id(row) not in self._totals:
            self._totals[id(row)] = list(accumulate(Belief.from_row(row).weights))
        totals = self._totals[id(row)]
        return row[bisect_right(totals, self._below(totals[-1]))][0]

    def _below(self, limit: int) -> int:
        """A uniform whole number, however long the limit is."""
        if limit < 2**63:
            return int(self.np_random.integers(limit))
        bits = limit.bit_length()
        while True:
            number = int.from_bytes(self.np_random.bytes(bits // 8 + 1), "little") % (1 << bits)
            if number < limit:
                return number

    def __getstate__(self) -> dict[str, Any]:
        """A copy's rows are other objects, so what is known by their ids must not go with it."""
        return {**vars(self), "_totals": {}}


def _check(model: POMDP | MDP, horizon: int | None, not_offered: str) -> None:
    expect(model, POMDP | MDP, "a POMDP or an MDP, as from load(path) or examples.tiger()")
    model.require_objective()
    model.require_numbers("sampling")
    if model.adjustments and not model.is_rescaled:
        raise InputError("rows that do not sum to 1 cannot be sampled: load the model without as_written")
    if horizon is not None and read_finite(model, horizon).horizon == 0:
        raise InputError("an environment's horizon must be at least 1")
    if not_offered not in _NOT_OFFERED:
        raise InputError(f"not_offered must be one of {', '.join(_NOT_OFFERED)}, not {clip(not_offered)}")
    try:
        for rule in model.specification.rewards.rules:
            float(rule.value)
    except OverflowError:
        raise InputError("a reward is too large for a float") from None


def to_gymnasium(model: POMDP | MDP, *, horizon: int | None = None, not_offered: str = "raise") -> Environment:
    """Rewards are R(s, a, s', o) as written, with costs negated, and not discounted. A chance goal pays 1 on arrival.

    A run is terminated in a final state, and truncated after `horizon` steps. An action that is not offered is an
    error. With `not_offered="penalise"` it acts as the first one that is, for less reward, which keeps the optimum.
    """
    arguments: dict[str, Any] = {"model": model, "horizon": horizon, "not_offered": not_offered}
    environment = Environment(**arguments)
    # With this, Gymnasium can make more of the same, as its checker and its vector environments do.
    environment.spec = EnvSpec("exactpomdp/Model-v0", f"{__name__}:Environment", kwargs=arguments)
    return environment
