"""Bringing the filter in. NumPy and Numba are imported here first, and only when asked for."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache

from exactpomdp.geometry.workers import result_of
from exactpomdp.memory import has_room_for_numpy


def _load() -> bool:
    try:
        if not has_room_for_numpy():
            raise MemoryError("the process is limited to less than 1 GiB")
        from exactpomdp.geometry.filter.arrays import warm_up

        warm_up()
    except Exception as error:  # whatever went wrong, exact arithmetic gives the same answers
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        logging.getLogger("exactpomdp").warning(
            "exactpomdp: the float filter could not be loaded (%s). The answer is the same, but slower.", reason
        )
        return False
    return True


@cache
def _loading() -> "Future[bool]":
    # The first compilation takes seconds. On a thread, it holds up neither Ctrl-C nor a time limit.
    pool = ThreadPoolExecutor(1)
    future = pool.submit(_load)
    pool.shutdown(wait=False)
    return future


def load_filter() -> bool:
    """Whether the filter works on this machine. The first call waits for it."""
    return result_of(_loading())


def has_been_tried() -> bool:
    """Whether `load_filter` would answer at once."""
    return _loading.cache_info().currsize > 0 and _loading().done()
