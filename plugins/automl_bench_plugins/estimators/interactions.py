"""Features of two columns at once, which a tree would need many splits to approximate."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import ExtraTreesRegressor

STRONG_NUMBERS = 8
STRONG_CATEGORIES = 3
MAX_PAIRED_LEVELS = 200
SAMPLE_ROWS = 3000
MAX_CLASSES = 8
TREES = 20
ARITHMETIC = {"sum": np.add, "difference": np.subtract, "product": np.multiply, "ratio": np.divide}

Pair = tuple[str, int, int]  # how to combine two features, and their positions


@dataclass(eq=False, repr=False)
class Interactions(TransformerMixin, BaseEstimator):
    """Among the columns that a small forest uses most: arithmetic on two numbers, a number less its category's mean,
    and pairs of categories. A second forest keeps the `count` that it uses most.
    """

    categories: Sequence[int] = ()
    classes: bool = False
    count: int = 24
    random_state: int | None = None

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        rows = np.random.default_rng(self.random_state).permutation(len(X))[:SAMPLE_ROWS]
        ranked = self._ranked(X[rows], y[rows])
        numbers = [at for at in ranked if at not in self.categories][:STRONG_NUMBERS]
        categories = [at for at in ranked if at in self.categories][:STRONG_CATEGORIES]
        self.levels_ = {at: int(np.nan_to_num(X[:, at]).max()) + 1 for at in categories}
        self.means_ = {(at, by): self._means(X, at, by) for at, by in product(numbers, categories)}
        pairs = [(how, *two) for two in combinations(numbers, 2) for how in ARITHMETIC]
        pairs += [("deviation", *two) for two in self.means_]
        pairs += [("crossed", a, b) for a, b in combinations(categories, 2) if self._can_cross(a, b)]
        candidates = np.column_stack([X[rows][:, ranked[:STRONG_NUMBERS]], self._combined(X[rows], pairs)])
        first = candidates.shape[1] - len(pairs)
        by_use = [pairs[at - first] for at in self._ranked(candidates, y[rows]) if at >= first]
        self.pairs_ = by_use[: self.count]
        self.kinds_ = ["category" if how == "crossed" else "number" for how, _, _ in self.pairs_]
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return self._combined(X, self.pairs_)

    def _can_cross(self, a: int, b: int) -> bool:
        return self.levels_[a] * self.levels_[b] <= MAX_PAIRED_LEVELS

    def _ranked(self, X: np.ndarray, y: np.ndarray) -> list[int]:
        """The columns, with the one that a forest uses most first. It gets ranks, so that outliers do not matter."""
        if self.classes:
            y = y[:, None] == np.argsort(-np.bincount(y), kind="stable")[:MAX_CLASSES]
        ranks = np.column_stack([np.searchsorted(np.sort(column), column) for column in X.T])
        forest = ExtraTreesRegressor(
            TREES, min_samples_leaf=5, max_features=0.3, random_state=self.random_state
        )
        return np.argsort(-forest.fit(ranks, y).feature_importances_, kind="stable").tolist()

    def _means(self, X: np.ndarray, number: int, category: int) -> np.ndarray:
        """The number's mean in each level of the category; the last is for missing and unseen levels."""
        codes, known, size = self._codes(X, category), ~np.isnan(X[:, number]), self.levels_[category] + 1
        overall = X[known, number].mean() if known.any() else 0
        sums = np.bincount(codes[known], X[known, number], size)
        return (sums + overall) / (np.bincount(codes[known], minlength=size) + 1)

    def _codes(self, X: np.ndarray, category: int) -> np.ndarray:
        return np.fmin(X[:, category], self.levels_[category]).astype(int)

    @np.errstate(all="ignore")
    def _combined(self, X: np.ndarray, pairs: Sequence[Pair]) -> np.ndarray:
        combined = np.empty((len(X), len(pairs)), X.dtype, order="F")
        for column, (how, a, b) in zip(combined.T, pairs, strict=True):
            if how == "deviation":
                column[:] = X[:, a] - self.means_[a, b][self._codes(X, b)]
            elif how == "crossed":
                column[:] = X[:, a] * self.levels_[b] + X[:, b]
            else:
                values = ARITHMETIC[how](X[:, a], X[:, b])
                column[:] = np.where(np.isinf(values) | ((how == "ratio") & (X[:, b] == 0)), 0, values)
        return combined
