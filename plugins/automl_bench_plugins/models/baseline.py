"""A model that ignores the features, and so gives the score to beat."""

from typing import Any

from automl_bench import ALL_TASKS, Context, Model
from automl_bench_plugins.spaces import NATIVE


def _baseline(context: Context) -> Any:
    from sklearn.dummy import DummyClassifier, DummyRegressor

    if context.task != "regression":
        return DummyClassifier()
    return DummyRegressor(strategy="median" if context.metric and context.metric.name == "mae" else "mean")


MODELS = [
    Model(
        "baseline",
        ALL_TASKS,
        _baseline,
        preprocess=NATIVE,
        cost=lambda context: 0.001,
        baseline=True,
        description="Ignores the features: the classes' shares, or the mean (the median under mae)",
    )
]
