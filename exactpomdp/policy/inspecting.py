"""What a user's function does with its argument, as far as its code shows."""

import dis
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType
from typing import Any

_LOOKING_AROUND = frozenset(["locals", "vars", "eval", "exec", "f_locals"])  # they read an argument without naming it
# How the instructions begin that only fetch, build, compute or branch. Any other may have an effect.
_HARMLESS = (
    *("LOAD_", "STORE_FAST", "POP_", "COPY", "SWAP", "RESUME", "NOP", "EXTENDED_ARG", "RETURN_VALUE", "RETURN_CONST"),
    *("BUILD_", "LIST_APPEND", "LIST_EXTEND", "MAP_ADD", "FORMAT_"),
    *("BINARY_", "UNARY_", "COMPARE_OP", "IS_OP", "TO_BOOL", "JUMP_", "NOT_TAKEN"),
)


def argument_name(function: Callable[..., Any]) -> str | None:
    with suppress(TypeError, ValueError):  # some built-in functions have no signature
        return next(iter(inspect.signature(function).parameters), None)
    return None


def _code(function: Any, position: int = 0) -> tuple[CodeType, int] | None:
    """The code that a call runs, and the position at which it gets the argument. None if it is not Python's."""
    if isinstance(function, FunctionType):
        return function.__code__, position
    if isinstance(function, partial):
        return _code(function.func, position + len(function.args))
    if isinstance(function, MethodType):
        return _code(function.__func__, position + 1)
    call = function.__call__
    return _code(call, position) if isinstance(call, MethodType) else None


def ignores_argument(function: Callable[..., Any]) -> bool:
    """False in any doubt."""
    if (found := _code(function)) is None:
        return False
    code, position = found
    if position >= code.co_argcount:
        if not code.co_flags & inspect.CO_VARARGS:
            return False
        position = code.co_argcount + code.co_kwonlyargcount
    if not _LOOKING_AROUND.isdisjoint(code.co_names):
        return False
    for instruction in dis.get_instructions(code):
        operands = instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)
        if instruction.opcode not in dis.hasconst and code.co_varnames[position] in operands:
            return False
    return True


def may_keep_state(function: Callable[..., Any]) -> bool:
    """Whether it calls anything, draws from an iterator, or stores outside its own variables."""
    if (found := _code(function)) is None:
        return True
    for instruction in dis.get_instructions(found[0]):
        is_in_place = instruction.opname == "BINARY_OP" and instruction.argrepr.endswith("=")
        if is_in_place or not instruction.opname.startswith(_HARMLESS):
            return True
    return False
