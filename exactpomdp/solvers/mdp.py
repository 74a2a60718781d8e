"""MDPs, exactly.

    Q(s, a) = r(s, a) + discount * sum over s' of T(s' | s, a) V(s'),    V'(s) = max over a of Q(s, a)

A finite horizon repeats that step. Value iteration repeats it until the residual proves the error
small. Policy iteration solves each policy's linear system, and ends at the exact optimum.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import islice
from typing import Any

from exactpomdp import clock
from exactpomdp.errors import InputError, NotExactError, TimeLimitError
from exactpomdp.model import linear
from exactpomdp.model.display import Displayable
from exactpomdp.model.graph import PlanGraph
from exactpomdp.model.mdp import MDP
from exactpomdp.model.names import Key
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import ZERO, Vector, brief, dot, exact
from exactpomdp.solvers.solution import Bounds, Interrupted
from exactpomdp.solvers.stage import maximisers, read_horizon, read_terminal


@dataclass(frozen=True, repr=False)
class MDPSolution(Displayable):
    """`estimate` is within `error` of the optimal values in every state, and `q[a][s]` leads to it."""

    model: MDP
    status: str
    horizon: int | None
    estimate: Vector
    q: tuple[Vector, ...]
    error: Fraction = ZERO
    iterations: int = 0

    @property
    def is_exact(self) -> bool:
        return self.horizon is not None or self.status == "optimal"

    @property
    def values(self) -> Vector:
        """The optimal value of each state."""
        self._require_exact()
        return self.estimate

    def _require_exact(self) -> None:
        if not self.is_exact:
            raise NotExactError(f"this solution is {self.status}, not exact: use bounds(state)")

    def bounds(self, state: Any = None) -> Bounds:
        weights = self._weights(state)
        centre, radius = dot(weights, self.estimate), self.error * sum(weights)
        return Bounds(centre - radius, centre + radius)

    def value(self, state: Any = None) -> Fraction:
        """The value of a state, or its mean over a distribution (the start by default)."""
        return dot(self._weights(state), self.values)

    def _weights(self, state: Any) -> Vector:
        return self.model.hidden.belief({state: 1} if isinstance(state, int) else state)

    def q_values(self, state: Key) -> dict[str, Fraction]:
        self._require_exact()
        s = self.model.states.find(state)
        return {action: q[s] for action, q in zip(self.model.actions, self.q)}

    def best_actions(self, state: Key) -> tuple[str, ...]:
        return maximisers(self.q_values(state)) if self.horizon != 0 else ()

    @property
    def policy(self) -> dict[str, str]:
        """A greedy action for each state. It loses at most twice `error`."""
        columns = zip(self.model.states, zip(*self.q))
        return {state: self.model.actions[q.index(max(q))] for state, q in columns}

    def __repr__(self) -> str:
        horizon = "infinite" if self.horizon is None else self.horizon
        return f"<MDPSolution: {self.status}, horizon {horizon}, error at most {brief(self.error)}>"


def _step(model: POMDP, values: Vector) -> tuple[tuple[Vector, ...], Vector]:
    q = []
    for rewards, rows in zip(model.r, model.flow):
        clock.checkpoint()
        q.append(tuple(r + model.discount * sum(p * values[t] for t, p in row) for r, row in zip(rewards, rows)))
    return tuple(q), tuple(map(max, zip(*q)))


def _last(steps: Iterator[MDPSolution], time_limit: float | None) -> MDPSolution:
    """The last solution that is yielded in time. The first must take no work."""
    last = next(steps)
    try:
        with clock.time_limit(time_limit):
            for last in steps:  # noqa: B007
                pass
    except TimeLimitError:
        return replace(last, status="stopped")
    except KeyboardInterrupt:
        raise Interrupted(replace(last, status="stopped")) from None
    return last


def _stages(mdp: MDP, values: Vector) -> Iterator[MDPSolution]:
    q: tuple[Vector, ...] = ()
    h = 0
    while True:
        yield MDPSolution(mdp, "optimal", h, values, q, ZERO, h)
        h, (q, values) = h + 1, _step(mdp.hidden, values)


def finite_horizon(mdp: MDP, horizon: int, *, terminal: Any = None, time_limit: float | None = None) -> MDPSolution:
    mdp.hidden.require_numbers("solving")
    # The state is seen at the end too, so several terminal vectors count by their maximum.
    ends = tuple(map(max, zip(*read_terminal(mdp.hidden, terminal))))
    return _last(islice(_stages(mdp, ends), read_horizon(horizon) + 1), time_limit)


def _unsolved(mdp: MDP) -> MDPSolution:
    model = mdp.hidden
    model.require_contraction()
    error = model.largest_reward * model.contraction / (1 - model.contraction)
    return MDPSolution(mdp, "bounded", None, tuple(map(max, zip(*model.r))), model.r, error, 1)


def _advance(last: MDPSolution, values: Vector) -> MDPSolution:
    """One step from `values`. A residual of d puts it within d c / (1 - c) of the optimum."""
    model = last.model.hidden
    q, after = _step(model, values)
    change = max(abs(x - y) for x, y in zip(after, values))
    error = change * model.contraction / (1 - model.contraction)
    return MDPSolution(last.model, "bounded" if change else "optimal", None, after, q, error, last.iterations + 1)


def value_iteration(mdp: MDP, *, epsilon: Any = "1e-6", time_limit: float | None = None) -> MDPSolution:
    """Stop once the bounds on the optimal values are at most `epsilon` apart."""
    width = read_epsilon(epsilon)

    def steps() -> Iterator[MDPSolution]:
        yield (last := _unsolved(mdp))
        while True:
            yield (last := _advance(last, last.estimate))
            if 2 * last.error <= width:
                return

    return _last(steps(), time_limit)


def evaluate(mdp: MDP, policy: Sequence[Key] | dict[str, Key]) -> Vector:
    """The exact discounted value of taking `policy[s]` in each state s."""
    model = mdp.hidden
    model.require_contraction()
    given = policy.items() if isinstance(policy, dict) else enumerate(policy)
    actions = sorted({model.states.find(s): model.actions.find(a) for s, a in given}.items())
    if len(actions) != len(model.states):
        raise InputError(f"the policy has {len(actions)} actions, but there are {len(model.states)} states")
    rows = [{t: model.discount * p for t, p in model.flow[a][s]} for s, a in actions]
    return tuple(linear.solve([model.r[a][s] for s, a in actions], rows))


def policy_iteration(mdp: MDP, *, time_limit: float | None = None) -> MDPSolution:
    """Each policy is strictly better than the last in some state, so this ends, at the optimum."""

    def steps() -> Iterator[MDPSolution]:
        yield (last := _unsolved(mdp))
        while last.status != "optimal":
            yield (last := _advance(last, evaluate(mdp, list(last.policy.values()))))

    return _last(steps(), time_limit)


def read_epsilon(epsilon: Any) -> Fraction:
    width = exact(epsilon)
    if width <= 0:
        raise InputError(f"epsilon must be above 0, not {brief(width)}")
    return width


def qmdp_bound(model: POMDP, *, horizon: int | None = None, terminal: Any = None) -> tuple[Vector, ...]:
    """One vector for each action, whose envelope is an upper bound: the state is revealed after one step."""
    mdp = MDP.underlying(model)
    solution = policy_iteration(mdp) if horizon is None else finite_horizon(mdp, horizon, terminal=terminal)
    if solution.status == "stopped":
        clock.checkpoint()  # the caller's time limit
    return solution.q or (solution.estimate,)


def blind_bound(model: POMDP, *, horizon: int | None = None, terminal: Any = None) -> tuple[Vector, ...]:
    """One vector for each action, whose envelope is a lower bound: repeat that action whatever is seen."""
    actions = range(len(model.actions))
    if horizon is None:
        return PlanGraph(model, [(a, a) for a in actions]).vectors
    vectors = read_terminal(model, terminal)[:1] * len(actions)
    for _ in range(read_horizon(horizon)):
        clock.checkpoint()
        vectors = [model.backup(a, [vectors[a]] * len(model.observations)) for a in actions]
    return tuple(vectors)
