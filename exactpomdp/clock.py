"""Cooperative time limits: long loops call `checkpoint`, and callers open a `time_limit`."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from exactpomdp.errors import InputError, TimeLimitError

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Limit the enclosed work. An inner limit never outlasts an outer one."""
    if seconds is not None and not seconds >= 0:
        raise InputError(f"the time limit must be a number of seconds, at least 0, not {seconds}")
    end = math.inf if seconds is None else time.monotonic() + seconds
    token = _deadline.set(min(end, _deadline.get()))
    try:
        yield
    finally:
        _deadline.reset(token)


def remaining() -> float:
    """Seconds left, or infinity."""
    return max(0.0, _deadline.get() - time.monotonic())


def checkpoint() -> None:
    if time.monotonic() >= _deadline.get():
        raise TimeLimitError("the time limit was reached")
