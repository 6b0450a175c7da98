"""A worker's main loop: read jobs from standard input, and write what they yield to standard output."""

import contextlib
import faulthandler
import gc
import os
import pickle
import queue
import signal
import sys
import tempfile
import threading
import traceback
import warnings
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO

from automl_bench.contract import UnavailableError, one_line
from automl_bench.workers.forking import IDLE_SECONDS, fork_workers
from automl_bench.workers.jobs import Failure, call_pickled
from automl_bench.workers.sharing import map_state

ORPHAN_GRACE_SECONDS = 15
PRELOAD = ("automl_bench.evaluation.fitting", "sklearn.dummy", "sklearn.ensemble")


def serve(forks: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the coordinator handles Ctrl-C
    if forks:
        _preload()
        os.chdir(tempfile.gettempdir())  # so that the server keeps none of the user's folders in use
        fork_workers()
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    _redirect_output(os.devnull)
    faulthandler.enable()
    inbox: queue.SimpleQueue = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
    _preload()
    warnings.simplefilter("default")

    state_file, state, modules_reported = None, None, 0
    with contextlib.suppress(queue.Empty, BrokenPipeError):
        while True:
            kind, *details = inbox.get(timeout=None if state_file else IDLE_SECONDS)
            if kind == "attach":
                state_file, log, sys.path[:], folder = details
                state = None
                invalidate_caches()
                os.chdir(folder)
                _redirect_output(log)
                continue
            payload, timeout = details
            try:
                _send(replies, "started", None, timeout)
                state = map_state(Path(state_file or "")) if state is None else state
                for value in call_pickled(state, payload):
                    _send(replies, "value", value, timeout)
                failure = None
            except UnavailableError as error:
                failure = Failure(one_line(error), "unavailable")
            except BaseException as error:
                failure = Failure(one_line(error), traceback=traceback.format_exc())
            if modules_reported != len(sys.modules):
                modules_reported = len(sys.modules)
                _send(replies, "imported", _module_files(), timeout)
            _send(replies, "done", failure, timeout)
            faulthandler.cancel_dump_traceback_later()
    _exit()


def _preload() -> None:
    gc.disable()  # imports create many long-lived objects and little garbage
    for module in PRELOAD:
        import_module(module)
    gc.freeze()
    gc.enable()


def _module_files() -> list[str]:
    """The files of the user's modules, and each library's top-level file, which any upgrade replaces."""
    files = []
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        if isinstance(file, str) and name not in sys.stdlib_module_names:
            installed = file.startswith((sys.prefix, sys.base_prefix))
            files += [file] if not (installed and "." in name) and Path(file).exists() else []
    return files


def _send(replies: BinaryIO, kind: str, value: Any, timeout: float) -> None:
    # The coordinator enforces the timeout. This watchdog ends a hung fit if the coordinator was killed.
    faulthandler.dump_traceback_later(timeout + ORPHAN_GRACE_SECONDS, exit=True)
    replies.write(pickle.dumps((kind, value), protocol=5))
    replies.flush()


def _listen(requests: BinaryIO, inbox: queue.SimpleQueue) -> None:
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:  # the coordinator is gone
        _exit()


def _exit() -> None:
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)  # the worker's process group includes what plugins have started
    os._exit(0)


def _redirect_output(path: str) -> None:
    log = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.close(log)


if __name__ == "__main__":
    serve(forks="--fork" in sys.argv)
