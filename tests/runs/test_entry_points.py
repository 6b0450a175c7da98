"""`compare`, the command line and the estimators give the same answer and say the same things."""

import io
import logging
import pickle
import shutil
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings, strategies as st
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from automl_bench import (
    AutoClassifier,
    AutoRegressor,
    InputError,
    InputWarning,
    Metric,
    get_model,
    rank_features,
    select_features,
)

SHARED = {
    "drop": "visits",
    "weight": "importance",
    "group": "household",
    "order_by": "day",
    "holdout": 0.2,
    "seed": 3,
    "repeats": 1,
    "missing": "household=7",
    "preprocess": "scale_robust",
}
OF_CLASSES = {"positive": "no", "costs": "1,4", "metric": "f1"}


def said(call):
    with warnings.catch_warnings(record=True, action="always", category=InputWarning) as caught:
        return call(), [str(warning.message) for warning in caught]


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["churn", "spend"]), st.sets(st.sampled_from([*SHARED, *OF_CLASSES]), max_size=4))
def test_all_three_agree_for_any_settings(run, customers, cli, tmp_path_factory, target, names):
    folder, random = tmp_path_factory.mktemp("agree"), np.random.default_rng(0)
    table = customers(200)[["age", "visits", "plan", target]].round(6)
    table = table.assign(importance=random.integers(1, 4, 200), household=random.integers(0, 150, 200))
    table = table.assign(day=pd.date_range("2024", periods=200).astype(str))
    table.to_csv(folder / "table.csv", index=False)
    offered = SHARED | OF_CLASSES if target == "churn" else SHARED
    chosen, model = {name: offered[name] for name in names & offered.keys()}, "knn"

    flags = [f"--{name.replace('_', '-')}={value}" for name, value in chosen.items()]
    fixed = ["--trials=2", "--no-report", "--format=json", f"--models={model}", f"--target={target}"]
    command = cli("run", folder / "table.csv", *fixed, "--out", folder / "run", *flags)
    predicted = pd.read_csv(io.StringIO(cli("predict", folder / "run", folder / "table.csv").out)).prediction
    compared, compare_said = said(lambda: run(table, target, models=[model], trials=2, **chosen))
    kind = AutoClassifier if target == "churn" else AutoRegressor
    estimator, estimator_said = said(
        lambda: kind(trials=2, models=[model], settings=chosen).fit(table.drop(columns=target), table[target])
    )

    (document,) = command.json["datasets"]
    assert compared.expected() == estimator.expected_ == pytest.approx(document["expected"])
    assert list(compared.predict(table)) == list(estimator.predict(table)) == pytest.approx(list(predicted))
    printed = [
        line.removeprefix("Warning: ") for line in command.err.splitlines() if line.startswith("Warning")
    ]
    assert compare_said == estimator_said == estimator.warnings_ == printed == document["warnings"]


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        ((0, 1), 1),
        ((0.0, 1.0), 1),
        ((-1, 1), 1),
        ((False, True), True),
        (("0", "1"), "1"),
        (("No", "Yes"), "Yes"),
        (("n", "y"), "y"),
        (("ill", "well"), "ill"),
        ((1, 2), 1),
        (("F", "M"), "F"),
    ],
)
def test_one_true_or_yes_is_positive_and_else_the_rarer_class(run, labels, positive):
    y = [labels[at % 5 > 0] for at in range(100)]
    table = pd.DataFrame({"x": np.random.default_rng(0).normal(size=100), "y": y})
    flags_all = run(table, "y", models=["logistic"], costs=(1, 1000))
    assert set(flags_all.predict(table)) == {positive}


def test_an_estimator_names_a_leak_and_a_counter_that_holds_the_signal():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"step": random.permutation(300), "z": random.normal(size=300)})
    y = np.sin(X.step / 20) * 10 + random.normal(size=300)
    with pytest.warns(InputWarning, match="'step' is left out.*--kind step=number"):
        model = AutoRegressor(trials=1, models=["random_forest"]).fit(X, y)
    assert any("'step' (identifier)" in note for note in model.notes_)
    assert model.set_params(settings={"kind": {"step": "number"}}).fit(X, y).score(X, y) > 0.9
    with pytest.warns(InputWarning, match="Possible leak: 'total'"):
        model.fit(X.assign(total=2 * y), y)


def test_an_estimator_takes_a_test_table_and_a_config_file(churn, tmp_path, run):
    (tmp_path / "run.toml").write_text("folds = 3\nseed = 7\n")
    options = {"test": churn[200:], "config": tmp_path / "run.toml"}
    model = AutoClassifier(trials=1, models=["logistic"], settings=options)
    model.fit(churn[:200].drop(columns="churn"), churn.churn[:200])
    (document,) = run(churn[:200], "churn", models=["logistic"], trials=1, **options).to_dict()["datasets"]
    assert (model.expected_, model.holdout_) == (document["expected"], document["holdout"])


def test_selecting_ranking_and_the_leaderboard_warn_too_and_notes_are_logged(spend, run, cli, caplog):
    leaky = spend.assign(total=2 * spend.spend)
    for call in (select_features, rank_features):
        with pytest.warns(InputWarning, match="Possible leak") as caught:
            call(leaky, "spend", model="ridge")
        assert caught[0].filename == __file__
    with caplog.at_level(logging.INFO, "automl_bench"):
        finished = run(leaky, "spend", models=["ridge"])
    assert "Task: regression" in caplog.text
    assert "Warning: Possible leak" in cli("leaderboard", finished.folder).err


def test_a_runs_model_refuses_to_be_fitted_and_can_be_frozen(run, churn):
    model, X = run(churn, "churn", models=["logistic"]).estimator(), churn.drop(columns="churn")
    with pytest.raises(InputError, match="already fitted"):
        model.fit(X, churn.churn)
    with pytest.raises(ValueError, match="already fitted"):
        cross_val_score(model, X, churn.churn)
    assert CalibratedClassifierCV(FrozenEstimator(model)).fit(X, churn.churn).score(X, churn.churn) > 0.7


def test_a_run_can_be_pickled_with_its_own_metric(run, spend, tmp_path):
    worst = Metric("worst", {"regression"}, lambda y, guess: abs(y - guess).max(), greater_is_better=False)
    finished = run(spend, "spend", models=["ridge"], metric=worst)
    joblib.dump(finished, tmp_path / "run.pkl")
    again = joblib.load(tmp_path / "run.pkl")
    assert again.predict(spend).equals(finished.predict(spend))
    assert again.leaderboard(["mae", "worst"]).equals(finished.leaderboard(["mae", "worst"]))
    shutil.rmtree(finished.folder)
    with pytest.raises(InputError, match="export"):
        pickle.loads((tmp_path / "run.pkl").read_bytes())


@pytest.mark.parametrize("labels", [(1, 2), ("stay", "leave")])
def test_class_weights_are_keyed_by_the_users_labels(run, labels):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(200, 1)), np.array(labels)[1 * (random.random(200) < 0.3)]
    model, rows = LogisticRegression(class_weight={labels[0]: 5}), np.arange(200)
    finished = run(
        pd.DataFrame(X).assign(y=y),
        "y",
        models={"mine": model},
        preprocess="no_scale",
        cv=[(rows[9:], rows[:9])],
    )
    assert finished.predict_proba(X, "mine").to_numpy() == pytest.approx(
        model.fit(X, y).predict_proba(X), abs=1e-3
    )


def test_a_parameter_of_a_preprocessor_that_is_not_used_is_refused(run, spend):
    unused = get_model("ridge").variant("unused", params={"pca.n_components": 1})
    row = run(spend, "spend", models=["linear", unused]).leaderboard().set_index("model").loc["unused"]
    assert row.status == "skipped" and "'pca.n_components' would have no effect" in row.error
