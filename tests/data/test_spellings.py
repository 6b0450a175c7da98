"""A column of dates, periods, durations or codes is read as a whole, by one rule."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from automl_bench import describe

RANDOM = np.random.default_rng(0)


def column(values, name="x"):
    return pd.DataFrame({name: values})


def days(moments):
    return ((pd.DatetimeIndex(moments) - pd.Timestamp(0)) / pd.Timedelta(days=1)).tolist()


@pytest.mark.parametrize(
    ("texts", "moment"),
    [
        (
            ["15MAR2024", "Fri, 15 Mar 2024", "15th of March 2024", "2024-Mar-15", "2024年3月15日"],
            "2024-03-15",
        ),
        (
            ["15. März 2024", "15 de marzo de 2024", "15 mars 2024", "15 maart 2024", "2024. 3. 15."],
            "2024-03-15",
        ),
        (
            ["Fri Mar 15 10:30:00 2024", "15MAR2024:10:30:00", "March 15, 2024 at 10:30 AM"],
            "2024-03-15 10:30",
        ),
        (
            ["Fri, 15 Mar 2024 11:30:00 +0100", "20240315T103000Z", "2024-03-15 10:30:00,000"],
            "2024-03-15 10:30",
        ),
        (["2024-04", "2024M04", "04/2024", "Apr-24", "April 2024", "Apr '24", "2024年4月"], "2024-04-01"),
        (["2024Q2", "2024-Q2", "Q2 2024", "Q2-24", "2Q24", "FY24 Q2"], "2024-04-01"),
        (["2024-W05", "2024W5", "W05 2024", "2024-01-29/2024-02-04"], "2024-01-29"),
        (
            ["15.03.2024 14.58", "15/03/2024 14h58", "2024-03-15-14.58.00", "2024:03:15 14:58:00"],
            "2024-03-15 14:58",
        ),
        (
            ["15-Mar-24 02.58.00.000 PM", "Fri Mar 15 2024 15:58:00 GMT+0100 (Central European Time)"],
            "2024-03-15 14:58",
        ),
        (["2024 H2", "H2 2024"], "2024-07-01"),
    ],
    ids=lambda value: value[0],
)
def test_dates_and_periods_are_read_as_their_first_day(texts, moment, cells):
    for text in texts:
        assert cells(column([text, "2020-01-01"]))["x"] == pytest.approx(days([moment]) + days(["2020"])), (
            text
        )


@pytest.mark.parametrize("frequency", ["D", "W", "M", "Q"])
def test_periods_read_alike_stored_or_written(frequency, cells):
    periods = pd.period_range("2019-11", periods=30, freq=frequency)
    assert cells(column(periods))["x"] == cells(column(periods.astype(str)))["x"] == days(periods.start_time)


def test_numbers_that_end_in_a_year_are_dates_under_such_a_name(cells):
    for written in (["01052023", "29092022"], [1052023, 29092022]):
        assert cells(column(written, "sale_date"))["sale_date"] == days(["2023-05-01", "2022-09-29"])
    assert cells(column([5.2023, 11.202], "month"))["month"] == days(["2023-05", "2020-11"])


def test_a_word_beside_only_some_numbers_is_pointed_out():
    assert "'CR'" in describe(column(["100.00", "250.00", "75.00 CR"])).warnings[0]


def test_seasons_are_not_months(cells):
    assert cells(column(["2010-11", "2011-12", "2012-13"]))["x"] == days(["2010", "2011", "2012"])


@pytest.mark.parametrize("form", ["%d/%m/%y", "%d-%b-%y", "%b %d, %y", "%y-%m-%d"])
@pytest.mark.parametrize(
    ("name", "first", "last"),
    [
        ("date_of_birth", 1930, 2020),
        ("born", 1929, 1955),
        ("x", 1945, 1999),
        ("x", 1995, 2024),
        ("due", 2025, 2055),
    ],
)
def test_two_digit_years_follow_one_century_rule_which_is_stated(form, name, first, last, cells):
    moments = pd.date_range(f"{first}-01-01", f"{last}-12-31", freq="97D")
    frame = column(moments.strftime(form), name)
    options = {"date_format": {name: form}} if form == "%y-%m-%d" else {}
    assert cells(frame, **options)[name] == days(moments)
    assert any(f"--last-year {name}=YEAR" in note for note in describe(frame, **options).notes)


def test_the_user_can_name_the_century(cells):
    assert cells(column(["31/01/20", "31/01/24"]), last_year={"x": 1950})["x"] == days(
        ["1920-01-31", "1924-01-31"]
    )


def test_a_year_that_comes_first_is_told_from_a_day(cells):
    moments = pd.date_range("2021-01-01", "2023-12-31", freq="5D")
    assert cells(column(moments.strftime("%y-%m-%d")))["x"] == days(moments)


def test_dates_in_both_orders_are_pointed_out():
    (warning,) = describe(column(["01/31/2024", "02/28/2024", "03/04/2024", "25/03/2024"])).warnings[:1]
    assert "1 can only be day-first" in warning


DURATIONS = {
    "units": lambda minutes: f"{minutes // 60}h {minutes % 60}m",
    "only the units needed": lambda minutes: f"{minutes // 60}h " * (minutes >= 60) + f"{minutes % 60}m",
    "words": lambda minutes: f"{minutes // 60} hrs, {minutes % 60} mins",
    "chinese": lambda minutes: f"{minutes // 60}小时{minutes % 60}分",
    "pandas": lambda minutes: str(pd.Timedelta(minutes=minutes)),
    "python": lambda minutes: str(dt.timedelta(minutes=minutes)),
    "iso": lambda minutes: pd.Timedelta(minutes=minutes).isoformat(),
    "a sheet's cells": lambda minutes: dt.timedelta(minutes=minutes),
}


@given(st.lists(st.integers(0, 10_000), min_size=1, max_size=20), st.sampled_from(list(DURATIONS)))
def test_durations_are_seconds(cells, minutes, form):
    minutes = [*minutes, 3001, 4002]
    frame = column(pd.Series(list(map(DURATIONS[form], minutes)), dtype=object))
    assert cells(frame)["x"] == pytest.approx([60 * count for count in minutes])


@pytest.mark.parametrize(
    "written",
    [
        {"6 months": 6, "18 months": 18, "2 years": 24},
        {"9am": 9, "4 pm": 16, "4:30 p.m.": 16.5, "10h30": 10.5},
        {"3:25.5": 205.5 / 60, "1:00.0": 1},
        {"120:30:00": 120.5, "-0:30": -0.5},
    ],
    ids=lambda written: next(iter(written)),
)
def test_times_share_the_columns_unit(written, cells):
    assert cells(column(list(written)))["x"] == pytest.approx(list(written.values()))


@pytest.mark.parametrize(
    "words", ["好吃 满意 很快 难吃 失望 太慢 米饭 今天", "とても 美味 しい 遅い です 最悪 また 来る"]
)
def test_short_comments_without_spaces_are_text_and_names_are_not(words):
    comments = ["".join(RANDOM.choice(words.split(), 3)) for _ in range(200)]
    assert describe(column(comments)).columns[0].kind == "text"
    assert describe(column(words.split() * 20)).columns[0].kind == "category"


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("x", pd.Categorical(RANDOM.integers(10_000, 10_050, 300)), "category"),
        ("x", pd.Categorical(RANDOM.integers(10_000, 10_050, 300).astype(str)), "category"),
        ("zip", RANDOM.integers(2_000, 99_999, 300), "category"),
        ("ProductCode", RANDOM.integers(100, 150, 300), "category"),
        ("x", [*RANDOM.integers(10_000, 10_300, 2_000).astype(str), "02134", "10001", "10007"], "category"),
        ("lines_of_code", RANDOM.integers(100, 150, 300), "number"),
        ("zipper_length", RANDOM.integers(100, 150, 300), "number"),
    ],
)
def test_codes_are_labels(name, values, kind):
    assert describe(column(values, name)).columns[0].kind == kind


def with_value(values, value, rows):
    return np.r_[np.full(rows, value), values[rows:]]


READINGS, RATINGS = RANDOM.normal(3, 1, 500).round(1), RANDOM.integers(1, 6, 500)


@pytest.mark.parametrize(
    ("values", "code", "rows"),
    [
        (READINGS, -200, 90),
        (READINGS + 900, -1, 50),
        (RATINGS, 6e8, 1),
        (RATINGS, 99, 5),
        (READINGS, -9999, 1),
    ],
)
@pytest.mark.parametrize("name", ["x", "y"])
def test_a_likely_code_for_missing_is_named_and_can_be_declared(values, code, rows, name):
    table = pd.DataFrame(RANDOM.normal(size=(500, 2)), columns=["x", "y"]).assign(
        **{name: with_value(values, code, rows)}
    )
    (warning,) = describe(table, target="y", task="regression").warnings
    assert f"in {rows} row" in warning and f"--missing {name}={code:.0f}" in warning
    declared = describe(table, target="y", task="regression", missing=f"{name}={code:.0f}")
    summary = declared.columns[name == "y"]
    assert (declared.warnings, summary.missing, summary.mean) == (
        (),
        rows,
        pytest.approx(values[rows:].mean()),
    )


@pytest.mark.parametrize(
    "values",
    [
        RANDOM.lognormal(0, 2, 500),
        RANDOM.poisson(6, 500) - 1,
        with_value(RANDOM.normal(900, 10, 500), 0, 200),
        RANDOM.integers(0, 100, 500),
        RANDOM.choice([-1, 0, 1], 500),
    ],
)
def test_ordinary_extremes_are_no_codes(values):
    assert describe(column(values)).warnings == ()


def test_declared_codes_apply_to_words_and_dates(cells):
    frame = pd.DataFrame(
        {
            "n": ["1 kg", "2 kg", "-9 kg"],
            "w": ["1", "2", "Refused"],
            "d": ["2024-01-01", "2024-01-02", "01/01/1900"],
        }
    )
    assert cells(frame, missing=[-9, "refused", "d=1900-01-01"]) == {
        "n": [1, 2, None],
        "w": [1, 2, None],
        "d": [*days(["2024-01-01", "2024-01-02"]), None],
    }


DAYS = pd.date_range("2020-01-01", periods=60)


@pytest.mark.parametrize(
    ("index", "name"),
    [
        (DAYS, "index"),
        (DAYS.to_period("D").rename("when"), "when"),
        (DAYS.strftime("%Y-%m-%d").rename("when"), "when"),
        (pd.MultiIndex.from_arrays([["a"] * 60, DAYS], names=["shop", "when"]), "when"),
    ],
)
def test_dates_in_the_index_get_the_hint_and_can_set_the_order(index, name, problem_from):
    table = pd.DataFrame(RANDOM.normal(size=(60, 2)), columns=["x", "y"], index=index).iloc[::-1]
    shuffled, ordered = problem_from(table), problem_from(table, order_by=name)
    assert [column.name for column in shuffled.features.columns] == ["x"]
    assert f"Dates in {name!r}" in shuffled.warnings[0] and "--order-by" in shuffled.warnings[0]
    assert (ordered.order.tolist(), ordered.warnings) == (list(range(59, -1, -1)), ())
