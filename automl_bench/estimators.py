"""The whole search as a scikit-learn estimator."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from automl_bench.api.compare import compare
from automl_bench.contract import InputError, Task
from automl_bench.data.formats.frames import as_pandas
from automl_bench.system.scratch import scratch_folder

TARGET = "(target)"
DEFAULTS = {"folds": 5, "seed": 0}  # these values are not passed on, so that a config file can set them


@dataclass(eq=False, repr=False)
class _AutoEstimator(BaseEstimator):
    time: float | None = None
    _: KW_ONLY
    trials: int | None = None
    models: Any = None
    metric: Any = None
    folds: int = 5
    random_state: int | None = 0
    n_jobs: int | None = None
    settings: dict[str, Any] | None = None

    def _search(self, table: pd.DataFrame, y: np.ndarray, name: Any, task: Task) -> None:
        """`name` is the name of `y`. A `test` table must hold its targets in a column of that name."""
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
        options = {key: value for key, value in options.items() if (key, value) not in DEFAULTS.items()}
        free = name is not None and str(name) not in map(str, table.columns)
        options |= {"target": str(name) if free else TARGET, "task": task, "report": False, "verbose": False}
        options |= self.settings or {}
        if (options["task"] == "regression") != (task == "regression"):
            raise InputError(f"{type(self).__name__} cannot do a {options['task']} task")
        with scratch_folder() as folder:
            run = compare(table.assign(**{options["target"]: y}), **{"out": folder, **options})
            self.leaderboard_, record = run.leaderboard(), run.result().record
            if not run.result().scored_rows:
                raise InputError(f"No model could be fitted: {'; '.join(self.leaderboard_.error.dropna())}")
            self.notes_, self.warnings_ = list(record.notes), list(record.warnings)
            self.holdout_ = run.to_dict()["datasets"][0]["holdout"]
            self.expected_, self.model_ = run.expected(), run.estimator()

    def _training_table(self, X: Any) -> pd.DataFrame:
        """A frame keeps its columns' own types. Anything else must be numbers, as scikit-learn expects."""
        if not hasattr(X, "columns"):
            return pd.DataFrame(validate_data(self, X, ensure_all_finite="allow-nan", ensure_min_samples=2))
        validate_data(self, X, skip_check_array=True)
        return as_pandas(X)

    def _new_rows(self, X: Any) -> Any:
        """Named columns are found by name, as `Run.predict` finds them."""
        check_is_fitted(self)
        if hasattr(X, "columns") or hasattr(self, "feature_names_in_"):
            return X
        return validate_data(self, X, reset=False, ensure_all_finite="allow-nan", ensure_min_samples=0)

    def _target(self, y: Any) -> np.ndarray:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        if isinstance(getattr(y, "dtype", None), pd.api.extensions.ExtensionDtype) and not pd.isna(y).any():
            y = np.array(y.tolist())  # scikit-learn would turn nullable booleans into floats
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        return y

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.non_deterministic = self.trials is None or self.time is not None  # results vary with speed
        return tags


class AutoClassifier(ClassifierMixin, _AutoEstimator):
    """Searches for `time` seconds in `fit`, and predicts with the best model found.

    `settings` takes any other keyword of `compare`, with the same meaning. After `fit` it has `leaderboard_`,
    `expected_`, `holdout_`, `notes_` and `warnings_`.

    >>> AutoClassifier(time=30).fit(train, labels).predict_proba(test)  # doctest: +SKIP
    """

    def fit(self, X: Any, y: Any) -> Self:
        table, labels = self._training_table(X), self._target(y)
        check_classification_targets(labels)
        if (classes := len(np.unique(labels))) < 2:
            raise InputError("y has only one class")
        self._search(table, labels, getattr(y, "name", None), "binary" if classes == 2 else "multiclass")
        self.classes_ = self.model_.classes_.astype(labels.dtype)
        return self

    def predict(self, X: Any, **options: Any) -> np.ndarray:
        """`options` are those of `Run.predict`, such as `force`."""
        rows = self._new_rows(X)
        return self.model_.predict(rows, **options).astype(self.classes_.dtype)

    def predict_proba(self, X: Any, **options: Any) -> np.ndarray:
        rows = self._new_rows(X)
        return self.model_.predict_proba(rows, **options)


class AutoRegressor(RegressorMixin, _AutoEstimator):
    """`AutoClassifier` for a numeric target.

    >>> AutoRegressor(time=30).fit(train, prices).predict(test)  # doctest: +SKIP
    """

    def fit(self, X: Any, y: Any) -> Self:
        self._search(self._training_table(X), self._target(y), getattr(y, "name", None), "regression")
        return self

    def predict(self, X: Any, **options: Any) -> np.ndarray:
        rows = self._new_rows(X)
        return self.model_.predict(rows, **options)
