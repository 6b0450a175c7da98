import numpy as np
import pytest
from hypothesis import given, strategies as st

from automl_bench.data.problem import Column, Features, Problem
from automl_bench.data.splits.folds import sample_rows
from automl_bench.data.splits.splitting import make_folds, split_holdout
from automl_bench.settings.run import ValidationSettings


def problem(rows, seed, **arrays):
    y = np.random.default_rng(seed).permutation(rows) % 2
    features = Features((Column("x", "number"),), np.zeros((rows, 1)))
    return Problem("table", "binary", Column("y", "category"), (0, 1), features, y, np.arange(rows), **arrays)


keys = (
    st.lists(st.integers(0, 30), min_size=20, max_size=120)
    .filter(lambda values: len(set(values)) > 7)
    .map(np.array)
)


@given(keys, st.integers(2, 6), st.integers(0, 99))
def test_each_repeat_validates_every_row_once_and_never_parts_a_group(groups, count, seed):
    folds = make_folds(
        problem(len(groups), seed, groups=groups), ValidationSettings(folds=count, repeats=2, seed=seed)
    )
    assert len(folds) == 2 * count
    for repeat in (0, 1):
        validated = np.concatenate([folds.valid[fold] for fold in np.flatnonzero(folds.repeat == repeat)])
        assert sorted(validated) == list(range(len(groups)))
    for fold, (train, valid) in enumerate(zip(folds.train, folds.valid, strict=True)):
        assert not set(groups[train]) & set(groups[valid])
        assert not any(set(valid) & set(folds.valid[other]) for other in np.flatnonzero(folds.may_tune[fold]))


@given(keys, st.integers(2, 6))
def test_forward_folds_train_only_on_the_past(order, count):
    if np.mean(order == order.max()) > 0.5:
        return
    folds = make_folds(problem(len(order), 0, order=order), ValidationSettings(folds=count))
    assert all(
        order[train].max() < order[valid].min() for train, valid in zip(folds.train, folds.valid, strict=True)
    )
    assert folds.leave_rows_unseen()
    assert not np.triu(folds.may_tune).any()


@given(st.integers(40, 400), st.floats(0.1, 0.5), st.integers(0, 99))
def test_a_holdout_has_its_share_of_each_class(rows, fraction, seed):
    whole = problem(rows, seed)
    kept, held = split_holdout(whole, fraction, seed)
    assert sorted([*kept.rows, *held.rows]) == list(range(rows))
    assert np.bincount(held.y) == pytest.approx(fraction * np.bincount(whole.y), abs=1)


def test_a_sample_keeps_the_rarest_class():
    labels = np.r_[np.zeros(5000, int), 1]
    sample = sample_rows(np.arange(len(labels)), 100, labels)
    assert 5000 in sample
    assert 100 <= len(sample) <= 104
