"""What follows a search: the ensemble, the final fit, the holdout's score and the importances."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from automl_bench.data.splits.folds import Folds
from automl_bench.evaluation.fold_scoring import FoldScorer
from automl_bench.evaluation.scoring import Truth, decide
from automl_bench.evaluation.workspace import ALL_ROWS, Workspace
from automl_bench.search.assembly import (
    REFITTED,
    Assembly,
    assemble,
    is_cached,
    members,
    predict_in_worker,
    refit_job,
)
from automl_bench.search.session import Session
from automl_bench.selection.importance import Importance, permute_fitted
from automl_bench.statistics.ensemble import build_ensemble
from automl_bench.statistics.intervals import Bootstrap
from automl_bench.statistics.standings import Decision
from automl_bench.store import snapshot
from automl_bench.store.records import ENSEMBLE, Trial, defined
from automl_bench.workers.pool import Job, run_all

REFIT_MARGIN = 0.15  # seconds before the deadline
IMPORTANCE_SHARE = 0.02  # of the run's time
IMPORTANCE_SECONDS = (0.3, 20)


def add_ensemble(session: Session) -> None:
    result = session.result
    store, dataset = result.store, result.record.id
    baselines, stored = result.record.baselines, store.prediction_sizes(dataset)
    trials = [
        own
        for own in result.trials
        if own.status == "ok" and own.key in stored and own.model not in baselines
    ]
    wanted = result.settings.ensemble and ENSEMBLE not in result.settings.exclude
    if not wanted or len({trial.model for trial in trials}) < 2:
        return
    start = time.perf_counter()

    ensemble, predictions = build_ensemble(trials, result.predictions, session.by_folds)
    store.add_trial(dataset, replace(ensemble, seconds=time.perf_counter() - start), predictions)
    result.forget_trials()


def fit_final(session: Session) -> None:
    """Leave no fitting for `predict`."""
    best, record = session.result.best_trial(), session.result.record
    if session.deadline and not record.budget.fair and not record.refits:
        _refit_in_time(session, best, session.deadline - REFIT_MARGIN)
    if not is_cached(session, best):
        assemble(session, best)


def _refit_in_time(session: Session, best: Trial, deadline: float) -> None:
    """A fold model has missed some rows, so fit on all of them those members that there is time for."""
    left = deadline - time.monotonic()
    spare, jobs, done = left * session.pool.size, [], []
    for member in members(session.result, best):
        if not member.rows and member.refit_seconds < min(left, spare):
            spare -= member.refit_seconds
            jobs.append(refit_job(session, member, ALL_ROWS))
    jobs.sort(key=lambda job: -job.key[0].refit_seconds)
    for reply in run_all(session.pool, jobs, deadline):
        if not reply.failure:
            session.fitted.save(reply.key[0], {ALL_ROWS: reply.values[0].fitted})
            done.append(reply.key[0].key)
    session.result.store.put(session.result.record.id, REFITTED, done)


def score_holdout(session: Session) -> None:
    result = session.result
    name = f"{result.record.id}-holdout"
    if snapshot.has_problem(result.folder, name):
        holdout = snapshot.load_problem(result.folder, name)
        predictions = predict_in_worker(session, result.best_trial(), holdout.features)
        everything, decision = np.arange(len(holdout.y)), result.standings().decision
        threshold = decision.threshold if decision else session.scorer.plain_threshold
        if predictions.ndim == 1 and holdout.classes:  # a third class is the one that was not predicted
            flagged = decide(predictions, threshold)
            holdout = replace(holdout, y=np.where(holdout.y > 1, 1 - flagged, holdout.y))
            if decision:
                measured = Decision.measure(threshold, decision.tuned_for, flagged, Truth.of(holdout))
                result.store.put(result.record.id, "holdout_decision", measured)
        rows = Folds(holdout, (everything[:0],), (everything,))
        estimate = Bootstrap(FoldScorer(session.scorer, rows, threshold=threshold)).interval(predictions)
        if defined(estimate.score) is not None:
            result.store.put(result.record.id, "holdout", estimate)
        else:
            session.warn(f"{result.record.metric} is undefined on the rows set aside.")


def measure_importances(
    session: Session, deadline: float | None, seconds: float | None = None
) -> list[Importance] | None:
    """Permutation importances of the chosen model, in a small share of the run's time. None if it ran out."""
    result = session.result
    seconds = seconds or float(np.clip(IMPORTANCE_SHARE * session.elapsed, *IMPORTANCE_SECONDS))
    best = result.best_trial()
    affordable = int(seconds / 10 / (max(best.predict_seconds) * len(result.schema.columns) + 0.01))
    folds = range(len(result.folds.first_repeat()))[-max(affordable, 1) :]
    job = Job(
        object(),
        _permute,
        ([(fold, assemble(session, best, fold)) for fold in folds], seconds),
        session.fit_timeout + seconds,
    )
    replies = run_all(session.pool, [job], deadline)
    return next((reply.values[0] for reply in replies if not reply.failure), None)


def _permute(
    workspace: Workspace, assemblies: Sequence[tuple[int, Assembly]], seconds: float
) -> Iterator[list[Importance]]:
    yield permute_fitted(workspace, [(fold, assembly.load()) for fold, assembly in assemblies], seconds)
