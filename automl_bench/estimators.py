"""The whole search as a scikit-learn estimator."""

from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from automl_bench.api.compare import compare
from automl_bench.contract import InputError, Task
from automl_bench.report.verdict import scored_models

TARGET = "(target)"


class _AutoEstimator(BaseEstimator):
    def __init__(
        self,
        time: float | None = None,
        *,
        trials: int | None = None,
        models: Any = None,
        metric: Any = None,
        folds: int = 5,
        random_state: int | None = 0,
        n_jobs: int | None = None,
        settings: dict[str, Any] | None = None,
    ) -> None:
        self.time = time
        self.trials = trials
        self.models = models
        self.metric = metric
        self.folds = folds
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.settings = settings

    def _search(self, table: pd.DataFrame, y: np.ndarray, task: Task) -> None:
        check_consistent_length(table, y)
        options = {
            "time": self.time,
            "trials": self.trials,
            "models": self.models,
            "metric": self.metric,
            "folds": min(self.folds, len(y)),
            "seed": self.random_state,
            "workers": self.n_jobs if (self.n_jobs or 0) > 0 else None,
        }
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            options |= {"out": folder, "report": False, "verbose": False, **(self.settings or {})}
            run = compare(table.assign(**{TARGET: y}), TARGET, task=task, **options)
            self.leaderboard_ = run.leaderboard()
            if not scored_models(run.result()):
                raise InputError(f"No model could be fitted: {'; '.join(self.leaderboard_.error.dropna())}")
            self.expected_, self.model_ = run.expected(), run.estimator()

    def _table(self, X: Any, fitting: bool) -> pd.DataFrame:
        """A frame keeps its columns' own types. Anything else must be numbers, as scikit-learn expects."""
        if not hasattr(X, "columns"):
            least = 2 if fitting else 1
            X = validate_data(self, X, reset=fitting, ensure_all_finite="allow-nan", ensure_min_samples=least)
            return pd.DataFrame(X, columns=getattr(self, "feature_names_in_", None))
        validate_data(self, X, reset=fitting, skip_check_array=True)
        return X if isinstance(X, pd.DataFrame) else pd.DataFrame(X.to_dict(as_series=False))

    def _target(self, y: Any) -> np.ndarray:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        return y

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.non_deterministic = self.trials is None or self.time is not None  # what fits in a time varies
        return tags


class AutoClassifier(ClassifierMixin, _AutoEstimator):
    """Searches for `time` seconds in `fit`, and predicts with the best model found.

    `settings` takes any other keyword of `compare`. After `fit` it has `leaderboard_` and `expected_`.

    >>> AutoClassifier(time=30).fit(train, labels).predict_proba(test)  # doctest: +SKIP
    """

    def fit(self, X: Any, y: Any) -> Self:
        table, y = self._table(X, fitting=True), self._target(y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("y has only one class")
        self._search(table, codes, "binary" if len(self.classes_) == 2 else "multiclass")
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.classes_[self.model_.predict(self._table(X, fitting=False))]

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.predict_proba(self._table(X, fitting=False))


class AutoRegressor(RegressorMixin, _AutoEstimator):
    """`AutoClassifier` for a numeric target.

    >>> AutoRegressor(time=30).fit(train, prices).predict(test)  # doctest: +SKIP
    """

    def fit(self, X: Any, y: Any) -> Self:
        table = self._table(X, fitting=True)
        self._search(table, self._target(y).astype(float), "regression")
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.predict(self._table(X, fitting=False))
