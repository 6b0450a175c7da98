"""AIC and BIC of linear and logistic regression, as statsmodels defines them."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import qr
from scipy.linalg.lapack import dgeqp3, dormqr

from automl_bench.selection.design import Design
from automl_bench.selection.fast import Fold, feature_masks
from automl_bench.selection.fast.logistic import Logistic
from automl_bench.selection.sequential import Subset

NEGLIGIBLE = 1e-9  # in standard deviations; a feature or a residual this small is rounding error
BATCH = 64


class CriterionScorer:
    """Scores a subset by minus its criterion on all rows. Collinear features count once."""

    def __init__(self, design: Design, criterion: str) -> None:
        self._design, self._rows = design, len(design.values)
        self._penalty = 2 if criterion == "aic" else math.log(self._rows)
        y, weight = design.targets.y, design.weight
        both = np.column_stack([design.values, y])
        both = (both - weight @ both / self._rows) * np.sqrt(weight)[:, None]
        # R of the QR factorisation has the same sums of squares and products as the full data, in fewer rows.
        self._triangle = qr(both, mode="raw", check_finite=False)[1]
        if design.classes:
            present, codes = np.unique(y, return_inverse=True)
            self._outputs = len(present) - 1
            self._logistic = Logistic(Fold(design.values, codes, design.values[:0], len(present), weight), 0)
        self.nbytes = 2 * design.values.nbytes

    def scores(self, subset: Subset, moves: Sequence[int]) -> Iterator[Sequence[float]]:
        for start in range(0, len(moves), BATCH):
            current, masks = feature_masks(subset, moves[start : start + BATCH], self._design.sources)
            masks, squares = map(np.array, zip(*map(self._regress, masks), strict=True))
            parameters = masks.sum(axis=1) + 1
            if not self._design.classes:
                floor = np.square(self._triangle[:, -1] * NEGLIGIBLE).sum() + 1e-300
                deviance = self._rows * (np.log(2 * math.pi * np.maximum(squares, floor) / self._rows) + 1)
                criteria = deviance + self._penalty * parameters
            elif self._outputs:
                deviance = 2 * self._logistic.fit(self._regress(current)[0], masks)[1]
                criteria = deviance + self._penalty * parameters * self._outputs
            else:
                criteria = self._penalty * parameters
            yield np.where(parameters < self._rows, -criteria, -math.inf).tolist()

    def _regress(self, mask: np.ndarray) -> tuple[np.ndarray, float]:
        """Features of `mask` that are independent and span the rest, and the residual sum of squares."""
        features, independent = mask.nonzero()[0], np.zeros_like(mask)
        target = self._triangle[:, -1:]
        if not len(features):
            return independent, float(np.square(target).sum())
        packed, order, scales, *_ = dgeqp3(self._triangle[:, features])
        rank = np.count_nonzero(np.abs(packed.diagonal()) > NEGLIGIBLE * math.sqrt(self._rows))
        independent[features[order[:rank] - 1]] = True
        rotated = dormqr("L", "T", packed[:, : len(scales)], scales, target, 1)[0]
        return independent, float(np.square(rotated[rank:]).sum())
