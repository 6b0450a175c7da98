"""Scoring candidate subsets on every fold, in this process or shared out among workers."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Protocol

import numpy as np

from automl_bench.selection.sequential import Subset
from automl_bench.system.memory import total_memory
from automl_bench.workers.jobs import Pool, map_jobs
from automl_bench.workers.process import usable_cores

CACHE_SHARE = 0.35  # of a process's memory
ROUND_TRIP_SECONDS = 0.005  # a shorter step would gain nothing from workers
JOB_SECONDS = 0.25  # longer steps are split into more jobs, so that no worker idles for long at their end


class OutOfTimeError(Exception):
    """The deadline passed in the middle of a step."""


class SubsetScorer(Protocol):
    """Scores subsets on one fold."""

    @property
    def nbytes(self) -> int: ...

    def scores(self, subset: Subset, moves: Sequence[int]) -> Iterator[Sequence[float] | str]:
        """The score after each move, a few at a time. A string stands for one failed fit, and says why."""


@dataclass
class Scorers:
    """One scorer for each fold, made where it is needed and kept while memory allows."""

    make: Callable[[int], SubsetScorer]
    count: int
    memory: int | None = None  # the limit of each process, if the user set one
    _kept: dict[int, SubsetScorer] = field(default_factory=dict)

    def __getitem__(self, fold: int) -> SubsetScorer:
        if fold in self._kept:
            return self._kept[fold]
        scorer = self.make(fold)
        capacity = CACHE_SHARE * (self.memory or _memory_per_core())
        if (len(self._kept) + 1) * scorer.nbytes < capacity or not self._kept:
            self._kept[fold] = scorer
        return scorer


@cache
def _memory_per_core() -> float:
    return total_memory() / usable_cores()


@dataclass
class ParallelScorer:
    """A `sequential.ScoreMoves`. It starts workers only after `serial_seconds`, so a short search needs none."""

    scorers: Scorers
    pool: Callable[[], Pool] | None = None  # first called when it is needed
    serial_seconds: float = 0.0
    timeout: float = 1e6  # for one fit in a worker
    deadline: float = math.inf  # in `time.time()`, which all processes share
    failures: list[str] = field(default_factory=list)
    _shared: bool = False
    _step_seconds: float = 0.0

    def __call__(self, subset: Subset, moves: Sequence[int]) -> np.ndarray:
        start, total = time.perf_counter(), self.scorers.count * len(moves)
        scores: list[float] = []
        if self.pool is None or self.serial_seconds > 0:
            for values in _score_span(self.scorers, subset, moves, range(total), self.deadline):
                self._extend(scores, values)
                if self.pool and time.perf_counter() - start > self.serial_seconds:
                    break
        if self.pool and len(scores) < total:
            jobs = self.pool().size * int(np.clip(self._step_seconds / JOB_SECONDS, 1, 8))
            ends = np.unique(np.linspace(len(scores), total, jobs + 1).astype(int)).tolist()
            spans = map(range, ends, ends[1:])
            for part in self.run(_score_span, [(subset, moves, span, self.deadline) for span in spans]):
                for values in part:
                    self._extend(scores, values)
        self._step_seconds = time.perf_counter() - start
        if self._step_seconds > ROUND_TRIP_SECONDS:
            self.serial_seconds -= self._step_seconds
        if len(scores) < total:
            raise OutOfTimeError
        return np.reshape(scores, (self.scorers.count, len(moves))).T

    def run(self, function: Callable[..., Iterator[Any]], arguments: Sequence[tuple]) -> list[list[Any]]:
        """What `function(scorers, *args)` yields in a worker, for each of `arguments`."""
        assert self.pool is not None
        if not self._shared:
            self.pool().share(replace(self.scorers, _kept={}))
            self._shared = True
        return map_jobs(self.pool(), function, arguments, self.timeout)

    def _extend(self, scores: list[float], values: Sequence[float] | str) -> None:
        if isinstance(values, str):
            self.failures.append(values)
        scores.extend([-math.inf] if isinstance(values, str) else values)


def _score_span(
    scorers: Scorers, subset: Subset, moves: Sequence[int], span: range, deadline: float
) -> Iterator[Sequence[float] | str]:
    """`span` counts through all moves on the first fold, then on the second, and so on."""
    for fold in range(span.start // len(moves), (span.stop - 1) // len(moves) + 1):
        offset = fold * len(moves)
        for values in scorers[fold].scores(subset, moves[max(span.start - offset, 0) : span.stop - offset]):
            yield values
            if time.time() > deadline:
                return
