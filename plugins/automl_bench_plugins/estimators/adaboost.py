"""scikit-learn's AdaBoost, one round at a time."""

from collections.abc import Iterator
from copy import copy
from itertools import count
from typing import Any

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from automl_bench import InputError
from automl_bench_plugins.estimators.supervised import Stepwise


class AdaBoost(Stepwise):
    """SAMME or AdaBoost.R2 on trees. It has no warm start, so this runs the loop around its `_boost` step."""

    length = "n_estimators"

    def __init__(
        self,
        regression: bool = False,
        n_estimators: int = 50,
        learning_rate: float = 0.5,
        max_depth: int = 3,
        min_samples_leaf: int = 1,
        loss: str = "linear",
        class_weight: Any = None,
        random_state: int | None = None,
    ) -> None:
        self.regression = regression
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.loss = loss
        self.class_weight = class_weight
        self.random_state = random_state

    def _train(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray | None, steps: int | None) -> Iterator:
        shape = {"max_depth": self.max_depth, "min_samples_leaf": self.min_samples_leaf}
        if self.regression:
            self.booster_ = AdaBoostRegressor(DecisionTreeRegressor(**shape), loss=self.loss)
        elif self.loss != "linear":
            raise InputError("The parameter 'loss' has an effect only in a regression task")
        else:
            self.booster_ = AdaBoostClassifier(DecisionTreeClassifier(**shape))
        self.booster_.set_params(learning_rate=self.learning_rate, n_estimators=0)  # no round is the last
        self.booster_._validate_estimator()
        self.booster_.estimators_, self.votes_ = [], []
        weight = np.ones(len(y)) if weight is None else weight
        X, used, random = X.astype(np.float32), weight > 0, np.random.RandomState(self.random_state)
        for done in count():
            weight = np.maximum(weight / weight.sum(), np.finfo(float).eps) * used
            try:
                weight, vote, error = self.booster_._boost(done, X, y, weight, random)
            except ValueError as failure:
                if "worse than random" not in str(failure):
                    raise
                weight = None
            if weight is None and done:  # the new tree is no better than chance
                return
            self.votes_.append(1.0 if weight is None else vote)
            yield None
            if weight is None or not error:
                return

    def _output(self, X: np.ndarray) -> np.ndarray:
        if not self.booster_.estimators_:
            return np.full((len(X), len(self.classes_)), 1 / len(self.classes_))
        booster, X = copy(self.booster_), X.astype(np.float32)
        booster.estimators_ = booster.estimators_[: self.step_]
        booster.estimator_weights_ = np.array(self.votes_[: self.step_])
        return booster.predict(X) if self.regression else booster.predict_proba(X)
