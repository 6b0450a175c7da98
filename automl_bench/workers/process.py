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
from types import ModuleType
from typing import Any

import psutil

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)
WARM_SECONDS = 45  # safely less than a worker waits before it exits


class WorkerProcess:
    """A fresh interpreter, not a fork: safe with OpenMP and threads, and the user's script is never rerun."""

    def __init__(self) -> None:
        self.surroundings = _surroundings()
        self.inbox: queue.SimpleQueue = queue.SimpleQueue()  # whoever leases the worker replaces this
        self.born = time.time()
        self.idle_since = time.monotonic()
        # The kernel ties a child to the thread that started it, and only the main one lasts.
        tied = threading.current_thread() is threading.main_thread()
        environment = {**os.environ, **dict.fromkeys(THREAD_VARIABLES, "1"), "PYTHONUNBUFFERED": "1"}
        environment["PYTHONPATH"] = os.pathsep.join(_import_path())
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "automl_bench.workers.serve", "tied" if tied else "loose"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            start_new_session=True,
        )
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
            process = psutil.Process(self.process.pid)
            # On Windows, a virtual environment's python.exe only launches the real one.
            family = [process, *process.children()] if sys.platform == "win32" else [process]
            return sum(
                info.rss - getattr(info, "shared", 0) for info in (own.memory_info() for own in family)
            )
        except psutil.Error:
            return 0

    def kill(self) -> int:
        """End it and whatever it started, and return its exit code."""
        with contextlib.suppress(psutil.Error, OSError):
            if sys.platform == "win32":
                for child in psutil.Process(self.process.pid).children(recursive=True):
                    child.kill()
            elif self.process.returncode is None:
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()
        with contextlib.suppress(OSError):
            assert self.process.stdin is not None
            self.process.stdin.close()
        return self.process.wait()

    def _listen(self) -> None:
        assert self.process.stdout is not None
        with self.process.stdout as replies, contextlib.suppress(Exception):
            while True:
                message = pickle.load(replies)
                self.inbox.put((self, *message))
        self.inbox.put((self, "died", None))


_warm: list[WorkerProcess] = []
_warm_lock = threading.Lock()


def warm_up(count: int | None) -> None:
    """Start workers now, so that they import their libraries while the coordinator imports its own."""
    _warm.extend(WorkerProcess() for _ in range(min(count or usable_cores(), 8) - len(_warm)))


def lease() -> WorkerProcess:
    with _warm_lock:
        while _warm:
            worker = _warm.pop(0)
            fresh = time.monotonic() - worker.idle_since < WARM_SECONDS
            current = worker.surroundings == _surroundings() and not _edited_since(worker.born)
            if fresh and current and worker.process.poll() is None:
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


def usable_cores() -> int:
    import joblib

    return joblib.cpu_count()


def _import_path() -> list[str]:
    return [str(Path(entry).absolute()) for entry in sys.path]


def _surroundings() -> tuple:
    """A warm worker serves only a caller whose environment is as it was at its start."""
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("KMP_", "PYTEST_"))
    }
    return os.getpid(), environment


def _edited_since(moment: float) -> bool:
    """Whether the user has changed a module of their own, of which a warm worker may hold the old version."""
    for module in list(sys.modules.values()):
        file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        with contextlib.suppress(OSError):
            if (
                file
                and not file.startswith((sys.prefix, sys.base_prefix))
                and Path(file).stat().st_mtime > moment
            ):
                return True
    return False
