"""Numbers from text and many-valued categories: what their terms were worth in the training fold."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import sparse

from automl_bench.data.columns.spelling import checksum, spelling_key

HASH_SPACE = 2**31 - 1
SMOOTHING = 5  # a term counts as if it also had this many average rows
INNER_FOLDS = 5
# One ideograph or kana, or a run of letters, or a run of digits.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]+|\d+")


def words(text: str) -> set[str]:
    return set(_WORD.findall(text[:2000].casefold()))


def whole(text: str) -> set[str]:
    return {text}


def phrase(text: str) -> set[str]:
    """A whole text, whatever its case."""
    return {spelling_key(text)}


def term_matrix(
    codes: np.ndarray, levels: tuple[str, ...], split: Callable[[str], set[str]]
) -> sparse.csr_array:
    """One row per code and one column per hashed term. A gap has no terms."""
    return _level_terms(levels, split)[np.nan_to_num(codes, nan=len(levels)).astype(np.intp)]


def only(terms: sparse.csr_array, known: np.ndarray) -> sparse.csr_array:
    """`terms[:, known]` for sorted `known`, at a cost that does not depend on the size of the hash space."""
    places = np.searchsorted(known, terms.indices)
    found = np.append(known, -1)[places] == terms.indices
    starts, columns = np.r_[0, np.cumsum(found)][terms.indptr], places[found]
    return sparse.csr_array((terms.data[found], columns, starts), shape=(terms.shape[0], len(known)))


@lru_cache(maxsize=32)
def _level_terms(levels: tuple[str, ...], split: Callable[[str], set[str]]) -> sparse.csr_array:
    hashed = [sorted({checksum(term) % HASH_SPACE for term in split(level)}) for level in levels]
    starts = np.cumsum([0, *map(len, hashed), 0])
    columns = np.fromiter((term for terms in hashed for term in terms), np.int32)
    return sparse.csr_array((np.ones(len(columns)), columns, starts), shape=(len(levels) + 1, HASH_SPACE))


@dataclass(frozen=True)
class TermEncoder:
    """Per row: how common its terms are, and their smoothed effect on each target (Micci-Barreca 2001)."""

    known: np.ndarray
    counts: np.ndarray
    effects: np.ndarray

    @classmethod
    def fit_transform(
        cls, terms: sparse.csr_array, targets: np.ndarray, groups: np.ndarray
    ) -> tuple["TermEncoder", np.ndarray]:
        """A training row is encoded from other rows only, as a new row will be."""
        known, counts = np.unique(terms.indices, return_counts=True)
        terms, targets = only(terms, known), targets - targets.mean(axis=0)
        sums = terms.T @ targets
        inner = np.random.default_rng(0).integers(INNER_FOLDS, size=groups.max() + 1)[groups]
        encoded = np.empty((len(targets), 1 + targets.shape[1]))
        for fold in range(INNER_FOLDS):
            rows = np.flatnonzero(inner == fold)
            own = terms[rows]
            effects = (sums - own.T @ targets[rows]) / (counts - own.sum(axis=0) + SMOOTHING)[:, None]
            encoded[rows] = _encode(own, counts - 1, effects)
        return cls(known, counts, sums / (counts + SMOOTHING)[:, None]), encoded

    def transform(self, terms: sparse.csr_array) -> np.ndarray:
        return _encode(only(terms, self.known), self.counts, self.effects)


def _encode(terms: sparse.csr_array, counts: np.ndarray, effects: np.ndarray) -> np.ndarray:
    return np.column_stack([terms @ np.log1p(counts), terms @ effects])
