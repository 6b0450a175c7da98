"""Permutation importance of a table's columns: fit a model on each fold, then shuffle, on all cores."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from automl_bench.evaluation.crossfit import Finish, cross_fit
from automl_bench.evaluation.fitting import fit_folds
from automl_bench.evaluation.plans import Plan
from automl_bench.evaluation.predictor import Predictor, load_fold_model
from automl_bench.evaluation.workspace import Workspace
from automl_bench.selection.importance import Effort, Importance, plan_effort, score_drops, summarize
from automl_bench.selection.panel import run_jobs
from automl_bench.workers.pool import Pool

SHUFFLE_SECONDS = 60  # without a deadline; only a large table needs as much


def permute(
    pool: Pool, workspace: Workspace, plan: Plan, timeout: float, deadline: float | None
) -> list[Importance]:
    folds = range(len(workspace.folds.first_repeat()))
    rounds = -(-len(folds) // pool.size)
    if deadline is not None:  # an iterative model leaves half of the time for the shuffles
        plan = replace(plan, cut_off=(deadline - time.time()) / 2 / rounds)
    pool.share(workspace)
    outcomes = [
        outcome for (outcome,) in run_jobs(pool, fit_folds, [(plan, [fold]) for fold in folds], timeout)
    ]
    fits = [
        (outcome.fold, outcome.fitted, finish)
        for outcome, finish in zip(
            outcomes, cross_fit(outcomes, workspace.folds, plan.model.calibrate)[1], strict=True
        )
    ]
    seconds = SHUFFLE_SECONDS if deadline is None else max(deadline - time.time(), 0.2)
    [[effort]] = run_jobs(pool, _plan, [(*fits[0], len(folds), seconds * len(folds) / rounds)], timeout)
    replies = run_jobs(pool, _drops, [(*fit, effort) for fit in fits[: effort.folds]], timeout + seconds)
    return summarize(workspace, folds[: effort.folds], effort.columns, [drops for (drops,) in replies])


def _plan(
    workspace: Workspace, fold: int, fitted: bytes, use: Finish, folds: int, seconds: float
) -> Iterator[Effort]:
    yield plan_effort(workspace, [(fold, _predictor(fitted, use))] * folds, seconds)


def _drops(
    workspace: Workspace, fold: int, fitted: bytes, use: Finish, effort: Effort
) -> Iterator[np.ndarray]:
    yield score_drops(workspace, fold, _predictor(fitted, use), effort)


def _predictor(fitted: bytes, use: Finish) -> Predictor:
    return Predictor(((load_fold_model(fitted, use, {}),),))
