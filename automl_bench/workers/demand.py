"""Telling an adaptive Dask cluster how many workers a search could use.

Such a cluster sizes itself by the seconds of work that its scheduler holds. A search hands over only a few fits at
a time, because each depends on earlier ones, so tasks that never run stand in for the rest.
"""

import math
import time
import uuid
from functools import cache
from typing import Any

NAME = "automl-bench-wants-workers"
MOST_THREADS = 64  # a search under --time would take any number
LINGER_SECONDS = 10  # so that a lull does not cancel the jobs that wait in a batch queue


class Demand:
    """A cluster of fixed size takes no notice."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._anchor = None
        self._stand_ins: list[Any] = []  # Dask drops a task with the last reference to its future
        self._crowded = -math.inf

    def keep_one_worker(self) -> None:
        """The task calls for a first worker, and the last is not retired while it holds the result."""
        self._anchor = self._client.submit(int, pure=False)

    def update(self, jobs: int, threads: int) -> None:
        """Ask for twice the `threads` while `jobs` have to wait for one."""
        if jobs > threads:
            self._crowded = time.monotonic()
        growing = time.monotonic() - self._crowded < LINGER_SECONDS and threads < MOST_THREADS
        count = min(2 * threads, MOST_THREADS) * _tasks_per_thread() if growing else 0
        del self._stand_ins[count:]
        if keys := [f"{NAME}-{uuid.uuid4().hex}" for _ in range(count - len(self._stand_ins))]:
            # No worker has that resource, so they never run.
            self._stand_ins += self._client.map(str, keys, key=keys, resources={NAME: 1})

    def withdraw(self) -> None:
        self._anchor = None
        self._stand_ins.clear()


@cache
def _tasks_per_thread() -> int:
    """How many tasks that have never run Dask takes for one thread's work."""
    from dask import config
    from dask.utils import parse_timedelta

    target, each = (
        parse_timedelta(config.get(f"distributed.{key}"))
        for key in ("adaptive.target-duration", "scheduler.unknown-task-duration")
    )
    return min(math.ceil(target / each), 100)
