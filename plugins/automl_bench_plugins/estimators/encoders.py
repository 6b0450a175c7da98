"""Numbers from dates, from text and from categories with many values."""

import re
import unicodedata
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from automl_bench import Texts

HASH_SPACE = 2**31 - 1
SMOOTHING = 5  # a term counts as if it also had this many average rows
INNER_FOLDS = 5
COMMON_WORDS = 24
MAX_ENCODED_CLASSES = 8
# One ideograph or kana, or a run of letters, or a run of digits.
WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]+|\d+")
_PUNCTUATION = str.maketrans("’‘–—", "''--")


class DateParts(TransformerMixin, BaseEstimator):
    """From days since 1970 to the month, the day of the month, the weekday, and the hour if any date has one."""

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        self.has_time_ = bool(np.nan_to_num(X % 1).any())
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        day = np.floor(np.nan_to_num(X)).astype(np.int64).astype("datetime64[D]")
        month = day.astype("datetime64[M]")
        parts = [month.astype(int) % 12, (day - month).astype(int), (day.astype(int) + 3) % 7]
        return np.where(np.isnan(X), np.nan, np.hstack(parts + [X % 1 * 24] * self.has_time_))


@dataclass(eq=False, repr=False)
class TermEncoder(BaseEstimator):
    """Per row: how common its terms are, and their smoothed effect on the target (Micci-Barreca 2001).

    A category's one term is its value. scikit-learn's TargetEncoder allows a row no more, and ignores groups.
    """

    classes: int = 0

    def fit_transform(self, X: Any, y: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
        """A training row is encoded from other groups only, as a new row will be."""
        terms, folds = _as_terms(X), inner_folds(len(y), groups)
        self.known_, self.counts_ = np.unique(terms.indices, return_counts=True)
        terms, targets = _only(terms, self.known_), centred_targets(y, self.classes, MAX_ENCODED_CLASSES)
        sums = terms.T @ targets
        self.effects_ = sums / (self.counts_ + SMOOTHING)[:, None]
        encoded = np.empty((len(y), 1 + targets.shape[1]))
        for fold in range(INNER_FOLDS):
            held_out = terms[rows := np.flatnonzero(folds == fold)]
            other_counts = self.counts_ - held_out.sum(axis=0)
            effects = (sums - held_out.T @ targets[rows]) / (other_counts + SMOOTHING)[:, None]
            encoded[rows] = np.column_stack([held_out @ np.log1p(self.counts_ - 1), held_out @ effects])
        return encoded

    def transform(self, X: Any) -> np.ndarray:
        terms = _only(_as_terms(X), self.known_)
        return np.column_stack([terms @ np.log1p(self.counts_), terms @ self.effects_])


@dataclass(eq=False, repr=False)
class TextEncoder(BaseEstimator):
    """Indicators of the commonest words, the length, and the term encodings of the words and of the whole text."""

    classes: int = 0

    def fit_transform(self, X: Texts, y: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
        self.encoders_ = {split: TermEncoder(self.classes) for split in (_words, _whole)}
        encoded = [each.fit_transform(_terms(X, split), y, groups) for split, each in self.encoders_.items()]
        known, counts = self.encoders_[_words].known_, self.encoders_[_words].counts_
        top = np.argsort(-counts, kind="stable")[:COMMON_WORDS]
        self.common_ = known[np.sort(top[counts[top] >= max(5, len(y) / 50)])]
        features = self._joined(X, encoded)
        self.kinds_ = ["indicator" if at < len(self.common_) else "number" for at in range(features.shape[1])]
        return features

    def transform(self, X: Texts) -> np.ndarray:
        encoded = [each.transform(_terms(X, split)) for split, each in self.encoders_.items()]
        return self._joined(X, encoded)

    def _joined(self, X: Texts, encoded: list[np.ndarray]) -> np.ndarray:
        lengths = np.fromiter(map(len, X.distinct), float)[X.codes]
        common_words = _only(_terms(X, _words), self.common_).toarray()
        return np.column_stack([common_words, np.log1p(lengths), *encoded])


def inner_folds(rows: int, groups: np.ndarray | None) -> np.ndarray:
    """Each row's fold for cross-fitting. A group's rows share one."""
    groups = np.arange(rows) if groups is None else groups
    return np.random.default_rng(0).integers(INNER_FOLDS, size=groups.max() + 1)[groups]


def centred_targets(y: np.ndarray, classes: int, most: int) -> np.ndarray:
    """A column of standardised values, or a 0/1 column for each of the `most` commonest classes but the last."""
    if classes:
        by_frequency = np.argsort(-np.bincount(y), kind="stable")
        targets = (y[:, None] == by_frequency[: min(classes - 1, most)]).astype(float)
    else:
        targets = (y / (y.std() or 1))[:, None]
    return targets - targets.mean(axis=0)


def _words(text: str) -> set[str]:
    return set(WORD.findall(text[:2000].casefold()))


def _whole(text: str) -> set[str]:
    """The text as one term, whatever its case and its style of quotes."""
    key = unicodedata.normalize("NFKC", text).casefold().translate(_PUNCTUATION)
    return {key.removesuffix(".") or text} if text else set()


def _terms(texts: Texts, split: Callable[[str], set[str]]) -> sparse.csr_array:
    """One row per text and one column per hashed term."""
    return _hashed(texts.distinct, split)[texts.codes]


@lru_cache(maxsize=32)
def _hashed(texts: tuple[str, ...], split: Callable[[str], set[str]]) -> sparse.csr_array:
    """Cached for all folds, which scikit-learn's HashingVectorizer would each split into words again."""
    rows = [
        sorted({zlib.crc32(term.encode(errors="replace")) % HASH_SPACE for term in split(text)})
        for text in texts
    ]
    columns = np.fromiter((term for terms in rows for term in terms), np.int32)
    return _indicators(columns, np.cumsum([0, *map(len, rows)]), HASH_SPACE)


def _as_terms(X: Any) -> sparse.csr_array:
    """A column of codes has one term in each row, or none where the value is missing."""
    if sparse.issparse(X):
        return X
    present = ~np.isnan(X[:, 0])
    return _indicators(X[present, 0].astype(np.int32), np.r_[0, np.cumsum(present)], HASH_SPACE)


def _only(terms: sparse.csr_array, known: np.ndarray) -> sparse.csr_array:
    """`terms[:, known]` for sorted `known`, at a cost that does not depend on the size of the hash space."""
    places = np.searchsorted(known, terms.indices)
    found = np.append(known, -1)[places] == terms.indices
    return _indicators(places[found], np.r_[0, np.cumsum(found)][terms.indptr], len(known))


def _indicators(columns: np.ndarray, row_starts: np.ndarray, width: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(columns)), columns, row_starts), shape=(len(row_starts) - 1, width))
