"""Permutation importance (Breiman 2001): how much worse validation rows score with one column shuffled.

To end in time it shuffles less often, then samples rows, then leaves out the columns that are least correlated with
the target.
"""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from automl_bench.data.problem import Features, Problem
from automl_bench.data.splits.folds import Folds
from automl_bench.ensemble.predictor import CHUNK_ROWS, PickledPredictor, Predictor
from automl_bench.ensemble.refit import Refitter, load_predictor
from automl_bench.evaluation.fit_spec import FitSpec
from automl_bench.evaluation.fitting import fit_folds
from automl_bench.evaluation.fold_cache import FoldCache
from automl_bench.evaluation.postprocessing import cross_fit
from automl_bench.evaluation.scoring import Scorer, Targets
from automl_bench.store.schema import Ensemble, Importance, Trial
from automl_bench.workers.jobs import Pool, map_jobs

PARTS = 5  # the interval comes from the spread over at least this many separate sets of rows
MIN_ROWS = 100  # over all folds; below this, columns are left out instead
MAX_ROWS = 20_000  # over all folds, counting each row once for every shuffle
MAX_SHUFFLES = 5
SHUFFLE_SECONDS = 60  # without a deadline; only a large table needs as much
BATCH_CELLS = 2_000_000
SCREENED_CELLS = 300_000


def run_importances(
    refitter: Refitter, model: Trial | Ensemble, seconds: float, deadline: float = math.inf
) -> list[Importance]:
    """The importances of a run's model, on as many of its folds as about `seconds` allow."""
    dataset = refitter.dataset
    predict_seconds = sum(max(dataset.trials[key].predict_seconds) for key in model.weights)
    per_fold = predict_seconds * len(dataset.signature.columns)
    folds = range(len(dataset.folds.first_repeat()))[-max(int(seconds / 10 / (per_fold + 0.01)), 1) :]
    predictors = {fold: load_predictor(dataset, model, refitter, fold) for fold in folds}
    return _importances(refitter.pool, dataset.folds, predictors, seconds, refitter.timeout, deadline)


def fit_importances(
    pool: Pool, cache: FoldCache, spec: FitSpec, timeout: float, seconds: float
) -> list[Importance]:
    """The importances of a model that is first fitted on each fold, all within about `seconds`."""
    folds, key, end = range(len(cache.folds.first_repeat())), (spec.name, 0), time.monotonic() + seconds
    # The fits get half of the time, and the shuffles the rest.
    spec = replace(spec, cut_off=seconds / 2 / math.ceil(len(folds) / pool.size))
    pool.share(cache)
    results = [result for (result,) in map_jobs(pool, fit_folds, [(spec, [fold]) for fold in folds], timeout)]
    _, postprocessings = cross_fit(results, cache.folds, spec.calibrate)
    predictors = {
        result.fold: PickledPredictor(key, [(key, 1.0, result.pickled_model, postprocessing)])
        for result, postprocessing in zip(results, postprocessings, strict=True)
    }
    left = max(end - time.monotonic(), 0.2) if seconds < math.inf else SHUFFLE_SECONDS
    return _importances(pool, cache.folds, predictors, left, timeout)


def with_interval(name: str, value: float, error: float, parts: float) -> Importance:
    """Student's interval, for a standard `error` that was estimated from `parts` values."""
    if math.isnan(error):
        return Importance(name, float(value), None, None)
    margin = error * stdtrit(parts - 1, 0.975)
    return Importance(name, float(value), float(value - margin), float(value + margin))


def _importances(
    pool: Pool,
    folds: Folds,
    predictors: Mapping[int, PickledPredictor],
    seconds: float,
    timeout: float,
    deadline: float = math.inf,
) -> list[Importance]:
    """One job for each fold's predictor. The largest importance comes first."""
    each = seconds / math.ceil(len(predictors) / pool.size)
    jobs = [(fold, predictor, len(predictors), each) for fold, predictor in predictors.items()]
    by_fold = [drops for (drops,) in map_jobs(pool, _score_drops, jobs, timeout + seconds, deadline)]
    found, by_column = [], np.vstack(by_fold).T if by_fold else ()
    for column, drops in zip(folds.problem.features.columns, by_column, strict=False):
        if len(drops := drops[~np.isnan(drops)]):
            error = drops.std(ddof=1) / math.sqrt(len(drops)) if len(drops) > 1 else math.nan
            found.append(with_interval(column.name, drops.mean(), error, len(drops)))
    return sorted(found, key=lambda importance: -importance.importance)


def _score_drops(
    cache: FoldCache, fold: int, pickled: PickledPredictor, folds: int, seconds: float
) -> Iterator[np.ndarray]:
    """A job: what shuffling each column costs (axis 1) on separate parts of the fold (axis 0); NaN if not measured."""
    problem, scorer, deadline = cache.problem, cache.scorer, time.perf_counter() + seconds
    predictor, random = pickled.load(), np.random.default_rng([cache.seed, fold])
    columns, size, shuffles = _affordable(cache, fold, predictor, folds, deadline)
    rows = _sample(problem, random.permutation(cache.folds.valid[fold]), size)
    count = math.ceil(PARTS / folds)
    place = np.arange(len(rows)) if problem.groups is None else np.unique_inverse(problem.groups[rows])[1]
    parts = [np.flatnonzero(place % count == part) for part in range(min(count, place.max() + 1))]
    targets, features = Targets.of(problem, rows), problem.features.take(rows)
    losses, threshold = [], None
    for prediction in _predictions(predictor, features, [None, *columns * shuffles], random):
        threshold = _threshold(scorer, targets, prediction) if threshold is None else threshold
        scores = (scorer.score(targets.take(part), prediction[part], threshold) for part in parts)
        losses.append([scorer.sign * score for score in scores])
    drops = np.full((len(parts), len(problem.features.columns)), np.nan)
    drops[:, columns] = np.subtract(losses[1:], losses[0]).reshape(shuffles, len(columns), -1).mean(axis=0).T
    yield drops


def _affordable(
    cache: FoldCache, fold: int, predictor: Predictor, folds: int, deadline: float
) -> tuple[list[int], int, int]:
    """The columns, rows and shuffles that fit before the deadline, from timing ever larger predictions."""
    problem, valid, seconds = cache.problem, cache.folds.valid[fold], deadline - time.perf_counter()
    width, timings = len(problem.features.columns), []
    for size in (32, 256, 2048):
        rows = np.resize(valid, size)
        features, start = problem.features.take(rows), time.perf_counter()
        prediction = predictor.predict(features)
        timings.append(time.perf_counter() - start)
        if size * 8 * width > BATCH_CELLS or (timings[1:] and timings[-1] > seconds / 50):
            break
    start = time.perf_counter()
    cache.scorer.score(Targets.of(problem, rows[:64]), prediction[:64])
    per_shuffle, per_call = (time.perf_counter() - start) * math.ceil(PARTS / folds), min(timings)
    per_row = max(timings[-1] - per_call, timings[-1] / 4) / size + 2e-7 + width * 2e-9  # with copying
    left = max(0.7 * (deadline - time.perf_counter()) - per_call, 0)
    available = min(MAX_ROWS / folds, len(valid))
    min_rows = min(MIN_ROWS / folds, available)
    sampled = np.clip((left / (width + 1) - per_shuffle) / per_row, min_rows, available)
    count = int(np.clip(left / (per_shuffle + sampled * per_row), 1, width))
    columns = list(range(width)) if count == width else _most_correlated(problem, cache.folds.train[fold])
    shuffles = min(left / (per_shuffle + available * per_row) / width, MAX_ROWS / folds / available)
    return columns[:count], math.ceil(sampled) + 1, int(np.clip(shuffles, 1, MAX_SHUFFLES))


def _predictions(
    predictor: Predictor, features: Features, shuffled: Sequence[int | None], random: np.random.Generator
) -> Iterator[np.ndarray]:
    """The prediction with each of `shuffled` in turn. Copies are stacked, as a call costs more than a row."""
    rows, width = features.values.shape
    size = max(1, min(CHUNK_ROWS, BATCH_CELLS // width) // rows)
    for start in range(0, len(shuffled), size):
        batch = shuffled[start : start + size]
        copies = np.tile(features.values, (len(batch), 1, 1))
        for copy, column in zip(copies, batch, strict=True):
            if column is not None:
                random.shuffle(copy[:, column])
        stacked = predictor.predict(replace(features, values=copies.reshape(-1, width)))
        yield from np.split(stacked, len(batch))


def _sample(problem: Problem, rows: np.ndarray, size: int) -> np.ndarray:
    """At most `size` of `rows`, sorted by class so that taking every k-th gives each part its share."""
    if problem.classes:
        rows = rows[np.argsort(problem.y[rows], kind="stable")]
    return rows[np.linspace(0, len(rows) - 1, min(size, len(rows))).round().astype(int)]


def _threshold(scorer: Scorer, targets: Targets, prediction: np.ndarray) -> float:
    """The plain threshold, unless it calls no row positive: then no shuffle could change the score.

    One tuned on these rows would make every column look useful, so only the share of positives is matched.
    """
    if scorer.tunes_threshold and (prediction <= scorer.plain_threshold).all():
        return float(np.quantile(prediction, 1 - targets.y.mean()))
    return scorer.plain_threshold


def _most_correlated(problem: Problem, rows: np.ndarray) -> list[int]:
    """Columns by their correlation with the target on some of the training `rows`, the strongest first."""
    rows = _sample(problem, rows, int(np.clip(SCREENED_CELLS / len(problem.features.columns), 200, 5000)))
    values, y = np.arcsinh(np.nan_to_num(problem.features.values[rows])), problem.y[rows, None]
    values -= values.mean(axis=0)
    covariance = values.T @ (y == np.arange(len(problem.classes)) if problem.classes else y)
    strength = np.abs(covariance).max(axis=1) / (np.linalg.norm(values, axis=0) + 1e-300)
    return np.argsort(-strength, kind="stable").tolist()
