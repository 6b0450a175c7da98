"""Scoring each fold with the columns that were chosen without it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from automl_bench.data.splits.splitting import inner_folds
from automl_bench.evaluation.crossfit import cross_fit
from automl_bench.evaluation.fitting import fit_folds
from automl_bench.evaluation.fold_scoring import FoldScorer
from automl_bench.evaluation.plans import Outcome, Plan
from automl_bench.evaluation.scoring import Truth
from automl_bench.evaluation.workspace import Workspace
from automl_bench.selection.panel import run_jobs
from automl_bench.selection.walk import Subset
from automl_bench.settings.run import ValidationSettings
from automl_bench.statistics.intervals import Bootstrap, Estimate
from automl_bench.workers.pool import Pool


def without_fold(workspace: Workspace, fold: int, settings: ValidationSettings, cv: Any) -> Workspace:
    folds = inner_folds(workspace.folds, fold, replace(settings, repeats=1), cv)
    return replace(workspace, problem=folds.problem, folds=folds)


def held_out_score(
    pool: Pool, workspace: Workspace, plan: Plan, subsets: Sequence[Subset], timeout: float
) -> Estimate:
    """Fit the first folds, each on its own subset. The pool must share `workspace`."""
    folds = workspace.folds.first(len(subsets))
    predictions = [_constant(workspace, fold) for fold in range(len(subsets))]
    if filled := [fold for fold, subset in enumerate(subsets) if subset]:
        replies = run_jobs(pool, _fit_subset, [(plan, fold, subsets[fold]) for fold in filled], timeout)
        fitted, _ = cross_fit([outcome for (outcome,) in replies], workspace.folds, plan.model.calibrate)
        for fold, prediction in zip(filled, fitted, strict=True):
            predictions[fold] = prediction
    return Bootstrap(FoldScorer(workspace.scorer, folds)).interval(np.concatenate(predictions))


def _fit_subset(workspace: Workspace, plan: Plan, fold: int, subset: Subset) -> Iterator[Outcome | None]:
    for outcome in fit_folds(workspace.narrowed(subset), plan, [fold]):
        yield outcome and replace(outcome, fitted=b"")


def _constant(workspace: Workspace, fold: int) -> np.ndarray:
    """The prediction from no columns at all, which AIC and BIC may choose."""
    y, weight = Truth.of(workspace.problem, workspace.folds.train[fold])
    classes, rows = len(workspace.problem.classes), len(workspace.folds.valid[fold])
    if classes <= 2:
        return np.full(rows, np.average(y, weights=weight))
    counts = np.bincount(y, weight, classes)
    return np.tile(counts / counts.sum(), (rows, 1))
