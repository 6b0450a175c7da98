"""Cleaning up before a termination signal takes effect."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


class _Terminated(BaseException):
    """Not caught by `except Exception`, and distinct from Ctrl-C and from a plugin's `sys.exit`."""


@contextmanager
def unwind_on_signals() -> Iterator[None]:
    """On SIGTERM or SIGHUP, run the block's `finally` clauses, then end the process by that signal.

    Blocks may nest. A signal that the caller handles or ignores, as under nohup, is left alone. Python runs
    handlers only in the main thread, so in any other this does nothing.
    """
    in_main_thread, pid = threading.current_thread() is threading.main_thread(), os.getpid()
    fatal = [number for number in SIGNALS if in_main_thread and signal.getsignal(number) == signal.SIG_DFL]
    received: list[int] = []

    def unwind(number: int, _frame: object) -> None:
        if os.getpid() != pid:  # a fork inherits the handler, but must not remove its parent's files
            _exit_by_signal(number)
        cleaning_up = bool(received and sys.exception())
        received.append(number)
        if not cleaning_up:
            raise _Terminated

    try:
        for number in fatal:
            signal.signal(number, unwind)
        yield
    finally:
        for number in fatal:
            if signal.getsignal(number) is unwind:
                signal.signal(number, signal.SIG_DFL)
        if received:
            _exit_by_signal(received[0])


def _exit_by_signal(number: int) -> None:
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    raise SystemExit(128 + number)  # PID 1 in a container is not killed by the signal
