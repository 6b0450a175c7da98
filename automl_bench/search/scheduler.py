"""What the search loop asks of a scheduler: which trial to start next, and whether a running one should go on."""

from dataclasses import dataclass
from typing import Protocol

from automl_bench.evaluation.fit_spec import PruningThreshold
from automl_bench.search.study import RunningTrial, Study
from automl_bench.store.schema import Trial


@dataclass(frozen=True)
class TrialRequest:
    study: Study
    history: list[Trial]  # the finished trials that the sampler may learn from
    seed: int
    thresholds: list[PruningThreshold]  # one for each of the first folds
    rows: int | None = None  # train on a sample of at most this many
    seconds: float | None = None  # the time limit of one fit
    example: Trial | None = None  # of another model, whose preprocessing it may start from


class Scheduler(Protocol):
    """A policy for spending a budget. It reads the studies and the clock that it was given, and runs nothing itself."""

    def next_trial(self) -> TrialRequest | None:
        """None if no trial should start now. The search ends when there is none, and none is running."""

    def review(self, trial: RunningTrial) -> str | None:
        """Called once a trial's first folds have shown what it costs. Returns a reason to prune it, if any."""

    def fraction_done(self) -> float: ...
