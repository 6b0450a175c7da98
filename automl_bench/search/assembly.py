"""Gathering the fitted models behind a row of the leaderboard, fitting again whatever the cache lacks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from automl_bench.contract import InputError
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
from automl_bench.tables.problem import Features
from automl_bench.workers.pool import Job, run_all

Fits = dict[tuple[str, int], dict[int, bytes]]  # by trial, then by fold


@dataclass(frozen=True)
class Assembly:
    """A predictor whose parts are still pickled, so that it can be sent to a worker unopened."""

    members: tuple[tuple[tuple[bytes, Finish], ...], ...]
    blend: Blend

    def load(self) -> Predictor:
        transforms: dict[bytes, Transform] = {}
        members = tuple(
            tuple(load_fold_model(*part, transforms) for part in member) for member in self.members
        )
        return Predictor(members, self.blend)


def final_folds(result: Result) -> list[int]:
    """The fold models are averaged, unless some rows would then be known to none of them."""
    return [ALL_ROWS] if result.record.refits else list(range(result.record.folds))


def from_cache(result: Result, trial: Trial, folds: Sequence[int]) -> Assembly | None:
    fits = _cached(result, trial, folds)
    return _assemble(result, trial, fits) if all(len(own) == len(folds) for own in fits.values()) else None


def assemble(session: Session, trial: Trial, folds: Sequence[int]) -> Assembly:
    result = session.result
    fits, jobs = _cached(result, trial, folds), []
    for member in _members(result, trial):
        for fold in set(folds) - fits[member.key].keys():
            entrant = next(own for own in session.entrants if own.model.name == member.model)
            plan = entrant.plan(session.params(member), member.seed, member.rows, member.fit_limit)
            plan = replace(plan, step=_finish(member, fold).step or None)
            timeout = max(session.fit_timeout, 10 * max(member.fit_seconds))
            jobs.append(Job((member, fold), fit_folds, (plan, [fold]), timeout))
    for reply in run_all(session.pool, jobs):
        member, fold = reply.key
        if reply.failure:
            raise InputError(f"{member.model} could not be fitted again: {reply.failure.reason}")
        fits[member.key][fold] = reply.values[0].fitted
        session.fitted.save(member, {fold: reply.values[0].fitted})
    return _assemble(result, trial, fits)


def predict_in_worker(session: Session, trial: Trial, features: Features) -> np.ndarray:
    """Predict where a plugin that crashes or hangs cannot take the run with it."""
    assembly = assemble(session, trial, final_folds(session.result))
    timeout = session.fit_timeout * sum(map(len, assembly.members))
    (reply,) = run_all(session.pool, [Job(object(), _predict, (assembly, features), timeout)])
    if reply.failure:
        raise InputError(f"{trial.model} could not predict: {reply.failure.reason}")
    return reply.values[0]


def is_cached(result: Result, trial: Trial) -> bool:
    cache = FittedModels(result.folder, result.record.id)
    return all(cache.has(member, fold) for member in _members(result, trial) for fold in final_folds(result))


def _predict(workspace: Workspace, assembly: Assembly, features: Features) -> Iterator[np.ndarray]:
    yield assembly.load().predict(features)


def _members(result: Result, trial: Trial) -> list[Trial]:
    return [result.trial(*key) for key in trial.members] or [trial]


def _cached(result: Result, trial: Trial, folds: Sequence[int]) -> Fits:
    cache = FittedModels(result.folder, result.record.id)
    return {member.key: cache.load(member, folds) for member in _members(result, trial)}


def _assemble(result: Result, trial: Trial, fits: Fits) -> Assembly:
    members = tuple(
        tuple((fitted, _finish(member, fold)) for fold, fitted in sorted(fits[member.key].items()))
        for member in _members(result, trial)
    )
    return Assembly(members, trial.blend)


def _finish(trial: Trial, fold: int) -> Finish:
    if fold != ALL_ROWS:
        return trial.finishes[fold]
    calibrations = [
        (own.calibration.slope, own.calibration.intercept) for own in trial.finishes if own.calibration
    ]
    return Finish(trial.step, Calibration(*np.mean(calibrations, axis=0).tolist()) if calibrations else None)
