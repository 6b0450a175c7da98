"""A split of a problem's rows, which knows what may tune each of its folds.

Rounds, calibrations, thresholds and ensemble weights are all chosen by looking at labels. No such choice may see
the rows that score it, their groups or their copies, and in an ordered table it may see only the past.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from automl_bench.data.problem import Problem

BLOCKS = 5  # tiny folds are merged into this many, and a lone fold is cut into as many
TINY_FOLD_ROWS = 10
INNER_VALIDATION_SHARE = 0.2


class Blocks(NamedTuple):
    """The validation rows in parts that share their choices. Positions count along `Folds.rows`."""

    positions: list[np.ndarray]
    may_tune: np.ndarray  # row k marks the blocks that may make a choice for block k
    folds: list[np.ndarray] | None  # the folds in each block, unless the blocks cut across them


@dataclass(frozen=True, eq=False)
class Folds:
    """Row positions for training and for validation, fold by fold."""

    problem: Problem
    train: tuple[np.ndarray, ...]
    valid: tuple[np.ndarray, ...]

    def __len__(self) -> int:
        return len(self.valid)

    @property
    def rows(self) -> np.ndarray:
        """All validation sets, stacked as their predictions are."""
        return np.concatenate(self.valid)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.array([len(rows) for rows in self.valid])

    @property
    def tiny(self) -> bool:
        """Whether a fold alone says next to nothing, as in leave-one-out."""
        return bool(np.median(self.sizes) < TINY_FOLD_ROWS)

    @cached_property
    def repeat(self) -> np.ndarray:
        """Each fold's repeat: a new one starts when a row is validated again."""
        seen, starts = np.zeros(len(self.problem.y), bool), []
        for rows in self.valid:
            starts.append(seen[rows].any())
            seen &= not starts[-1]
            seen[rows] = True
        return np.cumsum(starts)

    @cached_property
    def may_tune(self) -> np.ndarray:
        """Row k marks the folds whose validation rows may make a choice for fold k."""
        allowed, order = self._block[:, None] != self._block, self.problem.order
        if order is not None:
            first = np.array([self.problem.first_unknown(rows) for rows in self.valid])
            last = np.array([order[rows].max() for rows in self.valid])
            starts = np.array([first[self._block == block].min() for block in self._block])
            return allowed & (last < starts[:, None])
        rows, starts = self.rows, np.cumsum(self.sizes) - self.sizes
        for fold, train in enumerate(self.train):  # rows that it could have been trained on
            trained = np.zeros(len(self.problem.y), bool)
            trained[train] = True
            allowed[fold] &= np.add.reduceat(trained[rows], starts, dtype=int) > self.sizes / 2
        return allowed & (self.repeat[:, None] == self.repeat)

    @cached_property
    def blocks(self) -> Blocks:
        if self.may_tune.any():
            by_fold = self.split(np.arange(self.sizes.sum()))
            members = [np.flatnonzero(self._block == block) for block in np.unique(self._block)]
            positions = [np.concatenate([by_fold[fold] for fold in folds]) for folds in members]
            may_tune = [[self.may_tune[np.ix_(one, other)].any() for other in members] for one in members]
            return Blocks(positions, np.array(may_tune), members)
        rows, order = self.rows, self.problem.order
        if order is None:
            distinct, position = np.unique(rows, return_inverse=True)
            block = stratified_order(self.problem, distinct, np.random.default_rng(0))[position] % BLOCKS
        else:
            block = periods(order[rows], BLOCKS)
        positions = [np.flatnonzero(block == number) for number in np.unique(block)]
        earlier = np.tri(len(positions), k=-1, dtype=bool)
        return Blocks(positions, earlier if order is not None else earlier | earlier.T, None)

    def needs_inner_split(self, fold: int) -> bool:
        """Whether a fit must find its number of steps within its training rows.

        Otherwise it trains until its validation loss stalls, and other folds pick a step from those reached.
        """
        return self.problem.order is not None or not self.may_tune[fold].any()

    def inner_split(self, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """The fold's training rows, split once more. With too few of them, both parts are the whole."""
        train = self.train[fold]
        held = set_aside(self.problem, train, INNER_VALIDATION_SHARE, 0)
        if not 0 < held.sum() < len(train):
            return train, train
        earlier, later = train[~held], train[held]
        known = self.problem.known_before(earlier, later)
        return known if 2 * len(known) > len(earlier) else earlier, later  # a gap may not take most of them

    def leave_rows_unseen(self) -> bool:
        """Whether some rows train no fold, as the newest do in a forward split."""
        trained = np.zeros(len(self.problem.y), bool)
        for train in self.train:
            trained[train] = True
        return not trained.all()

    def first(self, count: int) -> "Folds":
        return Folds(self.problem, self.train[:count], self.valid[:count])

    def recent(self) -> "Folds | None":
        """In an ordered table, the last folds: those that train on half of the rows or more, unless all do."""
        early = sum(2 * len(train) < len(self.problem.y) for train in self.train)
        if self.problem.order is None or not 0 < early < len(self):
            return None
        return Folds(self.problem, self.train[early:], self.valid[early:])

    def first_repeat(self) -> "Folds":
        return self.first(int((self.repeat == 0).sum()))

    def split(self, stacked: np.ndarray) -> list[np.ndarray]:
        """Cut what was stacked over all validation sets back into folds."""
        return np.split(stacked, np.cumsum(self.sizes)[:-1])

    @cached_property
    def _block(self) -> np.ndarray:
        """Each fold's block: itself, unless there are many tiny ones."""
        if not self.tiny or (self.repeat == 0).sum() <= BLOCKS:
            return np.arange(len(self))
        if self.problem.order is not None:
            return periods(np.array([self.problem.order[rows].min() for rows in self.valid]), BLOCKS)
        means = [self.problem.y[rows].mean() if self.problem.classes else 0 for rows in self.valid]
        return np.argsort(np.lexsort((np.array(means), self.repeat))) % BLOCKS + BLOCKS * self.repeat


def set_aside(problem: Problem, rows: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Marks that share of `rows`: the newest, or whole groups with the classes in proportion."""
    if problem.order is not None:
        return problem.order[rows] > np.quantile(problem.order[rows], 1 - share, method="lower")
    place = stratified_order(problem, rows, np.random.default_rng(seed))
    return np.floor((place + 1) * share + 0.5) > np.floor(place * share + 0.5)


def stratified_order(problem: Problem, rows: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The position of each row's group in a shuffled order, in which every k-th group makes a stratified fold.

    scikit-learn's StratifiedGroupKFold does this in a Python loop, which takes minutes for many groups.
    """
    units = rows if problem.units is None else problem.units[rows]
    _, units, sizes = np.unique(units, return_inverse=True, return_counts=True)
    label = np.round(np.bincount(units, problem.y[rows]) / sizes) if problem.classes else np.zeros(len(sizes))
    queue = np.lexsort((random.random(len(sizes)), np.log2(sizes).round(), label))
    return np.argsort(queue)[units]


def periods(order: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` stretches of time with about as many rows each. Rows with one time are never parted."""
    return np.searchsorted(np.sort(order), order) * count // len(order)


def sample_rows(rows: np.ndarray, size: int, labels: np.ndarray | None) -> np.ndarray:
    """About `size` of `rows`, always the same ones, keeping a few of every class."""
    if len(rows) <= size:
        return rows
    shuffled = np.random.default_rng(0).permutation(rows)
    if labels is None:
        return np.sort(shuffled[:size])
    return np.union1d(shuffled[:size], first_of_each(shuffled, labels, 3))


def first_of_each(rows: np.ndarray, labels: np.ndarray, most: int) -> np.ndarray:
    """The first `most` of `rows` for each label, in the order of the labels."""
    rows = rows[np.argsort(labels[rows], kind="stable")]
    return rows[np.arange(len(rows)) - np.searchsorted(labels[rows], labels[rows]) < most]
