"""Bringing compiled code in. NumPy and Numba are imported through a `Loader` first, and only when asked for."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from exactpomdp.geometry.workers import result_of
from exactpomdp.memory import has_room_for_numpy


class Loader:
    def __init__(self, warm_up: Callable[[], None], warning: str) -> None:
        """`warm_up` imports the code and runs it once. If that fails, the warning is logged with the reason."""
        self._warm_up, self._warning = warm_up, warning
        self._future: Future[bool] | None = None

    def _load(self) -> bool:
        try:
            if not has_room_for_numpy():
                raise MemoryError("the process is limited to less than 1 GiB")
            self._warm_up()
        except Exception as error:  # whatever went wrong, exact arithmetic still gives true answers
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
            logging.getLogger("exactpomdp").warning("exactpomdp: " + self._warning, reason)
            return False
        return True

    def load(self) -> bool:
        """Whether the code works on this machine. The first call waits for it."""
        if self._future is None:
            # The first compilation takes seconds. On a thread, it holds up neither Ctrl-C nor a time limit.
            pool = ThreadPoolExecutor(1)
            self._future = pool.submit(self._load)
            pool.shutdown(wait=False)
        return result_of(self._future)

    @property
    def is_loading(self) -> bool:
        return self._future is not None and not self._future.done()

    @property
    def has_been_tried(self) -> bool:
        """Whether `load` would answer at once."""
        return self._future is not None and self._future.done()


def _warm_up_filter() -> None:
    from exactpomdp.geometry.filter.arrays import warm_up

    warm_up()


FILTER = Loader(_warm_up_filter, "the float filter could not be loaded (%s). The answer is the same, but slower.")
