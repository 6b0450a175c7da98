"""scikit-learn's AdaBoost, one round at a time."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from automl_bench import InputError
from automl_bench_plugins.estimators.supervised import Stepwise


@dataclass(eq=False, repr=False)
class AdaBoost(Stepwise):
    """SAMME or AdaBoost.R2 on trees. scikit-learn's has no warm start, so this calls its `_boost` in a loop."""

    steps_parameter = "n_estimators"

    regression: bool = False
    n_estimators: int = 50
    learning_rate: float = 0.5
    max_depth: int = 3
    min_samples_leaf: int = 1
    loss: str = "linear"
    class_weight: Any = None
    random_state: int | None = None

    def _train(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray | None, steps: int | None) -> Iterator:
        tree_params = {"max_depth": self.max_depth, "min_samples_leaf": self.min_samples_leaf}
        if self.regression:
            self.booster_ = AdaBoostRegressor(DecisionTreeRegressor(**tree_params), loss=self.loss)
        elif self.loss != "linear":
            raise InputError("The parameter 'loss' has an effect only in a regression task")
        else:
            self.booster_ = AdaBoostClassifier(DecisionTreeClassifier(**tree_params))
        # `_boost` does not update the sample weights in its last round. With 0 rounds, none is the last.
        self.booster_.set_params(learning_rate=self.learning_rate, n_estimators=0)
        self.booster_._validate_estimator()
        self.booster_.estimators_, self.tree_weights_ = [], []
        weight = np.ones(len(y)) if weight is None else weight
        X, has_weight, rng = X.astype(np.float32), weight > 0, np.random.RandomState(self.random_state)
        for done in count():
            weight = np.maximum(weight / weight.sum(), np.finfo(float).eps) * has_weight
            try:
                weight, tree_weight, error = self.booster_._boost(done, X, y, weight, rng)
            except ValueError as failure:
                if "worse than random" not in str(failure):
                    raise
                weight = None
            if weight is None and done:  # the new tree is no better than chance
                return
            self.tree_weights_.append(1.0 if weight is None else tree_weight)
            yield None
            if weight is None or not error:
                return

    def _output(self, X: np.ndarray) -> np.ndarray:
        if not self.booster_.estimators_:
            return np.full((len(X), len(self.classes_)), 1 / len(self.classes_))
        booster, X = copy(self.booster_), X.astype(np.float32)
        booster.estimators_ = booster.estimators_[: self.step_]
        booster.estimator_weights_ = np.array(self.tree_weights_[: self.step_])
        return booster.predict(X) if self.regression else booster.predict_proba(X)
