"""The nested audit: search again on each fold's training rows, and predict its validation rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from automl_bench.evaluation.folds import make_folds
from automl_bench.search.assembly import predict_in_worker
from automl_bench.search.session import Session
from automl_bench.statistics.result import WHOLE_SEARCH, Result
from automl_bench.store import snapshot
from automl_bench.store.records import Trial


def audit(session: Session, search: Callable[[Session], None]) -> None:
    """Store each model's outer-fold predictions, and those of whichever model each inner search chose."""
    result = session.result
    outer = result.folds.first_repeat()
    predictions: dict[str, list[np.ndarray]] = {}
    for fold, valid in enumerate(outer.valid):
        inner = _inner_result(result, fold)
        inner_session = Session(inner, session.entrants, session.pool, session.observer, inner.seconds_spent)
        search(inner_session)
        session.pool.share(inner_session.workspace)
        standings, features = inner.standings(), result.problem.features.take(valid)
        for model in (row.model for row in standings.rows if row.status == "ok"):
            predicted = predict_in_worker(inner_session, inner.best_trial(model), features)
            for name in (model, WHOLE_SEARCH) if model == standings.chosen else (model,):
                predictions.setdefault(name, []).append(predicted)
    for name, folds in predictions.items():
        if len(folds) == len(outer):
            result.store.add_trial(result.record.id, Trial(name, 0, "ok"), np.concatenate(folds), "nested")
    result.forget_trials()


def _inner_result(result: Result, fold: int) -> Result:
    """An inner search is a hidden data set of the same run, so it resumes like any other."""
    store, outer, name = result.store, result.record, f"{result.record.name}, outer fold {fold + 1}"
    record = next((own for own in store.datasets(parent=outer.id) if own.name == name), None)
    if record is None:
        record = replace(outer, id=store.next_dataset_id(), name=name, parent=outer.id, models=(), seconds=0)
        problem = result.problem.take(result.folds.train[fold])
        record = snapshot.save(store.folder, record, problem, make_folds(problem, result.settings))
    return Result(store, replace(record, budget=outer.budget), result.registry)
