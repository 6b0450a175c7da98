"""Gathering the fitted models behind a row of the leaderboard, fitting again whatever the cache lacks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from automl_bench.contract import InputError
from automl_bench.data.problem import Features
from automl_bench.evaluation.calibration import Calibration
from automl_bench.evaluation.crossfit import Finish
from automl_bench.evaluation.fitting import fit_folds
from automl_bench.evaluation.pipeline import Transform
from automl_bench.evaluation.predictor import Blend, Predictor, load_fold_model
from automl_bench.evaluation.workspace import ALL_ROWS, Workspace
from automl_bench.search.session import Session
from automl_bench.statistics.result import Result
from automl_bench.store.fitted import FittedModels
from automl_bench.store.records import Trial
from automl_bench.workers.pool import Job, run_all

REFITTED = "refitted"  # the document that lists the trials that were also fitted on all rows
SLOW_SECONDS_PER_ROW = 3e-5

Wanted = list[tuple[Trial, dict[int, float]]]  # each member, with the share of each fold's model
Fits = dict[tuple[str, int], dict[int, bytes]]  # by trial, then by fold


@dataclass(frozen=True)
class Assembly:
    """A predictor whose parts are still pickled, so that it can be sent to a worker unopened."""

    members: tuple[tuple[tuple[bytes, Finish, float], ...], ...]  # each part with its share of the member
    blend: Blend

    def load(self) -> Predictor:
        transforms: dict[bytes, Transform] = {}
        members = tuple(
            tuple(load_fold_model(fitted, finish, transforms, share) for fitted, finish, share in member)
            for member in self.members
        )
        return Predictor(members, self.blend)


def from_cache(result: Result, trial: Trial) -> Assembly | None:
    wanted = _wanted(result, trial, None)
    fits = _cached(FittedModels(result.folder, result.record.id), wanted)
    return (
        _assemble(trial, wanted, fits)
        if all(len(fits[own.key]) == len(shares) for own, shares in wanted)
        else None
    )


def assemble(session: Session, trial: Trial, fold: int | None = None) -> Assembly:
    """The final model of `trial`, or only its part that was fitted on one `fold`."""
    wanted = _wanted(session.result, trial, fold)
    fits = _cached(session.fitted, wanted)
    jobs = [
        refit_job(session, member, own)
        for member, shares in wanted
        for own in shares.keys() - fits[member.key].keys()
    ]
    for reply in run_all(session.pool, jobs):
        member, own = reply.key
        if reply.failure:
            raise InputError(f"{member.model} could not be fitted again: {reply.failure.reason}")
        fits[member.key][own] = reply.values[0].fitted
        session.fitted.save(member, {own: reply.values[0].fitted})
    return _assemble(trial, wanted, fits)


def refit_job(session: Session, trial: Trial, fold: int) -> Job:
    entrant = next(own for own in session.entrants if own.model.name == trial.model)
    plan = entrant.plan(session.params(trial), trial.seed, trial.rows, trial.fit_limit)
    plan = replace(plan, step=_finish(trial, fold).step or None)
    return Job(
        (trial, fold), fit_folds, (plan, [fold]), max(session.fit_timeout, 10 * max(trial.fit_seconds))
    )


def predict_in_worker(session: Session, trial: Trial, features: Features) -> np.ndarray:
    """Predict where a plugin that crashes or hangs cannot take the run with it."""
    assembly = assemble(session, trial)
    timeout = session.fit_timeout * sum(map(len, assembly.members))
    (reply,) = run_all(session.pool, [Job(object(), _predict, (assembly, features), timeout)])
    if reply.failure:
        raise InputError(f"{trial.model} could not predict: {reply.failure.reason}")
    return reply.values[0]


def is_cached(session: Session, trial: Trial) -> bool:
    wanted = _wanted(session.result, trial, None)
    return all(session.fitted.has(member, fold) for member, shares in wanted for fold in shares)


def members(result: Result, trial: Trial) -> list[Trial]:
    return [result.trial(*key) for key in trial.members] or [trial]


def _predict(workspace: Workspace, assembly: Assembly, features: Features) -> Iterator[np.ndarray]:
    yield assembly.load().predict(features)


def _wanted(result: Result, trial: Trial, fold: int | None) -> Wanted:
    """A member is the mean of its fold models. A fit on all rows, where there is one, takes half; it takes all
    if the fold models are slow to predict, or if some rows trained none of them."""
    record = result.record
    refitted = result.store.get(record.id, REFITTED, list[tuple[str, int]]) or []

    def shares(member: Trial) -> dict[int, float]:
        if fold is not None:
            return {fold: 1}
        slow = sum(member.predict_seconds) * record.folds > SLOW_SECONDS_PER_ROW * record.validated_rows
        if record.refits or (member.key in refitted and slow):
            return {ALL_ROWS: 1}
        whole = {ALL_ROWS: 0.5} if member.key in refitted else {}
        return whole | dict.fromkeys(range(record.folds), (1 - sum(whole.values())) / record.folds)

    return [(member, shares(member)) for member in members(result, trial)]


def _cached(cache: FittedModels, wanted: Wanted) -> Fits:
    return {member.key: cache.load(member, shares) for member, shares in wanted}


def _assemble(trial: Trial, wanted: Wanted, fits: Fits) -> Assembly:
    parts = tuple(
        tuple((fits[member.key][fold], _finish(member, fold), share) for fold, share in shares.items())
        for member, shares in wanted
    )
    return Assembly(parts, trial.blend)


def _finish(trial: Trial, fold: int) -> Finish:
    if fold != ALL_ROWS:
        return trial.finishes[fold]
    calibrations = [
        (own.calibration.slope, own.calibration.intercept) for own in trial.finishes if own.calibration
    ]
    return Finish(trial.step, Calibration(*np.mean(calibrations, axis=0).tolist()) if calibrations else None)
