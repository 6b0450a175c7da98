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
        options = {key: job[key] for key in ("target", "task", "order_by", "seed")}
        run = compare(train, time=job["seconds"], out="run", **options)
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


def plain(job: dict[str, Any]) -> Fit:
    """Untuned pipelines: `plain_lightgbm`, `plain_linear`, and `plain_log`, which is linear on the log target."""
    from lightgbm import LGBMClassifier, LGBMRegressor
    from sklearn import compose, impute, linear_model, preprocessing
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline

    regression, time_column = job["task"] == "regression", job["order_by"]

    def with_dates(rows: pd.DataFrame) -> pd.DataFrame:
        if time_column is None or pd.api.types.is_numeric_dtype(rows[time_column]):
            return rows
        dates = pd.to_datetime(rows[time_column]).dt
        days = dates.year * 365.25 + dates.dayofyear
        return rows.assign(
            **{time_column: days}, _month=dates.month, _weekday=dates.weekday, _hour=dates.hour
        )

    def fit(train: pd.DataFrame) -> Predict:
        X, y = with_dates(train.drop(columns=job["target"])), train[job["target"]]
        numbers = list(X.select_dtypes("number"))
        texts = [name for name in X if name not in numbers and X[name].astype(str).str.len().mean() > 60]
        scaled = make_pipeline(impute.SimpleImputer(strategy="median"), preprocessing.StandardScaler())
        parts = [
            (scaled, numbers),
            *((TfidfVectorizer(ngram_range=(1, 2), min_df=2), name) for name in texts),
        ]
        one_hot = preprocessing.OneHotEncoder(handle_unknown="ignore")
        if job["system"] == "plain_lightgbm":
            model = (LGBMRegressor if regression else LGBMClassifier)(verbosity=-1)
        else:
            model = linear_model.Ridge() if regression else linear_model.LogisticRegression(max_iter=1000)
        if job["system"] == "plain_log" and regression and y.min() >= 0:
            model = compose.TransformedTargetRegressor(model, func=np.log1p, inverse_func=np.expm1)
        pipeline = make_pipeline(compose.make_column_transformer(*parts, remainder=one_hot), model).fit(X, y)
        if regression:
            return lambda rows: pipeline.predict(with_dates(rows))
        return lambda rows: pd.DataFrame(pipeline.predict_proba(with_dates(rows)), columns=pipeline.classes_)

    return fit


def main(job: dict[str, Any]) -> None:
    fit = {"ours": ours, "flaml": flaml, "autogluon": autogluon, "plain": plain}[job["system"].split("_")[0]](
        job
    )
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
