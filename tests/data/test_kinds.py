import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from automl_bench import InputError, describe


def column(*values, name="x"):
    return pd.DataFrame({name: list(values)})


def kind(frame, **options):
    return describe(frame, **options).columns[0].kind


def days(*dates):
    return [(dt.datetime.fromisoformat(date) - dt.datetime(1970, 1, 1)) / dt.timedelta(1) for date in dates]


@pytest.mark.parametrize(
    "written",
    [
        {"12%": 12, "8.9 %": 8.9, "-3%": -3},
        {"$1,200": 1200, "$56.7M": 56_700_000, "$537K": 537_000, "-$5": -5, "($2.50)": -2.5},
        {"1.234,5 €": 1234.5, "7,4 €": 7.4, "1.200 €": 1200},
        {"1\u00a0234,5": 1234.5, "0,5": 0.5},
        {"1'234.5": 1234.5, "12,34,567": 1_234_567},
        {"(3)": -3, "4-": -4, "−5": -5, "１２": 12, "1E+03": 1000, ".5": 0.5},
        {"500k": 500_000, "1.2m": 1_200_000, "24G": 24e9},
        {"$500k": 500_000, "$1.2m": 1_200_000, "$1.5 billion": 1.5e9, "$ -": 0},
        {"1.5万": 15_000, "5 lakh": 500_000, "9800": 9800},
        {"1,25,000": 125_000, "75,000": 75_000},
        {"59,-": 59, "24,50": 24.5},
        {"36 months": 36, "1 month": 1},
        {"5kg": 5, "7.5 kg": 7.5},
        {"10:30": 10.5, "0:15:00": 0.25, "1:30 PM": 13.5, "12:00 AM": 0},
    ],
    ids=lambda written: next(iter(written)),
)
def test_numbers_are_read_as_people_write_them(written, cells):
    assert cells(column(*written))["x"] == list(written.values())


@pytest.mark.parametrize(
    "values",
    [
        ["735-739", "715-719"],
        ["02134", "10001"],
        ["1B", "2B"],
        ["5 kg", "7 lb"],
        ["$5", "€7"],
        ["1", "2", "3+"],
        ["< 1 year", *(f"{years} years" for years in range(1, 10)), "10+ years"],
        ["1.2.10", "1.3.11"],
        ["May", "June"],
    ],
    ids=lambda values: values[-1],
)
def test_labels_that_resemble_numbers_or_dates_stay_labels(values, cells):
    assert cells(column(*values * 20))["x"] == values * 20


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=2, unique=True),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_grouped_digits_round_trip(cells, cents, marks):
    texts = [f"{Decimal(cent) / 100:,.2f}".translate(str.maketrans(",.", marks)) for cent in cents]
    assert cells(column(*texts), columns="x")["x"] == pytest.approx([cent / 100 for cent in cents], rel=1e-12)


def test_a_number_that_could_be_read_either_way_names_the_setting(write, cells):
    path = write("x;y\n1,234;a\n2,500;b\n")
    assert cells(path)["x"] == [1.234, 2.5]
    assert "--decimal '.'" in describe(path).notes[0]
    assert cells(path, decimal=".")["x"] == [1234, 2500]
    assert cells(write("x;y\n1.234;0,5\n2.500;1,5\n"))["x"] == [1234, 2500]


@pytest.mark.parametrize("marker", ["?", "n/a", "#N/A", "NULL", "", " "])
def test_markers_of_missing_values_count_in_any_column(marker, write, cells):
    path = write(f"x,y,z\n1.5,a,1\n{marker},{marker},2\n2.5,b,1\n")
    assert cells(path) == {"x": [1.5, None, 2.5], "y": ["a", None, "b"], "z": [1, 2, 1]}


@pytest.mark.parametrize("mark", ["NA", "None", "-"])
def test_other_markers_are_missing_among_numbers_and_values_among_words(mark, write, cells):
    assert cells(write(f"x,y\n1.5,ZA\n{mark},{mark}\n2.5,BW\n")) == {
        "x": [1.5, None, 2.5],
        "y": ["ZA", mark, "BW"],
    }


def test_a_stray_word_or_infinity_is_missing_and_is_pointed_out():
    summary = describe(column(*np.linspace(0, 1, 30), "about 7", np.inf, 1e300))
    assert (summary.columns[0].kind, summary.columns[0].missing, summary.columns[0].max) == (
        "number",
        2,
        1e300,
    )
    assert np.isfinite(summary.columns[0].std)
    assert (
        "1 cell that cannot be read as a number" in summary.warnings[0]
        and "data row 31" in summary.warnings[0]
    )
    assert "1 infinite value" in summary.warnings[1]


def test_a_repeated_word_among_many_numbers_is_missing_and_a_real_mix_is_pointed_out():
    numbers = [f"{value:.3f}" for value in np.linspace(0, 1, 100)]
    assert describe(column(*numbers, *["unknown"] * 30)).columns[0].missing == 30
    mixed = describe(column(*numbers, *"abcdefghij"))
    assert mixed.columns[0].kind == "category" and "--kind x=number" in mixed.warnings[0]


DATE_FORMATS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%y",
    "%d %b %Y",
    "%B %d, %Y",
    "%d-%b-%y",
]


@given(
    st.lists(st.datetimes(dt.datetime(1980, 1, 1), dt.datetime(2020, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(DATE_FORMATS),
    st.sampled_from(["", " %H:%M:%S", " %I:%M %p"]),
)
def test_dates_round_trip(cells, moments, date_format, time_format):
    texts = [moment.strftime(date_format + time_format) for moment in [*moments, dt.datetime(2021, 1, 31)]]
    truth = [dt.datetime.strptime(text, date_format + time_format).isoformat() for text in texts]
    assert cells(column(*texts))["x"] == pytest.approx(days(*truth), abs=1e-7)


def test_time_zones_become_utc(cells):
    read = cells(column("2024-01-01T12:00:00+05:30", "2024-07-01T12:00:00Z"))["x"]
    assert read == pytest.approx(days("2024-01-01 06:30", "2024-07-01 12:00"), abs=1e-7)


def test_dates_that_could_be_read_either_way_name_the_setting(cells):
    frame = column("01/02/2024", "03/04/2024")
    assert "--date-order day-first" in describe(frame).warnings[0]
    assert cells(frame)["x"] == days("2024-01-02", "2024-03-04")
    assert cells(frame, date_order="day-first")["x"] == days("2024-02-01", "2024-04-03")


def test_numbers_are_dates_only_under_such_a_name(cells):
    assert cells(column(20240131, 20240201, name="date"))["date"] == days("2024-01-31", "2024-02-01")
    assert cells(column(45292, 45323, name="sale date"))["sale date"] == days("2024-01-01", "2024-02-01")
    assert (
        kind(column(45292, 45323, name="updates")) == kind(column(2012.917, 2013.5, name="date")) == "number"
    )


RANDOM = np.random.default_rng(0)
KINDS = {
    "row number": ("x", np.arange(1, 201), "id"),
    "shuffled row number": ("x", RANDOM.permutation(200), "id"),
    "named key": ("customerID", RANDOM.choice(10**9, 200, replace=False), "id"),
    "hash": ("x", [RANDOM.bytes(6).hex() for _ in range(200)], "id"),
    "numbered name": ("x", [f"Customer {row}" for row in range(200)], "id"),
    "distinct whole measurements": ("salary", RANDOM.choice(10**5, 200, replace=False), "number"),
    "sorted measurements": ("x", np.sort(RANDOM.normal(size=200)), "number"),
    "a grid of doses": ("x", np.arange(200) * 5, "number"),
    "years": ("year", np.arange(1820, 2020), "number"),
    "a name that merely ends in id": ("paid", RANDOM.choice(10**5, 200, replace=False), "number"),
    "many labels": ("shop_id", [f"s{row % 120}" for row in range(200)], "category"),
    "sentences": ("x", [" ".join(RANDOM.choice(list("abcdefgh"), 8)) for _ in range(200)], "text"),
    "yes and no": ("x", ["Yes", "no", "YES", None], "boolean"),
    "tick box": ("x", ["x", None, None], "category"),
    "one value": ("x", [7, 7, 7], "constant"),
    "no value": ("x", [None, "?", ""], "empty"),
}


@pytest.mark.parametrize("case", KINDS)
def test_kinds_are_inferred(case):
    name, values, expected = KINDS[case]
    assert kind(pd.DataFrame({name: values, "other": RANDOM.normal(size=len(values))})) == expected


def test_the_user_can_override_kind_date_format_and_order(cells, problem_from):
    frame = pd.DataFrame({"zip": [1, 2, 2] * 4, "day": [20240131, 20240201] * 6, "size": list("MSLL") * 3})
    options = {
        "kind": {"zip": "category"},
        "date_format": {"day": "%Y%m%d"},
        "category_order": {"size": "S,M,L"},
    }
    read = cells(frame, **options)
    assert (read["zip"][:2], read["day"][:2]) == (["1", "2"], days("2024-01-31", "2024-02-01"))
    size = problem_from(frame.assign(y=np.linspace(0, 1, 12)), **options).features.columns[2]
    assert (size.levels, size.ordered) == (("S", "M", "L"), True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kind": {"x": "numbr"}}, "Did you mean 'number'"),
        ({"kind": {"z": "number"}}, "No column named 'z'"),
        ({"kind": {"x": "number"}}, "No cell of 'x' can be read as a number"),
        ({"date_format": {"x": "%Q"}}, "Bad date format"),
        ({"category_order": {"x": "S,M"}}, "leaves out 'L'"),
    ],
)
def test_a_wrong_override_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        describe(column("S", "M", "L"), **options)


def test_case_is_a_slip_in_words_but_meant_in_genotypes(cells):
    frame = column("Male", "male", "Male", "Female", "FEMALE.", "Female")
    assert cells(frame)["x"] == ["Male"] * 3 + ["Female"] * 3
    assert len(set(cells(frame, merge_spellings=False)["x"])) == 4
    assert cells(column("AA", "Aa", "aa"))["x"] == ["AA", "Aa", "aa"]


PLAIN = pd.DataFrame(
    {
        "whole": [1, 5, None, 5],
        "real": [0.5, None, 2.25, 1.0],
        "word": ["a", None, "b", "a"],
        "flag": [True, False, None, True],
        "day": pd.to_datetime(["2024-01-01", None, "2024-03-01", "2024-01-01"]),
    }
)


def with_arrow(frame):
    pytest.importorskip("pyarrow")
    return frame.convert_dtypes(dtype_backend="pyarrow")


def as_polars(frame):
    return pytest.importorskip("polars").DataFrame(
        frame.astype(object).where(frame.notna(), None).to_dict("list")
    )


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame.convert_dtypes,
        lambda frame: frame.astype(dict.fromkeys(["word", "flag", "day"], "category")),
        lambda frame: frame.astype(object),
        lambda frame: frame.astype("string"),
        lambda frame: frame.set_axis(["k", "k", 3, None]),
        with_arrow,
        as_polars,
    ],
)
def test_dtypes_and_the_index_change_nothing(convert, cells):
    assert cells(convert(PLAIN)) == cells(PLAIN)


def test_the_callers_frame_is_not_changed(problem_from):
    frame = pd.DataFrame(
        {0: [" a", "b", "?", "b"], (1, "x"): [1.0, np.inf, 2, 3], "y": ["Yes", "no", "no", "yes"]}
    )
    before = frame.copy()
    assert [column.name for column in problem_from(frame).features.columns] == ["0", "1 x"]
    pd.testing.assert_frame_equal(frame, before)
