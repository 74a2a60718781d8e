"""Running a solver in any language on the conformance suite: no shell, a scratch folder, a time-out."""

import contextlib
import os
import re
import shutil
import signal
import stat
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import FrameType
from typing import IO, Any

import psutil  # type: ignore[import-untyped, unused-ignore]

from exactpomdp.clock import checkpoint
from exactpomdp.errors import InputError
from exactpomdp.rational import approximate, clip
from exactpomdp.testing.conformance import CaseResult, SuiteReport, judge_case
from exactpomdp.testing.suite import Case, cases
from exactpomdp.verification.verify import check_options

_PLACEHOLDER = re.compile(r"\{(model|horizon|output|discount)\}")
_MODEL = "model.POMDP"
_OUTPUT = "solution"
_TAIL_BYTES = 400
_POLL_SECONDS = 0.1
_SECONDS_TO_DIE = 5
_STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class _Interrupts:
    """Holds back Ctrl-C and its kind, except where they are `allowed`.

    `finally` is not enough: an interrupt could strike just before its `try`, or in the middle of the cleaning up.
    """

    def __init__(self) -> None:
        self._handlers: dict[int, Callable[[int, FrameType | None], object]] = {}
        self._waiting: list[int] = []
        self._is_holding = True

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        with contextlib.ExitStack() as on_exit:
            on_exit.callback(self._deliver)
            is_main_thread = threading.current_thread() is threading.main_thread()
            for number in _STOP_SIGNALS:
                handler = signal.getsignal(number)
                if is_main_thread and callable(handler):  # no other thread is ever interrupted
                    self._handlers[number] = handler
                    on_exit.callback(signal.signal, number, handler)
                    signal.signal(number, self._receive)
            yield

    @contextlib.contextmanager
    def allowed(self) -> Iterator[None]:
        self._is_holding = False
        try:
            self._deliver()
            yield
        finally:
            self._is_holding = True

    def _receive(self, number: int, frame: FrameType | None) -> None:
        if self._is_holding:
            self._waiting.append(number)
            return
        # If the handler raises, a second interrupt must wait for the cleaning up.
        self._is_holding = True
        self._handlers[number](number, frame)
        self._is_holding = False

    def _deliver(self) -> None:
        waiting, self._waiting = self._waiting, []
        for number in waiting:
            signal.raise_signal(number)


class _Tail(threading.Thread):
    """Keeps a pipe empty, so that its writer never blocks, and remembers only the last bytes."""

    def __init__(self, pipe: IO[bytes]) -> None:
        super().__init__(daemon=True)
        self._pipe = pipe
        self._bytes = b""

    def run(self) -> None:
        with self._pipe:
            while chunk := self._pipe.read(1 << 16):
                self._bytes = (self._bytes + chunk)[-_TAIL_BYTES:]

    def last_line(self) -> str:
        self.join(timeout=1)  # a process beyond our reach may keep the pipe open for ever
        lines = self._bytes.decode(errors="replace").strip().splitlines()
        return lines[-1].strip()[:120] if lines else ""


class _Family:
    """The program, which leads a session of its own, and the processes that it starts."""

    def __init__(self, program: subprocess.Popen[bytes]) -> None:
        self._program = program
        self._members: set[psutil.Process] = set()

    def look(self) -> list[psutil.Process]:
        """The living members. Each is remembered, since nothing leads to an orphan in another session."""
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                if self._is_in_session(pid):
                    self._members.add(psutil.Process(pid))
        living = []
        for member in list(self._members):
            with contextlib.suppress(psutil.Error):
                if member.is_running() and member.status() != psutil.STATUS_ZOMBIE:
                    living.append(member)
                    self._members.update(member.children(recursive=True))
        return living

    def _is_in_session(self, pid: int) -> bool:
        leader = os.getsid(pid) if hasattr(os, "getsid") else pid  # Windows has no sessions
        return leader == self._program.pid

    def kill(self) -> None:
        """Returns once all are dead, so that none writes to the scratch folder while it is removed."""
        deadline = time.monotonic() + _SECONDS_TO_DIE
        while self.look() and time.monotonic() < deadline:
            for member in self._members:
                with contextlib.suppress(psutil.Error):
                    member.kill()
            time.sleep(0.01)
        self._program.kill()
        self._program.wait()


def _mentions(command: Sequence[str], placeholder: str) -> bool:
    return any(placeholder in word for word in command)


def _anchored(command: Sequence[str]) -> list[str]:
    """The program runs in a scratch folder, so its own path and any file named after it become absolute."""
    if isinstance(command, str) or not command:
        raise InputError("give the program and its arguments as a list, such as: -- solver {model} {horizon} {output}")
    program = shutil.which(command[0])
    if program is None:
        raise InputError(f"the program {clip(command[0], 200)} was not found, or is not executable")
    if not _mentions(command, "{model}"):
        raise InputError("no argument holds {model}, so the program would not know what to solve")
    words = [os.path.abspath(program)]
    for word in command[1:]:
        words.append(os.path.abspath(word) if os.path.isfile(word) else word)
    return words


def _without_horizon_option(command: Sequence[str]) -> list[str]:
    """Leaves out "--horizon={horizon}" and "-horizon {horizon}". A positional {horizon} stays."""
    words: list[str] = []
    for word in command:
        is_option_with_value = word.startswith("-") and "{horizon}" in word
        is_value_of_option = word == "{horizon}" and words[-1].startswith("-")
        if is_value_of_option:
            words.pop()
        elif not is_option_with_value:
            words.append(word)
    return words


def _arguments(command: Sequence[str], case: Case, folder: Path) -> list[str]:
    """The command with its placeholders filled in."""
    values = {
        "model": str(folder / _MODEL),
        "output": str(folder / _OUTPUT),
        "horizon": "inf" if case.horizon is None else str(case.horizon),
        "discount": approximate(case.model.discount),
    }

    def value_of(placeholder: re.Match[str]) -> str:
        return values[placeholder[1]]

    if case.horizon is None:
        command = _without_horizon_option(command)
    return [_PLACEHOLDER.sub(value_of, word) for word in command]


def _wait(program: subprocess.Popen[bytes], family: _Family, timeout: float, interrupts: _Interrupts) -> int | None:
    """The exit status, or None after the time-out."""
    deadline = time.monotonic() + timeout
    while (remaining := deadline - time.monotonic()) > 0:
        # An interrupt inside `Popen.wait` can leave its lock taken, so one is let in only between waits.
        with interrupts.allowed():
            checkpoint()
        with contextlib.suppress(subprocess.TimeoutExpired):
            return program.wait(min(remaining, _POLL_SECONDS))
        family.look()
    return None


def _execute(arguments: list[str], folder: Path, timeout: float, interrupts: _Interrupts) -> str | None:
    """What went wrong, if anything."""
    try:
        program = subprocess.Popen(
            arguments,
            bufsize=0,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        return f"could not start: {error.strerror}"
    family = _Family(program)
    try:
        assert program.stderr is not None
        errors = _Tail(program.stderr)
        errors.start()
        status = _wait(program, family, timeout, interrupts)
    finally:
        family.kill()
        _unlock(folder)
    if status is None:
        return f"timed out after {timeout:g} s"
    if status < 0:
        return f"crashed: {signal.strsignal(-status)}"
    if status > 0:
        last_line = errors.last_line()
        return f"exit status {status}: {last_line}" if last_line else f"exit status {status}"
    return None


def _outputs(folder: Path) -> list[Path]:
    """The file named after {output}, or else every file that looks like a solution."""
    for suffix in (".alpha", ".policy", ""):
        named = folder / (_OUTPUT + suffix)
        if os.path.isfile(named):
            return [named]
    return [*folder.glob("*.alpha"), *folder.glob("*.policy")]


def _unlock(folder: Path) -> None:
    """Lets us read and empty the folder. Before Python 3.11.8, tempfile would unlock the targets of links too."""
    with contextlib.suppress(OSError):
        folder.chmod(stat.S_IRWXU)
    for parent, subfolders, _ in os.walk(folder):
        for name in subfolders:
            path = Path(parent, name)
            with contextlib.suppress(OSError):
                if not path.is_symlink():
                    path.chmod(stat.S_IRWXU)


def _run_case(command: Sequence[str], case: Case, timeout: float, options: dict[str, Any]) -> CaseResult:
    interrupts = _Interrupts()
    with interrupts.held(), tempfile.TemporaryDirectory(prefix="exactpomdp-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / _MODEL).write_text(case.text, "utf-8")
        problem = _execute(_arguments(command, case, folder), folder, timeout, interrupts)
        if problem:
            return CaseResult(case, error=problem)
        found = _outputs(folder)
        if len(found) != 1:
            return CaseResult(case, error=f"wrote {len(found) or 'no'} .alpha or .policy files, where one is expected")
        with interrupts.allowed():
            return judge_case(case, found[0], options)


def run_program(
    command: Sequence[str],
    *,
    timeout: float = 30,
    only: str | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> SuiteReport:
    """Run `command` on each case, with {model}, {horizon}, {output} and {discount} filled in.

    A command with no {horizon} gets only the infinite-horizon cases. Options go to `verify`.
    """
    command = _anchored(command)
    check_options(**options)
    if not timeout > 0:
        raise InputError(f"the time-out must be above 0 seconds, not {timeout}")
    if not _mentions(command, "{horizon}"):
        if only == "finite":
            raise InputError("no argument holds {horizon}, so the finite-horizon cases cannot be run")
        only = "infinite"
    results = []
    for case in cases(only):
        if progress:
            progress(f"running {case.name}")
        results.append(_run_case(command, case, timeout, options))
    return SuiteReport(tuple(results))
