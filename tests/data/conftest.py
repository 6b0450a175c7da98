import pytest

from automl_bench.data.make_problem import make_problem
from automl_bench.data.sources import load_table
from automl_bench.data.summary import typed_features
from automl_bench.settings.options import build
from automl_bench.settings.table import TableSettings


@pytest.fixture
def write(tmp_path):
    """Save text or bytes, exactly as given."""

    def save(content, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save


@pytest.fixture(scope="session")
def problem_from():
    def call(source, target="y", **options):
        settings = build(TableSettings, {"target": target, **options})
        return make_problem(load_table(source, settings), settings)

    return call


@pytest.fixture(scope="session")
def cells():
    """The usable columns as lists: labels as text, dates as days since 1970, and None for a missing value."""

    def call(source, **options):
        settings = build(TableSettings, options)
        features = typed_features(load_table(source, settings), settings)
        return {
            column.name: [
                None if x != x else column.levels[int(x)] if column.levels else x for x in values.tolist()
            ]
            for column, values in zip(features.columns, features.values.T, strict=True)
        }

    return call
