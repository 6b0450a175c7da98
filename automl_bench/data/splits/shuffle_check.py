"""A quick check of whether shuffled folds would flatter a table that has dates or a repeating key."""

from dataclasses import replace
from typing import Any

import numpy as np

from automl_bench.data.columns.kinds import type_columns
from automl_bench.data.copies import PARTED, SHARED
from automl_bench.data.make_problem import make_problem
from automl_bench.data.problem import Problem
from automl_bench.data.roles import find_roles, split_candidates
from automl_bench.data.splits.folds import first_of_each
from automl_bench.data.table import Table
from automl_bench.settings.run import ValidationSettings

MAX_TRIED = 2  # of the dates, and of the keys
SAMPLE_ROWS = 2000
MIN_ROWS = 60
MAX_COLUMNS = 50
MAX_CLASSES = 10
FOLDS = 3
TREES = 16
# The stricter split matters if its squared error is this many times the plain one's, by this many standard errors.
WORSE, CLEARLY = 1.25, 3


def make_checked_problem(
    table: Table, settings: ValidationSettings, cv: Any
) -> tuple[Problem, dict[str, Any]]:
    """The problem, and the settings that were added to it because shuffled folds would flatter the models."""
    problem = make_problem(table, settings)
    if settings.plain_folds:
        kept = tuple(text for text in problem.warnings if not text.endswith((PARTED, SHARED)))
        return replace(problem, copies=None, warnings=kept), {}
    if cv is not None or settings.group or settings.order_by or settings.fold_column:
        return problem, {}
    dropped = set(map(table.find, settings.drop))
    typed = {name: column for name, column in type_columns(table, settings).items() if name not in dropped}
    dates, keys = split_candidates(typed, find_roles(table, settings))
    ratios = {
        (setting, name): ratio
        for setting, names in (("order_by", dates), ("group", keys))
        for name in names[:MAX_TRIED]
        if (ratio := _error_ratio(problem, typed[name].reading.values[problem.rows], setting == "order_by"))
    }
    if not ratios:
        return problem, {}
    setting, name = max(ratios, key=ratios.__getitem__)
    added: dict[str, Any] = {setting: name}
    if name in table.index_columns:  # so that new rows need no index
        added["drop"] = [*settings.drop, name]
    problem = make_problem(table, replace(settings, **added))
    rows = f"later rows by {name!r}" if setting == "order_by" else f"rows with a new {name!r}"
    warning = (
        f"In a quick check, the squared error on {rows} was {ratios[setting, name]:.2g} times that under shuffled "
        f"folds, so it validates as --{setting.replace('_', '-')} does. If new rows will be mixed in with these, "
        "give --plain-folds."
    )
    return replace(problem, warnings=(warning, *problem.warnings)), added


def _error_ratio(problem: Problem, values: np.ndarray, ordered: bool) -> float | None:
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
    rows = (shuffled if ordered else first_of_each(shuffled, ranks, most))[:SAMPLE_ROWS]
    held = ranks[rows] > np.quantile(ranks[rows], 1 - 1 / FOLDS, method="lower")
    if len(rows) < MIN_ROWS or not held.any():
        return None

    columns, y = problem.features.values[rows, :MAX_COLUMNS].T, problem.y[rows]
    # Ranks, so that no scale or outlier matters. Missing values come last.
    X = np.column_stack([np.searchsorted(np.sort(column), column) for column in columns]).astype(float)
    commonest = np.argsort(-np.bincount(y))[:MAX_CLASSES] if problem.classes else None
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
    if not clear or strict.mean() <= WORSE * plain.mean():
        return None
    return float(strict.mean() / (plain.mean() or 1e-12))
