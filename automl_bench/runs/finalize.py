"""What follows a search: the ensemble, the final fit, the holdout's score and the importances."""

import contextlib
import math
from dataclasses import replace

import numpy as np

from automl_bench.analysis.bootstrap import Bootstrap
from automl_bench.analysis.result import Result
from automl_bench.analysis.threshold import measure_decision
from automl_bench.contract import JobError
from automl_bench.contract.messages import tell
from automl_bench.data.problem import Problem
from automl_bench.data.splits.folds import Folds
from automl_bench.diagnostics.permutation import run_importances
from automl_bench.ensemble.refit import Refitter, is_cached, load_predictor, refit_seconds
from automl_bench.ensemble.selection import build_ensemble
from automl_bench.evaluation.fold_cache import ALL_ROWS, FoldCache
from automl_bench.evaluation.fold_scoring import FoldScorer
from automl_bench.evaluation.scoring import Targets, decide
from automl_bench.search.deadline import Timer
from automl_bench.store.dataset import StoredDataset
from automl_bench.store.schema import ENSEMBLE, Ensemble, Trial

REFIT_MARGIN = 0.15  # seconds before the deadline
IMPORTANCE_GRACE = 0.15  # seconds past it. If that is not enough, `importance RUN` measures them itself
IMPORTANCE_SHARE = 0.02  # of the run's time
IMPORTANCE_SECONDS = (0.3, 20)


def add_ensemble(dataset: StoredDataset, cache: FoldCache, timer: Timer) -> None:
    stored, baselines, start = dataset.prediction_sizes(), dataset.record.baselines, timer.elapsed
    trials = [trial for trial in dataset.trials.values() if trial.complete and trial.key in stored]
    trials = [trial for trial in trials if trial.model not in baselines]
    wanted = dataset.settings.ensemble and ENSEMBLE not in dataset.settings.exclude
    if wanted and len({trial.model for trial in trials}) > 1:
        fold_scorer = FoldScorer(cache.scorer, cache.folds)
        ensemble, predictions = build_ensemble(trials, dataset.predictions, fold_scorer)
        dataset.add_ensemble(replace(ensemble, seconds=timer.elapsed - start), predictions)


def finalize(result: Result, refitter: Refitter, timer: Timer) -> None:
    """Fit the chosen model, so that `predict` has no fitting left to do. Then measure it."""
    dataset, record, best = result.dataset, result.record, result.best()
    if not record.budget.equal and not record.needs_refit:
        _refit_in_time(refitter, best, timer)
    if not is_cached(dataset, best):
        load_predictor(dataset, best, refitter)
    if record.parent is not None:
        return
    if holdout := dataset.snapshot.part("holdout").problem():
        _score_holdout(result, holdout, refitter.predict(best, holdout.features))
    if dataset.settings.report:
        seconds = float(np.clip(IMPORTANCE_SHARE * timer.elapsed, *IMPORTANCE_SECONDS))
        with contextlib.suppress(JobError):
            if importances := run_importances(refitter, best, seconds, timer.deadline + IMPORTANCE_GRACE):
                dataset.importances = importances


def warn(dataset: StoredDataset, text: str) -> None:
    """Tell the user now, and keep the warning with the run."""
    tell(warnings=[text])
    dataset.update(warnings=tuple(dict.fromkeys((*dataset.record.warnings, text))))


def _refit_in_time(refitter: Refitter, best: Trial | Ensemble, timer: Timer) -> None:
    """Each fold model has missed some rows, so fit on all of them those members that there is time for."""
    dataset, left, seconds = refitter.dataset, timer.left - REFIT_MARGIN, {}
    spare = left * refitter.pool.size
    for trial in (dataset.trials[key] for key in best.weights):
        if not trial.rows and refit_seconds(trial) < min(left, spare):
            seconds[trial.key] = refit_seconds(trial)
            spare -= seconds[trial.key]
    fits = [(key, ALL_ROWS) for key in sorted(seconds, key=seconds.__getitem__, reverse=True)]
    dataset.refitted = [key for key, _ in refitter.fit(fits, (timer.deadline - REFIT_MARGIN, timer.clock))]


def _score_holdout(result: Result, holdout: Problem, predictions: np.ndarray) -> None:
    dataset, scorer, decision = result.dataset, result.scorer(), result.leaderboard().decision
    threshold, rows = decision.threshold if decision else scorer.plain_threshold, np.arange(len(holdout.y))
    if holdout.task == "binary":  # a class that training never saw counts as the one that was not predicted
        flagged = decide(predictions, threshold)
        holdout = replace(holdout, y=np.where(holdout.y > 1, 1 - flagged, holdout.y))
        if decision:
            targets = Targets.of(holdout)
            dataset.holdout_decision = measure_decision(threshold, decision.tuned_for, flagged, targets)
    fold_scorer = FoldScorer(scorer, Folds(holdout, (rows[:0],), (rows,)), threshold=threshold)
    if math.isnan((estimate := Bootstrap(fold_scorer).interval(predictions)).score):
        warn(dataset, f"{dataset.record.metric} is undefined on the rows set aside.")
    else:
        dataset.holdout = estimate
