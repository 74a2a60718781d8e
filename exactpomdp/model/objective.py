"""What is to be maximised. Each objective says for itself when it has an answer."""

from dataclasses import dataclass
from typing import Any, TypeAlias

from exactpomdp.errors import InputError
from exactpomdp.model.dynamics import Dynamics
from exactpomdp.rational import ZERO, Vector, as_array, exact, is_sequence, pretty, read_vectors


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


Objective: TypeAlias = Finite | Discounted


def read_count(count: Any, name: str) -> int:
    if isinstance(count, bool) or not hasattr(count, "__index__") or count < 0:
        raise InputError(f"{name} must be a whole number, at least 0, not {count!r}")
    return int(count)


def read_finite(state_count: int, horizon: Any, terminal: Any = None) -> Finite:
    """`terminal` is one vector or several. The default is the zero vector."""
    steps = read_count(horizon, "the horizon")
    if terminal is None:
        return Finite(steps, ((ZERO,) * state_count,))
    terminal = as_array(terminal)
    is_one_vector = is_sequence(terminal) and len(terminal) > 0 and not is_sequence(terminal[0])
    try:
        return Finite(steps, tuple(read_vectors([terminal] if is_one_vector else terminal, state_count, exact)))
    except InputError as error:
        raise InputError(f"terminal values: {error}") from None


def read_objective(dynamics: Dynamics, horizon: Any, terminal: Any = None) -> Objective:
    """The objective that a user's options ask for, if these dynamics give it an answer."""
    if horizon is not None:
        return read_finite(dynamics.state_count, horizon, terminal)
    if terminal is not None:
        raise InputError("terminal values need a horizon")
    Discounted().require(dynamics)
    return Discounted()
