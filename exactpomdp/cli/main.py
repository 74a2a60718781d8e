"""Dispatch, and the exit status: 0 done or passed, 1 failed, 2 bad input, 3 a limit or undecided."""

import gc
import importlib
import io
import os
import sys
import threading
from collections.abc import Sequence
from typing import NoReturn

from exactpomdp.cli.arguments import parser
from exactpomdp.cli.console import BAD_INPUT, LIMIT, notice
from exactpomdp.errors import ExactPOMDPError, LimitError


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        options = parser().parse_args(arguments)
        module, _, function = options.handler.partition(":")
        return int(getattr(importlib.import_module(f"exactpomdp.cli.{module}"), function)(options))
    except SystemExit as leaving:  # argparse has printed the help or the error
        return int(leaving.code or 0)
    except ExactPOMDPError as error:
        notice(f"error: {error}")
        return LIMIT if isinstance(error, LimitError) else BAD_INPUT
    except MemoryError:
        notice("error: the machine ran out of memory")
        return LIMIT
    except KeyboardInterrupt:
        notice("interrupted")
        return LIMIT


def run() -> NoReturn:
    # Solvers make millions of tuples and no cycles, so frequent collections only cost time.
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = main()
        sys.stdout.flush()
    except BrokenPipeError:  # as with "| head"
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = BAD_INPUT
    if status == LIMIT and threading.active_count() > 1:
        # Everything is saved, so do not wait for a first compilation or a worker thread to finish.
        sys.stderr.flush()
        os._exit(status)
    gc.freeze()  # a last collection over Numba's objects would only delay the exit
    sys.exit(status)
