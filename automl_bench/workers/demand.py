"""Telling an adaptive Dask cluster how many workers a search could use.

Such a cluster scales with the seconds of work that its scheduler holds. A search submits only a few fits at a
time, because each depends on earlier ones, so placeholder tasks that never run represent the rest.
"""

import math
import time
import uuid
from functools import cache
from typing import Any

NAME = "automl-bench-wants-workers"
MAX_THREADS = 64  # without a cap, a search under --time would keep asking for more
COOLDOWN_SECONDS = 10  # so that a short pause does not cancel workers still waiting in a batch queue


class Demand:
    """One pool's request for workers. It has no effect on a cluster of fixed size."""

    def __init__(self, client: Any) -> None:
        self._client = client
        # A trivial task starts a first worker, and holding its result keeps the last one alive.
        self._keep_alive = client.submit(int, pure=False)
        self._placeholders: list[Any] = []  # Dask drops a task with the last reference to its future
        self._last_backlog = -math.inf

    def update(self, jobs: int, threads: int) -> None:
        """Request twice the current `threads` while there are more `jobs` than threads."""
        if jobs > threads:
            self._last_backlog = time.monotonic()
        growing = time.monotonic() - self._last_backlog < COOLDOWN_SECONDS and threads < MAX_THREADS
        count = min(2 * threads, MAX_THREADS) * _tasks_per_thread() if growing else 0
        del self._placeholders[count:]
        if keys := [f"{NAME}-{uuid.uuid4().hex}" for _ in range(count - len(self._placeholders))]:
            # No worker has that resource, so the tasks never run.
            self._placeholders += self._client.map(str, keys, key=keys, resources={NAME: 1})

    def cancel(self) -> None:
        self._keep_alive = None
        self._placeholders.clear()


@cache
def _tasks_per_thread() -> int:
    """How many tasks of unknown duration make Dask request one more thread."""
    from dask import config
    from dask.utils import parse_timedelta

    target = parse_timedelta(config.get("distributed.adaptive.target-duration"))
    per_task = parse_timedelta(config.get("distributed.scheduler.unknown-task-duration"))
    return min(math.ceil(target / per_task), 100)
