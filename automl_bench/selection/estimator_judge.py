"""Judging subsets with a scikit-learn estimator and scorer, as `cross_val_score` would but without its overhead."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from automl_bench.selection.fast import Fold, feature_masks, find_shortcut, score_moves
from automl_bench.selection.walk import Subset

SCALERS = {StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler}  # they treat each column apart
TREES = {DecisionTreeClassifier, DecisionTreeRegressor}


def _squared_error(y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    errors = predictions - y
    return np.einsum("ij,ij->i", errors, errors) / len(y)


# The commonest scorers, for many candidates' predictions at once.
BULK: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "accuracy": lambda y, predictions: (predictions == y).mean(axis=1),
    "r2": lambda y, predictions: (
        1 - _squared_error(y, predictions) / _squared_error(y, y.sum()[None, None] / len(y))
    ),
    "neg_mean_squared_error": lambda y, predictions: -_squared_error(y, predictions),
    "neg_root_mean_squared_error": lambda y, predictions: -np.sqrt(_squared_error(y, predictions)),
    "neg_mean_absolute_error": lambda y, predictions: -np.abs(predictions - y).mean(axis=1),
}


@dataclass(frozen=True)
class EstimatorJudges:
    """Makes each fold's judge."""

    estimator: Any
    scoring: Any
    X: np.ndarray
    y: np.ndarray | None
    splits: Sequence[tuple[np.ndarray, np.ndarray]]
    sources: np.ndarray

    def __call__(self, fold: int) -> "EstimatorJudge":
        return EstimatorJudge(self, *self.splits[fold])


class EstimatorJudge:
    def __init__(self, task: EstimatorJudges, train: np.ndarray, valid: np.ndarray) -> None:
        self._task, estimator = task, task.estimator
        self._y, self._truth = (None, None) if task.y is None else (task.y[train], task.y[valid])
        X, X_valid = task.X[train], task.X[valid]
        # Another scorer may look at the fitted model or at the features, so it must get the real ones.
        named = isinstance(task.scoring, str | None) or type(task.scoring).__module__.startswith("sklearn.")
        while named and type(estimator) is Pipeline and type(estimator[0]) in SCALERS and len(estimator) > 1:
            scaler, estimator = clone(estimator[0]), estimator[1:] if len(estimator) > 2 else estimator[1]
            X, X_valid = scaler.fit_transform(X), scaler.transform(X_valid)
        self._estimator, self._classes = estimator, np.arange(0)
        self._finite = bool(np.isfinite(X).all() and np.isfinite(X_valid).all())
        self._bare_tree = named and self._finite and type(estimator) in TREES
        if self._bare_tree:
            X, X_valid = X.astype(np.float32, order="F"), X_valid.astype(np.float32)
        self._fold, self._shortcut, self._bulk, self._checked = Fold(X, train, X_valid), None, None, False
        self.nbytes = 3 * task.X.nbytes
        if named and task.y is not None and task.y.ndim == 1:
            y = task.y
            if is_classifier(estimator):
                self._classes, y = np.unique(y, return_inverse=True)
            self._fold = Fold(X, y[train], X_valid, len(self._classes))
            self._shortcut, self._bulk = find_shortcut(estimator, self._fold), self._bulk_scorer(y[valid])

    def scores(self, subset: Subset, moves: Sequence[int]) -> Iterator[Sequence[float] | str]:
        sources = self._task.sources
        return score_moves(subset, moves, sources, self._fold, self._shortcut, self._score, self._refit)

    def _bulk_scorer(self, truth: np.ndarray) -> Callable[[np.ndarray, np.ndarray], np.ndarray] | None:
        own = {ClassifierMixin.score: "accuracy", RegressorMixin.score: "r2"}
        name = self._task.scoring or own.get(getattr(type(self._estimator), "score", None))
        suits = (name == "accuracy") == bool(self._fold.classes) and (truth != truth[0]).any()
        return BULK.get(name) if isinstance(name, str) and suits else None

    def _score(self, outputs: np.ndarray) -> Sequence[float]:
        classes, estimator = self._classes, self._estimator
        if self._bulk and self._truth is not None:
            return self._bulk(
                self._truth, classes[outputs.argmax(axis=2)] if len(classes) else outputs
            ).tolist()
        scorer = check_scoring(estimator, self._task.scoring)
        kind = _Probabilities if hasattr(estimator, "predict_proba") else _Scores if len(classes) else _Values
        return [scorer(kind(output, classes), self._fold.valid, self._truth) for output in outputs]

    def _refit(self, subset: Subset) -> Sequence[float]:
        features = feature_masks(subset, [], self._task.sources)[0]
        X, X_valid = self._fold.train[:, features], self._fold.valid[:, features]
        estimator, unchecked = (
            copy.deepcopy(self._estimator),
            {"check_input": False} if self._bare_tree else {},
        )
        with config_context(
            skip_parameter_validation=self._checked, assume_finite=self._checked and self._finite
        ):
            estimator.fit(X, self._y, **unchecked)
            self._checked = True
            if self._bulk and self._truth is not None:
                return self._bulk(
                    self._truth, np.reshape(estimator.predict(X_valid, **unchecked), (1, -1))
                ).tolist()
            return [check_scoring(estimator, self._task.scoring)(estimator, X_valid, self._truth)]


class _Replay(BaseEstimator):
    """Hands a fast path's output to a scikit-learn scorer, as if a fitted estimator had made it."""

    def __init__(self, output: np.ndarray, classes_: np.ndarray) -> None:
        self.output, self.classes_ = output, classes_

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.output.argmax(axis=1)] if len(self.classes_) else self.output


class _Values(RegressorMixin, _Replay):
    pass


class _Probabilities(ClassifierMixin, _Replay):
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.output


class _Scores(ClassifierMixin, _Replay):
    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self.output[:, 1] if len(self.classes_) == 2 else self.output
