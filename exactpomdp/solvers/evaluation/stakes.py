"""Every objective as a sum of rewards over the steps in which something is still at stake."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import ceil
from typing import Self

from exactpomdp import clock
from exactpomdp.errors import LimitError
from exactpomdp.model import loops
from exactpomdp.model.belief import Belief
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.model.objective import Total, read_objective
from exactpomdp.model.pomdp import POMDP
from exactpomdp.policy import totals
from exactpomdp.rational import INFINITY, ONE, ZERO

_MOST_SWEEPS = 300
_MOST_PRODUCTS = 3_000_000  # in all the sweeps for one side
_GRID = 10**12  # steps in the largest reward


@dataclass(frozen=True)
class Stakes:
    """A policy's value is `won_already` plus the discounted rewards of `dynamics`. Only `live` states have any."""

    model: POMDP
    horizon: int | None
    is_total: bool
    dynamics: Dynamics
    live: frozenset[int]
    won_already: Fraction

    @classmethod
    def of(cls, model: POMDP, horizon: int | None) -> Self:
        is_total = isinstance(read_objective(model, horizon), Total)
        live = model.live.states if is_total else set(range(len(model.states))) - model.final_indices
        dynamics, won = model.dynamics.paying_on_arrival(model.paying_states), model.paying_states
        return cls(model, horizon, is_total, dynamics, frozenset(live), model.sparse_belief().mass_on(won))

    @property
    def must_arrive(self) -> bool:
        return self.is_total and self.model.live.must_arrive

    @cached_property
    def in_play(self) -> frozenset[int]:
        """The states in which a controller's action matters: it earns something, or it may not be offered."""
        if self.model.offered is None:
            return self.live
        return self.live.union(set(range(len(self.model.states))) - self.model.final_indices)

    @cached_property
    def parts(self) -> dict[str, Belief]:
        return self.model.parts(self.model.sparse_belief())

    @cached_property
    def reward_unit(self) -> Fraction:
        return self.dynamics.largest_reward or ONE

    def extreme(self, sign: int, actions: Collection[int]) -> list[Fraction]:
        """By state, a bound on what any policy earns with these actions: from above for +1, and from below for -1.

        With a horizon it holds for every number of steps up to that.
        """
        options = [sorted(self.model.offers(s).intersection(actions)) for s in range(len(self.model.states))]
        options = [own if s in self.live else [] for s, own in enumerate(options)]
        values = self._best_totals(sign, options) if self.is_total else self._best_sums(sign, options)
        return [sign * value for value in values]

    def _most_steps(self) -> Fraction:
        """No less than the sum of the discounted mass over all steps."""
        contraction, horizon = self.dynamics.contraction, self.horizon
        if horizon is None:
            return 1 / (1 - contraction)
        if contraction < 1:
            return min(1 / (1 - contraction), Fraction(horizon))
        # Rows of mass 1 + e grow by at most 2^(2e) a step.
        return Fraction(horizon << ceil(2 * horizon * (contraction - 1)))

    def _best_sums(self, sign: int, options: Sequence[Sequence[int]]) -> list[Fraction]:
        """Steps of value iteration from above, rounded up. Each is a bound, so they may stop at any time."""
        dynamics = self.dynamics
        scale = ceil(_GRID / self.reward_unit)
        best = max([0, *[sign * dynamics.rewards[a][s] for s, own in enumerate(options) for a in own]])
        top = ceil(self._most_steps() * Fraction(best * scale, dynamics.reward_scale))
        values = [top if own else 0 for own in options]
        size = sum(len(dynamics.flow[a][s]) + 3 for s, own in enumerate(options) for a in own)
        factor, growth = scale * dynamics.growth // dynamics.reward_scale, dynamics.growth

        def backup(s: int, a: int) -> int:
            later = sum([weight * values[t] for t, weight in dynamics.flow[a][s]])
            total = sign * dynamics.rewards[a][s] * factor + dynamics.gain * later
            return -(-total // growth)

        stopping = [] if self.horizon is None else [0]  # with a horizon, the steps may run out at any time
        with suppress(LimitError):
            for _ in range(min(_MOST_SWEEPS, _MOST_PRODUCTS // (size + 1))):
                clock.checkpoint()
                before = values.copy()
                for s, own in enumerate(options):
                    backups = [backup(s, a) for a in own] + stopping
                    values[s] = min(values[s], max(backups, default=0))
                if values == before:
                    break
        return [Fraction(value, scale) for value in values]

    def _best_totals(self, sign: int, options: Sequence[Sequence[int]]) -> list[Fraction]:
        live = self.model.live
        states = set(live.reachable(s for s, _ in self.model.start_row))
        choices: list[dict[int, totals.Choice]] = [{} for _ in options]
        for s in states:
            for a in options[s]:
                moves = {t: Fraction(weight, live.dynamics.scale) for t, weight in live.dynamics.flow[a][s]}
                reward = Fraction(sign * live.dynamics.rewards[a][s], live.dynamics.reward_scale)
                choices[s][a] = totals.Choice(reward, moves, live.can_end(a, s))
        # A state that offers none of the actions is never met by a policy that can be run.
        choices = [own or {0: totals.ending(ZERO)} for own in choices]
        try:
            values = totals.optimum(choices, self.must_arrive and sign > 0).values
        except LimitError:
            return [INFINITY if s in states else ZERO for s in range(len(options))]
        if self.must_arrive and sign < 0:
            moves_of = {s: {a: choice.moves for a, choice in own.items()} for s, own in enumerate(choices)}
            endless = {
                s: {a: moves for a, moves in own.items() if not choices[s][a].can_end} for s, own in moves_of.items()
            }
            for s in loops.approaching(moves_of, loops.staying(endless)):
                values[s] = INFINITY
        return values
