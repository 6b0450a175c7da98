"""Metrics made from a mean over rows."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from automl_bench import CLASSIFICATION, REGRESSION, Metric
from automl_bench_plugins.metrics.weights import Weights, row_weights, total

EPSILON = np.finfo(float).eps
Costs = tuple[float, float]


def _mean_of(per_row: Callable[..., np.ndarray]) -> dict[str, Any]:
    """The `score` and `influence` of the weighted mean of `per_row(y, prediction, costs)`."""

    def score(y: Any, prediction: Any, sample_weight: Weights = None, costs: Costs = (1, 1)) -> float:
        weight = row_weights(y, sample_weight)
        values = per_row(np.asarray(y), np.asarray(prediction, float), costs)
        return float((weight * values).sum() / total(weight))

    def influence(y: Any, prediction: Any, sample_weight: Weights = None, costs: Costs = (1, 1)) -> Any:
        weight = row_weights(y, sample_weight)
        values = per_row(np.asarray(y), np.asarray(prediction, float), costs)
        return weight * (values - weight @ values / total(weight)) / total(weight)

    return {"score": score, "influence": influence}


def _log_loss(y: np.ndarray, probability: np.ndarray, _: Costs) -> np.ndarray:
    if probability.ndim == 1:
        of_true_class = np.where(y == 1, probability, 1 - probability)
    else:
        of_true_class = probability[np.arange(len(y)), y.astype(int)]
    return -np.log(of_true_class.clip(EPSILON, 1 - EPSILON))


def _brier(y: np.ndarray, probability: np.ndarray, _: Costs) -> np.ndarray:
    if probability.ndim == 1:
        return (probability - y) ** 2
    return ((probability - (y[:, None] == np.arange(probability.shape[1]))) ** 2).sum(axis=1)


def _cost(y: np.ndarray, prediction: np.ndarray, costs: Costs) -> np.ndarray:
    false_positive, false_negative = costs
    return (y != prediction) * np.where(y == 1, false_negative, false_positive)


_MAE = _mean_of(lambda y, prediction, _: abs(y - prediction))
_MSE = _mean_of(lambda y, prediction, _: (y - prediction) ** 2)


def _rmse(y: Any, prediction: Any, sample_weight: Weights = None, **_: Any) -> float:
    return math.sqrt(_MSE["score"](y, prediction, sample_weight))


def _rmse_influence(y: Any, prediction: Any, sample_weight: Weights = None, **_: Any) -> np.ndarray:
    return _MSE["influence"](y, prediction, sample_weight) / (2 * _rmse(y, prediction, sample_weight) or 1)


def _sums_of_squares(y: Any, prediction: Any, sample_weight: Weights) -> tuple[np.ndarray, np.ndarray]:
    """Each row's term in the residual and in the total sum of squares. The latter is NaN if `y` is constant."""
    y, weight = np.asarray(y, dtype=float), row_weights(y, sample_weight)
    centre = weight @ y / total(weight) if np.ptp(y) else np.nan
    return weight * (y - prediction) ** 2, weight * (y - centre) ** 2


def _r2(y: Any, prediction: Any, sample_weight: Weights = None, **_: Any) -> float:
    errors, spread = _sums_of_squares(y, prediction, sample_weight)
    return float(1 - errors.sum() / total(spread))


def _r2_influence(y: Any, prediction: Any, sample_weight: Weights = None, **_: Any) -> np.ndarray:
    errors, spread = _sums_of_squares(y, prediction, sample_weight)
    return (spread * errors.sum() / total(spread) - errors) / total(spread)


_LOSS: dict[str, Any] = {"greater_is_better": False, "bounds": (0, math.inf)}

METRICS = [
    Metric(
        "log_loss",
        CLASSIFICATION,
        **_mean_of(_log_loss),
        **_LOSS,
        needs="probability",
        default_for={"multiclass", "report"},
        description="Mean negative log probability of the true class",
    ),
    Metric(
        "brier",
        CLASSIFICATION,
        **_mean_of(_brier),
        greater_is_better=False,
        bounds=(0, 2),
        needs="probability",
        description="Mean squared error of the probabilities; summed over classes in a multiclass task",
    ),
    Metric(
        "accuracy",
        CLASSIFICATION,
        **_mean_of(lambda y, prediction, _: y == prediction),
        bounds=(0, 1),
        default_for={"report"},
        description="Share of rows classified correctly",
    ),
    Metric(
        "cost",
        {"binary"},
        **_mean_of(_cost),
        **_LOSS,
        default_for={"costs"},
        description="Mean cost per row of the two errors, priced by --costs (default 1,1)",
    ),
    Metric(
        "rmse",
        REGRESSION,
        _rmse,
        influence=_rmse_influence,
        **_LOSS,
        default_for={"regression", "report"},
        description="Root mean squared error",
    ),
    Metric("mse", REGRESSION, **_MSE, **_LOSS, description="Mean squared error"),
    Metric("mae", REGRESSION, **_MAE, **_LOSS, default_for={"report"}, description="Mean absolute error"),
    Metric(
        "r2",
        REGRESSION,
        _r2,
        influence=_r2_influence,
        bounds=(-math.inf, 1),
        default_for={"report"},
        description="Share of the target's variance that is explained",
    ),
]
