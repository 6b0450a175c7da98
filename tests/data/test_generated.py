"""Whatever the table: a result or a clear error, never a traceback."""

import contextlib
import csv
import io

import msgspec
import numpy as np
import pandas as pd
from hypothesis import HealthCheck, given, settings, strategies as st

from automl_bench import InputError, describe
from automl_bench.data.make_problem import make_problem
from automl_bench.data.new_rows import Origin, read_new_rows
from automl_bench.data.problem import Column, Profile
from automl_bench.data.sources import load_table
from automl_bench.settings.table import ReadSettings, TableSettings

AWKWARD = [
    "",
    " ",
    "?",
    "NA",
    "-",
    "007",
    "1,5",
    "1.234",
    "12%",
    "$5M",
    "inf",
    "1e999",
    "01/02/2024",
    "2024-13-45",
]
WORDS = st.sampled_from(
    [*AWKWARD, "yes", "Yes", "no", "True", "Total", "# x", "10:30", "=1+1", "²", "٣", "é", "x y"]
)
CELLS = [
    (st.integers(-3, 3), ["int8", "Int64", "float32", "category", "object", "string"]),
    (st.integers(-(2**63), 2**63 - 1), ["int64", "object"]),
    (st.floats() | st.none(), ["float64", "Float64", "object", "Sparse[float]"]),
    (st.booleans() | st.none(), ["boolean", "object", "category"]),
    (WORDS | st.none(), ["str", "string", "object", "category"]),
    (st.text(max_size=8), ["str", "object"]),
    (st.datetimes() | st.none(), ["datetime64[us]", "datetime64[s, UTC]", "object"]),
    (st.timedeltas(pd.Timedelta(days=-99), pd.Timedelta(days=99)) | st.none(), ["timedelta64[us]", "object"]),
    (
        st.one_of(
            WORDS,
            st.integers(),
            st.floats(),
            st.decimals(allow_nan=False),
            st.binary(),
            st.lists(st.none()),
            st.dates(),
        ),
        ["O"],
    ),
]
NAMES = st.one_of(
    st.text(max_size=4), st.integers(0, 2), st.sampled_from(["id", "date", None, ("a", 1), "[x],\n'"])
)
ANY_SPEED = settings(suppress_health_check=list(HealthCheck))


@st.composite
def tables(draw):
    """A frame whose column `y` is the target."""
    rows, random = draw(st.sampled_from([12, 40, 3, 1])), np.random.default_rng(draw(st.integers(0, 99)))
    columns = []
    for cells, dtypes in draw(st.lists(st.sampled_from(CELLS), min_size=2, max_size=5)):
        values = draw(st.lists(cells, min_size=3, max_size=8))
        series = pd.Series([values[at] for at in random.integers(len(values), size=rows)], dtype=object)
        dtype = draw(st.sampled_from(dtypes))
        columns.append(series.astype("float64" if "Sparse" in dtype else object).astype(dtype))
    names = pd.Index(["y", *(draw(NAMES) for _ in columns[1:])], dtype=object, tupleize_cols=False)
    index = draw(st.sampled_from([range(rows), ["k"] * rows, random.permutation(rows)]))
    return pd.concat(columns, axis=1).set_axis(names, axis=1).set_axis(index)


def check(source):
    """New rows that are the training rows must get the training values."""
    chosen = TableSettings(target="y")
    try:
        assert msgspec.json.encode(describe(source))
        problem = make_problem(load_table(source, chosen), chosen)
    except InputError as error:
        assert str(error)
        return
    assert msgspec.json.encode(describe(source, target="y"))
    assert np.isfinite(problem.y).all() and not np.isinf(problem.features.values).any()
    assert len(set(problem.classes)) == (0 if problem.task == "regression" else len(set(problem.y)))
    columns = problem.features.columns
    assert msgspec.json.decode(msgspec.json.encode(columns), type=tuple[Column, ...]) == columns
    origin = Origin.of(describe(source, target="y"))
    again = read_new_rows(source, [*columns, problem.target], origin, chosen).features.values
    again = again[~np.isnan(again[:, -1])]
    np.testing.assert_allclose(again, np.column_stack([problem.features.values, problem.y]), rtol=1e-12)


@ANY_SPEED
@given(tables())
def test_any_frame(frame):
    check(frame)


@ANY_SPEED
@given(frame=tables(), separator=st.sampled_from(",;\t"), index=st.booleans())
def test_any_frame_saved_as_text(write, frame, separator, index):
    text = io.StringIO()
    rows = frame.reset_index(allow_duplicates=True) if index else frame
    csv.writer(text, delimiter=separator).writerows([rows.columns, *rows.itertuples(index=False)])
    check(write(text.getvalue()))


@ANY_SPEED
@given(content=st.binary() | st.lists(WORDS | st.sampled_from(',;\t\n\r" y1')).map("".join))
def test_any_bytes(write, content):
    path = write(content)
    with contextlib.suppress(InputError):
        assert describe(path).rows > 0
    with contextlib.suppress(InputError):
        new = read_new_rows(path, [Column("y", "category", profile=Profile(1, 0))], Origin(), ReadSettings())
        assert len(new.features.values) == len(new.table.frame)
