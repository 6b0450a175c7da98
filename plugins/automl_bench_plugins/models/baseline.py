"""A model that ignores the features, and so gives the score to beat."""

from typing import Any

from automl_bench import ALL_TASKS, Context, Model
from automl_bench_plugins.spaces import NATIVE, is_absolute, sklearn_class


def _baseline(context: Context) -> Any:
    # A run from format 1 has the squared loss whatever its metric, and its baseline took the median under mae.
    absolute = is_absolute(context) or (context.metric and context.metric.loss == "absolute")
    strategy = "median" if absolute else "mean"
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
        description="Ignores the features: the classes' shares, or the constant that suits the metric",
    )
]
