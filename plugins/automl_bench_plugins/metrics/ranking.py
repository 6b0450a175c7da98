"""Metrics of the order in which a model ranks the rows. With several classes: the one-vs-rest mean."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from automl_bench import CLASSIFICATION, Metric
from automl_bench_plugins.metrics.weights import Weights, row_weights

Measured = tuple[float, np.ndarray, np.ndarray]  # the area under a curve, and its derivatives by each weight
# Takes the weight of the positive and of the negative rows at each distinct score, highest score first.
Area = Callable[[np.ndarray, np.ndarray], Measured]


def _roc_area(positive: np.ndarray, negative: np.ndarray) -> Measured:
    positives, negatives = positive.sum(), negative.sum()
    negatives_below = 1 - (negative.cumsum() - negative / 2) / negatives  # a tie counts half
    positives_above = (positive.cumsum() - positive / 2) / positives
    area = positive @ negatives_below / positives
    return area, (negatives_below - area) / positives, (positives_above - area) / negatives


def _precision_recall_area(positive: np.ndarray, negative: np.ndarray) -> Measured:
    positives, predicted = positive.sum(), (positive + negative).cumsum()
    predicted[predicted == 0] = 1
    precision = positive.cumsum() / predicted
    area = positive @ precision / positives
    # A row also moves the precision at every lower threshold.
    gain, harm = ((positive * part / predicted)[::-1].cumsum()[::-1] for part in (1 - precision, precision))
    return area, (precision + gain - area) / positives, -harm / positives


def _one_vs_rest(area: Area, y: Any, probability: Any, sample_weight: Weights) -> tuple[float, np.ndarray]:
    """The mean area over the classes present, and each row's influence on it."""
    y, probability, weight = np.asarray(y), np.asarray(probability), row_weights(y, sample_weight)
    areas, derivatives = [], np.zeros(len(y))
    for label, scores in [(1, probability)] if probability.ndim == 1 else enumerate(probability.T):
        in_class = y == label
        rank = np.unique(-scores, return_inverse=True)[1]
        positive, negative = np.bincount(rank, weight * in_class), np.bincount(rank, weight * ~in_class)
        if positive.sum() > 0 and negative.sum() > 0:
            value, by_positive, by_negative = area(positive, negative)
            areas.append(value)
            derivatives += np.where(in_class, by_positive[rank], by_negative[rank])
    count = len(areas) or math.nan
    return float(np.clip(sum(areas) / count, 0, 1)), weight * derivatives / count


def _metric(name: str, area: Area, description: str, default_for: set[str]) -> Metric:
    def score(y: Any, probability: Any, sample_weight: Weights = None, **_: Any) -> float:
        return _one_vs_rest(area, y, probability, sample_weight)[0]

    def influence(y: Any, probability: Any, sample_weight: Weights = None, **_: Any) -> np.ndarray:
        return _one_vs_rest(area, y, probability, sample_weight)[1]

    details: dict[str, Any] = {"bounds": (0, 1), "default_for": default_for, "description": description}
    return Metric(name, CLASSIFICATION, score, influence=influence, needs="probability", **details)


METRICS = [
    _metric("roc_auc", _roc_area, "Area under the ROC curve", {"binary", "report"}),
    _metric("average_precision", _precision_recall_area, "Area under the precision-recall curve", {"report"}),
]
