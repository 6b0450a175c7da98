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


@np.errstate(all="ignore")
def _relative_error(y: np.ndarray, prediction: np.ndarray, _: Costs) -> np.ndarray:
    return np.where(y != 0, abs(prediction / y - 1), np.nan)


@np.errstate(all="ignore")
def _squared_log_error(y: np.ndarray, prediction: np.ndarray, _: Costs) -> np.ndarray:
    return np.where(np.minimum(y, prediction) > -1, (np.log1p(prediction) - np.log1p(y)) ** 2, np.nan)


@np.errstate(all="ignore")
def _poisson_deviance(y: np.ndarray, prediction: np.ndarray, _: Costs) -> np.ndarray:
    deviance = 2 * (y * np.log(np.where(y > 0, y / prediction, 1)) - y + prediction)
    return np.where((y >= 0) & (prediction > 0), deviance, np.nan)


_MAE = _mean_of(lambda y, prediction, _: abs(y - prediction))
_MSE = _mean_of(lambda y, prediction, _: (y - prediction) ** 2)


def _root_of(mean: dict[str, Any]) -> dict[str, Any]:
    """The `score` and `influence` of the square root of a mean."""

    def score(y: Any, prediction: Any, sample_weight: Weights = None, **_: Any) -> float:
        return math.sqrt(mean["score"](y, prediction, sample_weight))

    def influence(y: Any, prediction: Any, sample_weight: Weights = None, **_: Any) -> np.ndarray:
        return mean["influence"](y, prediction, sample_weight) / (
            2 * score(y, prediction, sample_weight) or 1
        )

    return {"score": score, "influence": influence}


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
        **_root_of(_MSE),
        **_LOSS,
        loss="squared",
        default_for={"regression", "report"},
        description="Root mean squared error",
    ),
    Metric("mse", REGRESSION, **_MSE, **_LOSS, loss="squared", description="Mean squared error"),
    Metric(
        "mae",
        REGRESSION,
        **_MAE,
        **_LOSS,
        loss="absolute",
        default_for={"report"},
        description="Mean absolute error",
    ),
    Metric(
        "mape",
        REGRESSION,
        **_mean_of(_relative_error),
        **_LOSS,
        loss="relative",
        description="Mean absolute error as a share of the target, which must not be zero",
    ),
    Metric(
        "rmsle",
        REGRESSION,
        **_root_of(_mean_of(_squared_log_error)),
        **_LOSS,
        loss="squared_log",
        description="Root mean squared error of log(1 + target)",
    ),
    Metric(
        "poisson_deviance",
        REGRESSION,
        **_mean_of(_poisson_deviance),
        **_LOSS,
        loss="poisson",
        description="Mean Poisson deviance, for counts",
    ),
    Metric(
        "r2",
        REGRESSION,
        _r2,
        influence=_r2_influence,
        bounds=(-math.inf, 1),
        loss="squared",
        default_for={"report"},
        description="Share of the target's variance that is explained",
    ),
]
