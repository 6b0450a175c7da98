"""Standard streams that behave alike on every system, and whose loss does not end a command."""

import contextlib
import errno
import io
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, TextIO

# The errors from writing to a stream that its reader has closed. Windows reports a closed pipe as EINVAL.
READER_GONE = {errno.EPIPE, errno.ECONNRESET, errno.EINVAL}


def open_closed_streams() -> None:
    """Put the null device in place of each closed stream, or the next file opened would take its descriptor."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            null = os.open(os.devnull, os.O_RDWR)  # takes the lowest free descriptor
            os.set_inheritable(null, True)
            setattr(sys, name, os.fdopen(null, mode, encoding="utf-8", closefd=False))


@contextlib.contextmanager
def steady_output() -> Iterator[None]:
    """Write redirected output as UTF-8 with LF line endings, and discard it once its reader has gone."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            if not stream.isatty():
                stream.reconfigure(encoding="utf-8", newline="\n")
            stream.reconfigure(errors="backslashreplace")
    stdout, stderr = _GuardedStream(sys.stdout, essential=True), _GuardedStream(sys.stderr, essential=False)
    with contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(stderr):
        yield


class _GuardedStream:
    """Switches to the null device after an error. If `essential`, it also raises, unless the reader has gone."""

    def __init__(self, stream: TextIO, essential: bool) -> None:
        self._stream, self._essential = stream, essential

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._call(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._call(self._stream.flush)

    def _call(self, method: Callable[..., Any], *args: str) -> None:
        try:
            method(*args)
        except OSError as error:
            null = os.open(os.devnull, os.O_WRONLY)
            os.dup2(null, self._stream.fileno())
            os.close(null)
            if self._essential and error.errno not in READER_GONE:
                raise OSError(f"Cannot write to standard output: {error.strerror}") from None
