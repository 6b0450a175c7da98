"""A sparse linear model on a text's word and character n-grams, whose scores become features."""

import unicodedata
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import sparse

from automl_bench import Texts
from automl_bench_plugins.estimators.encoders import WORD, TextEncoder, centred_targets, inner_folds

HASH_BITS = 20
MAX_LENGTH = 5000  # characters of each text
MAX_CHARACTERS = 3_000_000  # of all texts; with more, they get no character n-grams
MAX_CLASSES = 32
MAX_WORK = 20_000_000  # characters times the classes that are scored
ITERATIONS = 12
_MIXER = np.uint32(2_654_435_761)

Vectorizer = Callable[[tuple[str, ...]], sparse.csr_array]


@dataclass(eq=False, repr=False)
class NgramEncoder(TextEncoder):
    """`TextEncoder`'s features, and ridge regression's scores from word pairs and from runs of characters."""

    alpha: float = 1.5

    def fit_transform(self, X: Texts, y: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
        terms, characters = super().fit_transform(X, y, groups), 1 + sum(map(len, X.distinct))
        targets = centred_targets(y, self.classes, int(np.clip(MAX_WORK // characters, 1, MAX_CLASSES)))
        counters = [_word_ngrams, _character_ngrams] if characters <= MAX_CHARACTERS else [_word_ngrams]
        self.ridges_ = [TfidfRidge(counter, self.alpha) for counter in counters]
        folds = inner_folds(len(y), groups)
        scores = np.hstack([ridge.cross_fit(X, targets, folds) for ridge in self.ridges_])
        self.kinds_ += ["number"] * scores.shape[1]
        return np.hstack([terms, scores])

    def transform(self, X: Texts) -> np.ndarray:
        return np.hstack([super().transform(X), *(ridge.predict(X) for ridge in self.ridges_)])


@dataclass
class TfidfRidge:
    """The fits without each inner fold are solved together, so they share each pass over the matrix."""

    counter: Vectorizer
    alpha: float

    def cross_fit(self, texts: Texts, targets: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """Each row's scores from the fit without its fold. New rows get the mean of those fits."""
        counts = self.counter(texts.distinct)[texts.codes]
        rows_with = np.bincount(counts.indices, minlength=counts.shape[1])
        self.known = np.flatnonzero(rows_with > 1).astype(np.int32)
        self.idf = np.log((1 + len(targets)) / (1 + rows_with[self.known])).astype(np.float32) + 1
        X, trains = self._tfidf(counts), folds[:, None] != np.arange(folds.max() + 1)
        mask = np.repeat(trains, targets.shape[1], axis=1).astype(np.float32)
        wanted = np.tile(targets, trains.shape[1]).astype(np.float32)
        coef = X.T @ _conjugate_gradients(X, mask, wanted * mask, self.alpha)
        by_fold = (trains.shape[1], targets.shape[1])
        self.coef = coef.reshape(len(coef), *by_fold).mean(axis=1)
        return (X @ coef).reshape(len(targets), *by_fold)[np.arange(len(targets)), folds]

    def predict(self, texts: Texts) -> np.ndarray:
        return self._tfidf(self.counter(texts.distinct)[texts.codes]) @ self.coef

    def _tfidf(self, counts: sparse.csr_array) -> sparse.csr_array:
        X = counts[:, self.known]
        X.data = X.data * self.idf[X.indices]
        X.data /= np.repeat(np.sqrt((X * X).sum(axis=1)), np.diff(X.indptr))
        return X


def _conjugate_gradients(
    X: sparse.csr_array, mask: np.ndarray, targets: np.ndarray, alpha: float
) -> np.ndarray:
    """For each column of `targets`, the dual coefficients of ridge regression on the rows that `mask` marks."""
    dual, residual, direction = np.zeros_like(targets), targets, targets
    size = (residual**2).sum(axis=0) + 1e-20
    for _ in range(ITERATIONS):
        product = X @ (X.T @ direction) * mask + alpha * direction
        length = size / ((direction * product).sum(axis=0) + 1e-20)
        dual, residual, before = dual + length * direction, residual - length * product, size
        size = (residual**2).sum(axis=0) + 1e-20
        direction = residual + size / before * direction
    return dual


@lru_cache(maxsize=8)
def _word_ngrams(texts: tuple[str, ...]) -> sparse.csr_array:
    words = [WORD.findall(_normalised(text)) for text in texts]
    symbols = np.array(
        [zlib.crc32(word.encode(errors="replace")) for each in words for word in each], np.uint32
    )
    return _ngrams(symbols, list(map(len, words)), range(1, 3))


@lru_cache(maxsize=8)
def _character_ngrams(texts: tuple[str, ...]) -> sparse.csr_array:
    """These need no word boundaries, so they serve any script, and misspellings too."""
    padded = [f" {_normalised(text)} " for text in texts]
    symbols = np.frombuffer("".join(padded).encode("utf-32-le", "replace"), np.uint32)
    return _ngrams(symbols, list(map(len, padded)), range(3, 6))


def _normalised(text: str) -> str:
    return unicodedata.normalize("NFKC", text[:MAX_LENGTH]).casefold()


def _ngrams(symbols: np.ndarray, lengths: list[int], sizes: range) -> sparse.csr_array:
    """Marks each text's hashed runs of `sizes` symbols. `symbols` holds the texts end to end, to hash all at once."""
    text, hashes, cells = np.repeat(np.arange(len(lengths)), lengths), np.zeros_like(symbols), []
    for size in range(1, sizes.stop):
        last = symbols[size - 1 :]
        hashes = (hashes[: len(last)] ^ (hashes[: len(last)] >> 15) ^ last) * _MIXER
        if size in sizes:
            within = text[: len(last)] == text[size - 1 :]
            cells.append((text[: len(last)] << HASH_BITS | hashes >> 32 - HASH_BITS)[within])
    cell = np.sort(np.concatenate(cells))
    rows, columns = np.divmod(cell[np.diff(cell, prepend=-1) > 0], 1 << HASH_BITS)
    starts = np.searchsorted(rows, np.arange(len(lengths) + 1))
    arrays = np.ones(len(rows), np.float32), columns.astype(np.int32), starts.astype(np.int32)
    return sparse.csr_array(arrays, shape=(len(lengths), 1 << HASH_BITS))
