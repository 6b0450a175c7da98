"""Logistic regression with the same parameters on every scikit-learn version."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit, log_expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from automl_bench_plugins.estimators.versions import logistic_regression

NEWTON_COEFFICIENTS = 300  # beyond this, forming the Hessian costs more than it saves


@dataclass(eq=False, repr=False)
class Logistic(ClassifierMixin, BaseEstimator):
    """scikit-learn's `LogisticRegression`: multinomial, unless `one_vs_rest` or liblinear is asked for."""

    C: float = 1.0
    l1_ratio: float = 0.0
    one_vs_rest: bool = False
    class_weight: Any = None
    fit_intercept: bool = True
    solver: str = "auto"
    tol: float = 1e-4
    max_iter: int = 1000
    random_state: int | None = None

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.classes_, self.n_features_in_ = np.unique(y), X.shape[1]
        params = self.get_params(deep=False)
        one_vs_rest = params.pop("one_vs_rest") or self.solver == "liblinear"
        self.is_one_vs_rest_ = one_vs_rest and len(self.classes_) > 2
        coefficients = self.n_features_in_ * (len(self.classes_) - 1)
        # L-BFGS needs hundreds of steps under a weak penalty, where Newton's method needs ten.
        if self.solver == "auto" and not self.l1_ratio and self.C > 1 and coefficients <= NEWTON_COEFFICIENTS:
            params["solver"] = "newton-cholesky"
        targets = [y == label for label in self.classes_] if self.is_one_vs_rest_ else [y]
        fits = [logistic_regression(rows=len(y), **params).fit(X, each, sample_weight) for each in targets]
        self.coef_ = np.concatenate([fit.coef_ for fit in fits])
        self.intercept_ = np.concatenate([fit.intercept_ for fit in fits])
        return self

    def plain(self) -> Any:
        """An unfitted `LogisticRegression` with the same optimum, or None if no single one has it."""
        if self.one_vs_rest or self.solver == "liblinear":
            return None
        shared = {"class_weight": self.class_weight, "fit_intercept": self.fit_intercept}
        return logistic_regression(self.C, self.l1_ratio, tol=1e-8, **shared)

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        scores = X @ self.coef_.T + self.intercept_
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        scores = self.decision_function(X)
        if scores.ndim == 1:
            positive = expit(scores)
            return np.column_stack([1 - positive, positive])
        return softmax(log_expit(scores) if self.is_one_vs_rest_ else scores, axis=1)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
