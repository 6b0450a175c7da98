"""A time limit for plugin code that runs in the main process, where there is no worker to kill."""

import itertools
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class _Expired(BaseException):
    """Not caught by a plugin's `except Exception`."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise TimeoutError in code that takes longer. Python's alarms work only in the main thread on Unix."""
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        yield
        return

    alarms = itertools.count()  # only the second alarm raises, so a pause by Ctrl-Z is not taken for a hang

    def expire(*_: object) -> None:
        if next(alarms):
            raise _Expired

    handler, start = signal.signal(signal.SIGALRM, expire), time.monotonic()
    pending, interval = signal.setitimer(signal.ITIMER_REAL, seconds / 2, seconds / 2)
    try:
        yield
    except _Expired:
        raise TimeoutError(f"it took over {seconds:g} s") from None
    finally:  # restore the caller's handler and alarm
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler or signal.SIG_DFL)
        if pending:
            signal.setitimer(signal.ITIMER_REAL, max(pending - (time.monotonic() - start), 1e-6), interval)
