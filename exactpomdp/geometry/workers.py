"""Pools of workers, and running short tasks on them under the time limit."""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from exactpomdp.clock import checkpoint
from exactpomdp.errors import InputError, LimitError

Result = TypeVar("Result")
MAX_JOBS = 1024
_IN_FLIGHT = 256


def result_of(future: "Future[Result]") -> Result:
    # A bare lock, since Ctrl-C within `concurrent.futures.wait` can leave its locks half released.
    finished = threading.Lock()
    finished.acquire()
    future.add_done_callback(lambda _: finished.release())
    while not finished.acquire(timeout=0.05):
        checkpoint()
    return future.result()


def run(executor: Executor | None, tasks: Iterable[Callable[[], Result]]) -> Iterator[Result]:
    """The results of short tasks, in order, whoever computes them."""
    pending: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            checkpoint()
            if executor is None:
                yield task()
                continue
            pending.append(executor.submit(task))
            if len(pending) > _IN_FLIGHT:
                yield result_of(pending.popleft())
        while pending:
            yield result_of(pending.popleft())
    except BrokenExecutor:
        raise LimitError("a worker process ended early: it was killed, ran out of memory or could not start") from None
    finally:
        for future in pending:
            future.cancel()


@contextmanager
def pool(jobs: int, floats: bool) -> Iterator[Executor | None]:
    """Threads for the compiled filter, which releases the interpreter lock; else processes."""
    if not isinstance(jobs, int) or not 1 <= jobs <= MAX_JOBS:
        raise InputError(f"jobs must be a whole number from 1 to {MAX_JOBS}, not {jobs}")
    if jobs == 1:
        yield None
        return
    executor = ThreadPoolExecutor(jobs) if floats else _processes(jobs)
    try:
        yield executor
    finally:
        executor.shutdown(wait=not floats, cancel_futures=True)  # processes must be reaped; their tasks are short


def _processes(jobs: int) -> Executor:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    return ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _start_worker)


def _start_worker() -> None:
    # Ctrl-C reaches the whole process group, and only the parent should act on it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A worker would otherwise wait for ever on a parent that was killed outright."""
    import multiprocessing

    parent = multiprocessing.parent_process()
    if parent is not None:
        parent.join()
        os._exit(0)
