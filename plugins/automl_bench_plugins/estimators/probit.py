"""Probit regression, which scikit-learn lacks."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import erfcx, log_ndtr, softmax

from automl_bench_plugins.estimators.supervised import Supervised

NEWTON_STEPS = 50
TOLERANCE = 1e-7


@dataclass(eq=False, repr=False)
class Probit(Supervised):
    """Maximises the log likelihood minus `alpha / 2` times the squared weights; one-vs-rest with several classes.

    The default penalty is just enough to keep the weights finite with separable classes or redundant columns.
    """

    alpha: float = 1e-3
    class_weight: Any = None

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        y, weight = self._targets_and_weights(y, sample_weight)
        weight = np.ones(len(y)) if weight is None else weight
        # With more features than rows the weights lie in the rows' span, so the fit is made there.
        basis = np.linalg.qr(X.T).Q if X.shape[1] > len(X) else None
        design = np.column_stack([np.ones(len(y)), X if basis is None else X @ basis])
        labels = [1] if len(self.classes_) == 2 else range(len(self.classes_))
        fits = np.array([self._solve(design, np.where(y == label, 1, -1), weight) for label in labels])
        self.intercept_, self.coef_ = fits[:, 0], fits[:, 1:] if basis is None else fits[:, 1:] @ basis.T
        return self

    def _solve(self, design: np.ndarray, sign: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Newton's method, halving a step that does not lower the loss."""
        penalty = np.r_[0, np.full(design.shape[1] - 1, self.alpha)]

        def loss(coefficients: np.ndarray) -> float:
            return penalty @ coefficients**2 / 2 - weight @ log_ndtr(sign * (design @ coefficients))

        coefficients = np.zeros(design.shape[1])
        current = loss(coefficients)
        for _ in range(NEWTON_STEPS):
            margin = sign * (design @ coefficients)
            hazard = np.sqrt(2 / np.pi) / erfcx(-margin / np.sqrt(2))  # pdf / cdf, without underflow
            gradient = penalty * coefficients - design.T @ (weight * sign * hazard)
            weighted = design * np.sqrt(np.maximum(weight * hazard * (hazard + margin), 0))[:, None]
            hessian = weighted.T @ weighted
            step = np.linalg.solve(hessian + np.diag(penalty + 1e-10 * hessian.diagonal() + 1e-10), gradient)
            while (new_loss := loss(coefficients - step)) > current:
                step /= 2
            coefficients, gain, current = coefficients - step, current - new_loss, new_loss
            if gain < TOLERANCE * (1 + current):
                break
        return coefficients

    def _output(self, X: np.ndarray) -> np.ndarray:
        scores = X @ self.coef_.T + self.intercept_
        return softmax(log_ndtr(np.hstack([-scores, scores]) if len(self.classes_) == 2 else scores), axis=1)
