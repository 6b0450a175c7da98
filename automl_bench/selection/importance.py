"""Permutation importance (Breiman 2001): how much worse validation rows score with one column shuffled."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from automl_bench.data.problem import Features, Problem
from automl_bench.evaluation.predictor import CHUNK_ROWS, Predictor
from automl_bench.evaluation.scoring import Truth
from automl_bench.evaluation.workspace import Workspace

PARTS = 5  # the interval comes from the spread over at least this many separate sets of rows
FEWEST_ROWS = 100  # below this, columns are given up instead
MOST_ROWS = 20_000  # counting each once for every shuffle
MOST_SHUFFLES = 5
BATCH_CELLS = 2_000_000
SCREENED_CELLS = 300_000


@dataclass(frozen=True)
class Importance:
    """A column's importance with its 95% interval, which is None if there was too little to tell."""

    name: str
    importance: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Effort:
    """How much is measured."""

    folds: int
    columns: Sequence[int]
    rows: int  # of each fold
    shuffles: int


def permute_fitted(
    workspace: Workspace, predictors: Sequence[tuple[int, Predictor]], seconds: float
) -> list[Importance]:
    """Each column's importance to `predictors`, each on the validation rows of its fold, the largest first.

    To end within about `seconds` it shuffles less often, then samples rows, then leaves out the columns that
    are least correlated with the target.
    """
    deadline = time.perf_counter() + seconds
    effort = plan_effort(workspace, predictors, seconds)
    drops = []
    for fold, predictor in predictors[: effort.folds]:
        start = time.perf_counter()
        drops.append(score_drops(workspace, fold, predictor, effort))
        if 2 * time.perf_counter() - start > deadline + seconds / 4:
            break
    return summarize(workspace, [fold for fold, _ in predictors[: len(drops)]], effort.columns, drops)


def plan_effort(workspace: Workspace, predictors: Sequence[tuple[int, Predictor]], seconds: float) -> Effort:
    """Time the first predictor on more and more rows, and fit the work to what is left of `seconds`."""
    deadline = time.perf_counter() + seconds
    (fold, predictor), problem = predictors[0], workspace.problem
    width, timings = len(problem.features.columns), []
    for size in (32, 256, 2048):
        rows = np.resize(workspace.folds.valid[fold], size)
        features, start = problem.features.take(rows), time.perf_counter()
        prediction = predictor.predict(features)
        timings.append(time.perf_counter() - start)
        if size * 8 * width > BATCH_CELLS or (timings[1:] and timings[-1] > seconds / 50):
            break
    start = time.perf_counter()
    workspace.scorer.score(Truth.of(problem, rows[:64]), prediction[:64])
    scoring, per_call = time.perf_counter() - start, min(timings)
    per_row = max(timings[-1] - per_call, timings[-1] / 4) / size + 2e-7 + width * 2e-9  # and to copy it

    left = max(deadline - time.perf_counter(), 0) * 0.7
    folds = int(np.clip(left / (4 * per_call), 1, len(predictors)))
    left, per_copy = max(left - folds * per_call, 0), scoring * max(folds, PARTS)
    available = min(MOST_ROWS, folds * len(workspace.folds.valid[fold]))
    copies = left / (per_copy + available * per_row)
    sampled = np.clip((left / (width + 1) - per_copy) / per_row, min(FEWEST_ROWS, available), available)
    count = int(np.clip(left / (per_copy + sampled * per_row), 1, width))
    columns = (
        range(width) if count == width else _most_promising(problem, workspace.folds.train[fold])[:count]
    )
    shuffles = np.clip(min(copies / width, MOST_ROWS / available), 1, MOST_SHUFFLES)
    return Effort(folds, columns, math.ceil(sampled / folds) + 1, int(shuffles))


def score_drops(workspace: Workspace, fold: int, predictor: Predictor, effort: Effort) -> np.ndarray:
    """How much each of the columns' shuffling costs (axis 1), on separate parts of the fold (axis 0)."""
    problem, scorer = workspace.problem, workspace.scorer
    random = np.random.default_rng([workspace.seed, fold])
    rows = _sample(problem, random.permutation(workspace.folds.valid[fold]), effort.rows)
    count = math.ceil(PARTS / effort.folds)
    place = np.arange(len(rows)) if problem.groups is None else _dense_codes(problem.groups[rows])
    parts = [np.flatnonzero(place % count == part) for part in range(min(count, place.max() + 1))]
    truths = [Truth.of(problem, rows[part]) for part in parts]
    shuffled = np.tile(effort.columns, effort.shuffles)
    losses, threshold = [], None
    for prediction in _predictions(predictor, problem.features.take(rows), [None, *shuffled], random):
        if threshold is None:
            threshold = _threshold(workspace, Truth.of(problem, rows), prediction)
        pairs = zip(truths, parts, strict=True)
        losses.append(
            [scorer.sign * scorer.score(truth, prediction[part], threshold) for truth, part in pairs]
        )
    drops = np.subtract(losses[1:], losses[0])
    return drops.reshape(effort.shuffles, len(effort.columns), len(parts)).mean(axis=0).T


def summarize(
    workspace: Workspace, folds: Sequence[int], columns: Sequence[int], drops: Sequence[np.ndarray]
) -> list[Importance]:
    """The mean of the `score_drops` of `folds`. Repeats see the same rows, so they add no evidence."""
    repeats = max(1, len(folds) / np.count_nonzero(workspace.folds.repeat == 0))
    found = []
    for column, own in zip(columns, np.vstack(drops).T, strict=True):
        if len(own := own[~np.isnan(own)]):
            parts = len(own) / repeats
            error = own.std(ddof=1) / math.sqrt(parts) if parts > 1 else math.nan
            found.append(
                with_interval(workspace.problem.features.columns[column].name, own.mean(), error, parts)
            )
    return most_important_first(found)


def with_interval(name: str, value: float, error: float, parts: float) -> Importance:
    """Student's interval, for a standard `error` that was estimated from `parts` values."""
    if math.isnan(error):
        return Importance(name, float(value), None, None)
    reach = error * stdtrit(parts - 1, 0.975)
    return Importance(name, float(value), float(value - reach), float(value + reach))


def most_important_first(importances: Sequence[Importance]) -> list[Importance]:
    return sorted(importances, key=lambda own: -own.importance)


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
        yield from np.split(
            predictor.predict(replace(features, values=copies.reshape(-1, width))), len(batch)
        )


def _sample(problem: Problem, rows: np.ndarray, size: int) -> np.ndarray:
    """At most `size` of `rows`, sorted by class so that dealing them out gives each part its share."""
    if problem.classes:
        rows = rows[np.argsort(problem.y[rows], kind="stable")]
    return rows[np.linspace(0, len(rows) - 1, min(size, len(rows))).round().astype(int)]


def _threshold(workspace: Workspace, truth: Truth, prediction: np.ndarray) -> float:
    """The plain threshold, unless it calls no row positive: then no shuffle could change the score.

    One tuned on these rows would make every column look useful, so only the share of positives is matched.
    """
    scorer = workspace.scorer
    if scorer.tunes_threshold and (prediction <= scorer.plain_threshold).all():
        return float(np.quantile(prediction, 1 - truth.y.mean()))
    return scorer.plain_threshold


def _dense_codes(codes: np.ndarray) -> np.ndarray:
    return np.unique(codes, return_inverse=True)[1]


def _most_promising(problem: Problem, rows: np.ndarray) -> list[int]:
    """Columns by their correlation with the target on some of the training `rows`, the strongest first."""
    rows = _sample(problem, rows, int(np.clip(SCREENED_CELLS / len(problem.features.columns), 200, 5000)))
    values, y = np.arcsinh(np.nan_to_num(problem.features.values[rows])), problem.y[rows, None]
    values -= values.mean(axis=0)
    covariance = values.T @ (y == np.arange(len(problem.classes)) if problem.classes else y)
    strength = np.abs(covariance).max(axis=1) / (np.linalg.norm(values, axis=0) + 1e-300)
    return np.argsort(-strength, kind="stable").tolist()
