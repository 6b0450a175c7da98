import tomllib

import pytest
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from automl_bench import get_model

CONFIG = """
data = ["iris", "wine"]
models = ["knn", "wide_knn"]
trials = 4
no-report = true

[model.wide_knn]
base = "knn"
params = { weights = "distance" }
space = { n_neighbors = { low = 20, high = 30 }, p = [1, 2] }
preprocess = ["scale_robust"]

[dataset.wine]
metric = "accuracy"
"""


def test_one_name_fixes_a_stage_and_several_are_searched(run):
    finished = run(
        "wine",
        models=["knn"],
        preprocess=["no_scale", "scale_standard", "impute_mean"],
        trials=4,
        metric="accuracy",
    )
    params = finished.leaderboard().set_index("model").params["knn"]
    assert (params["preprocess.scale"], params["preprocess.impute"]) == ("scale_standard", "impute_mean")
    assert "by scale stage: no_scale" in finished.verdict()


def test_a_variant_is_the_pipeline_that_it_says(run):
    fixed = {"n_neighbors": 9, "pca.n_components": 2}
    variant = get_model("knn").variant("flat", params=fixed, preprocess=["scale_min_max", "pca"], space={})
    board = run("wine", models=["knn", variant], cv=StratifiedKFold(3), metric="accuracy").leaderboard()
    pipeline = make_pipeline(MinMaxScaler(), PCA(2), KNeighborsClassifier(9))
    expected = cross_val_score(pipeline, *load_wine(return_X_y=True), cv=StratifiedKFold(3))
    assert board.set_index("model").fold_scores["flat"] == pytest.approx(expected)


def test_a_config_runs_flags_override_it_and_the_saved_one_repeats_it(cli, tmp_path):
    (tmp_path / "run.toml").write_text(CONFIG)
    first = cli(
        "run", "--config", tmp_path / "run.toml", "--trials", 3, "--out", tmp_path / "a", "--format", "json"
    )
    assert [dataset["metric"] for dataset in first.json["datasets"]] == ["log_loss", "accuracy"]
    row = first.rows["wide_knn"]
    assert (row["trials"], row["params"]["weights"], row["params"]["preprocess.scale"]) == (
        3,
        "distance",
        "scale_robust",
    )
    trials = cli("trials", tmp_path / "a", "--format", "json").json["trials"]
    assert all(
        20 <= record["params"]["n_neighbors"] <= 30
        for record in trials
        if record["model"] == "wide_knn" and record["trial"]
    )

    assert tomllib.loads((tmp_path / "a" / "config.toml").read_text())["trials"] == 3
    again = cli(
        "run", "--config", tmp_path / "a" / "config.toml", "--out", tmp_path / "b", "--format", "json"
    )
    assert [record["expected"] for record in again.json["datasets"]] == [
        record["expected"] for record in first.json["datasets"]
    ]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("trails = 3", "'trails'. Did you mean 'trials'"),
        ("trials = 0", "trials"),
        ('folds = "many"', "folds"),
        ('task = "clustering"', "binary, multiclass, regression"),
        ("[model.knn]\nspaces = {}", "spaces"),
        ("[model.knn.space]\np = { low = 3, high = 1 }", "model.knn.space.p"),
        ("[model.mine]\nbase = 'kn'", "'kn'"),
        ("[dataset.irs]\nfolds = 3", "dataset.irs"),
        ("[dataset.iris]\nfold = 3", "'fold'"),
        ("trials = ", "line 1"),
    ],
)
def test_a_config_error_names_the_key(cli, tmp_path, text, named):
    (tmp_path / "bad.toml").write_text(text + "\n")
    done = cli("run", "iris", "--config", tmp_path / "bad.toml", "--out", tmp_path / "run")
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert named in done.err
    assert not (tmp_path / "run").exists()


def test_a_class_in_a_script_with_no_main_guard_runs_and_predicts_elsewhere(python, tmp_path):
    script = """
import numpy as np
from automl_bench import compare

class Median:
    def fit(self, X, y):
        self.value = np.median(y)
    def predict(self, X):
        return np.full(len(X), self.value)

print("started")
run = compare("diabetes", models=[Median(), Median()], trials=1, workers=1, out="run", report=False)
print(*sorted(run.leaderboard().query("status == 'ok'").model))
"""
    (tmp_path / "script.py").write_text(script)
    done = python("script.py", cwd=tmp_path)
    assert (done.out.splitlines(), done.err) == (["started", "Median Median_2 baseline ensemble"], "")

    from automl_bench import open_run

    assert open_run(tmp_path / "run").predict("diabetes", model="Median")[0] == pytest.approx(140.5, abs=3)


def test_a_fraction_needs_no_leading_zero(cli, tmp_path):
    options = ("--models", "knn", "--trials", 1, "--no-report", "--format", "json", "--out", tmp_path / "run")
    assert cli("run", "iris", "--holdout", ".2", *options).json["datasets"][0]["rows"] == 120
