"""Folds under `--horizon` and `--gap`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from sklearn.model_selection import TimeSeriesSplit

from automl_bench import InputError
from automl_bench.data.make_problem import make_problem
from automl_bench.data.sources import load_table
from automl_bench.data.splits.splitting import make_folds, split_holdout
from automl_bench.settings.run import ValidationSettings


def table_of(times):
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {"when": times, "x": random.normal(size=len(times)), "y": random.normal(size=len(times))}
    )


def folds_of(times, **options):
    settings = ValidationSettings(target="y", order_by="when", **options)
    return make_folds(make_problem(load_table(table_of(times), settings), settings), settings)


def as_lists(splits):
    return [(list(train), list(valid)) for train, valid in splits]


@given(st.integers(1, 9), st.integers(0, 9), st.sampled_from(["", "h", "d", "w", "mo", "months", "q", "y"]))
def test_on_even_steps_the_folds_are_those_of_time_series_split(horizon, gap, unit):
    steps = {"h": "h", "d": "D", "w": "W", "mo": "MS", "months": "ME", "q": "QE", "y": "YS"}
    times = pd.date_range("1960-01-01", periods=60, freq=steps[unit]) if unit else np.arange(60) / 10
    horizon_span, gap_span = (f"{count}{unit}" if unit else str(count / 10) for count in (horizon, gap))
    folds = folds_of(times, horizon=horizon_span, gap=gap_span)
    expected = TimeSeriesSplit(5, test_size=horizon, gap=gap).split(times)
    assert as_lists(zip(folds.train, folds.valid, strict=True)) == as_lists(expected)


def test_nothing_in_the_gap_tunes_a_fold_or_precedes_the_holdout():
    folds = folds_of(np.arange(100), horizon="10", gap="3")
    assert list(np.flatnonzero(folds.may_tune[4])) == [0, 1, 2]
    train, valid = folds.inner_split(4)
    assert valid.min() - train.max() == 4
    searched, holdout = split_holdout(folds.problem, 0.2, 0)
    assert holdout.rows.min() - searched.rows.max() == 4


def test_a_long_horizon_gives_as_many_folds_as_have_a_past():
    assert [len(train) for train in folds_of(np.arange(100), horizon="40").train] == [20, 60]


def test_a_run_says_how_far_ahead_its_score_holds_and_nests(run):
    table = table_of(pd.date_range("2020-01-01", periods=200)).eval("y = y + 3 * x")
    finished = run(
        table, "y", order_by="when", horizon="2w", gap="1w", models=["linear"], nested=True, folds=2
    )
    assert list(finished.out_of_fold().row) == list(range(172, 200))
    assert "up to 2w ahead" in finished.verdict()


@pytest.mark.parametrize(
    ("dated", "options", "cause"),
    [
        (True, {"horizon": 3}, "such as 12h"),
        (True, {"horizon": "3m"}, "such as 12h"),
        (True, {"gap": "-1d"}, "such as 12h"),
        (True, {"horizon": "9999999y"}, "too far"),
        (False, {"horizon": "3d"}, "a plain number"),
        (False, {"horizon": 0}, "above zero"),
        (False, {"horizon": 500}, "no earlier rows"),
        (False, {"gap": 1, "order_by": None}, "needs --order-by"),
        (False, {"gap": 1, "cv": TimeSeriesSplit()}, "cv sets the folds"),
    ],
)
def test_a_span_that_cannot_be_used_is_refused(run, dated, options, cause):
    table = table_of(pd.date_range("2020-01-01", periods=60) if dated else np.arange(60))
    with pytest.raises(InputError, match=cause):
        run(table, "y", **{"order_by": "when", **options})


@pytest.mark.parametrize("zone", ["Europe/Paris", "America/New_York", "Pacific/Auckland"])
@pytest.mark.parametrize(("step", "horizon", "rows"), [("MS", "1mo", 1), ("D", pd.Timedelta("70D"), 70)])
def test_daylight_saving_moves_no_row_to_another_period(run, zone, step, horizon, rows):
    table = table_of(pd.date_range("2000-01-01", periods=400 if rows > 1 else 42, freq=step, tz=zone))
    finished = run(table, "y", order_by="when", horizon=horizon, models=["linear"], workers=1)
    assert list(finished.out_of_fold().fold.value_counts()) == [rows] * 5
