"""Whole `--trials` commands against the plain Optuna script and PyCaret: the same work, on all cores each."""

import json
from pathlib import Path

import pandas as pd
import pytest
from scipy.stats import gmean
from sklearn.metrics import get_scorer
from sklearn.model_selection import train_test_split

from automl_bench import open_run
from automl_bench.registry import load_registry

HERE = Path(__file__).parent
SCORING = {"binary": "roc_auc", "multiclass": "neg_log_loss", "regression": "neg_root_mean_squared_error"}
LIGHT = "plain_logistic,plain_knn,plain_tree"
HEAVY = "plain_forest,plain_booster,plain_knn,plain_tree"
PYCARET = {
    "lr": "logistic",
    "knn": "knn",
    "nb": "naive_bayes",
    "dt": "decision_tree",
    "svm": "sgd",
    "ridge": "ridge",
    "rf": "random_forest",
    "ada": "adaboost",
    "gbc": "gradient_boosting",
    "et": "extra_trees",
    "lightgbm": "lightgbm",
    "dummy": "baseline",
}


def pytest_generate_tests(metafunc):
    if "entry" in metafunc.fixturenames:
        suite = metafunc.config.getoption("suite")
        entries = list(pd.read_csv(Path(suite, "manifest.csv")).itertuples()) if suite else []
        metafunc.parametrize("entry", entries, ids=[entry.name for entry in entries])


@pytest.fixture
def race(benchmark, timed, record, tmp_path):
    def side_by_side(table, target, task, models, trials):
        strata = None if task == "regression" else table[target]
        train, test = train_test_split(table, test_size=1 / 3, random_state=0, stratify=strata)
        train.to_csv(tmp_path / "train.csv", index=False)
        test.to_csv(tmp_path / "test.csv", index=False)
        theirs, printed = timed(
            HERE / "plain_optuna.py", "train.csv", "test.csv", target, task, models, trials, cwd=tmp_path
        )
        flags = ["--target", target, "--task", task, "--models", models, "--trials", trials, "--repeats", 1]
        flags += ["--plugin", HERE / "plain_models.py", "--out", "run"]
        command = ["-m", "automl_bench", "run", "train.csv", *flags]
        ours, _ = benchmark.pedantic(timed, command, {"cwd": tmp_path})

        # Errors on the held-out third, model by model: ours over the script's.
        run, perfect = open_run(tmp_path / "run"), float(task == "binary")
        scorer, X, y = get_scorer(SCORING[task]), test.drop(columns=target), test[target]
        scores = json.loads(printed).items()
        ratios = [(perfect - scorer(run.estimator(name), X, y)) / (perfect - score) for name, score in scores]
        record(script=theirs, ours=ours, speed_up=theirs / ours, error_ratio=gmean(ratios))

    return side_by_side


@pytest.mark.parametrize("trials", [100, 200])
def test_light_models_on_titanic(race, trials):
    table = load_registry().get("dataset", "titanic").load()
    race(table.drop(columns=["PassengerId", "Name", "Ticket", "Cabin"]), "Survived", "binary", LIGHT, trials)


def test_heavy_models_on_the_suite(race, entry, pytestconfig):
    table = pd.read_csv(Path(pytestconfig.getoption("suite"), entry.file))
    table = table.sample(min(len(table), pytestconfig.getoption("suite_rows")), random_state=0)
    race(table, entry.target, entry.task, HEAVY, 50)


def test_defaults_against_pycaret(benchmark, timed, record, synthetic, pytestconfig, tmp_path):
    python = pytestconfig.getoption("pycaret") or pytest.skip("needs --pycaret")
    synthetic(2000, 15, categories=8).to_csv(tmp_path / "table.csv", index=False)
    script = (
        "import pandas; from pycaret.classification import *;"
        "setup(pandas.read_csv('table.csv'), target='y', fold=5, train_size=0.99, verbose=False);"
        f"compare_models(include={list(PYCARET)}, verbose=False)"
    )
    theirs, _ = timed("-c", script, python=python, cwd=tmp_path)
    flags = ["--target", "y", "--trials", 1, "--models", ",".join(PYCARET.values())]
    command = ["-m", "automl_bench", "run", "table.csv", *flags]
    ours, _ = benchmark.pedantic(timed, command, {"cwd": tmp_path})
    record(pycaret=theirs, ours=ours, speed_up=theirs / ours)
