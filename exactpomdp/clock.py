"""Cooperative time limits: long loops call `checkpoint`, and callers open a `time_limit`."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Real

from exactpomdp.errors import InputError, TimeLimitError

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Limit the enclosed work. An inner limit never outlasts an outer one."""
    if seconds is not None and not (isinstance(seconds, Real) and float(seconds) >= 0):
        raise InputError(f"the time limit must be a number of seconds, at least 0, not {seconds!r}")
    with grace(min(math.inf if seconds is None else seconds, remaining())):
        yield


@contextmanager
def grace(seconds: float) -> Iterator[None]:
    """Give the enclosed work its own time, even if the outer limit has passed."""
    token = _deadline.set(time.monotonic() + seconds)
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
