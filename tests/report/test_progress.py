"""Progress where nothing can be redrawn, as in a log."""

import pytest

from automl_bench import select_features
from automl_bench.report import progress


@pytest.fixture(autouse=True)
def _without_pauses(monkeypatch):
    monkeypatch.setattr(progress, "PLAIN_LINE_SECONDS", 0)


@pytest.mark.parametrize("verbose", [True, False])
def test_a_search_prints_lines_if_it_is_verbose(run, spend, capsys, verbose):
    run(spend, "spend", models=["ridge"], verbose=verbose)
    assert (" trials" in capsys.readouterr().err) == verbose


def test_a_selection_prints_lines(spend, capsys):
    select_features(spend[["visits", "age", "spend"]], "spend", verbose=True, workers=1)
    assert "Selecting: 1 of 2 columns" in capsys.readouterr().err
