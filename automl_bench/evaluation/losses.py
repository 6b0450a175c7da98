"""The losses that a regression model can be trained for. The metric picks one, and the whole search follows it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from automl_bench.contract import Loss

# Of the targets and the predictions, row by row.
ROW_LOSSES: dict[Loss, Callable[[Any, Any], np.ndarray]] = {
    "squared": lambda y, predicted: (predicted - y) ** 2,
    "absolute": lambda y, predicted: np.abs(predicted - y),
    "relative": lambda y, predicted: np.abs(predicted / y - 1),
    "squared_log": lambda y, predicted: (np.log1p(predicted) - np.log1p(y)) ** 2,
    "poisson": lambda y, predicted: 2 * (y * np.log(np.where(y > 0, y / predicted, 1)) - y + predicted),
}
LOWEST_RATE = 1e-3  # of the mean target: the Poisson loss of predicting zero is infinite
PROBE_ROWS = 501


class Log1p:
    """The scale on which every model is fitted under the squared log error."""

    def inverse_transform(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.expm1(y.clip(max=700))


def unusable_targets(loss: Loss, y: np.ndarray) -> str | None:
    """The kind of value among `y` for which the loss is undefined, if there is one."""
    if loss == "relative" and not y.all():
        return "zero"
    return "negative" if loss in ("squared_log", "poisson") and y.min() < 0 else None


def lowest_prediction(loss: Loss, y: np.ndarray) -> float | None:
    return LOWEST_RATE * float(y.mean()) if loss == "poisson" else 0.0 if loss == "squared_log" else None


def closest_loss(metric_loss: Callable[[np.ndarray, np.ndarray], float]) -> Loss:
    """For a metric that declares none: the loss whose best constant it likes most, on a made-up skewed target."""
    y = np.sort(np.random.default_rng(0).lognormal(size=PROBE_ROWS))
    best_constants: dict[Loss, float] = {
        "squared": y.mean(),
        "absolute": y[len(y) // 2],
        "relative": y[np.searchsorted(np.cumsum(1 / y), np.sum(1 / y) / 2)],
        "squared_log": np.expm1(np.log1p(y).mean()),
    }
    found = {loss: metric_loss(y, np.full(len(y), constant)) for loss, constant in best_constants.items()}
    if not np.isfinite(list(found.values())).all():
        return "squared"
    best = min(found, key=found.__getitem__)
    # A deviance prefers the mean too, but cannot score a prediction of zero.
    return "poisson" if best == "squared" and np.isnan(metric_loss(y, 0 * y)) else best
