"""Keeping the best share of a table's columns, with all the features of each."""

import warnings
from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectorMixin
from sklearn.linear_model import Ridge, RidgeClassifier, lasso_path
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

from automl_bench import SequentialSelector

MOST_ROWS = 5000
MOST_SEARCHED = 100  # of more columns, the lasso shortlists this many for the sequential search


class RankedSelector(SelectorMixin, BaseEstimator):
    """`ranking` is `sequential`, `l1` or `importance`. Features with one label in `sources` are one column."""

    def __init__(
        self,
        ranking: str = "l1",
        share: float = 0.5,
        classes: bool = False,
        sources: Sequence[int] | None = None,
        random_state: int | None = None,
    ) -> None:
        self.ranking = ranking
        self.share = share
        self.classes = classes
        self.sources = sources
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.n_features_in_ = X.shape[1]
        columns = np.unique(self.sources or range(X.shape[1]), return_inverse=True)[1]
        rows = np.random.default_rng(self.random_state).permutation(len(X))[:MOST_ROWS]
        X, y = StandardScaler().fit_transform(X[rows].astype(float)), y[rows]
        rank = self._by_importance if self.ranking == "importance" else self._by_l1_entry
        order = rank(X, y, columns)
        searched = order[:MOST_SEARCHED] if self.ranking == "sequential" else order
        count = max(1, round(self.share * len(searched)))
        self.support_ = np.isin(columns, searched[:count])
        if self.ranking == "sequential":
            listed = np.isin(columns, searched)
            self.support_[listed] = self._search(X[:, listed], y, columns[listed], count)
        return self

    def _get_support_mask(self) -> np.ndarray:
        return self.support_

    def _by_importance(self, X: np.ndarray, y: np.ndarray, columns: np.ndarray) -> np.ndarray:
        kind = RandomForestClassifier if self.classes else RandomForestRegressor
        forest = kind(40, max_features="sqrt", min_samples_leaf=3, random_state=self.random_state).fit(X, y)
        return np.argsort(-np.bincount(columns, forest.feature_importances_), kind="stable")

    def _by_l1_entry(self, X: np.ndarray, y: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """A class is a 0/1 target. Columns that never enter follow, by their correlation with a target."""
        targets = StandardScaler().fit_transform(y[:, None] == np.unique(y) if self.classes else y[:, None])
        targets = targets[:, 0] if targets.shape[1] <= 2 else targets
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            weakest = 1e-3 if len(X) > X.shape[1] else 0.05
            _, path, _ = lasso_path(X, targets, alphas=30, eps=weakest, max_iter=200)
        active = np.abs(path).reshape(-1, *path.shape[-2:]).any(axis=0).sum(axis=1)
        correlation = np.abs(X.T @ targets).reshape(len(active), -1).max(axis=1)
        return np.array(list(dict.fromkeys(columns[np.lexsort((-correlation, -active))])))

    def _search(self, X: np.ndarray, y: np.ndarray, columns: np.ndarray, count: int) -> np.ndarray:
        # Two classes are regressed on as 0 and 1: squared error tells candidates apart better than accuracy.
        many = self.classes and len(np.unique(y)) > 2
        model, scoring = (RidgeClassifier(), "accuracy") if many else (Ridge(), "neg_mean_squared_error")
        folds = KFold(min(5, len(y)))
        search = SequentialSelector(model, "forward", count, folds, scoring, sources=columns.tolist())
        return search.fit(X, y).get_support()
