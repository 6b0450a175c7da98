import io
import json

import pandas as pd
import pytest
from hypothesis import given, strategies as st

from automl_bench import open_run
from automl_bench.report import escaping

ROW_KEYS = {
    "model",
    "status",
    "score",
    "default_score",
    "adjusted",
    "low",
    "high",
    "tied",
    "trials",
    "failed_trials",
}


@pytest.fixture(scope="module")
def titanic(python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    flags = ["--models", "logistic,decision_tree", "--trials", 3, "--format", "json"]
    return python("-m", "automl_bench", "run", "titanic", *flags, cwd=folder)


def test_a_run_prints_one_json_object_and_writes_its_report(titanic):
    (dataset,) = titanic.json["datasets"]
    assert (titanic.status, dataset["task"], dataset["metric"], dataset["rows"]) == (
        0,
        "binary",
        "roc_auc",
        891,
    )
    assert dataset["expected"]["low"] < 0.87 < dataset["expected"]["high"]
    assert all(row.keys() >= ROW_KEYS | {"seconds", "params", "error"} for row in dataset["leaderboard"])
    assert "PassengerId" in titanic.err
    assert "\x1b" not in titanic.err
    run = open_run(titanic.json["run"])
    assert (run.folder.parent.name, run.folder.name[:8]) == ("reports", "titanic-")
    assert (run.folder / "report.html").stat().st_size > 10_000
    assert set(run.importances().name) <= set(run.estimator().feature_names_in_)


def test_the_leaderboard_prints_again_in_every_format(titanic, cli):
    folder, models = titanic.json["run"], list(titanic.rows)
    assert cli("leaderboard", folder, "--format", "json").json == titanic.json
    assert list(pd.read_csv(io.StringIO(cli("leaderboard", folder, "--format", "csv").out)).model) == models
    table = cli("leaderboard", folder).out.splitlines()[1:7]
    assert [line.split()[0] for line in table[2:]] == models
    assert max(map(len, table)) <= 80
    assert "| decision_tree | 0." in cli("leaderboard", folder, "--format", "markdown").out
    assert "decision\\_tree & 0." in cli("leaderboard", folder, "--format", "latex").out


def test_other_metrics_come_from_the_stored_predictions(titanic, cli):
    done = cli("leaderboard", titanic.json["run"], "--metric", "log_loss,accuracy", "--format", "json")
    scores = [row["adjusted"] for row in done.rows.values()]
    assert scores == sorted(scores)
    assert done.rows["baseline"]["accuracy"] == pytest.approx(549 / 891, abs=1e-3)
    assert "The search tuned for roc_auc" in done.err


def test_every_trial_and_fold_exports_as_tidy_csv(titanic, cli):
    frame = pd.read_csv(io.StringIO(cli("trials", titanic.json["run"], "--format", "csv").out))
    default = frame.query("model == 'logistic' and trial == 0")
    assert list(default.fold) == [0, 1, 2, 3, 4]
    assert default.score.mean() == pytest.approx(titanic.rows["logistic"]["default_score"])
    assert json.loads(default.params.iloc[0]) == {"preprocess.text": "text_terms"}


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["run", "nothing.csv", "--target", "y"], "nothing.csv"),
        (["run", "titanic", "--target", "Survivd"], "Survived"),
        (["run", "iris", "--models", "lightgmb"], "Did you mean 'lightgbm'"),
        (["run", "iris", "--metric", "acuracy"], "Did you mean 'accuracy'"),
        (["run", "iris", "--metric", "rmse"], "log_loss"),
        (["run", "iris", "--preprocess", "pcs"], "pca"),
        (["run", "diabetes", "--models", "logistic"], "does not suit a regression task"),
        (["run", "iris", "--trials", "0"], "trials"),
        (["run", "iris", "--time", "soon"], "time"),
        (["run", "iris", "--folds", "500"], "Too few rows"),
        (["run", "iris", "--memory", "lots"], "4GB"),
        (["run", "iris", "--costs", "1,5"], "binary"),
        (["run", "iris", "--colour"], "--colour"),
        (["run"], "Name the data"),
        (["leaderboard", "nowhere"], "not a run"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(cli, arguments, says):
    done = cli(*arguments)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert says in done.err


def test_an_existing_run_is_never_overwritten(titanic, cli):
    done = cli("run", "iris", "--out", titanic.json["run"])
    assert (done.status, "never overwritten" in done.err) == (2, True)


def test_help_imports_nothing_heavy(python):
    done = python("-X", "importtime", "-m", "automl_bench", "run", "--help")
    assert "--time-per-model" in done.out
    assert not any(f" {name}\n" in done.err for name in ("numpy", "pandas", "sklearn", "optuna", "rich"))


@given(st.text())
def test_escaped_text_holds_nothing_that_acts(text):
    assert not any(
        ord(character) < 32 or 127 <= ord(character) < 160 for character in escaping.printable(text)
    )
    assert "<" not in escaping.markdown(text)
    assert "|" not in escaping.markdown(text).replace("\\\\", "").replace("\\|", "")
    assert "%" not in escaping.latex(text).replace("\\%", "")
    assert not escaping.spreadsheet(text).startswith(("=", "@"))
    assert not set(escaping.file_name(text)) & set('/\\:*?"<>|.')


@pytest.mark.parametrize(
    ("cell", "written"),
    [("-1", "-1"), ("+2.5e3", "+2.5e3"), ("-", "-"), ("-2+3", "'-2+3"), ("+cmd|x", "'+cmd|x")],
)
def test_only_formulas_are_quoted_for_spreadsheets(cell, written):
    assert escaping.spreadsheet(cell) == written
