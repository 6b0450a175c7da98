"""A run stored by a release opens, whole, in every later one. Never regenerate these folders.

Each has no fitted models, and holds in `printed.json` what the release that wrote it said about it.
"""

import contextlib
import json
import pkgutil
import shutil
import sqlite3
from dataclasses import replace
from pathlib import Path

import msgspec
import pandas as pd
import pytest

from automl_bench import InputError, open_run
from automl_bench.data.summary import Summary
from automl_bench.runs.registration import versions
from automl_bench.store import migrations, schema
from automl_bench.store.database import Store
from automl_bench.store.snapshot import Signature

HERE = Path(__file__).parent
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def copy_of(name, tmp_path):
    folder = shutil.copytree(HERE / name, tmp_path / "run")
    return open_run(folder), json.loads((folder / "printed.json").read_text(encoding="utf-8"))


@pytest.fixture(params=["timed", "ordered", "nested_suite", "objects"])
def stored(request, tmp_path):
    return copy_of(f"format_1_{request.param}", tmp_path)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def format_of(folder):
    with contextlib.closing(sqlite3.connect(folder / "run.sqlite")) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def last_column(frame):
    return frame.iloc[:, -1].tolist()


def assert_reads_as_printed(run, printed):
    for now, then in zip(run.to_dict()["datasets"], printed["datasets"], strict=True):
        for key in ("name", "task", "metric", "rows", "warnings", "expected", "holdout", "decision", "best"):
            assert now[key] == then[key]
        for row, old in zip(now["leaderboard"], then["leaderboard"], strict=True):
            assert {key: row[key] for key in old} == old
        trials = run.trials(now["name"])[["model", "trial", "status", "score", "params"]]
        assert json.loads(trials.to_json(orient="values", double_precision=15)) == then["trials"]
        for model, predictions in then["out_of_fold"].items():
            assert last_column(run.out_of_fold(model, now["name"])) == pytest.approx(predictions, abs=1e-8)


def test_it_reads_as_it_did_and_reading_changes_no_file(stored, tmp_path):
    run, printed = stored
    before = contents(run.folder)
    assert_reads_as_printed(run, printed)
    page = run.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(row["model"] in page for dataset in printed["datasets"] for row in dataset["leaderboard"])
    assert contents(run.folder) == before


def test_it_predicts_as_it_did(stored):
    run, printed = stored
    for dataset in printed["datasets"]:
        for model, predictions in dataset["predictions"].items():
            options = {"model": model, "dataset": dataset["name"], "proba": dataset["task"] != "regression"}
            now = last_column(run.predictions(pd.DataFrame(printed["rows"]), **options))
            assert now == pytest.approx(predictions, abs=1e-3)
    assert format_of(run.folder) == 1


def test_resuming_migrates_it_and_keeps_its_trials(stored):
    run, printed = stored
    store, before = Store(run.folder), run.trials().drop(columns="fold_scores")
    with store.writing():  # as if no library had been upgraded since
        store.run = replace(store.run, versions=versions(store.run.versions))
    assert format_of(run.folder) == schema.FORMAT
    assert_reads_as_printed(open_run(run.folder), printed)
    timed = printed["datasets"][0]["budget"]["time"]
    after = run.resume(**{"time": 0.5} if timed else {"trials": 5}).trials().drop(columns="fold_scores")
    kept = after.merge(before[["dataset", "model", "trial"]])
    assert kept.equals(before)  # down to each trial's seconds, so none was fitted again
    assert len(after) > len(before)
    assert set(run.leaderboard().status) == {"ok"}


def test_trials_from_another_version_of_a_library_are_set_aside(tmp_path):
    run, _ = copy_of("format_1_ordered", tmp_path)
    store, before = Store(run.folder), run.trials()
    with store.writing():
        store.run = replace(store.run, versions={"scikit-learn": "0.1"})
    assert not set(run.resume().trials().seconds) & set(before.seconds)
    assert store.read("SELECT count(*) FROM trials WHERE kind = 'retired'") == [(len(before),)]


def test_an_interrupted_migration_loses_nothing(stored, python):
    run, printed = stored
    killed_halfway = f"""
import os
from automl_bench import open_run
from automl_bench.store import migrations
step, calls = migrations.STEPS[1], []
def dying(name, record):
    calls.append(name)
    return os._exit(9) if sum(call.endswith("trial") for call in calls) == 5 else step(name, record)
run = open_run({str(run.folder)!r})
migrations.STEPS[1] = dying
run.resume()
"""
    assert python("-c", killed_halfway).status == 9
    assert_reads_as_printed(open_run(run.folder), printed)
    assert format_of(run.folder) == 1


def test_a_step_leaves_an_upgraded_record_as_it_is(stored):
    """A reader's views stay in place if a writer migrates the run under it."""
    store = Store(stored[0].folder)
    records = store.read(
        "SELECT name, json FROM documents UNION SELECT replace(kind, 'search', 'trial'), json FROM trials"
    )
    assert all(migrations.STEPS[1](name, json.loads(text)) == json.loads(text) for name, text in records)


def test_the_first_stored_run_scores_under_another_metric_and_can_be_extended(tmp_path):
    run, printed = copy_of("format_1", tmp_path)
    accuracy, rows = run.leaderboard("accuracy").set_index("model").score, run.out_of_fold("ensemble")
    assert accuracy["ensemble"] == pytest.approx((rows.prediction == rows.actual).mean())
    assert accuracy["knn"] == pytest.approx(printed["accuracy"]["knn"])
    assert (len(run.trials()), len(run.study("knn").trials), len(rows)) == (9, 4, 48)
    probabilities = run.predict_proba(pd.DataFrame(printed["rows"]), "ensemble")
    assert list(probabilities["yes"]) == pytest.approx(printed["probabilities"], abs=1e-3)
    assert run.resume(trials=6).leaderboard().set_index("model").trials["knn"] == 6


def test_a_newer_format_is_refused(tmp_path):
    run, _ = copy_of("format_1", tmp_path)
    with contextlib.closing(sqlite3.connect(run.folder / "run.sqlite")) as connection:
        connection.execute(f"PRAGMA user_version = {schema.FORMAT + 1}")
    with pytest.raises(InputError, match="upgrade automl-bench"):
        open_run(run.folder)


def test_no_stored_field_is_lost_without_a_new_format():
    """A field may be added with a default. Anything else needs a migration, and a new list of fields."""
    stored = (schema.RunRecord, schema.DatasetRecord, schema.Trial, schema.Ensemble, schema.Leaderboard)
    _, records = msgspec.json.schema_components([*stored, schema.Importance, Summary, Signature])
    released = json.loads((HERE / f"format_{schema.FORMAT}_fields.json").read_text(encoding="utf-8"))
    for name, fields in released.items():
        assert set(records[name]["required"]) <= set(fields.split()) <= set(records[name]["properties"])


def test_the_names_that_stored_pickles_refer_to_still_exist():
    """`objects.pickle` names them, for a plain estimator or a variant of a built-in model."""
    for name in (HERE / "format_1_names.txt").read_text(encoding="utf-8").split():
        assert callable(pkgutil.resolve_name(name))
