"""What is to be maximised. Each objective says for itself when it has an answer."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

from exactpomdp.errors import InputError
from exactpomdp.model.base import Model
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.model.names import listing
from exactpomdp.rational import ONE, ZERO, Vector, as_array, exact, is_sequence, pretty, read_vectors


@dataclass(frozen=True)
class Finite:
    """The discounted sum of `horizon` rewards, and then the best of the terminal vectors."""

    horizon: int
    terminal: tuple[Vector, ...]

    def is_defined_for(self, dynamics: Dynamics) -> bool:
        return True

    @property
    def ends_in_zero(self) -> bool:
        return not any(map(any, self.terminal))


@dataclass(frozen=True)
class Discounted:
    """The discounted sum of all rewards."""

    horizon: None = None

    def is_defined_for(self, dynamics: Dynamics) -> bool:
        return dynamics.contraction < 1

    def require(self, dynamics: Dynamics) -> None:
        if not self.is_defined_for(dynamics):
            cause = "discount" if dynamics.discount == 1 else "discount times the largest row mass"
            raise InputError(
                f"an infinite horizon needs a {cause} below 1, and it is {pretty(dynamics.contraction)}: "
                "give a horizon (--horizon H) or a lower discount (--discount G)"
            )


@dataclass(frozen=True)
class Total:
    """The sum of all rewards with no discount, or a goal's chance or cost. The model's `live` says which."""

    horizon: None = None

    def is_defined_for(self, dynamics: Dynamics) -> bool:
        """Only as far as the rows go. On a loop, a row that missed 1 would make or lose mass without end."""
        return all(mass == dynamics.scale for masses in dynamics.masses for mass in masses)

    def require(self, model: Model, origins: Iterable[int]) -> None:
        """Every policy must have a total from each of these states."""
        if not self.is_defined_for(model.dynamics) or sum(p for _, p in model.start_row) != 1:
            raise InputError(
                "with neither a discount nor a horizon, every row must sum to exactly 1: leave out --as-written"
            )
        states = model.live.reachable(origins)
        if len(model.live.signs(states)) == 2 and (loop := model.live.loop(states)):
            steps = [f"{model.actions[a]} in {model.states[s]}" for s, a in loop]
            raise InputError(
                "at discount 1 a total needs rewards of one sign, or runs that end. Here they have both signs, and a "
                f"run can repeat this loop for ever: {listing(steps, 6)}. "
                "Give a horizon (--horizon H) or a lower discount (--discount G)"
            )


def is_undiscounted(model: Model) -> bool:
    """Whether its infinite horizon is a `Total`."""
    return model.goal is not None or (model.discount == 1 and model.dynamics.contraction >= 1)


Objective: TypeAlias = Finite | Discounted | Total


def read_count(count: Any, name: str) -> int:
    if isinstance(count, bool) or not hasattr(count, "__index__") or count < 0:
        raise InputError(f"{name} must be a whole number, at least 0, not {count!r}")
    return int(count)


def usual_terminal(model: Model) -> Vector:
    """What each state is worth when the steps run out: 1 in a goal whose chance is asked for, and otherwise 0."""
    model.require_objective()
    return tuple([ONE if s in model.paying_states else ZERO for s in range(len(model.states))])


def read_finite(model: Model, horizon: Any, terminal: Any = None) -> Finite:
    """`terminal` is one vector or several. The default is `usual_terminal`."""
    steps = read_count(horizon, "the horizon")
    usual, goal = usual_terminal(model), model.goal
    if goal is not None and goal.is_cost and goal.avoided:
        raise InputError(
            "with a horizon, the cost of a run that ends in an avoided state is ambiguous: "
            "leave out --avoid (avoid= in Python) or the horizon"
        )
    if terminal is None:
        return Finite(steps, (usual,))
    if goal is not None:
        raise InputError("a goal says what the end of a run is worth, so it takes no terminal values")
    state_count = len(model.states)
    terminal = as_array(terminal)
    is_one_vector = is_sequence(terminal) and len(terminal) > 0 and not is_sequence(terminal[0])
    try:
        return Finite(steps, tuple(read_vectors([terminal] if is_one_vector else terminal, state_count, exact)))
    except InputError as error:
        raise InputError(f"terminal values: {error}") from None


def read_objective(model: Model, horizon: Any, terminal: Any = None) -> Objective:
    """The objective that a user's options ask for, if the model gives it an answer."""
    if horizon is not None:
        return read_finite(model, horizon, terminal)
    if terminal is not None:
        raise InputError("terminal values need a horizon")
    if is_undiscounted(model):
        Total().require(model, [s for s, _ in model.start_row])
        return Total()
    Discounted().require(model.dynamics)
    return Discounted()
