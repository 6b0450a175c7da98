"""Metrics of the confusion matrix: of the positive class in a binary task, else the mean over classes.

Each is a formula of three weights per class, on the last axis: rows hit, actually in it, and predicted in it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from automl_bench import CLASSIFICATION, Metric
from automl_bench_plugins.metrics.weights import Weights, row_weights

Formula = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
NUDGE = 1e-30


def _ratio(top: np.ndarray, bottom: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    defined = bottom.real > 0
    return np.where(defined, top / np.where(defined, bottom, 1), otherwise)


def _class_mean(values: np.ndarray, support: np.ndarray) -> np.ndarray:
    present = support.real > 0
    return _ratio((values * present).sum(axis=-1), present.sum(axis=-1))


def _hits_over(total: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Formula:
    def formula(hit: np.ndarray, actual: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        if hit.shape[-1] == 2:
            return _ratio(hit, total(actual, predicted))[..., 1]
        return _class_mean(_ratio(hit, total(actual, predicted), 0), actual + predicted)

    return formula


def _balanced_accuracy(hit: np.ndarray, actual: np.ndarray, _: np.ndarray) -> np.ndarray:
    return _class_mean(_ratio(hit, actual, 0), actual)


def _matthews(hit: np.ndarray, actual: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    def spread(weights: np.ndarray) -> np.ndarray:
        return (weights * (weights.sum(axis=-1, keepdims=True) - weights)).sum(axis=-1)

    covariance = hit.sum(axis=-1) * actual.sum(axis=-1) - (actual * predicted).sum(axis=-1)
    variances = spread(actual) * spread(predicted)
    correlation = _ratio(covariance, np.sqrt(variances * (variances.real > 0)), 0)
    return np.where(spread(actual).real > 0, correlation, np.nan)


def _tally(y: np.ndarray, prediction: np.ndarray, weight: np.ndarray, classes: int) -> np.ndarray:
    size = max(classes, y.max(initial=0) + 1, prediction.max(initial=0) + 1)
    counted = ((y, weight * (y == prediction)), (y, weight), (prediction, weight))
    return np.array([np.bincount(labels, weights, size) for labels, weights in counted])


def _metric(name: str, formula: Formula, description: str, **details: Any) -> Metric:
    def score(y: Any, prediction: Any, sample_weight: Weights = None, classes: int = 2, **_: Any) -> float:
        y, prediction = np.asarray(y, dtype=int), np.asarray(prediction, dtype=int)
        return float(formula(*_tally(y, prediction, row_weights(y, sample_weight), classes)).clip(-1, 1))

    def influence(y: Any, prediction: Any, sample_weight: Weights = None, classes: int = 2, **_: Any) -> Any:
        y, prediction = np.asarray(y, dtype=int), np.asarray(prediction, dtype=int)
        weight = row_weights(y, sample_weight)
        tally = _tally(y, prediction, weight, classes)
        # An imaginary nudge to each weight in turn gives exact derivatives (Squire and Trapp 1998).
        nudged = tally + 1j * NUDGE * np.eye(tally.size).reshape(-1, *tally.shape)
        by_hit, by_actual, by_predicted = formula(*nudged.swapaxes(0, 1)).imag.reshape(tally.shape) / NUDGE
        return weight * ((y == prediction) * by_hit[y] + by_actual[y] + by_predicted[prediction])

    details = {"bounds": (0, 1), "rewards_balance": True, **details}
    return Metric(name, CLASSIFICATION, score, influence=influence, description=description, **details)


METRICS = [
    _metric("balanced_accuracy", _balanced_accuracy, "Mean recall of the classes"),
    _metric(
        "precision",
        _hits_over(lambda actual, predicted: predicted),
        "Share of predicted positives that are right",
        tunes_threshold=False,
        rewards_balance=False,
    ),
    _metric(
        "recall",
        _hits_over(lambda actual, predicted: actual),
        "Share of actual positives that are found",
        tunes_threshold=False,
    ),
    _metric(
        "f1",
        _hits_over(lambda actual, predicted: (actual + predicted) / 2),
        "Harmonic mean of precision and recall",
    ),
    _metric("mcc", _matthews, "Matthews correlation of predicted and actual classes", bounds=(-1, 1)),
]
