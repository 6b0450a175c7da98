"""Scoring and storing each trial as it ends, and keeping the store within its bounds."""

import math
from dataclasses import replace

import numpy as np

from automl_bench.contract import one_line
from automl_bench.ensemble.selection import KEPT_PER_MODEL
from automl_bench.evaluation.fit_spec import FoldResult
from automl_bench.evaluation.fold_cache import FoldCache
from automl_bench.evaluation.fold_scoring import FoldScorer
from automl_bench.evaluation.postprocessing import cross_fit
from automl_bench.search.deadline import Timer
from automl_bench.search.study import RunningTrial, Study
from automl_bench.store.dataset import StoredDataset
from automl_bench.store.fitted import FittedModels
from automl_bench.store.schema import Trial, none_if_nan
from automl_bench.workers.jobs import Failure

PREDICTION_BYTES = 2 * 2**30  # per data set
FITTED_BYTES = 2 * 2**30


class Recorder:
    def __init__(self, dataset: StoredDataset, cache: FoldCache, studies: list[Study], timer: Timer) -> None:
        self._dataset, self._studies, self._timer = dataset, studies, timer
        self._fold_scorer, self._fitted = FoldScorer(cache.scorer, cache.folds), FittedModels(dataset)
        self._prediction_bytes = sum(dataset.prediction_sizes().values())
        kept = (trial.key for study in studies for trial in study.ranked[:KEPT_PER_MODEL])
        self._fitted_bytes = sum(map(self._fitted.size, kept))
        self.scoring_seconds = 0.0  # the mean time to score a complete trial
        self._scorings = 0

    def record(self, running: RunningTrial) -> None:
        suggestion, spec, ended = running.suggestion, running.spec, self._timer.elapsed
        results = [running.results[fold] for fold in sorted(running.results)]
        trial = Trial(
            running.study.name,
            running.number,
            "pruned",
            suggestion.params,
            internal_params=suggestion.internal_params,
            distributions=suggestion.distributions,
            pruning_losses=[none_if_nan(result.loss) for result in results],
            surrogate_losses=[min(result.surrogate_loss, 1e300) for result in results],
            fit_seconds=[result.fit_seconds for result in results],
            predict_seconds=[result.predict_seconds for result in results],
            finished_at=ended,
            seed=spec.seed,
            rows=spec.rows,
            fit_limit=spec.seconds,
            error=running.pruned_because,
        )
        failure, predictions = running.failures[min(running.failures)] if running.failures else None, None
        if failure is None:
            try:
                trial, predictions = self._scored(trial, results, spec.calibrate)
            except Exception as error:  # the metric is a plugin too
                failure = Failure(one_line(error))
        if failure:
            trial = replace(trial, error=failure.reason, traceback=failure.traceback)
            trial = replace(trial, status="timeout" if failure.status == "timeout" else "failed")
        trial = replace(trial, seconds=running.seconds + self._timer.elapsed - ended)
        running.study.add(trial := self._dataset.add_trial(trial, predictions))
        self._cache_models(running.study, trial, results)
        self._evict_predictions(0 if predictions is None else predictions.nbytes)

    def record_duplicate(self, running: RunningTrial, original: Trial) -> None:
        """The sampler suggested an earlier trial's parameters, so that trial's result stands."""
        unfitted = [0.0] * len(original.fit_seconds)
        trial = replace(original, number=running.number, duplicate_of=original.number)
        trial = replace(trial, seconds=running.seconds, finished_at=self._timer.elapsed)
        trial = replace(trial, fit_seconds=unfitted, predict_seconds=unfitted)
        running.study.add(self._dataset.add_trial(trial))

    def _scored(self, trial: Trial, results: list[FoldResult], calibrate: bool) -> tuple[Trial, np.ndarray]:
        fold_scorer, scorer = self._fold_scorer, self._fold_scorer.scorer
        by_fold, postprocessing = cross_fit(results, fold_scorer.folds, calibrate)
        predictions = np.concatenate(by_fold)
        if len(results) < len(fold_scorer.folds):
            scores = [none_if_nan(scorer.sign * result.loss) for result in results]
            return replace(trial, fold_scores=scores), predictions
        start, self._scorings = self._timer.elapsed, self._scorings + 1
        score, fold_scores = fold_scorer.score(fold_scorer.decided(predictions))
        self.scoring_seconds += (self._timer.elapsed - start - self.scoring_seconds) / self._scorings
        if math.isnan(score):  # a mean over its other folds could not be compared with other models' scores
            scorer.call(scorer.metric.score, fold_scorer.targets, predictions, None)  # it may raise the cause
            missing = np.isnan(fold_scores).sum()
            where = "every fold" if missing == len(results) else f"{missing} of {len(results)} folds"
            raise ValueError(f"{scorer.metric.name} is undefined on {where}")
        stepped = results[0].inner or results[0]
        training = stepped.training_losses
        return replace(
            trial,
            status="ok",
            score=score,
            fold_scores=list(map(none_if_nan, fold_scores)),
            training_score=none_if_nan(results[0].training_score),
            curve=[(step, loss, training.get(step)) for step, loss in stepped.losses.items() if step],
            postprocessing=postprocessing,
        ), predictions

    def _cache_models(self, study: Study, trial: Trial, results: list[FoldResult]) -> None:
        """Keep the fitted models of each model's best trial, and of its runners-up while there is room."""
        size = sum(len(result.pickled_model) for result in results)
        places = KEPT_PER_MODEL if self._fitted_bytes + size < FITTED_BYTES else 1
        if any(ranked is trial for ranked in study.ranked[:places]):
            self._fitted.save(trial.key, {result.fold: result.pickled_model for result in results})
            displaced = study.ranked[places : KEPT_PER_MODEL + 1]
            self._fitted_bytes += size - sum(self._fitted.evict(trial.key) for trial in displaced)

    def _evict_predictions(self, added: int) -> None:
        """Past the limit, pruned trials lose their predictions, then the worst. The defaults and the best never do."""
        self._prediction_bytes += added
        if self._prediction_bytes <= PREDICTION_BYTES:
            return
        sizes, studies = self._dataset.prediction_sizes(), self._studies
        pruned = [trial for study in studies for trial in study.trials.values() if trial.status == "pruned"]
        trailing = [trial for study in studies for trial in study.ranked[KEPT_PER_MODEL:] if trial.number]
        trailing.sort(key=lambda trial: trial.rank_key(-self._fold_scorer.scorer.sign))
        for trial in pruned + trailing:
            if trial.key in sizes and self._prediction_bytes > 0.8 * PREDICTION_BYTES:
                self._dataset.evict_predictions(trial.key)
                self._prediction_bytes -= sizes[trial.key]
