"""Naive Bayes on a mixture of numbers and categories."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.naive_bayes import CategoricalNB, GaussianNB

from automl_bench_plugins.estimators.supervised import Supervised


@dataclass(eq=False, repr=False)
class MixedNaiveBayes(Supervised):
    """`CategoricalNB` on the `categories`, where a missing value is one more level; `GaussianNB` on the rest."""

    categories: Sequence[int] = ()
    alpha: float = 1.0
    var_smoothing: float = 1e-3

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        y = self._encode(y)
        # A class whose rows all have zero weight would have no mean.
        weight = None if sample_weight is None else np.maximum(sample_weight, 1e-12 * sample_weight.max())
        self.log_prior_ = np.log(np.bincount(y, weight))
        non_constant = np.flatnonzero(np.ptp(X, axis=0) > 0)
        self.numbers_ = np.setdiff1d(non_constant, self.categories).astype(int)
        self.levels_ = np.nan_to_num(X[:, list(self.categories)]).max(axis=0) + 1
        uniform = np.full(len(self.classes_), 1 / len(self.classes_))  # `_output` adds the real prior, once
        self.gaussian_ = self.categorical_ = None
        if len(self.numbers_):
            self.gaussian_ = GaussianNB(priors=uniform, var_smoothing=self.var_smoothing)
            self.gaussian_.fit(X[:, self.numbers_].astype(float), y, weight)
        if len(self.categories):
            sizes = self.levels_.astype(int) + 1
            self.categorical_ = CategoricalNB(alpha=self.alpha, fit_prior=False, min_categories=sizes)
            self.categorical_.fit(self._codes(X), y, weight)
        return self

    def _codes(self, X: np.ndarray) -> np.ndarray:
        codes = X[:, list(self.categories)]
        return np.where((codes >= 0) & (codes < self.levels_), codes, self.levels_).astype(int)

    def _output(self, X: np.ndarray) -> np.ndarray:
        log_joint = np.tile(self.log_prior_, (len(X), 1))
        if self.gaussian_:
            log_joint += self.gaussian_.predict_joint_log_proba(X[:, self.numbers_].astype(float))
        if self.categorical_:
            log_joint += self.categorical_.predict_joint_log_proba(self._codes(X))
        return softmax(log_joint, axis=1)
