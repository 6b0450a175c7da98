"""Feature selection that ranks a table's columns and keeps all the features made from the best ones."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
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

MAX_ROWS = 5000
MAX_SEARCHED = 100  # the lasso shortlists at most this many columns for the sequential search


@dataclass(eq=False, repr=False)
class RankedSelector(SelectorMixin, BaseEstimator):
    """Keeps the best `share` of the columns, by a `ranking` of "sequential", "l1" or "importance".

    `sources` gives the column that each feature was made from. `classes` says that the target is categorical.
    """

    ranking: str = "l1"
    share: float = 0.5
    classes: bool = False
    sources: Sequence[int] | None = None
    random_state: int | None = None

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.n_features_in_ = X.shape[1]
        columns = np.unique(self.sources or range(X.shape[1]), return_inverse=True)[1]
        rows = np.random.default_rng(self.random_state).permutation(len(X))[:MAX_ROWS]
        X, y = StandardScaler().fit_transform(X[rows].astype(float)), y[rows]
        rank = self._by_importance if self.ranking == "importance" else self._by_l1_entry
        order = rank(X, y, columns)
        searched = order[:MAX_SEARCHED] if self.ranking == "sequential" else order
        count = max(1, round(self.share * len(searched)))
        self.support_ = np.isin(columns, searched[:count])
        if self.ranking == "sequential":
            shortlisted = np.isin(columns, searched)
            self.support_[shortlisted] = self._search(X[:, shortlisted], y, columns[shortlisted], count)
        return self

    def _get_support_mask(self) -> np.ndarray:
        return self.support_

    def _by_importance(self, X: np.ndarray, y: np.ndarray, columns: np.ndarray) -> np.ndarray:
        forest_class = RandomForestClassifier if self.classes else RandomForestRegressor
        forest = forest_class(40, max_features="sqrt", min_samples_leaf=3, random_state=self.random_state)
        return np.argsort(-np.bincount(columns, forest.fit(X, y).feature_importances_), kind="stable")

    def _by_l1_entry(self, X: np.ndarray, y: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Order the columns by how early they enter the lasso's path, with a 0/1 target for each class.

        Those that never enter come last, ordered by their correlation with a target.
        """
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
        multiclass = self.classes and len(np.unique(y)) > 2
        model = RidgeClassifier() if multiclass else Ridge()
        scoring = "accuracy" if multiclass else "neg_mean_squared_error"
        folds = KFold(min(5, len(y)))
        search = SequentialSelector(model, "forward", count, folds, scoring, sources=columns.tolist())
        return search.fit(X, y).get_support()
