"""Jobs, their replies, and the interface that the local pool and the Dask pool share."""

import math
import queue
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import cloudpickle

from automl_bench.contract import JobError, one_line

LOG = "workers.log"

Clock = Callable[[], float]  # such as `time.monotonic`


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
    """A call of the generator `function(state, *args)`. `timeout` limits the wait for each value it yields.

    The first value is allowed a few more seconds, for imports. Yielding None only restarts the timeout.
    """

    key: Any
    function: Callable[..., Iterator[Any]]
    args: tuple = ()
    timeout: float = 3600.0
    quick: bool = False  # may be queued on a worker behind another quick job, to hide the latency

    def pickled(self) -> bytes | Reply:
        """The payload for `call_pickled`, or a failed reply if the job cannot be pickled."""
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
    def has_capacity(self) -> bool:
        """Whether the pool is ready for another job. Jobs submitted beyond its capacity are queued."""

    def share(self, state: Any) -> None:
        """Cancel all jobs, and pass `state` as the first argument of later ones. Its arrays are read-only."""

    def submit(self, job: Job) -> None: ...

    def wait(self, timeout: float) -> list[Reply]:
        """Wait up to `timeout` seconds for a job to end, and return the replies of all that have."""

    def cancel(self) -> None:
        """Cancel all jobs, including those that are running."""

    def missing(self, modules: list[str]) -> dict[str, str]:
        """Which of `modules` remote workers lack, or have in another version, and why."""

    def close(self) -> None: ...


def run_all(
    pool: Pool, jobs: list[Job], deadline: float = math.inf, clock: Clock = time.monotonic
) -> Iterator[Reply]:
    """Submit `jobs` and yield their replies as they come, until the `clock` passes the `deadline`."""
    for job in jobs:
        pool.submit(job)
    pending = Counter(id(job.key) for job in jobs)
    while pending.total() and clock() < deadline:
        for reply in pool.wait(0.05):
            if pending[id(reply.key)]:  # other replies are left over from a search that has ended
                pending[id(reply.key)] -= 1
                yield reply


def map_jobs(
    pool: Pool,
    function: Callable[..., Iterator[Any]],
    arguments: Sequence[tuple],
    timeout: float,
    deadline: float = math.inf,
) -> list[list[Any]]:
    """What each job that ended in time has yielded, in the order of `arguments`. The first failure raises."""
    values, jobs = {}, [Job(key, function, args, timeout) for key, args in enumerate(arguments)]
    for reply in run_all(pool, jobs, deadline):
        if reply.failure:
            raise JobError(reply.failure.reason)
        values[reply.key] = reply.values
    return [values[key] for key in sorted(values)]


def drain(source: queue.SimpleQueue, timeout: float) -> Iterator[Any]:
    """Wait up to `timeout` seconds for an item, then yield every item that is ready."""
    with suppress(queue.Empty):
        yield source.get(timeout=max(timeout, 0))
        while True:
            yield source.get_nowait()
