"""From a trial's fits to its out-of-fold predictions: choosing each fold's best iteration and its calibrator.

Both are choices made by looking at labels. So each fold's are made on the other folds that may tune it, or else by
an inner fit within its own training rows.
"""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from automl_bench.data.splits.folds import Folds
from automl_bench.evaluation.calibration import Calibrator, as_scores, fit_calibrator
from automl_bench.evaluation.fit_spec import FoldResult
from automl_bench.evaluation.learner import Learner
from automl_bench.evaluation.pipeline import FittedPipeline
from automl_bench.evaluation.scoring import Targets

# The step to rewind a fitted model to, or 0; and the slope and the intercept of its calibrator.
PostProcessing = tuple[int, tuple[float, float] | None]
Pipelines = dict[bytes, FittedPipeline]  # by their pickles


@dataclass(frozen=True)
class FoldModel:
    """A fitted model with its post-processing."""

    pipeline: FittedPipeline
    learner: Learner
    calibrator: Calibrator | None

    @classmethod
    def load(cls, pickled: bytes, postprocessing: PostProcessing, pipelines: Pipelines | None = None) -> Self:
        """Models that are loaded with the same `pipelines` share one copy of any preprocessing that is equal."""
        (pickled_pipeline, learner), (step, calibrator) = pickle.loads(pickled), postprocessing
        pipelines = {} if pipelines is None else pipelines
        if pickled_pipeline not in pipelines:
            pipelines[pickled_pipeline] = pickle.loads(pickled_pipeline)
        if step:
            learner.estimator.rewind(step)
        return cls(pipelines[pickled_pipeline], learner, calibrator and Calibrator(*calibrator))

    def predict(self, X: np.ndarray) -> np.ndarray:
        """`X` is the output of the pipeline."""
        return self.learner.predict(X.copy(order="C"), self.calibrator)


def cross_fit(
    results: Sequence[FoldResult], folds: Folds, calibrate: bool
) -> tuple[list[np.ndarray], list[PostProcessing]]:
    """Each fold's predictions, and the post-processing that gives them."""
    numbers = [result.fold for result in results]
    may_tune = folds.may_tune[np.ix_(numbers, numbers)]
    # A trial that was pruned after one fold is never ranked, and has only that fold to go by.
    alone = ~may_tune.any(axis=1) & np.array([result.inner is None for result in results])
    may_tune = may_tune | np.diag(alone)
    steps = _choose_steps(results, may_tune)
    outputs = [result.outputs[step] for result, step in zip(results, steps, strict=True)]
    if not folds.problem.classes or not (calibrate or results[0].gives_scores):
        return outputs, [(step, None) for step in steps]
    scores = [as_scores(output, results[0].gives_scores) for output in outputs]

    @cache
    def fit_on(positions: tuple[int, ...]) -> Calibrator:
        targets = Targets.of(folds.problem, np.concatenate([folds.valid[numbers[at]] for at in positions]))
        return fit_calibrator(np.concatenate([scores[at] for at in positions]), *targets)

    predictions, calibrators = [], []
    for at, (result, marked) in enumerate(zip(results, may_tune, strict=True)):
        from_inner_fit = (result.inner and result.inner.calibrator) or Calibrator()
        calibrators.append(fit_on(tuple(np.flatnonzero(marked))) if marked.any() else from_inner_fit)
        predictions.append(calibrators[at](scores[at]).astype(outputs[at].dtype))
    return predictions, list(zip(steps, calibrators, strict=True))


def _choose_steps(results: Sequence[FoldResult], may_tune: np.ndarray) -> list[int]:
    steps = np.array(sorted({step for result in results for step in result.losses}, reverse=True))
    reached = np.array([max(result.outputs) for result in results])
    if len(steps) == 1:
        return reached.tolist()
    losses = [np.interp(steps, list(result.losses), list(result.losses.values())) for result in results]
    best = steps[(may_tune @ np.array(losses)).argmin(axis=1)]
    # Where the other folds were still improving when they stopped, this fold's last step is best.
    return [
        max(result.outputs)
        if result.inner or wanted >= reached[marked].max()
        else min(result.outputs, key=lambda step: abs(step - wanted))
        for result, wanted, marked in zip(results, best, may_tune, strict=True)
    ]
