"""Nested validation: search again on each outer fold's training rows, and predict its validation rows."""

import contextlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from automl_bench.contract import InputError
from automl_bench.data.problem import Features
from automl_bench.data.splits.folds import Folds
from automl_bench.data.splits.splitting import inner_folds
from automl_bench.search.assembly import predict_in_worker
from automl_bench.search.session import Session
from automl_bench.statistics.result import AT_DEFAULTS, WHOLE_SEARCH, Result
from automl_bench.store import snapshot
from automl_bench.store.records import Trial


def audit(session: Session, search: Callable[[Session], None]) -> None:
    """Store the outer predictions of each model, tuned and at its defaults, and of whichever each search chose."""
    result = session.result
    outer = result.outer_folds
    predictions: dict[tuple[str, int], list[np.ndarray]] = {}
    errors: dict[str, str | None] = {}
    for fold, valid in enumerate(outer.valid):
        inner = _inner_result(result, outer, fold)
        inner_session = Session(inner, session.entrants, session.pool, session.observer, inner.seconds_spent)
        search(inner_session)
        errors |= {row.model: row.error for row in inner.standings().rows if row.status != "ok"}
        session.pool.share(inner_session.workspace)
        for key, predicted in _predict(inner_session, result.problem.features.take(valid)).items():
            predictions.setdefault(key, []).append(predicted)
    scored = [row.model for row in result.standings().rows if row.status == "ok"]
    for model in (model for model in scored if len(predictions.get((model, 0), ())) < len(outer)):
        reason = f" ({errors[model]})" if errors.get(model) else ""
        session.warn(
            f"{model} has no outer score on {result.record.name}: an inner search left it without one{reason}."
        )
    for key, folds in predictions.items():
        if len(folds) == len(outer):
            result.store.add_trial(result.record.id, Trial(*key, "ok"), np.concatenate(folds), "nested")
    result.forget_trials()


def _predict(session: Session, features: Features) -> dict[tuple[str, int], np.ndarray]:
    """A model that fails here is left without an outer score."""
    inner, standings, found = session.result, session.result.standings(), {}
    for row in (row for row in standings.rows if row.status == "ok"):
        with contextlib.suppress(InputError):
            tuned = found[row.model, 0] = predict_in_worker(session, inner.best_trial(row.model), features)
            if row.model == standings.chosen:
                found[WHOLE_SEARCH, 0] = tuned
            if row.default_score is not None:
                default = inner.trial(row.model, 0)
                found[row.model, AT_DEFAULTS] = (
                    predict_in_worker(session, default, features) if row.trial else tuned
                )
    return found


def _inner_result(result: Result, outer: Folds, fold: int) -> Result:
    """An inner search is a hidden data set of the same run, so it resumes like any other."""
    store, parent, name = result.store, result.record, f"{result.record.name}, outer fold {fold + 1}"
    record = next((inner for inner in store.datasets(parent=parent.id) if inner.name == name), None)
    if record is None:
        record = replace(
            parent, id=store.next_dataset_id(), name=name, parent=parent.id, models=(), seconds=0
        )
        planned, problem = f"{parent.id}-inner{fold}", result.problem.take(outer.train[fold])
        if snapshot.has_folds(store.folder, planned):  # the user's splitter is not stored, so its folds are
            folds = snapshot.load_folds(store.folder, planned, problem)
        else:
            folds = inner_folds(outer, fold, result.settings)
        record = snapshot.save(store.folder, record, folds)
    return Result(store, replace(record, budget=parent.budget), result.registry)
