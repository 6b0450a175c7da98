"""A fitted row of the leaderboard, as a scikit-learn estimator that takes the raw table."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from automl_bench.evaluation.predictor import Predictor
from automl_bench.evaluation.scoring import decide
from automl_bench.settings.table import ReadSettings
from automl_bench.store.snapshot import Schema
from automl_bench.tables.encoding import read_features


class FittedModel(BaseEstimator):
    """Already fitted: like scikit-learn's FrozenEstimator, `fit` and `clone` leave it as it is."""

    def __init__(self, schema: Schema, predictor: Predictor, threshold: float = 0.5) -> None:
        self.schema = schema
        self.predictor = predictor
        self.threshold = threshold

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return f"{type(self).__name__}(target={self.schema.target.name!r})"

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> "FittedModel":
        return self

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array([column.name for column in self.schema.columns], dtype=object)

    def fit(self, X: Any, y: Any = None) -> "FittedModel":
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.labels(self._output(X))

    def labels(self, output: np.ndarray) -> np.ndarray:
        """The predictor's output as the user's own labels or values."""
        return self._labels[decide(output, self.threshold)] if self.schema.classes else output

    @property
    def _labels(self) -> np.ndarray:
        return pd.Series(self.schema.classes).to_numpy()

    def _output(self, X: Any) -> np.ndarray:
        return self.predictor.predict(read_features(X, self.schema.columns, ReadSettings())[1])


class FittedRegressor(RegressorMixin, FittedModel):
    pass


class FittedClassifier(ClassifierMixin, FittedModel):
    @property
    def classes_(self) -> np.ndarray:
        return np.sort(self._labels)

    def predict_proba(self, X: Any) -> np.ndarray:
        return by_sorted_label(self._output(X), self.schema.classes).to_numpy()


def by_sorted_label(output: np.ndarray, classes: tuple) -> pd.DataFrame:
    columns = np.column_stack([1 - output, output]) if output.ndim == 1 else output
    return pd.DataFrame(columns, columns=list(classes)).sort_index(axis=1)
