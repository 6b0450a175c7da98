"""Reading and typing a clean million-row CSV, against `pandas.read_csv`, which only reads it."""

import numpy as np
import pandas as pd
import pytest

from automl_bench.data.columns.kinds import type_columns
from automl_bench.data.make_problem import make_problem
from automl_bench.data.sources import load_table
from automl_bench.data.summary import summarize
from automl_bench.settings.table import TableSettings

ROWS = 1_000_000
SETTINGS = TableSettings(target="target")


def numbers(random):
    return {f"x{number}": random.normal(size=ROWS).round(5) for number in range(10)}


def mixed(random):
    days = pd.date_range("2020-01-01", periods=1500).strftime("%Y-%m-%d")
    return {
        "id": np.arange(ROWS),
        "day": random.choice(days, ROWS),
        "region": random.choice(["north", "south", "east", "west"], ROWS),
        "product": random.choice([f"product {number}" for number in range(500)], ROWS),
        "member": random.choice(["yes", "no"], ROWS),
        "count": random.poisson(3, ROWS),
        "age": np.where(random.random(ROWS) < 0.1, np.nan, random.integers(18, 90, ROWS)),
        "price": random.lognormal(3, 1, ROWS).round(2),
        "score": random.normal(size=ROWS),
    }


def unique_strings(random):
    seconds = np.datetime64("2020-01-01", "s") + random.integers(0, 10**8, ROWS).astype("timedelta64[s]")
    keys = [f"C{number:08x}" for number in random.permutation(ROWS)]
    return mixed(random) | {"id": keys, "day": seconds.astype(str)}


@pytest.fixture(scope="module", params=[numbers, mixed, unique_strings])
def path(request, tmp_path_factory):
    random = np.random.default_rng(0)
    path = tmp_path_factory.mktemp("reading") / f"{request.param.__name__}.csv"
    pd.DataFrame(request.param(random) | {"target": random.integers(0, 2, ROWS)}).to_csv(path, index=False)
    return path


def pandas_read_csv(path):
    return len(pd.read_csv(path))


def read_and_type(path):
    return len(type_columns(load_table(path, SETTINGS), SETTINGS)["target"].reading.values)


def read_pose_and_summarize(path):
    table = load_table(path, SETTINGS)
    make_problem(table, SETTINGS)
    return summarize(table, SETTINGS).rows


@pytest.mark.parametrize("read", [pandas_read_csv, read_and_type, read_pose_and_summarize])
def test_a_million_rows(benchmark, path, read):
    benchmark.group = f"reading {path.stem}"
    assert benchmark.pedantic(read, [path], rounds=3) == ROWS
