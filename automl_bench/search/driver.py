"""One data set from its snapshot to its conclusions, and the nested audit that repeats this inside each fold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from automl_bench.contract import InputError
from automl_bench.evaluation.folds import make_folds
from automl_bench.search import conclusion
from automl_bench.search.assembly import predict_in_worker
from automl_bench.search.entrants import Entrant
from automl_bench.search.loop import Search
from automl_bench.search.session import Session
from automl_bench.statistics.result import WHOLE_SEARCH, Result
from automl_bench.store import snapshot
from automl_bench.store.records import ENSEMBLE, Trial

IMPORTANCE_GRACE = (
    0.35  # seconds past the deadline; without importances `importance RUN` measures them itself
)


def search_dataset(session: Session, seconds: float | None) -> None:
    """Search for `seconds` more, or as the fair budget says, then conclude. Safe to call again after any stop."""
    result, store = session.result, session.result.store
    changed = _enter(session)
    if result.record.finished and not changed and not seconds and not result.record.budget.fair:
        return
    _update(result, finished=False)
    store.drop_conclusions(result.record.id, ENSEMBLE)
    result.forget_trials()

    only: Sequence[str] = ()
    if result.record.budget.time and not seconds and changed:  # new models get the time that the others had
        seconds, only = result.record.budget.time, changed
    deadline = None if result.record.budget.time is None else session.resumed + (seconds or 0)
    session.pool.share(session.workspace)
    search = Search(session, deadline, only)
    try:
        search.run()
    finally:
        result.forget_trials()
    reasons = {tuner.name: tuner.unavailable for tuner in search.tuners}
    reasons |= {
        own.name: "time ran out during its first trial"
        for own in search.tuners
        if own.running and not own.trials
    }
    _update(
        result, models=tuple(replace(own, unavailable=reasons.get(own.name)) for own in result.record.models)
    )

    conclusion.add_ensemble(session)
    if result.standings().chosen:
        try:
            _conclude(session, deadline, seconds)
        except InputError as error:  # the leaderboard stands even if its winner fails now
            session.observer.note(str(error), warning=True)
            _update(result, warnings=(*result.record.warnings, str(error)))
    store.put(result.record.id, "standings", result.standings())
    _update(result, finished=True, seconds=max(session.elapsed, result.record.budget.time or 0))


def _conclude(session: Session, deadline: float | None, seconds: float | None) -> None:
    result = session.result
    conclusion.fit_final(session, deadline)
    if result.record.parent is not None:
        return
    conclusion.score_holdout(session)
    if result.settings.report and (
        importances := conclusion.measure_importances(session, deadline and deadline + IMPORTANCE_GRACE)
    ):
        result.store.put(result.record.id, "importances", importances)
    if result.settings.nested:
        _audit(session, seconds)


def _enter(session: Session) -> list[str]:
    """Record who takes part, and return the models that must start afresh.

    Trials of code that has since changed are set aside, as are those of a model that only ever failed.
    """
    result, changed = session.result, []
    before = {model.name: model for model in result.record.models}
    missing = session.pool.missing(sorted({name for own in session.entrants for name in own.model.requires}))
    session.entrants = [_check_requirements(session, entrant, missing) for entrant in session.entrants]
    for record in (entrant.record for entrant in session.entrants if not entrant.record.unavailable):
        trials = [trial for trial in result.trials if trial.model == record.name]
        edited = record.name in before and before[record.name].fingerprint != record.fingerprint
        if trials and (edited or all(trial.failed for trial in trials)):
            session.observer.note(
                f"{record.name} {'has changed' if edited else 'had failed'}, so it starts again."
            )
            _update(result, finished=False)
            result.store.drop_conclusions(result.record.id, ENSEMBLE)
            session.fitted.drop_model(record.name)
            result.store.retire(result.record.id, record.name)
        elif record.name in before and not edited and not before[record.name].unavailable:
            continue
        changed.append(record.name)
    entered = {
        own.record.name: own.record
        for own in session.entrants
        if not own.record.unavailable or own.record.name not in before
    }
    _update(result, models=tuple((before | entered).values()))
    return changed


def _check_requirements(session: Session, entrant: Entrant, missing: dict[str, str]) -> Entrant:
    reason = entrant.record.unavailable or next(
        (missing[name] for name in entrant.model.requires if name in missing), None
    )
    if reason and session.result.record.parent is None:
        session.observer.note(f"{entrant.model.name} is skipped: {reason}", warning=True)
    return replace(entrant, record=replace(entrant.record, unavailable=reason))


def _audit(session: Session, seconds: float | None) -> None:
    """Search again on each fold's training rows, and predict its validation rows with what that search chose."""
    result, store = session.result, session.result.store
    outer = result.folds.first_repeat()
    predictions: dict[str, list[np.ndarray]] = {}
    for fold, valid in enumerate(outer.valid):
        inner_result = _inner_result(result, fold)
        spent = inner_result.seconds_spent
        inner = Session(inner_result, session.entrants, session.pool, session.observer, spent)
        search_dataset(inner, seconds and max(result.record.budget.time or 0, seconds) - spent)
        session.pool.share(inner.workspace)
        standings, features = inner_result.standings(), result.problem.features.take(valid)
        for row in standings.rows:
            if row.status == "ok":
                predicted = predict_in_worker(inner, inner_result.best_trial(row.model), features)
                for name in (row.model, WHOLE_SEARCH) if row.model == standings.chosen else (row.model,):
                    predictions.setdefault(name, []).append(predicted)
    for name, folds in predictions.items():
        if len(folds) == len(outer):
            store.add_trial(result.record.id, Trial(name, 0, "ok"), np.concatenate(folds), kind="nested")
    result.forget_trials()


def _inner_result(result: Result, fold: int) -> Result:
    store, name = result.store, f"{result.record.name}, outer fold {fold + 1}"
    record = next((own for own in store.datasets(parent=result.record.id) if own.name == name), None)
    if record is None:
        record = replace(
            result.record,
            id=store.next_dataset_id(),
            name=name,
            parent=result.record.id,
            models=(),
            seconds=0,
        )
        problem = result.problem.take(result.folds.train[fold])
        record = snapshot.save(store.folder, record, problem, make_folds(problem, result.settings))
    return Result(store, replace(record, budget=result.record.budget), result.registry)


def _update(result: Result, **changes: object) -> None:
    result.record = replace(result.record, **changes)  # type: ignore[arg-type]
    result.store.put(result.record.id, "dataset", result.record)
