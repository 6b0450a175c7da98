"""Changes to what a regression model is fitted to: the target's scale, its trend, and the weight of old rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge

MAX_TREND_CELLS = 5_000_000
REACH = 2.0  # a prediction may leave the training targets' range by this many times its width
FLOOR_QUANTILE = 0.1  # of the nonzero sizes: below it, `asinh` is nearly linear


@dataclass(eq=False, repr=False)
class LogTarget(BaseEstimator):
    """The logarithm of a positive target. Any other gets `asinh`, which is linear near zero and logarithmic beyond."""

    def fit_transform(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> np.ndarray:
        sizes = np.abs(y[y != 0])
        self.unit_ = 0.0 if y.min() > 0 else float(np.quantile(sizes, FLOOR_QUANTILE)) if len(sizes) else 1.0
        self.limits_ = _limits(y)  # in the target's own units: on this scale a small step can be a huge one
        return np.arcsinh(y / self.unit_) if self.unit_ else np.log(y)

    def inverse_transform(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return (np.sinh(y) * self.unit_ if self.unit_ else np.exp(y)).clip(*self.limits_)


@dataclass(eq=False, repr=False)
class Detrended(BaseEstimator):
    """The residuals of a ridge regression. Trees and kernels cannot leave the training range, and its line can."""

    categories: Sequence[int] = ()
    log: bool = False
    alpha: float = 1.0

    def fit_transform(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> np.ndarray:
        self.log_ = LogTarget() if self.log else None
        y = self.log_.fit_transform(X, y) if self.log_ else y
        self.numbers_ = np.setdiff1d(np.arange(X.shape[1]), self.categories)
        self.levels_ = [np.unique(X[:, column]) for column in self.categories]
        numbers = np.ma.masked_invalid(X[:, self.numbers_])
        self.mean_, self.spread_ = numbers.mean(axis=0).filled(0), numbers.std(axis=0).filled(0)
        width = len(self.numbers_) + sum(map(len, self.levels_))
        rows = np.random.default_rng(0).permutation(len(y))[: max(MAX_TREND_CELLS // width, 1000)]
        weight = None if sample_weight is None else sample_weight[rows] / sample_weight.mean()
        line = Ridge(self.alpha).fit(self._design(X[rows]), y[rows], weight)
        self.coef_, self.intercept_, self.limits_ = line.coef_, line.intercept_, _limits(y)
        return y - self._trend(X)

    def inverse_transform(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        y = y + self._trend(X)
        return self.log_.inverse_transform(X, y) if self.log_ else y

    def _trend(self, X: np.ndarray) -> np.ndarray:
        blocks = np.array_split(X, 1 + len(X) * len(self.coef_) // MAX_TREND_CELLS)
        trend = np.concatenate([self._design(block) @ self.coef_ for block in blocks]) + self.intercept_
        return trend.clip(*self.limits_)

    def _design(self, X: np.ndarray) -> np.ndarray:
        numbers = (X[:, self.numbers_] - self.mean_) / np.where(self.spread_ > 0, self.spread_, np.inf)
        dummies = [
            X[:, [column]] == levels for column, levels in zip(self.categories, self.levels_, strict=True)
        ]
        return np.hstack([np.nan_to_num(numbers), *dummies], dtype=float)


@dataclass(eq=False, repr=False)
class RecentRows(BaseEstimator):
    """From each row's place in time, between 0 and 1, to a weight that halves with every `half_life` of its age."""

    half_life: float = 0.2

    def fit_transform(self, X: np.ndarray, y: Any = None) -> np.ndarray:
        return self.transform(X)

    def transform(self, X: np.ndarray) -> np.ndarray:
        return 0.5 ** ((1 - X) / self.half_life)


def _limits(y: np.ndarray) -> tuple[float, float]:
    return y.min() - REACH * np.ptp(y), y.max() + REACH * np.ptp(y)
