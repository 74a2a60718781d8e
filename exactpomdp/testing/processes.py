"""Running another program under a time-out, so that nothing of it is left behind."""

import contextlib
import os
import signal
import stat
import subprocess
import threading
import time
from pathlib import Path
from typing import IO

import psutil

from exactpomdp.clock import checkpoint
from exactpomdp.interrupts import Interrupts

_TAIL_BYTES = 400
_POLL_SECONDS = 0.1
_SECONDS_TO_DIE = 5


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
        self.look()
        # The group goes at one stroke: a member could otherwise start another and end between two looks.
        with contextlib.suppress(OSError, AttributeError):  # Windows has no process groups
            os.killpg(self._program.pid, signal.SIGKILL)
        while self.look() and time.monotonic() < deadline:
            for member in self._members:
                with contextlib.suppress(psutil.Error):
                    member.kill()
            time.sleep(0.01)
        self._program.kill()
        self._program.wait()


def _wait(program: subprocess.Popen[bytes], family: _Family, timeout: float, interrupts: Interrupts) -> int | None:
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


def execute(arguments: list[str], folder: Path, timeout: float, interrupts: Interrupts) -> str | None:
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
