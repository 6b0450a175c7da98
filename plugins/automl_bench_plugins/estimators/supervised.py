"""What lets one estimator class serve both classification and regression."""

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
        """The same for all the names that a library has for one parameter."""
        return name

    def _encode(self, y: np.ndarray) -> np.ndarray:
        """The target as values or class numbers."""
        if self.regression:
            if self.class_weight is not None:
                raise InputError("The parameter 'class_weight' has no effect in a regression task")
            return np.asarray(y, dtype=float)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return codes

    def _balanced(self, y: np.ndarray, weight: np.ndarray | None) -> np.ndarray | None:
        """The row weights, times those that `class_weight` asks for."""
        if self.class_weight is None:
            return weight
        weight = np.ones(len(y)) if weight is None else weight
        with np.errstate(divide="ignore"):  # a class whose rows all weigh nothing
            by_class = compute_class_weight(
                self.class_weight, classes=np.unique(y), y=y, sample_weight=weight
            )
        return np.nan_to_num(by_class, posinf=0)[y] * weight

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.regression:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        else:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags


class Stepwise(Supervised):
    """The methods that `Steps` asks for. A subclass trains in `_train`, and outputs as at step `step_`."""

    length: ClassVar[str]  # the parameter that holds the number of steps in a plain fit

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        steps = getattr(self, self.length)
        if steps < 1:
            raise ValueError(f"{self.length} must be at least 1, not {steps}")
        y = self._encode(y)
        self.step_ = sum(1 for _ in islice(self._train(X, y, self._balanced(y, sample_weight), steps), steps))
        return self

    def fit_steps(
        self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None, X_valid: np.ndarray
    ) -> Iterator[float | None]:
        self._X_valid, y = X_valid, self._encode(y)
        for step, loss in enumerate(self._train(X, y, self._balanced(y, sample_weight), None), 1):
            self.step_ = step
            yield loss

    def checkpoint(self) -> np.ndarray:
        return self._output(self._X_valid)

    def rewind(self, step: int) -> None:
        self.step_ = step

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_X_valid"}

    def _train(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray | None, steps: int | None) -> Iterator:
        """Yield the training loss, or None, after each step. `steps` is how many are wanted, if known."""
        raise NotImplementedError


class Snapshotting(Stepwise):
    """For a model whose steps overwrite its `weights_`: each checkpoint keeps a copy of them."""

    weights_: Any

    def fit_steps(
        self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None, X_valid: np.ndarray
    ) -> Iterator[float | None]:
        self.snapshots_: dict[int, Any] = {}
        return super().fit_steps(X, y, sample_weight, X_valid)

    def checkpoint(self) -> np.ndarray:
        self.snapshots_[self.step_] = deepcopy(self.weights_)
        return super().checkpoint()

    def rewind(self, step: int) -> None:
        self.weights_, self.snapshots_ = self.snapshots_[step], {}
