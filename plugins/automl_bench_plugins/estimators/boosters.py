"""LightGBM and XGBoost through their native interfaces, which train one round at a time."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from automl_bench_plugins.estimators.supervised import Stepwise


class Booster(Stepwise):
    """Takes the library's own parameters by their scikit-learn names, and passes on any other."""

    length = "n_estimators"

    def __init__(
        self,
        regression: bool = False,
        categories: tuple[int, ...] = (),
        n_estimators: int = 100,
        class_weight: Any = None,
        **params: Any,
    ) -> None:
        self.regression = regression
        self.categories = categories
        self.n_estimators = n_estimators
        self.class_weight = class_weight
        self._params = params

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep) | self._params

    def set_params(self, **params: Any) -> "Booster":
        for name in super().get_params().keys() & params.keys():
            setattr(self, name, params.pop(name))
        self._params = self._params | params
        return self

    def fit_steps(
        self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None, X_valid: np.ndarray
    ) -> Iterator:
        self._checked: tuple[int, Any] = (0, 0.0)  # the last checkpoint's round, and what the next one reuses
        return super().fit_steps(X, y, sample_weight, X_valid)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_checked"}

    def _link(self, raw: np.ndarray) -> np.ndarray:
        if self.regression:
            return raw
        return softmax(raw, axis=1) if raw.ndim == 2 else expit(np.column_stack([-raw, raw]))


class LightGBM(Booster):
    def checkpoint(self) -> np.ndarray:
        done, raw = self._checked
        if self.step_ > done:
            raw = raw + self._raw(self._X_valid, done)
        self._checked = (self.step_, raw)
        return self._link(raw)

    def _train(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray | None, steps: int | None) -> Iterator:
        import lightgbm

        classes = 0 if self.regression else len(self.classes_)
        objective = {0: {"objective": "l2"}, 2: {"objective": "binary"}}.get(
            classes, {"objective": "multiclass", "num_class": classes}
        )
        layout = "force_col_wise" if len(X) < 20_000 else "force_row_wise"  # else it times both, unrepeatably
        params = {
            **objective,
            "verbosity": -1,
            "metric": "None",
            layout: True,
            "subsample_freq": 1,
            **self._params,
        }
        data = lightgbm.Dataset(X, y, weight=weight, categorical_feature=list(self.categories), params=params)
        self.booster_ = lightgbm.Booster(params, data)
        try:
            self.booster_.update()  # even with no split, the first round sets the mean
            yield None
            # A round that finds no split adds no tree; with sampled rows or columns a later one may.
            while any(not self.booster_.update() for _ in range(10)):
                yield None
        finally:
            self.booster_.free_dataset()

    def _output(self, X: np.ndarray) -> np.ndarray:
        return self._link(self._raw(X, 0))

    def _raw(self, X: np.ndarray, start: int) -> np.ndarray:
        rounds, threads = self.step_ - start, self._params.get("n_jobs", 1)
        return np.asarray(self.booster_.predict(X, start, rounds, raw_score=True, num_threads=threads))


class XGBoost(Booster):
    def checkpoint(self) -> np.ndarray:
        if not self._checked[0]:
            self._checked = (self.step_, self._matrix(self._X_valid))
        # It caches earlier rounds.
        return self._link(self.booster_.predict(self._checked[1], output_margin=True))

    def _train(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray | None, steps: int | None) -> Iterator:
        import xgboost

        classes = 0 if self.regression else len(self.classes_)
        objective = {0: {"objective": "reg:squarederror"}, 2: {"objective": "binary:logistic"}}.get(
            classes, {"objective": "multi:softprob", "num_class": classes}
        )
        data = self._matrix(X, label=y, weight=weight)
        self.booster_ = xgboost.Booster({**objective, **self._params}, [data])
        for done in itertools.count():
            self.booster_.update(data, done)
            yield None

    def _output(self, X: np.ndarray) -> np.ndarray:
        return self._link(
            self.booster_.predict(self._matrix(X), output_margin=True, iteration_range=(0, self.step_))
        )

    def _matrix(self, X: np.ndarray, **labels: Any) -> Any:
        import xgboost

        kinds = (
            ["c" if at in self.categories else "q" for at in range(X.shape[1])] if self.categories else None
        )
        return xgboost.DMatrix(X, feature_types=kinds, enable_categorical=True, nthread=1, **labels)
