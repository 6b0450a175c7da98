import json

import pandas as pd
import pytest

from automl_bench import InputError
from automl_bench.data.formats.layout import Wanted
from automl_bench.data.sources import load_table
from automl_bench.settings.table import ReadSettings

TRUTH = {"city": ["Oslo", "Lyon", None], "area": [20.5, None, 31.25], "rooms": [2, 3, 1]}
FRAME = pd.DataFrame(TRUTH)
ORIENTS = ["index", "columns", "split", "table", "records", "lines"]
KEYS = [2**53 + 1, None, 1001]


def as_json(frame, orient):
    lines = orient == "lines"
    return frame.to_json(orient="records" if lines else orient, lines=lines, date_format="iso")


@pytest.fixture
def load(write):
    return lambda content, wanted=None: load_table(write(content), ReadSettings(), wanted=wanted)


def columns(table):
    return table.frame.astype(object).where(table.frame.notna(), None).to_dict("list")


@pytest.mark.parametrize("orient", ORIENTS)
@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize(
    "index", [[0, 1, 2], [2001, 1990, 2020], list("xyz"), pd.date_range("2024", periods=3)]
)
def test_every_orient_gives_the_frame(orient, rows, index, load):
    table = load(as_json(FRAME.set_axis(index)[:rows], orient))
    read = columns(table)
    if isinstance(index, pd.DatetimeIndex) and orient not in ("records", "lines"):
        assert read.pop("index") == list(index.tz_localize("UTC")[:rows])
    assert read == {name: cells[:rows] for name, cells in TRUTH.items()}


@pytest.mark.parametrize("orient", ORIENTS)
@pytest.mark.parametrize("truth", [{"a": [1.5, 2.5], "b": [3.5, 4.5]}, {"a": [1.5]}, {"a": [1, "x"]}])
def test_row_numbers_settle_the_orient_where_types_do_not(orient, truth, load):
    assert columns(load(as_json(pd.DataFrame(truth), orient))) == truth


@pytest.mark.parametrize("orient", ["index", "columns"])
@pytest.mark.parametrize("names", [["a", "b"], ["2019", "2020"]])
def test_an_orient_in_doubt_is_refused_until_a_column_is_named(orient, names, load):
    truth = dict(zip(names, [[1.5, 2.5], [3.5, 4.5]], strict=True))
    text = as_json(pd.DataFrame(truth, index=["x", "y"]), orient)
    with pytest.raises(InputError, match="could be the rows or the columns"):
        load(text)
    assert columns(load(text, Wanted(names[:1]))) == truth


@pytest.mark.parametrize("orient", ["index", "columns", "split", "table", "records", "values"])
def test_an_empty_batch_has_the_columns_and_no_rows(orient, load):
    text = as_json(FRAME[:0], orient)
    assert columns(load(text, Wanted(list(TRUTH), ()))) == {name: [] for name in TRUTH}
    with pytest.raises(InputError, match=r"no rows|is empty"):
        load(text)


@pytest.mark.parametrize("rows", [1, 3])
def test_bare_values_are_a_table_without_a_header(rows, load):
    table = load(as_json(FRAME[:rows], "values"))
    assert table.headerless
    assert columns(table) == {f"column_{at}": cells[:rows] for at, cells in enumerate(TRUTH.values(), 1)}


@pytest.mark.parametrize(
    "text",
    [
        '[["a", "b"], [1, 2], [null, 4]]',
        '["a", "b"]\n[1, 2]\n[null, 4]\n',
        '{"a": [1, null], "b": [2, 4]}',
        '{"count": 2, "results": [{"a": 1, "b": 2}, {"b": 4}]}',
        '{\n "a": 1,\n "b": 2\n}\n{\n "b": 4,\n "a": NaN\n}',
        '{"0": {"a": 1, "b": 2}, "1": {"b": 4}}',
    ],
)
def test_other_usual_layouts(text, load):
    assert columns(load(text)) == {"a": [1, None], "b": [2, 4]}


def test_one_nested_row_is_read_as_in_a_batch(load):
    assert columns(load('{"home": {"rooms": 2}}', Wanted(["home.rooms"], ()))) == {"home.rooms": [2]}
    assert columns(load('{"home": {"rooms": 2}, "owner": {"age": 3}}')) == {
        "home.rooms": [2],
        "owner.age": [3],
    }


def test_a_null_object_is_missing_in_its_columns_even_alone(load):
    assert columns(load('{"home": null, "x": 1}', Wanted(["home.rooms", "x"], ())))["home.rooms"] == [None]


@pytest.mark.parametrize("orient", ORIENTS)
def test_nested_cells_and_index_levels_are_alike_in_every_orient(orient, load):
    frame = pd.DataFrame({"home": [{"rooms": 1}, {"rooms": 2}], "x": [3, 4]}, index=[[0, 0], [1, 2]])
    assert columns(load(as_json(frame, orient))) == {"home.rooms": [1, 2], "x": [3, 4]}


def test_a_wrapper_around_no_rows_is_not_a_row(load):
    assert columns(load('{"count": 0, "results": []}', Wanted(["x"], ()))) == {"x": []}


def test_a_schema_gives_categories_durations_and_a_named_index(load):
    frame = pd.DataFrame({"zip": pd.Categorical([10, 20]), "took": pd.to_timedelta(["1h", "2D"])})
    table = load(as_json(frame.rename_axis("key"), "table"))
    assert table.categories == {"zip"}
    assert columns(table) == {"key": [0, 1], "zip": [10, 20], "took": frame["took"].tolist()}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param(f'{{"a": {"1" * 5000}}}', "not valid JSON", id="endless number"),
        ("[[1, 2], [3]]", "row 2 has 1 values for 2"),
        ('{"a": [1], "b": []}', "differ in length"),
        ('[{"a": 1}, 2, {}]', "for each row"),
    ],
)
def test_json_that_is_no_table_is_refused(text, cause, load):
    with pytest.raises(InputError, match=cause):
        load(text)


@pytest.mark.parametrize("orient", [*ORIENTS, "values"])
def test_long_integers_beside_nulls_stay_exact_in_json(orient, load):
    table = load(as_json(pd.DataFrame({"key": pd.array(KEYS, "Int64"), "x": list("abc")}), orient))
    assert json.dumps(next(iter(columns(table).values()))) == "[9007199254740993, null, 1001]"


@pytest.fixture
def arrow():
    pytest.importorskip("pyarrow.parquet")
    return pytest.importorskip("pyarrow")


def test_parquet_keeps_integers_exact_and_flattens_structs(arrow, tmp_path):
    unsigned = [2**64 - 1, None, 0]
    stored = {"key": KEYS, "hash": arrow.array(unsigned, "uint64"), "home": [{"id": key} for key in KEYS]}
    arrow.parquet.write_table(arrow.table(stored), path := tmp_path / "keys")
    table = load_table(path, ReadSettings())
    assert json.dumps(columns(table)) == json.dumps({"key": KEYS, "hash": unsigned, "home.id": KEYS})


def test_parquets_unnamed_dates_stay_the_index_and_a_named_index_is_a_column(arrow, load):
    dated = FRAME.set_axis(pd.to_datetime(["2024-01-05", "2024-01-02", "2024-03-01"]))
    assert list(load(dated.rename_axis("day").to_parquet()).frame) == ["day", *TRUTH]
    for frame in (dated, dated.set_index("rooms", append=True)):
        table = load(frame.to_parquet())
        assert (table.index_columns, list(table.frame["index"])) == ({"index"}, list(dated.index))


def test_parquet_that_is_empty_or_cut_short_is_still_parquet(arrow, load):
    assert columns(load(FRAME[:0].to_parquet(), Wanted(list(TRUTH), ()))) == {name: [] for name in TRUTH}
    with pytest.raises(InputError, match="not valid Parquet"):
        load(FRAME.to_parquet()[:-20])


@pytest.mark.parametrize(
    "name", ["PAR1", "PK", "BZh", "BZh91AY", "@relation", "[id]", "[[id]]", "{id}", "% up"]
)
def test_a_csv_may_start_like_another_format(name, load):
    assert columns(load(f"{name},gene\n1,x\n2,PAR1")) == {name: [1, 2], "gene": ["x", "PAR1"]}
