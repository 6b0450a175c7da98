"""Fit one system on one split and save its predictions. Runs in that system's own environment."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

Predict = Callable[[pd.DataFrame], Any]
Fit = Callable[[pd.DataFrame], Predict]
THROUGHPUT_ROWS = 100_000


def ours(job: dict[str, Any]) -> Fit:
    from automl_bench import compare

    def fit(train: pd.DataFrame) -> Predict:
        run = compare(
            train, target=job["target"], task=job["task"], time=job["seconds"], seed=job["seed"], out="run"
        )
        return run.predict if job["task"] == "regression" else run.predict_proba

    return fit


def flaml(job: dict[str, Any]) -> Fit:
    from flaml import AutoML

    regression = job["task"] == "regression"

    def fit(train: pd.DataFrame) -> Predict:
        model = AutoML()
        model.fit(
            dataframe=train,
            label=job["target"],
            task="regression" if regression else "classification",
            metric={"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}[job["task"]],
            time_budget=job["seconds"],
            seed=job["seed"],
            verbose=0,
        )
        if regression:
            return model.predict
        return lambda rows: pd.DataFrame(model.predict_proba(rows), columns=model.classes_)

    return fit


def autogluon(job: dict[str, Any]) -> Fit:
    from autogluon.tabular import TabularPredictor

    def fit(train: pd.DataFrame) -> Predict:
        metric = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}[job["task"]]
        model = TabularPredictor(
            label=job["target"], problem_type=job["task"], eval_metric=metric, path="run", verbosity=0
        )
        model.fit(train, presets=job["system"].removeprefix("autogluon_"), time_limit=job["seconds"])
        return model.predict if job["task"] == "regression" else model.predict_proba

    return fit


def main(job: dict[str, Any]) -> None:
    fit = {"ours": ours, "flaml": flaml, "autogluon": autogluon}[job["system"].split("_")[0]](job)
    train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
    start = time.perf_counter()
    predict = fit(train)
    timings = {"fit_seconds": time.perf_counter() - start}
    predicted = predict(test)
    np.save("predicted.npy", np.asarray(predicted if predicted.ndim == 1 else predicted.sort_index(axis=1)))
    if job["throughput"]:
        many = test.sample(THROUGHPUT_ROWS, replace=True, random_state=0, ignore_index=True)
        start = time.perf_counter()
        predict(many)
        timings["predict_100k_seconds"] = time.perf_counter() - start
    Path("timings.json").write_text(json.dumps(timings))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
