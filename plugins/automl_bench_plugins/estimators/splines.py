"""An additive model: a penalised linear fit on linear splines of the numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from sklearn.linear_model import Ridge

from automl_bench_plugins.estimators.logistic import NEWTON_COEFFICIENTS, Logistic
from automl_bench_plugins.estimators.supervised import Supervised

MAX_RAMPS = 600
KNOT_ROWS = 20_000


@dataclass(eq=False, repr=False)
class SplineLinear(Supervised):
    """Ridge or logistic regression on the features and, for each of `numbers`, up to `pieces` ramps.

    A ramp rises from 0 to 1 between two knots. The penalty thus falls on how far each piece departs from the
    feature's straight line, as in a P-spline (Eilers and Marx 1996).
    """

    regression: bool = False
    numbers: Sequence[int] = ()
    pieces: int = 8
    alpha: float = 3.0
    class_weight: Any = None

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        y = self._encode(y)
        pieces = min(self.pieces, MAX_RAMPS // max(1, len(self.numbers)))
        sample = X[:: 1 + len(X) // KNOT_ROWS]
        knots = {column: _knots(sample[:, column], pieces) for column in self.numbers if pieces > 1}
        ramps = [(at, *ends) for at, cuts in knots.items() for ends in pairwise(cuts) if len(cuts) > 2]
        columns, self.starts_, self.ends_ = np.array(ramps, X.dtype).reshape(-1, 3).T
        self.columns_ = columns.astype(int)
        basis = self._basis(X)
        self.centre_ = basis.mean(axis=0)
        basis -= self.centre_
        if self.regression:
            self.linear_ = Ridge(self.alpha)
        else:
            newton = basis.shape[1] * (len(self.classes_) - 1) <= NEWTON_COEFFICIENTS
            solver = "newton-cholesky" if newton else "lbfgs"
            self.linear_ = Logistic(1 / self.alpha, class_weight=self.class_weight, solver=solver, tol=3e-4)
        self.linear_.fit(basis, y, sample_weight)
        return self

    def _basis(self, X: np.ndarray) -> np.ndarray:
        ramps = (X[:, self.columns_] - self.starts_) / (self.ends_ - self.starts_)
        return np.hstack([X, ramps.clip(0, 1, out=ramps)])

    def _output(self, X: np.ndarray) -> np.ndarray:
        basis = self._basis(X) - self.centre_
        return self.linear_.predict(basis) if self.regression else self.linear_.predict_proba(basis)


def _knots(values: np.ndarray, pieces: int) -> np.ndarray:
    """Quantiles in which n equal values count as sqrt(n), so that a mostly-zero column still gets knots."""
    distinct, counts = np.unique(values, return_counts=True)
    mass = np.cumsum(np.sqrt(counts))
    return distinct[np.unique(np.searchsorted(mass / mass[-1], np.linspace(0, 1, pieces + 1)))]
