"""A timed search on a simulated clock, for the scheduler's tests and for `replay.py`."""

from collections import deque
from contextlib import contextmanager
from dataclasses import replace

from automl_bench.evaluation.fitting import fit_folds
from automl_bench.registry import load_registry
from automl_bench.runs.create import NewRun
from automl_bench.runs.runner import make_search, open_results
from automl_bench.settings.options import build
from automl_bench.settings.run import RunSettings
from automl_bench.workers.jobs import Failure, Reply

JOB_SECONDS = 0.005  # to sample a trial, send it to a worker and store its result


class SimulatedPool:
    """Runs each job at once in this process, and holds its reply back until the clock reaches the job's end.

    `fit(cache, spec, fold)` returns a `FoldResult`, whose `seconds` say how long the fit is taken to last.
    """

    def __init__(self, size, fit):
        self.size, self.now, self._fit = size, 0.0, fit
        self._queue, self._running = deque(), []  # the latter holds each job's end and its reply

    def clock(self):
        return self.now

    @property
    def has_capacity(self):
        return len(self._running) < self.size

    def share(self, state):
        self.cancel()
        self._cache = state

    def submit(self, job):
        self._queue.append(job)
        self._dispatch()

    def wait(self, timeout):
        self.now = min([self.now + max(timeout, JOB_SECONDS), *(end for end, _ in self._running)])
        replies = [reply for end, reply in self._running if end <= self.now]
        self._running = [(end, reply) for end, reply in self._running if end > self.now]
        self._dispatch()
        return replies

    def cancel(self):
        self._queue, self._running = deque(), []

    def missing(self, modules):
        return {}

    def _dispatch(self):
        while self._queue and self.has_capacity:
            job = self._queue.popleft()
            reply = Reply(job.key, seconds=JOB_SECONDS)
            try:
                if job.function is fit_folds:
                    self._fit_folds(reply, *job.args)
                else:
                    reply.values = [value for value in job.function(self._cache, *job.args) if value]
            except Exception as error:
                reply.failure = Failure(repr(error))
            self._running.append((self.now + reply.seconds, reply))

    def _fit_folds(self, reply, spec, folds, thresholds=()):
        for count, fold in enumerate(folds, 1):
            reply.values.append(result := self._fit(self._cache, spec, fold))
            reply.seconds += result.seconds
            if count <= len(thresholds) and thresholds[count - 1].prunes(reply.values):
                reply.values = [replace(result, pruned=True) for result in reply.values]
                return


@contextmanager
def simulate(table, pool, registry=None, **options):
    """Search `table` with `compare`'s options, and yield the result."""
    registry, settings = registry or load_registry(), build(RunSettings, {"report": False} | options)
    store, _ = NewRun(settings, registry).create([table], None)
    with store.writing():
        (result,) = open_results(store, registry)
        replace(make_search(result, pool, lambda progress: None), clock=pool.clock).run(result, pool.now)
        yield result
