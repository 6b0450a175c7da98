import io
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

from automl_bench import describe

TITANIC = pd.read_csv(io.BytesIO(files("automl_bench_datasets").joinpath("titanic.csv").read_bytes()))


def test_the_statistics_are_those_of_pandas(cli):
    summary = cli("describe", "titanic", "--format", "json").json
    columns = {column["name"]: column for column in summary["columns"]}
    assert (summary["rows"], list(columns)) == (891, list(TITANIC))
    assert summary["balance"] == [{"label": 0, "count": 549}, {"label": 1, "count": 342}]
    assert {name: column["missing"] for name, column in columns.items()} == TITANIC.isna().sum().to_dict()
    assert {name: column["distinct"] for name, column in columns.items()} == TITANIC.nunique().to_dict()
    fare = [columns["Fare"][key] for key in ("mean", "std", "min", "q1", "median", "q3", "max")]
    assert fare == pytest.approx(TITANIC.Fare.describe().tolist()[1:])
    assert columns["Fare"]["histogram"]["counts"] == np.histogram(TITANIC.Fare, 20)[0].tolist()
    assert [name for name, column in columns.items() if column["role"] == "unused"] == ["PassengerId"]


@pytest.mark.parametrize("format", ["table", "json", "csv", "markdown"])
def test_no_identifier_or_free_text_is_quoted(format, cli):
    done = cli("describe", "titanic", "--format", format)
    assert done.status == 0 and "Embarked" in done.out
    private = [*TITANIC.Name, *(ticket for ticket in TITANIC.Ticket if " " in ticket)]
    assert not [text for text in private if text in done.out + done.err]


def test_what_would_stop_a_run_is_only_a_warning():
    summary = describe(TITANIC.assign(Survived=1), target="Survived")
    assert summary.task is None and "only one class" in summary.warnings[0]


def test_flags_override_the_reading(cli, write):
    path = write("zip,size\n1,M\n2,S\n2,S\n")
    done = cli("describe", path, "--kind", "zip=category", "--category-order", "size=S,M", "--format", "json")
    assert [column["kind"] for column in done.json["columns"]] == ["category", "category"]


def test_terminal_escapes_in_a_table_stay_text(cli, write):
    done = cli("describe", write("[red]a\x1b[2J,b\n" + "\x1b[31mx,1\nz,2\n" * 2))
    assert "[red]a" in done.out and "\x1b" not in done.out + done.err
