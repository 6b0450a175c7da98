"""scikit-learn transformers, held to a bounded cost on long or wide tables."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.impute import KNNImputer
from sklearn.preprocessing import PolynomialFeatures, StandardScaler


@dataclass(eq=False, repr=False)
class NeighbourImputer(TransformerMixin, BaseEstimator):
    """`KNNImputer` on a sample of donor rows, with distances that do not depend on the columns' units."""

    n_neighbors: int = 5
    max_donors: int = 2000
    random_state: int | None = None

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        X = np.where(np.isnan(X).all(axis=0), 0, X)
        donors = np.random.default_rng(self.random_state).permutation(len(X))[: self.max_donors]
        self.scaler_ = StandardScaler().fit(X)
        self.imputer_ = KNNImputer(n_neighbors=self.n_neighbors, keep_empty_features=True)
        self.imputer_.fit(self.scaler_.transform(X[donors]))
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        filled = self.scaler_.inverse_transform(self.imputer_.transform(self.scaler_.transform(X)))
        return np.where(np.isnan(X), filled, X)


@dataclass(eq=False, repr=False)
class BoundedPolynomial(TransformerMixin, BaseEstimator):
    """Terms of degree 2 to `degree`, in as many of the features most related to `y` as `max_terms` allows."""

    degree: int = 2
    interaction_only: bool = False
    max_terms: int = 300
    classes: bool = False

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        width = 1
        while width < X.shape[1] and self._terms(width + 1) <= self.max_terms:
            width += 1
        targets = y[:, None] == np.unique(y) if self.classes else y[:, None]
        correlations = StandardScaler().fit_transform(X).T @ StandardScaler().fit_transform(targets)
        self.columns_ = np.sort(np.argsort(-abs(correlations).max(axis=1), kind="stable")[:width])
        terms = PolynomialFeatures(self.degree, interaction_only=self.interaction_only, include_bias=False)
        self.terms_ = terms.fit(X[:, self.columns_])
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return self.terms_.transform(X[:, self.columns_])[:, len(self.columns_) :]

    def _terms(self, width: int) -> int:
        degrees = range(2, self.degree + 1)
        return sum(math.comb(width if self.interaction_only else width + d - 1, d) for d in degrees)
