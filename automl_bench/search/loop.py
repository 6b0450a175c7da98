"""The search loop: ask the scheduler for a trial, send its folds to the workers, and record what comes back."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from automl_bench.contract import one_line
from automl_bench.evaluation.fit_spec import PruningThreshold
from automl_bench.evaluation.fitting import fit_folds
from automl_bench.search.recorder import Recorder
from automl_bench.search.sampling import Suggestion
from automl_bench.search.scheduler import Scheduler
from automl_bench.search.study import RunningTrial, Study
from automl_bench.workers.jobs import Clock, Failure, Job, Pool, Reply

Thresholds = Sequence[PruningThreshold]

QUICK_FOLD_SECONDS = 0.03  # a trial with folds this quick is sent to one worker as one job
LONGEST_WAIT = 0.2  # seconds


@dataclass
class SearchLoop:
    studies: Sequence[Study]
    scheduler: Scheduler
    recorder: Recorder
    pool: Pool
    clock: Clock
    folds: int
    rows: int  # in a training fold
    timeout: float

    def run(self, seconds_left: Callable[[], float]) -> Iterator[None]:
        """Search until the time is up or the scheduler has no more trials. It yields after each wait."""
        earlier_trials = sum(len(study.trials) for study in self.studies)
        while seconds_left() > 0 or not self._has_result(earlier_trials):
            while self.pool.has_capacity and self._start_next():
                pass
            running = any(study.running for study in self.studies)
            if not running and not self.scheduler.next_trial():
                return
            for reply in self.pool.wait(min(LONGEST_WAIT, max(seconds_left(), 0.02)) if running else 0):
                self._receive(reply)
            yield

    def _has_result(self, earlier_trials: int) -> bool:
        """However short the time, the search goes on until a model and the baseline are scored, and a trial is new."""
        scored = any(study.ranked for study in self.studies if not study.baseline)
        advanced = sum(len(study.trials) for study in self.studies) > earlier_trials
        return scored and advanced and not any(study.running for study in self.studies if study.baseline)

    def _start_next(self) -> bool:
        """Returns False if there is no trial to start, or if it has ended without a worker."""
        if not (request := self.scheduler.next_trial()):
            return False
        study, number, start, failures = request.study, request.study.next_number, self.clock(), {}
        try:
            suggestion = study.sampler.suggest(number, request.history, request.example)
        except Exception as error:
            suggestion, reason = Suggestion(), f"its search space failed: {one_line(error)}"
            failures[0] = Failure(reason, "failed", traceback.format_exc())
            study.sampler.searchable &= not isinstance(error, TimeoutError)  # waiting once is enough
        rows = request.rows if request.rows and request.rows < self.rows else None
        spec = study.sampler.candidate.spec(suggestion.params, request.seed, rows, request.seconds)
        trial = RunningTrial(study, number, suggestion, spec, self.clock() - start, failures=failures)
        if failures:
            self.recorder.record(trial)
        elif original := study.find_duplicate(suggestion, spec, before=len(request.history)):
            self.recorder.record_duplicate(trial, original)
        else:
            study.running[number] = trial
            self._submit_first(trial, request.thresholds)
        return number in study.running

    def _submit_first(self, trial: RunningTrial, thresholds: Thresholds) -> None:
        fold_seconds = trial.study.fold_seconds
        if fold_seconds is None:  # one fold shows whether the model works, and what it costs
            self._submit(trial, range(1), thresholds)
        elif thresholds and fold_seconds > QUICK_FOLD_SECONDS:  # only the folds on which it may be pruned
            self._submit(trial, range(len(thresholds)), thresholds)
        else:
            self._submit_rest(trial, fold_seconds, thresholds)

    def _submit_rest(self, trial: RunningTrial, fold_seconds: float, thresholds: Thresholds = ()) -> None:
        folds = range(len(trial.results), self.folds)
        if fold_seconds <= QUICK_FOLD_SECONDS:
            self._submit(trial, folds, thresholds, quick=True)
        else:  # slow folds are spread over the workers
            for fold in folds:
                self._submit(trial, range(fold, fold + 1), ())

    def _submit(self, trial: RunningTrial, folds: range, thresholds: Thresholds, quick: bool = False) -> None:
        trial.jobs += 1
        arguments = (trial.spec, folds, thresholds)
        self.pool.submit(Job((trial, folds.start), fit_folds, arguments, self.timeout, quick))

    def _receive(self, reply: Reply) -> None:
        trial, first_fold = reply.key
        trial.jobs -= 1
        trial.seconds += reply.seconds
        trial.results |= {result.fold: result for result in reply.values}
        if reply.failure:
            trial.failures[first_fold] = reply.failure
        if trial.jobs:
            return
        if reply.failure and reply.failure.status == "unavailable":
            trial.study.skip_reason = reply.failure.reason
            del trial.study.running[trial.number]
            return
        if not trial.failures and len(trial.results) < self.folds:
            last = reply.values[-1]
            trial.pruned_because = "it fell behind" if last.pruned else self.scheduler.review(trial)
            if not trial.pruned_because:
                self._submit_rest(trial, last.seconds)
                return
        self.recorder.record(trial)
