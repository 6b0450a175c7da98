"""Standardising that first pulls in long tails."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from automl_bench_plugins.estimators.defaults import BlockScaler

# The candidate widths, in standard deviations. asinh(x / width) is linear within one and logarithmic beyond.
WIDTHS = np.array([10, 1, 0.3, 0.1])
ACCEPTABLE_KURTOSIS = 4.5  # tails up to this count as nearly normal
SAMPLE_ROWS = 2000


class Squash(TransformerMixin, BaseEstimator):
    """Applies to each column the mildest asinh that makes its tails nearly normal, then standardises it."""

    def fit(self, X: np.ndarray, y: np.ndarray | None = None) -> Self:
        sample = np.asarray(X[:: 1 + len(X) // SAMPLE_ROWS], float)
        self.centre_ = np.nanmedian(sample, axis=0) if np.isnan(sample).any() else np.median(sample, axis=0)
        spread = _nonzero(np.sqrt(BlockScaler().fit(X).var_))
        squashed = np.arcsinh(np.nan_to_num(sample - self.centre_) / spread / WIDTHS[:, None, None])
        means, deviations = squashed.mean(axis=1), squashed.std(axis=1)
        squares = np.square((squashed - means[:, None]) / _nonzero(deviations)[:, None])
        chosen = np.maximum(np.square(squares).mean(axis=1), ACCEPTABLE_KURTOSIS).round(1).argmin(axis=0)
        columns = np.arange(X.shape[1])
        self.width_ = spread * WIDTHS[chosen]
        self.mean_, self.deviation_ = means[chosen, columns], _nonzero(deviations[chosen, columns])
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        squashed = np.subtract(X, self.centre_, dtype=np.result_type(X, np.float32))
        squashed /= self.width_
        np.arcsinh(squashed, out=squashed)
        squashed -= self.mean_
        squashed /= self.deviation_
        return squashed


def _nonzero(scale: np.ndarray) -> np.ndarray:
    return np.where(scale > 0, scale, 1)
