"""A plugin's estimator behind one way to fit and one shape of output, with its mistakes named."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from automl_bench.contract import InputError
from automl_bench.evaluation.calibration import Calibrator, as_scores
from automl_bench.evaluation.feature_ranges import LARGEST_OFFSET
from automl_bench.evaluation.fit_spec import FitSpec
from automl_bench.evaluation.fold_cache import FoldData
from automl_bench.evaluation.pipeline import with_params
from automl_bench.evaluation.scoring import Targets

ORDINARY_TARGET_SPREAD = (1e-4, 1e8)  # a target outside this range is rescaled for every model
UNSEEN_CLASS_MARGIN = 5
FLOAT32_ABOVE_OUTPUTS = 20_000


@dataclass
class Learner:
    """Its output is a value, a probability, or if `gives_scores` a decision score; binary ones are 1-D."""

    estimator: Any
    classes: int
    seen: np.ndarray  # the classes in the training rows
    shift: float = 0.0
    scale: float = 1.0
    bounds: tuple[float | None, float | None] = (None, None)  # of a value
    target_steps: tuple[Any, ...] = ()  # as in `FoldData`

    @classmethod
    def build(cls, spec: FitSpec, data: FoldData) -> "Learner":
        context = replace(data.model_context, seed=spec.seed, seconds=spec.seconds)
        estimator, y = with_params(spec.build(context), spec.params), data.fit_targets.y
        if not hasattr(estimator, "fit"):
            raise InputError(f"build returned {type(estimator).__name__}, which has no fit method")
        if context.classes:
            seen = np.flatnonzero(np.bincount(y))
            _number_class_weights(estimator, context.labels, seen)
            return cls(estimator, context.classes, seen)
        mean, spread = float(y.mean()), float(y.std())
        if spec.scale_target or abs(mean) >= LARGEST_OFFSET * spread:
            return cls(estimator, 0, np.arange(0), mean, spread or 1.0, data.bounds, data.target_steps)
        ordinary = ORDINARY_TARGET_SPREAD[0] < spread < ORDINARY_TARGET_SPREAD[1]
        # It is not centred, because some losses need the true zero.
        return cls(
            estimator, 0, np.arange(0), 0.0, 1.0 if ordinary else spread, data.bounds, data.target_steps
        )

    @property
    def trivial(self) -> bool:
        """Its training rows hold one class, so there is nothing to fit."""
        return len(self.seen) == 1

    @property
    def gives_scores(self) -> bool:
        return bool(self.classes) and not hasattr(self.estimator, "predict_proba")

    def fit(self, X: np.ndarray, targets: Targets) -> None:
        from sklearn.utils.validation import has_fit_parameter

        y, weight = self._target(targets)
        if self.trivial:
            return
        if weight is None:
            self.estimator.fit(X, y)
        elif has_fit_parameter(self.estimator, "sample_weight"):
            self.estimator.fit(X, y, sample_weight=weight)
        else:  # repeat rows in proportion to their weight, keeping one of each class
            rows = np.searchsorted(np.cumsum(weight), (np.arange(len(y)) + 0.5) * weight.mean())
            if self.classes:
                absent = np.bincount(y[rows], minlength=len(self.seen)) == 0
                rows = np.r_[rows, np.unique(y, return_index=True)[1][absent]]
            self.estimator.fit(X[rows], y[rows])

    def fit_steps(self, X: np.ndarray, targets: Targets, X_valid: np.ndarray) -> Generator[float | None]:
        return self.estimator.fit_steps(X, *self._target(targets), X_valid)

    def checkpoint(self, X_valid: np.ndarray) -> np.ndarray:
        return self._standardized(self.estimator.checkpoint(), X_valid, "checkpoint")

    def output(self, X: np.ndarray) -> np.ndarray:
        if self.trivial:
            return self._standardized(np.ones((len(X), 1)), X, "predict_proba")
        methods = ("predict_proba", "decision_function") if self.classes else ("predict",)
        for method in methods:
            if hasattr(self.estimator, method):
                return self._standardized(getattr(self.estimator, method)(X), X, method)
        raise InputError(f"the estimator has no {' or '.join(methods)} method")

    def predict(self, X: np.ndarray, calibrator: Calibrator | None) -> np.ndarray:
        output = self.output(X)
        return calibrator(as_scores(output, self.gives_scores)) if calibrator else output

    def compact(self, output: np.ndarray) -> np.ndarray:
        """An output as it is stored."""
        return output.astype(np.float32) if self.classes and output.size > FLOAT32_ABOVE_OUTPUTS else output

    def _target(self, targets: Targets) -> tuple[np.ndarray, np.ndarray | None]:
        y = np.searchsorted(self.seen, targets.y) if self.classes else (targets.y - self.shift) / self.scale
        return y, None if targets.weight is None else targets.weight / (targets.weight.mean() or 1)

    def _standardized(self, output: Any, X: np.ndarray, method: str) -> np.ndarray:
        output, rows = np.asarray(output, dtype=float), len(X)
        if output.shape == (rows,) and method == "decision_function":
            output = np.column_stack([np.zeros(rows), output])
        elif output.shape == (rows, 1) and not self.classes:
            output = output[:, 0]
        expected = (rows, len(self.seen)) if self.classes else (rows,)
        if output.shape != expected:
            raise InputError(f"{method} returned the wrong shape: {output.shape}, not {expected}")
        if not np.isfinite(output).all():
            raise InputError(f"{method} returned NaN or infinite values")
        if not self.classes:
            output = output * self.scale + self.shift
            for step in self.target_steps:
                output = step.inverse_transform(X, output)
            return np.clip(output, *self.bounds)
        if not self.gives_scores:
            if output.min() < -1e-6 or np.abs(output.sum(axis=1) - 1).max() > 1e-2:
                raise InputError(f"{method} must return probabilities: none negative, each row summing to 1")
            output = output.clip(0, 1)
        if len(self.seen) < self.classes:
            filler = output.min(axis=1, keepdims=True) - UNSEEN_CLASS_MARGIN if self.gives_scores else 0
            output, given = np.full((rows, self.classes), filler, float), output
            output[:, self.seen] = given
        if self.classes > 2:
            return output
        return output[:, 1] - output[:, 0] if self.gives_scores else output[:, 1].copy()


def _number_class_weights(estimator: Any, labels: tuple[Any, ...], seen: np.ndarray) -> None:
    """An estimator sees class numbers, so weights that are keyed by the user's labels are keyed again."""
    params = estimator.get_params() if hasattr(estimator, "steps") else getattr(estimator, "__dict__", {})
    numbers = {key: at for at, label in enumerate(labels) for key in (label, str(label), str(label).lower())}
    for name, weights in list(params.items()):
        if name.endswith("class_weight") and isinstance(weights, dict) and weights.keys() <= numbers.keys():
            by_number = {numbers[key]: weight for key, weight in weights.items()}
            estimator.set_params(**{name: {at: by_number.get(number, 1) for at, number in enumerate(seen)}})
