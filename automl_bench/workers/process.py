"""The coordinator's handle on one worker process, and the idle (warm) workers kept for the next run."""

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
from automl_bench.workers.forking import IDLE_SECONDS, ForkedProcess, ForkServer

THREAD_VARIABLES = [f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "NUMEXPR", "NUMBA")]
THREAD_VARIABLES += ["VECLIB_MAXIMUM_THREADS", "LOKY_MAX_CPU_COUNT"]
WARM_SECONDS = 0.75 * IDLE_SECONDS  # safely less than a worker waits before it exits
MIN_WORKER_BYTES = 2**28
FORKS = sys.platform == "linux"  # the system libraries of macOS are not fork-safe


class WorkerProcess:
    """A worker is never a fork of the coordinator, so OpenMP and threads are safe. The user's script is not rerun."""

    def __init__(self) -> None:
        self.environment = _environment()
        self.inbox: queue.SimpleQueue = queue.SimpleQueue()  # replaced by the pool that acquires the worker
        self.start_time = time.time()
        self.idle_since = time.monotonic()
        self.ended = False
        self.imported: list[str] = []  # the files of the modules that the worker has imported
        self.process: Any = _fork() if FORKS else _start_interpreter(subprocess.PIPE, subprocess.PIPE)
        self._handle = psutil.Process(self.process.pid)  # psutil detects when a pid has been reused
        threading.Thread(target=self._listen, daemon=True).start()

    def attach(self, state: Path | None, log: Path | str) -> None:
        """Send the worker a run's state and log file, and the caller's import path and working directory."""
        # An idle worker must not keep one of the user's folders in use.
        folder = Path.cwd() if state else tempfile.gettempdir()
        self.send("attach", state, log, _import_path(), folder)

    def send(self, *message: Any) -> None:
        with contextlib.suppress(OSError):  # `_listen` reports a worker that has died
            self.process.stdin.write(pickle.dumps(message))
            self.process.stdin.flush()

    def memory(self) -> int:
        """The worker's memory use in bytes, without mapped files such as the shared state."""
        try:
            # On Windows, a virtual environment's python.exe only launches the real one.
            children = self._handle.children() if sys.platform == "win32" else []
            usage = [process.memory_info() for process in (self._handle, *children)]
            return sum(info.rss - getattr(info, "shared", 0) for info in usage)
        except psutil.Error:
            return 0

    def kill(self) -> int:
        """Kill the worker and the processes that it started, and return its exit code."""
        with contextlib.suppress(psutil.Error, OSError):
            if sys.platform == "win32":
                for process in (*self._handle.children(recursive=True), self._handle):
                    with contextlib.suppress(psutil.Error):
                        process.kill()
            elif self._handle.is_running():
                with contextlib.suppress(OSError):
                    os.killpg(self.process.pid, signal.SIGKILL)
                self._handle.kill()  # a plugin may have moved it out of its process group
        with contextlib.suppress(OSError):
            self.process.stdin.close()
        return self.process.wait()

    def _listen(self) -> None:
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
_servers: dict[tuple, ForkServer] = {}  # at most one, keyed by the environment that it started in
_lock = threading.RLock()


def warm_up(count: int | None) -> None:
    """Start importing the workers' libraries now, while the coordinator imports its own."""
    if FORKS:
        _server()
    else:
        _warm.extend(WorkerProcess() for _ in range(min(count or default_workers(), 8) - len(_warm)))


def acquire() -> WorkerProcess:
    """A warm worker that is still usable, or else a new one."""
    with _lock:
        while _warm:
            worker = _warm.pop(0)
            fresh = time.monotonic() - worker.idle_since < WARM_SECONDS
            current = worker.environment == _environment() and not _has_stale_modules(worker)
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


def _reset_after_fork() -> None:
    """A fork of the coordinator must not use its parent's workers."""
    global _lock
    _lock = threading.RLock()
    _warm.clear()
    _servers.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_reset_after_fork)


def usable_cores() -> int:
    import joblib

    cores = joblib.cpu_count()  # this respects a container's CPU quota and the process's CPU affinity
    return min(cores, slurm_number("CPUS_ON_NODE") or cores)


def default_workers() -> int:
    """One worker for each core, unless the memory is too small for that many."""
    return max(1, min(usable_cores(), total_memory() // MIN_WORKER_BYTES))


def _start_interpreter(stdin: Any, stdout: int = subprocess.DEVNULL) -> subprocess.Popen:
    environment = {**os.environ, **dict.fromkeys(THREAD_VARIABLES, "1"), "PYTHONUNBUFFERED": "1"}
    environment["PYTHONPATH"] = os.pathsep.join(_import_path())
    command = [sys.executable, "-P", "-m", "automl_bench.workers.serve", *["--fork"] * FORKS]
    streams: dict[str, Any] = {"stdin": stdin, "stdout": stdout, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(command, env=environment, start_new_session=True, **streams)


def _server() -> ForkServer:
    with _lock:
        if (key := _environment()) not in _servers or not _servers[key].is_open:
            _servers.clear()  # an earlier server is closed once its last worker is gone
            _servers[key] = ForkServer(_start_interpreter)
        return _servers[key]


def _fork() -> ForkedProcess:
    with contextlib.suppress(OSError):  # if the server had exited after being idle, a new one is started
        return ForkedProcess(_server())
    return ForkedProcess(_server())


def _import_path() -> list[str]:
    return [str(Path(entry).absolute()) for entry in sys.path]


def _environment() -> tuple:
    """The environment variables that must be unchanged for a warm worker to be reused."""
    return tuple(sorted(item for item in os.environ.items() if not item[0].startswith(("KMP_", "PYTEST_"))))


def _has_stale_modules(worker: WorkerProcess) -> bool:
    """Whether a module that the worker imported has been edited, upgraded or removed since it started."""
    try:
        statuses = map(os.stat, worker.imported)
        return any(max(status.st_mtime, status.st_ctime) > worker.start_time for status in statuses)
    except OSError:
        return True
