"""Scoring subsets with a scikit-learn estimator: the scores of `cross_val_score`, without its overhead."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from automl_bench.selection.fast import Fold, feature_masks, find_shortcut, score_moves
from automl_bench.selection.sequential import Subset
from automl_bench.selection.sklearn_scoring import (
    as_predictions,
    bulk_scorer,
    score_outputs,
    sees_only_predictions,
)

SCALERS = {StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler}  # each scales columns independently
TREES = {DecisionTreeClassifier, DecisionTreeRegressor}  # given float32, they can skip their input checks


class EstimatorScorer:
    """Scores subsets on one of the `splits`. `y` is None for an estimator that needs no target."""

    def __init__(
        self,
        estimator: Any,
        scoring: Any,
        X: np.ndarray,
        y: Any,
        sources: np.ndarray,
        splits: Sequence,
        fold: int,
    ) -> None:
        self._scoring, self._sources, self.nbytes = scoring, sources, 3 * X.nbytes
        train, valid = splits[fold]
        targets: list = [None if y is None else y[rows] for rows in (train, valid)]
        self._y, self._targets, X, X_valid = *targets, X[train], X[valid]
        if can_optimise := sees_only_predictions(scoring):
            estimator, X, X_valid = _scaled_once(estimator, X, X_valid)
        self._finite, self._checked = bool(np.isfinite(X).all() and np.isfinite(X_valid).all()), False
        self._options = {}
        if can_optimise and self._finite and type(estimator) in TREES:
            self._options = {"check_input": False}
            X, X_valid = X.astype(np.float32), X_valid.astype(np.float32)
        self._estimator, self._classes = estimator, np.arange(0)
        self._fold, self._shortcut, self._bulk = Fold(X, self._y, X_valid), None, None
        if can_optimise and y is not None and y.ndim == 1:
            if is_classifier(estimator):
                self._classes, codes = np.unique(y, return_inverse=True)
                self._fold = Fold(X, codes[train], X_valid, len(self._classes))
            self._shortcut = find_shortcut(estimator, self._fold)
            self._bulk = bulk_scorer(estimator, scoring, self._targets)

    def scores(self, subset: Subset, moves: Sequence[int]) -> Iterator[Sequence[float] | str]:
        return score_moves(subset, moves, self._sources, self._fold, self._shortcut, self._score, self._refit)

    def _score(self, outputs: np.ndarray) -> Sequence[float]:
        classes, targets = self._classes, self._targets
        if self._bulk:
            return self._bulk(targets, as_predictions(outputs, classes)).tolist()
        return score_outputs(self._estimator, self._scoring, outputs, classes, self._fold.valid, targets)

    def _refit(self, subset: Subset) -> Sequence[float]:
        features, estimator = feature_masks(subset, [], self._sources)[0], copy.deepcopy(self._estimator)
        X, X_valid = (rows.compress(features, axis=1) for rows in (self._fold.train, self._fold.valid))
        with config_context(skip_parameter_validation=self._checked, assume_finite=self._finite):
            estimator.fit(X, self._y, **self._options)
            self._checked = True
            if not self._bulk:
                return [check_scoring(estimator, self._scoring)(estimator, X_valid, self._targets)]
            predictions = estimator.predict(X_valid, **self._options)
        return self._bulk(self._targets, np.reshape(predictions, (1, -1))).tolist()


def _scaled_once(estimator: Any, X: np.ndarray, X_valid: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray]:
    """Apply the scalers that a pipeline starts with, and return the rest of it."""
    while type(estimator) is Pipeline and type(estimator[0]) in SCALERS and len(estimator) > 1:
        scaler, estimator = clone(estimator[0]), estimator[1:] if len(estimator) > 2 else estimator[1]
        X, X_valid = np.asarray(scaler.fit_transform(X)), np.asarray(scaler.transform(X_valid))
    return estimator, X, X_valid
