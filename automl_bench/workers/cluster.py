"""A pool on a Dask cluster.

Each Dask thread runs its jobs in a one-worker `LocalPool`, so a fit that hangs or crashes fails exactly as it
does locally, and the Dask worker survives.
"""

import contextlib
import io
import logging
import queue
import shutil
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

from automl_bench.contract import InputError, one_line
from automl_bench.registry.models import library_version
from automl_bench.workers.demand import Demand
from automl_bench.workers.jobs import LOG, Failure, Job, Reply, call_pickled, drain
from automl_bench.workers.local import LocalPool, memory_limit
from automl_bench.workers.sharing import write_state

try:
    import distributed
except ImportError:
    raise InputError("--scheduler needs the 'dask' extra: pip install distributed") from None

CONNECT_SECONDS = 3
FIRST_WORKER_SECONDS = 600  # a batch queue may take a while to start a worker
WARN_SECONDS = 15  # a longer wait for a worker logs a warning
QUEUED_PER_THREAD = 1.25
REQUIRED_PACKAGES = ("automl-bench", "scikit-learn", "numpy")
PLUGIN_PREFIX = "automl-bench/"  # a plugin's name continues with its client's id
_NO_WORKER = "The Dask cluster had no worker for {:g} s: start some, or check its batch queue"
_RESUME = "Finished trials are kept: resume the run"


class _SharedState(distributed.WorkerPlugin):
    """The jobs' shared state. The scheduler sends it once to each worker, including those that join later."""

    def __init__(self, state: bytes, memory: int | None) -> None:
        self.state, self.memory = state, memory

    def setup(self, worker: Any) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=worker.local_directory))
        (self.folder / "state").write_bytes(self.state)
        self.state = b""
        self.memory = self.memory or memory_limit(worker.state.nthreads, worker.memory_manager.memory_limit)
        self.pools: dict[int, LocalPool] = {}
        self.ended = False

    def teardown(self, worker: Any) -> None:
        self.ended = True
        for pool in list(self.pools.values()):
            if not pool.busy:
                pool.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def run(self, job: Job) -> tuple[Reply, bytes]:
        folder = self.folder / str(thread := threading.get_ident())
        if thread not in self.pools:
            folder.mkdir()
            self.pools[thread] = LocalPool(folder, 1, self.memory)
            self.pools[thread].share_file(self.folder / "state")
        pool = self.pools[thread]
        pool.submit(job)
        while not (replies := pool.wait(0.5)):
            if self.ended:
                pool.close()
                raise distributed.Reschedule  # the Dask worker is retiring, or the job is already cancelled
        with (folder / LOG).open("a+b") as log:
            log.seek(0)
            output = log.read()
            log.truncate(0)
        return replies[0], output


def _run(plugin: str, payload: bytes, timeout: float) -> tuple[Reply, bytes]:
    """The job is unpickled only in the `LocalPool`'s process, so no plugin code runs in the Dask worker."""
    shared: Any = distributed.get_worker().plugins[plugin]
    return shared.run(Job(None, call_pickled, (payload,), timeout))


class ClusterPool:
    def __init__(self, folder: Path, scheduler: Any, memory: int | None) -> None:
        self._folder, self._memory, self._owns_client = folder, memory, isinstance(scheduler, str)
        connect = partial(distributed.Client, timeout=CONNECT_SECONDS, set_as_default=False)
        try:
            self._client = connect(scheduler) if self._owns_client else scheduler
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {scheduler}: {one_line(error)}") from None
        self._plugin: str | None = None
        self._running: dict[Any, Job] = {}
        self._done: queue.SimpleQueue = queue.SimpleQueue()
        self._replies: list[Reply] = []
        self._threads, self._last_count = 0, 0.0
        self._last_healthy = time.monotonic()  # the last time that there was a worker, or no job
        self._demand = Demand(self._client)
        try:
            self._await_worker()
            self._remove_abandoned_states()
            # Unlike `library_version`, `metadata.version` also runs on a worker that lacks automl-bench.
            if problems := self._mismatches(metadata.version, REQUIRED_PACKAGES):
                raise InputError(f"The cluster does not match this machine: {next(iter(problems.values()))}")
        except BaseException:
            self.close()
            raise

    @property
    def size(self) -> int:
        if time.monotonic() - self._last_count > 2:
            self._last_count, self._threads = time.monotonic(), sum(self._client.nthreads().values())
        return max(1, self._threads)

    @property
    def has_capacity(self) -> bool:
        return len(self._running) < self.size * QUEUED_PER_THREAD

    def share(self, state: Any) -> None:
        self._remove_state()
        file, self._plugin = io.BytesIO(), f"{PLUGIN_PREFIX}{self._client.id}/{uuid.uuid4().hex}"
        write_state(state, file)
        self._client.register_plugin(_SharedState(file.getvalue(), self._memory), name=self._plugin)

    def submit(self, job: Job) -> None:
        if isinstance(payload := job.pickled(), Reply):
            self._replies.append(payload)
            return
        future = self._client.submit(_run, self._plugin, payload, job.timeout, pure=False, retries=2)
        self._running[future] = job
        future.add_done_callback(self._done.put)

    def wait(self, timeout: float) -> list[Reply]:
        finished = list(drain(self._done, 0 if self._replies else timeout))
        if self._client.status != "running":
            raise InputError(f"The connection to the Dask scheduler was lost. {_RESUME}")
        self._request_workers()
        finished = [future for future in finished if future in self._running]
        succeeded = [future for future in finished if future.status == "finished"]
        results = dict(zip(succeeded, self._client.gather(succeeded), strict=True))  # in one round trip
        replies, self._replies = self._replies, []
        return replies + [self._reply(future, results.get(future)) for future in finished]

    def cancel(self) -> None:
        self._client.cancel(list(self._running))
        self._running.clear()
        self._replies.clear()

    def missing(self, modules: list[str]) -> dict[str, str]:
        return self._mismatches(library_version, modules)

    def close(self) -> None:
        with contextlib.suppress(Exception):  # the cluster may be gone
            self._demand.cancel()
            self._remove_state()
        if self._owns_client:
            self._client.close()

    def _await_worker(self) -> None:
        start, warned = time.monotonic(), False
        while not self._client.nthreads():
            if (waited := time.monotonic() - start) > FIRST_WORKER_SECONDS:
                raise InputError(_NO_WORKER.format(FIRST_WORKER_SECONDS))
            if waited > WARN_SECONDS and not warned:
                logging.getLogger(__name__).warning("Waiting for the Dask cluster to start a worker.")
                warned = True
            time.sleep(0.1)
        self._last_healthy = time.monotonic()

    def _request_workers(self) -> None:
        self._demand.update(len(self._running), self.size)
        if self._threads or not self._running:
            self._last_healthy = time.monotonic()
        elif time.monotonic() - self._last_healthy > FIRST_WORKER_SECONDS:
            raise InputError(f"{_NO_WORKER.format(FIRST_WORKER_SECONDS)}. {_RESUME}")

    def _remove_abandoned_states(self) -> None:
        """Remove the shared states that killed runs have left on the cluster."""
        with contextlib.suppress(Exception):  # a scheduler on another Python version cannot run this
            plugins, clients = self._client.run_on_scheduler(
                lambda dask_scheduler: (list(dask_scheduler.worker_plugins), list(dask_scheduler.clients))
            )
            for name in plugins:
                client_id = name.removeprefix(PLUGIN_PREFIX).rpartition("/")[0]
                if name.startswith(PLUGIN_PREFIX) and client_id not in clients:
                    self._client.unregister_worker_plugin(name)

    def _mismatches(self, version_of: Callable[[str], str | None], names: Iterable[str]) -> dict[str, str]:
        found = {}
        for name in names:
            local = version_of(name)
            for address, remote in self._client.run(version_of, name, on_error="return").items():
                if remote != local:
                    has = f"{name} {remote}" if isinstance(remote, str) else f"no {name}"
                    found[name] = f"the worker {address} has {has}, not {local}"
        return found

    def _reply(self, future: Any, result: tuple[Reply, bytes] | None) -> Reply:
        job = self._running.pop(future)
        try:
            reply, output = result or future.result()
        except Exception as error:
            return Reply(job.key, failure=Failure(f"the cluster lost the fit: {one_line(error)}"))
        if output:
            with (self._folder / LOG).open("ab") as log:
                log.write(output)
        return replace(reply, key=job.key)

    def _remove_state(self) -> None:
        self.cancel()
        if self._plugin:
            self._client.unregister_worker_plugin(self._plugin)
            self._plugin = None
