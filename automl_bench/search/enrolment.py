"""Matching today's models with those in the store, so that results of old and new code never mix."""

from dataclasses import replace

from automl_bench.search.entrants import Entrant
from automl_bench.search.session import Session
from automl_bench.store.records import ModelRecord

RESTART = "restart"  # in place of a fingerprint: the user has asked for the model to start again


def enrol(session: Session) -> list[str]:
    """Record who takes part, and return the models that have yet to start or must start again."""
    result = session.result
    required = {name for entrant in session.entrants for name in entrant.model.requires}
    missing = session.pool.missing(sorted(required))
    session.entrants = [_checked(session, entrant, missing) for entrant in session.entrants]
    models, fresh = {model.name: model for model in result.record.models}, []
    for now in (entrant.record for entrant in session.entrants):
        before = models.setdefault(now.name, now)
        if now.unavailable:
            continue
        if _retire_if_stale(session, before, now) or before is now or before.unavailable:
            fresh.append(now.name)
        models[now.name] = now
    result.update(models=tuple(models.values()))
    return fresh


def _checked(session: Session, entrant: Entrant, missing: dict[str, str]) -> Entrant:
    lacking = (missing[name] for name in entrant.model.requires if name in missing)
    reason = entrant.record.unavailable or next(lacking, None)
    if reason and session.result.record.parent is None:
        session.observer.note(f"{entrant.model.name} is skipped: {reason}", warning=True)
    return replace(entrant, record=replace(entrant.record, unavailable=reason))


def _retire_if_stale(session: Session, before: ModelRecord, now: ModelRecord) -> bool:
    """Set aside the trials of code that has changed, and of a model that only ever failed."""
    # A run from 0.2.0 has only the fingerprint's first part.
    result, edited = session.result, not now.fingerprint.startswith(before.fingerprint)
    trials = [trial for trial in result.trials if trial.model == now.name]
    if not trials or not (edited or all(trial.failed for trial in trials)):
        return edited
    if before.fingerprint == RESTART:
        session.observer.note(f"{now.name} starts again, as asked.")
    else:
        session.observer.note(f"{now.name} {'has changed' if edited else 'had failed'}, so it starts again.")
    result.reopen()
    session.fitted.drop_model(now.name)
    result.store.retire(result.record.id, now.name)
    result.forget_trials()
    return True
