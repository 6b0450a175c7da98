"""The default imputer and scaler. scikit-learn's own need several times a large table's memory."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import StandardScaler

BLOCK_CELLS = 1_000_000


class MedianImputer(TransformerMixin, BaseEstimator):
    """Fills missing values with the column's median, or with 0 if the whole column is missing."""

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # "All-NaN slice"
            self.statistics_ = np.nan_to_num(np.nanmedian(X, axis=0))
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        missing = np.isnan(X)
        return np.where(missing, self.statistics_, X) if missing.any() else X


class BlockScaler(StandardScaler):
    """`StandardScaler`, fitted a block of rows at a time."""

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        first, *rest = np.array_split(X, min(len(X), 1 + X.size // BLOCK_CELLS))
        super().fit(first)
        for block in rest:
            self.partial_fit(block)
        return self
