"""Least squares and ridge: one factorisation for a step, and a rank-one update of it for each candidate.

The factorisation is made afresh at every step, so rounding never builds up.
"""

import numpy as np
from scipy.linalg.lapack import dposv

from automl_bench.selection.fast.fold import Fold

MAX_INFLATION = 1e6  # of a weight's variance by collinearity; more would cost the answer its accuracy
MAX_CONDITION = 1e10  # without a penalty, scikit-learn ignores directions that are much flatter than this
KEPT_GRAM_FEATURES = 1000


class LeastSquares:
    def __init__(self, fold: Fold, alpha: float, intercept: bool) -> None:
        weight, self._classifies, self._alpha = fold.weight_or_ones, bool(fold.classes), alpha
        y = fold.y[:, None]
        targets = np.where(y == np.arange(fold.classes), 1.0, -1.0) if fold.classes else y
        share = weight / weight.sum() * intercept
        centre, self._offset = share @ fold.train, share @ targets
        self._train, self._valid = fold.train - centre, np.ascontiguousarray((fold.valid - centre).T)
        targets = targets - self._offset
        if fold.weight is not None:
            self._train, targets = (rows * np.sqrt(weight)[:, None] for rows in (self._train, targets))
        self._moments = self._train.T @ targets
        self._gram = self._train.T @ self._train if len(centre) <= KEPT_GRAM_FEATURES else None

    def __call__(self, current: np.ndarray, masks: np.ndarray) -> np.ndarray | None:
        changed = masks ^ current
        # The current features come first, then those that candidates add.
        used = np.concatenate([current.nonzero()[0], (changed.any(axis=0) & ~current).nonzero()[0]])
        size, changed, gram = int(np.count_nonzero(current)), changed[:, used], self._gram_of(used)
        moments, single = self._moments[used], changed.sum(axis=1) == 1
        weights = np.zeros((len(masks), *moments.shape))
        if size and single.any():
            updated = self._updated(gram, moments, size, changed[single].argmax(axis=1))
            if updated is None:
                return None
            weights[single] = updated
        for candidate in (~single if size else np.ones_like(single)).nonzero()[0]:
            features = masks[candidate, used].nonzero()[0]
            if (inverse := self._inverse(gram[features][:, features])) is None:
                return None
            weights[candidate, features] = inverse @ moments[features]
        stacked = weights.transpose(0, 2, 1).reshape(-1, len(used)) @ self._valid[used]
        outputs = stacked.reshape(len(masks), len(self._offset), -1)
        outputs += self._offset[:, None]
        return outputs.transpose(0, 2, 1) if self._classifies else outputs[:, 0]

    def _updated(self, gram: np.ndarray, moments: np.ndarray, size: int, at: np.ndarray) -> np.ndarray | None:
        """The weights after dropping, or else adding, each one of the features `at`."""
        if (inverse := self._inverse(gram[:size, :size])) is None:
            return None
        fitted, each = inverse @ moments[:size], np.arange(len(at))
        weights = np.zeros((len(at), *moments.shape))
        if (at < size).all():
            weights[:, :size] = fitted - inverse[at, :, None] * (fitted[at] / inverse[at, at, None])[:, None]
            weights[each, at] = 0
            return weights
        cross, total = gram[at, :size], gram[at, at]
        explained = cross @ inverse
        residual = total - (explained * cross).sum(axis=1)
        if not self._is_well_conditioned(total, residual, gram):
            return None
        weights[each, at] = added = (moments[at] - cross @ fitted) / residual[:, None]
        weights[:, :size] = fitted - explained[:, :, None] * added[:, None]
        return weights

    def _inverse(self, gram: np.ndarray) -> np.ndarray | None:
        _, inverse, singular = dposv(gram, np.eye(len(gram)))
        accurate = not singular and self._is_well_conditioned(gram.diagonal(), 1 / inverse.diagonal(), gram)
        return inverse if accurate else None

    def _is_well_conditioned(self, total: np.ndarray, residual: np.ndarray, gram: np.ndarray) -> bool:
        """`total` is each feature's sum of squares, and `residual` the part that the others do not explain."""
        flat = not self._alpha and residual.min() * MAX_CONDITION < gram.trace()
        return bool((residual * MAX_INFLATION > total).all()) and not flat

    def _gram_of(self, used: np.ndarray) -> np.ndarray:
        if self._gram is None:
            gram = self._train[:, used].T @ self._train[:, used]
        else:
            gram = self._gram.take(used, 0).take(used, 1)
        gram.flat[:: len(used) + 1] += self._alpha
        return gram
