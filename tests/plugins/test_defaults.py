"""`default_for`: a plugin becomes the metric or the model that is used when the user names none."""

import numpy as np
import pytest
from sklearn.metrics import max_error

from automl_bench import REGRESSION, Metric, rank_features, select_features
from automl_bench.evaluation.scoring import make_scorer
from automl_bench.registry import Entry, load_registry
from automl_bench.settings.run import ValidationSettings

QUICK = {"folds": 2, "repeats": 1, "workers": 1}
WORST_ERROR = """
    from sklearn.metrics import max_error

    @hookimpl
    def automl_bench_metrics():
        yield Metric("worst_error", REGRESSION, max_error, greater_is_better=False, default_for={"regression"})
"""
SMALL_TABLES = """
    from sklearn.linear_model import Ridge

    def jobs(context):
        return ["select", "importance"] if context.rows < 100 else []

    @hookimpl
    def automl_bench_models():
        yield Model("for_few_rows", REGRESSION, lambda context: Ridge(), default_for=jobs)
"""


def test_a_plugins_metric_becomes_the_default_of_a_run(run, spend, plugin_file):
    finished = run(spend, "spend", models=["ridge"], plugin=[plugin_file(WORST_ERROR)], **QUICK)
    folds = finished.out_of_fold("ridge").groupby("fold")
    expected = np.mean([max_error(fold.actual, fold.prediction) for _, fold in folds])
    assert finished.leaderboard().set_index("model").score["ridge"] == pytest.approx(expected)


@pytest.mark.parametrize("place", [0, 10**6], ids=["loaded first", "loaded last"])
def test_a_default_metric_holds_for_its_task_alone_and_gives_way_to_the_users(place):
    metric = Metric("worst_error", REGRESSION, max_error, default_for={"regression"})
    registry = load_registry()
    registry.entries.insert(place, Entry("metric", metric.name, "a-package", metric))

    def chosen(task, **settings):
        return make_scorer(registry, task, ValidationSettings(**settings)).metric.name

    assert chosen("regression") == "worst_error"
    assert chosen("regression", metric="mae") == "mae"
    assert chosen("binary") == "roc_auc"


def test_a_default_metric_whose_library_is_missing_leaves_the_built_in_one(plugin_file):
    plugin = plugin_file(WORST_ERROR.replace("default_for=", "requires=['no_such_library'], default_for="))
    registry = load_registry([plugin])
    assert "worst_error" in registry.of_kind("metric")
    assert make_scorer(registry, "regression", ValidationSettings()).metric.name == "rmse"


def test_a_plugins_model_becomes_the_default_of_select_and_importance(spend, plugin_file):
    table, options = spend[["visits", "age", "spend"]][:99], {"plugin": [plugin_file(SMALL_TABLES)], **QUICK}
    assert select_features(table, "spend", **options).model == "for_few_rows"
    assert "for_few_rows" in rank_features(table, "spend", **options).attrs["measure"]


def test_on_a_table_that_a_plugins_model_does_not_claim_the_built_in_default_stays(spend, plugin_file):
    table, options = spend[["visits", "age", "spend"]][:100], {"plugin": [plugin_file(SMALL_TABLES)], **QUICK}
    assert select_features(table, "spend", **options).model == "ridge"
