"""Keeping Ctrl-C and its kind away from work that must not be cut short, such as saving and cleaning up."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType

# The requests to stop that can be caught, as far as this system has them.
STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGXCPU")]


class Interrupts:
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
            for number in STOP_SIGNALS:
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
