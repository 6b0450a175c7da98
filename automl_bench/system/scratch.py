"""Self-removing temporary folders. One left by `kill -9` is removed when the next is created beside it."""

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
# On some network file systems locks are per host, so another host's folder is removed only at this age.
ABANDONED_SECONDS = 24 * 3600


@contextlib.contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """An empty folder: a private one in the system's temporary directory, or a hidden one in `parent`.

    In `parent` it gets ordinary permissions, so it can be moved out and kept.
    """
    directory = parent or Path(tempfile.gettempdir())
    remove_abandoned(directory)
    folder = directory / f"{_host_prefix()}{secrets.token_hex(4)}"
    with unwind_on_signals():
        try:
            folder.mkdir(0o777 if parent else 0o700, parents=True)
            with filelock.FileLock(folder / LOCK):  # the system releases the lock if the process is killed
                (folder / CONTENT).mkdir()
                yield folder / CONTENT
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def remove_abandoned(parent: Path) -> None:
    """Remove the scratch folders in `parent` whose process has gone."""
    with contextlib.suppress(OSError):
        for folder in list(parent.glob(f"{PREFIX}*")):
            with contextlib.suppress(OSError):  # it is locked, or another user's
                if _lock_is_conclusive(folder):
                    with filelock.FileLock(folder / LOCK, timeout=0):
                        pass
                    shutil.rmtree(folder)


def _lock_is_conclusive(folder: Path) -> bool:
    """Whether a free lock proves the folder abandoned. CONTENT is created only after the lock is taken."""
    if folder.is_symlink():
        return False
    locked_here = folder.name.startswith(_host_prefix()) and (folder / CONTENT).exists()
    return locked_here or time.time() - folder.stat().st_mtime > ABANDONED_SECONDS


def _host_prefix() -> str:
    return f"{PREFIX}{zlib.crc32(ascii(socket.gethostname()).encode()):08x}-"
