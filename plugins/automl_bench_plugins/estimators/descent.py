"""Gradient descent on a linear model. scikit-learn's takes one row at a time; this takes any batch."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from automl_bench_plugins.estimators.supervised import Stepwise


@dataclass(eq=False, repr=False)
class GradientDescent(Stepwise):
    """Minimises half the mean squared error, or the log loss, plus `alpha / 2` times the squared weights.

    With `batch_size="full"` the learning rate is constant. With smaller batches it is divided by the square root
    of the epoch. It is capped at 2 over the curvature of the batch's loss, so training cannot diverge.
    """

    steps_parameter = "epochs"
    needs_snapshots = True

    regression: bool = False
    learning_rate: float = 0.05
    batch_size: int | str = 32
    alpha: float = 1e-4
    epochs: int = 50
    class_weight: Any = None
    random_state: int | None = None

    @property
    def coef_(self) -> np.ndarray:
        return self.weights_[1:, 0] if self.regression else self.weights_[1:].T

    @property
    def intercept_(self) -> Any:
        return self.weights_[0, 0] if self.regression else self.weights_[0]

    def _train(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray | None, steps: int | None) -> Iterator:
        weight = np.ones(len(y)) if weight is None else weight
        weight = weight[:, None] / weight.mean()
        X = np.column_stack([np.ones(len(y), X.dtype), X])
        targets = y[:, None] if self.regression else np.eye(len(self.classes_))[y]
        curvatures = np.einsum("ij,ij->i", X, X) * weight[:, 0] * (1 if self.regression else 0.5) + self.alpha
        penalty = np.r_[0, np.full(X.shape[1] - 1, self.alpha)][:, None]
        size = len(y) if self.batch_size == "full" else min(int(self.batch_size), len(y))
        rng = np.random.default_rng(self.random_state)
        self.weights_ = np.zeros((X.shape[1], targets.shape[1]))
        for epoch in count(1):
            if size == len(y):
                batches: Any = [slice(None)]
                rates = [min(self.learning_rate, 2 / curvatures.mean())]
            else:
                batches = rng.permutation(len(y))[len(y) % size :].reshape(-1, size)
                rates = np.minimum(self.learning_rate / epoch**0.5, 2 / curvatures[batches].mean(axis=1))
            for rows, rate in zip(batches, rates, strict=True):
                batch = X[rows]
                errors = (self._link(batch @ self.weights_) - targets[rows]) * weight[rows]
                self.weights_ -= rate * (batch.T @ errors / size + penalty * self.weights_)
            yield self._loss(self._link(X @ self.weights_), targets, weight)

    def _link(self, scores: np.ndarray) -> np.ndarray:
        if self.regression:
            return scores
        exponentials = np.exp(scores - scores.max(axis=1, keepdims=True))
        return exponentials / exponentials.sum(axis=1, keepdims=True)

    def _loss(self, fitted: np.ndarray, targets: np.ndarray, weight: np.ndarray) -> float:
        """Root mean squared error or log loss."""
        if self.regression:
            return float(np.sqrt(np.mean(weight * (fitted - targets) ** 2)))
        return float(-np.mean(weight[:, 0] * np.log((fitted * targets).sum(axis=1) + 1e-15)))

    def _output(self, X: np.ndarray) -> np.ndarray:
        fitted = self._link(X @ self.weights_[1:] + self.weights_[0])
        return fitted[:, 0] if self.regression else fitted
