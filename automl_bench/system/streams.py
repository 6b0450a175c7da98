"""Standard streams that behave alike on every system, and whose loss does not end a command."""

import contextlib
import errno
import io
import os
import sys
from collections.abc import Iterator
from typing import Any, TextIO

# What a write gives once its reader has left. Windows reports a closed pipe as EINVAL.
READER_GONE = {errno.EPIPE, errno.ECONNRESET, errno.EINVAL}


def open_closed_streams() -> None:
    """Put the null device in place of each closed stream, or the next file opened would take its number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            null = os.open(os.devnull, os.O_RDWR)  # takes the lowest free number
            os.set_inheritable(null, True)
            setattr(sys, name, os.fdopen(null, mode, encoding="utf-8", closefd=False))


@contextlib.contextmanager
def steady_output() -> Iterator[None]:
    """Redirected output is UTF-8 with plain line ends. What nobody reads any more is dropped."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            if not stream.isatty():
                stream.reconfigure(encoding="utf-8", newline="\n")
            stream.reconfigure(errors="backslashreplace")
    with (
        contextlib.redirect_stdout(_Outlet(sys.stdout, essential=True)),
        contextlib.redirect_stderr(_Outlet(sys.stderr, essential=False)),
    ):
        yield


class _Outlet:
    """Writes to the null device after a failure. An `essential` one raises it, unless the reader had just left."""

    def __init__(self, stream: TextIO, essential: bool) -> None:
        self._stream, self._essential = stream, essential

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
        except OSError as error:
            self._give_up(error)
        return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError as error:
            self._give_up(error)

    def _give_up(self, error: OSError) -> None:
        null = os.open(os.devnull, os.O_WRONLY)
        os.dup2(null, self._stream.fileno())
        os.close(null)
        if self._essential and error.errno not in READER_GONE:
            raise OSError(f"Cannot write to standard output: {error.strerror}") from None
