"""LightGBM and XGBoost through their native interfaces, which train one round at a time."""

import itertools
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax

from automl_bench import InputError
from automl_bench_plugins.estimators.names import check_names
from automl_bench_plugins.estimators.supervised import Stepwise

# Objectives of either library that change their meaning when the target is centred.
UNCENTRED_OBJECTIVES = {
    *("mape", "poisson", "gamma", "tweedie", "cross_entropy"),
    *("count:poisson", "reg:gamma", "reg:tweedie", "reg:logistic"),
    *("reg:squaredlogerror", "reg:squaredlog1perror"),
}


class Booster(Stepwise):
    """What LightGBM and XGBoost share. Further keyword arguments are the library's parameters.

    `set_params` refuses an alias of a parameter that is already set, such as `eta` for `learning_rate`. DART
    boosting needs snapshots, because each of its rounds rescales the earlier trees.
    """

    steps_parameter = "n_estimators"
    shift_, scale_ = 0.0, 1.0  # the standardisation of a regression target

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
            self._check_names(params, existing=[self.steps_parameter, *self._params, "class_weight"])
        self._params = self._params | params
        return self

    def _check_names(self, params: dict[str, Any], existing: list[str]) -> None:
        raise NotImplementedError

    @property
    def _task(self) -> str:
        return "regression" if self.regression else "binary" if len(self.classes_) == 2 else "multiclass"

    def _training_target(self, y: np.ndarray, objective: str, standardize: bool) -> np.ndarray:
        """The target to pass to the library, whose thresholds and float32 arithmetic suit a standardised one."""
        if not self.regression:
            return y
        if objective in UNCENTRED_OBJECTIVES and np.allclose([y.mean(), y.std()], [0, 1], atol=1e-6):
            raise InputError(
                f"objective={objective!r} cannot fit a standardised target, and one that hardly varies for its "
                "size is always standardised. Subtract a constant from it"
            )
        self.shift_, self.scale_ = (y.mean(), y.std() or 1.0) if standardize else (0.0, 1.0)
        return (y - self.shift_) / self.scale_

    def _from_library(self, predicted: np.ndarray) -> np.ndarray:
        """Convert the library's output to values in the target's units, or to one probability per class."""
        predicted = predicted.astype(float)
        if self.regression:
            return predicted * self.scale_ + self.shift_
        if predicted.ndim == 1:
            return np.column_stack([1 - predicted, predicted])
        return predicted / predicted.sum(axis=1, keepdims=True)  # one-vs-rest outputs do not sum to 1


class LightGBM(Booster):
    @property
    def weights_(self) -> str:
        return self.booster_.model_to_string()

    @weights_.setter
    def weights_(self, model: str) -> None:
        import lightgbm

        self.booster_ = lightgbm.Booster(model_str=model)

    def _validation_output(self) -> np.ndarray:
        if not self._is_additive:
            return super()._validation_output()
        raw: Any
        done, raw = self._valid_cache or (0, 0.0)
        if self.step_ > done:
            raw = raw + self._predict(self._X_valid, done, raw_score=True)
        self._valid_cache = (self.step_, raw)
        if self.regression:
            return self._from_library(raw)
        return softmax(raw, axis=1) if raw.ndim == 2 else expit(np.column_stack([-raw, raw]))

    def _check_names(self, params: dict[str, Any], existing: list[str]) -> None:
        from automl_bench_plugins.estimators.lightgbm_parameters import main_name, main_names

        check_names(params, existing, main_names(), main_name)

    def _train(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray | None, steps: int | None) -> Iterator:
        import lightgbm

        from automl_bench_plugins.estimators.lightgbm_parameters import IN_TARGET_UNITS, OBJECTIVES, resolve

        given = resolve(self._params, self._task)
        default_objective = given["objective"] == OBJECTIVES[self._task][0]
        self.needs_snapshots = given["boosting"] == "dart"
        # For an additive model with the default link, a checkpoint need only add the new rounds' raw scores.
        plain_objective = default_objective or given["objective"] == "regression_l1"
        default_link = plain_objective and not given.keys() & {"sigmoid", "reg_sqrt"}
        self._is_additive = default_link and not self.needs_snapshots
        standardize = default_objective and not given.keys() & IN_TARGET_UNITS
        label = self._training_target(y, given["objective"], standardize)
        params: dict[str, Any] = {"verbosity": -1, "metric": "None", "bagging_freq": 1}
        if self._task == "multiclass":
            params["num_class"] = len(self.classes_)
        # Left to itself, LightGBM chooses between these by timing them, so its results are not reproducible.
        if not (given.get("force_col_wise") or given.get("force_row_wise")):
            params["force_col_wise" if len(X) < 20_000 else "force_row_wise"] = True
        params |= given
        categories = list(self.categories)
        data = lightgbm.Dataset(X, label, weight=weight, categorical_feature=categories, params=params)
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
        """Train one round per iteration, and yield whether it found a split.

        When each tree samples a single feature, LightGBM draws it from the low bits of a linear congruential
        generator, which alternate. With an even number of classes, a class's trees would then never see half of
        the features, so in that case the generator is reseeded in each round.
        """
        share = float(params.get("feature_fraction", 1))
        usable = (1 for column in range(data.num_feature()) if data.feature_num_bin(column))
        one_per_tree = share < 1 and all(count * share < 1.5 for count in itertools.accumulate(usable))
        rng = np.random.default_rng(abs(int(params.get("feature_fraction_seed", params.get("seed", 0)))))
        while True:
            if one_per_tree:
                self.booster_.reset_parameter({"feature_fraction_seed": int(rng.integers(2**31))})
            yield not self.booster_.update()

    def _output(self, X: np.ndarray) -> np.ndarray:
        return self._from_library(self._predict(X, 0, raw_score=False))

    def _predict(self, X: np.ndarray, start: int, raw_score: bool) -> np.ndarray:
        rounds, threads = self.step_ - start, self._params.get("n_jobs", 1)
        return np.asarray(self.booster_.predict(X, start, rounds, raw_score=raw_score, num_threads=threads))


class XGBoost(Booster):
    @property
    def weights_(self) -> bytearray:
        return self.booster_.save_raw()

    @weights_.setter
    def weights_(self, model: bytearray) -> None:
        self.booster_.load_model(model)

    def _validation_output(self) -> np.ndarray:
        if self._valid_cache is None:  # given the same matrix again, XGBoost evaluates only the new trees
            self._valid_cache = self._matrix(self._X_valid)
        return self._from_library(self.booster_.predict(self._valid_cache))

    def _check_names(self, params: dict[str, Any], existing: list[str]) -> None:
        from automl_bench_plugins.estimators.xgboost_parameters import known_names, main_name

        check_names(params, existing, known_names(self._params | params, self.regression), main_name)

    def _train(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray | None, steps: int | None) -> Iterator:
        import xgboost

        from automl_bench_plugins.estimators.xgboost_parameters import IN_TARGET_UNITS, OBJECTIVES, resolve

        params = resolve(self._params, self._task)
        default_objective = params["objective"] == OBJECTIVES[self._task][0]
        self.needs_snapshots = bool(params.get("rate_drop") or params.get("one_drop"))
        standardize = default_objective and not params.keys() & IN_TARGET_UNITS
        label = self._training_target(y, params["objective"], standardize)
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

        types = None
        if self.categories:
            types = ["c" if column in self.categories else "q" for column in range(X.shape[1])]
        return xgboost.DMatrix(X, feature_types=types, enable_categorical=True, nthread=1, **labels)
