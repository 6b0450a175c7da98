"""Gathering the fitted models behind a row of the leaderboard, and fitting again those that the cache lacks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from automl_bench.contract import InputError
from automl_bench.data.problem import Features
from automl_bench.ensemble.predictor import PickledPredictor
from automl_bench.evaluation.candidates import Candidate
from automl_bench.evaluation.fit_spec import FitSpec
from automl_bench.evaluation.fitting import fit_folds
from automl_bench.evaluation.fold_cache import ALL_ROWS, FoldCache
from automl_bench.evaluation.postprocessing import PostProcessing
from automl_bench.store.dataset import StoredDataset
from automl_bench.store.fitted import FittedModels
from automl_bench.store.schema import Ensemble, Trial, TrialKey
from automl_bench.workers.jobs import Clock, Job, Pool, run_all

SLOW_SECONDS_PER_ROW = 3e-5

Pickles = dict[tuple[TrialKey, int], bytes]  # by trial and fold


def model_shares(dataset: StoredDataset, model: Trial | Ensemble) -> dict[tuple[TrialKey, int], float]:
    """The fits that make up the final model, by trial and fold, each with its share of that trial.

    A trial is the mean of its fold models. A fit on all rows, where there is one, takes half. It takes all if the
    fold models are slow to predict, or if some rows trained none of them.
    """
    record, refitted = dataset.record, dataset.refitted or []
    shares: dict[tuple[TrialKey, int], float] = {}
    for key in model.weights:
        seconds_per_row = sum(dataset.trials[key].predict_seconds) * record.folds / record.validated_rows
        alone = record.needs_refit or (key in refitted and seconds_per_row > SLOW_SECONDS_PER_ROW)
        whole = 1.0 if alone else 0.5 if key in refitted else 0.0
        by_fold = {ALL_ROWS: whole} | dict.fromkeys(range(record.folds), (1 - whole) / record.folds)
        shares |= {(key, fold): share for fold, share in by_fold.items() if share}
    return shares


def is_cached(dataset: StoredDataset, model: Trial | Ensemble) -> bool:
    fitted = FittedModels(dataset)
    return all(fitted.path(*fit).exists() for fit in model_shares(dataset, model))


def load_predictor(
    dataset: StoredDataset,
    model: Trial | Ensemble,
    refitter: "Refitter | None" = None,
    fold: int | None = None,
) -> PickledPredictor:
    """The final model, or only its part that was fitted on one `fold`. Without a `refitter` it must be cached."""
    shares = model_shares(dataset, model) if fold is None else {(key, fold): 1.0 for key in model.weights}
    fitted = FittedModels(dataset)
    paths = {fit: fitted.path(*fit) for fit in shares} if refitter is None or refitter.trusted else {}
    pickles = {fit: path.read_bytes() for fit, path in paths.items() if path.exists()}
    if refitter:
        pickles |= refitter.fit([fit for fit in shares if fit not in pickles])
    models = [
        (key, share, pickles[key, fold], _postprocessing(dataset.trials[key], fold))
        for (key, fold), share in shares.items()
    ]
    return PickledPredictor(model if isinstance(model, Ensemble) else model.key, models)


@dataclass(frozen=True)
class Refitter:
    """Fits stored trials again, in a pool that shares the data set's `FoldCache`."""

    dataset: StoredDataset
    candidates: Sequence[Candidate]
    pool: Pool
    timeout: float
    trusted: bool = True  # whether the run's pickles may be opened

    def fit(self, fits: Sequence[tuple[TrialKey, int]], until: tuple[float, Clock] | None = None) -> Pickles:
        """Fit these trials on these folds, and cache them. Given a time to stop, fits are optional and may fail."""
        pickles, fitted = {}, FittedModels(self.dataset)
        for reply in run_all(self.pool, [self._job(*fit) for fit in fits], *until or ()):
            key, fold = reply.key
            if not reply.failure:
                pickles[key, fold] = reply.values[0].pickled_model
                fitted.save(key, {fold: pickles[key, fold]})
            elif not until:
                raise InputError(f"{key[0]} could not be fitted again: {reply.failure.reason}")
        return pickles

    def predict(self, model: Trial | Ensemble, features: Features) -> np.ndarray:
        """Predict in a worker, where a plugin that crashes or hangs cannot take the run with it."""
        predictor = load_predictor(self.dataset, model, self)
        job = Job(object(), _predict, (predictor, features), self.timeout * len(predictor.models))
        (reply,) = run_all(self.pool, [job])
        if reply.failure:
            raise InputError(f"{model.model} could not predict: {reply.failure.reason}")
        return reply.values[0]

    def _job(self, key: TrialKey, fold: int) -> Job:
        trial = self.dataset.trials[key]
        candidate = next(candidate for candidate in self.candidates if candidate.name == trial.model)
        spec = stored_spec(self.dataset, candidate, trial, trusted=self.trusted)
        spec = replace(spec, step=_postprocessing(trial, fold)[0] or None)
        return Job((key, fold), fit_folds, (spec, [fold]), max(self.timeout, 10 * max(trial.fit_seconds)))


def stored_spec(dataset: StoredDataset, candidate: Candidate, trial: Trial, *, trusted: bool) -> FitSpec:
    """The trial as it was fitted. It is refused if the plugins at hand would give a stage another default."""
    scored = next(model for model in dataset.record.models if model.name == candidate.name)
    for stage, names in scored.pipeline.items():
        if candidate.choices.get(stage, {}).keys().isdisjoint(names):
            cause = f"{candidate.name} was scored with {names[0]}, which it would not use now"
            raise InputError(f"{cause}: give the run's --plugin files, or resume the run to score it again")
    return candidate.spec(dataset.params(trial, trusted=trusted), trial.seed, trial.rows, trial.fit_limit)


def refit_seconds(trial: Trial) -> float:
    """About how long a fit on all rows takes. An iterative one needs no steps beyond those that it uses."""
    trained = trial.curve[-1][0] if trial.curve else 0
    return 1.25 * max(trial.fit_seconds) * (trial.best_step / trained if trained else 1)


def _predict(cache: FoldCache, predictor: PickledPredictor, features: Features) -> Iterator[np.ndarray]:
    yield predictor.load().predict(features)


def _postprocessing(trial: Trial, fold: int) -> PostProcessing:
    """A fit on all rows has no validation rows, so it takes the folds' median step and mean calibrator."""
    if fold != ALL_ROWS:
        return trial.postprocessing[fold]
    calibrators = [calibrator for _, calibrator in trial.postprocessing if calibrator]
    return trial.best_step, tuple(np.mean(calibrators, axis=0).tolist()) if calibrators else None
