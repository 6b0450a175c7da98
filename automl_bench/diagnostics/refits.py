"""Learning curves and decision surfaces. They are fitted in workers, where a plugin that crashes harms nothing."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from automl_bench.contract import InputError
from automl_bench.data.plotting import grid_over
from automl_bench.data.problem import Features, Problem
from automl_bench.data.splits.folds import sample_rows
from automl_bench.data.splits.splitting import make_folds
from automl_bench.evaluation.fit_spec import FitSpec
from automl_bench.evaluation.fitting import fit_one_fold
from automl_bench.evaluation.fold_cache import ALL_ROWS, FoldCache
from automl_bench.evaluation.postprocessing import FoldModel, PostProcessing
from automl_bench.evaluation.scoring import Scorer, Targets, mean_score
from automl_bench.settings.run import ValidationSettings
from automl_bench.store.diagnostics import Surface
from automl_bench.store.schema import Trial
from automl_bench.workers.jobs import Job, Pool, Reply, run_all

TIMEOUT = 600
SIZES = (0.1, 0.2, 0.35, 0.55, 0.75, 1.0)  # of a fold's training rows
MIN_ROWS = 8
CURVE_FOLDS = 3
SCORED_ROWS = 5000
SURFACE_ROWS = 50_000


def learning_curve(pool: Pool, cache: FoldCache, spec: FitSpec, trial: Trial) -> np.ndarray:
    """For each training size: that size, and the mean training and validation scores over a few folds."""
    folds = range(len(cache.folds.first_repeat()))[-CURVE_FOLDS:]
    largest = min(spec.rows or np.inf, *(len(cache.folds.train[fold]) for fold in folds))
    sizes = sorted({int(min(largest, max(MIN_ROWS, share * largest))) for share in SIZES})
    jobs = [
        Job(size, _scores, (replace(spec, rows=size), fold, trial.postprocessing[fold]), TIMEOUT)
        for size, fold in product(sizes, folds)
    ]
    scores: dict[int, list] = {}
    for reply in _successes(pool, cache, spec, jobs):  # some models fail on the smallest sizes
        scores.setdefault(reply.key, []).append(reply.values[0])
    return np.array([[size, *map(mean_score, zip(*scores[size], strict=True))] for size in sorted(scores)])


def fit_surface(pool: Pool, problem: Problem, scorer: Scorer, spec: FitSpec) -> Surface:
    """The predictions, all over the plane of its one or two columns, of a model fitted to `problem`."""
    sample = problem.take(sample_rows(np.arange(len(problem.y)), SURFACE_ROWS, problem.labels))
    cache = FoldCache(make_folds(sample, ValidationSettings(repeats=1)), scorer)
    (reply,) = _successes(pool, cache, spec, [Job(0, _surface, (spec, grid_over(problem.features)), TIMEOUT)])
    return reply.values[0]


def _successes(pool: Pool, cache: FoldCache, spec: FitSpec, jobs: list[Job]) -> list[Reply]:
    pool.share(cache)
    replies = list(run_all(pool, jobs))
    if len(failures := [reply.failure for reply in replies if reply.failure]) == len(replies):
        raise InputError(f"{spec.name} could not be fitted: {failures[0].reason}")
    return [reply for reply in replies if not reply.failure]


def _fit_model(cache: FoldCache, spec: FitSpec, fold: int, postprocessing: PostProcessing) -> FoldModel:
    step, calibrator = postprocessing
    result = fit_one_fold(cache, replace(spec, step=step or None), fold)
    return FoldModel.load(result.pickled_model, (max(result.outputs), calibrator))


def _scores(
    cache: FoldCache, spec: FitSpec, fold: int, postprocessing: PostProcessing
) -> Iterator[list[float]]:
    model, data = _fit_model(cache, spec, fold, postprocessing), cache.get(fold, spec.pipeline, spec.rows)

    def score(X: np.ndarray, targets: Targets) -> float:
        rows = slice(None, None, 1 + len(X) // SCORED_ROWS)
        return cache.scorer.score(targets.take(rows), model.predict(X[rows]))

    yield [score(data.train.values, data.train_targets), score(data.valid.values, data.valid_targets)]


def _surface(cache: FoldCache, spec: FitSpec, grid: Features) -> Iterator[Surface]:
    step = fit_one_fold(cache, spec, 0).best_step if spec.steps else 0  # chosen on validation rows
    model = _fit_model(cache, spec, ALL_ROWS, (step, None))
    X, estimator = model.pipeline.transform(grid), model.learner.estimator
    prediction, linear = model.predict(X), None
    if hasattr(estimator, "coef_"):
        linear = estimator.decision_function(X) if hasattr(estimator, "decision_function") else prediction
    if model.learner.gives_scores:  # any rising function of the scores has the same boundary
        prediction = (1 + prediction / (1 + np.abs(prediction))) / 2
    yield Surface(spec.name, [column.name for column in grid.columns], prediction, linear)
