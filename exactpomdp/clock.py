"""Cooperative time limits: callers open a `time_limit`, and every long loop calls `checkpoint`."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from numbers import Real
from typing import TypeVar

from exactpomdp.errors import InputError, TimeLimitError

Item = TypeVar("Item")

# What a step gets when nothing can be reported without it. It is ample for any small model.
GRACE_SECONDS = 1.0
_ITEMS_BETWEEN_CHECKS = 256

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


@contextmanager
def _allowed(seconds: float) -> Iterator[None]:
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def time_limit(seconds: float | None) -> AbstractContextManager[None]:
    """Limit the enclosed work. An inner limit never outlasts an outer one."""
    if seconds is None:
        seconds = math.inf
    if not (isinstance(seconds, Real) and float(seconds) >= 0):
        raise InputError(f"the time limit must be a number of seconds, at least 0, not {seconds!r}")
    return _allowed(min(seconds, remaining()))


def grace(seconds: float = GRACE_SECONDS) -> AbstractContextManager[None]:
    """Give the enclosed work at least this long, even if the outer limit has passed."""
    return _allowed(max(seconds, remaining()))


def unlimited() -> AbstractContextManager[None]:
    """For saving what is finished, which no limit may cut short."""
    return _allowed(math.inf)


def remaining() -> float:
    """Seconds left, or infinity."""
    return max(0.0, _deadline.get() - time.monotonic())


def checkpoint() -> None:
    if time.monotonic() >= _deadline.get():
        raise TimeLimitError("the time limit was reached")


def timely(items: Iterable[Item]) -> Iterator[Item]:
    """The items, with a checkpoint now and then. It suits loops whose single steps are short."""
    for count, item in enumerate(items, 1):
        if count % _ITEMS_BETWEEN_CHECKS == 0:
            checkpoint()
        yield item
