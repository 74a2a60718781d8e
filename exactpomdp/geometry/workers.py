"""Where geometry's work runs: the compiled filter's loader, and pools of workers."""

import importlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from exactpomdp.clock import checkpoint
from exactpomdp.errors import InputError

Result = TypeVar("Result")
MAX_JOBS = 1024
_IN_FLIGHT = 256


def _result(future: "Future[Result]") -> Result:
    while not wait([future], timeout=0.05).done:
        checkpoint()
    return future.result()


@cache
def _loading() -> "Future[None]":
    # The first compilation takes seconds. On a thread, it holds up neither Ctrl-C nor a time limit.
    pool = ThreadPoolExecutor(1)
    future = pool.submit(lambda: importlib.import_module("exactpomdp.geometry.filtered").warm_up())
    pool.shutdown(wait=False)
    return future


def load_filter() -> None:
    _result(_loading())


def filter_is_loaded() -> bool:
    return bool(_loading.cache_info().currsize) and _loading().done()


def run(executor: Executor | None, task: Callable[..., Result], calls: Iterable[tuple[Any, ...]]) -> Iterator[Result]:
    """The results of short tasks, in order, whoever computes them."""
    pending: deque[Future[Result]] = deque()
    try:
        for arguments in calls:
            checkpoint()
            if executor is None:
                yield task(*arguments)
                continue
            pending.append(executor.submit(task, *arguments))
            if len(pending) > _IN_FLIGHT:
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())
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
    import signal
    from concurrent.futures import ProcessPoolExecutor

    # Ctrl-C reaches the whole process group, and only the parent should act on it.
    ignore = (signal.SIGINT, signal.SIG_IGN)
    return ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), signal.signal, ignore)
