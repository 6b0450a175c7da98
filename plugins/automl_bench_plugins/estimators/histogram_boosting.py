"""scikit-learn's histogram gradient boosting, a batch of rounds at a time."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from automl_bench_plugins.estimators.batches import batches
from automl_bench_plugins.estimators.supervised import Stepwise


@dataclass(eq=False, repr=False)
class HistogramBoosting(Stepwise):
    """scikit-learn's `HistGradientBoostingClassifier` or `HistGradientBoostingRegressor`."""

    steps_parameter = "max_iter"

    regression: bool = False
    absolute: bool = False  # the loss of a regression, which is otherwise squared
    max_iter: int = 100
    learning_rate: float = 0.1
    max_leaf_nodes: int = 31
    max_depth: int | None = None
    min_samples_leaf: int = 20
    l2_regularization: float = 0.0
    max_features: float = 1.0
    class_weight: Any = None
    categorical_features: Sequence[int] | None = None
    random_state: int | None = None
    seconds: float | None = None

    def _train(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray | None, steps: int | None) -> Iterator:
        estimator_class = HistGradientBoostingRegressor if self.regression else HistGradientBoostingClassifier
        shared = estimator_class().get_params().keys() - {"class_weight"}  # `weight` already includes it
        params = {name: value for name, value in self.get_params().items() if name in shared}
        params |= {"loss": "absolute_error"} if self.absolute else {}
        self.booster_ = estimator_class(early_stopping=False, warm_start=True, **params)
        X = np.where(np.isnan(X).all(axis=0), 0, X)  # a column that is entirely missing cannot be binned

        def train_to(total: int) -> list[None]:
            before = len(getattr(self.booster_, "_predictors", ()))
            self.booster_.set_params(max_iter=total).fit(X, y, sample_weight=weight)
            return [None] * (total - before)

        return batches(train_to, X.size * len(getattr(self, "classes_", [0])), steps, self.seconds)

    def _output(self, X: np.ndarray) -> np.ndarray:
        booster = copy(self.booster_)
        booster._predictors = booster._predictors[: self.step_]  # `staged_predict` would redo every stage
        return booster.predict(X) if self.regression else booster.predict_proba(X)
