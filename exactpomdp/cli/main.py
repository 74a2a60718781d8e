"""Dispatch, and the exit status. Status 1 is a verdict of fail and nothing else."""

import gc
import io
import os
import signal
import sys
import threading
import traceback
from collections.abc import Sequence
from typing import NoReturn

from exactpomdp.cli import console
from exactpomdp.cli.arguments import parser
from exactpomdp.errors import ExactPOMDPError, LimitError
from exactpomdp.interrupts import STOP_SIGNALS


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        return _dispatch(sys.argv[1:] if arguments is None else arguments)
    except ExactPOMDPError as error:
        console.notice(f"error: {error}")
        return console.LIMIT if isinstance(error, LimitError) else console.BAD_INPUT
    except BrokenPipeError:  # the reader has all that it wants, as with "| head"
        return console.BAD_INPUT
    except MemoryError:
        console.notice("error: the machine ran out of memory")
        return console.LIMIT
    except KeyboardInterrupt:
        console.notice("interrupted")
        return console.LIMIT
    except Exception as error:  # Python's own status for this would be 1
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{os.path.basename(place.filename)}, line {place.lineno}"
        console.notice(f"internal error, which is no verdict: {type(error).__name__}: {error} ({where})")
        return console.INTERNAL_ERROR


def _dispatch(arguments: Sequence[str]) -> int:
    try:
        options = parser(arguments).parse_args(arguments)
    except SystemExit as leaving:  # argparse has printed the help or the error
        if leaving.code:
            return console.BAD_INPUT
        console.write("")
        return console.DONE
    return int(options.handler(options))


def run() -> NoReturn:
    # Solvers make millions of tuples and no cycles, so frequent collections only cost time.
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for number in STOP_SIGNALS:
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup's choice to ignore one stands
            signal.signal(number, signal.default_int_handler)

    status = main()

    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    _drop_unwritten_output()
    if status == console.LIMIT and threading.active_count() > 1:
        os._exit(status)  # everything is saved, so do not wait for a first compilation or a worker thread
    gc.freeze()  # a last collection over Numba's objects would only delay the exit
    sys.exit(status)


def _drop_unwritten_output() -> None:
    """Python would try once more at exit, and change the status if that failed."""
    for stream in (sys.stdout, sys.stderr):
        try:
            if stream is not None:
                stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
