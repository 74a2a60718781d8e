"""MDPs, exactly.

    Q(s, a) = r(s, a) + discount * sum over s' of T(s' | s, a) V(s'),    V'(s) = max over a of Q(s, a)

A finite horizon repeats that step. Value iteration repeats it until the residual proves the error
small. Policy iteration solves each policy's linear system, and ends at the exact optimum.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from exactpomdp import clock
from exactpomdp.errors import InputError, expect
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.model.mdp import MDP
from exactpomdp.model.names import Key
from exactpomdp.model.objective import Discounted, Finite, is_undiscounted, read_finite
from exactpomdp.policy.linear import System
from exactpomdp.rational import ZERO, Vector, brief, exact
from exactpomdp.solvers import stopping
from exactpomdp.solvers.undiscounted import mdp as undiscounted
from exactpomdp.values.lookahead import maximisers
from exactpomdp.values.mdp_solution import MDPSolution
from exactpomdp.values.solutions import Status
from exactpomdp.values.vectors import VectorSet, in_lowest_terms


class Sweep(NamedTuple):
    """`q` has a vector for each action. Their maximum in each state is within `error` of the optimal value."""

    q: VectorSet
    iterations: int
    error: Fraction = ZERO
    is_fixed_point: bool = False

    @property
    def values(self) -> VectorSet:
        return VectorSet((self.q.peaks,), self.q.denominator)


def _q_vectors(dynamics: Dynamics, values: VectorSet) -> VectorSet:
    """`values` holds the one vector V."""
    (after,) = values.numerators
    vectors = []
    for a, rows in enumerate(dynamics.flow):
        clock.checkpoint()
        futures = [dynamics.gain * sum([weight * after[t] for t, weight in row]) for row in rows]
        rewards = dynamics.reward_vector(a, values.denominator)
        vectors.append(tuple([reward + future for reward, future in zip(rewards, futures)]))
    return VectorSet(*in_lowest_terms(vectors, dynamics.growth * values.denominator))


def finite_sweeps(dynamics: Dynamics, terminal: VectorSet, horizon: int) -> Iterator[Sweep]:
    """Horizons 0 to `horizon`. The state is seen at the end too, so terminal vectors count by their maximum."""
    sweep = Sweep(terminal, 0)
    yield sweep
    for h in range(1, horizon + 1):
        sweep = Sweep(_q_vectors(dynamics, sweep.values), h)
        yield sweep


def _first_sweep(dynamics: Dynamics) -> Sweep:
    Discounted().require(dynamics)
    error = dynamics.largest_reward * dynamics.contraction / (1 - dynamics.contraction)
    return Sweep(VectorSet(dynamics.rewards, dynamics.reward_scale), 1, error)


def _next_sweep(dynamics: Dynamics, values: VectorSet, iterations: int) -> Sweep:
    """One step from `values`. A residual of d puts it within d c / (1 - c) of the optimum."""
    sweep = Sweep(_q_vectors(dynamics, values), iterations)
    change = max(abs(x - y) for x, y in zip(sweep.values[0], values[0]))
    error = change * dynamics.contraction / (1 - dynamics.contraction)
    return sweep._replace(error=error, is_fixed_point=change == 0)


def value_sweeps(dynamics: Dynamics, epsilon: Fraction) -> Iterator[Sweep]:
    sweep = _first_sweep(dynamics)
    yield sweep
    while True:
        sweep = _next_sweep(dynamics, sweep.values, sweep.iterations + 1)
        yield sweep
        if 2 * sweep.error <= epsilon:
            return


def _policy_values(dynamics: Dynamics, actions: Sequence[int]) -> Vector:
    rewards, rows = [], []
    for s, a in enumerate(actions):
        clock.checkpoint()
        rewards.append(Fraction(dynamics.rewards[a][s], dynamics.reward_scale))
        rows.append({t: Fraction(weight * dynamics.gain, dynamics.growth) for t, weight in dynamics.flow[a][s]})
    return tuple(System(rewards, rows).solve())


def policy_sweeps(dynamics: Dynamics) -> Iterator[Sweep]:
    """Each policy is strictly better than the last in some state, so this ends, at the optimum."""
    sweep = _first_sweep(dynamics)
    yield sweep
    while not sweep.is_fixed_point:
        greedy = [maximisers(q_values)[0] for q_values in sweep.q.columns]
        sweep = _next_sweep(dynamics, VectorSet.of([_policy_values(dynamics, greedy)]), sweep.iterations + 1)
        yield sweep


# The public functions


def read_epsilon(epsilon: Any) -> Fraction:
    width = exact(epsilon)
    if width <= 0:
        raise InputError(f"epsilon must be above 0, not {brief(width)}")
    return width


def _dynamics(mdp: MDP) -> Dynamics:
    expect(mdp, MDP, "an MDP, as from MDP.underlying(model)")
    with clock.grace():
        return mdp.dynamics


def _discounted_solution(mdp: MDP, sweeps: Iterator[Sweep], time_limit: float | None) -> MDPSolution:
    def result(sweep: Sweep, is_finished: bool) -> MDPSolution:
        status: Status = "stopped"
        if is_finished:
            status = "optimal" if sweep.is_fixed_point else "bounded"
        return MDPSolution(mdp, status, None, sweep.values[0], tuple(sweep.q[:]), sweep.error, sweep.iterations)

    return stopping.run(sweeps, time_limit, result)


def finite_horizon(mdp: MDP, horizon: int, *, terminal: Any = None, time_limit: float | None = None) -> MDPSolution:
    dynamics = _dynamics(mdp)
    objective: Finite = read_finite(mdp, horizon, terminal)

    def result(sweep: Sweep, is_finished: bool) -> MDPSolution:
        h = sweep.iterations
        q = tuple(sweep.q[:]) if h > 0 else ()
        return MDPSolution(mdp, "optimal" if is_finished else "stopped", h, sweep.values[0], q, ZERO, h)

    sweeps = finite_sweeps(dynamics, VectorSet.of(objective.terminal), objective.horizon)
    return stopping.run(sweeps, time_limit, result)


def value_iteration(mdp: MDP, *, epsilon: Any = "1e-6", time_limit: float | None = None) -> MDPSolution:
    """Stop once the bounds on the optimal values are at most `epsilon` apart."""
    _dynamics(mdp)
    if is_undiscounted(mdp):
        raise InputError("without a discount, a small change proves nothing about the error: use policy_iteration")
    return _discounted_solution(mdp, value_sweeps(_dynamics(mdp), read_epsilon(epsilon)), time_limit)


def policy_iteration(mdp: MDP, *, time_limit: float | None = None) -> MDPSolution:
    """The exact optimum. Without a discount there is nothing to give before the end, so a time limit is an error."""
    _dynamics(mdp)
    if is_undiscounted(mdp):
        with clock.time_limit(time_limit):
            return undiscounted.solve(mdp)
    return _discounted_solution(mdp, policy_sweeps(_dynamics(mdp)), time_limit)


def evaluate(mdp: MDP, policy: Sequence[Key] | dict[str, Key]) -> Vector:
    """The exact value of taking `policy[s]` in each state s, for ever."""
    dynamics = _dynamics(mdp)
    given = policy.items() if isinstance(policy, dict) else enumerate(policy)
    actions = {mdp.states.find(s): mdp.actions.find(a) for s, a in given}
    if len(actions) != len(mdp.states):
        raise InputError(f"the policy has {len(actions)} actions, but there are {len(mdp.states)} states")
    for s, a in actions.items():
        mdp.require_offered(a, [s])
    if is_undiscounted(mdp):
        return undiscounted.evaluate(mdp, actions)
    Discounted().require(dynamics)
    return _policy_values(dynamics, [actions[s] for s in range(len(actions))])
