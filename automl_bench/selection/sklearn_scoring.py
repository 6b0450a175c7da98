"""Applying a scikit-learn `scoring` to predictions that are already made."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.metrics import check_scoring
from sklearn.neighbors import KNeighborsClassifier

# Scores many candidates' predictions (axis 0) against the targets at once.
Bulk = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _squared_error(y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    errors = np.subtract(predictions, y, dtype=float)
    return np.einsum("ij,ij->i", errors, errors) / len(y)


def _r2(y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    centred = y - y.sum(dtype=float) / len(y)
    return 1 - _squared_error(y, predictions) * len(y) / (centred @ centred)


BULK: dict[str, Bulk] = {
    "accuracy": lambda y, predictions: (predictions == y).mean(axis=1),
    "r2": _r2,
    "neg_mean_squared_error": lambda y, predictions: -_squared_error(y, predictions),
    "neg_root_mean_squared_error": lambda y, predictions: -np.sqrt(_squared_error(y, predictions)),
    "neg_mean_absolute_error": lambda y, predictions: -np.abs(predictions - y).mean(axis=1),
}
SCORE_METHODS = {
    ClassifierMixin.score: "accuracy",
    KNeighborsClassifier.score: "accuracy",
    RegressorMixin.score: "r2",
}


def sees_only_predictions(scoring: Any) -> bool:
    """True of scikit-learn's scorers. A custom function may look at the fitted model or at the features too."""
    return isinstance(scoring, str | None) or type(scoring).__module__.startswith("sklearn.")


def bulk_scorer(estimator: Any, scoring: Any, targets: np.ndarray) -> Bulk | None:
    """Only the commonest scorers have one. Constant targets are left to scikit-learn's conventions."""
    name = scoring or SCORE_METHODS.get(getattr(type(estimator), "score", None))
    suits = (name == "accuracy") == is_classifier(estimator) and (targets != targets[0]).any()
    return BULK.get(name) if isinstance(name, str) and suits else None


def score_outputs(
    estimator: Any, scoring: Any, outputs: np.ndarray, classes: np.ndarray, X: np.ndarray, targets: Any
) -> list[float]:
    """Hand each of a fast path's `outputs` to the scorer, as if the fitted `estimator` had made it."""
    scorer = check_scoring(estimator, scoring)
    kind = _Probabilities if hasattr(estimator, "predict_proba") else _Scores if len(classes) else _Values
    return [scorer(kind(output, classes), X, targets) for output in outputs]


def as_predictions(outputs: np.ndarray, classes: np.ndarray) -> np.ndarray:
    return classes[outputs.argmax(axis=-1)] if len(classes) else outputs


@dataclass(eq=False)
class _Replay(BaseEstimator):
    """Stands in for a fitted estimator, and returns an output that is already computed."""

    output: np.ndarray
    classes_: np.ndarray

    def predict(self, X: np.ndarray) -> np.ndarray:
        return as_predictions(self.output, self.classes_)


class _Values(RegressorMixin, _Replay):
    pass


class _Probabilities(ClassifierMixin, _Replay):
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.output


class _Scores(ClassifierMixin, _Replay):
    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self.output[:, 1] if len(self.classes_) == 2 else self.output
