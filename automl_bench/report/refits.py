"""The fits behind the slower pictures. They run in workers, where a plugin that crashes takes nothing with it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from automl_bench.contract import InputError
from automl_bench.data.problem import Features, Problem
from automl_bench.data.splits.folds import sample_rows
from automl_bench.data.splits.splitting import make_folds
from automl_bench.evaluation.crossfit import Finish
from automl_bench.evaluation.fitting import fit_folds
from automl_bench.evaluation.plans import Plan
from automl_bench.evaluation.predictor import FoldModel, load_fold_model
from automl_bench.evaluation.scoring import Scorer, Truth, mean_score
from automl_bench.evaluation.workspace import ALL_ROWS, Workspace
from automl_bench.report.charts.boundary import Surface, grid_over
from automl_bench.settings.run import ValidationSettings
from automl_bench.store.records import Trial
from automl_bench.workers.pool import Job, Pool, run_all

TIMEOUT = 600
SIZES = (0.1, 0.2, 0.35, 0.55, 0.75, 1.0)  # of a fold's training rows
FEWEST_ROWS = 8
CURVE_FOLDS = 3
SCORED_ROWS = 5000
SURFACE_ROWS = 50_000


def learning_curve(pool: Pool, workspace: Workspace, plan: Plan, trial: Trial) -> np.ndarray:
    """For each training size: that size, and the mean training and validation scores over a few folds."""
    folds = range(len(workspace.folds.first_repeat()))[-CURVE_FOLDS:]
    most = min(plan.rows or np.inf, *(len(workspace.folds.train[fold]) for fold in folds))
    sizes = sorted({int(min(most, max(FEWEST_ROWS, share * most))) for share in SIZES})
    jobs = [
        Job(size, _scores, (replace(plan, rows=size), fold, trial.finishes[fold]), TIMEOUT)
        for size in sizes
        for fold in folds
    ]
    pool.share(workspace)
    replies = list(run_all(pool, jobs))
    points = []
    for size in sizes:  # a model may need more rows than the smallest sizes have
        if scores := [reply.values[0] for reply in replies if reply.key == size and not reply.failure]:
            points.append([size, *map(mean_score, zip(*scores, strict=True))])
    if not points:
        raise _failed(plan, replies[0].failure.reason)  # type: ignore[union-attr]
    return np.array(points)


def fit_surface(pool: Pool, problem: Problem, scorer: Scorer, plan: Plan) -> Surface:
    """The predictions, all over the plane of its one or two columns, of a model fitted to `problem`."""
    grid = grid_over(problem.features)
    rows = sample_rows(np.arange(len(problem.y)), SURFACE_ROWS, problem.y if problem.classes else None)
    problem = problem.take(rows)
    folds = make_folds(problem, ValidationSettings(repeats=1))
    pool.share(Workspace(problem, folds, scorer))
    (reply,) = run_all(pool, [Job(0, _surface, (plan, grid), TIMEOUT)])
    if reply.failure:
        raise _failed(plan, reply.failure.reason)
    return reply.values[0]


def _failed(plan: Plan, reason: str) -> InputError:
    return InputError(f"{plan.model.name} could not be fitted: {reason}")


def _fit(workspace: Workspace, plan: Plan, fold: int, finish: Finish) -> FoldModel:
    *_, outcome = fit_folds(workspace, replace(plan, step=finish.step or None), [fold])
    assert outcome is not None
    return load_fold_model(outcome.fitted, replace(finish, step=max(outcome.outputs)), {})


def _scores(workspace: Workspace, plan: Plan, fold: int, finish: Finish) -> Iterator[list[float]]:
    model, prepared = _fit(workspace, plan, fold, finish), workspace.prepare(fold, plan.recipe, plan.rows)

    def score(X: np.ndarray, truth: Truth) -> float:
        rows = slice(None, None, 1 + len(X) // SCORED_ROWS)
        return workspace.scorer.score(truth.take(rows), model.predict(X[rows]))

    yield [
        score(prepared.train.values, prepared.train_truth),
        score(prepared.valid.values, prepared.valid_truth),
    ]


def _surface(workspace: Workspace, plan: Plan, grid: Features) -> Iterator[Surface]:
    step = 0
    if plan.steps:  # how long to train is judged on rows that are left out
        *_, outcome = fit_folds(workspace, plan, [0])
        assert outcome is not None
        step = outcome.best_step
    model = _fit(workspace, plan, ALL_ROWS, Finish(step))
    X, estimator = model.transform(grid).values, model.learner.estimator
    prediction, linear = model.predict(X), None
    if hasattr(estimator, "coef_"):
        linear = estimator.decision_function(X) if hasattr(estimator, "decision_function") else prediction
    if model.learner.gives_scores:  # any rising function of the scores has the same boundary
        prediction = (1 + prediction / (1 + np.abs(prediction))) / 2
    yield Surface(plan.model.name, prediction, linear)
