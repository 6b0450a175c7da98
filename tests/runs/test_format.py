"""A run stored by a release opens, whole, in every later one. Never regenerate these folders."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from automl_bench import open_run


@pytest.fixture(params=["format_1"])
def stored(request, tmp_path):
    """The run, with no fitted models, and what the release that wrote it printed."""
    folder = shutil.copytree(Path(__file__).with_name(request.param), tmp_path / "run")
    return open_run(folder), json.loads((folder / "printed.json").read_text(encoding="utf-8"))


def test_it_reads_as_it_did(stored):
    run, printed = stored
    (now,), (then,) = run.to_dict()["datasets"], printed["datasets"]
    for key in ("name", "task", "metric", "rows", "warnings", "expected", "holdout"):
        assert now[key] == then[key]
    for row, old in zip(now["leaderboard"], then["leaderboard"], strict=True):
        assert {key: row[key] for key in old} == old
    accuracy, rows = run.leaderboard("accuracy").set_index("model").score, run.out_of_fold("ensemble")
    assert accuracy["ensemble"] == pytest.approx((rows.prediction == rows.actual).mean())
    assert accuracy["knn"] == pytest.approx(printed["accuracy"]["knn"])
    assert (len(run.trials()), len(run.study("knn").trials), len(run.out_of_fold("ensemble"))) == (9, 4, 48)
    assert "knn" in run.report().read_text(encoding="utf-8")


def test_it_predicts_as_it_did_and_can_be_extended(stored):
    run, printed = stored
    probabilities = run.predict_proba(pd.DataFrame(printed["rows"]), "ensemble")
    assert list(probabilities["yes"]) == pytest.approx(printed["probabilities"], abs=1e-3)
    assert run.resume(trials=6).leaderboard().set_index("model").trials["knn"] == 6
