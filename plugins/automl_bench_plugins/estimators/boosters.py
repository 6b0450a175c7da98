"""LightGBM and XGBoost through their native interfaces, which train one round at a time."""

import itertools
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax

from automl_bench import InputError
from automl_bench_plugins.estimators.names import check_names
from automl_bench_plugins.estimators.supervised import Stepwise

# Objectives of either library that lose their meaning when the target's zero is moved.
NEED_TRUE_ZERO = {
    *("mape", "poisson", "gamma", "tweedie", "cross_entropy"),
    *("count:poisson", "reg:gamma", "reg:tweedie", "reg:logistic"),
    *("reg:squaredlogerror", "reg:squaredlog1perror"),
}


class Booster(Stepwise):
    """Takes the library's own parameters. Those that it is built with keep their names: an alias is refused."""

    length = "n_estimators"
    shift_, scale_ = 0.0, 1.0  # of a regression target
    drops_trees_ = False  # DART rescales earlier trees in each round, so checkpoints keep the whole model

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

    def set_params(self, **params: Any) -> Self:
        for name in super().get_params().keys() & params.keys():
            setattr(self, name, params.pop(name))
        if params.keys() - self._params.keys():
            self._check_names(params, held=[self.length, *self._params, "class_weight"])
        self._params = self._params | params
        return self

    def fit_steps(
        self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None, X_valid: np.ndarray
    ) -> Iterator:
        self._checked: tuple[int, Any] = (0, 0.0)  # the last checkpoint's round, and what the next one reuses
        self.snapshots_: dict[int, Any] = {}
        return super().fit_steps(X, y, sample_weight, X_valid)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_checked"}

    def _check_names(self, params: dict[str, Any], held: list[str]) -> None:
        raise NotImplementedError

    @property
    def _task(self) -> str:
        return "regression" if self.regression else "binary" if len(self.classes_) == 2 else "multiclass"

    def _label(self, y: np.ndarray, objective: str, standardize: bool) -> np.ndarray:
        """What the library is to fit. Its thresholds and its single precision suit a standardised target."""
        if not self.regression:
            return y
        if objective in NEED_TRUE_ZERO and np.allclose([y.mean(), y.std()], [0, 1], atol=1e-6):
            raise InputError(
                f"objective={objective!r} cannot fit a standardised target, and one that hardly varies for its "
                "size is always standardised. Subtract a constant from it"
            )
        self.shift_, self.scale_ = (y.mean(), y.std() or 1.0) if standardize else (0.0, 1.0)
        return (y - self.shift_) / self.scale_

    def _from_library(self, predicted: np.ndarray) -> np.ndarray:
        """Values in the target's units, or one probability per class."""
        predicted = predicted.astype(float)
        if self.regression:
            return predicted * self.scale_ + self.shift_
        if predicted.ndim == 1:
            return np.column_stack([1 - predicted, predicted])
        return predicted / predicted.sum(axis=1, keepdims=True)  # one-vs-rest ones do not sum to 1


class LightGBM(Booster):
    def checkpoint(self) -> np.ndarray:
        if self.drops_trees_:
            self.snapshots_[self.step_] = self.booster_.model_to_string()
        if not self._adds_up:
            return super().checkpoint()
        done, raw = self._checked
        if self.step_ > done:
            raw = raw + self._predict(self._X_valid, done, raw_score=True)
        self._checked = (self.step_, raw)
        if self.regression:
            return self._from_library(raw)
        return softmax(raw, axis=1) if raw.ndim == 2 else expit(np.column_stack([-raw, raw]))

    def rewind(self, step: int) -> None:
        import lightgbm

        super().rewind(step)
        if self.drops_trees_:
            self.booster_, self.snapshots_ = lightgbm.Booster(model_str=self.snapshots_[step]), {}

    def _check_names(self, params: dict[str, Any], held: list[str]) -> None:
        from automl_bench_plugins.estimators.lightgbm_parameters import main_name, main_names

        check_names(params, held, main_names(), main_name)

    def _train(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray | None, steps: int | None) -> Iterator:
        import lightgbm

        from automl_bench_plugins.estimators.lightgbm_parameters import IN_TARGET_UNITS, OBJECTIVES, resolve

        given = resolve(self._params, self._task)
        usual_objective = given["objective"] == OBJECTIVES[self._task][0]
        self.drops_trees_ = given["boosting"] == "dart"
        # Then a checkpoint need only add the new rounds' raw scores, and apply the usual link.
        self._adds_up = (
            usual_objective and not self.drops_trees_ and not given.keys() & {"sigmoid", "reg_sqrt"}
        )
        label = self._label(y, given["objective"], usual_objective and not given.keys() & IN_TARGET_UNITS)
        params: dict[str, Any] = {"verbosity": -1, "metric": "None", "bagging_freq": 1}
        if self._task == "multiclass":
            params["num_class"] = len(self.classes_)
        # Given neither, LightGBM times both ways, and its result does not repeat.
        if not (given.get("force_col_wise") or given.get("force_row_wise")):
            params["force_col_wise" if len(X) < 20_000 else "force_row_wise"] = True
        params |= given
        data = lightgbm.Dataset(
            X, label, weight=weight, categorical_feature=list(self.categories), params=params
        )
        self.booster_ = lightgbm.Booster(params, data)
        rounds = self._rounds(data, params)
        try:
            next(rounds)  # even with no split, the first round sets the mean
            yield None
            # A round that finds no split adds no tree; with sampled rows or columns a later one may.
            while any(itertools.islice(rounds, 10)):
                yield None
        finally:
            self.booster_.free_dataset()

    def _rounds(self, data: Any, params: dict[str, Any]) -> Iterator[bool]:
        """Train round after round, saying whether each found a split.

        LightGBM draws a lone feature from the low bits of a linear congruential generator, which alternate. With
        an even number of classes, a class's trees would never see half the features, so each round is reseeded.
        """
        share = float(params.get("feature_fraction", 1))
        usable = (1 for at in range(data.num_feature()) if data.feature_num_bin(at))
        lone = share < 1 and all(count * share < 1.5 for count in itertools.accumulate(usable))
        random = np.random.default_rng(abs(int(params.get("feature_fraction_seed", params.get("seed", 0)))))
        while True:
            if lone:
                self.booster_.reset_parameter({"feature_fraction_seed": int(random.integers(2**31))})
            yield not self.booster_.update()

    def _output(self, X: np.ndarray) -> np.ndarray:
        return self._from_library(self._predict(X, 0, raw_score=False))

    def _predict(self, X: np.ndarray, start: int, raw_score: bool) -> np.ndarray:
        rounds, threads = self.step_ - start, self._params.get("n_jobs", 1)
        return np.asarray(self.booster_.predict(X, start, rounds, raw_score=raw_score, num_threads=threads))


class XGBoost(Booster):
    def checkpoint(self) -> np.ndarray:
        if self.drops_trees_:
            self.snapshots_[self.step_] = self.booster_.save_raw()
        if not self._checked[0]:
            self._checked = (self.step_, self._matrix(self._X_valid))
        return self._from_library(self.booster_.predict(self._checked[1]))  # it caches earlier rounds

    def rewind(self, step: int) -> None:
        super().rewind(step)
        if self.drops_trees_:
            self.booster_.load_model(self.snapshots_[step])
            self.snapshots_ = {}

    def _check_names(self, params: dict[str, Any], held: list[str]) -> None:
        from automl_bench_plugins.estimators.xgboost_parameters import known_names, main_name

        check_names(params, held, known_names(self._params | params, self.regression), main_name)

    def _train(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray | None, steps: int | None) -> Iterator:
        import xgboost

        from automl_bench_plugins.estimators.xgboost_parameters import IN_TARGET_UNITS, OBJECTIVES, resolve

        params = resolve(self._params, self._task)
        usual_objective = params["objective"] == OBJECTIVES[self._task][0]
        self.drops_trees_ = bool(params.get("rate_drop") or params.get("one_drop"))
        label = self._label(y, params["objective"], usual_objective and not params.keys() & IN_TARGET_UNITS)
        if self._task == "multiclass":
            params.setdefault("num_class", len(self.classes_))
        data = self._matrix(X, label=label, weight=weight)
        self.booster_ = xgboost.Booster(params, [data])
        for done in itertools.count():
            self.booster_.update(data, done)
            yield None

    def _output(self, X: np.ndarray) -> np.ndarray:
        return self._from_library(self.booster_.predict(self._matrix(X), iteration_range=(0, self.step_)))

    def _matrix(self, X: np.ndarray, **labels: Any) -> Any:
        import xgboost

        kinds = (
            ["c" if at in self.categories else "q" for at in range(X.shape[1])] if self.categories else None
        )
        return xgboost.DMatrix(X, feature_types=kinds, enable_categorical=True, nthread=1, **labels)
