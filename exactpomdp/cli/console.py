"""What every command shares: loading a model, and writing results, notices and progress."""

import json
import os
import re
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from exactpomdp.errors import FormatError, InputError
from exactpomdp.formats.alpha import read_alpha
from exactpomdp.formats.files import check_writable, read_text
from exactpomdp.formats.pomdp_reader import parse_model
from exactpomdp.model import examples
from exactpomdp.model.mdp import MDP
from exactpomdp.model.pomdp import POMDP
from exactpomdp.rational import Vector, exact, pretty

DONE, FAILED, BAD_INPUT, LIMIT = range(4)
STATUS = {"pass": DONE, "fail": FAILED, "undecided": LIMIT}


def notice(message: str) -> None:
    print(f"exactpomdp: {message}", file=sys.stderr)


def emit(options: Namespace, data: Callable[[], Any], text: Callable[[], object]) -> None:
    print(json.dumps(data()) if options.json else str(text()).rstrip("\n"))


def load_any(options: Namespace) -> POMDP | MDP:
    """A file wins over an example of the same name."""
    name = options.model
    if not os.path.isfile(name) and (example := examples.BY_NAME.get(name.replace("_", "-"))):
        return example() if options.discount is None else example().with_discount(options.discount)
    if not os.path.exists(name):
        raise FormatError(f"there is no such file or example (the examples are {', '.join(examples.BY_NAME)})", name)
    model = parse_model(read_text(name), discount=options.discount, as_written=options.as_written, source=name)
    if changes := model.adjustments:
        worst = max(changes, key=lambda change: abs(change.sum - 1))
        rows = (
            "1 row missed 1 and was divided by its sum"
            if len(changes) == 1
            else f"{len(changes)} rows missed 1 and were divided by their sums"
        )
        notice(f"{rows} ({worst.row} sums to {pretty(worst.sum)}); --as-written keeps them")
    return model


def load_pomdp(options: Namespace) -> POMDP:
    model = load_any(options)
    if isinstance(model, MDP):
        raise FormatError(
            "this is an MDP (there is no 'observations:' line), which only show and solve take", options.model
        )
    return model


def load_terminal(options: Namespace, model: POMDP) -> list[Vector] | None:
    return None if options.terminal_values is None else read_alpha(options.terminal_values, model).vectors


def belief_option(words: list[str] | None, model: POMDP) -> Vector:
    """Probabilities, separated by spaces or commas, or one state's name."""
    if words is None:
        return model.start
    if len(words) == 1 and words[0] in model.states and len(model.states) > 1:
        return model.belief(words[0])
    return model.belief(" ".join(words).replace(",", " ").split())


@contextmanager
def progress() -> Iterator[Callable[[str], None] | None]:
    """On a terminal, one line that shows the latest step and a running clock."""
    if not sys.stderr.isatty():
        yield None
        return
    latest, started, finished = ["working"], time.monotonic(), threading.Event()

    def tick() -> None:
        while not finished.wait(0.5):
            sys.stderr.write(f"\r\033[K{latest[0]} ({time.monotonic() - started:.0f} s)")
            sys.stderr.flush()

    thread = threading.Thread(target=tick, daemon=True)
    thread.start()
    try:
        yield lambda message: latest.__setitem__(0, message)
    finally:
        finished.set()
        thread.join()
        sys.stderr.write("\r\033[K")


def check_outputs(outputs: Sequence[str | None], inputs: Sequence[str | None]) -> None:
    """Before any work: each output can be written, and replaces neither an input nor another output."""
    taken = {os.path.realpath(path) for path in inputs if path and os.path.exists(path)}
    for path in outputs:
        if path is not None:
            check_writable(path)
            if os.path.realpath(path) in taken:
                raise InputError(f"{path} would overwrite another file of this command: choose another name")
            taken.add(os.path.realpath(path))


def shortened(message: str) -> str:
    """The message with a decimal beside each long fraction."""
    return re.sub(r"-?\b\d{6,200000}/\d{6,200000}\b", lambda match: pretty(exact(match[0])), message)
