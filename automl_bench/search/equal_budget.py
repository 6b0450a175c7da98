"""The scheduler of `--trials` and `--time-per-model`: all models take turns, and each gets the same budget.

Under `--trials` the results do not depend on timing or on the number of workers, because trial n is sampled from,
and pruned against, exactly the trials up to n - `lookahead`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from automl_bench.evaluation.fit_spec import PruningThreshold
from automl_bench.evaluation.scoring import mean_score
from automl_bench.search.scheduler import TrialRequest
from automl_bench.search.study import RunningTrial, Study, keeps_failing
from automl_bench.store.schema import Budget, Trial

PRUNED_FOLDS = 3


@dataclass
class EqualBudget:
    studies: Sequence[Study]
    budget: Budget
    folds: int
    pruning: bool
    lookahead: int
    seed: int

    def __post_init__(self) -> None:
        self._max_trials = self.budget.trials or math.inf
        self._max_seconds = self.budget.time_per_model or math.inf

    def next_trial(self) -> TrialRequest | None:
        for study in sorted(self.studies, key=self._turn):
            spent = study.next_number >= self._max_trials or _committed(study) >= self._max_seconds
            if spent or study.exhausted:
                continue
            if (history := self._history(study)) is not None and not keeps_failing(history):
                rows = study.sampler.candidate.model.max_rows
                return TrialRequest(study, history, self.seed, self._thresholds(study, history), rows)
        return None

    def review(self, trial: RunningTrial) -> str | None:
        """Only the thresholds prune a trial."""
        return None

    def fraction_done(self) -> float:
        def done(study: Study) -> float:
            spent = max(len(study.trials) / self._max_trials, study.seconds / self._max_seconds)
            return 1 if study.exhausted and not study.running else min(1, spent)

        return sum(map(done, self.studies)) / len(self.studies)

    def leaves_idle(self, workers: int) -> bool:
        """Whether the lookahead is too short for most of the workers. A trial that may be pruned starts on one."""
        tuned = sum(study.sampler.searchable for study in self.studies)
        jobs = tuned * self.lookahead * (1 if self.pruning else self.folds)
        return 0 < 2 * jobs < workers and self.lookahead < self._max_trials

    def _turn(self, study: Study) -> tuple[float, ...]:
        """The study with the least of the budget goes first."""
        if self.budget.time_per_model:
            return bool(study.next_number), _committed(study)
        return (study.next_number,)

    def _history(self, study: Study) -> list[Trial] | None:
        """The trials that the next one sees, or None while it must wait for them.

        Until one has succeeded a model runs one trial at a time, so a broken one holds a single worker.
        """
        number = study.next_number
        success = next((trial.number for trial in study.in_order if not trial.failed), None)
        count = number if success is None else max(success + 1, number - self.lookahead + 1)
        return study.in_order[:count] if count <= len(study.in_order) else None

    def _thresholds(self, study: Study, history: list[Trial]) -> list[PruningThreshold]:
        """Prune a trial that is behind its model's best on the same first folds (Bergman et al. 2024)."""
        best = next((trial for trial in study.ranked if trial.number < len(history)), None)
        if not self.pruning or best is None:
            return []
        counts = range(1, min(PRUNED_FOLDS, self.folds - 1) + 1)
        return [PruningThreshold(mean_score(best.pruning_losses[:count])) for count in counts]


def _committed(study: Study) -> float:
    """The seconds spent, and those that the running trials should take."""
    return study.seconds * (1 + len(study.running) / max(len(study.trials), 1))
