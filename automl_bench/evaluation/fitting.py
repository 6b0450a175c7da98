"""Fitting and scoring one configuration, fold by fold. Every model that the product fits goes through `fit_fold`."""

import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cloudpickle
import numpy as np

from automl_bench.contract import UnavailableError
from automl_bench.evaluation.calibration import as_scores, fit_calibrator
from automl_bench.evaluation.early_stopping import fit_steps
from automl_bench.evaluation.fit_spec import FitSpec, FoldResult, PruningThreshold
from automl_bench.evaluation.fold_cache import ALL_ROWS, FoldCache, FoldData
from automl_bench.evaluation.learner import Learner
from automl_bench.evaluation.scoring import Scorer, Targets, surrogate_loss
from automl_bench.registry.loading import missing_requirement

TRAINING_SCORE_ROWS = 500
TIMED_ROWS = 128
INNER_FIT_SHARE = 0.55  # of a fit's time limit, for the inner fit that finds its number of steps
SHORTEST_TIMEOUT = 60
TIMEOUT_PER_CELL = 2e-4


def fit_folds(
    cache: FoldCache, spec: FitSpec, folds: Sequence[int], thresholds: Sequence[PruningThreshold] = ()
) -> Iterator[FoldResult | None]:
    """A worker's job: fit fold after fold, unless the threshold for one of the first folds prunes the trial.

    It yields None before a fit, which restarts the pool's timeout.
    """
    for plugin in (spec, *(step.preprocessor for step in spec.pipeline)):
        if reason := missing_requirement(plugin, load=True):
            raise UnavailableError(reason)
    # Pickling can take a quarter of a fit's time, so a pruned trial skips it.
    pending: list[_PendingFold] = []
    for count, fold in enumerate(folds, 1):
        data = cache.get(fold, spec.pipeline, spec.rows)
        learner = Learner.build(spec, data)
        if pending or count == 1:
            yield None
        if inner := _inner_fit(cache, spec, fold, learner):
            yield None
        stopped_spec = replace(spec, step=inner.best_step) if inner and inner.best_step else spec
        result = fit_fold(learner, stopped_spec, data, fold, validated=fold > 0)
        _set_losses(result, spec, data.valid_targets, cache.scorer)
        if inner:
            result.inner = replace(inner, outputs={})
            result.fit_seconds += inner.fit_seconds
        pending.append(_PendingFold(result, learner, data))
        del data, learner  # frees the memory before the next fold is made
        results = [fit.result for fit in pending]
        if count <= len(thresholds) and thresholds[count - 1].prunes(results):
            yield from (replace(result, pruned=True) for result in results)
            return
        while pending and count >= min(len(thresholds), len(folds)):
            yield pending.pop(0).finish(cache.scorer)


def fit_one_fold(cache: FoldCache, spec: FitSpec, fold: int) -> FoldResult:
    """`fit_folds` for code that already runs in a worker."""
    return next(filter(None, fit_folds(cache, spec, [fold])))


def fit_fold(learner: Learner, spec: FitSpec, data: FoldData, fold: int, validated: bool) -> FoldResult:
    """Fit to the training rows, and predict the validation rows. An earlier fit may have `validated` the parameters."""
    from sklearn import config_context

    result = FoldResult(fold, learner.gives_scores)
    np.random.seed(spec.seed)  # for plugins that ignore the context's seed
    random.seed(spec.seed)
    # Copies, so that a plugin that writes to its input cannot spoil the cached fold.
    X, X_valid = data.train.values.copy(order="C"), data.valid.values.copy(order="C")
    start = time.perf_counter()
    with config_context(skip_parameter_validation=validated):
        if spec.steps and not learner.trivial:
            fit_steps(result, learner, spec, X, X_valid, data)
        else:
            learner.fit(X, data.fit_targets)
            predicting = time.perf_counter()
            result.outputs[0], result.losses[0] = learner.compact(learner.output(X_valid)), 0.0
            result.predict_seconds = time.perf_counter() - predicting
    result.fit_seconds = time.perf_counter() - start - result.predict_seconds
    return result


def default_timeout(cache: FoldCache) -> float:
    """Seconds that no sound fit on a table of this size should reach."""
    context = cache.context
    return SHORTEST_TIMEOUT + TIMEOUT_PER_CELL * context.rows * context.features * max(context.classes / 2, 1)


def _inner_fit(cache: FoldCache, spec: FitSpec, fold: int, learner: Learner) -> FoldResult | None:
    """A fit on part of the training rows, where no other fold may choose the number of steps or the calibrator."""
    if fold == ALL_ROWS or spec.step or not cache.folds.needs_inner_split(fold):
        return None
    calibrated = learner.classes and (learner.gives_scores or spec.calibrate)
    if not (spec.steps or (calibrated and not cache.folds.may_tune[fold].any())):
        return None
    data = cache.get(fold, spec.pipeline, spec.rows, inner=True)
    learner, seconds = Learner.build(spec, data), spec.seconds and spec.seconds * INNER_FIT_SHARE
    shorter = replace(spec, seconds=seconds, cut_off=spec.cut_off * INNER_FIT_SHARE)
    result = fit_fold(learner, shorter, data, fold, validated=False)
    if spec.steps and learner.trivial:  # those rows hold one class, so they say nothing about the steps
        return replace(result, outputs={spec.steps.patience: np.zeros(0)}, losses={spec.steps.patience: 0.0})
    _set_losses(result, spec, data.valid_targets, cache.scorer)
    return result


def _set_losses(result: FoldResult, spec: FitSpec, targets: Targets, scorer: Scorer) -> None:
    """Set the losses that pruning looks at. Under a time limit, the surrogate is always taken after calibration."""
    prediction = calibrated = result.outputs[result.best_step]
    needed = result.gives_scores or spec.calibrate
    if scorer.task != "regression" and (needed or spec.seconds):
        scores = as_scores(prediction, result.gives_scores)
        calibrator = fit_calibrator(scores, *targets)
        calibrated = calibrator(scores)
        if needed:
            prediction, result.calibrator = calibrated, calibrator
    (threshold,) = scorer.thresholds([targets], [prediction])
    result.loss = scorer.sign * scorer.score(targets, prediction, threshold)
    result.surrogate_loss = surrogate_loss(scorer.task, targets, calibrated, scorer.loss)


class _PendingFold:
    """A fitted fold of a trial that may yet be pruned, with the few of its rows that are still needed."""

    def __init__(self, result: FoldResult, learner: Learner, data: FoldData) -> None:
        self.result, self.learner, self.pickled_pipeline = result, learner, data.pickled_pipeline
        sample = slice(None, None, 1 + len(data.train.values) // TRAINING_SCORE_ROWS)
        self.X_valid, self.X_train = data.valid.values[:TIMED_ROWS].copy(), data.train.values[sample].copy()
        self.train_targets = data.train_targets.take(sample)

    def finish(self, scorer: Scorer) -> FoldResult:
        """Add what only a trial that goes on needs: the pickle, the time to predict and the training score."""
        result, learner = self.result, self.learner
        result.pickled_model = cloudpickle.dumps((self.pickled_pipeline, learner))
        if step := result.best_step:  # checkpoints were part of the fit, so a prediction is timed apart
            learner.estimator.rewind(step)
            start = time.perf_counter()
            learner.output(self.X_valid)
            seconds = time.perf_counter() - start
            result.predict_seconds = seconds * len(result.outputs[step]) / len(self.X_valid)
        if result.fold == 0:
            prediction = learner.predict(self.X_train, result.calibrator)
            result.training_score = scorer.score(self.train_targets, prediction)
        return result
