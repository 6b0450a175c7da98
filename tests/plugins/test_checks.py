"""The conformance checks pass every built-in, and name each kind of mistake."""

import json
import os
import threading
import time
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from optuna.distributions import FloatDistribution
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from automl_bench import REGRESSION, Dataset, Metric, Model, Preprocessor, Steps, check_plugin
from automl_bench.authoring.checks import run_checks
from automl_bench.cli import main


def faulty(fault):
    """A model with one fault. Its class is local, so that it travels to the workers by value."""

    class Faulty(BaseEstimator):
        def __init__(self, size=1):
            self.size = size + 0.5 if fault == "alters_arguments" else size

        def fit(self, X, y):
            self.mean_ = y.mean() + (np.random.normal() if fault == "unseeded" else 0)
            if fault == "writes_to_input":
                X *= 2
            elif fault == "holds_a_lock":
                self.lock_ = threading.Lock()
            elif fault == "hangs":
                time.sleep(600)
            elif fault == "exits":
                os._exit(3)
            return self

        def predict(self, X):
            return np.full(len(X) + (fault == "wrong_shape"), np.nan if fault == "nan" else self.mean_)

    return Model(fault, REGRESSION, lambda context: Faulty())


def ridge(name, **fields):
    return Model(name, fields.pop("tasks", REGRESSION), lambda context: Ridge(), **fields)


def mistakes():
    """Each faulty plugin, and words from the check that it must fail and the reason."""

    def conditional(trial):
        solver = trial.suggest_categorical("solver", ["svd", "cholesky", "lsqr"])
        return {"solver": solver, **({"tol": trial.suggest_float("tol", -1, 1)} if solver == "lsqr" else {})}

    def preprocessor(name, stage, build):
        return Preprocessor(name, stage, lambda context: build(), tasks=REGRESSION)

    def metric(name, **fields):
        return Metric(name, REGRESSION, fields.pop("score", mean_absolute_error), **fields)

    shared, loss = Ridge(), {"greater_is_better": False}
    return [
        (faulty("unseeded"), "same seed", "different output"),
        (faulty("writes_to_input"), "input is not changed", "fit changed X"),
        (faulty("holds_a_lock"), "pickles", "lock"),
        (faulty("alters_arguments"), "clones", "size"),
        (faulty("wrong_shape"), "right shape", "wrong shape"),
        (faulty("nan"), "finite", "NaN"),
        (faulty("exits"), "defaults fit", "exited with code 3"),
        (Model("shared", REGRESSION, lambda context: shared), "builds", "same object"),
        (ridge("no_probabilities", tasks={"binary"}), "predictions", "no predict_proba"),
        (ridge("wide_space", space={"alpha": FloatDistribution(-1, 1)}), "corner", "alpha"),
        (ridge("misspelt", space={"alfa": FloatDistribution(0, 1)}), "corner", "alfa"),
        (ridge("conditional", space=conditional), "corner", "tol"),
        (ridge("no_distribution", space={"alpha": 3}), "space", "Optuna distribution"),
        (ridge("bad_start", starts=[{"alpha": -1}]), "starts", "alpha"),
        (ridge("no_steps", steps=Steps("max_iter")), "pipeline", "fit_steps"),
        (ridge("unknown_step", preprocess=["scale_nothing"]), "enters", "scale_nothing"),
        (preprocessor("leaves_gaps", "impute", FunctionTransformer), "finite", "NaN"),
        (preprocessor("in_place", "scale", lambda: StandardScaler(copy=False)), "input", "changed X"),
        (metric("backwards"), "score better", "good predictions"),
        (metric("undefined", score=lambda y, prediction: np.nan), "finite", "nan"),
        (metric("narrow", bounds=(0, 0.1), **loss), "bounds", "scored"),
        (metric("flat", influence=lambda y, p, sample_weight: 0 * y, **loss), "influence", "differences"),
        (Dataset("no_target", lambda: pd.DataFrame({"x": [1, 2, 3]}), "y"), "makes", "'y'"),
        (Dataset("random", lambda: pd.DataFrame(np.random.rand(30, 2)), "1"), "repeats", "different"),
    ]


MISTAKES = mistakes()


@pytest.fixture(scope="module")
def failures():
    found = defaultdict(list)
    for finding in run_checks([plugin for plugin, *_ in MISTAKES], workers=2):
        if finding.status == "failed":
            found[finding.name].append(finding)
    return found


def test_every_built_in_conforms():
    findings = check_plugin("automl-bench", workers=2, fit_timeout=120)
    assert {finding.kind for finding in findings} == {"model", "preprocessor", "metric", "dataset"}


@pytest.mark.parametrize(
    ("plugin", "check", "reason"), MISTAKES, ids=[plugin.name for plugin, *_ in MISTAKES]
)
def test_a_mistake_fails_the_check_that_names_it(failures, plugin, check, reason):
    first = failures[plugin.name][0]
    assert check in first.check
    assert reason in first.reason
    assert first.fix


def test_a_hang_is_ended_and_reported():
    with pytest.raises(AssertionError, match=r"hangs \(regression\): failed 'defaults fit': timed out"):
        check_plugin(faulty("hangs"), fit_timeout=2, workers=1)


def test_a_plain_estimator_can_be_checked():
    assert {finding.status for finding in check_plugin(Ridge(), workers=1)} == {"passed"}


def test_a_file_that_does_not_load_fails_with_the_reason(tmp_path, capsys):
    (file := tmp_path / "broken.py").write_text("import no_such_library\n", encoding="utf-8")
    assert main(["check", str(file)]) == 1
    assert "no_such_library" in capsys.readouterr().out


@pytest.mark.parametrize("target", ["logistik", "absent.py"])
def test_an_unknown_target_is_bad_input(target, capsys):
    assert main(["check", target]) == 2
    assert target in capsys.readouterr().err


def test_the_listing_says_why_a_library_cannot_load(tmp_path, capsys, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "fragile.py").write_text("raise OSError('libomp not found')\n", encoding="utf-8")
    (file := tmp_path / "plugin.py").write_text(
        "from automl_bench import Model, hookimpl\n"
        "@hookimpl\n"
        "def automl_bench_models():\n"
        "    yield Model('fragile', {'binary'}, print, requires={'fragile': 'Install OpenMP.'})\n",
        encoding="utf-8",
    )
    assert main(["plugins", "--plugin", str(file), "--format", "json"]) == 0
    listed = {plugin["name"]: plugin for plugin in json.loads(capsys.readouterr().out)["plugins"]}
    assert (listed["ridge"]["available"], listed["ridge"]["source"]) == (True, "automl-bench")
    assert not listed["fragile"]["available"]
    assert "libomp not found" in listed["fragile"]["reason"]
    assert "Install OpenMP." in listed["fragile"]["reason"]
