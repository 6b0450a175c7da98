"""Temporary folders that go however their process ends: after `kill -9`, with the next one made there."""

import contextlib
import secrets
import shutil
import socket
import tempfile
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from automl_bench.system.signals import unwind_on_signals

PREFIX = ".draft-automl-bench-"
LOCK, CONTENT = "lock", "run"
# Some network file systems keep locks to each host, so another's folder must also be this old.
ABANDONED_SECONDS = 24 * 3600


@contextlib.contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """An empty folder, private among the system's temporary files, or else hidden in `parent`.

    There it inherits its permissions like any other, so it can be moved out and kept.
    """
    place = parent or Path(tempfile.gettempdir())
    remove_abandoned(place)
    holder = place / f"{_host_prefix()}{secrets.token_hex(4)}"
    with unwind_on_signals():
        try:
            holder.mkdir(0o777 if parent else 0o700, parents=True)
            with filelock.FileLock(holder / LOCK):  # the system frees it if the process is killed
                (holder / CONTENT).mkdir()
                yield holder / CONTENT
        finally:
            shutil.rmtree(holder, ignore_errors=True)


def remove_abandoned(parent: Path) -> None:
    """Remove the scratch folders in `parent` whose process has gone."""
    with contextlib.suppress(OSError):
        for holder in list(parent.glob(f"{PREFIX}*")):
            with contextlib.suppress(OSError):  # it is locked, or another user's
                if _lock_is_telling(holder):
                    with filelock.FileLock(holder / LOCK, timeout=0):
                        pass
                    shutil.rmtree(holder)


def _lock_is_telling(holder: Path) -> bool:
    """Whether a free lock would prove it abandoned. Its content is made only once the lock is held."""
    if holder.is_symlink():
        return False
    locked_here = holder.name.startswith(_host_prefix()) and (holder / CONTENT).exists()
    return locked_here or time.time() - holder.stat().st_mtime > ABANDONED_SECONDS


def _host_prefix() -> str:
    return f"{PREFIX}{zlib.crc32(ascii(socket.gethostname()).encode()):08x}-"
