"""Logistic regression: all candidates start from the current subset's fit, and take Newton steps together.

They also reuse its Hessian. A candidate gets a new one only when its steps stop converging quickly.
"""

import numpy as np
from scipy.linalg import helmert

from automl_bench.selection.fast.fold import Fold

MAX_WEIGHTS = 500  # beyond this, a Hessian costs more than a refit
BATCH = 16
BATCH_CELLS = 1_000_000
MAX_STEPS = 200
TOLERANCE = 1e-15  # a fit has converged when another step would lower the loss per row by less than this
STALE = 0.1  # a Hessian is recomputed if a step leaves more than this share of the predicted decrease in loss


class Logistic:
    """Weights are indexed by contrast between classes, then feature, with the intercept last."""

    def __init__(self, fold: Fold, alpha: float) -> None:
        centre, spread = fold.train.mean(axis=0, dtype=float), fold.train.std(axis=0, dtype=float)
        spread = np.hypot(spread, 1e-3 * alpha**0.5)  # never zero where there is a penalty
        standardised = ((rows - centre) / spread for rows in (fold.train, fold.valid))
        self._train, self._valid = (np.vstack([rows.T, np.ones(len(rows))]) for rows in standardised)
        self._penalty = np.r_[alpha / spread**2, 0]
        # scikit-learn penalises one weight for two classes, else one for each; these contrasts do the same.
        self._contrasts = np.array([[-0.5, 0.5]]) if fold.classes == 2 else helmert(fold.classes)
        self._weight = fold.weight_or_ones
        self._targets = self._contrasts[:, fold.y]
        self._last = np.zeros((len(self._contrasts), len(self._train)))

    def __call__(self, current: np.ndarray, masks: np.ndarray) -> np.ndarray | None:
        if masks.sum(axis=1).max() * len(self._contrasts) > MAX_WEIGHTS:
            return None
        return self._softmax(self.fit(current, masks)[0] @ self._valid)[0].transpose(0, 2, 1)

    def fit(self, current: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate's weights, and its penalised negative log-likelihood."""
        (self._last,), _ = self._descend(self._last, current[None])
        size = min(max(BATCH_CELLS // self._targets.size, 1), BATCH)
        batches = np.split(masks, range(size, len(masks), size))
        weights, losses = zip(*(self._descend(self._last, batch) for batch in batches), strict=True)
        return np.concatenate(weights), np.concatenate(losses)

    def _descend(self, start: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        masks = np.column_stack([masks, np.ones(len(masks), bool)])
        used = masks.any(axis=0)
        X, penalty, free = self._train[used], self._penalty[used], np.tile(masks[:, used], len(start))
        origin = start[:, used].ravel()
        inverses, weights = _inverted(self._hessian(origin, X, penalty), free), origin * free
        loss, gradient = self._evaluate(weights, X, penalty)
        left, length, active = np.full(len(masks), np.inf), np.ones(len(masks)), np.arange(len(masks))
        for _ in range(MAX_STEPS):
            steps = (inverses[active] @ gradient[active, :, None])[..., 0]
            saving = (steps * gradient[active]).sum(axis=1)
            for at in ((saving > STALE * left[active]) & (length[active] > 0.2)).nonzero()[0]:
                candidate = active[at]
                hessian = self._hessian(weights[candidate], X, penalty)
                inverses[candidate] = _inverted(hessian, free[candidate, None])[0]
                steps[at] = inverses[candidate] @ gradient[candidate]
                saving[at] = steps[at] @ gradient[candidate]
            left[active], going = saving, saving * length[active] > TOLERANCE * len(self._weight)
            weights[active[~going]] -= steps[~going] * (length[active[~going], None] == 1)
            if not going.any():
                break
            active = active[going]
            tried = weights[active] - steps[going] * length[active, None]
            new_loss, new_gradient = self._evaluate(tried, X, penalty)
            better = new_loss <= loss[active] * (1 + 1e-13)
            length[active] = np.where(better, 1, length[active] / 4)
            kept = active[better]
            weights[kept], loss[kept], gradient[kept] = tried[better], new_loss[better], new_gradient[better]
        all_weights = np.zeros((len(masks), *start.shape))
        all_weights[..., used] = weights.reshape(len(masks), len(start), -1)
        return all_weights, loss

    def _evaluate(
        self, weights: np.ndarray, X: np.ndarray, penalty: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate's loss and gradient."""
        flat = weights.reshape(-1, len(X))
        scores = (flat @ X).reshape(len(weights), len(self._contrasts), -1)
        means, normalizer = self._moments(scores)
        normalizer -= (scores * self._targets).sum(axis=1)
        means -= self._targets
        means *= self._weight
        loss = normalizer @ self._weight + (flat**2 * penalty).reshape(weights.shape).sum(axis=1) / 2
        return loss, (means.reshape(len(flat), -1) @ X.T + flat * penalty).reshape(weights.shape)

    def _hessian(self, weights: np.ndarray, X: np.ndarray, penalty: np.ndarray) -> np.ndarray:
        contrasts, count = self._contrasts, len(self._contrasts)
        probabilities = self._softmax(weights.reshape(1, count, -1) @ X)[0][0]
        means, hessian = contrasts @ probabilities, np.empty((count, len(X), count, len(X)))
        for a, b in zip(*np.triu_indices(count), strict=True):
            curvature = ((contrasts[a] * contrasts[b]) @ probabilities - means[a] * means[b]) * self._weight
            if a == b:  # a matrix times its own transpose is half the work
                rooted = X * np.sqrt(np.abs(curvature))
                hessian[a, :, a] = rooted @ rooted.T
            else:
                hessian[a, :, b] = hessian[b, :, a] = X * curvature @ X.T
        # A trace of damping keeps it invertible when the classes can be separated.
        return hessian.reshape(len(weights), -1) + np.diag(np.tile(penalty + 1e-12 * X.shape[1], count))

    def _moments(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The contrasts' expected values, and the log of the softmax's denominator."""
        if len(self._contrasts) > 1:
            probabilities, normalizer = self._softmax(scores)
            return self._contrasts @ probabilities, normalizer
        size = np.abs(scores)  # with two classes, one exponential is enough
        total = np.exp(-size) + 1
        return np.copysign(1 / total - 0.5, scores), (np.log(total) + size / 2)[:, 0]

    def _softmax(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logits = self._contrasts.T @ scores
        top = logits.max(axis=1, keepdims=True)
        powers = np.exp(logits - top)
        total = powers.sum(axis=1, keepdims=True)
        return powers / total, (np.log(total) + top)[:, 0]


def _inverted(hessian: np.ndarray, free: np.ndarray) -> np.ndarray:
    """For each row of `free`, the inverse of that part of `hessian`, with zeros around it."""
    inside = free[:, :, None] & free[:, None]
    return np.linalg.inv(np.where(inside, hessian, np.eye(len(hessian)))) * inside
