"""The arithmetic behind the charts."""

import html
import itertools
import json

import numpy as np
import pytest
from hypothesis import given, strategies as st

from automl_bench.analysis.ranking import Pair
from automl_bench.report.charts.chart import label, rounded
from automl_bench.report.charts.classification import classification_charts
from automl_bench.report.charts.predicted import Predicted
from automl_bench.report.charts.regression import regression_charts
from automl_bench.report.charts.suite import cliques
from automl_bench.report.charts.tuning import explained_share
from automl_bench.report.escaping import printable

NAMES = "abcdef"


@given(st.text("<>&$%{}a;#b数\n", max_size=12))
def test_a_label_holds_no_markup_and_loses_nothing(text):
    assert not any(special in label(text) for special in ("<", "$", "%{"))
    assert html.unescape(label(text)) == printable(text)


@given(st.sampled_from([1e-9, 1, 1e9]), st.sampled_from([0, 1e6]))
def test_rounding_moves_no_point_visibly(scale, offset):
    values = (np.random.default_rng(0).random(50) + offset) * scale
    assert np.abs(rounded(values) - values).max() < 1e-4 * np.ptp(values)


@given(st.sets(st.sampled_from(list(itertools.combinations(NAMES, 2)))))
def test_the_bars_of_the_diagram_are_the_longest_runs_without_a_difference(differ):
    runs = [
        (first, last)
        for first, last in itertools.combinations(range(len(NAMES)), 2)
        if not differ & set(itertools.combinations(NAMES[first : last + 1], 2))
    ]
    longest = [run for run in runs if sum(first <= run[0] and run[1] <= last for first, last in runs) == 1]
    assert cliques(NAMES, [Pair(*pair, 0.01, True) for pair in differ]) == longest


def test_a_parameter_matters_only_if_the_loss_follows_it():
    real, idle = np.random.default_rng(0).random((2, 200))
    losses = (real - 0.5) ** 2  # no trend, so a correlation would miss it
    assert explained_share(real.tolist(), losses) > 0.7
    assert explained_share(idle.tolist(), losses) < 0.05
    assert explained_share(["far" if loss > 0.06 else None for loss in losses], losses) > 0.7


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_a_million_rows_make_small_charts(task):
    random = np.random.default_rng(0)
    chance = random.random(1_000_000)
    rows = Predicted((random.random(len(chance)) < chance).astype(int), chance, np.ones(len(chance)))
    if task == "binary":
        charts = classification_charts(rows, 1 * (chance > 0.5), ("no", "yes"), "#000000", 0.5, None)
    else:
        charts = regression_charts(rows, "y", "#000000")
    assert len(json.dumps([chart.plot for chart in charts])) < 100_000
