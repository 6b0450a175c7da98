"""Nearest neighbours: one distance matrix for a step, updated by one column for each candidate.

Those distances are approximate, so they pick the neighbours only if the next row is clearly farther. Otherwise exact
distances are computed. Of rows that are equally near, the last in the training data are picked.
"""

import numpy as np
from scipy.spatial.distance import cdist

from automl_bench.selection.fast.fold import Fold
from automl_bench.selection.sequential import TIE

BLOCK_CELLS = 500_000  # distances held at once
SINGLE_PRECISION_RANGE = 2000  # the farthest row's squared distance, over a typical feature's variance
MAX_SCANS = 24


class Neighbours:
    def __init__(self, fold: Fold, count: int, by_distance: bool) -> None:
        self._fold, self._count, self._by_distance = fold, count, by_distance
        centre = fold.train.mean(axis=0, dtype=float)
        scale = np.abs(fold.train - centre).max() or 1
        self._train = np.ascontiguousarray(((fold.train - centre) / scale).T)
        self._valid = (fold.valid - centre) / scale
        self._variances = self._train.var(axis=1)

    def __call__(self, current: np.ndarray, masks: np.ndarray) -> np.ndarray:
        nearest = self._search(current, masks)
        weights = np.ones(nearest.shape)
        if self._by_distance:
            weights = np.array([self._closeness(*pair) for pair in zip(masks, nearest, strict=True)])
        weights /= weights.sum(axis=2, keepdims=True)
        targets, classes = self._fold.y[nearest], self._fold.classes
        if not classes:
            return (weights * targets).sum(axis=2)
        voters = np.arange(nearest.size // self._count).reshape(*nearest.shape[:2], 1)
        votes = np.bincount((voters * classes + targets).ravel(), weights.ravel(), voters.size * classes)
        return votes.reshape(*nearest.shape[:2], classes)

    def _search(self, current: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """The training rows nearest to each validation row (axis 1) for each candidate (axis 0)."""
        used, (rows, width) = current | masks.any(axis=0), (len(self._valid), self._train.shape[1])
        farthest = np.square(self._train[used]).sum(axis=0).max()
        typical = np.sort(self._variances[used])[used.sum() // 2]
        single = current.sum() > 3 and farthest < SINGLE_PRECISION_RANGE * typical
        dtype = np.dtype(np.float32 if single else np.float64)
        rounding = 2 * (current.sum() + 8) * np.spacing(dtype.type(1)) + 2 * TIE
        error = rounding * (np.square(self._valid[:, used]).sum(axis=1) + farthest)

        (left,), (right,) = self._factors(current[None], np.ones(1), dtype)
        lefts, rights = self._factors(masks ^ current, np.sign(masks.sum(axis=1) - current.sum()), dtype)
        height = min(rows, max(1, BLOCK_CELLS // width))
        depth = min(len(masks), max(1, BLOCK_CELLS // (height * width)))  # on a small table, many at once
        space = np.empty(depth * height * width, dtype)
        nearest = np.empty((len(masks), rows, self._count), np.intp)
        for top in range(0, rows, height):
            block = slice(top, top + height)
            before = left[block] @ right
            for first in range(0, len(masks), depth):
                some = slice(first, first + depth)
                rough = space[: len(masks[some]) * before.size].reshape(-1, *before.shape)
                np.matmul(lefts[some, block], rights[some], out=rough)
                rough += before
                nearest[some, block] = self._pick(rough, error[block], masks[some], self._fold.valid[block])
        return nearest

    def _factors(
        self, masks: np.ndarray, signs: np.ndarray, dtype: np.dtype
    ) -> tuple[np.ndarray, np.ndarray]:
        """Two matrices for each mask. Their product is the squared distances in its features, times its sign.

        The product omits a constant for each validation row, which does not change the order of its neighbours.
        """
        features = np.argsort(~masks, axis=1, kind="stable")[:, : masks.sum(axis=1).max()]
        train = self._train[features] * np.take_along_axis(masks, features, 1)[..., None]  # zeros as padding
        left = np.ones((len(masks), len(self._valid), features.shape[1] + 1), dtype)
        left[..., :-1] = -2 * self._valid[:, features].transpose(1, 0, 2)
        left *= signs[:, None, None]
        return left, np.concatenate([train, np.square(train).sum(axis=1, keepdims=True)], axis=1, dtype=dtype)

    def _pick(self, rough: np.ndarray, error: np.ndarray, masks: np.ndarray, valid: np.ndarray) -> np.ndarray:
        positions, values = _take_smallest(rough, self._count + 1)
        nearest, radius = positions[..., :-1], values[..., -2] + error
        unsure = values[..., -1] <= radius
        for candidate in unsure.any(axis=1).nonzero()[0]:
            rows, features = unsure[candidate].nonzero()[0], masks[candidate]
            near = (rough[candidate, rows] <= radius[candidate, rows, None]).any(axis=0)
            near[positions[candidate, rows]] = True
            tied = near.nonzero()[0][::-1]
            exact = cdist(valid[rows][:, features], self._fold.train[tied][:, features], "sqeuclidean")
            nearest[candidate, rows] = tied[_first_nearest(exact, self._count)]
        return nearest

    def _closeness(self, features: np.ndarray, nearest: np.ndarray) -> np.ndarray:
        """One over the distance; as in scikit-learn, exact matches take all the weight."""
        offsets = self._fold.train[:, features][nearest] - self._fold.valid[:, None, features]
        distances = np.sqrt(np.einsum("ijk,ijk->ij", offsets, offsets, dtype=float))
        matches = distances == 0
        return np.where(matches.any(axis=1, keepdims=True), matches, 1 / (distances + matches))


def _take_smallest(distances: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions and values of the smallest along the last axis, in order. It may overwrite those."""
    if count > MAX_SCANS:
        positions = distances.argpartition(count - 1)[..., :count]
        positions = np.take_along_axis(positions, np.take_along_axis(distances, positions, -1).argsort(), -1)
        return positions, np.take_along_axis(distances, positions, -1)
    # A scan for the minimum is vectorised, and many times faster than a partition.
    flat, shape = distances.reshape(-1), (*distances.shape[:-1], count)
    starts = np.arange(0, flat.size, distances.shape[-1]).reshape(shape[:-1])
    positions, values = np.empty(shape, np.intp), np.empty(shape, distances.dtype)
    for rank in range(count):
        positions[..., rank] = found = distances.argmin(axis=-1)
        found += starts
        values[..., rank], flat[found] = flat[found], np.inf
    return positions, values


def _first_nearest(distances: np.ndarray, count: int) -> np.ndarray:
    limit = np.partition(distances, count - 1)[:, count - 1, None]
    nearer = distances < limit * (1 - TIE)
    tied = ~nearer & (distances <= limit * (1 + TIE))
    places_left = count - nearer.sum(axis=1, keepdims=True)
    taken = nearer | (tied & (tied.cumsum(axis=1, dtype=np.int32) <= places_left))
    return taken.nonzero()[1].reshape(-1, count)
