import pickle
import shutil

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from sklearn.utils.estimator_checks import check_estimator

from automl_bench import AutoClassifier, AutoRegressor, open_run


@pytest.fixture(scope="module")
def finished(run, customers):
    table = customers().drop(columns="spend")
    return run(table, "churn", models=["logistic", "lightgbm", "svm"], trials=2, repeats=1)


@pytest.fixture
def new(customers):
    return customers(200, seed=1).set_axis(range(1000, 1200))


@pytest.mark.parametrize("model", [None, "ensemble", "lightgbm", "svm"])
def test_any_row_predicts_the_users_labels(finished, new, model):
    labels, probabilities = finished.predict(new, model), finished.predict_proba(new, model)
    assert list(labels.index) == list(probabilities.index) == list(new.index)
    assert list(labels) == list(probabilities.idxmax(axis=1))
    assert list(probabilities) == ["no", "yes"]
    assert roc_auc_score(new.churn, probabilities["yes"]) > 0.68


@pytest.mark.parametrize("labels", [(3, 7, 42), (-1, 1), (True, False), ("是", "否")])
def test_labels_come_back_as_they_were(run, labels):
    codes = np.arange(90) % len(labels)
    table = pd.DataFrame(
        {"x": codes + np.random.default_rng(0).normal(0, 0.01, 90), "y": [labels[at] for at in codes]}
    )
    reopened = open_run(
        run(table, "y", models=["knn"], task="binary" if len(labels) == 2 else "multiclass").folder
    )
    assert reopened.predict(table).equals(table.y)
    assert list(reopened.predict_proba(table)) == sorted(labels)


def test_the_model_is_the_mean_of_the_fold_models(run):
    random = np.random.default_rng(0)
    X, y, folds = random.normal(size=(60, 2)), random.normal(size=60), KFold(3)
    table = pd.DataFrame(X).assign(y=y)
    predicted = run(table, "y", models=[LinearRegression()], cv=folds).predict(table, "LinearRegression")
    assert list(predicted) == pytest.approx(
        np.mean([LinearRegression().fit(X[t], y[t]).predict(X) for t, _ in folds.split(X)], 0)
    )


def test_a_run_ordered_in_time_is_refitted_on_all_rows(run):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"day": np.arange(120) // 2, "x": random.normal(size=120), "y": random.normal(size=120)}
    )
    finished = run(table, "y", models=[LinearRegression()], order_by="day", columns=["x"])
    expected = LinearRegression().fit(table[["x"]], table.y).predict(table[["x"]])
    assert list(finished.predict(table, "LinearRegression")) == pytest.approx(expected)


def test_the_command_takes_untidy_rows_from_a_moved_folder(finished, new, python, tmp_path):
    shutil.copytree(finished.folder, tmp_path / "moved")
    new = new.assign(id=[f"{n:05}" for n in range(199)] + ["=1+1"]).iloc[:, ::-1]
    new.iloc[0, 1:] = [np.nan, None, "brand new", np.nan, np.nan]
    new.to_csv(tmp_path / "new.csv", index=False)
    done = python(
        "-m",
        "automl_bench",
        "predict",
        "moved",
        "new.csv",
        "--out",
        "out.csv",
        "--proba",
        "--keep",
        "id",
        cwd=tmp_path,
    )
    written = pd.read_csv(tmp_path / "out.csv", dtype={"id": str})
    assert (done.status, list(written)) == (0, ["id", "prediction", "proba_no", "proba_yes"])
    assert list(written.id) == [*new.id[:-1], "'=1+1"]
    assert list(written.proba_yes) == pytest.approx(list(finished.predict_proba(new)["yes"]))


def test_a_missing_column_is_named_and_the_input_is_never_overwritten(finished, new, cli, tmp_path):
    new.drop(columns="visits").to_csv(tmp_path / "new.csv", index=False)
    missing = cli("predict", finished.folder, tmp_path / "new.csv", "--out", tmp_path / "out.csv")
    same = cli("predict", finished.folder, tmp_path / "new.csv", "--out", tmp_path / "new.csv")
    assert (missing.status, "visits" in missing.err) == (2, True)
    assert (same.status, "overwrite" in same.err) == (2, True)


def test_an_export_is_a_scikit_learn_estimator(finished, new, cli, tmp_path):
    assert cli("export", finished.folder, "--model", "ensemble", "--out", tmp_path / "model.pkl").status == 0
    for model in (joblib.load(tmp_path / "model.pkl"), pickle.loads((tmp_path / "model.pkl").read_bytes())):
        assert is_classifier(model)
        assert list(model.classes_) == ["no", "yes"]
        assert clone(model).predict_proba(new) == pytest.approx(
            finished.predict_proba(new, "ensemble").to_numpy()
        )


def test_lost_models_are_fitted_again_and_reading_needs_none(finished, new, tmp_path):
    shutil.copytree(finished.folder, tmp_path / "run", ignore=shutil.ignore_patterns("models"))
    bare = open_run(tmp_path / "run")
    assert bare.leaderboard("brier").equals(finished.leaderboard("brier"))
    assert not (tmp_path / "run" / "models").exists()
    assert bare.predict_proba(new, "ensemble").to_numpy() == pytest.approx(
        finished.predict_proba(new, "ensemble").to_numpy()
    )


def test_auto_classifier_takes_a_raw_table(churn, new):
    model = AutoClassifier(trials=1, models=["logistic", "knn"]).fit(churn.drop(columns="churn"), churn.churn)
    assert model.score(new[["age", "visits", "plan"]], new.churn) > 0.7
    assert model.expected_["low"] < model.leaderboard_.adjusted[0] < model.expected_["high"]


@pytest.mark.parametrize("kind", [AutoClassifier, AutoRegressor])
def test_scikit_learns_estimator_checks(kind):
    models = ["logistic"] if kind is AutoClassifier else ["linear"]
    check_estimator(kind(trials=1, models=models, folds=3, n_jobs=1, settings={"repeats": 1}), on_skip=None)
