"""A model that ignores the features, and so gives the score to beat."""

from typing import Any

from automl_bench import ALL_TASKS, Context, Model
from automl_bench_plugins.spaces import NATIVE, sklearn_class


def _baseline(context: Context) -> Any:
    strategy = "median" if context.metric and context.metric.name == "mae" else "mean"
    dummy = sklearn_class("dummy.Dummy", context.task)
    return dummy(strategy=strategy) if context.task == "regression" else dummy()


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
