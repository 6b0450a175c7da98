"""Columns that give the target away. Every check runs on a sample, so its cost does not grow with the rows."""

from collections.abc import Iterator

import numpy as np

from automl_bench.data.limits import MAX_CLASSES
from automl_bench.data.problem import Problem
from automl_bench.data.profiles import centered_ranks, midranks
from automl_bench.data.wording import listed

SAMPLE_ROWS = 5_000
MIN_ROWS = 20
MIN_OF_A_CLASS = 8  # with fewer, one of many columns could set the class apart by chance
MAX_SUMMED = 300  # columns in the search for a linear formula
# Disorder is how much the target changes from row to row. A column leaks if sorting by it leaves at most this
# share of the disorder of a random order.
MAX_DISORDER = {"binary": 0.05, "multiclass": 0.05, "regression": 0.005}
MIN_AUTOCORRELATION, MIN_STANDARD_ERRORS = 0.1, 4
ADVICE = "If that is not known when you predict, leave it out with --drop."


def is_copy(values: np.ndarray, y: np.ndarray, regression: bool) -> bool:
    """Whether a column is the target again, or the target under other labels."""
    if regression and np.array_equal(values, y):
        return True
    for rows in (slice(100), slice(10_000), slice(None)):  # the first rows rule out nearly every column
        labels = len(np.unique(values[rows]))
        if labels != len(np.unique(y[rows])) or labels != len(np.unique(values[rows] + 1j * y[rows])):
            return False
        if labels > min(MAX_CLASSES, len(y) / 4):  # any two columns of unique values match one to one
            return False
    return not np.isnan(values).any()


def find_leaks(problem: Problem) -> tuple[str, ...]:
    if problem.copies is not None:  # copies share a target, so any column would seem to predict it
        problem = problem.take(np.unique(problem.copies))
    if len(problem.y) < MIN_ROWS:
        return ()
    # Shuffled, so that rows with equal values end up in random order when sorted.
    rows = len(problem.y)
    sample = problem.take(np.random.default_rng(0).choice(rows, min(rows, SAMPLE_ROWS), replace=False))
    target, found = problem.target.name, []
    if alone := list(_near_perfect_predictors(sample)):
        found.append(f"{listed(alone)} alone predicts {target!r} almost perfectly.")
    elif terms := _linear_terms(sample):
        found.append(f"{target!r} is a sum or weighted sum of {listed(terms)}.")
    for label, names in _revealing_missingness(sample):
        if names := [name for name in names if name not in alone]:
            found.append(f"Missing values in {listed(names)} give away the class {label!r} of {target!r}.")
    return tuple(f"Possible leak: {text} {ADVICE}" for text in found)


def tracks_target(counter: np.ndarray, problem: Problem) -> bool:
    """Whether the target is autocorrelated along `counter`, by more than chance explains."""
    y = problem.y[np.argsort(counter, kind="stable")][:: 1 + len(counter) // SAMPLE_ROWS]
    ranks = centered_ranks(y)
    threshold = max(MIN_AUTOCORRELATION, MIN_STANDARD_ERRORS / np.sqrt(len(y)))
    return bool(ranks[1:] @ ranks[:-1] > threshold * (ranks @ ranks))


def _near_perfect_predictors(sample: Problem) -> Iterator[str]:
    """Columns along which neighbouring rows have the same target."""
    y, regression, counts = sample.y, sample.task == "regression", np.unique_counts(sample.y).counts
    if regression:
        y = midranks(y)  # so that no outlier dominates
        chance, unavoidable = 2 * y.var() * len(y), np.sum(np.diff(np.sort(y)) ** 2)
    else:
        chance, unavoidable = len(y) - np.sum(counts**2) / len(y), len(counts) - 1
    if len(y) - counts.max() < MIN_OF_A_CLASS:
        return
    for column, values in zip(sample.features.columns, sample.features.values.T, strict=True):
        steps = np.diff(y[np.argsort(values, kind="stable")])
        disorder = np.sum(steps**2) if regression else np.count_nonzero(steps)
        # Texts are coded in order of appearance, so their order says nothing about new rows.
        if column.kind != "text" and disorder - unavoidable <= MAX_DISORDER[sample.task] * chance:
            yield column.name


def _linear_terms(sample: Problem) -> list[str]:
    """The number columns of an exact linear formula for the target, if there is one."""
    if not all(isinstance(label, int | float) for label in sample.classes):
        return []
    y = np.array(sample.classes, float)[sample.y] if sample.classes else sample.y
    is_number = [column.kind == "number" for column in sample.features.columns]
    mostly_complete = np.isnan(sample.features.values).mean(axis=0) < 0.2
    numbers = sample.features.select(np.flatnonzero(mostly_complete & is_number).tolist())
    complete = ~np.isnan(numbers.values).any(axis=1)
    if not 0 < len(numbers.columns) <= min(MAX_SUMMED, complete.sum() / 2 - 5):
        return []
    X, y = _standardized(numbers.values[complete]), _standardized(y[complete])
    weights = np.linalg.lstsq(X.T @ X, X.T @ y, rcond=1e-10)[0]
    if not y.any() or np.mean((y - X @ weights) ** 2) > 1e-5:
        return []
    return [numbers.columns[at].name for at in np.flatnonzero(np.abs(weights) > 3e-3)]


def _standardized(values: np.ndarray) -> np.ndarray:
    values = values / np.maximum(np.abs(values).max(axis=0), 1e-300)  # first, so that squares cannot overflow
    return (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12)


def _revealing_missingness(sample: Problem) -> Iterator[tuple[object, list[str]]]:
    """For each class, the columns that are missing in its rows and hardly anywhere else."""
    is_missing = np.isnan(sample.features.values)
    missing = is_missing.sum(axis=0)
    for code, label in enumerate(sample.classes if missing.any() else ()):
        members = sample.y == code
        both, size = is_missing[members].sum(axis=0), members.sum()
        wrong = missing + size - 2 * both
        smaller = min(size, len(members) - size)
        if smaller >= MIN_OF_A_CLASS:
            yield label, [sample.features.columns[at].name for at in np.flatnonzero(wrong <= 0.1 * smaller)]
