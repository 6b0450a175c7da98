"""Scoring each fold with the columns that were chosen without it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from automl_bench.contract import InputError
from automl_bench.evaluation.crossfit import Finish, cross_fit
from automl_bench.evaluation.fitting import fit_folds
from automl_bench.evaluation.folds import Folds, all_others, make_folds
from automl_bench.evaluation.plans import Outcome, Plan
from automl_bench.evaluation.scoring import Truth
from automl_bench.evaluation.workspace import Workspace
from automl_bench.selection.panel import run_jobs
from automl_bench.selection.walk import Subset
from automl_bench.settings.run import ValidationSettings
from automl_bench.statistics.intervals import Bootstrap, Estimate
from automl_bench.workers.pool import Pool


def without_fold(workspace: Workspace, fold: int, settings: ValidationSettings, cv: Any) -> Workspace:
    """The training rows of `fold`, split again in the same way, or shuffled if they are too few for that."""
    problem, once = workspace.problem.take(workspace.folds.train[fold]), replace(settings, repeats=1)
    try:
        folds = make_folds(problem, once, cv if hasattr(cv, "split") else None)
    except InputError:
        rows = replace(problem, fold_ids=None, order=None, groups=None)
        folds = make_folds(rows, replace(once, folds=max(2, min(once.folds, len(rows.y)))))
    return replace(workspace, problem=problem, folds=folds)


def held_out_score(
    pool: Pool, workspace: Workspace, plan: Plan, subsets: Sequence[Subset], timeout: float
) -> Estimate:
    """Fit the first folds, each on its own subset. The pool must share `workspace`."""
    folds = Folds(workspace.folds.train[: len(subsets)], workspace.folds.valid[: len(subsets)])
    predictions = [_constant(workspace, fold) for fold in range(len(subsets))]
    if filled := [fold for fold, subset in enumerate(subsets) if subset]:
        replies = run_jobs(pool, _fit_subset, [(plan, fold, subsets[fold]) for fold in filled], timeout)
        fitted, _ = finish([outcome for (outcome,) in replies], workspace, plan)
        for fold, prediction in zip(filled, fitted, strict=True):
            predictions[fold] = prediction
    return Bootstrap(workspace.scorer, workspace.problem, folds).interval(predictions)


def finish(
    outcomes: Sequence[Outcome], workspace: Workspace, plan: Plan
) -> tuple[list[np.ndarray], list[Finish]]:
    """`cross_fit` for fits on folds of one repeat."""
    truths = [Truth.of(workspace.problem, workspace.folds.valid[outcome.fold]) for outcome in outcomes]
    others = all_others(len(outcomes))
    return cross_fit(outcomes, truths, others, plan.model.calibrate and bool(workspace.problem.classes))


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
