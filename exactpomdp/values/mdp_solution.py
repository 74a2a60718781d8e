"""The result of solving an MDP."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactpomdp.errors import NotExactError
from exactpomdp.model.mdp import MDP
from exactpomdp.model.names import Key
from exactpomdp.rational import ZERO, Bounds, Vector, brief, is_infinite, mean
from exactpomdp.rational.symbols import mass, sum_of_products
from exactpomdp.values.description import describe_mdp_solution
from exactpomdp.values.lookahead import best_of, maximisers
from exactpomdp.values.solutions import Status


@dataclass(frozen=True, repr=False)
class MDPSolution:
    """`estimate` is within `error` of the optimal values in every state, and `q[a][s]` leads to it.

    Without a discount a value can be an infinite float, and `best` has each state's best actions.
    """

    model: MDP
    status: Status
    horizon: int | None
    estimate: Vector
    q: tuple[Vector, ...]
    error: Fraction = ZERO
    iterations: int = 0
    best: tuple[tuple[int, ...], ...] | None = None

    @property
    def is_exact(self) -> bool:
        return self.horizon is not None or self.status == "optimal"

    def _require_exact(self) -> None:
        if not self.is_exact:
            raise NotExactError(f"this solution is {self.status}, not exact: use bounds(state)")

    @property
    def values(self) -> Vector:
        """The optimal value of each state."""
        self._require_exact()
        return self.estimate

    def bounds(self, state: Any = None) -> Bounds:
        row = self.model.belief_row({state: 1} if isinstance(state, int) else state)
        if self.best is not None:
            return Bounds.exactly(mean(row, self.estimate))
        centre = sum_of_products([(p, self.estimate[s]) for s, p in row])
        radius = self.error * mass(row)
        return Bounds(centre - radius, centre + radius)

    def value(self, state: Any = None) -> Fraction:
        """The value of a state, or its mean over a distribution (the start by default)."""
        self._require_exact()
        return self.bounds(state).lower

    def q_values(self, state: Key) -> dict[str, Fraction]:
        self._require_exact()
        s = self.model.states.find(state)
        return {self.model.actions[a]: q[s] for a, q in enumerate(self.q) if a in self.model.offers(s)}

    def best_actions(self, state: Key) -> tuple[str, ...]:
        if self.horizon == 0:
            return ()
        if self.best is not None:
            return tuple(self.model.actions[a] for a in self.best[self.model.states.find(state)])
        return best_of(self.q_values(state))

    @property
    def policy(self) -> dict[str, str]:
        """A greedy action for each state. It loses at most twice `error`."""
        if self.best is not None:
            return {state: self.best_actions(state)[0] for state in self.model.states}
        choices = [self.model.actions[maximisers(q_values)[0]] for q_values in zip(*self.q)]
        return dict(zip(self.model.states, choices))

    @property
    def reason(self) -> str | None:
        """Why the value at the start is infinite, if it is."""
        s = next((s for s, _ in self.model.start_row if is_infinite(self.estimate[s])), None)
        if s is None:
            return None
        if self.estimate[s] > 0:
            cause = "a policy has a chance of earning for ever"
        elif self.model.goal is not None:
            cause = "no policy surely reaches the goal"
        else:
            cause = "every policy has a chance of losing for ever"
        return f"From state {self.model.states[s]}, {cause}."

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        return {"text/html": describe_mdp_solution(self).html()}

    def __repr__(self) -> str:
        horizon = "infinite" if self.horizon is None else self.horizon
        return f"<MDPSolution: {self.status}, horizon {horizon}, error at most {brief(self.error)}>"
