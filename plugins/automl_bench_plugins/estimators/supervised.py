"""Base classes with which one estimator serves both classification and regression."""

from collections.abc import Iterator
from copy import deepcopy
from itertools import islice
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if

from automl_bench import InputError
from automl_bench_plugins.estimators.names import check_names


class Supervised(BaseEstimator):
    """A subclass defines `_output`: values if `regression` is set, else one probability per class."""

    regression = False
    class_weight: Any = None

    def set_params(self, **params: Any) -> Self:
        check_names(params, self.get_params(), (), self._main_name)
        return super().set_params(**params)

    @available_if(lambda self: not self.regression)
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self._output(X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self._output(X) if self.regression else self.classes_[self._output(X).argmax(axis=1)]

    def _output(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _main_name(self, name: str) -> str:
        """Map all of a library's aliases for one parameter to the same name."""
        return name

    def _encode(self, y: np.ndarray) -> np.ndarray:
        """Return the target as floats, or as class numbers from 0. The latter sets `classes_`."""
        if self.regression:
            if self.class_weight is not None:
                raise InputError("The parameter 'class_weight' has no effect in a regression task")
            return np.asarray(y, dtype=float)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return codes

    def _targets_and_weights(self, y: np.ndarray, weight: np.ndarray | None) -> tuple[np.ndarray, Any]:
        """The encoded target, and the sample weights times the class weights, or None if there are neither."""
        y = self._encode(y)
        if self.class_weight is None:
            return y, weight
        classes, weight = np.unique(y), np.ones(len(y)) if weight is None else weight
        with np.errstate(divide="ignore"):  # a class whose rows all weigh nothing
            by_class = compute_class_weight(self.class_weight, classes=classes, y=y, sample_weight=weight)
        return y, np.nan_to_num(by_class, posinf=0)[y] * weight

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.regression:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        else:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags


class Stepwise(Supervised):
    """An iterative estimator, with the methods that `automl_bench.Steps` asks for.

    A subclass trains in `_train`, and its `_output` predicts as the model did after `step_` steps. If a step
    changes what earlier steps learnt, the subclass sets `needs_snapshots` and keeps its state in `weights_`,
    which is then copied at each checkpoint.
    """

    steps_parameter: ClassVar[str]  # names the parameter that sets the number of steps in `fit`
    needs_snapshots = False
    weights_: Any

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        steps = getattr(self, self.steps_parameter)
        if steps < 1:
            raise ValueError(f"{self.steps_parameter} must be at least 1, not {steps}")
        training = self._train(X, *self._targets_and_weights(y, sample_weight), steps)
        self.step_ = sum(1 for _ in islice(training, steps))
        return self

    def fit_steps(
        self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None, X_valid: np.ndarray
    ) -> Iterator[float | None]:
        self.snapshots_: dict[int, Any] = {}
        self._X_valid = X_valid
        self._valid_cache: Any = None  # what `_validation_output` keeps from one checkpoint to the next
        for step, loss in enumerate(self._train(X, *self._targets_and_weights(y, sample_weight), None), 1):
            self.step_ = step
            yield loss

    def checkpoint(self) -> np.ndarray:
        if self.needs_snapshots:
            self.snapshots_[self.step_] = deepcopy(self.weights_)
        return self._validation_output()

    def rewind(self, step: int) -> None:
        self.step_ = step
        if self.needs_snapshots:
            self.weights_, self.snapshots_ = self.snapshots_[step], {}

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {name: value for name, value in state.items() if name not in ("_X_valid", "_valid_cache")}

    def _validation_output(self) -> np.ndarray:
        return self._output(self._X_valid)

    def _train(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray | None, steps: int | None) -> Iterator:
        """Yield the training loss, or None, after each step. `steps` is how many are wanted, if known."""
        raise NotImplementedError
