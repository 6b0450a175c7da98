"""Support vector machines and kernel ridge regression, which predict by fast matrix products."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg
from scipy.special import softmax
from sklearn.svm import SVC, SVR

from automl_bench_plugins.estimators.supervised import Stepwise

BLOCK_CELLS = 250_000  # a block of the kernel matrix that stays in the processor's cache
PAIRWISE_SHARPNESS = 3  # multiplies the one-vs-one margins before their soft minimum
SCORE_SHARPNESS = 6  # multiplies the fitted class indicators before the softmax


def squared_distances(X: np.ndarray, centres: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the squared distances to every centre, for one block of rows at a time."""
    lengths, ones = (X * X).sum(axis=1), np.ones(len(X), X.dtype)
    left = np.column_stack([X, lengths, ones])
    right = np.vstack([-2 * centres.T, np.ones(len(centres), X.dtype), (centres * centres).sum(axis=1)])
    rows = max(16, BLOCK_CELLS // len(centres))
    for start in range(0, len(X), rows):
        block = left[start : start + rows] @ right
        yield np.abs(block, out=block)  # rounding can leave it just below zero


def _gaussian_blocks(svm: Any, X: np.ndarray) -> Iterator[np.ndarray]:
    # Large jobs use float32, whose exponential is several times quicker.
    dtype = np.float32 if len(X) * len(svm.support_) > 1e6 else np.float64
    root = np.sqrt(svm._gamma)
    for block in squared_distances((X * root).astype(dtype), (svm.support_vectors_ * root).astype(dtype)):
        yield np.exp(np.negative(block.clip(max=60, out=block), out=block), out=block)


class SupportVectorRegressor(SVR):
    def predict(self, X: np.ndarray) -> np.ndarray:
        if self.kernel != "rbf" or not len(self.support_):
            return super().predict(X)
        blocks = [block @ self.dual_coef_[0].astype(block.dtype) for block in _gaussian_blocks(self, X)]
        return np.concatenate(blocks) + self.intercept_


class SupportVectorClassifier(SVC):
    """With many classes, a class's score is a soft minimum of its margins against the others."""

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        if self.kernel != "rbf":
            return super().decision_function(X)
        return np.concatenate([self._scores(block) for block in _gaussian_blocks(self, X)])

    def _scores(self, kernel: np.ndarray) -> np.ndarray:
        count, dual = len(self.classes_), self.dual_coef_.astype(kernel.dtype)
        if count == 2:
            return kernel @ dual[0] + self.intercept_
        # libsvm keeps, for each class's support vectors, one coefficient against each other class.
        ends = np.cumsum([0, *self.n_support_])
        by_class = np.stack([kernel[:, a:b] @ dual[:, a:b].T for a, b in itertools.pairwise(ends)], axis=1)
        first, second = np.triu_indices(count, 1)
        margins = by_class[:, first, second - 1] + by_class[:, second, first] + self.intercept_
        margins = PAIRWISE_SHARPNESS * margins
        against = np.zeros((len(kernel), count, count), kernel.dtype)
        against[:, first, second], against[:, second, first] = -margins, margins
        return -np.log(np.exp(against.clip(max=60)).sum(axis=2))


@dataclass(eq=False, repr=False)
class AdaptiveKernelRidge(Stepwise):
    """Ridge regression with a Laplace kernel whose metric is learnt from the last fit's gradients.

    This is the recursive feature machine of Radhakrishnan et al. (2024). Classes are fitted as indicators.
    """

    steps_parameter = "n_steps"

    regression: bool = False
    alpha: float = 0.01
    bandwidth: float = 2.0
    exponent: float = 1.4
    diagonal: bool = True
    n_steps: int = 2

    def _train(self, X: np.ndarray, y: np.ndarray, weight: np.ndarray | None, steps: int | None) -> Iterator:
        self.origin_ = X.mean(axis=0)
        self.centres_ = (X - self.origin_).astype(np.float32)
        targets = y[:, None] if self.regression else np.eye(len(self.classes_))[y]
        targets = targets[:, 1:] if targets.shape[1] == 2 else targets
        self.mean_ = np.average(targets, axis=0, weights=weight)
        centred = (targets - self.mean_).astype(np.float32)
        ridge = self.alpha / (1 if weight is None else weight)
        self.fits_: list[tuple[np.ndarray, np.ndarray]] = []
        scaling = np.ones(X.shape[1], np.float32)
        while True:
            points = _transformed(self.centres_, scaling)
            unit = np.float32(self.bandwidth * np.sqrt(2 * points.var(axis=0).sum()) or 1)
            points, scaling = points / unit, scaling / unit
            distances = np.concatenate(list(squared_distances(points, points)))
            np.fill_diagonal(distances, 0)
            kernel = self._kernel(distances.copy())
            dual = _solve(kernel, ridge, centred)
            self.fits_.append((scaling, dual))
            yield None
            scaling = self._gradient_metric(points, distances, scaling, dual)

    def _kernel(self, squared: np.ndarray) -> np.ndarray:
        if self.exponent == 1:
            np.sqrt(squared, out=squared)
        else:
            np.power(squared, self.exponent / 2, out=squared)
        return np.exp(np.negative(squared, out=squared), out=squared)

    def _gradient_metric(
        self, points: np.ndarray, squared: np.ndarray, scaling: np.ndarray, dual: np.ndarray
    ) -> np.ndarray:
        """The square root of the mean outer product of the fit's gradients, at some of the training rows."""
        sample = slice(None, None, 1 + len(points) * dual.shape[1] // 4000)
        squared, sampled = squared[sample], points[sample]
        powers = np.maximum(squared, 1e-6) ** (self.exponent / 2 - 1)
        slopes = self._kernel(squared.copy()) * powers * (squared > 1e-6)
        parts = [slopes @ (points * coef[:, None]) - (slopes @ coef)[:, None] * sampled for coef in dual.T]
        gradients = _transformed(np.concatenate(parts), scaling).astype(float)
        if not gradients.any():
            return scaling
        if self.diagonal or points.shape[1] > len(gradients) / 2:
            root = np.sqrt(np.square(gradients).sum(axis=0))
        else:
            values, vectors = linalg.eigh(gradients.T @ gradients)
            root = (vectors * np.sqrt(values.clip(0))) @ vectors.T
        return (root / np.abs(root).max()).astype(np.float32)

    def _output(self, X: np.ndarray) -> np.ndarray:
        scaling, dual = self.fits_[self.step_ - 1]
        points = _transformed((X - self.origin_).astype(np.float32), scaling)
        blocks = squared_distances(points, _transformed(self.centres_, scaling))
        fitted = np.concatenate([self._kernel(block) @ dual for block in blocks]) + self.mean_
        if self.regression:
            return fitted[:, 0]
        scores = np.hstack([1 - fitted, fitted]) if fitted.shape[1] == 1 else fitted
        return softmax(SCORE_SHARPNESS * scores, axis=1)


def _transformed(X: np.ndarray, scaling: np.ndarray) -> np.ndarray:
    """Map rows so that Euclidean distance follows the learnt metric. A diagonal `scaling` is a vector."""
    return X * scaling if scaling.ndim == 1 else X @ scaling


def _solve(kernel: np.ndarray, ridge: Any, targets: np.ndarray) -> np.ndarray:
    """Solve for the dual coefficients, raising the ridge while float32 rounding makes Cholesky fail."""
    while True:
        kernel[np.diag_indices(len(kernel))] += ridge
        try:
            factor = linalg.cho_factor(kernel.T, lower=True, check_finite=False)
        except linalg.LinAlgError:
            ridge = 10 * ridge + 1e-4
        else:
            return linalg.cho_solve(factor, targets, check_finite=False)
