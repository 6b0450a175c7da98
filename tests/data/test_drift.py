"""New rows that differ from the training rows are noticed, and ordinary ones are not."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from automl_bench.data.new_rows import Origin, read_new_rows
from automl_bench.settings.table import ReadSettings


def people(rows, seed=0, start=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "weight": random.normal(75, 12, rows),
            "change": random.normal(0, 1, rows),
            "income": random.lognormal(10, 0.7, rows),
            "rain": random.exponential(1, rows) * (random.random(rows) < 0.3),
            "smoker": (random.random(rows) < 0.15).astype(int),
            "children": random.poisson(1.5, rows),
            "region": random.choice(["north", "south", "east", "west"], rows),
            "shop": [f"shop {number}" for number in random.zipf(1.7, rows)],
            "area": np.where(
                random.random(rows) < 0.1, "unknown", random.uniform(40, 300, rows).round(1).astype(str)
            ),
            "score": np.where(random.random(rows) < 0.3, np.nan, random.random(rows)),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(start + random.integers(0, 300, rows), "D"),
            "year": 2020 + start // 300 + random.integers(0, 2, rows),
            "y": random.normal(size=rows),
        }
    )


def check(problem, rows):
    return read_new_rows(rows, problem.features.columns, Origin(), ReadSettings())


@pytest.fixture(scope="module")
def trained(problem_from):
    return problem_from(people(600).sort_values("weight"))  # which makes no trend of it


@given(st.sampled_from([200, 1000]), st.sampled_from([1, 5, 30, 300, 3000]), st.integers(1, 10**6))
def test_rows_like_the_training_rows_raise_nothing_even_years_later(problem_from, training_rows, rows, seed):
    assert check(problem_from(people(training_rows, seed)), people(rows, seed + 1, start=3000)).warnings == []


CHANGES = {
    "pounds for kilograms": ("weight", lambda column: column * 2.2, "outside its training range", False),
    "grams for kilograms": ("weight", lambda column: column * 1000, "far outside", True),
    "a month for a year": ("income", lambda column: column / 12, "outside its training range", False),
    "shrunk around zero": ("change", lambda column: column / 100, "check its unit", False),
    "inches for millimetres": ("rain", lambda column: column / 25.4, "check its unit", False),
    "zeros for missing values": ("change", lambda column: column * 0, "is 0 in 200 of 200", False),
    "2 and 3 for 0 and 1": ("smoker", lambda column: column + 2, "outside its training range", False),
    "abbreviated": ("region", lambda column: column.str[0], "never saw in 200 of 200", True),
    "one label renamed": ("region", lambda column: column.replace("north", "top"), "never saw", False),
    "0 and 1 exchanged": ("smoker", lambda column: 1 - column, "check its coding", False),
    "a stuck sensor": ("weight", lambda column: 80.0, "is 80 in 200 of 200", False),
    "a new code for missing": (
        "weight",
        lambda column: [*column[3:], -99, -99, -99],
        "is -99 in 3 rows",
        False,
    ),
    "a year in two digits": ("year", lambda column: [*column[1:], 21], "far outside", False),
    "a placeholder date": ("day", lambda column: [*column[1:], "1980-01-01"], "far outside", False),
    "emptied": ("weight", lambda column: column * np.nan, "empty in 200 of 200", True),
    "half emptied": ("weight", lambda column: column.mask(column.index < 100), "empty in 100 of 200", False),
    "words for numbers": ("children", lambda column: "several", "200 cells that cannot be read", True),
    "one stray word": ("weight", lambda column: [*column[1:], "heavy"], "1 cell that cannot be read", False),
    "one outlier": (
        "rain",
        lambda column: [*column[1:], 9999],
        "in 1 of 200 rows, from data row 200",
        False,
    ),
    "a date that means never": ("day", lambda column: [*column[1:], "9999-12-31"], "far outside", False),
}


@pytest.mark.parametrize("case", CHANGES)
def test_a_changed_column_gets_one_line(case, trained):
    name, change, said, unusable = CHANGES[case]
    rows = people(200, seed=1)
    new = check(trained, rows.assign(**{name: change(rows[name])}))
    ((warning,), (finding,)) = new.warnings, new.findings.values()
    assert warning.startswith(repr(name)) and said in warning
    assert finding.unusable == unusable
