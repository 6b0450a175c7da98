"""Making folds, inner folds and the holdout. Groups, time order and copies bind them all."""

import contextlib
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from automl_bench.contract import InputError
from automl_bench.data.copies import PARTED, SHARED
from automl_bench.data.problem import Problem
from automl_bench.data.splits.folds import Folds, periods, set_aside, stratified_order
from automl_bench.settings.run import ValidationSettings

REPEAT_BELOW_ROWS = 500
SMALL_TABLE_REPEATS = 2
MIN_PAST = 0.1  # of the earlier rows, that must be left to train the last period
MIN_KEPT = 0.5  # of the distinct training rows, once the validation rows' copies are out

Split = tuple[np.ndarray, np.ndarray]


def make_folds(problem: Problem, settings: ValidationSettings, cv: Any = None) -> Folds:
    """The folds that the settings ask for, or those of `cv`: a scikit-learn splitter or a list of splits."""
    if cv is not None:
        splits = _without_copies(problem, _custom(problem, cv))
    elif problem.fold_ids is not None:
        splits = _without_copies(problem, list(_leave_each_out(problem.fold_ids)))
    elif problem.order is not None:
        splits = _without_copies(problem, _forward(problem, settings.folds))
    else:
        small = len(problem.y) < REPEAT_BELOW_ROWS
        repeats = settings.repeats or (SMALL_TABLE_REPEATS if small else 1)
        splits = list(_shuffled(problem, settings.folds, repeats, settings.seed))
    pairs = [(np.asarray(train, np.int32), np.asarray(valid, np.int32)) for train, valid in splits]
    if not pairs or not all(len(train) and len(valid) for train, valid in pairs):
        raise InputError("A fold has no training or no validation rows: check the columns that set the folds")
    return Folds(problem, *zip(*pairs, strict=True))


def inner_folds(outer: Folds, fold: int, settings: ValidationSettings, cv: Any = None) -> Folds:
    """The training rows of `fold` as a problem of their own, split in the same way as far as they allow."""
    problem = outer.problem.take(outer.train[fold])
    with contextlib.suppress(InputError):
        return make_folds(problem, settings, cv if hasattr(cv, "split") else None)
    settings = replace(settings, folds=2)
    problem = replace(problem, fold_ids=None, horizon_start=None, gap_start=None)
    with contextlib.suppress(InputError):
        return make_folds(problem, settings)
    # The rows have one time or one group. This only tunes, so the outer score still holds.
    return make_folds(replace(problem, order=None, groups=None, copies=None), settings)


def follow_splitter(problem: Problem, cv: Any) -> Problem:
    """The problem with what the user's folds imply for every other split: a time order, or those same folds."""
    if problem.horizon_start is not None or problem.gap_start is not None:
        raise InputError("cv sets the folds by itself: leave out horizon and gap")
    splits = _custom(problem, cv)
    if not splits or not all(len(train) and len(valid) for train, valid in splits):
        return problem
    for split in splits:
        _check_split(problem, *split)
    if problem.copies is not None and any(_copied(problem, *split).any() for split in splits):
        problem = replace(problem, warnings=tuple(text.replace(SHARED, PARTED) for text in problem.warnings))
    forward = len(splits) > 1 and all(train.max() < valid.min() for train, valid in splits)
    if forward and problem.order is None:
        return replace(problem, order=np.arange(len(problem.y)))
    rows = np.concatenate([valid for _, valid in splits])
    if not hasattr(cv, "split") and np.array_equal(np.sort(rows), np.arange(len(problem.y))):
        numbers = np.repeat(np.arange(len(splits)), [len(valid) for _, valid in splits])
        return replace(problem, fold_ids=numbers[np.argsort(rows)])
    return problem


def split_holdout(problem: Problem, fraction: float, seed: int) -> tuple[Problem, Problem]:
    """The rows to search on, and the rows set aside: the newest, whole folds or groups, or a stratified sample."""
    rows = np.arange(len(problem.y))
    held = set_aside(problem, rows, fraction, seed)
    # The user's own folds may stand for groups.
    if problem.fold_ids is not None and len(folds := np.unique(problem.fold_ids)) > 2:
        count = min(max(round(fraction * len(folds)), 1), len(folds) - 2)
        held = np.isin(problem.fold_ids, np.random.default_rng(seed).permutation(folds)[:count])
    if not held.any() or not len(searched := problem.known_before(rows[~held], rows[held])):
        raise InputError(f"--holdout {fraction} of {len(held)} rows leaves no rows on one side")
    holdout = rows[held]
    if problem.order is not None and problem.units is not None:  # as in a fold, its groups train nothing
        searched = _other_units(problem, searched, holdout)
    return problem.take(searched), problem.take(holdout)


def rebalanced(folds: Folds) -> Folds:
    """The folds, each trained on just as many rows of every class.

    A fold of one class leaves its training rows short of that class, so its predictions lean the other way. Ranked
    together with other folds', they would put AUC below chance.
    """
    y, random = folds.problem.y, np.random.default_rng(0)
    counts = np.array([np.bincount(y[train], minlength=len(folds.problem.classes)) for train in folds.train])
    kept = counts.min(axis=0)

    def trimmed(train: np.ndarray) -> np.ndarray:
        shuffled = random.permutation(train)
        by_class = [shuffled[y[shuffled] == label][: size or None] for label, size in enumerate(kept)]
        return np.sort(np.concatenate(by_class))

    return replace(folds, train=tuple(map(trimmed, folds.train)))


def _shuffled(problem: Problem, count: int, repeats: int, seed: int) -> Iterator[Split]:
    from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold

    units = len(problem.y if problem.units is None else np.unique(problem.units))
    if units < 2 or (units < count and problem.units is None):
        what = "rows" if problem.units is None else "groups"
        if problem.copies is not None:
            advice = "remove the copies, or give --plain-folds"
            raise InputError(f"Copies of rows link all the groups into one: {advice}")
        raise InputError(f"Too few {what} ({units}) for {count} folds: add data or lower --folds")
    if problem.units is not None:
        random, rows = np.random.default_rng(seed), np.arange(len(problem.y))
        for _ in range(repeats):
            yield from _leave_each_out(stratified_order(problem, rows, random) % count)
        return
    stratify = problem.classes and np.bincount(problem.y).max() >= count
    kind = RepeatedStratifiedKFold if stratify else RepeatedKFold
    splitter = kind(n_splits=count, n_repeats=repeats, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # rare classes have our own warning
        splits = list(splitter.split(problem.y, problem.y))
    yield from splits


def _leave_each_out(fold_ids: np.ndarray) -> Iterator[Split]:
    for fold in np.unique(fold_ids):
        yield np.flatnonzero(fold_ids != fold), np.flatnonzero(fold_ids == fold)


def _forward(problem: Problem, count: int) -> list[Split]:
    """Validate each period on a model of all earlier ones, less the period's own groups."""
    assert problem.order is not None
    rows, period = np.arange(len(problem.y)), periods(problem.order, count + 1)
    validated = [rows[period == now] for now in np.unique(period)[1:]]
    if problem.horizon_start is not None:
        validated = list(islice(_horizons(problem.order, problem.horizon_start), count))[::-1]
    splits = [(train, valid) for valid in validated if len(train := problem.known_before(rows, valid))]
    if validated and not splits:
        raise InputError("--horizon and --gap leave no earlier rows to train on: shorten them")
    if problem.groups is None or not splits:
        return splits
    apart = [(_other_units(problem, train, valid, strict=False), valid) for train, valid in splits]
    _other_units(problem, *splits[-1])
    return [(train, valid) for train, valid in apart if len(train)]


def _horizons(order: np.ndarray, horizon_start: np.ndarray) -> Iterator[np.ndarray]:
    """The rows of each period of `--horizon`, from the newest back."""
    left = np.arange(len(order))
    while len(left):
        inside = order[left] >= horizon_start[left].max()
        yield left[inside]
        left = left[~inside]


def _other_units(problem: Problem, earlier: np.ndarray, later: np.ndarray, strict: bool = True) -> np.ndarray:
    assert problem.units is not None
    others = earlier[~np.isin(problem.units[earlier], problem.units[later])]
    if strict and problem.groups is not None and len(others) < MIN_PAST * len(earlier):
        raise InputError(
            "The groups recur throughout, so --group with --order-by leaves nothing to train on. To predict later "
            "rows of these groups, leave out --group; to predict new groups, leave out --order-by"
        )
    return others


def _custom(problem: Problem, cv: Any) -> list[Split]:
    from sklearn.model_selection import check_cv

    try:
        splitter = check_cv(cv, problem.y, classifier=bool(problem.classes))
        with warnings.catch_warnings(action="ignore"):  # ignored groups and rare classes get our own messages
            splits = list(splitter.split(problem.features.values, problem.y, problem.groups))
        positions = np.arange(len(problem.y))
        return [(positions[train], positions[valid]) for train, valid in splits]
    except (ValueError, IndexError) as error:
        rows = f"the {len(problem.y)} usable rows, which leave out any holdout"
        raise InputError(f"cv cannot split {rows}: {error}") from None


def _check_split(problem: Problem, train: np.ndarray, valid: np.ndarray) -> None:
    if np.isin(valid, train).any():
        raise InputError("A fold of cv trains on its own validation rows")
    if problem.groups is not None and np.isin(problem.groups[valid], problem.groups[train]).any():
        advice = "use a splitter such as GroupKFold, or leave out group or cv"
        raise InputError(f"A fold of cv parts a group: {advice}")
    if problem.order is not None and problem.order[train].max() > problem.order[valid].min():
        advice = "sort the table and use a splitter such as TimeSeriesSplit, or leave out order_by or cv"
        raise InputError(f"A fold of cv trains on later rows than it validates: {advice}")


def _copied(problem: Problem, train: np.ndarray, valid: np.ndarray) -> np.ndarray:
    assert problem.copies is not None
    return np.isin(problem.copies[train], problem.copies[valid])


def _without_copies(problem: Problem, splits: list[Split]) -> list[Split]:
    """No fold trains on a copy of its validation rows. Where that leaves too little, each row counts only once."""
    if (copies := problem.copies) is None:
        return splits
    apart = [(train[~_copied(problem, train, valid)], valid) for train, valid in splits]
    kept, before = (sum(len(np.unique(copies[train])) for train, _ in folds) for folds in (apart, splits))
    if kept >= MIN_KEPT * before and all(len(train) for train, _ in apart):
        return apart
    shuffled = np.random.default_rng(0).permutation(len(copies))
    once = np.isin(np.arange(len(copies)), shuffled[np.unique(copies[shuffled], return_index=True)[1]])
    return [(train[once[train]], valid[once[valid]]) for train, valid in splits if once[valid].any()]
