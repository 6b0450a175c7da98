import msgspec
import numpy as np
import pandas as pd
import pytest

from automl_bench import InputError
from automl_bench.settings.table import ReadSettings, TableSettings
from automl_bench.tables.encoding import read_features, read_test
from automl_bench.tables.problem import Column

TRAINING = (
    "code;price;day;member;y\n"
    + "007;1.200,5;31/01/2024;yes;a\n1.0;7,5;01/02/2024;no;b\nx;8;02/02/2024;no;a\n" * 4
)
FIRST_OF_FEBRUARY = (pd.Timestamp("2024-02-01") - pd.Timestamp(0)).days


@pytest.fixture
def problem(pose, write):
    return pose(write(TRAINING, "training.csv"))


@pytest.fixture
def read(problem):
    stored = msgspec.json.decode(msgspec.json.encode(problem.features.columns), type=tuple[Column, ...])
    return lambda source: read_features(source, stored, ReadSettings())


def test_one_row_is_read_as_training_decided_whatever_it_looks_like(read, write):
    table, features = read(write("ticket,member,day,price,code\n00420,TRUE,01/02/2024,1.200,007\n"))
    assert features.values.tolist() == [[0, 1200, FIRST_OF_FEBRUARY, 1]]
    assert table.frame.ticket[0] == "00420"


def test_a_frame_whose_cells_pandas_has_parsed_still_matches(read):
    frame = pd.DataFrame({"Code": [7, 1], "price": 1.2, "day": pd.Timestamp("2024-02-01"), "member": [0, 1]})
    assert read(frame)[1].values.tolist() == [[0, 1.2, FIRST_OF_FEBRUARY, 0], [1, 1.2, FIRST_OF_FEBRUARY, 1]]


def test_new_labels_follow_the_known_ones_and_every_row_is_kept(read, write):
    _, features = read(write("code,price,day,member\nnew,,,\n,,,\nx,?,NA,no\n"))
    assert features.columns[0].levels == ("007", "1.0", "x", "new")
    np.testing.assert_equal(features.values[:, :2], [[3, np.nan], [np.nan, np.nan], [2, np.nan]])


def test_a_blank_line_in_a_single_column_is_a_gap(write):
    _, features = read_features(write("x\n1.5\n\n2.5\n"), [Column("x", "number")], ReadSettings())
    np.testing.assert_equal(features.values[:, 0], [1.5, np.nan, 2.5])


def test_a_missing_or_unreadable_column_is_named(read, write):
    with pytest.raises(InputError, match="used in training: 'price'"):
        read(write("code,day,member\nx,,no\n"))
    with pytest.raises(InputError, match="'price' held numbers"):
        read(write("code,price,day,member\nx,cheap,,no\n"))


def test_an_array_is_matched_by_position(read):
    assert read(np.array([["x", 2.5, "2024-02-01", "no"]], object))[1].values.tolist() == [
        [2, 2.5, FIRST_OF_FEBRUARY, 0]
    ]
    with pytest.raises(InputError, match="has 3 columns, and the model needs 4"):
        read(np.ones((1, 3)))


def test_a_test_file_has_the_training_classes_and_its_own_weights(problem, write):
    path = write("code,price,day,member,y,w\nx,1,,no,B,2\nx,1,,no,c,1\nx,1,,no,,1\nx,1,,no,a,5\n")
    test = read_test(path, problem, TableSettings(target="y", weight="w"))
    assert ([test.classes[code] for code in test.y], test.weight.tolist()) == (["b", "a"], [2, 5])
    assert "never saw: 'c'" in test.warnings[0] and "2 test rows" in test.notes[0]
