"""The coordinator's handle on one worker process, and the idle ones kept warm between runs."""

import atexit
import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import psutil

from automl_bench.system.memory import slurm_number, total_memory
from automl_bench.workers.forking import IDLE_SECONDS, Fork, ForkServer

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)
WARM_SECONDS = 0.75 * IDLE_SECONDS  # safely less than a worker waits before it exits
LEAST_WORKER_BYTES = 2**28
FORKS = sys.platform == "linux"  # macOS's own libraries do not survive a fork


class WorkerProcess:
    """Never a fork of the coordinator: so it is safe with OpenMP and threads, and the user's script is not rerun."""

    def __init__(self) -> None:
        self.surroundings = _surroundings()
        self.inbox: queue.SimpleQueue = queue.SimpleQueue()  # whoever leases the worker replaces this
        self.born = time.time()
        self.idle_since = time.monotonic()
        self.ended = False
        self.imported: list[str] = []  # the files of its modules
        self.process = _fork() if FORKS else _interpreter(subprocess.PIPE, subprocess.PIPE)
        self._handle = psutil.Process(self.process.pid)  # which knows if the id has passed to another
        threading.Thread(target=self._listen, daemon=True).start()

    def attach(self, state: Path | None, log: Path | str) -> None:
        """Give it a run's state and log, and the caller's view of modules and files."""
        # An idle worker holds no folder of the user's.
        folder = Path.cwd() if state else tempfile.gettempdir()
        self.send("attach", state, log, _import_path(), folder)

    def send(self, *message: Any) -> None:
        assert self.process.stdin is not None
        with contextlib.suppress(OSError):  # a death is reported by the listener
            self.process.stdin.write(pickle.dumps(message))
            self.process.stdin.flush()

    def memory(self) -> int:
        """The bytes that it holds, apart from mapped files such as the shared table."""
        try:
            # On Windows, a virtual environment's python.exe only launches the real one.
            family = [self._handle, *self._handle.children()] if sys.platform == "win32" else [self._handle]
            return sum(
                info.rss - getattr(info, "shared", 0) for info in (member.memory_info() for member in family)
            )
        except psutil.Error:
            return 0

    def kill(self) -> int:
        """End it and whatever it started, and return its exit code."""
        with contextlib.suppress(psutil.Error, OSError):
            if sys.platform == "win32":
                for member in (*self._handle.children(recursive=True), self._handle):
                    with contextlib.suppress(psutil.Error):
                        member.kill()
            elif self._handle.is_running():
                with contextlib.suppress(OSError):
                    os.killpg(self.process.pid, signal.SIGKILL)
                self._handle.kill()  # a plugin may have taken it out of its group
        with contextlib.suppress(OSError):
            assert self.process.stdin is not None
            self.process.stdin.close()
        return self.process.wait()

    def _listen(self) -> None:
        assert self.process.stdout is not None
        with self.process.stdout as replies, contextlib.suppress(Exception):
            while True:
                kind, value = pickle.load(replies)
                if kind == "imported":
                    self.imported = value
                else:
                    self.inbox.put((self, kind, value))
        self.ended = True
        self.inbox.put((self, "died", None))


_warm: list[WorkerProcess] = []
_servers: dict[tuple, ForkServer] = {}  # at most one, by its surroundings
_lock = threading.RLock()


def warm_up(count: int | None) -> None:
    """Start importing the workers' libraries now, while the coordinator imports its own."""
    if FORKS:
        _server()
    else:
        _warm.extend(WorkerProcess() for _ in range(min(count or default_workers(), 8) - len(_warm)))


def lease() -> WorkerProcess:
    with _lock:
        while _warm:
            worker = _warm.pop(0)
            fresh = time.monotonic() - worker.idle_since < WARM_SECONDS
            current = worker.surroundings == _surroundings() and not _holds_old_code(worker)
            if fresh and current and not worker.ended:
                return worker
            worker.kill()
    return WorkerProcess()


def release(worker: WorkerProcess) -> None:
    worker.attach(None, os.devnull)
    worker.idle_since = time.monotonic()
    _warm.append(worker)


@atexit.register
def end_warm_workers() -> None:
    while _warm:
        _warm.pop().kill()
    while _servers:
        _servers.popitem()[1].close()


def _disown() -> None:
    """A fork of the user's process must start workers of its own."""
    global _lock
    _lock = threading.RLock()
    _warm.clear()
    _servers.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown)


def usable_cores() -> int:
    import joblib

    cores = joblib.cpu_count()  # which heeds a container's quota, and the cores that the process is bound to
    return min(cores, slurm_number("CPUS_ON_NODE") or cores)


def default_workers() -> int:
    """One for each core, unless the memory is too small for that many."""
    return max(1, min(usable_cores(), total_memory() // LEAST_WORKER_BYTES))


def _interpreter(stdin: Any, stdout: int = subprocess.DEVNULL) -> subprocess.Popen:
    environment = {**os.environ, **dict.fromkeys(THREAD_VARIABLES, "1"), "PYTHONUNBUFFERED": "1"}
    environment["PYTHONPATH"] = os.pathsep.join(_import_path())
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "automl_bench.workers.serve", *["--fork"] * FORKS],
        stdin=stdin,
        stdout=stdout,
        stderr=subprocess.DEVNULL,
        env=environment,
        start_new_session=True,
    )


def _server() -> ForkServer:
    with _lock:
        if (key := _surroundings()) not in _servers or not _servers[key].open:
            _servers.clear()  # an earlier one ends with the last of its workers
            _servers[key] = ForkServer(_interpreter)
        return _servers[key]


def _fork() -> Fork:
    try:
        return Fork(_server())
    except OSError:  # that server had ended, after a while with nothing to do
        return Fork(_server())


def _import_path() -> list[str]:
    return [str(Path(entry).absolute()) for entry in sys.path]


def _surroundings() -> tuple:
    """A warm worker serves only a caller whose environment is as it was at its start."""
    return tuple(sorted(item for item in os.environ.items() if not item[0].startswith(("KMP_", "PYTEST_"))))


def _holds_old_code(worker: WorkerProcess) -> bool:
    """Whether a module that it imported has been edited, upgraded or removed since it started."""
    try:
        return any(
            max(status.st_mtime, status.st_ctime) > worker.born for status in map(os.stat, worker.imported)
        )
    except OSError:
        return True
