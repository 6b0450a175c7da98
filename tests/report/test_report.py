"""What a run's report says."""

import re
import shutil
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score

from automl_bench import open_run
from automl_bench.diagnostics.explain import diagnose
from automl_bench.report import pages
from automl_bench.report.files import Output

SLOW = {"learning_curve", "boundary", "l1_path", "pca", "tsne", "correlations"}


@pytest.fixture(scope="module")
def figures(binary):
    return pages.figures(binary.result(), diagnose(binary.result()))


@pytest.fixture(scope="module")
def page(binary, read):
    return read(binary.folder / "report.html")


def test_it_answers_in_order(binary, page):
    parts = [
        binary.verdict(),
        "Not scored",
        "Best parameters",
        "Confusion matrix",
        "Importance",
        "Read as",
        "Versions",
    ]
    places = [page.text.index(part) for part in parts]
    assert places == sorted(places)


def test_slow_views_come_only_with_full(page, full_binary, read):
    assert {
        "scores",
        "tuning",
        "fit_time",
        "predict_time",
        "progress",
        "coefficients",
        "cost",
    } <= page.charts.keys()
    assert {f"lightgbm.{view}" for view in ("history", "complexity", "steps")} <= page.charts.keys()
    assert read(full_binary).charts.keys() - page.charts.keys() == SLOW


def test_no_identifier_free_text_or_one_off_value_is_quoted(binary, full_binary, read):
    assert "branch = north" in read(full_binary).markup
    assert "secret" not in read(full_binary).markup + binary._repr_html_()


def test_every_figure_is_valid_and_has_labelled_axes(figures, suite, full_suite, read):
    for figure in {**figures, **read(full_suite).charts}.values():
        layout = go.Figure(figure).layout
        assert layout.xaxis.title.text and layout.yaxis.title.text
    assert isinstance(suite.figure("residuals", "diabetes"), go.Figure)


def test_the_error_charts_agree_with_scikit_learn(binary, figures):
    rows = binary.out_of_fold()
    labels = list(figures["confusion"]["layout"]["xaxis"]["ticktext"])
    counts = [
        [int(text.partition("<")[0]) for text in row] for row in figures["confusion"]["data"][0]["text"]
    ]
    assert counts == confusion_matrix(rows.actual, rows.prediction, labels=labels).tolist()

    curve, positive = figures["roc"]["data"][-1], rows.actual == labels[1]
    area = roc_auc_score(positive, rows[f"proba_{labels[1]}"])
    assert np.trapezoid(curve["y"], curve["x"]) == pytest.approx(area, abs=0.005)

    in_use = figures["cost"]["data"][-1]
    (_, false_alarms), (misses, _) = confusion_matrix(positive, rows[f"proba_{labels[1]}"] > in_use["x"][0])
    assert in_use["y"] == pytest.approx([(false_alarms + 4 * misses) / len(rows)])


def test_a_model_keeps_its_colour(binary, figures, page):
    colours = set(re.findall(r'style="--colour:(#\w+)">(\w+)<', page.markup))
    assert len(colours) == len(dict(colours)) == len({name for _, name in colours})
    assert (figures["lightgbm.history"]["data"][0]["line"]["color"], "lightgbm") in colours


def test_a_notebook_shows_the_leaderboard_without_a_script(binary):
    shown = binary._repr_html_()
    assert re.findall(r'class="model"[^>]*>(\w+)', shown) == list(
        binary.leaderboard().query("status == 'ok'").model
    )
    assert "<script" not in shown and "<img" not in shown


def test_further_metrics_give_way_to_the_deadline(binary, full_binary, read, tmp_path):
    pages.write_report(
        open_run(binary.folder).results, Output(tmp_path / "late.html"), diagnose, deadline=time.monotonic()
    )
    assert re.findall('<div data-metric="(.*?)"', read(tmp_path / "late.html").markup) == ["roc_auc"]
    assert '<div data-metric="mcc"' in read(full_binary).markup


def test_five_thousand_trials_stay_under_eight_megabytes(binary, tmp_path):
    result = open_run(binary.folder).result()
    real = result.dataset.trials_of("lightgbm")
    more = (replace(real[at % len(real)], number=len(real) + at) for at in range(5000))
    result.dataset.trials.update({trial.key: trial for trial in more})
    pages.write_report([result], Output(tmp_path / "report.html"), diagnose, deadline=time.monotonic())
    assert (tmp_path / "report.html").stat().st_size < 8e6


def test_the_command_writes_it_again_and_opens_it(binary, cli, read, tmp_path, monkeypatch):
    opened, folder = [], shutil.copytree(binary.folder, tmp_path / "moved")
    monkeypatch.setattr("webbrowser.open", opened.append)
    out = tmp_path / "new folder" / "again.html"
    assert cli("report", folder, "--out", out, "--open").status == 0
    assert opened == [out.as_uri()]
    assert binary.verdict() in read(out).text


def test_a_leak_is_named_before_the_leaderboard(run, spend, read):
    leaky = spend.assign(refund=spend.spend * 2 + np.random.default_rng(0).normal(0, 0.01, len(spend)))
    finished = run(leaky, "spend", models=["ridge"], folds=2, repeats=1)
    (leak, *_) = finished.result().record.leaks
    text = read(finished.report()).text
    assert "refund" in leak and text.index(leak) < text.index("Which model?")


def test_selection_inside_a_run_draws_its_path(run):
    finished = run(
        "iris", models=["ridge"], preprocess="select_l1", trials=10, racing=False, folds=2, repeats=1
    )
    (curve,) = finished.figure("select_l1.share").data
    trials = finished.trials().query("model == 'ridge'")
    shares = pd.Series([params.get("select_l1.share") for params in trials.params], trials.index)
    best = trials.score.groupby(shares).min()
    assert list(curve.x) == list(best.index)
    assert list(curve.y) == pytest.approx(list(best), abs=1e-3)


def test_failed_unreadable_and_tiny_data_sets_still_get_a_report(run, plugin_file, read, tmp_path):
    pd.DataFrame({"x": np.arange(12) % 5, "y": np.arange(12) % 2}).to_csv(tmp_path / "tiny.csv", index=False)
    (tmp_path / "empty.csv").write_text("", encoding="utf-8")
    plugin = plugin_file("@hookimpl\ndef automl_bench_models():\n    yield Model('inert', ALL_TASKS, str)")
    files = [tmp_path / "tiny.csv", tmp_path / "empty.csv"]
    text = read(run(files, "y", models=["inert"], plugin=[plugin], repeats=1).report(full=True)).text
    assert "has no fit method" in text and "No model other than the baseline" in text
    assert "could not be used" in text
    assert "scores" in read(run(files[0], "y", models=["logistic"], repeats=1).report(full=True)).charts
