"""Calling a user's agent."""

from collections.abc import Callable
from typing import Any

from exactpomdp.errors import ExactPOMDPError, InputError
from exactpomdp.rational import clip


def ask(function: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    """Calls the user's code, and names the call if it fails."""
    try:
        return function(*arguments, **named)
    except (ExactPOMDPError, MemoryError):
        raise
    except Exception as error:
        name = getattr(function, "__qualname__", type(function).__name__)
        shown = ", ".join(clip(str(argument)) for argument in (*arguments, *named.values()))
        raise InputError(f"the agent's {name}({shown}) must give an answer, but raised {error!r}") from error
