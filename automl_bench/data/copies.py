"""Finding duplicate rows. A model that was trained on one copy cannot be tested on another."""

from collections.abc import Sequence

import numpy as np

from automl_bench.data.problem import Problem

MIN_COPIES = 5
SMALLEST_SHARE = 0.01  # fewer copies cannot move a score
UNLIKELY = 0.1  # a row is expected fewer times than this, if its values were combined at random
AGREEMENT = 0.8  # how far from chance towards certainty the targets of copies agree (Cohen's kappa)
SAME_TARGET = 0.01  # standard deviations, which allows for rounding
RARELY_EQUAL = 0.02  # two amounts that agree less often than this identify a row
LARGEST_SHARE = 0.3  # a more frequent row will recur in new data too, and is too large for one fold
# The two endings of the warning about copies.
SHARED = "copies share a fold."
PARTED = "your folds part them, so each fold is scored by a model that was trained without its copies."
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def find_copies(problem: Problem, fewest: float | None = None) -> np.ndarray | None:
    """For each row, the position of the first of its copies; or None if there are too few to matter.

    Equal rows do not count as copies if chance explains them, as it does with a few categorical columns, or if
    their targets differ as much as other rows' do, as when each sale repeats its product's details.
    """
    y, columns = problem.y, list(problem.features.values.T)
    fewest = fewest or max(MIN_COPIES, SMALLEST_SHARE * len(y))
    if (firsts := _unlikely_repeats(columns, fewest)) is None and problem.classes:
        return None
    tolerance = 0 if problem.classes else SAME_TARGET * np.subtract(*np.quantile(y, [0.84, 0.16])) / 2
    chance = np.mean(np.abs(y - np.random.default_rng(0).permutation(y)) <= tolerance)
    if firsts is not None:
        later = firsts != np.arange(len(y))
        if np.mean(np.abs(y[later] - y[firsts[later]]) <= tolerance) >= chance + AGREEMENT * (1 - chance):
            return firsts
    return None if problem.classes or chance > RARELY_EQUAL else _unlikely_repeats([y, *columns], fewest)


def _unlikely_repeats(columns: Sequence[np.ndarray], fewest: float) -> np.ndarray | None:
    """Like `find_copies`, for the rows that repeat although independent columns would rarely produce them."""
    rows = len(columns[0])
    keys = np.zeros(rows, np.uint64)
    for position, values in enumerate(columns, 1):
        keys = _extend_hash(keys, values)
        # Most tables have no repeats left after a few columns.
        due = position.bit_count() == 1 or position == len(columns)
        if due and np.count_nonzero(np.diff(np.sort(keys)) == 0) < fewest:
            return None
    _, firsts, patterns, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    expected = np.full(len(firsts), float(rows))
    for values in columns:  # frequencies come from the distinct rows, so that copies do not inflate them
        _, value, counts = np.unique(values[firsts], return_inverse=True, return_counts=True)
        expected *= counts[value] / len(firsts)
    copied = (sizes > 1) & (sizes <= max(2, LARGEST_SHARE * rows)) & (expected < UNLIKELY)
    by_chance = (expected[expected < UNLIKELY] ** 2).sum() / 2
    if (sizes[copied] - 1).sum() < max(fewest, by_chance / UNLIKELY):
        return None
    return np.where(copied[patterns], firsts[patterns], np.arange(rows))


def _extend_hash(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each row's 64-bit hash, extended by one more column. The last digits are ignored, as files round them."""
    bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)
    keys = keys ^ ((bits + np.uint64(2**11)) >> np.uint64(12))
    keys ^= keys >> np.uint64(32)
    keys *= _MIXER
    return keys
