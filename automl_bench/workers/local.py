"""A pool of worker processes on this machine, with hard limits on time and memory."""

import contextlib
import os
import queue
import signal
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from automl_bench.system.memory import total_memory
from automl_bench.workers.jobs import LOG, Failure, Job, Reply, drain
from automl_bench.workers.process import WorkerProcess, acquire, default_workers, release
from automl_bench.workers.sharing import write_state

START_SECONDS = 120  # for an interpreter to import its libraries on a cold, busy machine
SETUP_SECONDS = 5  # added to the timeout of a job's first value
POLL_SECONDS = 0.05
MAX_LOG_BYTES = 20 * 2**20
MEMORY_SHARE = 0.75  # of the total, divided among the workers


@dataclass
class _Slot:
    """A worker and its jobs. The first job is running, and at most one more is queued behind it."""

    worker: WorkerProcess | None = None
    jobs: deque[Job] = field(default_factory=deque)
    values: list[Any] = field(default_factory=list)
    started: float = 0.0
    deadline: float = 0.0


class LocalPool:
    def __init__(self, folder: Path, workers: int | None, memory: int | None) -> None:
        self.size = workers or default_workers()
        self._memory_limit = memory or memory_limit(self.size)
        self._folder = folder.absolute()
        self._state: Path | None = None
        self._slots = [_Slot() for _ in range(self.size)]
        self._queue: deque[Job] = deque()
        self._inbox: queue.SimpleQueue = queue.SimpleQueue()
        self._replies: list[Reply] = []
        self._last_check = 0.0

    @property
    def has_capacity(self) -> bool:
        return not self._queue and self._free_slot(quick=True) is not None

    @property
    def busy(self) -> bool:
        return any(slot.jobs for slot in self._slots)

    def share(self, state: Any) -> None:
        path = self._folder / f"shared-{time.time_ns()}.tmp"
        self._remove_state()
        with path.open("wb") as file:
            write_state(state, file)
        self.share_file(path)

    def share_file(self, path: Path) -> None:
        self.cancel()
        self._state = path
        (self._folder / LOG).touch()  # created here, because a reused worker may have another umask
        for slot in self._slots:
            if slot.worker:
                slot.worker.attach(path, self._folder / LOG)

    def submit(self, job: Job) -> None:
        self._queue.append(job)
        self._dispatch()

    def wait(self, timeout: float) -> list[Reply]:
        end = time.monotonic() + timeout
        while True:
            pause = 0 if self._replies else min(POLL_SECONDS, end - time.monotonic())
            for message in drain(self._inbox, pause):
                self._receive(*message)
            self._enforce_limits()
            self._dispatch()
            if self._replies or time.monotonic() >= end:
                replies, self._replies = self._replies, []
                return replies

    def cancel(self) -> None:
        self._queue.clear()
        self._replies.clear()
        for slot in self._slots:
            if slot.worker and slot.jobs:
                slot.worker.kill()
                slot.worker, slot.jobs, slot.values = None, deque(), []

    def missing(self, modules: list[str]) -> dict[str, str]:
        return {}

    def close(self) -> None:
        self.cancel()
        for slot in self._slots:
            if slot.worker:
                release(slot.worker)
                slot.worker = None
        self._remove_state()

    def _free_slot(self, quick: bool) -> _Slot | None:
        slot = min(
            self._slots,
            key=lambda slot: (len(slot.jobs), not all(job.quick for job in slot.jobs), not slot.worker),
        )
        return slot if not slot.jobs or (quick and len(slot.jobs) == 1 and slot.jobs[0].quick) else None

    def _dispatch(self) -> None:
        while self._queue and (slot := self._free_slot(self._queue[0].quick)):
            job = self._queue.popleft()
            if isinstance(payload := job.pickled(), Reply):
                self._replies.append(payload)
                continue
            if slot.worker is None:
                slot.worker = acquire()
                slot.worker.inbox = self._inbox
                slot.worker.attach(self._state, self._folder / LOG)
            if not slot.jobs:
                slot.started = time.monotonic()
                slot.deadline = slot.started + START_SECONDS
            slot.jobs.append(job)
            slot.worker.send("job", payload, job.timeout)

    def _receive(self, worker: WorkerProcess, kind: str, value: Any) -> None:
        slot = next((slot for slot in self._slots if slot.worker is worker), None)
        if slot is None:
            return  # from a worker that has since been killed
        now = time.monotonic()
        if kind == "died":
            self._kill_worker(slot)
        elif kind == "done":
            self._finish(slot, value)
        elif kind == "started":
            slot.started, slot.deadline = now, now + slot.jobs[0].timeout + SETUP_SECONDS
        else:
            slot.deadline = now + slot.jobs[0].timeout
            slot.values += [] if value is None else [value]

    def _finish(self, slot: _Slot, failure: Failure | None) -> None:
        now = time.monotonic()
        self._replies.append(Reply(slot.jobs.popleft().key, slot.values, failure, now - slot.started))
        slot.values, slot.started, slot.deadline = [], now, now + START_SECONDS

    def _kill_worker(self, slot: _Slot, failure: Failure | None = None) -> None:
        """Kill the slot's worker. Its running job fails, and a queued one returns to the pool's queue."""
        assert slot.worker is not None
        code, slot.worker = slot.worker.kill(), None
        if slot.jobs:
            self._finish(slot, failure or Failure(_describe_exit(code)))
            self._queue.extendleft(slot.jobs)
            slot.jobs.clear()

    def _enforce_limits(self) -> None:
        now = time.monotonic()
        if now - self._last_check < POLL_SECONDS:
            return
        self._last_check = now
        for slot in self._slots:
            if not (slot.worker and slot.jobs):
                continue
            if now > slot.deadline:
                reason = f"timed out: a fit took over {slot.jobs[0].timeout:.3g} s (--fit-timeout)"
                self._kill_worker(slot, Failure(reason, "timeout"))
            elif slot.worker.memory() > self._memory_limit:
                reason = f"out of memory: a fit needed over {self._memory_limit / 2**20:,.0f} MB (--memory)"
                self._kill_worker(slot, Failure(reason))
        with contextlib.suppress(OSError):
            if (self._folder / LOG).stat().st_size > MAX_LOG_BYTES:
                os.truncate(self._folder / LOG, MAX_LOG_BYTES // 2)

    def _remove_state(self) -> None:
        for path in self._folder.glob("shared-*.tmp"):  # a killed run may have left one too
            with contextlib.suppress(OSError):  # Windows refuses while a worker still maps it
                path.unlink()


def memory_limit(workers: int, total: int | None = None) -> int:
    """Each worker's limit in bytes. `total` defaults to all the memory that this process may use."""
    shared = (total or total_memory()) * MEMORY_SHARE
    return int(max(min(2**30, shared), shared / workers))


def _describe_exit(code: int) -> str:
    if code < 0:
        return f"the worker crashed: {signal.strsignal(-code)} ({signal.Signals(-code).name})"
    return f"the worker exited with code {code}"
