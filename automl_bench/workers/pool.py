"""The interface that local processes and a Dask cluster share."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

import cloudpickle

from automl_bench.contract import one_line
from automl_bench.system.scratch import scratch_folder
from automl_bench.system.signals import unwind_on_signals

LOG = "workers.log"


@dataclass(frozen=True)
class Failure:
    reason: str
    status: Literal["failed", "timeout", "unavailable"] = "failed"
    traceback: str | None = None


@dataclass
class Reply:
    """What a job yielded, and why it ended early if it did."""

    key: Any
    values: list[Any] = field(default_factory=list)
    failure: Failure | None = None
    seconds: float = 0.0


@dataclass(frozen=True)
class Job:
    """`function(state, *args)` is a generator. `timeout` limits the wait for each value that it yields.

    Until its first yield a job has a few seconds more, for imports; yielding None only restarts the clock.
    """

    key: Any
    function: Callable[..., Iterator[Any]]
    args: tuple = ()
    timeout: float = 3600.0
    quick: bool = False  # it may wait behind another quick job, which hides the trip to the worker

    def pickled(self) -> bytes | Reply:
        """The call for `call_pickled`, or the reply that says why it cannot travel."""
        try:
            return cloudpickle.dumps((self.function, self.args))
        except Exception as error:
            return Reply(self.key, failure=Failure(f"cannot be pickled: {one_line(error)}"))


def call_pickled(state: Any, payload: bytes) -> Iterator[Any]:
    function, args = cloudpickle.loads(payload)
    return function(state, *args)


class Pool(Protocol):
    @property
    def size(self) -> int:
        """How many jobs run at once."""

    @property
    def hungry(self) -> bool:
        """Whether another job should be submitted now. Any number may be; the rest queue."""

    def share(self, state: Any) -> None:
        """Drop all jobs, and make `state` the first argument of those to come. Its arrays are read-only."""

    def submit(self, job: Job) -> None: ...

    def wait(self, timeout: float) -> list[Reply]:
        """The jobs that have ended, as soon as there is one or after `timeout` seconds."""

    def cancel(self) -> None:
        """Drop all jobs, ending those that run."""

    def missing(self, modules: list[str]) -> dict[str, str]:
        """Which of `modules` remote workers lack, or have in another version, and why."""

    def close(self) -> None: ...


@contextmanager
def open_pool(
    workers: int | None = None, memory: int | None = None, folder: Path | None = None, scheduler: Any = None
) -> Iterator[Pool]:
    """Local workers, or those of a Dask `scheduler` (an address or a client). Their output goes to `folder`."""
    with unwind_on_signals(), nullcontext(folder) if folder else scratch_folder() as place:
        pool: Pool
        if scheduler is None:
            from automl_bench.workers.local import LocalPool

            pool = LocalPool(place, workers, memory)
        else:
            from automl_bench.workers.cluster import ClusterPool

            pool = ClusterPool(place, scheduler, memory)
        try:
            yield pool
        finally:
            pool.close()


def run_all(pool: Pool, jobs: list[Job], deadline: float | None = None) -> Iterator[Reply]:
    """Submit `jobs` and yield their replies as they come, until `time.monotonic()` passes any `deadline`."""
    for job in jobs:
        pool.submit(job)
    waiting = Counter(id(job.key) for job in jobs)
    while waiting.total() and (deadline is None or time.monotonic() < deadline):
        for reply in pool.wait(0.05):
            if waiting[id(reply.key)]:  # else it is from a search that has ended
                waiting[id(reply.key)] -= 1
                yield reply
