"""How the filter's functions are compiled."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core.dispatcher import Dispatcher
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Function = TypeVar("Function", bound=Callable[..., object])

_dispatchers: list[Dispatcher] = []


def _dispatcher(function: Function, **changes: object) -> Dispatcher:
    # Fused multiply-add only removes roundings. No other liberty is taken with the arithmetic.
    # Without reference counts, passing an array is free, so nothing compiled may allocate. That option is
    # private to Numba, which is why pyproject.toml allows only the versions that we have tested.
    options: dict[str, Any] = {"_nrt": False, "forceinline": True, "fastmath": {"contract"}, "error_model": "numpy"}
    options |= {"no_cfunc_wrapper": True, **changes}
    dispatcher = numba.njit(nogil=True, **options)(function)
    if not isinstance(dispatcher, Dispatcher):
        raise ImportError("Numba's compiler is switched off")
    return dispatcher


def compiled(function: Function) -> Function:
    dispatcher = _dispatcher(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile in each process
        dispatcher.enable_caching()
    _dispatchers.append(dispatcher)
    return cast(Function, dispatcher)


def internal(function: Function) -> Function:
    """Only compiled code may call it. That halves the time that it takes to compile."""
    return cast(Function, _dispatcher(function, no_cpython_wrapper=True))


def reordered(function: Function) -> Function:
    """Internal, and for a search alone: its sums may be taken in any order, which lets them use vector instructions."""
    return cast(Function, _dispatcher(function, no_cpython_wrapper=True, fastmath={"contract", "reassoc"}))


def inlined(function: Function) -> Function:
    """For a large part of one compiled function. Compiling it by itself as well would only take time."""
    return cast(Function, numba.njit(inline="always")(function))


def clear_cache() -> None:
    for dispatcher in _dispatchers:
        dispatcher.recompile()
