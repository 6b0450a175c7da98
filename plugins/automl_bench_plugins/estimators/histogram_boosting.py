"""scikit-learn's histogram gradient boosting, a batch of rounds at a time."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from automl_bench_plugins.estimators.batches import batches
from automl_bench_plugins.estimators.supervised import Stepwise


class HistogramBoosting(Stepwise):
    """scikit-learn's `HistGradientBoostingClassifier` or `HistGradientBoostingRegressor`."""

    length = "max_iter"

    def __init__(
        self,
        regression: bool = False,
        max_iter: int = 100,
        learning_rate: float = 0.1,
        max_leaf_nodes: int = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        class_weight: Any = None,
        categorical_features: Sequence[int] | None = None,
        random_state: int | None = None,
        seconds: float | None = None,
    ) -> None:
        self.regression = regression
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.max_features = max_features
        self.class_weight = class_weight
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.seconds = seconds

    def _train(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray | None, steps: int | None) -> Iterator:
        kind = HistGradientBoostingRegressor if self.regression else HistGradientBoostingClassifier
        self.booster_ = kind(early_stopping=False, warm_start=True)
        known = self.booster_.get_params().keys() - {"class_weight"}  # that is in `weight` already
        self.booster_.set_params(
            **{name: value for name, value in self.get_params().items() if name in known}
        )
        X = np.where(np.isnan(X).all(axis=0), 0, X)  # a column of nothing but gaps cannot be binned

        def train_to(total: int) -> list[None]:
            before = len(getattr(self.booster_, "_predictors", ()))
            self.booster_.set_params(max_iter=total).fit(X, y, sample_weight=weight)
            return [None] * (total - before)

        return batches(train_to, X.size * len(getattr(self, "classes_", [0])), steps, self.seconds)

    def _output(self, X: np.ndarray) -> np.ndarray:
        booster = copy(self.booster_)
        booster._predictors = booster._predictors[: self.step_]  # `staged_predict` would redo every stage
        return booster.predict(X) if self.regression else booster.predict_proba(X)
