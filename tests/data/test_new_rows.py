"""New rows are read by the decisions that training stored, one row like another."""

import datetime as dt

import msgspec
import numpy as np
import pandas as pd
import pytest

from automl_bench import InputError, describe
from automl_bench.data.new_rows import Origin, read_new_rows
from automl_bench.data.problem import Column
from automl_bench.settings.options import build
from automl_bench.settings.table import ReadSettings

TRAINING = (
    "code;price;day;member;y\n"
    + "007;1.200,5;31/01/2024;yes;a\n1.0;7,5;01/02/2024;no;b\nx;8;02/02/2024;no;a\n" * 4
)


def day(text):
    return (pd.Timestamp(text) - pd.Timestamp(0)) / pd.Timedelta(days=1)


@pytest.fixture
def reader(problem_from):
    """Train on a source, store its columns as a run does, and read new rows by them."""

    def train(source, **options):
        stored = msgspec.json.encode(problem_from(source, **options).features.columns)
        columns = msgspec.json.decode(stored, type=tuple[Column, ...])
        origin = Origin.of(describe(source, **{"target": "y", **options}))
        return lambda rows, **reading: read_new_rows(rows, columns, origin, build(ReadSettings, reading))

    return train


@pytest.fixture
def read(reader, write):
    return reader(write(TRAINING, "training.csv"))


@pytest.fixture
def values(reader):
    """The values of `new` cells in a column that was trained on `trained`."""

    def call(trained, new, name="x", **options):
        cells = pd.concat([pd.Series(trained)] * 8, ignore_index=True)
        table = pd.DataFrame({name: cells, "y": np.random.default_rng(0).normal(size=len(cells))})
        return reader(table, **options)(pd.DataFrame({name: new})).features.values[:, 0].tolist()

    return call


def test_one_row_is_read_as_training_decided_whatever_it_looks_like(read, write):
    new = read(write("ticket,member,day,price,code\n00420,TRUE,01/02/2024,1.200,007\n"))
    assert new.features.values.tolist() == [[0, 1200, day("2024-02-01"), 1]]
    assert new.table.frame.ticket[0] == "00420"


def test_a_frame_whose_cells_pandas_has_parsed_still_matches(read):
    frame = pd.DataFrame({"Code": [7, 1], "price": 1.2, "day": pd.Timestamp("2024-02-01"), "member": [0, 1]})
    assert read(frame).features.values.tolist() == [[at, 1.2, day("2024-02-01"), at] for at in (0, 1)]


def test_new_labels_follow_the_known_ones(read, write):
    features = read(write("code,price,day,member\nnew,,,\n,,,\nx,?,NA,maybe\n")).features
    assert features.columns[0].levels == ("007", "1.0", "x", "new")
    np.testing.assert_equal(
        features.values[:, [0, 1, 3]], [[3, np.nan, np.nan], [np.nan] * 3, [2, np.nan, np.nan]]
    )


@pytest.mark.parametrize("odd", ["NA,NA", ",", "unknown,unknown", "-,-", "None,"])
@pytest.mark.parametrize("place", [0, 2, 4])
def test_a_row_of_missing_values_is_a_row_wherever_it_stands(odd, place, reader, write):
    read = reader(pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=["a", "b", "y"]))
    lines, expected = ["1.5,2"] * 4, [[1.5, 2]] * 4
    lines.insert(place, odd)
    expected.insert(place, [np.nan] * 2)
    np.testing.assert_equal(read(write("\n".join(["a,b", *lines, "", ""]))).features.values, expected)


def test_a_row_of_units_is_skipped_if_training_had_one(reader, write):
    text = "a,b,y\nkg,cm,s\n" + "".join(f"{at}.5,{at % 4},{at * at % 7}.5\n" for at in range(30))
    assert len(reader(write(text))(write(text, "new.csv")).features.values) == 30


def test_a_blank_line_in_a_single_column_is_missing(reader, write):
    read = reader(pd.DataFrame({"x": [1.5, 2.5, 3.5] * 4, "y": np.arange(12) / 2}))
    np.testing.assert_equal(
        read(write('x\n1.5\n\n2.5\n""\n\n')).features.values[:, 0], [1.5, np.nan, 2.5, np.nan]
    )


def test_a_missing_column_is_named(read, write):
    with pytest.raises(InputError, match="used in training: 'price'"):
        read(write("code,day,member\nx,,no\n"))


@pytest.mark.parametrize(
    ("trained", "new", "expected"),
    [
        (["12%", "30%", "5%"], ["12%", 12, "12 %"], [12] * 3),
        ([0.12, 0.3, 0.05], ["12%", 0.12, "0,12"], [0.12] * 3),
        ([12, 30, 5], ["12%", "12.0", " 12 "], [12] * 3),
        (["$5", "$1,200", "$9"], ["USD 1,200", "$1.2k", 1200], [1200] * 3),
        (["5 lb", "70 lb", "9 lb"], ["7 lbs", "7LB"], [7] * 2),
        (
            ["45 min", "90 min", "5 min"],
            ["1h 30m", "1.5 h", "1:30", "PT90M", dt.timedelta(hours=1.5)],
            [90] * 5,
        ),
        (["1:30", "0:45", "2:00"], pd.to_timedelta(["90min"]), [1.5]),
        (pd.to_timedelta(["1h", "2h", "5min"]), ["0 days 01:30:00", "90 min", "1:30:00"], [5400] * 3),
        (["59:30", "1:02:15", "48:00"], ["12:30"], [12.5]),
        (["12 months", "60 months"], ["36m", "3 yrs"], [36] * 2),
        (["2022-03-01", "2023-12-01"], ["23-03-15"], [day("2023-03-15")]),
        ([0, 1, 1], [True, False, "yes", "FALSE"], [1, 0, 1, 0]),
        ([True, False], [1.0, 0.0, "1.0", "Y"], [1, 0, 1, 1]),
        (["M", "F"], ["Male", "female", 0], [1, 0, 2]),
        (["a", "12345678901234567891", "b"], ["12345678901234567892", "012345678901234567891"], [3, 0]),
        (["1945-03-01", "1999-03-01"], ["15/03/50", "15-Mar-50"], [day("1950-03-15")] * 2),
        (
            ["2024-03-01", "2024-04-01"],
            [45366, 20240315, 1710460800000, "15 März 2024"],
            [day("2024-03-15")] * 4,
        ),
    ],
)
def test_an_equal_value_is_read_alike_however_it_is_spelled(trained, new, expected, values):
    assert values(trained, new) == pytest.approx(expected)
    assert [values(trained, [cell])[0] for cell in new] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("trained", "new", "expected"),
    [
        (["1,200", "3.5", "900"], ["1,234", "2,5"], [1234, 2.5]),
        (["01/31/2024", "02/03/2024"], ["02/03/2024", "25/03/2024"], [day("2024-02-03"), day("2024-03-25")]),
        ([5, 70, 9], ["5 kg", "6 kg", "7 lb"], [5, 6, 7]),
        (
            ["01/31/45", "01/31/70", "01/31/99"],
            ["01/31/20", "01/31/60"],
            [day("2020-01-31"), day("1960-01-31")],
        ),
    ],
)
def test_a_stray_cell_changes_no_other(trained, new, expected, values):
    assert values(trained, new) == [values(trained, [cell])[0] for cell in new] == expected


def test_a_file_from_another_country_is_read_by_its_own_conventions(reader, write):
    read = reader(write("x,d,y\n" + "1.5,01/31/2024,a\n2.25,02/03/2024,b\n3,02/04/2024,a\n" * 4))
    new = read(write("x;d\n1,234;02/03/2024\n1,5;25/03/2024\n2;26/03/2024\n2;27/03/2024\n", "new.csv"))
    assert new.features.values[0].tolist() == [1.234, day("2024-03-02")]
    assert "can only be day-first, unlike those in training" in new.warnings[0]
    alone = read(write("x;d\n1,234;02/03/2024\n", "one.csv"), decimal=",", date_order="day-first")
    assert alone.features.values.tolist() == [[1.234, day("2024-03-02")]]


def test_doubtful_zones_and_repeated_names_are_pointed_out(reader):
    times = pd.date_range("2024-01-01", periods=30, freq="h", tz="America/New_York")
    table = pd.DataFrame({"t": times, "y": np.arange(30) % 7 / 2})
    read = reader(table)
    assert read(table.assign(t=times.tz_convert("UTC"))).warnings == []
    assert "had time zones" in read(table.assign(t=times.tz_localize(None))).warnings[0]
    assert "Several columns are called 't'" in read(table[["t", "t"]]).warnings[0]


def test_declared_codes_are_missing_in_new_rows_too(values, reader):
    read = values([1.5, 2.5, -200], ["-200.0", -200, 2], missing=-200)
    np.testing.assert_equal(read, [np.nan, np.nan, 2])
    read = reader(pd.DataFrame({"x": [1.5, 2.5] * 6, "y": np.arange(12) / 2}))
    assert np.isnan(read({"x": 9}, missing={"x": 9}).features.values).all()


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame, np.ndarray.tolist])
def test_unnamed_columns_are_matched_exactly_or_refused(wrap, reader):
    table = np.random.default_rng(0).normal(size=(40, 6))
    table[:, -1] = 0
    read, features = reader(table, target=0), table[:, 1:5]
    for given in (table, table[:, 1:], features):
        np.testing.assert_equal(read(wrap(given)).features.values, features)
    with pytest.raises(InputError, match="3 unnamed columns, and the model needs 4 or 5 or 6"):
        read(wrap(table[:, :3]))


def test_a_headerless_file_without_its_label_does_not_shift(reader, write):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4)).round(3)).assign(zero=0)
    read = reader(write(table.to_csv(header=False, index=False)), target="column_1")
    new = write(table.iloc[:, 1:].to_csv(header=False, index=False), "new.csv")
    np.testing.assert_equal(read(new).features.values, table.iloc[:, 1:4])
