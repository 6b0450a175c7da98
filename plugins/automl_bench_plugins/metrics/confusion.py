"""Metrics of the confusion matrix: of the positive class in a binary task, else the mean over classes.

Each is a formula of three arrays with the classes on the last axis: the total weight of a class's `correct`
predictions, of its `actual` rows, and of the rows `predicted` to be in it. The formulas must accept complex
numbers, because they are differentiated by the complex-step method.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from automl_bench import CLASSIFICATION, Metric
from automl_bench_plugins.metrics.weights import Weights, row_weights

Formula = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
COMPLEX_STEP = 1e-30


def _ratio(numerator: np.ndarray, denominator: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    defined = denominator.real > 0
    return np.where(defined, numerator / np.where(defined, denominator, 1), otherwise)


def _class_mean(values: np.ndarray, support: np.ndarray) -> np.ndarray:
    present = support.real > 0
    return _ratio((values * present).sum(axis=-1), present.sum(axis=-1))


def _correct_over(total: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Formula:
    def formula(correct: np.ndarray, actual: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        if correct.shape[-1] == 2:
            return _ratio(correct, total(actual, predicted))[..., 1]
        return _class_mean(_ratio(correct, total(actual, predicted), 0), actual + predicted)

    return formula


def _balanced_accuracy(correct: np.ndarray, actual: np.ndarray, _: np.ndarray) -> np.ndarray:
    return _class_mean(_ratio(correct, actual, 0), actual)


def _matthews(correct: np.ndarray, actual: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    def spread(weights: np.ndarray) -> np.ndarray:
        return (weights * (weights.sum(axis=-1, keepdims=True) - weights)).sum(axis=-1)

    covariance = correct.sum(axis=-1) * actual.sum(axis=-1) - (actual * predicted).sum(axis=-1)
    variances = spread(actual) * spread(predicted)
    correlation = _ratio(covariance, np.sqrt(variances * (variances.real > 0)), 0)
    return np.where(spread(actual).real > 0, correlation, np.nan)


def _class_totals(y: np.ndarray, prediction: np.ndarray, weight: np.ndarray, classes: int) -> np.ndarray:
    size = max(classes, y.max(initial=0) + 1, prediction.max(initial=0) + 1)
    counted = ((y, weight * (y == prediction)), (y, weight), (prediction, weight))
    return np.array([np.bincount(labels, weights, size) for labels, weights in counted])


def _metric(name: str, formula: Formula, description: str, **details: Any) -> Metric:
    def score(y: Any, prediction: Any, sample_weight: Weights = None, classes: int = 2, **_: Any) -> float:
        y, prediction = np.asarray(y, dtype=int), np.asarray(prediction, dtype=int)
        totals = _class_totals(y, prediction, row_weights(y, sample_weight), classes)
        return float(formula(*totals).clip(-1, 1))

    def influence(y: Any, prediction: Any, sample_weight: Weights = None, classes: int = 2, **_: Any) -> Any:
        y, prediction = np.asarray(y, dtype=int), np.asarray(prediction, dtype=int)
        weight = row_weights(y, sample_weight)
        totals = _class_totals(y, prediction, weight, classes)
        # A tiny imaginary step in each total in turn gives exact derivatives (Squire and Trapp 1998).
        perturbed = totals + 1j * COMPLEX_STEP * np.eye(totals.size).reshape(-1, *totals.shape)
        derivatives = formula(*perturbed.swapaxes(0, 1)).imag / COMPLEX_STEP
        by_correct, by_actual, by_predicted = derivatives.reshape(totals.shape)
        return weight * ((y == prediction) * by_correct[y] + by_actual[y] + by_predicted[prediction])

    details = {"bounds": (0, 1), "rewards_balance": True, **details}
    return Metric(name, CLASSIFICATION, score, influence=influence, description=description, **details)


_precision = _correct_over(lambda actual, predicted: predicted)
_recall = _correct_over(lambda actual, predicted: actual)
_f1 = _correct_over(lambda actual, predicted: (actual + predicted) / 2)

METRICS = [
    _metric("balanced_accuracy", _balanced_accuracy, "Mean recall of the classes"),
    _metric(
        "precision",
        _precision,
        "Share of predicted positives that are right",
        tunes_threshold=False,
        rewards_balance=False,
    ),
    _metric("recall", _recall, "Share of actual positives that are found", tunes_threshold=False),
    _metric("f1", _f1, "Harmonic mean of precision and recall", default_for={"rare_positives", "report"}),
    _metric("mcc", _matthews, "Matthews correlation of predicted and actual classes", bounds=(-1, 1)),
]
