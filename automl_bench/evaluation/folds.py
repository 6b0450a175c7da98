"""Splitting rows into the folds that all models share."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from automl_bench.contract import InputError
from automl_bench.settings.run import ValidationSettings
from automl_bench.tables.problem import Problem

REPEAT_BELOW_ROWS = 500
SMALL_TABLE_REPEATS = 2

Split = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Folds:
    """Row positions for training and for validation, fold by fold."""

    train: tuple[np.ndarray, ...]
    valid: tuple[np.ndarray, ...]

    def __len__(self) -> int:
        return len(self.valid)

    @cached_property
    def repeat(self) -> np.ndarray:
        """Each fold's repeat: a new one starts when a row is validated again."""
        seen = np.zeros(max(rows.max() for rows in self.valid) + 1, bool)
        starts = []
        for rows in self.valid:
            starts.append(seen[rows].any())
            seen &= not starts[-1]
            seen[rows] = True
        return np.cumsum(starts)

    @cached_property
    def others(self) -> np.ndarray:
        """Row k marks the folds that may make a choice for fold k: the rest of its repeat, where it has one."""
        rest = all_others(len(self))
        same_repeat = rest & (self.repeat[:, None] == self.repeat)
        return np.where(same_repeat.any(axis=1, keepdims=True), same_repeat, rest)

    def leave_rows_unseen(self, rows: int) -> bool:
        """Whether some rows train no fold, as the newest do in a forward split."""
        trained = np.zeros(rows, bool)
        for train in self.train:
            trained[train] = True
        return not trained.all()

    def first_repeat(self) -> "Folds":
        count = int((self.repeat == 0).sum())
        return Folds(self.train[:count], self.valid[:count])

    def split(self, stacked: np.ndarray) -> list[np.ndarray]:
        """Cut what was stacked over all validation sets back into folds."""
        return np.split(stacked, np.cumsum([len(rows) for rows in self.valid])[:-1])


def all_others(count: int) -> np.ndarray:
    """Row k marks every fold but k. A lone fold has only itself to go by."""
    return ~np.eye(count, dtype=bool) | (count == 1)


def make_folds(problem: Problem, settings: ValidationSettings, cv: Any = None) -> Folds:
    """The folds that the settings ask for, or those of `cv`: a scikit-learn splitter or a list of splits."""
    if cv is not None:
        splits = _custom(problem, cv, problem.groups if settings.group else None)
    elif problem.fold_ids is not None:
        splits = _leave_each_out(problem.fold_ids)
    elif problem.order is not None:
        splits = _forward(problem, settings.folds)
    else:
        small = len(problem.y) < REPEAT_BELOW_ROWS
        repeats = settings.repeats or (SMALL_TABLE_REPEATS if small else 1)
        splits = _shuffled(problem, settings.folds, repeats, settings.seed)
    pairs = [(np.asarray(train, np.int32), np.asarray(valid, np.int32)) for train, valid in splits]
    if not pairs or not all(len(train) and len(valid) for train, valid in pairs):
        raise InputError("A fold has no training or no validation rows: check the columns that set the folds")
    return Folds(*zip(*pairs, strict=True))


def split_holdout(problem: Problem, fraction: float, seed: int) -> tuple[Problem, Problem]:
    """The rows to search on, and the rows set aside: the newest, whole groups, or a stratified sample."""
    if problem.order is not None:
        held = problem.order > np.quantile(problem.order, 1 - fraction, method="lower")
    else:
        place = _deal(problem, np.random.default_rng(seed))
        held = np.floor((place + 1) * fraction + 0.5) > np.floor(place * fraction + 0.5)
    if held.all() or not held.any():
        raise InputError(f"--holdout {fraction} of {len(held)} rows leaves no rows on one side")
    return problem.take(np.flatnonzero(~held)), problem.take(np.flatnonzero(held))


def sample_rows(rows: np.ndarray, size: int, labels: np.ndarray | None) -> np.ndarray:
    """About `size` of `rows`, always the same ones, keeping a few of every class."""
    if len(rows) <= size:
        return rows
    shuffled = np.random.default_rng(0).permutation(rows)
    if labels is None:
        return np.sort(shuffled[:size])
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    rank_in_class = np.arange(len(rows)) - np.searchsorted(labels[by_class], labels[by_class])
    return np.union1d(shuffled[:size], by_class[rank_in_class < 3])


def _shuffled(problem: Problem, count: int, repeats: int, seed: int) -> Iterator[Split]:
    from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold

    units = len(problem.y if problem.groups is None else np.unique(problem.groups))
    if units < 2 or (units < count and problem.groups is None):
        what = "rows" if problem.groups is None else "groups"
        raise InputError(f"Too few {what} ({units}) for {count} folds: add data or lower --folds")
    if problem.groups is not None:
        random = np.random.default_rng(seed)
        for _ in range(repeats):
            yield from _leave_each_out(_deal(problem, random) % count)
        return
    stratify = problem.classes and np.bincount(problem.y).max() >= count
    splitter = RepeatedStratifiedKFold if stratify else RepeatedKFold
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # rare classes have our own warning
        splits = list(
            splitter(n_splits=count, n_repeats=repeats, random_state=seed).split(problem.y, problem.y)
        )
    yield from splits


def _deal(problem: Problem, random: np.random.Generator) -> np.ndarray:
    """Each row's place in a shuffled queue of groups, sorted so that dealing in turn balances the classes.

    scikit-learn's StratifiedGroupKFold does this in a Python loop, which takes minutes for many groups.
    """
    groups = np.arange(len(problem.y)) if problem.groups is None else problem.groups
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    label = np.round(np.bincount(groups, problem.y) / sizes) if problem.classes else np.zeros(len(sizes))
    queue = np.lexsort((random.random(len(sizes)), np.log2(sizes).round(), label))
    return np.argsort(queue)[groups]


def _leave_each_out(fold_ids: np.ndarray) -> Iterator[Split]:
    for fold in np.unique(fold_ids):
        yield np.flatnonzero(fold_ids != fold), np.flatnonzero(fold_ids == fold)


def _forward(problem: Problem, count: int) -> Iterator[Split]:
    """Validate each period on a model of all earlier ones. Rows with one time are never parted."""
    assert problem.order is not None
    earlier_rows = np.searchsorted(np.sort(problem.order), problem.order)
    period = earlier_rows * (count + 1) // len(earlier_rows)
    for current in np.unique(period)[1:]:
        train, valid = period < current, period == current
        if problem.groups is not None:
            train &= ~np.isin(problem.groups, problem.groups[valid])
        yield np.flatnonzero(train), np.flatnonzero(valid)


def _custom(problem: Problem, cv: Any, groups: np.ndarray | None) -> Iterable[Split]:
    from sklearn.model_selection import check_cv

    try:
        splitter = check_cv(cv, problem.y, classifier=bool(problem.classes))
        splits = list(splitter.split(problem.features.values, problem.y, groups))
        positions = np.arange(len(problem.y))
        return [(positions[train], positions[valid]) for train, valid in splits]
    except (ValueError, IndexError) as error:
        raise InputError(f"cv cannot split the {len(problem.y)} usable rows: {error}") from None
