"""A quick check of whether shuffled folds would flatter a table that has dates or a repeating key."""

import numpy as np

from automl_bench.data.problem import Problem

SAMPLE_ROWS = 2000
FEWEST_ROWS = 60
MOST_COLUMNS = 50
MOST_CLASSES = 10
FOLDS = 3
TREES = 16
# The stricter split matters if its squared error is this many times the plain one's, by this many standard errors.
WORSE, CLEARLY = 1.25, 3


def flattery(problem: Problem, values: np.ndarray, ordered: bool) -> float | None:
    """How many times larger a forest's squared error is on the latest rows, or on new `values`, if clearly larger.

    Both forests learn from as many rows and are scored on the same ones, so only the split differs.
    """
    from sklearn.ensemble import ExtraTreesRegressor

    random = np.random.default_rng(0)
    distinct, ranks = np.unique(values, return_inverse=True, equal_nan=False)
    if not ordered:  # a sample keeps each value's rows together
        ranks = random.permutation(len(distinct))[ranks]
    shuffled = random.permutation(len(ranks))
    if problem.copies is not None:  # they share a fold either way
        shuffled = shuffled[np.sort(np.unique(problem.copies[shuffled], return_index=True)[1])]
    most = max(SAMPLE_ROWS // min(len(distinct), 10 * FOLDS), 2)  # rows of one value
    rows = shuffled if ordered else _by_value(shuffled, ranks, most)
    rows = rows[:SAMPLE_ROWS]
    held = ranks[rows] > np.quantile(ranks[rows], 1 - 1 / FOLDS, method="lower")
    if len(rows) < FEWEST_ROWS or not held.any():
        return None

    X = _ranked(problem.features.values[rows, :MOST_COLUMNS])
    y = problem.y[rows]
    commonest = np.argsort(-np.bincount(y))[:MOST_CLASSES] if problem.classes else None
    targets = (y / (np.abs(y).max() or 1))[:, None] if commonest is None else (y[:, None] == commonest) * 1.0

    def errors(scored: np.ndarray) -> np.ndarray:
        forest = ExtraTreesRegressor(TREES, max_features=0.5, random_state=0)
        predicted = forest.fit(X[~scored], targets[~scored].squeeze()).predict(X[scored])
        return np.square(predicted.reshape(-1, targets.shape[1]) - targets[scored]).sum(axis=1)

    plain, fold = np.empty(len(rows)), random.permutation(len(rows)) % FOLDS
    for number in range(FOLDS):
        plain[fold == number] = errors(fold == number)
    strict, plain = errors(held), plain[held]
    clear = (strict - plain).mean() > CLEARLY * (strict - plain).std() / np.sqrt(len(plain))
    return (
        float(strict.mean() / (plain.mean() or 1e-12))
        if clear and strict.mean() > WORSE * plain.mean()
        else None
    )


def _by_value(rows: np.ndarray, ranks: np.ndarray, most: int) -> np.ndarray:
    rows = rows[np.argsort(ranks[rows], kind="stable")]
    return rows[np.arange(len(rows)) - np.searchsorted(ranks[rows], ranks[rows]) < most]


def _ranked(X: np.ndarray) -> np.ndarray:
    """Ranks, so that no scale or outlier matters. Gaps come last."""
    return np.column_stack([np.searchsorted(np.sort(column), column) for column in X.T]).astype(float)
