"""Exactly repeated rows. A model that has seen one copy is not tested by another."""

from dataclasses import replace
from functools import reduce

import numpy as np

from automl_bench.tables.problem import Problem
from automl_bench.tables.wording import counted

FEWEST_COPIES = 5
SMALLEST_SHARE = 0.01  # fewer copies cannot move a score
BEYOND_CHANCE = 10
CLEARLY_MORE = 0.1
LARGEST_GROUP_SHARE = 0.05
SAMPLE_ROWS = 20_000
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def group_repeats(problem: Problem) -> Problem:
    """Make the copies of a row share a fold, if there are more than chance explains."""
    columns, rows = [*problem.features.values.T, problem.y], len(problem.y)
    fewest = max(FEWEST_COPIES, SMALLEST_SHARE * rows)
    keys = np.zeros(rows, np.uint64)
    for position, values in enumerate(columns, 1):
        keys = _mixed(keys, values)
        # Most tables have no repeats left after a few columns.
        if (position.bit_count() == 1 or position == len(columns)) and count_copies(keys) < fewest:
            return problem
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    # Large groups are the common patterns of a few categories, which new rows will repeat too.
    if sizes.max() > max(BEYOND_CHANCE, LARGEST_GROUP_SHARE * rows) or len(sizes) < rows / BEYOND_CHANCE:
        return problem
    if np.sum(sizes * (sizes - 1)) < BEYOND_CHANCE * rows**2 * np.prod([_clash_rate(own) for own in columns]):
        return problem

    found = f"{counted(rows - len(sizes), 'row')} exactly repeat another, more than chance explains"
    given = [own for own in (problem.groups, problem.fold_ids, problem.order) if own is not None]
    if not given:
        return replace(problem, groups=groups, warnings=(*problem.warnings, f"{found}; copies share a fold."))
    if count_copies(_mixed(keys, given[0])) == rows - len(sizes):
        return problem
    return replace(
        problem, warnings=(*problem.warnings, f"{found}; your folds part them, so scores may be too good.")
    )


def copied_rows(test: Problem, training: Problem) -> np.ndarray:
    """Marks the test rows that equal a training row, unless rows drawn afresh would do so as often."""

    def columns(problem: Problem) -> list[np.ndarray]:  # in float32, since files round the last digits
        with np.errstate(over="ignore"):
            return [values.astype(np.float32) for values in (*problem.features.values.T, problem.y)]

    known, keys = (
        reduce(_mixed, columns(problem), np.zeros(len(problem.y), np.uint64)) for problem in (training, test)
    )
    copied = np.isin(keys, known)
    if not copied.any():
        return copied
    by_chance = len(known) * np.prod([_clash_rate(values) for values in columns(training)])
    _, sizes = np.unique(known, return_counts=True)
    within_training = sizes[sizes > 1].sum() / len(known)
    margin = CLEARLY_MORE + 2 / np.sqrt(len(keys))
    return copied & (copied.mean() > min(BEYOND_CHANCE * by_chance, within_training + margin))


def count_copies(keys: np.ndarray) -> int:
    ordered = np.sort(keys)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def _mixed(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each row's 64-bit hash, extended by one more column."""
    keys = keys ^ np.add(values, 0.0, dtype=float).view(np.uint64)
    keys ^= keys >> np.uint64(32)
    keys *= _MIXER
    return keys


def _clash_rate(values: np.ndarray) -> float:
    """How often two rows agree in this column."""
    _, counts = np.unique(values[:: len(values) // SAMPLE_ROWS + 1], return_counts=True)
    return float(np.sum((counts / counts.sum()) ** 2))
